"""The deep random target."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ..activations.sigma import read
from ..errors import InputError
from ..networks.target import build_target
from ..notation import symbols
from ..notation.lock import exclusive
from ..numerics.certify import bits_for
from ..numerics.scope import Scope
from ..parsing.parameters import Parameters, several, typed
from ..rendering.document import Block
from ..rendering.model import target_blocks
from .activation import Activation
from .described import Described, switch, whole
from .spectrum import Spectrum, definitions

MAX_LAYERS = 1000
T = TypeVar("T")


def formulas(given: Any) -> tuple[list[str], list[Activation]]:
    """One activation or several, as texts; and those among them that carry parameters of their own."""
    items = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    objects = [item for item in items if isinstance(item, Activation)]
    return [
        item.inputs["activation"] if isinstance(item, Activation) else typed(item) for item in items
    ], objects


def per_layer(texts: Sequence[str], count: int, flag: str, convert: Callable[[str], T]) -> list[T]:
    """One value for all layers, or one for each."""
    if len(texts) not in (1, count):
        raise InputError(
            f"{flag} has {len(texts)} values for {count} layers. Give one for all layers, or one per layer."
        )
    values = {text: convert(text) for text in dict.fromkeys(texts)}
    return [values[text] for text in texts] * (count if len(texts) == 1 else 1)


def merged(parameters: Parameters, objects: Sequence[Activation | Spectrum]) -> Parameters:
    """The parameters of a call, with those that its objects were made with."""
    given, assumed = dict(parameters.given), list(parameters.assumed)
    for own in (item._parameters for item in objects):
        for name, value in own.given:
            if given.setdefault(name, value) != value:
                raise InputError(
                    f"The parameter {name} has two values, {given[name]} and {value}. Rename one."
                )
        assumed += [text for text in own.assumed if text not in assumed]
    return Parameters.of(given, assumed)


class Network(Described):
    """The target h_l = σ_l(W_l h_{l−1}/√k + b_l), with output a·h_L/√k + √Δ ξ, on Gaussian inputs.

    `activation` and `weight_variance` are one value for all layers, or a list with one for each. Numbers
    may be text such as "1/3"; a float means its shortest decimal form.

    >>> net = Network("tanh(2*x)", layers=2)
    >>> float(net.shallow_equivalent()["rho"])
    0.40909451761052723
    """

    @exclusive
    def __init__(
        self,
        activation: Any = None,
        layers: int | None = None,
        *,
        weight_variance: Any = None,
        bias_variance: Any = 0,
        readout_variance: Any = 1,
        noise: Any = 0,
        center: bool = False,
        normalize: bool = False,
        spectrum: str | Spectrum = "identity",
        param: Mapping[str, Any] | None = None,
        assume: str | Sequence[str] | None = None,
    ) -> None:
        texts, objects = formulas(activation)
        count = whole(len(texts) if layers is None else layers, "--layers", 0, MAX_LAYERS)
        if not texts and (count or layers is None):
            raise InputError(
                "Give an activation with -a, such as -a relu; or --layers 0 for a linear target."
            )
        parameters = merged(
            Parameters.of(param, assume), [*objects, *([spectrum] if isinstance(spectrum, Spectrum) else [])]
        )
        weights = several(1 if weight_variance is None else weight_variance)
        center, normalize = switch(center, "--center"), switch(normalize, "--normalize")
        bias = parameters.positive(bias_variance, "--bias-variance", or_zero=True)
        unused = {
            "-a": texts,
            "--weight-variance": weights != ("1",),
            "--bias-variance": bias != 0,
            "--center": center,
            "--normalize": normalize,
        }
        for flag in (flag for flag, is_given in unused.items() if is_given and not count):
            raise InputError(f"{flag} does not apply with --layers 0, which has no hidden layer.")
        readout = parameters.positive(readout_variance, "--readout-variance")
        label_noise = parameters.positive(noise, "--noise", or_zero=True)
        variances = per_layer(
            weights, count, "--weight-variance", lambda text: parameters.positive(text, "--weight-variance")
        )
        sigmas = per_layer(texts, count, "-a", lambda text: read(text, parameters))
        if not isinstance(spectrum, Spectrum) or (spectrum._parameters != parameters and not spectrum.paths):
            spectrum = Spectrum(
                spectrum.inputs["spectrum"] if isinstance(spectrum, Spectrum) else spectrum,
                **parameters.inputs(),
            )
        self._parameters, self._spectrum, self._scope = parameters, spectrum, spectrum._scope.copy()
        self._target = build_target(
            self._scope, spectrum._measure.mean, sigmas, variances,
            bias=bias, readout=readout, noise=label_noise, center=center, normalize=normalize,
        )  # fmt: skip
        self._inputs = {
            "activation": texts[0] if len(texts) == 1 else texts or None,
            "layers": count,
            "weight-variance": weights[0] if len(weights) == 1 else list(weights),
            "bias-variance": typed(bias_variance),
            "readout-variance": typed(readout_variance),
            "noise": typed(noise),
            "center": center,
            "normalize": normalize,
            "spectrum": spectrum.inputs["spectrum"],
            **parameters.inputs(),
        }

    @exclusive
    def shallow_equivalent(self, digits: int = 30) -> dict[str, Any]:
        """`rho`, `eps_r` and `offset_variance` of y = f(√ρ θ·x/√d + √ε_r ξ), as mpmath numbers.

        >>> float(Network("relu", center=True).shallow_equivalent()["rho"])
        0.25
        """
        return self._shallow(self._scope, bits_for(digits))

    def _shallow(self, scope: Scope, bits: int) -> dict[str, Any]:
        names = {"rho": symbols.rho, "eps_r": symbols.eps_r, "offset_variance": symbols.offset}
        reals = scope.values([self._target.constants[symbol] for symbol in names.values()], bits)
        return {name: real.value for name, real in zip(names, reals, strict=True)}

    def _typeset(self) -> list[Block]:
        return target_blocks(self._target, definitions(self._scope, bits_for(15)), 15)
