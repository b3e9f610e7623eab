"""Integrals of arbitrary functions to the working precision, or an error. Never a quiet guess.

Nothing is assumed of the integrand, so a coarse survey first finds its mass and its rounding noise. The means
of a System need no survey, and go to `trapezoid`, which sums for many values of the parameters at once.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import PrecisionError
from .arithmetic import Arithmetic, Array, Number, finite, precision
from .landmarks import Mark
from .nodes import ends, moduli, narrow, on_balls
from .pieces import Chart, Folded, Line, Ray, Segment

Integrand = Callable[[Arithmetic, Array], Sequence[Array]]  # of many nodes at once
Cutter = Callable[[Arithmetic], list[Chart]]  # the pieces of the range, at the precision of the arithmetic
Marks = Callable[[Arithmetic], list[Mark]]

REACH = 1000  # a tail is searched for mass out to this many scales
MAX_NODES = 150_000
FINENESS = 4.7  # halving arrives at the step FINENESS/bits, which by trial is just enough for most integrands
STRIDE = 12  # coarse nodes that are evaluated together
BLOCK = 200_000  # values that are held in memory at once


class _Noisy(Exception):
    """The integrand needs more bits than the result."""


def _whole_line(marks: list[Mark], centre: Number, scale: Number, ar: Arithmetic) -> list[Chart]:
    """The whole line in pieces, for a weight of this centre and scale."""

    def is_apart(mark: Mark) -> bool:
        return bool(not mark.width or mark.width * 4 < abs(mark.at - centre))

    apart = list(filter(is_apart, marks))
    width = min([2 * scale, *(3 * mark.width / 2 for mark in marks if not is_apart(mark))])
    if not (breaks := [mark.at for mark in apart]):
        return [Line(centre, width)]
    for mark in apart:  # a narrow feature gets pieces of its own, as long as a Gaussian of its width
        if 0 < (reach := mark.width * ar.sqrt(1.5 * ar.bits)) < scale:
            breaks += [mark.at - reach, mark.at + reach]
    points = distinct([centre, *breaks], ar)
    left, right = (min(width, scale**2 / (scale + abs(end - centre))) for end in (points[0], points[-1]))
    segments = itertools.starmap(Segment, itertools.pairwise(points))
    return [Ray(points[0], -left), *segments, Ray(points[-1], right)]


def distinct(points: list[Number], ar: Arithmetic) -> list[Number]:
    """The points in order, without those that differ by rounding only."""
    points = sorted(points)
    close = ar.tiny(ar.bits - 8)
    return points[:1] + [b for a, b in itertools.pairwise(points) if b - a > close * abs(b)]


@dataclass
class _Span:
    """The part of one piece that holds mass: `count` steps from t = `start`."""

    piece: Chart
    start: Number
    step: Number
    count: int
    total: Array
    change: Array  # of the total, by the last halving
    earlier_change: Array

    def is_rough(self, mass: Array, bits: int, ar: Arithmetic) -> bool:
        """Whether the step must be halved again.

        For an analytic integrand, halving the step of the trapezoid rule squares its error. The last change
        is about the error before it, so the present error is about its square. The test asks only for the
        power 3/2 between the last two changes, and for 0.62 of the bits in the last, where 0.5 would do if
        the squaring were exact.
        """
        is_squaring = self.change * self.change * mass <= self.earlier_change**3
        is_small = self.change <= mass * ar.tiny(0.62 * bits + 4)
        return not ((self.change <= mass * ar.tiny(bits)) | (is_squaring & is_small)).all()


def _terms(f: Integrand, piece: Chart, t: Array, ar: Arithmetic) -> tuple[Array, Array, Array]:
    """The nodes at each t, their slopes, and a row of terms for each."""
    at, slope = piece.node(t, ar)
    return at, slope, np.array([value * slope for value in f(ar, at)], dtype=object).T


def _steps(start: Number, step: Number, indices: Iterable[int]) -> Array:
    return np.array([start + k * step for k in indices], dtype=object)


def _walk(
    f: Integrand, piece: Chart, step: Number, way: int, scale: Number, bits: int, ar: Arithmetic
) -> list[Array]:
    """Coarse terms from t = 0 in the direction `way`, until they have faded far out or close to an end."""
    terms: list[Array] = []
    small, peak, faded = ar.tiny(bits + 8), ar.tiny(2**29), False  # below this peak, numbers underflow
    for first in range(way < 0, 40 * bits if piece.is_open(way) else 64, STRIDE):
        nodes, slopes, block = _terms(f, piece, _steps(0, step * way, range(first, first + STRIDE)), ar)
        sizes = moduli(block, ar)
        peaks = np.maximum(np.maximum.accumulate(sizes), peak)
        are_faded, are_finite = (sizes <= peaks * small).all(axis=1), np.asarray(finite(sizes).all(axis=1))
        are_far = abs(nodes - piece.centre) > REACH * scale if piece.is_open(way) else slopes < small * scale
        for i, term in enumerate(block):
            if not are_finite[i]:
                if faded and piece.is_open(way):
                    return terms  # an overflow far out, where the integrand had long vanished
                raise _Noisy
            terms.append(term)
            if (faded := are_faded[i]) and are_far[i]:
                return terms
        peak = peaks[-1]
    raise PrecisionError(
        "An integral diverges, or converges too slowly to compute. Check its tails and poles."
    )


def _survey(
    f: Integrand, pieces: list[Chart], scale: Number, bits: int, ar: Arithmetic
) -> tuple[list[_Span], Array]:
    """A coarse pass: where the mass is, how much, and whether rounding noise lies below the tolerance.

    The noise is the radius of a ball, or else the change in every third term when it is rounded the other
    way.
    """
    step = ar.number(2 ** (-2 - math.log2(bits / FINENESS) % 1))  # no two near precisions share nodes
    walks = []
    for piece in pieces:
        left = [] if isinstance(piece, Folded) else _walk(f, piece, step, -1, scale, bits, ar)[::-1]
        walks.append((-len(left), np.array(left + _walk(f, piece, step, 1, scale, bits, ar))))
    every_term = np.concatenate([terms for _, terms in walks])
    mass = moduli(every_term, ar).sum(axis=0)
    if ar.kind == "arb" and not narrow(every_term.sum(axis=0), mass, bits + 4).all():
        raise _Noisy
    spans = []
    for piece, (first, terms) in zip(pieces, walks, strict=True):
        sizes = moduli(terms, ar)
        matters = (sizes > mass * ar.tiny(bits + 16)).any(axis=1)
        if piece.is_open(1):  # a small summit far out may be the flank of a large one
            matters[1:-1] |= ((sizes[1:-1] > sizes[:-2]) & (sizes[1:-1] > sizes[2:])).any(axis=1)
        if not matters.any():
            continue
        low, high = np.flatnonzero(matters)[[0, -1]].tolist()
        low, high = max(low - 1, 0), min(high + 1, len(terms) - 1)
        if ar.kind != "arb":
            with precision(ar.bits + 16, "down" if ar.rounding == "up" else "up") as other:
                sample = sorted({*range(low, high, 3), high})
                noise = abs(_terms(f, piece, _steps(step * first, step, sample), other)[2] - terms[sample])
                if not (noise <= mass * ar.tiny(bits + 4)).all():
                    raise _Noisy
        total = terms[low : high + 1].sum(axis=0) * step
        spans.append(_Span(piece, step * (first + low), step, high - low, total, mass, mass))
    return spans, mass * step


def _refine(f: Integrand, spans: list[_Span], mass: Array, bits: int, ar: Arithmetic) -> Array:
    """The integrals, from halving the step of each span until its sum stops changing."""
    nodes = 0
    for level in itertools.count():
        mass = mass if level < 2 else np.maximum(mass / 2, sum(abs(span.total) for span in spans))
        rough = [span for span in spans if level < 2 or span.is_rough(mass, bits, ar)]
        if not rough:
            break
        nodes += sum(span.count for span in rough)
        if nodes > MAX_NODES + 100 * bits:
            raise PrecisionError(
                "Quadrature did not converge: the integrand oscillates too fast or has too many kinks "
                "at this variance. Try a smaller variance or fewer digits."
            )
        for span in rough:
            span.step /= 2
            places = _steps(span.start, span.step, range(1, 2 * span.count, 2))
            blocks = np.array_split(places, 1 + len(places) * len(mass) // BLOCK)
            new = sum(_terms(f, span.piece, t, ar)[2].sum(axis=0) for t in blocks if len(t))
            total = span.total / 2 + new * span.step
            if not finite(total).all():
                raise _Noisy
            span.earlier_change, span.change = span.change, abs(total - span.total)
            span.total, span.count = total, 2 * span.count
    return sum((span.total for span in spans), 0 * mass)


def _converge(f: Integrand, cutter: Cutter, scale: Number, ar: Arithmetic) -> tuple[list[_Span], Array, int]:
    """The converged spans, the integrals, and the bits that the integrand needed."""
    for factor in (1, 2, 4, 8, 16):
        with ar.wider(factor * ar.bits + 32) as wide, contextlib.suppress(_Noisy):
            spans, mass = _survey(f, cutter(wide), scale, ar.bits, wide)
            return spans, _refine(f, spans, mass, ar.bits, wide), wide.bits
    raise PrecisionError(
        "An integrand overflows, or loses all its digits to cancellation. Write it in another form."
    )


def integrate(
    f: Integrand, cutter: Cutter, scale: Number, ar: Arithmetic, suits_balls: bool = False
) -> list[Number]:
    """The integrals of the components of f, each with an error below 2^−bits of the integral of its modulus.

    If f `suits_balls`, Arb is tried first, since it is quicker than MPFR.
    """
    if suits_balls:
        with ar.wider(ar.bits + 32) as wide:
            pieces = cutter(wide)
        with on_balls(ar, 32) as balls, contextlib.suppress(_Noisy):
            pieces = [piece.converted(balls.number) for piece in pieces]
            spans, mass = _survey(f, pieces, balls.number(scale), ar.bits, balls)
            if narrow(total := _refine(f, spans, mass, ar.bits, balls), mass, ar.bits).all():
                return list(ends(total, ar))
    return [ar.number(value) for value in _converge(f, cutter, scale, ar)[1]]


def rule(f: Integrand, cutter: Cutter, scale: Number, ar: Arithmetic) -> tuple[Array, Array]:
    """Nodes that integrate f, and the first component of f times each node's weight."""
    spans, _, bits = _converge(f, cutter, scale, ar)
    with ar.wider(bits) as wide:
        parts = [_terms(f, s.piece, _steps(s.start, s.step, range(s.count + 1)), wide) for s in spans]
        weights = [terms[:, 0] * span.step for span, (_, _, terms) in zip(spans, parts, strict=True)]
    return ar.array(np.concatenate([nodes for nodes, _, _ in parts])), ar.array(np.concatenate(weights))


def gaussian(
    f: Integrand,
    marks: Marks,
    mean: Number,
    variance: Number,
    ar: Arithmetic,
    is_even: bool = False,
    suits_balls: bool = False,
) -> list[Number]:
    """E f(x) for x ~ N(mean, variance). If f `is_even` about the mean, half the line is enough.

    >>> with precision(100) as ar:
    ...     str(gaussian(lambda ar, x: [ar.cos(x)], lambda ar: [], ar.number(0), ar.number(2), ar)[0])[:22]
    '0.36787944117144232159'
    """
    scale = ar.sqrt(variance)

    def weighted(ar: Arithmetic, at: Number) -> list[Number]:
        distance = at - ar.number(mean) if mean else at
        weight = ar.exp(distance * distance * (-1 / (2 * ar.number(variance))))
        return [value * weight for value in f(ar, at)]

    def pieces(ar: Arithmetic) -> list[Chart]:
        first, *rest = _whole_line(marks(ar), mean, scale, ar)
        if not is_even:
            return [first, *rest]
        if isinstance(first, Line):
            return [Folded(mean, first.width)]
        return [piece for piece in rest if piece.centre >= mean]

    norm = ar.sqrt(2 * ar.pi() * variance) / (1 + is_even)
    return [value / norm for value in integrate(weighted, pieces, scale, ar, suits_balls)]


def between(marks: list[Mark], low: Number, high: Number, ar: Arithmetic) -> list[Chart]:
    """The range from `low` to `high`, which may be infinite, in pieces."""
    inside = [mark.at for mark in marks if low < mark.at < high]
    points = distinct([low, *inside, *([high] if finite(high) else [])], ar)
    pieces: list[Chart] = list(itertools.starmap(Segment, itertools.pairwise(points)))
    return pieces if finite(high) else [*pieces, Ray(points[-1], max(abs(points[-1]), ar.number(1)))]
