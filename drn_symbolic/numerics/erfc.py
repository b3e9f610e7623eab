"""erfc in float64 for large arrays. SciPy's is quicker, but its import takes a fifth of a second."""

import functools
import math

import numpy as np

DENSITY, REACH, TERMS = 256, 28, 6  # the centres to a unit; where erfc has underflowed; the terms of a series


@functools.cache
def _series() -> list[np.ndarray]:
    """For each centre c, the Taylor coefficients in d of g = exp(d² + 2cd)·erfc(c + d), which varies slowly.

    They follow from g′ = 2(c + d)g − 2 exp(−c²)/√π.
    """
    centres = np.arange(REACH * DENSITY + 1) / DENSITY
    terms = [np.array(list(map(math.erfc, centres.tolist())))]
    terms.append(2 * (centres * terms[0] - np.exp(-centres * centres) / math.sqrt(math.pi)))
    for k in range(2, TERMS):
        terms.append(2 * (centres * terms[-1] + terms[-2]) / k)
    return terms


def erfc(x: np.ndarray) -> np.ndarray:
    """erfc at each entry, to a few units of the last bit.

    >>> erfc(np.array([-1.0, 0.0, 20.1])).tolist()  # doctest: +ELLIPSIS
    [1.84270079294971..., 1.0, 9.7359...e-178]
    """
    size = np.minimum(abs(x), REACH)
    centre = np.rint(size * DENSITY)
    index, (*lower, last) = centre.astype(int), _series()
    centre /= DENSITY
    total, rest = last.take(index, mode="clip"), size - centre
    for term in reversed(lower):
        total *= rest
        total += term.take(index, mode="clip")
    total *= np.exp(-rest * (size + centre))
    return np.subtract(2, total, out=total, where=x < 0)
