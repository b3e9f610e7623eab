"""A helper for the test suites of other programs."""

from collections.abc import Callable, Mapping
from typing import Any

from .api.checking import check
from .api.points import sample_ratios
from .api.problem import Problem
from .numerics.certify import MAX_DIGITS, decimal
from .numerics.namespaces import to_mpmath
from .symbolic.aliases import Several, Typed
from .symbolic.lock import exclusive

__all__ = ["assert_matches"]


def assert_matches(
    solver: Callable[[float], Any],
    problem: Problem,
    alphas: Several,
    rtol: Typed = 1e-6,
    atol: Typed = 0,
    sigmas: Typed = 4,
    digits: int = 30,
) -> None:
    """Fail, with a table and perhaps a hint, unless `solver` agrees with the high-precision solution.

    `solver(alpha)` takes a float. It returns the test error, or a dict of columns such as `error` and `q`.

    >>> import drn_symbolic as drn
    >>> noiseless = drn.Problem(drn.Network(layers=0))
    >>> assert_matches(lambda alpha: max(1 - alpha, 0), noiseless, [0.5, 2], rtol=1e-12)
    """
    __tracebackhide__ = True
    rows = []
    for alpha in exclusive(lambda: [float(value) for value in sample_ratios(alphas)])():
        answer = solver(alpha)
        columns = answer if isinstance(answer, Mapping) else {"error": answer}
        rows.append({**{key: _number(value) for key, value in columns.items()}, "alpha": alpha})
    report = check(rows, problem, rtol=rtol, atol=atol, sigmas=sigmas, digits=digits)
    if not report.passed:
        raise AssertionError(f"{report.verdict}\n\n{report.text()}")


def _number(value: Typed) -> Any:
    """Arrays and tensors of one element as numbers, and mpmath numbers with all their digits."""
    if hasattr(value, "_mpf_"):
        return decimal(to_mpmath(value), MAX_DIGITS)
    return value.item() if hasattr(value, "item") else value
