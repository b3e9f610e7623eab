"""A measure scaled and shifted: the spectrum of kΣ + c."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from .measure import Implicit, Measure, State, Value
from .series import cumulants, from_cumulants


@dataclass(frozen=True)
class Affine(Measure):
    """The law of scale·z + shift for z ~ `base`. Its free cumulants are scaleⁿ kₙ, and k₁ gains the shift."""

    base: Measure
    scale: sp.Expr
    shift: sp.Expr

    def moments(self, count: int) -> list[sp.Expr]:
        unscaled = enumerate(cumulants(self.base.moments(count)), 1)
        first, *rest = (k if k == sp.oo else self.scale**n * k for n, k in unscaled)
        return from_cumulants([first + self.shift, *rest])

    @property
    def mean(self) -> sp.Expr:
        return self.scale * self.base.mean + self.shift

    def inverse_moment(self, k: int) -> sp.Expr | None:
        moment = self.base.inverse_moment(k) if self.shift == 0 else None
        return moment if moment in (None, sp.oo) else moment / self.scale**k

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        c = self.shift  # A(s) = (c + s A_base((s + c)/scale))/(s + c)
        a, b, log_det = self.base.transforms((s + c) / self.scale, system)
        shifted = (c + s * a) / (s + c)
        return shifted, self.scale * b + c * (a + shifted), log_det + sp.log(1 + c / s)

    @property
    def rank(self) -> sp.Expr:
        return self.base.rank if self.shift == 0 else sp.S.One

    def atoms(self, value: Value) -> dict[float, float]:
        return {value(self.scale) * z + value(self.shift): w for z, w in self.base.atoms(value).items()}

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        return value(self.scale) * self.base.sample(d, rng, value) + value(self.shift)
