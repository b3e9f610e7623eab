"""The deep target, and its shallow equivalent."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy as sp

from ...numerics.scope import Scope
from ...symbolic import symbols
from ..activations.sigma import Sigma
from ..blocks.moments import Layer, stacked
from ..blocks.operations import Block, adjusted

CONJECTURE = "For blocks, the equivalence with a linear target is a conjecture of this package."


@dataclass(frozen=True)
class Target:
    """The layers, and the shallow equivalent y = f(√ρ θ·x/√d + √ε_r ξ)."""

    layers: tuple[Layer, ...]
    readout_variance: sp.Expr
    noise: sp.Expr
    center: bool
    normalize: bool
    power: sp.Expr  # E θ² under the prior
    constants: dict[sp.Symbol, sp.Expr]  # m₁, D, K, ρ, ε_r, T and the offset

    @property
    def is_plain(self) -> bool:
        """Whether every layer is the paper's, σ(dense(x)), and all have the same biases."""
        return _are_plain(self.layers)

    @property
    def bias_variance(self) -> sp.Expr:
        """That of a plain target."""
        return self.layers[0].dense.bias if self.layers else sp.S.Zero

    @property
    def sigmas(self) -> list[Sigma]:
        """The different activations."""
        return list(dict.fromkeys(unit.sigma for layer in self.layers for unit in layer.units.values()))


def _are_plain(layers: Sequence[Layer]) -> bool:
    return all(layer.is_plain for layer in layers) and len({layer.dense.bias for layer in layers}) <= 1


def _product(scope: Scope, name: sp.Symbol, factors: Iterable[sp.Expr]) -> sp.Expr:
    """Define a product. A high power keeps a symbol as its base, or 3¹⁰⁰⁰ would be a 500-digit input."""
    counts = Counter(factors)
    repeated = [(i, f) for i, (f, n) in enumerate(counts.items()) if n > 8 and f != 1]
    bases = {f: sp.Symbol(f"_base{i}", real=True) for i, f in repeated}
    template = sp.Mul(*(bases.get(f, f) ** n for f, n in counts.items()))
    return scope.define(name, template, {base: f for f, base in bases.items()})


def build_target(
    scope: Scope, m_1: sp.Expr, blocks: Sequence[Block], *, readout: sp.Expr, noise: sp.Expr,
    center: bool = False, normalize: bool = False, power: sp.Expr = sp.S.One,
) -> Target:  # fmt: skip
    """Define every layer's quantities in `scope`, then those of the shallow equivalent. `power` is E θ².

    From the moments of the last units, ρ = Δ_a S E θ², ε_r = Δ + Δ_a N, and the offset is Δ_a P. The paper's
    layers have D = Δ_a ΠΔ_l, any others have D = Δ_a, and K = Δ_a S/D.
    """
    m_1 = scope.define(symbols.m_1, m_1)
    layers, last = stacked(scope, [adjusted(block, center, normalize) for block in blocks], m_1)
    weights = [layer.dense.weight for layer in layers] if _are_plain(layers) else []
    constants = {symbols.m_1: m_1, symbols.D: _product(scope, symbols.D, [readout, *weights])}
    constants[symbols.K] = scope.define(symbols.K, readout * last.S / constants[symbols.D])
    constants[symbols.rho] = scope.define(symbols.rho, readout * last.S * power)
    constants[symbols.eps_r] = scope.define(symbols.eps_r, noise + readout * last.N)
    constants[symbols.T] = scope.define(symbols.T, symbols.rho * symbols.m_1 + symbols.eps_r, constants)
    constants[symbols.offset] = scope.define(symbols.offset, readout * last.P)
    return Target(tuple(layers), readout, noise, center, normalize, power, constants)
