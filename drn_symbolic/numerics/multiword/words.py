"""Numbers as unevaluated sums of floats, their words, each about 2⁻⁵³ of the one before.

The rounding error of a sum or a product of two floats is itself a float, and can be computed (Knuth, 1969;
Dekker, 1971). Each such error is handed to the next word, and only the last word is rounded.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..namespaces import Array

Words: TypeAlias = Sequence[Array]


class Halved(NamedTuple):
    """A float with its upper and lower 26 bits, whose products with other such halves are exact."""

    whole: Array
    high: Array
    low: Array


def _halved(a: Array) -> Halved:
    high = (2.0**27 + 1) * a
    high -= high - a
    return Halved(a, high, a - high)


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """a + b as a float, and what that lacks."""
    total = a + b
    share = total - a
    error = a - (total - share)
    error += b - share
    return total, error


def _two_product(a: Halved, b: Halved) -> tuple[Array, Array]:
    """ab as a float, and what that lacks."""
    product, error = a.whole * b.whole, a.high * b.high
    error -= product
    error += a.high * b.low
    error += a.low * b.high
    error += a.low * b.low
    return product, error


def _gathered(ranks: list[list[Array]]) -> Words:
    """A word for each rank of terms of like size."""
    words = []
    for terms, lower in itertools.pairwise(ranks):
        if terms:
            total = terms[0]
            for term in terms[1:]:
                total, error = _two_sum(total, term)
                lower.append(error)
            words.append(total)
    return [*words, sum(ranks[-1][1:], ranks[-1][0])] if ranks[-1] else words


def added(a: Words, b: Words, count: int) -> Words:
    """a + b in `count` words. After a cancellation the words are out of order until they are `ordered`."""
    return _gathered([[*a[k : k + 1], *b[k : k + 1]] for k in range(count)])


def ordered(words: Words) -> Words:
    """The same sum, with each word as large as it can be."""
    words = list(words)
    for first in range(len(words) - 1):
        for k in reversed(range(first, len(words) - 1)):
            words[k], words[k + 1] = _two_sum(words[k], words[k + 1])
    return words


class Factor:
    """Words that remember their halves, since one number is often a factor of several products."""

    def __init__(self, words: Words) -> None:
        self.words, self._halves = words, list[Halved]()

    def times(self, other: "Factor", count: int) -> Words:
        """The product in `count` words.

        >>> import numpy as np
        >>> odd = Factor([np.array([2.0**52 + 1])])
        >>> sum(int(word[0]) for word in odd.times(odd, 2)) == (2**52 + 1) ** 2
        True
        """
        for factor in (self, other):
            factor._halves += map(_halved, factor.words[len(factor._halves) : count - 1])
        ranks: list[list[Array]] = [[] for _ in range(count)]
        for i, j in itertools.product(range(len(self.words)), range(len(other.words))):
            if i + j < count - 1:
                product, error = _two_product(self._halves[i], other._halves[j])
                ranks[i + j].append(product)
                ranks[i + j + 1].append(error)
            elif i + j < count:
                ranks[-1].append(self.words[i] * other.words[j])
        return _gathered(ranks)


def series(coefficients: Sequence[Words], variable: Words, counts: Sequence[int]) -> Words:
    """Σ cₖxᵏ by Horner's rule, for a small x. The k-th term needs only `counts[k]` words."""
    factor, total = Factor(variable), coefficients[len(counts) - 1][: counts[-1]]
    for k in reversed(range(len(counts) - 1)):
        total = added(coefficients[k], factor.times(Factor(total), counts[k + 1]), counts[k])
    return total
