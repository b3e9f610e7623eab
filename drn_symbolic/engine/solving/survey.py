"""A scan of the decades of λ finds the best: in a valley, at an end of its range, or on a plateau."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...numerics.arithmetic import Array, Number, finite, floats
from ...symbolic.symbols import error
from .averages import Averager
from .model import Point, Setting
from .rows import Row
from .scans import Valley, at_edge, narrowed, plateau_edge, rises, scanned
from .valleys import Landscape

SMALL_DECADES = [-10, -12, -16, -24, -40, -64]  # below 10⁻⁸ of its scale, λ is scanned only at these
DEEP = 3e-5  # errors that differ by this share are told apart by a sketch, which is right to about 1e-6
DRIFT = 30  # below 10⁻⁸, an error that is linear in 1/ln λ falls by only 8 times its last decade's fall
Solve: TypeAlias = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]


@dataclass(frozen=True)
class Survey:
    """Gives each point a Row that names its `optimum`. `at_least` solves at the least λ allowed.

    The Row names none where the errors are too flat for float64, and is None where no verdict is in sight.
    """

    landscape: Landscape
    at_least: Solve

    def __call__(self, at: Setting, points: Sequence[Point]) -> list[Row | None]:
        if isinstance(learner := self.landscape.learner, Averager):
            return [self._sketched(at, point, learner.sketch()) for point in points]
        return self._scanned(at, points)

    def _decades(self, at: Setting, alphas: Array) -> tuple[int, list[int], list[Number]]:
        """The decade by which α shifts the scan; the decades of λ to scan, downwards; and their ln λ."""
        ar, digits = at.ar, int(0.3 * at.ar.bits)
        # The loss is a sum, so the best λ may grow as α does.
        shift = int(ar.log(1 + max(alphas)) / ar.log(10))
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(-8, shift + 5), *SMALL_DECADES, *far}, reverse=True)
        scale = ar.log(at.value(self.landscape.penalty.scale))
        return shift, decades, [scale + ar.log(10) * decade for decade in decades]

    def _sketched(self, at: Setting, point: Point, sketch: Averager) -> Row | None:
        """The verdict on an average. A few digits may show its valley, or rule out the weak penalties."""
        landscape = replace(self.landscape, learner=sketch)
        with at.in_float64() as quick:
            alphas = quick.numbers([point.alpha])
            logs = self._decades(quick, alphas)[2][: -len(SMALL_DECADES)]
            roots, (curve,) = scanned(landscape, quick, alphas, logs, ())
            best = int(np.argmin(curve))
            bound, weakest = curve[best] * (1 + DEEP), curve[-1] - DRIFT * max(0, curve[-3] - curve[-1]) / 2
            (low,), is_closed = np.nonzero(curve <= bound), finite(curve).all() and weakest > bound
            if is_closed and low[0] > 0 and len(low) <= 2:
                return narrowed(landscape, quick, alphas, {0: (logs[best], logs[0] - logs[1], roots[best])})[
                    0
                ]
        return self._scanned(at, [point], logs[low[-1] + 1] - 1 if is_closed else None)[0]

    def _scanned(self, at: Setting, points: Sequence[Point], floor: float | None = None) -> list[Row | None]:
        """The verdicts of a scan with all the digits. Every ln λ below a `floor` is known to be worse."""
        ar, landscape, alphas = at.ar, self.landscape, at.numbers([p.alpha for p in points])
        shift, decades, logs = self._decades(at, alphas)
        logs = [log for log in logs if floor is None or log > floor]
        ends: list[Row | None] = [None] * len(points)
        with at.in_float64() as quick:
            roots, curves = scanned(landscape, quick, floats(alphas), floats(logs), ())
            ends = self.at_least(quick, points, ends) if floor is None else ends
        if not ar.is_float:
            roots, curves = scanned(landscape, at, alphas, logs, roots)
            ends = self.at_least(at, points, ends) if floor is None else ends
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
                verdicts[i] = at_edge(replace(end, optimum="least"), edge, ar)
            elif bound < weakest and edge.log is not None:
                verdicts[i] = at_edge(Row({}, optimum="flat"), edge, ar)
            elif bound < weakest and ar.is_float:
                verdicts[i] = Row({})
            elif bound < weakest:
                top, (limit,) = (
                    decades.index(shift),
                    np.asarray(landscape.at_infinity(at, alphas[[i]], [error])[1][error]),
                )
                if limit <= bound and rises(curve[top::-1], limit, [shift - d for d in decades[top::-1]], ar):
                    verdicts[i] = Row({}, optimum="infinite")
        verdicts |= narrowed(landscape, at, alphas, valleys)
        return [verdicts.get(i) for i in range(len(points))]
