"""Cutting a function at its kinks into smooth pieces, innermost kink first."""

import functools
import itertools
from typing import NamedTuple

import sympy as sp

from ..functions import STAIRS, Round
from ..symbols import x
from .signs import Facts, NoClosedForm, sign

KINKS = (sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside, sp.Rel, *STAIRS)
MAX_PIECES = 40  # a function with more pieces is left to quadrature
MAX_STEPS = 8  # of a staircase that is written out step by step

# Increasing functions: the ends of the range, and the inverse.
_INCREASING = {
    sp.exp: (0, sp.oo, sp.log),
    sp.tanh: (-1, 1, sp.atanh),
    sp.sinh: (-sp.oo, sp.oo, sp.asinh),
    sp.asinh: (-sp.oo, sp.oo, sp.sinh),
    sp.atan: (-sp.pi / 2, sp.pi / 2, sp.tan),
    sp.erf: (-1, 1, None),
}


class Piece(NamedTuple):
    """The function equals `f` between `low` and `high`."""

    low: sp.Expr
    high: sp.Expr
    f: sp.Expr

    def mirrored(self) -> "Piece":
        return Piece(-self.high, -self.low, self.f.xreplace({x: -x}))


def floor_argument(stair: sp.Expr) -> sp.Expr:
    """The u for which this staircase equals floor(u), except at its jumps."""
    return stair.args[0] + {sp.floor: 0, Round: sp.S.Half, sp.ceiling: 1}[stair.func]


def floored(f: sp.Expr) -> sp.Expr:
    """f with its staircases in one form, in which mirror images cancel. It differs from f only at jumps.

    >>> floored(sp.floor(-x) + sp.ceiling(x))
    0
    """

    def canonical(stair: sp.Expr) -> sp.Expr:
        shift, u = sp.expand_mul(floor_argument(stair)).as_independent(x, as_Add=True)
        scale, core = u.as_coeff_Mul()
        is_nested = stair.func is core.func is sp.floor and not core.args[0].has(*KINKS)
        if is_nested and abs(scale.p) == 1 and shift.is_Rational:
            # floor((floor(v) + k)/n) = floor((v + k)/n) for whole k and n.
            inner = core.args[0] if scale > 0 else core.args[0] - 1
            return canonical(sp.floor(scale * inner + sp.floor(shift * scale.q) / scale.q, evaluate=False))
        if u.has(*KINKS) or not u.has(x):
            return stair
        side = -1 if u.could_extract_minus_sign() else 1
        whole = sp.floor(side * shift) if shift.is_number else 0
        return side * (sp.floor(side * (u + shift) - whole) + whole) + (side - 1) // 2

    if not f.has(*STAIRS):
        return f
    f = f.replace(lambda node: isinstance(node, STAIRS), canonical)
    return f.replace(sp.sign, lambda u: -sp.sign(-u) if u.could_extract_minus_sign() else sp.sign(u))


def _as_level(u: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The scale, core and level in u = scale·(core − level), where only the core depends on x."""
    shift, rest = u.as_independent(x, as_Add=True)
    scale, core = rest.as_independent(x, as_Add=False)
    return scale, core, -shift / scale


def _crossings(u: sp.Expr, facts: Facts) -> tuple[int, list[sp.Expr]]:
    """The sign of u as x → ∞, and the points where that sign changes."""
    if not u.has(x):
        return sign(u, facts), []
    if u.is_positive or u.is_negative:
        return (1 if u.is_positive else -1), []
    if u.is_Mul:
        parts = [_crossings(factor, facts) for factor in u.args]
        return int(sp.prod(s for s, _ in parts)), [root for _, roots in parts for root in roots]
    if u.is_Pow and u.exp.is_Integer:
        final_sign, roots = _crossings(u.base, facts)
        return (final_sign, roots) if u.exp % 2 else (abs(final_sign), [])
    if u.is_polynomial(x) and sp.degree(u, x) <= 2:
        c, b, a = (sp.expand(u).coeff(x, n) for n in range(3))
        if a == 0:
            return (sign(b, facts), [sp.factor(-c / b)]) if b != 0 else (sign(c, facts), [])
        if not sp.factor(u).is_Mul or sum(f.has(x) for f in sp.factor(u).args) < 2:
            discriminant = b * b - 4 * a * c
            sides = (1, -1) if sign(discriminant, facts) > 0 else ()
            return sign(a, facts), [(-b + side * sp.sqrt(discriminant)) / (2 * a) for side in sides]
    scale, core, level = _as_level(u)
    if isinstance(core, STAIRS) and not core.args[0].has(*KINKS) and level.is_number:
        # A step at the level itself is cut in its middle, which keeps any symmetry.
        edge = (sp.floor(level) + sp.ceiling(level) + 1) / 2
        final_sign, roots = _crossings(floor_argument(core) - edge, facts)
        return final_sign * sign(scale, facts), roots
    if core.func in _INCREASING:
        low, high, inverse = _INCREASING[core.func]
        for end, side in ((sp.S(low), 1), (sp.S(high), -1)):
            if end.is_finite and sign(end - level, facts) * side >= 0:
                return side * sign(scale, facts), []
        if inverse or level == 0:
            final_sign, roots = _crossings(core.args[0] - (inverse(level) if inverse else 0), facts)
            return final_sign * sign(scale, facts), roots
    factored = sp.factor(u) if sp.count_ops(u) < 40 else u
    is_product = factored.is_Pow or (not factored.is_Add and sum(f.has(x) for f in factored.args) > 1)
    if factored != u and is_product:
        return _crossings(factored, facts)
    raise NoClosedForm(f"the zeros of {u} have no closed form")


def _resolved(node: sp.Basic, side: int) -> sp.Basic:
    """What a kink equals where its switch, which is u for |u| and a − b for Max(a, b), has this sign."""
    if isinstance(node, sp.Max | sp.Min):
        loser = int((side > 0) == isinstance(node, sp.Max))
        return node.func(*node.args[:loser], *node.args[loser + 1 :])
    if isinstance(node, sp.Abs):
        return side * node.args[0]
    return node.func(side, 0) if isinstance(node, sp.Rel) else node.func(side, *node.args[1:])


def _steps(stair: sp.Expr, piece: Piece) -> sp.Expr | None:
    """A staircase of a linear function as a sum of its steps, if it has only a few on this piece."""
    u = floor_argument(stair)
    if not (piece.low + piece.high).is_finite or u.has(*KINKS) or not u.diff(x).is_number:
        return None
    ends = [u.xreplace({x: end}) for end in (piece.low, piece.high)]
    if not all(end.is_number for end in ends) or abs(ends[1] - ends[0]) > MAX_STEPS:
        return None
    low, high = sp.floor(min(ends)), sp.ceiling(max(ends))
    return low + sp.Add(*(sp.Heaviside(u - level) for level in range(low + 1, high)))


def _cut(piece: Piece, facts: Facts) -> list[Piece]:
    """The smooth pieces: cut at the zeros of the innermost kink's switch, and cut each part again."""
    for node in (n for n in sp.postorder_traversal(piece.f) if isinstance(n, KINKS) and n.has(x)):
        if not isinstance(node, STAIRS):
            break
        if (steps := _steps(node, piece)) is not None:
            return _cut(piece._replace(f=piece.f.xreplace({node: steps})), facts)
    else:
        return [piece]
    is_pair = isinstance(node, sp.Max | sp.Min | sp.Rel)
    switch = node.args[0] - node.args[1] if is_pair else node.args[0]
    if switch.has(*STAIRS) and not isinstance(node, sp.Max | sp.Min | sp.Abs):
        return _cut_levels(node, switch, piece, facts)
    side, roots = _crossings(switch, facts)

    def order(a: sp.Expr, b: sp.Expr) -> int:
        if (a - b).is_finite is False:
            return 1 if a - b == sp.oo else -1
        return sign(a - b, facts)

    pieces: list[Piece] = []
    high = piece.high
    for root in [*sorted(roots, key=functools.cmp_to_key(order), reverse=True), None]:
        is_last = root is None or order(root, piece.low) <= 0
        low = piece.low if is_last else root
        if is_last or order(low, high) < 0:
            pieces = _cut(Piece(low, high, piece.f.xreplace({node: _resolved(node, side)})), facts) + pieces
            high = low
        if len(pieces) > MAX_PIECES:
            raise NoClosedForm(f"there are more than {MAX_PIECES} pieces")
        if is_last:
            break
        side = -side
    return pieces


def _cut_levels(node: sp.Basic, switch: sp.Expr, piece: Piece, facts: Facts) -> list[Piece]:
    """`_cut` for a jump whose switch is a staircase, and so may be 0 on a whole step."""
    scale, stair, level = _as_level(switch)
    if not isinstance(stair, STAIRS) or stair.args[0].has(*KINKS) or not level.is_number:
        raise NoClosedForm(f"the zeros of {switch} have no closed form")
    above, at, below = (_resolved(node, side * sign(scale, facts)) for side in (1, 0, -1))
    is_above, is_below = (
        floor_argument(stair) > sp.floor(level) + 1,
        floor_argument(stair) < sp.ceiling(level),
    )
    if isinstance(node, sp.Rel):
        plain = sp.ITE(is_above, above, sp.ITE(is_below, below, at))
    else:
        plain = sp.Piecewise((above, is_above), (below, is_below), (at, True))
    return _cut(piece._replace(f=piece.f.xreplace({node: plain})), facts)


@functools.lru_cache(maxsize=512)
def split(f: sp.Expr, facts: Facts = (), keep_stairs: bool = False) -> tuple[Piece, ...]:
    """The smooth pieces of f, from left to right. With `keep_stairs`, a piece may hold a long staircase.

    >>> [tuple(piece) for piece in split(sp.Min(sp.Max(x, 0), 6))]
    [(-oo, 0, 0), (0, 6, x), (6, oo, 6)]
    """
    runs = [list(run) for _, run in itertools.groupby(_cut(Piece(-sp.oo, sp.oo, f), facts), lambda p: p.f)]
    if not keep_stairs and any(stair.has(x) for run in runs for stair in run[0].f.atoms(*STAIRS)):
        raise NoClosedForm("there are too many jumps")
    if any(run[0].f.has(sp.nan, sp.zoo, sp.I) for run in runs):
        raise NoClosedForm("the function is not real everywhere")
    return tuple(Piece(run[0].low, run[-1].high, run[0].f) for run in runs)
