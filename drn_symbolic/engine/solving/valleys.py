"""The floor of a valley of the error as a function of ln λ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...numerics.arithmetic import Array, Number, floats, precision
from ...numerics.minima import minimum
from ...numerics.roots import Root, start
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..system import Penalty
from .averages import Averager
from .fixed_points import Given, Solver
from .model import Setting

# The central difference of eighth order: f′(x) ≈ Σ weight·f(x + k·LONG)/LONG over the pairs k: weight.
WEIGHTS = {k: (-1) ** (k + 1) / k * math.comb(8, 4 + k) / math.comb(8, 4) for k in range(-4, 5) if k}
LONG = 1 / 20
SHORT = 2.0**-21  # in ln λ; a central difference with this step is off by about its square, 2e-13
FINE_LEVEL = (
    66  # the bits of an average's quadrature, whose error is smooth in λ and so hardly moves the floor
)
FINE_BITS = 88  # as many as one Newton step from a float64 root can give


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
        """The minimum near each `place`. The learner's `root` moves along.

        A difference with the step 2^(−bits/2) loses half the bits, so the errors get that many more.
        """
        ar = at.ar
        h = ar.tiny(13 if ar.is_float else ar.bits // 2 - 4)
        root_logs = place.at[:, 0].copy()  # the ln λ to which `root` belongs
        trend = ar.full(root.at.shape, 0)  # the slope of `root` in ln λ, which predicts the next root

        def error_at(wide: Setting, logs: Array, rows: Array) -> Array:
            move, before = (logs - root_logs[rows])[:, None], root.take(rows)
            guess = Root(before.at + trend[rows] * move, before.inverse)
            after, errors = self.errors(wide, alphas[rows], logs, guess)
            found, is_apart = after.found, after.found & (abs(move[:, 0]) > h / 2)
            trend[rows[is_apart]] = (after.at - before.at)[is_apart] / move[is_apart]
            root_logs[rows[found]] = logs[found]
            root.put(rows[found], after.take(found))
            return errors

        def relative_errors(logs: Array, offsets: Sequence[Number], rows: Array) -> Array:
            with at.wider(ar.bits + min(at.level, ar.bits) // 2) as wide:
                errors = np.array([error_at(wide, logs + offset, rows) for offset in offsets])
                return (errors - errors[0]) / errors[0]

        best = minimum(relative_errors, place, h, ar, goal=20 if ar.is_float else 0)
        if not (ar.is_float and (near := np.flatnonzero(best.found)).size):
            return best
        # float64 has no more bits to give. A long step loses fewer, and a high order makes up for its length.
        errors = relative_errors(best.at[near, 0], [k * LONG for k in WEIGHTS], near)
        move = best.inverse[near, 0, 0] * (list(WEIGHTS.values()) @ errors) / LONG
        best.at[near, 0] -= np.where(abs(move) < 1e-4, move, 0)
        return self._finer(at, alphas, best, root)

    def _finer(self, at: Setting, alphas: Array, place: Root, root: Root) -> Root:
        """float64 places to all their digits, from errors in MPFR."""
        learner = self.learner
        if isinstance(learner, Averager) and at.level > at.ar.bits:  # the next precision will do this anyway
            return place

        def relative_errors(logs: Array, offsets: Sequence[Number], rows: Array) -> Array:
            repeated = np.tile(rows, len(offsets))
            if isinstance(learner, Solver):
                given = self.given(at, alphas[repeated], np.add.outer(offsets, logs).ravel())
                rough = learner.polish(at, given, root.take(repeated))
                learner.sharpen(at, given, rough, math.inf)
            with precision(FINE_BITS) as ar:
                fine = Setting(at.model, ar, max(at.level, FINE_LEVEL), at.jitter)
                places = np.add.outer(offsets, ar.array(logs)).ravel()
                given = self.given(fine, ar.array(alphas[repeated]), places)
                if isinstance(learner, Solver):
                    refined = learner.polish(fine, given, Root(*map(ar.array, rough)), 4, goal=40)
                    columns = learner.columns(fine, given, refined, [error])
                else:
                    columns = learner.solve(fine, given, [error])[1]
                errors = np.asarray(columns[error]).reshape(len(offsets), -1)
                return floats(errors / errors[0] - 1)

        return minimum(relative_errors, place, SHORT, at.ar, goal=34, steps=6)
