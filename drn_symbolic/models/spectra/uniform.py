"""The uniform measure on an interval."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ...symbolic.document import Paragraph, sentence
from ...symbolic.lock import exclusive
from .measure import Implicit, Measure, State, Value


@dataclass(frozen=True)
class Uniform(Measure):
    """Uniform on [a, b]. Its moments are Σᵢ aⁱbⁿ⁻ⁱ/(n + 1), and A(s) = 1 − s ln((b + s)/(a + s))/(b − a)."""

    a: sp.Expr
    b: sp.Expr

    def in_words(self) -> Paragraph:
        return sentence("uniform between {a} and {b}", a=self.a, b=self.b)

    def moments(self, count: int) -> list[sp.Expr]:
        a, b = self.a, self.b
        return [sp.Add(*(a**i * b ** (n - i) for i in range(n + 1))) / (n + 1) for n in range(1, count + 1)]

    def inverse_moment(self, k: int) -> sp.Expr:
        if self.a == 0:
            return sp.oo
        area = sp.log(self.b / self.a) if k == 1 else (self.a ** (1 - k) - self.b ** (1 - k)) / (k - 1)
        return area / (self.b - self.a)

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        low, high = ((end + s) * sp.log(1 + end / s) for end in (self.a, self.b))
        a = 1 - s * sp.log((self.b + s) / (self.a + s)) / (self.b - self.a)
        return self.with_b(a, s, (high - low) / (self.b - self.a) - 1)

    @exclusive
    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        return value(self.a) + value(self.b - self.a) * (np.arange(d) + 0.5) / d
