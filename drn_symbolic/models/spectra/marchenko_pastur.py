"""The spectrum of a sample covariance matrix."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ...symbolic.document import Paragraph, sentence
from .measure import Implicit, Measure, State, Value
from .series import from_cumulants


@dataclass(frozen=True)
class MarchenkoPastur(Measure):
    """The spectrum of XXᵀ/p for a standard normal X of size cp × p. Its free cumulants are kₙ = cⁿ⁻¹."""

    c: sp.Expr

    def in_words(self) -> Paragraph:
        return sentence("the Marchenko-Pastur law with the ratio {c}", c=self.c)

    def moments(self, count: int) -> list[sp.Expr]:
        return from_cumulants([self.c**n for n in range(count)])

    def inverse_moment(self, k: int) -> sp.Expr:
        # z → (1 − c)²/z maps the bulk onto itself, so m₋ₖ = mₖ₋₁/|1 − c|²ᵏ⁻¹, with the rank for m₀.
        return sp.oo if self.c == 1 else [self.rank, *self.moments(k)][k - 1] / abs(1 - self.c) ** (2 * k - 1)

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        # A = 2/(1 + c + s + √((1 + c + s)² − 4c)), with the radicand written so that it cannot cancel.
        a = 2 / (1 + self.c + s + sp.sqrt((1 - self.c) ** 2 + s * (s + 2 + 2 * self.c)))
        log_det = sp.log(1 + (1 - self.c * a) / s) + sp.log(1 + self.c * (1 - a) / s) / self.c - a
        return a, a * (1 + self.c - self.c * a), log_det

    @property
    def rank(self) -> sp.Expr:
        return sp.Min(1, 1 / self.c)

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        p = max(1, round(d / value(self.c)))
        singular = np.linalg.svd(rng.standard_normal((d, p)), compute_uv=False)
        return np.concatenate([singular**2 / p, np.zeros(d - len(singular))])
