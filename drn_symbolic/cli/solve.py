"""`drn solve`."""

from functools import partial

from ..errors import InputError
from .delivery import DeliveryWithPlot
from .flags import DIGITS, GRIDS, JOBS, PROVE, ModelOrTheoryFlags, flag


def solve(
    model: ModelOrTheoryFlags,
    alpha: str | None = flag("--alpha", "GRID", GRIDS),
    minimize: str | None = flag(
        "--minimize", "NAME=LOW:HIGH", "Find the value of this parameter that gives the least error."
    ),
    digits: int | None = DIGITS,
    prove: bool = PROVE,
    jobs: int = JOBS,
    *,
    out: DeliveryWithPlot,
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
    from ..api.minimizing import read_range
    from ..api.options import swept
    from ..api.solving import VARIED, Grids, sweep_over
    from ..api.sweeps import count

    own = model.own(minimize=minimize, prove=prove)
    prove = own.get("prove", False)
    if model.is_theory:
        if minimize or (alpha and "alpha" in model.flags.get("param", {})):
            raise InputError("A theory's file takes no --minimize, and either --alpha or --param alpha.")
        values = model.inputs["param"] | ({"alpha": alpha} if alpha else {})
        theory = model.theory(param=values)
        if out.plot and not swept(values)[1]:
            raise InputError("--plot needs a grid, such as --param beta=1:3:21.")
        return out.run(
            partial(theory.solve, None, out.digits(digits, None), prove=prove), jobs, lambda: count(values)
        )
    if alpha is None:
        raise InputError("Missing option '--alpha'. Give the samples per dimension, as in --alpha 0.5,1,2.")
    _, varied = swept({key: model.inputs[key] for key in VARIED if key in model.inputs})
    grids = Grids(alpha, swept(model.inputs["param"])[1], varied, read_range(own.get("minimize")), prove)
    out.run(
        partial(sweep_over, model.at, grids, out.digits(digits, None)),
        jobs,
        lambda: count(grids.param) * count({"alpha": alpha, **varied}, "--"),
    )
