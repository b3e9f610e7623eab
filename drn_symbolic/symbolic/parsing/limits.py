"""The limits on typed formulas. Each is checked before sympy could start on something enormous."""

from decimal import Decimal, InvalidOperation

import sympy as sp

from ...errors import InputError

LENGTH = 4000  # characters
NESTING = 30  # brackets, calls and powers
SIZE = 1500  # nodes, once catalogue functions are written out
MAGNITUDE = 1000  # |log₁₀| of any number
LITERAL = 2500  # digits of a numerator or denominator
EXPONENT = 1000  # the size of a rational exponent
_TOO_LARGE = f"A number passes the limit: 1e-{MAGNITUDE} to 1e{MAGNITUDE}, with at most {LITERAL} digits."


def literal(text: str) -> sp.Rational:
    """A decimal number, exactly."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise InputError(_TOO_LARGE) from None
    if number and (abs(number.adjusted()) > MAGNITUDE or len(number.as_tuple().digits) > LITERAL):
        raise InputError(_TOO_LARGE)
    return sp.Rational(*number.as_integer_ratio())


def _digits(e: sp.Basic) -> float:
    """The decimal digits of the longest numerator or denominator in e, at log₁₀ 2 for each bit."""
    return 0.30103 * max([0, *(max(abs(n.p), n.q).bit_length() for n in e.atoms(sp.Rational))])


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """base**exponent, unless it is enormous: sympy would work out 9**9**9, or exp(10**9*log(2)), in full."""
    if base is sp.E:
        factors = [t.as_coeff_Mul()[0] for t in sp.Add.make_args(exponent) if t.has(sp.log)]
    else:
        factors = [t for t in sp.Add.make_args(exponent) if t.is_Rational]
    for n in factors:
        if abs(n) > EXPONENT:
            raise InputError(f"An exponent passes the limit of {EXPONENT}.")
        if abs(n) * _digits(exponent if base is sp.E else base) > 2 * LITERAL:
            raise InputError(_TOO_LARGE)
    if exponent.is_Rational and exponent.q > 100 and (number := base.as_coeff_Mul()[0]) > 0 and number != 1:
        # To look for an exact root, sympy would first raise the number to the exponent's numerator.
        return sp.exp(exponent * sp.log(number), evaluate=False) * (base / number) ** exponent
    return base**exponent


def checked(e: sp.Basic) -> sp.Basic:
    """`e`, if it is small enough, and real and finite where it is a number."""
    if any(count > SIZE for count, _ in enumerate(sp.preorder_traversal(e))):
        raise InputError(f"The formula passes the limit of {SIZE} operations when written out.")
    if _digits(e) > LITERAL + MAGNITUDE:
        raise InputError(_TOO_LARGE)
    if e.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.AccumBounds):
        raise InputError("The formula divides by zero, or is otherwise undefined.")
    is_number = isinstance(e, sp.Expr) and e.is_number
    size = sp.N(e, 15, maxn=50) if is_number else sp.S.One
    if e.has(sp.I) or not size.is_real:
        raise InputError("The formula is not real.")
    if size.is_Float and not sp.Float(10) ** -(MAGNITUDE + 1) < abs(size) < sp.Float(10) ** (MAGNITUDE + 1):
        raise InputError(_TOO_LARGE)
    return e
