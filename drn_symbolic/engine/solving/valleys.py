"""The error as a function of ln λ, and the floors of its valleys."""

import math
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, finite, floats
from ...numerics.roots import Root, fine_inverse, invert, newton, start
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..sensitivity import SLOPE
from ..system import Penalty
from .averages import Averager
from .fixed_points import Columns, Given, Names, Solver
from .model import Setting

STEP = 2.0**-7  # in ln λ; long, so that rounding leaves a curvature, which secant steps then improve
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
        for _ in range(max(4, math.ceil(math.log2(5 * float(max(gaps)))))):  # until every gap is below 1/5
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
        ar, learner, lost = at.ar, self.learner.sloped, 0

        def slopes(logs: Array, rows: Array) -> Array:
            with at.wider(ar.bits + min(lost, ar.bits)) as wide:
                given = self.given(wide, alphas[rows], logs[:, 0])
                moved, columns = learner.solve(wide, given, [SLOPE, error], root.take(rows))
            root.put(rows[moved.found], moved.take(moved.found))
            return (np.asarray(columns[SLOPE]) / np.asarray(columns[error]))[:, None]

        def curvatures(logs: Array, rows: Array) -> Array:
            return (slopes(logs + STEP, rows) - slopes(logs - STEP, rows))[:, None] / (2 * STEP)

        if (new := np.flatnonzero(~finite(place.inverse).ravel())).size:
            place.inverse[new] = invert(curvatures(place.at[new], new), ar)
        lost = max(0, int(np.nan_to_num(floats(ar.log(abs(place.inverse)))).max() / math.log(2)) - STEEP)
        floor = newton(slopes, place, ar, curvatures, max(4, 42 - lost) if ar.is_float else ar.bits - 40, 40)
        if ar.is_float and at.level > ar.bits and (found := np.flatnonzero(floor.found)).size and lost < 20:
            floor.inverse[found] = fine_inverse(slopes, floor.at[found], found, ar)  # it saves a precise step
            slopes(floor.at[found], found)  # this brings the root back to the floor
        floor.at[~(floor.inverse[:, 0] > 0)] = ar.number("nan")
        return floor
