"""`drn spectrum`."""

from typing import Annotated

import typer

from .flags import Assume, Digits, Format, Output, Paper, Param, Plot
from .running import Delivery


def spectrum(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The measure.")],
    moments: Annotated[
        int | None, typer.Option("--moments", metavar="N", help="How many moments. [default: 4]")
    ] = None,
    at: Annotated[str | None, typer.Option("--at", metavar="S", help="Also the value of A(S).")] = None,
    param: Param = None,
    assume: Assume = None,
    digits: Digits = 30,
    plot: Plot = None,
    form: Format = "text",
    *,
    paper: Paper,
    output: Output = None,
) -> None:
    """Moments, free cumulants and the transform A of a measure.

    SPEC is identity, atoms(1, 4), atoms(1: 1/4, 4: 3/4), uniform(a, b), mp(c), toeplitz(a),
    density(EXPR, a, b), file(PATH) or moments(m1, m2, ...); or, nested freely, freeadd(SPEC, SPEC),
    freemul(SPEC, SPEC), features(SPEC, EXPR, width), k*SPEC and SPEC + k. file(PATH, skip=N) skips
    the first N lines.

    \b
    Examples:
      drn spectrum "freemul(mp(a), mp(b))" --moments 6
      drn spectrum "features(mp(1/2), relu, 3)" --at 0.7 --plot density.pdf
    """
    from ..api.options import assignments
    from ..api.spectrum import Spectrum

    delivery = Delivery(form, "text json latex csv", paper, output, plot)
    measure = Spectrum(spec, assignments(param or []), assume)
    delivery.spare(measure.paths)
    delivery.send(measure.summary(moments, at, digits), measure.plot)
