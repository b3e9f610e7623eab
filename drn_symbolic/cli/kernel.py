"""`drn kernel`."""

from functools import partial

from ..errors import InputError
from .delivery import DeliveryWithPlot
from .flags import DIGITS, NetworkFlags, flag


def kernel(
    model: NetworkFlags,
    correlation: str | None = flag(
        "--correlation", "GRID", "The correlation of the two inputs, from -1 to 1."
    ),
    digits: int | None = DIGITS,
    *,
    out: DeliveryWithPlot,
) -> None:
    """The NNGP kernel and the NTK of an infinitely wide network.

    With no --correlation, they are given as formulas.

    \b
    Examples:
      drn kernel -a gelu
      drn kernel -a relu --layers 3 --weight-variance 2 --correlation -1:1:41 --plot kernel.pdf
    """
    from ..api import kernels
    from ..api.described import spec_of
    from ..api.network import network_from

    places = model.own(correlation=correlation).get("correlation")
    if out.plot and places is None:
        raise InputError("--plot is for a grid, such as --correlation -1:1:41.")
    network = network_from(model.inputs)
    out.spare(spec_of(network).spectrum.paths)
    out.run(partial(kernels.kernel, network, places, digits=out.digits(digits)))
