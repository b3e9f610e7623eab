"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, Number, finite, float64, precision
from ...numerics.roots import Root, start
from ...symbolic.symbols import error, lam
from ..sensitivity import SLOPE
from ..system import AT_INFINITY, Penalty
from .averages import Averager
from .fixed_points import Names, Solver
from .model import Point, Setting
from .rows import Row, resumed, rows
from .scans import Valley, narrowed, plateau_edge, rises, scanned, stays_above
from .valleys import Landscape

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
SMALL_DECADES = [-10, -12, -16, -24, -40, -64]  # below 10⁻⁸ of its scale, λ is scanned only at these
ROUGH_BITS = 72  # for a floor that is lost in float64's rounding
DEEP = 1e-3  # a valley that is lower than both ends by this share stands out from the error of a sketch
# Below 10⁻⁸ an error that is linear in 1/ln λ moves by 8 times its last decade's move. This bound is
# generous.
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
        for search in (self._sketch, self._scan):
            if new := [i for i, row in starts.items() if not row]:
                starts.update(zip(new, search(at, [points[i] for i in new]), strict=True))
        results: list[Row | None] = [None] * len(points)
        for kind, finish in (("inside", self._inside), ("least", self._lower), ("infinite", self._upper)):
            if group := {i: row for i, row in starts.items() if row and row.optimum == kind}:
                solved = finish(at, [points[i] for i in group], list(group.values()))
                for i, row in zip(group, solved, strict=True):
                    results[i] = row and replace(row, optimum=group[i].optimum)
        return results

    def _decades(self, at: Setting, alphas: Array) -> tuple[int, list[int], list[Number]]:
        """The decade by which α shifts the scan; the decades of λ to scan, downwards; and their ln λ."""
        ar, digits = at.ar, int(0.3 * at.ar.bits)
        # The loss is a sum, so the best λ may grow as α does.
        shift = int(ar.log(1 + max(alphas)) / ar.log(10))
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(-8, shift + 5), *SMALL_DECADES, *far}, reverse=True)
        scale = ar.log(at.value(self._penalty.scale))
        return shift, decades, [scale + ar.log(10) * decade for decade in decades]

    def _sketch(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        """As `_scan`, for the valleys of an average that are so deep that a few digits show them."""
        if not (at.ar.is_float and isinstance(self._learner, Averager)):
            return [None] * len(points)
        alphas, sketch = (
            at.numbers([p.alpha for p in points]),
            Landscape(self._learner.sketch(), self._penalty),
        )
        logs = self._decades(at, alphas)[2][: -len(SMALL_DECADES)]
        roots, curves = scanned(sketch, at, alphas, logs, ())
        valleys: dict[int, Valley] = {}
        for i, curve in enumerate(curves):
            best = int(np.argmin(curve))
            weakest = curve[-1] - DRIFT * abs(curve[-1] - curve[-2])
            if finite(curve).all() and curve[best] * (1 + DEEP) < min(curve[0], weakest):
                valleys[i] = logs[best], logs[0] - logs[1], roots[best].take([i])
        found = narrowed(sketch, at, alphas, valleys)
        return [found.get(i) for i in range(len(points))]

    def _scan(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        """Rows that say where each minimum lies, from a scan down the decades of λ; None where unclear."""
        ar, alphas = at.ar, at.numbers([p.alpha for p in points])
        shift, decades, logs = self._decades(at, alphas)
        with float64() as fast:
            quick = at if ar.is_float else Setting(at.model, fast, at.level, at.jitter)
            roots, curves = scanned(self._landscape, quick, fast.array(alphas), fast.array(logs), ())
            ends = self._at_least(quick, points, [None] * len(points))
        if not ar.is_float:
            (roots, curves), ends = (
                scanned(self._landscape, at, alphas, logs, roots),
                self._at_least(at, points, ends),
            )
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
            elif bound < at_least and not ar.is_float and (limit := self._upper(at, [points[i]], ())[0]):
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
        _, columns = learner.solve(
            at, given, self._names, Root(root.at[:, :size], root.inverse[:, :size, :size])
        )
        results = dict(enumerate(rows(columns | {lam: given[lam]}, root, SLOPE)))
        for i, row in results.items():
            if row:
                row.roots[lam] = place.take(i)
        if ar.is_float and not at.model.random and (lost := [i for i, row in results.items() if not row]):
            with precision(ROUGH_BITS) as rough:
                wide = Setting(at.model, rough, at.level, at.jitter)
                again = self._inside(wide, [points[i] for i in lost], [starts[i] for i in lost])
            results.update(zip(lost, again, strict=True))
        return list(results.values())

    def _lower(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit at the least λ allowed. A start that holds the edge of a plateau hands it on."""
        solved = self._at_least(at, points, starts)
        for i, (point, before, row) in enumerate(zip(points, starts, solved, strict=True)):
            if row and (edge := before.roots.get(lam)):
                row.roots[lam], log, limit = edge, edge.at.item(), row.values[error]
                if not (at.ar.is_float or stays_above(self._landscape, at, point, log, limit)):
                    solved[i] = None
        return [row and replace(row, note=f"{AT_LEAST} {row.note}".strip()) for row in solved]

    def _upper(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit λ → ∞, which is taken at a λ too large for the working precision to tell from it."""
        with at.wider(4 * at.ar.bits, 4 * at.level) as wide:
            alphas = wide.numbers([p.alpha for p in points])
            far = wide.value(self._penalty.scale) * (1 + alphas) / wide.ar.tiny(at.ar.bits)
            given = self._landscape.given(wide, alphas, wide.ar.log(far))
            root, columns = self._learner.solve(wide, given, self._names)
        limits = {name: e for name, e in self._penalty.at_infinity.items() if name in columns} | {lam: sp.oo}
        return rows(columns | limits, root, error, AT_INFINITY)
