"""The committee machine with K → ∞ units, at n = αKd: F = −½qq̂ + ½(q̂ − ln(1 + q̂)) + αΨ.

The linear part is learnt at once, so Ψ is that of the channel with m = C(q) + ρ(1 − q) for Kq, where C is the
covariance of two committees whose units have the overlap q.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.stationarity import derived
from ..engine.statement import Equation, Named, Unknown, Statement
from ..engine.system import Branching, Limit, Sign, System
from ..engine.traits import Traits, angle
from ..errors import InputError
from ..models.activations.definitions import correlation
from ..models.activations.slopes import roughness
from ..models.networks.target import Target
from ..models.blocks.moments import Unit
from ..numerics.precise import Precise
from ..options import option
from ..symbolic.aliases import Inputs, Typed
from ..symbolic.displays import Abstract, Scalar, Times, Total
from ..symbolic.document import Block, Formulas, Paragraph, sentence
from ..symbolic.gaussian.tidy import collected
from ..symbolic.integrals import Correlation, Expectation, is_closed
from ..symbolic.letters import SIGMA, d, n
from ..symbolic.parsing.parameters import INFINITY, several
from ..symbolic.gaussian.shortening import shortened
from ..symbolic.symbols import ZERO, ONE, SCARCITY, K, T, V, alpha, c, eps_r, q, q_hat, r, rho, x
from ..symbolic.symbols import error, error_amp, free_energy
from .bayes import RECOVERED, Bayes, BayesOptimal, computable, remarks_on, rules_of
from .builtin import Setup, label_line
from .parts.mixtures import with_floored_weights

m = sp.Symbol("m", positive=True)
COUNT = sp.Symbol("k")  # of the units, in print
PLATEAU = "This is the plateau: the units have not specialised, and only the linear part is learnt."
COVARIANCE = "the covariance of two committees whose units have a given overlap is"
PRIOR = -q * q_hat / 2 + (q_hat - sp.log(1 + q_hat)) / 2


class UnitCovariance(Abstract):
    """UnitCovariance(q, n) is the n-th derivative of C."""

    fields = ()

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return UnitCovariance(self.args[0], self.args[1] + 1)

    def plain(self) -> sp.Expr:
        return sp.Function("C" + "'" * self.args[1])(self.args[0])


@dataclass(frozen=True)
class Units:
    """The part of C(q) that comes from the degrees of σ above 1, and how it behaves at q = 0 and q = 1."""

    learnt: sp.Expr  # C(q) − ρq
    slope: sp.Expr  # its derivative
    left: sp.Expr  # its value at q = 1, less its value at q
    linear: sp.Expr  # ρ, as a closed form if C has one
    noise: sp.Expr
    has_square: bool  # whether σ has a degree 2, which makes q = 0 unstable at some α
    exponent: sp.Expr  # `left` vanishes as this power of 1 − q


@dataclass(frozen=True)
class Committee:
    """The committee's potential: its `units` feed the channel of `bayes`."""

    bayes: Bayes
    units: Units

    def system(self, traits: Traits) -> System:
        return _system(self.bayes, self.units, traits)


@dataclass(frozen=True)
class CommitteeMachine(BayesOptimal):
    """`--committee`: the target's one layer has far fewer than d units, and the learner knows its readout."""

    committee: Typed = option(
        "Make the target a committee machine, of 2 units or of inf (many, but far fewer than d).",
        "K",
        scope="the Bayes error, with no --method or --degree",
        is_numeric=True,
    )

    source = (
        "These formulas are conjectures from the replica method, for the committee machine (Schwarze, "
        "1993; Aubin, Maillard, Barbier, Krzakala, Macris and Zdeborová, NeurIPS 2018)."
    )
    sees_target_mean = False

    def applies(self) -> bool:
        return self.committee is not None and self.degree == 1

    @property
    def size(self) -> str:
        size = ",".join(several(self.committee))
        return "inf" if size.lower() in INFINITY else size

    @property
    def title(self) -> str:
        return f"--committee {self.size}"

    def own_inputs(self) -> Inputs:
        if self.size not in ("2", "inf"):
            raise InputError(
                f"--committee covers 2 sign units, or inf units of any activation; not {self.size}."
            )
        if self.offset is not None:
            raise InputError("A committee's units are centred, so it has no --offset.")
        return {"committee": self.size}

    def model(self, setup: Setup) -> Model:
        layer, target, method = setup.only_unit(self.title), setup.target, setup.method
        if layer.kappas.kappa_star == 0:
            raise InputError(
                "A committee of linear units is a linear target. Use --layers 0, or a non-linear -a."
            )
        if target.normalize:
            raise InputError(
                f"{self.title} does not cover --normalize. Scale the output with --readout-variance."
            )
        if 0 < roughness(layer.sigma) <= 1 / 2 and target.noise == 0 and not method.has_labels:
            raise InputError(f"{self.title} does not cover a sharp cusp with no noise. Add --noise.")
        units = _units(setup, layer)
        constants = setup.knowing(units.left, units.noise)
        return Model(Committee(self.potential(method), units), setup.scope, constants, setup.student)

    @property
    def samples(self) -> sp.Eq:
        return sp.Eq(n, alpha * COUNT * d)

    @property
    def alpha_label(self) -> str:
        return r"$\alpha = n/(kd)$"

    def count_words(self) -> Paragraph:
        """A clause on the number of units."""
        return sentence("the {k:new} units are many but far fewer than {d}")

    def target_blocks(self, target: Target, output: Callable[[sp.Expr], sp.Expr]) -> list[Block]:
        j = sp.Symbol("j")
        units = Total(SIGMA(Scalar(sp.IndexedBase("w")[j], x) / sp.sqrt(d)), j, COUNT)
        field = Times(sp.sqrt(target.readout_variance) / sp.sqrt(COUNT), units)
        law = sentence(
            "the entries of {w[j]:new} are normal with the variance {v}", v=target.layers[0].dense.weight
        )
        noise = [sentence("the noise {zeta_0:new} has the variance {v}", v=target.noise)] * bool(
            target.noise != 0
        )
        clauses = [self.count_words(), law, *noise, Paragraph("the activation, less its mean, is")]
        return [
            Formulas([label_line(field, target.noise, output)]),
            Paragraph.of_clauses("where ", clauses, ""),
        ]

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        return sentence(
            "Let {q:new} be the overlap of a unit's weights with their posterior mean, as a share of their "
            "square, and {q_hat:new} its conjugate."
        )

    def constant_words(self) -> Paragraph:
        return sentence("The output has the variance {T:new}, of which {rho:new} is linear in the inputs:")


def _units(setup: Setup, layer: Unit) -> Units:
    """C(q) less its linear part, from the correlation of the activation."""
    target = setup.target
    sigma, at, (kappa0, kappa1, _) = layer.sigma, {r: layer.r, c: layer.r * q}, layer.kappas
    whole, slope = (correlation(sigma, order) for order in (0, 1))
    if is_closed(whole + slope):
        mean, linear, power = sigma.kappas
        whole, slope, power = (
            whole - mean**2 - linear**2 * c,
            slope - linear**2,
            power - mean**2 - linear**2 * r,
        )
    else:  # without its linear part σ has the same higher degrees, even if κ is rounded
        rest = sigma.f - kappa0 - kappa1 * x
        whole, slope = (Correlation(rest, r, c, sp.Integer(order)) for order in (0, 1))
        power = Expectation(rest**2, r)
    learnt, steep, left = (
        target.readout_variance * e.xreplace(at) for e in (whole, r * slope, power - whole)
    )
    learnt, steep, left = (collected(e) if is_closed(e) else e for e in (learnt, steep, left))
    known = target.readout_variance * (r * sigma.kappas[1] ** 2).xreplace(at) if is_closed(whole) else rho
    has_square = not setup.scope.is_zero(sigma.hermite(2).xreplace(at))
    exponent = sp.Min(1, sp.Rational(roughness(sigma)).limit_denominator(100) + sp.S.Half)
    return Units(learnt, steep, left, known, target.noise, has_square, exponent)


def _precise(units: Units, overlap: sp.Expr, odds: sp.Expr) -> list[sp.Expr]:
    """`learnt`, `slope` and `left` at this overlap. They cancel at both ends of the `odds` q/(1 − q)."""
    formulas = sp.Tuple(units.learnt, units.slope, units.left).xreplace({q: overlap})
    return [Precise(formulas, sp.Integer(i), odds) for i in range(3)]


@functools.lru_cache(maxsize=32)
def _system(bayes: Bayes, units: Units, traits: Traits) -> System:
    inner, rules = {K: ONE, q: m}, rules_of(bayes, {K: ONE, q: m})
    channel, wrong = (e.xreplace(inner) for e in (bayes.channel, bayes.error))
    learnt, slope, _ = _precise(units, q, q / (1 - q))
    meanings = {UnitCovariance(q, 0): rho * q + learnt, UnitCovariance(q, 1): rho + slope}
    forms = units.linear * q + units.learnt, units.linear + units.slope
    lines = [Equation(name, shortened(e)) for name, e in zip(meanings, forms, strict=True)]
    legend, glossary = remarks_on(channel)
    statement = Statement(
        Equation(sp.Symbol("F"), PRIOR + alpha * channel),
        [Unknown(q), Unknown(q_hat, start=alpha)],
        definitions={m: UnitCovariance(q, 0) + rho * (1 - q), V: T - m},
        observables={error: wrong, q: q, q_hat: q_hat, error_amp: wrong, free_energy: None},
        rules=rules,
        identities={} if bayes.labels else {T: V + m},
        glossary=glossary,
        legend=[*legend, (Paragraph(COVARIANCE), tuple(lines))],
        written_out=lambda e: e.xreplace(meanings),
    )
    printed = derived(statement)
    channel = computable(channel, rules)
    stable = wrong.replace(sp.acos, lambda cosine: angle(cosine, {T: V + m}))

    def closed(at: Named, values: Named, potential: sp.Expr | None, note: str = "") -> System:
        energy = None if potential is None else -potential
        observables = {**values, error_amp: values[error], free_energy: energy}
        return System(definitions=at, observables=observables, note=note).given(traits.nothing)

    def plateau(samples: sp.Expr) -> System:
        values = {error: bayes.prior_error if traits.is_blind else stable, q: ZERO, q_hat: ZERO}
        return closed({m: rho, V: eps_r}, values, samples * channel, PLATEAU)

    known = {error: bayes.flip if units.noise == 0 else stable, q: ONE, q_hat: sp.oo}
    learnt, slope, left = _precise(units, overlap := printed.equations[0].right, q_hat)
    conjugate = printed.equations[1].right.xreplace({UnitCovariance(q, 1): rho + slope})
    reduced = System(
        printed.unknowns[1:],
        {q: overlap, m: rho + learnt, V: units.noise + left},
        (Equation(q_hat, with_floored_weights(conjugate) if bayes.labels else conjugate, True),),
        {error: stable, q: q, q_hat: q_hat, error_amp: stable, free_energy: -PRIOR - alpha * channel},
    ).given(traits.nothing)
    is_recoverable = units.noise == 0 and bayes.continuous != 0
    is_flat = traits.is_blind and bayes.labels is not None and bayes.labels.channel.is_even
    branching = Branching(
        scale=ONE,
        uninformative=plateau(alpha),
        recovered=(1 / (units.exponent * bayes.continuous), closed({}, known, sp.oo, RECOVERED))
        if is_recoverable
        else None,
        is_unique=False,
        stays_uninformative=is_flat or not units.has_square,
    )
    infinite_data = closed({m: T - units.noise, V: units.noise}, known, None)
    if branching.stays_uninformative:
        uninformative = branching.uninformative.error.xreplace({m: rho, V: eps_r})  # type: ignore[union-attr]
        infinite_data = replace(
            infinite_data, observables={**infinite_data.observables, error_amp: uninformative}
        ).given(traits.nothing)
    limits = (
        Limit((Sign(alpha),), functools.cache(lambda: (plateau(ZERO),))),
        Limit((Sign(SCARCITY),), lambda: (infinite_data,)),
    )
    return replace(printed, reduced=reduced, limits=limits, branching=branching)
