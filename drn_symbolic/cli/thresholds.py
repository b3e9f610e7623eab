"""`drn thresholds`."""

from functools import partial

from ..errors import InputError
from .delivery import DeliveryWithPlot
from .flags import DIGITS, JOBS, ModelOrTheoryFlags, flag


def thresholds(
    model: ModelOrTheoryFlags,
    find: str | None = flag("--find", "NAME=LOW:HIGH", "The parameter of a theory's file to search over."),
    where: str | None = flag("--where", '"LEFT = RIGHT"', "Find only where this holds."),
    digits: int | None = DIGITS,
    jobs: int = JOBS,
    *,
    out: DeliveryWithPlot,
) -> None:
    """The phase transitions of the Bayes error, or of your theory.

    Over a grid of a --param, they make a phase diagram.

    \b
    Examples:
      drn thresholds --layers 0 --task classification --prior rademacher
      drn thresholds --layers 0 --prior "sparse(p)" --param p=0.05:0.95:19 --digits 6 --plot phases.pdf
      drn thresholds --model glass.toml --find h=0.01:2 --where "replicon = 0" --param beta=1.5:3:7
    """
    from ..api import transitions
    from ..api.options import swept
    from ..api.sweeps import count

    own, (_, grids) = model.own(find=find, where=where), swept(model.inputs["param"])
    if out.plot and (not grids or (model.is_theory and len(grids) > 1)):
        raise InputError("--plot is for a grid of one parameter, such as --param p=0.1:0.9:9.")
    if model.is_theory:
        work = partial(transitions.thresholds, model.theory(), out.digits(digits, None), **own)
        return out.run(work, jobs, lambda: count(grids))
    if own:
        raise InputError(transitions.FOR_A_THEORY)
    out.run(
        partial(transitions.thresholds_over, model.at, grids, out.digits(digits, None)),
        jobs,
        lambda: count(grids),
    )
