"""What a channel gives the Bayes potential: Ψ = E Σ_y Z ln Z, where Z is the law of y = f(ω + √V ξ′).

A constant piece adds a weight to its label. For the other pieces the sum is an integral, taken over the
argument v of f, with ω normal given v.
"""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from ...engine.stein import stein
from ...symbolic.functions import Mass, guarded
from ...symbolic.gaussian.kinks import Piece
from ...symbolic.integrals import Crossing, InnerMean, Mean
from ...symbolic.symbols import ZERO, K, T, V, eta, q, x, xi
from .channels import flipped, Channel, Fold
from .mixtures import Smoothed, log_total, shares
from .pieces import standardised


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
        """Z(y) = p + (1 − 2p) P(f(ω + √V ξ′) = y) for each label that has a weight, with the flip rate p."""
        p, weights = self.channel.flip, {}
        for y, pieces in self.channel.labels.items():
            mass = sp.Add(*(Mass(*standardised(piece[:2], omega, sp.sqrt(V))) for piece in pieces))
            weights[y] = flipped(mass, p)
        return weights

    def _over_labels(self, f: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> sp.Expr:
        """E Σ f(Z, √V Z′) over the labels that have a weight."""
        weights = self.weights(x).values()
        terms = (f(z, sp.factor_terms(sp.sqrt(V) * z.diff(x))) for z in weights)
        return Mean(sp.Add(*terms).xreplace({x: self.field}))

    def _range(self, fold: Fold | Piece) -> list[sp.Expr]:
        return standardised(fold[:2], self.b, sp.sqrt(T))

    def _over_twins(self, f: Callable[[list[sp.Expr], list[sp.Expr]], sp.Expr]) -> sp.Expr:
        """E f(distances, logs) over the v = b + √T ξ that have twins v′, with the same label.

        The distances are v − ω and each v′ − ω. The logs are those of each twin's share of Z over that of v.
        """
        distance, total = (V * xi - sp.sqrt(K * q * V) * eta) / sp.sqrt(T), ZERO
        is_halved, at = self.channel.is_even and self.b == 0, {x: self.b + sp.sqrt(T) * xi}
        for fold in self.channel.folds:
            if fold.twins and not (is_halved and fold.high.is_nonpositive):
                distances, logs = [distance], []
                for twin in fold.twins:
                    shift, log_slope = (twin - x).xreplace(at), sp.log(abs(twin.diff(x))).xreplace(at)
                    distances.append(distance + shift)
                    logs.append(log_slope - shift * (distance + shift / 2) / V)
                total += (2 if is_halved else 1) * Mean(InnerMean(f(distances, logs)), *self._range(fold))
        return total

    def _square(self, folds: list[Fold]) -> sp.Expr:
        """E (v − ω)²/V over these folds."""
        return stein(sp.Add(*(Mean(K * q / T + V / T * xi**2, *self._range(fold)) for fold in folds)))

    @property
    def continuous(self) -> sp.Expr:
        """The probability that the label is one with a density."""
        flat = (piece for piece in self.channel.pieces if not piece.f.has(x))
        return 1 - sp.Add(*(Mass(*self._range(piece)) for piece in flat)) if self.channel.folds else ZERO

    def entropy(self) -> sp.Expr:
        """Ψ = E Σ Z ln Z. On a fold, ln Z = −(v − ω)²/2V − ½ ln 2πV − ln|f′(v)|, plus the twins' part."""
        folds, at = list(self.channel.folds), {x: self.b + sp.sqrt(T) * xi}
        slopes = (Mean(sp.log(abs(sp.factor(p.f.diff(x)))).xreplace(at), *self._range(p)) for p in folds)
        densities = self.continuous * sp.log(2 * sp.pi * V) / 2 + self._square(folds) / 2 + sp.Add(*slopes)
        twins = self._over_twins(lambda _, logs: log_total(logs))
        return self._over_labels(lambda z, _: z * sp.log(z)) + twins - densities

    def fisher(self) -> sp.Expr:
        """The Fisher information E Σ Z′²/Z. On a fold, VZ′/Z is the mean of v − ω over v and its twins."""

        def score(distances: list[sp.Expr], logs: list[sp.Expr]) -> sp.Expr:
            pairs = zip(shares([ZERO, *logs])[1:], distances[1:], strict=True)
            return (distances[0] + sp.Add(*(share * (d - distances[0]) for share, d in pairs))) ** 2

        alone = self._square([fold for fold in self.channel.folds if not fold.twins])
        return (self._over_labels(lambda z, slope: slope**2 / z) + alone) / V + self._over_twins(score) / V**2

    def moment(self, n: int, omega: sp.Expr) -> sp.Expr:
        """E yⁿ given ω."""
        total = sp.Add(*(y**n * z for y, z in self.weights(omega).items()))
        for low, high, f in (piece for piece in self.channel.pieces if piece.f.has(x)):
            ends = standardised((low, high), omega, sp.sqrt(V))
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
        """The error at q = 0, where ω = b and V = T."""
        if has_labels:
            return sp.Min(*self.weights(self.b).values()).subs(V, T)
        return (self.moment(2, self.b) - self.moment(1, self.b) ** 2).subs(V, T)
