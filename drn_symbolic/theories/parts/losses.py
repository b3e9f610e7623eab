"""A convex loss, from its formula: its smooth pieces, and where it is least. A named loss is a formula."""

import functools
import itertools
from dataclasses import dataclass

import sympy as sp

from ...engine.convexity import NotConvex, jump_of, require_convex, samples, slope_of
from ...errors import InputError, suggestion
from ...models.activations.catalogue import VOCABULARY
from ...symbolic.functions import guarded, plain
from ...symbolic.gaussian.kinks import Piece, split
from ...symbolic.gaussian.signs import Facts, sign
from ...symbolic.parsing.expressions import parse
from ...symbolic.parsing.functions import Vocabulary, as_value, key
from ...symbolic.parsing.parameters import Parameters
from ...symbolic.parsing.tokens import NAME
from ...symbolic.symbols import u, x
from .pieces import finding_pieces

y, z = sp.symbols("y z", real=True)  # the label and the prediction
LOSSES: Vocabulary = {
    "square": lambda: (y - z) ** 2 / 2,
    "absolute": lambda: abs(y - z),
    "huber": lambda delta=sp.S.One: sp.Piecewise(
        ((y - z) ** 2 / 2, abs(y - z) < delta), (delta * (abs(y - z) - delta / 2), True)
    ),
    "logcosh": lambda: sp.log(sp.cosh(y - z)),
    "pinball": lambda tau: sp.Max(tau * (y - z), (tau - 1) * (y - z)),
    "epsilon_insensitive": lambda epsilon: sp.Max(abs(y - z) - epsilon, 0),
    "logistic": lambda: sp.log(1 + sp.exp(-y * z)),
    "hinge": lambda: sp.Max(0, 1 - y * z),
    "squared_hinge": lambda: sp.Max(0, 1 - y * z) ** 2,
    "exponential": lambda: sp.exp(-y * z),
}
LEAST = sp.Symbol("u_0", real=True)  # where a loss is least, if that has no closed form


@dataclass(frozen=True)
class Loss:
    """ℓ(u), where u is the margin yz or the residual z − y. It is infinite beyond its pieces."""

    of_margin: bool
    pieces: tuple[Piece, ...]
    least: tuple[sp.Expr, sp.Expr]  # the interval on which it is least; (∞, ∞) if it falls for ever
    bottom: sp.Expr  # its infimum

    @property
    def is_even(self) -> bool:
        pairs = zip(self.pieces, reversed(self.pieces), strict=True)
        return all(a.low == -b.high and sp.expand(plain(a.f - b.f.subs(u, -u))) == 0 for a, b in pairs)

    @property
    def is_quadratic(self) -> bool:
        (low, high, f), *others = self.pieces
        return not others and (low, high) == (-sp.oo, sp.oo) and is_parabola(f)

    @property
    def kinks(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """Where ℓ′ jumps, and by how much."""
        jumps = ((left.high, jump_of(left, right, u)) for left, right in itertools.pairwise(self.pieces))
        return [(kink, jump) for kink, jump in jumps if jump != 0]

    def piece_above(self, at: sp.Expr) -> sp.Expr:
        """ℓ just to the right of `at`."""
        return next(f for _, high, f in self.pieces if not (high - at).is_nonpositive)

    def slope_above(self, at: sp.Expr) -> sp.Expr:
        """ℓ′ just to the right of `at`."""
        return slope_of(self.piece_above(at), u).subs(u, at)

    def derivative(self, order: int) -> sp.Expr:
        """ℓ, or a derivative of it away from its kinks."""
        cases = [(f, high == sp.oo or u < high) for _, high, f in self.pieces]
        for _ in range(order):
            cases = [(slope_of(f, u), condition) for f, condition in cases]
        return sp.Piecewise(*cases)


def is_parabola(f: sp.Expr) -> bool:
    """Whether f is a polynomial in u of degree 2 at most."""
    return bool(f.is_polynomial(u)) and sp.degree(f, u) <= 2


class _Refusal(Exception):
    """What is wrong with a loss, as the rest of a sentence."""


def _typed(text: str, parameters: Parameters) -> sp.Expr:
    """The loss as a formula in y and z, from that formula or from its name."""
    words = NAME.findall(text)
    parameters.check_products(words, ["y", "z"], VOCABULARY)
    if "z" in words:
        variables = {"y": y, "z": z}
        return as_value(parse(text, lambda name: variables.get(name) or parameters.resolve(name), VOCABULARY))
    if not words or key(words[0]) not in map(key, LOSSES):
        hint = suggestion(words[0], LOSSES) if words else ""
        raise _Refusal(f"is neither a formula in y and z nor one of {', '.join(LOSSES)}.{hint}")
    return as_value(parse(text if "(" in text else f"{text}()", parameters.resolve, LOSSES))


def _vanishes(f: sp.Expr) -> bool:
    """Whether f(u) is 0 everywhere: by algebra, or else wherever it is tried, with any parameters."""
    if sp.expand(f) == 0:
        return True
    trial = {s: sp.Rational(3, 7 + 4 * i) for i, s in enumerate(sorted(f.free_symbols - {u}, key=str))}
    _, values = samples(f.xreplace(trial), u, sp.Integer(-20), sp.Integer(20))
    return not (abs(values) > 1e-30).any()


def _in_u(f: sp.Expr, of_margin: bool) -> sp.Expr:
    """ℓ(u), after checking at several labels that the loss depends on y and z only through u."""
    if of_margin:
        loss = f.subs({y: 1, z: u})
        others = [f.subs({y: -1, z: -u})]
    else:
        loss = f.subs({y: 0, z: u})
        labels = sp.Rational(-5, 3), sp.Rational(1, 7), 9, -(10**6), 10**6  # far labels reach a far kink
        others = [f.subs({y: label, z: label + u}) for label in labels]
    if all(_vanishes(loss - other) for other in others):
        return loss
    if of_margin:
        raise _Refusal("is not a function of y*z for y = ±1: it must treat both classes alike.")
    raise _Refusal("is not a function of y - z, as regression needs. For y*z, use --task classification.")


def _slope(f: sp.Expr, at: sp.Expr, facts: Facts) -> int:
    """The sign of ℓ′ at one end of a piece. For an infinite end it is read off at u = ±10⁴."""
    slope = slope_of(f, u)
    if not at.is_infinite or not slope.has(u):
        return sign(sp.expand(plain(slope.subs(u, at))), facts)
    if is_parabola(f):
        return int(sp.sign(at))
    return sign(plain(sp.factor(slope)).subs(u, 10**4 * sp.sign(at)), facts)


def _least(pieces: tuple[Piece, ...], facts: Facts) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The ends of the interval on which a convex loss is least, and its value there."""
    for low, high, f in pieces:
        if not f.has(u):
            return low, high, f
        if _slope(f, low, facts) >= 0:
            return low, low, f.subs(u, low)
        if _slope(f, high, facts) > 0:
            slope = slope_of(f, u)
            tried = [-slope.subs(u, 0) / slope.diff(u)] if is_parabola(f) else [sp.S.Zero, sp.S.One]
            at = next((at for at in tried if sp.expand(plain(slope.subs(u, at))) == 0), LEAST)
            return at, at, f.subs(u, at)
    return sp.oo, sp.oo, sp.limit(plain(pieces[-1].f), u, sp.oo)


def _analysed(f: sp.Expr, of_margin: bool, facts: Facts) -> Loss:
    smooth = split(_in_u(f, of_margin).subs(u, x), facts)
    pieces = tuple(Piece(low, high, guarded(g.subs(x, u))) for low, high, g in smooth)
    try:
        require_convex(pieces, u, facts)
    except NotConvex as fault:
        reason = ", and the replica-symmetric potential need not hold for such a loss" * (
            "convex" in str(fault)
        )
        raise _Refusal(f"{fault}{reason}.") from None
    low, high, bottom = _least(pieces, facts)
    if not of_margin and (low.is_infinite or high.is_infinite):
        raise _Refusal("does not rise on both sides of y, so the intercept has no best value.")
    loss = Loss(of_margin, pieces, (low, high), plain(bottom))
    if of_margin and sign(plain(loss.slope_above(sp.S.Zero)), facts) >= 0:
        raise _Refusal("does not fall as y*z rises from 0, so nothing is learnt with it.")
    if bottom.is_infinite:
        raise _Refusal("falls without bound. Cut it off with max(0, ...).")
    return loss


@functools.lru_cache(maxsize=128)
def read_loss(text: str, of_margin: bool, parameters: Parameters) -> Loss:
    """A loss from its name, or from its formula in the label y and the prediction z.

    >>> loss = read_loss("hinge", True, Parameters())
    >>> [tuple(piece) for piece in loss.pieces], loss.least
    ([(-oo, 1, 1 - u), (1, oo, 0)], (1, oo))
    """
    try:
        with finding_pieces("smooth", f"the loss {text!r}"):
            return _analysed(_typed(text, parameters), of_margin, parameters.facts())
    except _Refusal as refusal:
        raise InputError(f"The loss {text!r} {refusal}") from None
