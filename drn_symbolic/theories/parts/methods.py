"""What is learnt, and by which rule."""

from dataclasses import dataclass

import sympy as sp

from ...symbolic.symbols import u, x
from .channels import IDENTITY, SIGN, Channel
from .losses import Loss
from .priors import Prior

TASKS = ("regression", "classification")


@dataclass(frozen=True)
class Method:
    """The task and the learner's rule. A learner with no loss works with the posterior."""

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
        """The user's symbols that have no value, in the loss, the channel and the prior."""
        loss, prior = self.loss.pieces if self.loss else (), self.prior.components if self.prior else ()
        formulas = sp.Tuple(*sp.flatten([loss, self.channel.pieces, self.channel.flip, prior]))
        return sorted(formulas.free_symbols - {u, x}, key=str)
