"""Truncated series in a small t, with exact coefficients. Each series knows how far it is right.

sympy's ring series want a ring that is fixed beforehand, and keep no account of the orders that cancel.
Here a coefficient is a sum of monomials with rational exponents, so a sum is given a name before it is
inverted or its root is taken.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import sympy as sp

from ..symbolic.symbols import ONE, ZERO


class NoSeries(Exception):
    """There is no power series, or none that these rules can derive. The message says why."""


class TooShort(Exception):
    """Every known term of a series has cancelled, so more terms are needed."""


class Abbreviations:
    """Symbols that stand for whatever in a coefficient is not a monomial."""

    def __init__(self) -> None:
        self._symbols: dict[sp.Expr, sp.Symbol] = {}

    def of(self, e: sp.Expr, is_positive: bool = False) -> sp.Expr:
        """The symbol for `e`."""
        if e.is_Atom:
            return e
        positive = is_positive or e.is_positive or None
        return self._symbols.setdefault(e, sp.Dummy(real=True, positive=positive))

    def written(self, e: sp.Expr) -> sp.Expr:
        """`e` with each symbol replaced by what it stands for."""
        meanings = {symbol: meaning for meaning, symbol in self._symbols.items()}
        while e.free_symbols & meanings.keys():  # a name may stand for a product of others
            e = sp.S(e.xreplace(meanings))
        return e

    def power(self, e: sp.Expr, exponent: sp.Rational) -> sp.Expr:
        """A power of `e` as a monomial. Only a positive `e` has a root."""
        factors = sp.Mul.make_args(sp.factor(self.written(e)) if e.is_Add else e)
        known = [f.as_base_exp() for f in factors if f.as_base_exp()[0].is_positive]
        rest = sp.Mul(*(f for f in factors if not f.as_base_exp()[0].is_positive))
        monomial = sp.Mul(*(self.of(base) ** (n * exponent) for base, n in known))
        return monomial * self.of(rest, is_positive=not exponent.is_Integer) ** exponent


@dataclass(frozen=True)
class Series:
    """Σ terms[k]·tᵏ + O(t^order).

    >>> Series({0: ONE, 1: -ONE}, 3).power(-ONE, Abbreviations())
    Series(terms={0: 1, 1: 1, 2: 1}, order=3)
    """

    terms: Mapping[int, sp.Expr]
    order: float = math.inf

    @classmethod
    def of(cls, terms: Iterable[tuple[int, sp.Expr]], order: float = math.inf) -> "Series":
        """The series Σ c·tᵏ over the pairs (k, c), in which a power may occur several times."""
        parts = defaultdict(list)
        for k, part in terms:
            parts[k].append(part)
        sums = {k: sp.Add(*parts[k]) for k in sorted(parts) if k < order}
        return cls({k: c for k, c in sums.items() if c != 0}, order)

    @classmethod
    def constant(cls, c: sp.Expr) -> "Series":
        return cls.of([(0, c)])

    @property
    def valuation(self) -> float:
        """The lowest power of t that the series may have."""
        return min(self.terms, default=self.order)

    def __getitem__(self, k: int) -> sp.Expr:
        if k >= self.order:
            raise TooShort
        return self.terms.get(k, ZERO)

    def __add__(self, other: "Series") -> "Series":
        return Series.of([*self.terms.items(), *other.terms.items()], min(self.order, other.order))

    def __sub__(self, other: "Series") -> "Series":
        return self + other.scaled(-ONE)

    def __mul__(self, other: "Series") -> "Series":
        order = min(self.order + other.valuation, other.order + self.valuation)
        pairs = itertools.product(self.terms.items(), other.terms.items())
        products = (
            (i + j, p * q)
            for (i, a), (j, b) in pairs
            if i + j < order
            for p, q in itertools.product(sp.Add.make_args(a), sp.Add.make_args(b))
        )
        return Series.of(products, order)

    def scaled(self, c: sp.Expr, shift: int = 0) -> "Series":
        """The series times c·t^shift."""
        return self * Series.of([(shift, c)])

    def cut(self, order: float) -> "Series":
        return Series.of(self.terms.items(), min(order, self.order))

    @property
    def variation(self) -> "Series":
        """The series without its constant term."""
        return self - Series.constant(self[0])

    def lead(self, names: Abbreviations) -> tuple[int, sp.Expr]:
        """The first power whose coefficient is not 0 once it is written out, and that coefficient."""
        for k, c in self.terms.items():
            if not c.is_Add or sp.factor(names.written(c)) != 0:
                return k, c
        raise TooShort

    def into(self, coefficient: Callable[[int], sp.Expr]) -> "Series":
        """Σₙ coefficient(n)·selfⁿ, for a series that tends to 0."""
        if self.valuation <= 0:
            raise NoSeries("a quantity that must be small is not") if self.terms else TooShort
        total, power, n = Series.of([(0, coefficient(0))], self.order), self, 1
        while power.terms:
            total += power.scaled(coefficient(n))
            power, n = (power.cut(self.order - self.valuation) * self).cut(self.order), n + 1
        return total

    def power(self, exponent: sp.Rational, names: Abbreviations) -> "Series":
        """A rational power, by the binomial series."""
        if exponent.is_Integer and exponent > 0:
            return math.prod([self] * (exponent - 1), start=self)
        k, c = self.lead(names)
        if not (k * exponent).is_Integer:
            raise NoSeries("it has powers that are not multiples of 1/2")
        rest = Series({i: a for i, a in self.terms.items() if i > k}, self.order)
        unit = rest.scaled(names.power(c, -ONE), -k).into(lambda n: sp.binomial(exponent, n))
        return unit.scaled(names.power(c, exponent), int(k * exponent))


def angle(y: Series, x: Series, names: Abbreviations) -> Series:
    """atan2(y, x) = atan2(y₀, x₀) + atan((x₀y − y₀x)/(x₀x + y₀y)), where x₀ and y₀ lead their series."""
    k = min(y.lead(names)[0], x.lead(names)[0])
    y0, x0 = y[k], x[k]
    across, along = y.scaled(x0) - x.scaled(y0), x.scaled(x0) + y.scaled(y0)
    turn = (across * along.power(-ONE, names)).into(lambda n: sp.Rational(n % 2 * (-1) ** (n // 2), n or 1))
    start = sp.atan2(sp.factor(names.written(y0)), sp.factor(names.written(x0)))
    return turn + Series.constant(start if (start / sp.pi).is_Rational else names.of(start))
