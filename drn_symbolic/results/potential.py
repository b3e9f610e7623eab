"""The stationary points of a typed potential."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import sympy as sp

from ..engine.proofs.claims import prove_point
from ..engine.roots.domain import require_finite_means, require_real
from ..engine.roots.equations import IsolatedRoot, SquareSystem
from ..engine.roots.finder import RootList, find_roots, square_system, values_at
from ..engine.system import System
from ..engine.typed import POTENTIAL
from ..numerics.balls import NoProof
from ..numerics.certify import bits_for, decimal
from ..numerics.digits import certified
from ..symbolic.aliases import Mpf
from .solutions import SolutionRecord

SHOWN_DOUBTS = 5
NO_DIGITS = (
    "A value that is left out is undefined there, or cannot be told from 0 though no rule shows that it is "
    "exactly 0."
)


class Search(NamedTuple):
    """The search at one value of each parameter: its `points`, lowest potential first, or why it failed."""

    points: tuple[SolutionRecord, ...] = ()
    complete: bool = False  # it is proved that there is no other point
    notes: tuple[str, ...] = ()
    failure: str | None = None
    params: Mapping[str, Mpf] = {}


def _point(
    system: System, square: SquareSystem, root: IsolatedRoot, digits: int, prove: bool
) -> SolutionRecord:
    formulas = {name: e for name, e in system.observables.items() if e is not None}
    require_finite_means(square, list(formulas.values()), root.point, bits_for(digits))
    reals = values_at(root, square, formulas, bits_for(digits))
    values = {name: certified(real and real.value, digits) for name, real in reals.items()}
    point = SolutionRecord(
        unknowns={v.name: values[v] for v in system.symbols},
        quantities={POTENTIAL.name: values[POTENTIAL]},
        observables={
            name.name: value for name, value in values.items() if name not in (POTENTIAL, *system.symbols)
        },
        error_estimate=max(real.error for real in reals.values() if real),
        multiple=root.is_multiple,
    )
    if not prove:
        return point
    if root.is_multiple:
        raise NoProof(f"the root at {square.describe(root.point)} is multiple, so no box around it contracts")
    known = {name: value for name, value in values.items() if value is not None}
    proof = prove_point(system, known, digits, square.lost_bits(root.point))
    named = zip(known, proof.enclosures, strict=True)
    enclosures = {name.name: ends for name, ends in named if name not in system.symbols}
    return replace(point, enclosures=enclosures, box=proof.box)


def _summary(found: RootList, has_means: bool) -> list[str]:
    """What the search found, and how far it can be trusted to have found everything."""
    size = len(found.roots)
    count = {0: "no stationary point", 1: "one stationary point"}.get(size, f"{size} stationary points")
    if found.is_complete:
        return [f"The list is complete: ball arithmetic proves that the box has {count} strictly inside it."]
    reason = "the equations hold a mean" if has_means else "ball arithmetic could not decide all of the box"
    notes = [
        f"The search found {count} strictly inside the box. The list may not be complete, since {reason}."
    ]
    if found.doubts:
        places = "; ".join(found.doubts[:SHOWN_DOUBTS]) + (
            "; and elsewhere" if found.doubts[SHOWN_DOUBTS:] else ""
        )
        notes.append(
            f"The equations very nearly hold at {places}, but no root inside the box could be shown there."
        )
    return notes


def free_parameters(system: System) -> list[str]:
    """The names of the symbols that need a value before a System can be solved."""
    ends = (end for unknown in system.unknowns for end in (unknown.low, unknown.high))
    return sorted(map(str, sp.Tuple(*system.observables.values(), *ends).free_symbols - set(system.symbols)))


def search(system: System, params: dict[str, Mpf], digits: int, prove: bool) -> Search:
    """The points at which the gradient of a System's potential vanishes, strictly inside its box."""
    require_real(square := square_system(system))
    found = find_roots(square)
    points = [replace(_point(system, square, root, digits, prove), params=params) for root in found.roots]
    # Mirror images have the same potential, and keep one order whatever its last bits are.
    points.sort(key=lambda point: [Decimal(decimal(point.potential or 0, digits)), *point.unknowns.values()])
    lacks_digits = any(
        value is None for point in points for value in (point.potential, *point.observables.values())
    )
    notes = (*_summary(found, square.has_means), *([NO_DIGITS] if lacks_digits else []))
    return Search(tuple(points), found.is_complete, notes, None, params)
