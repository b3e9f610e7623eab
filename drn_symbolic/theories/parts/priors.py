"""The law of the weights: a mixture of Gaussians, of which an atom is one with no variance.

Its potential is ψ(r) = E Z₀ ln Z₀ at h = √r ξ, for Z₀(h) = E exp(hθ − rθ²/2).
"""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ...errors import InputError, suggestion
from ...models.spectra.atoms import read_atoms
from ...symbolic.integrals import Mean
from ...symbolic.parsing.parameters import Parameters, split
from ...symbolic.symbols import ZERO, ONE, xi
from .mixtures import Smoothed, log_total, shares

MAX_ATOMS = 8
_USAGE = "gaussian, rademacher, atoms(-1: 1/4, 2: 3/4) or sparse(p)"


class Evidence(Smoothed):
    """Evidence(h, r, n) is the n-th derivative of Z₀."""

    letter, diffusion, fields = "Z_0", -sp.S.Half, ("h",)


class Component(NamedTuple):
    """One Gaussian of a mixture."""

    weight: sp.Expr
    mean: sp.Expr
    variance: sp.Expr

    def posterior(self, h: sp.Expr, r: sp.Expr) -> "Component":
        """This component times exp(hθ − rθ²/2). Its weight is then the logarithm of its term in Z₀."""
        weight, mean, variance = self
        spread = 1 + r * variance
        gain = (h**2 * variance + 2 * h * mean - r * mean**2) / (2 * spread) - sp.log(spread) / 2
        return Component(sp.log(weight) + gain, (mean + h * variance) / spread, variance / spread)


@dataclass(frozen=True)
class Prior:
    """The law Σ wᵢ N(mᵢ, vᵢ) of one weight θ."""

    components: tuple[Component, ...]

    @property
    def mean(self) -> sp.Expr:
        return sp.Add(*(weight * mean for weight, mean, _ in self.components))

    @property
    def power(self) -> sp.Expr:
        """E θ²."""
        return sp.Add(*(weight * (mean**2 + variance) for weight, mean, variance in self.components))

    @property
    def continuous(self) -> sp.Expr:
        """The total weight of the components that are not atoms."""
        return sp.Add(*(weight for weight, _, variance in self.components if variance != 0))

    @property
    def entropy(self) -> sp.Expr:
        """−Σ wᵢ ln wᵢ if the law is discrete, and else ∞."""
        return sp.oo if self.continuous != 0 else -sp.Add(*(w * sp.log(w) for w, _, _ in self.components))

    def _averaged(self, r: sp.Expr, f: Callable[[Sequence[Component]], sp.Expr]) -> sp.Expr:
        """E f(posterior) at h = rθ + √r ξ. The component that θ came from stands first."""
        is_even = {c._replace(mean=-c.mean) for c in self.components} == set(self.components)
        total = ZERO
        for source in self.components:
            if not (is_even and source.mean.could_extract_minus_sign()):
                h = r * source.mean + sp.sqrt(r * (1 + r * source.variance)) * xi
                others = (c for c in self.components if c != source)
                posterior = [c.posterior(h, r) for c in (source, *others)]
                total += source.weight * (2 if is_even and source.mean != 0 else 1) * Mean(f(posterior))
        return total

    def potential(self, r: sp.Expr) -> sp.Expr:
        """ψ(r) = E ln Z₀. The term of Z₀ that θ came from is taken out, as its mean has a closed form."""
        closed = (w * (sp.log(w) + (r * (m**2 + v) - sp.log(1 + r * v)) / 2) for w, m, v in self.components)
        rest = self._averaged(r, lambda cs: log_total([sp.expand(c.weight - cs[0].weight) for c in cs[1:]]))
        return sp.Add(*closed) + rest

    def overlap(self, r: sp.Expr) -> sp.Expr:
        """The mean square of the posterior mean, E Z₀′²/Z₀."""
        return self._averaged(r, lambda posterior: moments(posterior)[0] ** 2)

    def posterior_variance(self, r: sp.Expr, floor: sp.Expr) -> sp.Expr:
        """`floor` plus the mean posterior variance. It is E θ² less the overlap, with nothing to cancel."""
        return self._averaged(r, lambda posterior: floor + moments(posterior)[1])


def moments(posterior: Sequence[Component]) -> tuple[sp.Expr, sp.Expr]:
    """The mean and variance of a mixture whose weights are logarithms."""
    pairs = list(zip(shares([c.weight for c in posterior]), posterior, strict=True))
    couples = itertools.combinations(pairs, 2)
    between = (p * q * sp.factor((a.mean - b.mean) ** 2) for (p, a), (q, b) in couples)
    return sp.Add(*(p * c.mean for p, c in pairs)), sp.Add(*(p * c.variance for p, c in pairs), *between)


def _atoms(items: list[str], parameters: Parameters) -> list[Component]:
    if len(items) > MAX_ATOMS:
        raise InputError(f"--prior atoms(...) takes up to {MAX_ATOMS} atoms.")
    weights: dict[sp.Expr, sp.Expr] = {}
    for at, weight in read_atoms(items, parameters, lambda text: parameters.number(text, "--prior")):
        weights[at] = weights.get(at, ZERO) + weight
    return [Component(weight, at, ZERO) for at, weight in weights.items()]


def read_prior(text: str, parameters: Parameters) -> Prior | None:
    """A prior from its name. None is the Gaussian.

    >>> read_prior("sparse(0.4)", Parameters()).power, read_prior("rademacher", Parameters()).entropy
    (2/5, log(2))
    """
    match = re.fullmatch(r"(?s)\s*(\w+)\s*(?:\((.*)\))?\s*", text)
    name, items = (match[1].lower(), split(match[2]) if match[2] else []) if match else (text, [])
    if (name, items) == ("gaussian", []):
        return None
    if (name, items) == ("rademacher", []) or (name == "atoms" and items):
        components = _atoms(items or ["1", "-1"], parameters)
    elif name == "sparse" and len(items) == 1:
        if (1 - (p := parameters.positive(items[0], "The p of sparse(p)"))).is_negative:
            raise InputError(f"In --prior sparse(p), p is a probability; not {items[0]}.")
        components = [Component(p, ZERO, ONE), Component(1 - p, ZERO, ZERO)]
    else:
        hint = suggestion(name, ("gaussian", "rademacher", "atoms", "sparse"))
        raise InputError(f"--prior takes {_USAGE}; not {text!r}.{hint}")
    first, *others = (c for c in components if c.weight != 0)
    if not others and first.variance == 0:
        raise InputError("A --prior with one atom leaves nothing to learn. Give two or more.")
    return Prior((first, *others)) if others else None
