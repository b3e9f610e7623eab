"""Sweeps over α, and over grids of other inputs."""

import copy
import functools
import itertools
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import sympy as sp

from ..engine.solving import sweeps
from ..engine.solving.model import Point
from ..errors import DrnError, InputError
from ..numerics.balls import NoProof
from ..numerics.certify import bits_for
from ..numerics.scope import as_numbers
from ..reports.solutions import Solution, Sweep
from ..symbolic.aliases import Inputs, Mpf, Several
from ..symbolic.lock import LOCK, exclusive
from ..symbolic.parsing.grids import MAX_POINTS, grid
from ..symbolic.parsing.parameters import several, typed
from .learner import with_penalty
from .minimizing import Range, minimized
from .points import batch_size, sample_ratios, solutions
from .specification import Specification

VARIED = ("layers", "noise", "lambda")  # the keys that take a grid, from the slowest to the fastest
Build = Callable[[Inputs], Specification]  # from the inputs that differ, `param` among them
Choice = tuple[dict[str, str], dict[str, Mpf]]  # a point of some grids, as text and as numbers
_unpickled = functools.lru_cache(maxsize=4)(pickle.loads)  # a worker keeps its problem, and so the constants


@dataclass(frozen=True)
class Grids:
    """What a sweep goes over."""

    alphas: Several
    param: Mapping[str, Several] = field(default_factory=dict)
    varied: Mapping[str, Several] = field(default_factory=dict)  # under the keys of `VARIED`
    minimize: Range | None = None
    prove: bool = False


@exclusive
def choices(grids: Mapping[str, Several], digits: int, flag: str = "--param ") -> list[Choice]:
    """Every combination of the grids, the last varying fastest."""
    exact = {name: grid(values, flag + name) for name, values in grids.items()}
    if sp.prod(map(len, exact.values())) > MAX_POINTS:
        raise InputError(f"The grids make more than the limit of {MAX_POINTS} points.")
    axes = [
        [(name, typed(e), value) for e, value in zip(g, as_numbers(g, digits), strict=True)]
        for name, g in exact.items()
    ]
    return [({n: t for n, t, _ in point}, {n: v for n, _, v in point}) for point in itertools.product(*axes)]


def sweep_over(
    build: Build, grids: Grids, digits: int, executor: Executor | None, progress: sweeps.Progress | None
) -> Sweep:
    """`Problem.sweep`, with `build` making the problem at each point of the grids."""
    with LOCK:
        bits_for(digits)
        varied = {key: grids.varied[key] for key in VARIED if key in grids.varied}
        ratios, lists = (
            sample_ratios(grids.alphas),
            (choices(grids.param, digits), choices(varied, digits, "--")),
        )
        if (count := len(ratios) * len(lists[0]) * len(lists[1])) > MAX_POINTS:
            raise InputError(f"The sweep has {count} points; the limit is {MAX_POINTS}.")
        if grids.minimize and grids.prove:
            raise NoProof("the best parameter is found by a search (give it a value with --param)")
        if grids.minimize and grids.minimize.name in grids.param:
            raise InputError(f"{grids.minimize.name} is to be found by --minimize, so leave its --param out.")
        places, start = list(itertools.product(*lists)), grids.minimize.start if grids.minimize else {}
        problems = _problems(build, [{"param": own[0] | start, **flags[0]} for own, flags in places])
    first = next((problem for problem in problems if not isinstance(problem, DrnError)), None)
    if first is None:
        raise InputError(str(problems[0]))
    with LOCK:
        digits = first.digits(digits)
    # Of several depths the deepest is described, since a depth of 0 has no activation.
    described = max(
        (p for p in problems if not isinstance(p, DrnError)), key=lambda p: p.inputs["layers"] > 0
    )
    inputs = copy.deepcopy(described.inputs) | as_text(varied)
    inputs["param"] = {k: v for k, v in inputs["param"].items() if k not in start} | as_text(grids.param)
    inputs |= {"minimize": grids.minimize.text} if grids.minimize else {}
    size, batches = 1 if grids.minimize else batch_size(first, digits), []
    for problem, (own, flags) in zip(problems, places, strict=True):
        payload = pickle.dumps(problem) if executor and not isinstance(problem, DrnError) else problem
        blank = Solution(inputs, digits, None, params=own[1], varied=flags[1], _notes=first.notes)
        batches += [
            (payload, ratios[i : i + size], (blank, grids.minimize, grids.prove))
            for i in range(0, len(ratios), size)
        ]

    def gathered(done: Sequence[Sequence[Solution]]) -> Sweep:
        return Sweep(inputs, digits, tuple(point for batch in done for point in batch), first.notes)

    try:
        return gathered(sweeps.run(_solve_batch, batches, executor, progress))
    except sweeps.Interrupted as stop:
        raise sweeps.Interrupted(gathered(stop.partial)) from None


def as_text(grids: Mapping[str, Several]) -> Inputs:
    """Grids as they are stored among the inputs."""
    return {
        name: values if isinstance(values, str) else ",".join(several(values))
        for name, values in grids.items()
    }


def _problems(build: Build, changes: Sequence[Inputs]) -> list[Specification | DrnError]:
    """Each problem, or why these values have none. A symbol with no value is the caller's fault."""
    problems: list[Specification | DrnError] = []
    for before, own in zip([{}, *changes], changes, strict=False):
        LOCK.give_way()
        try:
            if (
                problems
                and isinstance(last := problems[-1], Specification)
                and _is_but_for_lambda(before, own)
            ):
                problem = with_penalty(last, own["lambda"])  # which keeps the constants
            else:
                problem = build(own)
        except DrnError as failure:
            if not changes[1:]:
                raise
            problems.append(failure)
            continue
        problem.models[0].scope.require_values(problem.needed)
        problems.append(problem)
    return problems


def _is_but_for_lambda(before: Inputs, own: Inputs) -> bool:
    return "lambda" in own and before | {"lambda": own["lambda"]} == own


@exclusive
def _solve_batch(
    problem: Specification | bytes | DrnError,
    alphas: Sequence[sp.Expr],
    settings: tuple[Solution, Range | None, bool],
) -> list[Solution]:
    """The work of a sweep. A problem that could not be built, or whose constants fail, still has its rows."""
    blank, minimize, prove = settings
    try:
        if isinstance(problem, DrnError):
            raise problem
        spec = _unpickled(problem) if isinstance(problem, bytes) else problem
        if minimize:
            found = [minimized(spec, minimize, alpha, blank.digits) for alpha in alphas]
        else:
            found = solutions(spec, [Point(alpha, spec.penalty) for alpha in alphas], blank.digits, prove)
        return [replace(each, params=blank.params | each.params, varied=blank.varied) for each in found]
    except DrnError as failure:
        if isinstance(failure, InputError) and not (blank.params or blank.varied):
            raise
        params = blank.params | ({minimize.name: None} if minimize else {})
        return [
            replace(blank, alpha=alpha, params=params, failure=str(failure))
            for alpha in as_numbers(alphas, blank.digits)
        ]
