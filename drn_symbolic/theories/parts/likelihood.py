"""What a channel gives the Bayes potential: Ψ = E Σ_y Z ln Z, where Z is the law of y = f(ω + √V ξ′).

A constant piece adds a weight to its label. For the other pieces the sum is an integral, taken over the
argument v of f, with ω normal given v.
"""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from ...symbolic.gaussian.kinks import Piece
from ...symbolic.functions import Mass, guarded
from ...symbolic.integrals import Crossing, InnerMean, Mean
from ...symbolic.symbols import K, T, V, eta, q, x, xi
from ...engine.stein import stein
from .channels import Channel, Fold
from .mixtures import Smoothed, log_total, shares

ZERO = sp.S.Zero


class Likelihood(Smoothed):
    """Likelihood(ω, V, n) is the n-th derivative of Z."""


@dataclass(frozen=True)
class Labels:
    """The labels of a channel, whose argument has the mean `b` and the variance T."""

    channel: Channel
    b: sp.Expr

    @property
    def field(self) -> sp.Expr:
        """ω: what the learner knows of the argument."""
        return self.b + sp.sqrt(K * q) * xi

    def weights(self, omega: sp.Expr) -> dict[sp.Expr, sp.Expr]:
        """Z of each label that has a weight."""
        p = self.channel.flip

        def ends(*cuts: sp.Expr) -> list[sp.Expr]:
            return [cut if cut.is_infinite else (cut - omega) / sp.sqrt(V) for cut in cuts]

        masses = {
            y: sp.Add(*(Mass(*ends(*own[:2])) for own in pieces)) for y, pieces in self.channel.labels.items()
        }
        return {y: p + (1 - 2 * p) * mass for y, mass in masses.items()}

    def _over_labels(self, f: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> sp.Expr:
        """E Σ f(Z, √V Z′) over the labels that have a weight."""
        weights = self.weights(x).values()
        terms = (f(z, sp.factor_terms(sp.sqrt(V) * z.diff(x))) for z in weights)
        return Mean(sp.Add(*terms).xreplace({x: self.field}))

    def _range(self, fold: Fold | Piece) -> list[sp.Expr]:
        return [end if end.is_infinite else (end - self.b) / sp.sqrt(T) for end in fold[:2]]

    def _over_twins(self, f: Callable[[list[sp.Expr], list[sp.Expr]], sp.Expr]) -> sp.Expr:
        """E f(distances, logs) over the v that have twins: each one less ω, and its weight beside v's own."""
        own, total = (V * xi - sp.sqrt(K * q * V) * eta) / sp.sqrt(T), ZERO
        is_halved = self.channel.is_even and self.b == 0
        for fold in (fold for fold in self.channel.folds if fold.twins):
            if not (is_halved and fold.high.is_nonpositive):
                at = {x: self.b + sp.sqrt(T) * xi}
                shifts = [(twin - x).xreplace(at) for twin in fold.twins]
                slopes = [sp.log(abs(twin.diff(x))).xreplace(at) for twin in fold.twins]
                logs = [
                    slope - shift * (own + shift / 2) / V for slope, shift in zip(slopes, shifts, strict=True)
                ]
                distances = [own, *(own + shift for shift in shifts)]
                total += (2 if is_halved else 1) * Mean(InnerMean(f(distances, logs)), *self._range(fold))
        return total

    def _square(self, folds: list[Fold]) -> sp.Expr:
        """E (v − ω)²/V over these folds."""
        return stein(sp.Add(*(Mean(K * q / T + V / T * xi**2, *self._range(fold)) for fold in folds)))

    @property
    def continuous(self) -> sp.Expr:
        """The probability that the label is one with a density."""
        whole = 1 - sp.Add(*(Mass(*self._range(p)) for own in self.channel.labels.values() for p in own))
        return whole if self.channel.folds else ZERO

    def entropy(self) -> sp.Expr:
        """Ψ, which is minus the entropy of y given ω."""
        folds, at = list(self.channel.folds), {x: self.b + sp.sqrt(T) * xi}
        stretches = (
            Mean(sp.log(abs(sp.factor(fold.f.diff(x)))).xreplace(at), *self._range(fold)) for fold in folds
        )
        densities = self.continuous * sp.log(2 * sp.pi * V) / 2 + self._square(folds) / 2 + sp.Add(*stretches)
        twins = self._over_twins(lambda _, logs: log_total(logs))
        return self._over_labels(lambda z, _: z * sp.log(z)) + twins - densities

    def fisher(self) -> sp.Expr:
        """E Σ Z′²/Z."""

        def score(distances: list[sp.Expr], logs: list[sp.Expr]) -> sp.Expr:
            own, *others = distances
            return (
                own + sp.Add(*(p * (d - own) for p, d in zip(shares([ZERO, *logs])[1:], others, strict=True)))
            ) ** 2

        alone = self._square([fold for fold in self.channel.folds if not fold.twins])
        return (self._over_labels(lambda z, slope: slope**2 / z) + alone) / V + self._over_twins(score) / V**2

    def moment(self, n: int, omega: sp.Expr) -> sp.Expr:
        """E yⁿ given ω."""
        total = sp.Add(*(y**n * z for y, z in self.weights(omega).items()))
        for low, high, f in (piece for piece in self.channel.pieces if piece.f.has(x)):
            ends = (end if end.is_infinite else (end - omega) / sp.sqrt(V) for end in (low, high))
            mean = InnerMean(guarded(f**n).xreplace({x: omega + sp.sqrt(V) * eta}), *ends)
            total += stein(mean.func(sp.expand(mean.args[0]), *mean.ends)) if f.is_polynomial(x) else mean
        return total

    def variance(self) -> sp.Expr:
        """E Var(y | ω), the error in regression."""
        return Mean((self.moment(2, x) - self.moment(1, x) ** 2).xreplace({x: self.field}))

    def misclassification(self) -> sp.Expr:
        """E min_y Z, the error in classification. The likelier label changes at most where f does."""
        pieces, weights = self.channel.pieces, self.weights(self.field)
        if pieces[2:]:
            lead = weights[sp.S.One] - sp.S.Half
            turns = [Crossing(lead, i) for i in range(len(pieces) - 1)]
        else:
            turns = [(pieces[0].high - self.b) / sp.sqrt(K * q)]
        cuts = [-sp.oo, *turns, sp.oo]
        return sp.Add(*(Mean(weights[-piece.f], *cuts[i : i + 2]) for i, piece in enumerate(pieces)))

    def prior_error(self, has_labels: bool) -> sp.Expr:
        """The error where nothing is known."""
        if has_labels:
            return sp.Min(*self.weights(self.b).values()).subs(V, T)
        return (self.moment(2, self.b) - self.moment(1, self.b) ** 2).subs(V, T)
