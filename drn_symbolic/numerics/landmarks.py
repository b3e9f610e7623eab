"""Where an integrand has kinks, singularities or narrow features, read from its expression tree.

Quadrature sees only its nodes. Whatever can hide between them starts at a zero or an extremum of some
function's argument, so those points are found first, and the integral is cut there.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy as sp

from ..notation.symbols import x
from .arithmetic import Arithmetic, Number, finite
from .lambdify import Compiled

MAX_MARKS = 400


class Mark(NamedTuple):
    """A feature at `at`. A width of 0 is a kink, a jump or a singularity."""

    at: Number
    width: Number


def _switches(node: sp.Basic) -> Iterator[tuple[sp.Expr, str]]:
    """Functions whose zeros matter: as a "kink", a "pole" (also a near miss does), or a smooth "turn"."""
    if isinstance(node, sp.Max | sp.Min):
        yield from ((a - b, "kink") for a, b in itertools.combinations(node.args, 2))
    elif isinstance(node, sp.Rel):
        yield node.lhs - node.rhs, "kink"
    elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
        yield node.args[0], "kink"
    elif isinstance(node, sp.floor | sp.ceiling):
        yield sp.sin(sp.pi * node.args[0]), "kink"
    elif isinstance(node, sp.tan | sp.sec):
        yield sp.cos(node.args[0]), "pole"
    elif isinstance(node, sp.cot | sp.csc):
        yield sp.sin(node.args[0]), "pole"
    elif isinstance(node, sp.log | sp.coth | sp.csch):
        yield node.args[0], "pole"
    elif isinstance(node, sp.gamma):
        yield sp.sin(sp.pi * sp.Min(node.args[0], sp.S.Half)), "pole"
    elif isinstance(node, sp.asin | sp.acos | sp.atanh | sp.acosh):
        yield 1 - node.args[0] ** 2, "pole"
    elif node.is_Pow and not (node.exp.is_Integer and 0 < node.exp < 50):
        yield node.base, "pole"
        if node.exp.has(x) or (node.exp.is_number and abs(node.exp) >= 50):
            yield node.exp * sp.log(abs(node.base)), "turn"
    elif isinstance(node, sp.Function) and not isinstance(node, sp.sin | sp.cos | sp.Piecewise):
        yield from ((argument, "turn") for argument in node.args)


def _bisect(u: Callable[[Number], Number], a: Number, b: Number, ar: Arithmetic) -> Number:
    """Where u > 0 starts or stops holding: secant steps, and a bisection whenever they gain too little."""
    ua, ub = u(a), u(b)
    last, before = (b, ub), (a, ua)
    close, length = max(abs(a), abs(b)) * ar.tiny(ar.bits - 3), b - a
    for step in range(4 * ar.bits):
        if b - a <= 2 * close:
            break
        at = (a + b) / 2
        if last[1] != before[1] and (step % 4 < 3 or b - a < length / 2):
            secant = last[0] - last[1] * (last[0] - before[0]) / (last[1] - before[1])
            at = min(max(secant, a + close), b - close) if a <= secant <= b else at
        length = b - a if step % 4 == 3 else length
        last, before = (at, u(at)), last
        a, b = (at, b) if (last[1] > 0) == (ua > 0) else (a, at)
    return (a + b) / 2


def _extremum(u: Callable[[Number], Number], a: Number, b: Number, top: bool, ar: Arithmetic) -> Number:
    step = (b - a) * ar.tiny(ar.bits // 2)
    return _bisect(lambda at: (u(at + step) - u(at - step)) * (1 if top else -1), a, b, ar)


def _scan(
    u: Callable[[Number], Number], grid: list[Number], ar: Arithmetic
) -> tuple[list[Number], list[Number]]:
    """The zeros and the extrema of u. The extrema join the grid, so that close pairs of zeros are seen."""
    points = [(at, value) for at in grid if (value := u(at)) == value]
    noise = ar.tiny(ar.bits - 30)
    turns = [
        (a, c, ub > ua)
        for (a, ua), (_, ub), (c, uc) in zip(points, points[1:], points[2:], strict=False)
        if (ub - ua) * (ub - uc) >= 0 and abs(ub - ua) > noise * abs(ub)
    ]
    turns.sort(key=lambda turn: abs(turn[0]))
    extrema = [_extremum(u, a, c, top, ar) for a, c, top in turns[:MAX_MARKS]]
    points = sorted(points + [(at, u(at)) for at in extrema])
    cells = [(a, ua, b, ub) for (a, ua), (b, ub) in itertools.pairwise(points) if ar.sign(ua) != ar.sign(ub)]
    cells.sort(key=lambda cell: abs(cell[0]))
    zeros = [
        0 * a
        if not (a or ua) or not (b or ub)
        else _bisect(u if max(ua, ub) > 0 else lambda at: -u(at), a, b, ar)
        for a, ua, b, ub in cells[:MAX_MARKS]
    ]
    return zeros, extrema


def _width(u: Callable[[Number], Number], at: Number, level: Number, scale: Number, ar: Arithmetic) -> Number:
    """How far from `at` u has changed by `level`."""
    centre, step = u(at), scale + abs(at)
    for _ in range(ar.bits + 2000 * (not at)):
        if abs(u(at + step) - centre) <= level and abs(u(at - step) - centre) <= level:
            return step
        step /= 2
    return ar.number(0)


class Landmarks:
    """The marks of expressions in x, which may have further `arguments`."""

    def __init__(self, expressions: tuple[sp.Expr, ...], arguments: tuple[sp.Symbol, ...]) -> None:
        found = (s for e in expressions for node in sp.postorder_traversal(e) for s in _switches(node))
        self._switches = [
            (Compiled((x, *arguments), [u]), kind, bool(u.is_polynomial(x)) and not u.diff(x).has(x))
            for u, kind in dict.fromkeys(found)
            if u.has(x)
        ]

    def find(self, scale: Number, values: tuple[Number, ...], ar: Arithmetic) -> list[Mark]:
        """The marks, sought densely within some dozens of `scale` from 0 and sparsely far beyond."""
        marks: list[Mark] = []
        for function, kind, is_linear in self._switches:

            def u(at: Number, function: Compiled = function) -> Number:
                return function(ar, at, *values)[0]

            if is_linear:
                origin = u(ar.number(0))
                far = scale + abs(origin)
                slope = (u(far) - origin) / far
                if slope and finite(origin / slope):
                    far += abs(origin / slope)
                    slope = (u(far) - u(-far)) / (2 * far)
                    marks.append(Mark(-origin / slope, 1 / abs(slope) if kind == "turn" else ar.number(0)))
                continue
            zeros, extrema = _scan(u, _grid(scale, marks, ar), ar)
            marks += [
                Mark(at, _width(u, at, 1, scale, ar) if kind == "turn" else ar.number(0)) for at in zeros
            ]
            if kind != "kink":
                levels = [1 if kind == "turn" else abs(u(at)) for at in extrema]
                marks += [
                    Mark(at, _width(u, at, v, scale, ar)) for at, v in zip(extrema, levels, strict=True)
                ]
        return marks


def _grid(scale: Number, inner: list[Mark], ar: Arithmetic) -> list[Number]:
    step = scale * (1.5 * ar.bits) ** 0.5 / 150
    points = [step * k for k in range(1, 151)]
    at, end = min(scale, ar.number(1)) / 10**4, max(scale, ar.number(1)) * 10**6
    ratio = max(1.4, ar.power(end / at, 1 / 200))
    while at < end:
        points.append(at)
        at *= ratio
    near = [mark.at + k * mark.width for mark in inner for k in (-4, -1, 0, 1, 4)]
    return sorted({ar.number(0), *points, *(-p for p in points), *near})


@functools.lru_cache(maxsize=256)
def landmarks(expressions: tuple[sp.Expr, ...], arguments: tuple[sp.Symbol, ...] = ()) -> Landmarks:
    """`Landmarks`, remembered."""
    return Landmarks(expressions, arguments)
