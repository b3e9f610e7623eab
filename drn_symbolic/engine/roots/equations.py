"""The equations that a search is given, and the roots that it returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Arithmetic, Array, finite, floats, precision
from ...numerics.certify import height
from ...numerics.lambdify import compiled, constant
from ...numerics.normal import means
from ...symbolic.functions import Computed, smooth_part
from ...symbolic.integrals import InnerMean, Mean
from ...symbolic.lock import LOCK, lazy
from ..statement import Unknown
from ..stein import linear

MAX_ROOTS = 200
END_BITS = 2**15  # of an end of the box, so that a point's distance from it is right however small it is
TOO_MANY = (
    f"There are more than {MAX_ROOTS} stationary points in this box, or a whole line of them. "
    "Narrow the box, or fix an unknown with --param."
)


class Effort(NamedTuple):
    """How far a search goes. The dearer the equations are to evaluate, the sooner it must stop."""

    resolutions: tuple[int, ...]  # roots are told apart down to a distance of 2^−resolution, tried in turn
    depth: int  # roots are sought down to a distance of 2^−depth from an end
    multiplicity: int  # a root of this order gets the bits that it needs
    starts: int  # for Newton's method, for each unknown


CLOSED_FORM = Effort((16, 32, 64, 128, 256), 4096, 8, 100)
ONE_GAUSSIAN = Effort((16, 32, 64), 300, 3, 100)
TWO_GAUSSIANS = Effort((12, 24), 28, 2, 20)


@dataclass(frozen=True)
class SquareSystem:
    """As many `residuals` as `unknowns`, with no other symbol. A root is where every residual is 0.

    A point at which the `potential` jumps is no root, though the residuals may vanish on both sides of it.
    """

    unknowns: tuple[Unknown, ...]
    residuals: tuple[sp.Expr, ...]
    potential: sp.Expr = sp.S.Zero

    @lazy
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return tuple(unknown.symbol for unknown in self.unknowns)

    @lazy
    def jacobian(self) -> tuple[sp.Expr, ...]:
        """The derivatives ∂(residual i)/∂(unknown j), row after row.

        Each mean is split into its terms, since quadrature cannot converge on a sum that cancels to rounding
        noise, as 1 − tanh² does far out.
        """
        return tuple(linear(smooth_part(f.diff(symbol))) for f in self.residuals for symbol in self.symbols)

    @lazy
    def has_means(self) -> bool:
        return bool(sp.Tuple(*self.residuals).has(Mean, Computed))

    @lazy
    def effort(self) -> Effort:
        if sp.Tuple(*self.residuals).has(InnerMean):
            return TWO_GAUSSIANS
        return ONE_GAUSSIAN if self.has_means else CLOSED_FORM

    @lazy
    def height(self) -> int:
        """The bits that very long numbers in the formulas add to every precision."""
        return height([*self.residuals, *(end for v in self.unknowns for end in (v.low, v.high))])

    @lazy
    def ends(self) -> tuple[Array, Array]:
        """The lower ends of the box, and the upper ones."""
        with precision(END_BITS) as ar:
            low, high = (ar.array([constant(v[side], ar) for v in self.unknowns]) for side in (1, 2))
        return low, high

    def evaluate(self, expressions: tuple[sp.Expr, ...], points: Array, ar: Arithmetic) -> Array:
        """The formulas at each row of `points`, a column for each formula."""
        LOCK.give_way()
        values = means(expressions)(ar, dict(zip(self.symbols, ar.array(points).T, strict=True)))
        return np.column_stack([value + ar.full(len(points), 0) for value in values])

    def linearised(self, points: Array, ar: Arithmetic) -> tuple[Array, Array]:
        """The residuals and the Jacobian at each row of `points`, from one pass over their means."""
        size = len(self.unknowns)
        values = self.evaluate((*self.residuals, *self.jacobian), points, ar)
        return values[:, :size], values[:, size:].reshape(-1, size, size)

    def placed(self, coordinates: Array, ar: Arithmetic) -> tuple[Array, Array]:
        """The points at rows of coordinates t, which send the ends to infinity; and the slopes dx/dt."""
        t = sp.Symbol("_t", real=True)
        columns = [
            compiled((t,), (v.at(t), v.at(t).diff(t)))(ar, column)
            for v, column in zip(self.unknowns, ar.array(coordinates).T, strict=True)
        ]
        points, slopes = zip(*columns, strict=True)
        return np.column_stack(points), np.column_stack(slopes)

    def coordinates(self, points: Array, ar: Arithmetic) -> Array:
        """The coordinates t of rows of points. They are NaN outside the box."""
        inverse = compiled(self.symbols, tuple(v.coordinate(v.symbol) for v in self.unknowns))
        return np.column_stack(inverse(ar, *np.array(points, object).T))

    def room(self, point: Array) -> Array:
        """The scale of each unknown at a point: its distance from the nearer end, up to max(|x|, 1)."""
        low, high = self.ends
        return np.minimum(np.minimum(point - low, high - point), np.maximum(abs(point), 1))

    def lost_bits(self, point: Array) -> int:
        """The bits that it takes to tell a point from the nearest end of the box."""
        with precision(53) as ar:
            ratio = max(1, *(abs(point) / abs(self.room(point))))
            return self.height + math.ceil(min(float(ar.log(ratio)) / math.log(2), END_BITS))

    def bits(self, point: Array, resolution: int, depths: int = 1) -> int:
        """The precision at which roots near a point are told apart at this resolution.

        A root of multiplicity m has residuals of the size 2^(−m·resolution). The `lost_bits` count `depths`
        times: twice for a step that may square the distance from an end.
        """
        return 48 + self.effort.multiplicity * resolution + depths * self.lost_bits(point)

    def distance(self, point: Array, other: Array) -> float:
        """The largest difference in any unknown, as a share of its `room`."""
        with precision(53):
            return float(abs((point - other) / self.room(point)).max())

    def trusted(self, points: Array) -> Array:
        """The first residual at each point, where two evaluations with opposite rounding agree; else NaN."""
        least = self.bits(points[0], 0)
        for bits in (least, 2 * least + 32, 4 * least + self.effort.depth):
            with precision(bits, "down") as ar:
                lower = self.evaluate(self.residuals, points, ar)[:, 0]
            with precision(bits + 8, "up") as ar:
                upper = self.evaluate(self.residuals, points, ar)[:, 0] if finite(lower).any() else lower
                agree = abs(upper - lower) < abs(upper) / 1000
            if agree.all() or not finite(lower).any():
                break
        return np.where(agree, upper, ar.number("nan"))

    def describe(self, point: Array) -> str:
        """A point in a few digits, for a message."""
        pairs = zip(self.symbols, floats(point), strict=True)
        return ", ".join(f"{symbol} = {value + 0.0:.6g}" for symbol, value in pairs)


@dataclass(frozen=True, eq=False)
class IsolatedRoot:
    """A root that is shown to be there. No other is known within `radius` of `point`, in each unknown."""

    point: Array
    radius: Array
    refined: Callable[[Arithmetic], Array]  # the unknowns, to about the precision of an arithmetic
    is_multiple: bool = False  # the Jacobian is singular there, or does not exist
    exact: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)  # the unknowns with a proved formula

    def is_at(self, point: Array) -> bool:
        return bool((abs(point - self.point) <= self.radius).all())


Outcome = IsolatedRoot | Array | None  # of a search near one point: a root, a doubt, or nothing


@dataclass
class Findings:
    """The `roots` so far, and the `doubts`: points where the residuals are tiny, but no root was shown."""

    roots: list[IsolatedRoot] = field(default_factory=list)
    doubts: list[Array] = field(default_factory=list)
    proved: int = 0  # how many of the roots, from the first on, bisection has found

    def is_near(self, point: Array, reach: Array) -> bool:
        """Whether a known root or doubt lies within `reach` of a point."""
        known = (*(root.point for root in self.roots), *self.doubts)
        return any((abs(point - other) <= reach).all() for other in known)

    def add(self, root: IsolatedRoot) -> bool:
        """Keep a root unless it is known already, and say whether it was new."""
        if any(known.is_at(root.point) or root.is_at(known.point) for known in self.roots):
            return False
        if len(self.roots) == MAX_ROOTS:
            raise InputError(TOO_MANY)
        self.roots.append(root)
        return True
