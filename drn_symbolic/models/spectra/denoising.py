"""Denoising Σ aₖwₖwₖᵀ, a sum over γd units. Its error takes the place of sA(s) at n ∝ d².

The matrix has the free cumulants γ^(1 − j/2) E aʲ. With a semicircle of variance s added, its law μ_s has
z(w) = w + s/w + E[a²/(w − a/√γ)] for w = 1/g, up to a shift. The support is the image of the curve
w = p + iv on which z is real, and there μ_s = v/π|w|² and dz = |z′|² dp/Re z′ (Biane, 1997).
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import sympy as sp
from flint import acb, arb

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, float64, floats, from_arb
from ...numerics.brackets import bisected
from ...numerics.namespaces import balls, to_arb
from ...numerics.pieces import Segment
from ...numerics.trapezoid import GRAIN, Part, sums
from ...symbolic.functions import Computed
from ...symbolic.symbols import z
from .measure import Implicit, Measure, State, Value

FAR = 9  # beyond this |u| a float64 Faddeeva function cancels, and the asymptotic series is exact


@dataclass(frozen=True)
class Quadratic(Measure):
    """The degree 2 of a layer of width γd, whose readout weights are all 1 or else normal."""

    gamma: sp.Expr
    is_unit: bool

    def moments(self, count: int) -> list[sp.Expr]:
        return [sp.S.One, *[sp.nan] * (count - 1)]

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        cubed = Cubed(s, self.gamma, int(self.is_unit))
        return self.with_b(1 - 4 * sp.pi**2 * s / 3 * cubed, s, sp.nan)

    @property
    def rank(self) -> sp.Expr:
        return 1 - sp.Max(1 - self.gamma, 0) ** 2

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        raise NotImplementedError("These are the transforms of no covariance.")


class Cubed(Computed, sp.Function):
    """Cubed(s, γ, is_unit) is ∫ μ_s(z)³ dz.

    >>> with float64() as ar:  # a wide layer gives a semicircle, of variance 1 + s
    ...     round(float(Cubed(*sp.symbols("s g u")).evaluate(ar, 2.0, 1e12, 1) * 4 * np.pi**2), 9)
    1.0
    """

    def plain(self) -> sp.Expr:
        return sp.Integral(sp.Function("mu_s")(z) ** 3, (z, -sp.oo, sp.oo))

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        s, gamma, is_unit = values
        flat = ar.array(np.ravel(s))
        result, rows = flat * np.nan, np.flatnonzero(finite(flat) & (flat > 0))
        if rows.size:
            result[rows] = _Curve(ar.sqrt(ar.number(gamma)), bool(is_unit), ar).cubed(flat[rows])
        return result.reshape(np.shape(s))[()]


def _normal_readout(u: Number, cauchy: Number) -> tuple[Number, Number]:
    """E a²/(u − a) and its derivative, from `cauchy` = E 1/(u − a), for a standard normal a."""
    value = u * (u * cauchy - 1)
    return value, (2 - u * u) * value / u + 1


def _readout_in_floats(u: Array) -> tuple[Array, Array]:
    from scipy.special import wofz

    near = _normal_readout(u, -1j * math.sqrt(math.pi / 2) * wofz(u / math.sqrt(2)))
    term, value, slope = 1 / u, 0, 0
    for n in range(1, 60, 2):
        value, slope, term = value + term, slope - n * term / u, term * (n + 2) / u**2
    return np.where(abs(u) > FAR, value, near[0]), np.where(abs(u) > FAR, slope, near[1])


def _readout_in_arb(p: Number, v: Number, ar: Arithmetic) -> tuple[Number, ...]:
    """Im G, Re G′ and Im G′, for G = E a²/(u − a) at u = p + iv. G′ loses 4 log₂|u| bits to cancellation."""
    if not finite(p + v):
        return (ar.number("nan"),) * 3
    with balls(ar.bits + 24 + 4 * int(ar.log(2 + abs(p) + v) * 1.5)):
        u = acb(to_arb(p), to_arb(v))
        turned = u * acb(0, -1) / arb(2).sqrt()
        cauchy = (turned * turned).exp() * turned.erfc() * acb(0, -(arb.pi() / 2).sqrt())
        value, slope = _normal_readout(u, cauchy)
        return tuple(from_arb(part, ar) for part in (value.imag, slope.real, slope.imag))


@dataclass(frozen=True)
class _Curve:
    """The curve w = p + iv on which z is real, for √γ = `root`. Arguments are arrays of one shape."""

    root: Number
    is_unit: bool
    ar: Arithmetic

    def _readout(self, p: Array, v: Array) -> tuple[Array, Array, Array]:
        """−Im G/v, Re G′ and Im G′, for G = E a²/(w − a/√γ)."""
        ar, root = self.ar, self.root
        if self.is_unit:
            return _pole(p - 1 / root, v, 1)
        if ar.is_float:
            value, slope = _readout_in_floats(root * (p + 1j * v))
            imag, real_slope, imag_slope = value.imag, slope.real, slope.imag
        else:
            at_each_node = np.frompyfunc(lambda p, v: _readout_in_arb(p, v, ar), 2, 3)
            imag, real_slope, imag_slope = at_each_node(root * p, root * v)
        return -root * imag / v, root**2 * real_slope, root**2 * imag_slope

    def _least_height(self, s: Array) -> Array:
        """A height v below which μ³ is lost in rounding."""
        return self.ar.sqrt(s / (1 + s)) * self.ar.tiny(self.ar.bits / 3) * min(1, self.root)

    def _heights(self, s: Array, p: Array) -> tuple[Array, Array]:
        """The height v of the curve above each p, and the integrand μ³ dz/dp, which is 0 off the support.

        The curve is S = 1, for S = 1 − Im z/v. As 1/S is concave in v², Newton's method climbs to the root
        from below, and needs no bracket.
        """
        ar, least = self.ar, self._least_height(s)
        v, rows, integrand = least.copy(), np.arange(len(p)), 0 * p
        if not ar.is_float:
            with float64() as fast:
                start, rough = _Curve(float(self.root), self.is_unit, fast)._heights(floats(s), floats(p))
            v = np.where(rough > 0, ar.array(start), least)
        was_near, noise = np.zeros(len(p), bool), ar.tiny(ar.bits - 4)
        for _ in range(ar.bits):
            at, height, floor = p[rows], v[rows], least[rows]
            S, real, imag = map(np.add, _pole(at, height, s[rows]), self._readout(at, height))
            real = S + real  # on the curve this is Re z′, and everywhere it is −v ∂S/∂v
            v[rows] = ar.sqrt(np.maximum(height**2 * (1 + 2 * S * (S - 1) / real), floor**2))
            density = height / (ar.pi() * (at**2 + height**2))
            integrand[rows] = np.where(v[rows] > floor * 1.01, density**3 * (real + imag**2 / real), 0)
            # A step that should have left only rounding is the last, even if the noise is larger than that.
            going = (abs(S - 1) > noise) & (abs(v[rows] - height) > height * noise) & ~was_near
            rows, was_near = rows[going], (abs(S - 1) < real * ar.tiny(ar.bits / 2 + 2))[going]
            if not rows.size:
                break
        return v, integrand

    def _cuts(self, s: Array) -> list[list[Number]]:
        """For each s, where Re z′ changes sign on the real line: the support's edges, sharp or not."""
        ar, b, low, reach = self.ar, 1 / self.root, self.ar.sqrt(s) / 2, 2 * self.ar.sqrt(1 + s)
        if self.is_unit:
            neck = b / (1 + ar.power(s, ar.number(-1) / 3))  # z′ is largest here, between its poles 0 and b
            columns = [np.minimum(low, neck / 2), neck, np.maximum((neck + b) / 2, b - ar.number(1) / 2)]
            grid, fixed = np.column_stack([-reach, -low, *columns, b + 0.5 + 0 * s, b + reach]), [neck]
        else:
            far = reach + b * (math.sqrt(ar.bits / 2) + 2)
            grid = ar.exp(ar.log(low)[:, None] + ar.log(far / low)[:, None] * (np.arange(41) / 40))
            fixed = [0 * s, far]

        def is_inside(s: Array, p: Array) -> Array:
            v = self._least_height(s) ** 2
            return 1 + _pole(p, v, s)[1] + self._readout(p, v)[1] < 0

        inside = is_inside(s[:, None] + 0 * grid, grid)
        rows, cells = np.nonzero(inside[:, 1:] != inside[:, :-1])
        left, right, side = grid[rows, cells], grid[rows, cells + 1], inside[rows, cells]
        # The integrand vanishes as a power 3/2 at an edge, so half the bits are enough.
        edges = bisected(lambda p: is_inside(s[rows], p) == side, left, right, ar.bits // 2 + 8)
        return [sorted([*edges[rows == i], *(column[i] for column in fixed)]) for i in range(len(s))]

    def cubed(self, s: Array) -> Array:
        """∫ μ_s³ dz, by the tanh-sinh rule between the cuts. A normal readout's μ_s is even."""
        pieces = [(i, *ends) for i, cuts in enumerate(self._cuts(s)) for ends in itertools.pairwise(cuts)]
        rows, low, high = map(np.array, zip(*pieces, strict=True))
        bits, count = self.ar.bits, 2 * (self.ar.bits // 8 + 4)  # steps on each side of t = 0
        step = math.ceil(math.asinh(0.35 * bits + 5) / count * GRAIN) / GRAIN
        span = np.full(len(rows), count * step)  # at this t, exp(−2 sinh t) is below 2^−bits

        def terms(rows: Array, p: Array, slope: Array) -> Array:
            return self._heights(np.repeat(s[rows], p.shape[1]), p.ravel())[1].reshape(1, *p.shape) * slope

        part = Part(Segment(low, high), rows, -span, span, step, self.ar)
        # Halving the step only nearly squares the error: asking for half the bits would lose up to 15. With a
        # normal readout coarse sums also agree by chance, so float64 must show the 12 digits of a curve.
        agreement = max(0.62 * bits, 0 if self.is_unit else 42)
        (total,), _, is_truncated = sums(terms, [part], (1, len(s)), agreement, self.ar, discount=1)
        total[is_truncated] = self.ar.number("nan")
        return total if self.is_unit else 2 * total


def _pole(p: Array, v: Array, weight: Number) -> tuple[Array, Array, Array]:
    """−Im G/v, Re G′ and Im G′, for G = weight/w."""
    inverse = 1 / (p * p + v * v)
    return weight * inverse, weight * (v * v - p * p) * inverse**2, 2 * weight * p * v * inverse**2
