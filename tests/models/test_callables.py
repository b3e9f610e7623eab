"""Activations that are given as Python callables, or pasted from code."""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy import special
from support import assert_close, kappas, problem

import drn_symbolic as drn

SLOPE = sp.Symbol("a")


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (np.tanh, "tanh"),
        (special.expit, "sigmoid"),
        (abs, "abs"),
        (sp.erf, "erf"),
        (lambda x: x * special.expit(1.702 * x), "x*sigmoid(1.702*x)"),
        (lambda x: np.where(x > 0, x, 0.1 * np.expm1(x)), "elu(x, 0.1)"),
        (lambda x: np.maximum(0, x) ** 2, "relu2"),
        (lambda x: np.clip(x, -np.inf, 1) - x.clip(0), "min(x, 1) - relu(x)"),
        (lambda x: x * ((x > -1) & ~(x > 2)).astype(float), "x*(-1 < x <= 2)"),
        (lambda x: np.float64(3) - -x / (1 + x**2) * 2 ** np.sin(x), "3 + x*2^sin(x)/(1 + x^2)"),
        (lambda x: 0.5 * x * (1 + special.erf(x / np.sqrt(2))), "gelu"),
        (lambda x: 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))), "gelu_tanh"),
        (lambda x: np.logaddexp(0, x) - math.log(2), "softplus(x) - log(2)"),
        (lambda x: sp.sin(np.pi * x), "sin(pi*x)"),
        (lambda x: np.e * sp.Max(x, 1 / 3), "e*max(x, 1/3)"),
        (sp.sin(np.pi * sp.Symbol("t")), "sin(pi*x)"),
        ("x.sigmoid()*x", "silu"),
        ("-(2*x).clamp(min=0).sqrt()**3", "-relu(2*x)^(3/2)"),
        ("lambda x: x*np.tanh(x)", "x*tanh(x)"),
        ("lambda t: 2t*t.tanh()", "2*x*tanh(x)"),
        ("lambda e: 1e-3*e + e²", "x/1000 + x^2"),
    ],
)
def test_a_callable_has_the_coefficients_of_its_formula(function, text):
    for ours, typed in zip(kappas(function), kappas(text), strict=True):
        assert_close(ours, typed)


def test_a_traced_activation_is_stored_as_text():
    ours = problem(activation=np.tanh, method="ridge", student=lambda x: np.maximum(x, 0))
    assert drn.Problem.from_inputs(ours.inputs) == ours and ours.inputs["activation"] == "np.tanh(x)"


def test_a_callable_may_have_a_free_symbol():
    assert str(drn.Activation(lambda x: SLOPE * x).coefficients().kappa1) == "a"


def drifting(counter=itertools.count(1)):  # noqa: B008
    return lambda x: next(counter) * x


def overwriting(x):
    y = x
    y *= 2
    return x + y


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x / np.mean(x**2) ** 0.5, "np.mean"),
        (lambda x: sp.tanh(x) / np.mean(x**2) ** 0.5, "np.mean"),
        (lambda x: x - x.max(), "max"),
        (lambda x: x / x.std(), "x.std"),
        (lambda x: np.exp(x) / np.sum(np.exp(x)), "np.sum"),
        (np.cumsum, "np.cumsum"),
        (lambda x: x / np.linalg.norm(x), "np.linalg.norm"),
        (lambda x: x / np.mean(np.asarray(x) ** 2) ** 0.5, "one unit"),
        (lambda x: x * np.array([1, 2]), "array of 2"),
        (lambda x: x if isinstance(x, np.ndarray) else x**3, "on an array"),
        (lambda x: (x > 0) + (x > 1), "on an array"),
        (lambda x: x.astype(int), "on an array"),
        (overwriting, "on an array"),
        (drifting(), "fixed function"),
        (lambda x: np.exp(0.3) * np.tanh(x), "1.3498588075760032"),
        (lambda x: max(x, 0), "np.maximum"),
        (math.tanh, "math.tanh"),
        (lambda x: 1.0, "returns float"),
        ("x.mean()", "torch.mean"),
        ("lambda t: t*x", "also holds x"),
    ],
)
def test_what_is_no_function_of_one_unit_is_refused(function, words):
    with pytest.raises(drn.InputError, match=words):
        drn.Activation(function)


def test_pytorch():
    torch = pytest.importorskip("torch", reason="PyTorch is optional")
    nn, F = torch.nn, torch.nn.functional
    names = "ReLU ReLU6 SELU SiLU Mish Hardsigmoid Hardswish Identity Tanh Sigmoid LogSigmoid Softsign GELU"
    names += " Tanhshrink LeakyReLU ELU CELU Hardtanh Hardshrink Softshrink"
    pairs = [(getattr(nn, name)(), name) for name in names.split()]
    pairs += [
        (nn.GELU("tanh"), "gelu_tanh"),
        (nn.PReLU(init=0.1), "leaky_relu(x, 0.1)"),
        (nn.Softplus(), "F.softplus(x, threshold=20)"),
        (nn.Threshold(0.1, 2), "x if x > 0.1 else 2"),
        (nn.Sequential(nn.ReLU(inplace=True), nn.Tanh()), "tanh(relu(x))"),
        (torch.tanh, "tanh"),
        (F.softplus, "softplus"),
        (torch.special.erf, "erf"),
        (lambda x: x + F.relu(x, inplace=True), "2*relu(x)"),
        (lambda x: torch.tensor(2.0) * x.sigmoid() - torch.where(x > 0, x, 0.0), "2*sigmoid(x) - relu(x)"),
    ]
    for function, text in pairs:
        for ours, typed in zip(kappas(function, digits=15), kappas(text, digits=15), strict=True):
            assert_close(ours, typed, 14)
    for layer in (nn.Softmax(0), nn.LayerNorm(200), nn.GLU(), nn.RReLU(), nn.Dropout(), nn.PReLU(3), nn.GELU):
        with pytest.raises(drn.InputError):
            drn.Activation(layer)
