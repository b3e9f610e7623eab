"""Another program's numbers beside ours."""

from dataclasses import dataclass
from decimal import Decimal

from ..engine.proofs.claims import Enclosure
from ..symbolic.aliases import Json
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

    params: dict[str, Decimal]  # the inputs that tell this row from the others
    columns: dict[str, Comparison]
    leading: str  # the column that the row is about
    has_stderr: bool = False
    enclosure: Enclosure | None = None  # of our value in that column, if a proof was asked for

    @property
    def alpha(self) -> Decimal | None:
        return self.params.get("alpha")

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.columns.values())

    @property
    def place(self) -> dict[str, str]:
        """The `params` as text."""
        return {name: decimal_text(value) for name, value in self.params.items()}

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
        alpha = {name: text for name, text in self.place.items() if name == "alpha"}
        leading = columns.pop(self.leading)
        return {**alpha, **leading, "other_columns": columns, "params": self.place, "column": self.leading}


def first_wrong(rows: tuple[CheckedRow, ...]) -> str | None:
    """The earliest stage of the computation at which a row fails."""
    names = dict.fromkeys(
        name for row in sorted(rows, key=lambda row: -len(row.columns)) for name in row.columns
    )
    wrong = {name for row in rows for name, comparison in row.columns.items() if not comparison.passed}
    return next((name for name in names if name in wrong), None)
