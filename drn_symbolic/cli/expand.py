"""`drn expand`."""

from .delivery import Delivery
from .flags import DIGITS, ModelFlags, flag


def expand(
    model: ModelFlags,
    order: str | None = flag("--order", "N", "The highest power, 0 to 6. [default: 2]"),
    at: str | None = flag(
        "--at", "END", "inf for a series in 1/alpha, or 0 for one in alpha. [default: inf]"
    ),
    digits: int | None = DIGITS,
    *,
    out: Delivery,
) -> None:
    """The test error as a series at large or small alpha.

    \b
    Examples:
      drn expand -a "tanh(2*x)" --layers 2 --order 3
      drn expand -a erf --method ridge --lambda lambda --at 0 --format latex
    """
    from ..api import expanding

    out.send(expanding.expand(model.problem(), **model.own(order=order, at=at), digits=out.digits(digits)))
