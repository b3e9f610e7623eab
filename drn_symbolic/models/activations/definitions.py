"""An activation's coefficients, and its correlation C, as named quantities of one layer."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import sympy as sp

from ...numerics.scope import Scope
from ...symbolic import symbols
from ...symbolic.functions import ImErfc, ReErfc
from ...symbolic.gaussian.expectation import expectation
from ...symbolic.integrals import Correlation, is_closed
from ...symbolic.printing import text
from ...symbolic.symbols import c, indexed, r, x
from .sigma import Sigma


class Kappas(NamedTuple):
    """The coefficients at one variance: exact values, or their names in a scope."""

    kappa0: sp.Expr
    kappa1: sp.Expr
    kappa_star: sp.Expr

    def power(self, variance: sp.Expr, center: bool = False) -> sp.Expr:
        """E σ² = κ₀² + rκ₁² + κ_*² at r = `variance`. Centring takes κ₀² off."""
        return (0 if center else self.kappa0**2) + variance * self.kappa1**2 + self.kappa_star**2


KAPPAS = Kappas(symbols.kappa0, symbols.kappa1, symbols.kappa_star)  # as they stand in templates


def layer_symbols(prefix: str, index: int | str) -> Callable[[str], sp.Symbol]:
    """A function that names a quantity of one layer: "r" becomes the symbol {prefix}r_{index}."""
    return lambda stem: indexed(prefix + stem, index)


def define_kappas(scope: Scope, sigma: Sigma, variance: sp.Expr, name: Callable[[str], sp.Symbol]) -> Kappas:
    """Define κ₀, κ₁ and κ_* at r = `variance`, under the symbols that `name` makes, if E σ² is finite."""
    if sigma.positive:
        needs = " and ".join(text(condition) for condition in sigma.conditions)
        where = f"{text(sigma.f)} at r = {text(variance)}"
        complaint = f"E σ² diverges for {where}: it needs {needs}. Lower the variance."
        scope.require(sigma.positive, {r: variance}, complaint)
    needed = dict(zip((symbols.kappa0, symbols.kappa1, symbols.E_sigma2), sigma.kappas, strict=True))
    if is_closed(needed[symbols.E_sigma2]):
        del needed[symbols.E_sigma2]  # κ_* has it written out
    values = scope.define_all({name(stem.name): f for stem, f in needed.items()}, {r: variance})
    arguments = {r: variance, **dict(zip(needed, values, strict=True))}
    return Kappas(values[0], values[1], scope.define(name("kappa_star"), sigma.kappa_star, arguments))


@functools.lru_cache(maxsize=256)
def correlation(sigma: Sigma, order: int) -> sp.Expr:
    """∂ⁿC/∂cⁿ for 0 < c < r, where C(r, c) = E σ(x)σ(x′).

    With g(u) = E σ(u + √(r − c) ξ) it is E g⁽ⁿ⁾(√c η)², and the rules are tried on both means.

    >>> correlation(Sigma(sp.Max(x, 0)), 1)
    asin(c_l/r)/(2*pi) + 1/4
    """
    u, v = sp.Dummy("u", real=True), sp.Dummy("v", positive=True)
    mean = expectation(sigma.f, v, mean=u, facts=sigma.facts)
    if mean.obstacle or mean.formula.has(sp.Piecewise, ReErfc, ImErfc):
        return Correlation(sigma.f, r, c, sp.Integer(order))
    g = mean.formula.diff(u, order).xreplace({u: x})
    result = expectation(g, c, power=2, facts=sigma.facts)
    return result.formula.xreplace({v: r - c})
