"""The covariance of the output of a centred random layer."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ..activations.sigma import Sigma
from ..blocks.drawn import Gram, gram
from ..blocks.operations import Centred, layer_of
from .measure import Implicit, Measure, State, Value
from .series import from_cumulants


@dataclass(frozen=True)
class Features(Measure):
    """σ(Wx/√d) with γd units and x ~ `base`: the law of κ₁²ν + κ_*², where kₙ(ν) = γⁿ⁻¹mₙ(base)."""

    base: Measure
    sigma: Sigma
    gain: sp.Expr  # κ₁²
    floor: sp.Expr  # κ_*²
    gamma: sp.Expr

    def moments(self, count: int) -> list[sp.Expr]:
        moments = enumerate(self.base.moments(count), 1)
        first, *rest = (m if m == sp.oo else self.gain**n * self.gamma ** (n - 1) * m for n, m in moments)
        return from_cumulants([first + self.floor, *rest])

    @property
    def mean(self) -> sp.Expr:
        return self.gain * self.base.mean + self.floor

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        # A = (A_base(t) + κ_*²/(κ₁²t))/γ, where t solves κ₁²γt(1 − A) = s.
        t = system.unknown("s", (s + self.mean) / (self.gain * self.gamma))
        a, _, log_det = self.base.transforms(t, system)
        system.equate(self.gain * self.gamma * t, s + self.gain * t * a + self.floor)
        log_det = sp.log(self.gain * self.gamma * t / s) + (log_det - a) / self.gamma
        return self.with_b((a + self.floor / (self.gain * t)) / self.gamma, s, log_det)

    @property
    def rank(self) -> sp.Expr:
        return sp.Min(1, self.base.rank / self.gamma) if self.floor == 0 else sp.S.One

    def atoms(self, value: Value) -> dict[float, float]:
        weight = value(1 - self.base.rank / self.gamma)
        return {value(self.floor): weight} if weight > 0 else {}

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        inputs = self.base.sample(max(1, round(d / value(self.gamma))), rng, value)
        weights = rng.standard_normal((d, len(inputs)))
        fields = weights * inputs @ weights.T / len(inputs)
        units = gram(Centred(layer_of(self.sigma)), Gram(fields, np.diag(fields), np.zeros(d)), value)
        return np.linalg.eigvalsh(units.overlaps).clip(0)
