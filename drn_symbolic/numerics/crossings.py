"""Where a sum of smooth steps changes sign, for many values of its symbols at once."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy as sp

from ..symbolic.integrals import Crossing
from .arithmetic import Arithmetic, Array, Number
from .brackets import bisected
from .lambdify import compiled
from .layout import marks

AROUND = np.linspace(-6, 6, 25) + 1 / 64  # where a step is sampled, in its widths


def _roots(f: Callable[[Array], Array], grid: Array, count: int, ar: Arithmetic) -> Array:
    """The first `count` sign changes along each row of the grid. A row with fewer repeats its last."""
    above = f(grid) > 0
    changes = above[:, 1:] != above[:, :-1]
    counts, rows = changes.sum(axis=1), np.arange(len(grid))[:, None]
    order = np.argsort(~changes, axis=1, kind="stable")
    cells = order[rows, np.minimum(np.arange(count), np.maximum(counts, 1)[:, None] - 1)]
    low, high = grid[rows, cells], grid[rows, cells + 1]
    # What is integrated up to a crossing is stationary in it, so half the bits are enough.
    return bisected(lambda at: (f(at) > 0) == above[rows, cells], low, high, ar.bits // 2 + 8)


class Crossings:
    """The zeros of one function h, in order. Its extrema join the grid, so that near zeros are told apart."""

    def __init__(self, nodes: Sequence[Crossing]) -> None:
        h, xi = nodes[0].args[0], Crossing.variable
        self._indices = [int(node.args[1]) for node in nodes]
        self._symbols = tuple(sorted(h.free_symbols - {xi}, key=str))
        self._steps = compiled(self._symbols, tuple(e for step in marks(sp.Tuple(h), xi)[1:] for e in step))
        self._h, self._slope = (compiled((*self._symbols, xi), (e,)) for e in (h, h.diff(xi)))

    def __call__(self, ar: Arithmetic, values: Mapping[sp.Symbol, Number]) -> list[Number]:
        shape = np.broadcast_shapes(*(np.shape(values[symbol]) for symbol in self._symbols))
        columns = [np.reshape(values[symbol], (-1, 1)) for symbol in self._symbols]
        places, blank = self._steps(ar, *columns), 0 * np.broadcast_arrays(*columns)[0]
        steps = list(zip(places[::2], places[1::2], strict=True))
        grid = np.sort(np.hstack([centre + width * ar.array(AROUND) + blank for centre, width in steps]))
        extrema = _roots(lambda at: self._slope(ar, *columns, at)[0], grid, len(steps), ar)
        grid = np.sort(np.hstack([grid, extrema]))
        zeros = _roots(lambda at: self._h(ar, *columns, at)[0], grid, len(steps), ar)
        return [zeros[:, i].reshape(shape)[()] for i in self._indices]
