"""Named quantities and the transforms A and B, which many documents show."""

import sympy as sp

from ..models.spectra.transforms import Transforms
from ..results.target import Definitions
from ..symbolic.aliases import Json
from ..symbolic.document import Block, Formula, Formulas, Paragraph, listed
from ..symbolic.functions import A, B
from ..symbolic.printing import formula
from ..symbolic.symbols import s
from .result import digits_of


def transform_blocks(transforms: Transforms, floor: sp.Expr = sp.S.Zero) -> list[Block]:
    """A and B, with the equations for their unknowns."""
    blocks: list[Block] = [
        Formulas([Formula(A(0, s), transforms.a + floor / s), Formula(B(0, s), transforms.b)])
    ]
    if transforms.unknowns:
        lines = [Formula(*sides) for sides in transforms.system.equations]
        blocks += [
            Paragraph("Here ", *listed(transforms.unknowns), " is the positive solution of"),
            Formulas(lines),
        ]
    if transforms.system.tables:
        blocks.append(
            Paragraph("The numbered μ are the files and densities of the spectrum, in the order written.")
        )
    return blocks


def transform_record(transforms: Transforms, floor: sp.Expr = sp.S.Zero) -> dict[str, Json]:
    """A and B, with the equations for their unknowns, for JSON."""
    return {
        "A": formula(transforms.a + floor / s),
        "B": formula(transforms.b),
        "unknowns": [unknown.name for unknown in transforms.unknowns],
        "equations": [
            {"lhs": formula(left), "rhs": formula(right)} for left, right in transforms.system.equations
        ],
    }


def definition_records(definitions: Definitions, digits: int) -> list[dict[str, Json]]:
    """Named quantities for JSON."""
    return [
        {"name": name.name, "formula": None if f is None else formula(f), "value": digits_of(value, digits)}
        for name, f, value in definitions
    ]


def definition_lines(definitions: Definitions, digits: int) -> list[Formula]:
    """Named quantities for a display. A value that would only repeat a short fraction is left out."""
    return [
        Formula(
            name,
            f,
            None
            if f is not None and f.is_Rational and max(abs(f.p), f.q) < 10**4
            else digits_of(value, digits),
        )
        for name, f, value in definitions
    ]
