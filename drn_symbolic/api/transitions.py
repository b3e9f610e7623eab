"""The phase transitions of a Bayes problem."""

import copy
from collections.abc import Mapping
from dataclasses import replace

from ..errors import InputError
from ..reports.thresholds import Thresholds
from ..results.thresholds import Transition, transition
from ..symbolic.aliases import Several
from ..symbolic.lock import exclusive
from .learner import changed
from .problem import Problem, built_in
from .solving import Build
from .specification import Specification, digits_or_usual
from .sweeps import Place, Progress, Task, as_text, places, sweep


def _checked(spec: Specification) -> Specification:
    if spec.method.name != "bayes":
        raise InputError("Thresholds are those of the Bayes error. Leave out --method and --loss.")
    if spec.determined().model.random:
        raise InputError("Thresholds differ from target to target. State the offset with --offset.")
    spec.models[0].scope.require_values(spec.needed)
    return spec


@exclusive
def thresholds_over(
    build: Build, param: Mapping[str, Several], digits: int | None, progress: Progress | None
) -> Thresholds:
    """`thresholds`, with `build` making the problem at each point of the grids."""
    grid = places(param, digits_or_usual(digits))
    specs = [_checked(build({"param": place.texts})) for place in grid]
    digits, inputs = specs[0].digits(digits), copy.deepcopy(specs[0].inputs)
    inputs["param"] |= as_text(param)

    def task(spec: Specification, place: Place) -> Task[Transition]:
        return Task(
            lambda: [replace(transition(spec.determined(), digits), params=place.numbers)],
            (lambda failure: [Transition(params=place.numbers, failure=str(failure))]) if param else None,
        )

    tasks = list(map(task, specs, grid))
    return sweep(tasks, lambda points: Thresholds(inputs, digits, points, specs[0].notes), None, progress)


def thresholds(
    problem: Problem,
    digits: int | None = None,
    *,
    param: Mapping[str, Several] | None = None,
    progress: Progress | None = None,
) -> Thresholds:
    """Where the solutions of the Bayes equations change; with grids in `param`, at each of their points.

    All solutions lie on one curve α(q̂). α_c is its start, α_AMP and α_spinodal are its turns, and at α_IT
    two of its branches have the same free energy.

    >>> import drn_symbolic as drn
    >>> perceptron = drn.Problem(drn.Network(layers=0), "classification", prior="rademacher")
    >>> print(thresholds(perceptron, digits=7).alpha_amp)
    1.492632
    """
    spec = built_in(problem, "thresholds")
    return thresholds_over(
        lambda own: changed(spec, **own) if own["param"] else spec, param or {}, digits, progress
    )
