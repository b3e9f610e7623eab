"""Means of ξⁿ, ξⁿφ(a + bξ) and ξⁿΦ(a + bξ) between any two ends, in closed form.

They are all the means of a piecewise quadratic loss, and every error of a classifier. The closed forms
cancel, so they are worked out on Arb's balls, whose radii show how many bits are left.
"""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy as sp
from flint import arb

from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import Mean, line
from ..symbolic.symbols import ONE
from . import nodes
from .arithmetic import Arithmetic, Array, Number
from .lambdify import compiled
from .wedges import signs, skewed_tail

SPARE = 48  # bits against cancellation; a row that needs more gets up to three times its own bits
MAX_POWER = 12

Terms = dict[tuple[int, sp.Expr], sp.Expr]  # the coefficient of ξⁿ·k under (n, k), where k is 1, φ or Φ


def _product(left: Terms | None, right: Terms | None) -> Terms | None:
    if left is None or right is None:
        return None
    product: Terms = collections.defaultdict(int)
    for ((n, k), c), ((m, j), d) in itertools.product(left.items(), right.items()):
        if ONE not in (k, j) or n + m > MAX_POWER:
            return None
        product[n + m, k * j] += c * d
    return product


def _terms(f: sp.Expr, xi: sp.Symbol) -> Terms | None:
    """An integrand as a sum of `Terms`, or None if it has another form."""
    if not f.has(xi):
        return {(0, ONE): f}
    if f == xi:
        return {(1, ONE): ONE}
    if isinstance(f, Phi | phi):
        return {(0, f): ONE} if line(f.args[0], xi) else None
    if f.is_Pow and f.exp.is_Integer and 0 < f.exp <= MAX_POWER:
        return functools.reduce(_product, [_terms(f.base, xi)] * int(f.exp))
    if f.is_Mul:
        return functools.reduce(_product, (_terms(factor, xi) for factor in f.args))
    if not f.is_Add:
        return None
    total: Terms = collections.defaultdict(int)
    for terms in (_terms(term, xi) for term in f.args):
        if terms is None:
            return None
        for key, coefficient in terms.items():
            total[key] += coefficient
    return total


class _Range:
    """The moments between two ends. An end is a ball for each row, or None if it is infinite."""

    def __init__(self, low: Array | None, high: Array | None, degree: int, ar: Arithmetic) -> None:
        ends = [(x, side) for x, side in ((low, -1), (high, 1)) if x is not None]
        self._ends, self._sides = [x for x, _ in ends], [side for _, side in ends]
        self._densities = [side * ar.phi(x) for x, side in ends] if degree else []
        self._top, self._degree, self._ar = int(high is None), degree, ar

    def _edges(self, n: int, factors: Sequence[Number]) -> Number:
        """[ξⁿφ(ξ)f(ξ)] between the ends, where f has the values `factors`."""
        ends = zip(self._ends, self._densities, factors, strict=True)
        return sum(math.prod([x] * n, start=density * f) for x, density, f in ends)

    def _between(self, whole: Number, ends: Sequence[Array], tail: Callable[[Array, Array], Array]) -> Number:
        """An integral between the `ends`, from those over the line and over tails, which keeps its digits.

        `tail(|x|, sign x)` is the integral from x away from 0.
        """
        count, total = self._top, 0
        for x, side in zip(ends, self._sides, strict=True):
            sign = signs(x)
            count, total = count + side * (sign + 1) // 2, total - side * sign * tail(sign * x, sign)
        return count * whole + total

    def _tail(self, x: Array, _: Array) -> Array:
        return self._ar.Phi(-x)

    def plain(self) -> list[Number]:
        """Nₙ = E ξⁿ. By parts, Nₙ₊₁ = nNₙ₋₁ − [ξⁿφ]."""
        moments = [self._between(arb(1), self._ends, self._tail)]
        for n in range(self._degree):
            moments.append(n * moments[n - 1] - self._edges(n, [1] * len(self._ends)))
        return moments

    def skewed(self, a: Array, b: Array, has_steps: bool) -> dict[type, list[Number]]:
        """Gₙ = E ξⁿφ(a + bξ), and with `has_steps` Sₙ = E ξⁿΦ(a + bξ).

        By parts, (1 + b²)Gₙ₊₁ = nGₙ₋₁ − abGₙ − [ξⁿφφ] and Sₙ₊₁ = nSₙ₋₁ + bGₙ − [ξⁿφΦ].
        """
        ar, precision = self._ar, 1 + b * b
        root, fields = ar.sqrt(precision), [a + b * x for x in self._ends] if self._degree else []
        standard = [(precision * x + a * b) / root for x in self._ends]
        bumps = [ar.phi(a / root) / root * self._between(1, standard, self._tail)]
        densities = list(map(ar.phi, fields))
        for n in range(self._degree):
            bumps.append((n * bumps[n - 1] - a * b * bumps[n] - self._edges(n, densities)) / precision)
        if not has_steps:
            return {phi: bumps}
        steps = [self._between(ar.Phi(a / root), self._ends, lambda h, sign: skewed_tail(h, a, sign * b))]
        chances = list(map(ar.Phi, fields))
        for n in range(self._degree):
            steps.append(n * steps[n - 1] + b * bumps[n] - self._edges(n, chances))
        return {phi: bumps, Phi: steps}


class Skewed:
    """Means between the same ends, each of which is a sum of `Terms`."""

    def __init__(self, group: Sequence[Mean], terms: Sequence[Terms]) -> None:
        self._terms, self._ends = terms, group[0].ends
        self._kernels = {k for each in terms for _, k in each}
        fields = (k.args[0] for k in self._kernels - {ONE})
        self._lines = {field: found for field in fields if (found := line(field, group[0].variable))}
        self._degree = max(n for each in terms for n, _ in each)
        coefficients = (c for each in terms for c in each.values())
        inputs = itertools.chain(self._ends, coefficients, *self._lines.values())
        self._inputs = tuple(sp.ordered({e for e in inputs if not e.is_infinite}))
        self._symbols = tuple(sorted(sp.Tuple(*self._inputs).free_symbols, key=str))
        self._evaluate = compiled(self._symbols, self._inputs)

    @classmethod
    def of(cls, group: Sequence[Mean]) -> "Skewed | None":
        """The closed forms of these means, if they all have one."""
        if group[0].chart is not None or any(part.has(Mean) for mean in group for part in mean.args):
            return None
        terms = [found for mean in group if (found := _terms(mean.args[0], mean.variable))]
        if len(terms) < len(group):
            return None
        closed = cls(group, terms)
        return closed if nodes.suit_balls(closed._evaluate.calls) else None

    def _balls(self, values: Sequence[Number], count: int, ar: Arithmetic) -> Array:
        zeros = ar.full(count, 0)
        known = {e: zeros + v for e, v in zip(self._inputs, self._evaluate(ar, *values), strict=True)}
        low, high = map(known.get, self._ends)
        if low is not None and high is not None:  # ends in the wrong order have no mean
            low = np.where(low > high, ar.number("nan"), low)
        span = _Range(low, high, self._degree, ar)
        moments = {ONE: span.plain()} if ONE in self._kernels else {}
        for field, (a, b) in self._lines.items():
            kernels = [k for k in self._kernels if k.args == (field,)]
            found = span.skewed(known[a], known[b], any(isinstance(k, Phi) for k in kernels))
            moments |= {k: found[type(k)] for k in kernels}
        return np.array([sum(known[c] * moments[k][n] for (n, k), c in each.items()) for each in self._terms])

    def __call__(self, ar: Arithmetic, values: Mapping[sp.Symbol, Number], count: int) -> Array:
        """The means, a column for each of `count` rows; NaN where the closed form keeps too few bits."""
        total, rows = ar.full((len(self._terms), count), "nan"), np.arange(count)
        for spare in (SPARE, 3 * SPARE, 2 * ar.bits + 4 * SPARE):
            with nodes.on_balls(ar, spare) as balls:
                given = (v[rows] if np.ndim(v := values[symbol]) else v for symbol in self._symbols)
                found = self._balls([balls.array(v)[()] for v in given], rows.size, balls)
                is_narrow = nodes.narrow_columns(found, abs(found), ar.bits - 8)
                total[:, rows[is_narrow]] = nodes.ends(found[:, is_narrow], ar)
            if not (rows := rows[~is_narrow]).size:
                break
        return total
