"""`drn edge`."""

from .delivery import Delivery
from .flags import DIGITS, PARAM, argument, flag


def edge(
    expr: str = argument("EXPR", "A catalogue name or a formula in x."),
    bias_variance: str = flag("--bias-variance", "X", "Variance of the biases.", "0"),
    param: list[str] | None = PARAM,
    digits: int | None = DIGITS,
    *,
    out: Delivery,
) -> None:
    """The edge of chaos: the weight variance to initialise with.

    \b
    Examples:
      drn edge tanh --bias-variance 0.05
    """
    from ..api import kernels, options

    out.send(
        kernels.edge(expr, bias_variance, param=options.assignments(param or []), digits=out.digits(digits))
    )
