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
from ...symbolic.symbols import c, r, x
from .sigma import Sigma


class Kappas(NamedTuple):
    """The coefficients at one variance: exact values, or their names in a scope."""

    kappa0: sp.Expr
    kappa1: sp.Expr
    kappa_star: sp.Expr


def require_finite(scope: Scope, sigma: Sigma, variance: sp.Expr) -> None:
    """Make the scope refuse a variance at which E σ² diverges."""
    if sigma.positive:
        needs = " and ".join(text(condition) for condition in sigma.conditions)
        where = f"{text(sigma.f)} at r = {text(variance)}"
        complaint = f"E σ² diverges for {where}: it needs {needs}. Lower the variance."
        scope.require(sigma.positive, {r: variance}, complaint)


def define_kappas(scope: Scope, sigma: Sigma, variance: sp.Expr, name: Callable[[str], sp.Symbol]) -> Kappas:
    """Define κ₀, κ₁ and κ_* at r = `variance`, under the symbols that `name` makes."""
    require_finite(scope, sigma, variance)
    stems = (symbols.kappa0, symbols.kappa1, symbols.E_sigma2)
    needed = [
        (stem, f) for stem, f in zip(stems, sigma.kappas, strict=True) if stem != stems[2] or not is_closed(f)
    ]
    values = scope.define_all({name(stem.name): f for stem, f in needed}, {r: variance})
    arguments = {r: variance, **dict(zip(stems, values, strict=False))}
    return Kappas(values[0], values[1], scope.define(name("kappa_star"), _root(sigma), arguments))


@functools.lru_cache(maxsize=256)
def _root(sigma: Sigma) -> sp.Expr:
    return sigma.kappa_star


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
