"""A quadratic loss: one root s gives everything, and the limits at the least λ are taken symbolically."""

import functools
from dataclasses import replace

import sympy as sp

from ...symbolic.functions import A, B
from ...symbolic.integrals import Mean
from ...symbolic.symbols import ZERO, A0, A1, B0, B1, B_AT_0, EXCESS, FLOOR, GAIN, POWER, RANK, TRANSFORMS
from ...symbolic.symbols import T, V_hat, alpha, eps_r, error, m_1, rho, s, train_error, w
from ...symbolic.parsing.parameters import Parameters
from ...engine.elimination import balanced, eliminated, limit
from ...engine.statement import Equation, Unknown
from ...engine.system import System
from .risk import Risk, general
from .losses import read_loss
from ...engine.traits import FLAT, SHARE, Traits


@functools.lru_cache(maxsize=32)
def _solved(risk: Risk) -> dict[sp.Symbol, sp.Expr]:
    """The unknowns, and the observables that are rational in them, in terms of the transforms."""
    system = general(risk)
    equations = [e._replace(right=e.right.xreplace(FLAT)) for e in system.equations]
    solved, rational = eliminated(equations, system.symbols), {}
    for name, e in system.observables.items():
        if name not in solved and e is not None and not e.has(Mean, sp.acos):
            rational[name] = sp.factor(e.xreplace(solved))
    return solved | rational


def _root(risk: Risk) -> tuple[sp.Expr, Equation]:
    """From λ = sV̂: the least λ, which is its value at s = 0; and the equation for s in the excess over it."""
    penalty = sp.expand(s * _solved(risk)[V_hat].subs(SHARE, FLOOR / s))
    least = penalty.subs(s, 0)
    return least, balanced(penalty - least - EXCESS)


@functools.cache
def squared_error() -> sp.Expr:
    """The error of ridge regression, in the transforms at its root s."""
    square = Risk(read_loss("square", False, Parameters()))
    whole = {A0: A(0, s) - SHARE, A1: s * A(1, s) + SHARE, B0: B(0, s), B1: s * B(1, s)}
    return sp.factor(_solved(square)[error].xreplace(whole))


def least_penalty(risk: Risk) -> sp.Expr:
    """The least λ allowed: a kernel's floor lets it be negative."""
    return _root(risk)[0]


@functools.lru_cache(maxsize=128)
def _system(risk: Risk, traits: Traits, *at: tuple[sp.Symbol, sp.Expr], endless: bool = False) -> System:
    """The System in s, in the limit where the transforms have the values `at`. If `endless`, floor/s → ∞."""
    formulas = {name: e.xreplace(traits.nothing) for name, e in _solved(risk).items()}
    if at:
        values = {name: sp.S(e.xreplace(traits.nothing)) for name, e in at}
        formulas = {name: limit(e, values, SHARE if endless else None) for name, e in formulas.items()}
    system = general(risk)
    known = {name: sp.S(e) for name, e in formulas.items() if e is not None}
    observables = {
        name: (name if name in known else None) if name in formulas else e
        for name, e in system.observables.items()
    }
    return System(
        (Unknown(s, start=(EXCESS + POWER) / alpha),),  # sA is at most the power, so s lies below this
        {SHARE: FLOOR / s, **known, w: risk.gap},
        (_root(risk)[1],),
        observables,
    ).given(traits.nothing)


def _closed(system: System) -> System:
    return replace(system, unknowns=(), equations=())


def _with_excess(system: System, excess: sp.Expr) -> System:
    return replace(system.given({EXCESS: excess}), unknowns=(Unknown(s, start=(excess + POWER) / alpha),))


def regular(risk: Risk, traits: Traits) -> System:
    """The System for λ > 0, whose one equation is s(α − A(s)) = λ for the square loss."""
    return _system(risk, traits)


def negative(system: System) -> System:
    """The System for λ < 0. Then 1 + Vℓ″ is negative too, so the fitted margins lie in the opposite order."""
    misfit = system.observables[train_error]
    flipped = misfit and misfit.replace(Mean, lambda f, _, high: Mean(f, high, sp.oo))
    return replace(system, observables={**system.observables, train_error: flipped})


def interpolating(risk: Risk, traits: Traits) -> System:
    """The least λ, with fewer samples than the rank. There A = α."""
    return _with_excess(_system(risk, traits, (A0, alpha)), ZERO)


def ridgeless_kernel(risk: Risk, traits: Traits) -> System:
    """λ = 0 lies inside a kernel's range. The error is smooth there, but V is infinite."""
    return _with_excess(_system(risk, traits, (A0, alpha - SHARE)), -least_penalty(risk))


def overdetermined(risk: Risk, traits: Traits) -> System:
    """The least λ, with more samples than the rank. There s = 0."""
    values = {A0: RANK, A1: ZERO, B1: ZERO, B0: B_AT_0}
    values |= {B0: m_1, T: rho * m_1 + eps_r} if traits.is_lossless and not risk.has_offset else {}
    return _closed(_system(risk, traits, *values.items(), endless=FLOOR not in traits.zeros))


def infinite_penalty(risk: Risk, traits: Traits) -> System:
    """The limit λ → ∞, in which s → ∞ and every transform vanishes."""
    return _closed(_system(risk, traits, *((name, ZERO) for name in (*TRANSFORMS, SHARE))))


@functools.lru_cache(maxsize=32)
def best_penalty(risk: Risk) -> sp.Expr:
    """The λ at which the error is stationary, for features with no finite layer.

    There B = m₁ − sA/κ₁², and one factor of the derivative of the error is free of the spectrum.
    """
    solved, (least, root) = _solved(risk), _root(risk)
    angles = general(risk).error.atoms(sp.acos)
    objective = sp.factor((angles.pop().args[0] ** 2).xreplace(solved)) if angles else solved[error]
    b = m_1 - s * A(0, s) / GAIN
    spectrum = {A0: A(0, s), A1: s * A(1, s), B0: b, B1: s * b.diff(s), SHARE: ZERO}
    slope = objective.xreplace(spectrum).diff(s)
    slope = slope.xreplace({A(1, s): sp.Dummy(), A(2, s): sp.Dummy(), A(0, s): eliminated([root], [A0])[A0]})
    factors = sp.factor_list(sp.numer(sp.together(slope)))[1]
    (factor,) = (f for f, _ in factors if f.has(EXCESS) and not f.has(s, alpha))
    best = -factor.subs(EXCESS, 0) / factor.diff(EXCESS)
    return least + min(best, sp.factor(best.subs(T, rho * m_1 + eps_r)), key=sp.count_ops)
