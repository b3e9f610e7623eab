"""A formula that is worked out apart from the formula around it; or its mean over the rows of a table."""

import functools
import hashlib
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..symbolic.functions import Computed, smooth_part
from ..symbolic.integrals import Mean
from ..symbolic.lock import LOCK
from .arithmetic import Arithmetic, Array, Number
from .normal import means

BLOCK = 100_000  # values that are held at once, or a hundredth of that where each takes a quadrature


class Rows:
    """The exact numbers of a table, column by column."""

    def __init__(self, columns: tuple[tuple[Decimal, ...], ...]) -> None:
        self.columns, self._rounded = columns, dict[Arithmetic, list[Array]]()

    def __len__(self) -> int:
        return len(self.columns[0])

    def exact(self) -> list[tuple[sp.Rational, ...]]:
        """The rows as fractions."""
        return [
            tuple(sp.Rational(*v.as_integer_ratio()) for v in row) for row in zip(*self.columns, strict=True)
        ]

    def rounded(self, ar: Arithmetic) -> list[Array]:
        """The columns in an arithmetic. Only the last few precisions are kept."""
        if ar not in self._rounded:
            self._rounded = dict(list(self._rounded.items())[-2:])
            self._rounded[ar] = [ar.array(list(map(str, column))) for column in self.columns]
        return self._rounded[ar]


class Payload(sp.AtomicExpr):
    """Any hashable object as a leaf of a formula, into which sympy does not look."""

    is_commutative = True

    def __new__(cls, content: Hashable) -> "Payload":
        self = super().__new__(cls)
        self.content, self.name = content, hashlib.sha256(repr(content).encode()).hexdigest()[:32]
        return self

    def _hashable_content(self) -> tuple[str, int]:
        return self.name, hash(self.content)

    def _sympystr(self, printer: object) -> str:
        return self.name


class Stage(NamedTuple):
    """A formula in `symbols`, and in the `variables` that are the columns of its `rows`."""

    formula: sp.Expr
    symbols: tuple[sp.Symbol, ...]
    rows: Rows | None
    variables: tuple[sp.Symbol, ...]


class Staged(Computed):
    """Staged(stage, v₁, v₂, …) is the stage's formula with these values for its symbols."""

    @property
    def stage(self) -> Stage:
        return self.args[0].content

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        return self.args[1:]

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        formula, symbols, rows, variables = self.stage
        values = dict(zip(symbols, self.inputs, strict=True))
        moving = {v: slope for v, value in values.items() if (slope := value.diff(symbol)) != 0}
        return sp.Add(
            *(
                staged(smooth_part(formula.diff(v)), rows, variables).xreplace(values) * k
                for v, k in moving.items()
            )
        )

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        return _evaluated(self.stage, ar, *values) if values else _constant(self.stage, ar)


def _evaluated(stage: Stage, ar: Arithmetic, *values: Number) -> Number:
    formula, symbols, rows, variables = stage
    if rows is None:
        return means((formula,))(ar, dict(zip(symbols, map(ar.array, map(np.asarray, values)), strict=True)))[
            0
        ]
    known = {v: ar.array(np.asarray(value))[..., None] for v, value in zip(symbols, values, strict=True)}
    size = max(1, BLOCK // max([1, *map(np.size, values)]) // (100 if formula.has(Mean) else 1))
    total, columns = 0, rows.rounded(ar)
    for first in range(0, len(rows), size):
        LOCK.give_way()
        block = {v: column[first : first + size] for v, column in zip(variables, columns, strict=True)}
        total = total + means((formula,))(ar, known | block)[0].sum(axis=-1)
    return total / len(rows)


_constant = functools.lru_cache(maxsize=1024)(_evaluated)


def staged(formula: sp.Expr, rows: Rows | None = None, variables: Sequence[sp.Symbol] = ()) -> sp.Expr:
    """A node for the formula, or for its mean over the `rows`, whose columns are the `variables`.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> s, z = sp.symbols("s z")
    >>> mean = staged(z / (z + s), Rows(((Decimal(1), Decimal(3)),)), [z])
    >>> with float64() as ar:
    ...     [float(value) for value in means((mean, mean.diff(s)))(ar, {s: 1.0})]
    [0.625, -0.21875]
    """
    if formula.is_Atom and formula not in variables:
        return formula
    rows = rows if formula.free_symbols & {*variables} else None
    symbols = tuple(sorted(formula.free_symbols - {*variables}, key=str))
    return Staged(Payload(Stage(formula, symbols, rows, tuple(variables) if rows else ())), *symbols)
