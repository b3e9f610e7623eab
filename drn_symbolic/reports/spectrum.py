"""The description of a measure: its moments, its free cumulants and its A."""

from dataclasses import dataclass

import sympy as sp

from ..results.spectrum import SpectrumRecord
from ..symbolic.aliases import Inputs, Json
from ..symbolic.document import Block, Code, Formula, Formulas, Paragraph
from ..symbolic.functions import A, B, plain
from ..symbolic.printing import formula
from ..symbolic.symbols import indexed, s
from .definitions import definition_lines, definition_records, transform_blocks, transform_record
from .result import Result, digits_of

LONG = 400  # characters beyond which a formula says less than its value


def _exact(e: sp.Expr) -> str:
    return "inf" if e == sp.oo else formula(e)


@dataclass(frozen=True, repr=False)
class SpectrumSummary(Result):
    """Exact `moments` and `free_cumulants`, and in print A at one point, if one was given."""

    inputs: Inputs
    digits: int
    notes: tuple[str, ...]
    _found: SpectrumRecord

    @property
    def moments(self) -> list[sp.Expr]:
        """m₁, m₂, …."""
        return [plain(e) for e in self._found.written[: len(self._found.written) // 2]]

    @property
    def free_cumulants(self) -> list[sp.Expr]:
        """k₁, k₂, …."""
        return [plain(e) for e in self._found.written[len(self._found.written) // 2 :]]

    def _blocks(self) -> list[Block]:
        half = len(self._found.series) // 2
        lines = [
            line._replace(right=None)
            if line.value and line.right is not None and len(formula(line.right)) > LONG
            else line
            for line in definition_lines(self._found.series, self.digits)
        ]
        blocks: list[Block] = [
            Paragraph("The spectrum ", Code(self.inputs["spectrum"]), " has the moments"),
            Formulas(lines[:half]),
        ]
        blocks += [Paragraph("and the free cumulants"), Formulas(lines[half:])]
        if self._found.transforms:
            blocks += [Paragraph("Its transforms are"), *transform_blocks(self._found.transforms)]
        else:
            blocks.append(
                Paragraph("These moments do not determine the measure; they only bound ", A(0, s), ".")
            )
        if self._found.definitions:
            blocks += [
                Paragraph("The constants are"),
                Formulas(definition_lines(self._found.definitions, self.digits)),
            ]
        if self._found.at is not None:
            names = {"A": A(0, s), "B": B(0, s), "A_low": indexed("A", "low"), "A_high": indexed("A", "high")}
            values = [
                Formula(names[key], None, digits_of(v, self.digits))
                for key, v in self._found.values.items()
                if key in names and v is not None
            ]
            blocks += [
                Paragraph("At ", s, " = ", self._found.at, ":"),
                Formulas(values or [Formula(A(0, s), self._found.exact_a)]),
            ]
        return blocks + [Paragraph(Code(note)) for note in self.notes]

    def _record(self) -> dict[str, Json]:
        half, values = (
            len(self._found.series) // 2,
            [digits_of(value, self.digits) for _, _, value in self._found.series],
        )
        exact = list(map(_exact, self._found.written))
        return {
            "moments": exact[:half],
            "free_cumulants": exact[half:],
            "moment_values": values[:half],
            "free_cumulant_values": values[half:],
            "A": None if self._found.exact_a is None else formula(self._found.exact_a),
            **{
                key: digits_of(v, 2 if key == "error_estimate" else self.digits)
                for key, v in self._found.values.items()
            },
            "transforms": self._found.transforms and transform_record(self._found.transforms),
            "definitions": definition_records(self._found.definitions, self.digits),
            "notes": list(self.notes),
        }

    def _rows(self) -> list[dict[str, Json]]:
        record = self._record()
        columns = zip(
            *(record[key] for key in ("moments", "free_cumulants", "moment_values", "free_cumulant_values")),
            strict=True,
        )
        return [
            {"n": n, "moment": mv or m, "free_cumulant": kv or k}
            for n, (m, k, mv, kv) in enumerate(columns, 1)
        ]
