"""Functions that jump, rewritten so that rounding cannot put them on the wrong side of a jump.

That matters where an argument rests on the jump itself, as in floor(floor(x)/3) for 3 < x < 4.
"""

import functools
from collections.abc import Callable

import numpy as np
import sympy as sp

from ..errors import PrecisionError
from ..symbolic.functions import STAIRS, outermost
from ..symbolic.symbols import x
from .arithmetic import Arithmetic, Number

JUMPS = (*STAIRS, sp.sign, sp.Heaviside, sp.Rel)
MAX_BRANCHES = 8  # choices within the argument of one jump
INSIDE = sp.Symbol("_inside", real=True)
_BRANCHING = (sp.Max, sp.Min, sp.Abs, sp.Piecewise)


class Exact(sp.Function):
    """Exact(i, n₁, n₂, …) is the i-th of the tables that `settled` made, at whole numbers n."""

    is_integer = True


_WHOLE = (*STAIRS, sp.sign, Exact)


def is_level(u: sp.Expr) -> bool:
    """Whether u depends on its symbols only through whole numbers, and so is constant between their jumps."""
    return not any(node.is_Symbol for node in outermost(u, (*_WHOLE, sp.Symbol)))


def is_nested(e: sp.Expr) -> bool:
    """Whether the argument of a jump has a jump or a kink of its own."""
    return any(arg.has(*JUMPS, *_BRANCHING) for node in e.atoms(*JUMPS) for arg in node.args)


def branches(node: sp.Expr) -> tuple[sp.Basic, sp.Expr, sp.Expr]:
    """A Max, Min, Abs or Piecewise as a condition, its value there, and its value elsewhere."""
    first, *rest = node.args
    if isinstance(node, sp.Piecewise):
        return first.cond, first.expr, sp.Piecewise(*rest) if rest else sp.nan
    other = -first if isinstance(node, sp.Abs) else node.func(*rest)
    return first < other if isinstance(node, sp.Min) else first > other, first, other


def frozen(f: sp.Expr) -> sp.Expr:
    """The smooth formula that f has on the piece around `INSIDE`: every choice is made at that point."""
    if isinstance(f, JUMPS) or not f.has(x):
        return f.xreplace({x: INSIDE})
    if isinstance(f, _BRANCHING):
        condition, yes, no = branches(f)
        return sp.Piecewise((frozen(yes), condition.xreplace({x: INSIDE})), (frozen(no), True))
    return f.func(*map(frozen, f.args)) if f.args else f


def _table(levels: list[sp.Dummy], jump: sp.Expr) -> Callable[..., Number]:
    """A jump as a function of the whole numbers `levels`, each value of which sympy decides exactly."""

    @functools.lru_cache(maxsize=2**16)
    def entry(*values: Number) -> int | float:
        if not all(abs(value) < 2**1000 for value in values):
            return np.nan
        result = jump.xreplace({level: sp.Integer(int(v)) for level, v in zip(levels, values, strict=True)})
        if not result.is_Integer and result.is_real:
            raise PrecisionError(f"{result} could not be decided. Write the formula in a simpler form.")
        return int(result) if result.is_Integer else np.nan

    return np.frompyfunc(entry, len(levels), 1)


def settled(expressions: list[sp.Expr]) -> tuple[list[sp.Expr], Callable[..., Number]]:
    """The expressions with each jump of a constant worked out by sympy, and the function behind `Exact`.

    >>> t = sp.Symbol("t", real=True)
    >>> settled([sp.floor(3 * sp.Min(t, sp.Rational(1, 3)))])[0]
    [Piecewise((1, t > 1/3), (floor(3*t), True))]
    """
    tables: list[Callable[..., Number]] = []

    def settle(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, JUMPS):
            return node
        is_test = isinstance(node, sp.Rel)
        u = node.lhs - node.rhs if is_test else node.args[0]
        if isinstance(node, sp.Heaviside):
            side = settle(sp.sign(u))
            return (side**2 + side) / 2 + (1 - side**2) * node.args[1]
        if not u.has(*_WHOLE, *_BRANCHING):
            return node
        inside = list(dict.fromkeys(outermost(u, _WHOLE + _BRANCHING)))
        choices = [choice for choice in inside if isinstance(choice, _BRANCHING)]
        if choices and sum(max(len(choice.args) - 1, 1) for choice in u.atoms(*_BRANCHING)) <= MAX_BRANCHES:
            condition, *values = branches(choices[0])
            try:
                yes, no = (settle(node.xreplace({choices[0]: value})) for value in values)
            except (TypeError, ValueError):  # a branch that is not real
                return node
            return sp.ITE(condition, yes, no) if is_test else sp.Piecewise((yes, condition), (no, True))
        if choices or not is_level(u):
            return node
        levels = {level: sp.Dummy(integer=True) for level in inside}
        jump = (sp.sign if is_test else node.func)(u.xreplace(levels), evaluate=False)
        tables.append(_table(list(levels.values()), jump))
        exact = Exact(len(tables) - 1, *levels)
        return node.func(exact, 0) if is_test else exact

    def look_up(ar: Arithmetic, index: int, *levels: Number) -> Number:
        values = tables[index](*levels)
        return ar.array(values) if isinstance(values, np.ndarray) else ar.number(values)

    return [sp.bottom_up(e, settle) if is_nested(e) else e for e in expressions], look_up
