"""The integral of one term against a normal density. The rule that gives it is remembered."""

from typing import NamedTuple

import sympy as sp

from ..displays import Within
from .signs import NoClosedForm
from .terms import ONE, ZERO, Term
from .tidy import erfc, factored, root, tidy, work

MAX_POWER = 220
Erfs = tuple[tuple[sp.Expr, sp.Expr], ...]


class Rewrite(NamedTuple):
    """One line of a derivation: by `rule`, `left` equals `right`. A lemma is a line that others rest on."""

    rule: str
    left: sp.Expr
    right: sp.Expr
    is_lemma: bool = False


class Normal(NamedTuple):
    """The density of N(mean, variance) on the range from `low` to `high`."""

    mean: sp.Expr
    variance: sp.Expr
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo

    def density(self, at: sp.Expr) -> sp.Expr:
        return sp.exp(-((at - self.mean) ** 2) / (2 * self.variance)) / root(2 * sp.pi * self.variance)

    def tail(self, at: sp.Expr) -> sp.Expr:
        if at.is_infinite:
            return ZERO if at == sp.oo else ONE
        return erfc((at - self.mean) / root(2 * self.variance)) / 2

    def integral(self, f: sp.Expr) -> sp.Expr:
        """The integral of f, unevaluated, for printing. Only those with mean 0 are printed."""
        return Within(f, self.variance, self.low, self.high)


class Rules:
    """Integrates terms, and collects the rules used and the quantities that must be positive."""

    def __init__(self) -> None:
        self.used: dict[tuple[Term, Normal], str] = {}
        self.positive: list[sp.Expr] = []
        self._work = 0
        self._moments: dict[tuple[int, Erfs, Normal], sp.Expr] = {}

    def tidy(self, e: sp.Expr) -> sp.Expr:
        """`tidy`, until the search has done its share of work."""
        self._work = work(e, self._work)
        return tidy(e)

    def _step(self, rule: str, shape: Term, law: Normal, value: sp.Expr) -> sp.Expr:
        self.used[shape, law] = rule
        return value

    def integrate(self, shape: Term, law: Normal) -> sp.Expr:
        """∫ shape × density."""
        if shape.rest != 1 or len(shape.erfs) > 2:
            raise NoClosedForm(f"no rule takes {shape.expression()}")
        if shape.square != 0 or shape.linear != 0:
            return self._step("completing the square", shape, law, self._complete_square(shape, law))
        if shape.power.is_Integer and 0 <= shape.power <= MAX_POWER:
            return self._moment(int(shape.power), shape.erfs, law)
        if shape.erfs or (law.mean, law.low, law.high) != (0, 0, sp.oo):
            raise NoClosedForm(f"no rule takes {shape.expression()} from {law.low} to {law.high}")
        self._need(shape.power + 1)
        value = (
            (2 * law.variance) ** (shape.power / 2) * sp.gamma((shape.power + 1) / 2) / (2 * sp.sqrt(sp.pi))
        )
        return self._step("the Gamma integral", shape, law, value)

    def _need(self, quantity: sp.Expr) -> None:
        if not quantity.is_positive and quantity not in self.positive:
            self.positive.append(quantity)

    def _complete_square(self, shape: Term, law: Normal) -> sp.Expr:
        a, b, (mean, v, low, high) = shape.square, shape.linear, law
        k = factored(1 - 2 * a * v)
        if not k.is_positive and low.is_finite and high.is_finite:
            raise NoClosedForm("a growing Gaussian on a finite range needs erf or erfi, depending on r")
        self._need(k)
        tilted = Normal(factored((mean + b * v) / k), factored(v / k), low, high)
        weight = sp.exp((a * mean**2 + b * mean + b**2 * v / 2) / k) / root(k)
        return weight * self.integrate(Term(shape.power, erfs=shape.erfs), tilted)

    def _moment(self, n: int, erfs: Erfs, law: Normal) -> sp.Expr:
        is_symmetric = law.mean == 0 and law.low == -law.high and all(b == 0 for _, b in erfs)
        if n > 2 and is_symmetric and (n + len(erfs)) % 2:
            return self._step("parity", Term(sp.Integer(n), erfs=erfs), law, ZERO)
        if (n, erfs, law) not in self._moments:
            rule, value = ("parts", self._by_parts(n, erfs, law)) if n else self._base(erfs, law)
            value = self.tidy(value) if n > 2 else value
            self._moments[n, erfs, law] = self._step(rule, Term(sp.Integer(n), erfs=erfs), law, value)
        return self._moments[n, erfs, law]

    def _by_parts(self, n: int, erfs: Erfs, law: Normal) -> sp.Expr:
        """With p the density, x p = mean·p − variance·p′, which lowers the power."""
        slope = (n - 1) * self._moment(n - 2, erfs, law) if n > 1 else ZERO
        for i, (a, b) in enumerate(erfs):
            shape = Term(sp.Integer(n - 1), -a * a, -2 * a * b, erfs[:i] + erfs[i + 1 :])
            slope += 2 * a * sp.exp(-b * b) / sp.sqrt(sp.pi) * self.integrate(shape, law)
        for end, side in ((law.low, 1), (law.high, -1)):
            if not end.is_infinite:
                slope += (
                    side
                    * end ** (n - 1)
                    * sp.Mul(*(1 - erfc(a * end + b) for a, b in erfs))
                    * law.density(end)
                )
        return law.variance * slope + (law.mean * self._moment(n - 1, erfs, law) if law.mean != 0 else 0)

    def _base(self, erfs: Erfs, law: Normal) -> tuple[str, sp.Expr]:
        mean, v, low, high = law
        if not erfs:
            return "the normal distribution function", law.tail(low) - law.tail(high)
        spreads = [root(1 + 2 * a * a * v) for a, _ in erfs]
        if (low, high) == (-sp.oo, sp.oo) and len(erfs) == 1:
            return "the convolution of two Gaussians", 1 - erfc((erfs[0][0] * mean + erfs[0][1]) / spreads[0])
        if mean == 0 and all(b == 0 for _, b in erfs):
            if len(erfs) == 1 and low == -high:
                return "parity", ZERO
            if {low, high} <= {-sp.oo, ZERO, sp.oo} and len(erfs) == 1:
                return "the arctangent law", sp.sign(low + high) * sp.atan(erfs[0][0] * root(2 * v)) / sp.pi
            if {low, high} <= {-sp.oo, ZERO, sp.oo}:
                angle = sp.asin(factored(2 * erfs[0][0] * erfs[1][0] * v / sp.Mul(*spreads)))
                return "the arcsine law", (sp.sign(high) - sp.sign(low)) * angle / sp.pi
        raise NoClosedForm("what is left is Owen's T function, which erf cannot express")
