"""The product beside the baselines. A ratio is reported only if the two agree."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib  # noqa: F401  (imports are not timed)
import mpmath
import numpy as np
import sympy as sp

import drn_symbolic as drn

from . import baselines
from .timing import median, timed

GLASS = Path(__file__).parents[1] / "derivations/theories/sherrington_kirkpatrick.toml"
ALPHAS = np.linspace(0.035, 7, 200)
INTEGRABLE = (
    "identity relu leaky_relu relu6 hardtanh hardsigmoid hardswish hardshrink softshrink "
    "sign step abs square relu2 sin cos exp"
)
Activation, Network, Problem = drn.Activation, drn.Network, drn.Problem


@dataclass(frozen=True)
class Race:
    """`generate` runs the product on another input first, so that its formulas are lambdified."""

    name: str
    product: Callable[[], Any]
    baseline: Callable[[], Any]
    tolerance: Any
    generate: Callable[[], Any] | None = None
    is_slow: bool = False  # its baseline takes a minute, so it has one round, and the quick form none
    stride: int = 1  # the baseline computes only every so many of the product's values
    settle: Callable[[Any], Any] = lambda result: result  # turns a result into numbers, untimed

    def row(self, is_quick: bool) -> list[str]:
        # In turns, so that a change in the machine's load meets both sides.
        rounds = [
            (timed(self.product, self.generate), timed(self.baseline, runs=1))
            for _ in range(1 if is_quick or self.is_slow else 3)
        ]
        ours, theirs = map(median, zip(*rounds, strict=True))
        with mpmath.workdps(400):
            pairs = zip(self.settle(ours.result)[:: self.stride], self.settle(theirs.result), strict=True)
            if (gap := max(abs(a - b) for a, b in pairs)) > mpmath.mpf(self.tolerance):
                raise RuntimeError(f"{self.name}: the results differ by {float(gap):.1e}")
        ratio = theirs.seconds * self.stride / ours.seconds
        times = (f"{1000 * seconds:,.1f}" for seconds in (theirs.seconds * self.stride, ours.seconds))
        generating = f"{1000 * ours.preparation:,.0f}" if self.generate else ""
        return [self.name, *times, f"{ratio:,.{0 if ratio > 10 else 2}f}×", generating]


def _kappas(name: str, digits: int, variance: int = 1) -> list[Any]:
    return list(Activation(name).coefficients(variance, digits=digits).values.values())[:3]


def _classifier(rho: Any, eps: Any, **learner: Any) -> drn.Problem:
    return Problem(Network(layers=0, readout_variance=rho, noise=eps), "classification", **learner)


def _constants() -> list[str]:
    """ρ and ε_r of the paper's depth 3."""
    with mpmath.workdps(110):
        return [str(value) for value in Network("tanh(2*x)", layers=2).shallow_equivalent(110).values()][:2]


def _moments(name: str) -> list[sp.Expr]:
    k = Activation(name).coefficients(None)
    return [k.kappa0, drn.r * k.kappa1, k.kappa0**2 + drn.r * k.kappa1**2 + k.kappa_star**2]


def races() -> Iterator[Race]:
    """The rows of the table."""
    call = functools.partial
    for digits in (100, 300):
        for name in baselines.SIGMAS:
            ours, theirs = call(_kappas, name, digits), call(baselines.kappas, name, digits)
            title, warm = f"κ of `{name}`, {digits} digits", call(_kappas, name, 5, 2)
            yield Race(title, ours, theirs, f"1e{3 - digits}", warm, is_slow=digits > 100)

    rho, eps = timed(_constants, runs=1).result
    floats, logistic = (float(rho), float(eps)), {"method": "logistic", "lam": "0.1"}

    def error(digits: int, **learner: Any) -> list[Any]:
        return [_classifier(rho[: digits + 2], eps[: digits + 2], **learner).solve(2, digits).error]

    def generate(**learner: Any) -> None:
        _classifier(2, 3, **learner).solve(1, 5)

    def generate_curve(**learner: Any) -> None:
        _classifier(2, 3, **learner).curve([1])

    for digits in (30, 100):
        yield Race(
            f"Bayes classification, {digits} digits",
            call(error, digits),
            lambda digits=digits: [baselines.bayes(rho, eps, 2, digits)],  # type: ignore[misc]
            f"1e{2 - digits}",
            generate,
        )
    yield Race(
        "the same, beside one float64 point",
        call(error, 100),
        lambda: [baselines.bayes_error(*floats, 2)],
        "1e-11",
        generate,
    )
    start = baselines.logistic_state(*floats, 2, 0.1)
    yield Race(
        "logistic, 30 digits",
        call(error, 30, **logistic),
        lambda: [baselines.logistic(rho, eps, 2, "0.1", start, 30)],
        "1e-28",
        call(generate, **logistic),
    )
    hinge = {"loss": "hinge", "lam": "0.1"}
    order = timed(lambda: _classifier(*floats, **hinge).curve([2]).order_parameters, runs=1).result
    yield Race(
        "hinge, 30 digits",
        call(error, 30, **hinge),
        lambda: [baselines.hinge(rho, eps, 2, "0.1", [order[name][0] for name in "qmV"], 30)],
        "1e-28",
        call(generate, **hinge),
    )
    glass = functools.cache(lambda: drn.Theory.from_file(GLASS))
    yield Race(
        "Sherrington–Kirkpatrick, 30 digits",
        lambda: [glass().solve({"beta": 2, "h": "0.5"}).points[0].unknowns["q"]],
        lambda: [baselines.spin_glass(2, "0.5", 30)],
        "1e-28",
        lambda: glass().solve({"beta": 3, "h": 1}, 5),
    )
    yield Race(
        "`curve`, Bayes classification",
        lambda: _classifier(*floats).curve(ALPHAS).error,
        lambda: [baselines.bayes_error(*floats, alpha) for alpha in ALPHAS],
        "1e-11",
        generate_curve,
    )
    yield Race(
        "`curve`, logistic",
        lambda: _classifier(*floats, **logistic).curve(ALPHAS).error,
        lambda: [baselines.logistic_error(*floats, alpha, 0.1) for alpha in ALPHAS[::20]],
        "1e-9",
        call(generate_curve, **logistic),
        stride=20,
    )
    names = INTEGRABLE.split()
    sigmas = timed(lambda: [Activation(name).expression for name in names], runs=1).result
    yield Race(
        "closed forms of 17 activations",
        lambda: [e for name in names for e in _moments(name)],
        lambda: [e for sigma in sigmas for e in baselines.closed_forms(sigma, drn.x, drn.r)],
        "1e-25",
        is_slow=True,
        settle=lambda formulas: [sp.re(e.evalf(40, subs={drn.r: sp.Rational(7, 10)})) for e in formulas],
    )


HEADER = ["work", "baseline, ms", "product, ms", "ratio", "generating, ms"]
