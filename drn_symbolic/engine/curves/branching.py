"""The transitions in α of a built-in System, whose curve the solver has already traced."""

import itertools
from collections.abc import Sequence

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array, Number, float64
from ...numerics.certify import GUARD, Evaluation, Real, certify, height
from ...numerics.roots import start
from ...symbolic.symbols import alpha, error, free_energy, lam
from ..solving.branches import Branch
from ..solving.fixed_points import Columns, solver
from ..solving.model import Model, Setting
from ..solving.regimes import Regimes
from ..solving.tracing import log_alpha
from ..statement import POTENTIAL
from ..system import System
from .events import Event, ties
from .family import Family, SampledCurve
from .locating import Located
from .search import Transitions, in_order

THRESHOLDS = ("alpha_c", "alpha_spinodal", "alpha_it", "alpha_amp")


class BranchFamily(Family):
    """A System with no unknown, or with one equation that is explicit in α. The coordinate s is ln α."""

    def __init__(self, model: Model, system: System, bits: int) -> None:
        self._model, self._bits, self._solver, self.size = model, bits, solver(system), len(system.unknowns)
        self.parameter, self.unknowns, self.height = (
            alpha,
            model.system.order_parameters,
            height(model.inputs),
        )
        named = {name: system.observables[name] for name in (*self.unknowns, error)}
        self.observables = {alpha: alpha, **named, POTENTIAL: system.observables.get(free_energy)}

    def _setting(self, ar: Arithmetic) -> Setting:
        """The constants have the bits of the first evaluation, or of the second for anything wider."""
        first = self._bits + GUARD + self.height
        return Setting(self._model, ar, first if ar.rounding != "up" else first + GUARD)

    def residuals(self, y: Array, ar: Arithmetic) -> Array:
        return y[:, 1:] - log_alpha(self._solver, self._setting(ar), y[:, 0])[:, None]

    def linearised(self, y: Array, ar: Arithmetic) -> tuple[Array, Array]:
        """s − ln α(t), whose slope in t is a central difference."""
        with ar.wider(3 * ar.bits // 2) as wide:
            step, t = wide.tiny(wide.bits / 3), wide.array(y[:, 0])
            logs = log_alpha(self._solver, self._setting(wide), np.concatenate([t, t - step, t + step]))
            here, below, above = np.split(logs, 3)
            slopes = np.column_stack([(below - above) / (2 * step), 1 + 0 * t])
        return (y[:, 1] - here)[:, None], slopes[:, None]

    def observed(self, names: Sequence[sp.Symbol], y: Array, ar: Arithmetic) -> Array:
        given, wanted = (
            {alpha: ar.exp(y[:, -1])},
            [free_energy if name == POTENTIAL else name for name in names],
        )
        columns = {**given, **self._solver.columns(self._setting(ar), given, start(y[:, :-1], ar), wanted)}
        values = (columns.get(name, sp.nan) for name in wanted)
        return np.column_stack(
            [c if isinstance(c, np.ndarray) else ar.full(len(y), float(c or 0)) for c in values]
        )


def _first_row(columns: Columns) -> dict[sp.Symbol, Number]:
    return {name: c[0] if isinstance(c, np.ndarray) else c for name, c in columns.items()}


def _exactly(regimes: Regimes, branch: Branch, side: int, kind: str, closed: System, bits: int) -> Located:
    """A transition at an end of a branch that has a formula, where the solution is the `closed` form."""
    family = BranchFamily(regimes.model, closed, bits)

    def evaluate(ar: Arithmetic) -> Evaluation:
        at = Setting(regimes.model, ar, ar.bits)
        end = regimes.branches.end(at, branch, side)
        given, wanted = {alpha: ar.full(1, end)}, [*family.unknowns, error]
        columns = solver(closed).columns(at, given, start(ar.full((1, 0), 0), ar), wanted)
        return {alpha: end, **_first_row(columns)}

    return Located(kind, family, certify(evaluate, bits, family.height, 64, [error]))


def _onset(regimes: Regimes, onset: System, bits: int) -> Located:
    """The branch point at which a System's observable STABILITY falls to 0."""

    def evaluate(ar: Arithmetic) -> dict[sp.Symbol, Number]:
        # The onset does not depend on λ, which is given only to say that there is one row.
        _, columns = solver(onset).solve(
            Setting(regimes.model, ar, ar.bits), {lam: ar.full(1, 1)}, list(onset.observables)
        )
        return _first_row(columns)

    family = Family()
    family.parameter, family.unknowns = alpha, regimes.system.order_parameters
    return Located("branch", family, certify(evaluate, bits, limit=64))


def _curves(
    regimes: Regimes, branches: Sequence[Branch], at: Setting, bits: int
) -> dict[Branch, SampledCurve]:
    """Each stable branch as a curve. A closed form is cut off a little beyond all the others."""
    ends = {b: [float(regimes.branches.end(at, b, side)) for side in (0, 1)] for b in branches}
    logs = np.concatenate(
        [
            *(b.rise.log_alpha for b in branches if b.rise),
            np.log([e for own in ends.values() for e in own if 0 < e < np.inf]),
        ]
    )
    curves = {}
    for branch in branches:
        if branch.rise:
            points = np.column_stack([branch.rise.t, branch.rise.log_alpha])
            points = points[np.unique(points[:, 1], return_index=True)[1]]
        else:
            points = np.clip(np.log(ends[branch]), logs.min() - 1, logs.max() + 1)[:, None]
        curves[branch] = SampledCurve(
            BranchFamily(regimes.model, branch.system, bits), points, 0 * points, np.ones(len(points))
        )
    return curves


def _value(found: Located | None) -> Real | None:
    return found.values[alpha] if found else None


def thresholds_in_alpha(regimes: Regimes, bits: int) -> tuple[dict[str, Real | None], list[Located]]:
    """The `THRESHOLDS` of the first transition, where message passing jumps or is exact; and them all."""
    if onset := regimes.system.onset:
        return {"alpha_c": _value(critical := _onset(regimes, onset, bits))}, [critical]
    branching, named = regimes.system.branching, dict[str, Real | None]()
    assert branching
    recovered = branching.recovered and Branch(branching.recovered[1])
    if branching.is_unique:
        exact = _exactly(regimes, recovered, 0, "branch", recovered.system, bits) if recovered else None
        return dict.fromkeys(("alpha_it", "alpha_amp"), _value(exact)), [exact] if exact else []
    with float64() as ar:
        branches = regimes.branches.traced(at := Setting(regimes.model, ar, bits + GUARD))
        curves = _curves(regimes, branches, at, bits)
    result, ends = Transitions(), dict[tuple[Branch, int], Located | None]()  # the transition at each end
    for (branch, curve), side in itertools.product(curves.items(), (0, 1)):
        if branch.rise and branch.rise.turns[side]:
            point = np.array([branch.rise.t[-side], branch.rise.log_alpha[-side]])
            ends[branch, side] = result.add(Event("fold", curve.family, point, np.array([1.0, 0.0])), bits)
    first, *later = branches
    if branching.uninformative:
        if not branching.stays_uninformative:
            result.found.append(critical := _exactly(regimes, first, 1, "branch", first.system, bits))
            named["alpha_c"], ends[first, 1] = _value(critical), critical
        if later and later[0].rise and not later[0].rise.turns[0]:  # q leaves 0 with no jump
            first, *later = later
    rivals = list(curves.values())
    if recovered:
        last, is_reached = branches[-1], any(b.rise and not b.rise.turns[1] for b in branches[-2:-1])
        ends[last, 0] = exact = _exactly(
            regimes, last, 0, "branch" if is_reached else "tie", last.system, bits
        )
        # Exact recovery with a free energy of −∞ wins as soon as it is a solution.
        always_wins = last.system.observables[free_energy] == -sp.oo
        result.found += [exact] if is_reached or always_wins else []
        ends |= {(branches[-2], 1): exact} if is_reached else {}
        rivals = rivals[:-1] if always_wins else rivals
    for event in ties(rivals, 1):
        if not (recovered and always_wins and event.point[-1] > curves[last].points[0, -1]):
            result.add(event, bits)
    if result.failures:
        raise PrecisionError(result.failures[0])
    found = in_order(result.found, bits)
    if later and first.rise and not first.rise.turns[1]:  # the first branch runs into exact recovery
        named |= dict.fromkeys(("alpha_it", "alpha_amp"), _value(ends[first, 1]))
    elif later:
        starts = (real for branch in later if (real := _value(ends.get((branch, 0)))))
        named["alpha_spinodal"] = min(starts, key=lambda real: real.value)
        named["alpha_it"] = _value(
            next((each for each in found if each.kind == "tie"), None) or ends.get((branches[-1], 0))
        )
        named["alpha_amp"] = _value(ends.get((first, 1)))
    return named, found
