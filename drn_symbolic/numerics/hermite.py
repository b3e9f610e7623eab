"""The probabilists' Hermite polynomials, by the recurrence Heₙ₊₁(y) = y Heₙ(y) − n Heₙ₋₁(y)."""

import itertools
import threading
from collections.abc import Iterator

import sympy as sp

from ..symbolic.functions import Computed
from .arithmetic import Arithmetic, Number

_last = threading.local()  # the nodes of the last call and their table, which all degrees share


def hermites(y: Number, factor: Number) -> Iterator[Number]:
    """factor·Heₙ(y), for n = 0, 1, 2, …"""
    yield factor
    previous, current = factor, factor * y
    for n in itertools.count(1):
        yield current
        previous, current = current, y * current - n * previous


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
            _last.nodes, _last.table, _last.rest = y, [], hermites(y, 1 + 0 * y)
        _last.table += itertools.islice(_last.rest, max(0, n + 1 - len(_last.table)))
        return _last.table[n]
