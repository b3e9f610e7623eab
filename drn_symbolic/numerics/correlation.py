"""C(r, c) = E[σ(x) σ(x′)] and its derivatives in c, for normals of variance r and covariance c."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from flint import acb

from .arithmetic import Arithmetic, Array, Number, finite, from_arb
from .hermite import hermites
from .landmarks import Mark
from .namespaces import balls, to_arb
from .quadrature import Marks, gaussian

MAX_GRID = 2**17  # points of a Fourier transform
Orders = Sequence[int]  # of the derivatives in c


class Sampled(NamedTuple):
    """An activation as a function of numbers, with what is known of it."""

    f: Callable[[Arithmetic, Number], Number]
    marks: Marks
    has_parity: bool = False  # it is even or odd
    suits_balls: bool = False


def _mehler(sigma: Sampled, r: Number, c: Number, orders: Orders, count: int, ar: Arithmetic) -> list[Number]:
    """C = Σ hₙ² (c/r)ⁿ from `count` terms; or nothing if the tail, which E σ² − Σ hₙ² bounds, may matter."""

    def integrand(ar: Arithmetic, at: Number) -> list[Number]:
        value = sigma.f(ar, at)
        return [value * value, *islice(hermites(at / ar.sqrt(r), value), count)]

    power, *projections = gaussian(integrand, sigma.marks, ar.number(0), r, ar)
    squares = [p * p / math.factorial(n) for n, p in enumerate(projections)]
    rest, ratio = abs(power - sum(squares)), c / r
    sums = [sum(math.perm(n, k) * squares[n] * ratio ** (n - k) for n in range(k, count)) for k in orders]
    for k, total in zip(orders, sums, strict=True):
        n = max(count, k / (1 - ratio))  # where nᵏ ratioⁿ is largest in the tail
        if rest * n**k * ratio ** (n - k) > max(total, power * ratio**k * ar.tiny(8)) * ar.tiny(ar.bits - 10):
            return []
    return [total / r**k for k, total in zip(orders, sums, strict=True)]


def _fourier(rows: Array, ar: Arithmetic) -> tuple[Array, Array]:
    """The real and imaginary parts of Σⱼ aⱼ e^(−2πijk/n) for k = 0, …, n/2, and for each real row a."""
    if rows.dtype != object:
        transform = np.fft.rfft(rows)
        return transform.real, transform.imag
    with balls(ar.bits + 16):
        halves = np.array([acb.dft([*map(to_arb, row)])[: len(row) // 2 + 1] for row in rows], dtype=object)
        return np.frompyfunc(lambda z: (from_arb(z.real, ar), from_arb(z.imag, ar)), 1, 2)(halves)


def _spectra(
    values: Array, nodes: Array, size: int, spread: Number, orders: Orders, ar: Arithmetic
) -> tuple[Array, list[Array]]:
    """Frequencies, and |F̂|² for F = σ⁽ᵏ⁾G at each order. `values` are σG, for G = exp(−x²/2·spread).

    By Leibniz's rule σ⁽ᵏ⁾G = Σⱼ C(k, j) Dᵏ⁻ʲ(σ·(−D)ʲG), so σ itself is never differentiated.
    """
    count, unit = max(orders) + 1, ar.sqrt(spread)
    rows = ar.full((count, size), 0)
    rows[:, : len(nodes)] = list(islice(hermites(nodes / unit, values), count))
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


def _parseval(sigma: Sampled, r: Number, c: Number, orders: Orders, ar: Arithmetic) -> list[Number]:
    """C by Parseval's identity, at a cost that does not grow as c → r; or nothing, as for a σ with kinks.

    The joint density is G(x)G(x′) times a Gaussian in x − x′ of variance τ = (r² − c²)/c. So the k-th
    derivative, E σ⁽ᵏ⁾(x)σ⁽ᵏ⁾(x′), is ∫|F̂(ω)|² exp(−τω²/2) dω/(2π√(2πc)), from one uniform grid.
    """
    f, marks, has_parity, _ = sigma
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
                return []
            if max(abs(values[[0, -1]])) > max(abs(values)) * wide.tiny(bits):
                reach *= 1.25
                continue
            size = 1 << size.bit_length()
            omega, spectra = _spectra(values, nodes, size, r + c, orders, wide)
            if any(power[-size // 32 :].sum() > power.sum() * wide.tiny(bits) for power in spectra):
                step /= 2
                continue
            # This E σ² is compared with adaptive quadrature, which would see mass that the grid has missed.
            on_grid = (raw * raw * wide.phi(nodes / wide.sqrt(r))).sum() * step / wide.sqrt(r)
            weights = wide.exp(omega * omega * (tau / -2)) * (2 * step / size / wide.sqrt(2 * ar.pi() * c))
            weights[0] /= 2
            sums = [(power * weights).sum() for power in spectra]
        (power,) = gaussian(lambda ar, at: [f(ar, at) ** 2], marks, ar.number(0), r, ar, has_parity)
        return list(map(ar.number, sums)) if abs(on_grid - power) <= power * ar.tiny(bits - 10) else []
    return []


def _conditional(sigma: Sampled, r: Number, c: Number, orders: Orders, ar: Arithmetic) -> list[Number]:
    """E g⁽ᵏ⁾(u)² for u ~ N(0, c), of the conditional mean g(u) = E σ(u + √v ξ) with v = r − c."""
    f, marks, has_parity, suits_balls = sigma
    top, v = max(orders), r - c

    def squares_at(ar: Arithmetic, u: Number) -> list[Number]:
        def weighted(ar: Arithmetic, at: Number) -> list[Number]:
            values = list(islice(hermites((at - ar.number(u)) / ar.sqrt(ar.number(v)), f(ar, at)), top + 1))
            return [values[k] for k in orders]

        def near(ar: Arithmetic) -> list[Mark]:
            """A bend needs no cut if it is as wide as the weight, or lies where the weight has vanished."""
            reached = (mark for mark in marks(ar) if not mark.width or (mark.at - u) ** 2 < 8 * ar.bits * v)
            return [Mark(u, mark.width) if 16 * mark.width**2 > v else mark for mark in reached]

        # Derivatives of g cancel in proportion to √(v/r).
        with ar.wider(ar.bits + top * int(ar.log(r / v))) as wide:
            means = gaussian(weighted, near, u, v, wide, suits_balls=suits_balls)
        return [g * g / v**k for k, g in zip(orders, means, strict=True)]

    def blurred(ar: Arithmetic) -> list[Mark]:
        return [Mark(mark.at, mark.width + ar.sqrt(v)) for mark in marks(ar)]

    def squares(ar: Arithmetic, nodes: Array) -> list[Array]:
        return list(np.array([squares_at(ar, u) for u in nodes]).T)

    return gaussian(squares, blurred, ar.number(0), c, ar, has_parity)


def correlation(sigma: Sampled, r: Number, c: Number, orders: Orders, ar: Arithmetic) -> list[Number]:
    """∂ᵏC/∂cᵏ at each order, for 0 < c < r: by Parseval's identity, Mehler's series or a double integral."""
    sigma = sigma._replace(marks=functools.cache(sigma.marks))
    if 20 * c > r and (sums := _parseval(sigma, r, c, orders, ar)):
        return sums
    enough = (ar.bits + 10 * max(orders)) * 0.7 / ar.log(r / c) + max(orders) + 2  # for (c/r)ⁿ to fade
    # Up to about 16 terms for each bit, the series is quicker than the double integral. Beyond that it can
    # end only because the hₙ fall, which they do not if σ has a feature much narrower than √r.
    is_damped = enough < 16 * ar.bits
    if is_damped or not any(0 < 100 * mark.width < ar.sqrt(r) for mark in sigma.marks(ar)):
        for count in (ar.bits // 6, ar.bits, enough if is_damped else 5 * ar.bits):
            if sums := _mehler(sigma, r, c, orders, int(min(enough, count)) + 1, ar):
                return sums
    return _conditional(sigma, r, c, orders, ar)
