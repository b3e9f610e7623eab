"""The learner flags: which combinations make sense, and the models that they give."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from ..errors import InputError
from ..models.networks.student import Student, build_block_student, build_student
from ..models.networks.target import CONJECTURE, build_target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.measure import Measure
from ..models.spectra.moment_bounds import UNDETERMINED, Moments
from ..numerics.scope import Scope
from ..symbolic import symbols
from ..symbolic.aliases import Inputs, Json, Several
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import Parameters, number, several, typed
from ..symbolic.symbols import ONE, ZERO, T, b_0, m_1, parameter
from ..theories.builtin import BuiltIn, Setup
from ..theories.catalogue import DEFAULT_METHOD, learner_options, theory_of
from ..theories.parts.methods import Method
from ..theories.parts.priors import Prior
from .options import normalised, overridden, per_layer, switch, whole
from .specification import NetworkSpec, Specification
from .target import MAX_LAYERS, block_texts, formulas, merged, read_blocks, read_network

MAX_DEGREE = 8


def _with_prior(network: NetworkSpec, prior: Prior) -> NetworkSpec:
    """The linear target whose weights are √D θ, for θ from the prior."""
    target = network.target
    if target.layers or network.spectrum.measure != IDENTITY:
        raise InputError(
            "--prior needs --layers 0 and the identity spectrum. Behind a layer or a covariance the weights "
            "are mixed, and the theory has only the Gaussian prior."
        )
    scope = network.spectrum.scope.copy()
    own = {"readout": target.readout_variance, "noise": target.noise, "power": prior.power}
    return replace(network, scope=scope, target=build_target(scope, ONE, [], **own))


def read_theory(given: Mapping[str, Json]) -> BuiltIn:
    """The built-in theory that the keys of a model file ask for."""
    read = {
        "degree": whole(1 if given.get("degree") is None else given["degree"], "--degree", 1, MAX_DEGREE),
        "channel": next(iter(formulas(given.get("channel"))[0]), None),
        "intercept": switch(given.get("intercept") or False, "--intercept"),
    }
    return theory_of({**given, **read})


def _student(
    texts: list[str], given: Mapping[str, Json], parameters: Parameters
) -> tuple[Callable[[Scope, Measure, sp.Expr], Student], tuple[str, ...], Inputs]:
    """A function that builds the student on a spectrum; notes on how it was read; and what results store."""
    blocks, widths = block_texts(given.get("student-block")), given.get("widths")
    if widths is not None and not (texts or blocks):
        raise InputError("--widths are those of the student's layers. Add --student, such as --student relu.")
    sizes = several("inf" if widths is None else widths) if texts or blocks else ()
    count = whole(max(len(texts), len(blocks), len(sizes)), "The student's depth", 0, MAX_LAYERS)
    gammas = per_layer(
        sizes, count, "--widths", lambda text: parameters.positive(text, "--widths", infinite=True)
    )
    if blocks and set(gammas) != {sp.oo}:
        raise InputError(
            "A --student-block has a theory only at infinite width. Leave out --widths, or give inf."
        )
    built, notes = read_blocks(
        blocks, texts, [ONE] * count, ZERO, parameters, ("--student-block", "--student")
    )
    stored = ["inf" if parameters.number(size, "--widths", True) == sp.oo else size for size in sizes]
    build = (
        partial(build_block_student, blocks=built)
        if blocks
        else partial(build_student, blocks=built, widths=gammas)
    )
    return build, notes, {"student": texts or None, "student-block": blocks or None, "widths": stored or None}


def _offset(
    theory: BuiltIn, method: Method, network: NetworkSpec, parameters: Parameters
) -> tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, sp.Expr]]:
    """The target's constant b₀ where it matters: its stated value, or else its variance to average over."""
    variance = network.target.constants[symbols.offset]
    if not (method.has_labels or method.has_own_channel):
        if theory.offset is not None:
            raise InputError(
                "--offset is for classification or a --channel. In regression it is learnt at no cost."
            )
        return {}, {}
    if network.target.constants[T] == 0:
        raise InputError(
            "The target's output is identically 0 (T = 0), so it has no sign. Add --noise, or change -a."
        )
    if theory.offset is not None:
        stated = parameters.number(theory.offset, "--offset").xreplace({parameter("sd"): sp.sqrt(variance)})
        return {} if network.scope.is_zero(stated) else {b_0: stated}, {}
    if variance == 0 or not theory.sees_target_mean:
        return {}, {}
    if method.has_own_channel:
        raise InputError(
            "The target adds a random constant, and the errors of a --channel are not averaged over it. "
            "State it with --offset, such as --offset sd or --offset 0, or remove it with --center."
        )
    return {}, {b_0: variance}


def _inputs(theory: BuiltIn, method: Method, own: Inputs) -> Inputs:
    """The options of every theory as text, with the defaults of those that this theory lacks."""
    texts = {key: getattr(theory, key) for key in ("offset", "channel", "flip", "prior")}
    return {
        **{each.key: each.default for each in learner_options()},
        **{"task": method.task, "method": method.name, "degree": theory.degree},
        **{key: None if value is None else typed(value) for key, value in texts.items()},
        **own,
    }


def read_learner(network: NetworkSpec, given: Mapping[str, Json]) -> Specification:
    """The whole problem, from the keys of a model file. Refuse what does not apply, and never ignore it."""
    theory, (texts, objects) = read_theory(given), formulas(given.get("student"))
    parameters = merged(network.parameters, objects)
    method, own = theory.read_method(parameters), theory.own_inputs()
    network = _with_prior(network, method.prior) if method.prior else network
    target, scope, spectrum = network.target, network.scope.copy(), network.spectrum
    build, read_as, layers = _student(texts, given, parameters)
    if isinstance(spectrum.measure, Moments) and (method.name != DEFAULT_METHOD or method.has_own_channel):
        raise InputError(UNDETERMINED)
    stated, random = _offset(theory, method, network, parameters)
    constants = {**target.constants, **stated, **{symbol: symbol for symbol in method.parameters}}
    students = [build(scope, each, target.constants[m_1]) for each in spectrum.measures]
    setups = [Setup(target, method, parameters, scope, constants, student, random) for student in students]
    models, inputs = list(map(theory.model, setups)), network.inputs | _inputs(theory, method, own | layers)
    penalty = (
        None if inputs["lambda"] in (None, "optimal") else parameters.number(inputs["lambda"], "--lambda")
    )
    formulas_given = [v for key, v in inputs.items() if key not in ("param", "assume", "task", "method")]
    parameters.check_used(
        text for v in formulas_given for text in (v if isinstance(v, list) else [v]) if isinstance(text, str)
    )
    notes = (
        *spectrum.notes,
        *network.notes,
        *read_as,
        *[CONJECTURE] * (not (target.is_plain and students[0].is_plain)),
    )
    spec = Specification(
        inputs=inputs | parameters.inputs(),
        network=network,
        theory=theory_of(inputs),
        method=method,
        models=models,
        student=students[0],
        penalty=penalty,
        names_lambda=given.get("lambda") is not None,
        notes=(*dict.fromkeys(notes), *theory.notes(setups[0])),
        upper_bound=theory.is_upper_bound(setups[0]),
    )
    return _checked(spec)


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
def specify(inputs: Mapping[str, Json]) -> Specification:
    """A target and a learner, from the keys of a model file."""
    given = normalised(inputs, "The model")
    return read_learner(read_network(given), given)


def at_depth(base: Mapping[str, Json], inputs: Mapping[str, Json]) -> dict[str, Several]:
    """`base` with `inputs` on top. A depth of 0 sets aside what belongs to the hidden layers."""
    hidden = ("activation", "block", "weight-variance", "bias-variance", "center", "normalize")
    kept = {
        key: value for key, value in base.items() if key not in hidden or str(inputs.get("layers")) != "0"
    }
    return overridden(kept, inputs)


def changed(spec: Specification, **inputs: Any) -> Specification:
    """The same problem but for some inputs. Its spectrum is read again only for new parameters."""
    base = spec.inputs | ({} if spec.names_lambda else {"lambda": None})
    if not inputs.get("param") or spec.network.spectrum.is_array:
        base["spectrum"] = spec.network.spectrum
    return specify(at_depth(base, inputs))
