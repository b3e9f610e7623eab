"""Several solutions at one α: the Bayes-optimal one, and the one that message passing reaches."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, Number, float64, floats
from ...numerics.certify import GUARD
from ...numerics.roots import start
from ...symbolic.symbols import ZERO, alpha, error, error_amp, free_energy
from ..system import System
from .fixed_points import Names, solver
from .model import Setting
from .rows import Row, resumed, rows
from .tracing import Rise, log_alpha, rises, turn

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

    def traced(self, at: Setting) -> list[Branch]:
        """The branches. The curve is traced at the first call."""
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
            # Beside a turn the unstable root is as near as the stable one, so the search comes from inside.
            inside = branch.rise.inside(t := floats(root.at[:, 0]))
            root.put(np.flatnonzero(inside != t), start(at.ar.array(inside[inside != t, None]), at.ar))
            root = self._curve.polish(at, {alpha: alphas}, root, steps=200)
            self._curve.sharpen(at, {alpha: alphas}, root)
            root.at[~branch.rise.holds(floats(root.at[:, 0]))] = at.ar.number("nan")
        return rows({}, root, branch)

    def _coexisting(
        self, at: Setting, alphas: Array, previous: Sequence[Row | None]
    ) -> tuple[dict[int, dict[Branch, Row]], Array]:
        """The roots on all branches, for each α at which none is lost; and how many branches end there."""
        solutions: dict[int, dict[Branch, Row]] = {}
        lost, ending = set(), np.zeros(len(alphas), int)
        for branch in self.traced(at):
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
