"""The zeros, extrema and jumps of a function of one number, from its values on a grid."""

import functools
import itertools
from collections.abc import Callable
from typing import TypeAlias

from ..errors import PrecisionError
from .arithmetic import Arithmetic, Number, finite
from .brackets import sign_change

MAX_MARKS = 400
MAX_STEPS = 50_000
Points: TypeAlias = list[tuple[Number, Number]]


def _extremum(u: Callable[[Number], Number], a: Number, b: Number, top: bool, ar: Arithmetic) -> Number:
    """The maximum (if `top`) or minimum of u between a and b, where a central difference changes sign."""
    step, noise = (b - a) * ar.tiny(ar.bits // 2), ar.tiny(ar.bits - 4)

    def rise(at: Number) -> Number:
        left, right = u(at - step), u(at + step)
        if abs(right - left) < abs(left) * noise:
            return 0
        return (right - left) * (1 if top else -1)

    return sign_change(rise, a, b, ar, near=(b - a) * ar.tiny(24))


def scan(u: Callable[[Number], Number], grid: list[Number], ar: Arithmetic) -> tuple[Points, list[Number]]:
    """Points of u's graph, and its extrema, which join the points so that close pairs of zeros are seen."""
    points = [(at, value) for at in grid if (value := u(at)) == value]
    noise = ar.tiny(ar.bits - 30)
    turns = [
        (a, c, ub > ua)
        for (a, ua), (_, ub), (c, uc) in zip(points, points[1:], points[2:], strict=False)
        if (ub - ua) * (ub - uc) >= 0 and abs(ub - ua) > noise * abs(ub)
    ]
    turns.sort(key=lambda turn: abs(turn[0]))
    extrema = [_extremum(u, a, c, top, ar) for a, c, top in turns[:MAX_MARKS]]
    return sorted(points + [(at, u(at)) for at in extrema]), extrema


def zeros_of(u: Callable[[Number], Number], points: Points, ar: Arithmetic) -> list[Number]:
    """A zero in each cell over which the sign of u changes, for the `MAX_MARKS` cells nearest to 0."""

    def zero(a: Number, ua: Number, b: Number, ub: Number) -> Number:
        if a == ua == 0 or b == ub == 0:
            return 0 * a
        return sign_change(u if max(ua, ub) > 0 else lambda at: -u(at), a, b, ar)

    cells = [(a, ua, b, ub) for (a, ua), (b, ub) in itertools.pairwise(points) if ar.sign(ua) != ar.sign(ub)]
    return [zero(*cell) for cell in sorted(cells, key=lambda cell: abs(cell[0]))[:MAX_MARKS]]


def levels_between(first: Number, last: Number, known: int, ar: Arithmetic) -> range:
    """The whole numbers above the lower of two values, up to the higher. `known` steps are found already."""
    low, high = sorted((first, last))
    if not high - low + known <= MAX_STEPS:
        raise PrecisionError(
            f"A staircase has more than {MAX_STEPS} steps within reach. "
            "Use wider steps, a smaller variance or fewer digits, or clip its argument."
        )
    return range(int(ar.floor(low)) + 1, int(ar.floor(high)) + 1)


def jumps_of(u: Callable[[Number], Number], points: Points, known: int, ar: Arithmetic) -> list[Number]:
    """Where u passes a whole number. A cell is halved until it holds one such point."""
    cells = list(itertools.pairwise(point for point in points if finite(point[1])))
    jumps: list[Number] = []
    while cells:
        (a, ua), (b, ub) = cells.pop()
        levels, middle = levels_between(ua, ub, known + len(jumps), ar), (a + b) / 2
        if levels[1:] and a < middle < b:
            point = middle, u(middle)
            cells += [((a, ua), point), (point, (b, ub))]
        elif levels:
            jumps.append(sign_change(functools.partial(lambda k, at: k - u(at), levels[0]), a, b, ar))
    return jumps


def width_at(
    u: Callable[[Number], Number], at: Number, level: Number, scale: Number, ar: Arithmetic
) -> Number:
    """The distance from `at` within which u changes by no more than `level`, to a factor of 2."""
    centre, step = u(at), scale + abs(at)
    for _ in range(ar.bits if at else ar.bits + 2000):  # about 0, a step is never lost to rounding
        if abs(u(at + step) - centre) <= level and abs(u(at - step) - centre) <= level:
            return step
        step /= 2
    return ar.number(0)
