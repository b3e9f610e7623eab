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

from .erfc import erfc

Number: TypeAlias = Any  # a float, an mpfr or an mpf; or an array of one of them
Array: TypeAlias = np.ndarray  # of floats, or of objects that are an arithmetic's numbers
Rows: TypeAlias = Array | list[int]  # indices
Functions: TypeAlias = dict[str, Any]
_SHARED = (
    "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh floor ceil "
    "erf erfc gamma"
)
_local = threading.local()


def mpmath_context() -> mpmath.MPContext:
    """This thread's own context, so that the precision of `mpmath.mp` is never read or changed."""
    if not hasattr(_local, "context"):
        _local.context = mpmath.mp.clone()
    return _local.context


def extremes(larger: Callable[..., Number], smaller: Callable[..., Number]) -> Functions:
    """Max and Min of any number of arguments, from functions of two."""
    return {"Max": lambda *v: functools.reduce(larger, v), "Min": lambda *v: functools.reduce(smaller, v)}


def completed(f: Functions) -> Functions:
    """The basic functions `f` of a number type, with all that follow from them. An entry of `f` prevails."""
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
        "ceiling": lambda v: f["ceil"](v),
        "Round": lambda v: f["ceil"]((2 * v - 1) / 4) + f["floor"]((2 * v + 1) / 4),
        "Heaviside": lambda v, at_zero: (s := f["sign"](v)) * (s + 1) / 2 + (1 - s * s) * at_zero,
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


def _on_arrays(scalar: Functions, number: Callable[..., Number], pi: Callable[[], Number]) -> Functions:
    """The basic functions of MPFR or mpmath for arrays of objects, from functions of single numbers."""

    def extreme(pick: Callable[..., Number]) -> np.ufunc:
        return np.frompyfunc(lambda a, b: number(pick(a, b) if a == a and b == b else "nan"), 2, 1)

    def where(condition: Array, yes: Callable[[], Number], no: Callable[[], Number]) -> Number:
        if isinstance(condition, np.ndarray):
            return np.where(condition, yes(), no()) * number(1)
        return (yes() if condition else no()) * number(1)

    scalar["sign"] = lambda v: number(int(v > 0) - int(v < 0)) if v == v else v
    binary = ("power", "atan2", "ReErfc", "ImErfc")
    functions = {name: np.frompyfunc(f, 1 + (name in binary), 1) for name, f in scalar.items()}
    return functions | extremes(extreme(max), extreme(min)) | {"number": number, "pi": pi, "where": where}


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
    return completed(_on_arrays(scalar, lambda v: mpmath_context().mpf(v), lambda: +mpmath_context().pi))


def from_mpmath(value: mpmath.mpf) -> gmpy2.mpfr:
    sign, mantissa, exponent, _ = value._mpf_
    if not mantissa:
        return gmpy2.mpfr(float(value))
    scale = gmpy2.mul_2exp if exponent >= 0 else gmpy2.div_2exp
    return scale(gmpy2.mpfr(-mantissa if sign else mantissa), min(abs(exponent), 2**40))


def to_mpmath(value: Number) -> mpmath.mpf:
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


def to_arb(value: Number) -> flint.arb:
    """A finite number as a ball of radius 0."""
    if type(value) is gmpy2.mpfr and gmpy2.is_regular(value):
        mantissa, exponent = value.as_mantissa_exp()
        return flint.arb((int(mantissa), int(exponent)))
    return flint.arb(to_mpmath(value))


def _by_arb(name: str) -> Callable[[Number], Number]:
    """Arb's error functions are several times faster than MPFR's, even with the conversions."""
    in_mpfr, in_arb, mpfr = getattr(gmpy2, name), getattr(flint.arb, name), gmpy2.mpfr

    def call(values: Number) -> Number:
        context = gmpy2.get_context()
        end = flint.arb.upper if context.round == gmpy2.RoundUp else flint.arb.lower
        flat = math.sqrt(0.7 * context.precision) + 1  # beyond this erf is ±1, and MPFR knows it
        low, high = -flat, 1e4 if name == "erfc" else flat

        def scalar(v: Number) -> Number:
            if type(v) is not mpfr or not low < (rough := float(v)) < high or abs(rough) < 1e-9:
                return in_mpfr(v)
            mantissa, exponent = end(in_arb(to_arb(v))).man_exp()
            return gmpy2.div_2exp(mpfr(2 * int(mantissa)), 1 - int(exponent))  # neither function passes 2

        with balls(context.precision + 12):
            return np.frompyfunc(scalar, 1, 1)(values)

    return call


@functools.cache
def mpfr_functions() -> Functions:
    def by_mpmath(name: str, *args: Number) -> Number:
        context = mpmath_context()
        with context.workprec(gmpy2.get_context().precision + 20):
            value = mpmath_functions()[name](*(context.mpf(to_mpmath(gmpy2.mpfr(a))) for a in args))
        return from_mpmath(value)

    scalar = {name: getattr(gmpy2, name) for name in [*_SHARED.split(), "atan2", "digamma"]}
    scalar |= {"floor": gmpy2.rint_floor, "ceil": gmpy2.rint_ceil}  # its floor gives an mpz
    scalar["power"] = lambda base, exponent: gmpy2.mpfr(base) ** exponent
    scalar |= {name: functools.partial(by_mpmath, name) for name in ("erfi", "ReErfc", "ImErfc")}
    functions = _on_arrays(scalar, gmpy2.mpfr, gmpy2.const_pi)
    return completed(functions | {name: _by_arb(name) for name in ("erf", "erfc")})


def _by_scipy(name: str, values: Number) -> Number:
    """A function of scipy.special, which is slow to import."""
    import scipy.special

    return getattr(scipy.special, name)(values)


def _by_size(
    few: Callable[[float], float], most: int, many: Callable[[Array], Array], values: Number
) -> Number:
    """Python's own function for at `most` this many values, and else one that is dearer to start."""
    if np.size(values) > most:
        return many(values)
    return np.asarray(np.frompyfunc(few, 1, 1)(values), float)[()]


@functools.cache
def float_functions() -> Functions:
    special = {f: functools.partial(_by_scipy, f) for f in ("erf", "erfi", "gamma", "digamma")}
    special["erf"] = functools.partial(_by_size, math.erf, 1000, special["erf"])
    special["erfc"] = functools.partial(_by_size, math.erfc, 200, erfc)
    names = [*_SHARED.split(), "power", "atan2", "sign"]
    functions: Functions = {name: getattr(np, name) for name in names if name not in special}
    functions["where"] = lambda condition, yes, no: np.where(condition, yes(), no()) * 1.0
    functions |= {"number": np.float64, "pi": lambda: np.pi}
    return completed(functions | special | extremes(np.maximum, np.minimum))
