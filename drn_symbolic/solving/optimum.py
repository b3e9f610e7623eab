"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from ..notation.symbols import V, error, lam, m, q
from ..numerics.arithmetic import Array, finite
from ..numerics.roots import Root, newton, start
from .learner import Learner, solve
from .model import Branch, Point, Row, Setting, resumed, rows

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
AT_INFINITY = "The best λ is infinite; the error is its limit there."
_DECADES = [4, 3, 2, 1, 0, -1, -2, -3, -4, -5, -6, -7, -8, -10, -12, -16, -24, -40]


class Optimum:
    """Minimises the error of `learner` over λ, ends included. `least` solves at the lower end."""

    def __init__(self, learner: Learner, least: Branch, scale: sp.Expr, has_floor: bool) -> None:
        self._learner, self._least, self._scale, self._has_floor = learner, least, scale, has_floor

    def __call__(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        guesses: list[Any] = [row and row.guess for row in previous]
        if lost := [i for i, guess in enumerate(guesses) if not guess]:
            for i, guess in zip(lost, self._scan(at, [points[i] for i in lost]), strict=True):
                guesses[i] = guess
        results: list[Row | None] = [None] * len(points)
        for kind, finish in (("inside", self._inside), ("least", self._lower), ("infinite", self._upper)):
            if some := [i for i, guess in enumerate(guesses) if guess and guess[0] == kind]:
                found = finish(at, [points[i] for i in some], [guesses[i][1] for i in some])
                for i, row in zip(some, found, strict=True):
                    results[i] = row and Row(row.values, (kind, row.guess), row.note)
        return results

    def _scan(self, at: Setting, points: Sequence[Point]) -> list[tuple[str, Any] | None]:
        """Where each minimum lies. float64 answers None rather than judge differences within its noise."""
        ar, digits = at.ar, 0.3 * at.ar.bits
        decades = (
            _DECADES
            if ar.is_float
            else sorted({*_DECADES, digits // 5, digits // 8, -digits // 2}, reverse=True)
        )
        alphas, (scale,) = at.numbers([p.alpha for p in points]), at.numbers([self._scale])
        logs = [ar.log(scale) + ar.log(10) * decade for decade in decades]
        roots: list[Root] = []
        errors = []
        for i, log in enumerate(logs):
            lams = ar.full(len(points), ar.exp(log))
            if i < 2:
                root = solve(self._learner, at, alphas, lams, [None] * len(points))
            else:
                trend = (roots[-1].at - roots[-2].at) * ((log - logs[i - 1]) / (logs[i - 1] - logs[i - 2]))
                root = self._learner.polish(at, alphas, lams, start(roots[-1].at + trend, ar), steps=30)
            roots.append(root)
            errors.append(self._learner.columns(at, alphas, lams, root)[error])
        ends = self._least(at, points, [None] * len(points))
        verdicts: list[tuple[str, Any] | None] = []
        for i, (curve, end) in enumerate(zip(np.array(errors).T, ends, strict=True)):
            curve = np.where(finite(curve), curve, ar.number("inf"))
            best = int(np.argmin(curve))
            lowest = ar.number(end.values[error] if end else "nan")
            above = curve[best] * (1 + ar.tiny(0.7 * ar.bits))
            if not finite(curve[: best + 1]).all():
                verdicts.append(None)
            elif above < curve[0] and (
                above < lowest or (not end and (above < curve[best:][finite(curve[best:])]).any())
            ):
                verdicts.append(
                    ("inside", (logs[best], ar.number("nan"), (roots[best].at[i], roots[best].inverse[i])))
                )
            elif lowest <= above and (not ar.is_float or lowest < 2 * curve[best] - above):
                verdicts.append(("least", end))
            else:
                verdicts.append(("infinite", None) if above < lowest and not ar.is_float else None)
        return verdicts

    def _inside(self, at: Setting, points: Sequence[Point], guesses: Sequence[Any]) -> list[Row | None]:
        """Newton's method on d(error)/d(ln λ), a central difference taken with half as many bits again."""
        ar, learner = at.ar, self._learner
        alphas = at.numbers([p.alpha for p in points])
        state = resumed([guess[2] for guess in guesses], learner.size, ar)
        h = ar.tiny(13 if ar.is_float else ar.bits // 2 - 4)

        def errors(logs: Array, some: Array, offsets: tuple[int, ...]) -> Array:
            with at.wider(3 * ar.bits // 2) as wide:
                values = []
                for offset in offsets:
                    lams = wide.ar.exp(logs[:, 0] + offset * h)
                    root = learner.polish(wide, alphas[some], lams, state.take(some))
                    state.put(some[root.found], root.take(root.found))
                    values.append(learner.columns(wide, alphas[some], lams, root)[error])
                difference = (
                    values[-1] - values[0] if len(offsets) == 2 else values[0] - 2 * values[1] + values[2]
                )
                return difference / values[0]

        first = Root(ar.array([[g[0]] for g in guesses]), ar.array([[[g[1]]] for g in guesses]))
        best = newton(
            lambda logs, some: errors(logs, some, (-1, 1))[:, None] / (2 * h),
            first,
            ar,
            # A positive curvature keeps every step downhill.
            lambda logs, some: abs(errors(logs, some, (-64, 0, 64)))[:, None, None] / (64 * h) ** 2,
            goal=20 if ar.is_float else 0,
            steps=40,
        )
        lams = ar.exp(best.at[:, 0])
        root = learner.polish(at, alphas, lams, state)
        columns = learner.columns(at, alphas, lams, root) | {
            lam: lams - at.floor if self._has_floor else lams
        }
        found = rows(columns, len(points), root)
        return [
            row and Row(row.values, (best.at[i, 0], best.inverse[i, 0, 0], row.guess))
            for i, row in enumerate(found)
        ]

    def _lower(self, at: Setting, points: Sequence[Point], earlier: Sequence[Row]) -> list[Row | None]:
        return [
            row and Row(row.values, row, f"{AT_LEAST} {row.note}".strip())
            for row in self._least(at, points, earlier)
        ]

    def _upper(self, at: Setting, points: Sequence[Point], _: Sequence[None]) -> list[Row | None]:
        """The limit λ → ∞ is taken at a λ too large for the working precision to tell from it."""
        with at.wider(4 * at.ar.bits, 4 * at.level) as wide:
            alphas = wide.numbers([p.alpha for p in points])
            lams = wide.numbers([self._scale])[0] * (1 + alphas) / wide.ar.tiny(at.ar.bits)
            root = self._learner.search(wide, alphas, lams)
            columns = self._learner.columns(wide, alphas, lams, root)
        return rows(
            columns | dict.fromkeys((q, m, V), sp.S.Zero) | {lam: sp.oo}, len(points), root, AT_INFINITY
        )
