"""`drn solve`."""

from typing import Any

from .flags import Alpha, Digits, Format, Jobs, ModelFlags, Output, Plot, Standalone, with_model
from .running import Delivery, count, progress_bar, swept


@with_model
def solve(
    model: ModelFlags,
    alpha: Alpha,
    digits: Digits = 30,
    plot: Plot = None,
    jobs: Jobs = 1,
    form: Format = "text",
    standalone: Standalone = False,
    output: Output = None,
) -> None:
    """The fixed point and the test error at each alpha.

    \b
    Examples:
      drn solve -a "tanh(2*x)" --layers 2 --alpha 0.5,1,2 --digits 50
      drn solve -a erf --task classification --method logistic --alpha 2
      drn solve -a "x*sigmoid(beta*x)" --param beta=0.1:5:50 --alpha 2 --plot f.pdf
    """
    from ..api.learner import specify
    from ..api.specification import Specification
    from ..api.sweeping import sweep_over
    from .workers import workers

    delivery = Delivery(form, "text json latex csv", standalone, output, plot, model.files)
    fixed, grids = swept(model.inputs["param"])

    def build(values: dict[str, str]) -> Specification:
        spec = specify(model.inputs | {"param": fixed | values})
        delivery.spare(spec.network.spectrum.paths)
        return spec

    def work() -> Any:
        with workers(jobs, count(grids, alpha=alpha) if jobs > 1 else 1) as pool, progress_bar() as progress:
            return sweep_over(build, alpha, digits, pool, grids, progress)

    delivery.run(work, lambda sweep, ax: sweep.plot(ax))
