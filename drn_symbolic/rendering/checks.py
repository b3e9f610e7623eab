"""The report of `check`."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ..validation.compare import Comparison
from .description import describe
from .document import Block, Code, Paragraph, Table
from .result import Result

SHOWN = 40
FINITE_SIZE = (
    "A simulation has a finite-size bias that its standard error leaves out: see whether the gap shrinks as "
    "d grows, or allow for it with --rtol."
)


def _text(number: Decimal) -> str:
    return str(number).lower().replace("infinity", "inf")


@dataclass(frozen=True)
class CheckedRow:
    """The comparisons of one row, from the earliest stage of the computation to the error."""

    alpha: Decimal
    columns: dict[str, Comparison]
    has_stderr: bool = False

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.columns.values())

    def record(self) -> dict[str, Any]:
        columns = {
            name: {
                "given": _text(c.given),
                "reference": _text(c.reference),
                "digits": c.digits,
                "passed": c.passed,
            }
            for name, c in self.columns.items()
        }
        return {"alpha": _text(self.alpha), **columns.pop("error"), "other_columns": columns}


@dataclass(frozen=True, repr=False)
class CheckReport(Result):
    """Whether another program's numbers match, row by row, with a `hint` if a known slip explains them."""

    inputs: dict[str, Any]
    rows: tuple[CheckedRow, ...]
    hint: str | None
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether every value of every row is within the tolerance."""
        return all(row.passed for row in self.rows)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _first_wrong(self) -> str | None:
        names = dict.fromkeys(
            name for row in sorted(self.rows, key=lambda row: -len(row.columns)) for name in row.columns
        )
        return next(
            (n for n in names if any(n in row.columns and not row.columns[n].passed for row in self.rows)),
            None,
        )

    @property
    def _remarks(self) -> list[str]:
        is_noisy = any(row.has_stderr and not row.columns["error"].passed for row in self.rows)
        return [*[FINITE_SIZE] * is_noisy, *self.notes]

    def _table(self, name: str) -> list[Block]:
        pairs = [(row, row.columns[name]) for row in self.rows if name in row.columns]
        shown = (
            pairs
            if len(pairs) <= SHOWN
            else sorted(pairs, key=lambda p: (p[1].passed, p[1].digits))[: SHOWN // 2]
        )
        rows = [
            [
                _text(row.alpha),
                _text(c.given),
                _text(
                    Decimal(f"{c.reference:.{max(c.digits + 3, 16)}e}")
                    if len(str(c.reference)) > max(c.digits + 8, 21)
                    else c.reference
                ),
                str(c.digits),
                "ok" if c.passed else "FAIL",
            ]
            for row, c in shown
        ]
        more = [
            Paragraph(f"These are the worst {len(shown)} of {len(pairs)} rows; the CSV format has them all.")
        ]
        return [
            Table(["alpha", f"their {name}", "ours", "digits", ""], rows),
            *more * (len(shown) < len(pairs)),
        ]

    def _blocks(self) -> list[Block]:
        blocks, stage = [describe(self.inputs), *self._table("error")], self._first_wrong
        if stage and stage != "error":
            blocks += [Paragraph("The first stage that is wrong is ", Code(stage), ":"), *self._table(stage)]
        worst = min(self.rows, key=lambda row: (row.columns["error"].passed, row.columns["error"].digits))
        failed = sum(not row.passed for row in self.rows)
        verdict = (
            f"FAILED: {failed} of {len(self.rows)} rows do not match."
            if failed
            else f"Passed: all {len(self.rows)} rows match."
        )
        blocks.append(
            Paragraph(
                f"{verdict} The worst error is at α = {worst.alpha}, "
                f"with {worst.columns['error'].digits} matching digits."
            )
        )
        return [
            *blocks,
            *(Paragraph(text) for text in ([f"Hint: {self.hint}"] if self.hint else []) + self._remarks),
        ]

    def _record(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "passed": self.passed,
            "rows": [row.record() for row in self.rows],
            "first_wrong_stage": self._first_wrong,
            "hint": self.hint,
            "notes": self._remarks,
        }

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {k: v for k, v in row.record().items() if k != "other_columns"} | {"row_passed": row.passed}
            for row in self.rows
        ]
