"""The functions of each number type, under the names that lambdified formulas use; and conversions."""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import flint
import gmpy2
import mpmath
import numpy as np
from mpmath import libmp

Number: TypeAlias = Any  # a float, an mpfr or an mpf; or an array of one of them
Array: TypeAlias = np.ndarray  # of floats, or of objects that are an arithmetic's numbers
Rows: TypeAlias = Array | list[int]  # indices
Functions: TypeAlias = dict[str, Any]
_SHARED = (
    "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh floor ceil "
    "erf erfc gamma"
)
FEW_VALUES = 1000
_local = threading.local()


def mpmath_context() -> Any:
    if not hasattr(_local, "context"):
        _local.context = mpmath.mp.clone()
    return _local.context


def completed(f: Functions) -> Functions:
    """Add the functions that follow from the others."""
    normal = f.get("Phi") or (lambda v: f["erfc"](v / -f["sqrt"](2)) / 2)

    def density(v: Number) -> Number:
        return f["exp"](v * v / -2) / f["sqrt"](2 * f["pi"]())

    return {
        "sec": lambda v: 1 / f["cos"](v),
        "csc": lambda v: 1 / f["sin"](v),
        "cot": lambda v: 1 / f["tan"](v),
        "sech": lambda v: 1 / f["cosh"](v),
        "csch": lambda v: 1 / f["sinh"](v),
        "coth": lambda v: 1 / f["tanh"](v),
        "ceiling": f["ceil"],
        "Round": lambda v: f["ceil"]((2 * v - 1) / 4) + f["floor"]((2 * v + 1) / 4),
        "Heaviside": lambda v, at_zero: (abs(s := f["sign"](v)) + s) / 2 + (1 - abs(s)) * at_zero,
        "Phi": normal,
        "Odds": f["exp"],
        "Mass": lambda a, b: normal(f["Min"](b, -a)) - normal(f["Min"](a, -b)),
        "phi": density,
        "Hazard": lambda v: density(v) / normal(v),
        "LogPhi": lambda v: f["log"](normal(v)),
        "Sigmoid": lambda v: 1 / (1 + f["exp"](-v)),
        "Softplus": lambda v: (v + abs(v)) / 2 + f["log1p"](f["exp"](-abs(v))),
        "LogCosh": lambda v: abs(v) + f["log1p"](f["expm1"](-2 * abs(v)) / 2),
    } | f


def _multiple(
    scalar: Functions, number: Callable[[Any], Number], pi: Callable[[], Number], whole: Functions
) -> Functions:
    """The namespace of a multiple-precision arithmetic, from functions of single numbers and `whole` ones."""
    scalar["sign"] = lambda v: number(int(v > 0) - int(v < 0)) if v == v else v
    pairs = ("power", "atan2", "ReErfc", "ImErfc")
    functions = {name: np.frompyfunc(f, 1 + (name in pairs), 1) for name, f in scalar.items()} | whole

    def extreme(pick: Callable[..., Number]) -> Callable[..., Number]:
        pair = np.frompyfunc(lambda a, b: number(pick(a, b) if a == a and b == b else "nan"), 2, 1)
        return lambda *values: functools.reduce(pair, values)

    def where(condition: Array, yes: Callable[[], Number], no: Callable[[], Number]) -> Number:
        if isinstance(condition, np.ndarray):
            return np.where(condition, yes(), no()) * number(1)
        return (yes() if condition else no()) * number(1)

    return completed(
        functions | {"number": number, "pi": pi, "Max": extreme(max), "Min": extreme(min)} | {"where": where}
    )


def _mpmath_call(name: str) -> Callable[..., Number]:
    def call(*args: Number) -> Number:
        context = mpmath_context()
        # mpmath has no overflow, and would compute exp(exp(1e9)) for ever.
        if name in ("exp", "sinh", "cosh", "sin", "cos", "tan") and context.mag(args[0]) > 4000:
            return getattr(context, name)(context.inf * context.sign(args[0]))
        try:
            value = getattr(context, name)(*args)
        except (ValueError, ArithmeticError):
            return context.nan
        return value if isinstance(value, context.mpf) else context.nan

    return call


@functools.cache
def mpmath_functions() -> Functions:
    scalar = {name: _mpmath_call(name) for name in [*_SHARED.split(), "power", "atan2", "erfi", "digamma"]}
    scalar["ReErfc"] = lambda a, b: mpmath_context().erfc(mpmath_context().mpc(a, b)).real
    scalar["ImErfc"] = lambda a, b: mpmath_context().erfc(mpmath_context().mpc(a, b)).imag
    return _multiple(scalar, lambda v: mpmath_context().mpf(v), lambda: +mpmath_context().pi, {})


def from_mpmath(value: Any) -> Number:
    sign, mantissa, exponent, _ = value._mpf_
    if not mantissa:
        return gmpy2.mpfr(float(value))
    scale = gmpy2.mul_2exp if exponent >= 0 else gmpy2.div_2exp
    return scale(gmpy2.mpfr(-mantissa if sign else mantissa), min(abs(exponent), 2**40))


def to_mpmath(value: Number) -> Any:
    """Any real number as an ordinary, picklable `mpmath.mpf`, with all its bits."""
    if isinstance(value, gmpy2.mpfr) and gmpy2.is_regular(value):
        mantissa, exponent = value.as_mantissa_exp()
        return mpmath.mp.make_mpf(libmp.from_man_exp(libmp.MPZ(mantissa), int(exponent)))
    return mpmath.mp.make_mpf(value._mpf_ if hasattr(value, "man_exp") else libmp.from_float(float(value)))


@contextmanager
def balls(bits: int) -> Iterator[None]:
    """Let Arb work with `bits` bits. Its precision belongs to the process, so hold sympy's lock."""
    before, flint.ctx.prec = flint.ctx.prec, bits
    try:
        yield
    finally:
        flint.ctx.prec = before


def to_arb(value: Number) -> Any:
    """A finite number as a ball of radius 0."""
    if type(value) is gmpy2.mpfr and gmpy2.is_regular(value):
        mantissa, exponent = value.as_mantissa_exp()
        return flint.arb((int(mantissa), int(exponent)))
    sign, mantissa, exponent, _ = to_mpmath(value)._mpf_
    return flint.arb((int(-mantissa if sign else mantissa), int(exponent)))


def _by_arb(name: str) -> Callable[[Number], Number]:
    """Arb's error functions are several times faster than MPFR's, even with the conversions."""
    own, theirs, mpfr = getattr(gmpy2, name), getattr(flint.arb, name), gmpy2.mpfr

    def call(values: Number) -> Number:
        context = gmpy2.get_context()
        end = flint.arb.upper if context.round == gmpy2.RoundUp else flint.arb.lower
        flat = math.sqrt(0.7 * context.precision) + 1  # beyond this erf is ±1, and MPFR knows it
        low, high = -flat, 1e4 if name == "erfc" else flat

        def one(v: Number) -> Number:
            if type(v) is not mpfr or not low < (rough := float(v)) < high or abs(rough) < 1e-9:
                return own(v)
            mantissa, exponent = end(theirs(to_arb(v))).man_exp()
            return gmpy2.div_2exp(mpfr(2 * int(mantissa)), 1 - int(exponent))  # neither function passes 2

        with balls(context.precision + 12):
            return np.frompyfunc(one, 1, 1)(values)

    return call


@functools.cache
def mpfr_functions() -> Functions:
    def borrowed(name: str) -> Callable[..., Number]:
        def call(*args: Number) -> Number:
            with mpmath_context().workprec(gmpy2.get_context().precision + 20):
                value = mpmath_functions()[name](
                    *(mpmath_context().mpf(to_mpmath(gmpy2.mpfr(a))) for a in args)
                )
            return from_mpmath(value)

        return call

    scalar = {name: getattr(gmpy2, name) for name in [*_SHARED.split(), "atan2", "digamma"]}
    scalar |= {"floor": gmpy2.rint_floor, "ceil": gmpy2.rint_ceil}  # its floor gives an mpz
    scalar["power"] = lambda base, exponent: gmpy2.mpfr(base) ** exponent
    scalar |= {name: borrowed(name) for name in ("erfi", "ReErfc", "ImErfc")}
    return _multiple(scalar, gmpy2.mpfr, gmpy2.const_pi, {name: _by_arb(name) for name in ("erf", "erfc")})


def _special(name: str) -> Callable[..., Number]:
    def call(*args: Number) -> Number:
        import scipy.special  # slow to import

        return getattr(scipy.special, name)(*args)

    return call


def _error_function(name: str) -> Callable[[Number], Number]:
    """Python's own for a few values, since it takes two million of them to pay for importing SciPy."""
    own, theirs = np.frompyfunc(getattr(math, name), 1, 1), _special(name)
    return lambda v: np.asarray(own(v), float)[()] if np.size(v) <= FEW_VALUES else theirs(v)


@functools.cache
def float_functions() -> Functions:
    special = {name: _special(name) for name in ("gamma", "digamma", "erfi")}
    special |= {name: _error_function(name) for name in ("erf", "erfc")}
    names = [name for name in [*_SHARED.split(), "power", "atan2", "sign"] if name not in special]
    return completed(
        {name: getattr(np, name) for name in names}
        | special
        | {"number": np.float64, "pi": lambda: np.pi}
        | {
            "Max": lambda *v: functools.reduce(np.maximum, v),
            "Min": lambda *v: functools.reduce(np.minimum, v),
        }
        | {"where": lambda condition, yes, no: np.where(condition, yes(), no()) * 1.0}
    )
