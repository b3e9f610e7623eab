"""Three arithmetics behind one interface: float64, MPFR, and mpmath where gmpy2 is missing.

Code written against `Arithmetic` runs on single numbers and on numpy arrays of them. Precision belongs to
the thread, and `mpmath.mp` is never touched.
"""

import functools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import flint
import mpmath
import numpy as np
import sympy as sp
from mpmath import libmp

HAS_MPFR = libmp.BACKEND == "gmpy"
if HAS_MPFR:
    import gmpy2

Number: TypeAlias = Any  # a float, an mpfr or an mpf; or an array of one of them
Array: TypeAlias = Any
Functions: TypeAlias = dict[str, Any]

_SHARED = (
    "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh floor ceil "
    "erf erfc gamma"
)
FEW_VALUES = 1000
_local = threading.local()


def _context() -> Any:
    if not hasattr(_local, "context"):
        _local.context = mpmath.mp.clone()
    return _local.context


def completed(f: Functions) -> Functions:
    """Add the functions that follow from the others."""
    normal = f.get("Phi") or (lambda v: f["erfc"](v / -f["sqrt"](2)) / 2)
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
        "phi": lambda v: f["exp"](v * v / -2) / f["sqrt"](2 * f["pi"]()),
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
        context = _context()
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
def _mpmath_functions() -> Functions:
    scalar = {name: _mpmath_call(name) for name in [*_SHARED.split(), "power", "atan2", "erfi", "digamma"]}
    scalar["ReErfc"] = lambda a, b: _context().erfc(_context().mpc(a, b)).real
    scalar["ImErfc"] = lambda a, b: _context().erfc(_context().mpc(a, b)).imag
    return _multiple(scalar, lambda v: _context().mpf(v), lambda: +_context().pi, {})


def _from_mpmath(value: Any) -> Number:
    sign, mantissa, exponent, _ = value._mpf_
    if not mantissa:
        return gmpy2.mpfr(float(value))
    scale = gmpy2.mul_2exp if exponent >= 0 else gmpy2.div_2exp
    return scale(gmpy2.mpfr(-mantissa if sign else mantissa), min(abs(exponent), 2**40))


def to_mpmath(value: Number) -> Any:
    """Any real number as an ordinary, picklable `mpmath.mpf`, with all its bits."""
    if HAS_MPFR and isinstance(value, gmpy2.mpfr) and gmpy2.is_regular(value):
        mantissa, exponent = value.as_mantissa_exp()
        return mpmath.mp.make_mpf(libmp.from_man_exp(mantissa, int(exponent)))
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
    if HAS_MPFR and type(value) is gmpy2.mpfr and gmpy2.is_regular(value):
        mantissa, exponent = value.as_mantissa_exp()
        return flint.arb((int(mantissa), int(exponent)))
    sign, mantissa, exponent, _ = to_mpmath(value)._mpf_
    return flint.arb((int(-mantissa if sign else mantissa), int(exponent)))


def from_arb(ball: Any, ar: "Arithmetic") -> Number:
    """The middle of a ball."""
    if not ball.is_finite():
        return ar.number("nan")
    return ar.number(mpmath.mp.make_mpf(libmp.from_man_exp(*map(int, ball.mid().man_exp()))))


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
            mantissa, exponent = v.as_mantissa_exp()
            mantissa, exponent = end(theirs(flint.arb((int(mantissa), int(exponent))))).man_exp()
            return gmpy2.div_2exp(mpfr(2 * int(mantissa)), 1 - int(exponent))  # neither function passes 2

        with balls(context.precision + 12):
            return np.frompyfunc(one, 1, 1)(values)

    return call


@functools.cache
def _mpfr_functions() -> Functions:
    def borrowed(name: str) -> Callable[..., Number]:
        def call(*args: Number) -> Number:
            with precision(gmpy2.get_context().precision + 20, unbounded=True) as ar:
                value = getattr(ar, name)(*(ar.number(to_mpmath(gmpy2.mpfr(a))) for a in args))
            return _from_mpmath(value)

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
def _float_functions() -> Functions:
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


class Arithmetic:
    """A number type with its functions: `ar.exp(v)`, `ar.number(1)`, `ar.array(values)`."""

    def __init__(self, kind: str, functions: Functions, bits: int, rounding: str = "nearest") -> None:
        self.kind, self.functions, self.bits, self.rounding = kind, functions, bits, rounding
        self.is_float = kind == "float"
        self.exp, self.sqrt = functions["exp"], functions["sqrt"]  # called at every node, so not looked up

    def __hash__(self) -> int:
        return hash((self.kind, self.bits, self.rounding))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arithmetic) and vars(self) == vars(other)

    def __getattr__(self, name: str) -> Callable[..., Number]:
        try:
            return self.functions[name]
        except KeyError:
            raise AttributeError(name) from None

    def number(self, value: Any) -> Number:
        """`value` rounded to this arithmetic."""
        convert = self.functions["number"]
        if type(value) in (int, str):
            return convert(value)
        if isinstance(value, sp.Rational):
            if self.is_float and abs(value.p) < 2**1000:
                return convert(value.p / value.q)
            if self.is_float:
                return convert(libmp.to_float(libmp.from_rational(value.p, value.q, 53, "n")))
            return convert(value.p) / value.q
        if self.kind == "mpfr" and hasattr(value, "man_exp"):
            return _from_mpmath(value)
        if self.kind == "mpmath" and HAS_MPFR and isinstance(value, gmpy2.mpfr):
            return convert(to_mpmath(value))
        return convert(value)

    def array(self, values: Any) -> Array:
        """An array of this arithmetic's numbers."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            if self.is_float:
                return values.copy()
            return np.asarray(values.astype(object) * self.number(1), dtype=object)  # quicker than converting
        converted = np.frompyfunc(self.number, 1, 1)(np.asarray(values, dtype=object))
        return np.asarray(converted, dtype=float if self.is_float else object)

    def full(self, shape: Any, value: Number) -> Array:
        """An array that repeats one number."""
        array = np.empty(shape, dtype=float if self.is_float else object)
        array.fill(self.number(value))
        return array

    def tiny(self, bits: float) -> Number:
        """2 to the power −bits."""
        return self.number(2) ** -int(bits)

    @contextmanager
    def wider(self, bits: int) -> Iterator["Arithmetic"]:
        """The same arithmetic with `bits` bits. float64 stays what it is."""
        if self.is_float:
            yield self
        else:
            with precision(bits, self.rounding, unbounded=self.kind == "mpmath") as ar:
                yield ar


def finite(values: Number) -> Array:
    """Where `values` is neither infinite nor NaN."""
    return abs(values) < float("inf")


def floats(values: Number) -> Array:
    """`values` in float64, for decisions that need no more."""
    return np.asarray(values).astype(float)


@contextmanager
def float64() -> Iterator[Arithmetic]:
    """numpy's arithmetic. Trouble shows as NaN, which every caller tests for."""
    with np.errstate(all="ignore"):
        yield Arithmetic("float", _float_functions(), 53)


@contextmanager
def precision(bits: int, rounding: str = "nearest", unbounded: bool = False) -> Iterator[Arithmetic]:
    """Work with `bits` bits in this thread. `unbounded` asks for mpmath, whose exponents cannot overflow.

    >>> with precision(100) as ar:
    ...     str(ar.sqrt(2))[:25]
    '1.41421356237309504880168'
    """
    if HAS_MPFR and not unbounded:
        mode = {"nearest": gmpy2.RoundToNearest, "down": gmpy2.RoundDown, "up": gmpy2.RoundUp}[rounding]
        with gmpy2.context(precision=bits, round=mode), np.errstate(all="ignore"):
            yield Arithmetic("mpfr", _mpfr_functions(), bits, rounding)
        return
    context = _context()
    before = context.prec, context._prec_rounding[1]
    context.prec, context._prec_rounding[1] = bits, {"nearest": "n", "down": "f", "up": "c"}[rounding]
    try:
        with np.errstate(all="ignore"):
            yield Arithmetic("mpmath", _mpmath_functions(), bits, rounding)
    finally:
        context.prec, context._prec_rounding[1] = before
