"""κ₀, κ₁, κ_* and hₙ: closed forms, the catalogue, and quadrature on awkward inputs."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from support import assert_close, kappas, normal_mean

import drn_symbolic as drn
from drn_symbolic import r

HALF = sp.S.Half
CLOSED = (
    "identity relu leaky_relu relu6 elu selu celu gelu hardtanh hardsigmoid hardswish hardshrink softshrink "
    "erf sign step abs square relu2 sin cos exp gaussian hermite(x,3)"
)
# The definitions in PyTorch's documentation, and the usual ones for the rest.
SELU_ALPHA, SELU_SCALE = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946
DEFINITIONS = {
    "identity": lambda x: x,
    "relu": lambda x: max(0, x),
    "leaky_relu": lambda x: max(0, x) + 0.01 * min(0, x),
    "relu6": lambda x: min(max(0, x), 6),
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "selu": lambda x: SELU_SCALE * (max(0, x) + min(0, SELU_ALPHA * math.expm1(x))),
    "celu": lambda x: max(0, x) + min(0, math.expm1(x)),
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: 0.5 * x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + math.exp(-x)),
    "mish": lambda x: x * math.tanh(math.log1p(math.exp(x))),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "logsigmoid": lambda x: math.log(1 / (1 + math.exp(-x))),
    "tanh": math.tanh,
    "hardtanh": lambda x: 1 if x > 1 else -1 if x < -1 else x,
    "hardsigmoid": lambda x: 0 if x <= -3 else 1 if x >= 3 else x / 6 + 1 / 2,
    "hardswish": lambda x: 0 if x <= -3 else x if x >= 3 else x * (x + 3) / 6,
    "hardshrink": lambda x: x if x > 0.5 or x < -0.5 else 0,
    "softshrink": lambda x: x - 0.5 if x > 0.5 else x + 0.5 if x < -0.5 else 0,
    "tanhshrink": lambda x: x - math.tanh(x),
    "erf": math.erf,
    "sign": lambda x: math.copysign(1, x),
    "step": lambda x: float(x > 0),
    "abs": abs,
    "square": lambda x: x * x,
    "relu2": lambda x: max(0, x) ** 2,
    "sin": math.sin,
    "cos": math.cos,
    "exp": math.exp,
    "gaussian": lambda x: math.exp(-x * x / 2),
}
KINKS = (-3, -1, -0.5, 0, 0.5, 1, 3, 6)


def second_moment(k):
    return k.kappa0**2 + r * k.kappa1**2 + k.kappa_star**2


def by_quadrature(mp, sigma, variance=1, kinks=(0,)):
    first, slope, power = (
        normal_mean(mp, f, variance, kinks)
        for f in (sigma, lambda z: z * sigma(z) / variance, lambda z: sigma(z) ** 2)
    )
    return [first, slope, mp.sqrt(power - first**2 - variance * slope**2)]


@pytest.mark.parametrize(
    ("name", "first", "slope", "power"),
    [
        ("relu", sp.sqrt(r / 2 / sp.pi), HALF, r / 2),
        ("sign", 0, sp.sqrt(2 / sp.pi / r), 1),
        ("erf", 0, 2 / sp.sqrt(sp.pi * (1 + 2 * r)), 2 / sp.pi * sp.asin(2 * r / (1 + 2 * r))),
        (
            "gelu",
            r / sp.sqrt(2 * sp.pi * (1 + r)),
            HALF,
            r / 4 + r / 2 / sp.pi * sp.asin(r / (1 + r)) + r**2 / (sp.pi * (1 + r) * sp.sqrt(1 + 2 * r)),
        ),
    ],
)
def test_textbook_formulas(name, first, slope, power):
    k = drn.Activation(name).coefficients(None)
    for ours, known in zip((k.kappa0, k.kappa1, second_moment(k)), (first, slope, power), strict=True):
        for variance in (sp.Rational(1, 7), 5):
            assert_close(ours.subs(r, variance), sp.S(known).subs(r, variance), 100)


@pytest.mark.parametrize("name", CLOSED.split())
def test_closed_forms_are_plain_and_read_back(cli, name):
    result = cli("coeffs", name, "--variance", "0.7", "--format", "json").json
    for entry in (result[key] for key in ("kappa0", "kappa1", "kappa_star")):
        formula = sp.sympify(entry["formula"])
        assert entry["closed_form"]
        assert not formula.has(sp.I, sp.Piecewise, sp.Integral, sp.hyper, sp.meijerg, sp.Float)
        assert_close(entry["value"], formula.subs("r", sp.Rational(7, 10)))
        assert_close(entry["value"], sp.sympify(entry["exact"]))


@pytest.mark.parametrize("name", DEFINITIONS)
def test_catalogue_matches_its_definitions(name):
    activation, sigma = drn.Activation(name), DEFINITIONS[name]
    for point in (kink + side for kink in KINKS for side in (-0.01, 0.01)):
        assert float(activation.expression.subs(drn.x, point)) == pytest.approx(sigma(point), rel=1e-10)

    def mean(f):
        weighted = quad(lambda z: f(z) * math.exp(-z * z / 4), -25, 25, points=KINKS, epsabs=1e-12, limit=200)
        return weighted[0] / math.sqrt(4 * math.pi)

    first, slope, rest = map(float, kappas(name, 2, 15))
    assert [first, 2 * slope, first**2 + 2 * slope**2 + rest**2] == pytest.approx(
        [mean(sigma), mean(lambda z: z * sigma(z)), mean(lambda z: sigma(z) ** 2)], abs=1e-9
    )


def test_the_table_has_the_whole_catalogue(cli):
    assert set(drn.catalogue(None).entries) == {*DEFINITIONS, "swiglu", "geglu", "reglu", "glu"}
    table = cli("coeffs", "--digits", 6).out
    assert all(name in table for name in DEFINITIONS) and "0.398942" in table


@pytest.mark.parametrize(
    ("text", "kappa0"),
    [
        ("erf(x + 1)", "0.585783821757475"),
        ("exp(x)*Heaviside(x + 1)", "1.61121264424593"),
        ("Piecewise((exp(-0.3*x**2), (x > -2) & (x < -0.5)), (0, True))", "0.203839319272520"),
        ("Max(0, x - 20)", "1.37001249472958e-90"),
        ("selu", "-1.20148414578174e-32"),
    ],
)
def test_means_that_other_tools_lose(text, kappa0):
    assert_close(kappas(text)[0], kappa0, 14)


def test_gelu_is_not_its_tanh_approximation():
    for name, power in (("gelu", "0.425221482570299"), ("gelu_tanh", "0.425193711033099")):
        assert_close(sum(k * k for k in kappas(name)), power, 14)


def test_jumps_count_in_the_linear_part():
    assert_close(kappas("sign(x)")[1], sp.sqrt(2 / sp.pi))
    assert_close(kappas("hardshrink")[1], "0.9691404042162732704992712203798422")


def test_parity_gives_exact_values_where_nothing_else_does():
    assert drn.Activation("tanh").coefficients(None).kappa0 == 0
    for name in ("silu", "softplus", "gelu_tanh"):
        k = drn.Activation(name).coefficients(None)
        assert k.kappa1 == HALF and k.kappa0.has(sp.Integral)


@pytest.mark.parametrize("text", ["x", "2*x + 1", "relu(x) - relu(-x)", "softplus(x) - softplus(-x)"])
def test_an_affine_activation_has_no_remainder(text):
    assert kappas(text)[2] == 0


def test_a_narrow_bump_is_found(mp):
    edges = [3 + k / 20 for k in range(-12, 13)]
    expected = normal_mean(mp, lambda z: mp.sech(200 * (z - 3)), kinks=edges)
    assert_close(kappas("1/cosh(200*(x - 3))")[0], expected)


def test_far_mass_without_a_closed_form(mp):
    expected = mp.quad(lambda t: mp.tanh(t) * mp.exp(-20 * t - t * t / 2), mp.linspace(0, 8, 17)) * mp.npdf(
        20
    )
    assert_close(kappas("tanh(Max(0, x - 20))")[0], expected)


def test_tiny_and_huge_scales_keep_their_relative_accuracy(mp):
    assert_close(kappas("1e-30*tanh(x)")[2], by_quadrature(mp, mp.tanh)[2] / mp.mpf(10) ** 30)
    assert_close(kappas("tanh", "1e-8")[2], "8.164965482678643143069427610011935e-13")
    assert_close(kappas("tanh", "1e6")[1], "0.000797884232686274844871671380384057")


def test_a_kink_without_a_closed_form(mp):
    kink = mp.findroot(lambda z: z - mp.cos(z), 0.7)
    expected = by_quadrature(mp, lambda z: max(z, mp.cos(z)), kinks=[kink])
    for ours, theirs in zip(kappas("Max(x, cos(x))"), expected, strict=True):
        assert_close(ours, theirs)


def test_integrable_singularities(mp):
    assert_close(kappas("abs(x)**(-1/4)")[0], mp.gamma(mp.mpf(3) / 8) / mp.root(2, 8) / mp.sqrt(mp.pi))
    # With z = t⁴ the singularity is gone.
    expected = 8 * mp.quad(lambda t: t * t * mp.sech(t**4) * mp.npdf(t**4), mp.linspace(0, 3, 13))
    assert_close(kappas("abs(x)**(-1/4)/cosh(x)")[0], expected)


@pytest.mark.parametrize(
    ("text", "reason"),
    [(text, "diverges") for text in ("1/x", "tan(x)", "exp(x**2)", "1/(x - 3)", "abs(x)**(-1/2)")]
    + [(text, "not real") for text in ("log(x)", "sqrt(x)", "asin(x)")],
)
def test_divergent_and_complex_activations_are_refused(text, reason):
    with pytest.raises(drn.InputError, match=reason):
        kappas(text)


def test_conditions_are_part_of_the_result():
    activation = drn.Activation("exp(x**2/8)")
    (condition,) = activation.coefficients(None).conditions
    assert condition.subs(r, sp.Rational(199, 100)) and not condition.subs(r, 2)
    with pytest.raises(drn.InputError, match="diverges"):
        activation.coefficients(2)


@pytest.mark.parametrize(
    "text", ["leaky_relu(x, a)", "erf(a*x)", "relu(a*x)", "Max(a*x, x)", "hardshrink(x, a)"]
)
@pytest.mark.parametrize("value", ["-3/2", "1/5", "3"])
def test_a_symbolic_formula_holds_for_either_sign(text, value):
    k = drn.Activation(text).coefficients(None)
    (a,) = k.kappa_star.free_symbols - {r}
    for formula, number in zip((k.kappa0, k.kappa1, k.kappa_star), kappas(text, 2, a=value), strict=True):
        assert_close(formula.subs({a: sp.Rational(value), r: 2}), number)


def test_an_assumption_removes_the_modulus():
    assert drn.Activation("relu(a*x)").coefficients(None).kappa0.has(sp.Abs)
    assert not drn.Activation("relu(a*x)", assume="a > 0").coefficients(None).kappa0.has(sp.Abs)


@pytest.mark.parametrize("name", ["relu", "tanh"])
def test_hermite_coefficients(mp, name):
    sigma = {"relu": lambda z: max(z, 0), "tanh": mp.tanh}[name]
    values = drn.Activation(name).coefficients(2, hermite=5).values
    for n in range(6):

        def term(z, n=n):  # Heₙ(t) = 2^(−n/2) Hₙ(t/√2)
            return sigma(z) * mp.hermite(n, z / 2, zeroprec=300) / mp.sqrt(2**n * mp.factorial(n))

        assert_close(values[f"h_{n}"], mp.chop(normal_mean(mp, term, 2), 1e-45))


def test_centring_and_normalising(mp):
    k = drn.Activation("relu").coefficients(3, center=True, normalize=True).values
    assert k["kappa0"] == 0
    assert_close(3 * mp.mpf(k["kappa1"]) ** 2 + mp.mpf(k["kappa_star"]) ** 2, 1)


def test_steps_show_the_rules_or_say_that_none_applies(cli):
    assert "By parts" in cli("coeffs", "gelu", "--steps").out
    assert "No closed form found (no rule" in cli("coeffs", "tanh", "--steps").out


@pytest.mark.parametrize("activation", ["x + sin(2*x)^2 + cos(x)*exp(x)", "gelu", "hardswish", "elu"])
def test_every_step_is_true(cli, activation):
    steps = cli("coeffs", activation, "--steps", "--format", "json").json["steps"]
    assert len(steps) > 6

    def value(formula):
        def integral(f, limits):
            f, (low, high) = sp.lambdify(limits[0], f), np.clip(np.array(limits[1:], float), -12, 12)
            return quad(f, low, high, points=[k for k in (-3, 0, 3) if low < k < high])[0]

        return float(sp.sympify(formula).subs("r", 0.7).replace(sp.Integral, integral))

    for step in steps:
        assert value(step["lhs"]) == pytest.approx(value(step["rhs"]), abs=1e-9), step["rule"]


def test_a_long_closed_form_gives_way_to_the_digits():
    k = drn.Activation("hermite(x, 100)").coefficients(digits=12)
    assert k.kappa_star.has(sp.Integral) and k.values["kappa0"] == k.values["kappa1"] == 0
    assert_close(k.values["kappa_star"], 1, 12)


def test_an_odd_function_with_one_far_kink(mp):
    first, slope, _ = kappas("erf(7*x)*sign(0.1*x + 2)", "0.3")
    assert_close(first, mp.erfc(20 / mp.sqrt(mp.mpf("0.6"))))  # erf is 1 out there
    assert_close(slope, 14 / mp.sqrt(mp.pi * mp.mpf("30.4")))


def test_the_reciprocal_of_gamma_has_no_poles(mp):
    assert_close(kappas("1/gamma(x)")[0], normal_mean(mp, mp.rgamma))


def test_growth_just_beyond_a_gaussian_is_refused():
    with pytest.raises(drn.InputError, match="grows faster"):
        kappas("gamma(1 + x**2)", "1e-4")
