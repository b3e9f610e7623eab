"""Infinite width: the NNGP kernel and the neural tangent kernel of two inputs of correlation t.

The layers' recursion runs from P₀ = t m₁. Then NNGP = Δ_a P_L and NTK = Δ_a (P_L + χ_L Θ_L), where
Θ₁ = c₁ and Θ_{l+1} = c_{l+1} + Δ_{l+1} χ_l Θ_l.
"""

import functools
from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.gaussian.expectation import expectation
from ...symbolic.gaussian.parity import degree
from ...symbolic.gaussian.tidy import collected
from ...symbolic.integrals import Correlation, is_closed
from ...symbolic.printing import text
from ...symbolic.symbols import ZERO, c, indexed, kappa0, kappa1, m_1, r, x
from ..activations.definitions import KAPPAS, correlation
from ..activations.sigma import Sigma
from ..activations.slopes import steepness
from .student import Student
from .target import Layer, Target

NNGP, NTK = sp.symbols("K_NNGP K_NTK", real=True)
_signed = sp.Symbol("_covariance", real=True)
Pair = tuple[sp.Expr, sp.Expr]  # C and χ, in r, κ and the covariance


def _positive(sigma: Sigma) -> Pair:
    """C and χ for a covariance c > 0."""
    return correlation(sigma, 0), correlation(sigma, 1)


@functools.lru_cache(maxsize=64)
def _either_sign(sigma: Sigma) -> Pair:
    """C and χ for a covariance of either sign, by C(−c) = C(c) − 2C_odd(c) with the odd part of σ."""
    whole, (even, odd) = _positive(sigma), (degree(sigma.f, parity) for parity in (0, 1))
    if odd in (-1, 1):
        of_odd_part = kappa1**2 * c, kappa1**2
    elif even in (-1, 0):
        of_odd_part = whole[0] - kappa0**2, whole[1]
    else:
        of_odd_part = _positive(Sigma((sigma.f - sigma.f.xreplace({x: -x})) / 2, sigma.facts))
    mirrored = whole[0] - 2 * of_odd_part[0], 2 * of_odd_part[1] - whole[1]
    first, second = (
        sp.Piecewise((above.xreplace({c: _signed}), _signed > 0), (below.xreplace({c: -_signed}), True))
        for above, below in zip(whole, mirrored, strict=True)
    )
    return first, second


def _symbolic(sigma: Sigma) -> Pair:
    """C and χ for a symbolic covariance. C is analytic, so a formula with no root of c holds below 0."""

    def continued(order: int) -> sp.Expr:
        formula = correlation(sigma, order)
        roots = (p.base for p in formula.atoms(sp.Pow) if not p.exp.is_Integer)
        is_analytic = is_closed(formula) and all(base.xreplace({c: ZERO}) != 0 for base in roots)
        return collected(formula) if is_analytic else Correlation(sigma.f, r, c, sp.Integer(order))

    return continued(0), continued(1)


def _pair(layer: Layer, covariance: sp.Expr, side: int, t: sp.Expr) -> Pair:
    """C and χ of one layer. `side` is ±1 if the covariance is exactly ±r, and else 0."""
    sigma = layer.sigma
    if covariance == 0 or layer.kappas.kappa_star == 0:
        return kappa0**2 + c * kappa1**2, kappa1**2
    if side > 0:
        return KAPPAS.power(r), steepness(sigma)
    if side < 0:
        product = expectation(sigma.f * sigma.f.xreplace({x: -x}), r, facts=sigma.facts).formula
        return product, sp.nan if steepness(sigma) == sp.oo else steepness(sigma, -1)
    if t.free_symbols:
        return _symbolic(sigma)
    return _positive(sigma) if t >= 0 else _either_sign(sigma)


def _next_side(layer: Layer, side: int, target: Target) -> int:
    """The `side` of the next layer: 1 if the two outputs of this layer are equal, −1 if they are opposite."""
    f = layer.sigma.f
    if side > 0 or layer.kappas[1:] == (0, 0) or (side < 0 and degree(f, 1) == -1):
        return 1
    is_odd = side < 0 and degree(f, 0) in ((-1, 0) if target.center else (-1,))
    return -1 if is_odd and target.bias_variance == 0 else 0


def coefficients_of(scope: Scope, target: Target) -> Scope:
    """The definitions that the kernels rest on: those that do not depend on the correlation."""
    coefficients = (e for layer in target.layers for e in (layer.r, *layer.kappas))
    return scope.only([target.constants[m_1], *coefficients])


def _named(scope: Scope, stem: str, index: int, e: sp.Expr) -> sp.Expr:
    return e if e.is_Atom or (e.is_number and not e.is_finite) else scope.define(indexed(stem, index), e)


def define_kernels(scope: Scope, target: Target, t: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Both kernels, at a number t or at a symbol. At t = ±1 a jump makes the NTK ∞, or NaN for undefined."""
    side = 1 if t == 1 else -1 if t == -1 and target.bias_variance == 0 else 0
    shared, carried = t * target.constants[m_1], ZERO  # P_l, and χ_l Θ_l
    for index, layer in enumerate(target.layers, 1):
        covariance = _named(scope, "c", index, layer.weight_variance * shared + target.bias_variance)
        theta = _named(scope, "Theta", index, covariance + layer.weight_variance * carried)
        at = dict(zip(KAPPAS, layer.kappas, strict=True)) | {r: layer.r, c: covariance, _signed: covariance}
        mean_square = kappa0**2 if target.center else ZERO
        power = KAPPAS.power(r, target.center) if target.normalize else sp.S.One
        product, chi = _pair(layer, covariance, side, t)
        templates = {indexed("P", index): (product - mean_square) / power, indexed("chi", index): chi / power}
        if chi in (sp.oo, sp.nan):
            shared = scope.define(*next(iter(templates.items())), at)
        else:
            shared, chi = scope.define_all(templates, at)
        if chi == 0:
            carried = ZERO
        elif sp.oo in (chi, theta):
            carried = sp.oo if side > 0 and t == 1 else sp.nan
        else:
            carried = chi * theta
        side = _next_side(layer, side, target)
    nngp = scope.define(NNGP, target.readout_variance * shared)
    if carried in (sp.oo, sp.nan):
        return nngp, carried
    return nngp, scope.define(NTK, target.readout_variance * (shared + carried))


def tangent(scope: Scope, student: Student, m_1: sp.Expr) -> Student:
    """The one layer whose kernel has the linear term and the value at t = 1 of the student's NTK.

    For L layers the linear term is (L + 1)Πκ₁². The rest is summed from positive parts, so nothing cancels.
    """
    if not student.layers or not student.is_wide:
        raise InputError("--kernel ntk needs a --student whose --widths are all inf.")
    floor = ZERO  # the NNGP kernel at t = 1, without its linear term
    rest, theta = ZERO, m_1  # the NTK at t = 1: without its linear term, and with it
    for index, layer in enumerate(student.layers, 1):
        if (formula := steepness(layer.sigma) if layer.floor != 0 else layer.gain) == sp.oo:
            raise InputError(
                f"The NTK of {text(layer.sigma.f)} is infinite, since E σ′² is: it has a jump or a sharp "
                "cusp. Use --kernel nngp, or a continuous --student."
            )
        steep = scope.define(indexed("student_chi", index), formula, {r: layer.r})
        floor = layer.floor + layer.gain * floor
        added = (steep - layer.gain) * theta if layer.floor != 0 else ZERO
        rest = scope.define(indexed("student_R", index), floor + layer.gain * rest + added)
        theta = scope.define(indexed("student_Theta", index), layer.power + steep * theta)
    layer = replace(student.layers[0], gain=(len(student.layers) + 1) * student.gain, floor=rest)
    return Student(student.measure, (layer,))
