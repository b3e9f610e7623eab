"""The theory's functions. Each knows its derivative, and what it is in plain sympy."""

from typing import Any

import sympy as sp

from .symbols import s, x, xi, z


class Special(sp.Function):
    """A real function of the theory."""

    is_real = True

    def plain(self) -> sp.Expr:
        """The same function in sympy's own vocabulary."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.plain()._eval_evalf(prec)


class Phi(Special):
    """The normal distribution function."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(*self.args)

    def plain(self) -> sp.Expr:
        return (1 + sp.erf(self.args[0] / sp.sqrt(2))) / 2


class phi(Special):
    """The normal density."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self

    def plain(self) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


class Sigmoid(Special):
    """1/(1 + e⁻ᵘ), kept whole so that it cannot overflow."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Sigmoid(-self.args[0])

    def plain(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))


class Softplus(Special):
    """ln(1 + eᵘ)."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Sigmoid(*self.args)

    def plain(self) -> sp.Expr:
        return sp.log(1 + sp.exp(self.args[0]))


class Ramp(Special):
    """Ramp(u, n) is uⁿ for u > 0, and 0 elsewhere."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        u, n = self.args
        return n * Ramp(u, n - 1) if n else sp.DiracDelta(u)

    def plain(self) -> sp.Expr:
        u, n = self.args
        return sp.Max(u, 0) ** n if n else sp.Heaviside(u)


class Round(Special):
    """The nearest integer; a half goes to the even one."""

    is_integer = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if u.is_number:
            return cls(u, evaluate=False).plain()
        return u if u.is_integer else -cls(-u) if u.could_extract_minus_sign() else None

    def plain(self) -> sp.Expr:
        return sp.ceiling((2 * self.args[0] - 1) / 4) + sp.floor((2 * self.args[0] + 1) / 4)


class ReErfc(Special):
    """The real part of erfc(u + iv)."""

    def plain(self) -> sp.Expr:
        return sp.re(sp.erfc(self.args[0] + sp.I * self.args[1]), evaluate=False)


class ImErfc(Special):
    """The imaginary part of erfc(u + iv)."""

    def plain(self) -> sp.Expr:
        return sp.im(sp.erfc(self.args[0] + sp.I * self.args[1]), evaluate=False)


class Constant(sp.AtomicExpr):
    """A positive rational too long to multiply out, such as SELU's scale. It prints by its name."""

    is_positive = is_number = is_commutative = True

    def __new__(cls, name: str, value: sp.Rational) -> "Constant":
        self = super().__new__(cls)
        self.name, self.value = name, value
        return self

    def __getnewargs__(self) -> tuple[str, sp.Rational]:
        return self.name, self.value

    def _hashable_content(self) -> tuple[str, sp.Rational]:
        return self.name, self.value

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.value._eval_evalf(prec)

    def _sympystr(self, printer: Any) -> str:
        return f"({self.value})"

    def _latex(self, printer: Any) -> str:
        return printer._print(sp.Symbol(self.name))

    def plain(self) -> sp.Expr:
        return self.value


class Transform(sp.Function):
    """A function of (order, s) whose derivative raises the order."""

    is_real = True

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return self.func(self.args[0] + 1, *self.args[1:])

    def plain(self) -> sp.Expr:
        order, at = self.args
        return sp.Function(type(self).__name__ + "_prime" * int(order))(at)


class A(Transform):
    """A(s) = ∫ z/(z + s) dμ."""


class B(Transform):
    """B(s) = ∫ z²/(z + s) dμ."""


class LogDet(Transform):
    """Λ(s) = ∫ ln(1 + z/s) dμ. It is printed and differentiated, never evaluated."""

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return -A(0, self.args[1]) / self.args[1]


class Average(sp.Function):
    """Average(j, k, s, i) is ∫ zʲ/(z + s)ᵏ dμᵢ, for the i-th measure that is given by nodes and weights."""

    is_real = True

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        j, k, at, index = self.args
        return -k * Average(j, k + 1, at, index)

    def integrand(self) -> sp.Expr:
        j, k, at, _ = self.args
        return z**j / (z + at) ** k

    def plain(self) -> sp.Expr:
        return sp.Integral(self.integrand() * sp.Function(f"mu_{self.args[3]}")(z), (z, 0, sp.oo))


class Bound(sp.Expr):
    """An integral whose first argument is a function of `variable`."""

    is_commutative = is_real = True
    variable = x

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(arg.free_symbols for arg in self.args)) - {self.variable}

    def _eval_evalf(self, prec: int) -> None:
        return None  # sympy's own quadrature is unchecked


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
    """Mean(f) is E f(ξ) for the standard normal ξ of a potential. Differentiation passes inside."""

    variable = xi

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        inside = self.args[0].diff(symbol)
        return Mean(inside) if inside != 0 else inside

    def plain(self) -> sp.Expr:
        return sp.Integral(self.args[0] * _normal(xi, sp.S.One), (xi, -sp.oo, sp.oo))


def plain(expression: sp.Basic) -> sp.Basic:
    """`expression` with sympy's own functions only."""
    return sp.bottom_up(expression, lambda e: e.plain() if hasattr(e, "plain") else e, atoms=True)


def is_closed(expression: sp.Expr) -> bool:
    """Whether no integral is left."""
    return not expression.has(Bound)
