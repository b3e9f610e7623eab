"""Means of ξⁿ, ξⁿφ(a + bξ) and ξⁿΦ(a + bξ) between any two ends, in closed form.

They are all the means of a piecewise quadratic loss, and every error of a classifier. The closed forms
cancel, so they are worked out on Arb's balls, whose radii show how many bits are left.
"""

import collections
import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import flint
import numpy as np
import sympy as sp
from flint import arb

from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import Mean
from ..symbolic.symbols import ONE
from . import nodes
from .arithmetic import Arithmetic, Array, Number
from .lambdify import compiled
from .layout import line

SPARE = (40, 250, 1000)  # the bits that are added against cancellation, in turn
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


def triangle(h: arb, y: arb) -> arb:
    """Nicholson's V(h, y): the normal probability of the triangle (0, 0), (h, 0), (h, y), odd in h and in y.

    For s = y/h of modulus at most 1, 2πV = Σₙ (−1)ⁿ s²ⁿ⁺¹ Pₙ/(2n + 1), where Pₙ is the probability that a
    Poisson number of mean h²/2 exceeds n (Owen, 1956). The terms fall, so the last bounds the rest.

    >>> (triangle(arb(1), arb(1)) * 8 / (arb(1) / arb(2).sqrt()).erf() ** 2).str(12, radius=False)
    '1.00000000000'
    """
    if not (h.is_finite() and y.is_finite()):
        return arb("nan")
    if abs(y.mid()) > abs(h.mid()):  # two triangles make a rectangle
        return (h / arb(2).sqrt()).erf() * (y / arb(2).sqrt()).erf() / 4 - triangle(y, h)
    if y.contains(0) or h.contains(0):
        return arb(0, (h * y).abs_upper())
    slope, mean, depth = y / h, h * h / 2, flint.ctx.prec * math.log(2)
    weight = (-mean).exp()
    if (rough := float(mean)) > depth:  # next to nothing lies beyond the side x = h
        return slope.atan() / (2 * arb.pi()) + arb(0, weight.abs_upper())
    ratio, beyond, power, total = -slope * slope, -(-mean).expm1(), slope, arb(0)
    fall, size, count = -float(ratio), 0.0, 0  # size is the logarithm of a bound on the term
    while size > -depth:
        count += 1
        size += math.log(fall * min(1, rough / count) + 1e-300)
    for n in range(1, count + 1):
        total += power * beyond / (2 * n - 1)
        weight = weight * mean / n
        beyond, power = beyond - weight, power * ratio
    return (total + arb(0, (power * beyond).abs_upper())) / (2 * arb.pi())


_triangles = np.frompyfunc(triangle, 2, 1)


class _Range:
    """The moments between two ends. An end is a ball for each row, or None if it is infinite."""

    def __init__(self, low: Array | None, high: Array | None, degree: int, ar: Arithmetic) -> None:
        self._ends = [(x, side, side * ar.phi(x)) for x, side in ((low, -1), (high, 1)) if x is not None]
        self._below = [ar.Phi(x) for x, _, _ in self._ends]
        self._top, self._degree, self._ar = int(high is None), degree, ar

    def _edges(self, n: int, factors: Sequence[Number]) -> Number:
        """[ξⁿφ(ξ)f(ξ)] between the ends, where f has the values `factors`."""
        pairs = zip(self._ends, factors, strict=True)
        return sum(math.prod([x] * n) * density * f for (x, _, density), f in pairs)

    def _between(self, whole: Number, parts: Sequence[Number]) -> Number:
        """An integral, from its values over the whole line and up to each finite end."""
        return sum((side * p for (_, side, _), p in zip(self._ends, parts, strict=True)), whole * self._top)

    def plain(self) -> list[Number]:
        """Nₙ = E ξⁿ. By parts, Nₙ₊₁ = nNₙ₋₁ − [ξⁿφ]."""
        moments = [self._between(arb(1), self._below)]
        for n in range(self._degree):
            moments.append(n * moments[n - 1] - self._edges(n, [1] * len(self._ends)))
        return moments

    def skewed(self, a: Array, b: Array, has_steps: bool) -> dict[type, list[Number]]:
        """Gₙ = E ξⁿφ(a + bξ), and with `has_steps` Sₙ = E ξⁿΦ(a + bξ).

        By parts, (1 + b²)Gₙ₊₁ = nGₙ₋₁ − abGₙ − [ξⁿφφ] and Sₙ₊₁ = nSₙ₋₁ + bGₙ − [ξⁿφΦ]. S₀ is the probability
        of an orthant of two correlated normals, which two triangles give.
        """
        ar, precision = self._ar, 1 + b * b
        root, fields = ar.sqrt(precision), [a + b * x for x, _, _ in self._ends]
        k, standard = a / root, [(precision * x + a * b) / root for x, _, _ in self._ends]
        bumps = [ar.phi(k) / root * self._between(1, [ar.Phi(z) for z in standard])]
        densities = [ar.phi(field) for field in fields] if self._degree else []
        for n in range(self._degree):
            bumps.append((n * bumps[n - 1] - a * b * bumps[n] - self._edges(n, densities)) / precision)
        if not has_steps:
            return {phi: bumps}
        whole = ar.Phi(k)
        shared = whole / 2 - ar.atan(b) / (2 * ar.pi()) - 0.25
        corners = zip(self._ends, self._below, fields, standard, strict=True)
        parts = [
            shared + below / 2 + _triangles(x, y) + _triangles(k, z) for (x, _, _), below, y, z in corners
        ]
        steps = [self._between(whole, parts)]
        chances = [ar.Phi(field) for field in fields] if self._degree else []
        for n in range(self._degree):
            steps.append(n * steps[n - 1] + b * bumps[n] - self._edges(n, chances))
        return {phi: bumps, Phi: steps}


class Skewed:
    """Means between the same ends, each of which is a sum of `Terms`."""

    def __init__(self, group: Sequence[Mean], terms: Sequence[Terms]) -> None:
        self._terms, self._ends = terms, group[0].ends
        self._kernels = {k for each in terms for _, k in each}
        self._lines = {k.args[0]: line(k.args[0], group[0].variable) or () for k in self._kernels - {ONE}}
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
            low = np.where(low > high, arb("nan"), low)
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
        for spare in SPARE:
            with nodes.on_balls(ar, spare) as balls:
                given = (v[rows] if np.ndim(v := values[symbol]) else v for symbol in self._symbols)
                found = self._balls([balls.array(v)[()] for v in given], rows.size, balls)
                is_narrow = np.array([nodes.are_narrow(row, abs(row), ar.bits) for row in found.T])
                total[:, rows[is_narrow]] = nodes.ends(found[:, is_narrow], ar)
            if not (rows := rows[~is_narrow]).size:
                break
        return total
