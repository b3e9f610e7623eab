"""Whether a number matches its reference, and in how many digits."""

from dataclasses import dataclass
from decimal import Decimal, localcontext

from ..errors import InputError
from ..results.checks import Comparison
from ..symbolic.contexts import decimal_context


@dataclass(frozen=True)
class Tolerance:
    """A value passes within atol + rtol·|reference| + sigmas·stderr."""

    rtol: Decimal
    atol: Decimal
    sigmas: Decimal

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value < 0:
                raise InputError(f"--{name} must be 0 or more, not {value}.")

    def compare(
        self, given: Decimal, reference: Decimal, scale: Decimal, stderr: Decimal, digits: int
    ) -> Comparison:
        """`scale` stands in for a reference of 0; the reference has `digits` digits."""
        if not (given.is_finite() and reference.is_finite()):
            same = not given.is_nan() and given == reference
            return Comparison(given, reference, digits if same else 0, same)
        with localcontext(decimal_context(digits + 20)):
            gap, size = abs(given - reference), abs(reference) or scale
            matched = digits if not gap else max(0, min(digits, -(gap / size).adjusted() - 1)) if size else 0
            return Comparison(
                given, reference, matched, gap <= self.atol + self.rtol * size + self.sigmas * stderr
            )
