"""What people type."""

import contextlib

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_close, kappas

import drn_symbolic as drn
from drn_symbolic import x
from drn_symbolic.symbolic.parsing.grids import grid


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("2x", 2 * x),
        ("x^2", x**2),
        ("x²", x**2),
        ("ln(1+e^x)", sp.log(1 + sp.exp(x))),
        ("−x", -x),
        ("-x**2", -(x**2)),
        ("2^-x^2", 2 ** (-(x**2))),
        ("π x", sp.pi * x),
        ("x/√2", x / sp.sqrt(2)),
        ("|x|", sp.Abs(x)),
        ("||x| - 1|", sp.Abs(sp.Abs(x) - 1)),
        ("0.1*x + 1e-3", x / 10 + sp.Rational(1, 1000)),
        ("tanh(z)", sp.tanh(x)),
        ("Tanh(x)", sp.tanh(x)),
        ("np.tanh(x)", sp.tanh(x)),
        (sp.tanh(sp.Symbol("x")), sp.tanh(x)),
    ],
)
def test_text_reads_as_a_mathematician_reads_it(text, meaning):
    for point in (sp.Rational(-7, 5), sp.Rational(1, 3)):
        assert_close(drn.Activation(text).expression.subs(x, point), meaning.subs(x, point), 100)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(
            (text, "relu")
            for text in (
                "ReLU", "torch.relu(x)", "np.maximum(0, x)", "max(x, 0)", "x*(x > 0)", "x if x > 0 else 0",
                "np.where(x > 0, x, 0)", "(x + |x|)/2",
            )
        ),
        ("GELU", "gelu"),
        ("LeakyReLU", "leaky_relu"),
        ("swish", "silu"),
        ("x*sigmoid(1.702*x)", "x*sigmoid(851/500*x)"),
        ("Piecewise((1, x == 0), (x, True))", "identity"),
    ],
)  # fmt: skip
def test_spellings_give_the_same_digits(text, name):
    for ours, theirs in zip(kappas(text, digits=50), kappas(name, digits=50), strict=True):
        assert_close(ours, theirs, 50)


def test_equality_is_a_condition():
    assert drn.Activation("Piecewise((1, x == 0), (x, True))").expression.subs(x, 0) == 1


@pytest.mark.parametrize("name", ["beta", "gamma", "lambda", "S", "N", "r", "q", "alpha", "I", "a_b"])
def test_any_other_name_is_a_parameter(cli, name):
    text = f"erf({name}*x)"
    formula = sp.sympify(cli("coeffs", text, "--format", "json").json["kappa1"]["formula"])
    assert len(formula.free_symbols) == 2
    solved = cli("solve", "-a", text, "--param", f"{name}=3", "--alpha", 2, "--format", "json").json
    assert_close(solved["rho"], 36 / (19 * sp.pi))


def test_a_leading_minus_is_a_value(cli):
    assert cli("coeffs", "-x**2", "--digits", 3, "--format", "json").json["kappa0"]["value"] == "-1.00"
    kernel = ("-a", "erf", "--method", "ridge", "--student", "relu", "--alpha", 2, "--format", "json")
    assert cli("solve", *kernel, "--lambda", "-0.05").json["points"][0]["lambda"] == "-0.05"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("rleu(x)", "relu"),
        ("rleu", "relu"),
        ("x + 9**9**9", "limit"),
        ("1e999999999*x", "limit"),
        pytest.param("(" * 10_000 + "x" + ")" * 10_000, "limit", id="long"),
        pytest.param("(" * 100 + "x" + ")" * 100, "limit", id="deep"),
        ("1/2x", "ambiguous"),
        ("tanh(x", r"\)"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_cause(text, says):
    with pytest.raises(drn.InputError, match=says):
        drn.Activation(text)


@pytest.mark.parametrize("text", ['__import__("os")', "x.__class__", "open('made', 'w')", "[x for x in x]"])
def test_code_is_refused_and_does_not_run(cli, tmp_path, text):
    assert cli("coeffs", text).status == 2
    assert not list(tmp_path.iterdir())


WORDS = (
    "x z a e pi 0 1 2 0.5 1e3 9 + - * / ** ^ ( ) ( ) , | > < == & if else ² √ . : _ % \\ True inf "
    "relu( tanh( exp( log( sqrt( Max( abs( Piecewise( hermite( gamma( where( np."
)
soup = st.lists(st.sampled_from([*WORDS.split(), " "]), max_size=9).map("".join)
nested = st.recursive(
    st.sampled_from(["x", "a", "0", "-1", "2", "1e300", "inf", "(x > 0)", "True"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "*", "/", "**", ">", "&", ","]), inner),
        st.builds("{}({})".format, st.sampled_from(["exp", "log", "relu", "Max", "sqrt", "gamma"]), inner),
    ),
    max_leaves=5,
)


@settings(max_examples=400)
@given(st.one_of(st.text(max_size=20), soup, nested))
def test_random_text_gives_a_result_or_an_input_error(text):
    with contextlib.suppress(drn.InputError):
        expression = drn.Activation(text).expression
        assert isinstance(expression, sp.Expr) and not expression.has(sp.Float, sp.nan, sp.zoo)


def test_grids_are_exact():
    assert grid("0.1,sqrt(2)", "--alpha") == [sp.Rational(1, 10), sp.sqrt(2)]
    assert grid("0:1:4", "--alpha") == [sp.Rational(n, 3) for n in range(4)]
    assert grid("0.01:100:3:log", "--alpha") == [sp.Rational(1, 100), 1, 100]
    assert grid([0.1], "--alpha") == [sp.Rational(1, 10)]
