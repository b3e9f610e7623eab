"""The options of the spectrum and of the target, checked and built."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from ..errors import InputError
from ..models.activations.callables import formula_of
from ..models.activations.sigma import Sigma, read
from ..models.blocks.operations import Block, layer_of
from ..models.blocks.reading import read_block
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


def block_texts(given: object) -> list[str]:
    """One block or several, as texts."""
    return [] if given is None else list(map(typed, given if isinstance(given, list | tuple) else [given]))


def read_blocks(
    blocks: Sequence[str],
    activations: Sequence[str],
    weights: Sequence[sp.Expr],
    bias: sp.Expr,
    parameters: Parameters,
    flags: tuple[str, str],
) -> tuple[list[Block], tuple[str, ...]]:
    """A block for each of the `weights`, by default the paper's layer; and notes on how they were read.

    The `flags` are those that gave the blocks and the activations.
    """
    count = len(weights)
    sigmas: Sequence[Sigma | None] = [None] * count
    if activations:
        sigmas = per_layer(
            activations, count, flags[1], lambda text: read(text, parameters, may_be_gated=True)
        )
    notes = [note for sigma in sigmas if sigma for note in sigma.notes]
    if not blocks:
        built = [
            layer_of(sigma, weight, bias) for sigma, weight in zip(sigmas, weights, strict=True) if sigma
        ]
        return built, tuple(dict.fromkeys(notes))
    if activations and not any(re.search(r"(?i)\b(sigma|σ)\s*\(", text) for text in blocks):
        raise InputError(
            f"{flags[1]} is the sigma of a {flags[0]}, but no block has one. Leave {flags[1]} out."
        )
    each = zip(per_layer(blocks, count, flags[0], str), sigmas, weights, strict=True)
    found = [read_block(text, sigma, weight, bias, parameters) for text, sigma, weight in each]
    return [block for block, _ in found], tuple(
        dict.fromkeys([*notes, *(n for _, own in found for n in own)])
    )


def read_network(given: Mapping[str, Json]) -> NetworkSpec:
    """The target, from the keys of a model file."""
    stated = TargetOptions(**keywords(TARGET_OPTIONS, given))
    (texts, objects), layers, spectrum = (
        formulas(stated.activation),
        stated.layers,
        _unwrapped(stated.spectrum),
    )
    blocks = block_texts(stated.block)
    count = whole(max(len(texts), len(blocks)) if layers is None else layers, "--layers", 0, MAX_LAYERS)
    if not (texts or blocks) and (count or layers is None):
        raise InputError(
            "Give an activation with -a, such as -a relu; a --block; or --layers 0 for a linear target."
        )
    parameters = Parameters.of(stated.param, stated.assume)
    parameters = merged(parameters, [*objects, *([spectrum] if isinstance(spectrum, SpectrumSpec) else [])])
    weights = several(stated.weight_variance)
    center, normalize = switch(stated.center, "--center"), switch(stated.normalize, "--normalize")
    bias = parameters.positive(stated.bias_variance, "--bias-variance", or_zero=True)
    unused = {
        "-a": texts,
        "--block": blocks,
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
    built, notes = read_blocks(blocks, texts, variances, bias, parameters, ("--block", "-a"))
    if not isinstance(spectrum, SpectrumSpec):
        spectrum = read_spectrum(spectrum, parameters)
    elif spectrum.parameters != parameters and not (spectrum.paths or spectrum.is_array):
        spectrum = read_spectrum(spectrum.inputs["spectrum"], parameters)
    scope = spectrum.scope.copy()
    target = build_target(
        scope, spectrum.measure.mean, built,
        readout=readout, noise=label_noise, center=center, normalize=normalize,
    )  # fmt: skip
    inputs = {
        "activation": texts[0] if len(texts) == 1 else texts or None,
        "block": blocks[0] if len(blocks) == 1 else blocks or None,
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
    return NetworkSpec(inputs, parameters, scope, spectrum, target, notes)
