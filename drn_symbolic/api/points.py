"""Solving batches of points, here or in another process."""

import functools
import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from ..errors import DrnError, InputError, PrecisionError
from ..notation.lock import exclusive
from ..notation.symbols import error, lam
from ..numerics.certify import GUARD, bits_for, decimal
from ..numerics.scope import Scope
from ..parsing.grids import grid
from ..rendering.solutions import Solution
from ..solving.model import Point
from ..solving.solver import solve

if TYPE_CHECKING:
    from .problem import Problem

ALPHA_RANGE = sp.Rational(1, 10**100), sp.Integer(10**100)


def sample_ratios(alphas: Any) -> list[sp.Expr]:
    """A grid of α, within its limits."""
    points = grid(alphas, "--alpha")
    for point in points:
        if point.is_Rational and 0 < point.p < 2**64 and point.q < 2**64:
            continue
        if point != 0 and not ALPHA_RANGE[0] <= point <= ALPHA_RANGE[1]:
            raise InputError(f"--alpha must be 0, or from 1e-100 to 1e100; not {sp.N(point, 6)}.")
    return points


def _numbers(alphas: Sequence[sp.Expr], digits: int) -> list[Any]:
    return [real.value for real in Scope().values(alphas, bits_for(max(digits, 17)))]


@exclusive
def solutions(
    problem: "Problem", points: Sequence[Point], digits: int, params: dict[str, Any] | None = None
) -> list[Solution]:
    """One solution for each point, with a `failure` where the digits could not be reached."""
    inputs, bits, results = problem.inputs, bits_for(digits), []
    found = [solve(regimes, points, bits) for regimes in problem._regimes]
    # At the solver's own precision the layers are already evaluated.
    shared = {
        "params": params or {},
        **problem.network._shallow(problem._learner.models[0].scope, bits + GUARD),
    }
    for alpha, solved in zip(
        _numbers([p.alpha for p in points], digits), zip(*found, strict=True), strict=True
    ):
        if failure := next((s for s in solved if isinstance(s, PrecisionError)), None):
            results.append(Solution(inputs, digits, alpha, failure=str(failure), **shared))
            continue
        values = {name: real and real.value for name, real in solved[0].values.items()}
        fields = {"error": values.pop(error), "lam": values.pop(lam, None), "note": solved[0].note}
        order = {name.name: values.pop(name) for name in problem._regimes[0].system.order_parameters}
        fields["observables"] = {name.name: value for name, value in values.items()}
        if solved[1:]:
            low, high = (s.values[error].value for s in solved)
            agree = decimal(low, digits) == decimal(high, digits)
            fields = {"error": high if agree else None, "error_low": low, "error_high": high}
            order = dict.fromkeys(order)
        estimate = max(s.values[error].error for s in solved)
        results.append(
            Solution(
                inputs, digits, alpha, error_estimate=estimate, order_parameters=order, **fields, **shared
            )
        )
    return results


_unpickled = functools.lru_cache(maxsize=4)(
    pickle.loads
)  # a worker keeps its problem, and with it the constants


@exclusive
def solve_batch(
    problem: "Problem | bytes | DrnError", alphas: Sequence[sp.Expr], settings: tuple[Any, ...]
) -> list[Solution]:
    """The work of a sweep. A problem that could not be built, or whose constants fail, still has its rows."""
    inputs, digits, params = settings
    try:
        if isinstance(problem, DrnError):
            raise problem
        ready = _unpickled(problem) if isinstance(problem, bytes) else problem
        return solutions(ready, [Point(alpha, ready._learner.penalty) for alpha in alphas], digits, params)
    except DrnError as failure:
        if isinstance(failure, InputError) and not params:
            raise
        return [
            Solution(inputs, digits, alpha, params=params, failure=str(failure))
            for alpha in _numbers(alphas, digits)
        ]
