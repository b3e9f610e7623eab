"""The derivative of a formula along a path on which several of its symbols move at once."""

import functools
from collections.abc import Callable, Mapping

import sympy as sp

from .functions import phi
from .integrals import Mean, line
from .symbols import u, xi


def along(rates: Mapping[sp.Symbol, sp.Expr]) -> Callable[[sp.Expr], sp.Expr]:
    """The map from e to Σ rate·∂e/∂symbol. A mean gives one mean, however many symbols move.

    >>> a, b, k = sp.symbols("a b k")
    >>> along({a: k, b: b})(sp.exp(a * b))
    (a*b + b*k)*exp(a*b)
    """

    @functools.cache
    def rate(e: sp.Expr) -> sp.Expr:
        if e.is_Atom:
            return rates.get(e, sp.S.Zero)
        if isinstance(e, Mean):
            return of_mean(e)
        if isinstance(e, sp.Piecewise) or not isinstance(e, sp.Add | sp.Mul | sp.Pow | sp.Function):
            return sp.Add(*(e.diff(symbol) * rates[symbol] for symbol in e.free_symbols & rates.keys()))
        inner = of_argument if isinstance(e, sp.Function) else rate
        return sp.Add(*(_partial(e, i) * k for i, arg in enumerate(e.args) if (k := inner(arg)) != 0))

    @functools.cache
    def of_argument(e: sp.Expr) -> sp.Expr:
        """The rate of a + bξ keeps that form. Its terms may cancel, and would leave noise at every node."""
        found = xi in e.free_symbols and line(e, xi)
        return rate(found[0]) + rate(found[1]) * xi if found else rate(e)

    def of_mean(e: Mean) -> sp.Expr:
        """In a chart, u moves so that ξ stays. With u at rest, the terms of a narrow density cancel."""
        f, low, high = e.args[:3]
        if (chart := e.chart) is None:
            return e.func(rate(f), low, high) + e.edges(f, rate(low), rate(high))
        inside = along({**rates, u: -rate(chart) / chart.diff(u)})(f)
        ends = (
            (side, end, chart.subs(u, end)) for side, end in ((-1, low), (1, high)) if not end.is_infinite
        )
        edges = (side * phi(at) * f.subs({xi: at, u: end}) * rate(at) for side, end, at in ends)
        return e.func(inside, *e.args[1:]) + sp.Add(*edges)

    return rate


def _partial(e: sp.Expr, i: int) -> sp.Expr:
    """The derivative of a sum, product, power or function in its i-th argument."""
    if e.is_Add:
        return sp.S.One
    if e.is_Mul:
        return sp.Mul(*e.args[:i], *e.args[i + 1 :])
    if e.is_Pow:
        return e * sp.log(e.base) if i else e.exp * e.base ** (e.exp - 1)
    return e.fdiff(i + 1)
