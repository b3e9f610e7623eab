"""The deep target, layer by layer, and its shallow equivalent.

A unit's second moment Q and its covariance P between two inputs go through the layers. What a layer adds
to the noise is R = Q − P − χ(r − c), which is κ_*² at c = 0. Summing these gives ε_r with no cancellation,
and shows when it is exactly 0.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic import symbols
from ...symbolic.symbols import c, indexed, kappa0, kappa1, kappa_star, r
from ..activations.definitions import KAPPAS, Kappas, correlation, define_kappas, layer_symbols
from ..activations.sigma import Sigma

Q, P, C, R, M, Z, chi = (indexed(name, "l") for name in ("Q", "P", "C", "R", "M", "Z", "chi"))
_weight, _bias = sp.symbols("_weight _bias", real=True)


@dataclass(frozen=True)
class Layer:
    """One layer's quantities: exact values, or their names in the scope."""

    sigma: Sigma
    weight_variance: sp.Expr
    r: sp.Expr
    c: sp.Expr
    kappas: Kappas
    Q: sp.Expr
    P: sp.Expr
    chi: sp.Expr
    R: sp.Expr
    is_constant: bool  # the output no longer depends on the input


@dataclass(frozen=True)
class Target:
    """The layers, and the shallow equivalent y = f(√ρ θ·x/√d + √ε_r ξ)."""

    layers: tuple[Layer, ...]
    bias_variance: sp.Expr
    readout_variance: sp.Expr
    noise: sp.Expr
    center: bool
    normalize: bool
    power: sp.Expr  # E θ² under the prior
    constants: dict[sp.Symbol, sp.Expr]  # m₁, D, K, ρ, ε_r, T and the offset


def _layer(
    scope: Scope, index: int, sigma: Sigma, weight: sp.Expr, bias: sp.Expr, before: Layer | None,
    m_1: sp.Expr, *, center: bool, normalize: bool,
) -> Layer:  # fmt: skip
    """Define one layer: r = ΔQ + Δ_b and c = ΔP + Δ_b, then Q = E σ², P = C(r, c), χ = ∂C/∂c and R."""
    name = layer_symbols("", index)
    at = {_weight: weight, _bias: bias, Q: before.Q if before else m_1, P: before.P if before else sp.S.Zero}
    at[r] = scope.define(name("r"), _weight * Q + _bias, at)
    if at[r] == 0:
        raise InputError(
            f"Layer {index} has r = 0: its input is identically 0. Check the activation before it."
        )
    at[c] = scope.define(name("c"), _weight * P + _bias, at) if at[P] != 0 or bias != 0 else sp.S.Zero
    kappas = define_kappas(scope, sigma, at[r], name)
    at |= dict(zip(KAPPAS, kappas, strict=True))
    mean_square = sp.S.Zero if center else kappa0**2
    power = KAPPAS.power(r, center)
    is_constant = bool(before and before.is_constant) or kappas[1:] == (0, 0)
    if is_constant:
        formulas = {Q: power, P: power, chi: sp.S.Zero, R: sp.S.Zero}
    elif at[c] == 0 or kappas.kappa_star == 0:
        formulas = {Q: power, P: mean_square + c * kappa1**2, chi: kappa1**2, R: kappa_star**2}
    else:
        raw = {name("C"): correlation(sigma, 0), name("M" if normalize else "chi"): correlation(sigma, 1)}
        at[C], at[M] = scope.define_all(raw, at)
        formulas = {Q: power, P: C - kappa0**2 + mean_square, chi: M, R: KAPPAS.power(r) - C - M * (r - c)}
    if normalize:
        if all(kappa == 0 for kappa in (kappas[1:] if center else kappas)):
            raise InputError(f"Layer {index} is identically 0, so --normalize cannot scale it.")
        formulas = {key: formula / power for key, formula in formulas.items()}
    zeros = {key: value for key, value in at.items() if value == 0}

    def value(key: sp.Symbol, formula: sp.Expr) -> sp.Expr:
        # κ₁² and the like read better than a name for them.
        if formula.xreplace(zeros) == 0 or (key != Q and sp.count_ops(formula) <= 1):
            return formula.xreplace(at)
        return scope.define(name(key.name.removesuffix("_l")), formula, at)

    moments = {key.name.removesuffix("_l"): value(key, formula) for key, formula in formulas.items()}
    return Layer(sigma, weight, at[r], at[c], kappas, is_constant=is_constant, **moments)


def _product(scope: Scope, name: sp.Symbol, factors: Iterable[sp.Expr]) -> sp.Expr:
    """Define a product. A high power keeps a symbol as its base, or 3¹⁰⁰⁰ would be a 500-digit input."""
    counts = Counter(factors)
    repeated = [(i, f) for i, (f, n) in enumerate(counts.items()) if n > 8 and f != 1]
    bases = {f: sp.Symbol(f"_base{i}", real=True) for i, f in repeated}
    template = sp.S.Zero if 0 in counts else sp.Mul(*(bases.get(f, f) ** n for f, n in counts.items()))
    return scope.define(name, template, {base: f for f, base in bases.items()})


def build_target(
    scope: Scope, m_1: sp.Expr, sigmas: Sequence[Sigma], weights: Sequence[sp.Expr], *,
    bias: sp.Expr, readout: sp.Expr, noise: sp.Expr, center: bool = False, normalize: bool = False,
    power: sp.Expr = sp.S.One,
) -> Target:  # fmt: skip
    """Define every layer's quantities in `scope`, then those of the shallow equivalent. `power` is E θ².

    D = Δ_a ΠΔ_l, K = Πχ_l, ρ = KD E θ² and ε_r = Δ + Δ_a Z_L, where Z_l = R_l + χ_l Δ_l Z_{l−1}.
    """
    m_1 = scope.define(symbols.m_1, m_1)
    layers: list[Layer] = []
    added = sp.S.Zero  # Z_l, the noise that the layers so far have added
    for index, (sigma, weight) in enumerate(zip(sigmas, weights, strict=True), 1):
        before = layers[-1] if layers else None
        layer = _layer(scope, index, sigma, weight, bias, before, m_1, center=center, normalize=normalize)
        layers.append(layer)
        at = {chi: layer.chi, R: layer.R, _weight: weight, Z: added}
        added = scope.define(indexed("Z", index), R + chi * _weight * Z, at) if added != 0 else layer.R
    constants = {symbols.m_1: m_1, symbols.D: _product(scope, symbols.D, [readout, *weights])}
    constants[symbols.K] = _product(scope, symbols.K, (layer.chi for layer in layers))
    constants[symbols.rho] = scope.define(symbols.rho, symbols.K * symbols.D * power, constants)
    constants[symbols.eps_r] = scope.define(symbols.eps_r, noise + readout * added)
    constants[symbols.T] = scope.define(symbols.T, symbols.rho * symbols.m_1 + symbols.eps_r, constants)
    constants[symbols.offset] = scope.define(symbols.offset, readout * (layers[-1].P if layers else 0))
    return Target(tuple(layers), bias, readout, noise, center, normalize, power, constants)
