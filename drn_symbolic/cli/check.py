"""`drn check`."""

from typing import Annotated

import typer

from .flags import Format, ModelOrTheoryFlags, Output, Paper, Prove, UsualDigits, or_usual
from .running import Delivery, progress_bar


def check(
    model: ModelOrTheoryFlags,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="CSV, TSV, columns, JSON, .npy, .npz or .mat; - is standard input."
        ),
    ],
    columns: Annotated[
        str | None,
        typer.Option("--columns", metavar="NAMES", help="The columns in order, as in alpha,error."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="COLUMN", help="A column not to compare. Repeatable."),
    ] = None,
    rtol: Annotated[str, typer.Option("--rtol", metavar="X", help="Relative tolerance.")] = "1e-6",
    atol: Annotated[str, typer.Option("--atol", metavar="X", help="Absolute tolerance.")] = "0",
    sigmas: Annotated[
        str, typer.Option("--sigmas", metavar="X", help="Standard errors allowed, with a stderr column.")
    ] = "4",
    digits: UsualDigits = None,
    prove: Prove = False,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """Compare another program's numbers with the high-precision solution.

    \b
    Examples:
      drn check mine.csv -a "tanh(2*x)" --layers 2 --rtol 1e-10
      drn simulate -a erf --alpha 1,2 --format json | drn check -
    """
    from ..api.checking import check_file
    from ..symbolic.parsing.parameters import several

    delivery = Delivery(
        form, "text json latex csv", paper.over(model.inputs), output, read=[file, *model.files]
    )
    ignored = several(model.own(ignore=ignore).get("ignore", ()))
    names = [name.strip() for name in columns.split(",")] if columns else None
    allowed, proves = (rtol, atol, sigmas), model.own(prove=prove).get("prove", False)
    with progress_bar() as progress:
        report = check_file(
            file, model.inputs, names, ignored, allowed, or_usual(digits), proves, progress, delivery.spare
        )
    delivery.send(report)
    raise typer.Exit(0 if report.passed else 1)
