"""What the ways of solving a fixed point have in common."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import sympy as sp

from ..numerics.arithmetic import Array
from ..numerics.roots import Root
from .model import Setting, resumed


class Learner(Protocol):
    """A system of `size` unknowns at each (α, λ)."""

    size: int

    def search(self, at: Setting, alphas: Array, lams: Array) -> Root: ...

    def polish(self, at: Setting, alphas: Array, lams: Array, guess: Root, steps: int = ...) -> Root: ...

    def columns(self, at: Setting, alphas: Array, lams: Array, root: Root) -> dict[sp.Symbol, Any]: ...


def solve(learner: Learner, at: Setting, alphas: Array, lams: Array, guesses: Sequence[Any]) -> Root:
    """The roots: from earlier ones where those lead to them, and else from nothing."""
    root = learner.polish(at, alphas, lams, resumed(guesses, learner.size, at.ar))
    if (lost := np.flatnonzero(~root.found)).size:
        root.put(lost, learner.search(at, alphas[lost], lams[lost]))
    return root
