"""Free convolutions: the spectra of sums and products of matrices in generic position."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from .measure import Implicit, Measure, State, Value
from .series import cumulants, free_product, from_cumulants


@dataclass(frozen=True)
class _Convolution(Measure):
    left: Measure
    right: Measure

    def _matrices(self, d: int, rng: np.random.Generator, value: Value) -> tuple[Array, Array]:
        """The left eigenvalues, and the right matrix in a random basis."""
        basis = np.linalg.qr(rng.standard_normal((d, d)))[0]
        return self.left.sample(d, rng, value), basis * self.right.sample(d, rng, value) @ basis.T

    def _heavy_pairs(self, value: Value) -> list[tuple[float, float, float]]:
        """Each pair of atoms with weights v + w > 1, and the share v + w − 1 where their eigenspaces meet."""
        left, right = self.left.atoms(value).items(), self.right.atoms(value).items()
        return [(y, z, v + w - 1) for y, v in left for z, w in right if v + w > 1 + 1e-12]


class FreeSum(_Convolution):
    """μ₁ ⊞ μ₂, under which free cumulants add."""

    def moments(self, count: int) -> list[sp.Expr]:
        pairs = zip(cumulants(self.left.moments(count)), cumulants(self.right.moments(count)), strict=True)
        return from_cumulants([a + b for a, b in pairs])

    @property
    def mean(self) -> sp.Expr:
        return self.left.mean + self.right.mean

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        # With ωᵢ = s + δᵢ, subordination reads δ₂ = ω₁A₁(ω₁)/(1 − A₁(ω₁)) and vice versa, so nothing cancels.
        first, second = system.unknown("delta", self.right.mean), system.unknown("delta", self.left.mean)
        total = sp.log(1 + first * second / (s * (s + first + second)))
        for measure, delta, other_delta in ((self.left, first, second), (self.right, second, first)):
            a, _, log_det = measure.transforms(s + delta, system)
            system.equate(other_delta, (s + delta) * (a / (1 - a)))
            total += log_det
        return self.with_b((first + second) / (s + first + second), s, total)

    @property
    def rank(self) -> sp.Expr:
        return sp.Min(1, self.left.rank + self.right.rank)

    def atoms(self, value: Value) -> dict[float, float]:
        return {y + z: w for y, z, w in self._heavy_pairs(value)}

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        left, right = self._matrices(d, rng, value)
        return np.linalg.eigvalsh(np.diag(left) + right).clip(0)


class FreeProduct(_Convolution):
    """μ₁ ⊠ μ₂. Its A(s) is A₁(s₁) = A₂(s₂), where s = s₁s₂A/(1 − A)."""

    def moments(self, count: int) -> list[sp.Expr]:
        return free_product(self.left.moments(count), self.right.moments(count))

    @property
    def mean(self) -> sp.Expr:
        return self.left.mean * self.right.mean

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        first, second = system.unknown("s", s / self.right.mean), system.unknown("s", s / self.left.mean)
        a_1, _, log_det_1 = self.left.transforms(first, system)
        a_2, _, log_det_2 = self.right.transforms(second, system)
        for a in (a_1, a_2):
            system.equate(s, first * second * (a / (1 - a)))
        return self.with_b(a_1, s, log_det_1 + log_det_2 + sp.log(a_1 * first * second / s))

    @property
    def rank(self) -> sp.Expr:
        return sp.Min(self.left.rank, self.right.rank)

    def atoms(self, value: Value) -> dict[float, float]:
        return {y * z: w for y, z, w in self._heavy_pairs(value) if y * z} | super().atoms(value)

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        left, right = self._matrices(d, rng, value)
        return np.linalg.eigvalsh(np.sqrt(np.outer(left, left)) * right).clip(0)
