"""Equations F(y) = 0 in n unknowns and one parameter, whose solutions lie on curves.

A point y holds a coordinate t for each unknown, which sends the ends of its interval to infinity, and last a
coordinate s for the parameter.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array, finite, float64, floats, precision

CONDITION = sp.Symbol("_condition")  # the observable that vanishes where a stated condition holds
CORRECTIONS = 7  # the most steps of Newton's method that bring a guess onto the curve
SHALLOW = 14  # in t; nearer to an end, float64 has fewer than 10 digits of the distance from it


class Family:
    """The interface through which curves are followed, and their transitions located."""

    size: int  # n
    parameter: sp.Symbol
    unknowns: Sequence[sp.Symbol]  # that are reported, some of which may rest at an end of the box
    observables: Mapping[sp.Symbol, sp.Expr | None]  # with the parameter, the unknowns and `POTENTIAL`
    height = 0  # the bits that very long numbers in the formulas add to every precision

    def residuals(self, y: Array, ar: Arithmetic) -> Array:
        """F at each row of y."""
        return self.linearised(y, ar)[0]

    def linearised(self, y: Array, ar: Arithmetic) -> tuple[Array, Array]:
        """F and its n × (n + 1) Jacobian, at each row of y."""
        raise NotImplementedError

    def observed(self, names: Sequence[sp.Symbol], y: Array, ar: Arithmetic) -> Array:
        """A column for each of these observables."""
        raise NotImplementedError

    def require_trusted(self, y: Array, bits: int) -> None:
        """Refuse a point at which quadrature would give a mean a value that it does not have."""

    def exact_zeros(self, names: Sequence[sp.Symbol], kind: str) -> set[sp.Symbol]:
        """Of some quantities that cannot be told from 0 at a transition, those that are shown to be 0."""
        return set()


class SampledCurve(NamedTuple):
    """Points along a curve, with the unit tangent and the sign of det(Jacobian; tangent) at each.

    The parameter turns back at a fold. The sign changes where another curve crosses.
    """

    family: Family
    points: Array
    tangents: Array
    orientations: Array


def lost_bits(y: Array) -> int:
    """The bits that cancel at these points: those of the distance from an end, which may be squared."""
    depth = np.nanmax(abs(floats(y)[..., :-1]), initial=0)
    return math.ceil(2 * depth / math.log(2))


@contextlib.contextmanager
def enough_for(y: Array) -> Iterator[Arithmetic]:
    """An arithmetic that leaves float64's digits at these points."""
    with precision(32 * math.ceil((64 + lost_bits(y)) / 32)) as ar:
        yield ar


def roughly(f: Callable[[Array, Arithmetic], Array], y: Array, in_floats: bool = False) -> Array:
    """f at each row of y, as floats. Unless `in_floats`, MPFR takes the rows at which float64 fails."""
    is_deep = np.asarray((abs(y[:, :-1]) > SHALLOW).any(axis=1)) & (not in_floats)
    with float64() as ar:
        values = f(np.where(is_deep[:, None], 0, y), ar) if not is_deep.all() else None
    is_lost = is_deep if values is None else is_deep | ~finite(values).reshape(len(y), -1).all(axis=1)
    if not in_floats and (rows := np.flatnonzero(is_lost & finite(y).all(axis=1))).size:
        with enough_for(y[rows]) as ar:
            batches = np.array_split(y[rows], math.ceil(len(rows) / 6))  # the nodes of a row take megabytes
            wide = np.concatenate([floats(f(ar.array(batch), ar)) for batch in batches])
        values = np.full((len(y), *wide.shape[1:]), np.nan) if values is None else values
        values[rows] = wide
    return np.asarray(values)


def scaled(family: Family, y: Array, in_floats: bool = False) -> tuple[Array, Array]:
    """F and its Jacobian in float64, with each equation divided by its largest slope."""

    def both(y: Array, ar: Arithmetic) -> Array:
        residuals, jacobians = family.linearised(y, ar)
        sizes = abs(jacobians).max(axis=2, keepdims=True)
        return np.concatenate([residuals[:, :, None], jacobians], axis=2) / np.where(sizes > 0, sizes, np.nan)

    values = roughly(both, y, in_floats)
    return values[:, :, 0], values[:, :, 1:]


def solved(matrices: Array, vectors: Array) -> Array:
    """The solution of each linear system in float64, or NaN where it is singular."""
    with np.errstate(all="ignore"):
        is_regular = finite(matrices).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(matrices)) != 0)
    safe = np.where(is_regular[:, None, None], matrices, np.eye(matrices.shape[1]))
    return np.where(is_regular[:, None], np.linalg.solve(safe, vectors[:, :, None])[:, :, 0], np.nan)


def corrected(family: Family, guesses: Array, normals: Array) -> SampledCurve:
    """The curve's points on the hyperplanes through the `guesses`, by Newton's method; NaN where it fails.

    Each tangent points to the side of its normal.
    """
    y, tangents, signs = guesses.copy(), np.full(guesses.shape, np.nan), np.zeros(len(guesses))
    normals, rows, before = np.broadcast_to(normals, y.shape), np.arange(len(y)), np.full(len(y), np.inf)
    for _ in range(CORRECTIONS if family.size else 0):
        residuals, jacobians = scaled(family, y[rows])
        bordered = np.concatenate([jacobians, normals[rows, None]], axis=1)
        step = solved(bordered, np.pad(residuals, ((0, 0), (0, 1))))
        y[rows] -= step
        sizes = abs(step).max(axis=1)
        if (is_done := sizes < 1e-7).any():  # the next step would be about its square
            done = rows[is_done]
            along = solved(bordered[is_done], np.eye(y.shape[1])[[-1] * len(done)])
            tangents[done] = along / np.linalg.norm(along, axis=1, keepdims=True)
            signs[done] = np.sign(np.linalg.det(bordered[is_done]))
        is_going = ~is_done & (sizes < before[rows]) & (sizes < 2 + abs(guesses[rows]).max(axis=1))
        before[rows] = sizes
        if not (rows := rows[is_going]).size:
            break
    tangents = tangents if family.size else np.sign(normals)
    return SampledCurve(family, np.where(finite(tangents), y, np.nan), tangents, signs)
