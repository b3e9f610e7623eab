"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from ..notation.symbols import EXCESS, alpha, error, lam
from ..numerics.arithmetic import Arithmetic, Array, Number, finite
from ..numerics.roots import Root, newton, start
from ..systems.system import AT_INFINITY, Penalty
from .model import Point, Setting
from .roots import Given
from .rows import Branch, Names, Row, Solvable, resumed, rows

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
STRONG = 15  # in ln λ, from the top of the scan: six decades, to just below the expected best one
_SMALL = [-10, -12, -16, -24, -40, -64]  # decades of λ, below those that are all scanned
LONG = 1 / 20  # in ln λ
_SLOPE = {k: (-1) ** (k + 1) / k * math.comb(8, 4 + k) / math.comb(8, 4) for k in range(-4, 5) if k}
Verdict: TypeAlias = tuple[str, Any] | None  # "inside", "least" or "infinite", and where to start


def _rises(curve: Array, lowest: Number, decades: Sequence[int], ar: Arithmetic) -> bool:
    """Whether the error is seen to rise from an end, with no valley hidden in rounding or off the scan.

    Beside a hidden valley the rise would be quadratic in λ; or, for the max-margin limit, in 1/ln λ.
    """
    if lowest == 0:
        return True
    is_seen = finite(curve) & (curve - lowest > lowest * ar.tiny(0.7 * ar.bits))
    last = int(np.argmin([*is_seen, False])) - 1
    if last < 1 or decades[last] > -4:
        return False
    far, near = -decades[last - 1], -decades[last]
    ratio = (curve[last - 1] - lowest) / (curve[last] - lowest)
    is_linear = 0.3 < ar.log(ratio) / ar.log(10) / (near - far) < 1.3
    # Three times the drift of rise·ln λ that is still to come must leave its sign alone.
    return is_linear or (near >= 16 and 3 * far * (ratio * far / near - 1) < near - far)


class Optimum:
    """Minimises the error of `learner` over λ, ends included. `least` solves at the lower end."""

    def __init__(self, learner: Solvable, penalty: Penalty, least: Branch, names: Names) -> None:
        self._learner, self._penalty, self._least, self._names = learner, penalty, least, names

    def _given(self, at: Setting, alphas: Array, excess: Array) -> Given:
        return {alpha: alphas, EXCESS: excess, lam: excess + at.value(self._penalty.least)}

    def _polish(self, at: Setting, given: Given, guess: Root | None, steps: int = 0) -> tuple[Root, Array]:
        """The roots near `guess`, or from nothing; and their errors."""
        learner = self._learner
        root = learner.solve(at, given) if guess is None else learner.polish(at, given, guess, steps)
        return root, learner.columns(at, given, root, [error])[error]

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

    def _scan(self, at: Setting, points: Sequence[Point]) -> list[Verdict]:
        """Where each minimum lies. The answer is None where this precision cannot tell."""
        ar, digits = at.ar, int(0.3 * at.ar.bits)
        alphas, scale = at.numbers([p.alpha for p in points]), at.value(self._penalty.scale)
        shift = int(
            ar.log(1 + max(alphas)) / ar.log(10)
        )  # the loss is a sum, so the best λ may grow as α does
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(-8, shift + 5), *_SMALL, *far}, reverse=True)
        logs = [ar.log(scale) + ar.log(10) * decade for decade in decades]
        roots, curves = self._path(at, alphas, logs)
        ends = self._least(at, points, [None] * len(points))
        verdicts: list[Verdict] = [None] * len(points)
        valleys = {}
        for i, (curve, end) in enumerate(zip(curves, ends, strict=True)):
            best = int(np.argmin(curve))
            lowest = ar.number(end.values[error] if end else "nan")
            above = curve[best] * (1 + ar.tiny(0.7 * ar.bits))
            if not finite(curve[: best + 1]).all():
                continue
            rises_again = above < lowest if end else (above < curve[best:][finite(curve[best:])]).any()
            if above < curve[0] and rises_again:
                gap = max(-np.diff(logs[best - 1 : best + 2]))
                valleys[i] = logs[best], gap, (roots[best].at[i], roots[best].inverse[i])
            elif lowest <= above and _rises(curve, lowest, decades, ar):
                verdicts[i] = "least", end
            elif above < lowest and not ar.is_float and (limit := self._upper(at, [points[i]], [None])[0]):
                top, value = decades.index(shift), limit.values[error]
                if value <= above and _rises(
                    curve[top::-1], value, [shift - d for d in decades[top::-1]], ar
                ):
                    verdicts[i] = "infinite", None
        if valleys:
            for i, guess in zip(
                valleys, self._narrowed(at, alphas[list(valleys)], valleys.values()), strict=True
            ):
                verdicts[i] = "inside", guess
        return verdicts

    def _path(self, at: Setting, alphas: Array, logs: Sequence[Number]) -> tuple[list[Root], Array]:
        """The roots at each ln λ, and each α's errors along them, which are infinite where a root is lost."""
        ar = at.ar
        roots: list[Root] = []
        errors = []
        for i, log in enumerate(logs):
            guess = None
            if i >= 2:
                trend = (roots[-1].at - roots[-2].at) * ((log - logs[i - 1]) / (logs[i - 1] - logs[i - 2]))
                guess = start(roots[-1].at + trend, ar)
            root, values = self._polish(
                at, self._given(at, alphas, ar.full(len(alphas), ar.exp(log))), guess, 30
            )
            is_strong = logs[0] - log < STRONG  # a weak penalty may well have no root within reach
            if i >= 2 and is_strong and (lost := np.flatnonzero(~root.found)).size:
                given = self._given(at, alphas[lost], ar.full(len(lost), ar.exp(log)))
                again, values[lost] = self._polish(at, given, None)
                root.put(lost, again)
            roots.append(root)
            errors.append(values)
        curves = np.array(errors).T
        return roots, np.where(finite(curves), curves, ar.number("inf"))

    def _narrowed(self, at: Setting, alphas: Array, valleys: Iterable[Any]) -> list[Any]:
        """Starts on the convex floor of each valley (ln λ ± gap, root), as Newton's method needs."""
        ar, learner = at.ar, self._learner
        places, widths, states = zip(*valleys, strict=True)
        logs, gaps, root = ar.array(places), ar.array(widths), resumed(states, learner.size, ar)
        least: Array = learner.columns(at, self._given(at, alphas, ar.exp(logs)), root, [error])[error]
        while max(gaps) > 0.2:
            gaps = gaps / 2
            for trial in (logs - gaps, logs + gaps):
                found, errors = self._polish(at, self._given(at, alphas, ar.exp(trial)), root, 30)
                lower = np.flatnonzero(errors < least)
                logs[lower], least[lower] = trial[lower], errors[lower]
                root.put(lower, found.take(lower))
        return [(log, ar.number("nan"), state) for log, *state in zip(logs, *root, strict=True)]

    def _inside(self, at: Setting, points: Sequence[Point], guesses: Sequence[Any]) -> list[Row | None]:
        """Newton's method on d(error)/d(ln λ), a central difference taken with half as many bits again."""
        ar, learner = at.ar, self._learner
        alphas = at.numbers([p.alpha for p in points])
        state = resumed([guess[2] for guess in guesses], learner.size, ar)
        h = ar.tiny(13 if ar.is_float else ar.bits // 2 - 4)

        def errors(logs: Array, some: Array, step: Number, weights: Mapping[int, float]) -> Array:
            """A weighted sum of the errors at some multiples of `step`, relative to the first of them."""
            with at.wider(3 * ar.bits // 2) as wide:
                values = []
                for offset in weights:
                    given = self._given(wide, alphas[some], wide.ar.exp(logs[:, 0] + offset * step))
                    root, value = self._polish(wide, given, state.take(some))
                    state.put(some[root.found], root.take(root.found))
                    values.append(value)
                return (
                    sum((e - values[0]) * k for e, k in zip(values, weights.values(), strict=True))
                    / values[0]
                )

        first = Root(ar.array([[g[0]] for g in guesses]), ar.array([[[g[1]]] for g in guesses]))
        best = newton(
            lambda logs, some: errors(logs, some, h, {-1: -1, 1: 1})[:, None] / (2 * h),
            first,
            ar,
            # A positive curvature keeps every step downhill.
            lambda logs, some: (
                abs(errors(logs, some, 64 * h, {-1: 1, 0: -2, 1: 1}))[:, None, None] / (64 * h) ** 2
            ),
            goal=20 if ar.is_float else 0,
            steps=40,
        )
        if ar.is_float and (near := np.flatnonzero(best.found)).size:
            # A long step loses less to rounding, and a rule of high order makes up for its length.
            move = best.inverse[near, 0, 0] * errors(best.at[near], near, LONG, _SLOPE) / LONG
            best.at[near, 0] -= np.where(abs(move) < 1e-4, move, 0)
        given = self._given(at, alphas, ar.exp(best.at[:, 0]))
        root = learner.polish(at, given, state)
        columns = learner.columns(at, given, root, self._names) | {lam: given[lam]}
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
            given = self._given(
                wide, alphas, wide.value(self._penalty.scale) * (1 + alphas) / wide.ar.tiny(at.ar.bits)
            )
            root = self._learner.solve(wide, given)
            columns = self._learner.columns(wide, given, root, self._names)
        limits = {name: e for name, e in self._penalty.endless.items() if name in columns} | {lam: sp.oo}
        return rows(columns | limits, len(points), root, AT_INFINITY)
