"""The stationary points of a typed potential."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import sympy as sp

from ..engine.proofs.claims import prove_point
from ..engine.roots.domain import require_finite_means, require_real
from ..engine.roots.equations import IsolatedRoot, SquareSystem
from ..engine.roots.finder import RootList, find_roots, values_at
from ..engine.roots.flattening import concrete, flattened, moves, straightened
from ..engine.statement import POTENTIAL, Named, Unknown
from ..engine.system import System
from ..numerics.arithmetic import Array, precision
from ..numerics.balls import NoProof
from ..numerics.certify import Real, bits_for, decimal
from ..numerics.digits import certified
from ..numerics.normal import means
from ..symbolic.aliases import Mpf
from ..symbolic.integrals import LawMean, Mean
from .solutions import NO_DIGITS, SolutionRecord

SHOWN_DOUBTS = 5


class Search(NamedTuple):
    """The search at one value of each parameter: its `points`, lowest potential first, or why it failed."""

    points: tuple[SolutionRecord, ...] = ()
    complete: bool = False  # it is proved that there is no other point
    notes: tuple[str, ...] = ()
    failure: str | None = None
    params: Mapping[str, Mpf] = {}


def _require_finite_means(system: System, at: Mapping[sp.Symbol, Real | None], bits: int) -> None:
    """Refuse a mean that has no value where the unknowns and the definitions have these values."""
    known = {
        name: real.value
        for name, real in at.items()
        if real and name in (*system.symbols, *system.definitions)
    }
    formulas = [e for e in (*system.observables.values(), *system.definitions.values()) if e is not None]
    formulas += [] if system.potential else [equation.residual for equation in system.equations]
    formulas = [e for e in formulas if e.free_symbols <= known.keys()]
    with precision(max([bits, *(value.bc for value in known.values())])) as ar:
        point = ar.array(list(known.values()))
    require_finite_means(SquareSystem(tuple(Unknown(v, -sp.oo) for v in known), ()), formulas, point, bits)


def _point(
    system: System, square: SquareSystem, formulas: Named, root: IsolatedRoot, digits: int, prove: bool
) -> SolutionRecord:
    """The record of one root. `formulas` are the observables and definitions, in the square's unknowns."""
    plain = [e for name, e in formulas.items() if name not in system.definitions]
    require_finite_means(
        square, [*plain, *([] if system.potential else square.residuals)], root.point, bits_for(digits)
    )
    reals = dict(values_at(root, square, formulas, bits_for(digits)))
    if sp.Tuple(*system.definitions.values()).has(Mean):
        _require_finite_means(system, reals, bits_for(digits))
    reals = {name: reals[name] for name in system.observables}
    values = {name: certified(real and real.value, digits) for name, real in reals.items()}
    point = SolutionRecord(
        unknowns={v.name: values[v] for v in system.symbols},
        quantities={POTENTIAL.name: values[POTENTIAL]} if system.potential else {},
        observables={v.name: value for v, value in values.items() if v not in (POTENTIAL, *system.symbols)},
        error_estimate=max((real.error for real in reals.values() if real), default=None),
        multiple=root.is_multiple,
    )
    if not prove:
        return point
    if root.is_multiple:
        raise NoProof(f"the root at {square.describe(root.point)} is multiple, so no box around it contracts")
    known = {name: value for name, value in values.items() if value is not None}
    if not known.keys() >= {*system.symbols}:
        raise NoProof("an unknown cannot be told from 0")
    # The box of the proof is far smaller than the distance from an end that moves.
    wide = tuple(Unknown(v.symbol, -sp.oo) if moves(v) else v for v in system.unknowns)
    proof = prove_point(replace(system, unknowns=wide), known, digits, square.lost_bits(root.point))
    named = zip(known, proof.enclosures, strict=True)
    enclosures = {name.name: ends for name, ends in named if name not in system.symbols}
    return replace(point, enclosures=enclosures or proof.box, box=proof.box)


def _summary(found: RootList, noun: str, has_means: bool) -> list[str]:
    """What the search found, and how far it can be trusted to have found everything."""
    size = len(found.roots)
    count = {0: f"no {noun}", 1: f"one {noun}"}.get(size, f"{size} {noun}s")
    if found.is_complete:
        return [f"The list is complete: ball arithmetic proves that the box has {count} strictly inside it."]
    if found.is_from_start:
        return [
            f"This {noun} was reached from the start. The rest of the box was not searched, since the "
            "equations hold double integrals; leave out the start to search it."
        ]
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
    sides = (equation.residual for equation in system.equations)
    symbols = sp.Tuple(*system.observables.values(), *system.definitions.values(), *ends, *sides).free_symbols
    hidden = system.statement.hidden_parameters if system.statement else ()
    return sorted(set(map(str, {*symbols, *hidden} - {*system.symbols, *system.definitions})))


def _starts(system: System, box: SquareSystem, square: SquareSystem, originals: Named) -> list[Array]:
    """The user's start in the square's unknowns. An unknown that it leaves out starts in the middle."""
    if not (system.statement and (start := system.statement.start)):
        return []
    values: dict[sp.Symbol, sp.Expr] = {}
    for stated, own in zip(box.unknowns, square.unknowns, strict=True):
        formula = originals.get(stated.symbol, own.symbol).xreplace(values)
        if stated.symbol in start:
            values[own.symbol] = (start[stated.symbol] - formula.subs(own.symbol, 0)) / formula.diff(
                own.symbol
            )
        else:
            values[own.symbol] = own.at(sp.S.Zero)
    with precision(128) as ar:
        point = ar.array(means(tuple(values.values()))(ar, {}))
        return [point] if (square.room(point) > 0).all() else []


def search(system: System, params: dict[str, Mpf], digits: int, prove: bool) -> Search:
    """The solutions of a System's equations strictly inside its box, the best first."""
    named = (
        {name: name for name in system.definitions}
        if sp.Tuple(*system.definitions.values()).has(Mean, LawMean)
        else {}
    )
    box, formulas = flattened(replace(system, observables={**system.observables, **named}))
    square, originals = straightened(box)
    formulas = {name: e.xreplace(originals) for name, e in formulas.items()}
    require_real(square)
    found = find_roots(square, _starts(system, box, square, originals))
    if widths := tuple((v.high - v.low).xreplace(originals) for v in box.unknowns if v.symbol in originals):
        with precision(128) as ar:  # where its ends have passed each other, the box is empty
            found = found._replace(
                roots=[r for r in found.roots if (square.evaluate(widths, r.point[None], ar) > 0).all()]
            )
    written = concrete(system)
    points = [
        replace(_point(written, square, formulas, root, digits, prove), params=params) for root in found.roots
    ]

    def rank(point: SolutionRecord) -> Decimal:
        rounded = Decimal(decimal(point.potential or 0, digits))
        return rounded.copy_negate() if system.statement and system.statement.is_maximised else rounded

    # Mirror images have the same potential, and keep one order whatever its last bits are.
    points.sort(key=lambda p: [rank(p), *(v or 0 for v in p.unknowns.values())])
    lacks_digits = any(value is None for point in points for value in point.values.values())
    noun = "stationary point" if system.potential else "solution"
    notes = (*_summary(found, noun, square.has_means), *([NO_DIGITS] if lacks_digits else []))
    return Search(tuple(points), found.is_complete, notes, None, params)
