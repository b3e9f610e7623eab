"""Hermite polynomials by their recurrence, which those of all degrees at the same nodes share."""

import threading

import sympy as sp

from ..symbolic.functions import Computed
from .arithmetic import Arithmetic, Number

_last = threading.local()


class Hermite(Computed, sp.Function):
    """Hermite(n, y) is Heₙ(y)."""

    @classmethod
    def eval(cls, n: sp.Integer, y: sp.Expr) -> sp.Expr | None:
        return (-1) ** n * cls(n, -y) if y.could_extract_minus_sign() else None

    def plain(self) -> sp.Expr:
        return sp.hermite_prob(*self.args)

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        n, y = values
        if getattr(_last, "nodes", None) is not y:
            _last.nodes, _last.table = y, [1 + 0 * y, y]
        for k in range(len(table := _last.table) - 1, n):
            table.append(y * table[k] - k * table[k - 1])
        return table[n]
