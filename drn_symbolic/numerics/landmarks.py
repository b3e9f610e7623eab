"""Where an integrand has kinks, singularities or narrow features, read from its expression tree.

Quadrature sees only its nodes. Whatever can hide between them starts at a zero or an extremum of some
function's argument, so those points are found first, and the integral is cut there.
"""

import bisect
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..symbolic.functions import STAIRS, Round
from ..symbolic.integrals import is_closed
from ..symbolic.symbols import x
from .arithmetic import Arithmetic, Number, finite, precision
from .lambdify import Compiled, compiled
from .scanning import jumps_of, levels_between, scan, width_at, zeros_of
from .steps import JUMPS, is_level


class Mark(NamedTuple):
    """A feature at `at`. A width of 0 is a kink, a jump or a singularity."""

    at: Number
    width: Number


def parts(e: sp.Basic) -> Iterator[sp.Basic]:
    """The nodes of e that hold x, innermost first. 1/Γ(u) has no poles, and counts as the smooth exp(u)."""
    if e.is_Pow and isinstance(e.base, sp.gamma) and e.exp.is_Integer and e.exp < 0:
        e = sp.exp(e.base.args[0], evaluate=False)
    if e.has(x):
        for arg in e.args:
            yield from parts(arg)
        yield e


def _switches(node: sp.Basic) -> Iterator[tuple[sp.Expr, str]]:
    """The switches of a node: functions u of x at whose zeros it has a feature, each with the feature's kind.

    A "kink" is at a zero of u, and a "stair" at every whole value. A "pole" is at a zero, or at an extremum
    that nearly is one. A "turn" is a smooth bend, at a zero or an extremum, as wide as u takes to change by
    1.
    """
    if isinstance(node, sp.Max | sp.Min):
        yield from ((a - b, "kink") for a, b in itertools.combinations(node.args, 2))
    elif isinstance(node, sp.Rel):
        yield node.lhs - node.rhs, "kink"
    elif isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
        yield node.args[0], "kink"
    elif isinstance(node, STAIRS):
        yield node.args[0] + (sp.S.Half if isinstance(node, Round) else 0), "stair"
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


def _is_featureless(u: sp.Expr) -> bool:
    """Whether u is seen to have neither a zero nor an extremum, as 1 + eˣ has not."""
    is_smooth = all(isinstance(f, sp.exp) for f in u.atoms(sp.Function, sp.Max, sp.Min))
    return bool(is_smooth and u.is_positive and ((slope := u.diff(x)).is_positive or slope.is_negative))


def _quarters(u: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    """Switches that cut each wave in u into quarter periods."""
    waves = (node for node in parts(u) if isinstance(node, sp.sin | sp.cos))
    return ((2 * w.args[0] / sp.pi, "stair") for w in waves if not is_level(w))


class _Switch(NamedTuple):
    u: Compiled
    kind: str
    is_linear: bool
    has_stairs: bool


class Landmarks:
    """The marks of expressions in x, which may have further `arguments`."""

    def __init__(self, expressions: tuple[sp.Expr, ...], arguments: tuple[sp.Symbol, ...] = ()) -> None:
        self._expressions, self._arguments = expressions, (x, *arguments)
        rough = (e for e in expressions if e.has(sp.Function) or not e.is_polynomial(x))
        nodes = [node for e in rough for node in parts(e)]
        switches = [
            (u, kind)
            for node in nodes
            for u, kind in _switches(node)
            if u.has(x) and not is_level(u) and not (kind == "pole" and _is_featureless(u))
        ]
        self._has_stairs = any(isinstance(node, STAIRS) for node in nodes)
        if self._has_stairs:
            # Sums over jumps rely on the marks alone, so no wave may hide between two points of a grid.
            switches = [s for u, kind in switches for s in (*_quarters(u), (u, kind))]
        self._switches = [
            _Switch(
                Compiled(self._arguments, [u]),
                kind,
                not u.has(*JUMPS) and bool(u.is_polynomial(x)) and not u.diff(x).has(x),
                kind == "stair" or u.has(*STAIRS),
            )
            for u, kind in dict.fromkeys(switches)
        ]

    def find(
        self, scale: Number, values: tuple[Number, ...], ar: Arithmetic, reach: Number | None = None
    ) -> list[Mark]:
        """The marks, sought densely within some dozens of `scale` from 0 and sparsely far beyond.

        A staircase has jumps without end. They are sought within `reach`, which is by default as far as a
        normal weight of this scale leaves anything.
        """
        marks = self._stairless(scale, values, ar)
        if not self._has_stairs:
            return marks
        reach = reach or self.reach(scale, values, ar)
        far = [mark for mark in marks if abs(mark.at) > reach]
        return _marks(self._switches, scale, values, reach, ar) + far

    def _stairless(self, scale: Number, values: tuple[Number, ...], ar: Arithmetic) -> list[Mark]:
        return _marks([s for s in self._switches if not s.has_stairs], scale, values, None, ar)

    def reach(self, scale: Number, values: tuple[Number, ...], ar: Arithmetic) -> Number:
        """The distance beyond which each expression, times the normal weight, is below its own rounding."""
        function, marks = compiled(self._arguments, self._expressions), self._stairless(scale, values, ar)
        distances = [scale * k * 0.2371 for k in range(1, 170)] + [scale * 40 * 1.05**k for k in range(68)]
        distances += [abs(mark.at) * (1 + side * ar.tiny(ar.bits // 2)) for mark in marks for side in (1, -1)]
        distances.sort()
        sizes = np.array([[function(ar, side * d, *values) for d in distances] for side in (1, -1)], object)
        sizes = np.where(finite(sizes), abs(sizes), 0).max(axis=0).T * ar.phi(ar.array(distances) / scale)
        last = max(np.flatnonzero(row >= row.max() * ar.tiny(ar.bits))[-1] for row in sizes)
        return distances[last] * 1.05 + scale / 2


def _marks(
    switches: list[_Switch], scale: Number, values: tuple[Number, ...], reach: Number | None, ar: Arithmetic
) -> list[Mark]:
    """The marks of the switches. With a `reach`, each is scanned between the kinks found before it."""
    zero = ar.number(0)
    marks = [] if reach is None else [Mark(-reach, zero), Mark(reach, zero)]
    for function, kind, is_linear, _ in switches:

        def u(at: Number, function: Compiled = function) -> Number:
            return function(ar, at, *values)[0]

        if is_linear:
            origin = u(zero)
            far = scale + abs(origin)
            slope = (u(far) - origin) / far
            if slope and finite(origin / slope):
                far += abs(origin / slope)
                slope = (u(far) - u(-far)) / (2 * far)
                levels = range(1)
                if reach and kind == "stair":
                    levels = levels_between(u(-reach), u(reach), len(marks), ar)
                width = 1 / abs(slope) if kind == "turn" else zero
                marks += [Mark((k - origin) / slope, width) for k in levels]
            continue
        grid = _grid(scale, marks if reach is None else [mark for mark in marks if mark.width], ar)
        for stretch in [grid] if reach is None else _stretches(grid, marks, scale, reach, ar):
            points, extrema = scan(u, stretch, ar)
            zeros = jumps_of(u, points, len(marks), ar) if kind == "stair" else zeros_of(u, points, ar)
            marks += [Mark(at, width_at(u, at, 1, scale, ar) if kind == "turn" else zero) for at in zeros]
            if kind == "turn":
                marks += [Mark(at, width_at(u, at, 1, scale, ar)) for at in extrema]
            elif kind == "pole":
                marks += [Mark(at, width_at(u, at, abs(u(at)), scale, ar)) for at in extrema]
    return marks


def _stretches(
    grid: list[Number], marks: list[Mark], scale: Number, reach: Number, ar: Arithmetic
) -> list[list[Number]]:
    """A grid for each stretch between two kinks, from just inside one to just inside the other."""
    grids = []
    for a, b in itertools.pairwise(sorted({m.at for m in marks if not m.width and abs(m.at) <= reach})):
        margin = (scale + abs(a) + abs(b)) * ar.tiny(ar.bits - 24)
        low, high = a + margin, b - margin
        if low < high:
            inside = grid[bisect.bisect(grid, low) : bisect.bisect(grid, high)]
            if b - a > 100 * margin:
                inside += [a + (b - a) * share for share in (0.01, 0.4, 0.7, 0.99)]
            grids.append(sorted({low, *inside, high}))
    return grids


def _grid(scale: Number, inner: list[Mark], ar: Arithmetic) -> list[Number]:
    """Even steps under a normal weight, geometric steps on all scales, and points near the `inner` marks."""
    step = scale * (1.5 * ar.bits) ** 0.5 / 150
    points = [step * k for k in range(1, 151)]
    at, end = min(scale, ar.number(1)) / 10**4, max(scale, ar.number(1)) * 10**6
    ratio = max(1.4, ar.power(end / at, 1 / 200))
    while at < end:
        points.append(at)
        at *= ratio
    near = [mark.at + k * mark.width for mark in inner for k in (-4, -1, 0, 1, 4)]
    return sorted({ar.number(0), *points, *(-p for p in points), *near})


landmarks = functools.lru_cache(maxsize=256)(Landmarks)


def narrow_features(
    f: sp.Basic, variable: sp.Symbol, values: Mapping[sp.Symbol, Number], limit: float
) -> list[Mark]:
    """The smooth features of f that are narrower than the `limit`, from left to right.

    Only those parts of f count in which each other symbol has one of the `values`.
    """
    joined = f.replace(lambda e: e.is_Mul, lambda e: sp.powsimp(e, combine="exp"))
    nodes = joined.atoms(sp.Function, sp.Pow)
    known = [
        e for e in sp.ordered(nodes) if variable in e.free_symbols <= {variable, *values} and is_closed(e)
    ]
    others = tuple(sorted(sp.Tuple(*known).free_symbols - {variable}, key=str))
    names = dict(zip((variable, *others), (x, *sp.symbols(f"_a:{len(others)}", real=True)), strict=True))
    finder = landmarks(tuple(e.xreplace(names) for e in known), tuple(names[v] for v in others))
    with precision(256) as ar:  # a feature below the rounding would pass for a pole
        marks = finder.find(ar.number(1), tuple(ar.number(values[v]) for v in others), ar)
    return sorted({Mark(float(at), float(width)) for at, width in marks if 0 < width < limit})
