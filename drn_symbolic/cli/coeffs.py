"""`drn coeffs`."""

from typing import Annotated, Any

import typer

from ..errors import InputError
from ..symbolic.aliases import Inputs
from .flags import Assume, Digits, Format, Jobs, Output, Paper, Param, Plot, Prove
from .running import Delivery, count, progress_bar


def coeffs(
    expr: Annotated[
        str | None, typer.Argument(metavar="[EXPR]", help="A catalogue name or a formula in x.")
    ] = None,
    variance: Annotated[
        str, typer.Option("--variance", metavar="R", help="The variance r of the values.")
    ] = "1",
    center: Annotated[bool, typer.Option("--center", help="Subtract the mean.")] = False,
    normalize: Annotated[bool, typer.Option("--normalize", help="Scale to a second moment of 1.")] = False,
    hermite: Annotated[int | None, typer.Option("--hermite", metavar="N", help="Also h_0 to h_N.")] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show the derivation, rule by rule.")] = False,
    param: Param = None,
    assume: Assume = None,
    digits: Digits = 30,
    prove: Prove = False,
    plot: Plot = None,
    jobs: Jobs = 1,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The coefficients of an activation; with no EXPR, of the whole catalogue.

    \b
    Examples:
      drn coeffs gelu --variance 2
      drn coeffs "leaky_relu(x, a)" --format latex
      drn coeffs "x*sigmoid(beta*x)" --param beta=0.1:5:50 --plot kappa.pdf
    """
    from ..api.activation import Activation, catalogue
    from ..api.options import assignments, swept
    from .workers import workers

    delivery = Delivery(form, "text json latex csv", paper, output, plot)
    fixed, grids = swept(assignments(param or []))
    options: Inputs = {
        "center": center,
        "normalize": normalize,
        "hermite": hermite,
        "digits": digits,
        "prove": prove,
    }
    if (plot or jobs != 1) and not grids:
        raise InputError("--plot and --jobs are for a sweep, such as --param beta=0.1:5:50.")
    if (steps and grids) or (expr is None and (steps or param or assume)):
        raise InputError("--steps, --param and --assume need an EXPR, and --steps does not apply to a sweep.")

    def work() -> Any:
        with workers(jobs, count(grids) if jobs > 1 else 1) as pool, progress_bar() as progress:
            if expr is None:
                return catalogue(variance, **options)
            activation = Activation(expr, fixed, assume)
            if grids:
                return activation.sweep(grids, executor=pool, progress=progress, variance=variance, **options)
            return activation.coefficients(variance, steps=steps, **options)

    delivery.run(work, lambda sweep, ax: sweep.plot(ax))
