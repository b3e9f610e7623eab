"""`drn kernel`."""

from typing import Annotated, Any

import typer

from ..errors import InputError
from .flags import Digits, Format, NetworkFlags, Output, Paper, Plot
from .running import Delivery, progress_bar


def kernel(
    model: NetworkFlags,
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
    from ..api import kernels
    from ..api.described import spec_of
    from ..api.network import Network
    from ..models.networks.options import TARGET_OPTIONS
    from ..options import keywords

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, plot, model.files)
    places = model.own(correlation=correlation).get("correlation")
    if plot and places is None:
        raise InputError("--plot is for a grid, such as --correlation -1:1:41.")
    network = Network(**keywords(TARGET_OPTIONS, model.inputs))
    delivery.spare(spec_of(network).spectrum.paths)

    def work() -> Any:
        with progress_bar() as progress:
            return kernels.kernel(network, places, digits=digits, progress=progress)

    delivery.run(work, lambda result, ax: result.plot(ax))
