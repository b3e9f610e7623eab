"""An activation as a formula, and its coefficients as formulas in r."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy as sp

from ...errors import InputError, suggestion
from ...numerics.hermite import Hermite
from ...symbolic.aliases import GivenActivation
from ...symbolic.functions import STAIRS
from ...symbolic.gaussian.expectation import Evaluated, expectation
from ...symbolic.gaussian.parity import uncancelled
from ...symbolic.gaussian.signs import Facts, NoClosedForm
from ...symbolic.gaussian.tidy import is_unwieldy, neat, tidy
from ...symbolic.integrals import Expectation, is_closed
from ...symbolic.lock import lazy
from ...symbolic.parsing.calls import definitions, is_layer
from ...symbolic.parsing.functions import USUAL, key
from ...symbolic.parsing.parameters import Parameters, typed
from ...symbolic.parsing.tokens import DOTTED, NAME, NUMBER, spelled
from ...symbolic.symbols import E_sigma2, kappa0, kappa1, r, x
from .catalogue import GATES, VOCABULARY
from .domain import tail_conditions

_TRIALS = (sp.Rational(3, 7), -sp.Rational(2, 11), sp.Rational(1, 97), sp.Integer(2))


@dataclass(frozen=True)
class Sigma:
    """σ(x), with the quantities in its parameters that are assumed positive, and notes on how it was read.

    If it `is_gated`, it is the unit f(x)·x′ of two independent fields, and `mean` is that of the gate f.
    """

    f: sp.Expr
    facts: Facts = ()
    notes: tuple[str, ...] = ()
    is_gated: bool = False

    def mean(self, weight: sp.Expr = sp.S.One, power: int = 1) -> Evaluated:
        """E[weight·σᵖᵒʷᵉʳ] at variance r."""
        return expectation(self.f, r, weight, power, facts=self.facts)

    @property
    def results(self) -> tuple[Evaluated, Evaluated, Evaluated]:
        """E σ, E xσ and E σ²."""
        return self.mean(), self.mean(x), self.mean(power=2)

    @property
    def kappas(self) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """κ₀ = E σ, κ₁ = E[xσ]/r and E σ², as formulas in r. A gated unit has 0, E f and r E f²."""
        if self.is_gated:
            return sp.S.Zero, neat(self.mean().formula), r * self.mean(power=2).formula
        mean, slope, power = self.results
        return neat(mean.formula), neat(_tidied(slope.formula / r)), power.formula

    @lazy
    def kappa_star(self) -> sp.Expr:
        """κ_* = √(E σ² − κ₀² − rκ₁²). A term that has no closed form stands as its symbol."""
        pairs = zip(self.kappas, (kappa0, kappa1, E_sigma2), strict=True)
        k0, k1, power = (formula if is_closed(formula) else symbol for formula, symbol in pairs)
        return neat(_tidied(power - k0**2 - r * k1**2), is_square=True)

    def hermite(self, n: int) -> sp.Expr:
        """hₙ = E[σ Heₙ(x/√r)]/√n!."""
        return _tidied(self.mean(sp.hermite_prob(n, x / sp.sqrt(r))).formula / sp.sqrt(sp.factorial(n)))

    def hermite_by_recurrence(self, n: int) -> sp.Expr:
        """hₙ as it is evaluated. Written out, a polynomial of high degree is slow, and cancels."""
        if is_closed(formula := self.hermite(n)) or n < 6 or self.f.has(*STAIRS):
            return formula
        integrand = uncancelled(self.f * Hermite(n, x / sp.sqrt(r)), self.facts)
        return Expectation(integrand, r) / sp.sqrt(sp.factorial(n))

    @property
    def positive(self) -> tuple[sp.Expr, ...]:
        """What must be positive for E σ² to exist."""
        needed = [e for result in self.results for e in result.positive]
        if self.results[2].obstacle and self.f.free_symbols <= {x}:
            needed += tail_conditions(self.f)
        # 4 − r > 0 adds nothing to 2 − r > 0.
        needed = [sp.expand(e).as_content_primitive()[1] for e in needed]
        return tuple(e for e in dict.fromkeys(needed) if not any(_implies(other, e) for other in needed))

    @property
    def conditions(self) -> list[sp.Basic]:
        """The conditions on r and the parameters under which the formulas hold."""
        nonzero = dict.fromkeys(e for result in self.results for e in result.nonzero)
        return [
            *map(inequality, (*self.facts, *self.positive)),
            *(sp.Ne(e, 0, evaluate=False) for e in nonzero),
        ]


def _implies(stronger: sp.Expr, weaker: sp.Expr) -> bool:
    """Whether `stronger` > 0 evidently gives `weaker` > 0, because a multiple of `weaker` exceeds it."""
    return any((weaker * k - stronger).is_positive for k in (sp.S.Half, 1, 2))


def inequality(positive: sp.Expr) -> sp.Basic:
    """`positive` > 0, solved for its symbol if it has only one and is linear in it."""
    symbols = positive.free_symbols
    if len(symbols) == 1 and (slope := positive.diff(*symbols)).is_number:
        (symbol,) = symbols
        return (sp.Gt if slope > 0 else sp.Lt)(symbol, sp.expand(symbol - positive / slope), evaluate=False)
    return sp.Gt(positive, 0, evaluate=False)


@functools.lru_cache(maxsize=1024)
def _tidied(e: sp.Expr) -> sp.Expr:
    """`tidy` for each case of a closed form, unless that makes it unwieldy."""
    try:
        if not is_closed(e) or e.has(kappa0, kappa1, E_sigma2):
            return e
        for cases in sp.preorder_traversal(e):
            if isinstance(cases, sp.Piecewise):  # on the sign of a parameter
                condition = cases.args[0].cond
                yes, no = (_tidied(e.xreplace({condition: truth})) for truth in (sp.true, sp.false))
                return sp.Piecewise((yes, condition), (no, True))
        return e if is_unwieldy(tidy(e)) else tidy(e)
    except NoClosedForm:
        return e


def _check(f: sp.Expr) -> None:
    """Refuse an f that is not real or has no E σ². With parameters, it must fail at all the `_TRIALS`."""
    free, failure = f.free_symbols - {x}, None
    for trial in _TRIALS if free else _TRIALS[:1]:
        try:
            tail_conditions(f.xreplace({s: trial * (i + 1) for i, s in enumerate(sorted(free, key=str))}))
            return
        except InputError as refusal:
            failure = failure or refusal
    raise InputError(str(failure))


def _without_lambda(text: str) -> str:
    """The body of a pasted `lambda t: …`, in x."""
    if not (pasted := re.fullmatch(rf"lambda\s+({NAME.pattern})\s*:(.*)", text, re.S)):
        return text
    variable, body = pasted[1], pasted[2].strip()
    if variable != "x" and "x" in NAME.findall(body):
        raise InputError(f"The activation {text!r} is a function of {variable}, but also holds x. Rename x.")
    words = rf"{NUMBER.pattern}|\.?{NAME.pattern}"  # whole words, so that 1e-3 and log1p keep their letters
    return re.sub(words, lambda word: "x" if word[0] == variable else word[0], body)


def _applied(text: str) -> str:
    """A bare name, or a layer such as nn.ELU(0.5), applied to x."""
    name, bracket, rest = (part.strip() for part in spelled(text).partition("("))
    if not DOTTED.fullmatch(name) or _has_variable(text):
        return text
    if is_layer(name):
        return f"{name}({rest if bracket else ')'}(x)"
    if bracket and rest != ")":
        return text
    if "." not in name and key(name) not in {*map(key, VOCABULARY), *USUAL}:
        hint = (
            suggestion(name, [*VOCABULARY, *GATES])
            or " Give a formula in x, or a name that `drn coeffs` lists."
        )
        raise InputError(f"Unknown activation {name}.{hint}")
    return text if "." in name and definitions(name)[0].signature is None else f"{name}(x)"


def _has_variable(text: str) -> bool:
    return bool({"x", "z"} & set(NAME.findall(spelled(text))))


def checked(f: sp.Expr, parameters: Parameters, notes: Iterable[str] = ()) -> Sigma:
    """The activation with the formula f in x. It is refused unless it is real and has a finite E σ²."""
    _check(f)
    facts = tuple(fact for fact in parameters.facts() if fact.free_symbols & f.free_symbols)
    return Sigma(f, facts, tuple(dict.fromkeys(notes)))


@functools.lru_cache(maxsize=256)
def _read(text: str, parameters: Parameters) -> Sigma:
    named = re.fullmatch(r"(\w+)\s*(\(\s*[xz]?\s*\))?", text)
    inner = re.fullmatch(r"(?is)gated\s*\((.+)\)", text)
    if gate := (named and GATES.get(key(named[1]))) or (inner and inner[1].strip()):
        return replace(read(gate, parameters), is_gated=True)
    if used := {*GATES, "gated"} & {key(word) for word in re.findall(r"(\w+)\s*\(", text)}:
        raise InputError(
            f"{used.pop()} takes two fields, so it cannot be part of a formula in x. Put the formula of the "
            "gate into gated(...), as in gated(2*silu(x)); or write a --block."
        )
    text = _applied(_without_lambda(text))
    notes: list[str] = []
    f = parameters.function(text, VOCABULARY, notes)
    if not f.has(x) and not _has_variable(text):
        raise InputError(f"The activation {text!r} has no x. Write a formula such as leaky_relu(x, 0.2).")
    return checked(f, parameters, notes)


def read(activation: GivenActivation, parameters: Parameters, may_be_gated: bool = False) -> Sigma:
    """An activation from its name, its formula or a sympy expression.

    >>> read("x*(x > 0)", Parameters()).kappas
    (sqrt(2)*sqrt(r)/(2*sqrt(pi)), 1/2, r/2)
    """
    text = typed(activation)
    if not text:
        raise InputError("The activation is empty. Give a name such as relu, or a formula such as tanh(2*x).")
    if (sigma := _read(text, parameters)).is_gated and not may_be_gated:
        raise InputError(f"{text} is a gated unit of two fields, but here a function of one is needed.")
    return sigma
