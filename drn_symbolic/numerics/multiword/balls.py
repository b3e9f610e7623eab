"""An array of balls whose middles are `words`. It mixes with Arb's balls in formulas, and sums to them."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from flint import arb

from ...symbolic.lock import lazy
from ..namespaces import Array, Number
from .words import Factor, Words, added, ordered, series

WORD, MAX_WORDS = 51, 4  # the bits that each word can be trusted with, and the most words that are quick
UNDERFLOW = 2.0**-960  # every radius has this much more, for what falls below the range of float64


def _split(ball: arb, count: int) -> list[float]:
    """The words of a ball, and then its radius."""
    words = []
    for _ in range(count):
        words.append(word := float(ball))
        ball -= word
    return [*words, float(ball.abs_upper()) + (UNDERFLOW if ball else 0)]


def _joined(radius: float, *words: float) -> arb:
    return sum(map(arb, words), arb(0, radius)) if radius < np.inf else arb("nan")


class Multiword:
    """Each true value is within `radius` of the sum of the `words`. Results keep up to `count` words.

    Whatever passes the range of float64 shows as a wide or an undefined ball.

    >>> from drn_symbolic.numerics.namespaces import balls
    >>> with balls(200):
    ...     (1 / Multiword.of(np.array([3.0, 7.0]), 3)).sum().str(40, radius=False)
    '0.4761904761904761904761904761904761904762'
    """

    __array_ufunc__ = None  # so that an array leaves a product with a Multiword to it

    def __init__(self, words: Words, radius: Number, count: int) -> None:
        self.words, self.radius, self.count = words, radius, count

    @classmethod
    def of(cls, values: Number, count: int) -> "Multiword":
        """From floats or integers, which must be exact in float64; or from Arb's balls."""
        if isinstance(values, Multiword):
            return values
        if (values := np.asarray(values)).dtype != object:
            return cls([values.astype(float)], 0.0, count)
        parts = np.array([_split(arb(ball), count) for ball in values.flat])
        *words, radius = parts.T.reshape(count + 1, *values.shape)
        return cls(words[:1] + [word for word in words[1:] if word.any()], radius, count)

    @classmethod
    def combined(cls, f: Callable[..., Array], parts: Sequence["Multiword"]) -> "Multiword":
        """f of the parts, for an f that only moves their entries about."""
        words = itertools.zip_longest(*(part.words for part in parts), fillvalue=0.0)
        *moved, radius = (
            f(*(np.broadcast_to(v, part.shape) for v, part in zip(values, parts, strict=True)))
            for values in (*words, [part.radius for part in parts])
        )
        return cls(moved, radius, parts[0].count)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.words[0])

    @lazy
    def size(self) -> Array:
        """A bound on the modulus."""
        return abs(self.words[0]) + sum(map(abs, self.words[1:2]), self.radius)

    @lazy
    def _factor(self) -> Factor:
        return Factor(self.words)

    def rounded(self, words: Words, inherited: Number) -> "Multiword":
        """The result of an operation, whose radius is what it has `inherited` and its own rounding."""
        return Multiword(
            words, abs(words[0]) * 2.0 ** (-WORD * self.count) + inherited + UNDERFLOW, self.count
        )

    def signed(self, signs: Number) -> "Multiword":
        """The product with ±1 or a power of 2, which is exact."""
        return Multiword([word * signs for word in self.words], self.radius * abs(signs), self.count)

    def near_one(self, coefficients: Sequence[float]) -> Words:
        """Σ cₖ(1 − x)ᵏ, for an x that is 1 in float64 and coefficients that are exact there."""
        terms = [[np.asarray(c)] for c in coefficients]
        return series(terms, (1 - self).words, [self.count, *range(self.count, 0, -1)])

    def as_balls(self) -> Number:
        """The same balls in Arb."""
        return np.frompyfunc(_joined, 1 + len(self.words), 1)(self.radius, *self.words)

    def __array_function__(
        self, f: Callable[..., Array], _: object, args: Number, keywords: Number
    ) -> Number:
        """numpy's functions that join arrays, or give them one shape."""
        if f is np.broadcast_arrays:
            return [
                self.combined(lambda v: np.broadcast_to(v, self.shape), [self.of(a, self.count)])
                for a in args
            ]
        if f in (np.stack, np.concatenate):
            return self.combined(lambda *values: f(values, **keywords), args[0])
        return NotImplemented

    def __le__(self, other: "Multiword") -> Array:
        """A comparison of the middles, in float64."""
        return self.words[0] <= other.words[0]

    def __getitem__(self, index: Number) -> "Multiword":
        return self.combined(lambda values: values[index], [self])

    def __neg__(self) -> "Multiword":
        return self.signed(-1.0)

    def __abs__(self) -> "Multiword":
        return self.signed(np.copysign(1.0, self.words[0]))

    def __add__(self, other: Number) -> "Multiword":
        other = self.of(other, self.count)
        rounding = (self.size + other.size) * 2.0 ** (-WORD * self.count)
        words = ordered(added(self.words, other.words, self.count))
        return Multiword(np.broadcast_arrays(*words), rounding + self.radius + other.radius, self.count)

    def __mul__(self, other: Number) -> "Multiword":
        other = self.of(other, self.count)
        inherited = self.radius * other.size + other.radius * self.size
        return self.rounded(self._factor.times(other._factor, self.count), inherited)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Number) -> "Multiword":
        return self + -other

    def __rsub__(self, other: Number) -> "Multiword":
        return -self + other

    def __truediv__(self, other: Number) -> "Multiword":
        return self * (other if isinstance(other, Multiword) else other * arb(1)) ** -1

    def __rtruediv__(self, other: Number) -> "Multiword":
        return self**-1 * other

    def __pow__(self, n: int) -> "Multiword":
        if n < 0:  # 1/x = y/(xy), for the float y that is nearest to it
            rough = 1 / self.words[0]
            exact = Factor([rough]).times(Factor((self * rough).near_one([1.0] * 5)), self.count)
            return self.rounded(exact, 4 * abs(rough) * self.spread) ** -n
        return self if n == 1 else (half := self ** (n // 2)) * (half * self if n % 2 else half)

    @property
    def spread(self) -> Array:
        """The relative radius; or ∞ where that is too large for an error to be linear in it."""
        spread = self.radius / abs(self.words[0])
        return np.where(spread < 0.01, spread, np.inf)

    def sum(self, axis: int = -1) -> Number:
        """The sums along the last axis, as Arb's balls."""
        assert axis % len(self.shape) == len(self.shape) - 1
        radius = (self.radius + self.size * 2.0 ** (-WORD * self.count)).sum(axis=-1)
        words, zero = self.words, np.zeros((*self.shape[:-1], 1))
        while (length := words[0].shape[-1]) > 1:
            words = [np.concatenate([word, zero], axis=-1) for word in words] if length % 2 else words
            words = added([word[..., ::2] for word in words], [word[..., 1::2] for word in words], self.count)
        return Multiword([word[..., 0] for word in words], radius, self.count).as_balls()
