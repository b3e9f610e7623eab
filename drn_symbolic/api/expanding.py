"""The error as a series in α."""

from ..engine.solving import expansion
from ..errors import InputError
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..reports.expansion import Expansion, SeriesTerm
from ..symbolic.aliases import Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import INFINITY
from .options import whole
from .problem import Problem, built_in


@exclusive
def expand(problem: Problem, order: int = 2, *, at: Typed = "inf", digits: int = 30) -> Expansion:
    """The test error as Σ cₖ α⁻ᵏ at large α, or with `at=0` as Σ cₖ αᵏ, up to k = `order`.

    The coefficients are derived from the equations, and are exact in ρ, ε_r and the moments of μ.

    >>> import drn_symbolic as drn
    >>> [term.formula for term in expand(drn.Problem(drn.Network("tanh")), 2).terms]
    [eps_r, eps_r, -eps_r*(eps_r - rho)/rho]
    """
    spec, end = built_in(problem, "expand"), str(at).strip().lower()
    spec.require_paper("expand")
    if end not in ("0", "0.0", *INFINITY):
        raise InputError(f"--at is 0 or inf, not {at}.")
    order, is_large = whole(order, "--order", 0, expansion.MAX_ORDER), end in INFINITY
    inputs = problem.inputs | {"order": order, "at": "inf" if is_large else "0"}
    series = expansion.expand(spec.regimes[0], spec.penalty, order, -1 if is_large else 1, bits_for(digits))
    terms = (SeriesTerm(power, c, certified(real and real.value, digits)) for power, c, real in series.terms)
    return Expansion(inputs, digits, tuple(terms), tuple(series.quantities), series.is_exact, spec.notes)
