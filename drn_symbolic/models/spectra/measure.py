"""What every measure μ provides. A new measure is one subclass and one line in `spec.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array
from ...symbolic.document import Paragraph
from ...symbolic.functions import Average
from ...symbolic.symbols import indexed

Value = Callable[[sp.Expr], float]  # gives the value of a formula, in float64
State = tuple[sp.Expr, sp.Expr, sp.Expr]  # A = ∫ z/(z + s) dμ, B = ∫ z²/(z + s) dμ, Λ = ∫ ln(1 + z/s) dμ


class Measure(ABC):
    """The limiting spectrum of a covariance matrix."""

    @abstractmethod
    def moments(self, count: int) -> list[sp.Expr]:
        """The moments mₙ = ∫ zⁿ dμ for n = 1, …, count. All but m₁ may be ∞."""

    @abstractmethod
    def transforms(self, s: sp.Expr, system: "Implicit") -> State:
        """A(s), B(s) and Λ(s). An implicit measure adds its unknowns and equations to `system`."""

    @abstractmethod
    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        """The eigenvalues of a real d × d matrix with this limiting spectrum."""

    @property
    def mean(self) -> sp.Expr:
        return self.moments(1)[0]

    @property
    def rank(self) -> sp.Expr:
        """A(0⁺), the mass away from 0."""
        return sp.S.One

    def in_words(self) -> Paragraph | None:
        """What a paper calls the measure, if it has a name."""
        return None

    def inverse_moment(self, k: int) -> sp.Expr | None:
        """m₋ₖ = ∫ z⁻ᵏ dμ over z > 0, for k ≥ 1. It may be ∞, and is None if no formula is known."""
        return None

    def atoms(self, value: Value) -> dict[float, float]:
        """The weight of each point mass, in float64. Unless a measure has others, that is 1 − rank at 0."""
        return {0.0: value(1 - self.rank)} if self.rank != 1 else {}

    def with_b(self, a: sp.Expr, s: sp.Expr, log_det: sp.Expr) -> State:
        """A, B = m₁ − sA, and Λ."""
        return a, self.mean - s * a, log_det


class Tabulated(Measure):
    """A measure whose transforms are sums over many nodes."""

    @abstractmethod
    def nodes(self, ar: Arithmetic) -> tuple[Array, Array]:
        """Nodes and weights that stand for the measure at this precision."""

    def transforms(self, s: sp.Expr, system: "Implicit") -> State:
        system.tables.append(self)
        index = len(system.tables)
        return Average(1, 1, s, index), Average(2, 1, s, index), Average(0, 0, s, index)


@dataclass
class Implicit:
    """The implicit equations of all the levels of a nested measure, to be solved together."""

    guesses: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)
    equations: list[tuple[sp.Expr, sp.Expr]] = field(default_factory=list)
    tables: list[Tabulated] = field(default_factory=list)  # `Average` counts these from 1

    def unknown(self, stem: str, guess: sp.Expr) -> sp.Symbol:
        """A new positive unknown. The guess should be right for large s."""
        symbol = indexed(stem, len(self.guesses) + 1)
        self.guesses[symbol] = guess.xreplace(self.guesses)
        return symbol

    def equate(self, left: sp.Expr, right: sp.Expr) -> None:
        """A new equation. Both sides must be positive, for it is solved in logarithms."""
        self.equations.append((left, right))
