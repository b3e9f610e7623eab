"""A target's activations and layers, and the named quantities that lead to its shallow equivalent."""

from dataclasses import dataclass
from typing import TypeAlias

import mpmath
import sympy as sp

from ..models.activations.definitions import correlation
from ..models.networks.target import Target, build_target
from ..numerics.scope import Scope
from ..symbolic.aliases import Mpf
from ..symbolic.symbols import eps_r, offset, rho

Definitions: TypeAlias = list[tuple[sp.Symbol, sp.Expr, Mpf]]
SHALLOW_NAMES = {"rho": rho, "eps_r": eps_r, "offset_variance": offset}


@dataclass(frozen=True)
class ActivationRecord:
    """An activation's formulas in r, and the layers that use it."""

    f: sp.Expr
    layers: list[int]
    kappas: tuple[sp.Expr, sp.Expr, sp.Expr]  # κ₀, κ₁ and E σ²
    kappa_star: sp.Expr
    conditions: list[sp.Basic]
    correlations: list[sp.Expr]  # C and χ, if a layer needs them


@dataclass(frozen=True)
class TargetRecord:
    """The layers, and the formulas of each activation among them."""

    target: Target
    activations: list[ActivationRecord]


def target_record(target: Target) -> TargetRecord:
    """The target for print. Layers with the same activation share its formulas."""
    activations = []
    for sigma in dict.fromkeys(layer.sigma for layer in target.layers):
        used = {i: layer for i, layer in enumerate(target.layers, 1) if layer.sigma == sigma}
        is_correlated = any(layer.c != 0 and layer.kappas.kappa_star != 0 for layer in used.values())
        pair = [correlation(sigma, order) for order in (0, 1)] if is_correlated else []
        activations.append(
            ActivationRecord(sigma.f, list(used), sigma.kappas, sigma.kappa_star, sigma.conditions, pair)
        )
    return TargetRecord(target, activations)


def definitions(scope: Scope, bits: int) -> Definitions:
    """Each name of a scope with its formula, and with its value unless a symbol is free."""
    formulas = scope.definitions()
    reals = scope.known([f if f.is_Number else name for name, f in formulas.items()], bits)
    return [(name, f, real and real.value) for (name, f), real in zip(formulas.items(), reals, strict=True)]


def by_name(target: Target, scope: Scope, before: Scope, m_1: sp.Expr, values: Definitions) -> Definitions:
    """The same `values`, with the target's formulas in earlier names. `before` has the spectrum's alone."""
    named = before.naming(scope)
    sigmas, weights = (
        [getattr(layer, key) for layer in target.layers] for key in ("sigma", "weight_variance")
    )
    build_target(
        named, m_1, sigmas, weights, bias=target.bias_variance, readout=target.readout_variance,
        noise=target.noise, center=target.center, normalize=target.normalize, power=target.power,
    )  # fmt: skip
    formulas = named.definitions()
    return [(name, f if f.is_Rational else formulas.get(name, f), value) for name, f, value in values]


def shallow_equivalent(target: Target, scope: Scope, bits: int) -> dict[str, mpmath.mpf]:
    """ρ, ε_r and the variance of the target's constant."""
    reals = scope.values([target.constants[symbol] for symbol in SHALLOW_NAMES.values()], bits)
    return {name: real.value for name, real in zip(SHALLOW_NAMES, reals, strict=True)}
