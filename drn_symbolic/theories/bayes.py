"""The Bayes-optimal learner: F = −½qq̂ + ½∫(q̂Dz − ln(1 + q̂Dz))dμ + αΨ, with V = T − Kq."""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from ..notation.functions import A, B, LogDet, Mean, Phi
from ..notation.symbols import A0, B0, RANK, SCARCITY
from ..notation.symbols import D, K, T, V, alpha, b_0, eps_r, error, m_1, q, q_hat, rho, s, xi
from ..systems.stationarity import stationary
from ..systems.system import Equation, Limit, Sign, System, Unknown
from .theory import Traits, angle, flattened

ZERO = sp.S.Zero
PRIOR = (q_hat * D * m_1 - LogDet(0, s)) / 2


@dataclass(frozen=True)
class Bayes:
    """The potential whose Ψ is `channel`, a function of q and V."""

    channel: sp.Expr
    error: sp.Expr
    guessing: sp.Expr  # the error at q = 0
    recovers: bool = False  # whether noiseless labels reveal the target exactly once α reaches the rank
    prior: sp.Expr = PRIOR

    def system(self, traits: Traits) -> System:
        return _system(self, traits)


REGRESSION = Bayes(-sp.log(2 * sp.pi * sp.E * V) / 2, error=V, guessing=T, recovers=True)


def classification(has_offset: bool) -> Bayes:
    """Sign labels: Ψ = E Σ_y Z ln Z, for Z = Φ(y(b + √(Kq) ξ)/√V). The error is E min_y Z."""
    if not has_offset:
        label = Phi(sp.sqrt(K * q / V) * xi)
        return Bayes(2 * Mean(label * sp.log(label)), sp.acos(sp.sqrt(K * q / T)) / sp.pi, sp.S.Half)
    field, turn = (b_0 + sp.sqrt(K * q) * xi) / sp.sqrt(V), -b_0 / sp.sqrt(K * q)
    return Bayes(
        channel=sp.Add(*(Mean(Phi(y * field) * sp.log(Phi(y * field))) for y in (1, -1))),
        error=Mean(Phi(field), -sp.oo, turn) + Mean(Phi(-field), turn, sp.oo),
        guessing=Phi(-abs(b_0) / sp.sqrt(T)),
    )


@functools.lru_cache(maxsize=32)
def _stationary(theory: Bayes) -> System:
    system = stationary(
        Equation(sp.Symbol("F"), -q * q_hat / 2 + theory.prior + alpha * theory.channel),
        [Unknown(q), Unknown(q_hat, start=alpha)],
        definitions={s: 1 / (q_hat * D), V: T - K * q},
        identities={m_1: B(0, s) + A(0, s) / (q_hat * D), T: V + K * q},
    )
    return replace(system, observables={error: theory.error, q: q, q_hat: q_hat})


@functools.lru_cache(maxsize=64)
def _system(theory: Bayes, traits: Traits) -> System:
    system = _stationary(theory)
    overlap, conjugate = system.equations
    # T − Kq cancels at large α. With B = m₁ − sA it is a sum of positive terms.
    gap = (K * D * m_1 + eps_r - K * flattened(overlap.right)).xreplace({B0: m_1 - s * A0})
    stable = theory.error.replace(sp.acos, lambda cosine: angle(cosine, {T: V + K * q}))
    reduced = System(
        system.unknowns[1:],
        {s: system.definitions[s], q: flattened(overlap.right), V: sp.expand(gap)},
        (conjugate._replace(in_logs=True),),
        {**system.observables, error: stable},
    )
    untrained = System(observables={error: theory.guessing, q: ZERO, q_hat: ZERO}).given(traits.nothing)
    limits = [Limit(() if traits.is_blind else (Sign(alpha),), lambda: (untrained,))]
    recovered = System(observables={error: ZERO, q: D * m_1, q_hat: sp.oo})
    if eps_r not in traits.zeros:
        recovered = System((), {q: D * m_1, V: eps_r}, (), {error: stable, q: q, q_hat: sp.oo})
    elif theory.recovers or RANK in traits.zeros:
        limits.append(Limit((Sign(alpha - RANK, ">="),), lambda: (recovered,)))
    limits.append(Limit((Sign(SCARCITY),), lambda: (recovered,)))
    return replace(system, reduced=reduced.given(traits.nothing), limits=tuple(limits))


def quadratic_error(system: System, a: sp.Expr) -> sp.Expr | None:
    """The error in closed form, where A(s) = `a` makes the fixed point a quadratic equation for it."""
    reduced = system.reduced
    if reduced is None or system.error != V:
        return None
    conjugate = {left: right for left, right, _ in reduced.equations}
    again = reduced.definitions[V].xreplace({A0: a}).xreplace({s: reduced.definitions[s]}).xreplace(conjugate)
    polynomial = sp.numer(sp.cancel((V - again).subs(K, rho / D))).as_poly(V)
    if polynomial is None or polynomial.degree() != 2:
        return None
    lead, linear, constant = polynomial.all_coeffs()
    total = sp.expand(-linear / lead)
    return sp.Mul(sp.S.Half, total + sp.sqrt(total**2 - 4 * sp.factor(constant / lead)), evaluate=False)
