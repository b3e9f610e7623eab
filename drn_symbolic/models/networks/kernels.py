"""Infinite width: the NNGP kernel and the neural tangent kernel of two inputs of correlation t.

The overlap P and the tangent kernel Θ go through the blocks from P = t m₁ and Θ = 0. Then NNGP = Δ_a P and
NTK = Δ_a (P + Θ).
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.gaussian.expectation import expectation
from ...symbolic.gaussian.parity import degree, symmetrised
from ...symbolic.gaussian.tidy import collected
from ...symbolic.integrals import Correlation, is_closed
from ...symbolic.symbols import ONE, ZERO, c, indexed, kappa0, kappa1, m_1, r, x
from ..activations.definitions import KAPPAS, correlation
from ..activations.sigma import Sigma
from ..activations.slopes import steepness
from ..blocks.moments import Layer, Namer, Unit, namers
from ..blocks.operations import (
    INPUT,
    Activated,
    Block,
    Centred,
    Dense,
    Fixed,
    Normalised,
    Product,
    Sum,
    parts,
)
from .series import taylor_series
from .student import Student
from .target import Target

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
        of_odd_part = _positive(Sigma(symmetrised(sigma.f, 1) / 2, sigma.facts))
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


def _pair(unit: Unit, covariance: sp.Expr, side: int, t: sp.Expr) -> Pair:
    """C and χ of one activation. `side` is ±1 if the covariance is exactly ±r, and else 0."""
    sigma = unit.sigma
    if covariance == 0 or unit.kappas.kappa_star == 0:
        return kappa0**2 + c * kappa1**2, kappa1**2
    if side > 0:
        return KAPPAS.power(r), steepness(sigma)
    if side < 0:
        product = expectation(sigma.f * sigma.f.xreplace({x: -x}), r, facts=sigma.facts).formula
        return product, sp.nan if steepness(sigma) == sp.oo else steepness(sigma, -1)
    if t.free_symbols:
        return _symbolic(sigma)
    return _positive(sigma) if t >= 0 else _either_sign(sigma)


class _Overlap(NamedTuple):
    """P and Θ. `side` is 1 if the two inputs have equal units, −1 if those are opposite about their mean."""

    P: sp.Expr
    Theta: sp.Expr
    side: int


class _Rules:
    """The rules of one layer, at the correlation t. A jump makes Θ infinite at t = 1, and else undefined."""

    def __init__(
        self, scope: Scope, layer: Layer, before: _Overlap, t: sp.Expr, names: dict[Block, Namer]
    ) -> None:
        self._scope, self._layer, self._t, self._names = scope, layer, t, names
        self.found: dict[Block, _Overlap] = {INPUT: before}

    def _sum(self, *products: tuple[sp.Expr, sp.Expr]) -> sp.Expr:
        """Σ ab, in which a factor may be infinite or undefined."""
        kept = [pair for pair in products if 0 not in pair]
        if any(e in (sp.oo, sp.nan) for pair in kept for e in pair):
            return sp.oo if self._t == 1 else sp.nan
        return sp.Add(*(a * b for a, b in kept))

    def _sign(self, block: Block) -> int:
        """1 if the two inputs have equal units, −1 if they have opposite ones, and else 0."""
        side = self.found[block].side
        return side if side > 0 or self._layer.moments[block].M == 0 else 0

    def __call__(self, block: Block) -> _Overlap:
        found, moments = self.found, self._layer.moments
        match block:
            case Fixed(value):
                return _Overlap(value**2, ZERO, 1)
            case Dense(inner, weight, bias):
                overlap, side = weight * found[inner].P + bias, self._sign(inner)
                theta = self._sum((ONE, overlap), (weight, found[inner].Theta))
                return _Overlap(overlap, theta, side if side > 0 or bias == 0 else 0)
            case Activated():
                return self._activated(block)
            case Sum():
                g, h = found[block.g], found[block.h]
                side = h.side if isinstance(block.g, Fixed) or g.side == h.side else 0
                overlap = g.P + h.P + 2 * moments[block.g].M * moments[block.h].M
                return _Overlap(overlap, self._sum((ONE, g.Theta), (ONE, h.Theta)), side)
            case Product():
                g, h = found[block.g], found[block.h]
                side = h.side if isinstance(block.g, Fixed) else self._sign(block.g) * self._sign(block.h)
                return _Overlap(g.P * h.P, self._sum((g.Theta, h.P), (g.P, h.Theta)), side)
            case Centred(inner):
                return found[inner]._replace(P=found[inner].P - moments[inner].M ** 2)
            case Normalised(inner):
                h, scale = found[inner], 1 / moments[inner].Q
                return _Overlap(h.P * scale, self._sum((scale, h.Theta)), h.side)
        return found[block]

    def _activated(self, block: Activated) -> _Overlap:
        scope, name, unit, h = self._scope, self._names[block], self._layer.units[block], self.found[block.h]
        covariance = h.P if h.P.is_Atom else scope.name(name("c"), h.P)
        at = dict(zip(KAPPAS, unit.kappas, strict=True)) | {r: unit.r, c: covariance, _signed: covariance}
        product, chi = _pair(unit, covariance, h.side, self._t)
        if chi in (sp.oo, sp.nan):
            product = scope.define(name("C"), product, at)
        else:
            product, chi = scope.define_all({name("C"): product, name("chi"): chi}, at)
        is_equal = h.side > 0 or unit.kappas[1:] == (0, 0) or (h.side < 0 and degree(unit.sigma.f, 1) == -1)
        is_opposite = h.side < 0 and degree(unit.sigma.f, 0) in (-1, 0)
        return _Overlap(product, self._sum((chi, h.Theta)), 1 if is_equal else -int(is_opposite))


def coefficients_of(scope: Scope, target: Target) -> Scope:
    """The definitions that the kernels rest on: those that do not depend on the correlation."""
    return scope.only([target.constants[m_1], *coefficients(target)])


def coefficients(target: Target) -> list[sp.Expr]:
    """The variances, the κ and the means of every layer."""
    units = (e for layer in target.layers for unit in layer.units.values() for e in (unit.r, *unit.kappas))
    return [
        *units,
        *(e for layer in target.layers for moments in layer.moments.values() for e in moments[:2]),
    ]


def _overlap(scope: Scope, layers: Sequence[Layer], mean: sp.Expr, t: sp.Expr, prefix: str = "") -> _Overlap:
    """P and Θ after the last layer, for inputs of the mean square `mean` and the correlation t."""
    state = _Overlap(t * mean, ZERO, int(t) if t in (1, -1) else 0)
    for index, layer in enumerate(layers, 1):
        rules = _Rules(scope, layer, state, t, namers(layer.block, prefix, index))
        for block in dict.fromkeys(parts(layer.block)):
            rules.found[block] = rules(block)
        *values, side = rules.found[layer.block]
        names = (indexed(prefix + stem, index) for stem in ("P", "Theta"))
        P, Theta = (e if e.is_Atom else scope.name(v, e) for v, e in zip(names, values, strict=True))
        state = _Overlap(P, Theta, side)
    return state


def define_kernels(scope: Scope, target: Target, t: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Both kernels, at a number t or at a symbol. At t = ±1 a jump makes the NTK ∞, or NaN for undefined."""
    overlap, theta, _ = _overlap(scope, target.layers, target.constants[m_1], t)
    nngp = scope.define(NNGP, target.readout_variance * overlap)
    if theta in (sp.oo, sp.nan):
        return nngp, theta
    return nngp, scope.define(NTK, target.readout_variance * (overlap + theta))


def tangent(scope: Scope, student: Student, mean: sp.Expr) -> Student:
    """The one layer whose kernel has the linear term of the student's NTK, and the rest of it at t = 1."""
    if not student.layers or not student.is_wide:
        raise InputError("--kernel ntk needs a --student whose --widths are all inf.")
    overlap, theta, _ = _overlap(scope, student.network, mean, ONE, "student_equal_")
    if theta == sp.oo:
        raise InputError(
            "The student's NTK is infinite, since E σ′² is: its activation has a jump or a sharp cusp. Use "
            "--kernel nngp, or a continuous --student."
        )
    constant, linear = taylor_series(scope, student.network, mean, 1, "student_ntk_", is_tangent=True)
    rest = ZERO if student.floor == 0 else overlap + theta - constant - linear
    gain, floor = (
        scope.define(sp.Symbol(v, real=True), e)
        for v, e in (("student_gain", linear / mean), ("student_floor", rest))
    )
    return replace(student, layers=(replace(student.layers[0], gain=gain, floor=floor),))
