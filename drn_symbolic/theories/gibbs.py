"""A student whose every weight is drawn from the posterior. A layer of width γd scales its kernel by Q_l.

The Q_l minimise S = Σ γ_l (Q_l − ln Q_l) + α ln(Qs) + Λ(s) + (τ + T − ρB(s))/(Qs), for Q = Π Q_l, where s is
the root of ridge regression at λ = τ/Q.
"""

import functools
from collections import Counter
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.stationarity import DIFFERENTIATION, derivative
from ..engine.statement import Equation, Unknown, Statement
from ..engine.system import Chain, Limit, Sign, Step, System
from ..engine.traits import FLAT, SHARE, Traits
from ..errors import InputError
from ..models.networks.student import Student
from ..options import option
from ..symbolic.aliases import Inputs, Typed
from ..symbolic.document import Paragraph, enumerated, sentence, valued
from ..symbolic.functions import A, B, LogDet
from ..symbolic.parsing.parameters import Parameters, several, typed
from ..symbolic.symbols import ONE, ACTION, FLOOR, LOG_DET, POWER
from ..symbolic.symbols import T, alpha, error, rho, s, tau
from .builtin import FurtherError, Setup, WithStudent
from .parts.methods import Method
from .parts.ridge import squared_error

Q, error_gibbs = sp.symbols("Q error_gibbs", positive=True)
MAX_WIDTHS = 12  # different ones: each is an unknown
RIDGE = Equation(s * alpha, tau / Q + s * A(0, s), in_logs=True)
DATA = alpha * sp.log(Q * s) + LogDet(0, s) + (tau + T - rho * B(0, s)) / (Q * s)
DECADES = range(-16, 25)  # the search for minima starts from Q = 10^(k/2), for each of these k
THROUGH_S = sentence(
    "the least stationary point counts. The potential is differentiated through {s}, the root of"
)
COLD = (
    "At --temperature 0 a linear student must fit every sample, which needs α below the rank of the inputs."
)


@dataclass(frozen=True)
class Gibbs:
    """The posterior of a student with these widths."""

    widths: tuple[sp.Expr, ...]

    def system(self, traits: Traits) -> System:
        return _system(self.widths, traits)


@dataclass(frozen=True)
class TrainedStudent(WithStudent):
    """`--method gibbs`: regression by a student whose weights are all drawn from the posterior."""

    temperature: Typed = option(
        "The variance of the label noise that --method gibbs assumes.",
        "X",
        scope="--method gibbs",
        is_numeric=True,
    )

    methods = ("gibbs",)
    source = (
        "These formulas are those of kernel renormalisation, in the limit of large dimension (Li and "
        "Sompolinsky, PRX 2021; for a non-linear layer, Ariosto et al., 2023)."
    )
    further_errors = (FurtherError(error_gibbs, "one sample"),)

    @property
    def title(self) -> str:
        return "--method gibbs"

    def own_inputs(self) -> Inputs:
        if self.temperature is None or self.degree > 1:
            raise InputError("--method gibbs needs a --temperature, and takes no --lambda or --degree.")
        return {"temperature": typed(self.temperature)}

    def read_method(self, parameters: Parameters) -> Method:
        method = super().read_method(parameters)
        if method.has_labels or method.has_own_channel or method.prior:
            raise InputError("--method gibbs covers regression alone, with no --channel or --prior.")
        return method

    def model(self, setup: Setup) -> Model:
        layers = setup.student.layers
        widths = tuple(layer.gamma for layer in layers)
        if not layers or sp.oo in widths:
            raise InputError(
                "--method gibbs needs a --student with finite --widths. At infinite width its mean is "
                "--method ridge, with --lambda the temperature."
            )
        if not setup.student.is_plain:
            raise InputError(
                "--method gibbs has no formula for a student of blocks or gates. Use a plain --student."
            )
        if layers[1:] and not _is_linear(setup.student):
            raise InputError("--method gibbs covers one non-linear layer, or any number of linear ones.")
        if len(set(widths)) > MAX_WIDTHS:
            raise InputError(f"--method gibbs takes at most {MAX_WIDTHS} different --widths.")
        temperature = setup.parameters.positive(self.temperature, "--temperature", or_zero=True)
        # A finite width only scales the kernel of the infinitely wide student.
        wide = Student(setup.student.measure, tuple(replace(layer, gamma=sp.oo) for layer in layers))
        model = Model(Gibbs(widths), setup.scope, setup.knowing(*widths) | {tau: temperature}, wide)
        if Q.name in map(typed, model.scope.parameters(model.inputs)):
            raise InputError("Q is the order parameter of --method gibbs. Give your parameter another name.")
        return model

    def notes(self, setup: Setup) -> tuple[str, ...]:
        if _is_linear(setup.student):
            return ("For a linear student this is exact.",)
        return ("For a non-linear student this is a heuristic.",)

    @property
    def learner_name(self) -> str:
        return "posterior mean"

    def learner_words(self, has_labels: bool) -> Paragraph:
        return sentence(
            "it predicts its mean output {y_hat:new} over the posterior of all its "
            "weights. Their prior is standard normal, and the label noise is taken to have the variance "
            "{tau:new}.",
            tau=valued(tau, typed(self.temperature)),
        )

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        widths = several(self.widths)
        scales = dict.fromkeys(sp.Symbol(f"Q_{widths.index(g) + 1}") if widths[1:] else Q for g in widths)
        words = "The posterior scales the kernel of a layer of the student by {scales:new}"
        words += ", one factor for each width" if len(scales) > 1 else ""
        return sentence(
            words + ". Let {s:new} be the effective penalty of ridge regression.", scales=enumerated(scales)
        )


def _is_linear(student: Student) -> bool:
    return all(layer.floor == 0 for layer in student.layers)


def _force() -> tuple[sp.Expr, sp.Expr]:
    """Q times the derivative of the data's part of S, as it comes and once the root s has removed τ."""
    root = RIDGE.right / s - alpha
    raw = Q * DATA.diff(Q) - Q * DATA.diff(s) * sp.factor(root.diff(Q) / root.diff(s))
    force = sp.factor(raw.subs(tau, Q * s * (alpha - A(0, s))))
    free = sp.factor(force.subs({T: 0, rho: 0}))
    return raw, free + sp.factor(force - free)


@functools.lru_cache(maxsize=32)
def _system(widths: tuple[sp.Expr, ...], traits: Traits) -> System:
    counts, (raw, force) = Counter(widths), _force()
    # Layers of one width share their Q_l: it is 1 − force/γ_l.
    scales = {
        Q if not widths[1:] else sp.Symbol(f"Q_{widths.index(g) + 1}", positive=True): g for g in counts
    }
    definitions = {Q: sp.Mul(*(v ** counts[g] for v, g in scales.items()))} if widths[1:] else {}
    prior = sp.Add(*(counts[g] * g * (v - sp.log(v)) for v, g in scales.items()))
    chains = []
    for v, g in scales.items():
        own, share = prior.diff(v), derivative(Q, v, definitions) / Q
        steps = Step(DIFFERENTIATION, own + share * raw), Step("the equation for s", own + share * force)
        chains.append(Chain(v, steps, Equation(v, sp.expand_mul(v - v * own / (counts[g] * g)) - force / g)))
    mean = squared_error()
    reported = {error: mean, error_gibbs: mean + Q * s * A(0, s), Q: Q, **{v: v for v in scales}, s: s}
    potential, unknowns = Equation(sp.Symbol("S"), prior + DATA), (*map(Unknown, scales), Unknown(s))
    statement = Statement(potential, unknowns, definitions, reported, legend=[(THROUGH_S, (RIDGE,))])
    equations = (*(chain.equation for chain in chains), Equation(s, sp.expand(RIDGE.right / alpha)))
    printed = System(unknowns, definitions, equations, reported, potential, statement, tuple(chains))
    untrained = {**dict.fromkeys(reported, ONE), error: T, error_gibbs: T + POWER, s: sp.oo}
    limit = Limit(
        (Sign(alpha),), functools.cache(lambda: (System(observables=untrained).given(traits.nothing),))
    )
    return replace(printed, reduced=_reduced(printed, scales, force, traits), limits=(limit,))


def _reduced(printed: System, scales: dict[sp.Symbol, sp.Expr], force: sp.Expr, traits: Traits) -> System:
    """Both sides of each equation are positive: the force is A, less a positive pull of the data."""
    flat = FLAT | {LogDet(0, s): LOG_DET + SHARE}
    assert printed.potential is not None
    equations = [Equation(g * v + A(0, s), g + A(0, s) - force, True) for v, g in scales.items()] + [RIDGE]
    depth = sp.total_degree(printed.definitions.get(Q, Q))

    def start(total: sp.Expr) -> tuple[sp.Expr, ...]:
        return *[total ** (ONE / depth)] * len(scales), (tau / total + POWER) / alpha

    return System(
        printed.unknowns,
        {**printed.definitions, SHARE: FLOOR / s},
        tuple(Equation(left.xreplace(flat), right.xreplace(flat), True) for left, right, _ in equations),
        {
            k: e and e.xreplace(flat)
            for k, e in {**printed.observables, ACTION: printed.potential.right}.items()
        },
        starts=tuple(start(10 ** sp.Rational(k, 2)) for k in DECADES),
        caveat=COLD if tau in traits.zeros and FLOOR in traits.zeros else "",
    ).given(traits.nothing)
