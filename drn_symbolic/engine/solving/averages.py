"""Errors averaged over the target's normal offset b: 2 E[error(b); b > 0], since the error is even in b."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, Number, floats
from ...numerics.roots import Root, start
from ...symbolic.integrals import Mean
from ...symbolic.lock import lazy
from ...symbolic.symbols import T, alpha, error, lam, train_error, train_loss, xi
from ..sensitivity import SLOPE, with_slope
from ..system import System
from .fixed_points import Columns, Given, Names, solver
from .integrand import Integrand, Point
from .model import Setting
from .offsets import Offsets, converged, fineness_for, has_cusp

AVERAGED = (error, SLOPE, train_loss, train_error)  # the order parameters differ from target to target
DEVIATION = sp.Symbol("_deviation", positive=True)
MAX_RULES = 6  # each has twice the nodes of the one before
MAX_CHARTS, NARROWING = 7, 16  # together they reach a cusp whose width is 1e-7 of √T
SKETCH_BITS = 20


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


def _scales(terms: Array, names: Names) -> Array:
    """What each sum is measured against. A slope cancels, so in float64 it has the error's rounding."""
    masses = dict(zip(names, abs(terms).sum(axis=1), strict=True))
    if SLOPE in masses and terms.dtype == float:
        masses[SLOPE] += masses[error]
    return np.array(list(masses.values()))


@dataclass(frozen=True)
class Averager:
    """Averages an `integrand` over an offset of this `variance`. It acts as a System with no unknowns."""

    integrand: Integrand
    variance: sp.Expr
    _rules: dict[tuple[sp.Symbol, ...], int] = field(default_factory=dict)  # how many a first evaluation took
    size = 0

    @lazy
    def sloped(self) -> "Averager":
        """The Averager that also gives the slope of the error in ln λ."""
        systems = tuple(map(with_slope, self.integrand.systems))
        return Averager(Integrand(systems, self.integrand.symbol), self.variance)

    def sketch(self) -> "Averager":
        """A quick Averager with about five digits. The roots that it finds serve this one too."""
        return Averager(replace(self.integrand, float_bits=SKETCH_BITS), self.variance)

    def solve(
        self, at: Setting, given: Given, names: Names, guess: Root | None = None, steps: int = 0
    ) -> tuple[Root, Columns]:
        """As `Solver.solve`, with an empty root. An average is NaN where float64 could not find it."""
        (system, *others), deviation = self.integrand.systems, at.ar.sqrt(at.numbers([self.variance])[0])
        root = start(at.ar.full((len(given[alpha]), 0), 0), at.ar)
        wanted = {
            n: e if n in (*AVERAGED, lam) else None for n, e in system.observables.items() if n in names
        }
        varying = [n for n, e in wanted.items() if e is not None and (others or not e.is_Number)]
        if not varying:
            return root, wanted
        if closed := closed_average(system, [self.integrand.symbol]):
            inputs = {**given, DEVIATION: deviation + 0 * given[alpha]}
            return root, wanted | solver(closed).columns(at, inputs, root, varying)
        points = ({name: column[i] for name, column in given.items()} for i in range(len(given[alpha])))
        table = np.array([self._average(at, point, deviation, varying) for point in points])
        return root, wanted | dict(zip(varying, table.T, strict=True))

    def _first_terms(
        self, at: Setting, point: Point, deviation: Number, names: Names, bits: int
    ) -> tuple[Offsets, float, Array]:
        """A chart that suits the values, the fineness of its rule, and the terms of each sum.

        The chart narrows where the values have a cusp at 0, as they have with an intercept under a strong
        penalty. It reaches further where the terms have not faded at the last node.
        """
        ar, scale, reach = at.ar, at.ar.sqrt(at.constant(T)), bits
        for _ in range(MAX_CHARTS):
            offsets, fineness = Offsets(deviation, scale, reach, ar), 1.5 * self.integrand.float_bits
            if not ar.is_float:
                pilot = offsets.rule(fineness)
                sizes = self.integrand.rough_values(at, point, pilot, names)
                if has_cusp(sizes):
                    scale = scale / NARROWING
                    continue
                terms = sizes * floats(pilot.weights)
                # The second evaluation of a certificate gets other nodes, which reveal the error of the rule.
                fineness = fineness_for(bits, terms, _scales(terms, names), fineness) * (1 + at.guard / bits)
            rule = offsets.rule(fineness)
            values = self.integrand.values(at, point, rule, names)
            terms = values * rule.weights
            if ar.is_float and has_cusp(values):
                scale = scale / NARROWING
            elif (abs(terms[:, -1]) > _scales(terms, names) * ar.tiny(bits)).any():
                reach *= 4
            else:
                return offsets, fineness, terms
        return offsets, fineness, self.integrand.failed(at, "does not converge") * ar.full((len(names), 1), 1)

    def _average(self, at: Setting, point: Point, deviation: Number, names: Names) -> Array:
        """The trapezoid rule, with its step halved for the sums that have not `converged`.

        Coarse rules may agree by chance, so a second evaluation halves the step as often as the first did.
        """
        ar, bits = at.ar, self.integrand.target_bits(at)
        offsets, fineness, terms = self._first_terms(at, point, deviation, names, bits)
        totals, unsettled, scales = ar.full(len(names), 0), np.arange(len(names)), _scales(terms, names)
        for level in itertools.count(1):
            totals[unsettled], is_rough = terms.sum(axis=1), ~converged(terms, scales[unsettled], bits, ar)
            is_rough |= at.guard > 0 and level < self._rules.get(tuple(names), 0)
            # All the sums take a first halving together, since the others have then passed only narrowly.
            # A slope always keeps the error, which tells where a float64 slope is noise.
            is_rough |= is_rough.any() and (level == 1 or SLOPE in names)
            unsettled, terms = unsettled[is_rough], terms[is_rough]
            if not unsettled.size or level == MAX_RULES:
                break
            # The step is halved. A new node counts for no more than the larger of its neighbours.
            rule, bounds = offsets.rule(fineness, level), np.maximum(abs(terms[:, :-1]), abs(terms[:, 1:]))
            values = self.integrand.values(at, point, rule, [names[i] for i in unsettled], bounds)
            terms = np.insert(terms / 2, np.arange(1, terms.shape[1]), values * rule.weights, axis=1)
        if not (ar.is_float or at.guard):
            self._rules[tuple(names)] = level
        return self.integrand.failed(at, "does not converge") * totals if unsettled.size else totals
