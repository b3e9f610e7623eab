"""Which System holds at each point. Every boundary between them is decided exactly."""

import functools
from collections.abc import Sequence

import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Number
from ...symbolic.functions import Computed
from ...symbolic.lock import lazy
from ...symbolic.symbols import EXCESS, SCARCITY, ZERO, alpha, lam
from ..system import Limit, Sign, System
from .averages import Averager
from .branches import Branches
from .fixed_points import Given, Names, Solver, solver
from .integrand import Integrand
from .model import Model, Point, Setting
from .optimum import AT_LEAST, Optimum
from .rows import Row, rows, settle


class Regimes:
    """Solves a model at any points, by sending each to the case of its System that holds there."""

    def __init__(self, model: Model) -> None:
        self.model, self.system = model, model.system
        self.penalty = penalty = self.system.penalty
        self.least = model.exact(penalty.least) if penalty else ZERO  # the least λ allowed
        self._cases, self._sign = self.system.cases, functools.cache(model.scope.sign)
        self._quantity = functools.cache(model.exact)
        self._averager = functools.cache(self._new_averager)

    def _new_averager(self, systems: tuple[System, ...]) -> Averager:
        ((symbol, variance),) = self.model.random.items()
        return Averager(Integrand(systems, symbol), variance)

    @lazy
    def best(self) -> sp.Expr | None:
        """The best λ in closed form, where it has one."""
        formula = self.penalty.best() if self.penalty else None
        return None if formula is None else self.model.exact(formula)

    @property
    def has_branches(self) -> bool:
        """Whether there may be several solutions at one point."""
        return bool(self.system.branching and not self.system.branching.is_unique)

    @lazy
    def has_integrals(self) -> bool:
        """Whether a step of the solver costs a quadrature."""
        formulas = (self.system.reduced or self.system).definitions.values()
        return self.system.has_means or sp.Tuple(self.model.student.transforms.a, *formulas).has(Computed)

    @lazy
    def branches(self) -> Branches:
        return Branches(self.system)

    def check(self, penalty: sp.Expr) -> None:
        """Refuse a λ below the least λ allowed."""
        if self._sign(penalty - self.least) < 0:
            if least := self.model.scope.values([self.least], 40)[0].value:
                raise InputError(f"--lambda must be at least {float(least):.10g} (-κ*²) for this kernel.")
            raise InputError("--lambda must be at least 0 (only kernel ridge allows less).")

    def _holds(self, condition: Sign, point: Point) -> bool:
        quantity = condition.quantity
        if quantity is alpha:
            return condition.admits(int(point.alpha is not ZERO))
        if quantity is SCARCITY:
            return condition.admits(int(point.alpha is not sp.oo))
        if quantity.has(alpha):
            if point.alpha is sp.oo:
                return condition.admits(int(sp.sign(quantity.diff(alpha))))
            return condition.admits(self._sign(self._quantity(quantity).xreplace({alpha: point.alpha})))
        return condition.admits(self._sign(self._at_penalty(quantity, point.lam)))

    @functools.lru_cache(maxsize=64)  # noqa: B019
    def _at_penalty(self, quantity: sp.Expr, penalty: sp.Expr) -> sp.Expr:
        return sp.S(self._quantity(quantity).xreplace({lam: penalty, EXCESS: penalty - self.least}))

    def case(self, point: Point) -> Limit | None:
        """The case that holds at a point; None where the best λ has to be looked for."""
        cases = self.penalty.settled if self.penalty and point.lam is None else self._cases
        return next((case for case in cases if all(self._holds(c, point) for c in case.conditions)), None)

    def open_conditions(self, case: Limit, penalty: sp.Expr | None) -> list[Sign] | None:
        """The conditions of a case that this λ leaves open; None if it rules the case out."""
        is_free = penalty is None or self.model.scope.parameters([penalty, self.least])
        left = [c for c in case.conditions if is_free or c.quantity.has(alpha)]
        point = Point(sp.S.One, penalty)
        return left if all(self._holds(c, point) for c in case.conditions if c not in left) else None

    def printed_limits(self, penalty: sp.Expr | None) -> tuple[System, ...]:
        """The limits at λ = 0 that have a potential of their own."""
        cases = [
            c for c in self.system.limits if penalty == 0 and self.open_conditions(c, penalty) is not None
        ]
        return tuple(dict.fromkeys(s.printed for case in cases for s in case.systems() if s.printed))

    def completed(self, points: Sequence[Point]) -> list[Point]:
        """The points, with the best λ put in where it has a closed form."""
        return [Point(p.alpha, self.best) if p.lam is None and self.penalty else p for p in points]

    def are_regular(self, points: Sequence[Point]) -> bool:
        """Whether no point lies at a limit, so that `regular` solves them all."""
        return not self.has_branches and all(
            self.case(point) is self._cases[-1] and point.alpha is not sp.oo for point in points
        )

    @property
    def regular(self) -> Solver | Averager:
        """What solves the points that lie at no limit."""
        systems = self._cases[-1].systems()
        return self._averager(systems) if self.model.random else solver(systems[0])

    def given(self, at: Setting, points: Sequence[Point]) -> Given:
        """α and λ as numbers; and the excess of λ over the least λ allowed, which is worked out exactly."""
        given = {alpha: at.numbers([p.alpha for p in points])}
        if points[0].lam is not None:
            for name in (lam, EXCESS):
                exact = {p: self._at_penalty(name, p) for p in {point.lam for point in points}}
                values = {p: at.numbers([e if self._sign(e) else ZERO])[0] for p, e in exact.items()}
                given[name] = at.ar.array([values[point.lam] for point in points])
        return given

    def __call__(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None], names: Names
    ) -> list[Row | None]:
        """The named observables at each point, and λ."""
        points = self.completed(points)
        groups: dict[Limit | None, list[int]] = {}
        for i, point in enumerate(points):
            groups.setdefault(self.case(point), []).append(i)
        results: list[Row | None] = [None] * len(points)
        for case, indices in groups.items():
            starts = [previous[i] for i in indices]
            solved = self._solve(case, at, [points[i] for i in indices], starts, names)
            for i, row in zip(indices, solved, strict=True):
                if row and self.penalty and lam not in row.values:
                    row.values[lam] = self._reported(at, points[i].lam)
                results[i] = row
        return results

    def _solve(
        self,
        case: Limit | None,
        at: Setting,
        points: Sequence[Point],
        previous: Sequence[Row | None],
        names: Names,
    ) -> list[Row | None]:
        if case is None:
            assert self.penalty is not None
            if any(point.alpha is sp.oo for point in points):
                raise InputError("At α = ∞ the best λ of this learner grows with α. Give --lambda a value.")

            def at_least(
                at: Setting, points: Sequence[Point], starts: Sequence[Row | None]
            ) -> list[Row | None]:
                return self(at, [Point(p.alpha, self.least) for p in points], starts, names)

            return Optimum(self.regular, self.penalty, at_least, names)(at, points, previous)
        if case is self._cases[-1] and any(point.alpha is sp.oo for point in points):
            raise InputError("The limit α = ∞ is not derived for this learner. Give a large --alpha.")
        systems, given = case.systems(), self.given(at, points)
        if self.has_branches and case is self._cases[-1]:
            return self.branches(at, given[alpha], previous, names)
        if not self.model.random:
            return settle(systems, at, given, previous, [*names, lam])
        root, columns = self._averager(systems).solve(at, given, [*names, lam])
        return rows(columns, root, systems, "" if systems[1:] else systems[0].note)

    def _reported(self, at: Setting, penalty: sp.Expr | None) -> Number:
        """λ as a value of a Row, where only an exact number may be 0."""
        if penalty is None:
            return None
        return at.numbers([penalty])[0] if self._sign(penalty) else ZERO

    def note(self, point: Point) -> str:
        """A remark on a best λ that is known in closed form."""
        is_least = point.lam is None and self.best is not None and not self._sign(self.best - self.least)
        return AT_LEAST if is_least else ""

    def caveat(self, point: Point) -> str:
        """What may explain a failure at this point."""
        case = self.case(self.completed([point])[0]) or self._cases[-1]
        return case.systems()[0].caveat
