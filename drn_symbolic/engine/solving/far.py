"""The transforms at a large s in float64, where their formulas cancel. They are smooth there in 1/s."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import chebyshev

from ...numerics.arithmetic import Array, Number, floats, precision

NODES, BITS = 28, 53 + 5 * 16  # of a series; and of its values, which lose at most 5 times the bits of s
FALLS = np.array([1, 1, 1, 1, 2, 2, 2, 2])[:, None]  # the power of 1/s in each of the `TRANSFORMS`


class FarSeries:
    """Chebyshev series in x = `start`/s, for s above `start`, through values that are `computed` in MPFR."""

    def __init__(self, computed: Callable[..., Sequence[Array]], start: Number) -> None:
        def scaled(places: Array) -> Array:
            with precision(BITS) as ar:
                x = (ar.array(places) + 1) / 2
                values = np.array(np.broadcast_arrays(*computed(ar, ar.number(start) / x)))
                return floats(values / x ** FALLS[: len(values)].astype(object)).T

        self._start, self._terms = start, chebyshev.chebinterpolate(scaled, NODES - 1)
        # A spectrum that reaches far beyond its mean needs more terms than these.
        self.is_exact = bool((abs(self._terms[-2:]) <= 2.0**-49 * abs(self._terms[0])).all())

    def __call__(self, s: Array) -> Array:
        x = self._start / s
        values = chebyshev.chebval(2 * x - 1, self._terms)
        return values * x ** FALLS[: len(values)]
