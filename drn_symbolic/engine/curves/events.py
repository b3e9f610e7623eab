"""Where along its curves a family has a transition, as far as float64 shows it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Array, finite
from ..statement import POTENTIAL
from .family import CONDITION, SHALLOW, Family, SampledCurve, corrected, roughly
from .following import joined

HALVINGS = 8  # of the cells around an event; Newton's method takes over from there
COMPARED = 48  # values of the parameter at which the potentials of all the curves are compared
LEVEL = 1e-11  # potentials that differ by a smaller share of their size count as equal


class Event(NamedTuple):
    """A transition of some `kind` near `point`. A tie is with the `other` point, on a curve of its own."""

    kind: str
    family: Family
    point: Array
    tangent: Array
    other: "Event | None" = None
    is_limit: bool = False  # the event lies where the curve reaches an end of the box


def _suspects(curve: SampledCurve, values: Array) -> Array:
    """The cells across which the values change sign, or beside a dip that may hide two changes."""
    sizes, is_crossing = abs(values), values[:-1] * values[1:] < 0
    is_dip = (sizes[1:-1] < np.minimum(sizes[:-2], sizes[2:])) & (3 * sizes[1:-1] < sizes[:-2] + sizes[2:])
    is_beside = np.pad(is_dip, (1, 0)) | np.pad(is_dip, (0, 1)) if len(values) > 2 else False
    # Newton's method is unsafe where another curve crosses.
    return np.flatnonzero((is_crossing | is_beside) & (curve.orientations[:-1] == curve.orientations[1:]))


def _refined(curve: SampledCurve, test: Callable[[SampledCurve], Array]) -> tuple[SampledCurve, Array]:
    """The curve with more points where a test function may vanish; and the function's values."""
    values = test(curve)
    for _ in range(HALVINGS):
        if not (cells := _suspects(curve, values)).size:
            break
        chords = curve.points[cells + 1] - curve.points[cells]
        normals = chords / np.linalg.norm(chords, axis=1, keepdims=True)
        middles = corrected(curve.family, curve.points[cells] + chords / 2, normals)
        kept = np.flatnonzero(finite(middles.points).all(axis=1))
        if not kept.size:
            break
        middles = SampledCurve(
            curve.family, middles.points[kept], middles.tangents[kept], curve.orientations[cells[kept]]
        )
        order = np.argsort(np.concatenate([np.arange(len(values)), cells[kept] + 0.5]))
        values = np.concatenate([values, test(middles)])[order]
        curve = SampledCurve(curve.family, *(column[order] for column in joined([curve, middles])[1:]))
    return curve, values


def _changes(values: Array) -> Iterator[tuple[int, int]]:
    """The pairs of neighbours, among the values that have a sign, between which the sign changes."""
    signed = np.flatnonzero(abs(values) > 0).tolist()
    return ((i, j) for i, j in itertools.pairwise(signed) if values[i] * values[j] < 0)


def _between(kind: str, curve: SampledCurve, i: int, j: int, share: float) -> Event:
    return Event(
        kind, curve.family, curve.points[i] + share * (curve.points[j] - curve.points[i]), curve.tangents[i]
    )


def singular(curve: SampledCurve) -> tuple[SampledCurve, list[Event]]:
    """The folds and the branch points of a curve; and the curve, with more points around its folds."""
    curve, slopes = _refined(curve, lambda part: part.tangents[:, -1])
    events = [_between("branch", curve, i, j, 0.5) for i, j in _changes(curve.orientations)]
    slopes = np.where(abs(slopes) > 1e-12, slopes, 0)  # below that, the slope of an upright curve is rounding
    for i, j in _changes(slopes):
        if curve.orientations[i] == curve.orientations[j]:  # a curve also turns where it leaves a pitchfork
            events.append(_between("fold", curve, i, j, slopes[i] / (slopes[i] - slopes[j])))
    return curve, events


def conditions(curve: SampledCurve) -> list[Event]:
    """Where the stated condition holds along a curve. A change of sign across a pole does not count."""
    family = curve.family

    def gap(part: SampledCurve) -> Array:
        return roughly(lambda y, ar: family.observed([CONDITION], y, ar), part.points)[:, 0]

    coarse, (fine, gaps) = curve, _refined(curve, gap)
    before, events = gap(coarse), []
    for i, j in _changes(gaps):
        near = np.argsort(np.linalg.norm(coarse.points - fine.points[i], axis=1))[:3]
        if min(abs(gaps[[i, j]])) <= np.nanmax(abs(before[near])) and abs(gaps[i] - gaps[j]) < 4 * np.nanmax(
            abs(before[near])
        ):
            events.append(_between("where", fine, i, j, gaps[i] / (gaps[i] - gaps[j])))
    return events


def arcs(curve: SampledCurve) -> Iterator[SampledCurve]:
    """The parts of a curve between its turns, each with a rising parameter."""
    rises = np.sign(np.diff(curve.points[:, -1]))
    for sign, run in itertools.groupby(range(len(rises)), rises.__getitem__):
        cells = list(run)
        if sign:
            yield SampledCurve(
                curve.family, *(column[cells[0] : cells[-1] + 2][:: int(sign)] for column in curve[1:])
            )


def _at(arc: SampledCurve, places: Array) -> Array:
    """The points of an arc at these values of s; NaN beyond its ends."""
    s = arc.points[:, -1]
    y = np.column_stack([np.interp(places, s, column, np.nan, np.nan) for column in arc.points.T])
    # The potential is stationary, so a point that cannot be corrected, beside a turn, is still good enough.
    # So is one deep at an end, where the unknowns hardly move and a correction would need MPFR.
    if (rows := np.flatnonzero(finite(y[:, -1]) & (abs(y[:, :-1]) < SHALLOW).all(axis=1))).size:
        found = corrected(arc.family, y[rows], np.eye(y.shape[1])[-1]).points
        y[rows] = np.where(abs(found - y[rows]).max(axis=1, keepdims=True) < 0.5, found, y[rows])
    return y


def _potentials(arc: SampledCurve, y: Array) -> Array:
    values, rows = np.full(len(y), np.nan), np.flatnonzero(finite(y[:, -1]))
    if rows.size:
        values[rows] = roughly(lambda y, ar: arc.family.observed([POTENTIAL], y, ar), y[rows])[:, 0]
    return values


def _tie(first: SampledCurve, second: SampledCurve, low: float, high: float) -> Event:
    """The event between two values of s at which the potentials of two arcs cross."""
    for _ in range(2):
        places = np.linspace(low, high, 9)
        gaps = _potentials(first, _at(first, places)) - _potentials(second, _at(second, places))
        i, j = next(_changes(gaps), (0, 8))
        low, high, share = places[i], places[j], np.clip(gaps[i] / (gaps[i] - gaps[j]), 0, 1)
    ours, theirs = (_at(arc, np.array([low + share * (high - low)]))[0] for arc in (first, second))
    return Event("tie", first.family, ours, 0 * ours, Event("tie", second.family, theirs, 0 * theirs))


def _ties(
    parts: Sequence[SampledCurve], sign: int, former: int, latter: int, low: float, high: float
) -> list[Event]:
    """The tie of two arcs; or two ties, if a third arc is better than both where they cross."""
    event = _tie(parts[former], parts[latter], low, high)
    place = event.point[-1:]
    values = np.array([sign * _potentials(arc, _at(arc, place))[0] for arc in parts])
    pair = values[[former, latter]]
    if not np.nanmin(values, initial=np.inf) < pair.min() - abs(pair[0] - pair[1]) - LEVEL * abs(pair[0]):
        return [event]
    third = int(np.nanargmin(values))
    first, last = (
        end + side * 1e-7 * np.ptp(parts[third].points[:, -1])
        for end, side in zip(parts[third].points[[0, -1], -1], (1, -1), strict=True)
    )
    return [
        *_ties(parts, sign, former, third, max(low, first), place[0]),
        *_ties(parts, sign, third, latter, place[0], min(high, last)),
    ]


def ties(curves: Sequence[SampledCurve], sign: int) -> list[Event]:
    """Where the least of `sign` times the potential jumps from one curve to another."""
    parts = [arc for curve in curves for arc in arcs(curve)]
    if len(parts) < 2:
        return []
    ends = np.array([arc.points[[0, -1], -1] for arc in parts])
    # Arcs that overlap only a little are compared at their ends. The other places avoid round values, at
    # which a tie often lies.
    even = ends.min() + np.ptp(ends) * (np.arange(COMPARED) + 0.382) / COMPARED
    places = np.unique([*even, *(ends + np.diff(ends) * [1e-7, -1e-7]).ravel()])
    values = np.array([sign * _potentials(arc, _at(arc, places)) for arc in parts])
    events: list[Event] = []
    best = None
    for i, column in enumerate(values.T):
        if np.isnan(column).all():
            continue
        least = np.nanmin(column)
        level = LEVEL * np.max(abs(column[finite(column)]), initial=0)
        if best is not None and column[best] <= least + level:
            continue
        former, best = best, int(np.nanargmin(column))
        if former is None or not finite(column[[former, best]]).all():
            continue  # the best curve has ended or begun, which is an event of another kind
        if (worse := np.flatnonzero(values[best, :i] > values[former, :i] + level)).size:
            events += _ties(parts, sign, former, best, places[worse[-1]], places[i])
    return events
