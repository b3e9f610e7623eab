"""Where the range of a mean over a standard normal is cut, and how far it is followed.

The integrand's features are read from its formula. A feature far from the others gets pieces of its own.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..symbolic.functions import LogCosh, Mass, Odds, Phi, Sigmoid, Softplus, phi
from ..symbolic.integrals import line
from ..symbolic.symbols import u
from .arithmetic import Arithmetic, Array, finite

APART = 8  # features further apart than this many widths get pieces of their own
# These functions bend where their argument is near 0.
_STEPS = (Phi, phi, Mass, Odds, Sigmoid, Softplus, LogCosh, sp.tanh, sp.erf, sp.erfc, sp.cosh, sp.atan)

Position = Callable[[Array], list[Array]]  # u → ξ, dξ/du, and a bound on du/dξ


def _densities(integrand: sp.Expr) -> set[sp.Expr]:
    """The arguments of the factors φ that narrow the bulk. φ/Φ does not: on one side it grows."""
    powers = dict(factor.as_base_exp() for factor in sp.Mul.make_args(integrand))
    return {
        f.args[0]
        for f, n in powers.items()
        if isinstance(f, phi)
        and all((n + powers.get(Phi(side * f.args[0]), 0)).is_positive for side in (1, -1))
    }


def marks(integrands: sp.Tuple, xi: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """The centre and the width of the Gaussian bulk, and then of each step in the integrands.

    The bulk is φ(ξ) ∏ φ(a + bξ), over the factors that all integrands share, so its precision is 1 + Σ b².
    A step in a + bξ lies at −a/b, and has the width 1/|b|.
    """
    symbols = integrands.free_symbols - {u}
    arguments = {at for f in integrands.atoms(*_STEPS) for at in f.args if at.free_symbols <= symbols}
    slopes = {at: at.diff(xi) for at in sp.ordered(arguments)}
    lines = {at: found for at in slopes if (found := line(at, xi))}
    curvatures = [c for b in slopes.values() if (c := sp.expand(b / xi)) != 0 and xi not in c.free_symbols]
    shared = [lines[at] for at in set.intersection(*map(_densities, integrands)) if at in lines]
    precision = 1 + sp.Add(*(b**2 for _, b in shared))
    bulk = -sp.Add(*(a * b for a, b in shared)) / precision, 1 / sp.sqrt(precision)
    dips = [(sp.S.Zero, 1 / sp.sqrt(abs(c))) for c in curvatures]  # of an even parabola
    steps = [(-a / b, 1 / abs(b)) for a, b in lines.values()]
    return [bulk, *dict.fromkeys([*steps, *dips, *_bumps(integrands, xi)])]


def _bumps(integrands: sp.Tuple, xi: sp.Symbol) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The centre and the width of each factor exp(a + bξ − cξ²/2) that may be far narrower than the bulk."""
    for power in sp.ordered(f.exp for f in integrands.atoms(sp.exp) if f.exp.is_polynomial(xi)):
        c = -power.diff(xi, 2)
        if c.is_positive and xi not in c.free_symbols and not (APART**2 - c).is_nonnegative:
            yield power.diff(xi).subs(xi, 0) / c, 1 / sp.sqrt(c)


class Layout(NamedTuple):
    """For each row: the points at which to cut, and the width of the narrowest feature."""

    cuts: Array
    width: Array
    below: Array | None  # how far an infinite end is followed
    above: Array | None


class Ends(NamedTuple):
    """The ends of a mean, a column for each row. With a `chart` they are values of u."""

    low: Array
    high: Array
    is_open: tuple[bool, bool]
    chart: Position | None

    def layout(self, centres: Array, widths: Array, reach: float, ar: Arithmetic) -> Layout:
        """The layout for these `marks`, if the bulk has faded after `reach` of its widths."""
        low, high, is_open, chart = self
        bulk, spread = centres[0], widths[0] * reach
        if not (usable := finite(centres + widths) & (widths > 0)).all():
            centres, widths = np.where(usable, centres, bulk), np.where(usable, widths, widths[0])
        centres = _clipped(centres, bulk - 2 * spread, bulk + 2 * spread)
        ends = [end for end, is_far in zip((low, high), is_open, strict=True) if not is_far]
        if chart:
            reached = np.concatenate([centres, *(chart(end)[:1] for end in ends)])
            goals = np.concatenate([centres, [reached.min(axis=0) - spread, reached.max(axis=0) + spread]])
            places, slopes = self._inverse(goals, np.concatenate([widths / 8, [spread / 50] * 2]), ar)
            far, one = places[-2:], ar.full((1, len(low)), 1)  # a loss bends within about 1 of u = 0
            centres = np.concatenate([places[:-2], _clipped(0 * one, *far)])
            widths = np.concatenate([widths / slopes[:-2], one])
        else:
            least, most = centres.min(axis=0), centres.max(axis=0)
            if ends:
                nearest = _clipped(bulk, low, high)  # where the range has its mass
                ends = [_clipped(end, nearest - 2 * spread, nearest + 2 * spread) for end in ends]
                steeper = widths[0] / (
                    1 + abs(nearest - bulk) / widths[0] / 4
                )  # a tail falls faster than the bulk
                widths = np.concatenate([[steeper], widths[1:]])
                least, most = np.minimum(nearest, least), np.maximum(nearest, most)
            far = np.array([least - spread, most + spread])
        if ends:
            centres = _clipped(centres, low, high)
        points = ends or [centres[np.argmin(widths, axis=0), np.arange(len(low))]]
        limits = (2 if ends else APART) * widths
        if ends or not (abs(centres - points[0]) < limits).all():
            # A feature within its limit of an earlier cut shares that cut.
            for centre, limit in zip(centres, limits, strict=True):
                for point in points:
                    centre = np.where(abs(centre - point) < limit, point, centre)
                points.append(centre)
        cuts = np.sort(np.array(points), axis=0)
        below = np.maximum(cuts[0] - far[0], widths[0]) if is_open[0] else None
        above = np.maximum(far[1] - cuts[-1], widths[0]) if is_open[1] else None
        return Layout(cuts, 1 / ar.sqrt((1 / (widths * widths)).sum(axis=0)), below, above)

    def _inverse(self, goals: Array, slack: Array, ar: Arithmetic) -> tuple[Array, Array]:
        """The u at which ξ is within `slack` of each goal, and dξ/du there: Newton's method in a bracket."""
        low, high, _, chart = self
        assert chart is not None
        last_move = 0 * goals
        at = _clipped(last_move, low, high)
        for step in range(200):
            position, slope, stretch = chart(at)
            slope, miss = np.where(finite(slope), slope, 1 / stretch), position - goals
            size = abs(miss)
            if not step:  # dξ/du is at least 1/stretch
                low, high = np.maximum(low, at - size * stretch), np.minimum(high, at + size * stretch)
            low, high = np.where(miss < 0, at, low), np.where(miss > 0, at, high)
            if not (going := (size > slack) & (high > low)).any():
                break
            following = at - miss / slope
            is_newton = (following > low) & (following < high) & ((size < last_move * slope / 2) | (not step))
            if (going & ~is_newton).any():  # halving in asinh u also suits a bracket of enormous length
                following = np.where(is_newton, following, ar.sinh((ar.asinh(low) + ar.asinh(high)) / 2))
            at, last_move = np.where(going, following, at), abs(following - at)
        return at, slope


def _clipped(values: Array, low: Array, high: Array) -> Array:
    return np.minimum(np.maximum(values, low), high)
