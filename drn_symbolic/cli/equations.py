"""`drn equations`."""

from ..errors import InputError
from .delivery import DeliveryWithCode
from .flags import DIGITS, NAME, STEPS, ModelOrTheoryFlags, flag

_GENERAL_KEYS = ("task", "method", "loss", "intercept", "channel", "flip", "prior")


class _Delivery(DeliveryWithCode):
    formats = ("text", "json", "latex", "python", "toml")


def equations(
    model: ModelOrTheoryFlags,
    general: bool = flag("--general", "", "Leave the model symbolic, as the paper prints it.", False),
    steps: bool = STEPS,
    only: list[str] | None = flag(
        "--only", "PART", "model, layers, potential, equations or error. Repeatable."
    ),
    name: str | None = NAME,
    digits: int | None = DIGITS,
    *,
    out: _Delivery,
) -> None:
    """The layers, the potential and the fixed-point equations.

    \b
    Examples:
      drn equations -a "tanh(2*x)" --layers 2 --task classification --format latex
      drn equations -a erf --loss huber --steps --format latex --line-width column --labels eq:erf
      drn equations --general --method ridge
      drn equations -a erf --method ridge --format python -o equations.py
      drn equations -a erf --loss huber --lambda 0.1 --format toml -o variant.toml
    """
    from ..api.equations import general_equations
    from ..api.learner import read_theory
    from ..api.options import COMMAND_KEYS

    contents = model.own(steps=steps, only=only, name=name)
    if (only or name or (steps and out.form != "json")) and out.form in ("json", "python", "toml"):
        raise InputError("--only and --name apply to text and LaTeX, and --steps also to JSON.")
    if model.is_theory:
        if general or only or name or out.form == "toml":
            raise InputError("--general, --only, --name and --format toml are for a built-in problem.")
        out.send(model.theory().equations(out.digits(digits), steps=contents.get("steps", False)))
    elif general:
        read_theory(model.inputs).require_general()
        if any(value for key, value in model.inputs.items() if key not in (*_GENERAL_KEYS, *COMMAND_KEYS)):
            model.problem()  # a model that is given must be valid, though it is not printed
        learner = {key: model.inputs[key] for key in _GENERAL_KEYS if key in model.inputs}
        out.send(general_equations(**learner, **contents))
    else:
        out.send(model.problem().equations(digits, **contents))
