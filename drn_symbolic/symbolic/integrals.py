"""Integrals as sympy objects. Each binds a variable, and sympy's unchecked quadrature evaluates none."""

import functools

import sympy as sp

from .functions import phi
from .symbols import eta, s, u, x, xi


class Bound(sp.Expr):
    """An integral whose first argument is a function of `variable`."""

    is_commutative = is_real = True
    variable = x

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(arg.free_symbols for arg in self.args)) - {self.variable}


def _normal(at: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return sp.exp(-(at**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


class Expectation(Bound):
    """Expectation(f, r) is E f(x) for x ~ N(0, r)."""

    def plain(self) -> sp.Expr:
        return sp.Integral(self.args[0] * _normal(x, self.args[1]), (x, -sp.oo, sp.oo))


class Correlation(Bound):
    """Correlation(σ, r, c, n) is ∂ⁿ/∂cⁿ E[σ(x) σ(x′)], for variances r and covariance c."""

    def plain(self) -> sp.Expr:
        f, r, c, n = self.args
        weight = sp.hermite_prob(n, (x - s) / sp.sqrt(r - c)) / sp.sqrt(r - c) ** n
        mean = sp.Integral(f * weight * _normal(x - s, r - c), (x, -sp.oo, sp.oo))
        return sp.Integral(mean**2 * _normal(s, c), (s, -sp.oo, sp.oo))


class Area(Bound):
    """Area(f, a, b) is ∫ f(x) dx from a to b."""

    def plain(self) -> sp.Expr:
        return sp.Integral(self.args[0], (x, *self.args[1:]))


class Mean(Bound):
    """Mean(f, low, high) is E[f(ξ); low < ξ < high] for the standard normal ξ of a potential.

    With a `chart`, an increasing ξ(u), f may also depend on u, and the ends are values of u.
    """

    variable = xi

    def __new__(
        cls, f: sp.Expr, low: sp.Expr = -sp.oo, high: sp.Expr = sp.oo, chart: sp.Expr | None = None
    ) -> sp.Expr:
        if f == 0 or low == high:
            return sp.S.Zero
        return super().__new__(cls, *map(sp.S, (f, low, high)), *([] if chart is None else [chart]))

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[1:3]

    @property
    def chart(self) -> sp.Expr | None:
        return self.args[3] if self.args[3:] else None

    @property
    def is_whole(self) -> bool:
        return self.ends == (-sp.oo, sp.oo)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return super().free_symbols - (set() if self.chart is None else {u})

    def edges(self, f: sp.Expr, low: sp.Expr = sp.S.One, high: sp.Expr = sp.S.One) -> sp.Expr:
        """The boundary terms high·φ(b) f(b) − low·φ(a) f(a) of a mean from a to b."""
        pairs = zip(self.ends, (-low, high), strict=True)
        return sp.Add(*(k * phi(at) * f.subs(self.variable, at) for at, k in pairs if not at.is_infinite))

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        if (chart := self.chart) is not None:  # the mean is ∫ f φ(ξ) ξ′ du, in which ξ(u) moves too
            f, moves, slope = self.args[0], chart.diff(symbol), chart.diff(u)
            inside = f.diff(symbol) + (f.diff(xi) - xi * f) * moves + f * moves.diff(u) / slope
            weighted = (f * phi(xi) * slope).xreplace({xi: chart})
            edges = (
                k * weighted.subs(u, end) * end.diff(symbol)
                for k, end in zip((-1, 1), self.ends, strict=True)
                if end.has(symbol)
            )
            return self.func(inside, *self.args[1:]) + sp.Add(*edges)
        f, low, high = self.args
        return self.func(f.diff(symbol), low, high) + self.edges(f, low.diff(symbol), high.diff(symbol))

    def plain(self) -> sp.Expr:
        weighted = self.args[0] * _normal(self.variable, sp.S.One)
        if self.chart is None:
            return sp.Integral(weighted, (self.variable, *self.ends))
        return sp.Integral(weighted.xreplace({xi: self.chart}) * self.chart.diff(u), (u, *self.ends))


class InnerMean(Mean):
    """A `Mean` over a second standard normal η, at a given ξ."""

    variable = eta


class EvenMean(Mean):
    """A `Mean` over the whole line whose integrand is even, so that half the nodes serve."""


class LawMean(Bound):
    """LawMean(f, θ₁, θ₂, …) is the mean of f over variables that have laws of their own."""

    def __new__(cls, f: sp.Expr, *variables: sp.Symbol) -> sp.Expr:
        held = [variable for variable in variables if variable in sp.S(f).free_symbols]
        return super().__new__(cls, f, *held) if held else sp.S(f)

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.args[0].free_symbols - {*self.args[1:]}

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return LawMean(self.args[0].diff(symbol), *self.args[1:])

    def plain(self) -> sp.Expr:
        return sp.Function("E")(self.args[0])


class Crossing(Bound):
    """Crossing(h, i) is the i-th sign change of h(ξ), counted from 0, or the last if h has too few."""

    variable = xi

    def __new__(cls, h: sp.Expr, i: int) -> "Crossing":
        return super().__new__(cls, h, sp.S(i))

    def plain(self) -> sp.Expr:
        return sp.Function("sign_change")(sp.Lambda(xi, self.args[0]), self.args[1])


@functools.lru_cache(maxsize=1024)
def line(e: sp.Expr, xi: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """The a and b of e = a + bξ, if it has that form and b is not 0."""
    b = e.diff(xi)
    return None if b == 0 or xi in b.free_symbols else (e.subs(xi, 0), b)


@functools.lru_cache(maxsize=4096)
def merged(e: sp.Expr) -> sp.Expr:
    """`e` with k·E fg + k·E fh as k·E f(g + h), where the means have one chart, to save work at a node."""

    def factor_and_range(term: sp.Expr) -> tuple[sp.Expr, ...] | None:
        factor, mean = term.as_independent(Mean, as_Add=False)
        return (factor, *mean.args[1:]) if type(mean) is Mean and mean.chart is not None else None

    if not (e.has(Mean) and isinstance(e, sp.Add | sp.Mul | sp.Pow | sp.log)):
        return e
    parts = list(map(merged, e.args))
    for key, terms in sp.sift(parts if e.is_Add else [], factor_and_range).items():
        if key and terms[1:]:
            factors = [{*sp.Mul.make_args((term / key[0]).args[0])} for term in terms]
            shared = set.intersection(*factors)
            integrand = sp.Mul(*shared, sp.Add(*(sp.Mul(*(each - shared)) for each in factors)))
            parts = [*(part for part in parts if part not in terms), key[0] * Mean(integrand, *key[1:])]
    return e if tuple(parts) == e.args else e.func(*parts)


def is_closed(expression: sp.Expr) -> bool:
    """Whether no integral is left."""
    return not expression.has(Bound)
