"""Shielding the package from the settings of `decimal`, gmpy2 and numpy that a caller may have changed."""

import decimal
from collections.abc import Iterator
from contextlib import contextmanager

import gmpy2
import numpy as np


def decimal_context(digits: int = 60, rounding: str = decimal.ROUND_HALF_EVEN) -> decimal.Context:
    """A context that takes nothing from `decimal.DefaultContext`, and whose exponents cannot overflow."""
    traps = [decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow]
    return decimal.Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX, 1, 0, [], traps)


@contextmanager
def own_contexts() -> Iterator[None]:
    """Work with the package's own precisions, roundings and traps, and then restore the caller's."""
    with (
        decimal.localcontext(decimal_context()),
        gmpy2.context(),
        np.errstate(divide="warn", over="warn", under="ignore", invalid="warn"),
    ):
        yield
