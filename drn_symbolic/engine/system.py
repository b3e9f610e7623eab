"""A System: the one object from which a theory is printed, solved and exported."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import sympy as sp

from ..symbolic.functions import Sigmoid
from ..symbolic.integrals import Mean
from ..symbolic.symbols import LOG_DET, TRANSFORMS, error, s

Named = Mapping[sp.Symbol, sp.Expr]
AT_INFINITY = "The best λ is infinite; the error is its limit there."


class Unknown(NamedTuple):
    """An unknown, its open interval, and where a search for it starts."""

    symbol: sp.Symbol
    low: sp.Expr = sp.S.Zero
    high: sp.Expr = sp.oo
    start: sp.Expr = sp.S.One

    def at(self, t: sp.Expr) -> sp.Expr:
        """The unknown at a coordinate t that runs over the whole line, and in which a step of 1 is large."""
        if self.low.is_infinite:
            return sp.sinh(t) if self.high.is_infinite else self.high - sp.exp(-t)
        return self.low + (sp.exp(t) if self.high.is_infinite else (self.high - self.low) * Sigmoid(t))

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


class Step(NamedTuple):
    """A derivative of the potential, as it reads once `rule` has been applied."""

    rule: str
    slope: sp.Expr


class Chain(NamedTuple):
    """The steps from the derivative in `variable` to the equation that says it vanishes."""

    variable: sp.Symbol
    steps: tuple[Step, ...]
    equation: Equation


class Sign(NamedTuple):
    """A condition on the parameters: that `quantity` has this `relation` to 0."""

    quantity: sp.Expr
    relation: Literal["<", "<=", "==", ">=", ">"] = "=="

    def admits(self, sign: int) -> bool:
        return "<=>"[sign + 1] in self.relation


class Limit(NamedTuple):
    """Under all the `conditions` one of `systems()` holds: the one with a solution. They are built on use."""

    conditions: tuple[Sign, ...]
    systems: Callable[[], tuple["System", ...]]


@dataclass(frozen=True, eq=False)
class Penalty:
    """What is known of a System's λ, whose best value is the one with the least error."""

    least: sp.Expr  # the least λ allowed
    scale: sp.Expr  # the order of magnitude of the best one
    best: Callable[[], sp.Expr | None]  # its closed form, if it has one
    endless: Mapping[sp.Symbol, sp.Expr | None]  # the observables that are exact or undefined as λ → ∞
    settled: tuple[Limit, ...] = ()  # what holds at the best λ where there is none to look for


@dataclass(frozen=True, eq=False)
class Branching:
    """For a System whose one reduced equation is explicit in α, so that its solutions lie on one curve.

    Of those at one α, the one with the least `free_energy` counts. Two more may lie at the curve's ends.
    """

    scale: sp.Expr  # the order of magnitude of the unknown where the curve may turn
    stuck: "System | None"  # the unknown at 0, which is stable below the α at which the curve starts
    recovered: "tuple[sp.Expr, System] | None"  # the α beyond which the unknown at ∞ is a solution, and that
    is_unique: bool  # α is known to rise all along, so that the curve need not be traced
    stays_stuck: bool = False  # the curve comes down from α = ∞, so that `stuck` is stable at every α


@dataclass(frozen=True, eq=False)
class System:
    """Unknowns, equations for them, and what to report at a solution.

    Every other symbol is a parameter, such as α or ρ. With no unknowns, a System is a closed form. A root at
    which the observable STABILITY is negative does not count.
    """

    unknowns: tuple[Unknown, ...] = ()
    definitions: Named = field(default_factory=dict)  # in order, each from the unknowns and earlier ones
    equations: tuple[Equation, ...] = ()
    observables: Mapping[sp.Symbol, sp.Expr | None] = field(default_factory=dict)  # None: not defined here
    potential: Equation | None = None  # its name and its formula
    stated: sp.Expr | None = None  # the potential that was differentiated, before any rule was applied to it
    glossary: tuple[tuple[str, tuple[Equation, ...]], ...] = ()  # remarks on the functions in that
    legend: tuple[tuple[str, tuple[Equation, ...]], ...] = ()  # the same, for those left in the equations
    written_out: Callable[[sp.Expr], sp.Expr] = sp.S  # puts in what the legend says
    chains: tuple[Chain, ...] = ()
    reduced: "System | None" = None  # the same equations with fewer unknowns, which is what is solved
    printed: "System | None" = None  # for a reduced limit that has a potential of its own: all its equations
    limits: tuple[Limit, ...] = ()  # the first whose conditions hold takes the place of `reduced`
    penalty: Penalty | None = None
    branching: Branching | None = None
    onset: "System | None" = None  # has for an unknown the α at which the observable STABILITY falls to 0
    starts: tuple[tuple[sp.Expr, ...], ...] = ()  # of the roots from these, that with the least ACTION counts
    digits: int = 30  # how many are given unless the user asks
    easier: Named = field(default_factory=dict)  # factors on parameters that make the solution easy to find
    note: str = ""  # for the user, beside a solution
    caveat: str = ""  # for the user, where no solution is found

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The unknowns' symbols."""
        return tuple(unknown.symbol for unknown in self.unknowns)

    @property
    def error(self) -> sp.Expr:
        """The test error, which every learner's System reports."""
        return self.observables[error]

    @property
    def order_parameters(self) -> tuple[sp.Symbol, ...]:
        """The unknowns and definitions that are reported under their own names."""
        return tuple(symbol for symbol in (*self.definitions, *self.symbols) if symbol in self.observables)

    @property
    def cases(self) -> tuple[Limit, ...]:
        """The limits, and last what holds everywhere else."""
        return (*self.limits, Limit((), lambda: (self.reduced or self,)))

    @property
    def has_means(self) -> bool:
        formulas = (*(equation.right for equation in self.equations), *self.observables.values())
        return any(e is not None and e.has(Mean) for e in formulas)

    def needed(self, expressions: Iterable[sp.Expr]) -> dict[sp.Symbol, sp.Expr]:
        """The definitions on which `expressions` depend, in order. The transforms depend on s."""
        symbols = set().union(*(e.free_symbols for e in expressions))
        for name, formula in reversed(list(self.definitions.items())):
            if name in symbols or (name == s and symbols & {*TRANSFORMS, LOG_DET}):
                symbols.add(name)
                symbols |= formula.free_symbols
        return {name: formula for name, formula in self.definitions.items() if name in symbols}

    def given(self, values: Named) -> "System":
        """The System with some parameters put in. A definition that becomes a number is put in too."""
        known, definitions = dict(values), {}
        for name, formula in self.definitions.items():
            definitions[name] = sp.S(formula.xreplace(known))
            if definitions[name].is_Number:
                known[name] = definitions.pop(name)

        def put(e: sp.Expr) -> sp.Expr:
            return sp.S(e.xreplace(known))

        return replace(
            self,
            definitions=definitions,
            equations=tuple(e._replace(left=put(e.left), right=put(e.right)) for e in self.equations),
            starts=tuple(tuple(map(put, start)) for start in self.starts),
            observables={name: None if e is None else put(e) for name, e in self.observables.items()},
        )
