"""The solutions of a user's theory in print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import sympy as sp

from ..errors import InputError
from ..results.potential import Search
from ..results.solutions import SolutionRecord
from ..symbolic.aliases import Axes, Inputs, Json, Mpf
from ..symbolic.document import Block, Code, Formula, Formulas, Heading, Paragraph, Table
from ..symbolic.lock import exclusive
from . import plots
from .description import describe
from .proofs import POINT, interval, proof_blocks, proof_json, proof_row
from .result import Result, digits_of, inputs_digits

MULTIPLE = "This is a multiple root: the Jacobian of the equations is singular here."


@dataclass(frozen=True, repr=False, eq=False)
class StationaryPoints(Result):
    """The `points` of a theory: by the values of its grids, and then best first."""

    inputs: Inputs
    digits: int
    _searches: tuple[Search, ...]  # one for each point of the grids
    _swept: tuple[str, ...]  # the parameters that have a grid

    @property
    def points(self) -> tuple[SolutionRecord, ...]:
        """Each has `params`, `unknowns`, `potential` and `observables`."""
        return tuple(point for search in self._searches for point in search.points)

    @property
    def complete(self) -> bool:
        """Whether it is proved that no point is missing."""
        return bool(self._searches) and all(search.complete for search in self._searches)

    @property
    def failed(self) -> bool:
        """Whether the search failed at some point of the grids. The `notes` say why."""
        return any(search.failure for search in self._searches)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was found, and how far the list can be trusted. Over a grid, each note says where it holds."""
        places: dict[str, list[int]] = {}
        for i, search in enumerate(self._searches):
            for note in (f"The search failed. {search.failure}",) if search.failure else search.notes:
                places.setdefault(note, []).append(i)
        return tuple(
            note if len(some) == len(self._searches) else f"At {self._stretches(some)}: {note}"
            for note, some in places.items()
        )

    @exclusive
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each unknown and observable against the parameter that has the longest grid."""
        if not (self._swept and self.points):
            raise InputError("A figure needs stationary points over a grid, such as --param beta=1:3:21.")
        marks = [
            ({sp.Symbol(key): point.params[key] for key in self._swept}, sp.Symbol(name), value)
            for point in self.points
            for name, value in (point.unknowns | point.observables).items()
        ]
        return plots.against_longest(ax, marks, "value at a stationary point")

    def _place(self, params: Mapping[str, Mpf]) -> dict[str, Json]:
        return inputs_digits({name: params[name] for name in self._swept}, self.digits)

    def _where(self, params: Mapping[str, Mpf]) -> str:
        return ", ".join(f"{name} = {float(params[name] or 0):.10g}" for name in self._swept)

    def _stretches(self, indices: Sequence[int]) -> str:
        """Some points of the grids in words. Of a run of neighbours, the first and the last are named."""
        runs = ([i for _, i in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]))
        ends = (dict.fromkeys((run[0], run[-1])) for run in runs)
        names = ([self._where(self._searches[i].params) for i in pair] for pair in ends)
        return "; ".join(
            f"the grid points from {' to '.join(pair)}" if pair[1:] else pair[0] for pair in names
        )

    def _digits(self, values: Mapping[str, Mpf]) -> dict[str, Json]:
        return {name: digits_of(value, self.digits) for name, value in values.items()}

    def _point(self, point: SolutionRecord) -> dict[str, Json]:
        enclosures = {name: interval(ends) for name, ends in point.enclosures.items()}
        return {
            "params": inputs_digits(point.params, self.digits),
            "unknowns": self._digits(point.unknowns),
            "potential": digits_of(point.potential, self.digits),
            "observables": self._digits(point.observables),
            "error_estimate": digits_of(point.error_estimate, 2),
            "multiple": point.multiple,
            **proof_json(point.enclosure, point.box),
        } | ({"enclosures": enclosures} if point.proved else {})

    @property
    def _remarks(self) -> list[str]:
        return [*([POINT] if any(point.proved for point in self.points) else []), *self.notes]

    def _one_by_one(self) -> list[Block]:
        blocks: list[Block] = []
        for i, point in enumerate(self.points, 1):
            named = [
                ("F" if key == "potential" and "F" not in point.values else key, text)
                for key, text in self._digits(point.values).items()
            ]
            shown = [Formula(sp.Symbol(key), None, text) for key, text in named if text]
            blocks += [
                Heading(
                    f"{'Stationary point' if point.quantities else 'Solution'} {i} of {len(self.points)}"
                ),
                *([Paragraph("This is at ", Code(self._where(point.params)), ".")] if self._swept else []),
                Formulas(shown),
                *([Paragraph(MULTIPLE)] if point.multiple else []),
                *proof_blocks({**(point.box or {}), **point.enclosures}),
            ]
        return blocks

    def _table(self) -> list[Block]:
        rows = [self._place(point.params) | self._digits(point.values) for point in self.points]
        blocks: list[Block] = [
            Table(list(map(Code, rows[0])), [[c or "-" for c in row.values()] for row in rows])
        ]
        if multiple := [self._where(point.params) for point in self.points if point.multiple]:
            blocks.append(Paragraph(f"There is a multiple root at {'; '.join(multiple)}."))
        return blocks

    def _blocks(self) -> list[Block]:
        is_table = self._swept and self.points and not self.points[0].proved
        points = self._table() if is_table else self._one_by_one()
        return [describe(self.inputs), *points, *map(Paragraph, self._remarks)]

    def _record(self) -> dict[str, Json]:
        return {
            "points": list(map(self._point, self.points)),
            "complete": self.complete,
            "notes": self._remarks,
        }

    def _rows(self) -> list[dict[str, Json]]:
        return [
            {**self._place(point.params), **self._digits(point.values), **proof_row(point.enclosure)}
            | {"multiple": point.multiple, "complete": search.complete}
            for search in self._searches
            for point in search.points
        ]
