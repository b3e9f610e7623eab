"""Arb as the arithmetic of a quadrature's nodes, since its exp and log are four times faster than MPFR's.

A sum comes back as the lower or the upper end of its ball, as the caller rounds, so two evaluations still err
in opposite ways. Balls cannot decide a choice and can swell, so a caller must be able to do without them.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from flint import arb

from .arithmetic import Arithmetic, Array, Number, finite, from_arb
from .namespaces import Functions, balls, completed, extremes, to_arb
from .tails import normal_cdf

_SMOOTH = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf"


def _number(value: Number) -> arb:
    if isinstance(value, arb | int | float | str):
        return arb(value)
    return to_arb(value) if finite(value) else arb(float(value))


def _elementwise(f: Callable[[arb], arb]) -> Callable[[Number], Number]:
    on_array = np.frompyfunc(f, 1, 1)
    return lambda v: on_array(v) if isinstance(v, np.ndarray) else f(arb(v))


def _normal(v: Number) -> Number:
    if isinstance(v, np.ndarray):
        return np.fromiter(normal_cdf(v.ravel().tolist()), object, v.size).reshape(v.shape)
    return normal_cdf([arb(v)])[0]


@functools.cache
def _functions() -> Functions:
    """The smooth functions. A jump is left out, since a ball may lie on both sides of it."""
    f: Functions = {name: _elementwise(getattr(arb, name)) for name in _SMOOTH.split()}
    f |= {"number": _number, "pi": arb.pi, "Phi": _normal, "erfc": lambda v: 2 * _normal(v * -arb(2).sqrt())}
    larger = np.frompyfunc(lambda a, b: arb(a).max(b), 2, 1)
    f |= extremes(larger, np.frompyfunc(lambda a, b: arb(a).min(b), 2, 1))
    f["power"] = lambda base, exponent: (base * arb(1)) ** exponent
    return {name: g for name, g in completed(f).items() if name not in ("ceiling", "Round", "Heaviside")}


def suit_balls(names: frozenset[str]) -> bool:
    """Whether a formula that calls these functions can be worked out on balls."""
    return names <= _functions().keys()


@contextmanager
def on_balls(ar: Arithmetic, spare: int = 20) -> Iterator[Arithmetic]:
    """Arb's balls in place of `ar`. A ball's radius overstates its error, so they get `spare` more bits."""
    with balls(ar.bits + spare):
        yield Arithmetic("arb", _functions(), ar.bits)


def exact(values: Array, ar: Arithmetic) -> Array:
    """Balls without their radii. Any other numbers stay as they are."""
    return np.frompyfunc(arb.mid, 1, 1)(values) if ar.kind == "arb" and values.dtype == object else values


def moduli(values: Array, ar: Arithmetic) -> Array:
    """|values|. Balls cannot be ordered, so each gives the largest modulus that it holds."""
    return np.frompyfunc(arb.abs_upper, 1, 1)(values) if ar.kind == "arb" else abs(values)


def are_narrow(values: Array, sizes: Array, bits: int) -> bool:
    """Whether each ball is right to `bits` bits of its size."""
    slack = arb((1, -bits))
    return all(ball.rad() <= size.mid() * slack for ball, size in zip(values.flat, sizes.flat, strict=True))


def ends(values: Array, ar: Arithmetic) -> Array:
    """Balls as numbers of `ar`: the lower ends if `ar` rounds down, and the upper ends if it rounds up."""
    end = {"down": arb.lower, "up": arb.upper, "nearest": arb.mid}[ar.rounding]
    return np.frompyfunc(lambda ball: from_arb(end(ball), ar), 1, 1)(values)
