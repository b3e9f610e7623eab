"""The operations from which a block is built. The paper's layer is `Activated(σ, Dense(INPUT, Δ, Δ_b))`.

Two `Dense` objects are two matrices, even if they are equal. One object in two places is one matrix.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import sympy as sp

from ..activations.sigma import Sigma


@dataclass(frozen=True)
class Input:
    """x, the units of the layer before."""


@dataclass(frozen=True)
class Fixed:
    value: sp.Expr


@dataclass(frozen=True)
class Dense:
    """Wh/√k + b, with normal entries of the variances `weight` and `bias`."""

    h: "Block"
    weight: sp.Expr
    bias: sp.Expr


@dataclass(frozen=True)
class Activated:
    """σ(h), for a Gaussian field h."""

    sigma: Sigma
    h: "Block"


@dataclass(frozen=True)
class Sum:
    """g + h, whose sides are independent unit by unit."""

    g: "Block"
    h: "Block"


@dataclass(frozen=True)
class Product:
    """g·h, whose sides are independent unit by unit."""

    g: "Block"
    h: "Block"


@dataclass(frozen=True)
class Centred:
    """h less the mean of its units: each sample's own in a layer_norm, or that of all samples in --center."""

    h: "Block"
    is_per_sample: bool = True


@dataclass(frozen=True)
class Normalised:
    """h over the root of its units' mean square."""

    h: "Block"
    is_per_sample: bool = True


Block: TypeAlias = Input | Fixed | Dense | Activated | Sum | Product | Centred | Normalised
INPUT = Input()


def operands(block: Block) -> list[Block]:
    """The blocks that an operation acts on."""
    return [getattr(block, name) for name in "gh" if hasattr(block, name)]


def parts(block: Block) -> Iterator[Block]:
    """Every operation of a block, each after its operands."""
    for operand in operands(block):
        yield from parts(operand)
    yield block


def has_skip(block: Block) -> bool:
    """Whether x stands in the block outside every dense."""
    return block == INPUT or (not isinstance(block, Dense) and any(map(has_skip, operands(block))))


def is_gaussian(block: Block) -> bool:
    """Whether the block is a dense, or a sum of multiples of them."""
    match block:
        case Product(Fixed(), h) | Centred(h) | Normalised(h):
            return is_gaussian(h)
        case Sum(g, h):
            return is_gaussian(g) and is_gaussian(h)
    return isinstance(block, Dense)


def layer_of(sigma: Sigma, weight: sp.Expr = sp.S.One, bias: sp.Expr = sp.S.Zero) -> Block:
    """The layer σ(dense(x)); or f(dense(x))·dense(x), for an activation that is gated by f."""
    unit = Activated(replace(sigma, is_gated=False), Dense(INPUT, weight, bias))
    return Product(unit, Dense(INPUT, weight, bias)) if sigma.is_gated else unit


def adjusted(block: Block, center: bool, normalize: bool) -> Block:
    """The block under --center and --normalize."""
    block = Centred(block, is_per_sample=False) if center else block
    return Normalised(block, is_per_sample=False) if normalize else block


def unadjusted(block: Block) -> Block:
    """The block without what --center and --normalize have added."""
    while isinstance(block, Centred | Normalised) and not block.is_per_sample:
        block = block.h
    return block
