"""Formulas and Systems as Python source."""

import ast
import builtins
import functools
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources

import sympy as sp

from ...engine.convexity import slope_of
from ...engine.language.proximal import Minimiser, Z
from ...engine.statement import Named
from ...engine.system import System
from ...errors import InputError
from ...numerics.lambdify import CodePrinter
from ...numerics.layout import marks
from ...numerics.precise import Precise
from ...numerics.staged import Staged
from ...symbolic.displays import Abstract
from ...symbolic.functions import STAIRS, Average, Computed, Round, outermost
from ...symbolic.gaussian.kinks import KINKS
from ...symbolic.integrals import Bound, Correlation, Crossing, Expectation, Mean
from ...symbolic.symbols import A1, A2, B1, B2, LOG_DET, ROUNDING, TRANSFORMS, eta, lam, s, u, x, xi

BACKENDS = ("numpy", "mpmath")


@functools.cache
def runtime(backend: str, is_whole: bool = True) -> str:
    """The source of the backend and of the runtime, as one module without a docstring."""
    parts = []
    for file in (f"with_{backend}.py", "runtime.py", *(["algorithms.py"] if is_whole else [])):
        source = resources.files(__package__).joinpath(file).read_text("ascii")
        body, lines = ast.parse(source).body, source.splitlines()
        for node in reversed([body[0], *(n for n in body if isinstance(n, ast.ImportFrom) and n.level)]):
            del lines[node.lineno - 1 : node.end_lineno]
        parts.append("\n".join(lines).strip())
    return "\n\n\n".join(parts)


@functools.cache
def _provided() -> frozenset[str]:
    """The names that a module has before any formula is printed."""
    nodes = [node for backend in BACKENDS for node in ast.parse(runtime(backend)).body]
    names = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    names |= {
        a.asname or a.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for a in node.names
    }
    targets = (target for node in nodes if isinstance(node, ast.Assign) for target in node.targets)
    return frozenset(
        names | {n.id for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)}
    )


def identifier(symbol: sp.Symbol) -> str:
    """A name of its own for each symbol. One that the module or Python uses gains an underscore."""
    if symbol == Z:
        return "_z"
    if symbol in (lam, ROUNDING):
        return "lam" if symbol == lam else "EPSILON"
    if symbol.name.startswith("_"):
        return symbol.name[1:] if symbol in TRANSFORMS else symbol.name[1:].upper()
    own = {"p", "lam", "sA", "sB", "A2", "B2", "transforms", "constants", "report"}
    stem = symbol.name.rstrip("_")
    is_taken = stem in own | _provided() or keyword.iskeyword(stem) or hasattr(builtins, stem)
    return symbol.name + (
        "_" if is_taken or bool(re.fullmatch("[A-Z]{2}.*|E[0-9]+|B_AT_0|case_.*", stem)) else ""
    )


class _Printer(CodePrinter):
    def _print(self, e: sp.Basic, **kwargs: object) -> str:
        if isinstance(e, sp.Symbol):
            return identifier(e)
        if isinstance(e, Precise):
            return f"({self._print(e.formula)})"
        if isinstance(e, Average):
            j, k, at, index = map(self._print, e.args)
            return f"dot(lambda z: z**{j} / (z + {at})**{k}, *TABLES[{index} - 1])"
        if isinstance(e, Expectation | Correlation):
            f, *rest = map(self._print, e.args)
            switches = "".join(f"lambda x: {self._print(switch)}, " for switch in _switches(e.args[0]))
            return f"{type(e).__name__.lower()}(lambda x: {f}, {', '.join(rest)}, [{switches[:-2]}])"
        if isinstance(e, Crossing):
            steps = "".join(f"({listed(step)}), " for step in marks(sp.Tuple(e.args[0]), xi)[1:])
            return f"sign_change(lambda xi: {self._print(e.args[0])}, {e.args[1]}, [{steps[:-2]}])"
        if isinstance(e, Mean):  # one inside another, which takes a single value of the outer variable
            call = f"{_pass([e])}[0]"
            return f"pointwise(lambda xi: {call})(xi)" if xi in e.free_symbols else call
        if isinstance(e, Minimiser):
            return f"minimiser(lambda {code(Z)}: {listed((slope_of(e.args[0], Z), *e.args[1:]))})"
        if isinstance(e, Staged) and (rows := e.stage.rows):
            formula, symbols, _, variables = e.stage
            formula = formula.xreplace(dict(zip(symbols, e.inputs, strict=True)))
            columns = ", ".join(
                f"list(map(number, {' '.join(map(str, column))!r}.split()))" for column in rows.columns
            )
            return f"(sum({self._print(formula)} for [{listed(variables)}] in zip({columns})) / {len(rows)})"
        if isinstance(e, Computed) and type(e).__name__ in _provided():
            return f"{type(e).__name__}({listed(e.args)})"
        if isinstance(e, Computed):
            raise InputError("An exported module needs a spectrum with explicit transforms, such as mp(c).")
        is_call = isinstance(e, sp.Function | sp.Max | sp.Min) and not isinstance(e, sp.Abs | sp.Piecewise)
        if (is_call and type(e).__name__ not in _provided()) or hasattr(e, "variable"):
            raise InputError(f"An exported module has no {type(e).__name__}. Give each --param a value.")
        return super()._print(e, **kwargs)

    def _print_Rational(self, e: sp.Rational) -> str:
        return f"(number({e.p})/{e.q})" if max(abs(e.p), e.q) < 2**53 else f'number("{e.evalf(1100)}")'

    _print_Half = _print_Rational

    def _print_Integer(self, e: sp.Integer) -> str:
        return str(e.p) if abs(e.p) < 2**53 else self._print_Rational(e)

    def _print_Pi(self, e: sp.Expr) -> str:
        return "pi"

    def _print_Infinity(self, e: sp.Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, e: sp.Expr) -> str:
        return "-inf"

    def _print_Pow(self, e: sp.Pow, rational: bool = False) -> str:
        if e.exp.is_Rational and e.exp < 0:
            return f"1/{self.parenthesize(sp.Pow(e.base, -e.exp), 55)}"
        if e.exp.is_Integer:
            return f"{self.parenthesize(e.base, 60)}**{e.exp}"
        return super()._print_Pow(e)


def code(e: sp.Basic) -> str:
    """One formula."""
    return _Printer().doprint(e)


def listed(expressions: Iterable[sp.Basic]) -> str:
    return ", ".join(map(code, expressions))


def _switches(f: sp.Expr) -> Iterator[sp.Expr]:
    """The quantities at whose zeros f has a kink."""
    for node in dict.fromkeys(n for n in sp.postorder_traversal(f) if isinstance(n, KINKS) and n.has(x)):
        if isinstance(node, sp.Max | sp.Min | sp.Rel):
            yield from (a - b for i, a in enumerate(node.args) for b in node.args[:i])
        else:
            wave = sp.cos if isinstance(node, Round) else sp.sin
            yield wave(sp.pi * node.args[0]) if isinstance(node, STAIRS) else node.args[0]


def _pass(nodes: Sequence[Mean]) -> str:
    """A call that gives the list of some means over the same range."""
    first, integrands = nodes[0], sp.Tuple(*(node.args[0] for node in nodes))
    variables = [first.variable] if first.chart is None else [first.variable, u]
    arguments = [f"lambda {listed(variables)}: [{listed(integrands)}]"]
    arguments += [] if first.is_whole else [listed(first.ends)]
    if steps := marks(integrands, first.variable)[1:]:
        arguments.append(f"marks=[{', '.join(f'({listed(step)})' for step in steps)}]")
    if first.chart is not None:
        arguments.append(f"chart=lambda u: ({listed([first.chart, first.chart.diff(u)])})")
    call = ", ".join(arguments)
    return f"mean({call})" if len(call) < 80 else "mean(\n" + "".join(f"    {a},\n" for a in arguments) + ")"


def _with_means(expressions: Sequence[sp.Expr]) -> tuple[list[str], list[sp.Expr]]:
    """Statements that work out the means in `expressions`, and those with names for them."""
    groups: dict[tuple[sp.Basic, ...], list[Mean]] = {}
    for node in dict.fromkeys(node for e in expressions for node in outermost(e, Mean)):
        groups.setdefault(node.args[1:], []).append(node)
    names = {node: sp.Symbol(f"_E{i}") for i, node in enumerate(n for g in groups.values() for n in g)}
    lines = [f"[{listed(names[node] for node in nodes)}] = {_pass(nodes)}" for nodes in groups.values()]
    return lines, [e.xreplace(names) for e in expressions]


def function(head: str, about: str, body: Iterable[str]) -> str:
    """A definition, from statements that may each have several lines."""
    lines = "\n".join([f'"""{about}"""', *body] if about else body).splitlines()
    return "\n".join([f"def {head}:", *(f"    {line}" if line else "" for line in lines)])


def unpacked(expressions: Iterable[sp.Basic], own: Iterable[sp.Symbol] = ()) -> list[str]:
    """A statement that takes from `p` the symbols of `expressions`, but for the function's `own`."""
    names = sorted(map(identifier, sp.Tuple(*expressions).free_symbols - {*own}))
    return [f"{', '.join(names)} = {', '.join(f'p.{name}' for name in names)}"] if names else []


def in_p(e: sp.Expr) -> str:
    """A short formula that reads its symbols from `p`."""
    return _InP().doprint(e)


class _InP(_Printer):
    def _print(self, e: sp.Basic, **kwargs: object) -> str:
        return f"p.{identifier(e)}" if isinstance(e, sp.Symbol) else super()._print(e, **kwargs)


def _abbreviated(body: list[str], system: System) -> list[str]:
    """The statements with a small function for each named formula in ξ that is the argument of a call."""
    for name, e in system.statement.abbreviations.items() if system.statement else ():
        variables, is_plain = (
            listed(v for v in (xi, eta) if v in e.free_symbols),
            not e.has(Abstract, Bound, sp.Dummy),
        )
        if variables and is_plain and any((argument := f"({code(e)})") in line for line in body):
            own = function(f"{code(name)}({variables})", "", [f"return {code(e)}"])
            body = [own, "", *(line.replace(argument, f"({code(name)}({variables}))") for line in body)]
    return body


def system_code(name: str, about: str, system: System, reported: Named) -> str:
    """The equations as a function `name`, and a runtime System whose name is that in capitals."""
    residuals = [equation.residual for equation in system.equations]
    definitions = system.needed([*residuals, *reported.values()])
    everything = sp.Tuple(*residuals, *reported.values(), *definitions.values())
    body = unpacked(everything, (*system.symbols, *definitions, *TRANSFORMS, LOG_DET, ROUNDING))
    transforms = "A, B = transforms(p, s)"
    if everything.has(A1, B1):
        transforms = "A, B, sA, sB = with_slopes(transforms, p, s)"
    elif everything.has(A2, B2):
        transforms = "A, B, A2, B2 = with_sums(transforms, p, s)"
    for symbol in (*system.symbols, *definitions):
        body += [f"{code(symbol)} = {code(definitions[symbol])}"] if symbol in definitions else []
        body += [transforms] if symbol == s and everything.has(*TRANSFORMS) else []
    lines, values = _with_means(list(reported.values()))
    lines += [f"{code(LOG_DET)} = log_det(transforms, p, s)"] if everything.has(LOG_DET) else []
    pairs = ", ".join(f"{key.name!r}: {code(value)}" for key, value in zip(reported, values, strict=True))
    body += ["", function("report()", "", [*lines, f"return {{{pairs}}}"]), ""]
    lines, values = _with_means(residuals)
    body += [
        *lines,
        "return [" + "".join(f"\n    {code(e)}," for e in values) + ("\n" if values else "") + "], report",
    ]
    body = _abbreviated(body, system)
    arguments = [name]
    if system.unknowns:
        arguments.append(f"[{', '.join(f'({listed(v[1:3])})' for v in system.unknowns)}]")
    if system.unknowns and system.potential is None:  # a typed one is searched from many starts
        arguments.append(
            f"start=lambda p: [{', '.join(in_p(v.coordinate(v.start)) for v in system.unknowns)}]"
        )
    if system.starts:
        starts = (zip(system.unknowns, own, strict=True) for own in system.starts[::2])
        rows = "".join(f"        [{', '.join(in_p(v.coordinate(e)) for v, e in own)}],\n" for own in starts)
        arguments[-1] = f"starts=lambda p: [\n{rows}    ]"
    if system.homotopy:
        factors = (f"{identifier(key)!r}: {in_p(factor)}" for key, factor in system.homotopy.items())
        arguments.append(f"homotopy=lambda p: {{{', '.join(factors)}}}")
    call = "".join(f"\n    {argument}," for argument in arguments) + "\n" if system.unknowns else name
    head = f"{name}({', '.join(['p', *map(code, system.symbols)])})"
    return f"{function(head, about, body)}\n\n\n{name.upper()} = System({call})"
