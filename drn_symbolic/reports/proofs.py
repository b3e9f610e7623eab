"""What `--prove` claims, in print."""

from collections.abc import Mapping

import sympy as sp

from ..engine.proofs.claims import Enclosure
from ..symbolic.aliases import Json
from ..symbolic.document import Block, Paragraph, Table

VALUES = "Proved in ball arithmetic: each of these lies in its interval."
SOLUTION = (
    "Proved in ball arithmetic: the equations have exactly one solution in the box of their unknowns, and "
    "there the {} lies in its interval. Neither the {} nor the absence of other solutions is claimed."
)
ERROR = SOLUTION.format("error", "replica conjecture")
POINT = SOLUTION.format("potential, like each observable,", "theory behind the potential")


def interval(enclosure: Enclosure) -> dict[str, Json]:
    """Both ends, as text."""
    return {"low": str(enclosure.low), "high": str(enclosure.high)}


def proof_json(enclosure: Enclosure | None, box: Mapping[str, Enclosure] | None = None) -> dict[str, Json]:
    """The JSON fields of a proved value. A value with no enclosure has none."""
    if enclosure is None:
        return {}
    own = {} if box is None else {"box": {name: interval(ends) for name, ends in box.items()}}
    return {"proved": True, "enclosure": interval(enclosure), **own}


def proof_row(enclosure: Enclosure | None, prefix: str = "enclosure") -> dict[str, Json]:
    """The ends of an enclosure, as two columns of a CSV row."""
    return {f"{prefix}_{end}": text for end, text in interval(enclosure).items()} if enclosure else {}


def proof_blocks(enclosures: Mapping[str, Enclosure | None], claim: str = "") -> list[Block]:
    """A table of the intervals, under the claim."""
    rows = [[sp.Symbol(name), *interval(ends).values()] for name, ends in enclosures.items() if ends]
    return [*([Paragraph(claim)] if claim else []), Table(["", "from", "to"], rows)] if rows else []
