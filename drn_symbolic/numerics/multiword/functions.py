"""The smooth functions of a `Multiword`. Each is a short series about a point where its value is known."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np
from flint import arb

from ..namespaces import Array, balls
from ..tails import by_erfc
from .balls import MAX_WORDS, WORD, Multiword
from .words import Words, series

TABLE_BITS = 55 * MAX_WORDS
ROOT_BITS = 12  # exp is tabulated at the multiples of ln 2/2¹²
DENSITY, REACH = 64, 37  # Φ is tabulated at this many points to a unit, as far as float64 can hold it
FULL = 24  # down to Φ(−24) its series gives all the bits


@functools.cache
def _counts(ratio: float, count: int) -> list[int]:
    """The words that each term of a series needs, where the k-th term is about ratioᵏ/k!."""
    sizes = (k * math.log2(ratio) - math.lgamma(k + 1) / math.log(2) for k in itertools.count())
    return list(itertools.takewhile(bool, (max(0, math.ceil(count + size / 52)) for size in sizes)))


@functools.cache
def _exp_table() -> tuple[Multiword, Multiword, list[Words]]:
    """The step s of the table; exp(js) up to 2; and the coefficients 1/k!."""
    with balls(TABLE_BITS):
        step, digits = arb(2).log() / 2**ROOT_BITS, range(2 ** (ROOT_BITS // 2))
        coarse, fine = ([(step * j * unit).exp() for j in digits] for unit in (len(digits), 1))
        table = Multiword.of(np.array(coarse)[:, None], MAX_WORDS) * np.array(fine)
        coefficients = [Multiword.of(1 / arb.fac_ui(k), MAX_WORDS).words for k in range(20)]
        return Multiword.of(step, MAX_WORDS), Multiword.combined(np.ravel, [table]), coefficients


def _taken(table: Multiword, indices: Array, count: int) -> Words:
    return [word.take(indices, mode="clip") for word in table.words[:count]]


def exp(x: Multiword) -> Multiword:
    """exp x = 2ⁿ·exp(js)·exp r, with a rest r of at most half the table's step s."""
    (step, table, coefficients), count = _exp_table(), x.count
    is_small = x.words[0] + x.radius < -700
    x = x.signed(1.0 - is_small)
    multiple = np.rint(x.words[0] / step.words[0])
    rest = x - Multiword(step.words[:count], 0.0, count) * multiple
    doublings, index = np.divmod(multiple, 2**ROOT_BITS)
    near = series(coefficients, rest.words, _counts(float(step.words[0]) / 2, count))
    value = Multiword(near, 0.0, count) * Multiword(_taken(table, index.astype(int), count), 0.0, count)
    scale = np.where(is_small, 0.0, np.exp2(doublings))
    words = [word * scale for word in value.words]
    return x.rounded(words, words[0] * np.expm1(rest.radius + 4 * 2.0 ** (-WORD * count)))


def log(x: Multiword) -> Multiword:
    """ln x = y + 2 artanh z, where y is near it and z = (x − eʸ)/(x + eʸ) is below 2⁻⁴³."""
    rough = np.log(x.words[0])
    near = exp(Multiword.of(rough, x.count))
    z = (x - near) / (x + near)
    value = (z * z * z / 3 + z).signed(2.0) + rough
    return value.rounded(value.words, value.radius + x.spread)


def sqrt(x: Multiword) -> Multiword:
    """√x = xy(xy²)^−½, where y is near 1/√x."""
    rough = 1 / np.sqrt(x.words[0])
    near = x * rough
    correction = (near * rough).near_one([math.comb(2 * k, k) / 4**k for k in range(5)])
    return near * x.rounded(correction, near.spread)


@functools.cache
def _normal_table() -> list[Multiword]:
    """The Taylor coefficients of Φ(−v) about v = j/`DENSITY`.

    Its n-th derivative is Dₙ, where D₁ = −φ(v) and Dₙ₊₁ = −vDₙ − (n − 1)Dₙ₋₁.
    """
    with balls(TABLE_BITS):
        places = np.arange(REACH * DENSITY + 1) / DENSITY
        tails = [by_erfc(-v) for v in places.tolist()]
        v, values = (Multiword.of(each, MAX_WORDS) for each in (places, tails))
        slopes = [values, exp((v * v).signed(-0.5)) / -(2 * arb.pi()).sqrt()]
        for n in range(1, len(_counts(FULL / DENSITY / 2, MAX_WORDS)) - 1):
            slopes.append(-(v * slopes[-1] + slopes[-2] * (n - 1)))
        return [slope / arb.fac_ui(n) for n, slope in enumerate(slopes)]


def normal(x: Multiword) -> Multiword:
    """Φ(x), which keeps its relative precision in the lower tail."""
    table, counts = _normal_table(), _counts(FULL / DENSITY / 2, x.count)
    is_upper, is_near = x.words[0] > 0, ~(abs(x.words[0]) - x.radius > REACH)
    v = abs(x).signed(1.0 * is_near)
    index = np.rint(v.words[0] * DENSITY)
    rest, indices = v - index / DENSITY, index.astype(int)
    coefficients = [_taken(column, indices, count) for column, count in zip(table, counts, strict=False)]
    words = [word * is_near for word in series(coefficients, rest.words, counts)]
    # Beyond `FULL` the terms fall more slowly, and the k-th has lost the factor (v/FULL)ᵏ.
    lost = np.maximum(1, v.words[0] / FULL) ** len(counts) * 4 * 2.0 ** (-WORD * x.count)
    tail = x.rounded(words, words[0] * (np.expm1(rest.radius * (v.size + 1)) + lost))
    return tail.signed(1.0 - 2 * is_upper) + is_upper


def sigmoid(x: Multiword) -> Multiword:
    """1/(1 + e⁻ˣ), from an exponential that cannot overflow."""
    odds, is_upper = exp(-abs(x)), x.words[0] > 0
    return (odds.signed(1.0 - is_upper) + is_upper) / (1 + odds)


OF_MULTIWORDS: dict[str, Callable[[Multiword], Multiword]] = {
    "exp": exp,
    "expm1": lambda x: exp(x) - 1,
    "log": log,
    "log1p": lambda x: log(1 + x),
    "sqrt": sqrt,
    "sinh": lambda x: (exp(x) - exp(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "tanh": lambda x: 2 * sigmoid(x.signed(2.0)) - 1,
    "erf": lambda x: 2 * normal(x * arb(2).sqrt()) - 1,
    "Phi": normal,
    "Sigmoid": sigmoid,
}
