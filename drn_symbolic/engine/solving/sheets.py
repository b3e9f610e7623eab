"""The roots that an average has found so far. They lie on a smooth surface, so they predict the next ones."""

import bisect
import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

from ...numerics.arithmetic import Arithmetic, Number
from ...numerics.roots import Root
from .rows import Row

MAX_SHEETS = 200


class _Sheet(NamedTuple):
    """The solutions at one α and one ln λ, under their offsets."""

    alpha: float
    log: Number
    rows: dict[float, Row]

    def nearest(self, offsets: Sequence[float]) -> list[Row | None]:
        """For each offset the solution at the nearest offset that has one."""
        known = sorted(self.rows)
        places = (bisect.bisect(known, b) for b in offsets)
        pairs = (known[max(0, i - 1) : i + 1] for i in places)
        return [
            self.rows[min(pair, key=lambda c: abs(c - b))] if pair else None
            for b, pair in zip(offsets, pairs, strict=True)
        ]


class Sheets:
    """The latest sheets of one kind of arithmetic."""

    def __init__(self) -> None:
        self._sheets: collections.deque[_Sheet] = collections.deque(maxlen=MAX_SHEETS)

    def sheet(self, alpha: float, log: Number) -> _Sheet:
        """The sheet in which to file the solutions at this α and ln λ."""
        found = next((each for each in self._sheets if each[:2] == (alpha, log)), None)
        if found is None:
            self._sheets.append(found := _Sheet(alpha, log, {}))
        return found

    def predicted(self, alpha: float, log: Number, ar: Arithmetic, reach: float = math.inf) -> _Sheet:
        """The nearest sheet within `reach`, with its roots moved in ln λ as those of the next sheet show."""

        def distance(sheet: _Sheet) -> Number:
            return abs(sheet.log - log) + (sheet.alpha != alpha and abs(math.log(sheet.alpha / alpha)))

        near = (each for each in self._sheets if each.rows and alpha / 3 <= each.alpha <= 3 * alpha)
        ranked = sorted(near, key=distance)
        if not ranked or distance(ranked[0]) > reach:
            return _Sheet(alpha, log, {})
        first, *others = ranked
        apart = (each for each in others if abs(each.log - first.log) > ar.tiny(ar.bits / 2))
        second = next((each for each in apart if each.alpha == first.alpha), None)
        if second is None or first.log == log:
            return first
        share = ar.number(log - first.log) / ar.number(second.log - first.log)
        return _Sheet(
            alpha, log, {b: _moved(row, second.rows.get(b), share) for b, row in first.rows.items()}
        )


def _moved(row: Row, goal: Row | None, share: Number) -> Row:
    """The roots of `row`, moved by this share of the way to those of `goal`."""
    if goal is None or goal.roots.keys() != row.roots.keys():
        return row
    moved = {
        key: Root(t + (goal.roots[key].at - t) * share, inverse) for key, (t, inverse) in row.roots.items()
    }
    return Row({}, moved)
