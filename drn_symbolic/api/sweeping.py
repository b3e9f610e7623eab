"""Sweeps over α and over grids of parameter values."""

import copy
import functools
import itertools
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor

import sympy as sp

from ..errors import DrnError, InputError
from ..notation.aliases import Inputs, Mpf, Several, Typed
from ..notation.lock import LOCK, exclusive
from ..numerics.certify import bits_for
from ..parsing.grids import MAX_POINTS, grid
from ..parsing.parameters import typed
from ..rendering.solutions import Solution, Sweep
from ..solving import sweeps
from ..solving.model import Point
from .points import as_numbers, batch_size, sample_ratios, solutions
from .specification import Specification

Build = Callable[[dict[str, str]], Specification]
_unpickled = functools.lru_cache(maxsize=4)(pickle.loads)  # a worker keeps its problem, and so the constants


@exclusive
def parameter_points(
    param: Mapping[str, Several], digits: int
) -> list[tuple[dict[str, str], dict[str, Mpf]]]:
    """Every combination of the grids, the last varying fastest: as text, and as mpmath numbers."""
    grids = {name: grid(values, f"--param {name}") for name, values in param.items()}
    if sp.prod(map(len, grids.values())) > MAX_POINTS:
        raise InputError(f"The --param grids make more than the limit of {MAX_POINTS} points.")
    axes = [
        [(name, typed(e), value) for e, value in zip(g, as_numbers(g, digits), strict=True)]
        for name, g in grids.items()
    ]
    return [({n: t for n, t, _ in point}, {n: v for n, _, v in point}) for point in itertools.product(*axes)]


def sweep_over(
    build: Build,
    alphas: Several,
    digits: int,
    executor: Executor | None,
    param: Mapping[str, Typed],
    progress: sweeps.Progress | None,
) -> Sweep:
    """`Problem.sweep`, with `build` making the problem at each point of the parameter grids."""
    with LOCK:
        ratios, choices = sample_ratios(alphas), parameter_points(param, digits)
        bits_for(digits)
        if len(ratios) * len(choices) > MAX_POINTS:
            raise InputError(f"The sweep has {len(ratios) * len(choices)} points; the limit is {MAX_POINTS}.")
        problems = [_attempt(build, texts) for texts, _ in choices]
    first = next((problem for problem in problems if not isinstance(problem, DrnError)), None)
    if first is None:
        raise InputError(str(problems[0]))
    inputs = copy.deepcopy(first.inputs)
    inputs["param"] |= {
        name: values if isinstance(values, str) else ",".join(dict.fromkeys(t[name] for t, _ in choices))
        for name, values in param.items()
    }
    size, batches = batch_size(first, digits), []
    for problem, (_, values) in zip(problems, choices, strict=True):
        payload = pickle.dumps(problem) if executor and not isinstance(problem, DrnError) else problem
        batches += [
            (payload, ratios[i : i + size], (inputs, digits, values, first.notes))
            for i in range(0, len(ratios), size)
        ]

    def gathered(done: Sequence[Sequence[Solution]]) -> Sweep:
        return Sweep(inputs, digits, tuple(point for batch in done for point in batch), first.notes)

    try:
        return gathered(sweeps.run(_solve_batch, batches, executor, progress))
    except sweeps.Interrupted as stop:
        raise sweeps.Interrupted(gathered(stop.partial)) from None


def _attempt(build: Build, values: dict[str, str]) -> Specification | DrnError:
    """The problem, or why these parameter values have none. A symbol with no value is the caller's fault."""
    try:
        problem = build(values)
    except DrnError as failure:
        if not values:
            raise
        return failure
    problem.models[0].scope.require_values(problem.needed)
    return problem


@exclusive
def _solve_batch(
    problem: Specification | bytes | DrnError,
    alphas: Sequence[sp.Expr],
    settings: tuple[Inputs, int, dict[str, Mpf], tuple[str, ...]],
) -> list[Solution]:
    """The work of a sweep. A problem that could not be built, or whose constants fail, still has its rows."""
    inputs, digits, params, notes = settings
    try:
        if isinstance(problem, DrnError):
            raise problem
        spec = _unpickled(problem) if isinstance(problem, bytes) else problem
        return solutions(spec, [Point(alpha, spec.penalty) for alpha in alphas], digits, params)
    except DrnError as failure:
        if isinstance(failure, InputError) and not params:
            raise
        return [
            Solution(inputs, digits, alpha, params=params, failure=str(failure), _notes=notes)
            for alpha in as_numbers(alphas, digits)
        ]
