"""A target's activations and layers, and the named quantities that lead to its shallow equivalent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import mpmath
import sympy as sp

from ..models.activations.definitions import correlation
from ..models.networks.target import Target, build_target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.measure import Measure
from ..numerics.certify import height
from ..numerics.scope import Scope
from ..symbolic.aliases import Mpf
from ..symbolic.symbols import eps_r, kappa0, kappa1, kappa_star, m_1, offset, r, rho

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
    correlation: sp.Expr | None  # C, if a layer needs it


@dataclass(frozen=True)
class TargetRecord:
    """What a document shows of a target. The defaults are the paper's, with everything symbolic."""

    target: Target | None = None
    measure: Measure | None = None
    activations: Sequence[ActivationRecord] = ()
    depth: sp.Expr = sp.Symbol("L")
    weights: Sequence[sp.Expr] = ()  # the variances of the layers' weights, and then of the other parts
    bias: sp.Expr = sp.S.Zero
    readout: sp.Expr = sp.Symbol("Delta_a")
    noise: sp.Expr = sp.Symbol("Delta")
    m_1: sp.Expr = m_1  # its value, if that is short
    center: bool = False
    normalize: bool = False
    has_mean: bool = False  # whether some activation has a κ₀
    is_correlated: bool = False  # whether the fields of two independent inputs are, in some layer
    facts: Sequence[sp.Basic] = ()  # what is assumed of the user's symbols

    @property
    def is_isotropic(self) -> bool:
        return self.measure == IDENTITY

    def at(self, stem: str, index: sp.Expr | int) -> sp.Expr:
        """The quantity `stem` of one layer. In a target with one layer it has no index."""
        if self.depth != 1:
            return sp.IndexedBase(stem)[index]
        return {v.name: v for v in (r, kappa0, kappa1, kappa_star)}.get(stem, sp.Symbol(stem))

    def weight(self, index: sp.Expr) -> sp.Expr:
        """The variance of the weights of one layer: their common value, or else Δ with this index."""
        if len(set(self.weights)) == 1:
            return self.weights[0]
        return (
            self.weights[index - 1] if self.weights and index.is_Integer else sp.IndexedBase("Delta")[index]
        )


GENERAL = TargetRecord()


def target_record(target: Target, measure: Measure, facts: Sequence[sp.Basic] = ()) -> TargetRecord:
    """The target for print. Layers with the same activation share its formulas."""
    activations, layers = [], target.layers
    for sigma in dict.fromkeys(layer.sigma for layer in layers):
        used = {i: layer for i, layer in enumerate(layers, 1) if layer.sigma == sigma}
        pair = correlation(sigma, 0) if any(layer.c != 0 for layer in used.values()) else None
        conditions = [each for each in sigma.conditions if each not in facts]
        activations.append(
            ActivationRecord(sigma.f, list(used), sigma.kappas, sigma.kappa_star, conditions, pair)
        )
    mean = target.constants[m_1]
    is_short = (mean.is_Rational and not height([mean], 13)) or (mean.is_Symbol and mean != m_1)
    return TargetRecord(
        target, measure, activations, sp.Integer(len(layers)), [layer.weight_variance for layer in layers],
        target.bias_variance, target.readout_variance, target.noise, mean if is_short else m_1,
        target.center, target.normalize, any(layer.kappas.kappa0 != 0 for layer in layers),
        any(layer.c != 0 for layer in layers), facts,
    )  # fmt: skip


def definitions(scope: Scope, bits: int) -> Definitions:
    """Each name of a scope with its formula, and with its value unless a symbol is free."""
    formulas = scope.definitions()
    reals = scope.known([f if f.is_Number else name for name, f in formulas.items()], bits)
    return [(name, f, real and real.value) for (name, f), real in zip(formulas.items(), reals, strict=True)]


def by_name(target: Target, scope: Scope, before: Scope, mean: sp.Expr, values: Definitions) -> Definitions:
    """The same `values`, with the target's formulas in earlier names. `before` has the spectrum's alone."""
    named = before.naming(scope)
    sigmas, weights = (
        [getattr(layer, key) for layer in target.layers] for key in ("sigma", "weight_variance")
    )
    build_target(
        named, mean, sigmas, weights, bias=target.bias_variance, readout=target.readout_variance,
        noise=target.noise, center=target.center, normalize=target.normalize, power=target.power,
    )  # fmt: skip
    formulas = named.definitions()
    return [(name, f if f.is_Rational else formulas.get(name, f), value) for name, f, value in values]


def shallow_equivalent(target: Target, scope: Scope, bits: int) -> dict[str, mpmath.mpf]:
    """ρ, ε_r and the variance of the target's constant."""
    reals = scope.values([target.constants[symbol] for symbol in SHALLOW_NAMES.values()], bits)
    return {name: real.value for name, real in zip(SHALLOW_NAMES, reals, strict=True)}
