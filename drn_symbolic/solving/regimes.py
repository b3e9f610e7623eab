"""Which equations hold at each point. Every boundary between regimes is decided exactly."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from ..errors import InputError
from ..notation.symbols import D, T, V, eps_r, error, lam, m, m_1, q, q_hat, rho
from ..numerics.arithmetic import Array
from ..numerics.roots import start
from ..replica.potentials import MAX_MARGIN
from ..replica.reduction import A0, B0, GAIN, TRANSFORMS, best_penalty, is_algebraic
from ..replica.stationarity import stationarity
from .conjugates import Conjugates
from .learner import Learner, solve
from .model import Branch, Columns, Model, Point, Row, Setting, resumed, rows
from .optimum import AT_INFINITY, AT_LEAST, Optimum
from .ridge import Ridge, closed_forms

PEAK = "This is the interpolation peak; the order parameters have no limit that is common to both sides."
SEPARABLE = "The data are separable: this is the max-margin classifier, with its own order parameters."
NO_SIGNAL = "Nothing can be learnt, so every λ has the same error."
ZERO = sp.S.Zero


class Regimes:
    """Solves a model at any points, by sending each to the branch that holds there."""

    def __init__(self, model: Model) -> None:
        self.model, self._potential = model, model.fixed.potential
        self.parameters = self._potential.order + self._potential.conjugate
        self.has_penalty, self._is_ridge = self._potential.s.has(lam), is_algebraic(model.fixed)
        self.is_angle = self._potential.error.has(sp.acos)
        self._is_noiseless = eps_r in model.zeros
        self.is_blind = rho in model.zeros or B0 in model.zeros
        student = model.student
        self.recovers = (
            not self.has_penalty and self._is_noiseless and (student.rank == 0 or self._potential.recovers)
        )
        is_exact = self._is_noiseless and student.is_lossless
        self.is_always_separable = student.floor != 0 or is_exact
        self.peak_error = sp.S.Half if self.is_angle else ZERO if is_exact or T in model.zeros else sp.oo
        self.least = -model.student.floor if self._is_ridge else ZERO  # the least λ allowed
        self._sign = functools.cache(model.scope.sign)

    @functools.cached_property
    def best(self) -> sp.Expr | None:
        """The best λ in closed form, where it has one."""
        if not (self._is_ridge and self.model.student.is_wide) or self.is_blind:
            return None
        values = self.model.constants | {GAIN: self.model.student.gain}
        return best_penalty(self.model.fixed).xreplace(values) + self.least

    @property
    def scale(self) -> sp.Expr:
        """The order of magnitude of the best λ."""
        return self.model.student.power * (T / (rho * m_1)).xreplace(self.model.constants)

    def check(self, penalty: sp.Expr) -> None:
        """Refuse a λ below the least one allowed."""
        if self._sign(penalty - self.least) < 0:
            least = self.model.scope.values([self.least], 40)[0].value
            reason = (
                f"-κ*² = {float(least):.10g} for this kernel"
                if least
                else "0 (only kernel ridge allows less)"
            )
            raise InputError(f"--lambda must be at least {reason}.")

    def __call__(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        points = [Point(p.alpha, self.best) if p.lam is None and self.has_penalty else p for p in points]
        groups: dict[Branch, list[int]] = {}
        for i, point in enumerate(points):
            groups.setdefault(self._branch(point), []).append(i)
        results: list[Row | None] = [None] * len(points)
        for branch, some in groups.items():
            for i, row in zip(
                some, branch(at, [points[i] for i in some], [previous[i] for i in some]), strict=True
            ):
                if row and self.has_penalty and lam not in row.values:
                    row.values[lam] = self._reported(at, points[i].lam)
                results[i] = row
        return results

    def _reported(self, at: Setting, penalty: sp.Expr | None) -> Any:
        return None if penalty is None else ZERO if not self._sign(penalty) else at.numbers([penalty])[0]

    def _branch(self, point: Point) -> Branch:
        student = self.model.student
        if not self.has_penalty:
            if point.alpha is ZERO or self.is_blind:
                return self._untrained
            return (
                self._recovered
                if self.recovers and self._sign(point.alpha - student.rank) >= 0
                else self._regular
            )
        if point.alpha is ZERO:
            return self._untrained
        if point.lam is None:
            return self._hopeless if self.is_blind else self._optimum
        if self._sign(point.lam - self.least):
            return self._ridgeless_kernel if self._is_ridge and not self._sign(point.lam) else self._regular
        if not self._is_ridge:
            return self._unpenalised
        return (self._peak, self._overdetermined, self._interpolating)[self._sign(point.alpha - student.rank)]

    def _constant(
        self, at: Setting, count: int, values: dict[sp.Symbol, Any], note: str = ""
    ) -> list[Row | None]:
        nothing = dict.fromkeys(self.model.zeros, ZERO)
        formulas = dict.fromkeys(self.parameters) | {
            k: sp.sympify(e).xreplace(nothing) for k, e in values.items()
        }
        return rows(Columns((), formulas)(at), count, note=note)

    def _untrained(self, at: Setting, points: Sequence[Point], _: Any) -> list[Row | None]:
        """α → 0⁺, or a Bayes learner with nothing to learn."""
        values = dict.fromkeys({q, m, *self._potential.conjugate} & set(self.parameters), ZERO)
        values[error] = sp.S.Half if self.is_angle else T
        results = self._constant(at, len(points), values)
        for row, point in zip(results, points, strict=True):
            if row and point.lam is not None:
                row.values[V] = at.power / self._reported(at, point.lam) if self._sign(point.lam) else sp.oo
        return results

    def _recovered(self, at: Setting, points: Sequence[Point], _: Any) -> list[Row | None]:
        return self._constant(at, len(points), {error: 0, q: D * m_1, q_hat: sp.oo})

    def _peak(self, at: Setting, points: Sequence[Point], _: Any) -> list[Row | None]:
        return self._constant(at, len(points), {error: self.peak_error}, PEAK)

    def _hopeless(self, at: Setting, points: Sequence[Point], _: Any) -> list[Row | None]:
        """The best λ where the features carry no signal."""
        if self.is_angle or T in self.model.zeros:
            return self._constant(at, len(points), {error: sp.S.Half if self.is_angle else 0}, NO_SIGNAL)
        columns = closed_forms(self.model.fixed, self.model.zeros, "silent")
        values = columns(at, at.numbers([p.alpha for p in points]), *[0] * len(TRANSFORMS))
        return rows(values | {lam: sp.oo}, len(points), note=AT_INFINITY)

    def _overdetermined(self, at: Setting, points: Sequence[Point], _: Any) -> list[Row | None]:
        student = self.model.student
        zeros = self.model.zeros | ({A0} if student.rank == 0 else set())
        columns = closed_forms(self.model.fixed, zeros, "exact" if student.is_lossless else "overdetermined")
        return rows(columns(at, at.numbers([p.alpha for p in points]), *at.bottom), len(points))

    @functools.cached_property
    def learner(self) -> Learner:
        """The system that holds away from the special cases."""
        return (Ridge if self._is_ridge else Conjugates)(self.model.fixed, self.model.zeros)

    def _rooted(
        self, learner: Learner, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        alphas, lams = self.coordinates(at, points)
        root = solve(learner, at, alphas, lams, [row and row.guess for row in previous])
        return rows(learner.columns(at, alphas, lams, root), len(points), root)

    def coordinates(self, at: Setting, points: Sequence[Point]) -> tuple[Array, Array]:
        """α, and the excess of λ over the least one allowed."""
        alphas = at.numbers([p.alpha for p in points])
        if not self.has_penalty:
            return alphas, 0 * alphas
        excess = {penalty: penalty - self.least for penalty in {p.lam for p in points}}
        return alphas, at.numbers([excess[p.lam] if self._sign(excess[p.lam]) else ZERO for p in points])

    def are_regular(self, points: Sequence[Point]) -> bool:
        """Whether `learner` solves every one of the points."""
        return all(self._branch(point) == self._regular for point in points)

    def _regular(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        return self._rooted(self.learner, at, points, previous)

    def _interpolating(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        return self._rooted(Ridge(self.model.fixed, self.model.zeros, "interpolating"), at, points, previous)

    def _ridgeless_kernel(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        """λ = 0 lies inside a kernel's range. The error is smooth there, but V is infinite."""
        learner = Ridge(self.model.fixed, self.model.zeros, "ridgeless kernel")
        return self._rooted(learner, at, points, previous)

    def _unpenalised(
        self, at: Setting, points: Sequence[Point], previous: Sequence[Row | None]
    ) -> list[Row | None]:
        """λ → 0⁺. The loss has a finite minimiser or the data are separable, so one system has a root."""
        model, ar, count = self.model, at.ar, len(points)
        alphas, ones = at.numbers([p.alpha for p in points]), at.ar.full(len(points), 1)
        results: list[Row | None] = [None] * count
        kinds = [row and row.note for row in previous]
        if not self.is_always_separable:
            finite = Conjugates(model.fixed, model.zeros, unpenalised=True)
            guess = resumed(
                [row.guess if row and not row.note else None for row in previous], finite.size, ar
            )
            # Below two samples per feature, any labels are separable (Cover, 1965).
            fresh = np.array([kind is None for kind in kinds]) & (alphas > 2 * at.known[model.student.rank])
            if fresh.any():
                near = self.learner.search(at, alphas[fresh], ones[fresh] * at.power / 10**4)
                guess.put(fresh, start(near.at, ar))
            root = finite.polish(at, alphas, 0 * ones, guess, steps=60)
            results = rows(finite.columns(at, alphas, 0 * ones, root), count, root)
        if rest := [i for i in range(count) if not results[i] and kinds[i] != ""]:
            margin = Conjugates(stationarity(MAX_MARGIN), model.zeros)
            root = solve(
                margin, at, alphas[rest], ones[rest], [(row := previous[i]) and row.guess for i in rest]
            )
            found = rows(margin.columns(at, alphas[rest], ones[rest], root), len(rest), root, SEPARABLE)
            for i, row in zip(rest, found, strict=True):
                results[i] = row
        return results

    @functools.cached_property
    def _optimum(self) -> Branch:
        def least(at: Setting, points: Sequence[Point], previous: Sequence[Row | None]) -> list[Row | None]:
            return self(at, [Point(p.alpha, self.least) for p in points], previous)

        return Optimum(self.learner, least, self.scale, self._is_ridge)

    def note(self, point: Point) -> str:
        """A remark on a best λ that is known in closed form."""
        return (
            AT_LEAST
            if point.lam is None and self.best is not None and not self._sign(self.best - self.least)
            else ""
        )
