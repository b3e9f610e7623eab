"""`drn solve`."""

from typing import Annotated, Any

import typer

from ..errors import InputError
from .flags import (
    Format,
    Jobs,
    ModelOrTheoryFlags,
    OptionalAlpha,
    Output,
    Paper,
    Plot,
    Prove,
    UsualDigits,
    or_usual,
)
from .running import Delivery, count, progress_bar


def solve(
    model: ModelOrTheoryFlags,
    alpha: OptionalAlpha = None,
    minimize: Annotated[
        str | None,
        typer.Option("--minimize", metavar="NAME=LOW:HIGH", help="Find the parameter with the least error."),
    ] = None,
    digits: UsualDigits = None,
    prove: Prove = False,
    plot: Plot = None,
    jobs: Jobs = 1,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The fixed point and the test error at each alpha.

    --lambda, --layers, --noise and --param may be grids too; alpha varies fastest. If the --model file
    states a potential, the result is its stationary points.

    \b
    Examples:
      drn solve -a "tanh(2*x)" --layers 2 --alpha 0.5,1,2 --digits 50
      drn solve -a erf --task classification --method logistic --alpha 2
      drn solve -a "x*sigmoid(beta*x)" --param beta=0.1:5:50 --alpha 2 --plot f.pdf
      drn solve -a "x + sin(a*x)" --noise 0.1 --minimize a=1:5 --alpha 2
      drn solve --model glass.toml --param beta=1.1:3:20 --plot q.pdf
    """
    from ..api.learner import at_depth, specify
    from ..api.minimizing import read_range
    from ..api.options import swept
    from ..api.specification import Specification
    from ..api.sweeping import VARIED, Grids, sweep_over
    from ..api.theory import Theory
    from .workers import workers

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, plot, model.files)
    own = model.own(minimize=minimize, prove=prove)
    if model.is_theory:
        if minimize or (alpha and "alpha" in model.flags.get("param", {})):
            raise InputError("A theory's file takes no --minimize, and either --alpha or --param alpha.")
        values = model.inputs["param"] | ({"alpha": alpha} if alpha else {})
        theory = Theory.from_inputs(model.inputs | {"param": values})
        if plot and not swept(values)[1]:
            raise InputError("--plot needs a grid, such as --param beta=1:3:21.")

        def search() -> Any:
            with workers(jobs, count(values)) as pool, progress_bar() as progress:
                prove = own.get("prove", False)
                return theory.solve(None, or_usual(digits), pool, prove=prove, progress=progress)

        delivery.run(search, lambda points, ax: points.plot(ax))
        return
    if alpha is None:
        raise InputError("Missing option '--alpha'. Give the samples per dimension, as in --alpha 0.5,1,2.")
    fixed, param = swept(model.inputs["param"])
    _, varied = swept({key: model.inputs[key] for key in VARIED if key in model.inputs})
    grids = Grids(alpha, param, varied, read_range(own.get("minimize")), own.get("prove", False))

    def build(inputs: dict[str, Any]) -> Specification:
        spec = specify(at_depth(model.inputs | {"param": fixed}, inputs))
        delivery.spare(spec.network.spectrum.paths)
        return spec

    def work() -> Any:
        points = count(param, alpha=alpha, **varied) if jobs > 1 else 1
        with workers(jobs, points) as pool, progress_bar() as progress:
            return sweep_over(build, grids, or_usual(digits), pool, progress)

    delivery.run(work, lambda sweep, ax: sweep.plot(ax))
