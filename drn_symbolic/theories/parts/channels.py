"""A channel y = f(v), from its formula: the labels that have a weight, and the v that share a label."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ...errors import InputError
from ...models.activations.sigma import read
from ...symbolic.functions import plain
from ...symbolic.gaussian.kinks import Piece, split
from ...symbolic.gaussian.signs import Facts, NoClosedForm, sign
from ...symbolic.parsing.parameters import Parameters
from ...symbolic.printing import text as as_text
from ...symbolic.symbols import ZERO, x
from .pieces import finding_pieces

MAX_PREIMAGES = 4


class Fold(NamedTuple):
    """A range of v on which f is monotone. Each of `twins` is another v with the same label, as a formula."""

    low: sp.Expr
    high: sp.Expr
    f: sp.Expr
    twins: tuple[sp.Expr, ...]


@dataclass(frozen=True)
class Channel:
    """The pieces of f, and the probability that a label is then flipped."""

    pieces: tuple[Piece, ...]
    folds: tuple[Fold, ...]  # the pieces that are not constant, cut to where their twins are the same
    flip: sp.Expr = ZERO

    @property
    def labels(self) -> dict[sp.Expr, list[Piece]]:
        """The values of the constant pieces, each with its pieces."""
        values = dict.fromkeys(piece.f for piece in self.pieces if not piece.f.has(x))
        return {value: [piece for piece in self.pieces if piece.f == value] for value in values}

    @property
    def is_even(self) -> bool:
        return all(a.mirrored() == b for a, b in zip(self.pieces, reversed(self.pieces), strict=True))

    @property
    def formula(self) -> sp.Expr:
        return sp.Piecewise(*((f, high == sp.oo or x < high) for _, high, f in self.pieces))


IDENTITY = (Piece(-sp.oo, sp.oo, x),)
SIGN = (Piece(-sp.oo, ZERO, sp.S.NegativeOne), Piece(ZERO, sp.oo, sp.S.One))


def _inside(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """A point between two ends. The sevenths avoid round numbers, at which f may be special."""
    if low.is_infinite:
        return sp.Rational(3, 7) if high.is_infinite else high - 1
    if high.is_infinite:
        return low + 1
    return (3 * low + 4 * high) / 7


def _monotone(piece: Piece, facts: Facts) -> list[Piece]:
    """A smooth piece, cut where it turns."""
    slope = sp.factor(piece.f.diff(x))
    within = sp.Piecewise((sp.sign(slope), (x > piece.low) & (x < piece.high)), (0, True))
    return [Piece(low, high, piece.f) for low, high, side in split(within, facts) if side != 0]


def _order(a: sp.Expr, b: sp.Expr, facts: Facts) -> int:
    """The sign of a − b, where either may be infinite."""
    if a == b:
        return 0
    if a.is_infinite or b.is_infinite:
        return 1 if a == sp.oo or b == -sp.oo else -1
    return sign(sp.expand(a - b), facts)


def _inverse(piece: Piece, y: sp.Expr, near: sp.Expr, facts: Facts) -> sp.Expr:
    """The v on `piece` at which f(v) = y. If y is a formula in x, the branch is chosen at x = `near`."""
    v, label = sp.Dummy(real=True), sp.Dummy()
    try:
        roots = sp.solve(plain(piece.f).subs(x, v) - label, v, cubics=False, quartics=False, check=False)
    except NotImplementedError:
        roots = []
    for root in (root.subs(label, y) for root in roots):
        at = root.subs(x, near)
        if at.is_real and _order(piece.low, at, facts) <= 0 <= _order(piece.high, at, facts):
            return root
    raise NoClosedForm(f"{as_text(piece.f)} shares its values with another piece, and has no closed inverse")


def _folds(pieces: list[Piece], facts: Facts) -> list[Fold]:
    """Cut the monotone pieces at each value that f takes at an end, so that each part has fixed twins."""
    key = functools.cmp_to_key(lambda a, b: _order(a, b, facts))
    ends = {p: [sp.limit(plain(p.f), x, p.low, "+"), sp.limit(plain(p.f), x, p.high, "-")] for p in pieces}
    folds = []
    for levels in itertools.pairwise(sorted({y for pair in ends.values() for y in pair}, key=key)):
        cover = [p for p in pieces if min(map(key, ends[p])) <= key(levels[0]) < max(map(key, ends[p]))]
        if len(cover) > MAX_PREIMAGES:
            raise NoClosedForm(f"more than {MAX_PREIMAGES} pieces take the same values")
        for piece in cover:
            known = dict(zip(ends[piece], piece[:2], strict=True))
            cuts = (known[y] if y in known else _inverse(piece, y, ZERO, facts) for y in levels)
            low, high = sorted(cuts, key=key)
            others, near = [other for other in cover if other != piece], _inside(low, high)
            twins = (-x if p == piece.mirrored() else _inverse(p, piece.f, near, facts) for p in others)
            folds.append(Fold(low, high, piece.f, tuple(twins)))
    return folds


def read_flip(text: str | None, parameters: Parameters) -> sp.Expr:
    """The probability of a flipped label."""
    p = ZERO if text is None else parameters.number(text, "--flip")
    if p.is_negative or (1 - 2 * p).is_nonpositive:
        raise InputError(f"--flip is a probability from 0 up to, but not including, 1/2; not {text}.")
    return p


@functools.lru_cache(maxsize=128)
def read_channel(text: str, has_labels: bool, flip: sp.Expr, parameters: Parameters) -> Channel:
    """A channel from its formula in x, or from the name of an activation.

    >>> channel = read_channel("abs(x)", False, ZERO, Parameters())
    >>> [tuple(fold) for fold in channel.folds], channel.is_even
    ([(-oo, 0, -x, (-x,)), (0, oo, x, (-x,))], True)
    """
    f, facts = read(text, parameters).f, parameters.facts()
    with finding_pieces("constant and monotone", f"the channel {text!r}"):
        pieces = split(f, facts)
        if has_labels and {piece.f for piece in pieces} != {1, -1}:
            raise InputError(
                f"In classification the values of --channel must be 1 and -1; those of {text!r} are not."
            )
        if not pieces[1:] and not f.has(x):
            raise InputError(f"The channel {text!r} is constant, so its labels say nothing.")
        folds = _folds([part for p in pieces if p.f.has(x) for part in _monotone(p, facts)], facts)
    return Channel(pieces, tuple(folds), flip)


def flipped(chance: sp.Expr, p: sp.Expr) -> sp.Expr:
    """The probability of a label, or of an error, after flips at the rate p."""
    return p + (1 - 2 * p) * chance
