"""A, B and their derivatives as numbers, from the very formulas and equations that are printed."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array, Number, float64
from ...numerics.lambdify import compiled
from ...numerics.roots import Root, follow, invert, newton, start, times
from ...symbolic.functions import Average
from ...symbolic.integrals import Bound
from ...symbolic.lock import lazy
from ...symbolic.rates import along
from ...symbolic.symbols import s
from .measure import Implicit

Constants = Mapping[sp.Expr, Number]


class Transforms:
    """A(s) and B(s), with the implicit equations of all levels solved as one system."""

    def __init__(self, state: Callable[[sp.Expr, Implicit], tuple[sp.Expr, ...]], scale: sp.Expr) -> None:
        self.system = Implicit()
        self.a, self.b, *rest = state(s, self.system)
        self.log_det = rest[0] if rest else sp.nan  # Λ, which a student's layers do not give
        self.scale = scale  # a typical eigenvalue
        self.unknowns = tuple(self.system.guesses)
        self._rates = sp.symbols(f"_response:{len(self.unknowns)}", real=True)  # of ln(unknown) to ln s
        self._tables: dict[tuple[int, str, int, str], tuple[Array, Array]] = {}
        sides = *self.system.equations, *self.system.guesses.values()
        everything = sp.Tuple(self.a, self.b, self.log_det, scale, *sides)
        # Integrals that do not depend on s are constants, like the named coefficients.
        integrals = sp.ordered(everything.atoms(Bound))
        self._hidden = {node: sp.Symbol(f"_bound{i}") for i, node in enumerate(integrals)}
        self._names = sorted(everything.xreplace(self._hidden).free_symbols - {s, *self.unknowns}, key=str)
        shown = {name: node for node, name in self._hidden.items()}
        self.constants: tuple[sp.Expr, ...] = tuple(shown.get(name, name) for name in self._names)

    def named(self, e: sp.Expr) -> sp.Expr:
        """`e` with a symbol for each of its integrals."""
        return e.xreplace(self._hidden)

    def __getstate__(self) -> dict[str, object]:
        derived = "_slopes", "_jacobian", "_bends"
        return {k: v for k, v in self.__dict__.items() if k not in derived} | {"_tables": {}}

    @lazy
    def _residuals(self) -> tuple[sp.Expr, ...]:
        return tuple(sp.log(left / right, evaluate=False) for left, right in self.system.equations)

    @lazy
    def _jacobian(self) -> tuple[sp.Expr, ...]:
        """∂ ln(lhs/rhs)/∂ ln v for each equation, where v is s and then each unknown."""
        variables, pairs = (s, *self.unknowns), self.system.equations
        return tuple(v * (lhs.diff(v) / lhs - rhs.diff(v) / rhs) for lhs, rhs in pairs for v in variables)

    @lazy
    def _slopes(self) -> tuple[sp.Expr, ...]:
        """A and B, then their partial derivatives in ln s and in the logarithm of each unknown."""
        return (self.a, self.b, *(v * f.diff(v) for f in (self.a, self.b) for v in (s, *self.unknowns)))

    @lazy
    def _bends(self) -> tuple[sp.Expr, ...]:
        """The second derivatives of A, B and the residuals, along a line in the logarithms."""
        rate = along({s: s} | {v: v * k for v, k in zip(self.unknowns, self._rates, strict=True)})
        return tuple(rate(rate(f)) for f in (self.a, self.b, *self._residuals))

    def _averages(self, nodes: Sequence[Average], at: Array, ar: Arithmetic) -> list[Array]:
        """∫ zʲ/(z + at)ᵏ for several (j, k) of one table, a row at a time to bound the memory."""
        key = int(nodes[0].args[3]), ar.kind, ar.bits, ar.rounding
        if key not in self._tables:
            if len(self._tables) > 2 * len(self.system.tables):
                self._tables.clear()
            self._tables[key] = self.system.tables[key[0] - 1].nodes(ar)
        z, weights = self._tables[key]
        results = np.empty((len(nodes), len(at)), dtype=at.dtype)
        for row, point in enumerate(at):
            inverse = 1 / (z + point)
            ratio = z * inverse
            first = weights * ratio
            for i, (j, k) in enumerate(map(int, node.args[:2]) for node in nodes):
                if j == 0:
                    results[i, row] = weights.dot(ar.log1p(z / point))
                else:
                    factors = [z] * (j > k) + [ratio] * (min(j, k) - 1) + [inverse] * (k - j)
                    results[i, row] = functools.reduce(np.multiply, factors, first).sum()
        return list(results)

    def _evaluate(
        self, formulas: tuple[sp.Expr, ...], ar: Arithmetic, constants: Constants, *values: Array
    ) -> Array:
        """The formulas at s, the unknowns and, if they are given, their rates; one column each."""
        symbols = (*self._names, *(s, *self.unknowns, *self._rates)[: len(values)])
        groups, places, outer = _plan(formulas, symbols, tuple(self._hidden.items()))
        arguments = [*(constants[name] for name in self.constants), *values]
        averages = []
        for nodes, at in zip(groups, places(ar, *arguments) if groups else [], strict=True):
            averages += self._averages(nodes, at, ar)
        columns = np.empty((len(values[0]), len(formulas)), dtype=values[0].dtype)
        for i, column in enumerate(outer(ar, *arguments, *averages)):
            columns[:, i] = column
        return columns

    def _jacobians(self, ar: Arithmetic, constants: Constants, *values: Array) -> Array:
        n = len(self.unknowns)
        return self._evaluate(self._jacobian, ar, constants, *values).reshape(len(values[0]), n, n + 1)

    def guess(self, at: Array, ar: Arithmetic, constants: Constants) -> Root:
        """The logarithms of the unknowns as they are for large s."""
        guesses = tuple(self.system.guesses.values())
        return start(ar.log(self._evaluate(guesses, ar, constants, at, *[at] * len(guesses))), ar)

    def solve(self, at: Array, guess: Root, ar: Arithmetic, constants: Constants, steps: int = 60) -> Root:
        """The logarithms of the unknowns at s = `at`, by Newton's method from `guess`."""

        def residuals(logs: Array, rows: Array) -> Array:
            return self._evaluate(self._residuals, ar, constants, at[rows], *ar.exp(logs).T)

        def jacobian(logs: Array, rows: Array) -> Array:
            return self._jacobians(ar, constants, at[rows], *ar.exp(logs).T)[:, :, 1:]

        return newton(residuals, guess, ar, jacobian, steps=steps)

    def _root(self, at: Array, ar: Arithmetic, constants: Constants) -> Root:
        """The logarithms of the unknowns at s = `at`. Higher precisions start from the root in float64."""
        if ar.is_float:
            guess = self.guess(at, ar, constants)
        else:
            with float64() as fast:
                rough = self._root(fast.array(at), fast, {k: fast.number(v) for k, v in constants.items()})
            guess = Root(*map(ar.array, rough))
        root = self.solve(at, guess, ar, constants)
        if (rows := np.flatnonzero(~root.found & (at > 0))).size:
            # Where Newton's method failed, follow the root down from a large s, at which the guesses hold.
            scale = self._evaluate((self.scale,), ar, constants, *[at[rows]] * (1 + len(self.unknowns)))[:, 0]
            large = at[rows] + 100 * scale
            span = ar.log(at[rows] / large)

            def step(tau: Array, guess: Root, active: Array) -> Root:
                return self.solve(large[active] * ar.exp(span[active] * tau), guess, ar, constants, steps=20)

            path = follow(step, self.guess(large, ar, constants), ar)
            root.put(rows, self.solve(at[rows], path, ar, constants))
        return root

    def explicit(self, at: Array, ar: Arithmetic, constants: Constants, *unknowns: Array) -> Array:
        """A and B as two rows, given the values of the unknowns."""
        return self._evaluate((self.a, self.b), ar, constants, at, *unknowns).T

    def implicit(self, at: Array, ar: Arithmetic, constants: Constants) -> Sequence[Array]:
        """Each unknown, at each s in `at`."""
        return ar.exp(self._root(at, ar, constants).at).T if self.unknowns else ()

    def log_dets(self, at: Array, ar: Arithmetic, constants: Constants) -> Array:
        """Λ at each s in `at`."""
        return self._evaluate((self.log_det,), ar, constants, at, *self.implicit(at, ar, constants))[:, 0]

    def __call__(self, at: Array, ar: Arithmetic, constants: Constants, order: int = 0) -> tuple[Array, ...]:
        """A and B at each s in `at`; then their derivatives in ln s, up to this `order`, which is at most 2.

        The derivatives of the unknowns come from the implicit function theorem.
        """
        unknowns = self.implicit(at, ar, constants)
        if not order:
            return tuple(self.explicit(at, ar, constants, *unknowns))
        columns = self._evaluate(self._slopes, ar, constants, at, *unknowns)
        gradients = columns[:, 2:].reshape(-1, 2, 1 + len(unknowns))
        totals = [columns[:, :2], gradients[:, :, 0]]
        if not self.unknowns:
            totals += [self._evaluate(self._bends, ar, constants, at)] if order == 2 else []
            return tuple(np.concatenate(totals, axis=1).T)
        jacobian = self._jacobians(ar, constants, at, *unknowns)
        inverse = invert(jacobian[:, :, 1:], ar)
        rates = -times(inverse, jacobian[:, :, 0])
        totals[1] = totals[1] + times(gradients[:, :, 1:], rates)
        if order == 2:
            bends = self._evaluate(self._bends, ar, constants, at, *unknowns, *rates.T)
            totals.append(bends[:, :2] - times(gradients[:, :, 1:], times(inverse, bends[:, 2:])))
        return tuple(np.concatenate(totals, axis=1).T)


@functools.lru_cache(maxsize=256)
def _plan(
    formulas: tuple[sp.Expr, ...],
    arguments: tuple[sp.Symbol, ...],
    hidden: tuple[tuple[sp.Expr, sp.Symbol], ...],
) -> tuple[list[list[Average]], Callable[..., list[Number]], Callable[..., list[Number]]]:
    """The averages in groups of one table and argument; code for those arguments, and for the formulas."""
    formulas = tuple(f.xreplace(dict(hidden)) for f in formulas)
    groups: dict[tuple[sp.Expr, ...], list[Average]] = {}
    for node in sp.ordered(sp.Tuple(*formulas).atoms(Average)):
        groups.setdefault(node.args[2:], []).append(node)
    names = {node: sp.Symbol(f"_average{i}") for i, node in enumerate(n for g in groups.values() for n in g)}
    outer = compiled((*arguments, *names.values()), tuple(f.xreplace(names) for f in formulas))
    return list(groups.values()), compiled(arguments, tuple(at for at, _ in groups)), outer
