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
COARSE = 0.8  # a sheet with less than this share of its neighbours' bits would spoil their prediction


class _Sheet(NamedTuple):
    """The solutions at one α and one ln λ, under the `places` of their offsets."""

    alpha: float
    log: Number
    bits: int
    rows: dict[float, Row]

    def nearest(self, places: Sequence[float]) -> list[Row | None]:
        """For each place the solution at the nearest place that has one."""
        known = sorted(self.rows)
        indices = (bisect.bisect(known, t) for t in places)
        pairs = (known[max(0, i - 1) : i + 1] for i in indices)
        return [
            self.rows[min(pair, key=lambda other: abs(other - t))] if pair else None
            for t, pair in zip(places, pairs, strict=True)
        ]


class Sheets:
    """The latest sheets of one kind of arithmetic. Up to `count` of them, within `reach`, predict another."""

    def __init__(self, count: int, reach: float = math.inf) -> None:
        self._count, self._reach = count, reach
        self._sheets: collections.deque[_Sheet] = collections.deque(maxlen=MAX_SHEETS)

    def sheet(self, alpha: float, log: Number, ar: Arithmetic) -> _Sheet:
        """The sheet in which to file the solutions at this α and ln λ."""
        found = next((each for each in self._sheets if each[:3] == (alpha, log, ar.bits)), None)
        if found is None:
            self._sheets.append(found := _Sheet(alpha, log, ar.bits, {}))
        return found

    def predicted(self, alpha: float, log: Number, ar: Arithmetic) -> _Sheet:
        """The roots at this ln λ, by Lagrange's polynomial through the nearest sheets of one α."""

        def distance(sheet: _Sheet) -> Number:
            return abs(sheet.log - log) + (sheet.alpha != alpha and abs(math.log(sheet.alpha / alpha)))

        alike = (each for each in self._sheets if each.rows and alpha / 3 <= each.alpha <= 3 * alpha)
        near = sorted((each for each in alike if distance(each) <= self._reach), key=distance)
        if not near:
            return _Sheet(alpha, log, ar.bits, {})
        least = COARSE * max(each.bits for each in near)
        first, *others = (each for each in near if each.bits >= least)
        chosen, close = [first], ar.tiny(ar.bits / 2)
        for each in (each for each in others if each.alpha == first.alpha):
            if len(chosen) < self._count and all(abs(each.log - other.log) > close for other in chosen):
                chosen.append(each)
        weights = [
            math.prod(ar.number(log - b.log) / ar.number(a.log - b.log) for b in chosen if b is not a)
            for a in chosen
        ]
        rows = {t: _combined([each.rows.get(t) for each in chosen], weights) for t in first.rows}
        return _Sheet(alpha, log, ar.bits, rows)


def _combined(rows: Sequence[Row | None], weights: Sequence[Number]) -> Row:
    """The weighted sum of the roots of these rows; or the first row, unless they all solve one System."""
    first, *others = (row for row in rows if row)
    if len(others) + 1 < len(rows) or any(row.roots.keys() != first.roots.keys() for row in others):
        return first
    roots = dict(first.roots)
    for key, (t, inverse) in first.roots.items():
        moves = ((row.roots[key].at - t) * weight for row, weight in zip(others, weights[1:], strict=True))
        roots[key] = Root(t + sum(moves), inverse)
    return Row({}, roots)
