"""Several solutions at one α: the best one, the one that is reached, and the thresholds between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, Number, float64, floats
from ...numerics.certify import GUARD
from ...numerics.roots import newton, start
from ...symbolic.symbols import alpha, error, error_amp, free_energy
from ..system import System
from .model import Setting
from .roots import solver
from .rows import Names, Row, resumed, rows
from .tracing import Rise, log_alpha, rises, turn

THRESHOLDS = ("alpha_c", "alpha_spinodal", "alpha_it", "alpha_amp")
NEAR = 1e-7  # in ln α: nearer than this to the end of a branch, float64 does not say on which side α lies
TIE = "α is at a threshold, where two solutions tie. Solve just below it and just above it."
HARD = "This is the hard phase: message passing stops at a worse solution than the Bayes-optimal one."
ZERO = sp.S.Zero


@dataclass(frozen=True, eq=False)
class Branch:
    """The solutions of a System: those of a `rise` of its curve, or else a closed form."""

    system: System
    rise: Rise | None = None


class Branches:
    """The stable branches of a System, from the one that is reached first to the last."""

    def __init__(self, system: System) -> None:
        assert system.branching and system.reduced
        self._branching, self._reduced, self._curve = system.branching, system.reduced, solver(system.reduced)
        self._all: list[Branch] = []
        self._ends: dict[tuple[Branch, int, int, str], Number] = {}

    def _traced(self, at: Setting) -> list[Branch]:
        if not self._all:
            uninformative, recovered = self._branching.uninformative, self._branching.recovered
            found = [Branch(uninformative)] if uninformative else []
            found += [Branch(self._reduced, rise) for rise in rises(self._curve, at, self._branching)]
            found += [Branch(recovered[1])] if recovered else []
            self._all = self._all or found  # another thread's rows may already be keyed by its branches
        return self._all

    def _critical(self, at: Setting) -> Number:
        """α where the curve leaves q = 0."""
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
            return at.ar.exp(turn(self._curve, at, rise.t[-side])[1])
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

    def _beyond(self, at: Setting, branch: Branch, side: int, alphas: Array) -> Array:
        """How far each α lies outside one end of a branch, relatively; 0 where that cannot be told."""
        with float64() as ar:
            rough = float(self.end(Setting(at.model, ar, at.level), branch, side))
            gaps = (floats(alphas) / rough - 1) * (2 * side - 1)
        if not at.ar.is_float and (near := abs(gaps) < NEAR).any():
            exact = (alphas[near] / at.ar.number(self.end(at, branch, side)) - 1) * (2 * side - 1)
            gaps[near] = [
                (gap > 0) * 2 - 1 if abs(gap) > at.ar.tiny(at.level - GUARD) else 0 for gap in exact
            ]
        return gaps

    def _solved(
        self, at: Setting, branch: Branch, alphas: Array, guesses: Sequence[object]
    ) -> list[Row | None]:
        """The roots on one branch, with no observable yet."""
        root = resumed(guesses, len(branch.system.unknowns), at.ar)
        if branch.rise:
            fresh = np.flatnonzero(~root.found)
            root.at[fresh, 0] = at.ar.array(branch.rise.guess(floats(at.ar.log(alphas[fresh]))))
            root = self._curve.polish(at, {alpha: alphas}, root, steps=60)
            self._curve.sharpen(at, {alpha: alphas}, root)
            root.at[~branch.rise.holds(floats(root.at[:, 0]))] = at.ar.number("nan")
        return rows({}, len(alphas), root)

    def _observed(
        self, at: Setting, branch: Branch, alphas: Array, found: Sequence[Row], names: Names
    ) -> list[dict[sp.Symbol, Number]]:
        own = solver(branch.system)
        root = resumed([row.guess for row in found], own.size, at.ar)
        columns = own.columns(at, {alpha: alphas}, root, names)
        return [row.values if row else {} for row in rows(columns, len(alphas), root)]

    def __call__(
        self, at: Setting, alphas: Array, previous: Sequence[Row | None], names: Names
    ) -> list[Row | None]:
        """At each α the solution with the least free energy. `error_amp` is the error of the first one."""
        branches, count = self._traced(at), len(alphas)
        found: list[dict[Branch, Row | None]] = [{} for _ in alphas]
        edges = np.zeros(count, int)  # how many branches end exactly at α
        for branch in branches:
            gaps = np.maximum(*(self._beyond(at, branch, side, alphas) for side in (0, 1)))
            edges += gaps == 0
            if some := np.flatnonzero(gaps < 0 if branch.rise else gaps <= 0).tolist():
                guesses = [row and row.guess.get(branch) for row in (previous[i] for i in some)]
                for i, row in zip(some, self._solved(at, branch, alphas[some], guesses), strict=True):
                    found[i][branch] = row
        good = [i for i in range(count) if found[i] and all(found[i].values())]

        def observe(wanted: dict[int, Sequence[Branch]], these: Names) -> None:
            for branch in branches:
                if some := [i for i, own in wanted.items() if branch in own]:
                    own = [row for i in some if (row := found[i][branch])]
                    for row, values in zip(
                        own, self._observed(at, branch, alphas[some], own, these), strict=True
                    ):
                        row.values |= values

        observe({i: list(found[i]) for i in good if len(found[i]) > 1}, [free_energy])
        good = [
            i
            for i in good
            if all((e := row and row.values.get(free_energy)) == e for row in found[i].values())
        ]
        best = {i: _best({b: row for b, row in found[i].items() if row}, at) for i in good}
        observe(
            {i: [branch] for i, branch in best.items() if branch},
            [name for name in names if name != error_amp],
        )
        if error_amp in names:
            observe(
                {
                    i: [first]
                    for i in good
                    if (first := next(iter(found[i]))) is not best[i] or error not in names
                },
                [error],
            )
        results: list[Row | None] = [None] * count
        for i, chosen in best.items():
            own = {b: row for b, row in found[i].items() if row}
            guess, first = {b: row.guess for b, row in own.items()}, next(iter(own))
            # Where one branch runs into the next, two ends meet and there is still one solution.
            if chosen is None or edges[i] % 2:
                results[i] = Row(dict.fromkeys(names), guess, failure=TIE)
                continue
            values = own[chosen].values | {error_amp: own[first].values.get(error)}
            note = f"{chosen.system.note} {HARD if chosen is not first else ''}".strip()
            results[i] = Row({name: values[name] for name in names if name in values}, guess, note)
        return results

    def _tie(self, at: Setting, low: float, high: float) -> Number:
        """The α between two others at which the first branch loses the least free energy."""
        from scipy.optimize import brentq

        guesses: dict[Branch, object] = {}

        def lead(where: Setting, ratio: Number) -> Number:
            alphas, energies = where.ar.full(1, ratio), []
            for branch in self._all:
                if max(self._beyond(where, branch, side, alphas)[0] for side in (0, 1)) < 0:
                    (row,) = self._solved(
                        where, branch, alphas, [None if where.ar.is_float else guesses.get(branch)]
                    )
                    guesses[branch] = row and row.guess
                    (values,) = self._observed(where, branch, alphas, [row], [free_energy]) if row else [{}]
                    energies.append(where.ar.number(values.get(free_energy, "nan")))
            if not all(energy == energy for energy in energies) or len(energies) < 2:
                raise PrecisionError(f"The free energies at α = {float(ratio):.6g} could not be compared.")
            return energies[0] - min(energies[1:])

        with float64() as ar:
            fast = Setting(at.model, ar, at.level)
            if high == np.inf:  # the first branch never ends
                high = 2 * low
                while lead(fast, high * (1 - 1e-6)) < 0:
                    high *= 2
            margin = 1e-6 * (high - low)
            rough = brentq(
                lambda a: max(min(lead(fast, a), 1), -1),
                max(low + margin, high / 1000),
                high - margin,
                xtol=1e-13,
            )
        ar = at.ar
        root = newton(
            lambda t, _: ar.array([[lead(at, ar.exp(own))] for (own,) in t]),
            start(ar.log(ar.array([[rough]])), ar),
            ar,
        )
        return ar.exp(root.at[0, 0])

    def thresholds(self, at: Setting) -> dict[str, Number]:
        """Those of the first transition, at which the solution that is reached jumps or becomes exact."""
        found, recovered = dict.fromkeys(THRESHOLDS), self._branching.recovered
        if self._branching.is_unique:
            exact = recovered and self._end(at, Branch(recovered[1]), 0)
            return found | {"alpha_it": exact, "alpha_amp": exact}
        branches = self._traced(at)
        uninformative = branches[0] if self._branching.uninformative else None
        found["alpha_c"] = (
            self.end(at, uninformative, 1)
            if uninformative and not self._branching.stays_uninformative
            else None
        )
        is_smooth = uninformative and any(
            b.rise and not b.rise.turns[0] for b in branches[1:2]
        )  # q leaves 0 gently
        first = branches[1 if is_smooth else 0]
        if not (later := branches[branches.index(first) + 1 :]):
            return found
        last = self.end(at, first, 1)
        if first.rise and not first.rise.turns[1]:  # it runs into exact recovery
            return found | {"alpha_it": last, "alpha_amp": last}
        appears = min((self.end(at, branch, 0) for branch in later), key=float)
        is_decided = (
            recovered
            and recovered[1].observables[free_energy] == -sp.oo
            and self.end(at, later[-1], 0) is appears
        )
        tie = appears if is_decided else self._tie(at, float(appears), float(last))
        return found | {
            "alpha_spinodal": appears,
            "alpha_it": tie,
            "alpha_amp": None if last is sp.oo else last,
        }


def _best(found: dict[Branch, Row], at: Setting) -> Branch | None:
    """The branch with the least free energy. None if two are too near to tell."""
    if len(found) == 1:
        return next(iter(found))
    energies = {
        b: float(e) if isinstance(e := row.values[free_energy], sp.Basic) else e for b, row in found.items()
    }
    first, second, *_ = sorted(energies, key=energies.__getitem__)
    gap = energies[second] - energies[first]
    return first if at.ar.is_float or gap > abs(energies[second]) * at.ar.tiny(at.level - GUARD) else None
