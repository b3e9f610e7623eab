"""The one recursion: how each operation of a block changes the moments of its units.

For two inputs of correlation t the units have the overlap P(t). At t = 0 that is M² + B, its slope there is S
m₁, and N = Q − P − S m₁ is the rest of the second moment Q. B and N follow rules of their own, in which every
term is positive. So they lose no digits, and are seen to be exactly 0 where they are.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.symbols import ONE, ZERO, c, indexed, r
from ..activations.definitions import KAPPAS, Kappas, correlation, define_kappas, layer_symbols
from ..activations.sigma import Sigma
from .operations import (
    INPUT,
    Activated,
    Block,
    Centred,
    Dense,
    Fixed,
    Input,
    Normalised,
    Product,
    Sum,
    parts,
    unadjusted,
)

_C, _CHI = indexed("C", "l"), indexed("chi", "l")
Namer = Callable[[str], sp.Symbol]


class UnitMoments(NamedTuple):
    """The units' mean M and second moment Q; and B, S and N, for the constant, linear and remaining parts."""

    M: sp.Expr
    Q: sp.Expr
    B: sp.Expr = ZERO
    S: sp.Expr = ZERO
    N: sp.Expr = ZERO

    @property
    def P(self) -> sp.Expr:
        """The overlap of two independent inputs."""
        return self.M**2 + self.B


class Unit(NamedTuple):
    """An activation in a layer: the variance r and the covariance c of its field, its κ, and χ = ∂C/∂c."""

    sigma: Sigma
    r: sp.Expr
    c: sp.Expr
    kappas: Kappas
    chi: sp.Expr | None  # None where the field no longer depends on the input


@dataclass(frozen=True, eq=False)
class Layer:
    """A block with the moments after each of its operations: exact values, or their names in a scope."""

    block: Block
    moments: dict[Block, UnitMoments] = field(default_factory=dict)
    units: dict[Block, Unit] = field(default_factory=dict)

    @property
    def output(self) -> UnitMoments:
        return self.moments[self.block]

    @property
    def is_plain(self) -> bool:
        """Whether this is the paper's layer, σ(dense(x))."""
        unit = unadjusted(self.block)
        return isinstance(unit, Activated) and isinstance(unit.h, Dense) and unit.h.h == INPUT

    @property
    def unit(self) -> Unit:
        """The activation of a plain layer."""
        return self.units[unadjusted(self.block)]

    @property
    def dense(self) -> Dense:
        """The weights of a plain layer."""
        return next(part for part in parts(self.block) if isinstance(part, Dense))


def namers(block: Block, prefix: str, index: int) -> dict[Block, Namer]:
    """For each activation and norm of a block, a function from "r" to r_index, or to r_index_k of several."""
    found: dict[Block, Namer] = {}
    for kind in (Activated, Normalised):
        own = [part for part in dict.fromkeys(parts(block)) if isinstance(part, kind)]
        for k, part in enumerate(own, 1):
            found[part] = layer_symbols(prefix, f"{index}_{k}" if own[1:] else index)
    return found


class _Rules:
    """The rules of one layer. They name in `scope` what each activation and each norm needs."""

    def __init__(self, scope: Scope, layer: Layer, m_1: sp.Expr, prefix: str, index: int) -> None:
        self._scope, self._layer, self._m_1 = scope, layer, m_1
        self._namers = namers(layer.block, prefix, index)
        self._place = f"The student's layer {index}" if prefix else f"Layer {index}"

    def __call__(self, block: Block) -> UnitMoments:
        known = self._layer.moments
        match block:
            case Fixed(value):
                return UnitMoments(value, value**2)
            case Dense(inner, weight, bias):
                h = known[inner]
                return UnitMoments(ZERO, weight * h.Q + bias, weight * h.P + bias, weight * h.S, weight * h.N)
            case Activated(sigma, inner):
                return self._activated(block, sigma, known[inner])
            case Sum():
                g, h = known[block.g], known[block.h]
                return UnitMoments(g.M + h.M, g.Q + h.Q + 2 * g.M * h.M, g.B + h.B, g.S + h.S, g.N + h.N)
            case Product():
                g, h = known[block.g], known[block.h]
                both = (g.S * self._m_1 + g.N) * (h.S * self._m_1 + h.N)
                constant, rest = g.B * h.P + g.M**2 * h.B, g.P * h.N + g.N * h.P + both
                return UnitMoments(g.M * h.M, g.Q * h.Q, constant, g.S * h.P + g.P * h.S, rest)
            case Centred(inner):
                h = known[inner]
                return h._replace(M=ZERO, Q=ZERO if h[2:] == (0, 0, 0) else h.Q - h.M**2)
            case Normalised(inner):
                h = known[inner]
                if (size := self._scope.name(self._namers[block]("norm"), h.Q)) == 0:
                    raise InputError(
                        f"{self._place} is identically 0 where it is normalised. Leave the norm out."
                    )
                return UnitMoments(h.M / sp.sqrt(size), ONE, h.B / size, h.S / size, h.N / size)
        assert isinstance(block, Input)
        return known[block]

    def _activated(self, block: Block, sigma: Sigma, h: UnitMoments) -> UnitMoments:
        """σ adds R = Q − C(r, c) − χ(r − c) to the rest, which is κ_*² at c = 0."""
        scope, name = self._scope, self._namers[block]
        at = {r: scope.name(name("r"), h.Q), c: scope.name(name("c"), h.B)}
        if at[r] == 0:
            raise InputError(
                f"{self._place} has r = 0: its input is identically 0. Check the activation before it."
            )
        mean, slope, rest = kappas = define_kappas(scope, sigma, at[r], name)
        at |= dict(zip(KAPPAS, kappas, strict=True))
        chi: sp.Expr | None
        if h.S == h.N == 0:
            chi, constant, added = None, kappas.power(at[r], center=True), ZERO
        elif at[c] == 0 or rest == 0:
            chi, constant, added = slope**2, at[c] * slope**2, rest**2
        else:
            at[_C], chi = scope.define_all(
                {name("C"): correlation(sigma, 0), name("chi"): correlation(sigma, 1)}, at
            )
            constant = at[_C] - mean**2
            added = scope.define(name("R"), KAPPAS.power(r) - _C - _CHI * (r - c), at | {_CHI: chi})
        self._layer.units[block] = Unit(sigma, at[r], at[c], kappas, chi)
        return UnitMoments(mean, kappas.power(at[r]), constant, (chi or 0) * h.S, added + (chi or 0) * h.N)


def propagated(
    scope: Scope, block: Block, before: UnitMoments, m_1: sp.Expr, index: int, prefix: str = ""
) -> Layer:
    """The layer that a block makes of units with the moments `before`, for inputs of the mean square m₁.

    >>> from drn_symbolic.models.blocks.operations import layer_of
    >>> from drn_symbolic.symbolic.symbols import x
    >>> propagated(Scope(), layer_of(Sigma(x**2)), UnitMoments(ZERO, ONE, S=ONE), ONE, 1).output
    UnitMoments(M=1, Q=3, B=0, S=0, N=2)
    """
    layer = Layer(block, {INPUT: before})
    rules = _Rules(scope, layer, m_1, prefix, index)
    for part in itertools.filterfalse(layer.moments.__contains__, parts(block)):
        layer.moments[part] = rules(part)
    return layer


def stacked(
    scope: Scope, blocks: list[Block], m_1: sp.Expr, prefix: str = ""
) -> tuple[list[Layer], UnitMoments]:
    """The layers of a network, and the moments of its last units. Each layer's output gets names."""
    layers, units = [], UnitMoments(ZERO, m_1, S=ONE)
    for index, block in enumerate(blocks, 1):
        layers.append(layer := propagated(scope, block, units, m_1, index, prefix))
        named = zip(("M", "Q", "spread", "signal", "Z"), layer.output, strict=True)
        units = layer.moments[block] = UnitMoments(
            *(scope.name(indexed(prefix + stem, index), e) for stem, e in named)
        )
    return layers, units
