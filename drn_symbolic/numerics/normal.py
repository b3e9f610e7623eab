"""Formulas that hold means over a standard normal, for many values of their symbols at once.

Between its ends an integrand is analytic. `layout` cuts its range, and `trapezoid` sums over the pieces.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from ..symbolic.functions import Phi, outermost, phi
from ..symbolic.integrals import Crossing, Mean
from ..symbolic.symbols import u
from . import nodes, trapezoid
from .arithmetic import Arithmetic, Array, Number, finite
from .crossings import Crossings
from .lambdify import compiled, hoisted
from .layout import Ends, marks
from .tails import faded_at

_SLOPE = sp.Symbol("_slope", positive=True)

Values = Mapping[sp.Symbol, Number]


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
        # Crossings stand at the ends of means, and are found once for all of those.
        turns: dict[sp.Expr, list[Crossing]] = {}
        for turn in sp.ordered(sp.Tuple(*expressions).atoms(Crossing)):
            turns.setdefault(turn.args[0], []).append(turn)
        self._crossings = [(Crossings(own), [sp.Dummy(real=True) for _ in own]) for own in turns.values()]
        found = (name for _, own in self._crossings for name in own)
        named = dict(zip(itertools.chain(*turns.values()), found, strict=True))
        expressions = tuple(e.xreplace(named) for e in expressions)
        groups: dict[tuple[sp.Basic, ...], list[Mean]] = {}
        for node in dict.fromkeys(node for e in expressions for node in outermost(e, Mean)):
            groups.setdefault((node.variable, _unit(node), *node.args[1:]), []).append(node)
        self._passes = [_Pass(group) for group in groups.values()]
        every = (node for group in groups.values() for node in group)
        names = {node: sp.Symbol(f"_mean{i}") for i, node in enumerate(every)}
        self._outer = compiled(
            (*self.symbols, *names.values()), tuple(e.xreplace(names) for e in expressions)
        )
        self.suits_balls = not (turns or groups) and nodes.suit_balls(self._outer.calls)

    def __call__(self, ar: Arithmetic, values: Values) -> list[Number]:
        for find, names in self._crossings:
            values = {**values, **dict(zip(names, find(ar, values), strict=True))}
        means = [mean for each in self._passes for mean in each(ar, values)]
        return self._outer(ar, *(values[symbol] for symbol in self.symbols), *means)


means = functools.lru_cache(maxsize=512)(Means)


def _unit(mean: Mean) -> sp.Expr:
    """b, if Φ stands only as Φ(±bξ). Over bξ, the nodes' values of Φ do not depend on the parameters."""
    slopes = {abs(f.args[0] / mean.variable) for f in mean.args[0].atoms(Phi)}
    if len(slopes) == 1 and mean.is_whole and mean.chart is None:
        (b,) = slopes
        if b.is_positive and b.free_symbols <= mean.free_symbols:
            return b
    return sp.S.One


class _Pass:
    """Means with the same ends and chart. With a chart the integral is over u, so no node needs a root."""

    def __init__(self, group: Sequence[Mean]) -> None:
        first, every = group[0], sp.Tuple(*(node.args[0] for node in group))
        xi, chart, unit = first.variable, first.chart, _unit(first)
        self._symbols = tuple(sorted(sp.Tuple(*group).free_symbols, key=str))
        self._variable, self._size = xi if chart is None else u, len(group)
        self._is_open = first.ends[0].is_infinite, first.ends[1].is_infinite
        self._scales = means((*first.ends, *(e * unit for mark in marks(every, xi) for e in mark)))
        self._chart = None if chart is None else means((chart, chart.diff(u), 1 / chart.as_independent(u)[0]))
        place = xi / unit if chart is None else chart
        weighted = ((f * phi(xi) * place.diff(self._variable)).xreplace({xi: place}) for f in every)
        self._integrands = means(tuple(hoisted(_spelt_out(f), self._variable) * _SLOPE for f in weighted))

    def __call__(self, ar: Arithmetic, values: Values) -> list[Number]:
        shapes = {getattr(values[symbol], "shape", ()) for symbol in self._symbols} - {()}
        shape = np.broadcast_shapes(*shapes) if len(shapes) != 1 else min(shapes)
        flat = {s: _flat(values[s], shape) for s in self._symbols}
        scales = ar.full((len(found := self._scales(ar, flat)), math.prod(shape)), 0)
        for i, scale in enumerate(found):
            scales[i] += scale
        total = ar.full((self._size, scales.shape[1]), "nan")
        (rows,) = (finite(scales[2]) & (scales[3] > 0) & (scales[0] <= scales[1])).nonzero()
        for stretch in (1, 2, 4, 16):  # where the integrand has not faded at the ends, look further
            if not rows.size:
                break
            total[:, rows], is_cut = self._stretched(stretch, scales[:, rows], _rows(flat, rows), ar)
            rows = rows[is_cut]
        total[:, rows] = ar.number("nan")
        return [row.reshape(shape)[()] for row in total]

    def _stretched(self, stretch: int, scales: Array, values: Values, ar: Arithmetic) -> tuple[Array, Array]:
        """The integrals, and the rows whose integrand had not faded where it was cut off."""
        chart = self._chart
        position = None if chart is None else lambda at: chart(ar, {**values, u: at})
        ends = Ends(scales[0], scales[1], self._is_open, position)
        reach = stretch * faded_at(ar.bits + 12)
        pieces = list(trapezoid.parts(ends.layout(scales[2::2], scales[3::2], reach, ar), stretch, ar))

        def sums(ar: Arithmetic, values: Values) -> tuple[Array, Array, Array]:
            def terms(rows: Array, at: Array, slope: Array) -> Array:
                inputs = _rows(values, (rows, None)) | {self._variable: at, _SLOPE: slope}
                return np.array(np.broadcast_arrays(at, *self._integrands(ar, inputs))[1:])

            return trapezoid.sums(terms, pieces, (self._size, scales.shape[1]), ar)

        if not ar.is_float and self._integrands.suits_balls:
            with nodes.on_balls(ar) as balls:
                total, mass, is_cut = sums(balls, {s: balls.array(v)[()] for s, v in values.items()})
                if nodes.are_narrow(total[:, ~is_cut], mass[:, ~is_cut], ar.bits - 16):
                    return nodes.ends(total, ar), is_cut
        return sums(ar, values)[::2]


def _flat(value: Number, shape: tuple[int, ...]) -> Number:
    own = getattr(value, "shape", ())
    return (value if own == shape else np.broadcast_to(value, shape)).ravel() if own else value


def _rows(values: Values, rows: Array | tuple[Array, None]) -> dict[sp.Symbol, Number]:
    return {symbol: value[rows] if getattr(value, "ndim", 0) else value for symbol, value in values.items()}


def _spelt_out(e: sp.Expr) -> sp.Expr:
    """φ as an exponential, so that a product of several is one call."""

    def joined(*factors: sp.Expr) -> sp.Expr:
        powers, others = sp.sift(factors, lambda f: isinstance(f, sp.exp), binary=True)
        return sp.Mul(*others, sp.exp(sp.Add(*(power.exp for power in powers))))

    return e.replace(phi, lambda at: phi(at).plain()).replace(sp.Mul, joined)
