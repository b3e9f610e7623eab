"""The error of a model as a series at small or large α: exact coefficients, and their digits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Arithmetic, Number
from ...numerics.certify import Real, certify, height
from ...numerics.normal import means
from ...numerics.scope import Scope
from ...symbolic.functions import Phi, phi
from ...symbolic.integrals import Mean, is_closed
from ...symbolic.symbols import (
    A0,
    B0,
    B_AT_0,
    EXCESS,
    FLOOR,
    GAIN,
    RANK,
    SCARCITY,
    D,
    K,
    T,
    alpha,
    eps_r,
    error,
    lam,
    m_1,
    parameter,
    rho,
)
from ..asymptotics import expanded
from ..series import ONE, ZERO, NoSeries
from ..system import Sign, System
from .ends import End
from .regimes import Regimes

MAX_ORDER = 6
SHOWN = {GAIN: sp.Symbol("student_gain", positive=True), FLOOR: sp.Symbol("student_floor", positive=True)}
MEANINGS = {GAIN: "the gain of the student's infinite layers", FLOOR: "the noise that they add"}


@dataclass(frozen=True)
class Quantity:
    """A name in the coefficients. It has no `value` if it depends on a free parameter."""

    symbol: sp.Symbol
    meaning: str
    formula: sp.Expr | None
    value: Real | None


@dataclass(frozen=True)
class Derived:
    """The coefficient of each power of α, with its value. If `is_exact`, there is no remainder."""

    terms: list[tuple[sp.Rational, sp.Expr, Real | None]]
    quantities: list[Quantity]
    is_exact: bool


def _system(regimes: Regimes, penalty: sp.Expr | None, direction: int) -> System:
    """The System that holds near the end. A λ that is a free parameter is taken to be positive."""
    model, system = regimes.model, regimes.system

    def sign(e: sp.Expr) -> int:
        return 1 if model.scope.parameters([e]) else model.scope.sign(e)

    def holds(condition: Sign) -> bool:
        if condition.quantity is SCARCITY:
            return False
        quantity = model.exact(condition.quantity)
        if penalty is not None:
            quantity = sp.S(quantity.xreplace({lam: penalty, EXCESS: penalty - regimes.least}))
        # The quantity is linear in α. Its slope decides at large α, and at small α if it starts from 0.
        slope, start = quantity.diff(alpha), quantity.subs(alpha, 0)
        if slope == 0:
            return condition.admits(sign(start))
        return condition.admits(sign(slope) if direction < 0 else -sign(-start) or sign(slope))

    for case in system.penalty.settled if system.penalty and penalty is None else system.cases:
        if all(map(holds, case.conditions)):
            if case.systems()[1:]:
                raise NoSeries("its equations do not reduce to one")
            return case.systems()[0]
    if system.cases[-1].systems()[0].unknowns[1:]:
        raise NoSeries("its equations do not reduce to one")
    raise InputError("The best λ of this learner has no closed form to expand with. Give --lambda a value.")


def _independent(regimes: Regimes, end: End, is_best: bool) -> dict[sp.Symbol, sp.Expr]:
    """The System's constants in terms of independent ones, so that sympy sees every cancellation."""
    model, penalty = regimes.model, regimes.system.penalty
    zeros = dict.fromkeys(model.traits.zeros & {rho, eps_r, T, FLOOR}, ZERO)
    mean = end.mean
    # The variance that is left at this end is kept as one symbol, since the series divides by it.
    is_total = end.direction > 0 and eps_r not in zeros
    values = {eps_r: T - rho * mean} if is_total else {T: rho * mean + eps_r}
    values |= {K: rho / D, m_1: mean} | ({GAIN: ONE} if model.student.gain == 1 else {})
    if end.direction < 0:
        values |= {RANK: end.coefficient(A0, 0), B_AT_0: end.coefficient(B0, 0)}
    values = {name: sp.S(e.xreplace(zeros)) for name, e in values.items()} | zeros
    if penalty and is_best and (best := penalty.best()) is not None:
        values[EXCESS] = sp.factor((best - penalty.least).xreplace(values))
    return values


def _tidy(e: sp.Expr, total: sp.Expr) -> sp.Expr:
    """One fraction, in which the factor `total` is called T."""
    angles = sp.Add(*(term for term in sp.Add.make_args(e) if term.has(sp.atan, sp.atan2)))
    e = angles + sp.factor(e - angles)
    return sp.S(e.xreplace({total: T})) if total.is_Add else e


def _is_positive(mean: Mean) -> bool | None:
    """True if the integrand is plainly not negative, and otherwise None, as sympy's assumptions ask."""
    weights = {f: sp.Dummy(positive=True) for f in mean.atoms(Phi, phi)}
    return mean.args[0].xreplace(weights).is_nonnegative or None


def _short(e: sp.Expr) -> sp.Expr | None:
    """`e` if it is short enough to print as the formula of a name."""
    return e if is_closed(e) and sp.count_ops(e) < 14 else None


def _values(
    scope: Scope, end: End, exact: Sequence[sp.Expr], measured: Sequence[sp.Symbol], bits: int
) -> list[Real | None]:
    """Certified values of formulas in the scope's names, in means, and in coefficients that are measured."""
    plain = [e for e in exact if not e.has(Mean, *measured)]
    reals = scope.known([ZERO if scope.is_zero(e) else e for e in plain], bits)
    values = dict(zip(plain, reals, strict=True))
    mixed = tuple(e for e in exact if e not in values)
    if mixed and not scope.parameters([*mixed, *(end.model.inputs if measured else ())]) - set(measured):
        inputs = sorted(sp.Tuple(*mixed).free_symbols - set(measured), key=str)

        def evaluate(ar: Arithmetic) -> Mapping[sp.Expr, Number]:
            numbers = [ar.number(real.value) for real in scope.values(inputs, ar.bits)]
            numbers += end.measured(measured, ar) if measured else []
            known = {name: ar.full(1, n) for name, n in zip((*inputs, *measured), numbers, strict=True)}
            return {e: np.ravel(v)[0] for e, v in zip(mixed, means(mixed)(ar, known), strict=True)}

        try:
            values |= certify(evaluate, bits, height(exact), 250)
        except PrecisionError:
            if not measured:
                raise
            raise PrecisionError(
                f"This order needs {', '.join(map(str, measured))}, and no digits of the result settle. "
                "One may be infinite, and then the error has no power series this far. Lower --order."
            ) from None
    return [values.get(e) for e in exact]


def expand(regimes: Regimes, penalty: sp.Expr | None, order: int, direction: int, bits: int) -> Derived:
    """The error up to α^(direction·order), at the given λ or else the best one."""
    model, end = regimes.model, End(regimes.model, direction)
    if regimes.has_branches:
        raise InputError(
            "No series is derived for a --channel or a --prior. `drn solve --alpha inf` gives the limit."
        )
    if model.random:
        raise InputError(
            "The target has an offset, and the average over it is not expanded. State it with --offset, such "
            "as --offset sd or --offset 0, or remove it with --center."
        )
    try:
        system = _system(regimes, regimes.best if penalty is None else penalty, direction)
        constants = _independent(regimes, end, penalty is None)
        system = system.given(constants)
        formula = system.observables[error]
        series = expanded(system, formula, end.transforms, direction, order)
    except NoSeries as reason:
        way = "`drn solve --alpha inf` gives the limit" if direction < 0 else "`drn solve` takes any small α"
        raise InputError(f"No series is derived for this error: {reason}. {way}.") from None
    moments = {m: end.formula(m) for m in end.named if sp.Tuple(*series).has(m)}
    if infinite := [m for m, e in moments.items() if e == sp.oo]:
        raise InputError(
            f"The error has no power series up to this order: {end.meaning(infinite[0])}, is infinite, so a "
            "logarithm or a fractional power comes first. Lower --order."
        )
    total, last = constants.get(T, T), 2 * order + 1
    excess = {EXCESS: lam - regimes.system.penalty.least} if regimes.system.penalty else {}
    distinct = sorted(sp.Tuple(*series[:last]).atoms(Mean), key=lambda mean: (sp.count_ops(mean), str(mean)))
    integrals = {
        mean: sp.Symbol(f"I_{i}", real=True, positive=_is_positive(mean))
        for i, mean in enumerate(distinct, 1)
    }
    coefficients = [_tidy(c.xreplace(integrals), total).xreplace(excess) for c in series[:last]]
    named = {name: mean.xreplace({total: T}) if total.is_Add else mean for mean, name in integrals.items()}

    # Under names of their own the constants are evaluated once, and clash with none of the model's.
    scope, measured = model.scope.copy(), [m for m, e in moments.items() if e is None]
    given = model.parameters | ({} if penalty is None else {lam: penalty})
    given |= {m: e for m, e in moments.items() if e is not None and m != m_1}
    free = sp.Tuple(*coefficients, *named.values()).free_symbols
    given = {name: e for name, e in given.items() if name in free or name in moments}
    known = {name: scope.define(sp.Symbol(f"_series_{name}", real=True), e) for name, e in given.items()}
    used = [*given, *measured, *named]
    exact = [sp.S(e.xreplace(named).xreplace(known)) for e in (*coefficients, *used)]
    values = _values(scope, end, exact, measured, bits)
    step = 1 if any(c != 0 for c in coefficients[1::2]) else 2
    terms = [
        (sp.Rational(direction * k, 2), coefficients[k].xreplace(SHOWN), values[k])
        for k in range(0, last, step)
    ]
    quantities = [
        Quantity(
            SHOWN.get(name, name),
            end.meaning(name) if name in end.named else MEANINGS.get(name, ""),
            named.get(name) or (_short(model.scope.inline(given[name])) if name in given else None),
            value,
        )
        for name, value in zip(used, values[last:], strict=True)
        if name in free and given.get(name) != parameter(name.name)
    ]
    is_exact = not system.unknowns and not sp.Tuple(formula, *system.needed([formula]).values()).has(alpha)
    return Derived(terms, quantities, is_exact)
