"""Thresholds in print, and as a phase diagram."""

from dataclasses import dataclass

import sympy as sp

from ..engine.curves.branching import THRESHOLDS
from ..results.thresholds import ThresholdPoint, Transition
from ..symbolic.aliases import Axes, Json, Mpf
from ..symbolic.document import Block, Code, Formula, Formulas, Paragraph, Table
from ..symbolic.symbols import parameter
from ..theories.catalogue import theory_of
from . import plots
from .description import describe
from .result import digits_of, inputs_digits
from .transitions import PhaseTransitions

_MEANINGS = (
    "the solution with no overlap turns unstable",
    "a better solution appears",
    "the better solution becomes the Bayes-optimal one",
    "message passing reaches the better solution",
)
_NONE = "There is no threshold: at every α there is one stable solution, and it changes smoothly."


@dataclass(frozen=True, repr=False, eq=False)
class Thresholds(PhaseTransitions):
    """All the `transitions` of a built-in problem, with names for those of the first.

    `alpha_c`, `alpha_spinodal`, `alpha_it` and `alpha_amp` are mpmath numbers or None. Over a grid they
    belong to each of the `points`.
    """

    def __getattr__(self, name: str) -> Mpf:
        if name not in THRESHOLDS or self.points[1:]:
            raise AttributeError(name)
        return getattr(self.points[0], name)

    @staticmethod
    def _unnamed(point: ThresholdPoint) -> list[Transition]:
        named = [getattr(point, name) for name in THRESHOLDS]
        return [each for each in point.transitions if each.params["alpha"] not in named]

    def _values(self, point: ThresholdPoint) -> dict[str, Json]:
        values = {name: digits_of(getattr(point, name), self.digits) for name in THRESHOLDS}
        return values | ({"failure": point.failure} if point.failure else {})

    def _rows(self) -> list[dict[str, Json]]:
        rows = [inputs_digits(point.params, self.digits) | self._values(point) for point in self.points]
        for row, point in zip(rows, self.points, strict=True):
            if others := [f"{each.kind} {self._params(each)['alpha']}" for each in self._unnamed(point)]:
                row["further_transitions"] = "; ".join(others)
        return rows

    def _record(self) -> dict[str, Json]:
        points = [
            {"params": inputs_digits(point.params, self.digits), **self._values(point)}
            for point in self.points
        ]
        own = {"points": points} if self.points[0].params else self._values(self.points[0])
        return {
            **own,
            "transitions": super()._record()["transitions"],
            "notes": [*self._notes, theory_of(self.inputs).source],
        }

    def _blocks(self) -> list[Block]:
        rows, params = self._rows(), self.points[0].params
        names = [name for name in THRESHOLDS if any(row[name] for row in rows)]
        blocks: list[Block] = [describe(self.inputs)]
        if params:
            cells = [
                [row[key] or ("failed" if "failure" in row else "none") for key in (*params, *names)]
                for row in rows
            ]
            blocks.append(Table([*map(parameter, params), *map(sp.Symbol, names)], cells))
        elif names:
            blocks.append(Formulas([Formula(sp.Symbol(name), None, rows[0][name]) for name in names]))
        meanings = dict(zip(THRESHOLDS, _MEANINGS, strict=True))
        words = [part for name in names for part in ("At ", sp.Symbol(name), f" {meanings[name]}. ")]
        if "alpha_it" in names and not any(row["alpha_amp"] for row in rows):
            words.append("Message passing never reaches it: the solution with no overlap stays stable.")
        failures = dict.fromkeys(point.failure for point in self.points if point.failure)
        blocks += [Paragraph(*words or [_NONE])] if words or not failures else []
        blocks += [Paragraph("Failed: ", Code(text)) for text in failures]
        if any(map(self._unnamed, self.points)):
            blocks += [
                Paragraph("Those belong to the first transition. There are others; in all:"),
                *self._table(False),
            ]
        return [*blocks, *map(Paragraph, (*self._notes, theory_of(self.inputs).source))]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The phase diagram: each threshold against the parameter of the grid, with the hard phase shaded."""
        names = [name for name in THRESHOLDS if any(getattr(point, name) for point in self.points)]
        places = [{parameter(name): value for name, value in point.params.items()} for point in self.points]
        pairs = list(zip(places, self.points, strict=True))
        curves = [
            (place, sp.Symbol(name), getattr(point, name))
            for name in names or THRESHOLDS
            for place, point in pairs
        ]
        ax = plots.against_longest(ax, curves, theory_of(self.inputs).alpha_label)
        if len(places[0]) == 1 and (
            others := [each for point in self.points for each in self._unnamed(point)]
        ):
            x, y = ([float(list(each.params.values())[i] or 0) for each in others] for i in (0, 1))
            ax.plot(x, y, "kx", label="further transitions")
        if len(places[0]) == 1:
            bounds = [(*point.params.values(), point.alpha_it, point.alpha_amp) for point in self.points]
            plots.hard_phase(ax, *zip(*bounds, strict=True))
        return plots.with_legend(ax)
