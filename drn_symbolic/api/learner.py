"""The learner flags: which combinations make sense, and the models that they give."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..activations.sigma import read
from ..errors import InputError
from ..networks.degrees import at_degree
from ..networks.student import Student, build_student
from ..notation import symbols
from ..notation.symbols import T, b_0, m_1, parameter
from ..parsing.parameters import Parameters, several, typed
from ..solving.model import Model
from ..spectra.atoms import IDENTITY
from ..spectra.moment_bounds import UNDETERMINED, Moments
from ..theories.methods import Method, read_method
from .described import switch, whole
from .network import MAX_LAYERS, Network, formulas, merged, per_layer

MAX_DEGREE = 8


@dataclass(frozen=True)
class Learner:
    """The checked flags; one model, or two that bound the error; and λ, unless it is to be found."""

    inputs: dict[str, Any]
    method: Method
    models: list[Model]
    penalty: sp.Expr | None
    student: Student  # as typed, which differs from the models' beyond degree 1


def _stated(offset: Any, variance: sp.Expr, parameters: Parameters) -> sp.Expr:
    """The value of --offset, in which `sd` is the standard deviation of the target's own."""
    return parameters.number(offset, "--offset").xreplace({parameter("sd"): sp.sqrt(variance)})


def build_learner(
    network: Network, task: str, name: str | None, *, lam: Any, student: Any, widths: Any, degree: Any,
    loss: Any, intercept: bool, offset: Any,
) -> Learner:  # fmt: skip
    """Refuse what does not apply, and never ignore it."""
    texts, objects = formulas(student)
    parameters, target, scope = merged(network._parameters, objects), network._target, network._scope.copy()
    loss, intercept = None if loss is None else typed(loss), switch(intercept, "--intercept")
    method = read_method(task, name, loss, intercept, parameters)
    degree = whole(1 if degree is None else degree, "--degree", 1, MAX_DEGREE)
    for flag, value in (("--lambda", lam), ("--student", student), ("--widths", widths)):
        if not method.loss and value is not None:
            raise InputError(f"{flag} does not apply to the Bayes error. Add --method ridge, or a --loss.")
    if offset is not None and not method.has_labels:
        raise InputError("--offset is for --task classification. In regression it is learnt at no cost.")
    if widths is not None and not texts:
        raise InputError("--widths are those of the student's layers. Add --student, such as --student relu.")
    sizes = several("inf" if widths is None else widths) if texts else ()
    count = whole(max(len(texts), len(sizes)), "The student's depth", 0, MAX_LAYERS)
    gammas = per_layer(
        sizes, count, "--widths", lambda text: parameters.positive(text, "--widths", infinite=True)
    )
    sigmas = per_layer(texts, count, "--student", lambda text: read(text, parameters))
    measure = network._spectrum._measure
    if isinstance(measure, Moments) and method.loss:
        raise InputError(UNDETERMINED)
    if method.has_labels and target.constants[T] == 0:
        raise InputError(
            "The target's output is identically 0 (T = 0), so it has no sign. Add --noise, or change -a."
        )
    measures = measure.bounds if isinstance(measure, Moments) else [measure]
    students = [build_student(scope, each, target.constants[m_1], sigmas, gammas) for each in measures]
    constants, random, variance = dict(target.constants), {}, target.constants[symbols.offset]
    if offset is not None and not scope.is_zero(stated := _stated(offset, variance, parameters)):
        constants[b_0] = stated
    elif offset is None and method.has_labels and variance != 0:
        random[b_0] = variance
    theory = method.theory(has_offset=b_0 in constants | random)
    constants |= {s: s for s in method.loss.parameters} if method.loss else {}
    models = [Model(theory, scope, constants, each, random) for each in students]
    if degree > 1:
        is_ridge = method.loss and method.loss.is_quadratic and not method.has_labels
        if not is_ridge or (set(gammas), measure) != ({sp.oo}, IDENTITY):
            raise InputError(
                "--degree above 1 is for kernel ridge regression on isotropic inputs: --method ridge, "
                "--task regression, a --student with --widths inf, and --spectrum identity."
            )
        models = [Model(theory, scope, *at_degree(scope, target, students[0], degree))]
    is_optimal = lam is None or typed(lam).lower() == "optimal"
    inputs = {
        "task": method.task,
        "method": method.name,
        "lambda": None if not method.loss else "optimal" if is_optimal else typed(lam),
        "student": texts or None,
        "widths": ["inf" if parameters.number(size, "--widths", True) == sp.oo else size for size in sizes]
        or None,
        "degree": degree,
        "loss": loss,
        "intercept": intercept,
        "offset": None if offset is None else typed(offset),
    }
    penalty = None if is_optimal else parameters.number(lam, "--lambda")
    words = [
        v for key, v in (network.inputs | inputs).items() if key not in ("param", "assume", "task", "method")
    ]
    parameters.check_used(
        text for v in words for text in (v if isinstance(v, list) else [v]) if isinstance(text, str)
    )
    return Learner(inputs | parameters.inputs(), method, models, penalty, students[0])
