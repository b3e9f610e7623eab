"""An observable of a System as a series in t, which is √α at small α and 1/√α at large α."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import sympy as sp

from ..symbolic.functions import Special, phi
from ..symbolic.integrals import Mean
from ..symbolic.symbols import TRANSFORMS, alpha, s, x, xi
from .series import ONE, ZERO, Abbreviations, NoSeries, Series, TooShort, angle
from .system import System

SCALINGS = (1, -1, 2, -2)  # the powers of α that an unknown is tried with
MOST_CANCELLED = 12  # powers of t; a quantity that is 0 beyond that is taken to have no series
Transforms = Callable[[Series, Abbreviations], Mapping[sp.Symbol, Series]]  # A, B, sA′ and sB′ at s


@functools.lru_cache(maxsize=256)
def _derivative(f: sp.Expr, n: int) -> sp.Expr:
    return sp.expand(_derivative(f, n - 1).diff(x)) if n else f


def _affine(mean: Mean) -> tuple[sp.Expr, sp.Expr, sp.Expr, list[sp.Expr]]:
    """a, c, f(x) and the ends of x, such that the mean is that of f(aξ + c) and only a and c vary."""
    arguments = [node.args[0] for node in sp.ordered(mean.args[0].atoms(Special)) if node.has(xi)]
    if arguments and mean.chart is None:
        inner = -arguments[0] if arguments[0].diff(xi).is_negative else arguments[0]
        a, c = inner.diff(xi), inner.subs(xi, 0)
        f = mean.args[0].xreplace({e: sp.expand(e.subs(xi, (x - c) / a)) for e in arguments})
        ends = [end if end.is_infinite else sp.expand(a * end + c) for end in mean.ends]
        if a.is_positive and sp.Tuple(f, *ends).free_symbols == {x}:
            return a, c, f, ends
    raise NoSeries("its Gaussian means depend on α in more ways than the shift and scale of one function")


@dataclass
class _Point:
    """The formulas of a System, at series for α and the unknown."""

    system: System
    transforms: Transforms
    names: Abbreviations
    values: dict[sp.Expr, Series] = field(default_factory=dict)

    def __call__(self, e: sp.Expr) -> Series:
        if e not in self.values:
            self.values[e] = self._series(e)
        return self.values[e]

    def _series(self, e: sp.Expr) -> Series:
        if e in self.system.definitions:
            return self(self.system.definitions[e])
        if e in TRANSFORMS:
            self.values.update(self.transforms(self(s), self.names))
            return self.values[e]
        if e.is_Atom:
            return Series.constant(e)
        if e.is_Add:
            return sum(map(self, e.args), Series({}))
        if e.is_Mul:
            return math.prod(map(self, e.args), start=Series.constant(ONE))
        if e.is_Pow and e.exp.is_Rational:
            return self(e.base).power(e.exp, self.names)
        if isinstance(e, sp.acos):
            return angle(self(sp.sqrt(1 - e.args[0] ** 2)), self(e.args[0]), self.names)
        if isinstance(e, sp.atan | sp.atan2):
            return angle(self(e.args[0]), self((*e.args, ONE)[1]), self.names)
        if isinstance(e, Mean):
            return self._mean(e)
        if e.free_symbols.isdisjoint({alpha, *TRANSFORMS, *self.system.symbols, *self.system.definitions}):
            return Series.constant(self.names.of(e))
        raise NoSeries(f"there is no rule for the series of {e.func.__name__}")

    def _mean(self, mean: Mean) -> Series:
        """E f(aξ + c). For a small a, expand f. Otherwise it is ∫ f(x) φ((x − c)/a) dx/a: expand φ."""
        a, c, f, ends = _affine(mean)
        if self(a).valuation > 0:
            if c != 0 or not mean.is_whole:
                raise NoSeries("it nears its limit faster than any power")
            return self(a**2 / 2).into(
                lambda n: sp.expand(_derivative(f, 2 * n).subs(x, 0)) / sp.factorial(n)
            )
        # x = a₀ξ + c₀, with the limits of a and c unless a grows without bound.
        a0, c0 = (ONE, ZERO) if self(a).valuation < 0 else (self(a)[0], self(c)[0])
        standard = (Series.constant(c0) + Series.constant(a0).scaled(xi) - self(c)) * self(1 / a)
        slope, shift, start = (sp.factor(self.names.written(e)) for e in (a0, c0, standard[0]))
        weight = f.subs(x, slope * xi + shift) * phi(start) / phi(xi)
        ends = [end if end.is_infinite else (end - shift) / slope for end in ends]
        change = (standard * standard).variation.scaled(-ONE / 2).into(lambda n: 1 / sp.factorial(n))
        parts = (
            (k, *part.as_independent(xi, as_Add=False))
            for k, coefficient in change.terms.items()
            for part in sp.Add.make_args(coefficient)
        )

        @functools.cache
        def integral(power: sp.Expr) -> sp.Expr:
            scale, integrand = (power * weight).as_independent(xi, as_Add=False)
            return self.names.power(scale, ONE) * self.names.of(Mean(integrand, *ends))

        integrals = Series.of(((k, factor * integral(power)) for k, factor, power in parts), change.order)
        return (integrals * self(1 / a)).scaled(a0)


class _Root:
    """The one unknown, if there is one, as a series that grows a term at a time.

    With u ≈ c·tᵛ, the ratio of the equation's sides tends to (c/c₀)ᵖ. That gives c₀; and a relative error δ
    in u then shows in the ratio as pδ, which gives the next term.
    """

    def __init__(self, system: System, transforms: Transforms, direction: int) -> None:
        self.system, self.transforms, self.direction = system, transforms, direction
        self.names, self.known = Abbreviations(), 1  # the relative error is O(t^known)
        self.terms: dict[int, sp.Expr] = {}
        if system.unknowns[1:]:
            raise NoSeries("its equations do not reduce to one")
        if system.unknowns:
            self._ratio = system.equations[0].right / system.equations[0].left
            self._balance()

    def point(self, known: int) -> _Point:
        """The System, with the terms so far taken as right to the relative order `known`."""
        values = {alpha: Series({2 * self.direction: ONE}, 2 * self.direction + known)}
        values |= {u: Series(self.terms, min(self.terms) + known) for u in self.system.symbols}
        return _Point(self.system, self.transforms, self.names, values)

    def _balance(self) -> None:
        c, reasons = sp.Dummy(positive=True), []
        for scaling in SCALINGS:
            self.terms = {2 * scaling * self.direction: c}
            try:
                k, lead = self.point(1)(self._ratio).lead(self.names)
            except TooShort:
                continue
            except NoSeries as failure:
                reasons.append(failure)
                continue
            scale, varying = sp.factor(self.names.written(lead)).as_independent(c, as_Add=False)
            base, self._slope = varying.as_base_exp()
            if k == 0 and base == c:
                self.terms = dict.fromkeys(self.terms, self.names.power(scale, -1 / self._slope))
                return
        raise reasons[0] if reasons else NoSeries("its unknown goes like no power of α")

    def advance(self) -> None:
        """Find one more term, or show that the next two are 0."""
        reach = self.known + 2
        if self.terms:
            ratio, first = self.point(reach)(self._ratio), min(self.terms)
            k = self.known if ratio[self.known] != 0 else self.known + 1
            step = Series.of([(first + k, ratio[k])]).scaled(-self.terms[first] / self._slope)
            self.terms, reach = {**self.terms, **step.terms}, k + 1
        self.known = reach


def expanded(
    system: System, formula: sp.Expr, transforms: Transforms, direction: int, order: int
) -> list[sp.Expr]:
    """The coefficients of t⁰, t¹, … in `formula` at the System's solution, for t = α^(direction/2).

    They reach t^(2·order). Where s or 1/s goes like t^stride, they reach stride − 1 powers further, so that
    the caller sees the next moment of μ: if that is infinite, it spoils all terms after the moment before it.

    >>> from drn_symbolic.engine.system import Equation, Unknown
    >>> catalan = System((Unknown(s),), equations=(Equation(s, alpha * (1 + s) ** 2),))
    >>> expanded(catalan, s, dict, 1, 4)[::2]
    [0, 1, 2, 5, 14]
    """
    root = _Root(system, transforms, direction)
    has_s = s in (*system.symbols, *system.definitions)
    stride = abs(root.point(1)(s).lead(root.names)[0]) if has_s else 0
    last = order and 2 * order + max(stride - 1, 0)
    while root.known <= last + MOST_CANCELLED:
        try:
            series = root.point(root.known)(formula)
        except TooShort:
            root.advance()
            continue
        if series.order > last:
            if any(k < 0 and sp.factor(root.names.written(c)) != 0 for k, c in series.terms.items()):
                raise NoSeries("it grows without bound")
            return [root.names.written(series.terms.get(k, ZERO)) for k in range(last + 1)]
        goal = root.known + last + 1 - series.order
        while root.known < goal:
            root.advance()
    raise NoSeries("all the terms that were tried cancel")
