"""The covariance of the output of a centred random layer."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ..activations import empirical
from ..activations.definitions import Kappas
from ..activations.sigma import Sigma
from .measure import Implicit, Measure, State, Value
from .series import from_cumulants


@dataclass(frozen=True)
class Features(Measure):
    """σ(Wx/√d) with γd units and x ~ `base`: the law of κ₁²ν + κ_*², where kₙ(ν) = γⁿ⁻¹mₙ(base)."""

    base: Measure
    sigma: Sigma
    kappas: Kappas
    gamma: sp.Expr

    @property
    def _gain(self) -> sp.Expr:
        return self.kappas.kappa1**2

    @property
    def _floor(self) -> sp.Expr:
        return self.kappas.kappa_star**2

    def moments(self, count: int) -> list[sp.Expr]:
        moments = enumerate(self.base.moments(count), 1)
        first, *rest = (m if m == sp.oo else self._gain**n * self.gamma ** (n - 1) * m for n, m in moments)
        return from_cumulants([first + self._floor, *rest])

    @property
    def mean(self) -> sp.Expr:
        return self._gain * self.base.mean + self._floor

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        t = system.unknown("s", (s + self.mean) / (self._gain * self.gamma))
        a, _, log_det = self.base.transforms(t, system)
        system.equate(self._gain * self.gamma * t, s + self._gain * t * a + self._floor)
        log_det = sp.log(self._gain * self.gamma * t / s) + (log_det - a) / self.gamma
        return self.with_b((a + self._floor / (self._gain * t)) / self.gamma, s, log_det)

    @property
    def rank(self) -> sp.Expr:
        return sp.Min(1, self.base.rank / self.gamma) if self._floor == 0 else sp.S.One

    def atoms(self, value: Value) -> dict[float, float]:
        weight = value(1 - self.base.rank / self.gamma)
        return {value(self._floor): weight} if weight > 0 else {}

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        inputs = self.base.sample(max(1, round(d / value(self.gamma))), rng, value)
        weights = rng.standard_normal((d, len(inputs)))
        fields = weights * inputs @ weights.T / len(inputs)
        means = empirical.expansion(self.sigma, 0.0, np.diag(fields))[0][0]
        kernel, _ = empirical.kernel(self.sigma, 0.0, fields, np.diag(fields))
        return np.linalg.eigvalsh(kernel - np.outer(means, means)).clip(0)
