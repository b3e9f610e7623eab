"""Newton's method on many small systems at once, in any arithmetic. A row that fails comes back as NaN.

The unknowns are logarithms of positive quantities, so a step of 1 is large and errors are relative.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arithmetic import Arithmetic, Array, finite, floats
from .namespaces import Rows

Residuals = Callable[[Array, Array], Array]  # (unknowns of some rows, those rows' indices) → residuals
SOFT = 1e5  # an inverse Jacobian this large is spoilt by the 8 digits of a simple difference
FEW = 8  # rows; more are a float64 curve, or cheap at any precision


class Root(NamedTuple):
    """Solutions, one to a row, and the inverse Jacobians there. A start for the next precision."""

    at: Array
    inverse: Array

    @property
    def found(self) -> Array:
        return np.asarray(finite(self.at).all(axis=1))

    def take(self, rows: Rows) -> "Root":
        return Root(self.at[rows], self.inverse[rows])

    def put(self, rows: Rows, other: "Root") -> None:
        self.at[rows], self.inverse[rows] = other.at, other.inverse


def start(at: Array, ar: Arithmetic) -> Root:
    """A first guess, with no Jacobian yet."""
    return Root(at, np.full((*at.shape, at.shape[1]), ar.number("nan"), dtype=at.dtype))


def invert(matrices: Array, ar: Arithmetic) -> Array:
    """The inverses of a stack of matrices, by Gauss–Jordan elimination; NaN for a singular one."""
    count, n, _ = matrices.shape
    if n == 1:
        return np.divide(1, np.where(matrices == 0, ar.number("nan"), matrices))
    work = np.concatenate([matrices, np.broadcast_to(np.eye(n, dtype=int), matrices.shape)], axis=2)
    rows = np.arange(count)
    for j in range(n):
        best = j + np.argmax(abs(work[:, j:, j]), axis=1)
        pivot = work[rows, best]
        work[rows, best] = work[:, j]
        pivot = pivot / np.where(pivot[:, j] == 0, ar.number("nan"), pivot[:, j])[:, None]
        work = work - work[:, :, j, None] * pivot[:, None, :]
        work[:, j] = pivot
    return work[:, :, n:]


def times(matrices: Array, vectors: Array) -> Array:
    """Each matrix applied to its vector."""
    return (matrices * vectors[:, None, :]).sum(axis=2)


def _bits(steps: Array, ar: Arithmetic) -> Array:
    """−log₂ of the largest component of each step."""
    sizes = floats(ar.log(abs(steps).sum(axis=1))) / -np.log(2)
    return np.minimum(sizes, 4.0 * ar.bits)


def _moved(f: Residuals, at: Array, rows: Array, moves: Array) -> Array:
    """f with each of the `moves` added to the unknowns, along the last axis; all from one call."""
    moved = (at + moves[:, None, :]).reshape(-1, at.shape[1])
    return f(moved, np.tile(rows, len(moves))).reshape(len(moves), *at.shape).transpose(1, 2, 0)


class _Differences:
    """f and its Jacobian by differences. A few float64 rows cost no more than one, so they go together."""

    def __init__(self, f: Residuals, at: Array, ar: Arithmetic) -> None:
        count, n = at.shape
        self._f, self._h, self.is_cheap = f, ar.tiny(ar.bits * 0.47), ar.is_float and count <= FEW
        self._moves = np.eye(n + 1, n, dtype=int).astype(at.dtype) * self._h
        self._at, self._slopes = np.full(at.shape, np.nan), np.empty((count, n, n))

    def residuals(self, at: Array, rows: Array, with_slopes: bool) -> Array:
        if not (with_slopes and self.is_cheap):
            return self._f(at, rows)
        values = _moved(self._f, at, rows, self._moves)
        self._at[rows], self._slopes[rows] = at, (values[:, :, :-1] - values[:, :, -1:]) / self._h
        return values[:, :, -1]

    def slopes(self, at: Array, residual: Array, rows: Array) -> Array:
        if self.is_cheap and (self._at[rows] == at).all():
            return self._slopes[rows]
        return (_moved(self._f, at, rows, self._moves[:-1]) - residual[:, :, None]) / self._h


def fine_inverse(f: Residuals, at: Array, rows: Array, ar: Arithmetic) -> Array:
    """The inverse Jacobian in float64, from differences of fourth order, which have about 12 digits."""
    h = 2.0**-11
    moves = np.concatenate([np.eye(at.shape[1]) * k * h for k in (1, -1, 2, -2)])
    up, down, far_up, far_down = np.split(_moved(f, at, rows, moves), 4, axis=2)
    return invert((8 * (up - down) - (far_up - far_down)) / (12 * h), ar)


def _broyden(inverse: Array, step: Array, following: Array) -> Array:
    """The inverse Jacobian, corrected by what a full step and the one following it have shown."""
    along = (step[:, :, None] * inverse).sum(axis=1) / (step * (step - following)).sum(axis=1)[:, None]
    return inverse + following[:, :, None] * along[:, None, :]


def newton(
    f: Residuals,
    guess: Root,
    ar: Arithmetic,
    jacobian: Residuals | None = None,
    goal: float = 0,
    steps: int = 150,
) -> Root:
    """Solve f = 0 from `guess`, until the next step would change only the last few bits (or bit `goal`).

    A step is kept if it shortens the next one, and the trust radius doubles; else the radius shrinks.
    A Jacobian is reused while that is cheaper than a new one. A row whose steps stall in rounding noise
    is returned as it is: the comparison of two precisions decides what it is worth.
    """
    at, inverse = guess.at.copy(), guess.inverse.copy()
    count, n = at.shape
    goal = goal or (42 if ar.is_float else ar.bits - 36)
    solved = np.zeros(count, bool)
    rows = np.flatnonzero(guess.found)
    if not rows.size:
        return guess
    renew, fresh = np.asarray(~finite(inverse).all(axis=(1, 2))), np.zeros(count, bool)
    residual, differences = at.copy(), _Differences(f, at, ar)
    residual[rows] = differences.residuals(at[rows], rows, not jacobian and bool(renew.any()))
    radius, proven = np.full(count, 2.0), np.zeros(count, bool)
    for _ in range(steps):
        if (stale := rows[renew[rows]]).size:
            slopes = (
                jacobian(at[stale], stale)
                if jacobian
                else differences.slopes(at[stale], residual[stale], stale)
            )
            inverse[stale], fresh[stale], renew[stale] = invert(slopes, ar), True, False
            if ar.is_float and not jacobian and n > 1:
                is_soft = (abs(inverse[stale]).max(axis=(1, 2)) > SOFT) & (
                    abs(residual[stale]).max(axis=1) < 0.1
                )
                if (soft := stale[is_soft]).size:
                    inverse[soft] = fine_inverse(f, at[soft], soft, ar)
        step = times(inverse[rows], residual[rows])
        size = _bits(step, ar)
        done = size >= goal
        at[rows[done]] -= step[done]
        solved[rows[done]] = True
        going = ~done & np.isfinite(size) & (radius[rows] > 1e-9)
        rows, step, size = rows[going], step[going], size[going]
        if not rows.size:
            break
        damping = np.minimum(1.0, radius[rows] * 2.0 ** np.minimum(np.maximum(size, -1000), 100))
        trial = at[rows] - step * damping[:, None]
        outcome = differences.residuals(trial, rows, not jacobian and size.min() < 10)
        correction = times(inverse[rows], outcome)
        after = _bits(correction, ar)
        better, gain = after > size, after - size
        kept = rows[better]
        at[kept], residual[kept] = trial[better], outcome[better]
        is_near = (gain > 2) & (damping == 1) if n == 1 else (gain > 8) & (size > 10)
        if (learnt := is_near & (size + gain < ar.bits - 12)).any():
            inverse[rows[learnt]] = _broyden(inverse[rows[learnt]], step[learnt], correction[learnt])
            correction = times(inverse[rows], outcome)
        # With one unknown that is the secant method, whose next step gains as many bits as this one had.
        gain = np.where(learnt & (n == 1), size, gain)
        converged = better & (size > 10) & (after + np.minimum(gain, size) - 4 >= goal + 20)
        at[rows[converged]] -= correction[converged]
        stalled = ~(gain > 1) & (fresh[rows] | proven[rows]) & (size >= min(goal, ar.bits * 0.4))
        proven[rows] = gain > 16  # a Jacobian that has just done this well is not what holds a step up
        solved[rows[converged | stalled]] = True
        slow = ((size < 10) | (goal - after > (n + 1) * gain)) & ~(learnt & (n == 1))
        renew[rows] = np.where(better, slow, ~fresh[rows])
        shrunk = np.where(fresh[rows], damping * 2.0 ** np.minimum(-size, 1000) / 4, radius[rows])
        radius[rows] = np.where(better, np.minimum(2 * radius[rows], 200), shrunk)
        fresh[kept] = False
        rows = rows[~(converged | stalled)]
        if not rows.size:
            break
    at[~solved] = ar.number("nan")
    return Root(at, inverse)


def follow(solve: Callable[[Array, Root, Array], Root], first: Root, ar: Arithmetic) -> Root:
    """Carry solutions from an easy problem at τ = 0 to the wanted one at τ = 1.

    `solve(τ, guess, rows)` solves those rows, each at its own τ. The step in τ adapts row by row.
    """
    count = len(first.at)
    root = solve(np.zeros(count), first, np.arange(count))
    tau, step, slope = np.zeros(count), np.full(count, 1 / 16), 0 * root.at
    while (rows := np.flatnonzero(root.found & (tau < 1))).size:
        move = np.minimum(step[rows], 1 - tau[rows])
        trial = solve(tau[rows] + move, start(root.at[rows] + slope[rows] * move[:, None], ar), rows)
        good = trial.found
        slope[rows[good]] = (trial.at[good] - root.at[rows[good]]) / move[good, None]
        root.put(rows[good], trial.take(good))
        tau[rows[good]] += move[good]
        step[rows] *= np.where(good, 2, 1 / 4)
        root.at[step < 2.0**-13] = ar.number("nan")
    return root
