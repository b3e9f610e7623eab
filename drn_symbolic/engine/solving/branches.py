"""Several solutions at one α: the Bayes-optimal one, the one that message passing reaches, and thresholds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, Number, float64, floats
from ...numerics.brackets import sign_change
from ...numerics.certify import GUARD
from ...numerics.roots import newton, start
from ...symbolic.symbols import ZERO, alpha, error, error_amp, free_energy
from ..system import System
from .fixed_points import Names, solver
from .model import Setting
from .rows import Row, resumed, rows
from .tracing import Rise, log_alpha, rises, turn

THRESHOLDS = ("alpha_c", "alpha_spinodal", "alpha_it", "alpha_amp")
NEAR = 1e-7  # in ln α: nearer than this to the end of a branch, float64 does not say on which side α lies
TIE = "α is at a threshold, where two solutions tie. Solve just below it and just above it."
HARD = "This is the hard phase: message passing stops at a worse solution than the Bayes-optimal one."


@dataclass(frozen=True, eq=False)
class Branch:
    """A family of solutions over a range of α: a `rise` of the System's curve, or else a closed form."""

    system: System
    rise: Rise | None = None


class Branches:
    """The stable branches of a System, in the order of their overlap with the target."""

    def __init__(self, system: System) -> None:
        assert system.branching and system.reduced
        self._branching, self._reduced, self._curve = system.branching, system.reduced, solver(system.reduced)
        self._all: list[Branch] = []
        self._ends: dict[tuple[Branch, int, int, str], Number] = {}

    def _traced(self, at: Setting) -> list[Branch]:
        if not self._all:
            uninformative, recovered = self._branching.uninformative, self._branching.recovered
            traced = [Branch(uninformative)] if uninformative else []
            traced += [Branch(self._reduced, rise) for rise in rises(self._curve, at, self._branching)]
            traced += [Branch(recovered[1])] if recovered else []
            self._all = self._all or traced  # another thread's rows may already be keyed by its branches
        return self._all

    def _critical(self, at: Setting) -> Number:
        """α_c, where the curve leaves q = 0. float64 extrapolates to it; MPFR takes q below its last bit."""
        if self._branching.stays_uninformative:
            return sp.oo
        if at.ar.is_float:
            t = np.log(at.value(self._branching.scale)) - np.log([1e8, 5e7])
            near, further = np.exp(log_alpha(self._curve, at, t))
            if abs(further / near - 1) > 1e-4:
                raise PrecisionError(
                    "The curve of fixed points bends too near q = 0. Try a less extreme input."
                )
            return 2 * near - further
        with at.wider(3 * at.ar.bits // 2 + GUARD) as wide:
            t = wide.ar.log(wide.value(self._branching.scale) * wide.ar.tiny(at.ar.bits))
            return wide.ar.exp(log_alpha(self._curve, wide, wide.ar.full(1, t))[0])

    def _end(self, at: Setting, branch: Branch, side: int) -> Number:
        """α at the lower (0) or upper (1) end of a branch. It is a sympy number where that is exact."""
        branching, rise = self._branching, branch.rise
        if rise and rise.turns[side]:
            if at.ar.is_float:
                return np.exp(rise.log_alpha[-side])
            return at.ar.exp(turn(self._curve, at, rise.t[-side], is_peak=side == 1)[1])
        if branch.system is branching.uninformative or (rise and not side):
            return self._critical(at) if branching.uninformative and (rise or side) else ZERO
        if branching.recovered and (rise or not side):
            exact = at.model.exact(branching.recovered[0])
            return exact if exact.is_Rational else at.value(branching.recovered[0])
        return sp.oo

    def end(self, at: Setting, branch: Branch, side: int) -> Number:
        """`_end`, remembered."""
        if (key := (branch, side, at.ar.bits, at.ar.rounding)) not in self._ends:
            self._ends[key] = self._end(at, branch, side)
        return self._ends[key]

    def _outside(self, at: Setting, branch: Branch, alphas: Array) -> Array:
        """For each α a number that is positive outside the branch, negative inside, and 0 on an end."""
        sides = []
        for side, outwards in enumerate((-1, 1)):
            with float64() as ar:
                rough = float(self.end(Setting(at.model, ar, at.level), branch, side))
                gaps = (floats(alphas) / rough - 1) * outwards
            if not at.ar.is_float and (near := abs(gaps) < NEAR).any():
                exact = (alphas[near] / at.ar.number(self.end(at, branch, side)) - 1) * outwards
                gaps[near] = floats(at.ar.sign(exact)) * (abs(exact) > at.ar.tiny(at.level - GUARD))
            sides.append(gaps)
        return np.maximum(*sides)

    def _solved(
        self, at: Setting, branch: Branch, alphas: Array, previous: Sequence[Row | None]
    ) -> list[Row | None]:
        """The roots on one branch, with no observable yet."""
        root = resumed(previous, branch, len(branch.system.unknowns), at.ar)
        if branch.rise:
            fresh = np.flatnonzero(~root.found)
            root.at[fresh, 0] = at.ar.array(branch.rise.guess(floats(at.ar.log(alphas[fresh]))))
            root = self._curve.polish(at, {alpha: alphas}, root, steps=60)
            self._curve.sharpen(at, {alpha: alphas}, root)
            root.at[~branch.rise.holds(floats(root.at[:, 0]))] = at.ar.number("nan")
        return rows({}, root, branch)

    def _coexisting(
        self, at: Setting, alphas: Array, previous: Sequence[Row | None]
    ) -> tuple[dict[int, dict[Branch, Row]], Array]:
        """The roots on all branches, for each α at which none is lost; and how many branches end there."""
        solutions: dict[int, dict[Branch, Row]] = {}
        lost, ending = set(), np.zeros(len(alphas), int)
        for branch in self._traced(at):
            gaps = self._outside(at, branch, alphas)
            ending += gaps == 0
            if inside := np.flatnonzero(gaps < 0 if branch.rise else gaps <= 0).tolist():
                solved = self._solved(at, branch, alphas[inside], [previous[i] for i in inside])
                for i, row in zip(inside, solved, strict=True):
                    if row:
                        solutions.setdefault(i, {})[branch] = row
                    else:
                        lost.add(i)
        return {i: solutions[i] for i in sorted(solutions.keys() - lost)}, ending

    def __call__(
        self, at: Setting, alphas: Array, previous: Sequence[Row | None], names: Names
    ) -> list[Row | None]:
        """At each α, the solution of least free energy. `error_amp` is the error on the first branch."""
        solutions, ending = self._coexisting(at, alphas, previous)

        def observe(wanted: Mapping[int, Collection[Branch]], observables: Names) -> None:
            for branch in self._all:
                if indices := [i for i in wanted if branch in wanted[i]]:
                    solved = [solutions[i][branch] for i in indices]
                    _observe(at, branch, alphas[indices], solved, observables)

        observe({i: rivals for i, rivals in solutions.items() if len(rivals) > 1}, [free_energy])
        best = {
            i: _least_free_energy(rivals, at)
            for i, rivals in solutions.items()
            if all((energy := row.values.get(free_energy)) == energy for row in rivals.values())  # not NaN
        }
        first = {i: next(iter(solutions[i])) for i in best}
        observe({i: [branch] for i, branch in best.items() if branch}, [n for n in names if n != error_amp])
        if error_amp in names:
            observe({i: [first[i]] for i in best if first[i] is not best[i] or error not in names}, [error])
        results: list[Row | None] = [None] * len(alphas)
        for i, chosen in best.items():
            roots = {key: root for row in solutions[i].values() for key, root in row.roots.items()}
            # Where one branch runs into the next, two ends meet and there is still one solution.
            if chosen is None or ending[i] % 2:
                results[i] = Row(dict.fromkeys(names), roots, failure=TIE)
                continue
            values = solutions[i][chosen].values | {error_amp: solutions[i][first[i]].values.get(error)}
            note = f"{chosen.system.note} {HARD if chosen is not first[i] else ''}".strip()
            results[i] = Row({name: values[name] for name in names if name in values}, roots, note)
        return results

    def _tie(self, at: Setting, low: float, high: float) -> Number:
        """α_IT between `low` and `high`, where the first branch stops having the least free energy."""
        latest: dict[Branch, Row | None] = {}

        def excess(where: Setting, ratio: Number) -> Number:
            """The first branch's free energy at α = `ratio`, less the least free energy of the others."""
            alphas, energies = where.ar.full(1, ratio), []
            for branch in self._all:
                if self._outside(where, branch, alphas)[0] < 0:
                    previous = None if where.ar.is_float else latest.get(branch)
                    (row,) = self._solved(where, branch, alphas, [previous])
                    if row:
                        _observe(where, branch, alphas, [row], [free_energy])
                    latest[branch] = row
                    energies.append(where.ar.number(row.values.get(free_energy, "nan") if row else "nan"))
            if not all(energy == energy for energy in energies) or len(energies) < 2:
                raise PrecisionError(f"The free energies at α = {float(ratio):.6g} could not be compared.")
            return energies[0] - min(energies[1:])

        with float64() as ar:
            fast = Setting(at.model, ar, at.level)
            if high == np.inf:  # the first branch never ends
                high = 2 * low
                while excess(fast, high * (1 - 1e-6)) < 0:
                    high *= 2
            margin = 1e-6 * (high - low)
            low, high = max(low + margin, high / 1000), high - margin
            # The excess is clipped since a free energy may be infinite.
            rough = sign_change(lambda ratio: np.clip(excess(fast, ratio), -1, 1), low, high, ar, margin)
        ar = at.ar
        guess = start(ar.log(ar.array([[rough]])), ar)
        root = newton(lambda logs, _: ar.array([[excess(at, ar.exp(log))] for (log,) in logs]), guess, ar)
        return ar.exp(root.at[0, 0])

    def thresholds(self, at: Setting) -> dict[str, Number]:
        """The `THRESHOLDS` of the first transition, where message passing jumps or becomes exact."""
        thresholds, recovered = dict.fromkeys(THRESHOLDS), self._branching.recovered
        if self._branching.is_unique:
            exact = recovered and self._end(at, Branch(recovered[1]), 0)
            return thresholds | {"alpha_it": exact, "alpha_amp": exact}
        first, *later = self._traced(at)
        if self._branching.uninformative:
            if not self._branching.stays_uninformative:
                thresholds["alpha_c"] = self.end(at, first, 1)
            if later and later[0].rise and not later[0].rise.turns[0]:  # q leaves 0 with no jump
                first, *later = later
        if not later:
            return thresholds
        last = self.end(at, first, 1)
        if first.rise and not first.rise.turns[1]:  # the first branch runs into exact recovery
            return thresholds | {"alpha_it": last, "alpha_amp": last}
        spinodal = min((self.end(at, branch, 0) for branch in later), key=float)
        # Exact recovery with a free energy of −∞ wins as soon as it is a solution.
        always_wins = recovered and recovered[1].observables[free_energy] == -sp.oo
        if always_wins and self.end(at, later[-1], 0) is spinodal:
            thresholds["alpha_it"] = spinodal
        else:
            thresholds["alpha_it"] = self._tie(at, float(spinodal), float(last))
        return thresholds | {"alpha_spinodal": spinodal, "alpha_amp": None if last is sp.oo else last}


def _observe(at: Setting, branch: Branch, alphas: Array, solved: Sequence[Row], names: Names) -> None:
    """Add the named observables to rows that hold a root on this branch."""
    root = resumed(solved, branch, len(branch.system.unknowns), at.ar)
    columns = solver(branch.system).columns(at, {alpha: alphas}, root, names)
    for row, observed in zip(solved, rows(columns, root, branch), strict=True):
        row.values |= observed.values if observed else {}


def _least_free_energy(rivals: dict[Branch, Row], at: Setting) -> Branch | None:
    """The branch with the least free energy. None if two are too near to tell."""
    if len(rivals) == 1:
        return next(iter(rivals))
    energies = {
        b: float(e) if isinstance(e := row.values[free_energy], sp.Basic) else e for b, row in rivals.items()
    }
    first, second, *_ = sorted(energies, key=energies.__getitem__)
    gap = energies[second] - energies[first]
    return first if at.ar.is_float or gap > abs(energies[second]) * at.ar.tiny(at.level - GUARD) else None
