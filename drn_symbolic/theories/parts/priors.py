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
from ...symbolic.integrals import Mean
from ...symbolic.symbols import xi
from ...symbolic.parsing.parameters import Parameters, split
from .mixtures import Smoothed, log_total, shares

MAX_ATOMS = 8
ZERO, ONE = sp.S.Zero, sp.S.One
_USAGE = "gaussian, rademacher, atoms(-1: 1/4, 2: 3/4) or sparse(p)"


class Evidence(Smoothed):
    """Evidence(h, r, n) is the n-th derivative of Z₀."""

    letter, diffusion = "Z_0", -sp.S.Half


class Component(NamedTuple):
    weight: sp.Expr
    mean: sp.Expr
    variance: sp.Expr

    def posterior(self, h: sp.Expr, r: sp.Expr) -> "Component":
        """Given the field h, with the logarithm of its weight in Z₀."""
        weight, mean, variance = self
        spread = 1 + r * variance
        gain = (h**2 * variance + 2 * h * mean - r * mean**2) / (2 * spread) - sp.log(spread) / 2
        return Component(sp.log(weight) + gain, (mean + h * variance) / spread, variance / spread)


@dataclass(frozen=True)
class Prior:
    """A mixture."""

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
        """The share that is no atom."""
        return sp.Add(*(weight for weight, _, variance in self.components if variance != 0))

    @property
    def entropy(self) -> sp.Expr:
        """Infinite unless the law is discrete."""
        return sp.oo if self.continuous != 0 else -sp.Add(*(w * sp.log(w) for w, _, _ in self.components))

    def _averaged(self, r: sp.Expr, f: Callable[[Sequence[Component]], sp.Expr]) -> sp.Expr:
        """E f(posterior) at h = rθ + √r ξ. The component that θ came from stands first."""
        is_even = {c._replace(mean=-c.mean) for c in self.components} == set(self.components)
        total = ZERO
        for own in self.components:
            if not (is_even and own.mean.could_extract_minus_sign()):
                h = r * own.mean + sp.sqrt(r * (1 + r * own.variance)) * xi
                posterior = [c.posterior(h, r) for c in (own, *(c for c in self.components if c != own))]
                total += own.weight * (2 if is_even and own.mean != 0 else 1) * Mean(f(posterior))
        return total

    def potential(self, r: sp.Expr) -> sp.Expr:
        """ψ(r). The mean of the first component's own exponent has a closed form."""
        own = (sp.log(w) + (r * (m**2 + v) - sp.log(1 + r * v)) / 2 for w, m, v in self.components)
        rest = self._averaged(r, lambda cs: log_total([sp.expand(c.weight - cs[0].weight) for c in cs[1:]]))
        return sp.Add(*(c.weight * term for c, term in zip(self.components, own, strict=True))) + rest

    def overlap(self, r: sp.Expr) -> sp.Expr:
        """The mean square of the posterior mean, E Z₀′²/Z₀."""
        return self._averaged(r, lambda posterior: moments(posterior)[0] ** 2)

    def unknown(self, r: sp.Expr, floor: sp.Expr) -> sp.Expr:
        """`floor` plus the mean posterior variance. It is E θ² less the overlap, with nothing to cancel."""
        return self._averaged(r, lambda posterior: floor + moments(posterior)[1])


def moments(posterior: Sequence[Component]) -> tuple[sp.Expr, sp.Expr]:
    """The mean and variance of a mixture whose weights are logarithms."""
    pairs = list(zip(shares([c.weight for c in posterior]), posterior, strict=True))
    between = (
        p * q * sp.factor((a.mean - b.mean) ** 2) for (p, a), (q, b) in itertools.combinations(pairs, 2)
    )
    return sp.Add(*(p * c.mean for p, c in pairs)), sp.Add(*(p * c.variance for p, c in pairs), *between)


def _atoms(items: list[str], parameters: Parameters) -> list[Component]:
    pairs = [split(item, ":") for item in items]
    if {len(pair) for pair in pairs} not in ({1}, {2}) or len(pairs) > MAX_ATOMS:
        raise InputError(f"--prior atoms(...) takes up to {MAX_ATOMS} atoms, all with a weight or none.")
    weights: dict[sp.Expr, sp.Expr] = {}
    for atom, *given in pairs:
        at = parameters.number(atom, "An atom of --prior")
        own = parameters.positive(given[0], "A weight of --prior", True) if given else ONE / len(pairs)
        weights[at] = weights.get(at, ZERO) + own
    if sp.cancel((total := sp.Add(*weights.values())) - 1) != 0:
        raise InputError(f"The weights of --prior add up to {total}, not 1. Write them as fractions.")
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
