"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, Number, finite, floats
from ...numerics.roots import Root, start
from ...symbolic.symbols import error, lam
from ..sensitivity import SLOPE
from ..system import AT_INFINITY, Penalty
from .averages import Averager
from .fixed_points import Names, Solver
from .model import Point, Setting
from .rows import Row, resumed, rows
from .scans import DESCENT, Valley, descent, narrowed, plateau_edge, rises, scanned
from .valleys import Landscape

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
FLAT = "Every large λ gives this error, which is the least to all its digits."
SMALL_DECADES = [-10, -12, -16, -24, -40, -64]  # below 10⁻⁸ of its scale, λ is scanned only at these
DEEP = 3e-5  # errors that differ by this share are told apart by a sketch, which is right to about 1e-6
# Below 10⁻⁸ an error that is linear in 1/ln λ falls by 8 times its last decade's fall. This bound is generous.
DRIFT = 30
Solve: TypeAlias = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]


class Optimum:
    """Minimises the error of `learner` over λ, ends included. `at_least` solves at the least λ allowed.

    A Row of a minimum inside the range files the learner's root under `error`, and the place under `lam`.
    """

    def __init__(self, learner: Solver | Averager, penalty: Penalty, at_least: Solve, names: Names) -> None:
        self._learner, self._penalty, self._at_least, self._names = learner, penalty, at_least, names
        self._landscape = Landscape(learner, penalty)

    def __call__(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        starts = dict(enumerate(previous))
        if new := [i for i, row in starts.items() if not (row and row.optimum)]:
            starts.update(zip(new, self._search(at, [points[i] for i in new]), strict=True))
        for i, row in starts.items():
            if row and row.optimum in ("least", "flat") and lam in row.roots and not at.ar.is_float:
                starts[i] = self._descended(at, points[i], row)
        results = [row if at.ar.is_float and row and not row.optimum else None for row in starts.values()]
        finishes = {"inside": self._inside, "least": self._lower, "infinite": self._upper, "flat": self._flat}
        for kind, finish in finishes.items():
            if group := {i: row for i, row in starts.items() if row and row.optimum == kind}:
                solved = finish(at, [points[i] for i in group], list(group.values()))
                for i, row in zip(group, solved, strict=True):
                    results[i] = row and replace(
                        row, roots=group[i].roots | row.roots, optimum=group[i].optimum
                    )
        return results

    def _descended(self, at: Setting, point: Point, row: Row) -> Row | None:
        """A Row that holds the edge of a plateau, moved to where the error is flat; or to a valley on the way."""
        edge = descent(
            self._landscape,
            at,
            point,
            at.ar.number(row.roots[lam].at.item()),
            1 if row.optimum == "flat" else -1,
        )
        if edge.dip:
            return narrowed(self._landscape, at, at.numbers([point.alpha]), {0: edge.dip})[0]
        return (
            None
            if edge.log is None
            else replace(row, roots=row.roots | {lam: start(at.ar.full((1, 1), edge.log), at.ar)})
        )

    def _decades(self, at: Setting, alphas: Array) -> tuple[int, list[int], list[Number]]:
        """The decade by which α shifts the scan; the decades of λ to scan, downwards; and their ln λ."""
        ar, digits = at.ar, int(0.3 * at.ar.bits)
        # The loss is a sum, so the best λ may grow as α does.
        shift = int(ar.log(1 + max(alphas)) / ar.log(10))
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(-8, shift + 5), *SMALL_DECADES, *far}, reverse=True)
        scale = ar.log(at.value(self._penalty.scale))
        return shift, decades, [scale + ar.log(10) * decade for decade in decades]

    def _search(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        """Rows that say where each minimum lies. An average is first sketched, with a few digits."""
        if not isinstance(self._learner, Averager):
            return self._scan(at, points)
        sketch = Landscape(self._learner.sketch(), self._penalty)
        with at.in_float64() as quick:
            alphas = quick.numbers([p.alpha for p in points])
            logs = self._decades(quick, alphas)[2][: -len(SMALL_DECADES)]
            roots, curves = scanned(sketch, quick, alphas, logs, ())
            valleys: dict[int, Valley] = {}
            found: dict[int, Row | None] = {}
            for i, curve in enumerate(curves):
                best = int(np.argmin(curve))
                (low,) = np.nonzero(curve <= curve[best] * (1 + DEEP))
                weakest = curve[-1] - DRIFT * max(0, curve[-3] - curve[-1]) / 2
                if not (finite(curve).all() and weakest > curve[best] * (1 + DEEP)):
                    (found[i],) = self._scan(at, [points[i]])
                elif low[0] > 0 and len(low) <= 2:
                    valleys[i] = logs[best], logs[0] - logs[1], roots[best].take([i])
                else:
                    (found[i],) = self._scan(at, [points[i]], logs[low[-1] + 1] - 1)
            found |= narrowed(sketch, quick, alphas, valleys)
        return [found[i] for i in range(len(points))]

    def _scan(self, at: Setting, points: Sequence[Point], floor: float = -math.inf) -> list[Row | None]:
        """As `_search`, by a scan down the decades of λ. Every ln λ below `floor` is known to be worse.

        A Row names no optimum if the errors are too flat for this arithmetic, and is None if some are lacking.
        """
        ar, alphas = at.ar, at.numbers([p.alpha for p in points])
        shift, decades, logs = self._decades(at, alphas)
        logs, ends = [log for log in logs if log > floor], [None] * len(points)
        with at.in_float64() as quick:
            roots, curves = scanned(self._landscape, quick, floats(alphas), floats(logs), ())
            ends = ends if floor > -math.inf else self._at_least(quick, points, ends)
        if not ar.is_float:
            roots, curves = scanned(self._landscape, at, alphas, logs, roots)
            ends = ends if floor > -math.inf else self._at_least(at, points, ends)
        verdicts: dict[int, Row] = {}
        valleys: dict[int, Valley] = {}
        for i, (curve, end) in enumerate(zip(curves, ends, strict=True)):
            best = int(np.argmin(curve))
            if not finite(curve[: best + 1]).all():
                continue
            at_least = ar.number(end.values[error] if end else "nan")
            weakest = at_least if finite(at_least) else max(curve[best:][finite(curve[best:])])
            bound = curve[best] * (1 + ar.tiny(0.7 * ar.bits))  # a larger error is not just rounding
            if bound < curve[0] and bound < weakest:
                valleys[i] = logs[best], max(-np.diff(logs[best - 1 : best + 2])), roots[best].take([i])
            elif end and at_least <= bound and rises(curve, at_least, decades, ar):
                verdicts[i] = replace(end, optimum="least")
            elif (edge := plateau_edge(self._landscape, at, alphas, logs, curve, roots, i)).dip:
                valleys[i] = edge.dip
            elif end and at_least <= bound < curve[0] and edge.log is not None:
                place = start(ar.full((1, 1), edge.log), ar)
                verdicts[i] = replace(end, roots={**end.roots, lam: place}, optimum="least")
            elif curve[0] <= bound < weakest and edge.log is not None:
                verdicts[i] = Row({}, {lam: start(ar.full((1, 1), edge.log), ar)}, optimum="flat")
            elif bound < weakest and ar.is_float:
                verdicts[i] = Row(dict.fromkeys((*self._names, lam), math.nan))
            elif bound < weakest and (limit := self._upper(at, [points[i]], ())[0]):
                top, at_infinity = decades.index(shift), limit.values[error]
                inverse_decades = [shift - decade for decade in decades[top::-1]]
                if at_infinity <= bound and rises(curve[top::-1], at_infinity, inverse_decades, ar):
                    verdicts[i] = replace(limit, optimum="infinite")
        verdicts |= narrowed(self._landscape, at, alphas, valleys)
        return [verdicts.get(i) for i in range(len(points))]

    def _inside(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The solutions on the floors of the valleys that `starts` lie in."""
        ar, learner, alphas = at.ar, self._learner, at.numbers([p.alpha for p in points])
        root = resumed(starts, SLOPE, 2 * learner.size, ar)
        place = self._landscape.floors(at, alphas, resumed(starts, lam, 1, ar), root)
        given = self._landscape.given(at, alphas, place.at[:, 0])
        if isinstance(learner, Solver):
            learner.sloped.sharpen(at, given, root)
        size = learner.size
        solved, columns = learner.solve(
            at, given, self._names, Root(root.at[:, :size], root.inverse[:, :size, :size])
        )
        results = [
            row and replace(row, roots={**row.roots, lam: place.take(i)}) if is_found else None
            for i, (row, is_found) in enumerate(
                zip(rows(columns | {lam: given[lam]}, root, SLOPE), place.found & solved.found, strict=True)
            )
        ]
        # A floor that is lost in float64's rounding is left to the next precision.
        unknown = dict.fromkeys(columns, math.nan) | {lam: math.nan}
        return [
            row or (replace(before, values=unknown) if ar.is_float else None)
            for row, before in zip(results, starts, strict=True)
        ]

    def _lower(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit at the least λ allowed."""
        solved = self._at_least(at, points, starts)
        return [row and replace(row, note=f"{AT_LEAST} {row.note}".strip()) for row in solved]

    def _upper(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit λ → ∞, which is taken at a λ too large for the working precision to tell from it."""
        ar, alphas = at.ar, at.numbers([p.alpha for p in points])
        logs = ar.log(at.value(self._penalty.scale) * (1 + alphas) / ar.tiny(ar.bits))
        given, guess = self._landscape.given(at, alphas, logs), self._landscape.start(at, alphas, logs)
        root, columns = self._learner.solve(at, given, self._names, guess)
        limits = {name: e for name, e in self._penalty.at_infinity.items() if name in columns} | {lam: sp.oo}
        return rows(columns | limits, root, error, AT_INFINITY)

    def _flat(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The error on the plateau of a strong penalty. The other observables are not constant there."""
        alphas, logs = (
            at.numbers([p.alpha for p in points]),
            resumed(starts, lam, 1, at.ar).at[:, 0] + DESCENT,
        )
        root, errors = self._landscape.errors(at, alphas, logs, self._landscape.start(at, alphas, logs))
        return rows(dict.fromkeys(self._names) | {error: errors, lam: sp.oo}, root, error, FLAT)
