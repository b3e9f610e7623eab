"""Formulas that hold integrals, as functions. Integrals over the same measure share one pass."""

import functools
from collections.abc import Sequence

import sympy as sp

from ..symbolic.functions import outermost
from ..symbolic.integrals import Area, Bound, Correlation, Expectation
from ..symbolic.symbols import x
from .arithmetic import Arithmetic, Number, finite
from .correlation import correlation
from .lambdify import compiled
from .landmarks import Mark, landmarks
from .nodes import suit_balls
from .quadrature import between, gaussian, integrate
from .splines import Spline, derivatives


@functools.lru_cache(maxsize=1024)
def _is_even(f: sp.Expr) -> bool:
    """Whether it is seen to be, as it stands or with a sign taken out of each sum."""
    mirrored = f.xreplace({x: -x})
    return bool(mirrored == f or (not f.has(sp.Piecewise) and sp.signsimp(mirrored) == sp.signsimp(f)))


def _measure(node: Bound) -> tuple[sp.Basic, ...]:
    return node.args[:3] if isinstance(node, Correlation) else node.args[1:]


class Bundle:
    """Several formulas as one function of `arguments`."""

    def __init__(self, arguments: tuple[sp.Symbol, ...], expressions: tuple[sp.Expr, ...]) -> None:
        self._arguments = arguments
        self._last: tuple[object, list[Number]] = None, []
        self._passes: dict[tuple[type, tuple[sp.Basic, ...]], list[Bound]] = {}
        for node in dict.fromkeys(node for e in expressions for node in outermost(e, Bound)):
            self._passes.setdefault((type(node), _measure(node)), []).append(node)
        nodes = [node for group in self._passes.values() for node in group]
        names = {node: sp.Symbol(f"_integral{i}") for i, node in enumerate(nodes)}
        self._outer = compiled((*arguments, *names.values()), tuple(e.xreplace(names) for e in expressions))

    def __call__(self, ar: Arithmetic, *values: Number) -> list[Number]:
        if not self._passes:
            return self._outer(ar, *values)
        # A deep network reaches its fixed point to the last bit, and its later layers are then the same.
        if (key := (ar.kind, ar.bits, ar.rounding, values)) != self._last[0]:
            self._last = key, [v for nodes in self._passes.values() for v in self._pass(nodes, values, ar)]
        return self._outer(ar, *values, *self._last[1])

    def _pass(self, nodes: Sequence[Bound], values: tuple[Number, ...], ar: Arithmetic) -> list[Number]:
        first = nodes[0]
        integrands = tuple(dict.fromkeys(node.args[0] for node in nodes))
        function = compiled((x, *self._arguments), integrands)
        limits = formulas(self._arguments, first.args[1:3])(ar, *values)
        if not all(map(finite, values)) or not (isinstance(first, Area) or limits[0] > 0):
            return [ar.number("nan")] * len(nodes)
        orders = [int(node.args[3]) for node in nodes if isinstance(node, Correlation)]
        if orders and not 0 < limits[1] < limits[0]:
            return [ar.number("nan")] * len(nodes)
        # A correlation needs the stairs as far out as σ² does.
        found = landmarks((*integrands, integrands[0] ** 2) if orders else integrands, self._arguments)
        scale = ar.number(1) if isinstance(first, Area) else ar.sqrt(limits[0])

        def f(ar: Arithmetic, at: Number) -> list[Number]:
            return function(ar, at, *map(ar.number, values))

        def marks(ar: Arithmetic) -> list[Mark]:
            is_bounded = isinstance(first, Area) and all(map(finite, limits))
            return found.find(scale, values, ar, max(map(abs, limits)) if is_bounded else None)

        if not isinstance(first, Area) and (pieces := derivatives(integrands, self._arguments)):
            with ar.wider(ar.bits + 32) as wide:
                reach = found.reach(scale, values, wide)
                knots = [mark.at for mark in found.find(scale, values, wide, reach) if abs(mark.at) <= reach]
                spline = Spline(pieces, len(integrands), values, knots, wide)
                sums = (
                    spline.correlation(limits[0], limits[1], orders)
                    if orders
                    else spline.means(0, limits[0], 1)[0]
                )
            return list(map(ar.number, sums))
        suits_balls = suit_balls(function.calls)
        if isinstance(first, Expectation):
            return gaussian(
                f, marks, ar.number(0), limits[0], ar, all(map(_is_even, integrands)), suits_balls
            )
        if isinstance(first, Correlation):
            has_parity = _is_even(integrands[0]) or _is_even(x * integrands[0])
            return correlation(
                lambda ar, at: f(ar, at)[0], marks, limits[0], limits[1], orders, ar, has_parity, suits_balls
            )
        ends = formulas(self._arguments, first.args[1:])
        return integrate(f, lambda ar: between(marks(ar), *ends(ar, *values), ar=ar), scale, ar)  # type: ignore[misc]


@functools.lru_cache(maxsize=1024)
def formulas(arguments: tuple[sp.Symbol, ...], expressions: tuple[sp.Expr, ...]) -> Bundle:
    """`Bundle`, remembered."""
    return Bundle(arguments, expressions)
