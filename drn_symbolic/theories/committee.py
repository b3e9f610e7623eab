"""The committee machine with K → ∞ units, at n = αKd: F = −½qq̂ + ½(q̂ − ln(1 + q̂)) + αΨ.

The linear part is learnt at once, so Ψ is that of the channel with m = C(q) + ρ(1 − q) for Kq, where C is the
covariance of two committees whose units have the overlap q.
"""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from ..symbolic.displays import Abstract
from ..symbolic.symbols import SCARCITY, K, T, V, alpha, eps_r, q, q_hat, rho
from ..symbolic.symbols import error, error_amp, free_energy
from ..numerics.precise import Precise
from ..engine.stationarity import stationary
from ..engine.system import Branching, Equation, Limit, Named, Sign, System, Unknown
from .bayes import RECOVERED, Bayes, computable, glossary_of, rules_of
from .parts.mixtures import floored
from ..engine.traits import Traits, angle

ZERO, ONE = sp.S.Zero, sp.S.One
m = sp.Symbol("m", positive=True)
PLATEAU = "This is the plateau: the units have not specialised, and only the linear part is learnt."
PRIOR = -q * q_hat / 2 + (q_hat - sp.log(1 + q_hat)) / 2


class Covariance(Abstract):
    """Covariance(q, n) is the n-th derivative of C."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Covariance(self.args[0], self.args[1] + 1)

    def plain(self) -> sp.Expr:
        return sp.Function("C" + "'" * self.args[1])(self.args[0])


@dataclass(frozen=True)
class Units:
    """What the degrees of σ above 1 give, as formulas in q; and how they behave at its ends."""

    learnt: sp.Expr  # C(q) − ρq
    slope: sp.Expr  # its derivative
    left: sp.Expr  # its value at q = 1, less its value at q
    noise: sp.Expr
    has_square: bool  # whether σ has a degree 2, which makes q = 0 unstable at some α
    exponent: sp.Expr  # `left` vanishes as this power of 1 − q


@dataclass(frozen=True)
class Committee:
    """The channel of `bayes`, behind these units."""

    bayes: Bayes
    units: Units

    def system(self, traits: Traits) -> System:
        return _system(self.bayes, self.units, traits)


def _precise(units: Units, overlap: sp.Expr, odds: sp.Expr) -> list[sp.Expr]:
    formulas = sp.Tuple(units.learnt, units.slope, units.left).xreplace({q: overlap})
    return [Precise(formulas, sp.Integer(i), odds) for i in range(3)]


@functools.lru_cache(maxsize=32)
def _system(bayes: Bayes, units: Units, traits: Traits) -> System:
    inner, rules = {K: ONE, q: m}, rules_of(bayes, {K: ONE, q: m})
    channel, wrong = (e.xreplace(inner) for e in (bayes.channel, bayes.error))
    printed = stationary(
        Equation(sp.Symbol("F"), PRIOR + alpha * channel),
        [Unknown(q), Unknown(q_hat, start=alpha)],
        definitions={m: Covariance(q, 0) + rho * (1 - q), V: T - m},
        identities={} if bayes.labels else {T: V + m},
        rules=rules,
    )
    channel = computable(channel, rules)
    stable = wrong.replace(sp.acos, lambda cosine: angle(cosine, {T: V + m}))

    def closed(at: Named, values: Named, potential: sp.Expr | None, note: str = "") -> System:
        energy = None if potential is None else -potential
        observables = {**values, error_amp: values[error], free_energy: energy}
        return System(definitions=at, observables=observables, note=note).given(traits.nothing)

    def plateau(samples: sp.Expr) -> System:
        values = {error: bayes.guessing if traits.is_blind else stable, q: ZERO, q_hat: ZERO}
        return closed({m: rho, V: eps_r}, values, samples * channel, PLATEAU)

    known = {error: bayes.flip if units.noise == 0 else stable, q: ONE, q_hat: sp.oo}
    learnt, slope, left = _precise(units, overlap := printed.equations[0].right, q_hat)
    conjugate = printed.equations[1].right.xreplace({Covariance(q, 1): rho + slope})
    reduced = System(
        printed.unknowns[1:],
        {q: overlap, m: rho + learnt, V: units.noise + left},
        (Equation(q_hat, floored(conjugate) if bayes.labels else conjugate, True),),
        {error: stable, q: q, q_hat: q_hat, error_amp: stable, free_energy: -PRIOR - alpha * channel},
    ).given(traits.nothing)
    is_recoverable = units.noise == 0 and bayes.continuous != 0
    is_flat = traits.is_blind and bayes.labels is not None and bayes.labels.channel.is_even
    branching = Branching(
        scale=ONE,
        stuck=plateau(alpha),
        recovered=(1 / (units.exponent * bayes.continuous), closed({}, known, sp.oo, RECOVERED))
        if is_recoverable
        else None,
        is_unique=False,
        stays_stuck=is_flat or not units.has_square,
    )
    endless = closed({m: T - units.noise, V: units.noise}, known, None)
    if branching.stays_stuck:
        stuck = branching.stuck.error.xreplace({m: rho, V: eps_r})  # type: ignore[union-attr]
        endless = replace(endless, observables={**endless.observables, error_amp: stuck}).given(
            traits.nothing
        )
    learnt, slope, _ = _precise(units, q, q / (1 - q))
    meanings = {Covariance(q, 0): rho * q + learnt, Covariance(q, 1): rho + slope}
    lines = tuple(
        Equation(name, sp.S(e.xreplace({p: p.formula for p in e.atoms(Precise)})))
        for name, e in meanings.items()
    )
    return replace(
        printed,
        observables={error: wrong, q: q, q_hat: q_hat, error_amp: wrong, free_energy: None},
        glossary=glossary_of(printed.stated),
        legend=(("C is the covariance of two committees whose units have a given overlap:", lines),),
        written_out=lambda e: e.xreplace(meanings),
        reduced=reduced,
        limits=(
            Limit((Sign(alpha),), functools.cache(lambda: (plateau(ZERO),))),
            Limit((Sign(SCARCITY),), lambda: (endless,)),
        ),
        branching=branching,
    )
