"""The error as a series in α."""

from ..engine.solving.expansion import MAX_ORDER
from ..errors import InputError
from ..reports.expansion import Expansion
from ..results.expansion import series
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
    order, is_large = whole(order, "--order", 0, MAX_ORDER), end in INFINITY
    inputs = problem.inputs | {"order": order, "at": "inf" if is_large else "0"}
    found = series(spec.regimes[0], spec.penalty, order, -1 if is_large else 1, digits)
    return Expansion(inputs, digits, *found, spec.notes)
