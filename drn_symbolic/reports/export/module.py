"""A problem as a standalone Python module: its constants, its transforms, and each case of its System."""

import keyword
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from ...engine.solving.averages import DEVIATION, closed_average
from ...engine.solving.model import Model, Point, Setting
from ...engine.solving.regimes import Regimes
from ...engine.statement import Named
from ...engine.system import Limit, System
from ...models.spectra.transforms import Transforms
from ...numerics.arithmetic import precision
from ...numerics.certify import bits_for, decimal
from ...numerics.namespaces import to_mpmath
from ...numerics.precise import Precise
from ...numerics.scope import Scope
from ...symbolic.aliases import Inputs
from ...symbolic.functions import Computed
from ...symbolic.printing import text
from ...symbolic.symbols import (
    ACTION,
    B_AT_0,
    EXCESS,
    POWER,
    STABILITY,
    alpha,
    error,
    free_energy,
    lam,
    s,
    typed_name,
)
from .code import code, function, identifier, in_p, listed, runtime, system_code, unpacked

_HEAD = '''"""{about}

This module has no error estimate: compare it with `drn` before you trust it far from these settings.
Its own formulas follow the line that reads MODEL; what stands before that is the same in every module.
"""'''
LEAST, SCALE, RECOVERY = sp.symbols("_least _scale _recovery", real=True)


@dataclass(frozen=True)
class Exported:
    """One problem of a module. `penalty` is None where λ is the best one, or does not apply."""

    inputs: Mapping[str, object]
    model: Model
    penalty: sp.Expr | None


@dataclass(frozen=True)
class Style:
    """The backend, and the digits that mpmath works to."""

    backend: str
    digits: int

    @property
    def bits(self) -> int:
        return bits_for(17) if self.backend == "numpy" else bits_for(self.digits) + 50

    def literal(self, value: object) -> str:
        return decimal(value, 17 if self.backend == "numpy" else self.digits + 15)

    def opening(self, about: str, inputs: Mapping[str, object], is_whole: bool = False) -> list[str]:
        """The docstring, the runtime, and the inputs. All is ASCII, so that no encoding can spoil it."""
        about = unicodedata.normalize("NFKD", about).encode("ascii", "ignore").decode()
        precise = [f"mp.dps = {self.digits} + 15"] if self.backend == "mpmath" else []
        model = "".join(f"    {key!a}: {value!a},\n" for key, value in inputs.items())
        return [
            _HEAD.format(about=about),
            runtime(self.backend, is_whole),
            *precise,
            f"MODEL = {{\n{model}}}",
        ]


def arguments(free: Sequence[sp.Symbol]) -> list[str]:
    """The free symbols as the arguments of `solve`: under their own names, where Python allows it."""
    taken = {"alpha", "task", "constants", "each", "changed", "quietly", "number", "error_at", "p", "at"}
    names = map(typed_name, free)
    return [name + ("_" if keyword.iskeyword(name) or name.rstrip("_") in taken else "") for name in names]


def constants(
    scope: Scope, named: Named, free: Sequence[sp.Symbol], facts: Sequence[sp.Expr], style: Style
) -> str:
    """A function for every named quantity. One that has a value stands as that, beside its formula."""
    own = scope.definitions()
    # At a higher degree the System's ρ is not the target's, and takes its name over.
    added = {name: e for name, e in named.items() if e != name and e != own.get(name)}
    definitions = [*own.items(), *added.items()]
    values = scope.known(
        [*(e if e.is_Number else name for name, e in own.items()), *added.values()], style.bits
    )
    body = [f"{listed(free)} = {', '.join(f'number({code(v)})' for v in free)}"] if free else []
    for (name, e), real in zip(definitions, values, strict=True):
        if real is None or (e.is_Integer and abs(e) < 10**9):
            body.append(f"{code(name)} = {f'number({e})' if real else code(e)}")
        else:
            body.append(
                f'{code(name)} = number("{style.literal(real.value)}")  # {text(e.xreplace(_shown(e)))}'
            )
    signs = [v if v.is_nonnegative else -v for v in free if v.is_nonnegative or v.is_nonpositive]
    for e, relation in [*((e, ">=") for e in signs), *((e, ">") for e in (*facts, *scope.requirements()))]:
        if scope.parameters([e]):
            body += [
                f"if not {code(e)} {relation} 0:",
                f"    raise ValueError({f'The formulas need {text(e)} {relation} 0'!a})",
            ]
    kept = dict.fromkeys(map(identifier, (*named, *free)))
    body.append("return SimpleNamespace(" + "".join(f"\n    {name}={name}," for name in kept) + "\n)")
    return function(f"constants({listed(free)})", "Where each constant of the equations comes from.", body)


def _shown(e: sp.Expr) -> dict[sp.Symbol, sp.Symbol]:
    return {v: sp.Symbol(identifier(v)) for v in e.free_symbols}


def _transforms(transforms: Transforms, style: Style) -> Iterator[str]:
    system = transforms.system
    with precision(style.bits) as ar:
        tables = [
            [" ".join(style.literal(to_mpmath(v)) for v in column) for column in table.nodes(ar)]
            for table in system.tables
        ]
    if tables:
        yield f"TABLES = [[list(map(number, column.split())) for column in table] for table in {tables!r}]"
    ratios = [sp.log(left / right, evaluate=False) for left, right in system.equations]
    a, b, ratios, guesses = transforms.named(
        sp.Tuple(transforms.a, transforms.b, tuple(ratios), tuple(system.guesses.values()))
    )
    body = unpacked([a, b, ratios, guesses], (s, *transforms.unknowns))
    if unknowns := listed(transforms.unknowns):
        residuals = [f"[{unknowns}] = map(exp, logs)", "return [", *(f"    {code(e)}," for e in ratios), "]"]
        starts = ", ".join(f"log({code(guess)})" for guess in guesses)
        body += [
            "",
            function("residuals(*logs)", "", residuals),
            "",
            f"[{unknowns}] = map(exp, newton(residuals, [{starts}]))",
        ]
    body += [f"A = {code(a)}", f"B = {code(b)}", "return A + 0 * s, B + 0 * s"]
    yield function("transforms(p, s)", "A(s), less a kernel's FLOOR / s, and B(s).", body)


class _Printed:
    """The source of one task, and the constants that it needs."""

    def __init__(self, task: Exported, suffix: str) -> None:
        self.regimes = regimes = Regimes(task.model)
        self.suffix, model = suffix, task.model
        self.penalty = regimes.completed([Point(alpha, task.penalty)])[0].lam
        self.named = dict(model.parameters) | dict(
            zip([DEVIATION], map(sp.sqrt, model.random.values()), strict=False)
        )
        self.is_searched = regimes.penalty is not None and self.penalty is None
        self.systems: dict[System, str] = {}
        if self.is_searched:
            assert regimes.penalty is not None
            self.named |= {LEAST: regimes.least, SCALE: model.exact(regimes.penalty.scale)}
        elif self.penalty is not None:
            exact = {lam: self.penalty, EXCESS: self.penalty - regimes.least}
            self.named |= {name: sp.S.Zero if model.scope.is_zero(e) else e for name, e in exact.items()}

    def _name(self, system: System) -> str:
        return self.systems.setdefault(system, f"case_{len(self.systems) + 1}{self.suffix}").upper()

    def _call(self, case: Limit) -> str:
        """What solves one case."""
        regimes, names = self.regimes, ", ".join(map(self._name, case.systems()))
        if (
            regimes.has_branches
            and (branching := regimes.system.branching)
            and regimes.system.reduced in case.systems()
        ):
            uninformative, recovered = (
                self._name(branching.uninformative) if branching.uninformative else "None",
                "None",
            )
            if branching.recovered:
                self.named[RECOVERY] = regimes.model.exact(branching.recovered[0])
                recovered = f"p.alpha >= {in_p(RECOVERY)} and {self._name(branching.recovered[1])}"
            return f"least_free_energy({names}, ({uninformative}, {recovered}), p, {in_p(branching.scale)})"
        is_averaged = regimes.model.random and not closed_average(case.systems()[0], regimes.model.random)
        return f"{'averaged' if is_averaged else 'settle'}([{names}], p, memory)"

    def _choice(self, cases: Sequence[Limit], otherwise: str = "") -> Iterator[str]:
        """Statements that return the error of the first case that holds."""
        for case in cases:
            conditions = self.regimes.open_conditions(case, self.penalty)
            if conditions is None:
                continue
            call = f"return {self._call(case)}"
            if not conditions:
                yield call
                return
            yield f"if {' and '.join(f'{in_p(c.quantity)} {c.relation} 0' for c in conditions)}:"
            yield f"    {call}"
        yield otherwise

    def source(self) -> Iterator[str]:
        regimes, name = self.regimes, f"error_at{self.suffix}"
        choices = [
            function(
                f"{name}(p, memory)",
                "The test error, from the case that holds.",
                self._choice(regimes.system.cases),
            )
        ]
        if self.is_searched and regimes.penalty:
            search = f"return least_error(lambda p: fixed_{name}(p, memory), p)"
            choices = [
                choices[0].replace(f"def {name}", f"def fixed_{name}"),
                function(
                    f"{name}(p, memory)",
                    "The test error at the best lambda.",
                    self._choice(regimes.penalty.settled, search),
                ),
            ]
        for system, own in self.systems.items():
            shown = closed_average(system, regimes.model.random) or system
            about = "The equations, and the error." if system.unknowns else "The error, in closed form."
            names = (error, ACTION, STABILITY, *([free_energy] if regimes.has_branches else []))
            yield system_code(
                own, about, shown, {n: e for n in names if (e := shown.observables.get(n)) is not None}
            )
        yield from choices


def _has_algorithm(e: sp.Expr) -> bool:
    """Whether it needs a function of `algorithms.py`. A `Precise` is printed as its formula."""
    return any(not isinstance(node, Precise) for node in e.atoms(Computed))


def module(tasks: Sequence[Exported], style: Style, about: str, facts: Sequence[sp.Expr] = ()) -> str:
    """The source of a module with `solve(alpha)`. With two tasks, the task is its last argument."""
    model = tasks[0].model
    printed = [_Printed(task, f"_{task.inputs['task']}" if tasks[1:] else "") for task in tasks]
    own = "\n\n\n".join(part for each in printed for part in each.source())
    transforms = model.student.transforms
    named = {name: e for each in printed for name, e in each.named.items()}
    named |= {transforms.named(e): e for e in transforms.constants}
    free = sorted(model.scope.parameters(named.values()), key=typed_name)
    lowest = ""
    if identifier(B_AT_0) in own and model.scope.parameters(model.inputs):
        lowest = f"p.{identifier(B_AT_0)} = transforms(p, p.{identifier(POWER)} * EPSILON**2)[1]"
    elif identifier(B_AT_0) in own:
        with precision(style.bits) as ar:
            value = style.literal(to_mpmath(Setting(model, ar, style.bits).constant(B_AT_0)))
        lowest = f'p.{identifier(B_AT_0)} = number("{value}")  # B(s) as s falls to 0'
    names, choice = arguments(free), "error_at"
    signature = ["alpha", *names]
    if tasks[1:]:
        signature.append(f"task={tasks[0].inputs['task']!r}")
        choice = (
            "{" + ", ".join(f"{each.suffix[1:]!r}: error_at{each.suffix}" for each in printed) + "}[task]"
        )
    check = ["if not number(alpha) >= 0:", '    raise ValueError("alpha must be 0 or more")']
    body = [
        function("at(alpha)", "", [*check, f"return {choice}(changed(p, alpha=number(alpha)), {{}})"]),
        "",
        "with quietly():",
        f"    p = constants({', '.join(names)})",
        *([f"    {lowest}"] if lowest else []),
        "    return each(at, alpha)",
    ]
    systems = [system for each in printed for system in each.systems]
    formulas = [transforms.a, *(equation.right for system in systems for equation in system.equations)]
    parts = [
        *style.opening(about, tasks[0].inputs, any(map(_has_algorithm, formulas))),
        constants(model.scope, named, free, facts, style),
        *_transforms(transforms, style),
        own,
        function(f"solve({', '.join(signature)})", "The test error at alpha, which may be an array.", body),
    ]
    return "\n\n\n".join(parts) + "\n"


def potential_module(system: System, inputs: Inputs, style: Style, about: str, count: int | None) -> str:
    """The source of a module whose `solve()` returns the stationary points: `count`, if that is known."""
    reported = {name: e for name, e in system.observables.items() if e is not None}
    formulas = sp.Tuple(
        *reported.values(), *system.definitions.values(), *(e.residual for e in system.equations)
    )
    free = sorted(formulas.free_symbols - {*system.symbols, *system.definitions}, key=str)
    names = ", ".join(arguments(free))
    body = ["with quietly():", f"    points = stationary_points(EQUATIONS, constants({names}))"]
    key = ["potential"] if system.potential else [v.name for v in reported if v.name in inputs["unknown"]]
    is_maximised = bool(system.statement and system.statement.is_maximised and system.potential)
    body.append(f"points.sort(key=lambda point: [point[name] for name in {key!r}], reverse={is_maximised})")
    if count is not None:
        message = f"This search does not reach all {count} stationary points; drn potential does"
        body += [f"if len(points) < {count}:", f"    raise ArithmeticError({message!r})"]
    body.append("return points")
    parts = [
        *style.opening(about, inputs, _has_algorithm(formulas)),
        constants(Scope(), {}, free, (), style),
        system_code("equations", "The stationarity equations.", system, reported),
        function(f"solve({names})", "The stationary points, as dictionaries, the best first.", body),
    ]
    return "\n\n\n".join(parts) + "\n"
