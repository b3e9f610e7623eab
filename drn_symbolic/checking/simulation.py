"""Drawing the real deep network and its data. Nothing here uses the Gaussian equivalent or its κ."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..models.activations import empirical
from ..models.activations.sigma import Sigma
from ..models.networks.student import Student
from ..models.networks.target import Target
from ..models.spectra.measure import Value
from ..numerics.arithmetic import Array
from ..symbolic.lock import LOCK
from ..symbolic.symbols import offset
from ..theories.parts.channels import Channel
from ..theories.parts.priors import Prior
from .message_passing import MessagePassing
from .training import Trainer

TEST_SAMPLES = {False: 4000, True: 1500}  # by whether the student has a kernel


def _memory() -> float:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return 8e9


@dataclass(frozen=True)
class Experiment:
    """A target and a learner at finite size."""

    target: Target
    student: Student
    trainer: Trainer | MessagePassing
    channel: Channel
    prior: Prior
    is_regression: bool
    degree: int
    dim: int
    target_widths: tuple[float, ...]
    value: Value
    offset: float | None = None  # a constant that takes the place of the one that the target adds

    @property
    def _has_kernel(self) -> bool:
        return any(layer.gamma.is_infinite for layer in self.student.layers)

    def samples(self, alpha: float) -> int:
        """n = α dʲ/j!."""
        return round(alpha * self.dim**self.degree / math.factorial(self.degree))

    def check_size(self, alpha: float) -> None:
        """Refuse at once what cannot fit in memory."""
        rows = alpha * self.dim**self.degree / math.factorial(self.degree) + TEST_SAMPLES[self._has_kernel]
        finite = [self.value(layer.gamma) for layer in self.student.layers if layer.gamma.is_finite]
        widest = self.dim * max([1.0, *self.target_widths, *finite])
        needed = 8 * (6 * rows * widest + 4 * widest * widest + (6 * rows * rows if self._has_kernel else 0))
        if needed > 0.8 * _memory():  # the rest is for the system
            raise InputError(
                f"This simulation needs about {needed / 1e9:.3g} GB, and the machine has "
                f"{_memory() / 1e9:.3g} GB of memory. Lower --dim, --alpha or the widths."
            )

    def _weights(self, count: int, rng: np.random.Generator) -> Array:
        """The readout weights, drawn from the prior."""
        shares, means, variances = np.array([list(map(self.value, c)) for c in self.prior.components]).T
        kinds = rng.choice(len(shares), count, p=shares) if shares[1:].size else 0
        return means[kinds] + np.sqrt(variances[kinds]) * rng.standard_normal(count)

    def _labels(self, h: Array, power: float, rng: np.random.Generator) -> Array:
        """Draw the target network, and give its labels for the inputs h, whose mean square is `power`."""
        target, value = self.target, self.value
        bias = value(target.bias_variance)
        for layer, width in zip(target.layers, self.target_widths, strict=True):
            units, weight = max(1, round(width * self.dim)), value(layer.weight_variance)
            fields = h @ rng.normal(0, math.sqrt(weight / h.shape[1]), (h.shape[1], units))
            mean, variance = empirical.mean_and_variance(layer.sigma, weight * power + bias)
            h = empirical.apply(layer.sigma, fields + rng.normal(0, math.sqrt(bias), units))
            h -= mean if target.center else 0
            power = variance if target.center else variance + mean**2
            if target.normalize:
                h, power = h / math.sqrt(power), 1.0
        output = h @ self._weights(h.shape[1], rng) * math.sqrt(value(target.readout_variance) / h.shape[1])
        if self.offset is not None:
            output += self.offset - (output.mean() if target.constants[offset] != 0 else 0)
        output += rng.normal(0, math.sqrt(value(target.noise)), len(h))
        with LOCK:
            f, flip = Sigma(self.channel.formula), value(self.channel.flip)
        y = empirical.apply(f, output)
        return np.where(rng.random(len(y)) < flip, -y, y) if flip else y

    def _features(self, h: Array, power: float, count: int, rng: np.random.Generator) -> tuple[Array, bool]:
        """The student's features over √p, or their kernel with the first `count` samples; and `is_kernel`."""
        h, is_kernel = h / math.sqrt(h.shape[1]), False
        count = count if self.student.is_wide else len(h)  # a finite layer needs the whole kernel before it
        for layer in self.student.layers:
            mean, power = empirical.mean_and_variance(layer.sigma, power)
            if layer.gamma.is_infinite:
                if not is_kernel:
                    h, diagonal, is_kernel = h @ h[:count].T, (h * h).sum(axis=1), True
                h, diagonal = empirical.kernel(layer.sigma, mean, h, diagonal)
                continue
            if is_kernel:
                values, basis = np.linalg.eigh(h)
                h, is_kernel = basis * np.sqrt(values.clip(0)), False
            units = max(1, round(self.value(layer.gamma) * self.dim))
            fields = h @ rng.standard_normal((h.shape[1], units))
            h = (empirical.apply(layer.sigma, fields) - mean) / math.sqrt(units)
        return h, is_kernel

    def errors(self, alphas: Sequence[float], lams: Sequence[float], rng: np.random.Generator) -> list[float]:
        """The test error at each α on one network. Each α trains on the first n of one set of samples."""
        measure, count = self.student.measure, self.samples(max(alphas))
        with LOCK:
            power = self.value(measure.mean)
        # The weights are isotropic, so Σ may as well be diagonal.
        scales = np.sqrt(measure.sample(self.dim, rng, self.value))
        inputs = rng.standard_normal((count + TEST_SAMPLES[self._has_kernel], self.dim)) * scales
        y = self._labels(inputs, power, rng)
        h, is_kernel = self._features(inputs, power, count, rng)
        if not (np.isfinite(y).all() and np.isfinite(h).all()):
            raise InputError("The network overflows float64, so it cannot be simulated. Lower the variances.")
        errors = []
        for n, lam in zip(map(self.samples, alphas), lams, strict=True):
            train, test = (h[:n, :n], h[count:, :n]) if is_kernel else (h[:n], h[count:])
            scores = self.trainer.scores(train, test, y[:n], lam, is_kernel)
            wrong = (scores - y[count:]) ** 2 if self.is_regression else (1 - np.sign(scores) * y[count:]) / 2
            errors.append(float(wrong.mean()))
        return errors
