"""The probability of an orthant under two correlated normals."""

import functools
import math

import numpy as np
import sympy as sp
from flint import arb

from ..symbolic.functions import Computed, Phi, phi
from .arithmetic import Arithmetic, Number, floats, from_arb
from .namespaces import balls

STRONGEST = 0.8  # beyond this correlation a solver has lost its way, and the rule would be long


@functools.lru_cache(maxsize=64)
def _legendre(count: int, bits: int) -> list[tuple[arb, arb]]:
    """Gauss's nodes and weights on the interval from 0 to 1."""
    with balls(bits):
        rule = (arb.legendre_p_root(count, k, weight=True) for k in range(count))
        return [((node + 1) / 2, weight / 2) for node, weight in rule]


class Excess(Computed, sp.Function):
    """Excess(a, b, c) is P(u < a, v < b) − Φ(a)Φ(b), for standard normals u and v of correlation c.

    It is the integral of their joint density at (a, b) over the correlation, from 0 to c (Plackett, 1954),
    and is right to the last bits of 1.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> with float64() as ar:
    ...     round(float(12 * Excess(*sp.symbols("a b c")).evaluate(ar, 0.0, 0.0, 0.5)), 12)
    1.0
    """

    suits_balls = True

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
        c = c * np.where(sizes < STRONGEST, 1, np.nan)
        # The density is bounded on the ellipse about the interval that reaches a correlation of ±1.
        ellipse = math.acosh(2 / (np.where(sizes < STRONGEST, sizes, 0).max() + 1e-9) - 1)
        along, across, total = (a + b) * (a + b), (a - b) * (a - b), 0
        for pair in _legendre(math.ceil(ar.bits * math.log(2) / (2 * ellipse)) + 1, ar.bits + 32):
            node, weight = pair if ar.kind in ("arb", "packed") else (from_arb(ball, ar) for ball in pair)
            t = c * node
            density = ar.exp(along * (-1 / (4 + 4 * t)) + across * (-1 / (4 - 4 * t)))
            total = total + density * (c * weight / (2 * ar.pi() * ar.sqrt(1 - t * t)))
        return total
