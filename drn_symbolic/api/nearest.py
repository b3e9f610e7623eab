"""Comparing another program's numbers with the nearest stationary point of a user's theory."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from ..checking.compare import Tolerance
from ..checking.diagnosis import exact
from ..checking.headings import Headings, OwnHeadings
from ..checking.records import Record
from ..checking.selection import Selection
from ..errors import DrnError, InputError, PrecisionError
from ..reports.checks import CheckReport
from ..reports.potential import StationaryPoints
from ..reports.proofs import POINT
from ..results.checks import CheckedRow, Comparison
from ..results.solutions import SolutionRecord
from ..symbolic.parsing.parameters import number
from .options import swept
from .references import Strictness, as_decimal, unread
from .specification import digits_or_usual
from .theory import Theory

NO_POINT = "Where ours is nan, no stationary point was found strictly inside the box."
INCOMPLETE = "Each row is compared with the nearest point found. The search may have missed some."


def _distance(columns: dict[str, Comparison]) -> tuple[bool, Decimal]:
    """A point that passes is the nearest. After that, the sum of the relative gaps decides."""
    pairs = [
        (c.given, c.reference) for c in columns.values() if c.given.is_finite() and c.reference.is_finite()
    ]
    gaps = sum(
        (abs(a - b) / (abs(a) + abs(b)) for a, b in pairs if a != b), Decimal(len(columns) - len(pairs))
    )
    return not all(c.passed for c in columns.values()), gaps


def _row(
    record: Record, params: dict[str, Decimal], found: StationaryPoints, tolerance: Tolerance
) -> CheckedRow:
    """A row beside the nearest of the points that were found at its parameters."""
    inputs, digits = found.inputs, found.digits
    names = [
        name for name in (*inputs["unknown"], "potential", *inputs["observable"]) if name in record.values
    ]

    def beside(point: SolutionRecord) -> dict[str, Comparison]:
        ours = {name: as_decimal(point.values.get(name), digits) for name in names}
        return {
            n: tolerance.compare(record.values[n], ours[n], Decimal(1), record.stderr(n), digits)
            for n in names
        }

    point = min(found.points, key=lambda point: _distance(beside(point)), default=SolutionRecord())
    for name in (name for name in names if found.points and point.values[name] is None):
        raise PrecisionError(
            f"{record.place}: our {name} is undefined there, or cannot be told from 0. "
            f"Pass over it with --ignore {name}."
        )
    enclosure = ((point.box or {}) | point.enclosures).get(record.leading)
    return CheckedRow(params, beside(point), record.leading, "stderr" in record.values, enclosure)


@dataclass(frozen=True)
class TheoryReference:
    """A user's theory. The columns that are named as its parameters are the inputs of each row."""

    theory: Theory

    def headings(self, selection: Selection) -> Headings:
        """A file needs a column for each parameter that lacks a single value."""
        inputs, free = self.theory.inputs, self.theory.free
        results = [*inputs["observable"], *inputs["unknown"], *(["potential"] if inputs["potential"] else [])]
        return OwnHeadings(
            selection, [*free, *swept(inputs["param"])[1]], results, [*free, *inputs["param"], *results]
        )

    def report(self, records: Sequence[Record], strictness: Strictness) -> CheckReport:
        tolerance, digits = strictness.tolerance(digits_or_usual(strictness.digits))
        inputs, rows, notes = self.theory.inputs, [], unread(records, set())
        parameters = [*self.theory.free, *inputs["param"]]
        solved: dict[tuple[tuple[str, Decimal], ...], StationaryPoints] = {}
        for record in records:
            params = {name: record.values[name] for name in parameters if name in record.values}
            for name in (name for name, value in params.items() if not value.is_finite()):
                raise InputError(f"{record.place}: {name} must be finite, not {params[name]}.")
            if (key := tuple(params.items())) not in solved:
                try:
                    values = {name: exact(value) for name, value in params.items()}
                    solved[key] = self.theory.solve(values, digits, prove=strictness.prove)
                except DrnError as failure:
                    kind = InputError if isinstance(failure, InputError) else PrecisionError
                    raise kind(f"{record.place}: {failure}") from None
            rows.append(_row(record, params, found := solved[key], tolerance))
            if not (found.points and (rows[-1].passed or found.complete)):
                notes.append(INCOMPLETE if found.points else NO_POINT)
            if strictness.progress:
                strictness.progress(len(rows), len(records))
        stated = swept(inputs["param"])[0]
        notes += (
            f"The column {name} takes the place of the model's value, {stated[name]}."
            for row in rows
            for name, value in row.params.items()
            if name in stated and abs(number(stated[name], name) - exact(value)) > abs(exact(value)) / 10**12
        )
        inputs["param"] = {
            name: value for name, value in inputs["param"].items() if name not in rows[0].params
        }
        return CheckReport(inputs, tuple(rows), None, tuple(dict.fromkeys(notes)), POINT)
