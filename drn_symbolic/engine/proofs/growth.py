"""How fast a formula can grow, derived from the formula; and from that, a bound on the tail of its integral.

For all y ≥ R ≥ 1, a `Growth` says that f(y) is real, and equals c·yᵏ·exp(ay + by²) for some c, k, a and b in
its four balls. Those four may differ from one y to the next. Each rule says what it assumes, and raises
`Unbounded` unless it can show that.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import sympy as sp
from flint import acb, arb

from ...numerics.balls import Balls, NoProof, arithmetic
from ...numerics.intervals import INFINITY, ZERO
from ...symbolic.functions import STAIRS, Hazard, LogCosh, LogPhi, Odds, Phi, Sigmoid, Softplus, phi
from ...symbolic.printing import text

UNIT, EITHER = arb(0.5, 0.5), arb(0, 1)  # [0, 1] and [−1, 1]
_DENSITY = sp.Symbol("_density")  # 1/√(2π)
# Rising and bounded on the real line, with their values at −∞ and ∞ (or bounds on those).
_RISING = {
    sp.tanh: (-1, 1),
    sp.erf: (-1, 1),
    sp.atan: (-2, 2),
    sp.sign: (-1, 1),
    Sigmoid: (0, 1),
    Phi: (0, 1),
}
# Identities, which assume nothing.
_REWRITTEN: dict[type, Callable[..., sp.Expr]] = {
    phi: lambda g: sp.exp(-(g**2) / 2) * _DENSITY,
    Hazard: lambda g: phi(g) / Phi(g),
    LogPhi: lambda g: sp.log(Phi(g)),
    Odds: sp.exp,
    sp.cosh: lambda g: (sp.exp(g) + sp.exp(-g)) / 2,
    sp.sinh: lambda g: (sp.exp(g) - sp.exp(-g)) / 2,
    sp.sech: lambda g: 2 / (sp.exp(g) + sp.exp(-g)),
    sp.erfc: lambda g: 1 - sp.erf(g),
}
_BELOW_LINEAR = (Softplus, LogCosh, sp.asinh)  # |f(g)| ≤ |g| + 1
# These functions are real and finite wherever their arguments are.
_TOTAL = (
    sp.Add, sp.Mul, sp.Max, sp.Min, sp.Abs, sp.exp, sp.sin, sp.cos, sp.Heaviside,
    *_RISING, *_REWRITTEN, *STAIRS, *_BELOW_LINEAR,
)  # fmt: skip


class Unbounded(Exception):
    """No bound was found from this R on. One may be found further out."""


class Growth(NamedTuple):
    """c·yᵏ·exp(ay + by²). The part without c is the envelope."""

    c: arb
    k: arb = ZERO
    a: arb = ZERO
    b: arb = ZERO

    def times(self, other: "Growth") -> "Growth":
        return Growth(self.c * other.c, *(u + v for u, v in zip(self[1:], other[1:], strict=True)))

    def to(self, p: arb, c: arb) -> "Growth":
        """The envelope to the power p, with the new coefficient `c`."""
        return Growth(c, *(p * u for u in self[1:]))

    def either(self, other: "Growth") -> "Growth":
        """A growth that both functions have, and so does any function that is one or the other at each y."""
        return Growth(*(u.union(v) for u, v in zip(self, other, strict=True)))


class Tail:
    """Formulas of one variable, beyond `start` ≥ 1. Their other symbols lie in the real balls `values`."""

    def __init__(self, start: arb, values: Balls) -> None:
        self._start = start
        constants = values | {_DENSITY: 1 / (2 * arb.pi()).sqrt()}
        self.known: dict[sp.Basic, Growth] = {name: Growth(value) for name, value in constants.items()}

    def _fall(self, g: Growth) -> arb:
        """A lower bound on −d/dy of the logarithm of the upper envelope, which has the largest k, a and b.

        That slope is −(k/y + a + 2by). It is least at the start if b ≤ 0, and else it falls without bound.
        """
        k, a, b = (u.upper() for u in g[1:])
        return -(k.max(0) / self._start + a + 2 * b * self._start) if b <= 0 else -INFINITY

    def _most(self, g: Growth) -> arb:
        """An upper bound on yᵏ·exp(ay + by²): its value at the start if it never rises, and else ∞."""
        (k, a, b), y = (u.upper() for u in g[1:]), self._start
        return (y**k * (a * y + b * y * y).exp()).upper() if self._fall(g) >= 0 else INFINITY

    def _ends(self, g: Growth) -> tuple[arb, arb]:
        """A lower and an upper bound on g, which may be infinite."""
        most, inverse = self._most(g), self._most(g.to(arb(-1), g.c))
        least = (1 / inverse).lower() if inverse.is_finite() else ZERO

        def highest(c: arb) -> arb:
            if c <= 0:
                return (c * least).upper()
            return (c * most).upper() if most.is_finite() else INFINITY

        return -highest((-g.c).upper()), highest(g.c.upper())

    def _range(self, g: Growth, power: int = 0) -> arb | None:
        """The values of g/yᵖᵒʷᵉʳ, if they are bounded."""
        low, high = self._ends(g._replace(k=g.k - power))
        return low.union(high) if low.is_finite() and high.is_finite() else None

    def add(self, f: Growth, g: Growth) -> Growth:
        """f + g. A term that is a bounded multiple of the other's envelope joins its coefficient.

        Otherwise terms of one sign add up to (c₁ + c₂) times a mean of the two envelopes, and terms of
        either sign to no more than (|c₁| + |c₂|) times the larger.
        """
        for large, small in ((f, g), (g, f)):
            if small.c.is_zero():
                return large
        for large, small in ((f, g), (g, f)):
            if (share := self._range(small.times(large.to(arb(-1), arb(1))))) is not None:
                return large._replace(c=large.c + share)
        return f.either(g)._replace(c=f.c + g.c if f.c * g.c > 0 else EITHER * (abs(f.c) + abs(g.c)))

    def _power(self, g: Growth, p: arb, is_nonnegative: bool = False) -> Growth:
        """gᵖ for a constant p. It assumes that g ≠ 0 unless p > 0, and that g ≥ 0 unless p is whole.

        `is_nonnegative` says that g ≥ 0 is known, though the ball of its coefficient may reach below 0.
        """
        if p < 0 and not g.c.contains(0):
            g, p = g.to(arb(-1), 1 / g.c), -p
        if g.c > 0 or (g.c < 0 and p.is_integer()):  # from the ends, so that a wide ball keeps its sign
            return g.to(p, (g.c.lower() ** p).union(g.c.upper() ** p))
        if not (p > 0 and (p.is_integer() or is_nonnegative or g.c >= 0)):
            raise Unbounded
        return g.to(p, (UNIT if (p / 2).is_integer() else EITHER) * g.c.abs_upper() ** p)

    def _exp(self, g: Growth) -> Growth:
        """exp(g), which assumes that g/y² is bounded above."""
        if (value := self._range(g)) is not None:
            return Growth(value.lower().exp().union(value.upper().exp()))
        if (slope := self._range(g, 1)) is not None:
            return Growth(arb(1), a=slope)
        if (curvature := self._range(g, 2)) is not None:
            return Growth(arb(1), b=curvature)
        if (highest := self._ends(g._replace(k=g.k - 2))[1]).is_finite():
            return Growth(UNIT, b=highest)
        raise Unbounded

    def _log(self, g: Growth) -> Growth:
        """ln g = ln c + k ln y + ay + by², with 0 ≤ ln y ≤ √y. It assumes that g > 0, off the branch cut."""
        if not g.c > 0:
            raise Unbounded
        total = Growth(g.c.log())
        for term in (Growth(g.k * UNIT, arb(0.5)), Growth(g.a, arb(1)), Growth(g.b, arb(2))):
            total = self.add(total, term)
        return total

    def _normal(self, g: Growth) -> Growth | None:
        """Φ(g) with a lower bound, so that it may stand under a fraction bar. It assumes g/y is bounded.

        For t ≥ 1, Φ(−t) lies between φ(t)/2t and φ(t)/t. For any t it is at least exp(−2t²/π)/4, by Pólya's
        inequality, but that bound falls too fast to cancel φ(t).
        """
        if (square := self._range(self._power(g, arb(2)), 2)) is None:
            return None
        if self._ends(g)[1] < -1 and g.c < 0:
            density = Growth(arb(0.75, 0.25) * self.known[_DENSITY].c, b=-square / 2)
            return density.times(self._power(g._replace(c=-g.c), arb(-1)))
        return Growth(arb(0.625, 0.375), b=ZERO.union(-2 / arb.pi() * square.upper()))

    def _rising(self, kind: type, g: Growth) -> Growth:
        """A rising, bounded function of g lies between its values at the ends of g's range."""
        f, (low, high) = arithmetic(False).functions[kind.__name__], self._ends(g)
        if kind is Phi and not low > -1 and (normal := self._normal(g)) is not None:
            return normal
        ends = (
            f(acb(end)).real if end.is_finite() else arb(limit)
            for end, limit in zip((low, high), _RISING[kind], strict=True)
        )
        return Growth(arb.union(*ends))

    def _require_real(self, e: sp.Expr) -> None:
        """Show that `e` is real and finite, though it may grow too fast to have a `Growth`."""
        if isinstance(e, _TOTAL) or (e.is_Pow and e.exp.is_Integer and (e.exp > 0 or e.base.is_positive)):
            for argument in e.args:
                self._require_real(argument)
        else:
            self.of(e)

    def _bounded(self, e: sp.Expr, values: arb, sharper: Callable[[], Growth] | None = None) -> Growth:
        """A function that lies in `values` for real arguments. For others it need not: cos(iy) is cosh y."""
        for argument in e.args:
            self._require_real(argument)
        try:
            return sharper() if sharper else Growth(values)
        except Unbounded:
            return Growth(values)

    def of(self, e: sp.Expr) -> Growth:
        """The growth of a formula whose constants are rational or `known`."""
        if e not in self.known:
            self.known[e] = self._derived(e)
        return self.known[e]

    def _derived(self, e: sp.Expr) -> Growth:
        if e.is_Rational:
            return Growth(arb(e.p) / e.q)
        if e.func in _REWRITTEN:
            return self.of(_REWRITTEN[e.func](*e.args))
        if e.func in (sp.sin, sp.cos):
            return self._bounded(e, EITHER)
        if e.func is sp.Heaviside:  # its value at 0 counts, since a staircase can stay there
            at_zero = self._range(self.of(e.args[1]))
            return self._bounded(e, UNIT.union(INFINITY if at_zero is None else at_zero))
        if e.func in _RISING:
            values = arb.union(*map(arb, _RISING[e.func]))
            return self._bounded(e, values, lambda: self._rising(e.func, self.of(e.args[0])))
        if e.is_Pow and e.exp == -1 and (e.base - 1).is_positive:  # such as 1/(1 + e^(y³))
            return self._bounded(e, UNIT, lambda: self._power(self.of(e.base), arb(-1)))
        # From here on every argument has a growth, and so is real.
        first, *rest = map(self.of, e.args)
        if e.is_Pow and all(u.is_zero() for u in rest[0][1:]) and (e.exp.is_Rational or e.exp.is_Symbol):
            return self._power(first, rest[0].c, bool(e.base.is_nonnegative))
        if e.is_Pow:
            return self._exp(self._log(first).times(rest[0]))
        joins = {sp.Add: self.add, sp.Mul: Growth.times, sp.Max: Growth.either, sp.Min: Growth.either}
        if e.func in joins:
            return functools.reduce(joins[e.func], rest, first)
        if e.func in (sp.exp, sp.log):
            return self._exp(first) if e.func is sp.exp else self._log(first)
        if e.func is sp.Abs:
            return first._replace(c=abs(first.c))
        if e.func in STAIRS:  # a staircase is within 1 of its argument
            return self.add(first, Growth(EITHER))
        if e.func in _BELOW_LINEAR:
            return self.add(first._replace(c=EITHER * first.c), Growth(EITHER))
        raise NoProof(f"no bound on the growth of {text(e.func(sp.Symbol('x')))} is known")

    def integral(self, e: sp.Expr) -> arb:
        """An upper bound on ∫|e| dy from `start` on: the envelope there, over its least rate of decay."""
        try:
            g = self.of(e)
        except Unbounded:
            return INFINITY
        fall = self._fall(g)
        return (g.c.abs_upper() * self._most(g) / fall).upper() if fall > 0 else INFINITY
