"""Why rows fail: the equations that their own numbers break, and the slips that would give those numbers."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import sympy as sp

from ..engine.solving.curves import curve
from ..engine.solving.model import Model, Point
from ..engine.solving.regimes import Regimes
from ..engine.solving.residuals import right_sides
from ..errors import DrnError
from ..numerics.arithmetic import Array, float64
from ..numerics.lambdify import compiled
from ..results.checks import CheckedRow, first_wrong
from ..symbolic.lock import lazy
from ..symbolic.parsing import limits
from ..symbolic.symbols import D, K, T, alpha, eps_r, lam, m_1, rho
from .compare import Tolerance
from .records import Record
from .slips import Slip

FLOAT_RTOL = Decimal("1e-11")  # slips are tried in float64, whose curves are right to about 1e-12
LARGEST_GAP = 0.1  # of the error; an iteration that is further off than this has hardly begun
CLOSE_FIT = 0.02  # of the gaps; a wrong constant explains them to first order, which is about this well
TRIED = 8  # rows at which the residuals are worked out
UNCONVERGED = (
    "every error is a little too {}, by an amount that differs from row to row, as when an iteration is "
    "stopped early, before it has converged. See whether more steps, or a tighter tolerance, close the gap."
)


def exact(value: Decimal) -> sp.Expr:
    """A number of a file, for the solver."""
    return sp.oo if value == Decimal("inf") else limits.literal(str(value))


@dataclass(frozen=True)
class Diagnosis:
    """The records of one problem, where they were solved, and how they compared."""

    regimes: Regimes
    records: Sequence[Record]
    points: Sequence[Point]
    rows: Sequence[CheckedRow]
    tolerance: Tolerance
    scale: Decimal  # stands in for a reference of 0

    def residuals(self) -> dict[str, float]:
        """Each equation's worst relative residual. Empty unless failed rows have every unknown."""
        system = self.regimes.system
        worst: dict[str, float] = {}
        names = {v: name.name for name, v in system.observables.items() if v in system.symbols}
        failed = [i for i, row in enumerate(self.rows) if not row.passed]
        for i in failed[:: max(1, len(failed) // TRIED)]:
            values, point = self.records[i].values, self.regimes.completed([self.points[i]])[0]
            typed = {v: values.get(name) for v, name in (names | {lam: "lambda"}).items()}
            given = {v: exact(value) for v, value in typed.items() if value is not None and value.is_finite()}
            given = ({} if point.lam is None else {lam: point.lam}) | given | {alpha: point.alpha}
            if not {*system.symbols, *([lam] if system.penalty else [])} <= given.keys():
                continue
            try:
                sides = right_sides(self.regimes.model, given, 50)
            except DrnError:  # the equations have no value there
                continue
            for name, (left, _, _), side in zip(names.values(), system.equations, sides, strict=True):
                theirs, ours = float(left.xreplace(given)), float(side.value)
                size = max(abs(theirs), abs(ours)) if left != 0 else 1
                worst[name] = max(worst.get(name, 0.0), abs(theirs - ours) / (size or 1))
        return worst

    def wrong_equations(self, residuals: dict[str, float]) -> tuple[str, ...]:
        """Those whose residual rounding cannot explain, worst first. An equation may magnify rounding."""
        least = max(10 * float(self.tolerance.rtol), 1e-3 * max(residuals.values(), default=0), 1e-13)
        return tuple(
            sorted((name for name in residuals if residuals[name] > least), key=lambda name: -residuals[name])
        )

    def _columns(self, slip: Slip, model: Model, points: Sequence[Point]) -> dict[str, Array]:
        """What a code with this slip would print."""
        regimes = self.regimes if model is self.regimes.model else Regimes(model)
        points = (
            [p._replace(alpha=slip.ratio.subs(alpha, p.alpha)) for p in points]
            if slip.ratio != alpha
            else points
        )
        if slip.penalty != lam:
            points = [
                p._replace(lam=p.lam and slip.penalty.subs({lam: p.lam, alpha: p.alpha or 1})) for p in points
            ]
            for point in (point for point in points if point.lam is not None):
                regimes.check(point.lam)
        known = self._curve(tuple(points)) if regimes is self.regimes else curve(regimes, points)
        known = {name: column for name, column in known.items() if name != lam}
        known[alpha] = np.array([float(point.alpha) for point in points])
        exacts = model.constants | {
            v: v for e in slip.reported.values() for v in e.free_symbols - {*known, *model.constants}
        }
        reals = model.scope.values(list(exacts.values()), 53)
        known |= {
            name: np.full(len(points), float(real.value)) for name, real in zip(exacts, reals, strict=True)
        }
        with float64() as ar:
            reported = compiled(tuple(known), tuple(slip.reported.values()))(ar, *known.values())
        return {
            name.name: column
            for name, column in (known | dict(zip(slip.reported, reported, strict=True))).items()
        }

    @lazy
    def _curve(self) -> Callable[[tuple[Point, ...]], dict[sp.Symbol, Array]]:
        return functools.cache(lambda points: curve(self.regimes, points))

    def _fits(self, slip: Slip) -> bool:
        """Whether the slip gives every column that it bears on. One row is tried first, to fail fast."""
        if not all(column.name in self.rows[-1].columns for column in slip.reported):
            return False
        tolerance = replace(self.tolerance, rtol=max(self.tolerance.rtol, FLOAT_RTOL))
        try:
            model = slip.model()
            for some in (slice(-1, None), slice(None)):
                columns = self._columns(slip, model, self.points[some])
                for i, (record, row) in enumerate(zip(self.records[some], self.rows[some], strict=True)):
                    for name, compared in row.columns.items():
                        if name in columns:
                            compared = tolerance.compare(
                                compared.given, Decimal(columns[name][i]), self.scale, record.stderr(name), 12
                            )
                        if not compared.passed and (name in columns or slip.reported):
                            return False
        except DrnError:
            return False
        return True

    def hints(self, slips: Iterable[Slip]) -> list[str]:
        """The slips that explain every row."""
        # A slip must explain the failure: one that changes nothing fits only by the looser float64 tolerance.
        if self._fits(Slip("", lambda: self.regimes.model)):
            return []
        return [slip.hint for slip in slips if self._fits(slip)]

    def _sensitivities(self) -> Array:
        """The relative change of each row's error when ρ, and when ε_r, is raised a little."""
        model, name = self.regimes.model, self.rows[0].leading
        nudge, changes = model.constants[T] / 10**5, []
        base = self._columns(Slip("", lambda: model), model, self.points)[name]
        signal = nudge / model.constants[m_1]
        for moved in ({rho: signal, K: signal / model.constants[D], T: nudge}, {eps_r: nudge, T: nudge}):
            other = replace(
                model, constants=model.constants | {v: model.constants[v] + e for v, e in moved.items()}
            )
            changes.append(self._columns(Slip("", lambda: model), other, self.points)[name] / base - 1)
        return np.column_stack(changes)

    def unconverged_side(self) -> str | None:
        """Whether the errors are too "high" or too "low", if they look like an unfinished iteration.

        Its start is unknown, so it cannot be replayed. But it nears each fixed point from one side, at a rate
        of its own. So the gaps are small and of one sign, and neither a common factor, nor a common shift,
        nor another ρ or ε_r explains them.
        """
        errors = [row.columns[row.leading] for row in self.rows]
        failed = [each for each in errors if not each.passed]
        is_usable = all(each.given.is_finite() and each.reference.is_normal() for each in errors)
        has_wrong_constant = str(first_wrong(tuple(self.rows))).startswith(
            ("kappa", "rho", "eps_r", "offset")
        )
        if len(errors) < 2 or not (failed and is_usable) or has_wrong_constant or self.rows[0].has_stderr:
            return None
        gaps = np.array([float(each.given / each.reference - 1) for each in errors])
        sides = {each.given > each.reference for each in failed}
        is_rounded = all(
            abs(e.given - e.reference).adjusted() < int(e.given.as_tuple().exponent) for e in failed
        )
        if len(sides) > 1 or abs(gaps).max() > LARGEST_GAP or is_rounded:
            return None
        try:
            slopes = self._sensitivities()
        except DrnError:
            return None
        shapes = [np.ones(len(gaps)), np.array([1 / float(each.reference) for each in errors]), *slopes.T]
        for shape in [*(column[:, None] for column in shapes), *([slopes] if len(gaps) > 3 else [])]:
            misfit = gaps - shape @ np.linalg.lstsq(shape, gaps)[0]
            if np.linalg.norm(misfit) < CLOSE_FIT * np.linalg.norm(gaps):
                return None
        return "high" if sides == {True} else "low"
