"""The theory's functions as sympy nodes. `plain` writes one in sympy's own; `fdiff` is its derivative."""

from typing import Any

import sympy as sp
from sympy.printing.printer import Printer

from .symbols import z


class Special(sp.Function):
    """A real function of the theory."""

    is_real = True

    def plain(self) -> sp.Expr:
        """This function, written with sympy's own functions."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.plain()._eval_evalf(prec)

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """It sorts before a logarithm, as in Φ ln Φ."""
        return 4, 5, cls.__name__


class Phi(Special):
    """The standard normal distribution function Φ(u)."""

    @classmethod
    def eval(cls, at: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(at)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(*self.args)

    def plain(self) -> sp.Expr:
        return (1 + sp.erf(self.args[0] / sp.sqrt(2))) / 2


class phi(Special):
    """The standard normal density φ(u)."""

    @classmethod
    def eval(cls, at: sp.Expr) -> sp.Expr | None:
        if at == 0:
            return 1 / sp.sqrt(2 * sp.pi)
        return cls(-at) if at.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self

    def plain(self) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


class Hazard(Special):
    """φ(u)/Φ(u), kept whole because both vanish as u → −∞."""

    is_positive = True

    def plain(self) -> sp.Expr:
        return phi(*self.args) / Phi(*self.args)


class LogPhi(Special):
    """ln Φ(u)."""

    def plain(self) -> sp.Expr:
        return sp.log(Phi(*self.args))


class Mass(Special):
    """Φ(b) − Φ(a), kept whole so that it keeps its digits in both tails."""

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        if a == -sp.oo:
            return Phi(b)
        return Phi(-a) if b == sp.oo else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(self.args[1]) if argindex == 2 else -phi(self.args[0])

    def plain(self) -> sp.Expr:
        a, b = (sp.erf(end / sp.sqrt(2)) for end in self.args)
        return (b - a) / 2


class Odds(Special):
    """eᵘ as one weight in a mixture, whose shares change near u = 0."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self

    def plain(self) -> sp.Expr:
        return sp.exp(self.args[0])


class Sigmoid(Special):
    """1/(1 + e⁻ᵘ), kept whole so that it cannot overflow."""

    is_positive = True

    @classmethod
    def eval(cls, at: sp.Expr) -> sp.Expr | None:
        return sp.S.Half if at == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Sigmoid(-self.args[0])

    def plain(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))


class Softplus(Special):
    """ln(1 + eᵘ)."""

    @classmethod
    def eval(cls, at: sp.Expr) -> sp.Expr | None:
        return sp.log(2) if at == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Sigmoid(*self.args)

    def plain(self) -> sp.Expr:
        return sp.log(1 + sp.exp(self.args[0]))


class LogCosh(Special):
    """ln cosh u."""

    @classmethod
    def eval(cls, at: sp.Expr) -> sp.Expr | None:
        if at == 0:
            return sp.S.Zero
        return cls(-at) if at.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.tanh(*self.args)

    def plain(self) -> sp.Expr:
        return sp.log(sp.cosh(self.args[0]))


class Round(Special):
    """The nearest integer; a half goes to the even one."""

    is_integer = True

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        if u.is_number:
            return cls(u, evaluate=False).plain()
        if u.is_integer:
            return u
        return -cls(-u) if u.could_extract_minus_sign() else None

    def plain(self) -> sp.Expr:
        return sp.ceiling((2 * self.args[0] - 1) / 4) + sp.floor((2 * self.args[0] + 1) / 4)


STAIRS = (sp.floor, sp.ceiling, Round)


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

    def _hashable_content(self) -> tuple[str, sp.Rational]:
        return self.name, self.value

    __getnewargs__ = _hashable_content  # what pickle passes to `__new__`

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return self.value._eval_evalf(prec)

    def _sympystr(self, printer: Printer) -> str:
        return f"({self.value})"

    def _latex(self, printer: Printer) -> str:
        return printer._print(sp.Symbol(self.name))

    def plain(self) -> sp.Expr:
        return self.value


class Computed(sp.Expr):
    """A function that has an algorithm of its own, in any arithmetic and for arrays of its `inputs`."""

    is_commutative = is_real = True
    suits_balls = False  # whether the algorithm also runs on Arb's balls

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        return self.args

    def evaluate(self, ar: Any, *values: Any) -> Any:
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> None:
        return None


class Transform(sp.Function):
    """A transform of the spectrum μ. Transform(n, s) is its n-th derivative at s."""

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
    """Λ(s) = ∫ ln(1 + z/s) dμ."""

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return -A(0, self.args[1]) / self.args[1]


class Average(sp.Function):
    """Average(j, k, s, i) is ∫ zʲ/(z + s)ᵏ dμᵢ, for the i-th measure that is given by nodes and weights.

    With j = k = 0 it is ∫ ln(1 + z/s) dμᵢ.
    """

    is_real = True

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        j, k, at, index = self.args
        return -k * Average(j, k + 1, at, index) if j else -Average(1, 1, at, index) / at

    def integrand(self) -> sp.Expr:
        j, k, at, _ = self.args
        return z**j / (z + at) ** k if j else sp.log(1 + z / at)

    def plain(self) -> sp.Expr:
        return sp.Integral(self.integrand() * sp.Function(f"mu_{self.args[3]}")(z), (z, 0, sp.oo))


def guarded(e: sp.Expr) -> sp.Expr:
    """`e` with Φ, ln(1 + eᵘ) and ln cosh u as single nodes, which keep their digits at large |u|."""

    def logarithm(inside: sp.Expr) -> sp.Expr:
        scale, core = inside.as_coeff_Mul()
        if isinstance(core, sp.cosh):
            return sp.log(scale) + LogCosh(*core.args)
        scale, core = (inside - 1).as_coeff_Mul()
        if isinstance(core, sp.exp) and scale > 0:
            return Softplus(core.args[0] + sp.log(scale))
        return sp.log(inside)

    def with_Phi(*terms: sp.Expr) -> sp.Expr:  # h ± h erf(u) = 2h Φ(±√2 u)
        height, rest = sp.Add(*terms).as_coeff_Add()
        scale, core = rest.as_coeff_Mul()
        if isinstance(core, sp.erf) and abs(scale) == abs(height):
            return 2 * height * Phi(scale / height * sp.sqrt(2) * core.args[0])
        return height + rest

    e = e.replace(sp.erfc, lambda at: 2 * Phi(-sp.sqrt(2) * at))
    return e.replace(sp.Add, with_Phi).replace(sp.log, logarithm)


def factorised(e: sp.Expr) -> sp.Expr:
    """sympy's `factor`, with exponentials such as exp(2.7u) kept whole.

    sympy would take exp(2.7u) for the 27th power of exp(u/10), and factoring at such degrees can take hours.

    >>> factorised(z * sp.exp(-((z - 100) ** 2)) + z)
    z*(1 + exp(-(z - 100)**2))
    """

    def is_steep(power: sp.Expr) -> bool:
        return any(abs(rate.p) * rate.q > 20 for rate in sp.expand(power.exp).atoms(sp.Rational))

    whole = {power: sp.Dummy(positive=True) for power in sp.ordered(e.atoms(sp.exp)) if is_steep(power)}
    return sp.factor(e.xreplace(whole)).xreplace({name: power for power, name in whole.items()})


def smooth_part(derivative: sp.Expr) -> sp.Expr:
    """A derivative as it is between the jumps of the function, where a step or a staircase has the slope 0.

    >>> smooth_part((z * sp.floor(z + 1) + sp.sign(z - 1)).diff(z))
    floor(z) + 1
    """

    def is_of_a_jump(e: sp.Basic) -> bool:
        jumps = (*STAIRS, sp.sign)
        return isinstance(e, sp.DiracDelta) or (isinstance(e, sp.Derivative) and isinstance(e.expr, jumps))

    flat = derivative.replace(is_of_a_jump, lambda _: sp.S.Zero)
    return flat.replace(lambda e: isinstance(e, sp.Subs) and e.expr == 0, lambda _: sp.S.Zero)


def plain(expression: sp.Basic) -> sp.Basic:
    """`expression` with sympy's own functions only."""
    return sp.bottom_up(expression, lambda e: e.plain() if hasattr(e, "plain") else e, atoms=True)


def outermost(e: sp.Basic, kinds: type | tuple[type, ...]) -> list[sp.Basic]:
    """The nodes of these kinds in `e` that lie inside no other such node."""
    return [e] if isinstance(e, kinds) else [node for arg in e.args for node in outermost(arg, kinds)]
