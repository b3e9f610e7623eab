"""Reading a scan of the error along ln λ: its valleys, its ends and its plateaus."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, floats
from ...numerics.brackets import bisected
from ...numerics.certify import GUARD
from ...numerics.roots import Root, start
from ...symbolic.symbols import lam
from ..sensitivity import SLOPE, with_rates
from .model import Setting
from .rows import Row
from .valleys import Landscape

STRONG = 15  # a penalty is strong within this distance in ln λ, six decades, from the top of the scan
DESCENT, MAX_DESCENT = 0.1, 60  # the step in ln λ from the edge of a plateau inwards, and the most steps
BISECTIONS = 7  # of the cell in which the error leaves a plateau
Valley: TypeAlias = tuple[Number, Number, Root]  # ln λ, how far the floor may be from it, and the root there


class PlateauEdge(NamedTuple):
    """A ln λ at the edge of a plateau, with its error after a `descent`; or else a valley at that edge."""

    log: Number | None = None
    error: Number | None = None
    dip: Valley | None = None


def at_edge(row: Row, log: Number, ar: Arithmetic) -> Row:
    """The Row with the place of a plateau's edge."""
    return replace(row, roots=row.roots | {lam: start(ar.full((1, 1), log), ar)})


def is_level(first: Number, second: Number, at: Setting) -> bool:
    """Whether two errors agree to the last digit that is asked for."""
    return bool(abs(first - second) <= first * at.ar.tiny(at.ar.bits - at.guard - GUARD))


def rises(curve: Array, lowest: Number, decades: Sequence[int], ar: Arithmetic) -> bool:
    """Whether the error is seen to rise from an end, with no valley hidden in rounding or off the scan.

    `curve` holds the errors at λ = 10^decade, and `lowest` is their limit at the end. If the end is the
    minimum, the rise is linear in λ, or in 1/ln λ for the max-margin limit. Beside a hidden valley it would
    be quadratic. So the test takes the last errors that stand out from rounding, and measures the power.
    """
    if lowest == 0:
        return True
    is_seen = finite(curve) & (curve - lowest > lowest * ar.tiny(0.7 * ar.bits))
    last = int(np.argmin([*is_seen, False])) - 1
    if last < 2 or decades[last] > -4:
        return False
    far, near, rise = -decades[last - 1], -decades[last], curve[last - 2 : last + 1] - lowest
    before, power = floats(np.diff(ar.log(rise))) / math.log(10) / np.diff(decades[last - 2 : last + 1])
    ratio = rise[1] / rise[2]
    # The bounds on the power admit a rise like √λ or λ, and exclude λ².
    is_linear = 0.3 < power < 1.3
    if not finite(curve[last + 1 : last + 2]).all():
        # The next root is lost, and there the error may be below its limit. So the law must have settled.
        is_linear &= rise[2] < lowest / 100 and abs(power - before) < 0.1
    # For a logarithmic rise, rise·ln λ tends to a constant. Its drift between the two errors is extrapolated
    # to λ = 0, and must leave the constant positive even if it is three times as large.
    return is_linear or (near >= 16 and 3 * far * (ratio * far / near - 1) < near - far)


def scanned(
    landscape: Landscape,
    at: Setting,
    alphas: Array,
    logs: Array | Sequence[Number],
    rough: Sequence[Root] = (),
    is_enough: Callable[[Array], bool] | None = None,
) -> tuple[list[Root], Array]:
    """The roots at each ln λ, from any `rough` roots; and each α's errors, ∞ where a root is lost.

    The scan stops early if the errors so far are seen to be enough.
    """
    ar = at.ar
    roots: list[Root] = []
    errors = []
    for i, log in enumerate(logs):
        guess, column = None, ar.full(len(alphas), log)
        if rough and rough[i].found.all():
            guess = Root(*map(ar.array, rough[i]))
        elif i >= 2:
            trend = (roots[-1].at - roots[-2].at) * ((log - logs[i - 1]) / (logs[i - 1] - logs[i - 2]))
            guess = start(roots[-1].at + trend, ar)
        root, values = landscape.errors(at, alphas, column, guess, 30)
        is_strong = logs[0] - log < STRONG  # a weak penalty may well have no root within reach
        if guess is not None and is_strong and (lost := np.flatnonzero(~root.found)).size:
            again, values[lost] = landscape.errors(at, alphas[lost], column[lost], None)
            root.put(lost, again)
        roots.append(root)
        errors.append(np.where(finite(values), values, ar.number("inf")))
        if is_enough and is_enough(np.array(errors).T):
            break
    return roots, np.array(errors).T


def narrowed(landscape: Landscape, at: Setting, alphas: Array, valleys: dict[int, Valley]) -> dict[int, Row]:
    """For each of the `valleys`, a Row from which Newton's method will find its floor."""
    if not valleys:
        return {}
    ar, (centres, gaps, near) = at.ar, zip(*valleys.values(), strict=True)
    root = Root(*(ar.array(np.concatenate(part)) for part in zip(*near, strict=True)))
    place = landscape.narrowed(at, alphas[list(valleys)], ar.array(centres), ar.array(gaps), root)
    root = with_rates(root, 0 * root.at)
    return {
        i: Row({}, {lam: place.take(k), SLOPE: root.take(k)}, optimum="inside") for k, i in enumerate(valleys)
    }


def plateau_edge(
    landscape: Landscape,
    at: Setting,
    alphas: Array,
    logs: Sequence[Number],
    curve: Array,
    roots: list[Root],
    row: int,
) -> PlateauEdge:
    """Where the `curve` of one `row` leaves a plateau, if that is the lowest part of the scan.

    A loss with a kink has such plateaus: no weak penalty changes a perfect fit, and under a strong
    penalty no sample reaches the kink. With few samples or much noise, the error hardly dips before it
    rises.
    """
    plateau, noise = min(curve), min(curve) * at.ar.tiny(0.7 * at.ar.bits)
    level = np.flatnonzero(curve <= plateau + noise)
    edge, beyond = (level[-1], level[-1] + 1) if level[0] == 0 else (level[0], level[0] - 1)
    if len(level) < 2 or beyond == len(curve) or not finite(curve[beyond]):
        return PlateauEdge()
    alphas, guess, gap = alphas[[row]], roots[edge].take([row]), abs(logs[beyond] - logs[edge])
    dip: Valley | None = None

    def is_on_plateau(log: Number) -> bool:
        nonlocal guess, gap, dip
        if dip:  # the remaining halvings are not needed
            return False
        root, (value,) = landscape.errors(at, alphas, at.ar.full(1, log), guess)
        gap /= 2
        if value < plateau - noise:
            dip = log, gap, root
        elif value < plateau + noise:
            guess = root
            return True
        return False

    log = bisected(is_on_plateau, logs[edge], logs[beyond], BISECTIONS)
    if dip:
        return PlateauEdge(dip=dip)
    (above,) = landscape.errors(at, alphas, at.ar.full(1, log + 2 * DESCENT * (edge - beyond)), guess)[1]
    is_sudden = above > plateau + 100 * noise  # else it is a usual power of λ
    return PlateauEdge(log) if is_sudden else PlateauEdge()


def descent(landscape: Landscape, at: Setting, alphas: Array, log: Number, way: int) -> PlateauEdge:
    """Follow the error at one α from `log` onto a plateau, as ln λ moves this `way`, until it `is_level`.

    It nears the plateau as exp(−c/λ²) or exp(−cλ²), so a few steps take it below any precision. If it rises
    again on the way, the result is that valley.
    """
    root, last, step = None, math.inf, way * DESCENT
    for k in range(MAX_DESCENT):
        logs, before = at.ar.full(1, log + k * step), root
        root, (value,) = landscape.errors(at, alphas, logs, landscape.start(at, alphas, logs, root))
        if is_level(value, last, at):
            return PlateauEdge(logs[0], value)
        if not value < last:
            return PlateauEdge(dip=(logs[0] - step, DESCENT, before) if before and value > last else None)
        last = value
    return PlateauEdge()
