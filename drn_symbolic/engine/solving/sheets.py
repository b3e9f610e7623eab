"""The float64 roots that an average has found so far. They lie on a smooth surface, and predict the next."""

import bisect
import collections
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.roots import Root
from ..sensitivity import with_rates, with_slope
from .rows import Row

MAX_SHEETS = 200
STEP = 1e-6  # in ln λ, for the rates of the predicted roots
ACROSS, ALONG = 3, 6  # the sheets, and the nodes of one sheet, through which a polynomial is laid


class _Sheet(NamedTuple):
    """The solutions at one α and one ln λ, under the `places` of their offsets."""

    alpha: float
    log: float
    rows: dict[float, Row]

    def guesses(self, places: Sequence[float]) -> list[Row | None]:
        """For each place, a guess from the solutions at the places around it; or the last of them."""
        known = sorted(self.rows)

        def guess(place: float) -> Row:
            if place in self.rows or place > known[-1]:
                return self.rows[min(place, known[-1])]
            first = max(0, bisect.bisect(known, place) - ALONG // 2)
            near = sorted(known[first : first + ALONG], key=lambda other: abs(other - place))
            return _combined([self.rows[other] for other in near], _lagrange(near, place))

        return [guess(place) if known else None for place in places]


class Sheets:
    """The latest sheets. Those of a System `with_slope` start from the sheets of the `plain` System."""

    def __init__(self, plain: "Sheets | None" = None) -> None:
        self._plain = plain
        self._sheets: collections.deque[_Sheet] = collections.deque(maxlen=MAX_SHEETS)

    def sheet(self, alpha: float, log: float) -> _Sheet:
        """The sheet in which to file the solutions at this α and ln λ."""
        found = next((each for each in self._sheets if each[:2] == (alpha, log)), None)
        if found is None:
            self._sheets.append(found := _Sheet(alpha, log, {}))
        return found

    def predicted(self, alpha: float, log: float) -> _Sheet:
        """The roots at this ln λ, from the nearest sheets of one α."""

        def distance(sheet: _Sheet) -> float:
            return abs(sheet.log - log) + (sheet.alpha != alpha and abs(math.log(sheet.alpha / alpha)))

        alike = (each for each in self._sheets if each.rows and alpha / 3 <= each.alpha <= 3 * alpha)
        near = sorted(alike, key=distance)
        if self._plain and not near:
            here, there = (self._plain.predicted(alpha, log + step).rows for step in (0, STEP))
            rows = {place: _with_rates(row, there.get(place, row)) for place, row in here.items()}
            return _Sheet(alpha, log, rows)
        chosen = [each for each in near if each.alpha == near[0].alpha][:ACROSS]
        weights, places = _lagrange([each.log for each in chosen], log), near[0].rows if near else ()
        # No unknown goes as a higher power of λ than 3, unless it has just left a plateau.
        limit = 1 + 3 * abs(log - near[0].log) if near else 0
        return _Sheet(
            alpha, log, {t: _combined([each.rows.get(t) for each in chosen], weights, limit) for t in places}
        )


def _with_rates(row: Row, following: Row) -> Row:
    """A guess for the System `with_slope`, from a row and the row that is one `STEP` further."""
    roots: dict[Hashable, Root] = {}
    for system, root in row.roots.items():
        rates = (following.roots.get(system, root).at - root.at) / STEP
        roots[with_slope(system)] = with_rates(root, np.arcsinh(rates))
    return Row({}, roots)


def _lagrange(known: Sequence[float], at: float) -> list[float]:
    """The weights that give a polynomial at `at` from its values at the `known` points."""
    return [math.prod((at - b) / (a - b) for b in known if b != a) for a in known]


def _combined(rows: Sequence[Row | None], weights: Sequence[float], limit: float = math.inf) -> Row:
    """The weighted sum of the roots of these rows; or the first row, unless they all solve one System.

    A coordinate that would move further than the `limit` from the first row stays there.
    """
    first, *_ = present = [row for row in rows if row]
    if len(present) < len(rows) or any(row.roots.keys() != first.roots.keys() for row in present):
        return first
    roots = {}
    for key, root in first.roots.items():
        at = np.dot(weights, [row.roots[key].at for row in present])
        roots[key] = Root(np.where(abs(at - root.at) < limit, at, root.at), root.inverse)
    return Row({}, roots)
