"""The transforms in float64 by interpolation, for an average, which asks for them at thousands of s.

A value may cost a root search, or MPFR where its formula cancels. But the transforms of a positive spectrum
are analytic in ln s within π of the axis, and in 1/s beyond the spectrum.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ...numerics.arithmetic import Array, finite

NODES = 20  # of a Chebyshev series, which covers a factor of 4 in s
FALLS = np.array([1, 1, 1, 1, 2, 2, 2, 2])[:, None]  # the power of 1/s in each of the `TRANSFORMS`
Series = dict[tuple[float, bool], Array]  # under each piece, and whether it is the last


class Interpolated:
    """The rows that are `computed` at any multiple of a scale, from `series` that are made when first needed.

    Piece k runs from 4ᵏ to 4ᵏ⁺¹ times the scale. The last piece reaches to infinity.
    """

    def __init__(self, computed: Callable[[Array], Array], series: Series) -> None:
        self._computed, self._series = computed, series

    def _fitted(self, piece: float, is_last: bool) -> Array:
        def flattened(x: Array) -> Array:
            ratio = 4**piece * (2 / (1 + x) if is_last else 2 ** (1 + x))
            values = self._computed(ratio)
            return (values * (1 + ratio) ** FALLS[: len(values)]).T

        if (piece, is_last) not in self._series:
            self._series[piece, is_last] = chebyshev.chebinterpolate(flattened, NODES - 1)
        return self._series[piece, is_last]

    def _last(self) -> float:
        """The first piece from which one series in 1/s will do. A spectrum with a long tail may have none."""
        series = ((piece, abs(self._fitted(piece, True))) for piece in (2.0, 4.0, 8.0))
        return next((piece for piece, terms in series if (terms[-2:] <= 2.0**-49 * terms[0]).all()), np.inf)

    def __call__(self, ratio: Array) -> Array:
        ratio = np.where(finite(ratio) & (ratio > 0), ratio, np.nan)
        pieces = np.nan_to_num(np.floor(np.log2(ratio) / 2))
        last = self._last() if pieces.max() >= 2 else np.inf
        pieces = np.minimum(pieces, last)
        x = np.where(pieces == last, 2 * 4**pieces / ratio, np.log2(ratio / 4**pieces)) - 1
        distinct, indices = np.unique(pieces, return_inverse=True)
        terms = np.array([self._fitted(piece, piece == last) for piece in distinct.tolist()])
        waves = np.cos(np.arccos(np.clip(x, -1, 1))[:, None, None] * np.arange(NODES))
        values = (waves @ terms[indices])[:, 0].T
        return values * (1 + ratio) ** -FALLS[: len(values)]
