"""From the names of a task and a method to a theory."""

from dataclasses import dataclass

from ..errors import InputError, choice
from ..parsing.parameters import Parameters
from . import bayes
from .erm import Risk
from .learners import Erm
from .losses import Loss, read_loss
from .theory import Theory

TASKS = ("regression", "classification")
SHORTHANDS = {"ridge": "square", "logistic": "logistic"}  # for `erm` with this loss
METHODS = ("bayes", "erm", *SHORTHANDS)


@dataclass(frozen=True)
class Method:
    """What is learnt, and how. With no loss, it is by the Bayes-optimal rule."""

    task: str
    name: str
    loss: Loss | None
    has_intercept: bool

    @property
    def has_labels(self) -> bool:
        """Whether only the sign of the target is seen."""
        return self.task == "classification"

    def theory(self, has_offset: bool) -> Theory:
        if self.loss:
            return Erm(Risk(self.loss, has_offset, self.has_intercept))
        return bayes.classification(has_offset) if self.has_labels else bayes.REGRESSION


def read_method(
    task: str, name: str | None, loss: str | None, intercept: bool, parameters: Parameters
) -> Method:
    """Refuse what does not go together.

    >>> read_method("Regression", None, "huber(2)", False, Parameters()).name
    'erm'
    """
    task, name = (
        choice("--task", task, TASKS),
        choice("--method", name or ("erm" if loss else "bayes"), METHODS),
    )
    if loss is not None and name != "erm":
        raise InputError(f"--loss does not go with --method {name}. Leave --method out.")
    if name == "bayes":
        if intercept:
            raise InputError("--intercept does not apply to the Bayes error, which knows the offset already.")
        return Method(task, name, None, False)
    if not (loss := SHORTHANDS.get(name, loss)):
        raise InputError("--method erm needs a --loss, such as --loss huber or --loss 'max(0, 1 - y*z)'.")
    has_labels = task == "classification"
    return Method(task, name, read_loss(loss, has_labels, parameters), intercept or not has_labels)
