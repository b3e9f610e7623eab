"""Certified solutions, at one point or many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import sympy as sp

from ..results.solutions import SolutionRecord
from ..results.target import SHALLOW_NAMES
from ..symbolic import symbols
from ..symbolic.aliases import Axes, Inputs, Json, Mpf
from ..symbolic.document import Block, Code, Formula, Formulas, Paragraph, Table
from ..symbolic.symbols import parameter
from ..theories.catalogue import theory_of
from . import plots
from .description import describe, learner_name
from .proofs import ERROR, interval, proof_blocks, proof_json, proof_row
from .result import Result, digits_of, input_digits, inputs_digits

_VARIED = {"layers": sp.Symbol("L"), "noise": sp.Symbol("Delta"), "lambda": symbols.lam}


@dataclass(frozen=True, repr=False, kw_only=True)
class Solution(Result, SolutionRecord):
    """The fixed point at one α. Numbers are mpmath's, right to `digits` digits, or None where not defined."""

    inputs: Inputs
    digits: int
    alpha: Mpf = None
    varied: dict[str, Mpf] = field(default_factory=dict)  # the layers, noise and λ that a sweep gave it
    upper_bound: bool | None = None  # at n ∝ d², whether `error` only bounds the Bayes error
    notes: tuple[str, ...] = ()

    def _point(self) -> dict[str, Json]:
        def shown(*names: str) -> dict[str, Json]:
            return {name: digits_of(getattr(self, name), self.digits) for name in names}

        is_given = self.inputs["lambda"] != "optimal"
        point = {
            "alpha": input_digits(self.alpha, self.digits),
            **shown("error"),
            "lambda": (input_digits if is_given else digits_of)(self.lam, self.digits),
            "order_parameters": {
                name: digits_of(value, self.digits) for name, value in self.order_parameters.items()
            },
            "error_estimate": digits_of(self.error_estimate, 2),
        }
        point |= shown("error_low", "error_high") if self.error_low is not None else {}
        if self.params:
            point["params"] = inputs_digits(self.params, self.digits)
        point |= inputs_digits(self.varied, self.digits)
        if self.params or self.varied.keys() - {"lambda"}:
            point |= shown(*SHALLOW_NAMES)
        point |= {name: digits_of(value, self.digits) for name, value in self.observables.items()}
        point |= {} if self.upper_bound is None else {"upper_bound": self.upper_bound}
        point |= proof_json(self.enclosure, self.box)
        return point | {key: getattr(self, key) for key in ("note", "failure") if getattr(self, key)}

    def _blocks(self) -> list[Block]:
        point = self._point()
        values = {name: point.get(name) for name in ("alpha", "error", "error_low", "error_high", "lambda")}
        values |= {name: point[name] for name in self.observables}
        values |= point["order_parameters"] | {
            name: digits_of(getattr(self, name), self.digits) for name in ("rho", "eps_r")
        }
        lines = [Formula(sp.Symbol(name), None, value) for name, value in values.items() if value is not None]
        estimate = (
            f"The error is estimated to be off by at most {point['error_estimate']} before rounding."
            if self.error_estimate
            else ""
        )
        remarks = [
            Paragraph(text)
            for text in (
                self.note,
                self.failure,
                *self.notes,
                f"{estimate} {theory_of(self.inputs).source}".strip(),
            )
            if text
        ]
        proof = proof_blocks({"error": self.enclosure, **(self.box or {})}, ERROR)
        return [describe(self.inputs), Formulas(lines), *proof, *remarks]

    def _record(self) -> dict[str, Json]:
        return Sweep(self.inputs, self.digits, (self,), self.notes)._record()

    def _rows(self) -> list[dict[str, Json]]:
        point = self._point()
        params, order = point.pop("params", {}), point.pop("order_parameters")
        remarks = {key: point.pop(key) for key in ("note", "failure", *self.observables) if key in point}
        point = {key: value for key, value in point.items() if key not in ("enclosure", "box")}
        remarks |= proof_row(self.enclosure)
        # A parameter may be called alpha or q, too.
        return [
            {
                (name + "_" if name in point | order | remarks else name): value
                for name, value in params.items()
            }
            | point
            | order
            | remarks
        ]


@dataclass(frozen=True, repr=False)
class Sweep(Result, Sequence[Solution]):
    """A sequence of solutions, in the order asked. A point that failed has `error` None and a `failure`."""

    inputs: Inputs
    digits: int
    points: tuple[Solution, ...]
    notes: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Solution]: ...
    def __getitem__(self, index: int | slice) -> Solution | Sequence[Solution]:
        return self.points[index]

    def __len__(self) -> int:
        return len(self.points)

    @property
    def failed(self) -> bool:
        """Whether any point has no solution."""
        return any(point.failure for point in self.points)

    def _constants(self) -> dict[str, Json]:
        shared = (point for point in self.points if not (point.params or point.varied.keys() - {"lambda"}))
        first = next((point for point in shared if not point.failure), None)
        return {name: digits_of(first and getattr(first, name), self.digits) for name in SHALLOW_NAMES}

    def _proofs(self, errors: Table) -> list[Block]:
        end = len(self.points[0].params) + len(self.points[0].varied) + 1  # the columns up to α
        pairs = zip(errors.rows, self.points, strict=True)
        rows = [[*row[:end], *interval(p.enclosure).values()] for row, p in pairs if p.enclosure]
        table = Table([*errors.header[:end], "from", "to"], rows)
        return [Paragraph(ERROR, " The JSON format has the boxes."), table] if rows else []

    def _blocks(self) -> list[Block]:
        if len(self.points) == 1 and not (self.points[0].params or self.points[0].varied):
            return self.points[0]._blocks()
        lines = [
            Formula(SHALLOW_NAMES[k], None, v)
            for k, v in self._constants().items()
            if v and (v != "0" or k != "offset_variance")
        ]
        worst = max((p.error_estimate for p in self.points if p.error_estimate), default=None)
        estimate = (
            f"No error is estimated to be off by more than {digits_of(worst, 2)} before rounding. "
            if worst
            else ""
        )
        table, remarks = error_table(self)
        return [
            describe(self.inputs),
            *([Formulas(lines)] if lines else []),
            table,
            *remarks,
            *self._proofs(table),
            *map(Paragraph, self.notes),
            Paragraph(estimate + theory_of(self.inputs).source),
        ]

    def _record(self) -> dict[str, Json]:
        points = [point._point() for point in self.points]
        return {
            **self._constants(),
            "points": points,
            "notes": [
                *([ERROR] if any(p.proved for p in self.points) else []),
                *self.notes,
                theory_of(self.inputs).source,
            ],
        }

    def _rows(self) -> list[dict[str, Json]]:
        rows = [row for point in self.points for row in point._rows()]
        added = {
            name for point in self.points for name in point.observables
        }  # the observables go last, so that a new one moves no other column
        names = sorted(dict.fromkeys(name for row in rows for name in row), key=added.__contains__)
        return [{name: row.get(name) for name in names} for row in rows]

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Draw the error against whichever of α and the swept quantities has the most values."""
        found = str(self.inputs.get("minimize")).partition("=")[0]
        places = [
            {parameter(name): value for name, value in p.params.items() if name != found}
            | {_VARIED[name]: value for name, value in p.varied.items()}
            | {symbols.alpha: p.alpha}
            for p in self.points
        ]
        if len(places[0]) > 1:
            points = [(place, None, p.error) for place, p in zip(places, self.points, strict=True)]
            return plots.against_longest(ax, points, plots.error_label(self.inputs))
        alphas, curves = [p.alpha for p in self.points], {learner_name(self.inputs): "error"}
        if self.points[0].error_low is not None:
            curves = {"upper bound": "error_high", "lower bound": "error_low"}
        for label, name in curves.items():
            errors = [getattr(p, name) for p in self.points]
            ax = plots.learning_curve(ax, self.inputs, alphas, errors, {"label": label} | style)
        for further in theory_of(self.inputs).further_errors:
            values = [p.observables.get(further.symbol.name) for p in self.points]
            plots.learning_curve(ax, self.inputs, alphas, values, {"label": further.label})
        assert ax is not None
        return plots.both_branches(ax, self.inputs, alphas, errors, [p.error_amp for p in self.points])


def error_table(sweep: Sweep) -> tuple[Table, list[Block]]:
    """The errors, and the remarks on single points."""
    points, first = [point._point() for point in sweep.points], sweep.points[0]
    shown = {
        "alpha": symbols.alpha,
        "error": symbols.error,
        "error_amp": symbols.error_amp,
        **{each.symbol.name: each.symbol for each in theory_of(sweep.inputs).further_errors},
        "error_low": "lower bound",
        "error_high": "upper bound",
        "lambda": symbols.lam,
    }
    keys = [key for key in shown if any(point.get(key) is not None for point in points)]
    keys = [key for key in keys if key != "lambda" or sweep.inputs["lambda"] == "optimal"]
    keys += ["error"] if sweep.failed and "error" not in keys else []
    rows = [
        [
            *(value or "" for value in point.get("params", {}).values()),
            *(point[name] for name in first.varied),
            *(point.get(key) or ("failed" if "failure" in point else "") for key in keys),
        ]
        for point in points
    ]
    header = [*map(parameter, first.params), *map(_VARIED.get, first.varied), *(shown[key] for key in keys)]
    table = Table(header, rows)
    remarks: list[Block] = []
    for kind in ("note", "failure"):
        for remark in dict.fromkeys(point[kind] for point in points if kind in point):
            alphas = dict.fromkeys(point["alpha"] for point in points if point.get(kind) == remark)
            places = list(dict.fromkeys(f"{float(alpha):g}" for alpha in alphas))
            is_whole = all(point.get(kind) == remark for point in points if point["alpha"] in alphas)
            lead = "At" if is_whole else "In some rows at"
            where = f"{lead} α = {', '.join(places[:6])}{' and others' if places[6:] else ''}: "
            remarks.append(Paragraph(where, remark if kind == "note" else Code(remark)))
    return table, remarks
