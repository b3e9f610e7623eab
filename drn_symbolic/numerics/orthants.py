"""The probability of an orthant under two correlated normals."""

import math

import numpy as np
import sympy as sp

from ..symbolic.functions import Computed, Phi, phi
from .arithmetic import Arithmetic, Number, floats
from .hermite import hermites

STRONGEST = 0.8  # beyond this correlation the series is too long


class Excess(Computed, sp.Function):
    """Excess(a, b, c) is P(u < a, v < b) − Φ(a)Φ(b), for standard normals u and v of correlation c.

    It is Σₙ cⁿ⁺¹ φ(a)Heₙ(a) φ(b)Heₙ(b)/(n + 1)!, and is right to the last bits of 1.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> with float64() as ar:
    ...     round(float(12 * Excess(*sp.symbols("a b c")).evaluate(ar, 0.0, 0.0, 0.5)), 12)
    1.0
    """

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        (a, b), c = self.args[:2] if argindex == 1 else self.args[1::-1], self.args[2]
        given = (b - c * a) / sp.sqrt(1 - c**2)
        return phi(a) * (phi(given) / sp.sqrt(1 - c**2) if argindex == 3 else Phi(given) - Phi(b))

    def plain(self) -> sp.Expr:
        (a, b, c), t = self.args, sp.Symbol("t")
        density = sp.exp((2 * a * b * t - a**2 - b**2) / (2 * (1 - t**2))) / (2 * sp.pi * sp.sqrt(1 - t**2))
        return sp.Integral(density, (t, 0, c))

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        a, b, c = values
        sizes = abs(floats(c))
        strongest = np.where(sizes < STRONGEST, sizes, 0).max() + 1e-9
        weight, total = c * np.where(sizes < STRONGEST, 1, np.nan), 0
        count = int((ar.bits - 6) / -math.log2(strongest)) + 2
        for n, left, right in zip(range(count), hermites(a, ar.phi(a)), hermites(b, ar.phi(b)), strict=False):
            total, weight = total + left * right * weight, weight * c / (n + 2)
        return total
