"""Where a sum of smooth steps changes sign, for many values of its symbols at once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy as sp

from .arithmetic import Arithmetic, Array, Number
from .lambdify import compiled

AROUND = np.linspace(-6, 6, 25) + 1 / 64  # where a step is sampled, in its widths


def _roots(f: Callable[[Array], Array], grid: Array, count: int, ar: Arithmetic) -> Array:
    """The first `count` sign changes along each row of the grid. The last one stands for those that lack."""
    above = f(grid) > 0
    changes = above[:, 1:] != above[:, :-1]
    found, rows = changes.sum(axis=1), np.arange(len(grid))[:, None]
    order = np.argsort(~changes, axis=1, kind="stable")
    cells = order[rows, np.minimum(np.arange(count), np.maximum(found, 1)[:, None] - 1)]
    low, high = grid[rows, cells], grid[rows, cells + 1]
    # What is integrated up to a crossing is stationary in it, so half the bits are enough.
    for _ in range(ar.bits // 2 + 8):
        middle = (low + high) / 2
        is_before = (f(middle) > 0) == above[rows, cells]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return low


def crossings(
    h: sp.Expr,
    variable: sp.Symbol,
    steps: Sequence[tuple[sp.Expr, sp.Expr]],
    values: Mapping[sp.Symbol, Number],
    ar: Arithmetic,
) -> Array:
    """The zeros of h in order, a row for each of the `values` and a column for each step (centre, width).

    The extrema of h join the grid, so that two zeros are told apart however near they lie.
    """
    symbols = tuple(values)
    columns = [np.reshape(values[symbol], (-1, 1)) for symbol in symbols]
    places = compiled(symbols, tuple(e for step in steps for e in step))(ar, *columns)
    zeros = 0 * np.broadcast_arrays(*columns)[0]
    grid = np.hstack(
        [c + w * ar.array(AROUND) + zeros for c, w in zip(places[::2], places[1::2], strict=True)]
    )

    def function(e: sp.Expr) -> Callable[[Array], Array]:
        return lambda at: compiled((*symbols, variable), (e,))(ar, *columns, at)[0]

    turns = _roots(function(h.diff(variable)), np.sort(grid), len(steps), ar)
    return _roots(function(h), np.sort(np.hstack([grid, turns])), len(steps), ar)
