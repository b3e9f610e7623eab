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
from .multiword.balls import MAX_WORDS, WORD, Multiword
from .multiword.functions import OF_MULTIWORDS
from .namespaces import Functions, balls, completed, extremes, to_arb
from .tails import normal_cdf

MANY = 2000  # nodes; fewer do not repay the thousands of calls into numpy that a Multiword makes
_SMOOTH = "exp expm1 log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf"


def _number(value: Number) -> arb:
    if isinstance(value, arb | int | float | str):
        return arb(value)
    return to_arb(value) if finite(value) else arb(float(value))


def _elementwise(f: Callable[..., arb], arity: int = 1) -> Callable[..., Number]:
    return np.frompyfunc(lambda v, *others: f(arb(v), *others), arity, 1)


def _packable(name: str, f: Callable[..., Number]) -> Callable[..., Number]:
    """f, extended to a Multiword. One that has no such function of its own is unpacked for it."""

    def call(*values: Number) -> Number:
        if not (packed := [v for v in values if isinstance(v, Multiword)]):
            return f(*values)
        if name in OF_MULTIWORDS:
            return OF_MULTIWORDS[name](*packed)
        return Multiword.of(
            f(*(v.as_balls() if isinstance(v, Multiword) else v for v in values)), packed[0].count
        )

    return call


@functools.cache
def _functions(is_packed: bool = False) -> Functions:
    """The smooth functions. A jump is left out, since a ball may lie on both sides of it."""
    f: Functions = {name: _elementwise(getattr(arb, name)) for name in _SMOOTH.split()}
    f |= {"Phi": normal_cdf, "power": _elementwise(arb.__pow__, 2)}
    f |= extremes(_elementwise(arb.max, 2), _elementwise(arb.min, 2))
    if is_packed:
        f = {name: _packable(name, g) for name, g in (f | {"Sigmoid": _functions()["Sigmoid"]}).items()}
    f |= {"number": _number, "pi": arb.pi, "erfc": lambda v: 2 * f["Phi"](v * -arb(2).sqrt())}
    return {name: g for name, g in completed(f).items() if name not in ("ceiling", "Round", "Heaviside")}


def suit_balls(names: frozenset[str]) -> bool:
    """Whether a formula that calls these functions can be worked out on balls."""
    return names <= _functions().keys()


@contextmanager
def on_balls(ar: Arithmetic, spare: int = 20, is_packed: bool = False) -> Iterator[Arithmetic]:
    """Arb's balls in place of `ar`. A ball's radius overstates its error, so they get `spare` more bits.

    With `is_packed`, the nodes that pass through `exact`, and all that follows from them, are a Multiword.
    """
    with balls(ar.bits + spare):
        yield Arithmetic("packed" if is_packed else "arb", _functions(is_packed), ar.bits)


def repay_packing(count: int, ar: Arithmetic) -> bool:
    """Whether this many nodes are worked out more quickly as a Multiword."""
    return count >= MANY and ar.bits <= WORD * MAX_WORDS


def exact(values: Array, ar: Arithmetic) -> Number:
    """The shape of a rule's nodes, ready for the integrand: balls lose their radii, and may be packed."""
    if ar.kind in ("arb", "packed") and values.dtype == object:
        values = np.frompyfunc(arb.mid, 1, 1)(values)
    return Multiword.of(values, -(-ar.bits // WORD)) if ar.kind == "packed" else values


def moduli(values: Array, ar: Arithmetic) -> Array:
    """|values|. Balls cannot be ordered, so each gives the largest modulus that it holds."""
    return np.frompyfunc(arb.abs_upper, 1, 1)(values) if ar.kind == "arb" else abs(values)


def narrow(values: Array, sizes: Array, bits: int) -> Array:
    """Where a ball is right to `bits` bits of its size."""
    slack = arb((1, -bits))
    is_narrow = np.frompyfunc(lambda ball, size: ball.rad() <= size.mid() * slack, 2, 1)
    return is_narrow(values, sizes).astype(bool)


def ends(values: Array, ar: Arithmetic) -> Array:
    """Balls as numbers of `ar`: the lower ends if `ar` rounds down, and the upper ends if it rounds up."""
    end = {"down": arb.lower, "up": arb.upper, "nearest": arb.mid}[ar.rounding]
    return np.frompyfunc(lambda ball: from_arb(end(ball), ar), 1, 1)(values)
