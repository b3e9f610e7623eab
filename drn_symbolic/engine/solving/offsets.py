"""Where an average over a normal offset b has its nodes: evenly spaced in t, where b = width·sinh t.

The errors vary on the scale √T, and the density on the scale of its deviation. Both are bounded in the sector
|arg b| < π/4, which the chart maps to a strip. So a step h gives about 7/h bits, unless the errors have a
singularity in that sector.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, float64, floats
from ...numerics.pieces import Line
from ...numerics.tails import faded_at
from ...numerics.trapezoid import added_nodes

STEP = 5.8  # the step of a rule is this over its fineness
NOISE = 38, 44  # float64's rounding hides an error from somewhere between these bits on
WAVES = 32  # the coarser rules whose errors are measured
MARGIN = 1.05  # on the nodes that float64 predicts; with less, too many rules must halve their step
MAX_SLOWNESS = 6
GRAIN = 2**24  # steps are multiples of its inverse: every t is exact, and near finenesses still differ


class Rule(NamedTuple):
    """Nodes for b ≥ 0. Their `places` are the offsets as floats that are the same in every arithmetic."""

    places: list[float]
    offsets: Array
    weights: Array


def rounded(value: Number) -> float:
    """A float that does not depend on how the value was rounded."""
    return float(f"{float(value):.12g}")


class Offsets:
    """Rules for an offset of this `deviation`, out to a density of 2^−bits, for errors of this `scale`."""

    def __init__(self, deviation: Number, scale: Number, bits: int, ar: Arithmetic) -> None:
        self._line = Line(0, 1 / ar.sqrt(1 / (2 * deviation) ** 2 + 1 / scale**2))  # the best width, by trial
        self._span = float(ar.asinh(deviation * faded_at(bits + 32) / self._line.width))
        self._deviation, self._ar = deviation, ar

    def rule(self, fineness: float, level: int = 0) -> Rule:
        """The nodes that usually give `fineness` bits; or those that `level` halvings of their step add."""
        ar, step = self._ar, (math.floor(STEP / fineness * GRAIN) or 1) / GRAIN
        first, stride, count = added_nodes(0.0, step, 2 * (int(self._span / step / 2) + 1), level)
        places = first + stride * np.arange(count)
        offsets, slopes = self._line.node(ar.array(places), ar)
        density = ar.phi(offsets / self._deviation) * slopes / self._deviation
        copies = 2 - (places == 0)  # a node stands for ±b, except 0
        return Rule(list(map(rounded, offsets)), offsets, density * (step / 2**level) * copies)


def _gained(terms: Array, scales: Array, ar: Arithmetic) -> Array:
    """The bits of each row's scale that a rule has with j/2`WAVES` of these nodes, for j from 1 to `WAVES`.

    By Poisson's formula the error of a trapezoid rule is twice the integrand's Fourier transform at the
    rule's frequency. It swings, and may be small by chance, so each rule counts as no better than finer ones.
    """
    cosines = ar.cos(ar.array(np.arange(2 * WAVES)) * ar.pi() / WAVES)
    waves = cosines[np.outer(np.arange(terms.shape[1]), np.arange(1, WAVES + 1)) % (2 * WAVES)]
    gained = floats(ar.log(2 * abs(terms @ waves) / np.where(scales == 0, 1, scales)[:, None])) / -math.log(2)
    return np.minimum.accumulate(gained[:, ::-1], axis=1)[:, ::-1]


def needed(terms: Array, scales: Array, fineness: float, bits: Number, ar: Arithmetic) -> Array:
    """The fineness at which each row's sum has `bits` bits of its scale, from its `terms` at one `fineness`.

    The bits grow linearly with the nodes, at a rate that the nearest singularity sets. So the last errors
    that stand out from rounding are continued, and the more slowly the more their rate has fallen already.
    No digit rests on this guess, since a certificate compares two rules.
    """
    coarser, needs = fineness * np.arange(1, WAVES + 1) / (2 * WAVES), np.zeros(len(terms))
    goals = np.full(len(terms), bits)
    for i, (gained, goal) in enumerate(zip(_gained(terms, scales, ar), goals, strict=True)):
        visible = min(goal, np.clip(gained[-1] - 3, *NOISE)) if ar.is_float else goal
        if (seen := int((gained < visible).sum())) > 4:
            last = slice(int(0.55 * seen), seen)
            rate, reached = np.polyfit(coarser[last] - coarser[seen - 1], gained[last], 1)
            slowing = np.clip(rate * coarser[seen - 1] / max(reached, 1), 0.5, 0.9)
            needs[i] = coarser[seen - 1] + (goal - reached) / np.clip(slowing * rate, 0.02, 1)
    return needs


def _fineness_for(bits: int, needs: Array) -> float:
    """The fineness of a first rule for sums with these `needs`.

    A sum that needs far more than the others is mostly a narrow peak, so it is left to halvings, which solve
    only the nodes that count.
    """
    needs = np.clip(needs, 0.8 * bits, MAX_SLOWNESS * bits)
    return float(needs.max() / 2 ** math.floor(math.log2(needs.max() / needs.min())))


@dataclass
class Plan:
    """The choices that make a rule. Averages that share a Plan have the same nodes."""

    reach: int  # the bits to which the density falls
    fineness: float = 80  # enough for most averages in float64
    narrowing: int = 1  # of the chart
    pilots: int = 0  # how often float64 may still revise the fineness
    is_fixed: bool = False  # whether the chart has stopped narrowing
    levels: dict[Hashable, int] = field(default_factory=dict)  # the rules that each sum took at first

    def revise(self, terms: Array, scales: Array, bits: int, is_pointed: bool) -> None:
        """Choose the fineness from float64 `terms` at the present one. A fineness that suits them stays.

        If the values are pointed at 0, as the Bayes error is, a narrower chart is cheaper than a finer step.
        """
        with float64() as ar:
            goals = bits + np.nan_to_num(np.log2(scales / abs(terms).sum(axis=1)), posinf=0)
            least = _fineness_for(bits, needed(terms, scales, self.fineness, goals, ar))
        if is_pointed and least > 1.1 * bits:
            self.narrowing *= 3
        elif least <= self.fineness <= 1.25 * least:
            self.pilots = 0
        else:
            self.fineness, self.pilots = MARGIN * least, self.pilots - 1


def has_cusp(values: Array, scales: Array, power: float = 1.14) -> bool:
    """Whether some row falls or rises from b = 0 as less than this `power` of b, where it should be 2.

    A change that is tiny beside the row's scale is taken for rounding.
    """
    near, further = (abs(values[:, k] - values[:, 0]) for k in (1, 2))
    return bool(((further < 2**power * near) & (near > 1e-9 * scales)).any())
