"""Comparing another program's numbers with the nearest stationary point of a user's theory."""

from collections.abc import Sequence
from decimal import Decimal

from ..checking.compare import Tolerance
from ..checking.diagnosis import exact
from ..checking.headings import Headings
from ..checking.records import Record
from ..engine.solving.sweeps import Progress
from ..errors import DrnError, InputError, PrecisionError
from ..numerics.certify import decimal
from ..reports.checks import CheckReport
from ..reports.potential import StationaryPoints
from ..results.checks import CheckedRow, Comparison
from ..results.potential import StationaryPoint
from ..symbolic.parsing.parameters import number
from .options import swept
from .theory import Theory

_NAN = Decimal("nan")


def theory_headings(theory: Theory, ignored: Sequence[str] = ()) -> Headings:
    """The columns of a theory. A file needs one for each parameter that lacks a single value."""
    inputs = theory.inputs
    results = [*inputs["observable"], *inputs["unknown"], "potential"]
    needed = [*theory.free, *swept(inputs["param"])[1]]
    return Headings(ignored, needed, results, [*theory.free, *inputs["param"], *results])


def _compared(
    record: Record, names: Sequence[str], point: StationaryPoint | None, tolerance: Tolerance, digits: int
) -> dict[str, Comparison]:
    """A row beside one point. A value that the point lacks, or a point that is missing, matches nothing."""
    values = point.values if point else {}
    ours = {
        name: _NAN if values.get(name) is None else Decimal(decimal(values[name], digits)) for name in names
    }
    return {
        name: tolerance.compare(record.values[name], ours[name], Decimal(1), record.stderr(name), digits)
        for name in names
    }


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
    names = [
        name
        for name in (*found.inputs["unknown"], "potential", *found.inputs["observable"])
        if name in record.values
    ]
    points: Sequence[StationaryPoint | None] = found.points or [None]
    point, columns = min(
        ((point, _compared(record, names, point, tolerance, found.digits)) for point in points),
        key=lambda pair: _distance(pair[1]),
    )
    for name in (name for name in names if point and point.values[name] is None):
        raise PrecisionError(
            f"{record.place}: our {name} is undefined there, or cannot be told from 0. "
            f"Pass over it with --ignore {name}."
        )
    enclosure = ((point.box or {}) | point.enclosures).get(record.leading) if point else None
    return CheckedRow(None, columns, record.leading, "stderr" in record.values, enclosure, params)


def check_theory(
    records: Sequence[Record],
    theory: Theory,
    tolerance: Tolerance,
    digits: int,
    progress: Progress | None = None,
    prove: bool = False,
) -> CheckReport:
    """Each row beside the nearest stationary point at the row's own parameters."""
    parameters = [*theory.free, *theory.inputs["param"]]
    solved: dict[tuple[tuple[str, Decimal], ...], StationaryPoints] = {}
    rows, notes = [], []
    for record in records:
        params = {name: record.values[name] for name in parameters if name in record.values}
        for name in (name for name, value in params.items() if not value.is_finite()):
            raise InputError(f"{record.place}: {name} must be finite, not {params[name]}.")
        if (key := tuple(params.items())) not in solved:
            try:
                solved[key] = theory.solve({k: exact(v) for k, v in params.items()}, digits, prove=prove)
            except DrnError as failure:
                kind = InputError if isinstance(failure, InputError) else PrecisionError
                raise kind(f"{record.place}: {failure}") from None
        rows.append(_row(record, params, found := solved[key], tolerance))
        if not found.points:
            notes.append("Where ours is nan, no stationary point was found strictly inside the box.")
        elif not (rows[-1].passed or found.complete):
            notes.append(
                "Each row is compared with the nearest point found. The search may have missed some."
            )
        if progress:
            progress(len(rows), len(records))
    inputs, stated = theory.inputs, swept(theory.inputs["param"])[0]
    notes += (
        f"The column {name} takes the place of the model's value, {stated[name]}."
        for row in rows
        for name, value in row.params.items()
        if name in stated and abs(number(stated[name], name) - exact(value)) > abs(exact(value)) / 10**12
    )
    inputs["param"] = {name: value for name, value in inputs["param"].items() if name not in rows[0].params}
    return CheckReport(inputs, tuple(rows), None, tuple(dict.fromkeys(notes)))
