"""A built-in problem's solutions over α, and over grids of its other inputs."""

import copy
import itertools
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import sympy as sp

from ..engine.solving.model import Point
from ..errors import DrnError, InputError
from ..numerics.balls import NoProof
from ..numerics.scope import as_numbers
from ..reports.solutions import Solution, Sweep
from ..symbolic.aliases import Inputs, Several
from ..symbolic.lock import LOCK, exclusive
from ..symbolic.parsing.grids import MAX_POINTS
from .learner import with_penalty
from .minimizing import Range, minimized
from .points import batch_size, sample_ratios, solutions
from .specification import Specification, digits_or_usual
from .sweeps import Progress, Task, as_text, places, sweep

VARIED = ("layers", "noise", "lambda")  # the keys that take a grid, from the slowest to the fastest
Build = Callable[[Inputs], Specification]  # makes the problem with some inputs changed, `param` among them
_unpickled = lru_cache(maxsize=4)(pickle.loads)  # a worker keeps its problem, and so the layers' constants


@dataclass(frozen=True)
class Grids:
    """What a sweep goes over, and what it does at each point."""

    alphas: Several
    param: Mapping[str, Several] = field(default_factory=dict)
    varied: Mapping[str, Several] = field(default_factory=dict)  # under the keys of `VARIED`
    minimize: Range | None = None
    prove: bool = False

    def __post_init__(self) -> None:
        if self.minimize and self.prove:
            raise NoProof("the best parameter is found by a search (give it a value with --param)")
        if self.minimize and self.minimize.name in self.param:
            raise InputError(f"{self.minimize.name} is to be found by --minimize, so leave its --param out.")


def sweep_over(
    build: Build, grids: Grids, digits: int | None, executor: Executor | None, progress: Progress | None
) -> Sweep:
    """`Problem.sweep`, with `build` making the problem at each point of the grids."""
    with LOCK:
        varied, shown = (
            {key: grids.varied[key] for key in VARIED if key in grids.varied},
            digits_or_usual(digits),
        )
        alphas, axes = sample_ratios(grids.alphas), (places(grids.param, shown), places(varied, shown, "--"))
        if (count := len(alphas) * len(axes[0]) * len(axes[1])) > MAX_POINTS:
            raise InputError(f"The sweep has {count} points; the limit is {MAX_POINTS}.")
        pairs, start = list(itertools.product(*axes)), grids.minimize.start if grids.minimize else {}
        problems = _problems(build, [{"param": param.texts | start, **flags.texts} for param, flags in pairs])
        if not (built := [problem for problem in problems if isinstance(problem, Specification)]):
            raise InputError(str(problems[0]))
        first, digits = built[0], built[0].digits(digits)
        size = 1 if grids.minimize else batch_size(first, digits)
    # A depth of 0 has no activation, so the inputs are those of a deeper problem if there is one.
    inputs = copy.deepcopy(max(built, key=lambda problem: problem.inputs["layers"] > 0).inputs) | as_text(
        varied
    )
    inputs["param"] = {k: v for k, v in inputs["param"].items() if k not in start} | as_text(grids.param)
    inputs |= {"minimize": grids.minimize.text} if grids.minimize else {}
    tasks = []
    for problem, (param, flags) in zip(problems, pairs, strict=True):
        payload = pickle.dumps(problem) if executor and isinstance(problem, Specification) else problem
        blank = Solution(
            inputs=inputs, digits=digits, params=param.numbers, varied=flags.numbers, notes=_notes([problem])
        )
        for batch in (alphas[i : i + size] for i in range(0, len(alphas), size)):
            work = partial(_solved, payload, batch, blank, grids.minimize, grids.prove)
            tasks.append(Task(work, partial(_failed, batch, blank, grids.minimize), len(batch)))
    return sweep(tasks, lambda points: Sweep(inputs, digits, points, _notes(built)), executor, progress)


def _notes(problems: Sequence[Specification | DrnError]) -> tuple[str, ...]:
    """The notes of all the problems. A note that holds for only some of them says so."""
    notes = [problem.notes for problem in problems if isinstance(problem, Specification)]
    return tuple(
        note if all(note in each for each in notes) else f"At some points of the grid: {note}"
        for note in dict.fromkeys(itertools.chain(*notes))
    )


def _problems(build: Build, changes: Sequence[Inputs]) -> list[Specification | DrnError]:
    """The problem at each point of the grids, or the reason why those values make none."""
    problems: list[Specification | DrnError] = []
    for before, change in zip([{}, *changes], changes, strict=False):
        LOCK.give_way()
        is_new_lambda = "lambda" in change and before | {"lambda": change["lambda"]} == change
        try:
            if is_new_lambda and isinstance(last := problems[-1], Specification):
                problem = with_penalty(last, change["lambda"])  # this keeps the layers' constants
            else:
                problem = build(change)
        except DrnError as failure:
            if len(changes) == 1:
                raise
            problems.append(failure)
            continue
        problem.models[0].scope.require_values(problem.needed)  # a free symbol ends the whole sweep
        problems.append(problem)
    return problems


@exclusive
def _solved(
    problem: Specification | bytes | DrnError,
    alphas: Sequence[sp.Expr],
    blank: Solution,
    minimize: Range | None,
    prove: bool,
) -> list[Solution]:
    if isinstance(problem, DrnError):
        raise problem
    spec = _unpickled(problem) if isinstance(problem, bytes) else problem
    if minimize:
        found = [minimized(spec, minimize, alpha, blank.digits) for alpha in alphas]
    else:
        found = solutions(spec, [Point(alpha, spec.penalty) for alpha in alphas], blank.digits, prove)
    return [replace(each, params=blank.params | each.params, varied=blank.varied) for each in found]


@exclusive
def _failed(
    alphas: Sequence[sp.Expr], blank: Solution, minimize: Range | None, failure: DrnError
) -> list[Solution]:
    """A row for each α, which says why it failed. Bad input ends a sweep that is over α alone."""
    if isinstance(failure, InputError) and not (blank.params or blank.varied):
        raise failure
    failed = replace(
        blank, params=blank.params | ({minimize.name: None} if minimize else {}), failure=str(failure)
    )
    return [replace(failed, alpha=alpha) for alpha in as_numbers(alphas, blank.digits)]
