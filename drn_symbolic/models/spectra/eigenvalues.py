"""The empirical measure of a long list of eigenvalues."""

import decimal
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array
from ...symbolic.contexts import decimal_context
from ...symbolic.lock import lazy
from .atoms import quantiles
from .measure import Tabulated, Value

_EXACT = decimal_context(decimal.MAX_PREC)


@dataclass(frozen=True)
class Eigenvalues(Tabulated):
    """Equal weights on exact decimal numbers. The `notes` say how they were read, and what was cut."""

    values: tuple[Decimal, ...]
    notes: tuple[str, ...] = field(default=(), compare=False)

    def moments(self, count: int) -> list[sp.Expr]:
        with decimal.localcontext(_EXACT):
            sums = [sum((z**n for z in self.values), Decimal(0)) for n in range(1, count + 1)]
        return [sp.Rational(*total.as_integer_ratio()) / len(self.values) for total in sums]

    @lazy
    def mean(self) -> sp.Expr:
        return self.moments(1)[0]

    @property
    def rank(self) -> sp.Expr:
        return sp.Rational(sum(map(bool, self.values)), len(self.values))

    def nodes(self, ar: Arithmetic) -> tuple[Array, Array]:
        convert = ar.functions["number"]
        nodes = np.array([convert(str(z)) for z in self.values if z], dtype=float if ar.is_float else object)
        return nodes, ar.full(len(nodes), ar.number(1) / len(self.values))

    def atoms(self, value: Value) -> dict[float, float]:
        nodes, counts = np.unique(np.array(self.values, dtype=float), return_counts=True)
        return dict(zip(nodes.tolist(), (counts / len(self.values)).tolist(), strict=True))

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        return quantiles(np.array(self.values, dtype=float), np.ones(len(self.values)), d)
