"""`drn coeffs`."""

from functools import partial

from ..errors import InputError
from ..symbolic.aliases import Inputs
from .delivery import DeliveryWithPlot
from .flags import ASSUME, DIGITS, JOBS, PARAM, PROVE, argument, flag


def coeffs(
    expr: str | None = argument("[EXPR]", "A catalogue name or a formula in x.", None),
    variance: str = flag("--variance", "R", "The variance r of the argument, for the numbers.", "1"),
    center: bool = flag("--center", "", "Subtract the mean.", False),
    normalize: bool = flag("--normalize", "", "Scale to a second moment of 1.", False),
    hermite: int | None = flag("--hermite", "N", "Also give the Hermite coefficients h_0 to h_N."),
    steps: bool = flag("--steps", "", "Show the derivation, rule by rule.", False),
    param: list[str] | None = PARAM,
    assume: list[str] | None = ASSUME,
    digits: int | None = DIGITS,
    prove: bool = PROVE,
    jobs: int = JOBS,
    *,
    out: DeliveryWithPlot,
) -> None:
    """The coefficients of an activation.

    kappa0 is its mean, kappa1 its linear part, and kappa_star the size of the rest. With no EXPR, the command
    lists every named activation.

    \b
    Examples:
      drn coeffs gelu --variance 2
      drn coeffs "leaky_relu(x, a)" --format latex
      drn coeffs "x*sigmoid(beta*x)" --param beta=0.1:5:50 --plot kappa.pdf
    """
    from ..api.activation import Activation, catalogue
    from ..api.options import assignments, swept
    from ..api.sweeps import count

    fixed, grids = swept(assignments(param or []))
    options: Inputs = {
        "center": center,
        "normalize": normalize,
        "hermite": hermite,
        "digits": out.digits(digits),
    }
    options["prove"] = prove
    if (out.plot or jobs != 1) and not grids:
        raise InputError("--plot and --jobs are for a sweep, such as --param beta=0.1:5:50.")
    if (steps and grids) or (expr is None and (steps or param or assume)):
        raise InputError("--steps, --param and --assume need an EXPR, and --steps does not apply to a sweep.")
    if expr is None:
        out.send(catalogue(variance, **options))
    elif grids:
        work = partial(Activation(expr, fixed, assume).sweep, grids, variance=variance, **options)
        out.run(work, jobs, lambda: count(grids))
    else:
        out.send(Activation(expr, fixed, assume).coefficients(variance, steps=steps, **options))
