"""Pseudo-arclength continuation (Keller, 1977): a step along the tangent, and Newton's method across it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...numerics.arithmetic import Array, finite
from .family import SHALLOW, Family, SampledCurve, corrected, scaled

LONGEST = 0.25  # step; it grows with the depth t, since a curve near an end of the box is nearly straight
SHORTEST = 1e-6  # a curve that needs a shorter step has a kink or a pole, and is lost
CROSSING = 2e-3  # the step in which another curve is crossed, so that a near miss is told from a crossing
STRAIGHT = 0.985  # the least cosine between the tangents at the ends of a step
UPRIGHT = 1e-4  # the slope ds/dt below which a deep curve has reached its last value of the parameter
MAX_STEPS = 3000
SEEDS = 50  # for each coordinate


class CurveEnd(NamedTuple):
    """Where and why a curve ends: it leaves the parameter's range or the box, or it closes, or is lost."""

    reason: Literal["range", "box", "closed", "lost"]
    point: Array
    tangent: Array

    @property
    def sides(self) -> dict[int, int]:
        """The unknowns that run to their lower (−1) or upper (1) end."""
        rates = self.tangent[:-1] * np.sign(self.point[:-1])
        return {int(j): int(np.sign(self.point[j])) for j in np.flatnonzero(rates > 0.05 * rates.max())}


def seeds(family: Family, span: float, hints: Array) -> Array:
    """Points on the curves, by Newton's shortest steps from starts all over the box and the range.

    A third of the starts keep their value of the parameter, so that they reach the curves that hardly enter.
    """
    count, size = SEEDS * min(family.size + 1, 5), family.size + 1
    shares = np.random.default_rng(0).random((count, size))
    y = np.log(shares / (1 - shares)) * np.resize([1, 1, 0.3, 3], count)[:, None]
    y[:, -1], is_held = shares[:, -1] * span, np.arange(count + len(hints)) % 3 == 0
    y[::6, -1] = np.resize([1e-6, span - 1e-6], len(y[::6]))
    y, found = np.clip(np.vstack([y, hints]), -SHALLOW, SHALLOW), []
    for _ in range(40):
        residuals, jacobians = scaled(family, y, in_floats=True)
        jacobians[is_held, :, -1] = 0
        is_usable = finite(jacobians).all(axis=(1, 2)) & finite(residuals).all(axis=1)
        step = (np.linalg.pinv(jacobians[is_usable]) @ residuals[is_usable, :, None])[:, :, 0]
        sizes = abs(step).max(axis=1)
        y, is_held = y[is_usable] - step / np.maximum(sizes / 1.5, 1)[:, None], is_held[is_usable]
        is_inside = (abs(y[:, :-1]) < SHALLOW).all(axis=1) & (abs(y[:, -1] - span / 2) < span)
        is_root = (sizes < 1e-8) & (abs(residuals[is_usable]).max(axis=1) < 1e-6)
        found.append(y[is_inside & is_root & (y[:, -1] >= 0) & (y[:, -1] <= span)])
        y, is_held = (column[is_inside & (sizes >= 1e-8)] for column in (y, is_held))
        if not len(y):
            break
    return np.vstack(found)


def _half(
    start: SampledCurve, span: float, depth: float, is_face: Callable[[CurveEnd], bool]
) -> tuple[list[SampledCurve], CurveEnd]:
    """The points from a start on, in the direction of its tangent; and how the curve ends."""
    family, path, length = start.family, [start], LONGEST / 4
    for _ in range(MAX_STEPS):
        (y,), (tangent,), (orientation,) = path[-1][1:]
        t = abs(y[:-1]).max()
        if not 0 <= y[-1] <= span:
            return path, CurveEnd("range", y, tangent)
        has_settled = t > SHALLOW - 2 and abs(tangent[-1]) < UPRIGHT and y[:-1] @ tangent[:-1] > 0
        if t > depth or (has_settled and (length < 1e-2 or is_face(CurveEnd("box", y, tangent)))):
            return path, CurveEnd("box", y, tangent)
        if length < SHORTEST:
            break
        # The last step just leaves the range, beyond which the formulas need have no value.
        room = ((span if tangent[-1] > 0 else 0) - y[-1]) / (tangent[-1] or np.inf)
        is_last = 0 <= room < length and abs(tangent[-1]) > UPRIGHT
        guess = y + (room + 1e-9 / abs(tangent[-1]) if is_last else length) * tangent
        normal = np.eye(len(y))[-1] * np.sign(tangent[-1]) if is_last else tangent
        after = corrected(family, guess[None], normal)
        cosine, drift = after.tangents[0] @ tangent, np.linalg.norm(after.points[0] - guess)
        is_crossing = after.orientations[0] != orientation and length > CROSSING
        if not (cosine > STRAIGHT and drift < length / 8) or is_crossing:
            length = min(length, room if is_last else length) / 2
            if is_last and room < 1e-4:  # the formulas are singular at the very end of the range
                return path, CurveEnd("range", y, tangent)
            continue
        path.append(after)
        if (
            len(path) > 8
            and _distances(start.points, np.array([y, after.points[0]]))[0][0] < length / 30
            and tangent @ start.tangents[0] > STRAIGHT
        ):
            return path, CurveEnd("closed", y, tangent)
        length = min(length * (2 if cosine > 0.997 else 1), LONGEST * max(1, t / 2))
    return path, CurveEnd("lost", path[-1].points[0], path[-1].tangents[0])


def _distances(points: Array, line: Array) -> tuple[Array, Array, Array]:
    """For each point: its distance from a polygonal line, the nearest place on it, and its chord there."""
    chords, offsets = np.diff(line, axis=0), points[:, None] - line[:-1]
    shares = np.clip((offsets * chords).sum(axis=2) / np.maximum((chords**2).sum(axis=1), 1e-300), 0, 1)
    gaps = offsets - shares[:, :, None] * chords
    nearest, rows = np.linalg.norm(gaps, axis=2).argmin(axis=1), np.arange(len(points))
    return np.linalg.norm(gaps[rows, nearest], axis=1), points - gaps[rows, nearest], chords[nearest]


def _off(curve: SampledCurve, points: Array) -> Array:
    """Those of the points that do not lie on the curve."""
    if len(curve.points) < 2 or not len(points):
        return points[np.linalg.norm(points - curve.points[0], axis=1) > 1e-3]
    distances, places, directions = _distances(points, curve.points)
    is_on = distances < 1e-6
    if (
        near := np.flatnonzero(
            ~is_on & (distances < LONGEST * np.maximum(1, abs(points).max(axis=1) / 2) / 8)
        )
    ).size:
        normals = directions[near] / np.linalg.norm(directions[near], axis=1, keepdims=True)
        guesses = places[near] + normals * ((points - places)[near] * normals).sum(axis=1, keepdims=True)
        is_on[near] = ~(
            abs(corrected(curve.family, guesses, normals).points - points[near]).max(axis=1) > 1e-5
        )
    return points[~is_on]


def joined(parts: Sequence[SampledCurve]) -> SampledCurve:
    """The points of several parts of one curve, in order."""
    return SampledCurve(parts[0].family, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))


def followed(
    family: Family, points: Array, span: float, depth: float, is_face: Callable[[CurveEnd], bool]
) -> list[tuple[SampledCurve, list[CurveEnd]]]:
    """Each curve through some of the points, with its ends.

    A curve is followed to |t| = `depth`, or until it has settled on its way to what `is_face` of the box.
    """
    curves: list[tuple[SampledCurve, list[CurveEnd]]] = []
    points = points[np.argsort(abs(points[:, :-1]).max(axis=1), kind="stable")]
    while len(points):
        seed, points = points[:1], points[1:]
        jacobian = scaled(family, seed)[1][0]
        start = corrected(family, seed, np.linalg.svd(np.nan_to_num(jacobian))[2][-1])
        if not finite(start.points).all():
            alone = SampledCurve(family, seed, 0 * seed, np.zeros(1))
            curves.append((alone, [CurveEnd("lost", seed[0], 0 * seed[0])]))
        else:
            ahead, last = _half(start, span, depth, is_face)
            behind, ends = [start], [last]
            if last.reason != "closed":
                back, first = _half(
                    SampledCurve(family, start.points, -start.tangents, -start.orientations),
                    span,
                    depth,
                    is_face,
                )
                behind, ends = (
                    [SampledCurve(family, y, -tangent, -sign) for _, y, tangent, sign in back],
                    [first, last],
                )
            curves.append((joined([*behind[:0:-1], *ahead]), ends))
        points = _off(curves[-1][0], points)
        if sum(end.reason == "lost" for _, ends in curves for end in ends) > 6:
            break  # the rest would only repeat that
    return curves
