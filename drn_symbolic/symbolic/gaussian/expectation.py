"""E f(x) for a normal x, in closed form wherever the rules reach."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import sympy as sp

from ..integrals import Expectation
from ..printing import text
from ..symbols import ONE, ZERO, x
from .kinks import Piece, floored, split
from .parity import cancelled, symmetrised, uncancelled
from .rules import Normal, Rewrite, Rules
from .signs import Facts, NoClosedForm, Undecided
from .steps import worked
from .terms import Terms, add, expand
from .tidy import is_unwieldy, tidy

MAX_CASES = 4  # signs that may be undecided at once; each doubles the number of cases


@dataclass(frozen=True)
class Evaluated:
    """The formula of a Gaussian mean, the conditions under which it holds, and its derivation."""

    formula: sp.Expr
    positive: tuple[sp.Expr, ...] = ()  # quantities that must be positive
    nonzero: tuple[sp.Expr, ...] = ()  # quantities that must not vanish
    obstacle: str = ""  # why the formula is still an integral, if it is
    steps: Callable[[], list[Rewrite]] = field(default=list, compare=False, repr=False)


def _folded(pieces: list[Piece]) -> Iterator[Piece]:
    """Reflect a piece onto its mirror image, or onto the positive half-line, where the rules are stated."""
    ranges = {(piece.low, piece.high) for piece in pieces}
    sums: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    for piece in pieces:
        mirror = (-piece.high, -piece.low)
        has_right_image = mirror in ranges and piece.high.is_negative
        if piece.high == 0 or has_right_image or (mirror in sums and piece.high.is_positive is None):
            piece = piece.mirrored()
        sums[piece.low, piece.high] = sums.get((piece.low, piece.high), ZERO) + piece.f
    return (Piece(*ends, f) for ends, f in sums.items())


def _terms(piece: Piece, is_centred: bool) -> Terms:
    """The terms of a piece. Terms that no rule takes may still cancel, or drop out by symmetry."""
    terms = expand(piece.f)
    hard = {shape: terms.pop(shape) for shape in list(terms) if shape.rest != 1}
    if not hard:
        return terms
    rest = sp.Add(*(coefficient * shape.expression() for shape, coefficient in hard.items()))
    is_symmetric = is_centred and piece.low == -piece.high
    return add(terms, expand(cancelled(symmetrised(rest) / 2 if is_symmetric else rest)))


def _is_zero_power(e: sp.Basic) -> bool:
    return e.is_Pow and e.base == 0


def _closed(f: sp.Expr, weight: sp.Expr, power: int, law: Normal, facts: Facts) -> Evaluated:
    """E[weight·fᵖᵒʷᵉʳ] in one case of the parameters' signs."""
    whole = weight * f**power
    if law.mean == 0 and floored(symmetrised(whole)) == 0:
        return Evaluated(ZERO, steps=lambda: [Rewrite("parity", law.integral(whole), ZERO)])
    smooth = split(f, facts, keep_stairs=True)
    # 0 to a symbolic power is 0 if the power is positive, and no activation has the other cases.
    exponents = [e.exp for piece in smooth for e in piece.f.find(_is_zero_power)]
    smooth = tuple(piece._replace(f=piece.f.replace(_is_zero_power, lambda _: ZERO)) for piece in smooth)
    pieces = [Piece(low, high, weight * g**power) for low, high, g in smooth]
    pieces = list(_folded(pieces)) if law.mean == 0 else pieces
    parts = [(_terms(piece, law.mean == 0), law._replace(low=piece.low, high=piece.high)) for piece in pieces]
    rules = Rules()
    addends = (c * rules.integrate(shape, stretch) for terms, stretch in parts for shape, c in terms.items())
    total = rules.tidy(sp.Add(*addends))
    if is_unwieldy(total):
        raise NoClosedForm("the formula is too long")
    if total.has(sp.I):
        raise NoClosedForm("the imaginary parts do not visibly cancel")

    def steps() -> list[Rewrite]:
        cut = sp.Add(*(law._replace(low=low, high=high).integral(g) for low, high, g in pieces if g != 0))
        first, *rest = worked(parts, law.integral(whole), total)
        cuts = [Rewrite("splitting at the kinks, and reflecting", first.left, cut)] if smooth[1:] else []
        is_new = first.right not in (cut if cuts else first.left, *([total] if rest else []))
        return [*cuts, *([first] if is_new else []), *rest]

    conditions = dict.fromkeys(quantity for quantity in rules.positive if not quantity.is_positive)
    return Evaluated(total, (*exponents, *conditions), steps=steps)


def _joined(results: list[Evaluated], last: Rewrite) -> Evaluated:
    """The outcome of the step `last`, with the conditions and steps of the `results` that it combines."""
    return Evaluated(
        last.right,
        tuple(dict.fromkeys(e for result in results for e in result.positive)),
        tuple(dict.fromkeys(e for result in results for e in result.nonzero)),
        steps=lambda: [*(step for result in results for step in result.steps()), last],
    )


def _under(result: Evaluated, positive: sp.Expr) -> Evaluated:
    """The result, with steps that say in which case they hold."""
    case = f", if {text(positive)} > 0"
    return replace(result, steps=lambda: [step._replace(rule=step.rule + case) for step in result.steps()])


def _by_sign(quantity: sp.Expr, above: sp.Expr, below: sp.Expr) -> sp.Expr:
    """One formula for both signs of `quantity`, with |quantity| where that is enough."""
    if not (above + below).has(sp.Piecewise):
        even, odd = tidy((above + below) / 2), tidy((above - below) / (2 * quantity))
        has_pole = any(p.base == quantity for p in odd.atoms(sp.Pow) if p.exp.is_negative)
        if not has_pole and not (even + odd).has(sp.erfc):
            return even + odd * sp.Abs(quantity)
    return sp.Piecewise((above, quantity > 0), (below, True))


def _cases(f: sp.Expr, weight: sp.Expr, power: int, law: Normal, facts: Facts, depth: int = 0) -> Evaluated:
    """E[weight·fᵖᵒʷᵉʳ], derived for both signs of each quantity that the `facts` leave undecided."""
    try:
        return _closed(f, weight, power, law, facts)
    except Undecided as open_case:
        quantity = open_case.quantity
    if depth >= MAX_CASES:
        raise NoClosedForm("it depends on too many signs of parameters; narrow them with --assume")
    above, below = (_cases(f, weight, power, law, (*facts, side * quantity), depth + 1) for side in (1, -1))
    formula = _by_sign(quantity, above.formula, below.formula)
    last = Rewrite("joining the cases", law.integral(weight * f**power), formula)
    result = _joined([_under(above, quantity), _under(below, -quantity)], last)
    # The formula may hold where the quantity vanishes too. That is checked by deriving the mean there.
    for symbol in sorted(quantity.free_symbols, key=str):
        slope = quantity.diff(symbol)
        if slope.is_number and not any(fact.has(symbol) for fact in facts):
            edge = {symbol: sp.expand(symbol - quantity / slope)}
            there = expectation(f.xreplace(edge), law.variance, weight, power, law.mean, facts).formula
            if tidy(formula.xreplace(edge) - there) == 0:
                return result
    return replace(result, nonzero=(*result.nonzero, quantity))


@functools.lru_cache(maxsize=2048)
def expectation(
    f: sp.Expr,
    variance: sp.Expr,
    weight: sp.Expr = ONE,
    power: int = 1,
    mean: sp.Expr = ZERO,
    facts: Facts = (),
) -> Evaluated:
    """E[weight(x)·f(x)ᵖᵒʷᵉʳ] for x ~ N(mean, variance). The weight is a polynomial.

    Where no closed form is found, the formula is the integral itself.

    >>> r = sp.Symbol("r", positive=True)
    >>> expectation(sp.erf(x), r, power=2).formula
    2*asin(2*r/(2*r + 1))/pi
    >>> expectation(sp.tanh(x), r, power=2).obstacle
    'no rule takes tanh(x)**2'
    """
    law = Normal(mean, variance)
    try:
        return _cases(f, weight, power, law, facts)
    except NoClosedForm as failure:
        obstacle = str(failure)
    if power == 1 and f.is_Add:
        # One term's kink can hide another's symmetry.
        results = [expectation(term, variance, weight, 1, mean, facts) for term in f.args]
        if not any(result.obstacle for result in results):
            total = tidy(sp.Add(*(result.formula for result in results)))
            return _joined(results, Rewrite("adding up", law.integral(weight * f), total))
    whole = weight * f**power
    integrand = uncancelled(whole, facts) if mean == 0 else whole.xreplace({x: x + mean})
    return Evaluated(Expectation(integrand, variance), obstacle=obstacle)
