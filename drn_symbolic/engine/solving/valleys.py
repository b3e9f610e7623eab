"""The floor of a valley of the error as a function of ln λ."""

import math
from dataclasses import dataclass

import numpy as np

from ...numerics.arithmetic import Array
from ...numerics.roots import Root, newton, start
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..sensitivity import SLOPE
from ..system import Penalty
from .averages import Averager
from .fixed_points import Given, Solver
from .model import Setting


@dataclass(frozen=True)
class Landscape:
    """A learner's error as a function of α and of ln λ, where λ counts from the least λ allowed.

    A `place` is a Root that holds ln λ, with the inverse curvature of the error there.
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
        """The minimum near each `place`, where the slope is 0. The `root` of the sloped learner moves along."""

        def slopes(logs: Array, rows: Array) -> Array:
            given = self.given(at, alphas[rows], logs[:, 0])
            moved, columns = self.learner.sloped.solve(at, given, [SLOPE], root.take(rows))
            root.put(rows[moved.found], moved.take(moved.found))
            return np.asarray(columns[SLOPE])[:, None]

        floor = newton(slopes, place, at.ar, goal=0 if at.ar.is_float else at.ar.bits - 40, steps=40)
        floor.at[~(floor.inverse[:, 0] > 0)] = at.ar.number("nan")
        return floor
