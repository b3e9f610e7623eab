"""A typed potential in print: its equations and its stationary points."""

from dataclasses import dataclass

import sympy as sp

from ..engine.system import System
from ..results.potential import PotentialRecord, StationaryPoint
from ..symbolic.aliases import Json
from ..symbolic.document import NORMAL_LAW, Block, Formula, Formulas, Heading, Paragraph, Part
from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import InnerMean, Mean
from ..symbolic.printing import formula
from ..symbolic.symbols import eta, xi
from .proofs import POINT, interval, proof_blocks, proof_json, proof_row
from .result import Result, digits_of

MULTIPLE = "This is a multiple root: the Jacobian of the equations is singular here."


@dataclass(frozen=True, repr=False, eq=False)
class PrintedPotential(PotentialRecord, Result):
    """The record, with the System whose equations it prints."""

    _system: System

    def _point(self, point: StationaryPoint) -> dict[str, Json]:
        return {
            "unknowns": {name: digits_of(value, self.digits) for name, value in point.unknowns.items()},
            "potential": digits_of(point.potential, self.digits),
            "observables": {name: digits_of(value, self.digits) for name, value in point.observables.items()},
            "error_estimate": digits_of(point.error_estimate, 2),
            "multiple": point.multiple,
            **proof_json(point.enclosure, point.box),
        } | (
            {"enclosures": {name: interval(e) for name, e in point.enclosures.items()}}
            if point.proved
            else {}
        )

    @property
    def _remarks(self) -> list[str]:
        return [*([POINT] if any(point.proved for point in self.points or ()) else []), *self.notes]

    def _blocks(self) -> list[Block]:
        system = self._system
        assert system.potential is not None
        name, potential, _ = system.potential
        words: list[Part] = []
        if potential.has(Mean):
            words += ["The mean is over a standard normal ", xi]
            words += (
                [", and the inner one over a second, ", eta, ". "] if potential.has(InnerMean) else [". "]
            )
        if any(equation.right.has(Phi, phi) for equation in system.equations):
            words += [NORMAL_LAW]
        blocks: list[Block] = [
            Paragraph("The potential is"),
            Formulas([Formula(name, potential)]),
            Paragraph(*words, "Setting its derivatives to zero gives"),
            Formulas([Formula(left, right) for left, right, _ in system.equations]),
        ]
        for i, found in enumerate(self.points or (), 1):
            point = self._point(found)
            values = [
                *point["unknowns"].items(),
                (name.name, point["potential"]),
                *point["observables"].items(),
            ]
            blocks += [
                Heading(f"Stationary point {i} of {len(self.points or ())}"),
                Formulas([Formula(sp.Symbol(key), None, value) for key, value in values if value]),
                *([Paragraph(MULTIPLE)] if found.multiple else []),
                *proof_blocks({**(found.box or {}), **found.enclosures}),
            ]
        return [*blocks, *map(Paragraph, self._remarks)]

    def _record(self) -> dict[str, Json]:
        assert self._system.potential is not None
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            "potential": formula(self._system.potential.right),
            "equations": [
                {"lhs": formula(left), "rhs": formula(right)} for left, right, _ in self._system.equations
            ],
            "points": None if self.points is None else list(map(self._point, self.points)),
            "complete": self.complete,
            "notes": self._remarks,
        }

    def _rows(self) -> list[dict[str, Json]]:
        points = ((self._point(point), proof_row(point.enclosure)) for point in self.points or ())
        return [
            {**p["unknowns"], "potential": p["potential"], **p["observables"], **ends}
            | {"multiple": p["multiple"], "complete": self.complete}
            for p, ends in points
        ]
