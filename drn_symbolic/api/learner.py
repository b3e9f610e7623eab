"""The learner flags: which combinations make sense, and the models that they give."""

from collections.abc import Mapping
from dataclasses import replace

import sympy as sp

from ..engine.solving.model import Model
from ..errors import InputError
from ..models.activations.sigma import read
from ..models.networks.degrees import at_degree
from ..models.networks.kernels import tangent
from ..models.networks.student import build_student
from ..models.networks.target import build_target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.moment_bounds import UNDETERMINED, Moments
from ..symbolic import symbols
from ..symbolic.aliases import Several, Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import Parameters, number, several, typed
from ..symbolic.symbols import T, b_0, m_1, parameter
from ..theories.parts.methods import read_method
from ..theories.parts.priors import Prior
from .options import normalised, overridden, per_layer, switch, whole
from .regimes import Regime, committee, posterior, quadratic, read_regime
from .specification import NetworkSpec, Specification
from .target import MAX_LAYERS, formulas, merged, read_network

MAX_DEGREE = 8


def _stated(offset: Typed, variance: sp.Expr, parameters: Parameters) -> sp.Expr:
    """The value of --offset, in which `sd` is the standard deviation of the target's own."""
    return parameters.number(offset, "--offset").xreplace({parameter("sd"): sp.sqrt(variance)})


def _with_prior(network: NetworkSpec, prior: Prior) -> NetworkSpec:
    """The linear target whose weights are √D θ, for θ from the prior."""
    target = network.target
    if target.layers or network.spectrum.measure != IDENTITY:
        raise InputError(
            "--prior needs --layers 0 and the identity spectrum. Behind a layer or a covariance the weights "
            "are mixed, and the theory has only the Gaussian prior."
        )
    scope, zero = network.spectrum.scope.copy(), sp.S.Zero
    own = {"bias": zero, "readout": target.readout_variance, "noise": target.noise, "power": prior.power}
    return replace(network, scope=scope, target=build_target(scope, sp.S.One, [], [], **own))


def read_learner(network: NetworkSpec, given: Mapping[str, Several]) -> Specification:
    """The whole problem, from the keys of a model file. Refuse what does not apply, and never ignore it."""
    lam, student, widths, degree, loss, offset = map(
        given.get, ("lambda", "student", "widths", "degree", "loss", "offset")
    )
    texts, objects = formulas(student)
    parameters = merged(network.parameters, objects)
    labels = {key: None if given.get(key) is None else typed(given[key]) for key in ("flip", "prior")}
    labels = {"channel": next(iter(formulas(given.get("channel"))[0]), None), **labels}
    loss, intercept = (
        None if loss is None else typed(loss),
        switch(given.get("intercept", False), "--intercept"),
    )
    method = read_method(
        given.get("task", "regression"), given.get("method"), loss, intercept, parameters, **labels
    )
    network = _with_prior(network, method.prior) if method.prior else network
    target, scope = network.target, network.scope.copy()
    degree = whole(1 if degree is None else degree, "--degree", 1, MAX_DEGREE)
    for flag, value in (("--lambda", lam), ("--student", student), ("--widths", widths)):
        if method.name == "bayes" and value is not None:
            raise InputError(f"{flag} does not apply to the Bayes error. Add --method ridge, or a --loss.")
    own = read_regime(given, method, degree)
    sees_offset = method.has_labels or method.has_own_channel
    if offset is not None and not sees_offset:
        raise InputError(
            "--offset is for classification or a --channel. In regression it is learnt at no cost."
        )
    if widths is not None and not texts:
        raise InputError("--widths are those of the student's layers. Add --student, such as --student relu.")
    sizes = several("inf" if widths is None else widths) if texts else ()
    count = whole(max(len(texts), len(sizes)), "The student's depth", 0, MAX_LAYERS)
    gammas = per_layer(
        sizes, count, "--widths", lambda text: parameters.positive(text, "--widths", infinite=True)
    )
    sigmas = per_layer(texts, count, "--student", lambda text: read(text, parameters))
    measure = network.spectrum.measure
    if isinstance(measure, Moments) and (method.name != "bayes" or method.has_own_channel):
        raise InputError(UNDETERMINED)
    if sees_offset and target.constants[T] == 0:
        raise InputError(
            "The target's output is identically 0 (T = 0), so it has no sign. Add --noise, or change -a."
        )
    measures = network.spectrum.measures
    students = [build_student(scope, each, target.constants[m_1], sigmas, gammas) for each in measures]
    constants, random, variance = dict(target.constants), {}, target.constants[symbols.offset]
    if offset is not None and not scope.is_zero(stated := _stated(offset, variance, parameters)):
        constants[b_0] = stated
    elif offset is None and sees_offset and variance != 0 and not own["committee"]:
        if method.has_own_channel:
            raise InputError(
                "The target adds a random constant, and the errors of a --channel are not averaged over it. "
                "State it with --offset, such as --offset sd or --offset 0, or remove it with --center."
            )
        random[b_0] = variance
    theory = method.theory(has_offset=b_0 in constants | random)
    constants |= {s: s for s in method.parameters}
    models = [Model(theory, scope, constants, each, random) for each in students]
    ntk = tangent(scope, students[0], target.constants[m_1]) if own["kernel"] == "ntk" else None
    regime = Regime(replace(models[0], student=ntk)) if ntk else None
    if own["committee"]:
        regime = committee(models[0], target, method, own["committee"])
    elif own["temperature"]:
        regime = posterior(models[0], parameters.positive(own["temperature"], "--temperature", or_zero=True))
    elif own["target-widths"]:
        width = parameters.positive(own["target-widths"], "--target-widths", infinite=True)
        regime = quadratic(models[0], target, width, own["readout"] == "unit")
    models = [regime.model] if regime else models
    if degree > 1 and not own["target-widths"]:
        is_ridge = method.loss and method.loss.is_quadratic and not method.has_labels
        if not is_ridge or (set(gammas), measure) != ({sp.oo}, IDENTITY):
            raise InputError(
                "--degree above 1 is for kernel ridge regression on isotropic inputs: --method ridge, "
                "--task regression, a --student with --widths inf, and --spectrum identity. "
                "At --degree 2 the Bayes error is covered too, with --target-widths."
            )
        models = [Model(theory, scope, *at_degree(scope, target, students[0], degree, ntk))]
    is_optimal = lam is None or typed(lam).lower() == "optimal"
    inputs = {
        "task": method.task,
        "method": method.name,
        "lambda": None if not method.loss else "optimal" if is_optimal else typed(lam),
        "student": texts or None,
        "widths": ["inf" if parameters.number(size, "--widths", True) == sp.oo else size for size in sizes]
        or None,
        "degree": degree,
        "loss": loss,
        "intercept": intercept,
        "offset": None if offset is None else typed(offset),
        **labels,
        **own,
    }
    penalty = None if is_optimal else parameters.number(lam, "--lambda")
    words = [
        v for key, v in (network.inputs | inputs).items() if key not in ("param", "assume", "task", "method")
    ]
    parameters.check_used(
        text for v in words for text in (v if isinstance(v, list) else [v]) if isinstance(text, str)
    )
    read_as = [note for sigma in (*(layer.sigma for layer in target.layers), *sigmas) for note in sigma.notes]
    notes = (*network.spectrum.notes, *dict.fromkeys(read_as), *(regime.notes if regime else ()))
    inputs = network.inputs | inputs | parameters.inputs()
    spec = Specification(inputs, network, method, models, students[0], penalty, lam is not None, notes)
    return _checked(replace(spec, regime=regime.flags, upper_bound=regime.upper_bound) if regime else spec)


def _checked(spec: Specification) -> Specification:
    penalty, (model, *_) = spec.penalty, spec.models
    if not (
        penalty is None or penalty.is_nonnegative or model.scope.parameters([penalty, model.student.floor])
    ):
        spec.regimes[0].check(penalty)
    return spec


def with_penalty(spec: Specification, text: str) -> Specification:
    """The same problem at another λ, which is a number."""
    return _checked(replace(spec, inputs=spec.inputs | {"lambda": text}, penalty=number(text, "--lambda")))


@exclusive
def specify(inputs: Mapping[str, Several]) -> Specification:
    """A target and a learner, from the keys of a model file."""
    given = normalised(inputs, "The model")
    return read_learner(read_network(given), given)


def at_depth(base: Mapping[str, Several], inputs: Mapping[str, Several]) -> dict[str, Several]:
    """`base` with `inputs` on top. A depth of 0 sets aside what belongs to the hidden layers."""
    hidden = ("activation", "weight-variance", "bias-variance", "center", "normalize")
    kept = {
        key: value for key, value in base.items() if key not in hidden or str(inputs.get("layers")) != "0"
    }
    return overridden(kept, inputs)


def changed(spec: Specification, **inputs: Several) -> Specification:
    """The same problem but for some inputs. Its spectrum is read again only for new parameters."""
    base = spec.inputs | ({} if spec.names_lambda else {"lambda": None})
    if not inputs.get("param") or spec.network.spectrum.is_array:
        base["spectrum"] = spec.network.spectrum
    return specify(at_depth(base, inputs))
