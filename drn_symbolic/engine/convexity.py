"""Whether a formula is convex: decided exactly at kinks and for parabolas, and by samples elsewhere."""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from ..numerics.arithmetic import Array, precision
from ..numerics.lambdify import compiled
from ..numerics.landmarks import landmarks
from ..symbolic.functions import LogCosh, factorised, plain
from ..symbolic.gaussian.kinks import Piece
from ..symbolic.gaussian.signs import Facts, Undecided, sign
from ..symbolic.printing import text
from ..symbolic.symbols import x

MAX_FEATURES = 100  # of a formula, around which its curvature is sampled


class NotConvex(Exception):
    """What is wrong with a formula, as the rest of a sentence."""


def slope_of(f: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """f′(u). sympy alone would write the slope of (−u)^p as a fraction, which is 0/0 at u = 0."""
    return sp.powsimp(f.diff(u), deep=True)


def curvature_of(f: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """f″(u), with sech² for 1 − tanh², which would cancel far out."""

    def is_tanh_squared(e: sp.Basic) -> bool:
        return e.is_Pow and e.exp == 2 and isinstance(e.base, sp.tanh)

    curvature = slope_of(slope_of(f, u), u).replace(is_tanh_squared, lambda e: 1 - sp.sech(*e.base.args) ** 2)
    return factorised(sp.expand(curvature))


def jump_of(left: Piece, right: Piece, u: sp.Symbol) -> sp.Expr:
    """By how much f′ rises where two pieces meet."""
    return sp.expand(plain(slope_of(right.f - left.f, u).subs(u, left.high)))


def samples(f: sp.Expr, u: sp.Symbol, low: sp.Expr = -sp.oo, high: sp.Expr = sp.oo) -> tuple[Array, Array]:
    """Points u between the ends, and f(u). They are dense near the ends, near 0 and at each feature of f."""
    with precision(200) as ar:
        ends = compiled((), (low, high))(ar)
        line = ar.array(np.sinh(np.linspace(-14, 14, 401) + 0.01) / 60)
        marks = landmarks((f.xreplace({u: x}),)).find(ar.number(1), (), ar)[:MAX_FEATURES]
        offsets = ar.array(np.linspace(-3.01, 3, 13))
        features = [mark.at + mark.width * offsets for mark in marks if mark.width]
        lines = [line + centre for centre in {0, *ends} if abs(centre) < np.inf]
        at = np.sort(np.concatenate(lines + features))
        at = at[(at > ends[0]) & (at < ends[1])]
        return at, np.array([compiled((u,), (f,))(ar, point)[0] for point in at])


def require_convex(pieces: Sequence[Piece], u: sp.Symbol, facts: Facts) -> None:
    """Refuse a formula that jumps, whose slope falls at a kink, or whose curvature is negative on a piece."""
    for left, right in itertools.pairwise(pieces):
        if sp.simplify(plain((right.f - left.f).subs(u, left.high))) != 0:
            raise NotConvex(f"is not convex: it jumps at {text(left.high)}")
        jump = jump_of(left, right, u)
        if jump.has(sp.nan, sp.zoo) or sign(jump, facts) < 0:  # a convex function has no cusp
            raise NotConvex(f"is not convex at its kink {text(left.high)}")
    for low, high, f in pieces:
        curvature = factorised(slope_of(slope_of(f, u), u))
        if not curvature.has(u):
            if sign(curvature, facts) < 0:
                raise NotConvex("is not convex")
        elif not (
            f.is_real and (curvature.is_nonnegative or (f.has(LogCosh) and curvature_of(f, u).is_nonnegative))
        ):
            if free := sp.Tuple(low, high, f).free_symbols - {u}:
                raise Undecided(min(free, key=str))
            if not all(value == value for value in samples(f, u, low, high)[1]):
                raise NotConvex("is not real for every z")
            at, values = samples(curvature, u, low, high)
            if (bent := values < -1e-40).any():  # anything smaller is rounding
                raise NotConvex(f"is not convex near {float(min(at[bent], key=abs)):.3g}")
