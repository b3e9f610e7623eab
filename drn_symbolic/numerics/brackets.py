"""Narrowing a bracket around a change of sign, in any arithmetic. SciPy's methods have only float64."""

from collections.abc import Callable

import numpy as np

from .arithmetic import Arithmetic, Array, Number


def bisected(is_before: Callable[[Number], Array | bool], low: Number, high: Number, steps: int) -> Number:
    """The last points from `low` to `high` at which `is_before` holds, to `steps` bits of the range.

    The ends may be arrays, and then all their brackets are halved at once.

    >>> round(float(bisected(lambda x: x * x < 2, 1.0, 2.0, 40)), 9)
    1.414213562
    """
    for _ in range(steps):
        holds = is_before(middle := (low + high) / 2)
        low, high = np.where(holds, middle, low)[()], np.where(holds, high, middle)[()]
    return low


def sign_change(
    u: Callable[[Number], Number], a: Number, b: Number, ar: Arithmetic, near: Number = 0
) -> Number:
    """Where u > 0 starts or stops holding between a and b, to the last bit.

    Secant steps make this far quicker than `bisected` for one bracket. Every fourth step is a bisection,
    unless the bracket has halved since the last. A step shorter than `near` that finds u = 0 ends the search.
    """
    ua, ub = u(a), u(b)
    last, before = (b, ub), (a, ua)
    close, length = max(abs(a), abs(b)) * ar.tiny(ar.bits - 3), b - a
    for step in range(4 * ar.bits):
        if b - a <= 2 * close:
            break
        at = (a + b) / 2
        if last[1] != before[1] and (step % 4 < 3 or b - a < length / 2):
            secant = last[0] - last[1] * (last[0] - before[0]) / (last[1] - before[1])
            at = min(max(secant, a + close), b - close) if a <= secant <= b else at
        length = b - a if step % 4 == 3 else length
        last, before = (at, u(at)), last
        if not last[1] and abs(at - before[0]) < near:
            return at
        a, b = (at, b) if (last[1] > 0) == (ua > 0) else (a, at)
    return (a + b) / 2
