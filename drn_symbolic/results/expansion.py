"""The error's series at small or large α."""

from dataclasses import dataclass

import sympy as sp

from ..engine.solving.expansion import expand
from ..engine.solving.regimes import Regimes
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..symbolic.aliases import Inputs, Mpf
from ..symbolic.functions import plain


@dataclass(frozen=True)
class SeriesTerm:
    """The coefficient of α to a `power`. It has no `value` while a symbol is free."""

    power: sp.Rational
    exact: sp.Expr
    value: Mpf

    @property
    def formula(self) -> sp.Expr:
        """The coefficient in plain sympy."""
        return plain(self.exact)


@dataclass(frozen=True, repr=False, eq=False)
class ExpansionRecord:
    """`quantities` are the names in the coefficients: each with words, a formula and a value, or None."""

    inputs: Inputs
    digits: int
    terms: tuple[SeriesTerm, ...]
    quantities: tuple[tuple[sp.Symbol, str, sp.Expr | None, Mpf], ...]
    is_exact: bool  # there is no remainder near that end
    notes: tuple[str, ...]


def series(
    regimes: Regimes, penalty: sp.Expr | None, order: int, direction: int, digits: int
) -> tuple[tuple[SeriesTerm, ...], tuple[tuple[sp.Symbol, str, sp.Expr | None, Mpf], ...], bool]:
    """The terms up to α^(direction·order), the names in them, and whether nothing follows."""
    found = expand(regimes, penalty, order, direction, bits_for(digits))
    terms = (SeriesTerm(power, c, certified(real and real.value, digits)) for power, c, real in found.terms)
    names = ((q.symbol, q.meaning, q.formula, q.value and q.value.value) for q in found.quantities)
    return tuple(terms), tuple(names), found.is_exact
