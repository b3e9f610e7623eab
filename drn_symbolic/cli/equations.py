"""`drn equations`."""

from typing import Annotated

import typer

from ..errors import InputError
from .flags import Backend, Digits, Format, ModelFlags, Output, Standalone, with_model
from .running import Delivery, progress_bar


@with_model
def equations(
    model: ModelFlags,
    general: Annotated[
        bool, typer.Option("--general", help="Leave the model symbolic, as the paper prints it.")
    ] = False,
    backend: Backend = None,
    digits: Digits = 30,
    form: Format = "text",
    standalone: Standalone = False,
    output: Output = None,
) -> None:
    """The layers, the potential and the fixed-point equations.

    \b
    Examples:
      drn equations -a "tanh(2*x)" --layers 2 --task classification --format latex
      drn equations --general --method ridge
      drn equations -a erf --method ridge --format python -o equations.py
    """
    from ..api.described import spec_of
    from ..api.equations import general_equations
    from ..api.problem import Problem

    delivery = Delivery(form, "text json latex python", standalone, output, read=model.files)
    if backend and delivery.form != "python":
        raise InputError("--backend applies to --format python only.")
    learner = {
        key: model.inputs[key] for key in ("task", "method", "loss", "intercept") if key in model.inputs
    }
    with progress_bar():
        if not general or any(value for key, value in model.inputs.items() if key not in learner):
            problem = Problem.from_inputs(model.inputs)
            delivery.spare(spec_of(problem).network.spectrum.paths)
        result = general_equations(**learner) if general else problem.equations(digits)
        source = result.python(backend or "numpy") if delivery.form == "python" else None
    delivery.send(result, source=source)
