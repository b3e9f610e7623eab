"""A channel y = f(v), from its formula: the labels that have a weight, and the v that share a label."""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ...models.activations.sigma import read
from ...errors import InputError
from ...symbolic.gaussian.kinks import Piece, split
from ...symbolic.gaussian.signs import Facts, NoClosedForm, Undecided, sign
from ...symbolic.functions import plain
from ...symbolic.printing import text as as_text
from ...symbolic.symbols import x
from ...symbolic.parsing.parameters import Parameters

ZERO = sp.S.Zero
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
    def parameters(self) -> list[sp.Symbol]:
        """The user's symbols that have no value."""
        return sorted(sp.Tuple(self.flip, *(sp.Tuple(*p) for p in self.pieces)).free_symbols - {x}, key=str)

    @property
    def formula(self) -> sp.Expr:
        return sp.Piecewise(*((f, high == sp.oo or x < high) for _, high, f in self.pieces))


IDENTITY = (Piece(-sp.oo, sp.oo, x),)
SIGN = (Piece(-sp.oo, ZERO, sp.S.NegativeOne), Piece(ZERO, sp.oo, sp.S.One))


def _inside(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """Some point between two ends."""
    if low.is_infinite or high.is_infinite:
        return (
            sp.Rational(3, 7)
            if low.is_infinite and high.is_infinite
            else high - 1
            if low.is_infinite
            else low + 1
        )
    return (3 * low + 4 * high) / 7


def _monotone(piece: Piece, facts: Facts) -> list[Piece]:
    """A smooth piece, cut where it turns."""
    slope = sp.factor(piece.f.diff(x))
    within = sp.Piecewise((sp.sign(slope), (x > piece.low) & (x < piece.high)), (0, True))
    return [Piece(low, high, piece.f) for low, high, side in split(within, facts) if side != 0]


def _order(a: sp.Expr, b: sp.Expr, facts: Facts) -> int:
    if a.is_infinite or b.is_infinite:
        return 0 if a == b else 1 if a == sp.oo or b == -sp.oo else -1
    return sign(sp.expand(a - b), facts)


def _values(piece: Piece) -> list[sp.Expr]:
    return [sp.limit(plain(piece.f), x, end, side) for end, side in zip(piece[:2], "+-", strict=True)]


def _inverse(piece: Piece, y: sp.Expr, near: sp.Expr, facts: Facts) -> sp.Expr:
    """The v on `piece` at which f is y, a formula in x; the right one at x = `near`."""
    v, label = sp.Dummy(real=True), sp.Dummy()
    try:
        roots = sp.solve(plain(piece.f).subs(x, v) - label, v, cubics=False, quartics=False, check=False)
    except NotImplementedError:
        roots = []
    for root in (root.subs(label, y) for root in roots):
        at = root.subs(x, near)
        if at.is_real and _order(piece.low, at, facts) <= 0 <= _order(piece.high, at, facts):
            return root
    raise NoClosedForm(
        f"{as_text(piece.f)} takes the same values as another piece, and has no closed inverse"
    )


def _folds(pieces: list[Piece], facts: Facts) -> list[Fold]:
    key = functools.cmp_to_key(lambda a, b: _order(a, b, facts))
    ends = {piece: _values(piece) for piece in pieces}
    folds = []
    for levels in itertools.pairwise(sorted({y for pair in ends.values() for y in pair}, key=key)):
        cover = [p for p in pieces if min(map(key, ends[p])) <= key(levels[0]) < max(map(key, ends[p]))]
        if len(cover) > MAX_PREIMAGES:
            raise NoClosedForm(f"more than {MAX_PREIMAGES} pieces take the same values")
        for own in cover:
            known = dict(zip(ends[own], own[:2], strict=True))
            low, high = sorted(
                (known[y] if y in known else _inverse(own, y, ZERO, facts) for y in levels), key=key
            )
            twins = (
                -x if other == own.mirrored() else _inverse(other, own.f, _inside(low, high), facts)
                for other in cover
                if other != own
            )
            folds.append(Fold(low, high, own.f, tuple(twins)))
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
    try:
        pieces = split(f, facts)
        if has_labels and {piece.f for piece in pieces} != {1, -1}:
            raise InputError(
                f"In classification the values of --channel must be 1 and -1; those of {text!r} are not."
            )
        if not pieces[1:] and not f.has(x):
            raise InputError(f"The channel {text!r} is constant, so its labels say nothing.")
        folds = _folds([part for p in pieces if p.f.has(x) for part in _monotone(p, facts)], facts)
    except NoClosedForm as obstacle:
        raise InputError(
            f"The constant and monotone pieces of the channel {text!r} cannot be found: {obstacle}."
        ) from None
    except Undecided as open_case:
        raise InputError(
            f"The shape of the channel {text!r} depends on {as_text(open_case.quantity)}. "
            "Give its value with --param, or its sign with --assume."
        ) from None
    return Channel(pieces, tuple(folds), flip)
