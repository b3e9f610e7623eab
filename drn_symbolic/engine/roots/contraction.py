"""From a start to a simple root, which is shown to be there by Newton's method contracting around it.

A small residual shows nothing: a gradient can tend to 0 at an end of the box, or cancel in rounding.
"""

import functools
from collections.abc import Sequence

import numpy as np

from ...numerics.arithmetic import Arithmetic, Array, Number, finite, precision
from ...numerics.namespaces import Rows
from ...numerics.roots import invert, newton, start, times
from .equations import IsolatedRoot, SquareSystem
from .formulas import exact_values

PATIENCE = 16  # a search ends after this many steps with no new shortest step; steps grow towards an end
# Towards a root near an end, the steps measured by the room stay bounded or shrink. Steps that grow beyond
# this aim outside the box, and each would need twice the bits of the last.
FAR_OUTSIDE = 1e8


def direction(size: int) -> Array:
    """A direction that no symmetry is likely to single out, from the multiples of the golden ratio."""
    return 1 - 0.5 * (np.arange(size) * 0.6180339887 % 1)


def _newton_step(system: SquareSystem, point: Array, ar: Arithmetic) -> Array:
    residuals, jacobian = system.linearised(point[None], ar)
    inverse = invert(jacobian, ar)
    if not finite(inverse).all():  # on a line of roots the Jacobian is singular, and the step still exists
        nudge = np.diag(direction(len(point))) * (abs(jacobian).max() or 1) * ar.tiny(ar.bits // 2)
        inverse = invert(jacobian + nudge, ar)
    return times(inverse, residuals)[0]


def _kept_inside(system: SquareSystem, point: Array, target: Array) -> Array:
    """The `target` of a step, held back from the ends: one step may square the relative distance to them."""
    low, high = system.ends
    scale = np.minimum(high - low, np.maximum(abs(point), 1))

    def least(distance: Array) -> Array:
        return np.where(finite(distance), distance * np.minimum(distance / scale, 2.0**-4), 0)

    return np.minimum(np.maximum(target, low + least(point - low)), high - least(high - point))


def approached(
    system: SquareSystem, point: Array, resolution: int, steps: int = 0, avoided: Sequence[Array] = ()
) -> Array | None:
    """Where Newton's steps become much shorter than 2^−resolution of the unknowns' room; None if they do not.

    This is not `numerics.roots.newton`, which works at one precision and gives up on a singular Jacobian.
    Here the precision grows as the point nears an end, so a root at 1 − 10⁻⁸⁰ takes only a few steps, and by
    default there are enough steps for a multiple root. The roots in `avoided` are deflated: the residuals are
    divided by the distance from each (Farrell, Birkisson and Funke, 2015), which only rescales a step.
    """
    effort, sizes = system.effort, []
    for _ in range(steps or PATIENCE + effort.multiplicity * resolution):
        with precision(system.bits(point, resolution, 2)) as ar:
            step, room = _newton_step(system, point, ar), system.room(point)
            gaps = [(point - root) / room for root in avoided]
            step = step / (1 - sum(gap @ (step / room) / (gap @ gap) for gap in gaps))
            sizes.append(abs(step / room).max())
            if not finite(step).all() or min(sizes[-PATIENCE:]) > min(sizes):
                return None
            if system.has_means and sizes[1:] and FAR_OUTSIDE < sizes[-2] < sizes[-1]:
                return None
            point = _kept_inside(system, point, point - step)
            if sizes[-1] < ar.tiny(resolution + 8):
                return point
            if min(system.room(point).min(), 1 / (1 + abs(point).max())) < ar.tiny(effort.depth):
                return None  # it has slid to an end, or to infinity
    return None


def _contracts(system: SquareSystem, point: Array, resolution: int) -> bool:
    """Whether the map x − Y f(x), with Y the inverse Jacobian at `point`, contracts a small box around it.

    This is the Krawczyk test on samples: at two opposite corners the map's slope is below ½, and there and
    in the middle its value lies well inside the box. Rounding noise would pass neither condition.
    """
    with precision(system.bits(point, resolution)) as ar:
        radius = system.room(point) * ar.tiny(resolution)
        offsets = np.outer([0, 1, -1], direction(len(point))) * radius
        residuals, jacobians = system.linearised(point + offsets, ar)
        inverse = invert(jacobians[:1], ar)
        images = abs(offsets - times(inverse, residuals)) / radius
        slopes = abs(np.eye(len(point), dtype=int) - inverse @ jacobians) @ radius / radius
        return bool((images < 0.25).all() and (slopes < 0.5).all())


def polished(system: SquareSystem, point: Array, equations: Rows, unknowns: Rows, ar: Arithmetic) -> Array:
    """A point near a simple root of these `equations`, with these `unknowns` solved for to all their bits."""
    origin = ar.array(point)
    moves = np.diag(system.room(point))[unknowns]  # Newton's method measures each unknown by its room

    @functools.lru_cache(maxsize=1)  # one pass over the means gives both the residuals and the Jacobian
    def linearised(*t: Number) -> tuple[Array, Array]:
        residuals, jacobian = system.linearised((origin + t @ moves)[None], ar)
        return residuals[:, equations], jacobian[:, equations] @ moves.T

    guess, goal = start(ar.full((1, len(moves)), 0), ar), ar.bits - system.lost_bits(point) - 24
    root = newton(lambda t, _: linearised(*t[0])[0], guess, ar, lambda t, _: linearised(*t[0])[1], goal)
    return origin + root.at[0] @ moves


def simple_root(system: SquareSystem, point: Array, resolution: int) -> IsolatedRoot | None:
    """The root at a point that was `approached`, if it is shown to be the only one at this resolution."""
    if not _contracts(system, point, resolution):
        return None
    with precision(system.bits(point, resolution)) as ar:
        radius = system.room(point) * ar.tiny(resolution)
        exact = exact_values(system, point, radius * ar.tiny(8))
    best, indices = point, np.arange(len(point))

    def refined(ar: Arithmetic) -> Array:
        nonlocal best  # each precision starts from the result of the last
        if best is point and ar.bits > 2 * system.bits(point, resolution):
            with ar.wider(ar.bits // 2) as half:  # the early steps are cheaper in fewer bits
                refined(half)
        if not root.is_at(at := polished(system, best, indices, indices, ar)):
            return ar.full(len(at), "nan")
        best = at
        return at

    root = IsolatedRoot(point, radius, refined, exact=exact)
    return root
