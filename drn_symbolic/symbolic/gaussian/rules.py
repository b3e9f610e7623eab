"""The integral of one term against a normal density. The rule that gives it is remembered."""

from typing import NamedTuple

import sympy as sp

from ..displays import Within
from ..symbols import ONE, ZERO
from .signs import NoClosedForm
from .terms import Erfs, Term
from .tidy import erfc, factored, root, tidy, work

MAX_POWER = 220  # of x in the recursion by parts; the square of hermite(x, 100) needs 200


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
        """The probability that x > `at`, on the whole line."""
        if at.is_infinite:
            return ZERO if at == sp.oo else ONE
        return erfc((at - self.mean) / root(2 * self.variance)) / 2

    def integral(self, f: sp.Expr) -> sp.Expr:
        """The integral of f, unevaluated, for printing. Only integrals under a centred law are printed."""
        return Within(f, self.variance, self.low, self.high)


class Rules:
    """Integrates terms, and collects the rules used and the quantities that must be positive."""

    def __init__(self) -> None:
        self.used: dict[tuple[Term, Normal], str] = {}
        self.positive: list[sp.Expr] = []
        self._work = 0
        self._integrals: dict[tuple[Term, Normal], sp.Expr] = {}

    def tidy(self, e: sp.Expr) -> sp.Expr:
        """`tidy`, with its cost counted against one budget for all the integrals."""
        self._work = work(e, self._work)
        return tidy(e)

    def integrate(self, shape: Term, law: Normal) -> sp.Expr:
        """∫ shape(x) p(x) dx, for the density p and the range of `law`."""
        if (shape, law) not in self._integrals:
            self.used[shape, law], self._integrals[shape, law] = self._apply_rule(shape, law)
        return self._integrals[shape, law]

    def _apply_rule(self, shape: Term, law: Normal) -> tuple[str, sp.Expr]:
        n, erfs = shape.power, shape.erfs
        if shape.rest != 1 or len(erfs) > 2:
            raise NoClosedForm(f"no rule takes {shape.expression()}")
        if shape.square != 0 or shape.linear != 0:
            return "completing the square", self._complete_square(shape, law)
        if n == 0:
            return _zeroth_moment(erfs, law)
        if n.is_Integer and 0 < n <= MAX_POWER:
            is_symmetric = law.mean == 0 and law.low == -law.high and all(b == 0 for _, b in erfs)
            if n > 2 and is_symmetric and (n + len(erfs)) % 2:
                return "parity", ZERO
            moment = self._by_parts(n, erfs, law)
            return "parts", self.tidy(moment) if n > 2 else moment
        if erfs or (law.mean, law.low, law.high) != (0, 0, sp.oo):
            raise NoClosedForm(f"no rule takes {shape.expression()} from {law.low} to {law.high}")
        self.positive.append(n + 1)
        moment = (2 * law.variance) ** (n / 2) * sp.gamma((n + 1) / 2) / (2 * sp.sqrt(sp.pi))
        return "the Gamma integral", moment

    def _complete_square(self, shape: Term, law: Normal) -> sp.Expr:
        """exp(ax² + bx) N(m, v) is a multiple of N((m + bv)/k, v/k), where k = 1 − 2av must be positive."""
        a, b, (mean, v, low, high) = shape.square, shape.linear, law
        k = factored(1 - 2 * a * v)
        if not k.is_positive and low.is_finite and high.is_finite:
            raise NoClosedForm("a growing Gaussian on a finite range needs erf or erfi, depending on r")
        self.positive.append(k)
        tilted = Normal(factored((mean + b * v) / k), factored(v / k), low, high)
        weight = sp.exp((a * mean**2 + b * mean + b**2 * v / 2) / k) / root(k)
        return weight * self.integrate(Term(shape.power, erfs=shape.erfs), tilted)

    def _by_parts(self, n: sp.Integer, erfs: Erfs, law: Normal) -> sp.Expr:
        """Stein's lemma, ∫ x g p = mean·∫ g p + variance·(∫ g′ p − [g p]), for g = xⁿ⁻¹ Π erf(ax + b)."""
        slope = (n - 1) * self.integrate(Term(n - 2, erfs=erfs), law) if n > 1 else ZERO
        for i, (a, b) in enumerate(erfs):
            shape = Term(n - 1, -a * a, -2 * a * b, erfs[:i] + erfs[i + 1 :])
            slope += 2 * a * sp.exp(-b * b) / sp.sqrt(sp.pi) * self.integrate(shape, law)
        for end, side in ((law.low, 1), (law.high, -1)):
            if not end.is_infinite:
                erfs_at_end = sp.Mul(*(1 - erfc(a * end + b) for a, b in erfs))
                slope += side * end ** (n - 1) * erfs_at_end * law.density(end)
        drift = law.mean * self.integrate(Term(n - 1, erfs=erfs), law) if law.mean != 0 else 0
        return law.variance * slope + drift


def _zeroth_moment(erfs: Erfs, law: Normal) -> tuple[str, sp.Expr]:
    """The rule for ∫ Π erf(ax + b) p(x) dx with at most two factors, and the integral."""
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
