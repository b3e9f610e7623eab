"""What is proved of named quantities, of a solution and of a stationary point."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import flint
import mpmath
import sympy as sp
from flint import arb, arb_mat
from mpmath import libmp

from ..errors import PrecisionError
from ..notation.aliases import Mpf
from ..notation.symbols import (
    A0,
    A1,
    A2,
    B0,
    B1,
    B2,
    B_AT_0,
    EXCESS,
    ROUNDING,
    TRANSFORMS,
    alpha,
    error,
    lam,
    s,
)
from ..numerics.arithmetic import balls, from_arb, precision, to_arb
from ..numerics.certify import bits_for, height
from ..numerics.digits import certified
from ..numerics.scope import Scope
from ..solving.model import Point, Setting
from ..solving.regimes import Regimes
from ..solving.solver import Solved
from ..spectra.eigenvalues import Eigenvalues
from ..spectra.transforms import Transforms
from ..systems.system import System, Unknown
from .balls import Ball, NoProof, Values
from .integrals import enclose
from .krawczyk import Equalities, krawczyk

ATTEMPTS = ((30, 36), (130, 70), (400, 130), (800, 260))  # further bits of precision, and the bits of the box


@dataclass(frozen=True)
class Enclosure:
    """The value lies from `low` to `high`. Both are rounded outwards to their digits."""

    low: Mpf
    high: Mpf


@dataclass(frozen=True)
class Proof:
    """The equations have exactly one solution in the `box`, where each of `enclosures` holds a value."""

    enclosures: list[Enclosure]
    box: dict[str, Enclosure] = field(default_factory=dict)


def _rounded(end: Ball, digits: int, is_upper: bool) -> Mpf:
    middle, radius, power = end.mid_rad_10exp(digits + 10)
    if end.is_zero():
        return certified(mpmath.mpf(0), digits)
    context = Context(digits, ROUND_CEILING if is_upper else ROUND_FLOOR, MIN_EMIN, MAX_EMAX)
    whole = Decimal(int(middle + radius if is_upper else middle - radius))
    shown = str(whole.scaleb(int(power), context))
    return certified(
        mpmath.mp.make_mpf(
            libmp.from_str(shown, bits_for(min(digits, 1000)) + 400, "c" if is_upper else "f")
        ),
        digits,
    )


def _outwards(ball: Ball, digits: int) -> Enclosure:
    return Enclosure(_rounded(ball.lower(), digits, False), _rounded(ball.upper(), digits, True))


def _verified(found: Sequence[Ball], values: Sequence[Mpf], digits: int) -> list[Enclosure]:
    """The balls as enclosures, once they are narrow and agree with the `values` that are printed."""
    for ball, value in zip(found, map(to_arb, values), strict=True):
        unit = (abs(value) if value != 0 else arb(1)) * arb(10) ** -digits
        if abs(ball - value) > unit:
            raise PrecisionError(
                f"The proof refutes the value {value.str(digits, radius=False)} that was found the usual "
                f"way: the true one lies in {ball.str(digits)}. Please report this input."
            )
        if not (ball.rad() < unit / 100 and abs(ball - value) < unit):
            raise NoProof("the enclosure is too wide for the digits asked", is_final=False)
    return [_outwards(ball, digits) for ball in found]


def _attempted(attempt: Callable[[int], Proof], digits: int, extra: int) -> Proof:
    """`attempt(box_bits)`, at a rising precision."""
    for more, box_bits in ATTEMPTS:
        try:
            with balls(bits_for(digits) + more + extra * (1 + more // 100)):
                return attempt(box_bits)
        except NoProof as failure:
            if failure.is_final or more == ATTEMPTS[-1][0]:
                raise
    raise AssertionError


def _named(scope: Scope, expressions: Sequence[sp.Expr]) -> tuple[Callable[[], Values], int]:
    """A function for the balls of the names that `expressions` need; and the bits that those may lose."""
    groups = scope.only(expressions).groups

    def values() -> Values:
        known: Values = {}
        for group in groups:
            symbols, arguments = zip(*group.arguments, strict=True) if group.arguments else ((), ())
            given = [known[e] if e in known else enclose([e], known)[0] for e in arguments]
            # An exact 0 is put in first, since a root of it is not analytic.
            zeros = {symbol: e for symbol, e in zip(symbols, arguments, strict=True) if e == 0}
            templates = [sp.S(template.xreplace(zeros)) for template in group.templates]
            found = enclose(templates, dict(zip(symbols, given, strict=True)))
            if group.complaint and not all(ball > 0 for ball in found):
                raise NoProof("E σ² is too near to diverging", is_final=False)
            known |= dict(zip(group.names, found, strict=False))
        return known

    inputs = (e for group in groups for e in (*group.templates, *dict(group.arguments).values()))
    return values, len(groups) + height([*expressions, *inputs])


def prove_values(scope: Scope, expressions: Sequence[sp.Expr], values: Sequence[Mpf], digits: int) -> Proof:
    """Enclose quantities of a scope, whose digits are `values`."""
    named, extra = _named(scope, expressions)
    return _attempted(
        lambda _: Proof(_verified(enclose(expressions, named()), values, digits)), digits, extra
    )


def _proved(
    equalities: Equalities, guess: list[Ball], constants: Values, box_bits: int,
    observables: Sequence[tuple[sp.Expr, Mpf]], digits: int,
) -> Proof:  # fmt: skip
    expressions, values = zip(*observables, strict=True)
    box, tight = krawczyk(equalities, guess, constants, box_bits)
    found = equalities.enclosed(expressions, equalities.at(tight, constants))
    enclosures = _verified(found, values, digits)
    shown: dict[str, Enclosure] = {}
    for unknown, outer, inner in zip(equalities.unknowns, box, tight, strict=True):
        # The box that is printed must lie within the one in which the solution is unique.
        for size in range(max(digits, math.ceil(box_bits * 0.302) + 3), digits + 500, 10):
            ends = _outwards(inner, size)
            if outer.contains(to_arb(ends.low)) and outer.contains(to_arb(ends.high)):
                break
        else:
            raise NoProof("the box around the solution is too narrow to print", is_final=False)
        shown |= {} if unknown.symbol.name.startswith("_d") else {unknown.symbol.name.lstrip("_"): ends}
    return Proof(enclosures, shown)


def prove_point(system: System, values: Mapping[sp.Symbol, Mpf], digits: int) -> Proof:
    """Enclose each observable of a System with no parameter, at the solution that has these `values`."""
    equalities = Equalities(system.unknowns, system.definitions, [e.right - e.left for e in system.equations])
    guess, pairs = (
        [to_arb(values[v]) for v in system.symbols],
        [(e, values[k]) for k, e in system.observables.items()],
    )
    extra = height(e for e, _ in pairs)
    return _attempted(lambda box_bits: _proved(equalities, guess, {}, box_bits, pairs, digits), digits, extra)


def _with_transforms(system: System, transforms: Transforms) -> Equalities:
    """The System with A and B written out. Their implicit unknowns join its own, with their slopes."""
    residuals = [e.right - e.left for e in system.equations]
    used = system.needed([*residuals, system.error])
    symbols = sp.Tuple(*residuals, system.error, *used.values()).free_symbols
    if B_AT_0 in symbols:
        raise NoProof("B(0⁺) is a limit, with no formula for this student")
    if not symbols & set(TRANSFORMS):
        return Equalities(system.unknowns, used, residuals)
    implicit, own = (
        [right - left for left, right in transforms.system.equations],
        {A0: transforms.a, B0: transforms.b},
    )
    unknowns = [*system.unknowns, *map(Unknown, transforms.unknowns)]
    if symbols & {A1, B1, A2, B2}:
        rates = {s: s} | {v: sp.Symbol(f"_d{v.name}", real=True) for v in transforms.unknowns}
        a, b, *slopes = (
            sp.Add(*(e.diff(v) * k for v, k in rates.items())) for e in (*own.values(), *implicit)
        )
        own, implicit = own | {A1: a, B1: b, A2: A0 + A1, B2: B0 + B1}, implicit + slopes
        unknowns += [Unknown(rate, -sp.oo) for rate in list(rates.values())[1:]]
    if not all(isinstance(table, Eigenvalues) for table in transforms.system.tables):
        raise NoProof("the spectrum is a density")
    tables = {i: list(map(str, table.values)) for i, table in enumerate(transforms.system.tables, 1)}  # type: ignore[attr-defined]
    before = dict(list(used.items())[: list(used).index(s) + 1]) if s in used else {}
    return Equalities(unknowns, before | own | used, residuals + implicit, tables)


def _completed_guess(equalities: Equalities, guess: list[Ball], constants: Values) -> list[Ball]:
    """With the slopes of the implicit unknowns, whose equations are linear."""
    known = len(guess)
    if not (rates := [unknown.symbol for unknown in equalities.unknowns[known:]]):
        return guess
    values, own = equalities.at([*guess, *[arb(0)] * len(rates)], constants), equalities.residuals[known:]
    matrix = arb_mat([equalities.enclosed([e.diff(rate) for rate in rates], values) for e in own])
    solved = matrix.mid().solve(
        arb_mat([[-ball.mid()] for ball in equalities.enclosed(own, values)]), nonstop=True
    )
    return [*guess, *(solved[i, 0] for i in range(len(rates)))]


def require_provable(regimes: Regimes, point: Point) -> None:
    """Refuse, before any work, a solution that is more than one root of one System."""
    if regimes.model.random:
        raise NoProof(
            "the error is averaged over the target's offset (state one with --offset, or use --center)"
        )
    if regimes.has_branches:
        raise NoProof(
            "a channel, a prior or a committee has several branches, which are not compared in balls"
        )
    if regimes.case(regimes.completed([point])[0]) is None:
        raise NoProof("the best λ is found by a search (give --lambda a value)")


def prove_solution(regimes: Regimes, point: Point, solved: Solved, digits: int) -> Proof:
    """Enclose the error of the System that the solver used at this point."""
    model, (point,), (system, (coordinates, _)) = regimes.model, regimes.completed([point]), solved.guess
    system, transforms = system.given({ROUNDING: sp.S.Zero}), model.student.transforms
    if not (reported := solved.values[error]) or not mpmath.isfinite(reported.value):
        raise NoProof("the error is infinite")
    equalities, exact = _with_transforms(system, transforms), dict(model.parameters)
    exact |= {} if point.alpha is sp.oo else {alpha: point.alpha}
    penalties = {} if point.lam is None else {lam: point.lam, EXCESS: point.lam - regimes.least}
    exact |= {name: sp.S.Zero if model.scope.is_zero(e) else e for name, e in penalties.items()}
    named, extra = _named(model.scope, [*exact.values(), *transforms.constants])
    guess: list[Ball] = []

    def attempt(box_bits: int) -> Proof:
        constants = named()
        constants |= dict(zip(exact, enclose(list(exact.values()), constants), strict=True))
        if not guess:
            t = [sp.Symbol(f"_t{i}", real=True) for i in range(len(system.unknowns))]
            places = constants | dict(zip(t, map(to_arb, coordinates), strict=True))
            guess.extend(enclose([v.at(own) for v, own in zip(system.unknowns, t, strict=True)], places))
        if equalities.unknowns[(count := len(system.unknowns)) :]:
            first = Equalities(system.unknowns, system.needed([s]), ()).at(guess[:count], constants)[s]
            with precision(flint.ctx.prec) as ar:
                implicit = Setting(model, ar, bits_for(digits) + 20).implicit(from_arb(first, ar))
            guess[:] = _completed_guess(equalities, [*guess[:count], *map(to_arb, implicit)], constants)
        return _proved(equalities, guess, constants, box_bits, [(system.error, reported.value)], digits)

    return _attempted(attempt, digits, extra)
