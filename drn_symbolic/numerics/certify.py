"""Digits that two independent evaluations agree on.

The first evaluation rounds every operation down; the second has more bits, so a finer quadrature rule, and
rounds up. With rounding to nearest, both could absorb the same small term and agree on a wrong number.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import mpmath
import sympy as sp
from mpmath import libmp

from ..errors import InputError, PrecisionError
from ..symbolic.contexts import decimal_context
from .arithmetic import Arithmetic, Number, finite, precision
from .lambdify import constant
from .namespaces import to_mpmath

MAX_DIGITS = 1000
GUARD = 20  # bits between the digits asked and the first evaluation, and between the two evaluations

# The result of one evaluation, by name. A value is a computed number, a sympy number (exact, and the only
# kind that may be 0 or ∞), or None.
Evaluation: TypeAlias = Mapping[Any, Any]


@dataclass(frozen=True)
class Real:
    """A computed number with the estimate of its absolute error."""

    value: mpmath.mpf
    error: mpmath.mpf


def bits_for(digits: int) -> int:
    """The bits that settle `digits` decimal digits, with three to spare for rounding."""
    if isinstance(digits, bool) or not isinstance(digits, int) or not 1 <= digits <= MAX_DIGITS:
        raise InputError(f"--digits must be a whole number from 1 to {MAX_DIGITS}, not {digits}.")
    return math.ceil((max(digits, 12) + 3) * math.log2(10))


def height(expressions: Iterable[sp.Basic], usual: int = 64) -> int:
    """The bits beyond `usual` of the longest fraction. Without them, rounding could make two inputs equal."""
    numbers = set().union(*(e.atoms(sp.Rational) for e in expressions))
    return min(4000, max([0, *(max(abs(n.p), n.q).bit_length() - usual for n in numbers)]))


def decimal(value: mpmath.mpf, digits: int) -> str:
    """An mpmath number rounded to `digits` significant digits, trailing zeros kept.

    >>> decimal(mpmath.mpf(1) / 4, 5), decimal(mpmath.mpf(2) ** -100, 3), decimal(mpmath.mpf(0), 5)
    ('0.25000', '7.89e-31', '0')
    """
    if not value or not mpmath.isfinite(value):
        return "0" if not value else str(float(value))
    # Rounding twice sends an exact tie the same way whatever its last bits are.
    longer = Decimal(libmp.to_str(value._mpf_, digits + 8, strip_zeros=False))
    rounded = decimal_context(digits).create_decimal(longer)
    return format(rounded, "f" if -5 <= rounded.adjusted() < digits else "e")


def _agreed(coarse: Number, fine: Number, bits: int, ar: Arithmetic) -> Real | str | None:
    """The value on which two evaluations agree to `bits` bits, or the reason why they do not."""
    if fine is None or isinstance(fine, sp.Basic) or coarse is None or isinstance(coarse, sp.Basic):
        if type(fine) is not type(coarse) or fine != coarse:
            return "differs between two evaluations"
        return None if fine is None else Real(to_mpmath(constant(fine, ar)), mpmath.mpf(0))
    if not (finite(fine) and finite(coarse)):
        return "overflows or is undefined"
    if fine and abs(fine - coarse) <= ar.tiny(bits) * abs(fine):
        return Real(to_mpmath(fine), to_mpmath(abs(fine - coarse) + ar.tiny(ar.bits - 8) * abs(fine)))
    if abs(fine - coarse) >= abs(fine) / 2:
        return "cannot be told from 0, and no rule shows that it is exactly 0"
    return "differs between two evaluations"


def _compare(
    first: Evaluation, second: Evaluation, bits: int, ar: Arithmetic, optional: Collection[object]
) -> dict[Any, Real | None] | str:
    """All the agreed values, or the reason why the first that is not `optional` is missing."""
    agreed: dict[Any, Real | None] = {}
    for name, fine in second.items():
        result = _agreed(first[name], fine, bits, ar)
        if isinstance(result, str) and name not in optional:
            return f"{name} {result}"
        agreed[name] = None if isinstance(result, str) else result
    return agreed


def certify_each(
    evaluate: Callable[[Arithmetic, int, Sequence[int]], Sequence[Evaluation | None]],
    count: int,
    bits: int,
    extra: int = 0,
    limit: int = 2500,
    optional: Collection[object] = (),
    guard: int = GUARD,
) -> list[dict[Any, Real | None] | PrecisionError]:
    """Certify `count` problems at once, each to `bits` bits or with the reason why not.

    `evaluate(ar, level, rows)` returns the values of those rows, or None for a row that did not converge.
    Both evaluations of a pair get the same `level`, the precision of the first; the second has `guard`
    more bits. The bits added for cancellation start at `extra` and grow until they pass `limit`. An
    `optional` value gets one more try, and is then given up as None.
    """
    results: dict[int, Any] = {}
    rows = list(range(count))
    limit += extra
    spared: tuple[object, ...] = ()
    while rows:
        level = bits + GUARD + extra
        with precision(level, "down") as ar:
            first = evaluate(ar, level, rows)
        with precision(level + guard, "up") as ar:
            results |= dict.fromkeys(rows, "the solver did not converge")
            solved = {row: values for row, values in zip(rows, first, strict=True) if values is not None}
            for row, second in zip(solved, evaluate(ar, level, list(solved)) if solved else (), strict=True):
                if second is not None:
                    results[row] = _compare(solved[row], second, bits, ar, spared)
        rows = [row for row in rows if isinstance(results[row], str)]
        if extra >= limit:
            break
        extra, spared = min(limit, 3 * (extra + guard) + 4), tuple(optional)
    for row in rows:
        results[row] = PrecisionError(
            f"With {int(level * 0.301)} digits of working precision, {results[row]}. "
            "Try a less extreme input, or write it in a simpler form."
        )
    return [results[row] for row in range(count)]


def certify(
    evaluate: Callable[[Arithmetic], Evaluation],
    bits: int,
    extra: int = 0,
    limit: int = 2500,
    optional: Collection[object] = (),
) -> Any:
    """The values of `evaluate` to `bits` bits, as a dictionary of `Real`; or a PrecisionError is raised.

    >>> result = certify(lambda ar: {"gap": ar.exp(ar.tiny(300)) - 1}, bits_for(20))
    >>> decimal(result["gap"].value, 20)
    '4.9090934652977265531e-91'
    """
    (result,) = certify_each(lambda ar, level, rows: [evaluate(ar)], 1, bits, extra, limit, optional)
    if isinstance(result, PrecisionError):
        raise result
    return result
