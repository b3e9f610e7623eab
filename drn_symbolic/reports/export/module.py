"""A problem or a theory as a standalone Python module: its constants, its equations, and `solve`."""

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import mpmath
import sympy as sp

from ...engine.solving.averages import DEVIATION
from ...engine.solving.model import Model, Setting
from ...engine.statement import Named
from ...engine.system import System
from ...models.spectra.transforms import Transforms
from ...numerics.arithmetic import precision
from ...numerics.certify import bits_for, decimal
from ...numerics.namespaces import to_mpmath
from ...numerics.scope import Scope
from ...symbolic.aliases import Inputs
from ...symbolic.printing import text
from ...symbolic.symbols import B_AT_0, EXCESS, FLOOR, GAIN, RANK, D, K, T, eps_r, m_1, rho, typed_name
from .cases import RECOVERY, SCALE, Cases
from .code import ModulePrinter, function, identifier
from .library import REQUIREMENTS, needed
from .systems import system_code, transform_constants, transforms_code

SPARE_DIGITS = 10  # that mpmath works with, beyond those that it checks
_MEANINGS = {
    rho: "the signal of the shallow equivalent", eps_r: "its noise", T: "rho * m_1 + eps_r", K: "rho / D",
    D: "the product of the weights' variances", m_1: "the mean of the spectrum", RANK: "A(s) as s falls to 0",
    B_AT_0: "B(s) as s falls to 0", FLOOR: "kappa_star**2 of a kernel", GAIN: "kappa1**2 of a kernel",
    EXCESS: "lam less the least one allowed", DEVIATION: "that of the target's constant b_0",
    SCALE: "the order of magnitude of the best lam", RECOVERY: "the alpha from which recovery is exact",
}  # fmt: skip


@dataclass(frozen=True)
class Exported:
    """One problem of a module. `penalty` is None where λ is the best one, or does not apply."""

    inputs: Mapping[str, object]
    model: Model
    penalty: sp.Expr | None


@dataclass(frozen=True)
class Style:
    """The backend, and the digits that mpmath gives."""

    backend: str
    digits: int

    @property
    def bits(self) -> int:
        return bits_for(17) if self.backend == "numpy" else bits_for(self.digits) + 4 * SPARE_DIGITS

    def literal(self, value: mpmath.mpf) -> str:
        return repr(float(value)) if self.backend == "numpy" else decimal(value, self.digits + SPARE_DIGITS)

    def number(self, value: mpmath.mpf) -> str:
        return self.literal(value) if self.backend == "numpy" else f'number("{self.literal(value)}")'

    def quietly(self, body: list[str]) -> list[str]:
        """The statements without numpy's warnings: a search may stray to where the formulas are undefined."""
        quiet = ['with np.errstate(all="ignore"):', *(f"    {line}" for line in body)]
        return quiet if self.backend == "numpy" else body

    def module(
        self, about: str, inputs: Mapping[str, object], parts: list[str], last: Sequence[str] = ()
    ) -> str:
        """A docstring, the inputs, the `parts`, the helpers that they call, and any `last`; all in ASCII."""
        about += f" This needs Python 3.9, {REQUIREMENTS[self.backend]}, or later."
        about = unicodedata.normalize("NFKD", about).encode("ascii", "ignore").decode()
        summary, *rest = (textwrap.fill(paragraph, 88) for paragraph in about.split("\n\n"))
        stated = ", ".join(f"{key}={value!a}" for key, value in inputs.items())
        model = textwrap.wrap(f"The model: {stated}", 88, initial_indent="# ", subsequent_indent="# ")
        opening, helpers = needed([*parts, *last], self.backend)
        opening = [
            re.sub(r"^mp.dps = .*", f"mp.dps = {self.digits + SPARE_DIGITS}", line) for line in opening
        ]
        head = "\n".join([f'"""{summary}', "", *rest, '"""', "", *opening, *model])
        return "\n\n\n".join([head, *parts, *helpers, *last]) + "\n"


def arguments(free: Sequence[sp.Symbol]) -> list[str]:
    """The free symbols as the arguments of `solve`: under their own names, where Python allows it."""
    taken = {
        "alpha",
        "task",
        "constants",
        "one",
        "number",
        "np",
        "at",
        "error_at",
        "p",
        "solutions",
        "equations",
    }
    taken |= {"solve", "str", "len", "sorted", "float", "points"}
    names = map(typed_name, free)
    return [name + ("_" if keyword.iskeyword(name) or name.rstrip("_") in taken else "") for name in names]


def _constants(
    scope: Scope,
    named: Named,
    free: Sequence[sp.Symbol],
    facts: Sequence[sp.Expr],
    style: Style,
    last: str = "",
) -> str:
    """The function for the `named` constants. Each stands as its value, or else as its formula."""
    code, own = ModulePrinter(style.backend), scope.definitions()
    checks = [(v if v.is_nonnegative else -v, ">=") for v in free if v.is_nonnegative or v.is_nonpositive]
    checks += [(e, ">") for e in (*facts, *scope.requirements()) if scope.parameters([e])]
    body = [f"{code(*free)} = {', '.join(f'number({code(v)})' for v in free)}"] if free else []
    wanted = sp.Tuple(
        *(e for e in named.values() if scope.parameters([e])), *(e for e, _ in checks)
    ).free_symbols
    for name, e in reversed(own.items()):
        wanted |= e.free_symbols if name in wanted and scope.parameters([name]) else set()

    def codes(formulas: Named, exact: Sequence[sp.Expr]) -> Iterator[str]:
        for e, real in zip(formulas.values(), scope.known(exact, style.bits), strict=True):
            yield code(e) if real is None else style.number(real.value)

    steps = {name: e for name, e in own.items() if name in wanted}
    exact = [e if e.is_Number else name for name, e in steps.items()]
    body += [f"{code(name)} = {line}" for name, line in zip(steps, codes(steps, exact), strict=True)]
    for e, relation in checks:
        message = f"The formulas need {text(e)} {relation} 0"
        body += [f"if not {code(e)} {relation} 0:", f"    raise ValueError({message!a})"]
    kept = {**named, **{v: v for v in free}}
    entries = [
        f'    "{identifier(name)}": {line},' + (f"  # {_MEANINGS[name]}" if name in _MEANINGS else "")
        for name, line in zip(kept, codes(kept, list(kept.values())), strict=True)
    ]
    body += ["p = {" if last else "return {", *entries, "}", *([last, "return p"] if last else [])]
    return function(f"constants({code(*free)})", "", body)


def _tables(transforms: Transforms, style: Style) -> list[str]:
    """The nodes and the weights of each spectrum that is a table."""
    with precision(style.bits) as ar:
        columns = [
            [map(to_mpmath, column) for column in table.nodes(ar)] for table in transforms.system.tables
        ]
        tables = [[" ".join(map(style.literal, column)) for column in table] for table in columns]
    return [f"TABLES = [list(map(numbers, table)) for table in {tables!r}]"] if tables else []


def _solve(tasks: Sequence[Cases], free: Sequence[sp.Symbol], style: Style) -> str:
    """The function that a user calls. With two tasks, the task is its last argument."""
    names, choice = arguments(free), "error_at"
    signature = ["alpha", *names, *([f'task="{tasks[0].suffix[1:]}"'] if tasks[1:] else [])]
    if tasks[1:]:
        choice = "{" + ", ".join(f'"{each.suffix[1:]}": error_at{each.suffix}' for each in tasks) + "}[task]"
    body = [f"p = constants({', '.join(names)})"]
    if style.backend == "numpy":
        body.append(f'at = np.vectorize(lambda alpha: {choice}(p | {{"alpha": alpha}}), [float])')
        body.append("return at(np.asarray(alpha, float))[()]")
    else:
        again = ", ".join(["one", *names, *["task"] * bool(tasks[1:])])
        body[:0] = [
            'if hasattr(alpha, "__iter__") and not isinstance(alpha, str):',
            f"    return [solve({again}) for one in alpha]",
        ]
        body[-1] = f'return {choice}({body[-1].removeprefix("p = ")} | {{"alpha": number(alpha)}})'
    about = "The test error at alpha, which may be an array."
    return function(f"solve({', '.join(signature)})", about, style.quietly(body))


def module(tasks: Sequence[Exported], style: Style, about: str, facts: Sequence[sp.Expr] = ()) -> str:
    """The source of a module with `solve(alpha)`, for one model and one or two tasks."""
    model, transforms = tasks[0].model, tasks[0].model.student.transforms
    cases = [
        Cases(t.model, t.penalty, f"_{t.inputs['task']}" * bool(tasks[1:]), style.backend) for t in tasks
    ]
    own = [part for each in cases for part in each.source()]
    named = {name: e for each in cases for name, e in each.named.items()}
    named |= {transforms.named(e): e for e in transforms.constants}
    free, last = sorted(model.scope.parameters(named.values()), key=typed_name), ""
    if identifier(B_AT_0) in " ".join(own) and model.scope.parameters(model.inputs):
        given = ModulePrinter(style.backend, from_p=True)(*transform_constants(transforms))
        last = f'p["B_at_0"] = transforms(EPSILON**2, {given})[1]'
    elif identifier(B_AT_0) in " ".join(own):
        with precision(style.bits) as ar:
            named[B_AT_0] = sp.Rational(
                style.literal(to_mpmath(Setting(model, ar, style.bits).constant(B_AT_0)))
            )
    # A constant is kept if the equations or their helpers name it.
    words = set(re.findall(r"\w+", " ".join([*own, last])))
    words |= set(re.findall(r'p\["(\w+)"\]', " ".join(needed(own, style.backend)[1])))
    named = {v: named[v] for v in (rho, eps_r, *named) if v in (rho, eps_r) or identifier(v) in words}
    parts = [
        _constants(model.scope, named, free, facts, style, last),
        *([transforms_code(transforms, ModulePrinter(style.backend))] if "transforms" in words else []),
        *own,
        _solve(cases, free, style),
    ]
    return style.module(
        about, tasks[0].inputs, parts, _tables(transforms, style) if "transforms" in words else []
    )


def potential_module(system: System, inputs: Inputs, style: Style, about: str, count: int | None) -> str:
    """The source of a module whose `solve()` returns the stationary points: `count`, if that is known."""
    reported = {name: e for name, e in system.observables.items() if e is not None}
    formulas = sp.Tuple(
        *reported.values(), *system.definitions.values(), *(e.residual for e in system.equations)
    )
    free = sorted(formulas.free_symbols - {*system.symbols, *system.definitions}, key=str)
    names = ", ".join(arguments(free))
    body = style.quietly([f"points = solutions(equations, constants({names}), {len(system.unknowns)})"])
    if count is not None:
        message = f"This search does not reach all {count} stationary points; drn solve does"
        body += [f"if len(points) < {count}:", f"    raise ArithmeticError({message!r})"]
    keys = ["potential"] if system.potential else [v.name for v in reported if v.name in inputs["unknown"]]
    order = ", reverse=True" * bool(system.statement and system.statement.is_maximised and system.potential)
    body.append(f"return sorted(points, key=lambda point: [point[name] for name in {keys!r}]{order})")
    parts = [
        _constants(Scope(), {}, free, (), style),
        system_code("equations", "The residuals, and what is observed.", system, reported, style.backend),
        function(f"solve({names})", "The stationary points, as dictionaries, the best first.", body),
    ]
    return style.module(about, {key: value for key, value in inputs.items() if value}, parts)
