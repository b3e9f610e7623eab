"""What several test files share."""

import re
import shutil
import subprocess
from pathlib import Path

import mpmath
import numpy as np
import pytest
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
    return list(drn.Activation(activation, param).coefficients(variance, digits=digits).values.values())[:3]


def normal_mean(mp, f, variance=1, kinks=(0,)):
    """E f(z) for z ~ N(0, variance), by mpmath's own quadrature."""
    scale = mp.sqrt(variance)
    edges = sorted({*map(mp.mpf, kinks), *(scale * k for k in (-40, -8, -3, 3, 8, 40))})
    return mp.quad(lambda z: f(z) * mp.npdf(z, 0, scale), edges)


needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="pdflatex is not installed (on Debian: texlive-latex-recommended)"
)


def assert_compiles(name):
    """With no overfull box, and no label that is doubled or unknown."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout[-1500:]
    assert not re.findall(r"Overfull.*|.*multiply.defined.*|.*undefined ref.*", log.stdout)


def exported(ours, backend="numpy"):
    module = {}
    exec(ours.equations(20).python(backend), module)
    return module["solve"]


# Each loss in numpy, as a function of z − y or of yz.
SHAPES = {
    "square": lambda u: u**2 / 2,
    "absolute": abs,
    "huber(1/2)": lambda u: np.where(abs(u) < 0.5, u**2 / 2, (abs(u) - 0.25) / 2),
    "logcosh": lambda u: np.log(np.cosh(u)),
    "pinball(0.8)": lambda u: np.maximum(-0.8 * u, 0.2 * u),
    "epsilon_insensitive(0.3)": lambda u: np.maximum(abs(u) - 0.3, 0),
    "logistic": lambda u: np.logaddexp(0, -u),
    "hinge": lambda u: np.maximum(0, 1 - u),
    "squared_hinge": lambda u: np.maximum(0, 1 - u) ** 2,
    "exponential": lambda u: np.exp(-u),
}


def envelope(shape, omega, v):
    """min over u of (u − ω)²/2V + ℓ(u), by ternary search."""
    low, high = omega - 30, omega + 30
    for _ in range(70):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        at_left, at_right = ((u - omega) ** 2 / (2 * v) + shape(u) for u in (left, right))
        low, high = np.where(at_left < at_right, low, left), np.where(at_left < at_right, right, high)
    return (low - omega) ** 2 / (2 * v) + shape(low)
