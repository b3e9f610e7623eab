"""The fixed point of any System, by Newton's method at many values of its parameters at once.

The Jacobian is taken by differences. A symbolic Jacobian costs more to derive and compile than it saves.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array, finite, floats
from ...numerics.multiword.balls import WORD
from ...numerics.namespaces import Rows
from ...numerics.normal import means
from ...numerics.roots import FEW, Residuals, Root, fine_slopes, follow, invert, newton, start, times
from ...symbolic.integrals import Mean
from ...symbolic.lock import LOCK
from ...symbolic.symbols import A1, A2, A3, ACTION, B1, B2, B3, EXCESS, LOG_DET, STABILITY, TRANSFORMS, lam, s
from ..sensitivity import SLOPE, jacobians, with_slope
from ..system import System
from .model import Setting

Given: TypeAlias = Mapping[sp.Symbol, Array]  # the parameters that differ from row to row
Names: TypeAlias = Sequence[sp.Symbol]  # the observables that are wanted
Columns: TypeAlias = dict[sp.Symbol, Array | sp.Expr | None]  # an exact number stays exact
_TRANSFORMS = frozenset(TRANSFORMS)


def take(given: Given, rows: Rows) -> dict[sp.Symbol, Array]:
    """The parameters of these rows."""
    return {symbol: column[rows] for symbol, column in given.items()}


def _count(given: Given) -> int:
    return len(next(iter(given.values())))


class Evaluator:
    """Formulas in a System's symbols, as a function. The definitions that they need are worked out first."""

    def __init__(self, system: System, expressions: Iterable[sp.Expr]) -> None:
        self._last = means(tuple(expressions))
        self._stages = [(name, means((e,))) for name, e in system.needed(self._last.symbols).items()]
        used = {symbol for _, stage in self._stages for symbol in stage.symbols} | set(self._last.symbols)
        self._order = 2 if used & {A3, B3} else 1 if used & {A1, B1, A2, B2} else 0

    def __call__(self, at: Setting, given: Given) -> list[Array]:
        LOCK.give_way()
        known, zeros = dict(given), at.ar.full(_count(given), 0)
        for name, stage in (*self._stages, (None, self._last)):
            for symbol in stage.symbols:
                if symbol in known:
                    continue
                if symbol in _TRANSFORMS:
                    known |= at.transforms(known[s], self._order)
                elif symbol == LOG_DET:
                    known[symbol] = at.log_det(known[s])
                else:
                    known[symbol] = at.constant(symbol)
            values = [value if np.ndim(value) else value + zeros for value in stage(at.ar, known)]
            known[name] = values[0] if name else None
        return values


class Solver:
    """Finds the roots of a System, in coordinates that keep each unknown inside its interval."""

    def __init__(self, system: System) -> None:
        self.system, self.size = system, len(system.unknowns)
        self._coordinates = sp.symbols(f"_t:{self.size}", real=True)
        unknowns = zip(system.unknowns, self._coordinates, strict=True)
        self._chart = System(definitions={v.symbol: v.at(t) for v, t in unknowns} | dict(system.definitions))
        self._formulas = functools.cache(lambda expressions: Evaluator(self._chart, expressions))
        self._residuals = tuple(equation.residual for equation in system.equations)
        # A mean with a chart has neither a table nor a closed form, so its cost falls steeply with the bits.
        self._has_charts = any(mean.chart for mean in sp.Tuple(*self._residuals).atoms(Mean))

    @property
    def sloped(self) -> "Solver":
        """The Solver that also gives the slope of the error in ln λ."""
        return solver(with_slope(self.system))

    def _evaluate(self, expressions: tuple[sp.Expr, ...], at: Setting, given: Given, t: Array) -> Array:
        inputs = {**given, **dict(zip(self._coordinates, t.T, strict=True))}
        return np.column_stack(self._formulas(expressions)(at, inputs))

    def residuals(self, at: Setting, given: Given, t: Array) -> Array:
        """How far each equation is from holding, at these coordinates."""
        return self._evaluate(self._residuals, at, given, t)

    def _starts(self, at: Setting, given: Given, starts: Sequence[Sequence[sp.Expr]] = ()) -> Root:
        """A guess for each row and each of the `starts`, which are by default the unknowns' own."""
        unknowns, blank = self.system.unknowns, at.ar.full((_count(given), self.size), 0)
        starts = starts or [[v.start for v in unknowns]]
        places = tuple(v.coordinate(e) for values in starts for v, e in zip(unknowns, values, strict=True))
        t = self._evaluate(places, at, given, blank).reshape(-1, self.size) if places else blank
        return start(t, at.ar)

    def _of_rows(self, at: Setting, given: Given) -> Residuals:
        return lambda t, rows: self.residuals(at, take(given, rows), t)

    def _from(self, at: Setting, given: Given, guess: Root) -> Residuals:
        """As `_of_rows`. From many float64 roots the first step gets two words, since it can use no more."""
        is_coarse = not at.ar.is_float and len(guess.at) > FEW and at.ar.bits > 2 * WORD and self._has_charts
        if not (is_coarse and (guess.at == floats(guess.at)).all() and finite(guess.inverse).all()):
            return self._of_rows(at, given)
        bits = itertools.chain([2 * WORD], itertools.repeat(at.ar.bits))

        def residuals(t: Array, rows: Array) -> Array:
            with at.wider(next(bits)) as setting:
                return self.residuals(setting, take(given, rows), t)

        return residuals

    def sharpen(self, at: Setting, given: Given, root: Root, most: float = FEW) -> None:
        """Give float64 roots a finer Jacobian, which saves whole steps at the next precision.

        Nothing is done for more than `most` roots, since they make a float64 curve and have no next
        precision.
        """
        if at.ar.is_float and self.size and 0 < (rows := np.flatnonzero(root.found)).size <= most:
            free = self.size // 2 if SLOPE in self.system.observables else self.size

            f, own, rates = self._of_rows(at, given), root.at[:, :free], root.at[:, free:]
            slopes = fine_slopes(lambda t, rows: f(np.column_stack([t, rates[rows]]), rows), own[rows], rows)
            root.inverse[rows] = invert(jacobians(slopes, rates[rows]), at.ar)

    def shifted(self, at: Setting, given: Given, root: Root, changes: Array) -> Root:
        """The roots, moved to first order after these tiny relative `changes` of the excess of λ."""
        with at.mirrored() as quick:
            rough, t = {name: floats(column) for name, column in given.items()}, floats(root.at)

            def residuals(change: Array, rows: Array) -> Array:
                near, step = take(rough, rows), rough[EXCESS][rows] * change[:, 0]
                return self.residuals(
                    quick, near | {name: near[name] + step for name in (lam, EXCESS)}, t[rows]
                )

            slopes = fine_slopes(residuals, 0 * t[:, :1], np.arange(len(t)))[:, :, 0]
            rates = times(floats(root.inverse), slopes)
        return Root(root.at - at.ar.array(rates) * changes[:, None], root.inverse)

    def polish(
        self,
        at: Setting,
        given: Given,
        guess: Root,
        steps: int = 0,
        goal: float = 0,
        earlier: float = math.inf,
    ) -> Root:
        """The root near `guess`, with the options of `newton`. An unstable root becomes NaN."""
        if not self.size:
            return guess
        steps = steps or (400 if self.size == 1 else 150)
        root = newton(self._from(at, given, guess), guess, at.ar, goal=goal, steps=steps, earlier=earlier)
        if (stability := self.system.observables.get(STABILITY)) is not None:
            root.at[~(self._evaluate((stability,), at, given, root.at)[:, 0] >= 0)] = at.ar.number("nan")
        return root

    def _least_action(self, at: Setting, given: Given) -> Root:
        """Of the roots from all the System's starts, the root with the least action; NaN where two tie."""
        ar, count, starts = at.ar, _count(given), self.system.starts
        repeated = take(given, np.repeat(np.arange(count), len(starts)))
        root = self.polish(at, repeated, self._starts(at, given, starts))
        actions = self._evaluate((self.system.observables[ACTION],), at, repeated, root.at).reshape(count, -1)
        actions = np.where(finite(actions), actions, ar.number("inf"))
        best = root.take(np.arange(count) * len(starts) + actions.argmin(axis=1))
        least = actions.min(axis=1)[:, None]
        is_other = abs(root.at.reshape(count, -1, self.size) - best.at[:, None]).sum(axis=2) > 1e-3
        is_tied = (is_other & (actions - least < (1 + abs(least)) * ar.tiny(ar.bits - 16))).any(axis=1)
        best.at[is_tied | ~finite(least[:, 0])] = ar.number("nan")
        return best

    def direct(self, at: Setting, given: Given) -> Root:
        """The root, if the starts lead straight to it."""
        if self.system.starts:
            return self._least_action(at, given)
        return self.polish(at, given, self._starts(at, given), steps=25 if self.system.homotopy else 0)

    def followed(self, at: Setting, given: Given) -> Root:
        """The root, by continuation from parameters at which it is easy to find.

        Each parameter of the System's `homotopy` is multiplied by its factor to the power 1 − τ, and the root
        is followed from τ = 0 to τ = 1.
        """
        homotopy, ar = self.system.homotopy, at.ar
        factors = self._formulas(tuple(homotopy.values()))(at, given)
        logs = dict(zip(homotopy, map(ar.log, factors), strict=True))
        ends = {
            name: given[name] if name in given else ar.full(_count(given), at.constant(name))
            for name in homotopy
        }

        def moved(tau: Array, rows: Array) -> Given:
            scaled = {name: ends[name][rows] * ar.exp(log[rows] * (1 - tau)) for name, log in logs.items()}
            return take(given, rows) | scaled

        all_rows = np.arange(_count(given))
        path = follow(
            lambda tau, guess, rows: self.polish(at, moved(tau, rows), guess, steps=15 if tau.any() else 60),
            self._starts(at, moved(0.0 * all_rows, all_rows)),
            ar,
        )
        return self.polish(at, given, path)

    def solve(
        self, at: Setting, given: Given, names: Names, guess: Root | None = None, steps: int = 0
    ) -> tuple[Root, Columns]:
        """The roots and their observables: near `guess`, or else from the starts and then by continuation."""
        root = self.direct(at, given) if guess is None else self.polish(at, given, guess, steps)
        if guess is None and self.system.homotopy and (lost := np.flatnonzero(~root.found)).size:
            root.put(lost, self.followed(at, take(given, lost)))
        return root, self.columns(at, given, root, names)

    def columns(self, at: Setting, given: Given, root: Root, names: Names) -> Columns:
        """The named observables at the roots. A name that the System lacks is left out."""
        wanted = {name: e for name, e in self.system.observables.items() if name in names}
        computed = {name: e for name, e in wanted.items() if e is not None and not e.is_Number}
        if not computed:
            return wanted
        values = self._evaluate(tuple(computed.values()), at, given, root.at)
        return wanted | dict(zip(computed, values.T, strict=True))


solver = functools.lru_cache(maxsize=128)(Solver)
