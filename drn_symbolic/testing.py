"""A helper for the test suites of other programs."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

from .api.activation import Activation
from .api.checking import check, reference_for
from .api.problem import Problem
from .api.theory import Theory
from .checking.headings import Headings
from .checking.selection import Selection
from .errors import InputError
from .numerics.certify import MAX_DIGITS, decimal
from .numerics.namespaces import to_mpmath
from .symbolic.aliases import Several, Typed
from .symbolic.lock import exclusive
from .symbolic.parsing.grids import grid

__all__ = ["assert_matches"]


def assert_matches(
    solver: Callable[..., Any],
    problem: Problem | Theory | Activation,
    alphas: Several,
    rtol: Typed = 1e-6,
    atol: Typed = 0,
    sigmas: Typed = 4,
    digits: int = 30,
) -> None:
    """Fail, with a table and perhaps a hint, unless `solver` agrees with the high-precision solution.

    `solver(alpha)` takes a float. It returns the test error, or a dict of columns such as `error` and `q`.

    For a `Theory`, `alphas` is the grid of its one free parameter, or a dictionary of grids; `solver` takes
    their values in that order. A bare number that it returns is the first observable, or else the first
    unknown.

    For an `Activation`, `alphas` are the variances r, and `solver(r)` returns a dict of its κ.

    >>> import drn_symbolic as drn
    >>> noiseless = drn.Problem(drn.Network(layers=0))
    >>> assert_matches(lambda alpha: max(1 - alpha, 0), noiseless, [0.5, 2], rtol=1e-12)
    """
    __tracebackhide__ = True
    rows, headings = [], reference_for(problem, {}).headings(Selection())
    for place in _places(headings, alphas):
        answer, leading = solver(*place.values()), headings.results[0]
        columns = answer if isinstance(answer, Mapping) else {leading: answer}
        rows.append({key: _number(value) for key, value in columns.items()} | place)
    report = check(rows, problem, rtol=rtol, atol=atol, sigmas=sigmas, digits=digits)
    if not report.passed:
        raise AssertionError(f"{report.verdict}\n\n{report.text()}")


@exclusive
def _places(headings: Headings, grids: Several) -> list[dict[str, float]]:
    """The arguments of each call of the solver, by name."""
    if not isinstance(grids, Mapping):
        names = headings.inputs or [name for name in headings.names if name == "variance"]
        if len(names) != 1:
            raise InputError("Name the parameters that the solver takes, as in {'beta': [1, 2]}.")
        grids = {names[0]: grids}
    axes = [map(float, grid(values, f"The grid of {name}", infinite=True)) for name, values in grids.items()]
    return [dict(zip(map(str, grids), values, strict=True)) for values in itertools.product(*axes)]


def _number(value: Any) -> Any:
    """Arrays and tensors of one element as numbers, and mpmath numbers with all their digits."""
    if hasattr(value, "_mpf_"):
        return decimal(to_mpmath(value), MAX_DIGITS)
    return value.item() if hasattr(value, "item") else value
