"""The overlap P and the tangent kernel Θ of two inputs, as power series in their correlation t."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from ...numerics.scope import Scope
from ...symbolic.symbols import ZERO, c, indexed, r
from ..activations.definitions import correlation
from ..blocks.moments import Layer, Namer, Unit, namers
from ..blocks.operations import INPUT, Activated, Block, Centred, Dense, Normalised, Product, Sum, parts

Terms = list[sp.Expr]  # the coefficients of 1, t, t², …


class Taylor(NamedTuple):
    P: Terms
    Theta: Terms


def _times(a: Terms, b: Terms) -> Terms:
    return [sp.Add(*(a[k] * b[i - k] for k in range(i + 1))) for i in range(len(a))]


def _plus(*each: Terms) -> Terms:
    return list(map(sp.Add, *each))


def _affine(factor: sp.Expr, a: Terms, constant: sp.Expr = ZERO) -> Terms:
    return [factor * a[0] + constant, *(factor * e for e in a[1:])]


def _composed(outer: Terms, inner: Terms) -> Terms:
    """Σₙ outer[n]·(inner − inner[0])ⁿ, by Horner's rule."""
    total = [ZERO] * len(inner)
    for coefficient in reversed(outer):
        total = _affine(sp.S.One, list(map(sp.expand_mul, _times(total, [ZERO, *inner[1:]]))), coefficient)
    return total


def _slopes(scope: Scope, unit: Unit, name: Namer, count: int) -> Terms:
    """The Taylor coefficients ∂ⁿC/∂cⁿ/n! of an activation, from n = 1. At c = 0 they are hₙ²/rⁿ."""
    orders, sigma = range(1, count + 1), unit.sigma
    if unit.chi is None:
        return [ZERO] * count
    formulas = {
        name(f"C_{n}"): sigma.hermite(n) ** 2 / r**n
        if unit.c == 0
        else correlation(sigma, n) / sp.factorial(n)
        for n in orders
    }
    return scope.define_all(formulas, {r: unit.r, c: unit.c})


def _through(
    scope: Scope, layer: Layer, before: Taylor, names: dict[Block, Namer], is_tangent: bool
) -> Taylor:
    found: dict[Block, Taylor] = {INPUT: before}
    moments, order = layer.moments, len(before.P) - 1
    nothing = [ZERO] * (order + 1)

    def rule(block: Block) -> Taylor:
        match block:
            case Dense(inner, weight, bias):
                overlap = _affine(weight, found[inner].P, bias)
                return Taylor(
                    overlap, _plus(overlap, _affine(weight, found[inner].Theta)) if is_tangent else nothing
                )
            case Activated(_, inner):
                h, count = found[inner], order + (is_tangent and found[inner].Theta[0] != 0)
                slopes = _slopes(scope, layer.units[block], names[block], count)
                chi = _composed([n * e for n, e in enumerate(slopes, 1)], h.P)
                return Taylor(_composed([moments[block].P, *slopes[:order]], h.P), _times(chi, h.Theta))
            case Sum():
                g, h = found[block.g], found[block.h]
                return Taylor([moments[block].P, *_plus(g.P, h.P)[1:]], _plus(g.Theta, h.Theta))
            case Product():
                g, h = found[block.g], found[block.h]
                return Taylor(_times(g.P, h.P), _plus(_times(g.Theta, h.P), _times(g.P, h.Theta)))
            case Centred(inner):
                return Taylor([moments[block].P, *found[inner].P[1:]], found[inner].Theta)
            case Normalised(inner):
                return Taylor(*(_affine(1 / moments[inner].Q, terms) for terms in found[inner]))
        return found.get(block, Taylor([moments[block].P, *nothing[1:]], nothing))  # x, or a constant

    for block in dict.fromkeys(parts(layer.block)):
        found[block] = rule(block)
    return found[layer.block]


def taylor_series(
    scope: Scope, layers: Sequence[Layer], m_1: sp.Expr, order: int, prefix: str, is_tangent: bool = False
) -> Terms:
    """The Taylor coefficients up to t^order of the last layer's P, or of P + Θ if it `is_tangent`."""
    series = Taylor([ZERO, m_1, *[ZERO] * (order - 1)], [ZERO] * (order + 1))
    for index, layer in enumerate(layers, 1):
        after = _through(scope, layer, series, namers(layer.block, f"{prefix}taylor_", index), is_tangent)
        stems = (f"{prefix}taylor_{stem}" for stem in ("a" if prefix else "b", "Theta"))
        series = Taylor(
            *(
                [scope.name(indexed(f"{stem}_{n}", index), e) for n, e in enumerate(terms)]
                for stem, terms in zip(stems, after, strict=True)
            )
        )
    return _plus(*series)
