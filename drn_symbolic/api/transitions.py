"""The phase transitions of a built-in problem, or of a user's theory."""

import copy
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial

import sympy as sp

from ..engine.statement import Unknown
from ..errors import DrnError, InputError, suggestion
from ..reports.thresholds import Thresholds
from ..reports.transitions import PhaseTransitions
from ..results.thresholds import ThresholdPoint, of_problem, of_theory
from ..symbolic.aliases import Several, Typed
from ..symbolic.lock import LOCK, exclusive
from ..symbolic.parsing.parameters import typed
from .learner import changed
from .minimizing import Range, read_range
from .options import assignments, swept
from .problem import Problem, built_in
from .solving import Build
from .specification import Specification, digits_or_usual
from .sweeps import Place, Progress, Task, as_text, places, sweep
from .theory import Theory, TheoryText

FOR_A_THEORY = (
    "--find and --where are for a theory's file; a built-in problem is searched over every α. "
    "`drn equations … --format toml` writes it as such a file."
)


def _checked(spec: Specification) -> Specification:
    if spec.method.name != "bayes":
        raise InputError("Thresholds are those of the Bayes error. Leave out --method and --loss.")
    if spec.determined().model.random:
        raise InputError(
            "Thresholds depend on the constant that the target adds. Give it with --offset, or use --center."
        )
    spec.models[0].scope.require_values(spec.needed)
    return spec


def _failed(place: Place, failure: DrnError) -> list[ThresholdPoint]:
    return [ThresholdPoint(place.numbers, failure=str(failure))]


@exclusive
def _of_problem(spec: Specification, place: Place, digits: int) -> list[ThresholdPoint]:
    return [of_problem(spec.determined(), place.numbers, digits)]


def thresholds_over(
    build: Build,
    param: Mapping[str, Several],
    digits: int | None,
    executor: Executor | None,
    progress: Progress | None,
) -> Thresholds:
    """`thresholds` of a built-in problem, with `build` making it at each point of the grids."""
    with LOCK:
        grid = places(param, digits_or_usual(digits))
        specs = [_checked(build({"param": place.texts})) for place in grid]
        digits, inputs = specs[0].digits(digits), copy.deepcopy(specs[0].inputs)
    inputs["param"] |= as_text(param)
    tasks = [
        Task(partial(_of_problem, spec, place, digits), partial(_failed, place) if param else None)
        for spec, place in zip(specs, grid, strict=True)
    ]
    return sweep(
        tasks, lambda points: Thresholds(inputs, digits, points, "alpha", specs[0].notes), executor, progress
    )


@exclusive
def _of_theory(text: TheoryText, over: Range, where: str, place: Place, digits: int) -> list[ThresholdPoint]:
    # The range may settle the signs on which the kinks of the theory depend.
    system = text.system(place.texts, [f"{typed(over.low)} < {over.name} < {typed(over.high)}"], where)
    assert system.statement
    formulas = sp.Tuple(
        *system.observables.values(), *system.definitions.values(), *(e.residual for e in system.equations)
    )
    formulas += sp.Tuple(
        *system.statement.hidden_parameters, *(end for v in system.unknowns for end in v[1:3])
    )
    formulas += sp.Tuple(*(system.statement.condition or ())[:2])
    symbols = {v.name: v for v in formulas.free_symbols - {*system.symbols, *system.definitions}}
    if free := sorted(symbols.keys() - {over.name}):
        raise InputError(f"For the transitions, give {', '.join(free)} a value with --param.")
    return [of_theory(system, Unknown(symbols[over.name], over.low, over.high), place.numbers, digits)]


def _theory_transitions(
    theory: Theory, find: Several, where: Typed, param: Mapping[str, Several] | Sequence[str], digits: int,
    executor: Executor | None, progress: Progress | None,
) -> PhaseTransitions:  # fmt: skip
    with LOCK:
        if (over := read_range(find, "--find")) is None:
            raise InputError(
                "A theory's transitions need a parameter and its range, as in --find beta=0.5:5."
            )
        known = [*theory.free, *theory.inputs["param"]]
        if over.name not in known:
            hint = suggestion(over.name, known) or f" Its parameters are: {', '.join(known) or 'none'}."
            raise InputError(f"--find names {over.name}, which is no parameter of the theory.{hint}")
        # The range takes the place of any value that the parameter has.
        values = theory.inputs["param"] | as_text(assignments(param))
        inputs = theory.inputs | {
            "param": {name: value for name, value in values.items() if name != over.name}
        }
        condition = (
            " = ".join(map(typed, where.args)) if isinstance(where, sp.Equality) else typed(where or "")
        )
        grids, work = swept(inputs["param"])[1], partial(_of_theory, TheoryText(inputs), over, condition)
        tasks = [
            Task(partial(work, at, digits), partial(_failed, at) if grids else None)
            for at in places(grids, digits)
        ]
    shown = inputs | {"find": over.text} | ({"where": condition} if condition else {})
    return sweep(tasks, lambda points: PhaseTransitions(shown, digits, points, over.name), executor, progress)


def thresholds(
    problem: Problem | Theory,
    digits: int | None = None,
    *,
    find: Several = None,
    where: Typed = None,
    param: Mapping[str, Several] | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> PhaseTransitions:
    """Where the solutions change as one parameter moves; with grids in `param`, at each of their points.

    Each of the `transitions` is a "fold", at which two solutions meet and vanish; a "branch", at which one
    curve of solutions crosses or leaves another; or a "tie", at which the best solution jumps.

    For a `Theory`, `find` names the parameter and its range. With `where`, an equation in the unknowns and
    observables, the result is instead where that holds.

    >>> import drn_symbolic as drn
    >>> magnet = drn.Theory("m^2/2 - log(cosh(beta*(m + 0.1)))/beta", {"m": (-1, 1)})
    >>> (spinodal,) = thresholds(magnet, 7, find="beta=0.5:5").transitions
    >>> print(spinodal.kind, spinodal.params["beta"])
    fold 1.372236

    For a Bayes `Problem` the parameter is α, over its whole range. α_c is where the curve leaves q = 0, α_AMP
    and α_spinodal are its folds, and α_IT is the first tie.

    >>> perceptron = drn.Problem(drn.Network(layers=0), "classification", prior="rademacher")
    >>> print(thresholds(perceptron, digits=7).alpha_amp)
    1.492632
    """
    if isinstance(problem, Theory):
        return _theory_transitions(
            problem, find, where, param or {}, digits_or_usual(digits), executor, progress
        )
    if find is not None or where is not None:
        raise InputError(FOR_A_THEORY)
    spec = built_in(problem, "thresholds")
    return thresholds_over(
        lambda own: changed(spec, **own) if own["param"] else spec, param or {}, digits, executor, progress
    )
