"""Formulas on Arb's complex balls.

Asked to be `analytic`, a function gives NaN on a ball that meets a kink or a branch cut, as `acb.integral`
requires. Outside of integrals it is always asked, so a finite result also shows that the formula is smooth.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import sympy as sp
from flint import acb, arb

from ..errors import InputError, PrecisionError
from ..notation.functions import Computed
from ..notation.printing import text
from ..numerics.arithmetic import Arithmetic
from ..numerics.lambdify import Compiled, compiled
from ..numerics.namespaces import completed
from ..numerics.steps import is_nested

Ball: TypeAlias = Any  # an arb, or an acb
Values: TypeAlias = dict[sp.Symbol, Ball]
NAN = acb("nan")
_MEROMORPHIC = "exp expm1 sin cos tan sinh cosh tanh sech erf erfc erfi gamma digamma"


class NoProof(PrecisionError):
    """Some step cannot be proved. With `is_final`, more precision would not help."""

    def __init__(self, step: str, is_final: bool = True) -> None:
        super().__init__(f"There is no proof: {step}. Leave out --prove for digits with an error estimate.")
        self.is_final = is_final


def _cut(name: str, is_clear: Callable[[Ball], bool], analytic: bool) -> Callable[[Ball], Ball]:
    f = getattr(acb, name)
    return lambda z: f(acb(z)) if not analytic or is_clear(acb(z)) else NAN


@functools.cache
def arithmetic(analytic: bool) -> Arithmetic:
    """The functions of `compiled`, for balls."""

    def flagged(name: str) -> Callable[..., Ball]:
        return lambda z, *others: getattr(acb(z), name)(*map(acb, others), analytic=analytic)

    def power(z: Ball, p: Ball) -> Ball:
        z, p = acb(z), acb(p)
        if not analytic and z.contains(0) and p.real > 0 and p.imag.is_zero():
            size = arb(0, 1) * (z.abs_upper() ** p.real)
            return acb(size, size)
        return z.pow(p, analytic=analytic)

    def softplus(z: Ball) -> Ball:
        return z + log(1 + (-z).exp()) if z.real.mid() > 0 else log(1 + z.exp())

    log, own = flagged("log"), {"abs": "abs", "sign": "sgn", "floor": "floor", "ceil": "ceil"}
    functions: dict[str, Any] = {name: _cut(name, bool, False) for name in _MEROMORPHIC.split()}
    functions |= {name: flagged(f"real_{theirs}") for name, theirs in own.items()}
    for names, is_clear in (
        ("asin acos atanh", lambda z: abs(z.real) < 1 or not z.imag.contains(0)),
        ("atan asinh", lambda z: abs(z.imag) < 1 or not z.real.contains(0)),
        ("acosh", lambda z: z.real > 1 or not z.imag.contains(0)),
    ):
        functions |= {name: _cut(name, is_clear, analytic) for name in names.split()}
    functions |= {
        "number": acb,
        "pi": acb.pi,
        "log": log,
        "sqrt": flagged("sqrt"),
        "power": power,
        "Sigmoid": lambda z: 1 / (1 + (-z).exp()) if z.real.mid() > 0 else (e := z.exp()) / (1 + e),
        "Softplus": softplus,
        "LogCosh": lambda z: softplus(2 * z) - z - acb(2).log(),
        "Max": lambda *values: functools.reduce(flagged("real_max"), values),
        "Min": lambda *values: functools.reduce(flagged("real_min"), values),
        "Heaviside": lambda z, at_zero: (s := functions["sign"](z)) * (s + 1) / 2 + (1 - s * s) * at_zero,
        # These three stand only outside of integrals, where every ball is real.
        "atan2": lambda y, x: (
            acb(arb.atan2(acb(y).real, acb(x).real)) if acb(x).real > 0 or not acb(y).contains(0) else NAN
        ),
        "ReErfc": lambda a, b: acb(acb(acb(a).real, acb(b).real).erfc().real),
        "ImErfc": lambda a, b: acb(acb(acb(a).real, acb(b).real).erfc().imag),
    }
    return Arithmetic(f"balls, {analytic}", completed(functions), 0)


def _indicator(condition: sp.Basic) -> sp.Expr:
    if isinstance(condition, sp.And):
        return sp.Mul(*map(_indicator, condition.args))
    if isinstance(condition, sp.Or):
        return 1 - sp.Mul(*(1 - _indicator(part) for part in condition.args))
    if hasattr(condition, "gts"):
        return sp.Heaviside(condition.gts - condition.lts)
    if condition == sp.true:
        return sp.S.One
    raise NoProof(f"the condition {text(condition)} cannot be decided on a ball")


def with_steps(e: sp.Basic) -> sp.Basic:
    """`e` with each choice as a sum over steps, since a ball may lie on both sides of a comparison."""

    def summed(*cases: sp.Tuple) -> sp.Expr:
        total = sp.S.Zero
        for value, condition in reversed(cases):
            total = _indicator(condition) * value + (1 - _indicator(condition)) * total
        return total

    return e.replace(sp.Piecewise, summed)


@functools.lru_cache(maxsize=512)
def function(symbols: tuple[sp.Symbol, ...], expressions: tuple[sp.Expr, ...]) -> Compiled:
    """Formulas with no integral, as a function of balls."""
    whole = with_steps(sp.Tuple(*expressions))
    for node in whole.atoms(Computed):
        raise NoProof(f"{type(node).__name__} has no enclosure")
    if any(map(is_nested, whole)):
        raise NoProof("one jump or kink stands inside the argument of another jump")
    try:
        return compiled(symbols, whole.args)
    except InputError:
        raise NoProof(
            "a formula holds a function that has no enclosure, or the derivative of a jump"
        ) from None


def real(ball: Ball, what: str) -> Ball:
    """The real ball of a value that must be finite and real."""
    ball = acb(ball)
    if not (ball.is_finite() and ball.imag.contains(0)):
        raise NoProof(f"{what} has no finite enclosure; there may be a pole or a kink", is_final=False)
    return ball.real
