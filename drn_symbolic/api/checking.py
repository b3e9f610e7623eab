"""Comparing another program's numbers with the high-precision solution."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from pathlib import Path

import sympy as sp

from ..checking.compare import Tolerance
from ..checking.diagnosis import UNCONVERGED, Diagnosis, exact
from ..checking.headings import Headings
from ..checking.records import Record, from_mappings, read_results
from ..checking.slips import Slip, conventions, slips
from ..engine.solving.model import Point
from ..engine.solving.sweeps import Progress
from ..errors import InputError, PrecisionError
from ..numerics.certify import MAX_DIGITS, bits_for, decimal
from ..numerics.scope import Scope
from ..reports.checks import CheckReport
from ..results.checks import CheckedRow
from ..symbolic.aliases import Inputs, Json, Mpf, Several, Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing.grids import grid
from ..symbolic.parsing.parameters import number, several, typed
from ..symbolic.symbols import T, typed_name
from ..theories.catalogue import further_errors
from .columns import compared_inputs, require_compared
from .described import spec_of
from .learner import changed, specify
from .nearest import check_theory, theory_headings
from .options import normalised, overridden, swept
from .points import batch_size, sample_ratios, solutions
from .problem import Problem
from .specification import USUAL, Specification
from .sweeping import VARIED
from .theory import Theory

Allowed = tuple[Typed, Typed, Typed]  # rtol, atol and sigmas
# The columns in the order in which a code computes them, after the κ and before a theory's own unknowns.
CONSTANTS = ("rho", "eps_r", "offset_variance", "lambda")
RESULTS = (
    "intercept", "error", *further_errors(), "train_loss", "train_error", "error_amp", "free_energy",
    "mutual_information",
)  # fmt: skip
UNKNOWNS = ("q", "m", "V", "q_hat", "m_hat", "V_hat")
# Our own files have these columns too. They say how a result was found, and hold nothing to compare.
_REMARKS = {
    "", "_", "index", "error_estimate", "note", "failure", "upper_bound", "proved", "enclosure", "box",
    "enclosure_low", "enclosure_high", "enclosures", "multiple", "complete",
}  # fmt: skip


def _decimal(value: Mpf, digits: int = 20) -> Decimal:
    return Decimal(decimal(value, digits))


def _penalty(spec: Specification, record: Record) -> sp.Expr | None:
    """A row's λ is an input, unless the problem names its own; then it is compared."""
    given, regimes = record.values.get("lambda"), spec.regimes[0]
    if given is None or spec.names_lambda or not (given.is_finite() and regimes.penalty):
        return spec.penalty
    regimes.check(exact(given))
    return exact(given)


def _kappas(spec: Specification, wanted: set[str], digits: int) -> dict[str, Mpf]:
    """Those of the target's coefficients that are wanted. With one layer they need no index."""
    layers = spec.network.target.layers
    named = {
        f"{stem}_{i}": e for i, layer in enumerate(layers, 1) for stem, e in layer.kappas._asdict().items()
    }
    named = (layers[0].kappas._asdict() if len(layers) == 1 else {}) | named
    named = {name: e for name, e in named.items() if name in wanted}
    reals = spec.models[0].scope.values(list(named.values()), bits_for(digits))
    return {name: real.value for name, real in zip(named, reals, strict=True)}


def _compared(
    spec: Specification,
    records: Sequence[Record],
    tolerance: Tolerance,
    digits: int,
    progress: Progress | None,
    prove: bool,
) -> Diagnosis:
    """The rows that belong to one problem, compared column by column."""
    regimes, size = spec.determined(), batch_size(spec, digits)
    alphas = sample_ratios([exact(record.values["alpha"]) for record in records])
    points = [Point(alpha, _penalty(spec, record)) for alpha, record in zip(alphas, records, strict=True)]
    kappas = _kappas(spec, {name for record in records for name in record.values}, digits)
    scale = _decimal(regimes.model.scope.values([regimes.model.constants[T]], bits_for(digits))[0].value)
    rows: list[CheckedRow] = []
    for i in range(0, len(points), size):
        for record, found in zip(
            records[i : i + size], solutions(spec, points[i : i + size], digits, prove), strict=True
        ):
            if found.failure:
                raise PrecisionError(f"{record.place}: {found.failure}")
            ours = kappas | vars(found) | found.order_parameters | found.observables | {"lambda": found.lam}
            order = (*kappas, *CONSTANTS, *UNKNOWNS, *found.order_parameters, *RESULTS)
            columns = {
                name: tolerance.compare(
                    record.values[name], _decimal(ours[name], digits), scale, record.stderr(name), digits
                )
                for name in order
                if name in record.values and ours.get(name) is not None
            }
            require_compared(record, columns, len(spec.network.target.layers))
            rows.append(
                CheckedRow(
                    record.values["alpha"],
                    columns,
                    record.leading,
                    "stderr" in record.values,
                    found.enclosure,
                )
            )
        if progress:
            progress(len(rows), len(points))
    return Diagnosis(regimes, records, points, rows, tolerance, scale)


def _hints(spec: Specification, diagnosis: Diagnosis) -> list[str]:
    target, has_labels = spec.network.target, spec.method.has_labels
    known: Iterable[Slip] = conventions(spec.models[0], target, has_labels, spec.inputs["degree"])
    if not spec.theory.title:  # the slips in a model are those of the paper's theory
        known = chain(known, slips(spec.models[0], target, lambda **own: changed(spec, **own).models[0]))
    return diagnosis.hints(known)


def _groups(
    records: Sequence[Record], spec: Specification, free: Sequence[str], varied: Mapping[str, Several]
) -> list[tuple[Specification, list[int]]]:
    """The rows by their problem, which the columns of free parameters and of `varied` inputs complete."""
    places: dict[tuple[tuple[tuple[str, str], ...], ...], list[int]] = {}
    for i, record in enumerate(records):
        place, others = record.place, record.others
        for name in (name for name in varied if name not in others):
            raise InputError(f"--{name} is a grid, but {place} has no column {name}. Give one value.")
        param = tuple((name, others[key]) for name in free for key in (name, name + "_") if key in others)
        places.setdefault((param, tuple((name, others[name]) for name in varied)), []).append(i)
    return [
        (changed(spec, param=dict(param), **dict(own)) if param or own else spec, some)
        for (param, own), some in places.items()
    ]


def _checked_problem(inputs: Mapping[str, Json]) -> tuple[Specification, dict[str, Several]]:
    """The problem of some results, and its inputs that are grids: each row has its own value of those."""
    _, grids = swept({key: inputs[key] for key in VARIED if key in inputs})
    last = {
        key: None if key == "lambda" else typed(max(grid(values, f"--{key}")))
        for key, values in grids.items()
    }
    return specify({**inputs, **last}), {key: values for key, values in grids.items() if key != "lambda"}


def _tolerance(allowed: Allowed, digits: int) -> tuple[Tolerance, int]:
    """The tolerance, and the digits that our values need so that their rounding cannot decide a verdict."""
    bits_for(digits)
    limits = list(map(number, allowed, ("--rtol", "--atol", "--sigmas")))
    tolerance = Tolerance(*(_decimal(real.value) for real in Scope().values(limits, bits_for(20))))
    finest = min((value for value in (tolerance.rtol, tolerance.atol) if value), default=Decimal(1))
    return tolerance, min(MAX_DIGITS, max(digits, 12, math.ceil(-finest.log10()) + 5))


def _unread(records: Sequence[Record], compared: set[str]) -> list[str]:
    unread = {name for record in records for name in record.others} - _REMARKS - compared
    return [f"Columns not compared: {', '.join(sorted(unread))}."] if unread else []


def _check_problem(
    records: Sequence[Record],
    spec: Specification,
    varied: Mapping[str, Several],
    allowed: Allowed,
    digits: int,
    progress: Progress | None,
    prove: bool,
) -> CheckReport:
    tolerance, digits = _tolerance(allowed, spec.digits(digits))
    free = sorted(map(typed_name, spec.models[0].scope.parameters(spec.needed)))
    order = [v.name for v in spec.determined().system.order_parameters]
    records = [record.named(order) for record in records]
    groups = _groups(records, spec, free, varied)
    compared = {"alpha", "stderr", *varied, *(name + end for name in free for end in ("", "_"))}
    for own, some in groups:
        compared |= compared_inputs(own, [records[i] for i in some], tolerance)
    found = [
        _compared(own, [records[i] for i in some], tolerance, digits, progress, prove) for own, some in groups
    ]
    rows = {
        i: row
        for (_, some), each in zip(groups, found, strict=True)
        for i, row in zip(some, each.rows, strict=True)
    }
    hints: list[str] = []
    residuals: dict[str, float] = {}
    if failed := [each for each in found if not all(row.passed for row in each.rows)]:
        first, *others = (_hints(own, each) for (own, _), each in zip(groups, found, strict=True))
        hints, residuals = (
            [hint for hint in first if all(hint in other for other in others)],
            failed[0].residuals(),
        )
    notes = _unread(records, compared)
    inputs = copy.deepcopy(spec.inputs) | {key: ",".join(several(values)) for key, values in varied.items()}
    if not spec.names_lambda and any("lambda" in record.values for record in records):
        inputs["lambda"] = "that of each row"
    hint = f"every row fits if {'; or if '.join(hints)}." if hints else None
    if failed and not hint and not found[1:] and (side := found[0].unconverged_side()):
        hint = UNCONVERGED.format(side)
    ordered, wrong = tuple(rows[i] for i in range(len(records))), found[0].wrong_equations(residuals)
    return CheckReport(inputs, ordered, hint, (*notes, *spec.notes), residuals, wrong)


def _stored_model(inputs: Mapping[str, Json], records: Sequence[Record]) -> Inputs:
    """The model of a JSON result, less the parameters that vary from row to row."""
    param = inputs.get("param")
    kept = (
        {name: v for name, v in param.items() if name not in records[0].others}
        if isinstance(param, dict)
        else param
    )
    return {**inputs, "param": kept}


@exclusive
def check_file(
    path: str | Path,
    model: Mapping[str, Json] | Problem | Theory,
    columns: Sequence[str] | None,
    ignored: Sequence[str],
    allowed: Allowed,
    digits: int,
    prove: bool,
    progress: Progress | None = None,
    spare: Callable[[Iterable[str | Path]], None] = lambda _: None,
) -> CheckReport:
    """`check` of a file. A `model` that is a dictionary of inputs overrides the one stored in the file.

    `spare` is told of the further files that the model reads.
    """

    def theory(stored: Mapping[str, Json]) -> Theory | None:
        if not isinstance(model, Mapping):
            return model if isinstance(model, Theory) else None
        if "potential" in model or "potential" in stored:
            base = normalised(stored, str(path)) if "potential" in stored else {}
            return Theory.from_inputs(overridden(base, model))
        return None

    results = read_results(path, columns, lambda stored: _headings(theory(stored), ignored))
    problem = theory(results.inputs) or model
    if not isinstance(problem, Mapping):
        return _check(results.records, problem, allowed, digits, progress, prove)
    stored = normalised(_stored_model(results.inputs, results.records), str(path))
    spec, varied = _checked_problem(overridden(stored, problem))
    spare(spec.network.spectrum.paths)
    return _check_problem(results.records, spec, varied, allowed, digits, progress, prove)


def _headings(problem: Problem | Theory | None, ignored: Sequence[str]) -> Headings:
    return theory_headings(problem, ignored) if isinstance(problem, Theory) else Headings(ignored)


def _check(
    records: Sequence[Record],
    problem: Problem | Theory,
    allowed: Allowed,
    digits: int,
    progress: Progress | None,
    prove: bool,
) -> CheckReport:
    if isinstance(problem, Problem):
        return _check_problem(records, spec_of(problem), {}, allowed, digits, progress, prove)
    report = check_theory(records, problem, *_tolerance(allowed, digits), progress, prove)
    return replace(report, notes=(*_unread(records, set()), *report.notes))


@exclusive
def check(
    results: str | Path | Sequence[Mapping[str, Several]],
    problem: Problem | Theory | None = None,
    *,
    rtol: Typed = "1e-6",
    atol: Typed = 0,
    sigmas: Typed = 4,
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    digits: int = USUAL,
    prove: bool = False,
) -> CheckReport:
    """Compare a file or a list of rows with the solution of `problem`, or of the one stored in the file.

    A value passes within atol + rtol·|reference| + sigmas·stderr. The columns in `ignore` are not compared.
    With `prove`, each of our errors is proved first. For a `Theory`, the columns named as its parameters are
    inputs, and its unknowns and observables are compared with the nearest stationary point.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network(layers=0, noise="1/2"))
    >>> check([{"alpha": 1, "error": 1.0}], problem).passed
    True
    >>> check([{"alpha": 0, "error": 1.0}, {"alpha": 1, "error": 0.5}], problem).hint
    'every row fits if the label noise is left out of the error, which includes it here.'
    """
    allowed, ignored = (rtol, atol, sigmas), several(ignore)
    if isinstance(results, str | Path):
        return check_file(
            results, problem or {}, columns and several(columns), ignored, allowed, digits, prove
        )
    records = from_mappings(list(results), "The results", _headings(problem, ignored))
    if not (records and problem):
        raise InputError("check needs at least one row, and a problem to compare it with.")
    return _check(records, problem, allowed, digits, None, prove)
