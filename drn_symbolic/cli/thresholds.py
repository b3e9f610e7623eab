"""`drn thresholds`."""

from typing import Any

from ..errors import InputError
from .flags import Format, ModelFlags, Output, Paper, Plot, UsualDigits, or_usual
from .running import Delivery, progress_bar


def thresholds(
    model: ModelFlags,
    digits: UsualDigits = None,
    plot: Plot = None,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The phase transitions of the Bayes error; over a --param grid, a phase diagram.

    \b
    Examples:
      drn thresholds --layers 0 --task classification --prior rademacher
      drn thresholds --layers 0 --prior "sparse(p)" --param p=0.05:0.95:19 --digits 6 --plot phases.pdf
    """
    from ..api.learner import specify
    from ..api.options import overridden, swept
    from ..api.specification import Specification
    from ..api.transitions import thresholds_over

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, plot, model.files)
    fixed, grids = swept(model.inputs["param"])
    if plot and not grids:
        raise InputError("--plot is for a grid, such as --param p=0.1:0.9:9.")

    def build(inputs: dict[str, Any]) -> Specification:
        spec = specify(overridden(model.inputs | {"param": fixed}, inputs))
        delivery.spare(spec.network.spectrum.paths)
        return spec

    def work() -> Any:
        with progress_bar() as progress:
            return thresholds_over(build, grids, or_usual(digits), progress)

    delivery.run(work, lambda result, ax: result.plot(ax))
