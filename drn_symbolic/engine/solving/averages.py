"""Errors averaged over the target's normal offset b: 2 E[error(b); b > 0], since the error is even in b."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, Number, floats
from ...numerics.roots import FINE, Root, start
from ...symbolic.integrals import Mean
from ...symbolic.lock import lazy
from ...symbolic.symbols import T, alpha, error, lam, train_error, train_loss, xi
from ..sensitivity import SLOPE
from ..system import System
from .fixed_points import Columns, Given, Names, solver
from .integrand import Integrand, Point, label, roundings
from .model import Setting
from .offsets import Offsets, Plan, Rule, has_cusp, needed

AVERAGED = (error, SLOPE, train_loss, train_error)  # the order parameters differ from target to target
DEVIATION = sp.Symbol("_deviation", positive=True)
MAX_PILOTS = 3  # the rules that float64 tries before one is solved in many digits
MAX_RULES = 6  # each has twice the nodes of the one before
MAX_CHARTS, NARROWING = 7, 16  # together they reach a cusp whose width is 1e-7 of √T
POINTED = 1.96  # values that leave b = 0 as a lower power than this have a narrow feature there
LENIENCE = 3  # the bits by which a rule may seem to fall short before its step is halved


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
    """What each sum is measured against."""
    masses = abs(terms).sum(axis=1)
    return roundings(masses, names) if terms.dtype == float else masses


@dataclass(frozen=True)
class Averager:
    """Averages an `integrand` over an offset of this `variance`. It acts as a System with no unknowns."""

    integrand: Integrand
    variance: sp.Expr
    _plans: dict[Hashable, Plan] = field(default_factory=dict)
    size = 0

    @lazy
    def sloped(self) -> "Averager":
        """The Averager that also gives the slope of the error in ln λ."""
        return Averager(self.integrand.sloped, self.variance)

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

    def _plan(self, at: Setting, point: Point) -> Plan:
        alpha, log = label(point, at.ar)
        first = Plan(self.integrand.target_bits(at), pilots=0 if at.ar.is_float else MAX_PILOTS)
        return at.sketch or self._plans.setdefault((alpha, round(log, 1), first.pilots and at.level), first)

    def _first_terms(
        self, at: Setting, point: Point, deviation: Number, names: Names, plan: Plan
    ) -> tuple[Callable[[int], Rule], Array]:
        """The rules of a chart that suits the values, by their level; and the terms of each sum at level 0.

        The chart narrows where the values have a cusp at 0, as they have with an intercept under a strong
        penalty. It reaches further where the terms have not faded at the last node.
        """
        ar, integrand, bits = at.ar, self.integrand, self.integrand.target_bits(at)
        for _ in range(MAX_CHARTS + 2 * plan.pilots):
            offsets = Offsets(deviation, ar.sqrt(at.constant(T)) / plan.narrowing, plan.reach, ar)
            # The second evaluation of a certificate gets other nodes, which reveal the error of the rule.
            rules = functools.partial(offsets.rule, plan.fineness * (1 + at.guard / bits))
            rule = rules(0)
            values = (integrand.rough_values if plan.pilots else integrand.values)(at, point, rule, names)
            terms = values * rule.weights
            rough = floats(values)
            is_below = functools.partial(has_cusp, rough, roundings(abs(rough[:, 0]), names))
            if not plan.is_fixed and is_below():
                plan.narrowing *= NARROWING
            elif plan.pilots:
                plan.revise(floats(terms), _scales(floats(terms), names), bits, is_below(POINTED))
            elif not at.sketch and (abs(terms[:, -1]) > _scales(terms, names) * ar.tiny(bits)).any():
                plan.reach *= 4
            else:
                plan.is_fixed = bool(at.sketch) or not ar.is_float
                return rules, terms
        return rules, integrand.failed(at, "does not converge") * ar.full((len(names), 1), 1)

    def _average(self, at: Setting, point: Point, deviation: Number, names: Names) -> Array:
        """The trapezoid rule, with its step halved for the sums that need more nodes.

        A coarse rule may pass by chance, so a second evaluation halves the step as often as the first did.
        """
        ar, bits, plan = at.ar, self.integrand.target_bits(at), self._plan(at, point)
        rules, terms = self._first_terms(at, point, deviation, names, plan)
        if at.sketch:
            return terms.sum(axis=1)
        bits = min(bits, 2 * FINE) if at.is_coarse else bits
        totals, unsettled, scales = ar.full(len(names), 0), np.arange(len(names)), _scales(terms, names)
        for level in itertools.count(1):
            rough, fineness = [names[i] for i in unsettled.tolist()], plan.fineness * 2 ** (level - 1)
            totals[unsettled] = terms.sum(axis=1)
            is_rough = needed(terms, scales[unsettled], fineness, bits - LENIENCE, ar) > fineness
            if at.guard:
                is_rough |= [level < plan.levels.get(name, 0) for name in rough]
            else:
                plan.levels |= dict.fromkeys(rough, level)
            # A slope always keeps the error, which tells where a float64 slope is noise.
            is_rough |= is_rough.any() and SLOPE in names
            unsettled, terms = unsettled[is_rough], terms[is_rough]
            if not unsettled.size or level == MAX_RULES:
                break
            # The step is halved. A new node counts for no more than the larger of its neighbours.
            rule, bounds = rules(level), np.maximum(abs(terms[:, :-1]), abs(terms[:, 1:]))
            values = self.integrand.values(at, point, rule, [names[i] for i in unsettled], bounds)
            terms = np.insert(terms / 2, np.arange(1, terms.shape[1]), values * rule.weights, axis=1)
        if unsettled.size:
            return self.integrand.failed(at, "does not converge") * totals
        if ar.is_float:  # one call for all the nodes is quicker than one for each halving
            plan.fineness = fineness
        return totals
