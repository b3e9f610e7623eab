"""`drn derive`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .flags import ModelFlags, Name, UsualDigits, or_usual
from .running import progress_bar


def derive(
    model: ModelFlags,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write into.")],
    expr: Annotated[str | None, typer.Argument(metavar="EXPR", help="The activation; stands for -a.")] = None,
    alpha: Annotated[
        str | None,
        typer.Option(
            "--alpha",
            metavar="GRID",
            help="The values of n/d. By default 0.25:7:28, and 1:7:7 for an averaged error.",
        ),
    ] = None,
    name: Name = None,
    digits: UsualDigits = None,
) -> None:
    """Write a LaTeX report, its figure, Python code and reference values.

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
    inputs = model.inputs | model.own(name=name) | ({} if expr is None else {"activation": expr})
    with progress_bar() as progress:
        derivation = derive_from(inputs, out, alpha, or_usual(digits), model.files, progress)
    print(derivation)
    if any(sweep.failed for sweep in derivation.sweeps):
        raise typer.Exit(3)
