"""The one step from a potential to its fixed-point equations."""

import functools
import itertools
from dataclasses import dataclass

import sympy as sp

from ..notation.functions import Mean, phi
from ..notation.symbols import T, s, u, xi
from .envelope import Envelope, Loss, concrete
from .potential import Potential


@dataclass(frozen=True)
class FixedPoint:
    """The equations `parameter = formula`, for the overlaps first and then for their conjugates."""

    potential: Potential
    equations: tuple[tuple[sp.Symbol, sp.Expr], ...]
    xi_of_u: sp.Expr | None  # ξ in terms of the proximal point u, where there is one

    @property
    def where(self) -> dict[sp.Symbol, sp.Expr]:
        """The abbreviations that the equations use."""
        return {s: self.potential.s} | dict([self.potential.gap] if self.potential.gap else [])

    @property
    def has_expectations(self) -> bool:
        return any(rhs.has(Mean) for _, rhs in self.equations)

    @property
    def formula(self) -> sp.Expr:
        """The potential, with its loss put in."""
        loss = self.potential.loss
        return self.potential.formula if loss is None else concrete(self.potential.formula, loss)


def _derivative(potential: Potential, variable: sp.Symbol) -> sp.Expr:
    """The total derivative, through s and the gap."""
    f = potential.formula
    total = f.diff(variable) + f.diff(s) * s * sp.cancel(potential.s.diff(variable) / potential.s)
    return total + f.diff(potential.gap[0]) * potential.gap[1].diff(variable) if potential.gap else total


def _terms(e: sp.Expr) -> list[sp.Expr]:
    """`e` multiplied out over the sums that hold ξ. Arguments and denominators stay whole."""
    if e.is_Add and e.has(xi):
        return [term for arg in e.args for term in _terms(arg)]
    return [sp.Mul(*choice) for choice in itertools.product(*map(_terms, e.args))] if e.is_Mul else [e]


def _stein(factor: sp.Expr) -> list[sp.Expr]:
    """E[ξ w g] = E[w g′]/(1 + Σ aᵢ²) for w = Π φ(aᵢξ), until no bare ξ is left."""
    powers = factor.as_powers_dict()
    if not powers.get(xi, 0) > 0:
        return [factor]
    densities = {f: n for f, n in powers.items() if isinstance(f, phi)}
    weight = sp.Mul(*(f**n for f, n in densities.items()))
    precision = 1 + sp.Add(*(n * f.args[0].diff(xi) ** 2 for f, n in densities.items()))
    terms = (
        term.as_independent(xi, as_Add=False) for term in _terms(weight * (factor / weight / xi).diff(xi))
    )
    return [
        constant / precision * lowered
        for constant, rest in terms
        if constant != 0
        for lowered in _stein(rest)
    ]


def without_t(potential: Potential) -> dict[sp.Symbol, sp.Expr]:
    """T in terms of the gap. Every symbol is then positive, and square roots simplify."""
    if not potential.gap:
        return {}
    name, gap = potential.gap
    return {T: (name - gap.subs(T, 0)) / gap.diff(T)}


def _tidy(e: sp.Expr, potential: Potential) -> sp.Expr:
    """Apply Stein's lemma, gather equal expectations, and factor what multiplies each."""
    means = {mean: sp.Dummy() for mean in e.atoms(Mean)}
    flat = e.xreplace(means)
    groups = {sp.S.One: flat.xreplace(dict.fromkeys(means.values(), sp.S.Zero))}
    for mean, name in means.items():
        for outer, factor in (term.as_independent(xi, as_Add=False) for term in _terms(mean.args[0])):
            for inner, rest in (term.as_independent(xi, as_Add=False) for term in _stein(factor)):
                if potential.loss is not None:
                    sign, rest = concrete(rest, potential.loss).as_coeff_Mul()
                    inner *= sign
                key = Mean(rest) if rest != 1 else rest
                groups[key] = groups.get(key, 0) + flat.diff(name) * outer * inner
    shorter = dict(potential.identities) | without_t(potential)
    return sp.Add(*(sp.factor(coefficient.xreplace(shorter)) * key for key, coefficient in groups.items()))


@functools.lru_cache(maxsize=32)
def stationarity(potential: Potential) -> FixedPoint:
    """Set each derivative of the potential to zero, and solve it for the parameter that it is coupled to.

    >>> from drn_symbolic.replica.potentials import POTENTIALS
    >>> stationarity(POTENTIALS["bayes", "regression"]).equations
    ((q, D*B(0, s)), (q_hat, K*alpha/V))
    """
    equations = {}
    for variables, partners in (
        (potential.conjugate, potential.order),
        (potential.order, potential.conjugate),
    ):
        for variable in variables:
            slope = _derivative(potential, variable)
            (partner,) = (p for p in partners if slope.has(p))
            equations[partner] = _tidy(-slope.subs(partner, 0) / slope.diff(partner), potential)
    xi_of_u = None
    if potential.loss is not None:
        ((omega, v),) = (envelope.args for envelope in potential.formula.atoms(Envelope))
        xi_of_u = concrete((u + v * Loss(1, u)) / omega.diff(xi), potential.loss)
    return FixedPoint(
        potential, tuple((p, equations[p]) for p in potential.order + potential.conjugate), xi_of_u
    )
