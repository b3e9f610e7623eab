"""The solution of a model, as one set of equations that holds its spectrum's and its student's too."""

import flint
import mpmath
import sympy as sp
from flint import arb, arb_mat

from ...models.spectra.eigenvalues import Eigenvalues
from ...models.spectra.transforms import Transforms
from ...numerics.arithmetic import from_arb, precision
from ...numerics.balls import Balls, NoProof
from ...numerics.certify import bits_for
from ...numerics.namespaces import to_arb
from ...symbolic.symbols import (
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
from ..solving.model import Point, Setting
from ..solving.regimes import Regimes
from ..solving.solver import Solved
from ..statement import Unknown
from ..system import System
from .claims import Proof, attempted, named_balls, proved_root
from .integrals import enclose
from .krawczyk import Equalities


def _with_transforms(system: System, transforms: Transforms) -> Equalities:
    """The System with A and B written out. Their implicit unknowns join its own, with their slopes."""
    residuals = [e.right - e.left for e in system.equations]
    used = system.needed([*residuals, system.error])
    symbols = sp.Tuple(*residuals, system.error, *used.values()).free_symbols
    if B_AT_0 in symbols:
        raise NoProof("B(0⁺) is a limit, with no formula for this student")
    if not symbols & set(TRANSFORMS):
        return Equalities(system.unknowns, used, residuals)
    implicit = [right - left for left, right in transforms.system.equations]
    formulas = {A0: transforms.a, B0: transforms.b}
    unknowns = [*system.unknowns, *map(Unknown, transforms.unknowns)]
    if symbols & {A1, B1, A2, B2}:
        # Each rate is s d/ds of its symbol. The implicit equations, differentiated, determine the rates.
        rates = {s: s} | {v: sp.Symbol(f"_d{v.name}", real=True) for v in transforms.unknowns}

        def rate_of(e: sp.Expr) -> sp.Expr:
            return sp.Add(*(e.diff(v) * rate for v, rate in rates.items()))

        formulas |= {A1: rate_of(transforms.a), B1: rate_of(transforms.b), A2: A0 + A1, B2: B0 + B1}
        implicit += list(map(rate_of, implicit))
        unknowns += [Unknown(rate, -sp.oo) for rate in list(rates.values())[1:]]
    if not all(isinstance(table, Eigenvalues) for table in transforms.system.tables):
        raise NoProof("the spectrum is a density")
    tables = {i: list(map(str, table.values)) for i, table in enumerate(transforms.system.tables, 1)}  # type: ignore[attr-defined]
    before = dict(list(used.items())[: list(used).index(s) + 1]) if s in used else {}
    return Equalities(unknowns, before | formulas | used, residuals + implicit, tables)


def _completed_guess(equalities: Equalities, guess: list[arb], constants: Balls) -> list[arb]:
    """The guess with the rates of the implicit unknowns added, which solve linear equations."""
    known = len(guess)
    if not (rates := [unknown.symbol for unknown in equalities.unknowns[known:]]):
        return guess
    values, linear = equalities.at([*guess, *[arb(0)] * len(rates)], constants), equalities.residuals[known:]
    matrix = arb_mat([equalities.enclosed([e.diff(rate) for rate in rates], values) for e in linear])
    right_side = arb_mat([[-ball.mid()] for ball in equalities.enclosed(linear, values)])
    return [*guess, *matrix.mid().solve(right_side, nonstop=True).entries()]


def require_provable(regimes: Regimes, point: Point) -> None:
    """Refuse, before any work, a solution that is more than one root of one System."""
    if regimes.model.random:
        raise NoProof(
            "the error is averaged over the target's offset (state one with --offset, or use --center)"
        )
    if regimes.has_branches:
        raise NoProof("the equations have several branches, which are not compared in balls")
    if regimes.case(regimes.completed([point])[0]) is None:
        raise NoProof("the best λ is found by a search (give --lambda a value)")


def prove_solution(regimes: Regimes, point: Point, solved: Solved, digits: int) -> Proof:
    """Enclose the error of the System that the solver used at this point."""
    model, (point,), (system, (coordinates, _)) = regimes.model, regimes.completed([point]), solved.root
    system, transforms = system.given({ROUNDING: sp.S.Zero}), model.student.transforms
    if not (reported := solved.values[error]) or not mpmath.isfinite(reported.value):
        raise NoProof("the error is infinite")
    equalities, exact = _with_transforms(system, transforms), dict(model.parameters)
    exact |= {} if point.alpha is sp.oo else {alpha: point.alpha}
    penalties = {} if point.lam is None else {lam: point.lam, EXCESS: point.lam - regimes.least}
    exact |= {name: sp.S.Zero if model.scope.is_zero(e) else e for name, e in penalties.items()}
    named, extra = named_balls(model.scope, [*exact.values(), *transforms.constants])
    guess: list[arb] = []

    def attempt(box_bits: int) -> Proof:
        constants = named()
        constants |= dict(zip(exact, enclose(list(exact.values()), constants), strict=True))
        if not guess:
            places = {sp.Symbol(f"_t{i}", real=True): to_arb(t) for i, t in enumerate(coordinates)}
            at_places = [unknown.at(t) for unknown, t in zip(system.unknowns, places, strict=True)]
            guess.extend(enclose(at_places, constants | places))
        if equalities.unknowns[(count := len(system.unknowns)) :]:
            s_ball = Equalities(system.unknowns, system.needed([s]), ()).at(guess[:count], constants)[s]
            with precision(flint.ctx.prec) as ar:
                implicit = Setting(model, ar, bits_for(digits) + 20).implicit(from_arb(s_ball, ar))
            guess[:] = _completed_guess(equalities, [*guess[:count], *map(to_arb, implicit)], constants)
        return proved_root(equalities, guess, constants, box_bits, [(system.error, reported.value)], digits)

    return attempted(attempt, digits, extra)
