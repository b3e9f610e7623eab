"""The error as a series in α."""

from dataclasses import dataclass

import sympy as sp

from ..results.expansion import ExpansionRecord
from ..results.target import Definitions
from ..symbolic.aliases import Json
from ..symbolic.document import CONJECTURE, Block, Formula, Formulas, Paragraph
from ..symbolic.printing import formula
from ..symbolic.symbols import alpha, error, indexed
from .definitions import definition_lines, definition_records
from .description import describe
from .result import Result, digits_of


@dataclass(frozen=True, repr=False, eq=False)
class Expansion(ExpansionRecord, Result):
    """The `terms` of the error's series, each with its `power` of α, its `formula` and its `value`."""

    @property
    def _definitions(self) -> Definitions:
        return [(name, f, value) for name, _, f, value in self.quantities]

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
        meanings = [part for name, words, *_ in self.quantities if words for part in (name, f" is {words}. ")]
        blocks += [Paragraph(*meanings)] if meanings else []
        return [*blocks, *map(Paragraph, (*self.notes, CONJECTURE))]

    def _rows(self) -> list[dict[str, Json]]:
        return [
            {"power": str(t.power), "formula": formula(t.exact), "value": digits_of(t.value, self.digits)}
            for t in self.terms
        ]

    def _record(self) -> dict[str, Json]:
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            "terms": self._rows(),
            "definitions": definition_records(self._definitions, self.digits),
            "notes": [*self.notes, CONJECTURE],
        }
