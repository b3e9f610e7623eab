"""Refusing a formula that is not real in its box, or that holds a mean with no finite value.

Quadrature stops where the Gaussian has faded, so it would return a number for E[√(1000 − ξ)], for
E[1/(ξ − 100)²] and for E[exp(ξ⁴/10⁹)]. Each integrand is therefore followed far beyond that.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import sympy as sp
from flint import arb

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Array, Number, finite, float64, precision
from ...numerics.balls import NoProof
from ...numerics.domains import conditions, on_interval, search_interval, where_negative
from ...numerics.intervals import INFINITY, Interval, interval
from ...numerics.landmarks import narrow_features
from ...numerics.layout import marks
from ...numerics.namespaces import balls, to_arb
from ...numerics.normal import means
from ...symbolic.functions import outermost
from ...symbolic.integrals import Mean
from ...symbolic.printing import text
from ..proofs.integrals import enclose_end
from .equations import SquareSystem
from .starts import spread

# The values of |ξ| at which an integrand is sampled. They are not round, since a round value may be special.
FAR_OUT = [0.37, 1.37, 2.37, *(3.37 * 1.1**k for k in range(60)), *(1000 * 7.0**k for k in range(1, 24))]
FADED = 30  # in ln|integrand| below its peak; quadrature may stop beyond such a point
NARROW = 0.05  # in ξ; the first nodes of a quadrature are about twice as far apart
FAR = 40  # in ξ; beyond it the Gaussian weight is below 1e-340
OUTER_VALUES = (0.37, -3.1, 3.3)  # of ξ, at which a mean over η is examined
Function = Callable[[Interval], Interval]


def require_real(system: SquareSystem) -> None:
    """Refuse a potential that has no value at some of the points that are spread over its box."""
    starts, potential = spread(system), (system.potential,)
    # An integral may be out of reach at the very edge of the box, and still be real.
    trials = starts[(abs(starts) < 4).all(axis=1)] if system.potential.has(Mean) else starts
    with float64() as ar:
        values = system.evaluate(potential, system.placed(trials, ar)[0], ar)[:, 0]
    with precision(128) as ar:  # float64 may only have overflowed
        require_finite_means(system, potential, system.placed(trials[:1], ar)[0][0], 0)
        for t in sorted(trials[~finite(values)], key=lambda t: abs(t).sum())[:3]:
            points = system.placed(t[None], ar)[0]
            if (value := system.evaluate(potential, points, ar)[0, 0]) != value:
                raise InputError(
                    "The potential is not real, or a mean in it has no finite value, at "
                    f"{system.describe(points[0])}. Narrow the box with --unknown."
                )


def _pole(f: Function, whole: Interval) -> arb | None:
    """A point near which f is not integrable: there δ·|f(point + δ)| does not fall with δ."""

    def is_bounded(part: Interval) -> bool | None:
        if f(part).is_finite:
            return True
        if not (part.is_finite and part.high - part.low < 2.0**-64):
            return None
        for delta in (side * 2.0**-56 for side in (1, -1) if whole.holds(part.low + side * 2.0**-28)):
            near, far = (abs(f(interval(part.low + d))) for d in (delta, delta * 2**28))
            if near.low > far.high * 2**27:
                return False
        return True

    # Growth towards an infinite end is another matter, and would use up the halvings.
    part = search_interval(Interval(whole.low.max(-(10**6)), whole.high.min(10**6)), is_bounded)
    return part.low if isinstance(part, Interval) else None


def _logs(f: Function, whole: Interval, side: int) -> Iterator[tuple[float, float]]:
    """Points ξ on one side, outwards, with ln|f(ξ)| − ξ²/2 where that is known."""
    for at in (side * distance for distance in FAR_OUT if whole.holds(arb(side * distance))):
        size = abs(f(interval(arb(at))))
        if size.low > 0:
            yield at, float(size.low.log() - arb(at) ** 2 / 2)


def _fault(mean: Mean, values: Mapping[sp.Symbol, arb], bits: int) -> InputError | PrecisionError | None:
    """What is wrong with one mean, at these values of its symbols."""
    variable = mean.variable
    inner = {node: sp.Symbol(f"_inner{i}") for i, node in enumerate(outermost(mean.args[0], Mean))}
    integrand, values = mean.args[0].xreplace(inner), {**values, **dict.fromkeys(inner.values(), arb("nan"))}
    low, high = (enclose_end(end, values) for end in mean.ends)
    whole, f = Interval(low.upper(), high.lower()), on_interval(integrand, variable, values)
    for g in conditions(integrand):
        if isinstance(part := where_negative(on_interval(g, variable, values), whole), Interval):
            place = float(min(part.low, part.high, key=abs))
            return InputError(f"is not real: {text(g)} is negative at {variable} = {place:.6g}")
    if not inner and (pole := _pole(f, whole)) is not None:
        place = round(float(pole), 12)
        return InputError(f"has no finite value: there is a pole at {variable} = {place:.6g}")
    for side in (1, -1):
        peak, has_faded, logs = -np.inf, False, list(_logs(f, whole, side))
        if logs and whole.holds(side * INFINITY) and abs(logs[-1][0]) > 1000 and logs[-1][1] > 0:
            return InputError("has no finite value: the integrand outgrows the Gaussian")
        for (_, before), (at, log) in itertools.pairwise(logs):
            peak = max(peak, before)
            has_faded = has_faded or (before < peak - FADED and abs(at) > 6)
            if has_faded and log > max(before + FADED / 4, peak - 0.7 * bits - 10):
                return PrecisionError(
                    f"has a second peak beyond {variable} = {at:.3g}, which quadrature could miss; "
                    "write each peak as a mean of its own"
                )
    return None


def _unseen(mean: Mean, values: Mapping[sp.Symbol, Number], bits: int) -> PrecisionError | None:
    """A narrow feature may hide between the nodes. If it does, cutting the range there changes the mean."""
    if not mean.free_symbols <= values.keys():
        return None
    features = narrow_features(mean.args[0], mean.variable, values, NARROW)
    with precision(bits + 64) as ar:
        numbers = {symbol: ar.number(value) for symbol, value in values.items()}
        scales = [*mean.ends, *(e for mark in marks(sp.Tuple(mean.args[0]), mean.variable)[1:] for e in mark)]
        low, high, *seen = map(float, means(tuple(scales))(ar, numbers)) if features else (0, 0)
        for at, width in features:
            is_seen = any(
                abs(at - c) < 4 * width and w < 4 * width for c, w in zip(seen[::2], seen[1::2], strict=True)
            )
            if is_seen or not max(low, -FAR) + 4 * width < at < min(high, FAR) - 4 * width:
                continue
            cut = sp.Rational(at)
            halves = (mean.func(mean.args[0], *ends) for ends in ((mean.ends[0], cut), (cut, mean.ends[1])))
            whole, left, right = means((mean, *halves))(ar, numbers)
            is_resolved = abs(whole - left - right) <= (abs(left) + abs(right)) * ar.tiny(bits)
            if not is_resolved or width < 1e-8 * abs(at):  # the cut is not placed more finely
                return PrecisionError(
                    f"has a feature of width {width:.1g} at {mean.variable} = {at:.6g}, which quadrature "
                    "cannot resolve; change the variable so that the feature is wider"
                )
    return None


def _means(e: sp.Basic, values: Mapping[sp.Symbol, arb]) -> Iterator[tuple[Mean, Mapping[sp.Symbol, arb]]]:
    """Each mean with the values at which to examine it."""
    for mean in (mean for mean in outermost(e, Mean) if mean.chart is None):
        yield mean, values
        for at in OUTER_VALUES if mean.is_whole else ():
            yield from _means(mean.args[0], {**values, mean.variable: arb(at)})


def require_finite_means(system: SquareSystem, formulas: Sequence[sp.Expr], point: Array, bits: int) -> None:
    """Refuse formulas whose means, at this point, are not real, diverge, or would not get `bits` bits."""
    with balls(128 + system.lost_bits(point)):
        unknowns = dict(zip(system.symbols, map(to_arb, point), strict=True))
        for mean, values in _means(sp.Tuple(*formulas), unknowns):
            try:
                fault = _fault(mean, values, bits)
            except NoProof:  # it holds a function that has no enclosure
                fault = None
            if bits and not fault:
                outer = {v: float(value) for v, value in values.items() if v not in unknowns}
                fault = _unseen(mean, dict(zip(system.symbols, point, strict=True)) | outer, bits)
            if fault:
                raise type(fault)(
                    f"At {system.describe(point)}, the mean of {text(mean.args[0])} {fault}. "
                    "Correct the formula, or narrow the box with --unknown."
                )
