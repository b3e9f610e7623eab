"""Newton's method from many starts, for several equations where ball arithmetic cannot decide.

The starts run together in float64, in the coordinates that send the ends to infinity. Wherever one of them
stops, the search goes on with more bits, and only that can show a root. Known roots are then deflated, so
that the same starts lead to others (Farrell, Birkisson and Funke, 2015).
"""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Array, finite, float64, floats, precision
from ...numerics.lambdify import compiled
from ...numerics.roots import invert, newton, start
from .contraction import direction
from .degenerate import record, root_near
from .equations import TOO_MANY, Findings, IsolatedRoot, SquareSystem

EDGE = 20  # in t; a start that slides this near to an end is left to the search with more bits
RETRIES = 8  # starts that get more bits though they did not converge, for each reason why
MAX_DEGENERATE = 24  # multiple roots and doubts; more are taken for a line of roots
DEFLATIONS = 3  # rounds


def coordinates(system: SquareSystem, points: Array) -> Array:
    """The coordinates t of rows of points, in float64. They are NaN outside the box."""
    inverse = compiled(system.symbols, tuple(v.coordinate(v.symbol) for v in system.unknowns))
    with precision(64) as ar:
        return floats(np.column_stack(inverse(ar, *np.array(points, object).T)))


def spread(system: SquareSystem) -> Array:
    """Coordinates spread evenly over the box, crowded towards its edges, its middle, and values of size 1."""
    size = len(system.unknowns)
    count, primes = system.effort.starts * size, [sp.prime(n + 1) for n in range(size)]
    shares = np.arange(1, count + 1)[:, None] * np.sqrt(np.array(primes, float)) % 1
    even = np.log(shares / (1 - shares))
    with precision(53) as ar:
        small = coordinates(system, ar.array(even[: count // 2] * abs(even[: count // 2]) / 2))
    small = np.where(finite(small), small, even[: count // 2])
    return np.vstack([even, 3 * even[: count // 2], even[: count // 2] / 3, small])


def _distinct(at: Array, gap: float) -> Array:
    kept: list[Array] = []
    for row in at[finite(at).all(axis=1)]:
        if all(abs(row - other).max() > gap for other in kept):
            kept.append(row)
    return np.array(kept).reshape(-1, at.shape[1])


def _some(rows: Array) -> Array:
    return rows[:: max(1, -(-len(rows) // RETRIES))]


def _stops(system: SquareSystem, starts: Array, known: Array, steps: int) -> tuple[Array, Array]:
    """Where the starts converge with the `known` coordinates deflated, and where the others were last."""
    last = starts.copy()

    def deflation(t: Array) -> tuple[Array, Array]:
        """The factor Π (1 + 1/|t − root|²), and the gradient of its logarithm."""
        gaps = t[:, None, :] - known
        squares = (gaps * gaps).sum(axis=2)
        return (1 + 1 / squares).prod(axis=1), (-2 * gaps / (squares * (1 + squares))[:, :, None]).sum(axis=1)

    with float64() as ar:

        def residuals(t: Array, rows: Array) -> Array:
            values = system.evaluate(system.residuals, system.placed(t, ar)[0], ar)
            return np.where(abs(t).max(axis=1) < 4 * EDGE, deflation(t)[0], np.nan)[:, None] * values

        def jacobian(t: Array, rows: Array) -> Array:
            last[rows], (points, slopes), (factor, pull) = t, system.placed(t, ar), deflation(t)
            values, matrices = system.linearised(points, ar)
            matrices = matrices * slopes[:, None, :] + values[:, :, None] * pull[:, None, :]
            # On a line of roots the Jacobian is singular, and the start should still reach the line.
            nudge = 1e-12 * abs(matrices).max(axis=2)[:, :, None] * np.diag(direction(t.shape[1]))
            return factor[:, None, None] * (matrices + nudge)

        found = newton(residuals, start(starts, ar), ar, jacobian, goal=30, steps=steps)
    return found.at[found.found], last[~found.found]


def _follow_up(system: SquareSystem, findings: Findings, candidates: Array) -> bool:
    """Go on from each of these coordinates with more bits, and say whether that gave a new root."""
    before = len(findings.roots)
    with precision(128) as ar:
        for point in system.placed(candidates, ar)[0] if len(candidates) else ():
            if any(root.is_at(point) for root in findings.roots):
                continue
            hard = [*findings.doubts, *(root.point for root in findings.roots if root.is_multiple)]
            if len(hard) > MAX_DEGENERATE + findings.proved:
                raise InputError(TOO_MANY)
            if all(
                system.distance(point, other) > 1e-3 for other in hard
            ):  # float64 stops that far from them
                record(findings, system, root_near(system, point))
    return len(findings.roots) > before


def _neighbours(system: SquareSystem, findings: Findings, root: IsolatedRoot) -> None:
    """Look for the roots that crowd around one, along the direction in which the Jacobian is weakest."""
    with precision(system.bits(root.point, system.effort.resolutions[-1])) as ar:
        (inverse,) = invert(system.linearised(root.point[None], ar)[1], ar) / system.room(root.point)[:, None]
        weakest = inverse[:, abs(inverse).sum(axis=0).argmax()]
        move = weakest / abs(weakest).max() * root.radius
        near = [other.point for other in findings.roots if system.distance(other.point, root.point) < 1e-2]
        for side in (1, -1):
            record(findings, system, root_near(system, root.point + side * move, near))


def from_starts(system: SquareSystem, findings: Findings, hints: Sequence[Array] = ()) -> None:
    """Add to the `findings` the roots to which starts all over the box lead, and starts at the `hints`."""
    starts = np.vstack([spread(system), *([coordinates(system, np.array(hints))] if hints else [])])
    starts, none = starts[finite(starts).all(axis=1)], starts[:0]
    with float64() as ar:
        has_value = finite(system.evaluate(system.residuals, system.placed(starts, ar)[0], ar)).all(axis=1)
    # A ratio of two Gaussian tails is 0/0 in float64, but not with wider exponents.
    blind = _some(starts[~has_value & (abs(starts) < 4).all(axis=1)])
    if not has_value.any():
        with precision(64) as ar:
            points = system.placed(blind, ar)[0]
            if not finite(system.evaluate(system.residuals, points, ar)).all(axis=1).any():
                raise PrecisionError(
                    f"The equations overflow at {system.describe(points[0])}. Narrow the box."
                )
    converged, lost = _stops(system, starts[has_value], none, 60)
    stops = np.vstack([converged, lost])
    is_bounded = np.where(stops < 0, *(finite(floats(end)) for end in system.ends))
    is_at_edge = np.asarray((is_bounded & (abs(stops) > EDGE)).any(axis=1))
    edge = _distinct(np.clip(stops[is_at_edge], -EDGE, EDGE), 0.01)
    inner = _distinct(converged[~is_at_edge[: len(converged)]], 1e-6)
    _follow_up(system, findings, np.vstack([inner, _some(edge), blind]))
    for _ in range(DEFLATIONS if findings.roots else 0):
        known = coordinates(system, np.array([root.point for root in findings.roots]))
        around = [known + side * gap * direction(known.shape[1]) for gap in (0.1, 1e-3) for side in (1, -1)]
        found = _stops(system, np.vstack([*around, starts[has_value][::12]]), known, 30)[0]
        if not _follow_up(system, findings, _distinct(found[(abs(found) < EDGE).all(axis=1)], 1e-6)):
            break
    for root in findings.roots[findings.proved :]:
        _look_around(system, findings, root)


def _look_around(system: SquareSystem, findings: Findings, root: IsolatedRoot) -> None:
    """Find the neighbours of a root that has some too near for float64, and then theirs."""
    with precision(64):
        is_crowded = (root.radius / system.room(root.point)).max() < 2.0 ** -(
            system.effort.resolutions[0] + 1
        )
    if is_crowded and not root.is_multiple:
        known = len(findings.roots)
        _neighbours(system, findings, root)
        for new in findings.roots[known:]:
            _look_around(system, findings, new)
