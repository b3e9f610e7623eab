"""mpmath numbers that print the digits that are certified, whatever mpmath's own precision is."""

from decimal import Decimal

import mpmath

from ..errors import PrecisionError
from ..symbolic.aliases import Mpf
from ..symbolic.contexts import own_contexts
from .certify import decimal


class Digits(mpmath.mpf):
    """An `mpmath.mpf` that is right to `digits` digits. Arithmetic on it gives a plain one.

    >>> third = certified(mpmath.mpf(1) / 3, 12)
    >>> print(third, f"{third:.5f}")
    0.333333333333 0.33333
    """

    digits: int

    def __str__(self) -> str:
        return decimal(self, self.digits)

    def __repr__(self) -> str:
        return f"mpf('{self}')"

    def __format__(self, spec: str) -> str:
        if not mpmath.isfinite(self):
            return format(float(self), spec)
        # Three more digits are certified than were asked for, so that rounding is right.
        with own_contexts():
            shown = format(Decimal(str(self) if "." not in spec else decimal(self, self.digits + 3)), spec)
        if sum(map(str.isdigit, shown.lower().partition("e")[0].lstrip(" +-0.,"))) > self.digits and self:
            raise PrecisionError(f"The format {spec!r} shows more than {self.digits} digits. Raise `digits`.")
        return shown

    def __reduce__(self) -> tuple[object, ...]:
        return certified, (mpmath.mp.make_mpf(self._mpf_), self.digits)


def certified(value: Mpf, digits: int) -> Mpf:
    """`value` with all its bits, marked as right to `digits` digits. None stays None."""
    if value is None:
        return None
    marked = object.__new__(Digits)
    marked._mpf_, marked.digits = value._mpf_, digits
    return marked
