"""Errors averaged over the target's normal offset b: 2 E[error(b); b > 0], since the error is even in b."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, Number, float64
from ...numerics.certify import GUARD
from ...numerics.pieces import Line
from ...numerics.roots import Root, start
from ...numerics.tails import faded_at
from ...symbolic.integrals import Mean
from ...symbolic.symbols import T, alpha, error, lam, train_error, train_loss, xi
from ..system import System
from .fixed_points import Columns, Given, Names, solver
from .model import Setting
from .rows import Row, settle

AVERAGED = (error, train_loss, train_error)  # the order parameters differ from target to target
DEVIATION = sp.Symbol("_deviation", positive=True)
MAX_DOUBLINGS = 4  # of the number of nodes
BLOCKS = 10  # the nodes are solved in this many groups, outwards
FLOAT_BITS = 36  # what a float64 solution can be trusted with


@functools.lru_cache(maxsize=32)
def _closed_average(system: System, symbol: sp.Symbol) -> System:
    averages = {
        name: 2 * Mean(e.subs(symbol, DEVIATION * xi), 0) if e is not None and e.has(symbol) else e
        for name, e in system.observables.items()
    }
    return replace(system, observables=averages)


def closed_average(system: System, symbols: Iterable[sp.Symbol]) -> System | None:
    """The average of a System that is only a formula, and so may have a kink at 0; None for any other."""
    symbol = next(iter(symbols), None)
    if symbol is None or system.unknowns or system.definitions:
        return None
    return _closed_average(system, symbol)


class Averager:
    """Averages by solving at each node of a quadrature. The nodes depend on the precision, so it keeps their
    roots to itself, under α and the node. To its callers it is a System with no unknowns.
    """

    size = 0

    def __init__(self, systems: Sequence[System], symbol: sp.Symbol, variance: sp.Expr) -> None:
        self._systems, self._symbol, self._variance = systems, symbol, variance
        self._rough: dict[tuple[float, float], Row | None] = {}
        self._fine: dict[tuple[float, float], Row | None] = {}

    def solve(
        self, at: Setting, given: Given, names: Names, guess: Root | None = None, steps: int = 0
    ) -> tuple[Root, Columns]:
        """As `Solver.solve`, with an empty root. An average is NaN where float64 could not find it."""
        system, deviation = self._systems[0], at.ar.sqrt(at.numbers([self._variance])[0])
        root = start(at.ar.full((len(given[alpha]), 0), 0), at.ar)
        wanted = {
            n: e if n in (*AVERAGED, lam) else None for n, e in system.observables.items() if n in names
        }
        varying = [n for n, e in wanted.items() if e is not None and (self._systems[1:] or not e.is_Number)]
        if not varying:
            return root, wanted
        if closed := closed_average(system, [self._symbol]):
            inputs = {**given, DEVIATION: deviation + 0 * given[alpha]}
            return root, wanted | solver(closed).columns(at, inputs, root, varying)
        points = ({name: column[i] for name, column in given.items()} for i in range(len(given[alpha])))
        table = np.array([self._average(at, point, deviation, varying) for point in points])
        return root, wanted | dict(zip(varying, table.T, strict=True))

    def _average(self, at: Setting, point: dict[sp.Symbol, Number], deviation: Number, names: Names) -> Array:
        """The trapezoid rule in a sinh chart of the offset, with its step halved until two sums agree."""
        ar = at.ar
        line = Line(0, 12 / ar.sqrt(1 / deviation**2 + 1 / at.constant(T)))
        # Both evaluations of a certificate get the same nodes, so that the second starts from the first.
        bits = ar.bits if ar.is_float else at.level + GUARD
        span = float(ar.asinh(deviation * faded_at(bits + 12) / line.width))
        # Halving the step squares the error. Errors are analytic in a strip, so a step h gives 1/h bits.
        goal = (bits if ar.is_float else at.level) / 2 - 2
        step = math.floor(0.95 / goal * 2**12) / 2**12 or 2.0**-12
        count = int(span / step) + 1
        sums: Number = 0
        scale: Array | None = None
        for level in range(MAX_DOUBLINGS + 1):
            offsets = np.arange(1, count << level, 2) / 2**level if level else np.arange(count + 1.0)
            nodes, slopes = line.node(ar.array(step * offsets), ar)
            density = ar.phi(nodes / deviation) * slopes / deviation
            weights = density * (step / 2**level) * (2 - (offsets == 0))  # a node stands for ±b, except 0
            values, scale = self._values(at, point, nodes, weights, scale, names)
            finer = sums / 2 + (values * weights).sum(axis=1)
            if level and not (abs(finer - sums) > abs(finer) * ar.tiny(goal)).any():
                return finer
            sums = finer
        return self._failed(at, "does not converge") * sums

    def _values(
        self,
        at: Setting,
        point: dict[sp.Symbol, Number],
        nodes: Array,
        weights: Array,
        scale: Array | None,
        names: Names,
    ) -> tuple[Array, Array]:
        """The observables at each node, and the `scale` of their averages, which the first nodes fix.

        float64 estimates each node's share of the average, and a node gets only the bits that its share
        needs.
        """
        keys = [(float(point[alpha]), float(node)) for node in nodes]

        def solved(where: Setting, indices: Sequence[int], guesses: Sequence[Row | None]) -> list[Row | None]:
            given = {k: where.ar.full(len(indices), v) for k, v in point.items()}
            given[self._symbol] = where.ar.array(nodes[indices])
            rows = settle(self._systems, where, given, guesses, names)
            return [row if row and all(v == v for v in row.values.values()) else None for row in rows]

        rough: list[Row | None] = [None] * len(keys)
        sizes = np.full((len(names), len(keys)), np.nan)
        negligible = at.ar.tiny(min(at.ar.bits + 4, at.level - GUARD / 2))  # as a share of the average
        with float64() as fast:
            quick = Setting(at.model, fast, at.level, at.jitter)
            # Outwards, since a far node starts from a nearer node, and the farthest may not be needed.
            for indices in map(list, np.array_split(np.arange(len(keys)), BLOCKS)):
                rows = solved(quick, indices, [self._nearest(*keys[i]) for i in indices])
                for i, row in zip(indices, rows, strict=True):
                    rough[i] = self._rough[keys[i]] = row
                    # Where there is no solution, the values at the last solved node serve as an estimate.
                    sizes[:, i:] = [[float(row.values[n])] for n in names] if row else sizes[:, i:]
                terms = abs(at.ar.array(sizes)) * weights
                if not row or (terms[:, i + 1 :] <= terms.sum(axis=1)[:, None] * negligible).all():
                    break
        if np.isnan(sizes).any():
            return self._failed(at, "finds no solution") * sizes, sizes[:, 0]
        scale = terms.sum(axis=1) if scale is None else scale
        shares = [max(row) for row in (terms / np.where(scale == 0, 1, scale)[:, None]).T]
        # A node with the share 2⁻ⁿ of the average needs n bits fewer.
        needs = [
            at.ar.bits + 4 + float(at.ar.log(share)) / math.log(2) if share > negligible else 0
            for share in shares
        ]
        results = [
            row if need > 0 else Row(dict.fromkeys(names, 0)) for row, need in zip(rough, needs, strict=True)
        ]
        # A node that float64 lost is sought in many digits, unless a caveat says that it may have no root.
        retry_above = math.inf if self._systems[0].caveat else 0
        groups: dict[int, list[int]] = {}
        for i, need in enumerate(needs):
            if not at.ar.is_float and need > (FLOAT_BITS if results[i] else retry_above):
                groups.setdefault(min(at.ar.bits, 16 * math.ceil(max(need, 64) / 16)), []).append(i)
        for bits, indices in groups.items():
            with at.wider(bits) as wide:
                rows = solved(wide, indices, [self._fine.get(keys[i]) or rough[i] for i in indices])
            for i, row in zip(indices, rows, strict=True):
                results[i] = self._fine[keys[i]] = row
        if lost := [i for i, row in enumerate(results) if not row]:
            return self._failed(at, f"finds no solution at {keys[lost[0]][1]:.3g}") * sizes, scale
        if len({system for row in results if row for system in row.roots}) > 1:
            return self._failed(at, "has a kink, where the data become separable") * sizes, scale
        return at.ar.array([[row.values[n] for row in results if row] for n in names]), scale

    def _nearest(self, ratio: float, node: float) -> Row | None:
        """The float64 solution at the nearest node that was solved at α = `ratio`."""
        known = {abs(b - node): row for (a, b), row in self._rough.items() if a == ratio and row}
        return known[min(known)] if known else None

    def _failed(self, at: Setting, reason: str) -> float:
        """NaN in float64, since more bits may still succeed; otherwise an error is raised."""
        if at.ar.is_float:
            return np.nan
        advice = f"{self._systems[0].caveat} State the offset with --offset, such as --offset sd.".strip()
        raise PrecisionError(f"The average over the offset {reason}. {advice}")
