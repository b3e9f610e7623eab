"""The functions that a formula may call without a library's prefix, and the values that they take."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import sympy as sp

from ...errors import InputError
from ..functions import Round
from .limits import EXPONENT, power

# Functions by name. The Python signature of each says which arguments typed text may pass.
Vocabulary: TypeAlias = Mapping[str, Any]  # mypy cannot match a lambda that has defaults with a Callable
# A formula or a condition. An argument may also be a quoted word, a tuple or None.
Value: TypeAlias = sp.Basic | str | tuple["Value", ...] | None


def key(name: str) -> str:
    """A function's name without capitals or underscores, so that `LeakyReLU` is `leaky_relu`."""
    return name.lower().replace("_", "")


def as_condition(value: Value) -> sp.Basic:
    """`value`, which must be a condition."""
    if isinstance(value, sp.Expr | tuple | str | None):
        raise InputError(f"Expected a condition such as x > 0, not {value}.")
    return value


def as_value(value: Value) -> sp.Expr:
    """`value` as a formula. A condition counts as 1 where it holds and 0 elsewhere."""
    if isinstance(value, tuple):
        raise InputError(
            "A comma inside brackets makes a pair, which only Piecewise takes. Decimals need a point."
        )
    if isinstance(value, str | None):
        raise InputError(f"Expected a number or a formula, not {value!r}.")
    return value if isinstance(value, sp.Expr) else sp.Piecewise((1, value), (0, True))


def _piecewise(*arguments: Value) -> sp.Expr:
    pairs = [pair for pair in arguments if isinstance(pair, tuple) and len(pair) == 2]
    if not pairs or len(pairs) < len(arguments):
        raise InputError("Piecewise takes pairs: Piecewise((x, x > 0), (0, True)).")
    return sp.Piecewise(*((as_value(value), as_condition(condition)) for value, condition in pairs))


def _clip(value: sp.Expr, min: sp.Expr | None = None, max: sp.Expr | None = None) -> sp.Expr:
    value = value if min is None else sp.Max(value, as_value(min))
    return value if max is None else sp.Min(value, as_value(max))


def _round(value: sp.Expr, ndigits: sp.Expr = sp.S.Zero) -> sp.Expr:
    if not ndigits.is_Integer:
        raise InputError(f"The number of decimals to round to must be a whole number, not {ndigits}.")
    unit = power(sp.Integer(10), -ndigits)
    return Round(value / unit) * unit


def _trunc(value: sp.Expr) -> sp.Expr:
    return sp.sign(value) * sp.floor(abs(value))


def _divide(above: sp.Expr, below: sp.Expr, rounding_mode: str | None = None) -> sp.Expr:
    modes = {None: as_value, "floor": sp.floor, "trunc": _trunc}
    if rounding_mode not in modes:
        raise InputError(f"rounding_mode is None, 'floor' or 'trunc', not {rounding_mode!r}.")
    return modes[rounding_mode](above / below)


def _sinc(value: sp.Expr) -> sp.Expr:
    raise InputError("sinc is sin(pi*x)/(pi*x) in numpy but sin(x)/x in sympy: write np.sinc or sympy.sinc.")


def _no_axis(value: sp.Expr) -> sp.Expr:
    if value.is_Integer:
        raise InputError(f"{value} may be an axis to reduce along. For each entry, use maximum or minimum.")
    return value


def _gamma(value: sp.Expr) -> sp.Expr:
    if value.is_number and abs(value) > EXPONENT:
        raise InputError(f"The argument of gamma passes the limit of {EXPONENT}.")
    return sp.gamma(value)


def _unary(function: Callable[[sp.Expr], sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    return lambda value: function(value)  # hides sympy's further arguments


_FROM_SYMPY = "sqrt sin cos tan cot sec csc sinh cosh tanh coth sech csch erf erfc erfi sign floor Abs"
_INVERSES = "sin cos tan sinh cosh tanh"

# The functions that take conditions. In the arguments of all others, a condition counts as 0 or 1.
LOGICAL: Vocabulary = {
    "piecewise": _piecewise,
    "where": lambda condition, yes, no: _piecewise((yes, condition), (no, sp.true)),
    "and": lambda *conditions: sp.And(*map(as_condition, conditions)),
    "or": lambda *conditions: sp.Or(*map(as_condition, conditions)),
    "not": lambda condition: sp.Not(as_condition(condition)),
    "eq": lambda a, b: sp.Eq(as_value(a), as_value(b)),
    "ne": lambda a, b: sp.Ne(as_value(a), as_value(b)),
}
USUAL: Vocabulary = {
    **{key(name): _unary(getattr(sp, name)) for name in _FROM_SYMPY.split()},
    **{arc + name: _unary(getattr(sp, "a" + name)) for name in _INVERSES.split() for arc in ("a", "arc")},
    **dict.fromkeys(("max", "maximum", "fmax"), lambda a, b, *more: sp.Max(a, b, *more)),
    **dict.fromkeys(("min", "minimum", "fmin"), lambda a, b, *more: sp.Min(a, b, *more)),
    **dict.fromkeys(("log", "ln"), lambda value, base=sp.E: sp.log(value) / sp.log(base)),
    **dict.fromkeys(("clip", "clamp"), _clip),
    **dict.fromkeys(("pow", "power"), power),
    **dict.fromkeys(("fabs", "absolute"), _unary(sp.Abs)),
    **dict.fromkeys(("phi", "ndtr"), lambda value: (1 + sp.erf(value / sp.sqrt(2))) / 2),
    "exp": lambda value: power(sp.E, value),
    "expm1": lambda value: power(sp.E, value) - 1,
    "expit": lambda value: 1 / (1 + power(sp.E, -value)),
    "log1p": lambda value: sp.log(1 + value),
    "log2": lambda value: sp.log(value) / sp.log(2),
    "log10": lambda value: sp.log(value) / sp.log(10),
    "cbrt": lambda value: sp.sign(value) * abs(value) ** sp.Rational(1, 3),
    "sgn": _unary(sp.sign),
    **dict.fromkeys(("ceiling", "ceil"), _unary(sp.ceiling)),
    "round": _round,
    "trunc": _trunc,
    "mod": lambda a, b: a - b * sp.floor(a / b),
    "fmod": lambda a, b: a - b * _trunc(a / b),
    "sinc": _sinc,
    "heaviside": lambda value, at_zero=sp.S.Half: sp.Heaviside(value, at_zero),
    "rational": lambda above, below: above / below,
    "gamma": _gamma,
    "logaddexp": lambda a, b: sp.log(power(sp.E, a) + power(sp.E, b)),
}
# Only the formulas in `libraries.py` can call these functions, so their names stay free for parameters.
AUXILIARY: Vocabulary = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": _divide,
    "negative": lambda value: -value,
    "reciprocal": lambda value: 1 / value,
    "square": lambda value: power(value, sp.Integer(2)),
    "rsqrt": lambda value: 1 / sp.sqrt(value),
    "hypot": lambda a, b: sp.sqrt(a**2 + b**2),
    "exp2": lambda value: power(sp.Integer(2), value),
    "logit": lambda value: sp.log(value / (1 - value)),
    "erfcx": lambda value: power(sp.E, value**2) * sp.erfc(value),
    "cardinalsine": lambda value: sp.Piecewise((1, sp.Eq(value, 0)), (sp.sin(value) / value, True)),
    "eulerconstant": lambda: sp.EulerGamma,
    "noaxis": _no_axis,
}
