"""C(r, c) = E[σ(x) σ(x′)] and its derivatives in c, where no closed form helps."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from flint import acb

from .arithmetic import Arithmetic, Array, Number, finite, from_arb
from .landmarks import Mark
from .namespaces import balls, to_arb
from .quadrature import gaussian

MAX_GRID = 2**17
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


def _fourier(rows: Array, ar: Arithmetic) -> tuple[Array, Array]:
    """The real and imaginary parts of Σⱼ aⱼ e^(−2πijk/n) for k = 0, …, n/2, and for each real row a."""
    if rows.dtype != object:
        transform = np.fft.rfft(rows)
        return transform.real, transform.imag
    with balls(ar.bits + 16):
        halves = [acb.dft(list(map(to_arb, row)))[: len(row) // 2 + 1] for row in rows]
        real, imag = (
            np.array(
                [[from_arb(getattr(value, part), ar) for value in half] for half in halves], dtype=object
            )
            for part in ("real", "imag")
        )
    return real, imag


def _spectra(
    values: Array, nodes: Array, size: int, spread: Number, orders: Sequence[int], ar: Arithmetic
) -> tuple[Array, list[Array]]:
    """Frequencies, and |F̂|² for F = σ⁽ᵏ⁾G at each order. `values` are σG, for G = exp(−x²/2·spread).

    By Leibniz's rule σ⁽ᵏ⁾G = Σⱼ C(k, j) Dᵏ⁻ʲ(σ·(−D)ʲG), so σ itself is never differentiated.
    """
    count, unit = max(orders) + 1, ar.sqrt(spread)
    rows = ar.full((count, size), 0)
    rows[:, : len(nodes)] = _hermite(values, nodes / unit, count)
    real, imag = _fourier(rows, ar)
    omega = ar.array(list(range(size // 2 + 1))) * (2 * ar.pi() / size / (nodes[1] - nodes[0]))
    spectra = []
    for k in orders:
        a, b = real[0], imag[0]
        for j in range(1, k + 1):
            weight = math.comb(k, j) / unit**j
            a, b = real[j] * weight - b * omega, imag[j] * weight + a * omega
        spectra.append(a * a + b * b)
    return omega, spectra


def _parseval(
    f: Function, marks: Marks, r: Number, c: Number, orders: Sequence[int], ar: Arithmetic, has_parity: bool
) -> list[Number] | None:
    """For σ without kinks, at a cost that does not grow as c → r.

    The joint density is G(x)G(x′) times a Gaussian in x − x′ of variance τ = (r² − c²)/c. So the k-th
    derivative, E σ⁽ᵏ⁾(x)σ⁽ᵏ⁾(x′), is ∫|F̂(ω)|² exp(−τω²/2) dω/(2π√(2πc)), from one uniform grid.
    """
    bits, depth = ar.bits, 0.7 * ar.bits + 10 * (1 + max(orders))
    reach, tau = ar.sqrt(2 * (r + c) * depth), (r - c) * (r + c) / c
    width = min([ar.sqrt(r * depth) / 3, *(mark.width for mark in marks(ar) if abs(mark.at) < reach)])
    step = 9 * width / depth
    while 2 * reach + ar.sqrt(2 * tau * depth) < MAX_GRID * step:
        with ar.wider(bits + 32) as wide:
            side, size = int(reach / step), int((2 * reach + wide.sqrt(2 * tau * depth)) / step) + 1
            nodes = wide.array(list(range(-side, side + 1))) * step
            raw = f(wide, nodes) + 0 * nodes
            values = raw * wide.exp(nodes * nodes / (-2 * (r + c)))
            if not finite(values).all():
                return None
            if max(abs(values[[0, -1]])) > max(abs(values)) * wide.tiny(bits):
                reach *= 1.25
                continue
            size = 1 << size.bit_length()
            omega, spectra = _spectra(values, nodes, size, r + c, orders, wide)
            if any(power[-size // 32 :].sum() > power.sum() * wide.tiny(bits) for power in spectra):
                step /= 2
                continue
            # Adaptive quadrature would see mass that the grid has missed.
            on_grid = (
                (raw * raw * wide.exp(nodes * nodes / (-2 * r))).sum() * step / wide.sqrt(2 * ar.pi() * r)
            )
            weights = wide.exp(omega * omega * (tau / -2)) * (2 * step / size / wide.sqrt(2 * ar.pi() * c))
            weights[0] /= 2
            sums = [(power * weights).sum() for power in spectra]
        (power,) = gaussian(lambda ar, at: [f(ar, at) ** 2], marks, ar.number(0), r, ar, has_parity)
        return list(map(ar.number, sums)) if abs(on_grid - power) <= power * ar.tiny(bits - 10) else None
    return None


def _conditional(
    f: Function,
    marks: Marks,
    r: Number,
    c: Number,
    orders: Sequence[int],
    ar: Arithmetic,
    has_parity: bool,
    suits_balls: bool,
) -> list[Number]:
    """E g⁽ᵏ⁾(u)² for u ~ N(0, c), with g(u) = E σ(u + √(r − c) ξ)."""
    v = r - c

    def squares_at(ar: Arithmetic, mean: Number) -> list[Number]:
        def weighted(ar: Arithmetic, at: Number) -> list[Number]:
            values = _hermite(f(ar, at), (at - ar.number(mean)) / ar.sqrt(ar.number(v)), max(orders) + 1)
            return [values[k] for k in orders]

        def near(ar: Arithmetic) -> list[Mark]:
            """A bend needs no cut if it is as wide as the weight, or lies where that has vanished."""
            own = (mark for mark in marks(ar) if not mark.width or (mark.at - mean) ** 2 < 8 * ar.bits * v)
            return [Mark(mean, mark.width) if 16 * mark.width**2 > v else mark for mark in own]

        # Derivatives of g cancel in proportion to √(v/r).
        with ar.wider(ar.bits + max(orders) * int(ar.log(r / v))) as wide:
            means = gaussian(weighted, near, mean, v, wide, suits_balls=suits_balls)
        return [g * g / v**k for k, g in zip(orders, means, strict=True)]

    def blurred(ar: Arithmetic) -> list[Mark]:
        return [Mark(mark.at, mark.width + ar.sqrt(v)) for mark in marks(ar)]

    def squares(ar: Arithmetic, means: Array) -> list[Array]:
        return list(np.array([squares_at(ar, mean) for mean in means]).T)

    return gaussian(squares, blurred, ar.number(0), c, ar, has_parity)


def correlation(
    f: Function,
    marks: Marks,
    r: Number,
    c: Number,
    orders: Sequence[int],
    ar: Arithmetic,
    has_parity: bool = False,
    suits_balls: bool = False,
) -> list[Number]:
    """∂ᵏC/∂cᵏ for each k in `orders`: by Parseval's identity, Mehler's series or the conditional mean."""
    if not 0 < c < r:
        return [ar.number("nan")] * len(orders)
    known: dict[int, list[Mark]] = {}

    def remembered(ar: Arithmetic) -> list[Mark]:
        if ar.bits not in known:
            known[ar.bits] = marks(ar)
        return known[ar.bits]

    if 20 * c > r and (sums := _parseval(f, remembered, r, c, orders, ar, has_parity)) is not None:
        return sums
    series = functools.partial(_mehler, f, remembered, r, c, orders)
    enough = (ar.bits + 10 * max(orders)) * 0.7 / ar.log(r / c) + max(orders) + 2
    # Up to about 16 terms for each bit, the series is quicker than the double integral.
    counts = (ar.bits // 6, ar.bits, enough if enough < 16 * ar.bits else 5 * ar.bits)
    # The series cannot resolve a feature much narrower than the variance, unless it ends for being damped.
    is_hopeless = enough > 16 * ar.bits and any(0 < 100 * m.width < ar.sqrt(r) for m in remembered(ar))
    for count in () if is_hopeless else counts:
        if (sums := series(int(min(enough, count)) + 1, ar)) is not None:
            return sums
    return _conditional(f, remembered, r, c, orders, ar, has_parity, suits_balls)
