"""The options of the target network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...options import option, options_of
from ...symbolic.aliases import GivenActivations, GivenSpectrum, Several, Typed


@dataclass(frozen=True)
class TargetOptions:
    """The target as the user states it."""

    activation: GivenActivations = option(
        "The activation: a name such as relu, or a formula in x. Give it once, or once per layer.",
        "EXPR",
        is_repeatable=True,
        is_echoed=False,
        short="-a",
    )
    block: str | Sequence[str] | None = option(
        "A layer as a formula, such as x + dense(swiglu(rms_norm(x))); sigma in it is -a. Give it once, or "
        "once per layer.",
        "EXPR",
        is_repeatable=True,
    )
    layers: Typed = option(
        "The number of hidden layers, 0 to 1000. [default: one for each -a or --block]",
        "L",
        is_numeric=True,
        is_echoed=False,
    )
    weight_variance: Several = option(
        "The variance of the hidden weights: one value, or one per layer with commas.",
        "X",
        "1",
        is_numeric=True,
    )
    bias_variance: Typed = option("The variance of the biases.", "X", "0", is_numeric=True)
    readout_variance: Typed = option(
        "The variance of the weights that make the output.", "X", "1", is_numeric=True
    )
    noise: Typed = option("The variance of the noise that is added to the output.", "X", "0", is_numeric=True)
    center: bool = option("Subtract each layer's own mean.", default=False)
    normalize: bool = option("Scale each layer to a second moment of 1.", default=False)
    spectrum: GivenSpectrum = option(
        "The eigenvalues of the inputs' covariance, such as mp(1/2); see drn spectrum --help.",
        "SPEC",
        "identity",
    )
    param: Mapping[str, Typed] | None = option(
        "A value for a symbol in a formula. solve and thresholds also take a grid.",
        "NAME=VALUE",
        is_repeatable=True,
    )
    assume: str | Sequence[str] | None = option(
        'The sign of a free symbol, as in "a > 0".', "TEXT", is_repeatable=True, is_echoed=False
    )


TARGET_OPTIONS = options_of(TargetOptions)
