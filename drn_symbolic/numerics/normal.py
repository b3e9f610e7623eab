"""Formulas that hold means over a standard normal, for many values of their symbols at once.

Between its ends an integrand is analytic. Its range is cut where it has a feature far from the others, and
each piece is refined until leaving out every other node no longer matters.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sympy as sp

from ..notation.functions import Crossing, LogCosh, Mass, Mean, Odds, Phi, Sigmoid, Softplus, outermost, phi
from ..notation.symbols import u
from .arithmetic import Arithmetic, Array, Number, finite, floats
from .crossings import crossings
from .lambdify import compiled
from .pieces import Chart, Line, Ray, Segment

MAX_DOUBLINGS = 8
APART = 8  # features further apart than this many widths get pieces of their own
# These bend where an argument is near 0.
_STEPS = (Phi, phi, Mass, Odds, Sigmoid, Softplus, LogCosh, sp.tanh, sp.erf, sp.erfc, sp.cosh, sp.atan)

Values = Mapping[sp.Symbol, Number]


class _Crossings:
    """The crossings of one function."""

    def __init__(self, nodes: Sequence[Crossing]) -> None:
        self._h, self._indices = nodes[0].args[0], [int(node.args[1]) for node in nodes]
        self._steps = marks(sp.Tuple(self._h), Crossing.variable)[1:]

    def __call__(self, ar: Arithmetic, values: Values) -> list[Number]:
        own = {
            symbol: values[symbol] for symbol in sorted(self._h.free_symbols - {Crossing.variable}, key=str)
        }
        shape = np.broadcast_shapes(*map(np.shape, own.values()))
        found = crossings(self._h, Crossing.variable, self._steps, own, ar)
        return [found[:, i].reshape(shape)[()] for i in self._indices]


class Means:
    """Several formulas as one function of their `symbols`. Means over the same range share one pass.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> from drn_symbolic.notation.symbols import m, xi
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
        self._crossings = [(_Crossings(own), [sp.Dummy(real=True) for _ in own]) for own in turns.values()]
        found = (name for _, own in self._crossings for name in own)
        named = dict(zip(itertools.chain(*turns.values()), found, strict=True))
        expressions = tuple(e.xreplace(named) for e in expressions)
        groups: dict[tuple[sp.Basic, ...], list[Mean]] = {}
        for node in dict.fromkeys(node for e in expressions for node in outermost(e, Mean)):
            groups.setdefault((node.variable, *node.args[1:]), []).append(node)
        self._passes = [_Pass(nodes) for nodes in groups.values()]
        nodes = (node for group in groups.values() for node in group)
        names = {node: sp.Symbol(f"_mean{i}") for i, node in enumerate(nodes)}
        self._outer = compiled(
            (*self.symbols, *names.values()), tuple(e.xreplace(names) for e in expressions)
        )

    def __call__(self, ar: Arithmetic, values: Values) -> list[Number]:
        for find, names in self._crossings:
            values = {**values, **dict(zip(names, find(ar, values), strict=True))}
        means = [mean for each in self._passes for mean in each(ar, values)]
        return self._outer(ar, *(values[symbol] for symbol in self.symbols), *means)


means = functools.lru_cache(maxsize=512)(Means)


class _Pass:
    """Means with the same ends and chart. With a chart the integral is over u, so no node needs a root."""

    def __init__(self, nodes: Sequence[Mean]) -> None:
        first, every = nodes[0], sp.Tuple(*(node.args[0] for node in nodes))
        xi, chart = first.variable, first.chart
        self._symbols = tuple(sorted(sp.Tuple(*nodes).free_symbols, key=str))
        self._variable, self._is_open = xi if chart is None else u, [end.is_infinite for end in first.ends]
        self._scales = means((*first.ends, *(e for mark in marks(every, xi) for e in mark)))
        weighted = [f * phi(xi) for f in every]
        self._chart = None if chart is None else means((chart, chart.diff(u), 1 / chart.as_independent(u)[0]))
        if chart is not None:
            weighted = [(f * chart.diff(u)).xreplace({xi: chart}) for f in weighted]
        self._size, self._integrands = len(nodes), means(tuple(map(_spelt_out, weighted)))

    def __call__(self, ar: Arithmetic, values: Values) -> list[Number]:
        shape = np.broadcast_shapes(*(np.shape(values[symbol]) for symbol in self._symbols))
        count = math.prod(shape)
        flat = {s: np.broadcast_to(v, shape).ravel() if np.ndim(v := values[s]) else v for s in self._symbols}
        low, high, *scales = (e + ar.full(count, 0) for e in self._scales(ar, flat))
        centres, widths = np.array(scales[0::2]), np.array(scales[1::2])
        total = ar.full((self._size, count), "nan")
        rows = np.flatnonzero(finite(centres[0]) & (widths[0] > 0) & (low <= high))
        for stretch in (1, 2, 4, 16):  # where the integrand has not faded at the ends, look further
            if not rows.size:
                break
            some = _rows(flat, rows)
            reach = stretch * math.sqrt(1.39 * (ar.bits + 12))  # φ has fallen by 2^bits
            layout = self._layout(low[rows], high[rows], centres[:, rows], widths[:, rows], reach, some, ar)
            total[:, rows], is_cut = self._integrate(list(_pieces(*layout, stretch, ar)), some, len(rows), ar)
            rows = rows[is_cut]
        return [row.reshape(shape)[()] for row in total]

    def _layout(
        self,
        low: Array,
        high: Array,
        centres: Array,
        widths: Array,
        reach: float,
        values: Values,
        ar: Arithmetic,
    ) -> tuple[Array, Array, list[Array | None]]:
        """The points at which to cut, the finest scale at them, and how far each infinite end is followed."""
        bulk, spread, usable = centres[0], widths[0] * reach, finite(centres) & (widths > 0) & finite(widths)
        centres, widths = np.where(usable, centres, bulk), np.where(usable, widths, widths[0])
        centres = np.minimum(np.maximum(centres, bulk - 2 * spread), bulk + 2 * spread)
        ends = [end for end, is_open in zip((low, high), self._is_open, strict=True) if not is_open]
        if self._chart:
            reached = np.vstack([centres, *(self._chart(ar, {**values, u: end})[0] for end in ends)])
            goals = np.vstack([centres, reached.min(axis=0) - spread, reached.max(axis=0) + spread])
            found, slopes = self._inverse(
                goals, np.vstack([widths / 8, spread / 50, spread / 50]), low, high, values, ar
            )
            far, own = found[-2:], ar.full((1, len(low)), 1)  # a loss bends within about 1 of u = 0
            centres = np.vstack([found[:-2], np.minimum(np.maximum(0 * own, far[0]), far[1])])
            widths = np.vstack([widths / slopes[:-2], own])
        else:
            nearest = np.minimum(np.maximum(bulk, low), high)  # where the range has its mass
            ends = [np.minimum(np.maximum(end, nearest - 2 * spread), nearest + 2 * spread) for end in ends]
            widths[0] = widths[0] / (1 + abs(nearest - bulk) / widths[0] / 4)  # a tail falls more steeply
            far = (
                np.minimum(nearest, centres.min(axis=0)) - spread,
                np.maximum(nearest, centres.max(axis=0)) + spread,
            )
        centres = np.minimum(np.maximum(centres, low), high)
        near = 2 if ends else APART
        points = ends or [centres[np.argmin(widths, axis=0), np.arange(len(low))]]
        for centre, width in zip(centres, widths, strict=True):
            for point in points:
                centre = np.where(abs(centre - point) < near * width, point, centre)
            points.append(centre)
        cuts = np.sort(np.array(points), axis=0)
        lengths = (np.maximum(n, widths[0]) for n in (cuts[0] - far[0], far[1] - cuts[-1]))
        width = 1 / ar.sqrt((1 / widths**2).sum(axis=0))
        return (
            cuts,
            width,
            [n if is_open else None for n, is_open in zip(lengths, self._is_open, strict=True)],
        )

    def _inverse(
        self, goals: Array, slack: Array, low: Array, high: Array, values: Values, ar: Arithmetic
    ) -> tuple[Array, Array]:
        """The u at which ξ is within `slack` of each goal, and dξ/du there: Newton's method in a bracket."""
        assert self._chart is not None
        at, last = np.minimum(np.maximum(0 * goals, low), high), 0 * goals
        for step in range(200):
            position, slope, stretch = self._chart(ar, {**values, u: at})
            slope, miss = np.where(finite(slope), slope, 1 / stretch), position - goals
            if not step:  # dξ/du is at least 1/stretch
                low, high = (
                    np.maximum(low, at - abs(miss) * stretch),
                    np.minimum(high, at + abs(miss) * stretch),
                )
            low, high = np.where(miss < 0, at, low), np.where(miss > 0, at, high)
            move = miss / slope
            if not (going := (abs(miss) > slack) & (high > low)).any():
                break
            is_quick = (at - move > low) & (at - move < high) & ((abs(move) < last / 2) | (not step))
            following = np.where(is_quick, at - move, ar.sinh((ar.asinh(low) + ar.asinh(high)) / 2))
            at, last = np.where(going, following, at), abs(following - at)
        return at, slope

    def _integrate(
        self, parts: list["_Part"], values: Values, count: int, ar: Arithmetic
    ) -> tuple[Array, Array]:
        """The integrals, and the rows whose integrand had not faded where it was cut off."""

        def terms(part: _Part, some: Array, offsets: Array) -> Array:
            at, slope = part.node(some, offsets, ar)
            inputs = {s: v[:, None] if np.ndim(v) else v for s, v in _rows(values, part.rows[some]).items()}
            return np.array([f * slope for f in self._integrands(ar, {**inputs, self._variable: at})])

        mass, total = ar.full((2, self._size, count), 0)
        mass += ar.tiny(960 if ar.is_float else 2**29)  # below this, numbers underflow
        firsts = [terms(part, np.arange(len(part.rows)), np.arange(part.count + 1)) for part in parts]
        for part, first in zip(parts, firsts, strict=True):
            np.add.at(mass.T, part.rows, (abs(first).sum(axis=2) * part.step).T)
        is_cut = np.zeros(count, bool)
        # Halving the step squares the error, so a change this small means that the new sum is exact.
        tolerance = ar.tiny(0.5 * ar.bits + (6 if ar.is_float else 0))
        for part, first in zip(parts, firsts, strict=True):
            is_loud = abs(first[:, :, [0, -1]]).sum(axis=2) * part.step > mass[:, part.rows] * ar.tiny(
                ar.bits - 4
            )
            is_cut[part.rows[is_loud.any(axis=0)]] = True
            sums, some = first.sum(axis=2) * part.step, np.flatnonzero(~is_cut[part.rows])
            for level in range(1, MAX_DOUBLINGS + 1):
                if not some.size:
                    break
                offsets = np.arange(1, part.count << level, 2) / 2**level
                finer = sums[:, some] / 2 + terms(part, some, offsets).sum(axis=2) * (
                    part.step[some] / 2**level
                )
                change = abs(finer - sums[:, some])
                rough = (
                    change > tolerance * np.maximum(abs(finer), mass[:, part.rows[some]] / 4**level)
                ).any(axis=0)
                sums[:, some], some = finer, some[rough]
            sums[:, some] = ar.number("nan")
            np.add.at(total.T, part.rows, sums.T)
        total[:, is_cut] = ar.number("nan")
        return total, is_cut


class _Part:
    """One piece for each of some rows, with `count` steps from t = `start` to t = `stop`."""

    def __init__(
        self, piece: Chart, rows: Array, start: Array, stop: Array, count: int, ar: Arithmetic
    ) -> None:
        self.piece, self.rows, self.count = piece, rows, count
        # Short binary fractions make every t exact, and let rows share their nodes.
        self._start, self._step = (
            np.floor(start * 16) / 16,
            np.ceil((stop - start + 1 / 16) / count * 2048) / 2048,
        )
        self._is_shared = not (np.ptp(self._start) or np.ptp(self._step))
        self.step = ar.array(self._step)

    def node(self, some: Array, offsets: Array, ar: Arithmetic) -> tuple[Array, Array]:
        own = some[:1] if self._is_shared else some
        t = ar.array(self._start[own, None] + self._step[own, None] * offsets)
        return type(self.piece)(*(field[some, None] for field in vars(self.piece).values())).node(t, ar)


def _pieces(
    cuts: Array, width: Array, lengths: list[Array | None], stretch: int, ar: Arithmetic
) -> Iterator[_Part]:
    """A line where there is one cut and no end; else a segment between each two cuts, and rays."""

    def log(ratio: Array) -> Array:
        return np.nan_to_num(floats(ar.log(1 + ratio)), posinf=0)

    depth = 0.7 * stretch * (ar.bits + 8)  # how near an end the nodes come, as a logarithm
    below, above = lengths
    is_line = (cuts[0] == cuts[-1]) & (below is not None and above is not None)
    if (rows := np.flatnonzero(is_line)).size and below is not None and above is not None:
        start, stop = (log(2 * length[rows] / (3 * width[rows])) for length in (below, above))
        yield _Part(Line(cuts[0, rows], 3 * width[rows]), rows, -start, stop, int(0.44 * ar.bits) + 4, ar)
    for side, cut, length in ((-1, cuts[0], below), (1, cuts[-1], above)):
        if length is not None and (rows := np.flatnonzero(~is_line)).size:
            stop = log(length[rows] / width[rows] + 1) + 0.2
            start = 0 * stop - math.log(depth)
            yield _Part(Ray(cut[rows], side * width[rows]), rows, start, stop, int(0.6 * ar.bits) + 4, ar)
    index, rows = np.nonzero(cuts[1:] > cuts[:-1])
    if rows.size:
        low, high = cuts[index, rows], cuts[index + 1, rows]
        span = np.log(depth + 8 + log((high - low) / width[rows]))
        yield _Part(Segment(low, high), rows, -span, span, int(0.5 * ar.bits) + 4, ar)


def _rows(values: Values, rows: Array) -> dict[sp.Symbol, Number]:
    return {symbol: value[rows] if np.ndim(value) else value for symbol, value in values.items()}


def marks(integrands: sp.Tuple, xi: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """The centre and the width of the Gaussian bulk, and then of each step in the integrands."""
    arguments = (at for f in integrands.atoms(*_STEPS) for at in f.args)
    slopes = {
        at: at.diff(xi)
        for at in sp.ordered(set(arguments))
        if at.free_symbols <= integrands.free_symbols - {u}
    }
    lines = {at: (at.subs(xi, 0), b) for at, b in slopes.items() if b != 0 and xi not in b.free_symbols}
    curvatures = [c for b in slopes.values() if (c := sp.expand(b / xi)) != 0 and xi not in c.free_symbols]
    factors = [{f.as_base_exp()[0] for f in sp.Mul.make_args(e)} for e in integrands]
    shared = [
        lines[f.args[0]] for f in set.intersection(*factors) if isinstance(f, phi) and f.args[0] in lines
    ]
    precision = 1 + sp.Add(*(b**2 for _, b in shared))
    bulk = -sp.Add(*(a * b for a, b in shared)) / precision, 1 / sp.sqrt(precision)
    dips = [(sp.S.Zero, 1 / sp.sqrt(abs(c))) for c in curvatures]  # of an even parabola
    return [bulk, *dict.fromkeys([*((-a / b, 1 / abs(b)) for a, b in lines.values()), *dips])]


def _spelt_out(e: sp.Expr) -> sp.Expr:
    """φ as an exponential, so that a product of several is one call."""
    return sp.powsimp(e.replace(phi, lambda at: phi(at).plain()), combine="exp")
