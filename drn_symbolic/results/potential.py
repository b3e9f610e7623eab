"""The stationary points of a typed potential."""

from dataclasses import dataclass, field, replace
from decimal import Decimal

import sympy as sp

from ..errors import InputError
from ..notation.aliases import Inputs, Mpf
from ..numerics.certify import bits_for, decimal
from ..numerics.digits import certified
from ..proofs.claims import Enclosure, prove_point
from ..solving.search import search
from ..systems.system import System
from ..theories.typed import POTENTIAL

SEARCHED = (
    "Newton's method was started from {} points spread over the box, and found {} strictly inside it. "
    "One that none of the starts leads to would be missed."
)


@dataclass(frozen=True)
class StationaryPoint:
    """One solution. Numbers are mpmath's."""

    unknowns: dict[str, Mpf]
    potential: Mpf
    observables: dict[str, Mpf]
    error_estimate: Mpf  # the largest of those of its numbers
    enclosures: dict[str, Enclosure] = field(default_factory=dict)  # of the potential and the observables
    box: dict[str, Enclosure] | None = None  # which holds exactly one solution

    @property
    def enclosure(self) -> Enclosure | None:
        """That of the potential, if a proof was asked for."""
        return self.enclosures.get(POTENTIAL.name)

    @property
    def proved(self) -> bool:
        return bool(self.enclosures)


@dataclass(frozen=True, repr=False, eq=False)
class PotentialRecord:
    """`points` is None while a symbol has no value."""

    inputs: Inputs
    digits: int
    points: tuple[StationaryPoint, ...] | None
    notes: tuple[str, ...]


def stationary_points(
    system: System, digits: int, prove: bool
) -> tuple[tuple[StationaryPoint, ...] | None, tuple[str, ...]]:
    """The points, lowest potential first, and notes on the search."""
    everything = sp.Tuple(
        *system.observables.values(), *(end for v in system.unknowns for end in (v.low, v.high))
    )
    if free := sorted(map(str, everything.free_symbols - set(system.symbols))):
        note = f"For the solutions, give {', '.join(free)} a value with --param."
        if prove:
            raise InputError(f"A proof is of a solution. {note}")
        return None, (note,)
    found = search(system, POTENTIAL, bits_for(digits))
    values = [{name: certified(real.value, digits) for name, real in reals.items()} for reals in found.points]
    points = [
        StationaryPoint(
            {v.name: own[v] for v in system.symbols},
            own[POTENTIAL],
            {name.name: own[name] for name in list(system.observables)[1 + len(system.unknowns) :]},
            max(real.error for real in reals.values()),
        )
        for own, reals in zip(values, found.points, strict=True)
    ]
    for i, own in enumerate(values if prove else ()):
        proof = prove_point(system, own, digits)
        named = zip(system.observables, proof.enclosures, strict=True)
        enclosures = {name.name: ends for name, ends in named if name not in system.symbols}
        points[i] = replace(points[i], enclosures=enclosures, box=proof.box)
    # Mirror images have the same potential, and keep one order whatever its last bits are.
    points.sort(key=lambda point: (Decimal(decimal(point.potential, digits)), *point.unknowns.values()))
    count = {0: "no stationary point", 1: "one stationary point"}.get(
        len(points), f"{len(points)} stationary points"
    )
    return tuple(points), (SEARCHED.format(found.starts, count),)
