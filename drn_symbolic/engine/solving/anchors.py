"""The last steps to the best λ are tiny. So each node of an average starts from its last solution."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arithmetic import Number, floats
from ...numerics.roots import FINE, Root
from ...symbolic.symbols import EXCESS, alpha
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
        self, at: Setting, given: Given, places: Sequence[float], names: Names, bits: int
    ) -> dict[int, Row | None]:
        """Under its index, the solution to `bits` bits at each node that has an anchor nearby."""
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
        root = finder.shifted(at, given, resumed(earlier, system, finder.size, at.ar), changes)
        goal = max(bits - FINE, bits / 2)
        if abs(changes).max() > at.ar.tiny(goal) or any(anchor.bits < at.ar.bits for anchor in near.values()):
            root = finder.polish(at, given, root, goal=goal)
        found = zip(near, rows(finder.columns(at, given, root, names), root, system), strict=True)
        return {i: row for i, row in found if row and row.is_whole}
