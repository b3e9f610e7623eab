"""Number types behind one interface: float64, MPFR, and mpmath for exponents that pass MPFR's.

Code written against `Arithmetic` runs on single numbers and on numpy arrays of them. Precision belongs to
the thread, and `mpmath.mp` is never touched.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import gmpy2
import mpmath
import numpy as np
import sympy as sp
from flint import arb
from mpmath import libmp

from . import namespaces
from .namespaces import Array, Functions, Number


class Arithmetic:
    """A number type with its functions: `ar.exp(v)`, `ar.number(1)`, `ar.array(values)`."""

    def __init__(self, kind: str, functions: Functions, bits: int, rounding: str = "nearest") -> None:
        self.kind, self.functions, self.bits, self.rounding = kind, functions, bits, rounding
        self.is_float = kind not in ("mpfr", "mpmath", "arb", "packed")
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

    def number(self, value: Number) -> Number:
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
            return namespaces.from_mpmath(value)
        if self.kind == "mpmath" and isinstance(value, gmpy2.mpfr):
            return convert(namespaces.to_mpmath(value))
        return convert(value)

    def array(self, values: Number) -> Array:
        """An array of this arithmetic's numbers."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            if self.is_float:
                return values.copy()
            return np.asarray(values.astype(object) * self.number(1), dtype=object)  # quicker than converting
        converted = np.frompyfunc(self.number, 1, 1)(np.asarray(values, dtype=object))
        return np.asarray(converted, dtype=float if self.is_float else object)

    def full(self, shape: int | tuple[int, ...], value: Number) -> Array:
        """An array that repeats one number."""
        array = np.empty(shape, dtype=float if self.is_float else object)
        array.fill(self.number(value))
        return array

    def tiny(self, bits: float) -> Number:
        """2 to the power −bits."""
        return self.number(2) ** -int(bits)

    @contextmanager
    def wider(self, bits: int) -> Iterator["Arithmetic"]:
        """This arithmetic with `bits` bits, and with the same rounding. float64 cannot widen."""
        if self.is_float:
            yield self
        else:
            with precision(bits, self.rounding, unbounded=self.kind == "mpmath") as ar:
                yield ar


def from_arb(ball: arb, ar: Arithmetic) -> Number:
    """The middle of a ball as a number of `ar`."""
    if not ball.is_finite():
        return ar.number("nan")
    mantissa, exponent = map(int, ball.mid().man_exp())
    if ar.kind == "mpfr" and -(2**28) < exponent < 0:  # the usual case, which this makes quicker
        return gmpy2.div_2exp(gmpy2.mpfr(mantissa), -exponent)
    return ar.number(mpmath.mp.make_mpf(libmp.from_man_exp(mantissa, exponent)))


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
        yield Arithmetic("float", namespaces.float_functions(), 53)


@contextmanager
def precision(bits: int, rounding: str = "nearest", unbounded: bool = False) -> Iterator[Arithmetic]:
    """Work with `bits` bits in this thread. `unbounded` asks for mpmath, whose exponents cannot overflow.

    >>> with precision(100) as ar:
    ...     str(ar.sqrt(2))[:25]
    '1.41421356237309504880168'
    """
    if not unbounded:
        mode = {"nearest": gmpy2.RoundToNearest, "down": gmpy2.RoundDown, "up": gmpy2.RoundUp}[rounding]
        with gmpy2.context(precision=bits, round=mode), np.errstate(all="ignore"):
            yield Arithmetic("mpfr", namespaces.mpfr_functions(), bits, rounding)
        return
    context = namespaces.mpmath_context()
    before = context.prec, context._prec_rounding[1]
    context.prec, context._prec_rounding[1] = bits, {"nearest": "n", "down": "f", "up": "c"}[rounding]
    try:
        with np.errstate(all="ignore"):
            yield Arithmetic("mpmath", namespaces.mpmath_functions(), bits, rounding)
    finally:
        context.prec, context._prec_rounding[1] = before
