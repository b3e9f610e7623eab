"""A scan of the decades of λ finds the best: in a valley, at an end of its range, or on a plateau."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, floats
from ...symbolic.symbols import error
from .model import Point, Setting
from .rows import Row
from .scans import Valley, at_edge, narrowed, plateau_edge, rises, scanned
from .valleys import Landscape

WEAK = -8  # λ is scanned at every decade down to this one of its scale, and below it at the few that follow
SMALL_DECADES = [-10, -12, -16, -24, -40, -64]
DEEP = 1e-3  # a sketch can tell which of two valleys is the deeper if their errors differ by this share
DRIFT = 30  # below 10⁻⁸, an error that is linear in 1/ln λ falls by only 8 times its last decade's fall
Solve: TypeAlias = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]


def _is_closed(curve: Array) -> bool:
    """Whether a float64 scan has passed its least error for good, even if the error drifts on downwards."""
    drift = DRIFT * max(0, curve[-3] - curve[-1]) / 2
    margin = DEEP if drift > curve[-1] * 1e-12 else 1e-10
    return bool(finite(curve).all() and curve[-1] - drift > min(curve) * (1 + margin))


def _has_rivals(curve: Array, ar: Arithmetic) -> bool:
    """Whether, seen from the least error, the curve falls again to within `DEEP` of it."""
    curve = np.where(finite(curve), curve, ar.number("inf"))
    best, noise = int(np.argmin(curve)), ar.tiny(0.7 * ar.bits)
    return any(
        ((side * (1 + noise) < np.maximum.accumulate(side)) & (side < curve[best] * (1 + DEEP))).any()
        for side in (curve[best::-1], curve[best:])
    )


@dataclass(frozen=True)
class Survey:
    """Gives each point a Row that names its `optimum`. `at_least` solves at the least λ allowed.

    The Row names none where the errors are too flat for float64, and is None where no verdict is in sight.
    """

    landscape: Landscape
    at_least: Solve

    def __call__(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        if at.model.random:
            return [row for point in points for row in self._scanned(at.sketched(), [point], at)]
        return self._scanned(at, points)

    def _decades(self, at: Setting, alphas: Array) -> tuple[int, list[int], list[Number]]:
        """The decade by which α shifts the scan; the decades of λ to scan, downwards; and their ln λ."""
        ar, digits = at.ar, int(0.3 * at.ar.bits)
        # The loss is a sum, so the best λ may grow as α does.
        shift = int(ar.log(1 + max(alphas)) / ar.log(10))
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(WEAK, shift + 5), *SMALL_DECADES, *far}, reverse=True)
        scale = ar.log(at.value(self.landscape.penalty.scale))
        return shift, decades, [scale + ar.log(10) * decade for decade in decades]

    def _scanned(self, at: Setting, points: Sequence[Point], full: Setting | None = None) -> list[Row | None]:
        """The verdicts of a scan. A sketch may skip the weakest penalties, or leave it to the `full` rule."""
        ar, landscape, alphas = at.ar, self.landscape, at.numbers([p.alpha for p in points])
        shift, decades, logs = self._decades(at, alphas)

        def is_enough(curves: Array) -> bool:
            return bool(at.sketch) and decades[curves.shape[1] - 1] == WEAK and _is_closed(curves[0])

        ends: list[Row | None] = [None] * len(points)
        with at.in_float64() as quick:
            roots, curves = scanned(landscape, quick, floats(alphas), floats(logs), is_enough=is_enough)
            is_open, logs = len(roots) == len(logs), logs[: len(roots)]
            ends = self.at_least(quick, points, ends) if is_open else ends
        if not ar.is_float:
            roots, curves = scanned(landscape, at, alphas, logs, roots)
            ends = self.at_least(at, points, ends) if is_open else ends
        if full and _has_rivals(np.append(curves[0], [end.values[error] for end in ends if end]), ar):
            return self._scanned(full, points)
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
            elif (edge := plateau_edge(landscape, at, alphas, logs, curve, roots, i)).dip:
                valleys[i] = edge.dip
            elif end and at_least <= bound < curve[0] and edge.log is not None:
                verdicts[i] = at_edge(replace(end, optimum="least"), edge.log, ar)
            elif bound < weakest and edge.log is not None:
                verdicts[i] = at_edge(Row({}, optimum="flat"), edge.log, ar)
            elif bound < weakest and ar.is_float:
                verdicts[i] = Row({})
            elif bound < weakest:
                top, columns = decades.index(shift), landscape.at_infinity(at, alphas[[i]], [error])[1]
                (limit,) = np.asarray(columns[error])
                if limit <= bound and rises(curve[top::-1], limit, [shift - d for d in decades[top::-1]], ar):
                    verdicts[i] = Row({}, optimum="infinite")
        verdicts |= narrowed(landscape, at, alphas, valleys)
        return [verdicts.get(i) for i in range(len(points))]
