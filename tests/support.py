"""What several test files share."""

from pathlib import Path

import mpmath
import sympy as sp

import drn_symbolic as drn

ROOT = Path(__file__).parent.parent
DEPTH3 = {"activation": "tanh(2*x)", "layers": 2}
DEPTH3_FLAGS = ("-a", "tanh(2*x)", "--layers", "2")
RIDGE, LOGISTIC = {"method": "ridge"}, {"method": "logistic", "task": "classification"}
METHODS = [(method, task) for method in ("bayes", "ridge") for task in ("regression", "classification")]
METHODS += [("logistic", "classification")]
NAMED_LOSSES = dict.fromkeys(
    ("square", "absolute", "huber(1/2)", "logcosh", "pinball(0.8)", "epsilon_insensitive(0.3)"), "regression"
) | dict.fromkeys(("logistic", "hinge", "squared_hinge", "exponential"), "classification")
RHO, EPS = "0.4090945176105272348175715141434217", "0.1525061195831021899722338332538117"

_wide = mpmath.mp.clone()
_wide.dps = 400


def _number(value):
    return _wide.mpf(str(sp.N(value, 400)) if isinstance(value, sp.Basic) else value)


def assert_close(value, expected, digits=29):
    """Relative agreement. An expected 0 or ∞ must be exact."""
    value, expected = _number(value), _number(expected)
    if value != expected:
        assert abs(value - expected) < abs(expected) * _wide.mpf(10) ** -digits, f"{value} is not {expected}"


def problem(**inputs):
    """A problem from the keys of a model file; the paper's depth 3 unless a target is named."""
    return drn.Problem.from_inputs(inputs if {"activation", "layers"} & set(inputs) else DEPTH3 | inputs)


def kappas(activation, variance=1, digits=30, **param):
    return list(drn.Activation(activation, param).coefficients(variance, digits=digits).values.values())


def normal_mean(mp, f, variance=1, kinks=(0,)):
    """E f(z) for z ~ N(0, variance), by mpmath's own quadrature."""
    scale = mp.sqrt(variance)
    edges = sorted({*map(mp.mpf, kinks), *(scale * k for k in (-40, -8, -3, 3, 8, 40))})
    return mp.quad(lambda z: f(z) * mp.npdf(z, 0, scale), edges)
