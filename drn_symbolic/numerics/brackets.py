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
    unless the bracket has halved in the meantime. A step shorter than `near` that finds u = 0 ends the
    search.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> with float64() as ar:
    ...     round(float(sign_change(lambda x: x * x - 2, 1.0, 2.0, ar)), 12)
    1.414213562373
    """
    ua = u(a)
    (before, u_before), (last, u_last) = (a, ua), (b, u(b))
    tolerance, length = max(abs(a), abs(b)) * ar.tiny(ar.bits - 3), b - a
    for step in range(4 * ar.bits):
        if b - a <= 2 * tolerance:
            break
        at = (a + b) / 2
        if u_last != u_before and (step % 4 < 3 or b - a < length / 2):
            secant = last - u_last * (last - before) / (u_last - u_before)
            at = min(max(secant, a + tolerance), b - tolerance) if a <= secant <= b else at
        length = b - a if step % 4 == 3 else length
        (before, u_before), (last, u_last) = (last, u_last), (at, u(at))
        if not u_last and abs(at - before) < near:
            return at
        a, b = (at, b) if (u_last > 0) == (ua > 0) else (a, at)
    return (a + b) / 2
