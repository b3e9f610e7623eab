"""The curve on which all the solutions of a System lie, where its one equation is explicit in α."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, Number, float64
from ...numerics.minima import minimum
from ...numerics.roots import start
from ...symbolic.symbols import alpha
from ..system import Branching
from .fixed_points import Solver
from .model import Setting

STEP = 1 / 8  # of the trace, in the logarithm t of the unknown; coarser far out, where α is a power of it
FLAT = 1e-9  # a change in ln α below this may be rounding
BLUR = 1e-4  # in t: float64 places a turn far better than this
FARTHEST = 640  # in t; eᵗ overflows float64 at 709


def log_alpha(solver: Solver, at: Setting, t: Array) -> Array:
    """ln α at each t. The equation's residual is ln α plus a function of t."""
    return -solver.residuals(at, {alpha: at.ar.full(len(t), 1)}, t[:, None])[:, 0]


@dataclass(frozen=True)
class Rise:
    """A part of the curve on which α rises, which is a branch of stable solutions. An end may be a turn."""

    t: Array
    log_alpha: Array
    turns: tuple[bool, bool]

    def guess(self, logs: Array) -> Array:
        """t at these ln α, roughly. Beyond the trace α is taken to go like the unknown."""
        beyond = logs - np.clip(logs, self.log_alpha[0], self.log_alpha[-1])
        return np.interp(logs, self.log_alpha, self.t) + beyond * np.where(beyond < 0, *np.invert(self.turns))

    def _range(self, margin: float) -> list[float]:
        """The ends in t, with each turn moved outwards by `margin`."""
        ends = zip(self.t[[0, -1]], self.turns, (-1, 1), strict=True)
        return [end + side * (margin if is_turn else np.inf) for end, is_turn, side in ends]

    def holds(self, t: Array) -> Array:
        """Whether each t lies between the turns."""
        low, high = self._range(BLUR)
        return (t > low) & (t < high)

    def inside(self, t: Array) -> Array:
        """The nearest t that surely lies between the turns."""
        low, high = self._range(-BLUR)
        return np.clip(t, low, high)


def turn(solver: Solver, at: Setting, near: float, is_peak: bool) -> tuple[Number, Number]:
    """t and ln α where the curve turns. α is stationary there, so it needs only half the bits of t."""
    ar, sign = at.ar, -1 if is_peak else 1

    def heights(t: Array, offsets: Sequence[Number], rows: Array) -> Array:
        return sign * log_alpha(solver, at, t[0] + ar.array(offsets))[:, None]

    goal = ar.bits / (3 if ar.is_float else 2)  # float64 only gives a start
    (t,) = minimum(heights, start(ar.array([[near]]), ar), ar.tiny(ar.bits / 3), ar, goal).at
    return t[0], log_alpha(solver, at, t)[0]


def _sampled(solver: Solver, at: Setting, branching: Branching) -> tuple[Array, Array]:
    """Samples of t and ln α, from a small unknown until the curve is taken to turn back no more."""
    origin = float(np.log(at.value(branching.scale)))
    t = origin + np.concatenate([np.arange(-16, -5, 1.0), np.arange(-5, 5, STEP)])
    logs = log_alpha(solver, at, t)
    while np.isfinite(logs).all() and t[-1] < origin + FARTHEST:
        slope = (logs[-1] - logs[-2]) / (t[-1] - t[-2])
        is_steady = t[-1] > origin + 12 and (slope > 0.2 or branching.recovered)
        if is_steady or (branching.recovered and logs[-1] < logs.max() - 8):
            break
        more = t[-1] + np.arange(1, 9) * (4 * STEP if t[-1] < origin + 40 else 4)
        t, logs = np.concatenate([t, more]), np.concatenate([logs, log_alpha(solver, at, more)])
    count = int(np.argmin([*np.isfinite(logs), False]))
    is_whole = count > 20 and (
        branching.recovered or logs[count - 1] - logs[count - 2] > 0.2 * (t[count - 1] - t[count - 2])
    )
    if not is_whole:
        raise PrecisionError(
            "The curve of fixed points could not be traced in float64. Try a less extreme input."
        )
    t, logs = t[:count], logs[:count]
    # A loop too small for the step would hide where the slope has a sharp minimum, so samples are added
    # there.
    for _ in range(3):
        slopes = np.diff(logs) / np.diff(t)
        before, slope, after = slopes[:-2], slopes[1:-1], slopes[2:]
        depth = before + after - 2 * slope
        is_dip = (slope > 0) & (slope < np.minimum(before, after)) & (depth > np.maximum(slope, 1e-6))
        if not (dips := np.flatnonzero(is_dip)).size:
            break
        more = np.concatenate([np.linspace(t[i], t[i + 3], 20)[1:-1] for i in dips])
        order = np.argsort(t := np.concatenate([t, more]))
        t, logs = t[order], np.concatenate([logs, log_alpha(solver, at, more)])[order]
    return t, logs


def rises(solver: Solver, at: Setting, branching: Branching) -> list[Rise]:
    """The stable branches, in the order of the unknown."""
    with float64() as ar:
        at = Setting(at.model, ar, at.level)
        t, logs = _sampled(solver, at, branching)
        moving: list[int] = np.flatnonzero(abs(np.diff(logs)) > FLAT).tolist()
        runs = [(up, list(run)) for up, run in itertools.groupby(moving, lambda i: logs[i + 1] > logs[i])]
        for is_up, (first, *_) in runs[1:]:
            t[first], logs[first] = turn(solver, at, t[first], is_peak=not is_up)
    edges = [0, *(run[0] for _, run in runs[1:]), len(t) - 1]
    if not np.isfinite(logs).all():
        raise PrecisionError("A turn of the curve of fixed points could not be located. It may be at a cusp.")
    return [
        Rise(t[low : high + 1], np.maximum.accumulate(logs[low : high + 1]), (low > 0, high < len(t) - 1))
        for (is_up, _), (low, high) in zip(runs, itertools.pairwise(edges), strict=True)
        if is_up
    ]
