"""Formulas on Arb's complex balls.

Asked to be `analytic`, a function gives NaN on a ball that meets a kink or a branch cut, as `acb.integral`
requires. Outside of integrals it is always asked, so a finite result also shows that the formula is smooth.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import sympy as sp
from flint import acb, arb

from ..errors import InputError, PrecisionError
from ..symbolic.functions import Computed
from ..symbolic.printing import text
from .arithmetic import Arithmetic
from .lambdify import Compiled, compiled
from .namespaces import Functions, completed, extremes
from .steps import is_nested

Balls: TypeAlias = dict[sp.Symbol, arb]  # a real ball for each symbol
NAN = acb("nan")
# These functions have no branch cut, and Arb gives them no finite value on a ball that holds a pole.
_MEROMORPHIC = "exp expm1 sin cos tan sinh cosh tanh sech erf erfc erfi gamma digamma"
# Each of these functions is analytic on a ball that passes its test.
_CUTS: dict[str, Callable[[acb], bool]] = {
    "asin acos atanh": lambda z: abs(z.real) < 1 or not z.imag.contains(0),  # cut: the real line past ±1
    "atan asinh": lambda z: abs(z.imag) < 1 or not z.real.contains(0),  # the imaginary line past ±i
    "acosh": lambda z: z.real > 1 or not z.imag.contains(0),  # the real line below 1
}


class NoProof(PrecisionError):
    """Some step cannot be proved. With `is_final`, more precision would not help."""

    def __init__(self, step: str, is_final: bool = True) -> None:
        super().__init__(f"There is no proof: {step}. Leave out --prove for digits with an error estimate.")
        self.is_final = is_final


def _far_hazard(z: acb) -> acb | None:
    """φ(z)/Φ(z) on a wide ball in the sector |Im z| < −Re z, where the quotient of two balls would swell.

    There it is −z/(1 + ε) with |ε| ≤ 1/|z|², the first term that the asymptotic series of erfc leaves out.
    """
    if not (z.rad() > 2.0**-10 and z.real < -2 and abs(z.imag) < -z.real):
        return None
    error = arb(0, 1) / z.real.upper() ** 2
    return -z / acb(1 + error, error)


@functools.cache
def arithmetic(analytic: bool) -> Arithmetic:
    """The functions of `compiled`, for balls. log, sqrt and powers leave their cut to Arb's own flag."""

    def method(name: str, is_clear: Callable[[acb], bool] | None = None) -> Callable[[acb], acb]:
        f = getattr(acb, name)
        return lambda z: NAN if analytic and is_clear and not is_clear(acb(z)) else f(acb(z))

    def flagged(name: str) -> Callable[..., acb]:
        return lambda z, *others: getattr(acb(z), name)(*map(acb, others), analytic=analytic)

    def power(z: acb, p: acb) -> acb:
        """Around 0, |zᵖ| ≤ max|z|ᵖ on every branch. That assumes a real p > 0, and is not analytic."""
        z, p = acb(z), acb(p)
        if not analytic and z.contains(0) and p.real > 0 and p.imag.is_zero():
            size = arb(0, 1) * (z.abs_upper() ** p.real)
            return acb(size, size)
        return z.pow(p, analytic=analytic)

    def softplus(z: acb) -> acb:
        """The two forms agree on the real line, so whichever is analytic on a ball continues it."""
        return z + log(1 + (-z).exp()) if z.real.mid() > 0 else log(1 + z.exp())

    def outside_integrals(f: Callable[..., arb | acb]) -> Callable[..., acb]:
        """A function of real balls, which has no continuation to complex ones."""
        return lambda *z: acb(f(*(acb(v).real for v in z))) if all(acb(v).imag.is_zero() for v in z) else NAN

    log, kinked = flagged("log"), {"abs": "abs", "sign": "sgn", "floor": "floor", "ceil": "ceil"}
    functions: Functions = {name: method(name) for name in _MEROMORPHIC.split()}
    functions |= {name: method(name, is_clear) for names, is_clear in _CUTS.items() for name in names.split()}
    functions |= {name: flagged(f"real_{in_arb}") for name, in_arb in kinked.items()}
    functions |= extremes(flagged("real_max"), flagged("real_min"))
    functions |= {
        "number": acb,
        "pi": acb.pi,
        "log": log,
        "sqrt": flagged("sqrt"),
        "power": power,
        "Sigmoid": lambda z: 1 / (1 + (-z).exp()) if z.real.mid() > 0 else (e := z.exp()) / (1 + e),
        "Softplus": softplus,
        "LogCosh": lambda z: softplus(2 * z) - z - acb(2).log(),
        "atan2": outside_integrals(lambda y, x: arb.atan2(y, x) if x > 0 or not y.contains(0) else NAN),
        "ReErfc": outside_integrals(lambda a, b: acb(a, b).erfc().real),
        "ImErfc": outside_integrals(lambda a, b: acb(a, b).erfc().imag),
    }
    direct = completed(functions)

    def hazard(z: acb) -> acb:
        return direct["Hazard"](z) if (far := _far_hazard(z)) is None else far

    def log_phi(z: acb) -> acb:
        """In the sector the hazard is clear of the cut, so this continues ln Φ from the real line."""
        if (far := _far_hazard(z)) is None:
            return direct["LogPhi"](z)
        return -z * z / 2 - log(far * (2 * acb.pi()).sqrt())

    return Arithmetic(f"balls, {analytic}", direct | {"Hazard": hazard, "LogPhi": log_phi}, 0)


def _indicator(condition: sp.Basic) -> sp.Expr:
    """The formula that is 1 where the condition holds, and 0 where it fails."""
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


def real(ball: acb) -> arb:
    """The real ball of a formula's value, which must be finite and real."""
    ball = acb(ball)
    if not (ball.is_finite() and ball.imag.contains(0)):
        raise NoProof("a formula has no finite enclosure; there may be a pole or a kink", is_final=False)
    return ball.real
