"""Generalised approximate message passing on real data, with the denoisers of the theory's own Z and ψ."""

import functools

import numpy as np
import sympy as sp

from ..numerics.arithmetic import Arithmetic, Array, float64
from ..numerics.brackets import bisected
from ..numerics.lambdify import Compiled, compiled
from ..numerics.normal import means
from ..symbolic.symbols import V, r, x
from ..theories.parts.likelihood import Labels
from ..theories.parts.priors import Component, Prior, moments

GAUSSIAN = Prior((Component(sp.S.One, sp.S.Zero, sp.S.One),))
DAMPING, STEPS = 0.7, 400
SETTLED = 1e-7  # the iteration ends at a variance this small beside T, or a squared step this small beside V


def _is_left(f: Compiled, y: Array, ar: Arithmetic, at: Array) -> Array:
    """Whether a monotone function, which `f` gives with its slope, reaches y to the right of `at`."""
    value, slope = f(ar, at)
    return (value - y) * slope < 0


class MessagePassing:
    """Estimates the weights of y = f(b + √`scale` θ·x + √`noise` ξ). It is made under sympy's lock."""

    def __init__(self, labels: Labels, prior: Prior, has_labels: bool, scale: float, noise: float) -> None:
        self._b, self._scale, self._noise = float(labels.b), scale, noise
        self._mean, self._power = float(prior.mean), float(prior.power)
        self._posterior = compiled((x, r), moments([c.posterior(x, r) for c in prior.components]))
        weights = labels.weights(x)
        self._values = np.array(list(weights), float)
        self._scores = compiled((x, V), tuple(sp.log(z).diff(x) for z in weights.values()))
        folds = labels.channel.folds
        self._folds = [(float(low), float(high), compiled((x,), (f, f.diff(x)))) for low, high, f, _ in folds]
        self._guess = means((weights[sp.S.One] - sp.S.Half if has_labels else labels.moment(1, x),))

    def _preimages(self, y: Array, reach: float, ar: Arithmetic) -> tuple[Array, Array]:
        """For each fold, the argument that gives y, by bisection; and its log weight, −∞ if there is none."""
        places, logs = np.zeros((2, len(self._folds), len(y)))
        for k, (low, high, f) in enumerate(self._folds):
            left, right = np.clip([low, high], self._b - reach, self._b + reach)
            places[k] = bisected(functools.partial(_is_left, f, y, ar), left, right, 60)
            value, slope = f(ar, places[k])
            logs[k] = np.where(np.isclose(value, y, 1e-9, 1e-12), -np.log(abs(slope)), -np.inf)
        return places, logs

    def _score(self, y: Array, places: Array, logs: Array, omega: Array, v: float, ar: Arithmetic) -> Array:
        """g = ∂ ln Z/∂ω of each sample. For a label with a density, Vg is the mean of its `places` − ω."""
        from scipy.special import softmax

        g, distances = 0 * y, places - omega
        if self._folds:
            g = (softmax(logs - distances**2 / (2 * v), axis=0) * distances).sum(axis=0) / v
        for label, score in zip(self._values, self._scores(ar, omega, v), strict=True):
            g = np.where(y == label, score, g)
        return np.nan_to_num(g, posinf=0, neginf=0)

    def scores(self, train: Array, test: Array, y: Array, lam: float, is_kernel: bool) -> Array:
        """The predictions on the test inputs, whose columns are independent."""
        train, test = train * np.sqrt(self._scale), test * np.sqrt(self._scale)
        squares = (train**2).mean(axis=0)
        total = squares.sum() * self._power + self._noise
        # An even channel leaves 0 a fixed point, so the start is just off it.
        theta = self._mean + 0.03 * np.sqrt(self._power) * np.sign(train[0])
        spread, smooth, g, fisher = squares.sum() * (self._power - self._mean**2), theta, 0 * y, 0.0
        with float64() as ar:
            places, logs = self._preimages(y, 12 * np.sqrt(total), ar)
            for step in range(STEPS):
                share = DAMPING if step else 1
                omega = self._b + train @ theta - spread * g  # the last term is Onsager's
                new = self._score(y, places, logs, omega, spread + self._noise, ar)
                g, fisher = g + share * (new - g), fisher + share * (np.mean(new**2) - fisher)
                smooth, precision = smooth + share * (theta - smooth), fisher * len(y) * squares
                before = theta
                theta, variance = self._posterior(ar, precision * smooth + g @ train, precision)
                spread += DAMPING * (np.sum(squares * variance) - spread)
                is_still = step > 50 and squares @ (theta - before) ** 2 < SETTLED * spread
                if is_still or spread < SETTLED * total:
                    break
            return self._guess(ar, {x: self._b + test @ theta, V: spread + self._noise})[0]
