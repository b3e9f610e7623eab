"""The trapezoid rule for many analytic integrands at once. A row is one value of their parameters."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from .arithmetic import Arithmetic, Array, Number, floats
from .layout import Layout
from .nodes import exact
from .pieces import Chart, Line, Ray, Segment

MAX_DOUBLINGS = 7
MAX_SPAN = 16  # in t; a longer piece starts with longer steps, since most of it may be empty
BLOCK = 32  # nodes whose shapes are cached together
AT_ONCE = 30_000  # nodes that are worked out together; their arrays stay in the processor's cache
GRAIN = 2**14  # steps are multiples of its inverse, so that every t is exact
# The first step on each kind of piece is this over the bits. By trial, most integrands need no finer step.
FINENESS = {Line: 5.6, Ray: 5.3, Segment: 10.0}

Shape = Callable[[Array, Arithmetic], tuple[Array, ...]]
Terms = Callable[..., Array]  # from some rows and their nodes to the terms of each sum


class Nodes(Protocol):
    """Evenly spaced nodes for each of the `rows`, whose step can be halved."""

    @property
    def rows(self) -> Array: ...

    def terms(self, f: Terms, chosen: Array, level: int, ar: Arithmetic) -> tuple[Array, Array]:
        """For the `chosen` rows: the terms that halving the step `level` times adds, and their weight."""


def added_nodes(start: Number, step: Number, intervals: int, level: int) -> tuple[Number, Number, int]:
    """The first node, the step and the number of the nodes that a halving adds, which are the midpoints."""
    if not level:
        return start, step, intervals + 1
    return start + step / 2**level, step / 2 ** (level - 1), intervals << (level - 1)


@functools.lru_cache(maxsize=1024)
def _block(shape: Shape, first: float, step: float, ar: Arithmetic) -> tuple[Array, ...]:
    return shape(ar.array(first + step * np.arange(BLOCK)), ar)


def in_blocks(shape: Shape, first: float, step: float, count: int, ar: Arithmetic) -> tuple[Array, ...]:
    """The shape of `count` nodes, from blocks that ranges of other lengths share."""
    skipped = int(first // step) % BLOCK
    blocks = [_block(shape, first + step * i, step, ar) for i in range(-skipped, count, BLOCK)]
    return tuple(np.concatenate(part)[None, skipped : skipped + count] for part in zip(*blocks, strict=True))


class Part:
    """A piece of one kind for each of the `rows`, which may repeat, from t = `start` to t = `stop`."""

    def __init__(
        self, piece: Chart, rows: Array, start: Array, stop: Array, step: float, ar: Arithmetic
    ) -> None:
        self.piece, self.rows = piece, rows
        spans = stop - start
        span = min(spans.max(), 1.5 * spans.sum() / len(rows))
        step *= math.ceil(span / MAX_SPAN) or 1
        # In multiples of a step, near parameters share their nodes, and t and −t are both nodes.
        first, last = math.floor(start.min() / step / 2) * 2, math.ceil(stop.max() / step / 2) * 2
        self._start: Number = first * step  # or a column, where the rows differ
        self._step: Number = step
        self.count = last - first
        # In many digits a shared shape is cheap, which repays some nodes that a row does not need.
        if self.count * step > (1.1 * spans.min() if ar.is_float else 1.3 * span) + 4 * step:
            self.count = 2 * math.ceil(span / step / 2)
            self._start = np.floor(start * 16)[:, None] / 16
            self._step = np.ceil((spans + 1 / 16) / self.count * GRAIN)[:, None] / GRAIN

    @property
    def size(self) -> int:
        """The number of first nodes, in all the rows."""
        return self.count * len(self.rows)

    def terms(self, f: Terms, chosen: Array, level: int, ar: Arithmetic) -> tuple[Array, Array]:
        """As in `Nodes`. f is given the rows, their nodes and the slopes of the chart there."""
        size = max(1, AT_ONCE // added_nodes(0, 0, self.count, level)[2])
        blocks = np.array_split(chosen, math.ceil(len(chosen) / size))
        terms, weights = zip(*(self._terms(f, block, level, ar) for block in blocks), strict=True)
        return (np.concatenate(terms, axis=1), np.concatenate(weights)) if blocks[1:] else (*terms, *weights)

    def _terms(self, f: Terms, chosen: Array, level: int, ar: Arithmetic) -> tuple[Array, Array]:
        start, step = (v[chosen] if np.ndim(v) else v for v in (self._start, self._step))
        weight, (start, step, count) = step / 2**level, added_nodes(start, step, self.count, level)
        if np.ndim(step) or ar.is_float:
            shape = self.piece.shape(ar.array(start + step * np.arange(count)), ar)
        else:
            shape = in_blocks(self.piece.shape, start, step, count, ar)
        shape = tuple(exact(part, ar) for part in shape)
        at, slope, length = self.piece.converted(lambda v: ar.array(v[chosen, None])).placed(shape)
        return f(self.rows[chosen], at, slope), (length * weight)[:, 0]


def parts(layout: Layout, stretch: int, ar: Arithmetic) -> Iterator[Part]:
    """A line where there is one cut and no end; else a segment between each two cuts, and rays."""

    def log1p(ratio: Array) -> Array:
        logs = floats(ar.log(1 + ratio))
        return np.where(logs < np.inf, logs, 0)

    cuts, width, below, above = layout
    bits = ar.bits + 12 * ar.is_float
    steps = {kind: math.floor(fineness / bits * GRAIN) / GRAIN for kind, fineness in FINENESS.items()}
    depth = 0.7 * stretch * (ar.bits + 8)  # how near an end the nodes come, as a logarithm
    is_line = (cuts[0] == cuts[-1]) & (below is not None and above is not None)
    (rows,) = is_line.nonzero()
    if rows.size and below is not None and above is not None:
        scale = 3 * width[rows]
        if not ar.is_float:  # a power of 2 keeps the nodes exact
            scale = 2 ** ar.floor(ar.log(scale) / math.log(2) + 1 / 3)
        start, stop = log1p(2 * np.array([below[rows], above[rows]]) / scale)
        yield Part(Line(cuts[0, rows], scale), rows, -start, stop, steps[Line], ar)
        if rows.size == len(width):
            return
    (rows,) = (~is_line).nonzero()
    for side, cut, length in ((-1, cuts[0], below), (1, cuts[-1], above)):
        if length is not None:
            stop = log1p(length[rows] / width[rows] + 1) + 0.2
            yield Part(
                Ray(cut[rows], side * width[rows]), rows, 0 * stop - math.log(depth), stop, steps[Ray], ar
            )
    index, rows = np.nonzero(cuts[1:] > cuts[:-1])
    if rows.size:
        low, high = cuts[index, rows], cuts[index + 1, rows]
        span = np.log(depth + 8 + log1p((high - low) / width[rows]))
        yield Part(Segment(low, high), rows, -span, span, steps[Segment], ar)


def sums(
    f: Terms, pieces: Sequence[Nodes], shape: tuple[int, int], bits: float, ar: Arithmetic, discount: int = 4
) -> tuple[Array, Array, Array]:
    """The integrals of f and of |f|, in this `shape`; and the rows in which f had not faded at the ends.

    A piece's step is halved until its even and its odd nodes agree to `bits` bits; if they never do, its row
    is NaN. A small piece is measured against the ∫|f| of its row, divided by `discount` at each halving.
    """
    # The mass starts near the smallest number of the arithmetic, since terms below that have underflowed.
    total, mass = ar.full(shape, 0), ar.full(shape, ar.tiny(960 if ar.is_float else 2**29))
    firsts = [part.terms(f, np.arange(len(part.rows)), 0, ar) for part in pieces]
    for part, (terms, weight) in zip(pieces, firsts, strict=True):
        np.add.at(mass.T, part.rows, (abs(terms[:, :, ::2]).sum(axis=2) * (2 * weight)).T)
    is_truncated = np.zeros(shape[1], bool)
    tolerance, faint = ar.tiny(bits), ar.tiny(ar.bits - 3)
    for part, (terms, weight) in zip(pieces, firsts, strict=True):
        floor = mass[:, part.rows]
        is_unfaded = (abs(terms[:, :, [0, -1]]).sum(axis=2) * weight > floor * faint).any(axis=0)
        is_truncated[part.rows[is_unfaded]] = True
        even, odd = terms[:, :, ::2].sum(axis=2) * weight, terms[:, :, 1::2].sum(axis=2) * weight
        integrals, rough = even + odd, np.arange(len(part.rows))
        for level in range(1, MAX_DOUBLINGS + 2):
            scale = np.maximum(abs(even + odd), floor[:, rough] / discount**level)
            rough = rough[(abs(even - odd) > tolerance * scale).any(axis=0) & ~is_unfaded[rough]]
            if not rough.size or level > MAX_DOUBLINGS:
                break
            terms, weight = part.terms(f, rough, level, ar)
            even, odd = integrals[:, rough] / 2, terms.sum(axis=2) * weight
            integrals[:, rough] = even + odd
        integrals[:, rough] = ar.number("nan")
        np.add.at(total.T, part.rows, integrals.T)
    return total, mass, is_truncated
