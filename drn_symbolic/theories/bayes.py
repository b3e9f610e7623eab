"""The Bayes-optimal learner: F = −½qq̂ + ψ(q̂D) + αΨ, with V = T − Kq.

For Gaussian weights ψ(r) = ½∫(rz − ln(1 + rz))dμ. The free energy is −F, and the mutual information is
αΨ₀ − F, where Ψ₀ is Ψ when the weights are known.
"""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.stationarity import applied, derived
from ..engine.statement import Equation, Named, Unknown, Remark, Rule, Statement
from ..engine.system import Branching, Limit, Sign, System
from ..engine.traits import Derivable, Traits, angle, flattened
from ..errors import InputError
from ..symbolic.displays import Over, Partial
from ..symbolic.document import Paragraph, sentence
from ..symbolic.functions import A, B, LogDet, Phi
from ..symbolic.integrals import Mean
from ..symbolic.parsing.parameters import Parameters
from ..symbolic.symbols import ZERO, ONE, A0, B0, LOG_DET, RANK, SCARCITY
from ..symbolic.symbols import D, K, T, V, alpha, b_0, eps_r, m_1, q, q_hat, r, rho, s, xi
from ..symbolic.symbols import error, error_amp, free_energy, mutual_information
from .builtin import HIGHER_DEGREE, BuiltIn, Setup
from .parts.channels import flipped, IDENTITY, SIGN, Channel
from .parts.likelihood import Labels, Likelihood
from .parts.methods import Method
from .parts.mixtures import with_absolute_accuracy, entropic, with_floored_weights, put_in
from .parts.priors import Evidence, Prior

PRIOR = (q_hat * D * m_1 - LogDet(0, s)) / 2
RECOVERED = "The weights are recovered exactly."
_H, _OMEGA, _THETA = sp.symbols("h omega theta")
_LAW, _EVIDENCE = Likelihood(_OMEGA, V, 0), Evidence(_H, r, 0)
_LEGEND: dict[type, Remark] = {
    Likelihood: (
        sentence(
            "{Z:new} is the law of the label if the argument of the channel is normal with the mean "
            "{omega} and the variance {V}, so that a mean of it includes the sum over the labels",
            Z=_LAW,
        ),
        (),
    ),
    Evidence: (
        sentence("the partition function of one weight {theta:new} from the prior is"),
        (Equation(_EVIDENCE, Over(sp.exp(_H * _THETA - r * _THETA**2 / 2), _THETA)),),
    ),
}
_GLOSSARY: dict[type, Remark] = {
    type(f): (Paragraph(f"{noun} solves a heat equation:"), (Equation(Partial(f, time), f.diff(time)),))
    for noun, f, time in (("The law of the label", _LAW, V), ("The partition function", _EVIDENCE, r))
}


@dataclass(frozen=True)
class Bayes:
    """The parts of F: Ψ is `channel`, a function of q and V, and ψ is `prior`, or that of `weights`."""

    channel: sp.Expr
    error: sp.Expr
    prior_error: sp.Expr  # the error at q = 0
    continuous: sp.Expr = ZERO  # the probability of a label with a density, which reveals one weight
    flip: sp.Expr = ZERO
    prior: sp.Expr = PRIOR
    labels: Labels | None = None  # what the Likelihood in `channel` stands for
    weights: Prior | None = None

    def system(self, traits: Traits) -> System:
        return _system(self, traits)


REGRESSION = Bayes(-sp.log(2 * sp.pi * sp.E * V) / 2, error=V, prior_error=T, continuous=ONE)


def _signs(has_offset: bool, p: sp.Expr) -> Bayes:
    """Ψ = E Σ_y Z ln Z, for Z = Φ(y(b + √(Kq) ξ)/√V) before any flip. The error is E min_y Z."""
    if not has_offset:
        z, wrong = flipped(Phi(sp.sqrt(K * q / V) * xi), p), sp.acos(sp.sqrt(K * q / T)) / sp.pi
        return Bayes(2 * Mean(z * sp.log(z)), flipped(wrong, p), sp.S.Half, flip=p)
    field, turn = (b_0 + sp.sqrt(K * q) * xi) / sp.sqrt(V), -b_0 / sp.sqrt(K * q)
    return Bayes(
        channel=sp.Add(*(Mean(z * sp.log(z)) for z in (flipped(Phi(y * field), p) for y in (1, -1)))),
        error=flipped(Mean(Phi(field), -sp.oo, turn) + Mean(Phi(-field), turn, sp.oo), p),
        prior_error=flipped(Phi(-abs(b_0) / sp.sqrt(T)), p),
        flip=p,
    )


def bayes(channel: Channel, has_labels: bool, has_offset: bool, weights: Prior | None) -> Bayes:
    """The theory of a channel. For the paper's two, the sum over the labels is written out as it is there."""
    if channel.pieces == IDENTITY:
        theory = REGRESSION
    elif channel.pieces == SIGN and has_labels:
        theory = _signs(has_offset, channel.flip)
    else:
        labels = Labels(channel, b_0 if has_offset else ZERO)
        wrong = labels.misclassification() if has_labels else labels.variance()
        entropy = entropic(Likelihood(labels.field, V, 0))
        theory = Bayes(
            entropy, wrong, labels.prior_error(has_labels), labels.continuous, channel.flip, labels=labels
        )
    if weights is None:
        return theory
    return replace(theory, prior=entropic(Evidence(sp.sqrt(r) * xi, r, 0)), weights=weights)


def remarks_on(potential: sp.Expr) -> tuple[list[Remark], list[Remark]]:
    """The legend and the glossary of the functions in a potential."""
    kinds = [kind for kind in _LEGEND if potential.has(kind)]
    return [_LEGEND[kind] for kind in kinds], [_GLOSSARY[kind] for kind in kinds]


def computable(channel: sp.Expr, rules: list[Rule]) -> sp.Expr:
    """Ψ with the rules applied, in the form that is evaluated."""
    return with_absolute_accuracy(with_floored_weights(applied(rules, channel)))


def rules_of(theory: Bayes, renamed: Named | None = None) -> list[Rule]:
    """The rules that put in the channel and the prior. The channel's symbols may be `renamed`."""
    labels, weights = theory.labels, theory.weights
    rules: list[Rule] = []
    if labels:
        means = [lambda f=f: f().xreplace(renamed or {}) for f in (labels.entropy, labels.fisher)]
        rules.append(("putting in the channel", lambda e: put_in(e, Likelihood, *means)))
    if weights:
        formulas = functools.partial(weights.potential, r), functools.partial(weights.overlap, r)
        rules.append(("putting in the prior", lambda e: put_in(e, Evidence, *formulas)))
    return rules


@functools.lru_cache(maxsize=32)
def _stationary(theory: Bayes) -> System:
    potential = -q * q_hat / 2 + theory.prior + alpha * theory.channel
    legend, glossary = remarks_on(potential)
    identities = {m_1: B(0, s) + A(0, s) / (q_hat * D), r: q_hat * D}
    statement = Statement(
        Equation(sp.Symbol("F"), potential),
        [Unknown(q), Unknown(q_hat, start=alpha)],
        definitions=({r: q_hat * D} if theory.weights else {s: 1 / (q_hat * D)}) | {V: T - K * q},
        observables={error: theory.error, q: q, q_hat: q_hat},
        is_maximised=True,
        box={q: (ZERO, T / K)},
        rules=rules_of(theory),
        identities=identities if theory.labels else identities | {T: V + K * q},
        legend=legend,
        glossary=glossary,
    )
    return derived(statement)


class _Forms:
    """The forms in which a Bayes potential is solved: one equation for q̂, and its limits at the ends of α."""

    def __init__(self, theory: Bayes, traits: Traits) -> None:
        self.theory, self.traits, self.system = theory, traits, _stationary(theory)
        self.is_unique = not (theory.labels or theory.weights)
        self.is_noiseless = eps_r in traits.zeros
        self.known = D * (theory.weights.power if theory.weights else m_1)  # q, once the weights are known
        self.error = theory.error.replace(sp.acos, lambda cosine: angle(cosine, {T: V + K * q}))
        self.channel = computable(theory.channel, rules_of(theory))
        flips = sp.Add(*(p * sp.log(p) for p in (theory.flip, 1 - theory.flip) if p != 0))
        clean = flips if theory.continuous == 0 else sp.oo
        self.ceiling = clean if self.is_noiseless else self.channel.xreplace({q: self.known, V: eps_r})  # Ψ₀

    def reporting(
        self, values: Named, potential: sp.Expr, information: sp.Expr | None = None
    ) -> dict[sp.Symbol, sp.Expr | None]:
        """The `values`, with the free energy −F and the mutual information αΨ₀ − F, for F = `potential`."""
        if information is None:
            information = sp.oo if self.ceiling == sp.oo else alpha * self.ceiling - potential
        amp = {} if self.is_unique else {error_amp: values[error]}
        return {**values, **amp, free_energy: -potential, mutual_information: information}

    def reduced(self) -> System:
        """One equation for q̂, with q put in. T − Kq cancels at large α, so V is a sum of positive terms."""
        theory, definitions, (overlap, conjugate) = (
            self.theory,
            self.system.definitions,
            self.system.equations,
        )
        if theory.weights:
            named = {
                r: definitions[r],
                q: overlap.right,
                V: K * D * theory.weights.posterior_variance(r, eps_r / (K * D)),
            }
            prior = with_absolute_accuracy(theory.weights.potential(r))
        else:
            gap = (K * D * m_1 + eps_r - K * flattened(overlap.right)).xreplace({B0: m_1 - s * A0})
            named = {s: definitions[s], q: flattened(overlap.right), V: sp.expand(gap)}
            prior = theory.prior.xreplace({LogDet(0, s): LOG_DET})
        right = with_floored_weights(conjugate.right) if theory.labels else conjugate.right
        observables = self.reporting(
            {error: self.error, q: q, q_hat: q_hat}, prior - q * q_hat / 2 + alpha * self.channel
        )
        return System(self.system.unknowns[1:], named, (Equation(q_hat, right, True),), observables).given(
            self.traits.nothing
        )

    def untrained(self, samples: sp.Expr) -> System:
        """q̂ = 0, at α = `samples`. The learner knows only the mean of the prior."""
        start = D * self.theory.weights.mean**2 if self.theory.weights else ZERO
        at = {q: start, V: T - K * start}
        values = {
            error: self.theory.prior_error if start == 0 else self.error.xreplace(at),
            q: start,
            q_hat: ZERO,
        }
        potential = (
            ZERO if samples == 0 else sp.oo if T in self.traits.zeros else samples * self.channel.xreplace(at)
        )
        information = ZERO if samples == 0 or self.traits.is_blind else None
        return System(observables=self.reporting(values, potential, information)).given(self.traits.nothing)

    def recovered(self) -> System:
        """q̂ = ∞, with no noise. The labels then tell all that the prior leaves open."""
        entropy = self.theory.weights.entropy if self.theory.weights else sp.oo
        values = {error: self.theory.flip, q: self.known, q_hat: sp.oo}
        potential = sp.oo if self.ceiling == sp.oo else alpha * self.ceiling - entropy
        return System(
            observables=self.reporting(values, potential, entropy), note="" if self.is_unique else RECOVERED
        )

    def infinite_data_limit(self) -> System:
        """As α → ∞ the weights are known, so V = ε_r."""
        wrong = self.theory.flip if self.is_noiseless else self.error
        values = self.reporting({error: wrong, q: q, q_hat: sp.oo}, ZERO) | {
            free_energy: None,
            mutual_information: None,
        }
        return System((), {q: self.known, V: eps_r}, (), values)

    def recovery(self) -> sp.Expr | None:
        """The α beyond which exact recovery is a solution, if it ever is."""
        share = self.theory.weights.continuous if self.theory.weights else RANK
        if not self.is_noiseless or (self.theory.continuous == 0 and share != 0):
            return None
        return ZERO if share == 0 else share / self.theory.continuous


@functools.lru_cache(maxsize=64)
def _system(theory: Bayes, traits: Traits) -> System:
    forms = _Forms(theory, traits)
    recovery, labels = forms.recovery(), theory.labels
    is_symmetric = (
        labels and labels.channel.is_even and labels.b == 0 and not (theory.weights and theory.weights.mean)
    )
    limits = [Limit((Sign(alpha),), functools.cache(lambda: (forms.untrained(ZERO),)))]
    if traits.is_blind:
        limits.append(Limit((), functools.cache(lambda: (forms.untrained(alpha),))))
    limits.append(Limit((Sign(SCARCITY),), functools.cache(lambda: (forms.infinite_data_limit(),))))
    if forms.is_unique and recovery is not None:
        limits.append(Limit((Sign(alpha - recovery, ">="),), functools.cache(lambda: (forms.recovered(),))))
    branching = Branching(
        scale=1 / forms.known,
        uninformative=forms.untrained(alpha) if is_symmetric else None,
        recovered=None if recovery is None else (recovery, forms.recovered()),
        is_unique=forms.is_unique,
    )
    observables = forms.reporting(forms.system.observables, ZERO) | {
        free_energy: None,
        mutual_information: None,
    }
    return replace(
        forms.system,
        observables=observables,
        reduced=forms.reduced(),
        limits=tuple(limits),
        branching=branching,
    )


@dataclass(frozen=True)
class BayesOptimal(BuiltIn):
    """The paper's Bayes error, for any channel; and for a linear target, for any prior."""

    methods = ("bayes",)

    def read_method(self, parameters: Parameters) -> Method:
        if self.degree > 1 and not self.title:
            raise InputError(HIGHER_DEGREE)
        return super().read_method(parameters)

    def potential(self, method: Method, has_offset: bool = False) -> Bayes:
        return bayes(method.channel, method.has_labels, has_offset, method.prior)

    def model(self, setup: Setup) -> Model:
        return setup.model(self.potential(setup.method, b_0 in setup.constants | setup.random))

    def general(self, method: Method) -> Derivable:
        return self.potential(method)

    @property
    def learner_name(self) -> str:
        return "Bayes"

    def learner_words(self, has_labels: bool) -> Paragraph:
        guess = "label {y_hat:new} of largest posterior probability"
        guess = guess if has_labels else "posterior mean {y_hat:new} of the label"
        return sentence(f"the Bayes-optimal learner, which knows all but the weights, predicts the {guess}.")

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        metric = "" if is_isotropic else ", in the metric {Sigma}"
        words = f"Let {{q:new}} be the overlap of {{weights}} with its posterior mean{metric}, per dimension"
        return sentence(words + ", and {q_hat:new} its conjugate.", weights=weights)


def quadratic_error(system: System, a: sp.Expr) -> sp.Expr | None:
    """The error in closed form, where A(s) = `a` makes the fixed point a quadratic equation for it."""
    reduced = system.reduced
    if reduced is None or system.error != V or s not in reduced.definitions:
        return None
    conjugate = {left: right for left, right, _ in reduced.equations}
    again = reduced.definitions[V].xreplace({A0: a}).xreplace({s: reduced.definitions[s]}).xreplace(conjugate)
    polynomial = sp.numer(sp.cancel((V - again).subs(K, rho / D))).as_poly(V)
    if polynomial is None or polynomial.degree() != 2:
        return None
    lead, linear, constant = polynomial.all_coeffs()
    total = sp.expand(-linear / lead)
    return sp.Mul(sp.S.Half, total + sp.sqrt(total**2 - 4 * sp.factor(constant / lead)), evaluate=False)
