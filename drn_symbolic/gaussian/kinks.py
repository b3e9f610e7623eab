"""Cutting a function at its kinks into smooth pieces, innermost kink first."""

import functools
import itertools
from typing import NamedTuple

import sympy as sp

from ..notation.symbols import x
from .signs import Facts, NoClosedForm, sign

KINKS = (sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside, sp.Rel, sp.floor, sp.ceiling)
MAX_PIECES = 40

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
        last, roots = _crossings(u.base, facts)
        return (last, roots) if u.exp % 2 else (abs(last), [])
    if u.is_polynomial(x) and sp.degree(u, x) <= 2:
        c, b, a = (sp.expand(u).coeff(x, n) for n in range(3))
        if a == 0:
            return (sign(b, facts), [sp.factor(-c / b)]) if b != 0 else (sign(c, facts), [])
        if not sp.factor(u).is_Mul or sum(f.has(x) for f in sp.factor(u).args) < 2:
            gap = b * b - 4 * a * c
            roots = [(-b + side * sp.sqrt(gap)) / (2 * a) for side in (1, -1)] if sign(gap, facts) > 0 else []
            return sign(a, facts), roots
    shift, rest = u.as_independent(x, as_Add=True)
    scale, core = rest.as_independent(x, as_Add=False)
    if core.func in _INCREASING:
        (low, high, inverse), level = _INCREASING[core.func], -shift / scale
        for end, side in ((sp.S(low), 1), (sp.S(high), -1)):
            if end.is_finite and sign(end - level, facts) * side >= 0:
                return side * sign(scale, facts), []
        if inverse or level == 0:
            last, roots = _crossings(core.args[0] - (inverse(level) if inverse else 0), facts)
            return last * sign(scale, facts), roots
    factored = sp.factor(u) if sp.count_ops(u) < 40 else u
    is_product = factored.is_Pow or (not factored.is_Add and sum(f.has(x) for f in factored.args) > 1)
    if factored != u and is_product:
        return _crossings(factored, facts)
    raise NoClosedForm(f"the zeros of {u} have no closed form")


def _resolved(node: sp.Basic, side: int) -> sp.Basic:
    """A kink, on a stretch where its switch has this sign."""
    if isinstance(node, sp.Max | sp.Min):
        loser = int((side > 0) == isinstance(node, sp.Max))
        return node.func(*node.args[:loser], *node.args[loser + 1 :])
    if isinstance(node, sp.Abs):
        return side * node.args[0]
    return node.func(side, 0) if isinstance(node, sp.Rel) else node.func(side, *node.args[1:])


def _cut(piece: Piece, facts: Facts) -> list[Piece]:
    node = next((n for n in sp.postorder_traversal(piece.f) if isinstance(n, KINKS) and n.has(x)), None)
    if node is None:
        return [piece]
    if isinstance(node, sp.floor | sp.ceiling):
        raise NoClosedForm("there are infinitely many jumps")
    is_pair = isinstance(node, sp.Max | sp.Min | sp.Rel)
    side, roots = _crossings(node.args[0] - node.args[1] if is_pair else node.args[0], facts)

    def order(a: sp.Expr, b: sp.Expr) -> int:
        return sign(a - b, facts) if (a - b).is_finite is not False else 1 if a - b == sp.oo else -1

    pieces: list[Piece] = []
    high = piece.high
    for root in [*sorted(roots, key=functools.cmp_to_key(order), reverse=True), None]:
        is_last = root is None or order(root, piece.low) <= 0
        low = piece.low if is_last else root
        if is_last or order(low, high) < 0:
            pieces = _cut(Piece(low, high, piece.f.xreplace({node: _resolved(node, side)})), facts) + pieces
            high = low
        if is_last or len(pieces) > MAX_PIECES:
            break
        side = -side
    if len(pieces) > MAX_PIECES:
        raise NoClosedForm(f"there are more than {MAX_PIECES} pieces")
    return pieces


@functools.lru_cache(maxsize=512)
def split(f: sp.Expr, facts: Facts = ()) -> tuple[Piece, ...]:
    """The smooth pieces of f, from left to right.

    >>> [tuple(piece) for piece in split(sp.Min(sp.Max(x, 0), 6))]
    [(-oo, 0, 0), (0, 6, x), (6, oo, 6)]
    """
    runs = [list(run) for _, run in itertools.groupby(_cut(Piece(-sp.oo, sp.oo, f), facts), lambda p: p.f)]
    if any(run[0].f.has(sp.nan, sp.zoo, sp.I) for run in runs):
        raise NoClosedForm("the function is not real everywhere")
    return tuple(Piece(run[0].low, run[-1].high, run[0].f) for run in runs)
