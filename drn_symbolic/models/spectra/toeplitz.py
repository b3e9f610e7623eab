"""The spectrum of correlations that decay geometrically along the input."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ...symbolic.document import Paragraph, sentence
from .measure import Implicit, Measure, State, Value


@dataclass(frozen=True)
class Toeplitz(Measure):
    """The spectrum of Σᵢⱼ = a^|i − j|. Its A(s) is 1/√(1 + 2ts + s²), where t = (1 + a²)/(1 − a²)."""

    a: sp.Expr

    def in_words(self) -> Paragraph:
        return sentence(
            "that of correlations that fall by the factor {a} from each entry to the next", a=self.a
        )

    def moments(self, count: int) -> list[sp.Expr]:
        # In powers of 1/s, A is the generating function of the Legendre polynomials.
        t = sp.Dummy()
        return [sp.legendre_poly(n, t).subs(t, (1 + self.a**2) / (1 - self.a**2)) for n in range(count)]

    def inverse_moment(self, k: int) -> sp.Expr:
        return self.moments(k + 1)[k]  # since A(1/s) = sA(s)

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        root = sp.sqrt(1 + 2 * s * (1 + self.a**2) / (1 - self.a**2) + s**2)
        return self.with_b(1 / root, s, sp.log((1 + self.a**2 + (1 - self.a**2) * (1 + root) / s) / 2))

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        return np.linalg.eigvalsh(value(self.a) ** abs(np.arange(d)[:, None] - np.arange(d)))
