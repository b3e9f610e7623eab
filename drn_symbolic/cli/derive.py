"""`drn derive`."""

from pathlib import Path

import typer

from ..errors import InputError
from .flags import DIGITS, LABELS, LINE_WIDTH, NAME, STEPS, ModelFlags, argument, flag
from .progress import progress_bar

_ALPHA = "The values of n/d. By default 0.25:7:28, and 1:7:7 for an averaged error."


def derive(
    model: ModelFlags,
    out: Path = flag("--out", "DIR", "The folder to write into.", ...),
    expr: str | None = argument("EXPR", "The activation. It takes the place of -a.", None),
    alpha: str | None = flag("--alpha", "GRID", _ALPHA),
    name: str | None = NAME,
    steps: bool = STEPS,
    labels: str | None = LABELS,
    line_width: str | None = LINE_WIDTH,
    digits: int | None = DIGITS,
) -> None:
    """Write an appendix, its figure, code and reference values.

    \b
    Examples:
      drn derive "tanh(2*x)" --layers 2 --out out/
      drn derive "x*sigmoid(beta*x)" --param beta=1.702 --center --out swish/
    """
    from ..api.deriving import derive_from

    if expr is not None and "activation" in model.flags:
        raise InputError(
            "EXPR stands for -a, so give one of them. For different layers, use -a once per layer."
        )
    own = model.own(name=name, steps=steps, labels=labels, **{"line-width": line_width})
    inputs = model.inputs | own | ({} if expr is None else {"activation": expr})
    with progress_bar() as progress:
        derivation = derive_from(inputs, out, alpha, digits, model.files, progress)
    print(derivation)
    if any(sweep.failed for sweep in derivation.sweeps):
        raise typer.Exit(3)
