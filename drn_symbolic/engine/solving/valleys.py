"""The floor of a valley of the error in ln λ: a zero of its derivative, which is taken by differences."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Array, Number, floats, precision
from ...numerics.roots import Root, newton, start
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..system import Penalty
from .model import Setting
from .roots import Given
from .rows import Solvable

LONG = 1 / 20  # in ln λ
_SLOPE = {k: (-1) ** (k + 1) / k * math.comb(8, 4 + k) / math.comb(8, 4) for k in range(-4, 5) if k}
FINE_BITS = 88  # as many as one Newton step from a float64 root can give
SHORT = 2.0**-21  # in ln λ: a central difference over this has 13 digits


class Valleys(NamedTuple):
    """For each α: a place ln λ with the inverse curvature there, and the learner's root."""

    alphas: Array
    place: Root
    state: Root


@dataclass(frozen=True)
class Landscape:
    """A learner's error as a function of α and of ln λ, where λ counts from the least one allowed."""

    learner: Solvable
    penalty: Penalty

    def given(self, at: Setting, alphas: Array, logs: Array) -> Given:
        excess = at.ar.exp(logs)
        return {alpha: alphas, EXCESS: excess, lam: excess + at.value(self.penalty.least)}

    def errors(self, at: Setting, given: Given, guess: Root | None, steps: int = 0) -> tuple[Root, Array]:
        """The roots near `guess`, or from nothing; and their errors."""
        learner = self.learner
        root = learner.solve(at, given) if guess is None else learner.polish(at, given, guess, steps)
        return root, self._errors_at(at, given, root)

    def _errors_at(self, at: Setting, given: Given, root: Root) -> Array:
        return np.asarray(self.learner.columns(at, given, root, [error])[error])

    def narrowed(self, at: Setting, valleys: Valleys, gaps: Array) -> Valleys:
        """Starts on the convex floor of each valley, which lies within a gap of its place."""
        alphas, place, root = valleys
        logs = place.at[:, 0]
        least = self._errors_at(at, self.given(at, alphas, logs), root)
        for _ in range(max(4, math.ceil(math.log2(5 * float(max(gaps)))))):
            gaps = gaps / 2
            for trial in (logs - gaps, logs + gaps):
                found, errors = self.errors(at, self.given(at, alphas, trial), root, 30)
                lower = np.flatnonzero(errors < least)
                logs[lower], least[lower] = trial[lower], errors[lower]
                root.put(lower, found.take(lower))
        return Valleys(alphas, start(logs[:, None], at.ar), root)

    def floors(self, at: Setting, valleys: Valleys) -> Valleys:
        """Newton's method on a central difference, which is taken with half as many bits again."""
        ar, (alphas, first, state) = at.ar, valleys
        h = ar.tiny(13 if ar.is_float else ar.bits // 2 - 4)
        places = first.at.copy()  # where `state` holds
        trend = ar.full(state.at.shape, 0)  # its slope in ln λ

        def error_at(wide: Setting, logs: Array, some: Array) -> Array:
            move, before = logs - places[some], state.take(some)
            guess = Root(before.at + trend[some] * move, before.inverse)
            root, value = self.errors(wide, self.given(wide, alphas[some], logs[:, 0]), guess)
            found, is_apart = root.found, root.found & (abs(move[:, 0]) > h / 2)
            trend[some[is_apart]] = (root.at - before.at)[is_apart] / move[is_apart]
            places[some[found]] = logs[found]
            state.put(some[found], root.take(found))
            return value

        def errors(logs: Array, some: Array, step: Number, weights: Mapping[int, float]) -> Array:
            """A weighted sum of the errors at some multiples of `step`, relative to the first of them."""
            with at.wider(3 * ar.bits // 2) as wide:
                values = [error_at(wide, logs + offset * step, some) for offset in weights]
                return (
                    sum((e - values[0]) * k for e, k in zip(values, weights.values(), strict=True))
                    / values[0]
                )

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
        found = Valleys(alphas, best, state)
        return self._settled(at, found) if ar.is_float and not at.model.random else found

    def _settled(self, at: Setting, valleys: Valleys) -> Valleys:
        """All of float64's digits of each place. The error is flat there, so its slope needs more bits."""
        alphas, place, state = valleys

        def slopes(logs: Array, some: Array) -> Array:
            left, right = logs[:, 0] - SHORT, logs[:, 0] + SHORT
            sides, ends = np.tile(some, 2), np.concatenate([left, right])
            given = self.given(at, alphas[sides], ends)
            root = self.learner.polish(at, given, state.take(sides))
            self.learner.sharpen(at, given, root, math.inf)
            with precision(FINE_BITS) as ar:
                fine = Setting(at.model, ar, at.level, at.jitter)
                given = self.given(fine, ar.array(alphas[sides]), ar.array(ends))
                root = self.learner.polish(fine, given, Root(*map(ar.array, root)), 4, goal=40)
                low, high = np.split(self._errors_at(fine, given, root), 2)
                return (floats(high / low - 1) / (right - left))[:, None]

        return Valleys(
            alphas, newton(slopes, place, at.ar, lambda _, some: 1 / place.inverse[some], 34, 6), state
        )
