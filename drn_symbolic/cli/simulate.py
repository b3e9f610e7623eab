"""`drn simulate`."""

from functools import partial

from .delivery import DeliveryWithPlot
from .flags import GRIDS, ModelFlags, flag


def simulate(
    model: ModelFlags,
    alpha: str = flag("--alpha", "GRID", GRIDS, ...),
    dim: int | None = flag("--dim", "D", "Input dimension. [default: 400; 40 at degree 2, 16 at 3, then 10]"),
    seeds: int = flag("--seeds", "N", "Networks to average over.", 10),
    seed: int = flag("--seed", "N", "Seed of the random numbers.", 0),
    *,
    out: DeliveryWithPlot,
) -> None:
    """Train the learner on real networks, and measure its error.

    \b
    Examples:
      drn simulate -a "tanh(2*x)" --layers 2 --method ridge --alpha 0.5:4:8 --plot f.pdf
    """
    from ..api import simulating
    from ..api.deriving import draw_theory
    from ..api.described import spec_of
    from ..api.learner import read_theory

    widths = model.inputs.pop("target-widths", simulating.TARGET_WIDTHS)
    if hasattr(read_theory(model.inputs), "target_widths"):  # the theory depends on them too
        model.inputs["target-widths"] = widths
    problem = model.problem()
    out.run(
        partial(simulating.simulate, problem, alpha, dim=dim, seeds=seeds, seed=seed, target_widths=widths),
        draw=lambda run, ax: run.plot(draw_theory(spec_of(problem), run.alpha, ax), color="C1"),
    )
