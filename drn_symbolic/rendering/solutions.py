"""Solutions at one point or many, float64 curves, and simulated points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import sympy as sp

from ..notation import symbols
from ..notation.symbols import parameter
from ..numerics.arithmetic import Array
from . import latex, plots
from .document import CONJECTURE, Block, Code, Formula, Formulas, Paragraph, Table
from .result import Result, digits_of, input_digits


def learner_name(inputs: dict[str, Any]) -> str:
    """A few words for a legend."""
    method, widths = inputs["method"], inputs["widths"]
    if method == "bayes":
        return "Bayes"
    kind = "" if not inputs["student"] else "kernel " if widths[-1] == "inf" else "random features, "
    return f"{kind}{method}, " + ("best λ" if inputs["lambda"] == "optimal" else f"λ = {inputs['lambda']}")


def describe(inputs: dict[str, Any]) -> Paragraph:
    """The problem in a sentence."""
    layers = f"{inputs['layers']} hidden layer{'s' * (inputs['layers'] != 1)}"
    words: list[Any] = [f"{inputs['task'].capitalize()} ({learner_name(inputs)}) of a target with {layers}"]
    if activation := inputs["activation"]:
        words += [" of ", Code(activation if isinstance(activation, str) else ", ".join(activation))]
    defaults = {
        "weight-variance": "1",
        "bias-variance": "0",
        "readout-variance": "1",
        "noise": "0",
        "spectrum": "identity",
        "degree": 1,
    }
    for key in (*defaults, "center", "normalize", "student", "widths", "param"):
        if (value := inputs[key]) and value != defaults.get(key):
            items = (
                [f"{k}={v}" for k, v in value.items()]
                if isinstance(value, dict)
                else value
                if isinstance(value, list)
                else [str(value)]
            )
            words += (
                [f", {key}"] if value is True else [f", {key.replace('-', ' ')} ", Code(", ".join(items))]
            )
    return Paragraph(*words, ".")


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
        return point | {key: getattr(self, key) for key in ("note", "failure") if getattr(self, key)}

    def _blocks(self) -> list[Block]:
        point = self._point()
        values = {name: point.get(name) for name in ("alpha", "error", "error_low", "error_high", "lambda")}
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
        remarks = {key: point.pop(key) for key in ("note", "failure") if key in point}
        # A parameter may be called alpha or q, too.
        return [
            {name + "_" * (name in point | order): value for name, value in params.items()}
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
        return [row for point in self.points for row in point._rows()]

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


@dataclass(frozen=True, eq=False)
class Curve:
    """A learning curve as float64 arrays. `lam` is None for Bayes; NaN marks what does not apply."""

    inputs: dict[str, Any] = field(repr=False)
    alpha: Array
    error: Array
    lam: Array | None
    order_parameters: dict[str, Array] = field(repr=False)
    rho: float
    eps_r: float

    def _repr_latex_(self) -> str:
        rows = [[f"{alpha:g}", f"{error:.10g}"] for alpha, error in zip(self.alpha, self.error, strict=True)]
        table = Table([symbols.alpha, symbols.error], rows[:: max(1, len(rows) // 10)])
        return latex.notebook([describe(self.inputs), Paragraph(f"{len(rows)} points, among them:"), table])

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Add the curve to matplotlib axes, which are returned. `style` goes to `ax.plot`."""
        return plots.learning_curve(
            ax, self.inputs, self.alpha, self.error, {"label": learner_name(self.inputs)} | style
        )


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Mean test errors of real networks, with their standard errors, as arrays."""

    inputs: dict[str, Any]
    settings: dict[str, Any]
    alpha: Array
    error: Array
    stderr: Array
    notes: tuple[str, ...] = ()

    def _rows(self) -> list[dict[str, Any]]:
        points = zip(self.alpha.tolist(), self.error, self.stderr, strict=True)
        return [
            {"alpha": repr(alpha), "error": f"{error:.6g}", "stderr": f"{stderr:.3g}"}
            for alpha, error, stderr in points
        ]

    def _blocks(self) -> list[Block]:
        dim, seeds = self.settings["dim"], self.settings["seeds"]
        size = f"Simulation at d = {dim}: the mean over {seeds} networks, and its standard error."
        table = Table([symbols.alpha, symbols.error, "stderr"], [list(row.values()) for row in self._rows()])
        return [describe(self.inputs), Paragraph(" ".join([size, *self.notes])), table]

    def _record(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs,
            "simulation": self.settings,
            "points": self._rows(),
            "notes": list(self.notes),
        }

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Add the points, with error bars, to matplotlib axes, which are returned."""
        ax = plots.labelled(ax, self.inputs, self.alpha)
        look = {"fmt": "o", "markersize": 4, "capsize": 2, "label": f"simulation, d = {self.settings['dim']}"}
        ax.errorbar(self.alpha, self.error, self.stderr, **look | style)
        return plots.with_legend(ax)
