"""The deep random target."""

from collections.abc import Mapping
from typing import Any

from ..models.networks.options import TARGET_OPTIONS
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..options import keywords, signature
from ..reports.fixed_point import Contents
from ..reports.layers import coefficient_blocks, shallow_blocks
from ..reports.notation import with_notation
from ..reports.statement import target_statement
from ..results.target import definitions, shallow_equivalent
from ..symbolic.aliases import GivenActivations, Json, Mpf
from ..symbolic.document import Block
from ..symbolic.lock import exclusive
from .described import Described
from .options import from_keywords
from .specification import NetworkSpec
from .target import read_network


class Network(Described[NetworkSpec]):
    """The target h_l = σ_l(W_l h_{l−1}/√k + b_l), with output a·h_L/√k + √Δ ξ, on Gaussian inputs.

    `activation` and `weight_variance` are one value for all layers, or a list with one for each. Numbers
    may be text such as "1/3"; a float means its shortest decimal form.

    >>> net = Network("tanh(2*x)", layers=2)
    >>> float(net.shallow_equivalent()["rho"])
    0.40909451761052723
    """

    @exclusive
    def __init__(
        self, activation: GivenActivations = None, layers: int | None = None, **options: Any
    ) -> None:
        given = {"activation": activation, "layers": layers, **options}
        self._spec = read_network(from_keywords(TARGET_OPTIONS, given, "Network"))

    __init__.__signature__ = signature(__init__, TARGET_OPTIONS)  # type: ignore[attr-defined]

    @exclusive
    def shallow_equivalent(self, digits: int = 30) -> dict[str, Mpf]:
        """`rho`, `eps_r` and `offset_variance` of y = f(√ρ θ·x/√d + √ε_r ξ), as mpmath numbers.

        >>> float(Network("relu", center=True).shallow_equivalent()["rho"])
        0.25
        """
        values = shallow_equivalent(self._spec.target, self._spec.scope, bits_for(digits))
        return {name: certified(value, digits) for name, value in values.items()}

    def _typeset(self) -> list[Block]:
        spec, digits = self._spec, Contents.digits
        record = spec.record(digits)
        named = spec.by_name(definitions(spec.scope, bits_for(digits)))
        layers = *coefficient_blocks(record, digits), *shallow_blocks(record, named, digits)
        return with_notation([*target_statement(record, spec.inputs), *layers])


def network_from(inputs: Mapping[str, Json]) -> Network:
    """The network that the keys of a model file state."""
    return Network(**keywords(TARGET_OPTIONS, inputs))
