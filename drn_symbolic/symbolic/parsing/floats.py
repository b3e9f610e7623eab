"""What a float in a callable or a sympy formula stands for.

A short float, such as 0.1, is the decimal that was typed. A long float is the rounding of another number:
taking np.pi at its 16 digits would give 30 digits of the wrong activation.
"""

import math
from fractions import Fraction

import numpy as np
import sympy as sp

from ...errors import InputError

# A long float is looked for among the fractions times these, and among the square roots of such products.
_FACTORS = (sp.S.One, sp.pi, 1 / sp.pi, sp.pi**2, sp.pi**-2, sp.E, 1 / sp.E, sp.log(2), 1 / sp.log(2))


def meant(value: float | np.floating) -> sp.Expr:
    """The exact number that a float stands for. A long float that matches no short formula is refused.

    >>> meant(0.1), meant(0.1 + 0.2), meant(1 / 3), meant(-np.pi / 2), meant(np.sqrt(2 / np.pi))
    (1/10, 3/10, 1/3, -pi/2, sqrt(2)/sqrt(pi))
    """
    if not math.isfinite(value):
        return sp.S(float(value))
    precision, size = np.finfo(type(value)), abs(float(value))
    tolerance = 4 * float(precision.eps)  # a few operations may have been rounded
    short = f"{value:.{max(precision.precision - 6, 3)}e}"  # ten digits of a float64, four of a float32
    if abs(float(short) - float(value)) <= tolerance * size:
        return sp.Rational(short)
    # For a float64 this is 942, so that a number near 1 matches by chance about once in 10⁸ times.
    max_denominator = round(float(precision.eps) ** -0.19)
    for power in (1, 2):
        for factor in _FACTORS:
            ratio = size**power / float(factor) if size < 1e100 else 0
            near = Fraction(ratio).limit_denominator(max_denominator)
            if 0 < near.numerator < 10 * max_denominator and abs(near / ratio - 1) < power * tolerance:
                return sp.root(sp.Rational(near) * factor, power) * (1 if value > 0 else -1)
    if len(np.format_float_scientific(value).lstrip("-").partition("e")[0]) <= precision.precision - 1:
        return sp.Rational(np.format_float_scientific(value))  # it leaves digits unused, so it was typed
    raise InputError(
        f"The activation holds the float {value}, which looks like another number, rounded. Give the "
        f'activation as text with that number in it, such as "exp(0.3)*tanh(x)", or with {value} if exactly '
        "that is meant."
    )


def without_floats(e: sp.Expr) -> sp.Expr:
    """A sympy formula with each float64 replaced by the number that it stands for. Other floats stay."""
    return e.xreplace({f: meant(float(f)) for f in e.atoms(sp.Float) if f._prec == 53})
