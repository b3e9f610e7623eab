"""A potential that the user types, with a box for its unknowns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from ..errors import InputError
from ..models.activations.catalogue import VOCABULARY
from ..options import option, options_of
from ..symbolic.functions import guarded, outermost
from ..symbolic.gaussian.kinks import KINKS, split
from ..symbolic.gaussian.signs import Facts, NoClosedForm, Undecided
from ..symbolic.integrals import InnerMean, Mean
from ..symbolic.parsing.expressions import parse
from ..symbolic.parsing.functions import as_value
from ..symbolic.parsing.parameters import Parameters
from ..symbolic.parsing.parameters import split as parts_of
from ..symbolic.parsing.tokens import NAME, spelled
from ..symbolic.printing import text as as_text
from ..symbolic.symbols import eta, typed_name, x, xi
from .statement import Equation, Statement, Unknown
from .stationarity import derived
from .system import System

MAX_UNKNOWNS = 6
NORMALS = {"xi": xi, "eta": eta}
_E = sp.Function("E", real=True)
POTENTIAL = sp.Symbol("potential")


@dataclass(frozen=True)
class TheoryOptions:
    """The keys of a theory's file, and so the flags of `drn potential` and the keywords of `Theory`."""

    potential: str = option("The potential.", "EXPR")
    unknown: Mapping[str, str] = option("An unknown and its interval.", "NAME=LOW:HIGH", is_repeatable=True)
    observable: Mapping[str, str] = option("Evaluate this at each solution.", "NAME=EXPR", is_repeatable=True)
    param: Mapping[str, str] = option(
        "A value for a free symbol; a grid sweeps it.", "NAME=VALUE", is_repeatable=True
    )
    assume: Sequence[str] = option('The sign of a free symbol, as in "a > 0".', "TEXT", is_repeatable=True)


THEORY_OPTIONS = options_of(TheoryOptions)


def states_theory(inputs: Mapping[str, object]) -> bool:
    """Whether some inputs state a theory of the user's own, and not a built-in problem."""
    return any(key.strip().lower() in ("potential", "unknown") for key in inputs)


def _own(e: sp.Expr) -> sp.Expr:
    """This is the user's theory, so no name of ours stands in the way of a parameter's."""
    return sp.S(e.xreplace({v: sp.Symbol(typed_name(v), **v.assumptions0) for v in e.free_symbols}))


def _name(typed: str, flag: str) -> str:
    name = spelled(typed).strip()
    if not NAME.fullmatch(name) or name in (*NORMALS, "e", "E", "pi", POTENTIAL.name):
        raise InputError(f"{flag} cannot be called {typed!r}. Choose a name such as q or q_hat.")
    return name


def _unknown(name: str, interval: str, parameters: Parameters) -> Unknown:
    ends = parts_of(interval, ":")
    if len(ends) != 2 or name in dict(parameters.given):
        raise InputError(
            "--unknown takes NAME=LOW:HIGH, such as q=0:1, for a name that --param does not set."
        )
    low, high = (
        -sp.oo if re.fullmatch(r"-\s*(inf|infinity|oo)", spelled(end).strip().lower())
        else _own(parameters.number(end.removeprefix("+"), f"--unknown {name}", infinite=True))
        for end in ends
    )  # fmt: skip
    if low == high or (high - low).is_extended_negative:
        raise InputError(f"--unknown {name}={interval} is empty: LOW must be below HIGH.")
    sign = "positive" if low.is_nonnegative else "negative" if high.is_nonpositive else "real"
    return Unknown(sp.Symbol(name, **{sign: True}), low, high)


def _mean(f: sp.Expr, facts: Facts) -> sp.Expr:
    """E[f], over η if f holds it. Each smooth piece is a mean of its own, so no derivative loses a jump."""
    kind, aside = InnerMean if eta in f.free_symbols else Mean, sp.Dummy(real=True)
    if kind.variable not in f.free_symbols:
        return f
    if not any(kind.variable in node.free_symbols for node in f.atoms(*KINKS)):
        return kind(f)
    pieces = split(f.xreplace({x: aside, kind.variable: x}), facts)
    back = {aside: x, x: kind.variable}
    return sp.Add(*(kind(*sp.Tuple(g, low, high).xreplace(back)) for low, high, g in pieces))


def _formula(text: str, unknowns: Mapping[str, Unknown], parameters: Parameters) -> sp.Expr:
    gaps = (gap for v, low, high, _ in unknowns.values() for gap in (v - low, high - v))
    facts = (*map(_own, parameters.facts()), *(gap for gap in gaps if not gap.is_infinite))

    def resolve(name: str) -> sp.Expr:
        return NORMALS.get(name) or (
            unknowns[name].symbol if name in unknowns else _own(parameters.resolve(name))
        )

    try:
        e = as_value(parse(text, resolve, {**VOCABULARY, "E": lambda f: _E(f)}))
        e = e.replace(_E, lambda f: _mean(f, facts))
        e = e.xreplace(
            {mean: _mean(mean, facts) for mean in outermost(e, Mean) if isinstance(mean, InnerMean)}
        )
    except NoClosedForm as obstacle:
        raise InputError(f"The kinks inside E[...] cannot be found: {obstacle}.") from None
    except Undecided as open_case:
        raise InputError(
            f"Where the kinks inside E[...] lie depends on the sign of {as_text(open_case.quantity)}. "
            "Narrow the box, or fix that sign with --param or --assume."
        ) from None
    if loose := sorted(map(str, e.free_symbols & {xi, eta})):
        raise InputError(f"{loose[0]} is a Gaussian variable, so it must stand inside E[...].")
    return guarded(e)


def read_potential(
    text: str, box: Mapping[str, str], observables: Mapping[str, str], parameters: Parameters
) -> System:
    """The System of a typed potential.

    >>> system = read_potential("m^2/2 - log(cosh(2*m))/2", {"m": "-1:1"}, {}, Parameters())
    >>> system.equations[0][:2]
    (m, tanh(2*m))
    """
    if not 1 <= len(box) <= MAX_UNKNOWNS:
        raise InputError(
            f"Give 1 to {MAX_UNKNOWNS} unknowns, each as --unknown NAME=LOW:HIGH; not {len(box)}."
        )
    names = [_name(name, "--unknown") for name in box]
    unknowns = {
        name: _unknown(name, ends, parameters) for name, ends in zip(names, box.values(), strict=True)
    }
    formula = _formula(text, unknowns, parameters)
    for name in (name for name, unknown in unknowns.items() if formula.diff(unknown.symbol) == 0):
        raise InputError(f"The potential does not depend on the unknown {name}. Check its spelling.")
    reported = {
        sp.Symbol(_name(name, "--observable")): _formula(e, unknowns, parameters)
        for name, e in observables.items()
    }
    for name in {symbol.name for symbol in reported} & set(names):
        raise InputError(f"{name} names both an unknown and an observable. Rename the observable.")
    parameters.check_used([text, *box.values(), *observables.values()])
    named = {POTENTIAL: formula, **{v.symbol: v.symbol for v in unknowns.values()}, **reported}
    return derived(Statement(Equation(sp.Symbol("F"), formula), list(unknowns.values()), observables=named))
