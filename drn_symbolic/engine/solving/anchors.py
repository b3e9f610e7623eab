"""The last steps to the best λ are tiny. So each node of an average starts from its last solution."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Number, floats
from ...numerics.multiword.balls import WORD
from ...numerics.roots import Root
from ...symbolic.symbols import EXCESS, alpha
from ..sensitivity import SLOPE, carried
from ..system import System
from .fixed_points import Given, Names, solver, take
from .model import Setting
from .offsets import rounded
from .rows import Row, resumed, rows

NEARBY = 2.0**-30  # up to this relative change of λ, a Jacobian stays fine


class _Anchor(NamedTuple):
    """A solution with this many `bits` at one `excess` of λ."""

    bits: int
    excess: Number
    row: Row


def _keys(at: Setting, given: Given, places: Sequence[float]) -> list[Hashable]:
    """The two evaluations of a certificate share no anchor, since they differ in their guard."""
    return [(at.level, at.guard, rounded(a), place) for a, place in zip(given[alpha], places, strict=True)]


class Anchors:
    """Solutions in many digits, under the places of their nodes. Each is used once."""

    def __init__(self) -> None:
        self._anchors: dict[Hashable, _Anchor] = {}

    def keep(self, at: Setting, given: Given, places: Sequence[float], solved: Sequence[Row | None]) -> None:
        """File the roots of the `solved` rows."""
        for key, excess, row in zip(_keys(at, given, places), given[EXCESS], solved, strict=True):
            if row:
                roots = {system: Root(root.at, floats(root.inverse)) for system, root in row.roots.items()}
                self._anchors[key] = _Anchor(at.ar.bits, excess, Row({}, roots))

    def solved(
        self, at: Setting, given: Given, places: Sequence[float], names: Names, goal: float
    ) -> dict[int, Row | None]:
        """By index, the solution at each node that has an anchor nearby. `goal` is that of `newton`."""
        anchors = (self._anchors.pop(key, None) for key in _keys(at, given, places))
        near = {
            i: anchor
            for i, anchor in enumerate(anchors)
            if anchor and abs(given[EXCESS][i] / anchor.excess - 1) < NEARBY
        }
        if not near:
            return {}
        given, earlier = take(given, list(near)), [anchor.row for anchor in near.values()]
        (system,) = earlier[0].roots
        assert isinstance(system, System)
        finder, changes = solver(system), given[EXCESS] / np.array([a.excess for a in near.values()]) - 1
        root = resumed(earlier, system, finder.size, at.ar)
        moved = -float(at.ar.log(max(abs(changes)))) / math.log(2)
        if is_coarse := any(anchor.bits < at.ar.bits for anchor in near.values()):
            moved = min(moved, WORD)
        # The rates carry the other unknowns to second order. Only a slope needs the rates themselves.
        if SLOPE in names or is_coarse or 2 * moved < at.ar.bits:
            guess = finder.shifted(at, given, root, changes)
            root = finder.polish(at, given, guess, goal=goal, earlier=moved)
        else:
            root = Root(carried(root.at, changes[:, None], at.ar), root.inverse)
        found = zip(near, rows(finder.columns(at, given, root, names), root, system), strict=True)
        return {i: row for i, row in found if row and row.is_whole}
