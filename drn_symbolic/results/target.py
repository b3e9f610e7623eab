"""A target's activations and layers, and the named quantities that lead to its shallow equivalent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import mpmath
import sympy as sp

from ..models.activations.definitions import correlation
from ..models.blocks.moments import UnitMoments
from ..models.blocks.operations import Block
from ..models.networks.target import Target, build_target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.measure import Measure
from ..numerics.certify import bits_for, height
from ..numerics.scope import Scope
from ..symbolic.aliases import Mpf
from ..symbolic.symbols import eps_r, kappa0, kappa1, kappa_star, m_1, offset, r, rho

Definitions: TypeAlias = list[tuple[sp.Symbol, sp.Expr, Mpf]]
Numbers: TypeAlias = dict[str, tuple[sp.Expr, Mpf]]  # by name: the exact value, and its digits if it has any
MAX_ROWS = 40  # of the table of the layers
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
    numbers: Mapping[int, Numbers] = field(default_factory=dict)  # of the layers that the table shows
    first_layer: Sequence[tuple[Block, Numbers]] = ()  # for a target of blocks, after each operation

    @property
    def is_plain(self) -> bool:
        return self.target is None or self.target.is_plain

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


def _known(scope: Scope, rows: Sequence[Mapping[str, sp.Expr]], bits: int) -> list[Numbers]:
    reals = iter(scope.known([sp.S(e) for row in rows for e in row.values()], bits))
    return [{key: (sp.S(e), (real := next(reals)) and real.value) for key, e in row.items()} for row in rows]


def _four(moments: UnitMoments, mean: sp.Expr) -> dict[str, sp.Expr]:
    return {"M": moments.M, "Q": moments.Q, "P": moments.P, "slope": moments.S * mean}


def linear_share(moments: UnitMoments, mean: sp.Expr) -> sp.Expr:
    """P′/(Q − P): how much of the units' variance is linear in inputs of the mean square `mean`."""
    return sp.S.Zero if moments.S == 0 else moments.S * mean / (moments.S * mean + moments.N)


def _numbers(target: Target, scope: Scope, bits: int) -> dict[int, Numbers]:
    """The numbers of each layer that a table shows. Of a deep target, those are the first and the last."""
    mean, depth = target.constants[m_1], len(target.layers)
    shown = {i: target.layers[i - 1] for i in [*range(1, min(depth, MAX_ROWS)), depth] if depth}
    if target.is_plain:
        units = (layer.unit for layer in shown.values())
        rows = [{"r": u.r, "c": u.c, **u.kappas._asdict(), "chi": u.chi or 0} for u in units]
    else:
        rows = [
            _four(each.output, mean) | {"share": linear_share(each.output, mean)} for each in shown.values()
        ]
    return dict(zip(shown, _known(scope, rows, bits), strict=True))


def target_record(
    target: Target, scope: Scope, measure: Measure, digits: int, facts: Sequence[sp.Basic] = ()
) -> TargetRecord:
    """The target for print. Layers with the same activation share its formulas."""
    activations, layers, bits = [], target.layers, bits_for(digits)
    units = [(i, unit) for i, layer in enumerate(layers, 1) for unit in layer.units.values()]
    for sigma in target.sigmas:
        used = {i: unit for i, unit in units if unit.sigma == sigma}
        pair = correlation(sigma, 0) if any(u.c != 0 for _, u in units if u.sigma == sigma) else None
        conditions = [each for each in sigma.conditions if each not in facts]
        activations.append(
            ActivationRecord(sigma.f, list(used), sigma.kappas, sigma.kappa_star, conditions, pair)
        )
    mean = target.constants[m_1]
    is_short = (mean.is_Rational and not height([mean], 13)) or (mean.is_Symbol and mean != m_1)
    record = TargetRecord(
        target, measure, activations, sp.Integer(len(layers)), [sp.S.One], sp.S.Zero, target.readout_variance,
        target.noise, mean if is_short else m_1, facts=facts, numbers=_numbers(target, scope, bits),
    )  # fmt: skip
    if not target.is_plain:
        steps = _known(scope, [_four(moments, mean) for moments in layers[0].moments.values()], bits)
        return replace(
            record, is_correlated=True, first_layer=list(zip(layers[0].moments, steps, strict=True))
        )
    return replace(
        record,
        weights=[layer.dense.weight for layer in layers],
        bias=target.bias_variance,
        center=target.center,
        normalize=target.normalize,
        has_mean=any(unit.kappas.kappa0 != 0 for _, unit in units),
        is_correlated=any(unit.c != 0 for _, unit in units),
    )


def definitions(scope: Scope, bits: int) -> Definitions:
    """Each name of a scope with its formula, and with its value unless a symbol is free."""
    formulas = scope.definitions()
    reals = scope.known([f if f.is_Number else name for name, f in formulas.items()], bits)
    return [(name, f, real and real.value) for (name, f), real in zip(formulas.items(), reals, strict=True)]


def by_name(target: Target, scope: Scope, before: Scope, mean: sp.Expr, values: Definitions) -> Definitions:
    """The same `values`, with the target's formulas in earlier names. `before` has the spectrum's alone."""
    named = before.naming(scope)
    blocks = [layer.block for layer in target.layers]
    build_target(named, mean, blocks, readout=target.readout_variance, noise=target.noise, power=target.power)
    formulas = named.definitions()
    return [(name, f if f.is_Rational else formulas.get(name, f), value) for name, f, value in values]


def shallow_equivalent(target: Target, scope: Scope, bits: int) -> dict[str, mpmath.mpf]:
    """ρ, ε_r and the variance of the target's constant."""
    reals = scope.values([target.constants[symbol] for symbol in SHALLOW_NAMES.values()], bits)
    return {name: real.value for name, real in zip(SHALLOW_NAMES, reals, strict=True)}
