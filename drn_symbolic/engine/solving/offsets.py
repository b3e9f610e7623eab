"""Where an average over a normal offset b has its nodes: evenly spaced in t, where b = width·sinh t.

The errors vary on the scale √T, and the density on the scale of its deviation. Both are bounded in the sector
|arg b| < π/4, which the chart maps to a strip. So a step h gives about 7/h bits, unless the errors have a
singularity in that sector.
"""

import math
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, floats
from ...numerics.pieces import Line
from ...numerics.tails import faded_at
from ...numerics.trapezoid import added_nodes

STEP = 5.8  # the step of a rule is this over its fineness
VISIBLE = 42  # the bits of an error that float64 can still measure
MARGIN = 1.2  # on the nodes that float64 predicts; with less, too many rules must halve their step
MAX_SLOWNESS = 6
GRAIN = 2**13  # steps are multiples of its inverse, so that every t is exact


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


def fineness_for(bits: int, rows: Array, scales: Array, pilot: float) -> float:
    """The fineness of a rule that gives these `bits`, from float64 `rows` of terms at the fineness `pilot`.

    Every k-th node makes a rule of k times the step, whose error shows unless it is lost in float64's
    rounding of the `scales`. The bits grow linearly with the number of nodes, at a rate that the nearest
    singularity sets. A slow line that starts high is a sign of ever nearer ones far out, where the rate
    falls. The result only saves work, since the sums are checked anyway.
    """
    strides, needed = np.arange(2, 7), 0.8 * bits
    for terms, scale in zip(rows, scales, strict=True):
        mass = abs(terms).sum()
        gained = -np.log2([abs(k * terms[::k].sum() - terms.sum()) / mass for k in strides])
        if (is_seen := (gained > 2) & (gained < VISIBLE - np.log2(scale / mass))).sum() > 1:
            rate, first = np.polyfit(pilot / strides[is_seen], gained[is_seen], 1, w=1 / strides[is_seen])
            if rate > 0.05:  # what does not fall with the step is rounding
                needed = max(needed, (bits - first) / rate * (1.65 if first > 3 and rate < 0.9 else 1))
    return bits * round(16 * min(MARGIN * needed / bits, MAX_SLOWNESS)) / 16


def converged(terms: Array, scales: Array, bits: int, ar: Arithmetic) -> Array:
    """Whether each row's sum is right to `bits` bits of its scale, judged by rules of fewer terms.

    The last halving is taken to multiply the bits as the one before it did. A factor above 2 cannot last, and
    counts as being as far below 2. A certificate does not rest on this guess, since it compares two rules.
    """
    scale, total = np.where(scales == 0, 1, scales), terms.sum(axis=1)
    gaps = (abs(k * terms[:, ::k].sum(axis=1) - total) / scale for k in (2, 3, 4))
    second, third, fourth = (floats(ar.log(gap)) / -math.log(2) for gap in gaps)
    first = np.minimum(fourth, 0.85 * third)  # an error swings, and may be small by chance
    growth = np.fmax(np.fmin(second / first, 4 * first / second), 1.2)
    growth *= np.where(growth < 1.7, 0.95, 1)  # a factor that is already low goes on falling
    return np.asarray(~(second * growth < bits - 2))


def has_cusp(values: Array) -> bool:
    """Whether some row falls or rises from b = 0 less than linearly. A smooth even function does so as b²."""
    near, further = (abs(values[:, k] - values[:, 0]) for k in (1, 2))
    return bool(((further < 2.2 * near) & (near > 1e-9 * abs(values[:, 0]))).any())
