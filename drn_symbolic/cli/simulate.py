"""`drn simulate`."""

from typing import Annotated, Any

import typer

from .flags import Alpha, Format, ModelFlags, Output, Paper, Plot
from .running import Delivery, progress_bar


def simulate(
    model: ModelFlags,
    alpha: Alpha,
    dim: Annotated[
        int | None,
        typer.Option(
            "--dim", metavar="D", help="Input dimension. [default: 400; 40 at degree 2, 16 at 3, then 10]"
        ),
    ] = None,
    seeds: Annotated[int, typer.Option("--seeds", metavar="N", help="Networks to average over.")] = 10,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="Seed of the random numbers.")] = 0,
    plot: Plot = None,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """Draw real networks, train the learner, and report its mean error.

    \b
    Examples:
      drn simulate -a "tanh(2*x)" --layers 2 --method ridge --alpha 0.5:4:8 --plot f.pdf
    """
    from ..api import simulating
    from ..api.deriving import draw_theory
    from ..api.described import spec_of
    from ..api.learner import read_theory
    from ..api.problem import Problem

    delivery = Delivery(form, "text json latex csv", paper.over(model.inputs), output, plot, model.files)
    inputs = dict(model.inputs)
    target_widths = inputs.pop("target-widths", "1.4")
    if hasattr(read_theory(inputs), "target_widths"):  # the theory depends on them too
        inputs = model.inputs
    problem = Problem.from_inputs(inputs)
    delivery.spare(spec_of(problem).network.spectrum.paths)

    def work() -> Any:
        with progress_bar() as progress:
            return simulating.simulate(
                problem,
                alpha,
                dim=dim,
                seeds=seeds,
                seed=seed,
                target_widths=target_widths,
                progress=progress,
            )

    delivery.run(work, lambda run, ax: run.plot(draw_theory(spec_of(problem), run.alpha, ax), color="C1"))
