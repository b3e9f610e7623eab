"""Formulas that cancel at both ends of a ratio's range, worked out with as many more bits as that costs."""

import functools
import math

import numpy as np
import sympy as sp

from ..symbolic.functions import Computed
from ..symbolic.integrals import is_closed
from ..symbolic.lock import lazy
from .arithmetic import Arithmetic, Number, finite, precision
from .formulas import formulas

MAX_LOST = 2000  # bits


class Precise(Computed):
    """Precise(formulas, i, ratio) is the i-th of the formulas, which may hold integrals and share them."""

    @property
    def formula(self) -> sp.Expr:
        return self.args[0][int(self.args[1])]

    def plain(self) -> sp.Expr:
        return self.formula

    @lazy
    def _symbols(self) -> tuple[sp.Symbol, ...]:
        return tuple(sorted(self.args[0].free_symbols, key=str))

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        return self.args[2], *self._symbols

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        def at_point(*row: Number) -> Number:
            results = _values(self._symbols, self.args[0].args, ar.bits, ar.rounding, *row)
            return ar.number(results[int(self.args[1])])

        return ar.array(np.frompyfunc(at_point, len(values), 1)(*values))[()]


@functools.lru_cache(maxsize=1024)
def _values(
    symbols: tuple[sp.Symbol, ...], expressions: tuple[sp.Expr, ...], bits: int, rounding: str, *row: Number
) -> list[Number]:
    with precision(bits) as ar:
        size = float(ar.log(ar.number(row[0]))) / math.log(2)
    if not (abs(size) < MAX_LOST and all(map(finite, row))):
        return [math.nan] * len(expressions)
    # A closed form is cheap, so it gets the bits for a zero of order 8 in the ratio.
    lost = 8 * abs(size) + 32 if all(map(is_closed, expressions)) else max(size, -2 * size) + 4
    with precision(bits + 8 * math.ceil(lost / 8), rounding) as ar:
        return formulas(symbols, expressions)(ar, *map(ar.number, row[1:]))
