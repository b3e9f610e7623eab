"""Empirical risk minimisation: the potential G of `parts/risk.py`, and its limits at the ends of α and λ."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.statement import Equation, Named, Unknown
from ..engine.system import AT_INFINITY, Limit, Penalty, Sign, System
from ..engine.traits import SHARE, Derivable, Traits, angle, flattened
from ..errors import InputError, choice
from ..models.networks.degrees import at_degree
from ..models.networks.kernels import tangent
from ..models.spectra.atoms import IDENTITY
from ..options import option
from ..symbolic.aliases import Inputs, Typed
from ..symbolic.document import Paragraph, sentence
from ..symbolic.gaussian.kinks import Piece
from ..symbolic.parsing.parameters import INFINITY, Parameters, several, typed
from ..symbolic.symbols import (
    ZERO,
    ONE,
    A0,
    A2,
    B0,
    B2,
    B_AT_0,
    EXCESS,
    FLOOR,
    GAIN,
    POWER,
    RANK,
    ROUNDING,
    SCARCITY,
)
from ..symbolic.symbols import T, V, V_hat, alpha, b_0, c_0, eps_r, lam, m, m_1, m_hat, q, rho, s, u, w
from ..symbolic.symbols import error, intercept, train_error, train_loss
from .builtin import HIGHER_DEGREE, Setup, WithStudent
from .parts import ridge
from .parts.losses import LEAST, Loss, read_loss
from .parts.methods import Method
from .parts.population import population
from .parts.risk import CONJUGATES, ORDER, Risk, general

PEAK = "This is the interpolation peak; the order parameters have no limit that is common to both sides."
SEPARABLE = "The data are separable: this is the max-margin classifier, with its own order parameters."
INSIDE = (
    "Every sample can be given the least loss: this is the shortest such fit, with its own order parameters."
)
NO_SIGNAL = "Nothing can be learnt, so every λ has the same error."
DEGENERATE = (
    "A loss with a kink may have no regular solution: it can fit a noiseless target exactly, or, with an "
    "intercept, give up its weights and predict the larger class."
)
SHORTHANDS = {"ridge": "square", "logistic": "logistic"}  # methods that stand for `erm` with this loss
_WITH_A_LOSS = "a learner with a loss, which the Bayes error lacks. Add --method ridge, or a --loss"
_WITH_A_KERNEL = "a --student and a loss, such as --method ridge"


@dataclass(frozen=True)
class Erm:
    """The learner that minimises `risk`."""

    risk: Risk

    def system(self, traits: Traits) -> System:
        return _system(self.risk, traits)


@dataclass(frozen=True)
class EmpiricalRisk(WithStudent):
    """The learner that minimises Σ loss + (λ/2)|w|², on the inputs, on random features or on a kernel."""

    lam: Typed = option(
        "The strength of the L2 penalty; optimal is the one with the least error. [default: optimal]",
        "X",
        scope=_WITH_A_LOSS,
        is_echoed=False,
    )
    loss: Typed = option(
        "The loss: a name such as hinge or huber(1/2), or a convex formula in the label y and the "
        "prediction z.",
        "EXPR",
        scope="--method erm, and does not go with another. Leave --method out",
        is_echoed=False,
    )
    intercept: bool = option("Fit an intercept in classification.", default=False, scope=_WITH_A_LOSS)
    kernel: str | None = option(
        "The kernel of an infinitely wide student: nngp or ntk. [default: nngp]",
        "KIND",
        scope=_WITH_A_KERNEL,
        is_echoed=False,
    )

    methods = ("erm", *SHORTHANDS)

    def own_inputs(self) -> Inputs:
        if self.kernel is not None and self.student is None and not self.student_block:
            raise InputError(f"--kernel is for {_WITH_A_KERNEL}.")
        if self.kernel is not None and {w.lower() for w in several(self.widths or "inf")} - set(INFINITY):
            raise InputError("--kernel needs a --student whose --widths are all inf.")
        is_optimal = self.lam is None or typed(self.lam).lower() == "optimal"
        return {
            "lambda": "optimal" if is_optimal else typed(self.lam),
            "loss": None if self.loss is None else typed(self.loss),
            "intercept": self.intercept,
            "kernel": None if self.kernel is None else choice("--kernel", self.kernel, ("nngp", "ntk")),
        }

    def read_method(self, parameters: Parameters) -> Method:
        if self.loss is not None and self.method in SHORTHANDS:
            raise InputError(f"--loss does not go with --method {self.method}. Leave --method out.")
        method, text = super().read_method(parameters), SHORTHANDS.get(str(self.method), self.loss)
        if text is None or not typed(text):
            raise InputError("--method erm needs a --loss, such as --loss huber or --loss 'max(0, 1 - y*z)'.")
        if method.has_own_channel:
            raise InputError(
                "--channel is for the Bayes error. A loss takes the sign or the identity, and --flip."
            )
        loss = read_loss(typed(text), method.has_labels, parameters)
        return replace(method, loss=loss, has_intercept=self.intercept or not method.has_labels)

    def _potential(self, method: Method, has_offset: bool) -> Erm:
        assert method.loss is not None
        return Erm(Risk(method.loss, has_offset, method.has_intercept, method.channel.flip))

    def model(self, setup: Setup) -> Model:
        method, student, scope = setup.method, setup.student, setup.scope
        model = setup.model(self._potential(method, b_0 in setup.constants | setup.random))
        is_ntk = str(self.kernel).lower() == "ntk"
        ntk = tangent(scope, student, setup.target.constants[m_1]) if is_ntk else None
        if self.degree == 1:
            return replace(model, student=ntk or student)
        is_ridge = method.loss and method.loss.is_quadratic and not method.has_labels
        is_kernel = {layer.gamma for layer in student.layers} == {sp.oo}
        if not (is_ridge and is_kernel and student.measure == IDENTITY):
            raise InputError(HIGHER_DEGREE)
        return Model(model.theory, scope, *at_degree(scope, setup.target, student, self.degree, ntk))

    def general(self, method: Method) -> Derivable:
        return self._potential(method, has_offset=self.intercept and method.has_labels)

    @property
    def learner_name(self) -> str:
        features = ""
        if self.student or self.student_block:
            kernel = "NTK " if self.kernel == "ntk" else "kernel "
            features = kernel if several(self.widths or "inf")[-1] == "inf" else "random features, "
        penalty = "best λ" if self.lam == "optimal" else f"λ = {self.lam}"
        return f"{features}{self.loss or self.method}, {penalty}"

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        return sentence(
            "Let {q:new} be the variance of the learner's field on a new input, {m:new} its covariance "
            "with the target's, and {V:new} its response to a force on a training sample; and let "
            "{q_hat:new}, {m_hat:new} and {V_hat:new} be their conjugates."
        )

    def constant_words(self) -> Paragraph | None:
        if self.degree == 1:
            return None
        return sentence(
            "This regime extends the paper. The covariance of the target's output at two inputs is a power "
            f"series in their correlation. Its coefficient of degree {self.degree} is {{rho:new}}. The "
            "label noise and the terms that the student's kernel cannot learn add up to {eps_r:new}, and "
            "{T:new} is their sum:"
        )


def _when(*conditions: Sign) -> Callable[..., Limit]:
    """A limit under all the conditions, from functions that each make a System."""
    return lambda *makers: Limit(conditions, functools.cache(lambda: tuple(make() for make in makers)))


def _only(risk: Risk, values: Named, note: str = "") -> System:
    """A closed form, in which every other observable is undefined."""
    return System(observables={name: values.get(name) for name in general(risk).observables}, note=note)


def _small_gap(gap: sp.Expr) -> sp.Expr:
    """qT − m² with no noise and no finite layer. It cancels as the weights align with the target's.

    What cancels is the term in m̂². With B = m₁ − sA/κ₁² it does so on paper, but the result loses its digits
    at a large s. So both forms are kept, each with the weight of its own side of s = POWER.
    """
    signal, rest = (sp.factor(part) for part in reversed(sp.expand(gap).as_independent(m_hat, as_Add=True)))
    wide = {T: rho * m_1, B0: m_1 - s * A0 / GAIN, B2: m_1 - s * (A0 + A2) / GAIN}
    return rest + (s**2 * signal + POWER**2 * sp.factor(signal.xreplace(wide))) / (s**2 + POWER**2)


def _conjugates(system: System, risk: Risk, traits: Traits, homotopy: Named) -> System:
    """The System in q̂, m̂, V̂ and the intercept. The equations give q, m and V explicitly in terms of those."""
    overlaps = {left: flattened(right) for left, right, _ in system.equations if left in ORDER}
    stable = system.error.replace(sp.acos, lambda cosine: angle(cosine, {T: (w + m**2) / q}))
    may_collapse = eps_r in traits.zeros if not risk.loss.of_margin else risk.c != 0
    may_align = risk.loss.of_margin and eps_r in traits.zeros and traits.is_wide and not traits.is_blind
    return System(
        system.unknowns[len(ORDER) :],
        {
            s: system.definitions[s],
            SHARE: FLOOR / s,
            **overlaps,
            w: _small_gap(risk.gap.xreplace(overlaps)) if may_align else risk.gap,
        },
        tuple(e._replace(in_logs=e.left != 0) for e in system.equations if e.left not in ORDER),
        {**system.observables, error: stable},
        homotopy={**homotopy, **({b_0: ONE / 64} if risk.has_offset else {})},
        caveat=DEGENERATE if risk.loss.kinks and may_collapse else "",
    ).given(traits.nothing)


def _stiffened(system: System) -> System:
    """For a loss that is linear at the margin 0. As λ grows, V̂ then falls as exp(−λ²), past any exponent.

    The rest stops depending on it, so the unknown is V̂ plus one rounding error, and V̂ is an observable.
    """
    (stiffness,) = (e.right for e in system.equations if e.left == V_hat)
    raised = (
        e._replace(right=e.right + ROUNDING * lam / POWER) if e.left == V_hat else e for e in system.equations
    )
    return replace(system, equations=tuple(raised), observables={**system.observables, V_hat: stiffness})


def _unpenalised(risk: Risk, traits: Traits) -> System:
    """λ = 0 where the loss has a single minimiser, so that s = 0."""
    b = m_1 if traits.is_lossless else B_AT_0
    values = {A0: RANK, A2: RANK, B0: b, B2: b}
    return _conjugates(general(risk), risk, traits, {alpha: sp.Integer(64)}).given(values)


@functools.lru_cache(maxsize=32)
def _shortest_fit(risk: Risk) -> System:
    """λ → 0⁺ where every sample can be given the least loss: λ = 1, and an infinite loss anywhere else."""
    low, high = risk.loss.least
    low = ONE if low == sp.oo else low  # any margin gives the same classifier
    walled = replace(risk, loss=replace(risk.loss, pieces=(Piece(low, high, ZERO),)))
    system = general(walled, ONE)
    note = SEPARABLE if high == sp.oo else INSIDE
    return replace(system, observables={**system.observables, train_loss: risk.loss.bottom}, note=note)


def _shortest(risk: Risk, traits: Traits) -> System:
    """`_shortest_fit` as it is solved: by continuation from a small α, where a perfect fit is easy."""
    system = _shortest_fit(risk)
    reduced = _conjugates(system, risk, traits, {alpha: 1 / (100 + 100 * alpha)})
    return replace(reduced, note=system.note, printed=system)


def _located(system: System, loss: Loss) -> System:
    """With one more unknown for where the loss is least, if that is used and has no closed form."""
    if loss.least[0] != LEAST:
        return system
    slope = Equation(ZERO, loss.derivative(1).subs(u, LEAST))
    return replace(
        system,
        unknowns=(*system.unknowns, Unknown(LEAST, -sp.oo, start=ZERO)),
        equations=(*system.equations, slope),
    )


def _peak(risk: Risk, traits: Traits) -> System:
    """λ = 0 at α = the rank: the interpolator is a coin toss, or has an infinite error unless it is exact."""
    if risk.loss.of_margin:
        return _only(risk, {error: sp.S.Half}, PEAK)
    is_exact = T in traits.zeros or (eps_r in traits.zeros and traits.is_lossless)
    return _located(_only(risk, {error: risk.loss.least[0] ** 2 if is_exact else sp.oo}, PEAK), risk.loss)


def _fitted(regime: Callable[[Risk, Traits], System], risk: Risk, traits: Traits) -> System:
    """A regime of ridge in which every sample has the least loss, for a loss that is least at one point."""
    parabola = replace(risk.loss, pieces=(Piece(-sp.oo, sp.oo, (u - risk.loss.least[0]) ** 2 / 2),))
    system = regime(replace(risk, loss=parabola), traits)
    return _located(
        replace(system, observables={**system.observables, train_loss: risk.loss.bottom}), risk.loss
    )


def _recovered(risk: Risk, traits: Traits) -> System:
    """A noiseless target that the features represent, or a constant one, is fitted exactly."""
    c = sp.Add(*risk.loss.least) / 2
    values = {error: c**2, q: T, m: T, intercept: c, train_loss: risk.loss.bottom, train_error: c**2}
    return _located(_only(risk, values).given(traits.nothing), risk.loss)


def _without_penalty(risk: Risk, traits: Traits) -> Iterator[Limit]:
    """λ → 0⁺, which depends only on where the loss is least."""
    low, high = risk.loss.least
    has_floor, is_exact = FLOOR not in traits.zeros, eps_r in traits.zeros and traits.is_lossless
    unpenalised, shortest = (functools.partial(f, risk, traits) for f in (_unpenalised, _shortest))
    if low == high != sp.oo:
        if has_floor:
            yield _when(Sign(lam))(lambda: _fitted(ridge.ridgeless_kernel, risk, traits))
        yield _when(Sign(lam), Sign(alpha - RANK, "<"))(lambda: _fitted(ridge.interpolating, risk, traits))
        yield _when(Sign(lam), Sign(alpha - RANK))(lambda: _peak(risk, traits))
        is_recovered = is_exact and not risk.loss.of_margin
        yield _when(Sign(lam))(lambda: _recovered(risk, traits) if is_recovered else unpenalised())
        return
    is_separable = high == sp.oo and risk.flip == 0 and (risk.has_intercept or not risk.has_offset)
    is_realisable = not risk.loss.of_margin or is_separable
    # Any labels are separable below two samples per feature (Cover, 1965), and can be fitted below one.
    few = Sign(alpha - (2 if high == sp.oo else 1) * RANK, "<=")
    yield _when(Sign(lam), *([] if has_floor or (is_exact and is_realisable) else [few]))(shortest)
    yield _when(Sign(lam))(unpenalised, shortest)


def _quadratic(risk: Risk, traits: Traits) -> Iterator[Limit]:
    """The least λ of a quadratic loss, and the negative ones of its kernel."""
    has_floor = FLOOR not in traits.zeros

    def regime(make: Callable[[Risk, Traits], System], is_negative: bool = has_floor) -> Callable[[], System]:
        return lambda: ridge.negative(make(risk, traits)) if is_negative else make(risk, traits)

    yield _when(Sign(EXCESS), Sign(alpha - RANK))(lambda: _peak(risk, traits))
    yield _when(Sign(EXCESS), Sign(alpha - RANK, ">"))(regime(ridge.overdetermined))
    yield _when(Sign(EXCESS))(regime(ridge.interpolating))
    if has_floor:
        yield _when(Sign(lam))(regime(ridge.ridgeless_kernel, False))
        yield _when(Sign(lam, "<"))(regime(ridge.regular))


def _untrained(risk: Risk, traits: Traits, spread: sp.Expr | None) -> System:
    """α → 0⁺, where V is `spread`. There are still many samples, so the intercept is learnt."""
    values = dict.fromkeys((q, m, *CONJUGATES), ZERO) | ({} if spread is None else {V: spread})
    if risk.loss.of_margin:
        return _only(risk, values | {error: risk.prior_error}).given(traits.nothing)
    if risk.c == 0 or spread in (None, sp.oo):
        c = sp.Add(*risk.loss.least) / 2
        return _located(
            _only(risk, values | {error: T + c**2, intercept: c}).given(traits.nothing), risk.loss
        )
    system = general(risk)
    return replace(
        _only(risk, values | {error: T + c_0**2, intercept: c_0}),
        unknowns=system.unknowns[-1:],
        equations=system.equations[-1:],
    ).given({q: ZERO, m: ZERO, w: T, V: spread})


def _population(risk: Risk, traits: Traits) -> System:
    system = population(risk, traits)
    return _located(system, risk.loss) if system.error.has(LEAST) else system


def _penalty(risk: Risk, traits: Traits) -> Penalty:
    """The range of λ, its best value if that has a closed form, and the cases where λ does not matter."""
    is_quadratic = risk.loss.is_quadratic
    settled = [_when(Sign(alpha))(lambda: _untrained(risk, traits, None))]
    settled += [_when(Sign(SCARCITY))(lambda: _population(risk, traits))] if risk.c == 0 else []
    if traits.is_blind and (risk.loss.of_margin or T in traits.zeros):
        hopeless = risk.prior_error if risk.loss.of_margin else (sp.Add(*risk.loss.least) / 2) ** 2
        settled.append(_when()(lambda: _located(_only(risk, {error: hopeless}, NO_SIGNAL), risk.loss)))
    elif traits.is_blind and is_quadratic:
        settled.append(_when()(lambda: _at_infinite_penalty(ridge.infinite_penalty(risk, traits))))
    elif traits.is_blind and risk.c == 0:  # the error is T + q, which is least with no weights
        nothing = dict.fromkeys((*ORDER, intercept), ZERO) | {error: T}
        settled.append(_when()(lambda: _at_infinite_penalty(_only(risk, nothing))))
    has_form = is_quadratic and traits.is_wide and not (traits.is_blind or risk.has_offset)
    # On a noiseless linear target the shortest interpolator has the Bayes error, which nothing beats.
    is_plain = traits.is_wide and {eps_r, FLOOR} <= traits.zeros and not traits.is_blind
    interpolates = is_plain and not risk.loss.of_margin and risk.loss.least == (0, 0)
    return Penalty(
        least=sp.S(ridge.least_penalty(risk).xreplace(traits.nothing)) if is_quadratic else ZERO,
        scale=POWER if rho in traits.zeros else POWER * T / (rho * m_1),
        best=lambda: ridge.best_penalty(risk) if has_form else ZERO if interpolates else None,
        at_infinity=dict.fromkeys(ORDER, ZERO),
        settled=tuple(settled),
    )


def _at_infinite_penalty(system: System) -> System:
    return replace(system, observables={**system.observables, lam: sp.oo}, note=AT_INFINITY)


@functools.lru_cache(maxsize=64)
def _system(risk: Risk, traits: Traits) -> System:
    """The general System, with its reduced form and with its limits in the order in which they are tried."""
    limits = [
        _when(Sign(SCARCITY))(lambda: _population(risk, traits)),
        _when(Sign(alpha), Sign(lam))(lambda: _untrained(risk, traits, sp.oo)),
        _when(Sign(alpha))(lambda: _untrained(risk, traits, POWER / lam)),
    ]
    if risk.loss.is_quadratic:
        reduced = ridge.regular(risk, traits)
        limits += _quadratic(risk, traits)
    else:
        is_linear = risk.loss.of_margin and not risk.loss.piece_above(ZERO).diff(u).has(u)
        # A strong penalty is easy, unless it presses an intercept against a kink.
        easy = POWER / lam if is_linear and risk.c != 0 else 1 + 100 * POWER * (1 + alpha) / lam
        reduced = _conjugates(general(risk), risk, traits, {lam: easy})
        reduced = _stiffened(reduced) if is_linear else reduced
        limits += [_when()(lambda: _recovered(risk, traits))] if T in traits.zeros else []
        limits += _without_penalty(risk, traits)
    return replace(general(risk), reduced=reduced, limits=tuple(limits), penalty=_penalty(risk, traits))
