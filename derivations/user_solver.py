"""A float64 solver as a user would write it, checked by the pytest helper; and the same with one slip."""

import functools
import math
from collections.abc import Callable

from scipy import integrate, stats

import drn_symbolic as drn
from drn_symbolic.testing import assert_matches


def gaussian_mean(f: Callable[[float], float], r: float) -> float:
    return integrate.quad(lambda z: f(z * math.sqrt(r)) * stats.norm.pdf(z), -12, 12, epsabs=1e-13)[0]


def bayes_error(alpha: float, layers: int = 2, noise: float = 0.1, factor: float = 1.0) -> float:
    """Regression on tanh(2x), for Σ = I. The slip is `factor` = ½, as misprinted in the talk's slides."""
    r, gain = 1.0, 1.0
    for _ in range(layers):
        gain *= (gaussian_mean(lambda z: z * math.tanh(2 * z), r) / r) ** 2
        r = gaussian_mean(lambda z: math.tanh(2 * z) ** 2, r)
    q = 0.0
    for _ in range(300):
        q_hat = alpha * gain / (r + noise - gain * q)
        q = factor * q_hat / (1 + q_hat)
    return r + noise - gain * q


def checked() -> str:
    problem = drn.Problem(drn.Network("tanh(2*x)", layers=2, noise="0.1"))
    assert_matches(bayes_error, problem, alphas=[0.5, 1, 2], rtol=1e-10)
    slipped = functools.partial(bayes_error, factor=0.5)
    try:
        # Rounded, so that the report is the same on every machine.
        assert_matches(lambda alpha: round(slipped(alpha), 9), problem, alphas=[0.5, 1, 2], rtol=1e-8)
    except AssertionError as report:
        return f"The solver passes at rtol = 1e-10. With the slip, pytest shows:\n{report}\n"
    raise AssertionError("the slip was not caught")


OUTPUTS = {"user_solver.txt": checked}
