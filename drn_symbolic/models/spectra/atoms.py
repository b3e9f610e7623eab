"""Finitely many eigenvalues, each with its weight. `identity` is one atom at 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Array
from ...symbolic.parsing.parameters import Parameters, split
from .measure import Implicit, Measure, State, Value


def quantiles(nodes: Array, weights: Array, d: int) -> Array:
    """The quantiles of a discrete measure at the levels (i + ½)/d, for i = 0, …, d − 1."""
    order = np.argsort(nodes)
    shares = np.cumsum(weights[order]) / weights.sum()
    return nodes[order][np.searchsorted(shares, (np.arange(d) + 0.5) / d)]


class Atomic(Measure):
    """A measure with no continuous part."""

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


def read_atoms(
    items: Sequence[str], parameters: Parameters, read_place: Callable[[str], sp.Expr]
) -> list[tuple[sp.Expr, sp.Expr]]:
    """The pairs (place, weight) of `atoms(1, 4)` or `atoms(1: 1/4, 4: 3/4)`, in a spectrum or a prior."""
    pairs = [split(item, ":") for item in items]
    if {len(pair) for pair in pairs} not in ({1}, {2}):
        raise InputError("In atoms(...), give a weight to every atom or to none.")
    places = [read_place(pair[0]) for pair in pairs]
    given = [parameters.positive(pair[1], "An atom's weight", or_zero=True) for pair in pairs if pair[1:]]
    weights = given or [sp.Rational(1, len(pairs))] * len(pairs)
    if sp.cancel((total := sum(weights)) - 1) != 0:
        raise InputError(f"The weights in atoms(...) add up to {total}, not 1. Write them as fractions.")
    return [(place, weight) for place, weight in zip(places, weights, strict=True) if weight != 0]
