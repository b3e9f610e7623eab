"""The solution at the best λ, once a survey has found where that lies."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ...numerics.arithmetic import finite
from ...symbolic.symbols import error, lam
from ..sensitivity import SLOPE
from ..system import AT_INFINITY, Penalty
from .averages import Averager
from .fixed_points import Names, Solver
from .model import Point, Setting
from .rows import Row, resumed, rows
from .scans import DESCENT, at_edge, descent, is_level, narrowed
from .survey import Solve, Survey
from .valleys import Landscape

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
FLAT = "Every large λ gives this error, which is the least to all its digits."
DEEPER = 200  # the bits beyond the last digit to which a strong plateau is searched for a valley
SHARP = 2**11  # up to this inverse curvature of ln(error), float64 finds a floor to 12 digits


class Optimum:
    """Minimises the error of `learner` over λ, ends included. `at_least` solves at the least λ allowed.

    A Row files its place in ln λ under `lam`, and in a valley the sloped learner's root under `SLOPE`.
    """

    def __init__(self, learner: Solver | Averager, penalty: Penalty, at_least: Solve, names: Names) -> None:
        self._landscape, self._at_least, self._names = Landscape(learner, penalty), at_least, names

    def __call__(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        """A Row for each point. What float64 cannot settle has NaN for values, and is left to more bits."""
        starts = dict(enumerate(previous))
        if new := [i for i, row in starts.items() if not (row and row.optimum)]:
            survey = Survey(self._landscape, self._at_least)
            starts.update(zip(new, survey(at, [points[i] for i in new]), strict=True))
        for i, row in starts.items():
            if row and row.optimum != "inside" and lam in row.roots and not (at.ar.is_float or at.guard):
                starts[i] = self._descended(at, points[i], row)
        unknown = dict.fromkeys((*self._names, lam), math.nan)
        results = [
            replace(row, values=unknown) if row and at.ar.is_float else None for row in starts.values()
        ]
        finishes = {"inside": self._inside, "least": self._lower, "infinite": self._upper, "flat": self._flat}
        for kind, finish in finishes.items():
            if group := {i: row for i, row in starts.items() if row and row.optimum == kind}:
                solved = finish(at, [points[i] for i in group], list(group.values()))
                for (i, before), row in zip(group.items(), solved, strict=True):
                    if row:
                        results[i] = replace(row, roots=before.roots | row.roots, optimum=before.optimum)
        return results

    def _descended(self, at: Setting, point: Point, row: Row) -> Row | None:
        """A Row at the edge of a plateau, moved to where the error is flat, or to a valley on the way.

        The plateau of weak penalties must have the error of the limit at the least λ.
        """
        landscape, is_strong = self._landscape, row.optimum == "flat"
        with at.sketched().wider(at.ar.bits + DEEPER * (is_strong and not at.model.random)) as wide:
            alphas, log = wide.numbers([point.alpha]), wide.ar.number(row.roots[lam].at.item())
            edge = descent(landscape, wide, alphas, log, 1 if is_strong else -1)
            if edge.dip:
                return narrowed(landscape, wide, alphas, {0: edge.dip})[0]
            if edge.log is not None and not is_strong:
                (end,) = self._at_least(wide, [point], [row])
                if not (end and is_level(end.values[error], edge.error, wide)):
                    return None
        return None if edge.log is None else at_edge(row, edge.log, at.ar)

    def _inside(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The solutions on the floors of the valleys that `starts` lie in."""
        ar, learner, alphas = at.ar, self._landscape.learner.sloped, at.numbers([p.alpha for p in points])
        root = resumed(starts, SLOPE, learner.size, ar)
        place = self._landscape.floors(at, alphas, resumed(starts, lam, 1, ar), root)
        given = self._landscape.given(at, alphas, place.at[:, 0])
        if isinstance(learner, Solver):
            learner.sharpen(at, given, root)
        root, columns = learner.solve(at, given, self._names, root)
        results = rows(columns | {lam: given[lam]}, root, SLOPE)
        for i, row in enumerate(results):
            if row and ar.is_float and place.inverse[i].item() > SHARP:
                row.values[error] = math.nan
            if row:
                row.roots[lam] = place.take(i)
        return [row if is_found else None for row, is_found in zip(results, place.found, strict=True)]

    def _lower(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit at the least λ allowed."""
        ends = self._at_least(at, points, starts)
        return [row and replace(row, note=f"{AT_LEAST} {row.note}".strip()) for row in ends]

    def _upper(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The limit λ → ∞."""
        root, columns = self._landscape.at_infinity(at, at.numbers([p.alpha for p in points]), self._names)
        return rows(columns, root, error, AT_INFINITY)

    def _flat(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The error on the plateau of a strong penalty. The other observables are not constant there.

        float64 knows only the edge, and so goes well beyond it. A second evaluation goes one step further.
        """
        landscape, alphas = self._landscape, at.numbers([p.alpha for p in points])
        steps = 5 if at.ar.is_float else bool(at.guard)
        logs = resumed(starts, lam, 1, at.ar).at[:, 0] + steps * DESCENT
        errors = landscape.errors(at, alphas, logs, landscape.start(at, alphas, logs))[1]
        nothing = dict.fromkeys(self._names) | {lam: sp.oo}
        return [Row(nothing | {error: value}, note=FLAT) if finite(value) else None for value in errors]
