"""Formulas that hold integrals, as functions. Integrals over the same measure share one pass."""

import functools
from collections.abc import Sequence

import sympy as sp

from ..symbolic.integrals import Area, Bound, Correlation
from ..symbolic.symbols import x
from .arithmetic import Arithmetic, Number, finite
from .correlation import Sampled, correlation
from .lambdify import compiled, compiled_around
from .landmarks import Mark, landmarks
from .nodes import suit_balls
from .quadrature import between, gaussian, integrate
from .splines import Spline, derivatives


@functools.lru_cache(maxsize=1024)
def _is_even(f: sp.Expr) -> bool:
    """Whether f is seen to be even, as it stands or with a sign taken out of each sum."""
    mirrored = f.xreplace({x: -x})
    return bool(mirrored == f or (not f.has(sp.Piecewise) and sp.signsimp(mirrored) == sp.signsimp(f)))


def _measure(node: Bound) -> tuple[object, ...]:
    """What integrals must have in common to share a pass."""
    return type(node), *(node.args[:3] if isinstance(node, Correlation) else node.args[1:])


class Bundle:
    """Several formulas as one function of `arguments`."""

    def __init__(self, arguments: tuple[sp.Symbol, ...], expressions: tuple[sp.Expr, ...]) -> None:
        self._arguments = arguments
        self._last: tuple[object, list[Number]] = None, []
        self._passes, self._outer = compiled_around(arguments, expressions, Bound, _measure)

    def __call__(self, ar: Arithmetic, *values: Number) -> list[Number]:
        if not self._passes:
            return self._outer(ar, *values)
        # A deep network reaches its fixed point to the last bit, and its later layers are then the same.
        if (key := (ar.kind, ar.bits, ar.rounding, values)) != self._last[0]:
            self._last = key, [v for nodes in self._passes for v in self._pass(nodes, values, ar)]
        return self._outer(ar, *values, *self._last[1])

    def _pass(self, nodes: Sequence[Bound], values: tuple[Number, ...], ar: Arithmetic) -> list[Number]:
        """Integrals over one measure, by sums over jumps if they are splines, and else by quadrature."""
        first, is_area = nodes[0], isinstance(nodes[0], Area)
        integrands = tuple(dict.fromkeys(node.args[0] for node in nodes))
        function = compiled((x, *self._arguments), integrands)
        measure = formulas(self._arguments, first.args[1:3])  # the two ends; the variance r; or r and c
        limits = measure(ar, *values)
        orders = [int(node.args[3]) for node in nodes if isinstance(node, Correlation)]
        is_defined = 0 < limits[1] < limits[0] if orders else is_area or limits[0] > 0
        if not (is_defined and all(map(finite, values))):
            return [ar.number("nan")] * len(nodes)
        # A correlation needs the stairs as far out as σ² does.
        features = landmarks((*integrands, integrands[0] ** 2) if orders else integrands, self._arguments)
        scale = ar.number(1) if is_area else ar.sqrt(limits[0])

        def f(ar: Arithmetic, at: Number) -> list[Number]:
            return function(ar, at, *map(ar.number, values))

        def marks(ar: Arithmetic) -> list[Mark]:
            is_bounded = is_area and all(map(finite, limits))
            return features.find(scale, values, ar, max(map(abs, limits)) if is_bounded else None)

        if is_area:
            return integrate(f, lambda ar: between(marks(ar), *measure(ar, *values), ar=ar), scale, ar)  # type: ignore[misc]
        r, c = limits[0], limits[-1]
        if pieces := derivatives(integrands, self._arguments):
            with ar.wider(ar.bits + 32) as wide:
                reach = features.reach(scale, values, wide)
                knots = [at for at, _ in features.find(scale, values, wide, reach) if abs(at) <= reach]
                spline = Spline(pieces, len(integrands), values, knots, wide)
                sums = spline.correlation(r, c, orders) if orders else spline.means(0, r, 1)[0]
            return list(map(ar.number, sums))
        suits_balls = suit_balls(function.calls)
        if not orders:
            return gaussian(f, marks, ar.number(0), r, ar, all(map(_is_even, integrands)), suits_balls)
        has_parity = _is_even(integrands[0]) or _is_even(x * integrands[0])
        sigma = Sampled(lambda ar, at: f(ar, at)[0], marks, has_parity, suits_balls)
        return correlation(sigma, r, c, orders, ar)


formulas = functools.lru_cache(maxsize=1024)(Bundle)
