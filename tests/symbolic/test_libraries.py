"""A prefix says whose definition is meant: it is honoured or refused, and no argument is dropped."""

import math

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_close, kappas

import drn_symbolic as drn
from drn_symbolic import x
from drn_symbolic.models.activations.catalogue import VOCABULARY
from drn_symbolic.numerics.arithmetic import precision
from drn_symbolic.numerics.lambdify import Compiled
from drn_symbolic.symbolic.parsing.expressions import parse
from drn_symbolic.symbolic.parsing.libraries import LIBRARIES, Refused
from drn_symbolic.symbolic.parsing.parameters import Parameters

POINTS = [-2.5, -1.5, -1.0, -0.5, -0.375, 0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.625]


def ours(formula, points=POINTS):
    function = Compiled(
        [x], [Parameters().function(formula, VOCABULARY) if isinstance(formula, str) else formula]
    )
    with precision(200) as ar:
        return [float(function(ar, ar.number(point))[0]) for point in points]


def calls(templates, inner):
    return st.builds(str.format, st.sampled_from(templates.split("; ")), inner, inner)


# Floats hold these values exactly, so numpy is right even on a jump. Smooth functions come outside them.
exact = st.recursive(
    st.sampled_from(["x", "x", "-x", "(x/2)", "(3*x)", "0", "1", "0.5", "-1.5"]),
    lambda inner: calls(
        "({} + {}); ({} - {}); ({} * {}); ({} % 1.5); ({} % -2); ({} // 0.75); (-{} // 3); np.floor({}); "
        "np.ceil({}); np.round({}); np.rint({}); np.trunc({}); np.fmod({}, 1.5); np.remainder({}, -3); "
        "np.sign({}); np.abs({}); np.square({}); np.heaviside({}, {}); np.maximum({}, {}); "
        "np.minimum({}, {}); np.clip({}, -1.5, 0.5); np.clip({}, None, {}); np.clip({}, -np.inf, 1); "
        "np.clip({}, a_min=0, a_max=None); np.where({} >= {}, x, 2); np.where({} == 0, {}, 1); "
        "np.where((x > -1) & ~({} > {}), 1, x)",
        inner,
    ),
    max_leaves=5,
)
smooth = calls(
    "{}; {} * np.tanh({}); np.sinc({}) + np.e; np.logaddexp({}, {}); np.cbrt({}); np.hypot({}, {}); "
    "np.log1p(np.exp({})); np.arctan({}) / np.pi; np.exp2({}) - np.euler_gamma; np.sin({})**2",
    exact,
)


@settings(max_examples=150)
@given(smooth)
def test_random_formulas_agree_with_numpy(text):
    expected = eval(text, {"np": np, "x": np.array(POINTS)}) + np.zeros(len(POINTS))
    assert ours(text) == pytest.approx(expected, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("module", [np, scipy.special, math, sp, mpmath], ids=lambda module: module.__name__)
def test_the_table_agrees_with_the_installed_libraries(module):
    compared = 0
    for entry, meaning in LIBRARIES[module.__name__].items():
        names, bracket, signature = entry.removesuffix(")").partition("(")
        count = sum(part not in ("/", "*") for part in signature.split(", "))
        if isinstance(meaning, Refused) or count > 2 or "*" in signature or "decimals" in signature:
            continue
        for name in (n for n in names.split() if hasattr(module, n) and not n.startswith("logical")):
            for point in (-2.5, 0.375, 1.5):
                arguments = f"({', '.join(['x', '0.75'][:count])})" if bracket else ""
                try:
                    with np.errstate(all="ignore"):
                        expected = float(eval(name + arguments, vars(module) | {"x": point}))
                except (TypeError, ValueError):  # not real here, or a condition
                    continue
                if math.isfinite(expected):
                    text = f"{module.__name__}.{name}{arguments}"
                    assert ours(text, [point]) == pytest.approx([expected], rel=1e-12, abs=0), text
                    compared += 1
    assert compared > 40


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("jax.nn.gelu(x)", "gelu_tanh(x)"),
        ("jax.nn.gelu(x, approximate=False)", "gelu(x)"),
        ("keras.ops.gelu(x)", "gelu_tanh(x)"),
        ("tf.keras.activations.gelu(x)", "gelu(x)"),
        ("tf.nn.gelu(x, approximate=True)", "gelu_tanh(x)"),
        ("F.gelu(x, approximate='tanh')", "gelu_tanh(x)"),
        ('torch.nn.GELU(approximate="tanh")', "gelu_tanh(x)"),
        ("tf.nn.leaky_relu", "max(x, x/5)"),
        ("keras.activations.leaky_relu(x)", "max(x, x/5)"),
        ("keras.layers.LeakyReLU()(x)", "max(x, 0.3*x)"),
        ("jax.nn.leaky_relu(x)", "max(x, x/100)"),
        ("nn.LeakyReLU(0.1, inplace=True)", "max(x, x/10)"),
        ("x*nn.ReLU()(x - 1)", "x*max(x - 1, 0)"),
        ("torch.nn.ReLU()", "max(x, 0)"),
        ("nn.relu(x)", "max(x, 0)"),
        ("keras.activations.relu(x, 0.5, 2, 1)", "min(x, 2) if x > 1 else (x - 1)/2"),
        ("tf.keras.activations.relu(x, alpha=0.5)", "max(x, x/2)"),
        ("tf.nn.silu(x, beta=2)", "x*sigmoid(2*x)"),
        ("F.softplus(x, 2, threshold=3)", "x if x > 1.5 else log(1 + exp(2*x))/2"),
        ("jax.lax.clamp(-1, x, 2)", "clip(x, -1, 2)"),
        ("jax.lax.round(x)", "floor(x + 1/2) if x > 0 else ceil(x - 1/2)"),
        ("torch.frac(x)", "x - trunc(x)"),
        ("torch.div(x, 0.75, rounding_mode='floor')", "x // 0.75"),
        ("torch.max(x, x/4)", "max(x, x/4)"),
        ("np.round(x/4, 1)", "round(2.5*x)/10"),
        ("x + sin²(x)", "x + sin(x)**2"),
        ("np.cos^2(2*x)", "cos(2*x)**2"),
        (sp.sinc(x) + sp.GoldenRatio, "np.sinc(x/pi) + (1 + sqrt(5))/2"),
    ],
)
def test_each_library_has_its_own_definition(text, meaning):
    assert ours(drn.Activation(text).expression) == pytest.approx(ours(meaning), rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("text", "kappa0"),
    [
        ("np.heaviside(np.floor(x), 0)", "0.1586552539314570514147674543679621"),
        ("jax.nn.gelu(x)", "0.2820385880787887117476440952488691"),
        ("np.logaddexp(0, x)", "0.8060591833474397845282288315039462"),
        ("np.sinc(x)", "0.3982719311703429154164005419292473"),
        ("sympy.E**(x/2)", sp.exp(sp.Rational(1, 8))),
        ("x + np.euler_gamma*math.tau", 2 * sp.pi * sp.EulerGamma),
    ],
)
def test_pasted_formulas_have_their_digits(text, kappa0):
    assert_close(kappas(text)[0], kappa0)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("tf.keras.activations.hard_sigmoid(x)", r"x/5 \+ 1/2.* version 2 but .*x \+ 3.* version 3"),
        ("nn.gelu(x)", "jax.nn but"),
        ("sinc(x)", "np.sinc or sympy.sinc"),
        ("np.max(x, 0)", "axis"),
        ("torch.max(x, 0)", "axis"),
        ("np.maximum(x, 0, 1)", "too many"),
        ("np.log(1 + x**2, 2)", "too many"),
        ("np.tanh(x, dtype='float16')", "dtype"),
        ("tf.nn.elu(x, 0.5)", "name"),
        ("F.relu(x, 0.2)", "inplace"),
        ("F.relu(x, inplace=True) + x", "overwrites"),
        ("F.gelu(x, approximate=True)", "'tanh'"),
        ("jax.nn.gelu(x, approximate='none')", "True or False"),
        ("clip(x, min=0, min=1)", "twice"),
        ("x*nn.ELU(0.5)", "class"),
        ("x*np.golden", "golden"),
        ("np.tnah(x)", "tanh"),
        ("self.beta*x", "self.beta"),
        ("x + None", "None"),
        ("sin('x')", "not 'x'"),
        ("x*np.inf", "undefined"),
        ("x + sin(ax)^2/a", r"a\*x"),
        ("a*x + b + ab", r"a\*b"),
        ("x + sinx", r"sin\(x\)"),
        ("sin^-1(x)", "ambiguous"),
        ("x % 2x", "ambiguous"),
        (x + sp.I, "sympy.I"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(text, says):
    with pytest.raises(drn.InputError, match=says):
        drn.Activation(text)


def test_a_name_with_a_value_is_no_product():
    assert drn.Activation("ax*x", {"ax": 3}).expression == 3 * x


def test_a_vocabulary_does_not_change_a_librarys_function():
    assert parse("np.square(x) + square(x)", lambda _: x, {"square": lambda v: v}) == x**2 + x


def test_a_note_says_that_softplus_is_the_smooth_one(cli):
    for text in ("F.softplus(x)", "nn.Softplus(2)"):
        assert "20" in cli("coeffs", text, "--format", "json").json["notes"][0]
    assert "smooth" in cli("coeffs", "F.softplus(x)").out
    assert "smooth" in cli("coeffs", "F.softplus(x, b)", "--param", "b=1,2", "--digits", 3).out
    for text in ("softplus", "F.softplus(x, threshold=20)"):
        assert drn.Activation(text).coefficients(None).notes == ()
