"""The value of a parameter at which the error is least. A bracket shows that its digits are right."""

import itertools
from collections.abc import Callable
from fractions import Fraction

import mpmath
import numpy as np
import sympy as sp
from mpmath import libmp

from ...errors import DrnError, PrecisionError
from ...numerics.arithmetic import Array

SCANNED = 17  # points of the first scan, whose cells are then halved wherever the error is not yet resolved
MAX_SCANNED = 400  # points in all
RESOLVED = 0.01  # of the error's range: a sample that its neighbours predict this well hides no valley
STEPS = 12  # of Newton's method; six doublings take 17 bits beyond 300 digits
Error = Callable[[sp.Expr, int], mpmath.mpf]  # at a value of the parameter, right to so many bits


def _exact(value: mpmath.mpf) -> sp.Rational:
    return sp.Rational(*map(int, libmp.to_rational(value._mpf_)))


def _scanned(error: Callable[[float], float], low: float, high: float) -> tuple[Array, Array]:
    """Places from `low` to `high`, between which the error is nearly a parabola; and its values."""
    places = (np.geomspace if 0 < 100 * low <= high else np.linspace)(low, high, SCANNED)
    # A wide range would leave out the values of size 1, where an activation changes its shape.
    small = np.outer([1, -1], 2.0 ** np.arange(-3, np.log2(max(np.diff(places).min(), 1 / 8)))).ravel()
    errors = {at: error(at) for at in (*places, *small[(low < small) & (small < high)])}
    cells = list(itertools.pairwise(sorted(errors)))
    while cells:
        if len(errors) + len(cells) > MAX_SCANNED:
            raise PrecisionError("The error has too many valleys to find the deepest. Narrow the range.")
        known = np.array([pair for pair in errors.items() if pair[1] < np.inf]).reshape(-1, 2)
        halves = []
        for left, right in cells:
            middle = (left + right) / 2
            errors[middle] = error(middle)
            near = known[np.argsort(abs(known[:, 0] - middle))[:3]]
            if len(near) == 3 and errors[middle] < np.inf and right - left > 1e-4 * (abs(middle) + 1e-3):
                predicted = np.polynomial.Polynomial.fit(near[:, 0], near[:, 1], 2)(middle)
                if abs(predicted - errors[middle]) > RESOLVED * np.ptp(known[:, 1]) + 1e-13 * errors[middle]:
                    halves += [(left, middle), (middle, right)]
        cells = halves
    return tuple(np.array(sorted(errors.items())).T)


def _valley(error: Error, low: sp.Expr, high: sp.Expr) -> tuple[float, float]:
    """The floor of the deepest valley of a scan, in float64; and the spacing of the scan there."""
    from scipy.optimize import minimize_scalar

    def rough(at: float) -> float:
        try:
            return float(error(sp.Rational(f"{at:.12g}"), 50))
        except DrnError:  # such as a division by a parameter that is 0 at an end
            return np.inf

    places, errors = _scanned(rough, float(low), float(high))
    if not min(errors) < max(errors):
        error((low + high) / 2, 50)  # if the model fails everywhere, this raises the reason
        raise PrecisionError("The error is the same over the whole range, so no value is the best.")
    walls, floors = np.pad(errors, 1, constant_values=np.inf), []
    is_lowest = (errors < walls[:-2]) & (errors <= walls[2:])
    # The lowest sample need not lie in the deepest valley, so every valley nearly as low is followed down.
    is_rival = errors <= errors.min() + 10 * RESOLVED * np.ptp(errors[errors < np.inf])
    for i in np.flatnonzero(is_lowest & is_rival).tolist():
        around = places[max(i - 1, 0)], places[min(i + 1, len(places) - 1)]
        spacing = (around[1] - around[0]) / 2
        floor = minimize_scalar(rough, bounds=around, options={"xatol": 1e-6 * spacing})
        floors.append((*min((floor.fun, floor.x), (errors[i], places[i])), spacing))
    # Of valleys that are equally deep, as mirror images are, the first counts.
    return next(floor for floor in floors if floor[0] <= min(floors)[0] * (1 + 1e-11))[1:]


def least(error: Error, low: sp.Expr, high: sp.Expr, bits: int) -> sp.Expr:
    """Where the error is least, ends included, to `bits` bits.

    Newton's method runs on parabolas through three points, 2^−closeness apart. The last three are a bracket:
    the middle point is the lowest, and all have the same error to the bits asked.

    This is not `numerics.minima.minimum`, which works at one precision. Here each evaluation derives a new
    model at an exact number, so the early steps must be taken at short numbers and in few bits.

    >>> import mpmath
    >>> least(lambda at, bits: mpmath.mpf(1) + at.p / at.q, sp.Integer(2), sp.Integer(3), 20)
    2
    """
    rough, spacing = _valley(error, low, high)
    at, scale, goal = sp.Rational(f"{rough:.12g}"), sp.Rational(f"{spacing:.1g}"), bits + 10

    def exact(place: sp.Expr, closeness: int) -> sp.Rational:
        # Near a minimum, the errors at places that share n bits share 2n bits.
        return _exact(error(place, 2 * min(3 * closeness // 2, goal) + 30))

    for end, inward in ((low, scale), (high, -scale)):
        if abs(at - end) < scale / 10**4:
            if not exact(end, goal) < exact(end + inward / 2**goal, goal):
                raise PrecisionError(
                    "The error is too flat at an end of the range to find its minimum. Change the range."
                )
            return end
    closeness = 17
    for _ in range(STEPS):
        simple = sp.Rational(Fraction(at.p, at.q).limit_denominator(1000))
        if abs(simple - at) < scale / 2**closeness and error(simple, 50) == 0:
            return simple  # an error cannot be below 0
        step = (min(scale, abs(at)) or scale) / 2**closeness
        left, middle, right = (exact(at + k * step, closeness) for k in (-1, 0, 1))
        is_bracket = middle < min(left, right) and max(left, right) - middle < middle / 2**bits
        if closeness == goal and at and is_bracket:
            return at
        if not left + right > 2 * middle:
            break
        move = step * (left - right) / (2 * (left + right - 2 * middle))
        at = sp.Rational(str(sp.N(at + move, int(0.31 * goal) + 8)))
        closeness = min(2 * closeness, goal) if abs(move) < 100 * step else closeness
    raise PrecisionError(
        f"The error is least near {rough:.4g}, but the digits of that place do not settle: it may be "
        "exactly 0, or at a kink. Solve at that value with --param."
    )
