"""A problem's equations as a standalone Python module, printed from the objects that the solver uses."""

import pprint
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.printing.pycode import PythonCodePrinter

from ..notation.functions import A, B, Constant, Mean, Phi, Ramp, phi
from ..notation.symbols import error, lam, s, u, xi
from ..numerics.certify import decimal
from ..replica.potentials import MAX_MARGIN
from ..replica.reduction import A0, A1, B0, B1, FLOOR, eliminated, is_algebraic, overlaps, stable_error
from ..replica.stationarity import FixedPoint, stationarity
from ..solving.model import Model
from ..spectra.transforms import Transforms
from . import python_parts as parts
from .document import CONJECTURE

_NAMES = {A0: "A", B0: "B", A1: "sA", B1: "sB", lam: "lam", FLOOR: "FLOOR / s"}


@dataclass(frozen=True)
class Export:
    """One task of a module. Each shortcut is a condition on α, as code, and the constant error under it."""

    inputs: dict[str, Any]
    model: Model
    shortcuts: list[tuple[str, sp.Expr]]
    peak: sp.Expr
    penalty: str  # "given", "optimal" or "none"


class _Printer(PythonCodePrinter):
    def _print(self, e: Any, **kwargs: Any) -> str:
        if isinstance(e, sp.Symbol):
            return _NAMES.get(e, e.name.lstrip("_"))
        if isinstance(e, sp.Function):
            return f"{type(e).__name__}({', '.join(map(self._print, e.args))})"
        if isinstance(e, sp.Rational) and e.q != 1:
            return f"(number({e.p})/{e.q})"
        return "inf" if e == sp.oo else super()._print(e, **kwargs)


def _code(e: sp.Expr) -> str:
    return _Printer({"fully_qualified_modules": False}).doprint(e)


def _function(name: str, arguments: Sequence[Any], about: str, body: Sequence[str]) -> str:
    head = f"def {name}({', '.join(a if isinstance(a, str) else _code(a) for a in arguments)}):"
    return "\n    ".join([head, f'"""{about}"""', *body])


def _formulas(transforms: Transforms) -> sp.Tuple:
    """The ratios that are 1 at the root, the guesses for it, A and B."""
    system = transforms.system
    ratios = [left / right for left, right in system.equations]
    guesses = sp.Tuple(*system.guesses.values())
    return transforms.named(sp.Tuple(sp.Tuple(*ratios), guesses, transforms.a, transforms.b))


def closed_forms(transforms: Transforms) -> dict[sp.Expr, sp.Symbol]:
    """Names for the constants inside A and B that need special functions, which a module does not import."""
    names: dict[sp.Expr, sp.Symbol] = {}
    for node in (walk := sp.preorder_traversal(_formulas(transforms))):
        if node.is_number and node.has(sp.Function, Constant):
            names.setdefault(node, sp.Symbol(f"C{len(names) + 1}"))
            walk.skip()
    return names


def _transforms(transforms: Transforms) -> str:
    ratios, guesses, a, b = _formulas(transforms).xreplace(closed_forms(transforms))
    body = []
    if unknowns := ", ".join(map(_code, transforms.unknowns)):
        body += [f"def residuals({unknowns}):", "    return ["]
        body += [f"        log({_code(ratio)})," for ratio in ratios]
        body += ["    ]", "", f"[{unknowns}] = newton(residuals, [{', '.join(map(_code, guesses))}])"]
    body += [f"A = {_code(a)}", f"B = {_code(b)}", "return A + 0 * s, B + 0 * s"]
    return _function("transforms", [s], "A(s), less a kernel's FLOOR / s, and B(s).", body)


def _expectations(fixed: FixedPoint, means: list[Mean]) -> Iterator[str]:
    every = sp.Tuple(*means)
    width = 1 / sp.sqrt(1 + sp.Add(*{f.args[0].diff(xi) ** 2 for f in every.atoms(Phi, phi)}))
    if fixed.xi_of_u is None:
        yield from ("def integrands(xi):", "    weight = phi(xi)")
    else:
        yield from (
            "def integrands(u):",
            f"    xi = {_code(fixed.xi_of_u)}",
            f"    weight = phi(xi) * {_code(fixed.xi_of_u.diff(u))}",
        )
    yield "    return ["
    yield from (f"        weight * {_code(mean.args[0])}," for mean in means)
    yield from ("    ]", "")
    if fixed.xi_of_u is not None:
        yield "u = 0  # becomes the point where xi = 0"
        yield f"while abs(xi := {_code(fixed.xi_of_u)}) > {_code(width)} / 10:"
        yield f"    u -= xi / ({_code(fixed.xi_of_u.diff(u))})"
        reach = f"REACH * {_code(1 / fixed.xi_of_u.as_independent(u)[0])}"
        yield f"edges = [u - {reach}, u, u + {reach}]"
    elif kinks := {_code(-f.args[0].subs(xi, 0) / f.args[0].diff(xi)) for f in every.atoms(Ramp)}:
        yield f"edges = [-REACH, 0, min(REACH, {kinks.pop()})]"
    else:
        yield f"edges = [side * REACH * {_code(width)} for side in (-1, 0, 1)]"
    yield f"[{', '.join(f'E{i}' for i in range(len(means)))}] = integrate(integrands, edges)"


def _step(name: str, fixed: FixedPoint, model: Model) -> str:
    potential = fixed.potential
    values, has_penalty = overlaps(fixed, model.zeros), potential.s.has(lam)
    body = [f"s = {_code(potential.s)}"]
    if any(rhs.has(A(1, s), B(1, s)) for _, rhs in fixed.equations):
        body.append(
            "A, B, sA, sB = transforms_with_slopes(s)" + " if s else (RANK, B_AT_0, 0, 0)" * has_penalty
        )
    else:
        body.append("A, B = transforms(s)")
    body += [f"{symbol} = {_code(e)}" for symbol, e in values.items() if symbol != error]
    sides = sp.Tuple(*(rhs for symbol, rhs in fixed.equations if symbol in potential.conjugate))
    if means := list(sp.ordered(sides.atoms(Mean))):
        body += ["", *_expectations(fixed, means)]
    sides = sides.xreplace({mean: sp.Symbol(f"E{i}") for i, mean in enumerate(means)})
    body += [f"return {_code(stable_error(fixed))}, [", *(f"    {_code(side)}," for side in sides), "]"]
    arguments = ["alpha", *potential.conjugate, *[lam] * has_penalty]
    return _function(
        name, arguments, "One pass through the equations: the test error, and the new conjugates.", body
    )


def _task(export: Export, suffix: str, backend: str) -> Iterator[str]:
    fixed, model = export.model.fixed, export.model
    if fixed.has_expectations:
        yield from (parts.NORMAL, parts.INTEGRALS[backend])
    call = {"none": "error_at{}(alpha)", "given": "error_at{}(alpha, LAMBDA)"}.get(export.penalty)
    if is_algebraic(fixed):
        about = "The test error, with every order parameter eliminated."
        yield _function(
            f"error{suffix}", ["alpha", A0, B0, A1, B1], about, [f"return {_code(eliminated(fixed)[error])}"]
        )
        yield from (parts.SLOPES, parts.RIDGE.format(suffix=suffix, peak=_code(export.peak)))
    elif export.penalty == "none":
        yield from (
            _step(f"step{suffix}", fixed, model),
            parts.FIXED_POINT,
            parts.BAYES.format(suffix=suffix),
        )
    else:
        yield from (parts.SLOPES, _step("step", fixed, model), parts.FIXED_POINT, parts.PATH)
        yield from (parts.RAMP, _step("margin_step", stationarity(MAX_MARGIN), model), parts.UNPENALISED)
    if call is None:
        yield parts.MINIMUM
        call = "least_error(lambda lam: error_at{}(alpha, lam), LEAST_LAMBDA)"
    body = ["alpha = number(alpha)", "if not alpha >= 0:", '    raise ValueError("alpha must be 0 or more")']
    body += [
        line
        for condition, value in export.shortcuts
        for line in (f"if {condition}:", f"    return {_code(value)}")
    ]
    about = f"The test error in {export.inputs['task']}."
    yield _function(f"solve{suffix}", ["alpha"], about, [*body, f"return {call.format(suffix)}"])


def module(
    exports: Sequence[Export], constants: dict[str, Any], tables: list[Any], backend: str, digits: int
) -> str:
    """The source of a module with `solve(alpha)`. With two tasks, the task is its second argument."""
    shown = 17 if backend == "numpy" else digits + 15

    def literal(value: Any) -> str:
        return repr(value) if isinstance(value, bool) else f'number("{decimal(value, shown)}")'

    source = [parts.HEAD.format(conjecture=CONJECTURE) + parts.PRELUDES[backend].format(digits=digits)]
    source.append(f"MODEL = {pprint.pformat(exports[0].inputs, sort_dicts=False)}")
    source.append("\n".join(f"{name} = {literal(value)}" for name, value in constants.items()))
    if tables:
        rows = [[" ".join(decimal(v, shown) for v in column) for column in table] for table in tables]
        source += [
            f"TABLES = [[list(map(number, column.split())) for column in table] for table in {rows!r}]",
            parts.AVERAGES[backend],
        ]
    source += [parts.NEWTON, _transforms(exports[0].model.student.transforms)]
    suffixes = [f"_{export.inputs['task']}" if exports[1:] else "" for export in exports]
    for export, suffix in zip(exports, suffixes, strict=True):
        source += _task(export, suffix, backend)
    if exports[1:]:
        choices = ", ".join(f'"{suffix[1:]}": solve{suffix}' for suffix in suffixes)
        source.append(
            _function(
                "solve",
                ["alpha", f'task="{suffixes[0][1:]}"'],
                "The test error.",
                [f"return {{{choices}}}[task](alpha)"],
            )
        )
    return "\n\n\n".join(dict.fromkeys(part.strip() for part in source)).replace("\n    \n", "\n\n") + "\n"
