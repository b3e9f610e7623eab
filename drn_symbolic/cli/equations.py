"""`drn equations`."""

from typing import Annotated

import typer

from ..errors import InputError
from .flags import Backend, Digits, Format, ModelOrTheoryFlags, Name, Output, Paper
from .running import Delivery, progress_bar


def equations(
    model: ModelOrTheoryFlags,
    general: Annotated[
        bool, typer.Option("--general", help="Leave the model symbolic, as the paper prints it.")
    ] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Go from the potential to each equation.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            "--only", metavar="PART", help="model, layers, potential, equations or error. Repeatable."
        ),
    ] = None,
    name: Name = None,
    backend: Backend = None,
    digits: Digits = 30,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The layers, the potential and the fixed-point equations.

    \b
    Examples:
      drn equations -a "tanh(2*x)" --layers 2 --task classification --format latex
      drn equations -a erf --loss huber --steps --format latex --line-width column --labels eq:erf
      drn equations --general --method ridge
      drn equations -a erf --method ridge --format python -o equations.py
    """
    from ..api.described import spec_of
    from ..api.equations import general_equations
    from ..api.learner import read_theory
    from ..api.options import COMMAND_KEYS
    from ..api.problem import Problem
    from ..api.theory import Theory

    delivery = Delivery(form, "text json latex python", paper.over(model.inputs), output, read=model.files)
    if backend and delivery.form != "python":
        raise InputError("--backend applies to --format python only.")
    contents = model.own(steps=steps, only=only, name=name)
    if (only or name or (steps and delivery.form == "python")) and delivery.form in ("json", "python"):
        raise InputError("--only and --name apply to text and LaTeX, and --steps also to JSON.")
    if model.is_theory:
        if general or only or name:
            raise InputError("--general, --only and --name are for a built-in problem.")
        derivation = Theory.from_inputs(model.inputs).equations(digits, **contents)
        delivery.send(
            derivation, source=derivation.python(backend or "numpy") if delivery.form == "python" else None
        )
        return
    learner = {
        key: model.inputs[key]
        for key in ("task", "method", "loss", "intercept", "channel", "flip", "prior")
        if key in model.inputs
    }
    if general and (title := read_theory(model.inputs).title):
        raise InputError(f"The equations of {title} depend on the model. Leave out --general.")
    with progress_bar():
        if not general or any(v for key, v in model.inputs.items() if key not in (*learner, *COMMAND_KEYS)):
            problem = Problem.from_inputs(model.inputs)
            delivery.spare(spec_of(problem).network.spectrum.paths)
        result = (
            general_equations(**learner, **contents) if general else problem.equations(digits, **contents)
        )
        source = result.python(backend or "numpy") if delivery.form == "python" else None
    delivery.send(result, source=source)
