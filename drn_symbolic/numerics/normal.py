"""The expectations over ξ in fixed-point equations, for many parameter values at once.

These integrands come from stored potentials and are analytic between known kinks. The rule is sized from
their own scales, and refined until leaving out every other node no longer matters.
"""

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from ..notation.functions import Phi, Ramp, phi
from ..notation.symbols import u, xi
from .arithmetic import Arithmetic, Array, Number, finite, floats
from .lambdify import Compiled
from .pieces import Line, Piece, Segment

MAX_DOUBLINGS = 7


class Means:
    """E of several integrands, which are functions of ξ and of `arguments`.

    With `xi_of_u` they also depend on u, and the integral is taken over u, so no root is sought at any node.
    """

    def __init__(
        self, arguments: Sequence[sp.Symbol], integrands: Sequence[sp.Expr], xi_of_u: sp.Expr | None
    ) -> None:
        every = sp.Tuple(*integrands)
        slopes = {f.args[0].diff(xi) for f in every.atoms(Phi, phi)}
        width = 1 / sp.sqrt(1 + sp.Add(*(a**2 for a in slopes)))
        is_narrow = all(
            any(isinstance(f.as_base_exp()[0], phi) for f in sp.Mul.make_args(e)) for e in integrands
        )
        kinks = [-f.args[0].subs(xi, 0) / f.args[0].diff(xi) for f in every.atoms(Ramp)]
        self._has_one_span = is_narrow and not kinks and xi_of_u is None  # so all rows share their nodes in t
        self._scales = Compiled(arguments, [width, width if is_narrow else sp.S.One, *dict.fromkeys(kinks)])
        self._chart = None if xi_of_u is None else Compiled((u, *arguments), [xi_of_u, xi_of_u.diff(u)])
        weighted = [e * phi(xi) for e in integrands]
        if xi_of_u is not None:
            weighted = [(e * xi_of_u.diff(u)).xreplace({xi: xi_of_u}) for e in weighted]
            self._stretch = Compiled(arguments, [1 / xi_of_u.as_independent(u)[0]])
        variable = xi if xi_of_u is None else u
        self._integrands = Compiled((variable, *arguments), [_spelt_out(e) for e in weighted])

    def _line(
        self, width: Array, reach: Array, values: Sequence[Array], ar: Arithmetic
    ) -> tuple[Line, Array]:
        """A change of variable centred where ξ = 0, and the range of t that it needs."""
        centre = 0 * width
        if self._chart:
            for _ in range(400):
                position, slope = self._chart(ar, centre, *values)
                if not (off := abs(position) > width / 4).any():
                    break
                centre = centre - np.where(off, position / slope, 0)
            width, reach = np.minimum(width / slope, 1), reach * self._stretch(ar, *values)[0]
        return Line(centre, 3 * width), ar.asinh(reach / (3 * width))

    def _sum(self, piece: Piece, t: Array, values: Sequence[Array], ar: Arithmetic) -> Array:
        at, slope = piece.node(t, ar)
        return np.stack(
            [
                (term * slope).sum(axis=1)
                for term in np.broadcast_arrays(*self._integrands(ar, at, *values), t)[:-1]
            ]
        )

    def _trapezoid(
        self, pieces: Sequence[Piece], span: Array, half: int, values: Sequence[Array], ar: Arithmetic
    ) -> Array:
        """The integral over |t| ≤ span, from 2·half + 1 nodes and as many doublings as each row needs."""

        def part(rows: Array, offsets: range) -> Array:
            step = span[rows[:1] if self._has_one_span else rows] / half
            t = step * np.array(offsets, dtype=span.dtype)
            arguments = [v[rows] if np.ndim(v) else v for v in values]
            some = (type(piece)(*(field[rows] for field in vars(piece).values())) for piece in pieces)
            return sum(self._sum(piece, t, arguments, ar) for piece in some) * step[:, 0]

        rows = np.flatnonzero(finite(span[:, 0]))
        total = ar.full((self._integrands.size, len(span)), "nan")
        total[:, rows] = part(rows, range(-half, half + 1))
        # Halving the step squares the error, so a change this small means that the new sum is exact.
        tolerance = ar.tiny(0.5 * ar.bits + (6 if ar.is_float else 0))
        for _ in range(MAX_DOUBLINGS):
            half *= 2
            finer = total[:, rows] / 2 + part(rows, range(1 - half, half, 2))
            rough = (abs(finer - total[:, rows]) > tolerance * abs(finer)).any(axis=0)
            total[:, rows] = finer
            if not (rows := rows[rough]).size:
                return total
        total[:, rows] = ar.number("nan")
        return total

    def __call__(self, ar: Arithmetic, count: int, *arguments: Number) -> list[Array]:
        values = [v[:, None] if np.ndim(v) else v for v in arguments]
        width, spread, *kinks = (e + ar.full((count, 1), 0) for e in self._scales(ar, *values))
        reach = spread * math.sqrt(1.39 * (ar.bits + 12))
        if not kinks:
            line, span = self._line(width, reach, values, ar)
            return list(
                self._trapezoid([line], span, int(ar.bits * (0.4 if self._chart else 0.22)) + 2, values, ar)
            )
        edges = np.sort(
            np.hstack([-reach, 0 * reach, reach, *(np.clip(k, -reach, reach) for k in kinks)]), axis=1
        )
        span = ar.array(np.log(0.7 * ar.bits + 8 - np.log(floats(width)))) + 0 * edges[:, :1]
        segments = [Segment(edges[:, i, None], edges[:, i + 1, None]) for i in range(edges.shape[1] - 1)]
        return list(self._trapezoid(segments, span, ar.bits // 2, values, ar))


def _spelt_out(e: sp.Expr) -> sp.Expr:
    """φ as an exponential, so that a product of several is one call."""
    return sp.powsimp(e.replace(phi, lambda at: phi(at).plain()), combine="exp")
