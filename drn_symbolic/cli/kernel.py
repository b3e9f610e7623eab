"""`drn kernel`."""

from typing import Annotated, Any

import typer

from ..errors import InputError
from .flags import Digits, Format, ModelFlags, Output, Paper, Plot, with_network, with_paper
from .running import Delivery, progress_bar


@with_network
@with_paper
def kernel(
    model: ModelFlags,
    correlation: Annotated[
        str | None, typer.Option("--correlation", metavar="GRID", help="That of two inputs, from -1 to 1.")
    ] = None,
    digits: Digits = 30,
    plot: Plot = None,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The NNGP kernel and the NTK at infinite width; with no --correlation, as formulas.

    \b
    Examples:
      drn kernel -a gelu
      drn kernel -a relu --layers 3 --weight-variance 2 --correlation -1:1:41 --plot kernel.pdf
    """
    from ..api import kernels, options
    from ..api.described import spec_of
    from ..api.network import Network

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, plot, model.files)
    places = model.own(correlation=correlation).get("correlation")
    if plot and places is None:
        raise InputError("--plot is for a grid, such as --correlation -1:1:41.")
    network = Network(**options.keywords(model.inputs, options.NETWORK_KEYS))
    delivery.spare(spec_of(network).spectrum.paths)

    def work() -> Any:
        with progress_bar() as progress:
            return kernels.kernel(network, places, digits=digits, progress=progress)

    delivery.run(work, lambda result, ax: result.plot(ax))
