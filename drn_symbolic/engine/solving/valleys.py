"""The error as a function of ln λ, and the floors of its valleys."""

import math
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, finite, floats
from ...numerics.certify import GUARD
from ...numerics.multiword.balls import WORD
from ...numerics.roots import FINE, Root, fine_slopes, invert, newton, start, usual_goal
from ...symbolic.symbols import EXCESS, alpha, error, lam
from ..sensitivity import SLOPE, carried
from ..system import Penalty
from .averages import Averager
from .fixed_points import Columns, Given, Names, Solver
from .model import Setting

MAX_HALVINGS = 14
AGREEMENT = 0.3  # between two parabolas, in their curvatures and in their vertices as a share of the gap
STEEP = 13  # the bits that the usual guard leaves for a slope to lose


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
        """Places near the floors of valleys that lie within `gaps` of `logs`. The `root` moves along.

        The gaps are halved until two parabolas in a row agree. A dip beside a plateau takes many halvings,
        since its convex part is tiny.
        """
        place, rows = start(logs[:, None], at.ar), np.arange(len(alphas))
        least, (bends, vertices) = self.errors(at, alphas, logs, root)[1], at.ar.full((2, len(alphas)), "nan")
        for _ in range(MAX_HALVINGS):
            gaps[rows] /= 2
            centres, middle, gap, rises = place.at[rows, 0], least[rows], gaps[rows], []
            for trial in (centres - gap, centres + gap):
                moved, errors = self.errors(at, alphas[rows], trial, root.take(rows), 30)
                is_lower = errors < least[rows]
                place.at[rows[is_lower], 0], least[rows[is_lower]] = trial[is_lower], errors[is_lower]
                root.put(rows[is_lower], moved.take(is_lower))
                rises.append(errors / middle - 1)
            bend = (rises[0] + rises[1]) / gap**2
            vertex = centres + (rises[0] - rises[1]) / (2 * gap * bend)
            is_done = (abs(bend - bends[rows]) < AGREEMENT * bend) & (abs(vertex - centres) < gap)
            is_done &= abs(vertex - vertices[rows]) < AGREEMENT * gap
            place.put(rows[is_done], Root(vertex[is_done, None], 1 / bend[is_done, None, None]))
            bends[rows], vertices[rows] = bend, vertex
            if not (rows := rows[~is_done]).size:
                break
        return place

    def floors(self, at: Setting, alphas: Array, place: Root, root: Root) -> Root:
        """The minimum near each `place`, where the slope is 0. The sloped learner's `root` moves along.

        The terms of the slope cancel as much as the valley is flat, so they get that many more bits.
        """
        ar, slopes = at.ar, _Slopes(self, at, alphas, place.at.copy(), root)
        if not (ar.is_float or finite(root.inverse).all()):
            slopes.lost = 2 * GUARD  # what float64 could not settle is also stiff
        if (new := np.flatnonzero(~finite(place.inverse))).size:
            place.inverse[new] = invert(slopes.curvatures(place.at[new], new), ar)
        flatness = np.nan_to_num(floats(ar.log(place.inverse)), posinf=0).max() / math.log(2)
        slopes.lost = max(slopes.lost, int(flatness) if flatness > STEEP else 0)
        # From float64's floor a first step can use no more than two words.
        slopes.is_coarse = not at.guard and (place.at == floats(place.at)).all()
        goal = np.clip(ar.bits - 1 - flatness, 4, usual_goal(ar)) if ar.is_float else ar.bits - FINE
        floor = newton(slopes, place, ar, slopes.curvatures, goal, 40)
        is_start = ar.is_float and at.level > ar.bits and flatness < 34
        if is_start and (found := np.flatnonzero(floor.found)).size:
            aside = replace(slopes, logs=slopes.logs.copy(), root=root.take(np.arange(len(alphas))))
            floor.inverse[found] = invert(fine_slopes(aside, floor.at[found], found), ar)  # it saves a step
        floor.at[~(floor.inverse[:, 0] > 0)] = ar.number("nan")
        return floor


@dataclass
class _Slopes:
    """The slope of ln(error) as a function of ln λ. The sloped learner's `root` belongs to `logs`."""

    landscape: Landscape
    at: Setting
    alphas: Array
    logs: Array
    root: Root
    lost: int = 0  # the bits that are added against cancellation
    is_coarse: bool = False  # whether the next call needs only two words

    def __call__(self, logs: Array, rows: Array) -> Array:
        ar, learner, before = self.at.ar, self.landscape.learner.sloped, self.root.take(rows)
        is_coarse, self.is_coarse = self.is_coarse and isinstance(learner, Averager), False
        bits = ar.bits + self.lost
        with self.at.wider(min(bits, 2 * WORD) if is_coarse else bits) as wide:
            given = self.landscape.given(wide, self.alphas[rows], logs[:, 0])
            guess = Root(carried(before.at, logs - self.logs[rows], ar), before.inverse)
            after, columns = learner.solve(wide, given, [SLOPE, error], guess)
        found = after.found
        self.root.put(rows[found], after.take(found))
        self.logs[rows[found]] = logs[found]
        return (np.asarray(columns[SLOPE]) / np.asarray(columns[error]))[:, None]

    def curvatures(self, logs: Array, rows: Array) -> Array:
        """By a long difference, which rounding cannot swamp. The modulus keeps the steps downhill."""
        h = self.at.ar.tiny(self.at.ar.bits / 6)
        return abs(self(logs + h, rows) - self(logs, rows))[:, None] / h
