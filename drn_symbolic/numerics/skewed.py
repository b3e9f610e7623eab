"""Means of ξⁿ, ξⁿφ(a + bξ) and ξⁿΦ(a + bξ) between any two ends, in closed form.

They are all the means of a piecewise quadratic loss, and every error of a classifier. The closed forms
cancel, so they are worked out on Arb's balls, whose radii show how many bits are left.
"""

import collections
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import sympy as sp
from flint import arb

from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import Mean, line
from ..symbolic.lock import lazy
from ..symbolic.symbols import ONE
from . import nodes
from .arithmetic import Arithmetic, Array, Number
from .lambdify import compiled
from .wedges import Abscissa, wedges

SPARE = 48  # bits against cancellation; a row that needs more gets up to three times its own bits
MAX_POWER = 12

Pair = tuple[sp.Expr, sp.Expr]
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


def _closed(mean: Mean) -> Terms:
    """The `Terms` of a mean, or none if it has no closed form."""
    if mean.chart is not None or any(part.has(Mean) for part in mean.args):
        return {}
    return _terms(mean.args[0], mean.variable) or {}


class _Field:
    """The field t = a + bξ. The product φ(ξ)φ(t) is φ(`centre`) times a Gaussian of this `precision`."""

    def __init__(self, a: Array, b: Array) -> None:
        self.a, self.b, self.precision = a, b, 1 + b * b
        self.root = np.sqrt(self.precision)
        self.centre = Abscissa(a / self.root)


class _Corner:
    """A field at a finite end: its `level` there, and the end in the `standard` units of the Gaussian."""

    def __init__(self, field: _Field, end: Abscissa) -> None:
        self._field, self._end = field, end
        self.level = Abscissa(field.a + field.b * end.x)
        self.standard = Abscissa((field.precision * end.x + field.a * field.b) / field.root)

    @lazy
    def beyond(self) -> Array:
        """The mean of Φ(t) from the end away from 0. The line from the origin cuts it into two wedges."""
        end, centre = self._end, self._field.centre
        parts = wedges(end, self.level, -1) - centre.sign * wedges(centre, self.standard, end.sign)
        for i in np.flatnonzero((end.x == 0) & (centre.x == 0)):  # the corner is the origin
            parts[i] = 0.25 + (end.sign[i] * self._field.b[i]).atan() / (2 * arb.pi())
        return parts


class _Range:
    """The moments up to a `degree` between two ends, each of which is None if it is infinite."""

    def __init__(self, low: Abscissa | None, high: Abscissa | None, degree: int) -> None:
        self.ends = [x for x in (low, high) if x]
        self._sides = [side for x, side in ((low, -1), (high, 1)) if x]
        self._top, self._degree = int(high is None), degree

    def _edges(self, factors: Iterable[Number]) -> Iterator[Number]:
        """[ξⁿφ(ξ)f(ξ)] between the ends for n below the degree, where f has the values `factors`."""
        ends = zip(self.ends, self._sides, factors, strict=True)
        terms = [side * end.density * f for end, side, f in ends] if self._degree else []
        for n in range(self._degree):
            terms = [term * end.x for term, end in zip(terms, self.ends, strict=True)] if n else terms
            yield sum(terms)

    def _between(self, whole: Number, ends: Sequence[Abscissa], tails: Sequence[Array] = ()) -> Number:
        """An integral between the `ends`, from those over the line and over tails, which keeps its digits.

        The `tails` are the integrals from each end away from 0, by default of φ.
        """
        count, total = self._top, 0
        for end, side, tail in zip(ends, self._sides, tails or [x.tail for x in ends], strict=True):
            count, total = count + side * (end.sign + 1) // 2, total - side * end.sign * tail
        return count * whole + total

    def plain(self) -> list[Number]:
        """Nₙ = E ξⁿ. By parts, Nₙ₊₁ = nNₙ₋₁ − [ξⁿφ]."""
        moments = [self._between(arb(1), self.ends)]
        for n, edge in enumerate(self._edges([1] * len(self.ends))):
            moments.append(n * moments[n - 1] - edge)
        return moments

    def bumps(self, t: _Field, corners: Sequence[_Corner]) -> list[Number]:
        """Gₙ = E ξⁿφ(a + bξ). By parts, (1 + b²)Gₙ₊₁ = nGₙ₋₁ − abGₙ − [ξⁿφφ]."""
        bumps = [t.centre.density / t.root * self._between(1, [corner.standard for corner in corners])]
        for n, edge in enumerate(self._edges(corner.level.density for corner in corners)):
            bumps.append((n * bumps[n - 1] - t.a * t.b * bumps[n] - edge) / t.precision)
        return bumps

    def steps(self, t: _Field, corners: Sequence[_Corner], bumps: Sequence[Number]) -> list[Number]:
        """Sₙ = E ξⁿΦ(a + bξ). By parts, Sₙ₊₁ = nSₙ₋₁ + bGₙ − [ξⁿφΦ]."""
        steps = [self._between(t.centre.chance, self.ends, [corner.beyond for corner in corners])]
        for n, edge in enumerate(self._edges(corner.level.chance for corner in corners)):
            steps.append(n * steps[n - 1] + t.b * bumps[n] - edge)
        return steps


class _Moments:
    """Moments from the `known` balls. Each is worked out once, and ranges share the work at common ends."""

    def __init__(self, known: Mapping[sp.Expr, Array], lines: Mapping[sp.Expr, Pair]) -> None:
        self._end = functools.cache(lambda e: Abscissa(known[e]) if e in known else None)
        self._field = functools.cache(lambda argument: _Field(*(known[e] for e in lines[argument])))
        self._corner, self.of = functools.cache(_Corner), functools.cache(self._of)

    def _of(self, kernel: sp.Expr, ends: Pair, degree: int) -> list[Number]:
        """E ξⁿ·kernel between the `ends`, for n up to the `degree`."""
        span = _Range(self._end(ends[0]), self._end(ends[1]), degree)
        if kernel == ONE:
            return span.plain()
        field = self._field(*kernel.args)
        corners = [self._corner(field, end) for end in span.ends]
        if isinstance(kernel, phi):
            return span.bumps(field, corners)
        return span.steps(
            field, corners, self.of(phi(*kernel.args, evaluate=False), ends, degree) if degree else ()
        )


class Skewed:
    """The means of those `groups` in which every mean has a closed form."""

    def __init__(self, groups: Iterable[Sequence[Mean]]) -> None:
        forms = ({mean: _closed(mean) for mean in group} for group in groups)
        self._terms = {mean: terms for each in forms if all(each.values()) for mean, terms in each.items()}
        self._degrees, self._lines = collections.Counter[Pair](), dict[sp.Expr, Pair]()
        for mean, terms in self._terms.items():
            self._degrees[mean.ends] = max(self._degrees[mean.ends], *(n for n, _ in terms))
            self._lines |= {
                at: found for _, k in terms for at in k.args if (found := line(at, mean.variable))
            }
        inputs = itertools.chain(
            *self._degrees, *self._lines.values(), *map(dict.values, self._terms.values())
        )
        self._inputs = tuple(sp.ordered({e for e in inputs if not e.is_infinite}))
        self._symbols = tuple(sorted(sp.Tuple(*self._inputs).free_symbols, key=str))
        self._evaluate = compiled(self._symbols, self._inputs)
        if not nodes.suit_balls(self._evaluate.calls):
            self._terms = {}

    def _balls(
        self, means: Iterable[Mean], values: Sequence[Number], count: int, ar: Arithmetic
    ) -> Iterator[Number]:
        zeros = ar.full(count, 0)
        known = {e: zeros + v for e, v in zip(self._inputs, self._evaluate(ar, *values), strict=True)}
        moments = _Moments(known, self._lines)
        for mean in means:
            (low, high), degree = mean.ends, self._degrees[mean.ends]
            total: Number = sum(
                known[c] * moments.of(k, mean.ends, degree)[n] for (n, k), c in self._terms[mean].items()
            )
            # Ends in the wrong order have no mean.
            yield (
                np.where(known[low] > known[high], ar.number("nan"), total)
                if {low, high} <= known.keys()
                else total
            )

    def __call__(self, ar: Arithmetic, values: Mapping[sp.Symbol, Number], count: int) -> dict[Mean, Array]:
        """Each mean in each of `count` rows; NaN where its closed form keeps too few bits."""
        totals = {mean: ar.full(count, "nan") for mean in self._terms}
        wide = {mean: np.ones(count, bool) for mean in totals}
        for spare in (SPARE, ar.bits + SPARE, 2 * ar.bits + 4 * SPARE):
            if not (wide := {mean: is_wide for mean, is_wide in wide.items() if is_wide.any()}):
                break
            rows = np.flatnonzero(np.any(list(wide.values()), axis=0))
            with nodes.on_balls(ar, spare) as balls:
                given = (v[rows] if np.ndim(v := values[symbol]) else v for symbol in self._symbols)
                found = self._balls(wide, [balls.array(v)[()] for v in given], rows.size, balls)
                for (mean, is_wide), total in zip(wide.items(), found, strict=True):
                    is_narrow = nodes.narrow(total, abs(total), ar.bits - 8)
                    totals[mean][rows[is_narrow]] = nodes.ends(total[is_narrow], ar)
                    is_wide[rows[is_narrow]] = False
        return totals
