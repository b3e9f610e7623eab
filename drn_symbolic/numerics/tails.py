"""The normal distribution function on Arb's balls, for the many nodes of a quadrature rule.

The tail is Φ(−v) = exp(−v²/2) M(v), where M′ = vM − 1/√(2π). That gives M's Taylor series about any point
from one value, and M is so flat that a few series serve for all v.
"""

import functools
import math
from collections.abc import Sequence

import flint
from flint import arb, arb_poly

MAX_BITS = 1500  # beyond this, Arb's erfc is as quick as the series
MANY = 1000  # values in one call, which pay for more series with fewer terms
MAX_KNOWN = 20_000  # values at exact nodes that are remembered


def faded_at(bits: int) -> float:
    """The v at which exp(−v²/2) has fallen to 2^−bits: 1.39 is just above 2 ln 2."""
    return math.sqrt(1.39 * bits)


class _Tail:
    """Φ(−v) for v ≥ 0, to `bits` bits, from `density` series in each unit of v."""

    def __init__(self, bits: int, density: int) -> None:
        self._bits, self._density, self._half, self._root = bits, density, arb(-0.5), arb(0.5).sqrt()
        self._far = 2 * faded_at(bits) if bits < MAX_BITS else 0  # beyond this v, Arb's erfc is quick
        self._series = functools.cache(self._expanded)
        self._known: dict[float, tuple[arb, arb]] = {}

    def _expanded(self, index: int) -> tuple[arb, arb_poly]:
        """A centre v₀ and the series of M there, whose terms obey n Mₙ = v₀ Mₙ₋₁ + Mₙ₋₂."""
        centre = arb(index) / self._density
        # The recurrence also feeds the solution exp(v²/2), which grows across the interval.
        with flint.ctx.workprec(self._bits + 8 + index // self._density):
            terms = [(centre / arb(2).sqrt()).erfc() * (centre * centre / 2).exp() / 2]
            terms.append(centre * terms[0] - 1 / (2 * arb.pi()).sqrt())
            gain = self._density.bit_length()  # bits, by each power of the distance from the centre
            while abs(terms[-1].mid()) > terms[0] * arb((1, gain * len(terms) - self._bits)):
                for n in range(len(terms), len(terms) + 6):
                    terms.append((centre * terms[-1] + terms[-2]) / n)
        return centre, arb_poly(terms)

    def __call__(self, v: arb, rough: float) -> arb:
        if v.is_exact():  # a node that stays where it is while Newton's method moves the parameters
            if not ((known := self._known.get(rough)) and known[0] == v):
                if len(self._known) > MAX_KNOWN:
                    self._known.clear()
                known = self._known[rough] = v, (v * self._root).erfc() / 2
            return known[1]
        if not 0 <= rough < self._far:
            return (v * self._root).erfc() / 2
        centre, series = self._series(round(rough * self._density))
        return series(v - centre) * (v * v * self._half).exp()


_tail = functools.lru_cache(maxsize=16)(_Tail)


def normal_cdf(values: Sequence[arb]) -> list[arb]:
    """Φ at each ball, to Arb's present precision.

    >>> [ball.str(9, radius=False) for ball in normal_cdf([arb(-7), arb(1) / 3])]
    ['1.27981254e-12', '0.630558660']
    """
    bits = -(-flint.ctx.prec // 64) * 64  # a whole limb costs no more than a part of it
    one, nearly_one, flat = arb(1), arb(1, (1, -bits)), arb(faded_at(bits))
    with flint.ctx.workprec(bits):
        tail = _tail(bits, 16 if len(values) > MANY else 1)

        def cdf(v: arb) -> arb:
            if (rough := float(v)) < 0:
                return tail(-v, -rough)
            return nearly_one if v > flat else one - tail(v, rough)

        return list(map(cdf, values))
