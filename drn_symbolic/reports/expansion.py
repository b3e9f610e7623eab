"""The error as a series in α."""

from dataclasses import dataclass

import sympy as sp

from ..engine.solving.expansion import Quantity
from ..results.target import Definitions
from ..symbolic.aliases import Inputs, Json, Mpf
from ..symbolic.document import CONJECTURE, Block, Formula, Formulas, Paragraph
from ..symbolic.functions import plain
from ..symbolic.printing import formula
from ..symbolic.symbols import alpha, error, indexed
from .definitions import definition_lines, definition_records
from .description import describe
from .result import Result, digits_of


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
class Expansion(Result):
    """The `terms` of the error's series, each with its `power` of α, its `formula` and its `value`."""

    inputs: Inputs
    digits: int
    terms: tuple[SeriesTerm, ...]
    quantities: tuple[Quantity, ...]  # the names in the coefficients
    is_exact: bool  # whether the series has no remainder near its end
    notes: tuple[str, ...]

    @property
    def _definitions(self) -> Definitions:
        return [(each.symbol, each.formula, each.value and each.value.value) for each in self.quantities]

    def _blocks(self) -> list[Block]:
        kept = [term for term in self.terms if term.exact != 0]
        names = [indexed("C", i) for i in range(len(kept))]
        series = sp.Add(*(c * alpha**term.power for c, term in zip(names, kept, strict=True)))
        end, last = "∞" if self.inputs["at"] == "inf" else "0", alpha ** self.terms[-1].power
        lines = [
            Formula(c, t.exact, digits_of(t.value, self.digits)) for c, t in zip(names, kept, strict=True)
        ]
        ending = [", the error is exactly"] if self.is_exact else [", up to terms smaller than ", last, ","]
        blocks: list[Block] = [
            describe(self.inputs),
            Paragraph(f"As α → {end}", *ending),
            Formulas([Formula(error, series)]),
        ]
        blocks += [Paragraph("with"), Formulas(lines)] if lines else []
        shown = definition_lines(self._definitions, self.digits)
        if shown := [line for line in shown if line.right is not None or line.value]:
            blocks += [Paragraph("Here"), Formulas(shown)]
        meanings = [part for q in self.quantities if q.meaning for part in (q.symbol, f" is {q.meaning}. ")]
        blocks += [Paragraph(*meanings)] if meanings else []
        return [*blocks, *map(Paragraph, (*self.notes, CONJECTURE))]

    def _rows(self) -> list[dict[str, Json]]:
        return [
            {"power": str(t.power), "formula": formula(t.exact), "value": digits_of(t.value, self.digits)}
            for t in self.terms
        ]

    def _record(self) -> dict[str, Json]:
        return {
            "terms": self._rows(),
            "definitions": definition_records(self._definitions, self.digits),
            "notes": [*self.notes, CONJECTURE],
        }
