"""Coefficients in rows: for the whole catalogue, or over a grid of parameter values."""

from dataclasses import dataclass

import sympy as sp

from ..symbolic.aliases import Axes, Inputs, Json, Mpf
from ..symbolic.document import Block, Code, Heading, Paragraph, Table
from ..symbolic.symbols import gain, parameter, r
from .coefficients import (
    KAPPAS,
    Coefficients,
    adjustments,
    coefficients_json,
    coefficients_row,
    enclosures_row,
    formula_blocks,
)
from .plots import against_longest
from .proofs import VALUES, proof_blocks
from .result import Result, inputs_digits

SweptCoefficients = tuple[
    dict[str, Mpf], Coefficients | str
]  # the parameters, and the result or why it failed


def _adjusted(inputs: Inputs) -> str:
    return f", {changes}" if (changes := adjustments(inputs)) else ""


def _symbols(k: Coefficients) -> list[sp.Symbol]:
    return list(k._found.entries)


@dataclass(frozen=True, repr=False)
class Catalogue(Result):
    """The coefficients of every named activation."""

    inputs: Inputs
    entries: dict[str, Coefficients]

    def _rows(self) -> list[dict[str, Json]]:
        return [
            {"activation": name, **coefficients_row(entry), **enclosures_row(entry)}
            for name, entry in self.entries.items()
        ]

    def _blocks(self) -> list[Block]:
        symbols = _symbols(next(iter(self.entries.values())))
        rows = [
            [Code(name), *(cell or "" for cell in coefficients_row(entry).values())]
            for name, entry in self.entries.items()
        ]
        blocks: list[Block] = [
            Paragraph(
                "The catalogue at ",
                r,
                " = ",
                Code(self.inputs["variance"]),
                _adjusted(next(iter(self.entries.values())).inputs) + ". There is also ",
                Code("hermite(x, n)"),
                ".",
            ),
            Table(["activation", *symbols], rows),
        ]
        return blocks + [
            block
            for name, entry in self.entries.items()
            for block in (Heading(name), *formula_blocks(entry), *proof_blocks(entry.enclosures, VALUES))
        ]

    def _record(self) -> dict[str, Json]:
        return {
            "catalogue": [coefficients_json(entry) for entry in self.entries.values()],
        }


@dataclass(frozen=True, repr=False)
class CoefficientSweep(Result):
    """Coefficients over a grid of parameter values."""

    inputs: Inputs
    digits: int
    points: list[SweptCoefficients]

    @property
    def failed(self) -> bool:
        """Whether any point has no result."""
        return any(isinstance(result, str) for _, result in self.points)

    @property
    def _columns(self) -> list[sp.Symbol]:
        return next((_symbols(k) for _, k in self.points if not isinstance(k, str)), [*KAPPAS, gain])

    def _rows(self) -> list[dict[str, Json]]:
        taken = {symbol.name for symbol in self._columns}  # a parameter may be called gain, too
        return [
            {name + "_" * (name in taken): text for name, text in inputs_digits(p, self.digits).items()}
            | ({"failure": k} if isinstance(k, str) else coefficients_row(k) | enclosures_row(k))
            for p, k in self.points
        ]

    def _blocks(self) -> list[Block]:
        symbols = self._columns
        rows = [
            [
                *inputs_digits(p, self.digits).values(),
                *(
                    ["failed"] * len(symbols)
                    if isinstance(k, str)
                    else (v or "" for v in coefficients_row(k).values())
                ),
            ]
            for p, k in self.points
        ]
        failures = dict.fromkeys(k for _, k in self.points if isinstance(k, str))
        notes = dict.fromkeys(note for _, k in self.points if not isinstance(k, str) for note in k.notes)
        if any(not isinstance(k, str) and k.enclosures for _, k in self.points):
            notes[
                "Each value is proved, in ball arithmetic. The JSON and CSV formats have the intervals."
            ] = None
        return [
            Paragraph(
                "Coefficients of ",
                Code(self.inputs["activation"]),
                " at ",
                r,
                " = ",
                Code(self.inputs["variance"]),
                _adjusted(self.inputs) + ":",
            ),
            Table([*map(parameter, self.points[0][0]), *symbols], rows),
            *map(Paragraph, notes),
            *(Paragraph("Failed: ", Code(failure)) for failure in failures),
        ]

    def _record(self) -> dict[str, Json]:
        nothing = dict.fromkeys(symbol.name for symbol in (*KAPPAS, gain))
        points = [
            {"params": inputs_digits(p, self.digits)}
            | (
                nothing | {"failure": k}
                if isinstance(k, str)
                else {a: b for a, b in coefficients_json(k).items() if a not in ("inputs", "digits")}
            )
            for p, k in self.points
        ]
        return {"points": points}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the κ against the swept parameter."""
        points = [
            (
                {parameter(name): value for name, value in p.items()},
                symbol,
                None if isinstance(k, str) else k.values[symbol.name],
            )
            for p, k in self.points
            for symbol in KAPPAS
        ]
        return against_longest(ax, points, "coefficient")
