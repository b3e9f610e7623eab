"""Drawing the real deep network and its data. Nothing here uses the Gaussian equivalent or its κ."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..errors import InputError
from ..models.activations import empirical
from ..models.activations.sigma import Sigma
from ..models.blocks.drawn import Gram, drawn, gram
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
        rows = self.samples(alpha) + TEST_SAMPLES[self._has_kernel]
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

    def _labels(self, h: Array, rng: np.random.Generator) -> Array:
        """Draw the target network, and give its labels for the inputs h."""
        target, value = self.target, self.value
        for layer, width in zip(target.layers, self.target_widths, strict=True):
            h = drawn(layer.block, h, max(1, round(width * self.dim)), value, rng)
        output = h @ self._weights(h.shape[1], rng) * math.sqrt(value(target.readout_variance) / h.shape[1])
        if self.offset is not None:
            output += self.offset - (output.mean() if target.constants[offset] != 0 else 0)
        output += rng.normal(0, math.sqrt(value(target.noise)), len(h))
        with LOCK:
            f, flip = Sigma(self.channel.formula), value(self.channel.flip)
        y = empirical.apply(f, output)
        return np.where(rng.random(len(y)) < flip, -y, y) if flip else y

    def _features(self, h: Array, count: int, rng: np.random.Generator) -> tuple[Array, bool]:
        """The student's features over √p, or their kernel with the first `count` samples; and `is_kernel`."""
        student, wide = self.student, None
        count = count if student.is_wide else len(h)  # a finite layer needs the whole kernel before it
        widths = [sp.oo] * len(student.network) if student.has_blocks else [e.gamma for e in student.layers]
        for layer, gamma in zip(student.network, widths, strict=True):
            if gamma.is_infinite:
                wide = wide or Gram(h @ h[:count].T / h.shape[1], (h * h).mean(axis=1), h.mean(axis=1))
                wide = gram(layer.block, wide, self.value)
                continue
            if wide:
                values, basis = np.linalg.eigh(wide.overlaps)
                h, wide = basis * np.sqrt(values.clip(0) * len(values)), None
            h = drawn(layer.block, h, max(1, round(self.value(gamma) * self.dim)), self.value, rng)
        if not wide:
            return h / math.sqrt(h.shape[1]), False
        if not student.has_blocks:
            return wide.overlaps, True
        means = wide.overlaps.mean(axis=1)  # centring the features takes off the kernel's constant term
        return wide.overlaps - means[:, None] - means[:count] + means[:count].mean(), True

    def errors(self, alphas: Sequence[float], lams: Sequence[float], rng: np.random.Generator) -> list[float]:
        """The test error at each α on one network. Each α trains on the first n of one set of samples."""
        measure, count = self.student.measure, self.samples(max(alphas))
        # The weights are isotropic, so Σ may as well be diagonal.
        scales = np.sqrt(measure.sample(self.dim, rng, self.value))
        inputs = rng.standard_normal((count + TEST_SAMPLES[self._has_kernel], self.dim)) * scales
        y = self._labels(inputs, rng)
        h, is_kernel = self._features(inputs, count, rng)
        if not (np.isfinite(y).all() and np.isfinite(h).all()):
            raise InputError("The network overflows float64, so it cannot be simulated. Lower the variances.")
        errors = []
        for n, lam in zip(map(self.samples, alphas), lams, strict=True):
            train, test = (h[:n, :n], h[count:, :n]) if is_kernel else (h[:n], h[count:])
            scores = self.trainer.scores(train, test, y[:n], lam, is_kernel)
            wrong = (scores - y[count:]) ** 2 if self.is_regression else (1 - np.sign(scores) * y[count:]) / 2
            errors.append(float(wrong.mean()))
        return errors
