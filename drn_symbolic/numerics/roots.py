"""Newton's method on many small systems at once, in any arithmetic. A row that fails comes back as NaN.

The caller scales the unknowns, mostly by taking logarithms, so that a step of 1 is large. The length of a
step is measured in bits: a step of b bits has the length 2^−b, so more bits mean a shorter step.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arithmetic import Arithmetic, Array, finite, floats
from .namespaces import Rows

Residuals = Callable[[Array, Array], Array]  # (unknowns of some rows, those rows' indices) → residuals
ILL_CONDITIONED = 1e5  # an inverse Jacobian this large needs more than the 8 digits of a forward difference
FEW = 8  # up to this many float64 rows, an evaluation costs about as much as for one row
FINE = 40  # the bits of `fine_slopes`
SURE = 24  # the bits by which a step that is only predicted must pass the goal
NEAR = 10  # after a step of this many bits, the equations are taken to be nearly linear


class Root(NamedTuple):
    """Solutions, one to a row, with the inverse Jacobians there, from which a later search can start."""

    at: Array
    inverse: Array

    @property
    def found(self) -> Array:
        return np.asarray(finite(self.at).all(axis=1))

    def take(self, rows: Rows | int) -> "Root":
        return Root(self.at[rows], self.inverse[rows])

    def put(self, rows: Rows, other: "Root") -> None:
        self.at[rows], self.inverse[rows] = other.at, other.inverse


def start(at: Array, ar: Arithmetic) -> Root:
    """A first guess, with no Jacobian yet."""
    return Root(at, np.full((*at.shape, at.shape[1]), ar.number("nan"), dtype=at.dtype))


def invert(matrices: Array, ar: Arithmetic) -> Array:
    """The inverses of a stack of matrices, or NaN where singular. numpy's inverse has only float64."""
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
    """−log₂ Σ|component| for each step. It is capped, so that a step of 0 has a finite number of bits."""
    sizes = floats(ar.log(abs(steps).sum(axis=1))) / -np.log(2)
    return np.minimum(sizes, 4.0 * ar.bits)


def _moved(f: Residuals, at: Array, rows: Array, moves: Array) -> Array:
    """f(at + move) for all the `moves` from one call, indexed by row, equation and move."""
    moved = (at + moves[:, None, :]).reshape(-1, at.shape[1])
    return f(moved, np.tile(rows, len(moves))).reshape(len(moves), len(at), -1).transpose(1, 2, 0)


class _Differences:
    """f and its Jacobian by forward differences. For a few dozen float64 rows, one call of f gives both."""

    def __init__(self, f: Residuals, at: Array, ar: Arithmetic) -> None:
        count, n = at.shape
        self._f, self._ar, self._is_cheap = f, ar, ar.is_float and count <= 8 * FEW
        self._h = ar.tiny(ar.bits * 0.47)  # about √ε, which balances truncation against rounding
        self._moves = np.eye(n + 1, n, dtype=int).astype(at.dtype) * self._h
        self._at, self._slopes = np.full(at.shape, np.nan), np.empty((count, n, n))

    def residuals(self, at: Array, rows: Array, with_slopes: bool) -> Array:
        if not (with_slopes and self._is_cheap):
            return self._f(at, rows)
        values = _moved(self._f, at, rows, self._moves)
        self._at[rows], self._slopes[rows] = at, (values[:, :, :-1] - values[:, :, -1:]) / self._h
        return values[:, :, -1]

    def inverse(self, at: Array, residual: Array, rows: Array) -> Array:
        if self._is_cheap and (self._at[rows] == at).all():
            slopes = self._slopes[rows]
        else:
            slopes = (_moved(self._f, at, rows, self._moves[:-1]) - residual[:, :, None]) / self._h
        inverse = invert(slopes, self._ar)
        if self._ar.is_float and at.shape[1] > 1:
            is_poor = (abs(inverse).max(axis=(1, 2)) > ILL_CONDITIONED) & (abs(residual).max(axis=1) < 0.1)
            if is_poor.any():
                inverse[is_poor] = invert(fine_slopes(self._f, at[is_poor], rows[is_poor]), self._ar)
        return inverse


def fine_slopes(f: Residuals, at: Array, rows: Array) -> Array:
    """The Jacobian in float64, from differences of fourth order, which have about 12 digits."""
    h = 2.0**-11
    moves = np.concatenate([np.eye(at.shape[1]) * k * h for k in (1, -1, 2, -2)])
    up, down, far_up, far_down = np.split(_moved(f, at, rows, moves), 4, axis=2)
    return (8 * (up - down) - (far_up - far_down)) / (12 * h)


def _broyden(inverse: Array, step: Array, following: Array) -> Array:
    """Broyden's update H + d (sᵀH)/(sᵀ(s − d)) of the inverse Jacobian H, where the step d follows s."""
    along = (step[:, :, None] * inverse).sum(axis=1) / (step * (step - following)).sum(axis=1)[:, None]
    return inverse + following[:, :, None] * along[:, None, :]


def usual_goal(ar: Arithmetic) -> int:
    """The bits of a step after which a root has nearly all the bits of `ar`."""
    return 42 if ar.is_float else ar.bits - 36


def newton(
    f: Residuals,
    guess: Root,
    ar: Arithmetic,
    jacobian: Residuals | None = None,
    goal: float = 0,
    steps: int = 150,
    earlier: float = np.inf,
) -> Root:
    """Solve f = 0 from `guess`, until a step is shorter than 2^−goal. By default that gives nearly all bits.

    If a step of `earlier` bits with the same Jacobian led to the guess, the first step may be the last.
    A step is kept if the next step is shorter, and then the trust radius doubles; otherwise the radius
    shrinks. The Jacobian is taken by differences unless it is given, and is reused while that is cheaper than
    renewing it. The thresholds below are heuristics. No printed digit rests on them, since the caller
    compares two precisions; for the same reason a row whose steps stall in rounding noise counts as solved.

    >>> from drn_symbolic.numerics.arithmetic import float64
    >>> with float64() as ar:
    ...     newton(lambda x, rows: x * x - 2, start(ar.array([[1]]), ar), ar).at.round(12).tolist()
    [[1.414213562373]]
    """
    at, inverse = guess.at.copy(), guess.inverse.copy()
    count, n = at.shape
    goal = goal or usual_goal(ar)
    rows = np.flatnonzero(guess.found)  # the rows that are still being solved
    if not rows.size:
        return guess
    # A Jacobian is `fresh` if it was taken at the present point, and `trusted` if its last step did well.
    solved, fresh, trusted = np.zeros((3, count), bool)
    renew = np.asarray(~finite(inverse).all(axis=(1, 2)))
    radius = np.where(renew | ar.is_float, 2.0, 200.0)  # a root of a coarser arithmetic has earned its trust
    residual, differences = at.copy(), _Differences(f, at, ar)
    residual[rows] = differences.residuals(at[rows], rows, not jacobian and bool(renew.any()))
    for _ in range(steps):
        if (stale := rows[renew[rows]]).size:
            if jacobian:
                inverse[stale] = invert(jacobian(at[stale], stale), ar)
            else:
                inverse[stale] = differences.inverse(at[stale], residual[stale], stale)
            fresh[stale], renew[stale] = True, False
        step = times(inverse[rows], residual[rows])
        bits = _bits(step, ar)
        done = (bits >= goal) | (bits + np.minimum(bits - earlier, earlier) >= goal + SURE)
        earlier = np.inf
        at[rows[done]] -= step[done]
        solved[rows[done]] = True
        going = ~done & np.isfinite(bits) & (radius[rows] > 1e-9)
        rows, step, bits = rows[going], step[going], bits[going]
        if not rows.size:
            break

        # The step is cut to the trust radius, and judged by the bits that the following step gains on it.
        damping = np.minimum(1.0, radius[rows] * 2.0 ** np.minimum(np.maximum(bits, -1000), 100))
        trial = at[rows] - step * damping[:, None]
        outcome = differences.residuals(trial, rows, not jacobian and bits.min() < NEAR)
        following = times(inverse[rows], outcome)
        next_bits = _bits(following, ar)
        better, gain = next_bits > bits, next_bits - bits
        kept = rows[better]
        at[kept], residual[kept] = trial[better], outcome[better]
        is_linear = (gain > 2) & (damping == 1) if n == 1 else (gain > 8) & (bits > NEAR)
        if (updated := is_linear & (bits + gain < ar.bits - 12)).any():  # beyond that it would learn noise
            inverse[rows[updated]] = _broyden(inverse[rows[updated]], step[updated], following[updated])
            following = times(inverse[rows], outcome)
        # In one unknown Broyden's method is the secant method, whose next step gains the bits of this step.
        is_secant = updated & (n == 1)
        gain = np.where(is_secant, bits, gain)

        # If the following step is predicted to pass the goal by a margin, it is taken with no evaluation.
        converged = better & (bits > NEAR) & (next_bits + np.minimum(gain, bits) >= goal + SURE)
        at[rows[converged]] -= following[converged]
        stalled = ~(gain > 1) & (fresh[rows] | trusted[rows]) & (bits >= min(goal, ar.bits * 0.4))
        trusted[rows] = gain > 16
        solved[rows[converged | stalled]] = True
        # A new Jacobian and a step cost n + 1 evaluations, so it pays if more steps than that remain.
        slow = ((bits < NEAR) | (goal - next_bits > (n + 1) * gain)) & ~is_secant
        renew[rows] = np.where(better, slow, ~fresh[rows])
        shrunk = np.where(fresh[rows], damping * 2.0 ** np.minimum(-bits, 1000) / 4, radius[rows])
        radius[rows] = np.where(better, np.minimum(2 * radius[rows], 200), shrunk)
        fresh[kept] = False
        rows = rows[~(converged | stalled)]
        if not rows.size:
            break
    at[~solved] = ar.number("nan")
    return Root(at, inverse)


def follow(solve: Callable[[Array, Root, Array], Root], first: Root, ar: Arithmetic) -> Root:
    """Carry solutions from an easy problem at τ = 0 to the wanted problem at τ = 1.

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
