"""Arb as the arithmetic of a rule's nodes, since its exp and log are four times faster than MPFR's.

A sum comes back as the lower or the upper end of its ball, as the caller rounds, so two evaluations still err
in opposite ways. Balls cannot decide a choice and can swell, so a caller must be able to do without them.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from flint import arb

from .arithmetic import Arithmetic, Array, Functions, Number, balls, completed, finite, from_arb, to_arb
from .tails import normal_cdf

SPARE = 16  # bits for what balls lose by always fearing the worst
_SMOOTH = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf erfc"


def _number(value: Number) -> arb:
    if isinstance(value, arb | int | float | str):
        return arb(value)
    return to_arb(value) if finite(value) else arb(float(value))


def _lifted(f: Callable[[arb], arb]) -> Callable[[Number], Number]:
    each = np.frompyfunc(f, 1, 1)
    return lambda v: each(v) if isinstance(v, np.ndarray) else f(arb(v))


def _normal(v: Number) -> Number:
    if isinstance(v, np.ndarray):
        return np.fromiter(normal_cdf(v.ravel().tolist()), object, v.size).reshape(v.shape)
    return normal_cdf([arb(v)])[0]


@functools.cache
def _functions() -> Functions:
    def extreme(pick: Callable[[arb, arb], arb]) -> Callable[..., Number]:
        pair = np.frompyfunc(lambda a, b: pick(arb(a), b), 2, 1)
        return lambda *values: functools.reduce(pair, values)

    own: Functions = {name: _lifted(getattr(arb, name)) for name in _SMOOTH.split()}
    own |= {"number": _number, "pi": arb.pi, "Phi": _normal, "Max": extreme(arb.max), "Min": extreme(arb.min)}
    own |= {"power": lambda base, exponent: (base * arb(1)) ** exponent}
    jumps = ("ceil", "ceiling", "Round", "Heaviside")
    return {name: f for name, f in completed(own | {"ceil": None}).items() if name not in jumps}


def suit_balls(names: frozenset[str]) -> bool:
    """Whether a formula that calls these functions can be worked out on balls."""
    return names <= {*_functions(), "abs"}


@contextmanager
def on_balls(ar: Arithmetic) -> Iterator[Arithmetic]:
    """Balls that do the work of `ar`."""
    with balls(ar.bits + SPARE):
        yield Arithmetic("arb", _functions(), ar.bits)


def exact(values: Array, ar: Arithmetic) -> Array:
    """Balls without their radii. Any other numbers stay as they are."""
    return np.frompyfunc(arb.mid, 1, 1)(values) if ar.kind == "arb" and values.dtype == object else values


def ends(sums: Array, sizes: Array, ar: Arithmetic) -> Array:
    """The balls `sums` as numbers of `ar`; NaN where one is wide beside its size, at `ar`'s precision."""
    end, slack = {"down": arb.lower, "up": arb.upper, "nearest": arb.mid}[ar.rounding], arb((1, 6 - ar.bits))

    def one(ball: arb, size: arb) -> Number:
        return from_arb(end(ball), ar) if ball.rad() <= size * slack else ar.number("nan")

    return np.frompyfunc(one, 2, 1)(sums, sizes)
