"""The options of the spectrum and of the target, checked and built."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..models.activations.callables import formula_of
from ..models.activations.sigma import read
from ..models.networks.options import TARGET_OPTIONS, TargetOptions
from ..models.networks.target import build_target
from ..models.spectra.spec import Reader
from ..numerics.scope import Scope
from ..options import keywords
from ..symbolic.aliases import GivenActivations, Json
from ..symbolic.parsing.parameters import Parameters, several, typed
from .described import Described, spec_of
from .options import per_layer, switch, whole
from .specification import ActivationSpec, NetworkSpec, SpectrumSpec

MAX_LAYERS = 1000


def _unwrapped(given: object) -> Any:
    return spec_of(given) if isinstance(given, Described) else given


def formulas(given: GivenActivations) -> tuple[list[str], list[ActivationSpec]]:
    """One activation or several, as texts; and those among them that carry parameters of their own."""
    items: list[Any] = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    specs = [spec if isinstance(spec := _unwrapped(item), ActivationSpec) else None for item in items]
    texts = [
        spec.inputs["activation"] if spec else formula_of(item)
        for item, spec in zip(items, specs, strict=True)
    ]
    return texts, [spec for spec in specs if spec]


def merged(parameters: Parameters, objects: Sequence[ActivationSpec | SpectrumSpec]) -> Parameters:
    """The parameters of a call, with those that its objects were made with."""
    given, assumed = dict(parameters.given), list(parameters.assumed)
    for own in (item.parameters for item in objects):
        for name, value in own.given:
            if given.setdefault(name, value) != value:
                raise InputError(
                    f"The parameter {name} has two values, {given[name]} and {value}. Rename one."
                )
        assumed += [text for text in own.assumed if text not in assumed]
    return Parameters.of(given, assumed)


def read_spectrum(text: Any, parameters: Parameters, stacklevel: int = 1) -> SpectrumSpec:
    """A SPEC or an array. Its notes are also warnings, `stacklevel` frames up."""
    scope = Scope()
    reader, is_array = Reader(parameters, scope), isinstance(text, list | tuple) or np.ndim(text) > 0
    if is_array:
        measure, text = reader.array(np.asarray(text))
    else:
        measure = reader.read(typed(text))
    if measure.mean.is_nonpositive:
        raise InputError(
            f"The spectrum {text} has the mean 0, so the inputs would be 0. Give positive eigenvalues."
        )
    for note in reader.notes:
        warnings.warn(note, stacklevel=stacklevel)
    inputs = {"spectrum": typed(text), **parameters.inputs()}
    return SpectrumSpec(
        inputs, parameters, scope, measure, tuple(reader.notes), tuple(reader.paths), is_array
    )


def read_network(given: Mapping[str, Json]) -> NetworkSpec:
    """The target, from the keys of a model file."""
    stated = TargetOptions(**keywords(TARGET_OPTIONS, given))
    (texts, objects), layers, spectrum = (
        formulas(stated.activation),
        stated.layers,
        _unwrapped(stated.spectrum),
    )
    count = whole(len(texts) if layers is None else layers, "--layers", 0, MAX_LAYERS)
    if not texts and (count or layers is None):
        raise InputError("Give an activation with -a, such as -a relu; or --layers 0 for a linear target.")
    parameters = Parameters.of(stated.param, stated.assume)
    parameters = merged(parameters, [*objects, *([spectrum] if isinstance(spectrum, SpectrumSpec) else [])])
    weights = several(stated.weight_variance)
    center, normalize = switch(stated.center, "--center"), switch(stated.normalize, "--normalize")
    bias = parameters.positive(stated.bias_variance, "--bias-variance", or_zero=True)
    unused = {
        "-a": texts,
        "--weight-variance": weights != ("1",),
        "--bias-variance": bias != 0,
        "--center": center,
        "--normalize": normalize,
    }
    for flag in (flag for flag, is_given in unused.items() if is_given and not count):
        raise InputError(f"{flag} does not apply with --layers 0, which has no hidden layer.")
    readout = parameters.positive(stated.readout_variance, "--readout-variance")
    label_noise = parameters.positive(stated.noise, "--noise", or_zero=True)
    variances = per_layer(
        weights, count, "--weight-variance", lambda text: parameters.positive(text, "--weight-variance")
    )
    sigmas = per_layer(texts, count, "-a", lambda text: read(text, parameters))
    if not isinstance(spectrum, SpectrumSpec):
        spectrum = read_spectrum(spectrum, parameters)
    elif spectrum.parameters != parameters and not (spectrum.paths or spectrum.is_array):
        spectrum = read_spectrum(spectrum.inputs["spectrum"], parameters)
    scope = spectrum.scope.copy()
    target = build_target(
        scope, spectrum.measure.mean, sigmas, variances,
        bias=bias, readout=readout, noise=label_noise, center=center, normalize=normalize,
    )  # fmt: skip
    inputs = {
        "activation": texts[0] if len(texts) == 1 else texts or None,
        "layers": count,
        "weight-variance": weights[0] if len(weights) == 1 else list(weights),
        "bias-variance": typed(stated.bias_variance),
        "readout-variance": typed(stated.readout_variance),
        "noise": typed(stated.noise),
        "center": center,
        "normalize": normalize,
        "spectrum": spectrum.inputs["spectrum"],
        **parameters.inputs(),
    }
    return NetworkSpec(inputs, parameters, scope, spectrum, target)
