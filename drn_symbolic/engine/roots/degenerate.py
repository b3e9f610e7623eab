"""Roots around which Newton's method does not contract: multiple ones, and those at a kink.

Such a root is shown to be there by its exact value, or by a change of sign. Where the residuals become tiny
and neither shows a root, the point is kept as a doubt, since (x − 1)² + 10⁻⁹⁹⁹ looks like a double root.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, precision
from ...numerics.brackets import bisected
from ...numerics.lambdify import constant
from ...numerics.roots import invert
from .contraction import approached, direction, polished, simple_root
from .equations import Findings, IsolatedRoot, Outcome, SquareSystem
from .formulas import exact_values, remaining


class Limits(NamedTuple):
    """What happens as a point is neared from two opposite sides."""

    is_stationary: bool  # the residuals tend to 0, and the potential does not jump
    is_singular: bool  # the inverse Jacobian grows without bound


def _limits(system: SquareSystem, point: Array, resolution: int) -> Limits:
    """Compare the distances 2^−resolution and 2^(−resolution/2). A factor of 8 counts as a trend."""
    with precision(system.bits(point, resolution)) as ar:
        distances = [side * ar.tiny(bits) for bits in (resolution, resolution // 2) for side in (1, -1)]
        probes = point + np.outer(distances, direction(len(point))) * system.room(point)
        residuals, jacobians = system.linearised(probes, ar)
        near, far = abs(residuals).reshape(2, 2, -1)
        potential = system.evaluate((system.potential,), probes, ar)[:, 0]
        jump, rise = abs(potential[::2] - potential[1::2])
        is_continuous = jump <= rise / 8 + abs(potential[0]) * ar.tiny(ar.bits - 32)
        inner, outer = abs(invert(jacobians, ar)).reshape(2, -1).sum(axis=1)
        is_stationary = is_continuous and (near <= far.max(axis=0) / 8).all()
        return Limits(bool(is_stationary), not inner < 8 * outer)


def _by_formula(system: SquareSystem, point: Array, resolution: int) -> IsolatedRoot | None:
    """The root near `point`, if some unknowns have formulas there and the others have a root of their own."""
    finest = system.effort.resolutions[-1]
    with precision(system.bits(point, finest)) as ar:
        exact = exact_values(system, point, system.room(point) * ar.tiny(resolution))
        if not exact:
            return None
        rest = None
        if others := [i for i, symbol in enumerate(system.symbols) if symbol not in exact]:
            if not isinstance(outcome := root_near(remaining(system, exact), point[others]), IsolatedRoot):
                return None
            rest = outcome

        def refined(ar: Arithmetic) -> Array:
            values = iter(rest.refined(ar) if rest else ())
            unknowns = [constant(exact[v], ar) if v in exact else next(values) for v in system.symbols]
            return np.array(unknowns, object)

        at = refined(ar)
        if not (system.room(at) > 0).all() or not (limits := _limits(system, at, finest)).is_stationary:
            return None
        known = {**exact, **(rest.exact if rest else {})}
        return IsolatedRoot(at, system.room(at) * ar.tiny(2 * finest), refined, limits.is_singular, known)


class _Valley:
    """The curve through a point on which all equations but one hold, as a function of one unknown.

    That equation and that unknown belong to the largest entry of the inverse Jacobian, so the rest is
    regular.
    """

    def __init__(self, system: SquareSystem, point: Array, ar: Arithmetic) -> None:
        self._system, self._point = system, point
        (inverse,) = invert(system.linearised(point[None], ar)[1], ar)
        self.unknown, self._equation = np.unravel_index(abs(inverse).argmax(), inverse.shape)

    def at(self, value: Number, ar: Arithmetic) -> tuple[Array, Number]:
        """The point of the curve at this value of its unknown, and the residual of the equation left out."""
        point = ar.array(self._point)
        point[self.unknown] = value
        if len(point) > 1:
            equations, unknowns = (np.delete(range(len(point)), i) for i in (self._equation, self.unknown))
            point = polished(self._system, point, equations, unknowns, ar)
        return point, self._system.evaluate(self._system.residuals, point[None], ar)[0, self._equation]


def _by_change_of_sign(system: SquareSystem, point: Array, resolution: int) -> IsolatedRoot | None:
    """The root near `point`, if the last residual has opposite signs on the two sides of it in its valley."""
    bits = system.bits(point, resolution)
    with precision(bits) as ar:
        radius = system.room(point) * ar.tiny(resolution)
        valley = _Valley(system, point + radius * direction(len(point)), ar)
        ends = low, high = [point[valley.unknown] + side * radius[valley.unknown] for side in (-1, 1)]
    signs = set()
    for rounding in ("down", "up"):
        with precision(bits, rounding) as ar:
            signs.add(tuple(ar.sign(valley.at(end, ar)[1]) for end in ends))
    if signs not in ({(-1, 1)}, {(1, -1)}):
        return None
    ((below, _),) = signs

    def refined(ar: Arithmetic) -> Array:
        with ar.wider(system.effort.multiplicity * max(ar.bits, resolution)) as wide:
            steps = max(1, ar.bits - resolution)
            value = bisected(lambda at: valley.at(at, wide)[1] * below > 0, low, high, steps)
            return valley.at(value, wide)[0]

    return IsolatedRoot(point, radius, refined, _limits(system, point, resolution).is_singular)


def examined(system: SquareSystem, point: Array, resolution: int) -> Outcome:
    """What lies within 2^−resolution of a point where the residuals are small."""
    if root := _by_formula(system, point, resolution):
        return root
    if not _limits(system, point, resolution).is_stationary:
        return None  # a jump or a pole
    return _by_change_of_sign(system, point, resolution) or point


def root_near(system: SquareSystem, point: Array, avoided: Sequence[Array] = ()) -> Outcome:
    """Where Newton's method leads from a point, at ever finer resolutions until a root is shown."""
    for resolution in system.effort.resolutions:
        nearer = approached(system, point, resolution, avoided=avoided)
        if nearer is None or not finite(nearer).all():
            return None
        point = nearer
        if root := simple_root(system, point, resolution):
            return root
        if (root := _by_formula(system, point, resolution)) and root.is_multiple:
            return root
    return examined(system, point, resolution)


def record(findings: Findings, system: SquareSystem, outcome: Outcome) -> bool:
    """Keep what `root_near` or `examined` gave, and say whether it was a new root."""
    if isinstance(outcome, IsolatedRoot):
        return findings.add(outcome)
    if outcome is not None and not any(system.distance(outcome, at) < 2.0**-20 for at in findings.doubts):
        findings.doubts.append(outcome)
    return False
