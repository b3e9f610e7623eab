"""Sweeps over α and over grids of parameter values."""

import itertools
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import sympy as sp

from ..errors import DrnError, InputError
from ..notation.lock import LOCK
from ..numerics.certify import bits_for
from ..numerics.scope import Scope
from ..parsing.grids import MAX_POINTS, grid
from ..parsing.parameters import typed
from ..rendering.solutions import Solution, Sweep
from ..solving import sweeps
from .points import sample_ratios, solve_batch

if TYPE_CHECKING:
    from .problem import Problem

Build = Callable[[dict[str, str]], "Problem"]


def parameter_points(param: Mapping[str, Any], bits: int) -> list[tuple[dict[str, str], dict[str, Any]]]:
    """Every combination of the grids, the last varying fastest: as text, and as mpmath numbers."""
    grids = {name: grid(values, f"--param {name}") for name, values in param.items()}
    if sp.prod(map(len, grids.values())) > MAX_POINTS:
        raise InputError(f"The --param grids make more than the limit of {MAX_POINTS} points.")
    axes = [
        [(name, typed(e), real.value) for e, real in zip(g, Scope().values(g, bits), strict=True)]
        for name, g in grids.items()
    ]
    return [({n: t for n, t, _ in point}, {n: v for n, _, v in point}) for point in itertools.product(*axes)]


def sweep_over(
    build: Build,
    alphas: Any,
    digits: int,
    executor: Executor | None,
    param: Mapping[str, Any],
    progress: sweeps.Progress | None,
) -> Sweep:
    """`Problem.sweep`, with `build` making the problem at each point of the parameter grids."""
    with LOCK:
        ratios, choices = sample_ratios(alphas), parameter_points(param, bits_for(max(digits, 17)))
        bits_for(digits)
        if len(ratios) * len(choices) > MAX_POINTS:
            raise InputError(f"The sweep has {len(ratios) * len(choices)} points; the limit is {MAX_POINTS}.")
        problems = [_attempt(build, texts) for texts, _ in choices]
    first = next((problem for problem in problems if not isinstance(problem, DrnError)), None)
    if first is None:
        raise InputError(str(problems[0]))
    inputs = first.inputs
    inputs["param"] |= {
        name: values if isinstance(values, str) else ",".join(dict.fromkeys(t[name] for t, _ in choices))
        for name, values in param.items()
    }
    size, batches = first._batch_size(digits), []
    for problem, (_, values) in zip(problems, choices, strict=True):
        payload = pickle.dumps(problem) if executor and not isinstance(problem, DrnError) else problem
        batches += [
            (payload, ratios[i : i + size], (inputs, digits, values)) for i in range(0, len(ratios), size)
        ]

    def gathered(done: Sequence[Sequence[Solution]]) -> Sweep:
        return Sweep(
            inputs, digits, tuple(point for batch in done for point in batch), first.network._spectrum.notes
        )

    try:
        return gathered(sweeps.run(solve_batch, batches, executor, progress))
    except sweeps.Interrupted as stop:
        raise sweeps.Interrupted(gathered(stop.partial)) from None


def _attempt(build: Build, values: dict[str, str]) -> "Problem | DrnError":
    """The problem, or why these parameter values have none. A symbol with no value is the caller's fault."""
    try:
        problem = build(values)
    except DrnError as failure:
        if not values:
            raise
        return failure
    problem._learner.models[0].scope.require_values(problem._needed)
    return problem
