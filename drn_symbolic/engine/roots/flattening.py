"""From a System to the bare formulas that the root finder and the continuation take."""

from dataclasses import replace

import sympy as sp

from ...numerics.staged import staged
from ...symbolic.functions import Computed, outermost
from ...symbolic.integrals import Mean
from ..statement import POTENTIAL, Named, Unknown
from ..system import System
from .equations import SquareSystem

LONG = 30  # operations; longer constants are not put in, since a chain of them would grow exponentially


def concrete(system: System) -> System:
    """The System with its laws, envelopes and transforms written out. Its definitions keep their names."""
    write = system.written_out
    return replace(
        system,
        unknowns=tuple(v._replace(low=write(v.low), high=write(v.high)) for v in system.unknowns),
        definitions={name: write(e) for name, e in system.definitions.items()},
        equations=tuple(e._replace(left=write(e.left), right=write(e.right)) for e in system.equations),
        observables={name: None if e is None else write(e) for name, e in system.observables.items()},
    )


def flattened(system: System) -> tuple[SquareSystem, Named]:
    """The equations and the observables in the unknowns and the free parameters alone.

    Each definition is put in. One that holds a mean stays a node of its own inside another mean, whose ξ is
    not the same.
    """
    system = concrete(system)
    outside: dict[sp.Symbol, sp.Expr] = {}
    inside: dict[sp.Symbol, sp.Expr] = {}

    def put(e: sp.Expr) -> sp.Expr:
        means = {mean: mean.func(*sp.Tuple(*mean.args).xreplace(inside)) for mean in outermost(e, Mean)}
        return sp.S(e.xreplace({**outside, **means}))

    for name, formula in system.definitions.items():
        e = put(formula)
        is_apart = not e.free_symbols and (e.has(Mean) or sp.count_ops(e) > LONG)
        outside[name] = staged(e) if is_apart else e
        inside[name] = staged(e) if is_apart or e.has(Mean) else e
    observables = {name: put(e) for name, e in system.observables.items() if e is not None}
    unknowns = tuple(v._replace(low=put(v.low), high=put(v.high)) for v in system.unknowns)
    residuals = tuple(put(equation.right - equation.left) for equation in system.equations)
    return SquareSystem(unknowns, residuals, observables.get(POTENTIAL, sp.S.Zero)), observables


def at_values(system: SquareSystem, values: Named) -> SquareSystem:
    """The system with these formulas in place of some symbols."""
    unknowns = tuple(Unknown(v.symbol, *sp.Tuple(v.low, v.high).xreplace(values)) for v in system.unknowns)
    potential, *residuals = sp.Tuple(system.potential, *system.residuals).xreplace(values)
    return SquareSystem(unknowns, tuple(residuals), potential)


def moves(unknown: Unknown) -> bool:
    """Whether an end holds a symbol; or a mean, which is too dear at the many bits that an end needs."""
    ends = sp.Tuple(unknown.low, unknown.high)
    return bool(ends.free_symbols or ends.has(Mean, Computed))


def shares(unknowns: tuple[Unknown, ...]) -> tuple[tuple[Unknown, ...], Named]:
    """Unknowns with numbers for ends, and the given unknowns as formulas in those.

    An unknown whose ends move becomes low + (high − low)·share, or its distance from its one finite end.
    """
    fixed, originals = [], dict[sp.Symbol, sp.Expr]()
    for unknown in unknowns:
        low, high = sp.Tuple(unknown.low, unknown.high).xreplace(originals)
        if moves(Unknown(unknown.symbol, low, high)):
            share = sp.Symbol(f"{unknown.symbol}_share", positive=True)
            is_finite = not (low.is_infinite or high.is_infinite)
            originals[unknown.symbol] = (
                high - share if low.is_infinite else low + share * (high - low if is_finite else 1)
            )
            unknown = Unknown(share, high=sp.S.One if is_finite else sp.oo)
        fixed.append(unknown)
    return tuple(fixed), originals


def straightened(system: SquareSystem) -> tuple[SquareSystem, Named]:
    """The system in a box whose ends are numbers, and its own unknowns as formulas in the new ones."""
    unknowns, originals = shares(system.unknowns)
    return (replace(at_values(system, originals), unknowns=unknowns) if originals else system), originals
