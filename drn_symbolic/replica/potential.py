"""What a potential states. Everything else about a learner is derived from it."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Potential:
    """A replica potential, whose stationary point gives the order parameters."""

    name: sp.Symbol
    formula: sp.Expr
    order: tuple[sp.Symbol, ...]  # the overlaps
    conjugate: tuple[sp.Symbol, ...]  # their hatted partners, which are the solver's unknowns
    s: sp.Expr  # the argument of A and B
    error: sp.Expr
    gap: tuple[sp.Symbol, sp.Expr] | None = None  # a positive difference, linear in T, that the formula uses
    identities: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()  # what may be put in to shorten the equations
    loss: sp.Expr | None = None  # ℓ(u), where the formula has an `Envelope`
    recovers: bool = False  # whether noiseless labels reveal the target exactly once α reaches the rank
