"""Grids of exact numbers: 2, or 0.5,1,2, or START:STOP:COUNT, or START:STOP:COUNT:log."""

import math
from decimal import Decimal

import numpy as np
import sympy as sp

from ...errors import InputError
from ..aliases import Several, Typed
from .parameters import INFINITY, number, split

MAX_POINTS = 100_000


def _range(parts: list[str], flag: str) -> list[sp.Expr]:
    if len(parts) < 3 or [part.lower() for part in parts[3:]] not in ([], ["log"]):
        raise InputError(f"{flag} takes START:STOP:COUNT or START:STOP:COUNT:log, not {':'.join(parts)!r}.")
    start, stop, count = (number(part, flag) for part in parts[:3])
    if not count.is_Integer or not 1 <= count <= MAX_POINTS:
        raise InputError(f"The COUNT of {flag} must be a whole number from 1 to {MAX_POINTS}, not {count}.")
    if count == 1 and start != stop:
        raise InputError(f"The {flag} grid includes both ends, so it needs a COUNT of 2 or more.")
    shares = [sp.Rational(i, max(count - 1, 1)) for i in range(count)]
    if len(parts) == 3:
        return [start + (stop - start) * share for share in shares]
    if not (start > 0 and stop > 0):
        raise InputError(f"A log grid for {flag} needs positive ends.")
    # sympy's search for exact roots is slow for large denominators, and finds none there.
    return [start * sp.Pow(stop / start, share, evaluate=share.q <= 64) for share in shares]


def _point(value: Typed, flag: str, infinite: bool) -> sp.Expr:
    if isinstance(value, float) and math.isfinite(value):  # a curve passes hundreds, so they skip the parser
        return sp.Rational.from_coprime_ints(*Decimal(repr(float(value))).as_integer_ratio())
    if infinite and str(value).lower().lstrip("+") in (*INFINITY, "∞"):
        return sp.oo
    is_exact = isinstance(value, sp.Expr) and value.is_number and not value.has(sp.Float) and value.is_real
    return value if is_exact else number(value, flag)


def grid(value: Several, flag: str, infinite: bool = False) -> list[sp.Expr]:
    """The points of a grid given as text, as one number or as a sequence.

    >>> grid("0:1:3", "--alpha"), grid("0.01:1:3:log", "--alpha")
    ([0, 1/2, 1], [1/100, 1/10, 1])
    """
    points = []
    if isinstance(value, str):
        for item in filter(None, split(value)):
            parts = split(item, ":")
            points += _range(parts, flag) if parts[1:] else [_point(item, flag, infinite)]
    else:
        values = value if np.iterable(value) else [value]
        points = [_point(item, flag, infinite) for item in values]
    if not points:
        raise InputError(f"The {flag} grid is empty. Give 2, or 0.5,1,2, or START:STOP:COUNT.")
    if len(points) > MAX_POINTS:
        raise InputError(f"The {flag} grid has {len(points)} points; the limit is {MAX_POINTS}.")
    return points
