"""`drn spectrum`."""

from .delivery import DeliveryWithPlot
from .flags import ASSUME, DIGITS, PARAM, argument, flag


def spectrum(
    spec: str = argument("SPEC", "The spectrum."),
    moments: int | None = flag("--moments", "N", "How many moments. [default: 4]"),
    at: str | None = flag("--at", "S", "Also give A(S), the mean of z/(z + S) over the eigenvalues z."),
    param: list[str] | None = PARAM,
    assume: list[str] | None = ASSUME,
    digits: int | None = DIGITS,
    *,
    out: DeliveryWithPlot,
) -> None:
    """The moments and the transforms of a spectrum.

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

    measure = Spectrum(spec, assignments(param or []), assume)
    out.spare(measure.paths)
    out.send(measure.summary(moments, at, out.digits(digits)), measure.plot)
