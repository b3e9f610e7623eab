"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, float64, precision
from ...numerics.brackets import bisected
from ...numerics.roots import Root, start
from ...symbolic.symbols import error, lam
from ..system import AT_INFINITY, Penalty
from .averages import Averager
from .fixed_points import Names, Solver
from .model import Point, Setting
from .rows import Row, resumed, rows
from .valleys import Landscape

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
STRONG = 15  # a penalty is strong within this distance in ln λ, six decades, from the top of the scan
SMALL_DECADES = [-10, -12, -16, -24, -40, -64]  # below 10⁻⁸ of its scale, λ is scanned only at these
ROUGH_BITS = 72  # for a floor that is lost in float64's rounding
DEEP = 1e-3  # a valley that is lower than both ends by this share stands out from the error of a sketch
# Below 10⁻⁸ an error that is linear in 1/ln λ moves by 8 times its last decade's move. This bound is
# generous.
DRIFT = 30
BISECTIONS = 12  # of the cell in which the error leaves a plateau
Solve: TypeAlias = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]
Valley: TypeAlias = tuple[Number, Number, Root]  # ln λ, how far the floor may be from it, and the root there


def _rises(curve: Array, lowest: Number, decades: Sequence[int], ar: Arithmetic) -> bool:
    """Whether the error is seen to rise from an end, with no valley hidden in rounding or off the scan.

    `curve` holds the errors at λ = 10^decade, and `lowest` is their limit at the end. If the end is the
    minimum, the rise is linear in λ, or in 1/ln λ for the max-margin limit. Beside a hidden valley it would
    be quadratic. So the test takes the last two errors that stand out from rounding, and measures the power.
    """
    if lowest == 0:
        return True
    is_seen = finite(curve) & (curve - lowest > lowest * ar.tiny(0.7 * ar.bits))
    last = int(np.argmin([*is_seen, False])) - 1
    if last < 1 or decades[last] > -4:
        return False
    far, near = -decades[last - 1], -decades[last]
    ratio = (curve[last - 1] - lowest) / (curve[last] - lowest)
    # The bounds on the power admit a rise like √λ or λ, and exclude λ².
    is_linear = 0.3 < ar.log(ratio) / ar.log(10) / (near - far) < 1.3
    # For a logarithmic rise, rise·ln λ tends to a constant. Its drift between the two errors is extrapolated
    # to λ = 0, and must leave the constant positive even if it is three times as large.
    return is_linear or (near >= 16 and 3 * far * (ratio * far / near - 1) < near - far)


def _path(
    landscape: Landscape, at: Setting, alphas: Array, logs: Array | Sequence[Number], rough: Sequence[Root]
) -> tuple[list[Root], Array]:
    """The roots at each ln λ, from any `rough` roots; and each α's errors, ∞ where a root is lost."""
    ar = at.ar
    roots: list[Root] = []
    errors = []
    for i, log in enumerate(logs):
        guess, column = None, ar.full(len(alphas), log)
        if rough and rough[i].found.all():
            guess = Root(*map(ar.array, rough[i]))
        elif i >= 2:
            trend = (roots[-1].at - roots[-2].at) * ((log - logs[i - 1]) / (logs[i - 1] - logs[i - 2]))
            guess = start(roots[-1].at + trend, ar)
        root, values = landscape.errors(at, alphas, column, guess, 30)
        is_strong = logs[0] - log < STRONG  # a weak penalty may well have no root within reach
        if guess is not None and is_strong and (lost := np.flatnonzero(~root.found)).size:
            again, values[lost] = landscape.errors(at, alphas[lost], column[lost], None)
            root.put(lost, again)
        roots.append(root)
        errors.append(values)
    curves = np.array(errors).T
    return roots, np.where(finite(curves), curves, ar.number("inf"))


def _narrowed(landscape: Landscape, at: Setting, alphas: Array, valleys: dict[int, Valley]) -> dict[int, Row]:
    """For each of the `valleys`, a Row from which Newton's method will find its floor."""
    if not valleys:
        return {}
    ar, (centres, gaps, near) = at.ar, zip(*valleys.values(), strict=True)
    root = Root(*(ar.array(np.concatenate(part)) for part in zip(*near, strict=True)))
    place = landscape.narrowed(at, alphas[list(valleys)], ar.array(centres), ar.array(gaps), root)
    return {
        i: Row({}, {lam: place.take(k), error: root.take(k)}, optimum="inside") for k, i in enumerate(valleys)
    }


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
        roots, curves = _path(sketch, at, alphas, logs, ())
        valleys: dict[int, Valley] = {}
        for i, curve in enumerate(curves):
            best = int(np.argmin(curve))
            weakest = curve[-1] - DRIFT * abs(curve[-1] - curve[-2])
            if finite(curve).all() and curve[best] * (1 + DEEP) < min(curve[0], weakest):
                valleys[i] = logs[best], logs[0] - logs[1], roots[best].take([i])
        found = _narrowed(sketch, at, alphas, valleys)
        return [found.get(i) for i in range(len(points))]

    def _scan(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        """Rows that say where each minimum lies, from a scan down the decades of λ; None where unclear."""
        ar, alphas = at.ar, at.numbers([p.alpha for p in points])
        shift, decades, logs = self._decades(at, alphas)
        with float64() as fast:
            quick = at if ar.is_float else Setting(at.model, fast, at.level, at.jitter)
            roots, curves = _path(self._landscape, quick, fast.array(alphas), fast.array(logs), ())
            ends = self._at_least(quick, points, [None] * len(points))
        if not ar.is_float:
            (roots, curves), ends = (
                _path(self._landscape, at, alphas, logs, roots),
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
            elif end and at_least <= bound and _rises(curve, at_least, decades, ar):
                verdicts[i] = replace(end, optimum="least")
            elif dip := self._dip(at, alphas[[i]], logs, curve, [root.take([i]) for root in roots]):
                valleys[i] = dip
            elif bound < at_least and not ar.is_float and (limit := self._upper(at, [points[i]], ())[0]):
                top, at_infinity = decades.index(shift), limit.values[error]
                inverse_decades = [shift - decade for decade in decades[top::-1]]
                if at_infinity <= bound and _rises(curve[top::-1], at_infinity, inverse_decades, ar):
                    verdicts[i] = replace(limit, optimum="infinite")
        verdicts |= _narrowed(self._landscape, at, alphas, valleys)
        return [verdicts.get(i) for i in range(len(points))]

    def _dip(
        self, at: Setting, alphas: Array, logs: Sequence[Number], curve: Array, roots: list[Root]
    ) -> Valley | None:
        """A valley just where the error leaves a plateau, if that is the lowest part of the scan; or None.

        A loss with a kink has such plateaus: no weak penalty changes a perfect fit, and under a strong
        penalty no sample reaches the kink. With few samples or much noise, the error hardly dips before it
        rises.
        """
        plateau, noise = min(curve), min(curve) * at.ar.tiny(0.7 * at.ar.bits)
        level = np.flatnonzero(curve <= plateau + noise)
        edge, beyond = (level[-1], level[-1] + 1) if level[0] == 0 else (level[0], level[0] - 1)
        if len(level) < 2 or beyond == len(curve) or not finite(curve[beyond]):
            return None
        guess, gap = roots[edge], abs(logs[beyond] - logs[edge])
        dip: Valley | None = None

        def is_on_plateau(log: Number) -> bool:
            nonlocal guess, gap, dip
            if dip:  # the remaining halvings are not needed
                return False
            root, (value,) = self._landscape.errors(at, alphas, at.ar.full(1, log), guess)
            gap /= 2
            if value < plateau - noise:
                dip = log, gap, root
            elif value < plateau + noise:
                guess = root
                return True
            return False

        bisected(is_on_plateau, logs[edge], logs[beyond], BISECTIONS)
        return dip

    def _inside(self, at: Setting, points: Sequence[Point], starts: Sequence[Row]) -> list[Row | None]:
        """The solutions on the floors of the valleys that `starts` lie in."""
        ar, learner, alphas = at.ar, self._learner, at.numbers([p.alpha for p in points])
        root = resumed(starts, error, learner.size, ar)
        place = self._landscape.floors(at, alphas, resumed(starts, lam, 1, ar), root)
        given = self._landscape.given(at, alphas, place.at[:, 0])
        root, columns = learner.solve(at, given, self._names, root)
        if isinstance(learner, Solver):
            learner.sharpen(at, given, root)
        results = dict(enumerate(rows(columns | {lam: given[lam]}, root, error)))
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
        solved = self._at_least(at, points, starts)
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
