"""Unknowns whose value at a root is a short formula, as symmetry makes some of them 0.

A formula is guessed from the digits, and kept only if sympy then reduces an equation to 0. Nothing else can
show that a value is exactly 0, that a root lies on an end of the box, or that a double root is there at all.
"""

import itertools
from collections.abc import Iterator, Mapping
from fractions import Fraction

import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array, Number, precision
from ...numerics.lambdify import constant
from ...symbolic.integrals import Mean
from ..statement import Unknown
from ..stein import stein
from .equations import SquareSystem

MAX_OPERATIONS = 200  # in a formula that is multiplied out; a longer one could take minutes


def substituted(e: sp.Expr, exact: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """`e` at these values, without the means of odd functions, and as 0 if it then plainly is."""

    def is_odd(node: sp.Basic) -> bool:
        if not (isinstance(node, Mean) and node.chart is None and node.ends[0] == -node.ends[1]):
            return False
        return bool(sp.expand(node.args[0] + node.args[0].subs(node.variable, -node.variable)) == 0)

    if not e.free_symbols & exact.keys():
        return e
    try:
        e = stein(sp.S(e.xreplace(exact))).replace(is_odd, lambda _: sp.S.Zero)
    except (TypeError, ValueError):  # sympy refuses to compare a value that is undefined
        return sp.nan
    return sp.S.Zero if sp.count_ops(e) < MAX_OPERATIONS and sp.expand(e) == 0 else e


def _short_fraction(value: Number, tolerance: Number) -> sp.Rational:
    """The nearest fraction with a denominator up to Q = 1/(16√tolerance).

    Such fractions lie at least 1/Q² apart, so it is rare that one comes within `tolerance` by chance.
    """
    largest = max(1, int((1 / tolerance) ** 0.5 / 16))
    return sp.Rational(Fraction(*map(int, value.as_integer_ratio())).limit_denominator(largest))


def _guesses(unknown: Unknown, value: Number, tolerance: Number, ar: Arithmetic) -> Iterator[sp.Expr]:
    """An end of the interval, a fraction, a fraction of π, and the square root of a fraction."""
    yield from (end for end in (unknown.low, unknown.high) if end.is_finite)
    yield _short_fraction(value, tolerance)
    yield _short_fraction(value / ar.pi(), tolerance) * sp.pi
    square = _short_fraction(value * value, tolerance * (1 + 2 * abs(value)))
    if max(square.p, square.q) < 2**64:  # sympy tries to factor it
        yield sp.sqrt(square) * (1 if value > 0 else -1)


def exact_values(system: SquareSystem, point: Array, tolerance: Array) -> dict[sp.Symbol, sp.Expr]:
    """Formulas within `tolerance` of some unknowns, at which as many equations hold whatever the others are.

    >>> u, v = sp.symbols("u v", real=True)
    >>> system = SquareSystem((Unknown(u, -sp.oo), Unknown(v, -sp.oo)), (u * sp.cos(v), v - sp.cos(v + u)))
    >>> with precision(64) as ar:
    ...     exact_values(system, ar.array([1e-15, 0.7390851332151607]), ar.array([1e-12, 1e-12]))
    {u: 0}
    """
    guessed: dict[sp.Symbol, sp.Expr] = {}
    with precision(max(value.precision for value in point) + 16) as ar:
        for unknown, value, slack in zip(system.unknowns, point, tolerance, strict=True):
            near = (e for e in _guesses(unknown, value, slack, ar) if abs(constant(e, ar) - value) <= slack)
            guessed |= dict(zip([unknown.symbol], near, strict=False))
    for count in range(len(guessed), 0, -1):
        for exact in map(dict, itertools.combinations(guessed.items(), count)):
            if len(remaining(system, exact).residuals) == len(system.unknowns) - count:
                return exact
    return {}


def remaining(system: SquareSystem, exact: Mapping[sp.Symbol, sp.Expr]) -> SquareSystem:
    """The other unknowns, and the equations that do not hold by themselves at these values."""
    residuals = (substituted(residual, exact) for residual in system.residuals)
    unknowns = tuple(unknown for unknown in system.unknowns if unknown.symbol not in exact)
    return SquareSystem(unknowns, tuple(residual for residual in residuals if residual != 0))
