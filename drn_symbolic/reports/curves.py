"""Errors as float64 arrays: the theory's curves, and simulated points."""

from dataclasses import dataclass, field
from typing import Any

from ..numerics.arithmetic import Array
from ..symbolic import symbols
from ..symbolic.aliases import Axes, Inputs, Json
from ..symbolic.document import Block, Paragraph, Table
from ..theories.catalogue import theory_of
from . import plots
from .description import describe, learner_name
from .result import Result

IN_FLOATS = "These values are from float64, and only the digits that it can be trusted with are shown."


def _transposed(columns: dict[str, Array | None]) -> list[dict[str, Json]]:
    """The rows of those columns that apply, with their floats unrounded."""
    kept = {name: column.tolist() for name, column in columns.items() if column is not None}
    return [dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True)]


@dataclass(frozen=True, eq=False)
class Curve(Result):
    """A learning curve as float64 arrays. `lam` is None for Bayes; NaN marks what does not apply."""

    inputs: Inputs = field(repr=False)
    alpha: Array
    error: Array
    lam: Array | None
    order_parameters: dict[str, Array] = field(repr=False)
    rho: float
    eps_r: float
    error_amp: Array | None = None

    def _rows(self) -> list[dict[str, Json]]:
        pairs = zip(self.alpha.tolist(), self.error, strict=True)
        rows = [{"alpha": repr(alpha).removesuffix(".0"), "error": f"{error:.10g}"} for alpha, error in pairs]
        if self.error_amp is not None:
            return [row | {"error_amp": f"{e:.10g}"} for row, e in zip(rows, self.error_amp, strict=True)]
        if self.lam is None or self.inputs["lambda"] != "optimal":
            return rows
        lams = (None if lam != lam else f"{lam:.10g}" for lam in self.lam)
        return [row | {"best_lambda": lam} for row, lam in zip(rows, lams, strict=True)]

    def _frame_rows(self) -> list[dict[str, Json]]:
        columns = {"alpha": self.alpha, "error": self.error, "error_amp": self.error_amp, "lambda": self.lam}
        return _transposed(columns | self.order_parameters)

    def _blocks(self) -> list[Block]:
        rows = [[cell or "" for cell in row.values()] for row in self._rows()]
        table = Table(
            [symbols.alpha, symbols.error, symbols.lam if self.error_amp is None else symbols.error_amp][
                : len(rows[0])
            ],
            rows,
        )
        return [describe(self.inputs), table, Paragraph(IN_FLOATS, " ", theory_of(self.inputs).source)]

    def _record(self) -> dict[str, Json]:
        return {
            "points": self._rows(),
            "notes": [IN_FLOATS, theory_of(self.inputs).source],
        }

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Add the curve to matplotlib axes, which are returned. `style` goes to `ax.plot`."""
        style = {"label": learner_name(self.inputs)} | style
        ax = plots.learning_curve(ax, self.inputs, self.alpha, self.error, style)
        reached = self.error if self.error_amp is None else self.error_amp
        return plots.both_branches(ax, self.inputs, self.alpha, self.error, reached)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Mean test errors of real networks, with their standard errors, as arrays."""

    inputs: Inputs
    settings: dict[str, Json]
    alpha: Array
    error: Array
    stderr: Array
    notes: tuple[str, ...] = ()

    def _rows(self) -> list[dict[str, Json]]:
        points = zip(self.alpha.tolist(), self.error, self.stderr, strict=True)
        return [
            {"alpha": repr(alpha), "error": f"{error:.6g}", "stderr": f"{stderr:.3g}"}
            for alpha, error, stderr in points
        ]

    def _frame_rows(self) -> list[dict[str, Json]]:
        return _transposed({"alpha": self.alpha, "error": self.error, "stderr": self.stderr})

    def _blocks(self) -> list[Block]:
        dim, seeds = self.settings["dim"], self.settings["seeds"]
        size = f"Simulation at d = {dim}: the mean over {seeds} networks, and its standard error."
        table = Table([symbols.alpha, symbols.error, "stderr"], [list(row.values()) for row in self._rows()])
        return [describe(self.inputs), Paragraph(" ".join([size, *self.notes])), table]

    def _record(self) -> dict[str, Json]:
        return {
            "simulation": self.settings,
            "points": self._rows(),
            "notes": list(self.notes),
        }

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """Add the points, with error bars, to matplotlib axes, which are returned."""
        ax = plots.labelled(ax, self.inputs, self.alpha)
        look: dict[str, Any] = {
            "fmt": "o",
            "markersize": 4,
            "capsize": 2,
            "label": f"simulation, d = {self.settings['dim']}",
        }
        ax.errorbar(self.alpha, self.error, self.stderr, **look | style)
        return plots.with_legend(ax)
