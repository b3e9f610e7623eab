"""Means whose costly functions depend on one field t = a + bξ, by the trapezoid rule on a fixed grid in t.

The functions are tabulated once, for every step of Newton's method and every value of the parameters. Only
the Gaussian weights move, and a recurrence gives those for two products a node.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import sympy as sp

from ..symbolic.integrals import Mean, line
from ..symbolic.symbols import ROUNDING
from . import nodes, trapezoid
from .arithmetic import Arithmetic, Array, Number, floats
from .layout import Layout

FIELD, WEIGHT = sp.Symbol("_field", real=True), sp.Symbol("_weight", positive=True)
SPARE = 32  # bits, since the recurrence loses twice the bits of the number of nodes
NODES_A_BIT = 8  # a longer grid costs more than a chart that crowds its nodes
# The first step in t is this over the bits. It suits Φ and ln Φ, which are analytic within 2.8 of the axis.
FINENESS = 21


class _Formulas(Protocol):
    suits_balls: bool

    def __call__(self, ar: Arithmetic, values: Mapping[sp.Symbol, Number]) -> list[Number]: ...


class _Split(NamedTuple):
    """An integrand as sums and products of ξ, constants and functions of the `FIELD`, which is a + bξ."""

    a: sp.Expr
    b: sp.Expr
    integrand: sp.Expr


def _is_fixed(e: sp.Expr) -> bool:
    return bool(e.free_symbols <= {FIELD, ROUNDING})


def _is_arithmetic(e: sp.Expr, xi: sp.Symbol) -> bool:
    """Whether only sums and products are left to do at a node, once the functions of the field are known."""
    if e == xi or _is_fixed(e) or not e.has(xi, FIELD):
        return True
    is_simple = e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer)
    return is_simple and all(_is_arithmetic(part, xi) for part in e.args)


@functools.lru_cache(maxsize=512)
def _split(mean: Mean) -> _Split | None:
    if not mean.is_whole or mean.chart is not None or mean.args[0].has(Mean):
        return None
    f, xi = mean.args[0], mean.variable
    arguments = (at for call in f.atoms(sp.Function) for at in call.args if at.free_symbols <= f.free_symbols)
    lines = {at: found for at in sp.ordered(set(arguments)) if (found := line(at, xi))}
    if not lines:
        return None
    a, b = next(iter(lines.values()))
    ratios = {at: slope / b for at, (_, slope) in lines.items()}
    if not all(k.is_Rational and sp.expand(lines[at][0] - k * a) == 0 for at, k in ratios.items()):
        return None
    unit = max(map(abs, ratios.values())) * (-1 if b.could_extract_minus_sign() else 1)
    f = f.xreplace({at: k / unit * FIELD for at, k in ratios.items()})
    return _Split(a * unit, b * unit, f) if _is_arithmetic(f, xi) else None


def field_of(mean: Mean) -> tuple[sp.Expr, ...] | None:
    """The a and b of a mean that can be tabulated."""
    return split[:2] if (split := _split(mean)) else None


@dataclass(frozen=True)
class _Table:
    """Functions of the field. Equal tables share their entries."""

    columns: _Formulas
    rounding: Number

    def __call__(self, t: Array, ar: Arithmetic) -> tuple[Array, ...]:
        return tuple(self.columns(ar, {FIELD: t, ROUNDING: ar.number(self.rounding)}))


def _densities(first: Array, step: Array, count: int, ar: Arithmetic) -> Array:
    """φ(first + j·step) for j below `count`. The ratios of neighbours are a geometric sequence."""
    factors = np.empty((len(first), count), object)
    factors[:, 2:] = ar.exp(-step * step)[:, None]
    factors[:, 0], factors[:, 1] = ar.phi(first), ar.exp(-step * (first + step / 2))
    factors[:, 1:] = np.multiply.accumulate(factors[:, 1:], axis=1)
    return np.multiply.accumulate(factors, axis=1)


@dataclass(frozen=True)
class _Grid:
    """For each of the `rows`, the nodes t = start + j·step, for j from 0 to `intervals`."""

    rows: Array
    start: Array
    step: float
    intervals: int

    def terms(self, f: trapezoid.Terms, chosen: Array, level: int, ar: Arithmetic) -> tuple[Array, Array]:
        added = trapezoid.added_nodes(self.start[chosen], self.step, self.intervals, level)
        return f(self.rows[chosen], *added), ar.full(len(chosen), self.step / 2**level)


class TabulatedMeans:
    """Means with the same `field_of`. `compile_means` makes a function of formulas that may hold means."""

    def __init__(
        self, group: Sequence[Mean], compile_means: Callable[[tuple[sp.Expr, ...]], _Formulas]
    ) -> None:
        splits, self._xi = [split for mean in group if (split := _split(mean))], group[0].variable
        columns: dict[sp.Expr, sp.Symbol] = {}

        def named(e: sp.Expr) -> sp.Expr:
            if not e.has(FIELD):
                return e
            if _is_fixed(e):
                return columns.setdefault(e, sp.Symbol(f"_column{len(columns)}"))
            if e.is_Pow:
                return named(e.base) ** e.exp
            fixed, others = sp.sift(e.args, _is_fixed, binary=True)
            return e.func(named(e.func(*fixed)), *map(named, others))

        integrands = tuple(named(split.integrand) * WEIGHT for split in splits)
        self._size, self._symbols = len(group), sp.Tuple(*group).free_symbols
        self._line, self._integrands = compile_means(splits[0][:2]), compile_means(integrands)
        self._columns, self._names = compile_means(tuple(columns)), list(columns.values())
        self.suits_balls = all(f.suits_balls for f in (self._line, self._integrands, self._columns))
        self._needs_xi = any(f.has(self._xi) for f in integrands)

    def __call__(self, ar: Arithmetic, given: Mapping[sp.Symbol, Number], layout: Layout) -> Array:
        """The means, a column for each row of the `layout`; NaN where a grid does not suit them."""
        count, table = len(layout.width), _Table(self._columns, given.get(ROUNDING, 0))
        means = ar.full((self._size, count), "nan")
        with nodes.on_balls(ar, SPARE) as balls:
            values = {symbol: balls.array(given[symbol])[()] for symbol in self._symbols}
            a, b = (balls.full(count, 0) + part for part in self._line(balls, values))

            def at_nodes(rows: Array, start: Array, step: float, size: int) -> Array:
                first, stride = (balls.array(start) - a[rows]) / b[rows], step / b[rows]
                entries = (trapezoid.in_blocks(table, t, step, size, balls) for t in start.tolist())
                inputs = {symbol: v[rows, None] if np.ndim(v) else v for symbol, v in values.items()}
                inputs |= zip(self._names, map(np.concatenate, zip(*entries, strict=True)), strict=True)
                inputs[WEIGHT] = _densities(first, stride, size, balls)
                if self._needs_xi:
                    inputs[self._xi] = first[:, None] + stride[:, None] * np.arange(size).astype(object)
                return np.array(self._integrands(balls, inputs))

            grids = _grids(floats(a), floats(b), layout, ar.bits)
            total, mass, is_truncated = trapezoid.sums(at_nodes, grids, means.shape, ar.bits / 2, balls)
            for row in (row for grid in grids for row in grid.rows if not is_truncated[row]):
                if nodes.narrow(total[:, row], mass[:, row], ar.bits - 16).all():
                    means[:, row] = nodes.ends(total[:, row] / abs(b[row]), ar)
        return means


def _grids(a: Array, b: Array, layout: Layout, bits: int) -> list[_Grid]:
    """Grids over the range of each row. Their steps differ by powers of 2, so that rows share tables."""
    cuts, width, below, above = map(floats, layout)
    longest = math.floor(FINENESS / bits * 2**20) / 2**20
    # On a Gaussian of width w, twice the step h errs by exp(−π²w²/2h²), which must be below 2^(−bits/2).
    steps = longest / 2 ** np.maximum(0, np.ceil(np.log2(longest * math.sqrt(bits) / (3.5 * width * abs(b)))))
    low, high = np.sort([a + b * (cuts[0] - below), a + b * (cuts[-1] + above)], axis=0) / steps
    first = 2 * np.floor(low / 2)
    # A node is a float that must be exact, however often its step is halved.
    suits = (high - first < NODES_A_BIT * bits) & (abs(first) < 2**20) & (steps > 2.0**-200)
    groups = {step: np.flatnonzero(suits & (steps == step)) for step in set(steps[suits].tolist())}
    return [
        _Grid(rows, first[rows] * step, step, 2 * math.ceil((high - first)[rows].max() / 2))
        for step, rows in groups.items()
    ]
