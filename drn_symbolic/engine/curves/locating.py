"""A transition to all its digits, as the regular root of a larger system.

Each system has the equations F(y) = 0, and more:

- At a fold, the tangent has no component along the parameter.
- For "where", the stated condition holds.
- At a tie, F = 0 on a second curve too, with the same parameter and the same potential.
- At a branch point, the whole Jacobian has a left null vector w. Solving F + μw = 0 makes the system regular
  (Moore, 1980), and μ must come out as 0.

A curve that leaves a face of the box is followed until its distance from the face is below the last bit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array, Number, finite, floats, precision
from ...numerics.certify import GUARD, Real, certify
from ...numerics.roots import Root, invert, newton, start
from ..statement import POTENTIAL
from .events import Event
from .family import CONDITION, SHALLOW, Family, corrected, enough_for, lost_bits

Equations = Callable[[Array, Arithmetic], Array]  # the residuals at each row of unknowns
NEAR = 0.05  # a root further than this from its start, beside the depth, belongs to something else
Values = dict[sp.Symbol, Real | None]


@dataclass(frozen=True)
class Located:
    """A transition, with the value of each observable there. A tie has them on the `other` curve too."""

    kind: str
    family: Family
    values: Values
    other: Values | None = None


def _fold(event: Event) -> tuple[Equations, Array]:
    def equations(y: Array, ar: Arithmetic) -> Array:
        residuals, jacobians = event.family.linearised(y, ar)
        border = np.broadcast_to(ar.array(event.tangent), (len(y), 1, y.shape[1]))
        return np.column_stack(
            [residuals, invert(np.concatenate([jacobians, border], axis=1), ar)[:, -1, -1]]
        )

    return equations, event.point


def _residuals(family: Family, y: Array, ar: Arithmetic) -> Array:
    return family.residuals(y, ar) if family.size else y[:, :0]


def _where(event: Event) -> tuple[Equations, Array]:
    family = event.family
    return lambda y, ar: np.hstack(
        [_residuals(family, y, ar), family.observed([CONDITION], y, ar)]
    ), event.point


def _second(event: Event, z: Array) -> Array:
    """The point on the other curve of a tie, from the unknowns of its system."""
    return np.hstack([z[:, event.family.size + 1 :], z[:, [event.family.size]]])


def _tie(event: Event) -> tuple[Equations, Array]:
    assert event.other
    families = event.family, event.other.family

    def equations(z: Array, ar: Arithmetic) -> Array:
        pairs = list(zip(families, (z[:, : event.family.size + 1], _second(event, z)), strict=True))
        ours, theirs = (family.observed([POTENTIAL], y, ar) for family, y in pairs)
        return np.hstack([*(_residuals(family, y, ar) for family, y in pairs), ours - theirs])

    return equations, np.concatenate([event.point, event.other.point[:-1]])


def _branch(event: Event) -> tuple[Equations, Array]:
    family, n = event.family, event.family.size
    with enough_for(event.point) as ar:
        # Each equation is measured by its slopes a little way off, since at the point they may all vanish.
        around = event.point + np.outer([0, 0.1, -0.1], event.tangent)
        here, *beside = floats(family.linearised(ar.array(around), ar)[1])
    sizes = np.nanmax(abs(np.hstack([here, *beside])), axis=1)
    first = np.linalg.svd(here / sizes[:, None])[0][:, -1]

    def equations(z: Array, ar: Arithmetic) -> Array:
        y, w, mu = z[:, : n + 1], z[:, n + 1 : -1], z[:, -1:]
        residuals, jacobians = family.linearised(y, ar)
        null = ((w / sizes)[:, :, None] * jacobians).sum(axis=1)
        return np.column_stack([residuals / sizes + mu * w, null, (w * first).sum(axis=1) - 1])

    return equations, np.concatenate([event.point, first, [0]])


def _limit(event: Event) -> Callable[[Arithmetic], tuple[Array, int]]:
    """A function for a point of the curve so deep that its parameter no longer moves, and for its bits."""
    family, j = event.family, int(abs(event.tangent[:-1]).argmax())
    normal = np.eye(family.size + 1)[j] * np.sign(event.tangent[j])
    deeper = corrected(family, event.point + np.outer([2, 4], event.tangent / abs(event.tangent[j])), normal)
    # The slope ds/dt falls as e^(−decay·t). One that is already lost in rounding has fallen fast.
    nearer, further = abs(deeper.tangents[:, -1])
    decay = min(np.log(nearer / further) / 2, 2) if further > 1e-7 else 1
    if not finite(deeper.points).all() or decay < 0.2:
        raise PrecisionError("the curve nears the end of the box too slowly")
    direction = np.append(deeper.tangents[1, :-1] / abs(deeper.tangents[1, j]), 0)
    last: list[Root] = []

    def point(ar: Arithmetic) -> tuple[Array, int]:
        guess = deeper.points[1] + direction * max(0, 0.7 * ar.bits / decay - abs(deeper.points[1, j]))
        with ar.wider(bits := ar.bits + lost_bits(guess)) as wide:
            y = wide.array(guess[None])
            y[0, -1] = last[-1].at[0, -1] if last else y[0, -1]

            def slopes(y: Array) -> tuple[Array, Array]:
                residuals, jacobians = family.linearised(y, wide)
                return np.hstack([residuals, 0 * y[:, :1]]), np.concatenate(
                    [jacobians, wide.array(normal)[None, None]], axis=1
                )

            known: dict[tuple[Number, ...], tuple[Array, Array]] = {}

            def both(y: Array) -> tuple[Array, Array]:
                return known.get(tuple(y[0])) or known.setdefault(tuple(y[0]), slopes(y))

            last.append(
                newton(lambda y, _: both(y)[0], start(y, wide), wide, lambda y, _: both(y)[1], ar.bits, 30)
            )
        return last[-1].at, bits

    return point


def _regular(event: Event) -> Callable[[Arithmetic], tuple[Array, int]]:
    """A function for the root of the event's system, and the bits that it needs."""
    equations, guess = {"fold": _fold, "where": _where, "tie": _tie, "branch": _branch}[event.kind](event)
    points = [event.point, *([event.other.point] if event.other else [])]
    lost = max(lost_bits(y) if abs(y[:-1]).max(initial=0) > SHALLOW / 2 else 0 for y in points)
    with precision(80 + lost) as ar:
        last = [
            newton(lambda z, _: equations(z, ar), start(ar.array(guess[None]), ar), ar, goal=40, steps=25)
        ]
    if not abs(floats(last[0].at[0]) - guess)[: len(event.point)].max() < NEAR * max(
        1, abs(event.point[:-1]).max(initial=0)
    ):
        raise PrecisionError("Newton's method does not converge to it")

    def point(ar: Arithmetic) -> tuple[Array, int]:
        with ar.wider(ar.bits + lost + 16) as wide:
            last.append(
                newton(
                    lambda z, _: equations(z, wide),
                    Root(*map(wide.array, last[-1])),
                    wide,
                    goal=ar.bits - 10,
                    steps=30,
                )
            )
        if event.kind == "branch" and not abs(last[-1].at[0, -1]) < ar.tiny(ar.bits - 20):
            raise PrecisionError("two curves pass very near each other there, and do not cross")
        return last[-1].at, wide.bits

    return point


def located(event: Event, bits: int) -> Located:
    """The event with its observables, each right to `bits` bits; None for one that cannot be told from 0."""
    family, point = event.family, (_limit if event.is_limit else _regular)(event)
    families = [family, *([event.other.family] if event.other else [])]

    def evaluate(ar: Arithmetic) -> dict[tuple[int, sp.Symbol], Number]:
        z, wide_bits = point(ar)
        if not finite(z).all():
            raise PrecisionError("Newton's method does not converge to it")
        values = {}
        with ar.wider(wide_bits) as wide:
            for i, (each, y) in enumerate(
                zip(families, (z[:, : family.size + 1], _second(event, z)), strict=False)
            ):
                formulas = {
                    name: e for name, e in each.observables.items() if name != CONDITION and e is not None
                }
                names = [name for name, e in formulas.items() if not e.is_Number]
                if event.is_limit:  # a formula may tend to 0 or diverge there, and a face knows which
                    names = [name for name in names if name in (each.parameter, *each.unknowns)]
                for name, value in zip(names, each.observed(names, y, wide)[0], strict=True):
                    values[i, name] = value if finite(value) and abs(value) > ar.tiny(bits - 10) else None
                values |= {
                    (i, name): None if e is sp.nan else e for name, e in formulas.items() if e.is_Number
                }
        return values

    names = [
        (i, name) for i, each in enumerate(families) for name in each.observables if name != each.parameter
    ]
    reals = certify(evaluate, bits, family.height, 4 * GUARD + math.ceil(bits / 2), names)
    ours, *theirs = (
        {name: real for (k, name), real in reals.items() if k == i} for i in range(len(families))
    )
    return Located(event.kind, family, ours, *theirs)
