"""Finitely many eigenvalues, each with its weight. `identity` is one atom at 1."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Array
from .measure import Implicit, Measure, State, Value


def quantiles(nodes: Array, weights: Array, d: int) -> Array:
    """d numbers that share out the weights as evenly as they can."""
    order = np.argsort(nodes)
    shares = np.cumsum(weights[order]) / weights.sum()
    return nodes[order][np.searchsorted(shares, (np.arange(d) + 0.5) / d)]


class Atomic(Measure):
    """A measure that has nothing but its `atoms`."""

    def sample(self, d: int, rng: np.random.Generator, value: Value) -> Array:
        nodes, weights = np.array(list(self.atoms(value).items())).T
        return quantiles(nodes, weights, d)


@dataclass(frozen=True)
class Atoms(Atomic):
    """Σ wᵢ δ(z − zᵢ), as pairs (zᵢ, wᵢ)."""

    pairs: tuple[tuple[sp.Expr, sp.Expr], ...]

    def moments(self, count: int) -> list[sp.Expr]:
        return [sp.Add(*(w * z**n for z, w in self.pairs)) for n in range(1, count + 1)]

    def inverse_moment(self, k: int) -> sp.Expr:
        return sp.Add(*(w / z**k for z, w in self.pairs if z != 0))

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        a, b = (sp.Add(*(w * z**n / (z + s) for z, w in self.pairs)) for n in (1, 2))
        return a, b, sp.Add(*(w * sp.log(1 + z / s) for z, w in self.pairs))

    @property
    def rank(self) -> sp.Expr:
        return sp.Add(*(w for z, w in self.pairs if z != 0))

    def atoms(self, value: Value) -> dict[float, float]:
        return {value(z): value(sp.Add(*(w for y, w in self.pairs if y == z))) for z, _ in self.pairs}


IDENTITY = Atoms(((sp.S.One, sp.S.One),))
