"""Newton's method from many starts, for several equations where ball arithmetic cannot decide.

The starts run together in float64, in the coordinates that send the ends to infinity. Wherever a start
stops, the search goes on with more bits, and only that can show a root. Known roots are then deflated, so
that the same starts lead to others (Farrell, Birkisson and Funke, 2015).
"""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Array, finite, float64, floats, precision
from ...numerics.roots import invert, newton, start
from .contraction import direction
from .degenerate import record, root_near
from .equations import TOO_MANY, Findings, IsolatedRoot, SquareSystem

EDGE = 20  # in t; a start that slides this near to an end is left to the search with more bits
RETRIES = 8  # more bits go to this many starts that slide to an end, and to as many with no float64 value
MAX_DEGENERATE = 24  # multiple roots and doubts; more are taken for a line of roots
DEFLATIONS = 3  # how often the search is repeated with the known roots deflated
MOST_COUNTED = 6  # further unknowns bring no further starts


def _coordinates(system: SquareSystem, points: Array | Sequence[Array]) -> Array:
    with precision(64) as ar:
        return floats(system.coordinates(np.array(points), ar))


def spread(system: SquareSystem) -> Array:
    """Coordinates spread evenly over the box, crowded towards its edges, its middle, and values of size 1."""
    size = len(system.unknowns)
    count, primes = system.effort.starts * min(size, MOST_COUNTED), [sp.prime(n + 1) for n in range(size)]
    # The fractional parts of k√p, with a prime p for each unknown, are equidistributed in the unit cube.
    shares = np.arange(1, count + 1)[:, None] * np.sqrt(np.array(primes, float)) % 1
    even = np.log(shares / (1 - shares))
    half = even[: count // 2]
    with precision(53) as ar:
        small = _coordinates(system, ar.array(half * abs(half) / 2))
    return np.vstack([even, 3 * half, half / 3, np.where(finite(small), small, half)])


def _distinct(at: Array, gap: float) -> Array:
    kept: list[Array] = []
    for row in at[finite(at).all(axis=1)]:
        if all(abs(row - other).max() > gap for other in kept):
            kept.append(row)
    return np.array(kept).reshape(-1, at.shape[1])


def _thinned(rows: Array) -> Array:
    """At most `RETRIES` of the rows, evenly spaced."""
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

        root = newton(residuals, start(starts, ar), ar, jacobian, goal=30, steps=steps)
    return root.at[root.found], last[~root.found]


def _follow_up(system: SquareSystem, findings: Findings, candidates: Array) -> bool:
    """Go on from each of these coordinates with more bits, and say whether that gave a new root."""
    before = len(findings.roots)
    with precision(128) as ar:
        for point in system.placed(candidates, ar)[0] if len(candidates) else ():
            if any(root.is_at(point) for root in findings.roots):
                continue
            degenerate = [*findings.doubts, *(root.point for root in findings.roots if root.is_multiple)]
            if len(degenerate) > MAX_DEGENERATE + findings.proved:
                raise InputError(TOO_MANY)
            # float64 stops well short of a multiple root, so a point near such a root is no new start.
            if all(system.distance(point, other) > 1e-3 for other in degenerate):
                record(findings, system, root_near(system, point))
    return len(findings.roots) > before


def _look_around(system: SquareSystem, findings: Findings, root: IsolatedRoot) -> None:
    """Find the neighbours of a simple root that needed a fine resolution, and then their neighbours.

    They are too near for float64, and lie along the direction in which the Jacobian is weakest.
    """
    resolutions, known = system.effort.resolutions, len(findings.roots)
    with precision(system.bits(root.point, resolutions[-1])) as ar:
        room = system.room(root.point)
        if root.is_multiple or not (root.radius / room).max() < ar.tiny(resolutions[0] + 1):
            return
        (inverse,) = invert(system.linearised(root.point[None], ar)[1], ar) / room[:, None]
        weakest = inverse[:, abs(inverse).sum(axis=0).argmax()]
        move = weakest / abs(weakest).max() * root.radius
        near = [other.point for other in findings.roots if system.distance(other.point, root.point) < 1e-2]
        for side in (1, -1):
            record(findings, system, root_near(system, root.point + side * move, near))
    for neighbour in findings.roots[known:]:
        _look_around(system, findings, neighbour)


def from_starts(system: SquareSystem, findings: Findings, hints: Sequence[Array] = ()) -> None:
    """Add to the `findings` the roots to which starts all over the box lead, and starts at the `hints`."""
    starts = np.vstack([spread(system), *([_coordinates(system, hints)] if hints else [])])
    starts = starts[finite(starts).all(axis=1)]
    with float64() as ar:
        has_value = finite(system.evaluate(system.residuals, system.placed(starts, ar)[0], ar)).all(axis=1)
    # A ratio of two Gaussian tails is 0/0 in float64, but not with wider exponents.
    blind = _thinned(starts[~has_value & (abs(starts) < 4).all(axis=1)])
    if not has_value.any():
        with precision(64) as ar:
            points = system.placed(blind, ar)[0]
            if not finite(system.evaluate(system.residuals, points, ar)).all(axis=1).any():
                place = system.describe(points[0])
                raise PrecisionError(f"The equations overflow at {place}. Narrow the box.")
    converged, lost = _stops(system, starts[has_value], starts[:0], 60)
    stops = np.vstack([converged, lost])
    is_bounded = np.where(stops < 0, *(finite(floats(end)) for end in system.ends))
    is_at_edge = np.asarray((is_bounded & (abs(stops) > EDGE)).any(axis=1))
    edge = _distinct(np.clip(stops[is_at_edge], -EDGE, EDGE), 0.01)
    inner = _distinct(converged[~is_at_edge[: len(converged)]], 1e-6)
    _follow_up(system, findings, np.vstack([inner, _thinned(edge), blind]))
    for _ in range(DEFLATIONS if findings.roots else 0):
        known = _coordinates(system, [root.point for root in findings.roots])
        around = [known + side * gap * direction(known.shape[1]) for gap in (0.1, 1e-3) for side in (1, -1)]
        stops = _stops(system, np.vstack([*around, starts[has_value][::12]]), known, 30)[0]
        if not _follow_up(system, findings, _distinct(stops[(abs(stops) < EDGE).all(axis=1)], 1e-6)):
            break
    for root in findings.roots[findings.proved :]:
        _look_around(system, findings, root)
