"""`drn edge`."""

from typing import Annotated

import typer

from .flags import Digits, Format, Output, Paper, Param
from .running import Delivery


def edge(
    expr: Annotated[str, typer.Argument(metavar="EXPR", help="A catalogue name or a formula in x.")],
    bias_variance: Annotated[
        str, typer.Option("--bias-variance", metavar="X", help="Variance of the biases.")
    ] = "0",
    param: Param = None,
    digits: Digits = 30,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The edge of chaos: the weight variance, and so the gain, to initialise with.

    \b
    Examples:
      drn edge tanh --bias-variance 0.05
    """
    from ..api import kernels
    from ..api.options import assignments

    delivery = Delivery(form, "text json latex csv", paper, output)
    delivery.send(kernels.edge(expr, bias_variance, param=assignments(param or []), digits=digits))
