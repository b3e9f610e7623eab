"""A System: the one object from which a theory is printed, solved and exported."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import sympy as sp

from ..symbolic.integrals import Mean
from ..symbolic.symbols import LOG_DET, TRANSFORMS, error, s
from .statement import Equation, Named, Statement, Unknown

AT_INFINITY = "The best λ is infinite; the error is its limit there."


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
    """A special case, such as α = 0 or λ = 0, that applies where all its `conditions` hold.

    `systems()` builds the candidates on first use. At each point, the candidate that has a solution counts.
    """

    conditions: tuple[Sign, ...]
    systems: Callable[[], tuple["System", ...]]


@dataclass(frozen=True, eq=False)
class Penalty:
    """What is known of a System's λ, whose best value is the one with the least error."""

    least: sp.Expr  # the least λ allowed
    scale: sp.Expr  # the order of magnitude of the best one
    best: Callable[[], sp.Expr | None]  # its closed form, if it has one
    at_infinity: Mapping[sp.Symbol, sp.Expr | None]  # the observables that are exact or undefined as λ → ∞
    settled: tuple[Limit, ...] = ()  # what holds at the best λ where there is none to look for


@dataclass(frozen=True, eq=False)
class Branching:
    """The curve of solutions of a System whose one reduced equation can be solved for α.

    Several solutions may share one α, and the one with the least `free_energy` counts. Two closed forms may
    compete with them, one at each end of the curve:

    - `uninformative` has no overlap with the target. It is stable below the α at which the curve starts.
    - `recovered` knows the target exactly. It comes with the α beyond which it is a solution.
    """

    scale: sp.Expr  # the order of magnitude of the unknown where the curve may turn
    uninformative: "System | None"
    recovered: "tuple[sp.Expr, System] | None"
    is_unique: bool  # α is known to rise along the whole curve, so the curve need not be traced
    stays_uninformative: bool = False  # the curve comes down from α = ∞, so no α destabilises that solution


@dataclass(frozen=True, eq=False)
class System:
    """Unknowns, equations for them, and what to report at a solution.

    Every other symbol is a parameter, such as α or ρ. With no unknowns, a System is a closed form. A root at
    which the observable STABILITY is negative does not count.
    """

    # What is stated. Each definition is a formula in the unknowns and in earlier definitions.
    unknowns: tuple[Unknown, ...] = ()
    definitions: Named = field(default_factory=dict)
    equations: tuple[Equation, ...] = ()
    observables: Mapping[sp.Symbol, sp.Expr | None] = field(default_factory=dict)  # None means undefined
    potential: Equation | None = None  # its name and its formula

    # How the equations were derived, for the printer.
    statement: Statement | None = None
    chains: tuple[Chain, ...] = ()  # the steps from the potential to each equation
    printed: "System | None" = None  # all the equations of a reduced limit that has a potential of its own

    # Advice to the solver.
    reduced: "System | None" = None  # the same equations with fewer unknowns, which is what is solved
    limits: tuple[Limit, ...] = ()  # the first whose conditions hold takes the place of `reduced`
    penalty: Penalty | None = None
    branching: Branching | None = None
    onset: "System | None" = None  # its unknown is the α at which the observable STABILITY falls to 0
    starts: tuple[tuple[sp.Expr, ...], ...] = ()  # of the roots from these, that with the least ACTION counts
    homotopy: Named = field(default_factory=dict)  # factors on parameters that make the root easy to find
    digits: int = 30  # how many digits are given unless the user asks

    # What the user is told.
    note: str = ""  # beside a solution
    caveat: str = ""  # where no solution is found

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """The unknowns' symbols."""
        return tuple(unknown.symbol for unknown in self.unknowns)

    def written_out(self, e: sp.Expr) -> sp.Expr:
        """`e` with formulas for the functions that stay abstract in print."""
        return self.statement.written_out(e) if self.statement else e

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

    def inlined(self, e: sp.Expr) -> sp.Expr:
        """`e` with each definition put in."""
        for name, formula in reversed(list(self.definitions.items())):
            e = e.xreplace({name: formula})
        return e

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
