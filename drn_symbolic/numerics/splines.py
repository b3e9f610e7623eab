"""Gaussian means of staircases and other piecewise polynomials, as sums over their jumps.

If the k-th derivative of f jumps by J at a, then f holds the term J·(x − a)₊ᵏ/k!. Its mean under N(μ, s²) is
J·sᵏ·Iₖ((a − μ)/s), where Iₖ(t) = E(ξ − t)₊ᵏ/k! obeys k·Iₖ = Iₖ₋₂ − t·Iₖ₋₁, and each ∂/∂μ lowers k by one.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from ..errors import PrecisionError
from ..symbolic.functions import STAIRS
from ..symbolic.symbols import x
from .arithmetic import Arithmetic, Array, Number
from .lambdify import Compiled
from .quadrature import MAX_NODES, distinct
from .steps import INSIDE, frozen

MAX_DEGREE = 12
MAX_TERMS_PER_BIT = 30  # of Mehler's series; the conditional mean is quicker beyond


def _degree(f: sp.Expr) -> float:
    """The degree in x of a piecewise polynomial, and ∞ for any other formula."""
    if f == x or not f.has(x):
        return int(f == x)
    if f.is_Pow and f.exp.is_Integer and f.exp > 0:
        return int(f.exp) * _degree(f.base)
    if isinstance(f, sp.Piecewise):
        return max(_degree(branch.expr) for branch in f.args)
    if f.is_Mul:
        return sum(map(_degree, f.args))
    return max(map(_degree, f.args)) if f.is_Add else math.inf


@functools.lru_cache(maxsize=256)
def derivatives(expressions: tuple[sp.Expr, ...], arguments: tuple[sp.Symbol, ...]) -> Compiled | None:
    """All derivatives at x of the piece that holds `INSIDE`; only for splines that have stairs."""
    if not any(e.has(*STAIRS) for e in expressions):
        return None
    pieces = list(map(frozen, expressions))
    if (degree := max(map(_degree, pieces))) > MAX_DEGREE:
        return None
    return Compiled((x, INSIDE, *arguments), [f.diff(x, k) for k in range(int(degree) + 1) for f in pieces])


class Spline:
    """`count` piecewise polynomials, with the jumps of their derivatives at knots on both sides of 0."""

    def __init__(
        self, function: Compiled, count: int, values: Sequence[Number], knots: list[Number], ar: Arithmetic
    ) -> None:
        self._function, self._count, self._values, self._ar = function, count, values, ar
        self._knots = knots = distinct(knots, ar)
        # A point inside each piece avoids its middle, where a function such as sign(x²) may be exceptional.
        ends = [2 * knots[0], *knots, 2 * knots[-1]]
        self._inside = [a + (b - a) * 0.618 for a, b in itertools.pairwise(ends)]
        jumps = [self._taylor(at, i + 1) - self._taylor(at, i) for i, at in enumerate(knots)]
        self._jumps = np.array(jumps).T.reshape(-1, count, len(knots))

    def _taylor(self, at: Number, piece: int) -> Array:
        return np.array(self._function(self._ar, at, self._inside[piece], *self._values), dtype=object)

    def means(self, mean: Number, variance: Number, orders: int, reach: Number = math.inf) -> Array:
        """E f⁽ⁿ⁾(x) for x ~ N(mean, variance), a row for each n below `orders`; from jumps within `reach`.

        Jumps to the left of the mean are mirrored, so that every term is a tail.
        """
        ar, scale, degree = self._ar, self._ar.sqrt(variance), len(self._jumps) - 1
        low, middle, high = (bisect.bisect(self._knots, at) for at in (mean - reach, mean, mean + reach))
        t = (ar.array(self._knots[low:high]) - mean) / scale
        side = np.where(np.arange(low, high) < middle, -1, 1).astype(object)
        # With the sign of t carried along, the recurrence holds on both sides.
        tails = {-1: ar.phi(t), 0: side * ar.Phi(-abs(t))}
        for k in range(1, degree + 1):
            tails[k] = (tails[k - 2] - t * tails[k - 1]) / k
        jumps = [(k, jump[:, low:high] * scale**k) for k, jump in enumerate(self._jumps) if jump.any()]
        taylor = self._taylor(mean, middle).reshape(-1, self._count)
        rows = []
        for n in range(orders):
            if n > 1:
                tails[-n] = t * tails[1 - n] - (n - 2) * tails[2 - n]
                tails.pop(degree + 2 - n)
            row = ar.full(self._count, 0)
            for j, term in enumerate(taylor[n::2]):
                row = row + term * (variance / 2) ** j / math.factorial(j)
            rows.append(row + sum((jump * tails[k - n]).sum(axis=1) for k, jump in jumps) / scale**n)
        return np.array(rows)

    def correlation(self, r: Number, c: Number, orders: Sequence[int]) -> list[Number]:
        """∂ᵏC/∂cᵏ: Mehler's Σₙ (E f⁽ⁿ⁺ᵏ⁾)² cⁿ/n!, or near c = r, E g⁽ᵏ⁾(√c η)² for the conditional mean g."""
        ar, top = self._ar, max(orders) + 1
        depth = 0.7 * ar.bits + 7 * top
        if (count := int(depth / ar.log(r / c)) + 2) < MAX_TERMS_PER_BIT * ar.bits:
            squares = self.means(ar.number(0), r, count + top)[:, 0] ** 2
            weights = np.cumprod([ar.number(1), *(c / n for n in range(1, count))])
            return [squares[k : k + count] @ weights for k in orders]
        # The spectrum of g² and the weight falls like a Gaussian, which sets the trapezoid rule's step.
        step = ar.pi() * ar.sqrt(2 / (2 / (r - c) + 1 / c) / depth)
        if (side := int(self._knots[-1] / step)) > MAX_NODES:
            raise PrecisionError("A staircase's inputs are too nearly equal. Lower the bias variance.")
        total, reach = 0, ar.sqrt(2 * depth * (r - c))
        for at in (k * step for k in range(-side, side + 1)):
            total += self.means(at, r - c, top, reach)[list(orders), 0] ** 2 * ar.phi(at / ar.sqrt(c))
        return list(total * step / ar.sqrt(c))
