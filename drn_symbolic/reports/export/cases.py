"""The code that picks the case of a System that holds at some α, and calls for its solution."""

import textwrap
from collections.abc import Iterator, Sequence

import sympy as sp

from ...engine.solving.averages import DEVIATION, closed_average
from ...engine.solving.model import Model, Point
from ...engine.solving.regimes import Regimes
from ...engine.system import Limit, System
from ...symbolic.integrals import Bound
from ...symbolic.symbols import (
    ACTION,
    EXCESS,
    GAIN,
    POWER,
    RANK,
    SCARCITY,
    STABILITY,
    TRANSFORMS,
    D,
    K,
    alpha,
    error,
    free_energy,
    lam,
    m_1,
    rho,
)
from .code import ModulePrinter, function, identifier, wrapped
from .systems import system_code

LEAST, SCALE, RECOVERY = sp.symbols("_least _scale _recovery", real=True)


class Cases:
    """The functions of one task, whose names end in `suffix`; and the constants that they may need."""

    def __init__(self, model: Model, penalty: sp.Expr | None, suffix: str, backend: str) -> None:
        self.regimes = regimes = Regimes(model)
        self.suffix, self._backend, self._printer = suffix, backend, ModulePrinter(backend, from_p=True)
        self._penalty = regimes.completed([Point(alpha, penalty)])[0].lam
        self._systems: dict[System, str] = {}
        self.named = dict(model.parameters) | dict(
            zip([DEVIATION], map(sp.sqrt, model.random.values()), strict=False)
        )
        # As in print, a constant of 1 has no name.
        self._known = {
            v: e for v, e in model.parameters.items() if e == 1 and v in (D, m_1, POWER, RANK, GAIN)
        }
        self._known |= {K: rho} if D in self._known and model.parameters[K] != 1 else {}
        if self._penalty is not None:
            exact = {lam: self._penalty, EXCESS: self._penalty - regimes.least}
            self.named |= {name: sp.S.Zero if model.scope.is_zero(e) else e for name, e in exact.items()}
        elif regimes.penalty:
            self.named |= {LEAST: regimes.least, SCALE: model.exact(regimes.penalty.scale)}

    def _in_p(self, *formulas: sp.Basic) -> str:
        """Formulas that read their constants from the dictionary p."""
        return self._printer(*(sp.S(e).xreplace(self._known) for e in formulas))

    def _name(self, system: System) -> str:
        is_regular = system is self.regimes.system.cases[-1].systems()[0]
        stem = "equations" if is_regular else f"limit_{len(self._systems) + 1}"
        return self._systems.setdefault(system, stem + self.suffix)

    def _solution(self, system: System) -> str:
        """The call that solves one System."""

        def start(values: Sequence[sp.Expr]) -> str:
            first, *others = (v.coordinate(e) for v, e in zip(system.unknowns, values, strict=True))
            if set(others) == {first}:
                return f"[{self._in_p(first)}] * {len(values)}"
            return f"[{self._in_p(first, *others)}]"

        name = self._name(system)
        if not system.unknowns:
            return f"{name}([], **p)[1]()"
        if system.starts:
            starts = "".join(f"    {start(values)},\n" for values in system.starts[::2])
            return f"least_action({name}, p, [\n{starts}])"
        factors = (f"{identifier(v)}={self._in_p(e)}" for v, e in system.homotopy.items())
        arguments = ", ".join([name, "p", start([v.start for v in system.unknowns]), *factors])
        return f"{'followed' if system.homotopy else 'solution'}({arguments})"

    def _returned(self, case: Limit) -> str:
        """The statement that returns the error in one case."""
        regimes, systems, branching = self.regimes, case.systems(), self.regimes.system.branching
        closed = closed_average(systems[0], regimes.model.random)
        first, is_averaged = closed or systems[0], regimes.model.random and not closed
        formula = first.inlined(first.error)
        if regimes.has_branches and branching and regimes.system.reduced in systems:
            ends = [self._name(branching.uninformative) if branching.uninformative else "None"]
            if branching.recovered:
                self.named[RECOVERY] = regimes.model.exact(branching.recovered[0])
                ends.append(f"{self._in_p(alpha >= RECOVERY)} and {self._name(branching.recovered[1])}")
            given = [self._name(first), "p", self._in_p(branching.scale), *ends]
            call = f"least_free_energy({', '.join(given)})"
        elif not (first.unknowns or systems[1:] or is_averaged or formula.has(Bound, *TRANSFORMS)):
            return f"return {self._in_p(formula)}"
        else:
            calls = [self._solution(system) for system in (first, *systems[1:])]
            call = (
                f"first_stable({', '.join(f'lambda: {each}' for each in calls)})" if calls[1:] else calls[0]
            )
            call = f"averaged(lambda p: {call}, p)" if is_averaged else call
        statement = f'return {call}["error"]'
        return statement if "\n" in call or call.endswith("()") else wrapped(statement)

    def _choice(self, cases: Sequence[Limit], otherwise: str = "") -> Iterator[str]:
        """Statements that return the error of the first case that holds."""
        for case in cases:
            conditions = self.regimes.open_conditions(case, self._penalty)
            if conditions is None:
                continue
            if not conditions:
                yield self._returned(case)
                return
            tests = (
                'p["alpha"] == inf' if e == SCARCITY else f"{self._in_p(e)} {relation} 0"
                for e, relation in conditions
            )
            yield from (f"if {' and '.join(tests)}:", textwrap.indent(self._returned(case), "    "))
        yield otherwise

    def source(self) -> list[str]:
        """A function for each System, and `error_at`, which chooses among them."""
        regimes, name = self.regimes, f"error_at{self.suffix}"
        check = ['if not p["alpha"] >= 0:', '    raise ValueError("alpha must be 0 or more")']
        cases = list(self._choice(regimes.system.cases))
        choices = [function(f"{name}(p)", "", [*check, *cases])]
        if regimes.penalty and self._penalty is None:
            best = self._choice(regimes.penalty.settled, f"return least_error(fixed_{name}, p)")
            choices = [function(f"fixed_{name}(p)", "", cases), function(f"{name}(p)", "", [*check, *best])]
        names = (error, ACTION, STABILITY, *([free_energy] if regimes.has_branches else []))
        functions = []
        for whole, own in sorted(self._systems.items(), key=lambda pair: pair[1]):
            system, transforms = whole.given(self._known), regimes.model.student.transforms
            about = "The residuals of the fixed-point equations, and the error." * own.startswith("equations")
            reported = {key: e for key in names if (e := system.observables.get(key)) is not None}
            functions.append(system_code(own, about, system, reported, self._backend, transforms))
        return [*functions, *choices]
