"""`drn check`."""

from typing import Annotated

import typer

from .flags import Digits, Format, ModelFlags, Output, Standalone, with_model
from .running import Delivery, progress_bar


@with_model
def check(
    model: ModelFlags,
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="CSV, TSV, columns, JSON, .npy or .npz; - is standard input."),
    ],
    columns: Annotated[
        str | None,
        typer.Option("--columns", metavar="NAMES", help="The columns in order, as in alpha,error."),
    ] = None,
    rtol: Annotated[str, typer.Option("--rtol", metavar="X", help="Relative tolerance.")] = "1e-6",
    atol: Annotated[str, typer.Option("--atol", metavar="X", help="Absolute tolerance.")] = "0",
    sigmas: Annotated[
        str, typer.Option("--sigmas", metavar="X", help="Standard errors allowed, with a stderr column.")
    ] = "4",
    digits: Digits = 30,
    form: Format = "text",
    standalone: Standalone = False,
    output: Output = None,
) -> None:
    """Compare another program's numbers with the high-precision solution.

    \b
    Examples:
      drn check mine.csv -a "tanh(2*x)" --layers 2 --rtol 1e-10
      drn simulate -a erf --alpha 1,2 --format json | drn check -
    """
    from ..api import options
    from ..api.checking import check_records, stored_model
    from ..api.learner import specify
    from ..validation.records import read_results

    delivery = Delivery(form, "text json latex csv", standalone, output, read=[file, *model.files])
    results = read_results(file, [name.strip() for name in columns.split(",")] if columns else None)
    stored = options.normalised(stored_model(results.inputs, results.records), file)
    spec = specify(options.overridden(stored, model.inputs))
    delivery.spare(spec.network.spectrum.paths)
    with progress_bar() as progress:
        report = check_records(results.records, spec, rtol, atol, sigmas, digits, progress)
    delivery.send(report)
    raise typer.Exit(0 if report.passed else 1)
