"""The transitions of any theory in print, and as a phase diagram."""

import itertools
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..errors import InputError
from ..results.solutions import SolutionRecord
from ..results.thresholds import ThresholdPoint, Transition
from ..symbolic.aliases import Axes, Inputs, Json
from ..symbolic.document import Block, Code, Paragraph, Table
from ..symbolic.lock import exclusive
from . import plots
from .description import describe
from .result import Result, digits_of, inputs_digits

MEANINGS = {
    "fold": "At a fold two solutions meet and vanish.",
    "branch": "At a branch point one curve of solutions crosses or leaves another.",
    "tie": "At a tie the best solution jumps from one curve to another.",
    "where": "",
}
STYLES = {
    "tie": ("C3", "-", "o"),
    "branch": ("C0", "-.", "s"),
    "fold": ("C1", "--", "^"),
    "where": ("C2", "-", "D"),
}
SEARCHED = "The curves were followed from many starts, which does not prove that none is missing."


@dataclass(frozen=True, repr=False, eq=False)
class PhaseTransitions(Result):
    """The `transitions` of a theory: by the values of its grids, and then by the parameter that was searched.

    Each has a `kind`, and `params`, `unknowns` and `observables`.
    """

    inputs: Inputs
    digits: int
    points: tuple[ThresholdPoint, ...]  # one for each point of the grids
    _parameter: str
    _notes: tuple[str, ...] = ()

    @property
    def transitions(self) -> tuple[Transition, ...]:
        return tuple(each for point in self.points for each in point.transitions)

    @property
    def failed(self) -> bool:
        """Whether a curve was lost, or a transition has no digits, at some point of the grids."""
        return any(point.failure for point in self.points)

    @property
    def notes(self) -> tuple[str, ...]:
        """What limits the result. Over a grid, each note says where it holds."""

        def placed(point: ThresholdPoint, note: str) -> str:
            place = ", ".join(f"{name} = {float(value or 0):.10g}" for name, value in point.params.items())
            return note if all(note in (*p.notes, p.failure) for p in self.points) else f"At {place}: {note}"

        own = (placed(point, note) for point in self.points for note in (*point.notes, point.failure) if note)
        return (*dict.fromkeys(own), *self._notes)

    def _solution(self, record: SolutionRecord) -> dict[str, Json]:
        def shown(values: dict[str, Json]) -> dict[str, Json]:
            return {name: digits_of(value, self.digits) for name, value in values.items()}

        return {
            "unknowns": shown(record.unknowns),
            **shown(record.quantities),
            "observables": shown(record.observables),
        }

    def _params(self, each: Transition) -> dict[str, Json]:
        found = digits_of(each.params[self._parameter], self.digits)
        return inputs_digits(each.params, self.digits) | {self._parameter: found}

    def _record(self) -> dict[str, Json]:
        transitions = [
            {"kind": each.kind, "params": self._params(each), **self._solution(each)}
            | ({"other": self._solution(each.other)} if each.other else {})
            for each in self.transitions
        ]
        return {"transitions": transitions, "failed": self.failed, "notes": self.notes}

    def _rows(self) -> list[dict[str, Json]]:
        def row(each: Transition) -> dict[str, Json]:
            other = {
                f"other_{name}": value for name, value in (each.other.unknowns if each.other else {}).items()
            }
            values = {name: digits_of(value, self.digits) for name, value in (each.values | other).items()}
            return {"kind": each.kind, **self._params(each), **values}

        return list(map(row, self.transitions)) or [{"kind": None, self._parameter: None}]

    def _table(self, has_unknowns: bool = True) -> list[Block]:
        """The transitions, and what their kinds mean. A tie has a second row, for the other solution."""
        rows = []
        for each in self.transitions:
            params = [text or "-" for text in self._params(each).values()]
            for record in (each, *([each.other] if each.other and has_unknowns else [])):
                unknowns = [
                    digits_of(v, self.digits) or "-" for v in record.unknowns.values() if has_unknowns
                ]
                rows.append(
                    [each.kind, *params, *unknowns]
                    if record is each
                    else ["", *[""] * len(params), *unknowns]
                )
        first = self.transitions[0]
        names = [*first.params, *(first.unknowns if has_unknowns else ())]
        meanings = " ".join(text for kind, text in MEANINGS.items() if any(row[0] == kind for row in rows))
        return [
            Table(["kind", *map(sp.Symbol, names)], rows),
            *([Paragraph(meanings)] if meanings.strip() else []),
        ]

    def _blocks(self) -> list[Block]:
        where = [", where ", Code(self.inputs["where"])] if self.inputs.get("where") else []
        asked = Paragraph("The search is over ", Code(self.inputs["find"]), *where, ".")
        found = self._table() if self.transitions else [Paragraph("No transition was found.")]
        return [describe(self.inputs, "transitions"), asked, *found, *map(Paragraph, (*self.notes, SEARCHED))]

    @exclusive
    def plot(self, ax: Axes | None = None) -> Axes:
        """The phase diagram: the place of each transition against the parameter of the one grid."""
        if len(self.points[0].params) != 1:
            raise InputError("A phase diagram needs a grid of one other parameter, such as --param h=0:1:21.")
        ((along, _),) = self.points[0].params.items()
        ax, points = plots.or_current(ax), sorted(self.points, key=lambda point: point.params[along] or 0)
        for kind, (color, line, marker) in STYLES.items():
            label = self.inputs.get("where", "").replace("$", r"\$") or kind
            columns = [
                (
                    float(p.params[along] or 0),
                    [float(t.params[self._parameter] or 0) for t in p.transitions if t.kind == kind],
                )
                for p in points
            ]
            # A line joins the transitions of the same rank, for as long as their number stays the same.
            for count, run in itertools.groupby(columns, lambda column: len(column[1])):
                x, y = zip(*run, strict=True)
                for values in np.reshape(y, (len(x), count)).T:
                    ax.plot(x, values, color=color, linestyle=line, marker=marker, markersize=3, label=label)
                    label = "_"
        heights = np.array([float(each.params[self._parameter] or 0) for each in self.transitions])
        return plots.with_axes(
            ax, sp.Symbol(along), np.array([x for x, _ in columns]), sp.Symbol(self._parameter), heights
        )
