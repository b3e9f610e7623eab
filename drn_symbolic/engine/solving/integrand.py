"""What is averaged over the offset: a solution at each node, in float64 if its share is small."""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array, Number, floats
from ...numerics.roots import FEW, FINE, usual_goal
from ...numerics.tails import faded_at
from ...symbolic.symbols import EXCESS, T, alpha, error
from ..sensitivity import SLOPE, with_slope
from ..system import System
from .anchors import Anchors
from .fixed_points import Given, Names
from .model import Setting
from .offsets import Rule, rounded
from .rows import ATTEMPTS, Row, settle
from .sheets import Sheets

SHORTFALL = 12  # an average aims at this many bits less than its arithmetic has, as Newton's method does
BLOCKS = 6  # new nodes are solved in this many groups, outwards
FLOAT_BITS = 36  # what a float64 solution can be trusted with
ALIKE = 1.3  # the labels count as alike at this multiple of the offset at which the rarer one has faded
FLAT = 2.0**-46  # float64 values that agree this well there have reached their limits
UNDERFLOW = 1e-280

Point: TypeAlias = dict[sp.Symbol, Number]  # α, and λ if there is one


def label(point: Point, ar: Arithmetic) -> tuple[float, float]:
    """α and ln λ, which name a sheet of solutions. λ counts from the least λ allowed."""
    excess = point.get(EXCESS, 0)
    return rounded(point[alpha]), round(float(ar.log(excess)), 10) if 0 < excess < math.inf else 0


def _bits(at: Setting) -> int:
    """The bits for which nodes are chosen. A coarse step prepares the nodes of the full one."""
    return at.level if at.is_coarse else at.ar.bits


def _goal(at: Setting) -> int:
    """The goal of Newton's method, whose last step gains the rest. The guard only changes the rule."""
    return FINE if at.is_coarse else usual_goal(at.ar) - at.guard


def roundings(sizes: Array, names: Names) -> Array:
    """What float64 rounds values of these `sizes` against. A slope has the rounding of the error."""
    return sizes + np.array([sizes[names.index(error)] if name == SLOPE else 0 for name in names])


def _continued(values: Array, count: int) -> Array:
    """The values with their last column repeated, up to `count` columns."""
    return values[:, np.minimum(np.arange(count), values.shape[1] - 1)]


def _bounds(sizes: Array, weights: Array, ar: Arithmetic) -> Array:
    """The moduli of the terms of each sum, from float64 `sizes`. If a sum underflows, all its terms count."""
    bounds = abs(ar.array(_continued(sizes, len(weights)))) * weights
    bounds[(bounds.sum(axis=1) < UNDERFLOW) & (not ar.is_float)] = ar.number(1)
    return bounds


def _shares(bounds: Array) -> Array:
    """For each node the largest share that it has in any of the sums."""
    scale = bounds.sum(axis=1, keepdims=True)
    return (bounds / np.where(scale == 0, 1, scale)).max(axis=0)


@dataclass(frozen=True)
class Integrand:
    """The observables of whichever of the `systems` has a root, as functions of the offset `symbol`.

    It keeps the roots that it has found.
    """

    systems: Sequence[System]
    symbol: sp.Symbol
    _sheets: Sheets = field(default_factory=Sheets)
    _anchors: Anchors = field(default_factory=Anchors)

    @property
    def sloped(self) -> "Integrand":
        """The Integrand that also gives the slope of the error in ln λ."""
        return Integrand(tuple(map(with_slope, self.systems)), self.symbol, _sheets=Sheets(self._sheets))

    def target_bits(self, at: Setting) -> int:
        """The bits that an average is to have."""
        return at.ar.bits if at.ar.is_float else at.level - SHORTFALL

    def _negligible(self, at: Setting) -> Number:
        """The share of an average below which a node is left out."""
        return at.ar.tiny(self.target_bits(at) + 4)

    def _given(self, at: Setting, point: Point, nodes: Array) -> Given:
        given = {name: at.ar.full(len(nodes), value) for name, value in point.items()}
        return given | {self.symbol: at.ar.array(nodes)}

    def _solved(
        self,
        at: Setting,
        point: Point,
        nodes: Array,
        guesses: Sequence[Row | None],
        names: Names,
        most: float = 0,
        attempts: Sequence[str] = ATTEMPTS,
    ) -> list[Row | None]:
        given = self._given(at, point, nodes)
        rows = settle(self.systems, at, given, guesses, names, most, _goal(at), attempts)
        return [row if row and row.is_whole else None for row in rows]

    def _refined(
        self,
        at: Setting,
        point: Point,
        places: Sequence[float],
        nodes: Array,
        rough: Sequence[Row | None],
        names: Names,
    ) -> list[Row | None]:
        """The solutions in many digits: from anchors, or from the `rough` ones with a finer Jacobian."""
        given = self._given(at, point, nodes)
        found = self._anchors.solved(at, given, places, names, _goal(at))
        if new := [i for i in range(len(places)) if i not in found]:
            starts = [rough[i] for i in new]
            with at.mirrored() as quick:
                sharp = self._solved(quick, point, nodes[new], starts, [], math.inf, ["resume"])
            starts = [row or start for row, start in zip(sharp, starts, strict=True)]
            found.update(zip(new, self._solved(at, point, nodes[new], starts, names), strict=True))
        rows = [found[i] for i in range(len(places))]
        if SLOPE in names:
            self._anchors.keep(at, given, places, rows)
        return rows

    def _estimates(
        self, at: Setting, point: Point, rule: Rule, names: Names
    ) -> tuple[list[Row | None], Array]:
        """The float64 solutions at the nodes, as far out as they matter; and an estimate of each value.

        The nodes that earlier solutions cover are solved together. The rest follow in blocks, outwards. At a
        large offset all the labels are alike, and the values near their limits as exp(−b²/2T). Once they have
        reached them the solutions end, and the last stands for all that follow.
        """
        places, nodes, weights = rule
        alike = 2 + int((nodes <= ALIKE * faded_at(_bits(at)) * at.ar.sqrt(at.constant(T))).sum())
        negligible = self._negligible(at)
        rough: list[Row | None] = []
        sizes = np.full((len(names), len(nodes)), np.nan)
        name = label(point, at.ar)
        with at.in_float64() as quick:
            guide, sheet = self._sheets.predicted(*name), self._sheets.sheet(*name)
            covered, needed = bisect.bisect(places, max(guide.rows, default=-1)), len(nodes)
            while (done := len(rough)) < len(nodes):
                stop = max(covered, min(needed, done + max(FEW, min(alike, len(nodes)) // BLOCKS + 1)))
                block = slice(done, min(stop, alike) if done < alike else stop)
                found = list(map(sheet.rows.get, places[block]))
                if at.ar.is_float or not all(row and row.values.keys() >= {*names} for row in found):
                    guesses = (guide if done < covered else sheet).guesses(places[block])
                    solve = functools.partial(self._solved, quick, point, nodes[block], guesses, names)
                    # On new ground a block ends at its first lost node, since the rest may not matter.
                    resumed = solve(attempts=["resume"]) if done >= covered else []
                    found = list(itertools.takewhile(bool, resumed)) or solve()
                rough += found
                for i, row in enumerate(found, done):
                    if row:  # where there is no solution, the values at the last solved node are the estimate
                        sheet.rows[places[i]], sizes[:, i:] = row, [[float(row.values[n])] for n in names]
                matters, last = _shares(_bounds(sizes, weights, at.ar)) > negligible, len(rough) - 1
                if not (rough[last] and matters[last + 1 :].any()):
                    break
                needed = np.flatnonzero(matters)[-1] + 1
                before, end = sizes[:, last - 1], sizes[:, last]
                is_flat = (abs(end - before) <= FLAT * roundings(abs(end), names)).all()
                if last + 1 >= alike and rough[-2] and is_flat:
                    return rough, sizes[:, : last + 1]
        return rough + [None] * (len(nodes) - len(rough)), sizes

    def rough_values(self, at: Setting, point: Point, rule: Rule, names: Names) -> Array:
        """float64 estimates of the observables at each node."""
        return _continued(self._estimates(at, point, rule, names)[1], len(rule.places))

    def values(
        self, at: Setting, point: Point, rule: Rule, names: Names, bounds: Array | None = None
    ) -> Array:
        """The observables at each node. A node with the share 2⁻ⁿ of every average needs n bits fewer.

        float64 estimates the shares. Other `bounds` on the terms of the sums may lower them.
        """
        ar, (places, nodes, weights) = at.ar, rule
        lacking = np.full((len(names), len(nodes)), np.nan)
        rough, sizes = self._estimates(at, point, rule, names)
        if np.isnan(sizes).any():
            return self.failed(at, "finds no solution") * lacking
        shares = _shares(_bounds(sizes, weights, ar))
        if bounds is not None:
            shares = np.minimum(shares, _shares(bounds))
        shares = np.append(shares[: len(rough) - 1], shares[len(rough) - 1 :].sum())
        saved = floats(ar.log(shares)) / -math.log(2) - 4
        least = (abs(sizes) < UNDERFLOW).any(axis=0) * (FLOAT_BITS + 1)  # such a value needs MPFR
        needs = np.where(shares > self._negligible(at), np.maximum(_bits(at) - saved, least), 0)
        results = [
            row if need > 0 else Row(dict.fromkeys(names, 0)) for row, need in zip(rough, needs, strict=True)
        ]
        if not ar.is_float:
            # A node that float64 lost is sought again, unless a caveat says that it may have no root.
            is_lost = np.array([not row for row in results])
            (due,) = np.nonzero(np.where(is_lost, not self.systems[0].caveat, needs > FLOAT_BITS))
            starts = [results[i] for i in due]
            refined = self._refined(at, point, [places[i] for i in due], nodes[due], starts, names)
            for i, row in zip(due, refined, strict=True):
                results[i] = row
        if lost := [i for i, row in enumerate(results) if not row]:
            return self.failed(at, f"finds no solution at {float(nodes[lost[0]]):.3g}") * lacking
        if len({system for row in results if row for system in row.roots}) > 1:
            return self.failed(at, "has a kink, where the data become separable") * lacking
        values = ar.array([[row.values[n] for row in results if row] for n in names])
        return _continued(values, len(nodes))

    def failed(self, at: Setting, reason: str) -> float:
        """NaN in float64, since more bits may still succeed; otherwise an error is raised."""
        if at.ar.is_float:
            return np.nan
        advice = f"{self.systems[0].caveat} State the offset with --offset, such as --offset sd.".strip()
        raise PrecisionError(f"The average over the offset {reason}. {advice}")
