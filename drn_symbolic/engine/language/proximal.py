"""moreau(f, w, V) = min over z of (z − w)²/2V + f(z), and prox(f, w, V), the z that attains it.

Both are differentiated as they stand, for any convex f. Only for computing are they written out: the
minimiser solves z + V f′(z) = w on each smooth piece of f, and rests at a kink for a whole interval of w.
"""

import functools
from collections.abc import Iterator

import numpy as np
import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Arithmetic, Number, finite, float64, floats
from ...numerics.lambdify import Compiled, compiled
from ...symbolic.displays import Abstract
from ...symbolic.functions import Computed, guarded
from ...symbolic.gaussian.kinks import Piece, split
from ...symbolic.gaussian.signs import Facts
from ...symbolic.integrals import Mean
from ...symbolic.printing import text
from ...symbolic.symbols import u, x, xi
from ..convexity import NotConvex, curvature_of, require_convex, slope_of

Z = sp.Dummy("z", real=True)  # the variable of f


class _OfConvex(Abstract):
    """A function of f, w and V, in which the variable of f is bound."""

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return (self.args[0].free_symbols - {Z}) | sp.Tuple(*self.args[1:]).free_symbols

    def _shown(self, name: str) -> sp.Expr:
        return sp.Function(name)(self.args[0].xreplace({Z: sp.Symbol("z", real=True)}), *self.args[1:3])


class Moreau(_OfConvex):
    """Moreau(f, w, V) is the minimum. With g = (w − prox)/V, its derivatives are g in w and −g²/2 in V."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        g = (self.args[1] - Prox(*self.args, 0)) / self.args[2]
        return (Prox(*self.args, 2), g, -(g**2) / 2)[argindex - 1]

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.Add(*(self.fdiff(i) * e.diff(symbol) for i, e in enumerate(self.args[:3], 1)))

    def plain(self) -> sp.Expr:
        return self._shown("moreau")


class Prox(_OfConvex):
    """Prox(f, w, V, n) is the n-th derivative in w of the minimiser, whose derivative in V is −g prox′.

    n = 2 stands for any derivative that may lose a term at a kink of f. A formula that needs one is written
    out before it is differentiated.
    """

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        f, w, V, n = self.args
        if n > 0 or argindex == 1:
            return Prox(f, w, V, 2)
        return Prox(f, w, V, 1) * (1 if argindex == 2 else (self - w) / V)

    _eval_derivative = Moreau._eval_derivative

    def plain(self) -> sp.Expr:
        return self._shown("prox" + "_prime" * int(self.args[3]))


class Minimiser(Computed):
    """Minimiser(f, w, V, low, high) is the z between the ends with z + V f′(z) = w, for a smooth convex f."""

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return sp.Tuple(*self.args).free_symbols - {Z}

    @property
    def _parameters(self) -> tuple[sp.Symbol, ...]:
        return tuple(sorted(self.args[0].free_symbols - {Z}, key=str))

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        return *self.args[1:], *self._parameters

    def at(self, g: sp.Expr) -> sp.Expr:
        """A formula in z, at the minimiser."""
        return g.xreplace({Z: self})

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        f, w, V, *_ = self.args
        if symbol == Z:
            return sp.S.Zero
        return self.at((w - V * slope_of(f, Z)).diff(symbol) / (1 + V * curvature_of(f, Z)))

    def evaluate(self, ar: Arithmetic, *values: Number) -> Number:
        """Newton's method. The slope is at least 1, so each residual also brackets the root."""
        w, V, low, high, *others = np.broadcast_arrays(*(ar.array(np.asarray(value)) for value in values))
        shape, (w, V, low, high, *others) = w.shape, map(np.ravel, (w, V, low, high, *others))
        at = np.minimum(np.maximum(0 * w, low), high)
        if not ar.is_float:
            with float64() as fast:
                rough = self.evaluate(fast, *map(floats, (w, V, low, high, *others)))
            at = np.where(finite(rough), np.minimum(np.maximum(ar.array(rough), low), high), at)
        slopes, rows = _slopes(self.args[0], self._parameters), np.flatnonzero(finite(w + V) & (V > 0))
        result, low, high, last = w * np.nan, low.copy(), high.copy(), 0 * w + np.inf
        for _ in range(ar.bits + 100):
            z = at[rows]
            slope, curvature = slopes(ar, z, *(column[rows] for column in others))
            miss = z + V[rows] * slope - w[rows]
            step = miss / (1 + V[rows] * curvature)
            low[rows] = np.where(miss < 0, z, np.maximum(low[rows], z - miss))
            high[rows] = np.where(miss > 0, z, np.minimum(high[rows], z - miss))
            # Newton's method doubles the bits, so after a step this short the root is reached.
            is_done = (abs(step) <= abs(z) * ar.tiny(ar.bits / 2 + 4)) & finite(curvature) & (step != 0)
            is_done |= (miss == 0) | (high[rows] - low[rows] <= abs(z) * ar.tiny(ar.bits - 3))
            following = np.minimum(np.maximum(np.where(finite(step), z - step, z), low[rows]), high[rows])
            result[rows[is_done]] = following[is_done]
            is_slow = ~(abs(step) < last[rows] / 2) | (following == z)
            middle = (
                ar.sinh((ar.asinh(low[rows]) + ar.asinh(high[rows])) / 2) if (is_slow & ~is_done).any() else z
            )
            at[rows] = np.where(is_slow, middle, following)
            last[rows] = abs(at[rows] - z)
            if not (rows := rows[~is_done & (miss == miss)]).size:
                break
        return result.reshape(shape)[()]


@functools.lru_cache(maxsize=64)
def _slopes(f: sp.Expr, parameters: tuple[sp.Symbol, ...]) -> Compiled:
    return compiled((Z, *parameters), (slope_of(f, Z), curvature_of(f, Z)))


def convex_pieces(f: sp.Expr, facts: Facts) -> list[Piece]:
    """The smooth pieces of f. It is refused unless it is convex."""
    aside = sp.Dummy(real=True)  # a parameter may be called x
    smooth = split(f.xreplace({x: aside, Z: x}), facts)
    pieces = [Piece(*sp.Tuple(low, high, guarded(g)).xreplace({x: Z, aside: x})) for low, high, g in smooth]
    try:
        require_convex(pieces, Z, facts)
    except NotConvex as fault:
        shown = text(f.xreplace({Z: sp.Symbol("z")}))
        raise InputError(f"moreau and prox take a convex formula in z, but {shown} {fault}.") from None
    return pieces


def _stretches(f: sp.Expr, w: sp.Expr, V: sp.Expr, facts: Facts) -> Iterator[tuple[sp.Expr, ...]]:
    """For each range of w: its upper end, the minimiser, its slope in w, and f there."""
    reached = -sp.oo
    for low, high, g in convex_pieces(f, facts):
        slope, curvature = slope_of(g, Z), curvature_of(g, Z)
        first, last = (z if z.is_infinite else z + V * sp.expand(slope.subs(Z, z)) for z in (low, high))
        if first != reached:
            yield first, low, sp.S.Zero, g.subs(Z, low)
        is_parabola = not curvature.has(Z)
        z = (w - V * slope.subs(Z, 0)) / (1 + V * curvature) if is_parabola else Minimiser(g, w, V, low, high)
        yield last, z, (1 / (1 + V * curvature)).xreplace({Z: z}), g.xreplace({Z: z})
        reached = last


def written_out(e: sp.Expr, facts: Facts) -> sp.Expr:
    """`e` with formulas for each `Moreau` and `Prox`.

    >>> w = sp.Symbol("w", real=True)
    >>> written_out(Prox(abs(Z), w, 2, 0), ())
    Piecewise((w + 2, w < -2), (0, w < 2), (w - 2, True))
    """

    def formula(node: _OfConvex) -> sp.Expr:
        f, w, V = node.args[:3]
        if V.is_nonpositive:
            raise InputError(f"The V of moreau(f, w, V) and prox(f, w, V) must be positive, not {text(V)}.")
        cases = []
        for end, z, slope, value in _stretches(f, w, V, facts):
            own = (z - w) ** 2 / (2 * V) + value if isinstance(node, Moreau) else (z, slope)[node.args[3]]
            cases.append((own, end == sp.oo or w < end))
        return sp.Piecewise(*cases)

    return e.replace(lambda node: isinstance(node, _OfConvex), formula)


def charted(mean: Mean) -> sp.Expr:
    """A mean over ξ as one over its minimiser u, if that is possible. Then no node needs a root.

    With w = a + bξ, the chart is ξ(u) = (u + V f′(u) − a)/b.
    """
    found = mean.atoms(Minimiser)
    if len(found) != 1 or type(mean) is not Mean or mean.args[0].has(Mean, u):
        return mean
    (minimiser,) = found
    f, w, V, low, high = minimiser.args
    b = w.diff(xi)
    is_rising = all(k.is_positive or abs(k.as_base_exp()[1]) == sp.S.Half for k in sp.Mul.make_args(b))
    if not is_rising or xi in sp.Tuple(f, V, b).free_symbols:
        return mean
    chart = (u + V * slope_of(f, Z).xreplace({Z: u}) - w.subs(xi, 0)) / b
    places = (end if end.is_infinite else chart.subs(u, end) for end in (low, high))
    is_piece = all(at == end or sp.expand(at - end) == 0 for at, end in zip(places, mean.ends, strict=True))
    return (
        Mean(mean.args[0].xreplace({minimiser: u}), low, high, chart) if is_piece and chart.is_Mul else mean
    )
