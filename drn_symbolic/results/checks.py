"""Another program's numbers beside ours."""

from dataclasses import dataclass, field
from decimal import Decimal

from ..engine.proofs.claims import Enclosure
from ..symbolic.aliases import Inputs, Json
from ..theories.catalogue import further_errors

# A row of a built-in problem needs one of these, and is about the first that it has.
ERRORS = ("error", "error_amp", *further_errors())


@dataclass(frozen=True)
class Comparison:
    """One of their values beside ours."""

    given: Decimal
    reference: Decimal
    digits: int
    passed: bool


def decimal_text(number: Decimal) -> str:
    """A number with all its digits, as Python spells it."""
    return str(number).lower().replace("infinity", "inf")


@dataclass(frozen=True)
class CheckedRow:
    """The comparisons of one row, from the earliest stage of the computation to the error."""

    alpha: Decimal | None  # None for a user's theory, whose rows have `params`
    columns: dict[str, Comparison]
    leading: str  # the column that the row is about
    has_stderr: bool = False
    enclosure: Enclosure | None = None  # of our value in that column, if a proof was asked for
    params: dict[str, Decimal] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.columns.values())

    @property
    def place(self) -> dict[str, str]:
        """The inputs that tell this row from the others."""
        inputs = self.params if self.alpha is None else {"alpha": self.alpha}
        return {name: decimal_text(value) for name, value in inputs.items()}

    def record(self) -> dict[str, Json]:
        columns = {
            name: {
                "given": decimal_text(c.given),
                "reference": decimal_text(c.reference),
                "digits": c.digits,
                "passed": c.passed,
            }
            for name, c in self.columns.items()
        }
        place = {"params": self.place, "column": self.leading} if self.alpha is None else self.place
        return {**place, **columns.pop(self.leading), "other_columns": columns}


@dataclass(frozen=True, repr=False)
class CheckRecord:
    """The rows, and the slip that explains them if one does."""

    inputs: Inputs
    rows: tuple[CheckedRow, ...]
    hint: str | None
    notes: tuple[str, ...] = ()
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


def first_wrong(rows: tuple[CheckedRow, ...]) -> str | None:
    """The earliest stage of the computation at which a row fails."""
    names = dict.fromkeys(
        name for row in sorted(rows, key=lambda row: -len(row.columns)) for name in row.columns
    )
    wrong = {name for row in rows for name, comparison in row.columns.items() if not comparison.passed}
    return next((name for name in names if name in wrong), None)
