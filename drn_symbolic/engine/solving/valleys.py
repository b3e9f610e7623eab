"""The error as a function of ln λ, and the floors of its valleys."""

import math
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, finite, floats
from ...numerics.certify import GUARD
from ...numerics.roots import FINE, Root, fine_slopes, invert, newton, start, usual_goal
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..sensitivity import SLOPE
from ..system import Penalty
from .averages import Averager
from .fixed_points import Columns, Given, Names, Solver
from .model import Setting

STEEP = 14  # the bits that the usual guard leaves for a slope to lose


@dataclass(frozen=True)
class Landscape:
    """A learner's error as a function of α and of ln λ, where λ counts from the least λ allowed.

    A `place` is a Root that holds ln λ, with the inverse curvature of ln(error) there.
    """

    learner: Solver | Averager
    penalty: Penalty

    def given(self, at: Setting, alphas: Array, logs: Array) -> Given:
        excess = at.ar.exp(logs)
        return {alpha: alphas, EXCESS: excess, lam: excess + at.value(self.penalty.least)}

    def errors(
        self, at: Setting, alphas: Array, logs: Array, guess: Root | None, steps: int = 0
    ) -> tuple[Root, Array]:
        """The learner's roots at these α and ln λ, near `guess` if there is one; and their errors."""
        root, columns = self.learner.solve(at, self.given(at, alphas, logs), [error], guess, steps)
        return root, np.asarray(columns[error])

    def start(self, at: Setting, alphas: Array, logs: Array, near: Root | None = None) -> Root | None:
        """The learner's roots in float64, as a guess for `at`; or None if float64 does not find them all."""
        with at.in_float64() as quick:
            given = self.given(quick, floats(alphas), floats(logs))
            root = self.learner.solve(quick, given, [], near and Root(*map(floats, near)))[0]
        return Root(*map(at.ar.array, root)) if root.found.all() else None

    def at_infinity(self, at: Setting, alphas: Array, names: Names) -> tuple[Root, Columns]:
        """The limit λ → ∞, which is taken at a λ too large for the working precision to tell from it."""
        logs = at.ar.log(at.value(self.penalty.scale) * (1 + alphas) / at.ar.tiny(at.ar.bits))
        given, guess = self.given(at, alphas, logs), self.start(at, alphas, logs)
        root, columns = self.learner.solve(at, given, names, guess)
        limits = {name: e for name, e in self.penalty.at_infinity.items() if name in columns}
        return root, columns | limits | {lam: sp.oo}

    def narrowed(self, at: Setting, alphas: Array, logs: Array, gaps: Array, root: Root) -> Root:
        """Places on the convex part of valleys that lie within `gaps` of `logs`. The `root` moves along."""
        least = self.errors(at, alphas, logs, root)[1]
        # Every gap falls below 1/5. A short one holds a dip beside a plateau, whose convex part is tiny.
        for _ in range(max(4 if min(gaps) > 1 else 7, math.ceil(math.log2(5 * float(max(gaps)))))):
            gaps = gaps / 2
            for trial in (logs - gaps, logs + gaps):
                moved, errors = self.errors(at, alphas, trial, root, 30)
                lower = np.flatnonzero(errors < least)
                logs[lower], least[lower] = trial[lower], errors[lower]
                root.put(lower, moved.take(lower))
        return start(logs[:, None], at.ar)

    def floors(self, at: Setting, alphas: Array, place: Root, root: Root) -> Root:
        """The minimum near each `place`, where the slope is 0. The sloped learner's `root` moves along.

        The terms of the slope cancel as much as the valley is flat, so they get that many more bits.
        """
        ar, learner, (new,) = at.ar, self.learner.sloped, np.nonzero(~finite(place.inverse).ravel())
        lost = 0 if ar.is_float or not new.size else 2 * GUARD  # what float64 could not settle is also stiff
        h = ar.tiny(ar.bits / 6)  # long, so that rounding leaves a curvature, which secant steps improve

        # The ln λ to which `root` belongs; and the root's slope there, which predicts the next root.
        known, trend = place.at.copy(), ar.full(root.at.shape, 0)

        def slopes(logs: Array, rows: Array) -> Array:
            before, move = root.take(rows), logs - known[rows]
            with at.wider(ar.bits + lost) as wide:
                given, guess = self.given(wide, alphas[rows], logs[:, 0]), before.at + trend[rows] * move
                after, columns = learner.solve(wide, given, [SLOPE, error], Root(guess, before.inverse))
            found, is_apart = after.found, after.found & (abs(move[:, 0]) > h * h)
            trend[rows[is_apart]], known[rows[found]] = (
                (after.at - before.at)[is_apart] / move[is_apart],
                logs[found],
            )
            root.put(rows[found], after.take(found))
            return (np.asarray(columns[SLOPE]) / np.asarray(columns[error]))[:, None]

        def curvatures(logs: Array, rows: Array) -> Array:
            """The modulus keeps the steps downhill."""
            return abs(slopes(logs + h, rows) - slopes(logs - h, rows))[:, None] / (2 * h)

        if new.size:
            place.inverse[new] = invert(curvatures(place.at[new], new), ar)
        flatness = np.nan_to_num(floats(ar.log(place.inverse)), posinf=0).max() / math.log(2)
        lost = max(lost, int(flatness) - STEEP)
        goal = np.clip(ar.bits - 1 - flatness, 4, usual_goal(ar)) if ar.is_float else ar.bits - FINE
        floor = newton(slopes, place, ar, curvatures, goal, 40)
        if ar.is_float and at.level > ar.bits and (found := np.flatnonzero(floor.found)).size and lost < 20:
            floor.inverse[found] = invert(fine_slopes(slopes, floor.at[found], found), ar)  # it saves a step
            slopes(floor.at[found], found)  # this brings the root back to the floor
        floor.at[~(floor.inverse[:, 0] > 0)] = ar.number("nan")
        return floor
