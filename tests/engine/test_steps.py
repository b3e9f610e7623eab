"""Each line of `equations --steps` equals the one before, in plain numpy at arbitrary order parameters."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import ndtr
from support import SHAPES, envelope, problem

from drn_symbolic.api.described import spec_of
from drn_symbolic.symbolic.functions import plain
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.symbols import u, xi

AT = {"q": 0.6, "m": 0.3, "V": 0.8, "q_hat": 1.1, "m_hat": 0.9, "V_hat": 0.7, "c_0": 0.2}
AT |= {"alpha": 1.7, "lambda": 0.4, "rho": 0.5, "T": 0.9, "K": 0.4, "D": 1.25, "m_1": 1, "b_0": 0.3}
H = 1e-3
LABELS = {"task": "classification"}
LEARNERS = {
    "bayes": {},
    "bayes with an offset": LABELS | {"offset": 1},
    "ridge": LABELS | {"method": "ridge"},
    "logistic": LABELS | {"loss": "logistic"},
    "hinge with an intercept": LABELS | {"loss": "hinge", "offset": 1, "intercept": True},
    "pinball": {"loss": "pinball(0.8)"},
}


def functions(shape):
    """The transforms of the identity, and the envelope by direct minimisation and differences."""

    def tilt(omega, v, i):
        along = (H * (i == 1), H * (i == 2))
        above, below = (envelope(shape, omega + k * along[0], v + k * along[1]) for k in (1, -1))
        return (above - below) / (2 * H)

    def force(omega, v, n):
        return -tilt(omega, v, 1) if n == 0 else (force(omega + H, v, 0) - force(omega - H, v, 0)) / (2 * H)

    def transform(n, s):
        return (-1) ** n / (1 + s) ** (n + 1)

    known = {"Envelope": lambda *at: envelope(shape, *at), "Tilt": tilt, "Force": force, "Phi": ndtr}
    known |= {"phi": lambda t: np.exp(-t * t / 2) / np.sqrt(2 * np.pi), "A": transform, "B": transform}
    known |= {"Sigmoid": lambda t: 1 / (1 + np.exp(-t)), "Softplus": lambda t: np.logaddexp(0, t)}
    return known | {"LogDet": lambda _, s: np.log1p(1 / s)}


def value(e, system, at, known):
    numbers = {v: at[v.name] for v in sp.Tuple(e, *system.definitions.values()).free_symbols if v.name in at}
    numbers |= {name: f.xreplace(numbers) for name, f in system.definitions.items()}

    def mean(f, low, high, chart=None):
        low, high = np.clip([float(low), float(high)], -7 - 3 * bool(chart), 7 + 3 * bool(chart))
        nodes = np.linspace(low, high, 12001)
        weighted = f * sp.exp(-(xi**2) / 2) / sp.sqrt(2 * sp.pi)
        if chart is not None:
            weighted = weighted.xreplace({xi: chart}) * plain(chart).diff(u)
        return np.trapezoid(sp.lambdify(xi if chart is None else u, weighted, [known, "numpy"])(nodes), nodes)

    return float(sp.lambdify((), e.xreplace(numbers).replace(Mean, mean), [known, "numpy"])())


@pytest.mark.parametrize("name", LEARNERS)
def test_each_line_equals_the_one_before(name):
    system = spec_of(problem(**LEARNERS[name])).models[0].system
    known = functions(SHAPES.get(LEARNERS[name].get("loss")))
    assert [chain.variable for chain in system.chains] == list(system.symbols)
    for variable, steps, (left, right, _) in system.chains:
        moved = (AT | {variable.name: AT[variable.name] + h} for h in (H, -H))
        above, below = (value(system.statement.potential.right, system, at, known) for at in moved)
        slope = (above - below) / (2 * H)
        for rule, e in steps:
            assert value(e, system, AT, known) == pytest.approx(slope, rel=2e-3), (variable, rule)
        gap = value(left - right, system, AT, known)
        assert min(abs(abs(gap / slope) - k) for k in (1, 2, 1 / AT["alpha"])) < 5e-3, variable


def test_the_rules_are_named_in_order(cli):
    flags = ("equations", "--general", "--loss", "logistic", "--task", "classification", "--steps")
    rules = [step["rule"] for step in cli(*flags, "--format", "json").json["steps"] if step["of"] == "q"]
    assert rules[:3] == ["differentiation", "the envelope rule", "Stein's lemma"]
    assert "By Stein's lemma" in cli(*flags).out
