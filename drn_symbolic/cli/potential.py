"""`drn potential`."""

from ..errors import PrecisionError
from .delivery import DeliveryWithCode
from .flags import DIGITS, PROVE, TheoryFlags


def potential(
    model: TheoryFlags, digits: int | None = DIGITS, prove: bool = PROVE, *, out: DeliveryWithCode
) -> None:
    """The equations of any potential, and their solutions.

    \b
    Examples:
      drn potential "m^2/2 - log(2*cosh(2*(m + 0.1)))/2" --unknown m=-1:1
      drn potential "b^2*(1-q)^2/4 + E[log(2*cosh(b*sqrt(q)*xi))]" --unknown q=0:1 --format latex
    """
    from ..api.potentials import solved

    result = solved(model.theory(), out.digits(digits), model.own(prove=prove).get("prove", False))
    out.send(result)
    if result.failed:
        raise PrecisionError("The search failed at some points of the grid; the notes say why.")
