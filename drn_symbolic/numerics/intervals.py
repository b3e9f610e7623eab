"""Intervals with exact Arb numbers for ends, which may be infinite.

A ball is the better tool near a point. Over a wide range it forgets signs: the ball of exp(x) on [−9, 9]
holds 0. An interval keeps them, and it can reach a singular or an infinite end of a box.

The interval of a formula holds its values wherever it is real, so ln of [−1, 1] is [−∞, 0].
"""

import functools
import math
from collections.abc import Callable

from flint import arb

from .arithmetic import Arithmetic
from .namespaces import Functions, completed, extremes

INFINITY, ZERO, ONE = arb.pos_inf(), arb(0), arb(1)
_REALS, _POSITIVE = (-math.inf, math.inf), (0, math.inf)


class Interval:
    """The real numbers from `low` to `high`. Balls are rounded outwards, and NaN stands for any number.

    >>> cube = Interval(arb(-2), arb(1)) ** 3
    >>> float(cube.low), float(cube.high), (1 / Interval(ZERO, ONE)).high == INFINITY
    (-8.0, 1.0, True)
    """

    __slots__ = ("high", "low")

    def __init__(self, low: arb, high: arb) -> None:
        self.low = -INFINITY if low.is_nan() else low.lower()
        self.high = INFINITY if high.is_nan() else high.upper()

    @property
    def is_finite(self) -> bool:
        return self.low.is_finite() and self.high.is_finite()

    @property
    def ball(self) -> arb:
        """A ball that holds the interval."""
        return self.low.union(self.high)

    def holds(self, value: arb | int) -> bool:
        """Whether some number of this ball may lie in the interval."""
        return not (value < self.low or value > self.high)

    def halves(self) -> tuple["Interval", "Interval"]:
        """Two parts, cut at 0; else by the exponents of the ends if those differ much; else in the middle."""
        cut = _cut(self.low, self.high)
        return Interval(self.low, cut), Interval(cut, self.high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __abs__(self) -> "Interval":
        if self.low >= 0:
            return self
        return -self if self.high <= 0 else Interval(ZERO, max(-self.low, self.high))

    def __add__(self, other: "Interval | int") -> "Interval":
        other = interval(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Interval | int") -> "Interval":
        other = interval(other)
        return Interval(self.low - other.high, self.high - other.low)

    def __rsub__(self, other: int) -> "Interval":
        return interval(other) - self

    def __mul__(self, other: "Interval | int") -> "Interval":
        if other is self:
            return self**2
        other = interval(other)
        if self.low > 0 and other.low > 0:
            return Interval(self.low * other.low, self.high * other.high)
        # An infinite end is never attained, so its product with 0 is 0.
        products = [
            ZERO if a.is_zero() or b.is_zero() else a * b
            for a in (self.low, self.high)
            for b in (other.low, other.high)
        ]
        return Interval(min(map(arb.lower, products)), max(map(arb.upper, products)))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Interval | int") -> "Interval":
        if isinstance(other, int) and other > 0:  # how a fraction is printed
            return Interval(self.low / other, self.high / other)
        return self * interval(other) ** -1

    def __rtruediv__(self, other: int) -> "Interval":
        return self**-1 * other

    def __pow__(self, n: int) -> "Interval":
        if n < 0:
            return (self**-n)._inverse()
        base = self if n % 2 else abs(self)
        return Interval(*(end**n if end.is_finite() else end for end in (base.low, base.high)))

    def _inverse(self) -> "Interval":
        if self.low < 0 < self.high:
            return Interval(-INFINITY, INFINITY)
        return Interval(1 / self.high, 1 / self.low)  # 1/0 is NaN, and so an infinite end


def exponent(value: arb) -> int:
    """The n with 2ⁿ⁻¹ ≤ |value| < 2ⁿ, for a finite number that is not 0."""
    mantissa, power = value.mid().man_exp()
    return int(mantissa.bit_length() + power)


def _cut(low: arb, high: arb) -> arb:
    """Where to halve an interval. Doubling the exponent reaches 1e-1000 or 1e1000 in a dozen cuts."""
    if low < 0:
        return ZERO if high > 0 else -_cut(-high, -low)
    if not high.is_finite():
        return max(ONE, 2 * low, low * low).mid()
    if low.is_zero():
        return arb((1, exponent(high) // 2 if high > 4 else min(exponent(high) - 2, 2 * exponent(high))))
    if high > 16 * low:
        return arb((1, (exponent(low) + exponent(high)) // 2 - 1))
    return ((low + high) / 2).mid()


def interval(value: Interval | arb | int | str) -> Interval:
    """A number or a ball as an interval."""
    return value if isinstance(value, Interval) else Interval(ball := arb(value), ball)


def _rising(
    f: Callable[[arb], arb], domain: tuple[float, float] = _REALS, limits: tuple[float, float] = _REALS
) -> Callable[[Interval], Interval]:
    """A function that never falls on its `domain`. `limits` bound its values, and serve at the ends."""
    first, last, least, most = map(arb, (*domain, *limits))

    def call(x: Interval) -> Interval:
        x = interval(x)
        low = max(interval(f(x.low)).low, least) if first < x.low < last else least
        return Interval(low, min(interval(f(x.high)).high, most) if first < x.high < last else most)

    return call


def _by_ball(f: Callable[[arb], arb]) -> Callable[[Interval], Interval]:
    return lambda x: interval(f(interval(x).ball))


def _wave(f: Callable[[arb], arb]) -> Callable[[Interval], Interval]:
    def call(x: Interval) -> Interval:
        values = _by_ball(f)(x)
        return Interval(max(values.low, -ONE), min(values.high, ONE))

    return call


def _by_ends(pick: Callable[[arb, arb], arb]) -> Callable[[Interval, Interval], Interval]:
    def call(x: Interval, y: Interval) -> Interval:
        x, y = interval(x), interval(y)
        return Interval(pick(x.low, y.low), pick(x.high, y.high))

    return call


@functools.cache
def on_intervals() -> Arithmetic:
    """The functions of `compiled`, for intervals."""
    f: Functions = {name: _rising(getattr(arb, name)) for name in ("sinh", "asinh", "erfi", "floor", "ceil")}
    f |= {name: _rising(getattr(arb, name), limits=(-1, 1)) for name in ("tanh", "erf")}
    f |= {name: _by_ball(getattr(arb, name)) for name in ("tan", "gamma", "digamma")}
    mirrored_erfc = _rising(lambda x: (-x).erfc(), limits=(0, 2))

    def power(base: Interval, p: Interval) -> Interval:
        base, p = interval(base), interval(p)
        if base.low < 0 and (not p.is_finite or p.ball.contains_integer()):
            return interval("nan")  # a negative number has a real power where the exponent is whole
        return f["exp"](p * f["log"](base))

    def heaviside(x: Interval, at_zero: Interval) -> Interval:
        x = interval(x)
        cases = ((x.low < 0, 0), (x.holds(0), at_zero), (x.high > 0, 1))
        values = [interval(value) for is_reached, value in cases if is_reached]
        return Interval(min(value.low for value in values), max(value.high for value in values))

    f |= {
        "number": interval,
        "pi": lambda: interval(arb.pi()),
        "exp": _rising(arb.exp, limits=_POSITIVE),
        "log": _rising(arb.log, _POSITIVE),
        "sqrt": _rising(arb.sqrt, _POSITIVE, _POSITIVE),
        "sign": _rising(arb.sgn, limits=(-1, 1)),
        "atan": _rising(arb.atan, limits=(-2, 2)),
        "asin": _rising(arb.asin, (-1, 1), (-2, 2)),
        "atanh": _rising(arb.atanh, (-1, 1)),
        "acosh": _rising(arb.acosh, (1, math.inf), _POSITIVE),
        "acos": lambda x: _rising(lambda t: (-t).acos(), (-1, 1), (0, 4))(-x),
        "cosh": lambda x: _rising(arb.cosh, _POSITIVE, (1, math.inf))(abs(x)),
        "erfc": lambda x: mirrored_erfc(-x),
        "sin": _wave(arb.sin),
        "cos": _wave(arb.cos),
        "power": power,
        "Heaviside": heaviside,
        "Softplus": _rising(lambda x: x.exp().log1p(), limits=_POSITIVE),
        "LogCosh": lambda x: f["log"](f["cosh"](x)),
    }
    return Arithmetic("intervals", completed(f | extremes(_by_ends(max), _by_ends(min))), 0)
