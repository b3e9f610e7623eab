"""A measure given by its density."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Arithmetic, Array, Number, finite, precision
from ...numerics.lambdify import compiled, constant
from ...numerics.landmarks import landmarks
from ...numerics.pieces import Chart
from ...numerics.quadrature import between, rule
from ...symbolic.gaussian.signs import NoClosedForm
from ...symbolic.gaussian.terms import Term, expand
from ...symbolic.integrals import Area
from ...symbolic.lock import exclusive, lazy
from ...symbolic.symbols import x
from .measure import Tabulated, Value


def _term_integral(shape: Term, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """∫ xᵖ⁻¹ dx between any ends, or ∫ xᵖ⁻¹ exp(−bx) dx = Γ(p)/bᵖ from 0 to ∞."""
    p = shape.power + 1
    if shape == Term(shape.power) and (p.is_positive or (low.is_positive and p.is_number)):
        return sp.log(high / low) if p == 0 else (high**p - low**p) / p
    is_gamma = shape == Term(shape.power, linear=shape.linear) and (low, high) == (0, sp.oo)
    if is_gamma and p.is_positive and shape.linear.is_negative:
        return sp.gamma(p) / (-shape.linear) ** p
    raise NoClosedForm


@dataclass(frozen=True)
class Density(Tabulated):
    """A density proportional to f(x) between `low` and `high`."""

    f: sp.Expr
    low: sp.Expr
    high: sp.Expr

    @property
    def _is_numeric(self) -> bool:
        return bool(sp.Tuple(self.f, self.low, self.high).free_symbols <= {x})

    def _pieces(self, ar: Arithmetic, f: sp.Expr | None = None) -> list[Chart]:
        low, high = constant(self.low, ar), constant(self.high, ar)
        marks = landmarks((f or self.f,)).find(ar.number(1), (), ar, high if self.high.is_finite else None)
        return between(marks, low, high, ar)

    def check(self) -> None:
        """Refuse a density that is negative, not real, or without a finite mean."""
        if not self._is_numeric:
            return
        with precision(200) as ar:
            pieces = self._pieces(ar, sp.Heaviside(self.f, evaluate=False))
            points = [piece.node(ar.number(t), ar)[0] for piece in pieces for t in (-1.1, 0.1, 1.2)]
            values = [compiled((x,), (self.f,))(ar, at)[0] for at in points]
            for at, value in zip(points, values, strict=True):
                if not value >= -ar.tiny(150):
                    raise InputError(f"The density {self.f} is negative or not real at x = {float(at):.6g}.")
        if not any(values):
            raise InputError(f"The density {self.f} is 0 on its whole range.")
        if self._integral(1) == sp.oo:
            raise InputError(
                f"The density {self.f} has no finite mean, and m1 must be finite. Give it a lighter tail."
            )

    def _order(self, direction: int) -> float:
        """The p for which f falls like x⁻ᵖ at ∞ (direction 1), or like xᵖ at 0 (direction −1)."""
        with precision(1000, unbounded=True) as ar:
            near, far = (compiled((x,), (self.f,))(ar, ar.number(10) ** (direction * k))[0] for k in (40, 80))
            if not far:
                return np.inf
            return float(ar.log(near / far) / ar.log(10) / 40) if finite(far) else 0.0

    @lazy
    def _decay(self) -> float:
        return self._order(1) if self.high == sp.oo and self._is_numeric else np.inf

    def _integral(self, n: int) -> sp.Expr:
        """∫ xⁿ f dx: infinite if the tail is too heavy, and else in closed form where each term has one."""
        if n + 1 >= self._decay - 1e-12:
            return sp.oo
        try:
            terms = expand(x**n * self.f).items()
            total = sp.Add(*(c * _term_integral(shape, self.low, self.high) for shape, c in terms))
        except NoClosedForm:
            total = sp.nan
        return Area(x**n * self.f, self.low, self.high) if total.has(sp.nan) else total

    def moments(self, count: int) -> list[sp.Expr]:
        integrals = [self._integral(n) for n in range(count + 1)]
        return [m if m == sp.oo else m / integrals[0] for m in integrals[1:]]

    def inverse_moment(self, k: int) -> sp.Expr | None:
        if not self.low.is_positive:
            if not self._is_numeric:
                return None
            if not self._order(-1) > k - 1 + 1e-12:  # ∫ xᵖ⁻ᵏ dx diverges at 0
                return sp.oo
        return self._integral(-k) / self._integral(0)

    def nodes(self, ar: Arithmetic) -> tuple[Array, Array]:
        function = compiled((x,), (self.f,))

        def tests(ar: Arithmetic, at: Number) -> list[Number]:
            """The integrands that the rule must get right: those of m₀, m₁ and −A′(s) at four scales of s."""
            (w,) = function(ar, at)
            return [w, w * at, *(w * at / (at + ar.tiny(k)) ** 2 for k in (-20, 0, 20, 40))]

        with precision(max(ar.bits, 64), ar.rounding, unbounded=ar.kind == "mpmath") as fine:
            nodes, weights = rule(tests, self._pieces, fine.number(1), fine)
            weights = weights / weights.sum()
        return ar.array(nodes), ar.array(weights)

    @exclusive
    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        with precision(300) as ar:
            nodes, weights = (a.astype(float) for a in self.nodes(ar))
        order = np.argsort(nodes)
        shares = np.cumsum(weights[order]) - weights[order] / 2
        return np.interp((np.arange(d) + 0.5) / d, shares, nodes[order])
