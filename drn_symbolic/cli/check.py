"""`drn check`."""

import typer

from .delivery import Delivery
from .flags import DIGITS, PROVE, ModelOrTheoryFlags, argument, flag
from .progress import progress_bar


def check(
    model: ModelOrTheoryFlags,
    file: str = argument("FILE", "CSV, TSV, columns, JSON, .npy, .npz or .mat; - is standard input."),
    columns: str | None = flag("--columns", "NAMES", "The columns in order, as in alpha,error."),
    ignore: list[str] | None = flag("--ignore", "COLUMN", "A column not to compare. Repeatable."),
    rename: list[str] | None = flag(
        "--rename", "THEIRS=OURS", "Read your column as one of ours, as in loss=error. Repeatable."
    ),
    rows: list[str] | None = flag(
        "--rows", "COLUMN=VALUE", "Compare only the rows with this value. Repeatable."
    ),
    rtol: str = flag("--rtol", "X", "Relative tolerance.", "1e-6"),
    atol: str = flag("--atol", "X", "Absolute tolerance.", "0"),
    sigmas: str = flag(
        "--sigmas", "X", "How many standard errors a value may be off, if the file has a stderr column.", "4"
    ),
    digits: int | None = DIGITS,
    prove: bool = PROVE,
    *,
    out: Delivery,
) -> None:
    """Compare your program's numbers with ours.

    \b
    Examples:
      drn check mine.csv -a "tanh(2*x)" --layers 2 --rtol 1e-10
      drn check kappas.csv -a gelu
      drn simulate -a erf --alpha 1,2 --format json | drn check -
    """
    from ..api.checking import check_file, selection_of
    from ..api.references import Strictness

    out.spare([file])
    own, names = model.own(prove=prove), [name.strip() for name in (columns or "").split(",")]
    with progress_bar() as progress:
        strictness = Strictness(rtol, atol, sigmas, digits, own.get("prove", False), progress)
        selection = selection_of(**model.own(ignore=ignore, rename=rename, rows=rows))
        report = check_file(file, model.inputs, names if columns else None, selection, strictness, out.spare)
    out.send(report)
    raise typer.Exit(0 if report.passed else 1)
