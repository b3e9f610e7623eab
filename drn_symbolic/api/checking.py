"""Comparing another program's numbers with the high-precision solution."""

import copy
import functools
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

import sympy as sp

from ..errors import DrnError, InputError, PrecisionError
from ..notation.aliases import Mpf, Several, Typed
from ..notation.lock import exclusive
from ..notation.symbols import K, T, error, typed_name
from ..numerics.certify import MAX_DIGITS, bits_for, decimal
from ..numerics.scope import Scope
from ..parsing import limits
from ..parsing.parameters import number, several
from ..rendering.checks import CheckReport
from ..results.checks import CheckedRow, Comparison
from ..solving.curves import curve
from ..solving.model import Point
from ..solving.regimes import Regimes
from ..solving.sweeps import Progress
from ..validation.compare import Tolerance
from ..validation.records import Record, from_mappings, read_results
from ..validation.slips import Slip, slips
from .described import spec_of
from .learner import changed
from .points import batch_size, sample_ratios, solutions
from .problem import Problem
from .specification import Specification

STAGES = (
    "rho", "eps_r", "lambda", "q", "m", "V", "q_hat", "m_hat", "V_hat", "intercept", "error", "train_loss",
    "train_error",
)  # fmt: skip
FLOAT_RTOL = Decimal("1e-11")  # slips are tried in float64, whose curves are right to about 1e-12
_OWN = {"", "_", "index", "error_estimate", "offset_variance", "note", "failure"}
ZERO = Decimal(0)


def _exact(value: Decimal) -> sp.Expr:
    return limits.literal(str(value))


def _decimal(value: Mpf, digits: int = 20) -> Decimal:
    return Decimal(decimal(value, digits))


class _Comparer:
    """The rows that belong to one problem."""

    def __init__(
        self, spec: Specification, records: Sequence[Record], tolerance: Tolerance, digits: int
    ) -> None:
        self.spec, self.records, self.tolerance, self.digits = spec, records, tolerance, digits
        self.model = spec.determined().model
        alphas = sample_ratios([_exact(record.values["alpha"]) for record in records])
        self.points = [
            Point(alpha, self._penalty(record)) for alpha, record in zip(alphas, records, strict=True)
        ]

    def _value(self, e: sp.Expr) -> Decimal:
        return _decimal(self.model.scope.values([e], bits_for(self.digits))[0].value, self.digits)

    @functools.cached_property
    def _scale(self) -> Decimal:
        return self._value(self.model.constants[T])

    def _penalty(self, record: Record) -> sp.Expr | None:
        """A row's λ is an input, unless the problem names its own; then it is compared."""
        given, regimes = record.values.get("lambda"), self.spec.regimes[0]
        unknown = set(record.values) & set(STAGES[3:]) - {name.name for name in regimes.system.observables}
        if unknown or (given is not None and not regimes.penalty):
            name = min(unknown, default="lambda")
            raise InputError(
                f"{record.place} has {name}, which this learner lacks. "
                "Check --method, --loss and --intercept."
            )
        if given is None or self.spec.names_lambda or not given.is_finite():
            return self.spec.penalty
        regimes.check(_exact(given))
        return _exact(given)

    def rows(self, progress: Progress | None) -> list[CheckedRow]:
        """Every row, compared column by column."""
        rows: list[CheckedRow] = []
        size = batch_size(self.spec, self.digits)
        for i in range(0, len(self.points), size):
            found = solutions(self.spec, self.points[i : i + size], self.digits)
            for record, solution in zip(self.records[i : i + size], found, strict=True):
                if solution.failure:
                    raise PrecisionError(f"{record.place}: {solution.failure}")
                ours = (
                    vars(solution)
                    | solution.order_parameters
                    | solution.observables
                    | {"lambda": solution.lam}
                )
                known = [name for name in STAGES if name in record.values and ours[name] is not None]
                columns = {
                    name: self._compare(record, name, _decimal(ours[name], self.digits)) for name in known
                }
                rows.append(CheckedRow(record.values["alpha"], columns, "stderr" in record.values))
            if progress:
                progress(len(rows), len(self.points))
        return rows

    def _compare(self, record: Record, name: str, reference: Decimal, least: Decimal = ZERO) -> Comparison:
        tolerance = (
            Tolerance(least, self.tolerance.atol, self.tolerance.sigmas)
            if least > self.tolerance.rtol
            else self.tolerance
        )
        stderr = record.values.get("stderr", ZERO) if name == "error" else ZERO
        return tolerance.compare(record.values[name], reference, self._scale, stderr, self.digits)

    def _fits(self, slip: Slip) -> bool:
        """Whether the slipped problem gives every row's error. One row is tried first, to fail fast."""
        try:
            regimes, left_out = Regimes(slip.model()), self._value(slip.left_out)
            for some in (slice(-1, None), slice(None)):
                points = [slip.move(point) for point in self.points[some]]
                for point in points:
                    if point.lam is not None:
                        regimes.check(point.lam)
                errors = (Decimal(value) - left_out for value in curve(regimes, points)[error])
                pairs = zip(self.records[some], errors, strict=True)
                if not all(
                    self._compare(record, "error", value, FLOAT_RTOL).passed for record, value in pairs
                ):
                    return False
        except DrnError:
            return False
        return True

    def hints(self, rows: Sequence[CheckedRow]) -> list[str]:
        """The slips that explain every row."""
        if all(row.columns["error"].passed for row in rows):
            gain = self._value(self.model.constants[K])
            pairs = [
                (record, row.columns["q"])
                for record, row in zip(self.records, rows, strict=True)
                if "q" in row.columns
            ]
            for factor, how in ((gain, "multiplied"), (gain and 1 / gain, "divided")):
                if not all(c.passed for _, c in pairs) and all(
                    self._compare(r, "q", c.reference * factor).passed for r, c in pairs
                ):
                    return [
                        f"q is {how} by K (in the Bayes equations here, the overlap with the target is Kq)"
                    ]
            return []
        candidates = slips(
            self.model,
            self.spec.network.target,
            self.spec.method.has_labels,
            lambda **inputs: changed(self.spec, **inputs).models[0],
        )
        # A slip must explain the failure: one that changes nothing fits only by the looser float64 tolerance.
        if self._fits(Slip("", lambda: self.model)):
            return []
        return [slip.hint for slip in candidates if self._fits(slip)]


@exclusive
def check_records(
    records: Sequence[Record],
    spec: Specification,
    rtol: Typed,
    atol: Typed,
    sigmas: Typed,
    digits: int,
    progress: Progress | None = None,
) -> CheckReport:
    """`check`, for rows that are already read."""
    bits_for(digits)
    exact = [
        number(value, flag) for flag, value in (("--rtol", rtol), ("--atol", atol), ("--sigmas", sigmas))
    ]
    tolerance = Tolerance(*(_decimal(real.value) for real in Scope().values(exact, bits_for(20))))
    finest = min((value for value in (tolerance.rtol, tolerance.atol) if value), default=Decimal(1))
    digits = min(MAX_DIGITS, max(digits, 12, math.ceil(-finest.log10()) + 5))
    free = sorted(map(typed_name, spec.models[0].scope.parameters(spec.needed)))
    places: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for i, record in enumerate(records):
        values = tuple(
            (name, record.others[key]) for name in free for key in (name, name + "_") if key in record.others
        )
        places.setdefault(values, []).append(i)
    groups = [
        _Comparer(
            changed(spec, param=dict(values)) if values else spec,
            [records[i] for i in some],
            tolerance,
            digits,
        )
        for values, some in places.items()
    ]
    found = [group.rows(progress) for group in groups]
    rows = dict(
        pair
        for some, checked in zip(places.values(), found, strict=True)
        for pair in zip(some, checked, strict=True)
    )
    hints: list[str] = []
    if not all(row.passed for row in rows.values()):
        first, *others = (group.hints(checked) for group, checked in zip(groups, found, strict=True))
        hints = [hint for hint in first if all(hint in other for other in others)]
    ignored = sorted(
        {name for record in records for name in record.others}
        - _OWN
        - {n + end for n in free for end in ("", "_")}
    )
    notes = [f"Columns not compared: {', '.join(ignored)}."] if ignored else []
    inputs = copy.deepcopy(spec.inputs)
    if not spec.names_lambda and any("lambda" in record.values for record in records):
        inputs["lambda"] = "that of each row"
    hint = f"every row fits if {'; or if '.join(hints)}." if hints else None
    return CheckReport(inputs, tuple(rows[i] for i in range(len(records))), hint, (*notes, *spec.notes))


def stored_model(inputs: Mapping[str, Several], records: Sequence[Record]) -> dict[str, Several]:
    """The model of a JSON result, less the parameters that vary from row to row."""
    param = inputs.get("param")
    kept = (
        {name: v for name, v in param.items() if name not in records[0].others}
        if isinstance(param, dict)
        else param
    )
    return {**inputs, "param": kept}


def check(
    results: str | Path | Sequence[Mapping[str, Several]],
    problem: Problem | None = None,
    *,
    rtol: Typed = "1e-6",
    atol: Typed = 0,
    sigmas: Typed = 4,
    columns: str | Sequence[str] | None = None,
    digits: int = 30,
) -> CheckReport:
    """Compare a file or a list of rows with the solution of `problem`, or of the one stored in the file.

    A value passes within atol + rtol·|reference| + sigmas·stderr.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network(layers=0, noise="1/2"))
    >>> check([{"alpha": 1, "error": 1.0}], problem).passed
    True
    >>> check([{"alpha": 1, "error": 0.5}], problem).hint
    'every row fits if the label noise is left out of the error, which includes it here.'
    """
    if isinstance(results, str | Path):
        read = read_results(results, columns and several(columns))
        records, problem = (
            read.records,
            problem or Problem.from_inputs(stored_model(read.inputs, read.records)),
        )
    else:
        records = from_mappings(list(results), "The results")
    if not records or problem is None:
        raise InputError("check needs at least one row, and a problem to compare it with.")
    return check_records(records, spec_of(problem), rtol, atol, sigmas, digits)
