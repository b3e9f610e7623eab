"""Formulas that hold means over a standard normal, for many values of their symbols at once.

Between its ends an integrand is analytic. `layout` cuts its range, and `trapezoid` sums over the pieces. In
many digits two forms have a quicker way, in `skewed` and `tabulated`, which may each pass a row back.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sympy as sp

from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import Crossing, EvenMean, Mean, merged
from ..symbolic.lock import lazy
from ..symbolic.symbols import ONE, u
from . import nodes, trapezoid
from .arithmetic import Arithmetic, Array, Number, finite, float64, floats
from .crossings import Crossings
from .lambdify import compiled_around, hoisted
from .layout import Ends, Layout, marks
from .skewed import Skewed
from .tabulated import TabulatedMeans, field_of
from .tails import faded_at

FEW_ROWS = 3
_SLOPE = sp.Symbol("_slope", positive=True)

RowValues = Mapping[sp.Symbol, Number]  # for each symbol a number, or an array with a value for each row


class Means:
    """Several formulas as one function of their `symbols`. Means over the same range share one pass.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> from drn_symbolic.symbolic.symbols import m, xi
    >>> with float64() as ar:
    ...     Means((Mean(xi, m, sp.oo),))(ar, {m: np.array([0.0, 1.0])})[0].round(12).tolist()
    [0.398942280401, 0.241970724519]
    """

    def __init__(self, expressions: tuple[sp.Expr, ...]) -> None:
        self.symbols = tuple(sorted(sp.Tuple(*expressions).free_symbols, key=str))
        # Crossings stand at the ends of means, and are found once for all the means.
        names = {node: sp.Dummy(real=True) for node in sp.ordered(sp.Tuple(*expressions).atoms(Crossing))}
        by_function = sp.sift(names, lambda node: node.args[0]).values()
        self._crossings = [(Crossings(group), [names[node] for node in group]) for group in by_function]
        expressions = tuple(merged(e.xreplace(names)) for e in expressions)
        groups, self._outer = compiled_around(
            self.symbols, expressions, Mean, lambda node: (node.variable, field_of(node), *node.args[1:])
        )
        self._groups, self._passes = groups, list(map(_Pass, groups))
        self._inner = tuple(sorted(sp.Tuple(*itertools.chain(*groups)).free_symbols, key=str))
        self.suits_balls = not (names or groups) and nodes.suit_balls(self._outer.calls)

    @lazy
    def _skewed(self) -> Skewed:
        return Skewed(self._groups)

    def _means(self, ar: Arithmetic, values: RowValues) -> Iterator[Number]:
        shapes = {getattr(values[symbol], "shape", ()) for symbol in self._inner} - {()}
        shape = np.broadcast_shapes(*shapes) if len(shapes) != 1 else min(shapes)
        flat, count = {s: _flat(values[s], shape) for s in self._inner}, math.prod(shape)
        closed = self._skewed(ar, flat, count) if ar.kind == "mpfr" else {}
        for group, integrate in zip(self._groups, self._passes, strict=True):
            if group[0] not in closed:
                total = integrate(ar, flat, count)
            elif (rows := _unsolved(total := np.array([closed[mean] for mean in group]))).size:
                total[:, rows] = integrate(ar, _rows(flat, rows), rows.size)
            yield from (row.reshape(shape)[()] for row in total)

    def __call__(self, ar: Arithmetic, values: RowValues) -> list[Number]:
        for find, names in self._crossings:
            values = {**values, **dict(zip(names, find(ar, values), strict=True))}
        means = self._means(ar, values) if self._passes else ()
        return self._outer(ar, *(values[symbol] for symbol in self.symbols), *means)


means = functools.lru_cache(maxsize=512)(Means)


def _unit(mean: Mean) -> sp.Expr:
    """b for a mean of Φ(±bξ) and the like, and else 1. Nodes in bξ stay in place, so Φ is computed once."""
    a, b = field_of(mean) or (None, ONE)
    return b if a == 0 and b.is_positive and mean.has(Phi) else ONE


class _Pass:
    """Means with the same ends and chart. With a chart the integral is over u, so no node needs a root."""

    def __init__(self, group: Sequence[Mean]) -> None:
        first, integrands = group[0], sp.Tuple(*(node.args[0] for node in group))
        xi, chart, self._group = first.variable, first.chart, group
        self._unit = unit = _unit(first)
        self._is_even = all(isinstance(mean, EvenMean) for mean in group)
        self._symbols = tuple(sorted(sp.Tuple(*group).free_symbols, key=str))
        self._variable, self._size = xi if chart is None else u, len(group)
        self._is_open = first.ends[0].is_infinite, first.ends[1].is_infinite
        # The scales are the two ends, and then a centre and a width for each mark, the bulk first.
        self._scales = means((*first.ends, *(e * unit for mark in marks(integrands, xi) for e in mark)))
        self._chart = None if chart is None else means((chart, chart.diff(u), 1 / chart.as_independent(u)[0]))
        place = xi / unit if chart is None else chart
        weighted = ((f * phi(xi) * place.diff(self._variable)).xreplace({xi: place}) for f in integrands)
        self._integrands = means(tuple(hoisted(_spelt_out(f), self._variable) * _SLOPE for f in weighted))

    @lazy
    def _tabulated(self) -> TabulatedMeans | None:
        table = TabulatedMeans(self._group, means) if field_of(self._group[0]) else None
        return table if table and table.suits_balls else None

    def __call__(self, ar: Arithmetic, values: RowValues, count: int) -> Array:
        """The means by the trapezoid rule, a column for each row."""
        flat = {symbol: values[symbol] for symbol in self._symbols}
        zeros, total = ar.full(count, 0), ar.full((self._size, count), "nan")
        scales = np.array([zeros + scale for scale in self._scales(ar, flat)])
        (rows,) = (finite(scales[2]) & (scales[3] > 0) & (scales[0] <= scales[1])).nonzero()
        # A grid has twice the nodes of a chart. Where those stay put too, only several rows repay it.
        if ar.kind == "mpfr" and rows.size > (0 if self._unit == 1 else FEW_ROWS) and self._tabulated:
            given = _rows(flat, rows)
            in_xi = np.concatenate([scales[:2, rows], scales[2:, rows] / means((self._unit,))(ar, given)[0]])
            total[:, rows] = self._tabulated(ar, given, self._layout(ar.bits, 1, in_xi, given, ar))
            rows = rows[_unsolved(total[:, rows])]
        for stretch in (1, 2, 4, 16):  # where the integrand has not faded at the ends, look further
            if not rows.size:
                break
            total[:, rows], is_truncated = self._stretched(stretch, scales[:, rows], _rows(flat, rows), ar)
            rows = rows[is_truncated]
        total[:, rows] = ar.number("nan")
        return total

    def _layout(self, bits: int, stretch: int, scales: Array, values: RowValues, ar: Arithmetic) -> Layout:
        """Where there is no end, any cuts will do. So float64 places them, if it can see every feature."""
        chart = self._chart
        values = {symbol: values[symbol] for symbol in (chart.symbols if chart else ()) if symbol != u}
        if not ar.is_float and all(self._is_open) and _suits_floats(scales[3::2], *values.values()):
            with float64() as fast:
                given = {symbol: floats(value) for symbol, value in values.items()}
                rough = self._layout(bits, stretch, floats(scales), given, fast)
            if (abs(rough.cuts) < rough.width * 2**30).all() and finite(np.array(rough[2:])).all():
                return Layout(*map(ar.array, rough))
        position = None if chart is None else lambda at: chart(ar, {**values, u: at})
        ends = Ends(scales[0], scales[1], self._is_open, position)
        return ends.layout(scales[2::2], scales[3::2], stretch * faded_at(bits + 12), ar)

    def _stretched(
        self, stretch: int, scales: Array, values: RowValues, ar: Arithmetic, may_pack: bool = True
    ) -> tuple[Array, Array]:
        """The integrals, and the rows whose integrand had not faded where it was cut off.

        Many nodes are first tried as a Multiword. A row whose ball swells goes on to Arb, and then to `ar`.
        """
        pieces = list(trapezoid.parts(self._layout(ar.bits, stretch, scales, values, ar), stretch, ar))
        count = scales.shape[1]
        if not ar.is_float and self._integrands.suits_balls:
            is_packed = may_pack and nodes.repay_packing(sum(part.size for part in pieces), ar)
            with nodes.on_balls(ar, is_packed=is_packed) as balls:
                given = {symbol: balls.array(value)[()] for symbol, value in values.items()}
                total, mass, is_truncated = self._sums(pieces, given, count, balls)
                is_good = is_truncated | nodes.narrow(total, mass, ar.bits - 16).all(axis=0)
                total, rows = nodes.ends(total, ar), np.flatnonzero(~is_good)
            if rows.size and is_packed:
                again = self._stretched(stretch, scales[:, rows], _rows(values, rows), ar, may_pack=False)
                total[:, rows], is_truncated[rows] = again
            if is_packed or not rows.size:
                return total, is_truncated
        total, _, is_truncated = self._sums(pieces, values, count, ar)
        return total, is_truncated

    def _sums(
        self, pieces: Sequence[trapezoid.Part], values: RowValues, count: int, ar: Arithmetic
    ) -> tuple[Array, Array, Array]:
        def terms(rows: Array, at: Array, slope: Array) -> Array:
            half = _mirrored(at, ar) if self._is_even else 0
            at, slope = at[:, half:], slope[..., half:]
            inputs = _rows(values, (rows, None)) | {self._variable: at, _SLOPE: slope}
            found = np.stack(np.broadcast_arrays(at, *self._integrands(ar, inputs))[1:])
            return np.concatenate([found[:, :, : -half - 1 : -1], found], axis=2) if half else found

        # Halving the step squares the error, so agreement to half the bits makes the finer sum exact.
        return trapezoid.sums(terms, pieces, (self._size, count), 0.5 * ar.bits + 6 * ar.is_float, ar)


def _mirrored(at: Array, ar: Arithmetic) -> int:
    """How many of each row's first nodes are mirror images of its last: half of them, or none."""
    return at.shape[1] // 2 if (abs(at + at[:, ::-1]) <= abs(at) * ar.tiny(ar.bits - 4)).all() else 0


def _suits_floats(widths: Array, *values: Number) -> bool:
    """Whether float64 can hold the `values` of a chart, and features of these widths."""
    sizes = (np.where(v == 0, 1, abs(floats(v))) for v in (widths[0], np.minimum(widths, 1), *values))
    return all(((size > 1e-50) & (size < 1e50)).all() for size in sizes)


def _unsolved(total: Array) -> Array:
    return np.flatnonzero(~finite(total).all(axis=0))


def _flat(value: Number, shape: tuple[int, ...]) -> Number:
    given = getattr(value, "shape", ())
    return (value if given == shape else np.broadcast_to(value, shape)).ravel() if given else value


def _rows(values: RowValues, rows: Array | tuple[Array, None]) -> dict[sp.Symbol, Number]:
    return {symbol: value[rows] if getattr(value, "ndim", 0) else value for symbol, value in values.items()}


def _spelt_out(e: sp.Expr) -> sp.Expr:
    """`e` with φ as an exponential, so that a product of several densities costs one call of exp."""

    def joined(*factors: sp.Expr) -> sp.Expr:
        powers, others = sp.sift(factors, lambda f: isinstance(f, sp.exp), binary=True)
        return sp.Mul(*others, sp.exp(sp.Add(*(power.exp for power in powers))))

    return e.replace(phi, lambda at: phi(at).plain()).replace(sp.Mul, joined)
