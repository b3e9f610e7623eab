"""C(r, c) = E[σ(x) σ(x′)] and its derivatives in c, where no closed form helps."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from .arithmetic import Arithmetic, Array, Number, precision
from .landmarks import Mark
from .quadrature import gaussian

MAX_GAUSS_NODES = 280
Function = Callable[[Arithmetic, Number], Number]
Marks = Callable[[Arithmetic], list[Mark]]


def _hermite(first: Number, at: Number, count: int) -> list[Number]:
    """first·Heₙ(at) for n < count."""
    values = [first, first * at]
    for n in range(1, count - 1):
        values.append(at * values[n] - n * values[n - 1])
    return values[:count]


def _mehler(
    f: Function, marks: Marks, r: Number, c: Number, orders: Sequence[int], count: int, ar: Arithmetic
) -> list[Number] | None:
    """Σ hₙ² (c/r)ⁿ from `count` terms, if what is left of E σ² bounds the rest."""

    def integrand(ar: Arithmetic, at: Number) -> list[Number]:
        value = f(ar, at)
        return [value * value, *_hermite(value, at / ar.sqrt(r), count)]

    power, *projections = gaussian(integrand, marks, ar.number(0), r, ar)
    squares = [p * p / math.factorial(n) for n, p in enumerate(projections)]
    rest, ratio = abs(power - sum(squares)), c / r
    sums = [
        sum(math.perm(n, k) * h * ratio ** (n - k) for n, h in enumerate(squares) if n >= k) for k in orders
    ]
    for k, total in zip(orders, sums, strict=True):
        n = max(count, k / (1 - ratio))  # where nᵏ ratioⁿ is largest in the tail
        if rest * n**k * ratio ** (n - k) > max(total, power * ratio**k * ar.tiny(8)) * ar.tiny(ar.bits - 10):
            return None
    return [total / r**k for k, total in zip(orders, sums, strict=True)]


@functools.lru_cache(maxsize=64)
def _gauss_hermite(count: int, bits: int, unbounded: bool) -> tuple[Array, Array]:
    """Nodes and weights for a standard normal variable, by Newton's method from numpy's."""
    with precision(bits + 20, unbounded=unbounded) as ar:
        nodes = ar.array(np.polynomial.hermite_e.hermegauss(count)[0])
        for _ in range((bits // 40).bit_length() + 1):
            *_, before, last = _hermite(ar.full(count, 1), nodes, count + 1)
            nodes = nodes - last / (count * before)
        weights = 1 / before**2
        return nodes, weights / weights.sum()


def _smooth(
    f: Function, marks: Marks, r: Number, c: Number, orders: Sequence[int], ar: Arithmetic
) -> list[Number] | None:
    """The conditional mean by a Gauss rule, if σ has no feature within √(r − c) and two rules agree."""
    v, bits = r - c, ar.bits
    width = min([ar.sqrt(r), *(mark.width for mark in marks(ar))])
    if not 12 * v < width**2:
        return None
    count = int(0.7 * bits / ar.log(width**2 / v)) + max(orders) + 3
    while count <= MAX_GAUSS_NODES:
        sizes = count, count + count // 4 + 1

        def squares(ar: Arithmetic, mean: Number, sizes: tuple[int, int] = sizes) -> list[Number]:
            results = []
            with ar.wider(ar.bits + max(orders) * int(ar.log(r / v))) as wide:
                for size in sizes:
                    nodes, weights = _gauss_hermite(size, wide.bits, wide.kind == "mpmath")
                    values = np.array([f(wide, at) for at in mean + wide.sqrt(v) * nodes]) * weights
                    projections = _hermite(values, nodes, max(orders) + 1)
                    results += [projections[k].sum() ** 2 / v**k for k in orders]
            return results

        coarse, fine = np.reshape(gaussian(squares, marks, ar.number(0), c, ar), (2, -1))
        if (abs(fine - coarse) <= fine * ar.tiny(bits - 10)).all():
            return list(fine)
        count *= 2
    return None


def _conditional(
    f: Function, marks: Marks, r: Number, c: Number, orders: Sequence[int], ar: Arithmetic
) -> list[Number]:
    """E g⁽ᵏ⁾(u)² for u ~ N(0, c), with g(u) = E σ(u + √(r − c) ξ)."""
    v = r - c

    def squares(ar: Arithmetic, mean: Number) -> list[Number]:
        def weighted(ar: Arithmetic, at: Number) -> list[Number]:
            values = _hermite(f(ar, at), (at - mean) / ar.sqrt(v), max(orders) + 1)
            return [values[k] for k in orders]

        # Derivatives of g cancel in proportion to √(v/r).
        with ar.wider(ar.bits + max(orders) * int(ar.log(r / v))) as wide:
            means = gaussian(weighted, marks, mean, v, wide)
        return [g * g / v**k for k, g in zip(orders, means, strict=True)]

    def blurred(ar: Arithmetic) -> list[Mark]:
        return [Mark(mark.at, mark.width + ar.sqrt(v)) for mark in marks(ar)]

    return gaussian(squares, blurred, ar.number(0), c, ar)


def correlation(
    f: Function, marks: Marks, r: Number, c: Number, orders: Sequence[int], ar: Arithmetic
) -> list[Number]:
    """∂ᵏC/∂cᵏ for each k in `orders`: by Mehler's series where it is short, else by the conditional mean."""
    if not 0 < c < r:
        return [ar.number("nan")] * len(orders)
    known: dict[int, list[Mark]] = {}

    def remembered(ar: Arithmetic) -> list[Mark]:
        if ar.bits not in known:
            known[ar.bits] = marks(ar)
        return known[ar.bits]

    if 300 * (r - c) < r and (sums := _smooth(f, remembered, r, c, orders, ar)) is not None:
        return sums
    series = functools.partial(_mehler, f, remembered, r, c, orders)
    enough = (ar.bits + 10 * max(orders)) * 0.7 / ar.log(r / c) + max(orders) + 2
    for count in (ar.bits // 6, ar.bits, 5 * ar.bits):
        if (sums := series(int(min(enough, count)) + 1, ar)) is not None:
            return sums
    return _smooth(f, remembered, r, c, orders, ar) or _conditional(f, remembered, r, c, orders, ar)
