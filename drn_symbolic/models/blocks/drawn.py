"""A block on arrays, for simulations: with real matrices, or as the kernel of an infinitely wide layer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from ..activations import empirical
from .operations import (
    INPUT,
    Activated,
    Block,
    Centred,
    Dense,
    Fixed,
    Normalised,
    Product,
    Sum,
    has_skip,
    parts,
)

Value = Callable[[sp.Expr], float]


def drawn(block: Block, x: Array, width: int, value: Value, rng: np.random.Generator) -> Array:
    """The block of the samples in the rows of x, with new matrices. A skip keeps the width of x."""
    width = x.shape[1] if has_skip(block) else width
    found: dict[int, Array] = {}  # by identity, since equal denses are different matrices

    def of(part: Block) -> Array:
        return found[id(part)]

    def rule(part: Block) -> Array:
        match part:
            case Fixed(number):
                return np.full((1, 1), value(number))
            case Dense(inner, weight, bias):
                h = of(inner) if INPUT in parts(inner) else np.full((1, width), of(inner))
                fields = h @ rng.normal(0, math.sqrt(value(weight) / h.shape[1]), (h.shape[1], width))
                return fields + rng.normal(0, math.sqrt(value(bias)), width)
            case Activated(sigma, inner):
                return empirical.apply(sigma, of(inner))
            case Sum(g, h):
                return of(g) + of(h)
            case Product(g, h):
                return of(g) * of(h)
            case Centred(inner, is_per_sample):
                return of(inner) - of(inner).mean(axis=1 if is_per_sample else None, keepdims=True)
            case Normalised(inner, is_per_sample):
                return of(inner) / np.sqrt(
                    (of(inner) ** 2).mean(axis=1 if is_per_sample else None, keepdims=True)
                )
        return x

    for part in parts(block):
        if id(part) not in found:
            found[id(part)] = rule(part)
    return of(block)


class Gram(NamedTuple):
    """Infinitely many units: their overlaps with the first samples, and each sample's power and mean."""

    overlaps: Array
    powers: Array
    means: Array


def gram(block: Block, x: Gram, value: Value) -> Gram:
    """The block of x at infinite width. An activation takes Mehler's series at each sample's variance."""

    def outer(a: Array, b: Array) -> Array:
        return np.outer(a, b[: x.overlaps.shape[1]])

    def rule(part: Block) -> Gram:
        match part:
            case Fixed(number):
                means = np.full(len(x.means), value(number))
                return Gram(outer(means, means), means**2, means)
            case Dense(inner, weight, bias):
                h, w, b = found[inner], value(weight), value(bias)
                return Gram(w * h.overlaps + b, w * h.powers + b, 0 * h.means)
            case Activated(sigma, inner):
                return Gram(*empirical.kernel(sigma, found[inner].overlaps, found[inner].powers))
            case Sum():
                g, h = found[part.g], found[part.h]
                overlaps = g.overlaps + h.overlaps + outer(g.means, h.means) + outer(h.means, g.means)
                return Gram(overlaps, g.powers + h.powers + 2 * g.means * h.means, g.means + h.means)
            case Product(g, h):
                return Gram(*(a * b for a, b in zip(found[g], found[h], strict=True)))
            case Centred(inner, is_per_sample):
                h = found[inner]
                shift = h.means if is_per_sample else np.full(len(h.means), h.means.mean())
                overlaps = h.overlaps - outer(h.means, shift) - outer(shift, h.means - shift)
                return Gram(overlaps, h.powers - shift * (2 * h.means - shift), h.means - shift)
            case Normalised(inner):
                h = found[inner]
                scales = h.powers**-0.5
                return Gram(h.overlaps * outer(scales, scales), h.powers * scales**2, h.means * scales)
        return x

    found: dict[Block, Gram] = {}
    for part in dict.fromkeys(parts(block)):
        found[part] = rule(part)
    return found[block]
