"""sympy expressions as functions that run in any `Arithmetic`."""

import functools
import itertools
import types
from collections.abc import Callable, Sequence

import sympy as sp
from sympy.printing.pycode import PythonCodePrinter

from ..errors import InputError
from ..symbolic.functions import Computed, Special, outermost
from ..symbolic.integrals import Bound
from .arithmetic import Arithmetic, Number, float64
from .steps import settled

_AR = sp.Symbol("_ar")
with float64() as _ar:
    KNOWN = frozenset(_ar.functions) | {"ReErfc", "ImErfc", "Abs", "Piecewise", "Exact"}


class Apart(sp.Function):
    """Apart(k) is k, printed in brackets so that it is computed before it meets an array of nodes."""

    is_real = True


def hoisted(e: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """`e` with the constants of each sum and product gathered, so that they cost nothing at each node.

    >>> a, b, t = sp.symbols("a b t")
    >>> hoisted(sp.exp(a * t**2 / 2 - b * t**2), t)
    exp(t**2*Apart(a/2 - b))
    """
    if not e.has(variable):
        return e
    if e.is_Pow or isinstance(e, sp.exp | sp.log | Special):
        return e.func(*(hoisted(arg, variable) for arg in e.args))
    if not (e.is_Add or e.is_Mul):
        return e
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(e):
        k, shape = term.as_independent(variable, as_Add=False)
        coefficients[shape] = coefficients.get(shape, 0) + k
    terms = (
        sp.Mul(k if k.is_Atom else Apart(k), *(hoisted(f, variable) for f in sp.Mul.make_args(shape)))
        for shape, k in coefficients.items()
    )
    return sp.Add(*terms)


class CodePrinter(PythonCodePrinter):
    """A printer of code with no Python float, and with no function that would silently work in 17 digits."""

    def _print(self, e: sp.Basic, **kwargs: object) -> str:
        name = type(e).__name__
        if isinstance(e, Apart):
            return f"({self._print(e.args[0])})"
        if isinstance(e, sp.Function | sp.Max | sp.Min) and name not in ("Piecewise", "Abs"):
            if name not in KNOWN and not name.startswith("_computed"):
                raise InputError(f"There is no high-precision rule for the function {name}; write it out.")
            # The theory's own functions do arithmetic on their arguments, and int/int would be a float.
            arguments = (
                f"number({self._print(a)})" if a.is_Integer and isinstance(e, Special) else self._print(a)
                for a in e.args
            )
            return f"{name}({', '.join(arguments)})"
        if name == "Constant":
            return self._print(e.value)
        return super()._print(e, **kwargs)

    def _print_Integer(self, e: sp.Integer) -> str:
        return str(e.p) if abs(e.p) < 2**53 else f"number({hex(e.p)})"

    def _print_Rational(self, e: sp.Rational) -> str:
        return f"(number({hex(e.p)})/{hex(e.q)})"

    _print_Half = _print_Rational

    def _print_Pi(self, e: sp.Expr) -> str:
        return "pi()"

    def _print_Exp1(self, e: sp.Expr) -> str:
        return "exp(1)"

    def _print_EulerGamma(self, e: sp.Expr) -> str:
        return "(-digamma(1))"

    def _print_Infinity(self, e: sp.Expr) -> str:
        return "number('inf')"

    def _print_NegativeInfinity(self, e: sp.Expr) -> str:
        return "number('-inf')"

    def _print_NaN(self, e: sp.Expr) -> str:
        return "number('nan')"

    _print_ComplexInfinity = _print_ImaginaryUnit = _print_NaN

    def _print_Pow(self, e: sp.Pow, rational: bool = False) -> str:
        base = self._print(e.base)
        if e.exp == 2:  # a product is quicker, and Arb's power fails on a ball about 0
            return f"_square({base})"
        if e.exp.is_Integer:
            return f"({base})**({e.exp})"
        if e.exp.is_Rational and e.exp.q == 2:
            return f"sqrt({base})" if e.exp.p == 1 else f"sqrt({base})**({e.exp.p})"
        return f"power({base}, {self._print(e.exp)})"

    def _print_Piecewise(self, e: sp.Piecewise) -> str:
        code = "number('nan')"
        for value, condition in reversed(e.args):
            code = f"where({self._print(condition)}, lambda: {self._print(value)}, lambda: {code})"
        return code

    def _print_And(self, e: sp.And) -> str:
        return "(" + " & ".join(f"({self._print(a)})" for a in e.args) + ")"

    def _print_Or(self, e: sp.Or) -> str:
        return "(" + " | ".join(f"({self._print(a)})" for a in e.args) + ")"

    def _print_Not(self, e: sp.Not) -> str:
        return f"(({self._print(e.args[0])}) ^ True)"

    def _print_ITE(self, e: sp.Basic) -> str:
        return self._print(e.to_nnf(simplify=False))


class Compiled:
    """Several expressions as one function of `arguments`, with their common parts computed once.

    >>> from drn_symbolic.numerics.arithmetic import precision
    >>> t = sp.Symbol("t")
    >>> with precision(100) as ar:
    ...     str(Compiled([t], [t / 3])(ar, ar.number(1))[0])[:27]
    '0.3333333333333333333333333'
    """

    def __init__(self, arguments: Sequence[sp.Symbol], expressions: Sequence[sp.Expr]) -> None:
        whole = sp.Tuple(*expressions)
        self._computed = {f"_computed{i}": node for i, node in enumerate(sp.ordered(whole.atoms(Computed)))}
        calls = {
            node: sp.Function(name, real=True)(_AR, *node.inputs) for name, node in self._computed.items()
        }
        expressions, self._exact = settled(list(whole.xreplace(calls)))
        # A bare integer would stay a Python int, and 1/int is a float.
        wrapped = [sp.Function("number")(e) if e.is_Integer else e for e in expressions]
        self.size = len(wrapped)
        self._code = sp.lambdify(
            [_AR, *arguments],
            wrapped,
            modules=[{}],
            printer=CodePrinter({"order": "none"}),
            cse=functools.partial(sp.cse, order="none"),
            docstring_limit=0,
            use_imps=False,
            dummify=any(argument.name in KNOWN for argument in arguments),  # it would hide the function
        ).__code__
        anywhere = {"abs", "_square", *(name for name, node in self._computed.items() if node.suits_balls)}
        self.calls = frozenset(self._code.co_names) - anywhere
        self._bound: dict[str, Callable[..., list[Number]]] = {}

    def __call__(self, ar: Arithmetic, *values: Number) -> list[Number]:
        if ar.kind not in self._bound:
            names = ar.functions | {"Exact": functools.partial(self._exact, ar), "_square": lambda v: v * v}
            names |= {name: node.evaluate for name, node in self._computed.items()}
            self._bound[ar.kind] = types.FunctionType(self._code, names)
        try:
            return self._bound[ar.kind](ar, *values)
        except (ZeroDivisionError, OverflowError):
            return [ar.number("nan")] * self.size


compiled = functools.lru_cache(maxsize=2048)(Compiled)


def compiled_around(
    symbols: Sequence[sp.Symbol], expressions: Sequence[sp.Expr], kind: type, key: Callable[[Bound], object]
) -> tuple[list[list[Bound]], Compiled]:
    """The integrals of a `kind`, grouped by `key`; and the expressions in `symbols` and those integrals."""
    nodes = dict.fromkeys(node for e in expressions for node in outermost(e, kind))
    groups = list(sp.sift(nodes, key).values())
    names = {node: sp.Symbol(f"_{kind.__name__}{i}") for i, node in enumerate(itertools.chain(*groups))}
    return groups, compiled((*symbols, *names.values()), tuple(e.xreplace(names) for e in expressions))


def constant(expression: sp.Expr, ar: Arithmetic) -> Number:
    """The value of an expression with no symbols and no integrals."""
    return ar.number(expression) if expression.is_Rational else compiled((), (expression,))(ar)[0]
