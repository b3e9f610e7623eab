"""`drn thresholds`."""

from functools import partial

from ..errors import InputError
from .delivery import DeliveryWithPlot
from .flags import USUAL_DIGITS, ModelFlags


def thresholds(model: ModelFlags, digits: int | None = USUAL_DIGITS, *, out: DeliveryWithPlot) -> None:
    """The phase transitions of the Bayes error; over a --param grid, a phase diagram.

    \b
    Examples:
      drn thresholds --layers 0 --task classification --prior rademacher
      drn thresholds --layers 0 --prior "sparse(p)" --param p=0.05:0.95:19 --digits 6 --plot phases.pdf
    """
    from ..api.options import swept
    from ..api.transitions import thresholds_over

    _, grids = swept(model.inputs["param"])
    if out.plot and not grids:
        raise InputError("--plot is for a grid, such as --param p=0.1:0.9:9.")
    out.run(partial(thresholds_over, model.at, grids, digits))
