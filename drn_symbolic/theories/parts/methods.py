"""From the names of a task and a method to a theory."""

from dataclasses import dataclass, replace

import sympy as sp

from ...errors import InputError, choice
from ...symbolic.parsing.parameters import Parameters
from .. import bayes
from .channels import IDENTITY, SIGN, Channel, read_channel, read_flip
from .risk import Risk
from ..erm import Erm
from .losses import Loss, read_loss
from .priors import Prior, read_prior
from ...engine.traits import Theory

TASKS = ("regression", "classification")
SHORTHANDS = {"ridge": "square", "logistic": "logistic"}  # for `erm` with this loss
METHODS = ("bayes", "erm", *SHORTHANDS, "gibbs")


@dataclass(frozen=True)
class Method:
    """What is learnt, and how. With no loss, it is by the Bayes-optimal rule."""

    task: str
    name: str
    loss: Loss | None
    has_intercept: bool
    channel: Channel
    prior: Prior | None = None

    @property
    def has_labels(self) -> bool:
        """Whether the labels are ±1."""
        return self.task == "classification"

    @property
    def has_own_channel(self) -> bool:
        """Whether the channel is other than the sign in classification, or the identity in regression."""
        return self.channel.pieces != (SIGN if self.has_labels else IDENTITY)

    @property
    def parameters(self) -> list[sp.Symbol]:
        """The user's symbols that have no value."""
        law = sp.Tuple(*(sp.Tuple(*c) for c in self.prior.components)).free_symbols if self.prior else ()
        return [*(self.loss.parameters if self.loss else ()), *self.channel.parameters, *law]

    def theory(self, has_offset: bool) -> Theory:
        if self.loss:
            return Erm(Risk(self.loss, has_offset, self.has_intercept, self.channel.flip))
        return bayes.bayes(self.channel, self.has_labels, has_offset, self.prior)


def read_method(
    task: str,
    name: str | None,
    loss: str | None,
    intercept: bool,
    parameters: Parameters,
    channel: str | None = None,
    flip: str | None = None,
    prior: str | None = None,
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
    has_labels = task == "classification"
    if flip is not None and not has_labels:
        raise InputError("--flip is for --task classification. In regression, use --noise.")
    labels = read_channel(
        channel or ("sign" if has_labels else "x"), has_labels, read_flip(flip, parameters), parameters
    )
    method = Method(
        task, name, None, False, labels, read_prior("gaussian" if prior is None else prior, parameters)
    )
    if name == "gibbs" and (has_labels or intercept or method.has_own_channel or method.prior):
        raise InputError("--method gibbs covers regression alone, with no --channel, --prior or --intercept.")
    if name in ("bayes", "gibbs"):
        if intercept:
            raise InputError("--intercept does not apply to the Bayes error, which knows the offset already.")
        return method
    if not (loss := SHORTHANDS.get(name, loss)):
        raise InputError("--method erm needs a --loss, such as --loss huber or --loss 'max(0, 1 - y*z)'.")
    if method.has_own_channel:
        raise InputError(
            "--channel is for the Bayes error. A loss takes the sign or the identity, and --flip."
        )
    return replace(
        method, loss=read_loss(loss, has_labels, parameters), has_intercept=intercept or not has_labels
    )
