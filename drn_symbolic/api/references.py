"""What another program's rows are compared with, and how strictly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from ..checking.compare import Tolerance
from ..checking.headings import Headings
from ..checking.records import Record
from ..checking.selection import Selection
from ..numerics.certify import MAX_DIGITS, bits_for, decimal
from ..numerics.scope import Scope
from ..reports.checks import CheckReport
from ..symbolic.aliases import Mpf, Typed
from ..symbolic.parsing.parameters import number
from .sweeps import Progress

# Our own files have these columns too. They say how a result was found, and hold nothing to compare.
_REMARKS = {
    "", "_", "index", "error_estimate", "note", "failure", "upper_bound", "proved", "enclosure", "box",
    "enclosure_low", "enclosure_high", "enclosures", "multiple", "complete",
}  # fmt: skip


def as_decimal(value: Mpf, digits: int = 20) -> Decimal:
    """One of our numbers, to compare with one of theirs. A missing value matches nothing."""
    return Decimal("nan" if value is None else decimal(value, digits))


@dataclass(frozen=True)
class Strictness:
    """The options of `check` that do not depend on the theory."""

    rtol: Typed
    atol: Typed
    sigmas: Typed
    digits: int | None
    prove: bool
    progress: Progress | None = None

    def tolerance(self, digits: int) -> tuple[Tolerance, int]:
        """The tolerance, and `digits` raised until the rounding of our values cannot decide a verdict."""
        limits = [number(getattr(self, name), f"--{name}") for name in ("rtol", "atol", "sigmas")]
        tolerance = Tolerance(*(as_decimal(real.value) for real in Scope().values(limits, bits_for(20))))
        finest = min((value for value in (tolerance.rtol, tolerance.atol) if value), default=Decimal(1))
        return tolerance, min(MAX_DIGITS, max(digits, 12, math.ceil(-finest.log10()) + 5))


class Reference(Protocol):
    """What the rows are compared with: a built-in problem, a user's theory, or an activation."""

    def headings(self, selection: Selection) -> Headings:
        """The columns that a file may have."""

    def report(self, records: Sequence[Record], strictness: Strictness) -> CheckReport:
        """Each row beside our values."""


def unread(records: Sequence[Record], compared: set[str]) -> list[str]:
    """A note on the columns that were passed over, if there are any."""
    names = {name for record in records for name in record.others} - _REMARKS - compared
    return [f"Columns not compared: {', '.join(sorted(names))}."] if names else []
