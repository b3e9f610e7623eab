"""Coefficients in rows: for the whole catalogue, or over a grid of parameter values."""

from dataclasses import dataclass
from typing import Any

from ..notation.symbols import parameter, r
from .coefficients import KAPPAS, Coefficients
from .document import Block, Code, Heading, Paragraph, Table
from .plots import against_parameter
from .result import Result, input_digits


@dataclass(frozen=True, repr=False)
class Catalogue(Result):
    """The coefficients of every named activation."""

    inputs: dict[str, Any]
    entries: dict[str, Coefficients]

    def _rows(self) -> list[dict[str, Any]]:
        return [{"activation": name, **entry._rows()[0]} for name, entry in self.entries.items()]

    def _blocks(self) -> list[Block]:
        symbols = next(iter(self.entries.values()))._entries
        rows = [
            [Code(name), *(cell or "" for cell in cells)]
            for name, *cells in (row.values() for row in self._rows())
        ]
        blocks: list[Block] = [
            Paragraph(
                "The catalogue at ",
                r,
                " = ",
                Code(self.inputs["variance"]),
                ". There is also ",
                Code("hermite(x, n)"),
                ".",
            ),
            Table(["activation", *symbols], rows),
        ]
        return blocks + [
            block for name, entry in self.entries.items() for block in (Heading(name), *entry._formulas())
        ]

    def _record(self) -> dict[str, Any]:
        return {"inputs": self.inputs, "catalogue": [entry._record() for entry in self.entries.values()]}


@dataclass(frozen=True, repr=False)
class CoefficientSweep(Result):
    """Coefficients over a grid of parameter values. A point is its parameters, and its result or failure."""

    inputs: dict[str, Any]
    digits: int
    points: list[tuple[dict[str, Any], Coefficients | str]]

    @property
    def failed(self) -> bool:
        """Whether any point has no result."""
        return any(isinstance(result, str) for _, result in self.points)

    def _params(self, params: dict[str, Any]) -> dict[str, Any]:
        return {name: input_digits(value, self.digits) for name, value in params.items()}

    def _rows(self) -> list[dict[str, Any]]:
        return [
            self._params(p) | ({"failure": k} if isinstance(k, str) else k._rows()[0]) for p, k in self.points
        ]

    def _blocks(self) -> list[Block]:
        symbols = next((list(k._entries) for _, k in self.points if not isinstance(k, str)), list(KAPPAS))
        rows = [
            [
                *self._params(p).values(),
                *(
                    ["failed"] * len(symbols)
                    if isinstance(k, str)
                    else (v or "" for v in k._rows()[0].values())
                ),
            ]
            for p, k in self.points
        ]
        failures = dict.fromkeys(k for _, k in self.points if isinstance(k, str))
        notes = dict.fromkeys(note for _, k in self.points if not isinstance(k, str) for note in k.notes)
        return [
            Paragraph(
                "Coefficients of ",
                Code(self.inputs["activation"]),
                " at ",
                r,
                " = ",
                Code(self.inputs["variance"]),
                ":",
            ),
            Table([*map(parameter, self.points[0][0]), *symbols], rows),
            *map(Paragraph, notes),
            *(Paragraph("Failed: ", Code(failure)) for failure in failures),
        ]

    def _record(self) -> dict[str, Any]:
        nothing = dict.fromkeys(symbol.name for symbol in KAPPAS)
        points = [
            {"params": self._params(p)}
            | (
                nothing | {"failure": k}
                if isinstance(k, str)
                else {a: b for a, b in k._record().items() if a not in ("inputs", "digits")}
            )
            for p, k in self.points
        ]
        return {"inputs": self.inputs, "digits": self.digits, "points": points}

    def plot(self, ax: Any) -> Any:
        """Draw the κ against the swept parameter."""
        points = [
            (p, {"": symbol}, None if isinstance(k, str) else k.values[symbol.name])
            for p, k in self.points
            for symbol in KAPPAS
        ]
        return against_parameter(ax, points, "coefficient")
