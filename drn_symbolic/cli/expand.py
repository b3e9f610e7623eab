"""`drn expand`."""

from typing import Annotated

import typer

from .flags import Digits, Format, ModelFlags, Output, Paper
from .running import Delivery


def expand(
    model: ModelFlags,
    order: Annotated[
        str | None, typer.Option("--order", metavar="N", help="The highest power, 0 to 6. [default: 2]")
    ] = None,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="END", help="inf for powers of 1/alpha, 0 for alpha. [default: inf]"),
    ] = None,
    digits: Digits = 30,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The test error as a series at large or small alpha, with exact coefficients.

    \b
    Examples:
      drn expand -a "tanh(2*x)" --layers 2 --order 3
      drn expand -a erf --method ridge --lambda lambda --at 0 --format latex
    """
    from ..api import expanding
    from ..api.described import spec_of
    from ..api.problem import Problem

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, read=model.files)
    problem = Problem.from_inputs(model.inputs)
    delivery.spare(spec_of(problem).network.spectrum.paths)
    delivery.send(expanding.expand(problem, **model.own(order=order, at=at), digits=digits))
