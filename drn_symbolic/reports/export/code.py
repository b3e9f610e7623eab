"""Formulas as Python source, for single numbers of either backend."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping

import sympy as sp
from sympy.printing.str import StrPrinter

from ...engine.convexity import slope_of
from ...engine.language.proximal import Minimiser, Z
from ...errors import InputError
from ...numerics.layout import marks
from ...numerics.precise import Precise
from ...numerics.staged import Staged
from ...symbolic.functions import STAIRS, Average, Computed, Constant, Round
from ...symbolic.gaussian.kinks import KINKS
from ...symbolic.integrals import Correlation, Crossing, Expectation, Mean
from ...symbolic.printing import terms
from ...symbolic.symbols import lam, u, x, xi
from .library import provided

# The code's names for those of the package's symbols that have none in print.
_NAMES = {
    "lambda": "lam", "_rounding": "EPSILON", "_log_det": "Lambda", "_floor": "kernel_floor",
    "_gain": "kernel_gain", "_power": "feature_variance", "_share": "floor_share", "_least": "least_lam",
    "_scale": "lam_scale",
}  # fmt: skip
_OWN = "p at marks sA sB A2 B2 transforms constants report equations rank excess deviation recovery B_at_0"
_TAKEN = {*_OWN.split(), *_NAMES.values()}


def identifier(symbol: sp.Symbol) -> str:
    """A name of its own for each symbol. One that the module or Python uses gains an underscore."""
    if symbol == Z:
        return "z"
    if symbol == lam or symbol.name.startswith("_"):
        return _NAMES.get(symbol.name, symbol.name[1:])
    stem = symbol.name.rstrip("_")
    is_taken = stem in _TAKEN | provided() or keyword.iskeyword(stem) or hasattr(builtins, stem)
    return symbol.name + "_" * (is_taken or bool(re.fullmatch(r"(mean|chart|part)_?\d*|[A-Z]{2}.*", stem)))


def _switches(f: sp.Expr) -> Iterator[sp.Expr]:
    """The quantities at whose zeros f has a kink."""
    for node in dict.fromkeys(n for n in sp.postorder_traversal(f) if isinstance(n, KINKS) and n.has(x)):
        if isinstance(node, sp.Max | sp.Min | sp.Rel):
            yield from (a - b for i, a in enumerate(node.args) for b in node.args[:i])
        else:
            wave = sp.cos if isinstance(node, Round) else sp.sin
            yield wave(sp.pi * node.args[0]) if isinstance(node, STAIRS) else node.args[0]


def steps_of(means: Iterable[Mean]) -> list[tuple[sp.Expr, sp.Expr]]:
    """The centre and the width of each step in the integrands."""
    found = (mark for mean in means for mark in marks(sp.Tuple(mean.args[0]), mean.variable)[1:])
    return list(dict.fromkeys(found))


class ModulePrinter(StrPrinter):
    """Prints formulas for one backend. It reads each symbol from the dictionary `p`, if it is `from_p`."""

    printmethod = "_exported"  # so that a node's own `_sympystr` is passed over

    def __init__(
        self, backend: str, from_p: bool = False, calls: Mapping[sp.Basic, str] | None = None
    ) -> None:
        """Each of the `calls` is a formula with the code that stands for it."""
        super().__init__()
        self.backend, self._from_p, self.calls = backend, from_p, dict(calls or {})

    def __call__(self, *formulas: sp.Basic) -> str:
        """The formulas with commas between them, spaced as a formatter would."""
        tidy = (ast.unparse(ast.parse(self.doprint(e))) for e in formulas)
        return ", ".join(tidy).replace(" ** ", "**").replace("'", '"')

    def pairs(self, pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> str:
        return f"[{', '.join(f'({self(*pair)})' for pair in pairs)}]"

    def mean(self, mean: Mean, steps: str, chart: str = "") -> str:
        """The call for a mean whose integrand has these `steps`. `chart` is the function for its chart."""
        ends = [
            f"{key}={self(end)}"
            for key, end in zip(("low", "high"), mean.ends, strict=True)
            if not end.is_infinite
        ]
        variables = self(mean.variable) + ", u" * bool(chart)
        arguments = [f"lambda {variables}: {self(mean.args[0])}", chart, steps * (steps != "[]"), *ends]
        return f"mean{'_along' * bool(chart)}({', '.join(filter(None, arguments))})"

    def _as_ordered_terms(self, e: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        return terms(e)

    def _print(self, e: sp.Basic, **settings: object) -> str:
        if not isinstance(e, sp.Basic):
            return str(e)
        if e in self.calls:
            return self.calls[e]
        if isinstance(e, sp.Symbol):
            return f"p['{identifier(e)}']" if self._from_p else identifier(e)
        if isinstance(e, Precise | Constant):
            return f"({self._print(e.value if isinstance(e, Constant) else e.formula)})"
        if isinstance(e, Average):
            j, k, at, index = map(self._print, e.args)
            return f"average(lambda z: z**{j} / (z + {at})**{k}, *TABLES[{int(index) - 1}])"
        if isinstance(e, Expectation | Correlation):
            switches = ", ".join(f"lambda x: {self._print(switch)}" for switch in _switches(e.args[0]))
            return f"{type(e).__name__.lower()}(lambda x: {self.stringify(e.args, ', ')}, [{switches}])"
        if isinstance(e, Crossing):
            steps = self.pairs(marks(sp.Tuple(e.args[0]), xi)[1:])
            return f"sign_change(lambda xi: {self.stringify(e.args, ', ')}, {steps})"
        if isinstance(e, Mean):
            chart = "" if e.chart is None else f"lambda u: ({self(e.chart, e.chart.diff(u))})"
            return self.mean(e, self.pairs(steps_of([e])), chart)
        if isinstance(e, Minimiser):
            return f"minimiser(lambda z: {self(slope_of(e.args[0], Z), *e.args[1:])})"
        if isinstance(e, Staged) and (rows := e.stage.rows):
            formula, symbols, _, variables = e.stage
            term = self._print(formula.xreplace(dict(zip(symbols, e.inputs, strict=True))))
            columns = ", ".join(f"numbers({' '.join(map(str, column))!r})" for column in rows.columns)
            return f"(sum({term} for [{self(*variables)}] in zip({columns})) / {len(rows)})"
        return self._call(e) or super()._print(e, **settings)

    def _call(self, e: sp.Basic) -> str:
        """The code of a function's value; nothing for any other node."""
        name = type(e).__name__
        if isinstance(e, sp.Piecewise):
            cases = (f"{self._print(f)} if {self._print(condition)} else " for f, condition in e.args[:-1])
            return f"({''.join(cases)}{self._print(e.args[-1].expr)})"
        if isinstance(e, sp.And | sp.Or):
            return "(" + f" {name.lower()} ".join(f"({self._print(a)})" for a in e.args) + ")"
        if isinstance(e, sp.Not | sp.ITE):
            return (
                f"(not {self._print(e.args[0])})"
                if isinstance(e, sp.Not)
                else self._print(e.to_nnf(simplify=False))
            )
        if isinstance(e, sp.Rel):
            return f"({self._print(e.lhs)} {e.rel_op} {self._print(e.rhs)})"
        if isinstance(e, sp.Abs | sp.Max | sp.Min):
            return f"{name.lower()}({self.stringify(e.args, ', ')})"
        if not (isinstance(e, sp.Function | Computed) or hasattr(e, "variable")):
            return ""
        if name in provided():
            return f"{name}({self.stringify(e.args, ', ')})"
        if isinstance(e, Computed):
            raise InputError("An exported module needs a spectrum with explicit transforms, such as mp(c).")
        raise InputError(f"An exported module has no {name}. Give each --param a value.")

    def _print_Rational(self, e: sp.Rational) -> str:
        if max(abs(e.p), e.q) >= 2**53:
            return f"number('{e.evalf(17 if self.backend == 'numpy' else 1100)}')"
        if e.q == 1 or self.backend == "numpy":
            return str(e)
        return f"{'-' * (e.p < 0)}number({abs(e.p)})/{e.q}"

    _print_Integer = _print_Rational

    def _print_Exp1(self, e: sp.Expr) -> str:
        return "exp(1)"

    def _print_Infinity(self, e: sp.Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, e: sp.Expr) -> str:
        return "-inf"


def wrapped(statement: str, room: int = 84) -> str:
    """A statement that ends in a call, with the arguments on a line of their own if it is too long."""
    head, bracket, rest = statement.partition("(")
    arguments, _, tail = rest.rpartition(")")
    return statement if len(statement) <= room else f"{head}{bracket}\n    {arguments}\n){tail}"


def function(head: str, about: str, body: Iterable[str]) -> str:
    """A definition, from statements that may each have several lines."""
    lines = "\n".join([f'"""{about}"""', *body] if about else body).splitlines()
    return "\n".join([f"def {head}:", *(f"    {line}" if line else "" for line in lines)])
