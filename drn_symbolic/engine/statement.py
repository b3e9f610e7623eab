"""A Statement: a theory as a theorist writes it, in sympy. Every theory makes one, whoever wrote it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from ..symbolic.document import Paragraph
from ..symbolic.functions import Sigmoid

POTENTIAL = sp.Symbol("potential")  # the observable that is the potential's value
Named = Mapping[sp.Symbol, sp.Expr]
Rule = tuple[str, Callable[[sp.Expr], sp.Expr]]  # a name for the steps, and a rewriting that keeps the value


class Unknown(NamedTuple):
    """An unknown, its open interval, and where a search for it starts."""

    symbol: sp.Symbol
    low: sp.Expr = sp.S.Zero
    high: sp.Expr = sp.oo
    start: sp.Expr = sp.S.One

    def at(self, t: sp.Expr) -> sp.Expr:
        """The unknown as a function of a coordinate t that runs over the whole line.

        Newton's method works in t, and so cannot leave the interval. The map is low + eᵗ on a half-line,
        low + (high − low)/(1 + e⁻ᵗ) on a finite interval, and sinh t on the whole line.

        >>> Unknown(sp.Symbol("q")).at(sp.Symbol("t"))
        exp(t)
        """
        if self.low.is_infinite:
            return sp.sinh(t) if self.high.is_infinite else self.high - sp.exp(-t)
        return self.low + (sp.exp(t) if self.high.is_infinite else (self.high - self.low) * Sigmoid(t))

    @property
    def stretch(self) -> sp.Expr:
        """The slope of `at`, as a function of the unknown."""
        t = sp.Dummy(real=True)
        return self.at(t).diff(t).subs(t, self.coordinate(self.symbol))

    def coordinate(self, value: sp.Expr) -> sp.Expr:
        """The inverse of `at`."""
        if self.low.is_infinite:
            return sp.asinh(value) if self.high.is_infinite else -sp.log(self.high - value)
        return sp.log((value - self.low) / (1 if self.high.is_infinite else self.high - value))


class Equation(NamedTuple):
    """left = right. Where both sides are positive it is best solved `in_logs`."""

    left: sp.Expr
    right: sp.Expr
    in_logs: bool = False

    @property
    def residual(self) -> sp.Expr:
        return sp.log(self.right / self.left, evaluate=False) if self.in_logs else self.right - self.left


Remark = tuple[Paragraph, tuple[Equation, ...]]  # some words, and the formulas that follow them


@dataclass(frozen=True, eq=False)
class Statement:
    """A potential, which is stationary in its unknowns at the theory's solutions; or else `equations`.

    Every symbol that is neither an unknown nor a definition is a parameter. `stationarity.derived` makes the
    System.
    """

    potential: Equation | None  # its name and its formula
    unknowns: Sequence[Unknown]
    definitions: Named = field(default_factory=dict)  # formulas in the unknowns, which keep their names
    observables: Mapping[sp.Symbol, sp.Expr | None] = field(default_factory=dict)  # None means undefined
    equations: tuple[Equation, ...] = ()
    is_maximised: bool = False  # whether the best solution has the largest potential, and not the least
    condition: Equation | None = None  # a search for transitions looks only for where this holds
    start: Named = field(default_factory=dict)  # values of the unknowns from which to search first
    # The interval in which the potential is real, for an unknown whose own interval is wider.
    box: Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]] = field(default_factory=dict)
    abbreviations: Named = field(default_factory=dict)  # names for print alone, of formulas that are put in

    # A potential may hold abstract functions, such as a Moreau envelope, which are differentiated as they
    # stand. Rules then make them concrete.
    rules: Sequence[Rule] = ()  # applied after Stein's lemma
    early_rules: Sequence[Rule] = ()  # applied before the lemma, and again after it, since it differentiates
    identities: Named = field(default_factory=dict)  # put in to shorten the equations
    glossary: Sequence[Remark] = ()  # the facts that the steps rest on
    legend: Sequence[Remark] = ()  # clauses that follow "where", and define the abstract functions
    written_out: Callable[[sp.Expr], sp.Expr] = sp.S  # replaces the functions that the rules leave
    hidden_parameters: Collection[sp.Symbol] = ()  # those that only `written_out` brings in
    paths: Sequence[str] = ()  # the files that it reads
