"""The report of `check`."""

from dataclasses import dataclass, field
from decimal import Decimal

from ..results.checks import CheckedRow, decimal_text, first_wrong
from ..symbolic.aliases import Inputs, Json
from ..symbolic.document import Block, Code, Paragraph, Table
from .description import describe
from .proofs import proof_json, proof_row
from .result import Result

SHOWN = 40  # more rows would scroll off a screen
FINITE_SIZE = (
    "A simulation has a finite-size bias that its standard error leaves out: see whether the gap shrinks as "
    "d grows, or allow for it with --rtol."
)


@dataclass(frozen=True, repr=False)
class CheckReport(Result):
    """Whether another program's numbers match, row by row, with a `hint` if a known slip explains them."""

    inputs: Inputs
    rows: tuple[CheckedRow, ...]
    hint: str | None
    notes: tuple[str, ...]
    claim: str  # what a proof of our values shows
    residuals: dict[str, float] = field(default_factory=dict)  # each equation's worst, at their own numbers
    wrong_equations: tuple[str, ...] = ()

    @property
    def first_wrong_stage(self) -> str | None:
        """A constant that is wrong; else an equation that their numbers break; else a column that differs."""
        stage = first_wrong(self.rows)
        return self.wrong_equations[0] if self.wrong_equations and stage in self.residuals else stage

    @property
    def passed(self) -> bool:
        """Whether every value of every row is within the tolerance."""
        return all(row.passed for row in self.rows)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def verdict(self) -> str:
        """One sentence on whether the rows match."""
        if failed := sum(not row.passed for row in self.rows):
            return f"FAILED: {failed} of {len(self.rows)} rows do not match."
        return f"Passed: all {len(self.rows)} rows match."

    @property
    def _remarks(self) -> list[str]:
        is_noisy = any(row.has_stderr and not row.columns[row.leading].passed for row in self.rows)
        proved = f"Our values are proved; the JSON and CSV formats have their intervals. {self.claim}"
        return [
            *([FINITE_SIZE] if is_noisy else []),
            *([proved] if self.rows[0].enclosure else []),
            *self.notes,
        ]

    def _table(self, name: str) -> list[Block]:
        pairs = [(row, row.columns[name]) for row in self.rows if name in row.columns]
        inputs = list(dict.fromkeys(key for row, _ in pairs for key in row.place))
        shown = (
            pairs
            if len(pairs) <= SHOWN
            else sorted(pairs, key=lambda p: (p[1].passed, p[1].digits))[: SHOWN // 2]
        )
        rows = [
            [
                *(row.place.get(key, "") for key in inputs),
                decimal_text(c.given),
                decimal_text(
                    Decimal(f"{c.reference:.{max(c.digits + 3, 16)}e}")
                    if len(str(c.reference)) > max(c.digits + 8, 21)
                    else c.reference
                ),
                str(c.digits),
                "ok" if c.passed else "FAIL",
            ]
            for row, c in shown
        ]
        table = Table([*inputs, f"their {name}", "ours", "digits", ""], rows)
        more = f"These are the worst {len(shown)} of {len(pairs)} rows; the CSV format has them all."
        return [table, Paragraph(more)] if len(shown) < len(pairs) else [table]

    def _blocks(self) -> list[Block]:
        leading, stage = self.rows[0].leading, self.first_wrong_stage
        blocks = [describe(self.inputs), *self._table(leading)]
        if stage in self.wrong_equations:
            rows = [
                [name, f"{r:.1e}", "FAIL" if name in self.wrong_equations else "ok"]
                for name, r in self.residuals.items()
            ]
            words = (
                "At their own numbers, the equation for ",
                Code(" and ".join(self.wrong_equations)),
                " does not hold:",
            )
            blocks += [Paragraph(*words), Table(["equation", "relative residual", ""], rows)]
        elif stage and stage != leading:
            blocks += [Paragraph("The first stage that is wrong is ", Code(stage), ":"), *self._table(stage)]
        worst = min(
            self.rows, key=lambda row: (row.columns[row.leading].passed, row.columns[row.leading].digits)
        )
        place = ", ".join(f"{'α' if key == 'alpha' else key} = {value}" for key, value in worst.place.items())
        what, digits = worst.leading, worst.columns[worst.leading].digits
        where = f"is at {place}, with" if place else "has"
        blocks.append(Paragraph(f"{self.verdict} The worst {what} {where} {digits} matching digits."))
        return [
            *blocks,
            *(Paragraph(text) for text in ([f"Hint: {self.hint}"] if self.hint else []) + self._remarks),
        ]

    def _record(self) -> dict[str, Json]:
        return {
            "passed": self.passed,
            "rows": [row.record() | proof_json(row.enclosure) for row in self.rows],
            "first_wrong_stage": self.first_wrong_stage,
            "residuals": {name: f"{r:.1e}" for name, r in self.residuals.items()},
            "wrong_equations": list(self.wrong_equations),
            "hint": self.hint,
            "notes": self._remarks,
        }

    def _rows(self) -> list[dict[str, Json]]:
        return [
            row.place
            | {k: v for k, v in row.record().items() if k not in ("params", "other_columns", "column")}
            | {"row_passed": row.passed}
            | proof_row(row.enclosure)
            | {"column": row.leading}
            for row in self.rows
        ]
