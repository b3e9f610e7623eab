"""The learner flags: which combinations make sense, and the models that they give."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..activations.sigma import read
from ..errors import InputError, choice
from ..networks.degrees import at_degree
from ..networks.student import build_student
from ..notation.symbols import T, m_1, offset
from ..parsing.parameters import several, typed
from ..replica.potentials import POTENTIALS
from ..replica.stationarity import FixedPoint, stationarity
from ..solving.model import Model
from ..spectra.atoms import IDENTITY
from ..spectra.moment_bounds import UNDETERMINED, Moments
from .described import whole
from .network import MAX_LAYERS, Network, formulas, merged, per_layer

MAX_DEGREE = 8


def equations_of(method: str, task: str) -> tuple[str, str, FixedPoint]:
    """The method and the task in lower case, and their equations."""
    task = choice("--task", task, dict.fromkeys(task for _, task in POTENTIALS))
    method = choice("--method", method, dict.fromkeys(method for method, _ in POTENTIALS))
    if (method, task) not in POTENTIALS:
        raise InputError(
            f"--method {method} is for --task classification. For regression, use ridge or bayes."
        )
    return method, task, stationarity(POTENTIALS[method, task])


def offset_refusal(network: Network) -> str | None:
    """Why the theory does not cover classification of this target, if it does not."""
    target = network._target
    if target.constants[offset] == 0:
        return None
    cures = ["--center"] * (not target.center) + ["--bias-variance 0"] * (target.bias_variance != 0)
    return (
        "The target adds a random constant to its output (its offset is not 0), which the theory of "
        f"classification does not cover. Remove it with {' and '.join(cures)}."
    )


@dataclass(frozen=True)
class Learner:
    """The checked flags; one model, or two that bound the error; and λ, unless it is to be found."""

    inputs: dict[str, Any]
    models: list[Model]
    penalty: sp.Expr | None
    student: Any  # the student as typed, which differs from the models' beyond degree 1


def build_learner(
    network: Network, task: str, method: str, lam: Any, student: Any, widths: Any, degree: Any
) -> Learner:
    """Refuse what does not apply, and never ignore it."""
    method, task, fixed = equations_of(method, task)
    texts, objects = formulas(student)
    parameters, target, scope = merged(network._parameters, objects), network._target, network._scope.copy()
    degree = whole(1 if degree is None else degree, "--degree", 1, MAX_DEGREE)
    for flag, value in (("--lambda", lam), ("--student", student), ("--widths", widths)):
        if method == "bayes" and value is not None:
            raise InputError(
                f"{flag} does not apply to the Bayes error. Add --method ridge or --method logistic."
            )
    if widths is not None and not texts:
        raise InputError("--widths are those of the student's layers. Add --student, such as --student relu.")
    sizes = several("inf" if widths is None else widths) if texts else ()
    count = whole(max(len(texts), len(sizes)), "The student's depth", 0, MAX_LAYERS)
    gammas = per_layer(
        sizes, count, "--widths", lambda text: parameters.positive(text, "--widths", infinite=True)
    )
    sigmas = per_layer(texts, count, "--student", lambda text: read(text, parameters))
    measure = network._spectrum._measure
    if isinstance(measure, Moments) and method != "bayes":
        raise InputError(UNDETERMINED)
    if task == "classification" and (refusal := offset_refusal(network)):
        raise InputError(refusal)
    if task == "classification" and target.constants[T] == 0:
        raise InputError(
            "The target's output is identically 0 (T = 0), so it has no sign. Add --noise, or change -a."
        )
    measures = measure.bounds if isinstance(measure, Moments) else [measure]
    students = [build_student(scope, each, target.constants[m_1], sigmas, gammas) for each in measures]
    models = [Model(fixed, scope, target.constants, each) for each in students]
    if degree > 1:
        if (method, task, set(gammas), measure) != ("ridge", "regression", {sp.oo}, IDENTITY):
            raise InputError(
                "--degree above 1 is for kernel ridge regression on isotropic inputs: --method ridge, "
                "--task regression, a --student with --widths inf, and --spectrum identity."
            )
        models = [Model(fixed, scope, *at_degree(scope, target, students[0], degree))]
    is_optimal = lam is None or typed(lam).lower() == "optimal"
    inputs = {
        "task": task,
        "method": method,
        "lambda": None if method == "bayes" else "optimal" if is_optimal else typed(lam),
        "student": texts or None,
        "widths": ["inf" if parameters.number(size, "--widths", True) == sp.oo else size for size in sizes]
        or None,
        "degree": degree,
    }
    penalty = None if is_optimal else parameters.number(lam, "--lambda")
    words = [
        v for key, v in (network.inputs | inputs).items() if key not in ("param", "assume", "task", "method")
    ]
    parameters.check_used(
        text for v in words for text in (v if isinstance(v, list) else [v]) if isinstance(text, str)
    )
    return Learner(inputs | parameters.inputs(), models, penalty, students[0])
