"""The options of the target network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...options import option, options_of
from ...symbolic.aliases import GivenActivations, GivenSpectrum, Several, Typed


@dataclass(frozen=True)
class TargetOptions:
    """The target as the user states it."""

    activation: GivenActivations = option(
        "Once for all layers, or once per layer.", "EXPR", is_repeatable=True, is_echoed=False, short="-a"
    )
    layers: Typed = option(
        "Hidden layers, 0 to 1000. [default: the number of -a]", "L", is_numeric=True, is_echoed=False
    )
    weight_variance: Several = option("One value, or one per layer with commas.", "X", "1", is_numeric=True)
    bias_variance: Typed = option("Variance of the biases.", "X", "0", is_numeric=True)
    readout_variance: Typed = option("Variance of the last weights.", "X", "1", is_numeric=True)
    noise: Typed = option("Variance of the label noise.", "X", "0", is_numeric=True)
    center: bool = option("Subtract each layer's own mean.", default=False)
    normalize: bool = option("Scale each layer to a second moment of 1.", default=False)
    spectrum: GivenSpectrum = option("The inputs' spectrum; see drn spectrum --help.", "SPEC", "identity")
    param: Mapping[str, Typed] | None = option(
        "A value for a free symbol; a grid sweeps it, where a command can.", "NAME=VALUE", is_repeatable=True
    )
    assume: str | Sequence[str] | None = option(
        'The sign of a free symbol, as in "a > 0".', "TEXT", is_repeatable=True, is_echoed=False
    )


TARGET_OPTIONS = options_of(TargetOptions)
