"""The best λ: a scan finds the deepest valley, and a zero of the derivative finds its floor."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, float64, precision
from ...numerics.roots import Root, start
from ...symbolic.symbols import error, lam
from ..system import AT_INFINITY, Penalty
from .model import Point, Setting
from .roots import take
from .rows import Branch, Names, Row, Solvable, resumed, rows
from .valleys import Landscape, Valleys

AT_LEAST = "The best λ is the least one allowed; the error is its limit there."
STRONG = 15  # in ln λ, from the top of the scan: six decades, to just below the expected best one
_SMALL = [-10, -12, -16, -24, -40, -64]  # decades of λ, below those that are all scanned
ROUGH_BITS, BISECTIONS = 72, 12
Verdict: TypeAlias = tuple[str, Any] | None  # "inside", "least" or "infinite", and where to start


def _rises(curve: Array, lowest: Number, decades: Sequence[int], ar: Arithmetic) -> bool:
    """Whether the error is seen to rise from an end, with no valley hidden in rounding or off the scan.

    `curve` holds the errors at λ = 10^decade, and `lowest` is their limit at the end. If the end is the
    minimum, the rise is linear in λ, or in 1/ln λ for the max-margin limit. Beside a hidden valley it would
    be quadratic. So the test takes the last two errors that stand out from rounding, and measures the power.
    """
    if lowest == 0:
        return True
    is_seen = finite(curve) & (curve - lowest > lowest * ar.tiny(0.7 * ar.bits))
    last = int(np.argmin([*is_seen, False])) - 1
    if last < 1 or decades[last] > -4:
        return False
    far, near = -decades[last - 1], -decades[last]
    ratio = (curve[last - 1] - lowest) / (curve[last] - lowest)
    # The bounds on the power admit a rise like √λ or λ, and exclude λ².
    is_linear = 0.3 < ar.log(ratio) / ar.log(10) / (near - far) < 1.3
    # For a logarithmic rise, rise·ln λ tends to a constant. Its drift between the two errors is extrapolated
    # to λ = 0, and must leave the constant positive even if it is three times as large.
    return is_linear or (near >= 16 and 3 * far * (ratio * far / near - 1) < near - far)


def _guesses(valleys: Valleys) -> list[Any]:
    """Each valley by itself, as `resumed` reads it."""
    return list(zip(zip(*valleys.place, strict=True), zip(*valleys.state, strict=True), strict=True))


class Optimum:
    """Minimises the error of `learner` over λ, ends included. `least` solves at the lower end."""

    def __init__(self, learner: Solvable, penalty: Penalty, least: Branch, names: Names) -> None:
        self._learner, self._penalty, self._least, self._names = learner, penalty, least, names
        self._landscape = Landscape(learner, penalty)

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
        # The loss is a sum, so the best λ may grow as α does.
        shift = int(ar.log(1 + max(alphas)) / ar.log(10))
        far = [] if ar.is_float else [shift + digits // 5, shift + digits // 8, -digits // 2]
        decades = sorted({*range(-8, shift + 5), *_SMALL, *far}, reverse=True)
        logs = [ar.log(scale) + ar.log(10) * decade for decade in decades]
        with float64() as fast:
            quick = at if ar.is_float else Setting(at.model, fast, at.level, at.jitter)
            roots, curves = self._path(quick, fast.array(alphas), fast.array(logs), ())
            ends = self._least(quick, points, [None] * len(points))
        if not ar.is_float:
            (roots, curves), ends = self._path(at, alphas, logs, roots), self._least(at, points, ends)
        verdicts: list[Verdict] = [None] * len(points)
        valleys = {}
        for i, (curve, end) in enumerate(zip(curves, ends, strict=True)):
            best = int(np.argmin(curve))
            lowest = ar.number(end.values[error] if end else "nan")
            above = curve[best] * (1 + ar.tiny(0.7 * ar.bits))
            if not finite(curve[: best + 1]).all():
                continue
            beyond = lowest if finite(lowest) else max(curve[best:][finite(curve[best:])])
            if above < curve[0] and above < beyond:
                gap = max(-np.diff(logs[best - 1 : best + 2]))
                valleys[i] = logs[best], gap, (roots[best].at[i], roots[best].inverse[i])
            elif lowest <= above and _rises(curve, lowest, decades, ar):
                verdicts[i] = "least", end
            elif dip := self._dip(at, alphas[[i]], logs, curve, [root.take([i]) for root in roots]):
                valleys[i] = dip
            elif above < lowest and not ar.is_float and (limit := self._upper(at, [points[i]], [None])[0]):
                top, value = decades.index(shift), limit.values[error]
                if value <= above and _rises(
                    curve[top::-1], value, [shift - d for d in decades[top::-1]], ar
                ):
                    verdicts[i] = "infinite", None
        if valleys:
            places, gaps, states = zip(*valleys.values(), strict=True)
            rough = Valleys(
                alphas[list(valleys)],
                start(ar.array(places)[:, None], ar),
                resumed(states, self._learner.size, ar),
            )
            for i, guess in zip(
                valleys, _guesses(self._landscape.narrowed(at, rough, ar.array(gaps))), strict=True
            ):
                verdicts[i] = "inside", guess
        return verdicts

    def _dip(
        self, at: Setting, alphas: Array, logs: Sequence[Number], curve: Array, roots: list[Root]
    ) -> Any:
        """A valley just where the error leaves a plateau, if that is the lowest part of the scan; or None.

        A loss with a kink has such plateaus: no weak penalty changes a perfect fit, and under a strong one no
        sample reaches the kink. With few samples or much noise, the error hardly dips before it rises.
        """
        ar, land, noise = at.ar, self._landscape, min(curve) * at.ar.tiny(0.7 * at.ar.bits)
        level = np.flatnonzero(curve <= min(curve) + noise)
        edge, beyond = (level[-1], level[-1] + 1) if level[0] == 0 else (level[0], level[0] - 1)
        if len(level) < 2 or beyond == len(curve) or not finite(curve[beyond]):
            return None
        flat, high, root = logs[edge], logs[beyond], roots[edge]
        for _ in range(BISECTIONS):
            middle = (flat + high) / 2
            found, (value,) = land.errors(at, land.given(at, alphas, ar.full(1, middle)), root)
            if value < min(curve) - noise:
                return middle, abs(high - middle), (found.at[0], found.inverse[0])
            flat, high, root = (middle, high, found) if value < min(curve) + noise else (flat, middle, root)
        return None

    def _path(
        self, at: Setting, alphas: Array, logs: Array | Sequence[Number], rough: Sequence[Root]
    ) -> tuple[list[Root], Array]:
        """The roots at each ln λ, from any `rough` ones; and each α's errors, ∞ where a root is lost."""
        ar, land = at.ar, self._landscape
        roots: list[Root] = []
        errors = []
        for i, log in enumerate(logs):
            guess, given = None, land.given(at, alphas, ar.full(len(alphas), log))
            if rough and rough[i].found.all():
                guess = Root(*map(ar.array, rough[i]))
            elif i >= 2:
                trend = (roots[-1].at - roots[-2].at) * ((log - logs[i - 1]) / (logs[i - 1] - logs[i - 2]))
                guess = start(roots[-1].at + trend, ar)
            root, values = land.errors(at, given, guess, 30)
            is_strong = logs[0] - log < STRONG  # a weak penalty may well have no root within reach
            if guess is not None and is_strong and (lost := np.flatnonzero(~root.found)).size:
                again, values[lost] = land.errors(at, take(given, lost), None)
                root.put(lost, again)
            roots.append(root)
            errors.append(values)
        curves = np.array(errors).T
        return roots, np.where(finite(curves), curves, ar.number("inf"))

    def _inside(self, at: Setting, points: Sequence[Point], guesses: Sequence[Any]) -> list[Row | None]:
        ar, learner = at.ar, self._learner
        alphas, place, state = self._landscape.floors(
            at,
            Valleys(
                at.numbers([p.alpha for p in points]),
                resumed([guess[0] for guess in guesses], 1, ar),
                resumed([guess[1] for guess in guesses], learner.size, ar),
            ),
        )
        given = self._landscape.given(at, alphas, place.at[:, 0])
        root = learner.polish(at, given, state)
        learner.sharpen(at, given, root)
        found = rows(learner.columns(at, given, root, self._names) | {lam: given[lam]}, len(points), root)
        after = _guesses(Valleys(alphas, place, root))
        found = [row and Row(row.values, guess) for row, guess in zip(found, after, strict=True)]
        if ar.is_float and not at.model.random and (lost := [i for i, row in enumerate(found) if not row]):
            with precision(ROUGH_BITS) as rough:  # the floor is lost in rounding, but the valley is known
                wide = Setting(at.model, rough, at.level, at.jitter)
                again = self._inside(wide, [points[i] for i in lost], [guesses[i] for i in lost])
            for i, row in zip(lost, again, strict=True):
                found[i] = row
        return found

    def _lower(self, at: Setting, points: Sequence[Point], earlier: Sequence[Row]) -> list[Row | None]:
        return [
            row and Row(row.values, row, f"{AT_LEAST} {row.note}".strip())
            for row in self._least(at, points, earlier)
        ]

    def _upper(self, at: Setting, points: Sequence[Point], _: Sequence[None]) -> list[Row | None]:
        """The limit λ → ∞ is taken at a λ too large for the working precision to tell from it."""
        with at.wider(4 * at.ar.bits, 4 * at.level) as wide:
            alphas = wide.numbers([p.alpha for p in points])
            far = wide.value(self._penalty.scale) * (1 + alphas) / wide.ar.tiny(at.ar.bits)
            given = self._landscape.given(wide, alphas, wide.ar.log(far))
            root = self._learner.solve(wide, given)
            columns = self._learner.columns(wide, given, root, self._names)
        limits = {name: e for name, e in self._penalty.at_infinity.items() if name in columns} | {lam: sp.oo}
        return rows(columns | limits, len(points), root, AT_INFINITY)
