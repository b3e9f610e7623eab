"""Certified solutions, at one point or many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import sympy as sp

from ..notation import symbols
from ..notation.symbols import parameter
from . import plots
from .description import describe, learner_name
from .document import CONJECTURE, Block, Code, Formula, Formulas, Paragraph, Table
from .result import Result, digits_of, input_digits


@dataclass(frozen=True, repr=False)
class Solution(Result):
    """The fixed point at one α. Numbers are mpmath's, right to `digits` digits, or None where not defined."""

    inputs: dict[str, Any]
    digits: int
    alpha: Any
    error: Any = None
    error_estimate: Any = None
    lam: Any = None
    order_parameters: dict[str, Any] = field(default_factory=dict)
    rho: Any = None
    eps_r: Any = None
    offset_variance: Any = None
    error_low: Any = None
    error_high: Any = None
    params: dict[str, Any] = field(default_factory=dict)
    note: str = ""
    failure: str = ""
    observables: dict[str, Any] = field(default_factory=dict)  # whatever else the theory reports

    @property
    def train_loss(self) -> Any:
        """The mean loss on the training samples, without the penalty."""
        return self.observables.get("train_loss")

    @property
    def train_error(self) -> Any:
        """The test error's counterpart on the training samples."""
        return self.observables.get("train_error")

    @property
    def intercept(self) -> Any:
        """The fitted intercept; in regression, less the target's own constant."""
        return self.observables.get("intercept")

    def _point(self) -> dict[str, Any]:
        def shown(*names: str) -> dict[str, Any]:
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
            point["params"] = {name: input_digits(value, self.digits) for name, value in self.params.items()}
            point |= shown("rho", "eps_r", "offset_variance")
        point |= {name: digits_of(value, self.digits) for name, value in self.observables.items()}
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
            * bool(self.error_estimate)
        )
        remarks = [
            Paragraph(text) for text in (self.note, self.failure, f"{estimate} {CONJECTURE}".strip()) if text
        ]
        return [describe(self.inputs), Formulas(lines), *remarks]

    def _record(self) -> dict[str, Any]:
        return Sweep(self.inputs, self.digits, (self,))._record()

    def _rows(self) -> list[dict[str, Any]]:
        point = self._point()
        params, order = point.pop("params", {}), point.pop("order_parameters")
        remarks = {key: point.pop(key) for key in ("note", "failure", *self.observables) if key in point}
        # A parameter may be called alpha or q, too.
        return [
            {name + "_" * (name in point | order | remarks): value for name, value in params.items()}
            | point
            | order
            | remarks
        ]


@dataclass(frozen=True, repr=False)
class Sweep(Result, Sequence[Solution]):
    """A sequence of solutions, in the order asked. A point that failed has `error` None and a `failure`."""

    inputs: dict[str, Any]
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

    def _constants(self) -> dict[str, Any]:
        first = next((point for point in self.points if not point.params), None)
        return {
            name: digits_of(first and getattr(first, name), self.digits)
            for name in ("rho", "eps_r", "offset_variance")
        }

    def _tables(self) -> Iterator[Block]:
        points = [point._point() for point in self.points]
        shown = {
            "alpha": symbols.alpha,
            "error": symbols.error,
            "error_low": "lower bound",
            "error_high": "upper bound",
            "lambda": symbols.lam,
        }
        keys = [key for key in shown if any(point.get(key) is not None for point in points)]
        keys = [key for key in keys if key != "lambda" or self.inputs["lambda"] == "optimal"]
        keys += ["error"] * (self.failed and "error" not in keys)
        rows = [
            [
                *point.get("params", {}).values(),
                *(point.get(key) or ("failed" if "failure" in point else "") for key in keys),
            ]
            for point in points
        ]
        yield Table(
            [*map(parameter, self.points[0].params if points else ()), *(shown[key] for key in keys)], rows
        )
        for kind in ("note", "failure"):
            for remark in dict.fromkeys(point[kind] for point in points if kind in point):
                places = list(
                    dict.fromkeys(
                        f"{float(point['alpha']):g}" for point in points if point.get(kind) == remark
                    )
                )
                where = f"At α = {', '.join(places[:6])}{' and others' * (len(places) > 6)}: "
                yield Paragraph(where, remark if kind == "note" else Code(remark))

    def _blocks(self) -> list[Block]:
        if len(self.points) == 1 and not self.points[0].params:
            return self.points[0]._blocks()
        names = {"rho": symbols.rho, "eps_r": symbols.eps_r, "offset_variance": symbols.offset}
        lines = [
            Formula(names[k], None, v)
            for k, v in self._constants().items()
            if v and (v != "0" or k != "offset_variance")
        ]
        worst = max((p.error_estimate for p in self.points if p.error_estimate), default=None)
        estimate = (
            f"No error is estimated to be off by more than {digits_of(worst, 2)} before rounding. "
            * bool(worst)
        )
        return [
            describe(self.inputs),
            *([Formulas(lines)] if lines else []),
            *self._tables(),
            Paragraph(estimate + CONJECTURE),
        ]

    def _record(self) -> dict[str, Any]:
        points = [point._point() for point in self.points]
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            **self._constants(),
            "points": points,
            "notes": [*self.notes, CONJECTURE],
        }

    def _rows(self) -> list[dict[str, Any]]:
        rows = [row for point in self.points for row in point._rows()]
        added = {
            name for point in self.points for name in point.observables
        }  # later releases' columns go last
        names = sorted(dict.fromkeys(name for row in rows for name in row), key=added.__contains__)
        return [{name: row.get(name) for name in names} for row in rows]

    def plot(self, ax: Any, **style: Any) -> Any:
        """Draw the error against α, or against the swept parameter if there is one."""
        if self.points[0].params:
            points = [(p.params, {"alpha": p.alpha}, p.error) for p in self.points]
            return plots.against_parameter(ax, points, plots.error_label(self.inputs))
        alphas, label = [p.alpha for p in self.points], learner_name(self.inputs)
        if self.points[0].error_low is None:
            return plots.learning_curve(
                ax, self.inputs, alphas, [p.error for p in self.points], {"label": label} | style
            )
        plots.learning_curve(
            ax, self.inputs, alphas, [p.error_high for p in self.points], {"label": "upper bound"} | style
        )
        return plots.learning_curve(
            ax, self.inputs, alphas, [p.error_low for p in self.points], {"label": "lower bound"} | style
        )
