"""Local minima of functions whose derivative has no formula, to any precision. SciPy has only float64."""

from collections.abc import Callable, Sequence

from .arithmetic import Arithmetic, Array, Number
from .roots import Root, newton

Samples = Callable[[Array, Sequence[Number], Array], Array]


def minimum(f: Samples, guess: Root, h: Number, ar: Arithmetic, goal: float, steps: int = 40) -> Root:
    """The minimum near each row of `guess`, by Newton's method on f′(x) ≈ (f(x + h) − f(x − h))/2h.

    `f(x, offsets, rows)` gives the functions of those rows at x + offset, in a row for each offset. Only the
    differences within one call count. The search ends with a step below 2^−goal; 0 asks for all the bits.

    >>> import numpy as np
    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> from drn_symbolic.numerics.roots import start
    >>> with float64() as ar:
    ...     guess = start(ar.array([[1]]), ar)
    ...     minimum(lambda x, d, _: np.cos(np.add.outer(d, x)), guess, 1e-5, ar, 30).at.round(8).tolist()
    [[3.14159265]]
    """

    def slope(x: Array, rows: Array) -> Array:
        left, right = f(x[:, 0], (-h, h), rows)
        return (right - left)[:, None] / (2 * h)

    def curvature(x: Array, rows: Array) -> Array:
        # A second difference loses more to rounding, so its step is longer. Its modulus keeps steps downhill.
        left, middle, right = f(x[:, 0], (-64 * h, 0, 64 * h), rows)
        return abs((left - middle) + (right - middle))[:, None, None] / (64 * h) ** 2

    return newton(slope, guess, ar, curvature, goal, steps)
