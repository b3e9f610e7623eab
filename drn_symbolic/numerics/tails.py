"""The normal distribution function on Arb's balls, for the many nodes of a quadrature rule.

A Taylor series is several times quicker than Arb's erfc, and each serves all the nodes near its centre.
"""

import functools
import itertools
import math

import flint
import numpy as np
from flint import arb, arb_poly, arb_series

from .namespaces import Array, Number

MAX_BITS = 1500  # beyond this, Arb's erfc is as quick as the series
MAX_KNOWN = 20_000  # values at exact nodes that are remembered
SOME, MANY = 24, 2000  # this many values in one call pay for series, and for more series with fewer terms


def faded_at(bits: int) -> float:
    """The v at which exp(−v²/2) has fallen to 2^−bits: 1.39 is just above 2 ln 2."""
    return math.sqrt(1.39 * bits)


def by_erfc(v: Number) -> Number:
    """Φ at a ball or a series, from Arb's own erfc."""
    return (v / -arb(2).sqrt()).erfc() / 2


class _Expansions(dict[int, tuple[arb, arb_poly]]):
    """Under each integer k, the centre k/`density` and the series of Φ there. Each is made on first use."""

    def __init__(self, bits: int, density: int) -> None:
        self._bits, self._density = bits, density
        self.known: dict[float, tuple[arb, arb]] = {}  # v and Φ(−v), under v as a float

    def _is_enough(self, count: int, centre: float) -> bool:
        """Cauchy's bound on the rest: within R of c, |Φ| is below Φ(c)·256·exp(R(|c| + 1) + R²/2)."""
        radius = count / (abs(centre) + 1 + math.sqrt(count))
        rest = radius * (abs(centre) + 1 + radius / 2) - count * math.log(2 * self._density * radius)
        return rest < -0.7 * (self._bits + 8)

    def __missing__(self, index: int) -> tuple[arb, arb_poly]:
        centre = arb(index) / self._density
        count = next(n for n in itertools.count(8, 4) if self._is_enough(n, float(centre)))
        with flint.ctx.workprec(self._bits + 32):
            cap, flint.ctx.cap = flint.ctx.cap, count
            value, *terms = by_erfc(arb_series([centre, 1], prec=count)).coeffs()
            flint.ctx.cap = cap
            self[index] = centre, arb_poly([value * arb(1, (2, -self._bits)), *terms])
        return self[index]


_expansions = functools.lru_cache(maxsize=16)(_Expansions)


def normal_cdf(values: Array) -> Array:
    """Φ at each ball, to Arb's present precision.

    >>> [ball.str(9, radius=False) for ball in normal_cdf(np.array([arb(-7), arb(1) / 3] * SOME))[:2]]
    ['1.27981254e-12', '0.630558660']
    """
    bits = -(-flint.ctx.prec // 64) * 64  # so that near precisions share their series
    if np.size(values) < SOME or bits > MAX_BITS:
        return np.frompyfunc(by_erfc, 1, 1)(values)
    density = 64 if values.size > MANY else 4
    expansions, flat, nearly_one = _expansions(bits, density), faded_at(bits), arb(1, (1, -bits))

    def cdf(v: arb) -> arb:
        if -2 * flat < (rough := float(v)) < flat:
            centre, series = expansions[round(rough * density)]
            return series(v - centre)
        return nearly_one if v > flat else by_erfc(v)  # far out in the tail Arb's erfc is quick

    def at_node(v: arb) -> arb:
        """Φ at an exact node, which stays where it is while the parameters move. ±v share their tail."""
        known, size = expansions.known, abs(v)
        if not ((found := known.get(float(size))) and found[0] == size):
            if len(known) > MAX_KNOWN:
                known.clear()
            found = known[float(size)] = size, by_erfc(-size)
        return found[1] if v < 0 else 1 - found[1]

    with flint.ctx.workprec(bits):
        return np.frompyfunc(lambda v: at_node(v) if v.is_exact() else cdf(v), 1, 1)(values)
