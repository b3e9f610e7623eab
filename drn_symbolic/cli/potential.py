"""`drn potential`."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, PrecisionError
from .flags import Assume, Backend, Digits, Format, Output, Paper, Param, Prove
from .running import Delivery


def potential(
    expr: Annotated[
        str | None,
        typer.Argument(metavar="EXPR", help="The potential. E[...] is the mean over a Gaussian xi, and eta."),
    ] = None,
    unknown: Annotated[
        list[str] | None,
        typer.Option("--unknown", metavar="NAME=LOW:HIGH", help="An unknown and its interval. Up to six."),
    ] = None,
    observable: Annotated[
        list[str] | None,
        typer.Option("--observable", metavar="NAME=EXPR", help="Evaluate this at each solution. Repeatable."),
    ] = None,
    param: Param = None,
    assume: Assume = None,
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="FILE", help="A TOML file with potential and these flags as keys."),
    ] = None,
    backend: Backend = None,
    digits: Digits = 30,
    prove: Prove = False,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """The stationarity equations of any potential, and their solutions.

    \b
    Examples:
      drn potential "m^2/2 - log(2*cosh(2*(m + 0.1)))/2" --unknown m=-1:1
      drn potential "b^2*(1-q)^2/4 + E[log(2*cosh(b*sqrt(q)*xi))]" --unknown q=0:1 --format latex
    """
    from ..api import options, potentials

    stored = options.read_model(model, options.THEORY_KEYS) if model else {}
    delivery = Delivery(
        form, "text json latex csv python", paper.over(stored), output, read=[model] if model else []
    )
    if backend and delivery.form != "python":
        raise InputError("--backend applies to --format python only.")
    flags = {
        "potential": expr,
        "unknown": unknown,
        "observable": observable,
        "param": param,
        "assume": assume,
        "prove": prove or None,
    }
    inputs = options.overridden(stored, options.normalised(flags, "The command", options.THEORY_KEYS))
    keywords = {key: inputs[key] for key in ("observable", "param", "assume", "prove") if key in inputs}
    result = potentials.potential(
        inputs.get("potential", ""), inputs.get("unknown", {}), **keywords, digits=digits
    )
    delivery.send(result, source=result.python(backend or "numpy") if delivery.form == "python" else None)
    if result.failed:
        raise PrecisionError("The search failed at some points of the grid; the notes say why.")
