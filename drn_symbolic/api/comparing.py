"""Comparing another program's numbers with the solution of a built-in problem."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import sympy as sp

from ..checking.compare import Tolerance
from ..checking.diagnosis import UNCONVERGED, Diagnosis, exact
from ..checking.headings import Headings
from ..checking.records import Record
from ..checking.selection import Selection
from ..checking.slips import Slip, conventions, slips
from ..engine.solving.model import Point
from ..errors import InputError, PrecisionError
from ..numerics.certify import bits_for
from ..reports.checks import CheckReport
from ..reports.proofs import ERROR
from ..results.checks import CheckedRow
from ..symbolic.aliases import Json, Mpf, Several
from ..symbolic.parsing.grids import grid
from ..symbolic.parsing.parameters import typed
from ..symbolic.symbols import T, typed_name
from ..theories.catalogue import further_errors
from .columns import compared_inputs, require_compared
from .learner import changed, specify
from .options import overridden, swept
from .points import batch_size, sample_ratios, solutions
from .references import Strictness, as_decimal, unread
from .solving import VARIED
from .specification import Specification
from .sweeps import as_text

# The columns in the order in which a code computes them, after the κ and before a theory's own unknowns.
CONSTANTS = ("rho", "eps_r", "offset_variance", "lambda")
RESULTS = (
    "intercept", "error", *further_errors(), "train_loss", "train_error", "error_amp", "free_energy",
    "mutual_information",
)  # fmt: skip
UNKNOWNS = ("q", "m", "V", "q_hat", "m_hat", "V_hat")


def _penalty(spec: Specification, record: Record) -> sp.Expr | None:
    """A row's λ is an input, unless the problem names its own; then it is compared."""
    given, regimes = record.values.get("lambda"), spec.regimes[0]
    if given is None or spec.names_lambda or not (given.is_finite() and regimes.penalty):
        return spec.penalty
    regimes.check(exact(given))
    return exact(given)


def _kappas(spec: Specification, wanted: set[str], digits: int) -> dict[str, Mpf]:
    """Those of the target's coefficients that are wanted. With one layer they need no index."""
    target = spec.network.target
    layers = [layer.unit for layer in target.layers] if target.is_plain else []
    named = {
        f"{stem}_{i}": e for i, layer in enumerate(layers, 1) for stem, e in layer.kappas._asdict().items()
    }
    named = (layers[0].kappas._asdict() if len(layers) == 1 else {}) | named
    named = {name: e for name, e in named.items() if name in wanted}
    reals = spec.models[0].scope.values(list(named.values()), bits_for(digits))
    return {name: real.value for name, real in zip(named, reals, strict=True)}


def _compared(
    spec: Specification, records: Sequence[Record], tolerance: Tolerance, digits: int, strictness: Strictness
) -> Diagnosis:
    """The rows that belong to one problem, compared column by column."""
    regimes, size = spec.determined(), batch_size(spec, digits)
    alphas = sample_ratios([exact(record.values["alpha"]) for record in records])
    points = [Point(alpha, _penalty(spec, record)) for alpha, record in zip(alphas, records, strict=True)]
    kappas = _kappas(spec, {name for record in records for name in record.values}, digits)
    scale = as_decimal(regimes.model.scope.values([regimes.model.constants[T]], bits_for(digits))[0].value)
    rows: list[CheckedRow] = []
    target = spec.network.target
    for i in range(0, len(points), size):
        batch = solutions(spec, points[i : i + size], digits, strictness.prove)
        for record, solution in zip(records[i : i + size], batch, strict=True):
            if solution.failure:
                raise PrecisionError(f"{record.place}: {solution.failure}")
            ours = kappas | solution.values
            columns = {
                name: tolerance.compare(
                    record.values[name], as_decimal(ours[name], digits), scale, record.stderr(name), digits
                )
                for name in (*kappas, *CONSTANTS, *UNKNOWNS, *solution.unknowns, *RESULTS)
                if name in record.values and ours.get(name) is not None
            }
            require_compared(record, columns, len(target.layers) if target.is_plain else None)
            place = {"alpha": record.values["alpha"]}
            rows.append(
                CheckedRow(place, columns, record.leading, "stderr" in record.values, solution.enclosure)
            )
        if strictness.progress:
            strictness.progress(len(rows), len(points))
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


def _hint(specs: Sequence[Specification], diagnoses: Sequence[Diagnosis]) -> str | None:
    """What would explain every row: a well-known slip, or an iteration that was stopped early."""
    first, *others = map(_hints, specs, diagnoses)
    if shared := [hint for hint in first if all(hint in other for other in others)]:
        return f"every row fits if {'; or if '.join(shared)}."
    side = None if others else diagnoses[0].unconverged_side()
    return side and UNCONVERGED.format(side)


@dataclass(frozen=True)
class ProblemReference:
    """A built-in problem; or the inputs that are `stored` in a file, with those that are given on top."""

    problem: Specification | Mapping[str, Json]
    stored: Mapping[str, Json]
    spare: Callable[[Iterable[str | Path]], None]  # is told of the further files that the model reads

    def headings(self, selection: Selection) -> Headings:
        return Headings(selection)

    def _specified(self, first: Record) -> tuple[Specification, dict[str, Several]]:
        """The problem, and its inputs that are grids: each row has its own value of those."""
        if isinstance(self.problem, Specification):
            return self.problem, {}
        fixed = {
            name: value for name, value in self.stored.get("param", {}).items() if name not in first.others
        }
        inputs = overridden({**self.stored, "param": fixed}, self.problem)
        _, grids = swept({key: inputs[key] for key in VARIED if key in inputs})
        if grids.pop("lambda", None):
            del inputs["lambda"]
        spec = specify(inputs | {key: typed(max(grid(values, f"--{key}"))) for key, values in grids.items()})
        self.spare(spec.network.spectrum.paths)
        return spec, grids

    def report(self, records: Sequence[Record], strictness: Strictness) -> CheckReport:
        spec, varied = self._specified(records[0])
        tolerance, digits = strictness.tolerance(spec.digits(strictness.digits))
        free = sorted(map(typed_name, spec.models[0].scope.parameters(spec.needed)))
        order = [v.name for v in spec.determined().system.order_parameters]
        records = [record.named(order) for record in records]
        specs, indices = zip(*_groups(records, spec, free, varied), strict=True)
        groups = [(each, [records[i] for i in some]) for each, some in zip(specs, indices, strict=True)]
        compared = {"alpha", "stderr", *varied, *(name + end for name in free for end in ("", "_"))}
        compared = compared.union(*(compared_inputs(*group, tolerance) for group in groups))
        diagnoses = [_compared(*group, tolerance, digits, strictness) for group in groups]
        rows = dict(zip(chain(*indices), chain(*(each.rows for each in diagnoses)), strict=True))
        failed = [each for each in diagnoses if not all(row.passed for row in each.rows)]
        residuals = failed[0].residuals() if failed else {}
        inputs = copy.deepcopy(spec.inputs) | as_text(varied)
        if not spec.names_lambda and any("lambda" in record.values for record in records):
            inputs["lambda"] = "that of each row"
        return CheckReport(
            inputs,
            tuple(rows[i] for i in range(len(records))),
            _hint(specs, diagnoses) if failed else None,
            (*unread(records, compared), *spec.notes),
            ERROR,
            residuals,
            diagnoses[0].wrong_equations(residuals),
        )
