"""`--prove`: the enclosures hold the truth, and the proof can fail."""

from pathlib import Path

import mpmath
import pytest
import sympy as sp
from flint import acb, arb
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    DEPTH3_FLAGS,
    EPS,
    LOGISTIC,
    NAMED_LOSSES,
    RIDGE,
    assert_close,
    assert_compiles,
    needs_tex,
    normal_mean,
    problem,
)

import drn_symbolic as drn
from drn_symbolic.engine.proofs.claims import prove_point, prove_values
from drn_symbolic.engine.proofs.growth import Growth, Tail
from drn_symbolic.engine.proofs.integrals import enclose
from drn_symbolic.engine.system import Equation, System, Unknown
from drn_symbolic.numerics.balls import NoProof, arithmetic
from drn_symbolic.numerics.namespaces import balls
from drn_symbolic.numerics.scope import Scope
from drn_symbolic.symbolic.functions import Phi, Sigmoid, Softplus, phi, plain
from drn_symbolic.symbolic.integrals import Expectation, Mean
from drn_symbolic.symbolic.symbols import m, x, xi

SHAPES = [
    "tanh({})",
    "silu({})",
    "softsign({})",
    "gelu({})",
    "elu({})",
    "softplus({})",
    "hardswish({})",
    "sin({})",
]
SHAPES += [
    "mish({})",
    "relu({})",
    "sigmoid({})",
    "erf({})",
    "gelu_tanh({})",
    "sign({})",
    "atan({})",
    "relu6({})",
]
FIELDS = ["x", "2*x", "x/3", "x - 1/2", "5*x + 1"]
EXTRAS = ["", " + x/4", "*x", " - abs(x)/5"]
MODELS = {
    "layers": [1, 1, 2, 3],
    "weight_variance": ["1", "0.3", "2.5"],
    "noise": ["0", "0.01", "1"],
    "spectrum": [
        "identity",
        "identity",
        "mp(1/2)",
        "atoms(0, 1, 4)",
        "toeplitz(0.6)",
        "freeadd(uniform(0, 2), mp(2))",
    ],
}
LEARNERS = [
    {},
    {"task": "classification"},
    RIDGE | {"lam": "0.01"},
    RIDGE | {"task": "classification", "lam": 3},
]
LEARNERS += [RIDGE | {"student": "relu", "widths": 2, "lam": "0.1"}, LOGISTIC | {"lam": "0.1"}]
LEARNERS += [{"loss": "huber(1/2)", "lam": 1}, {"loss": "hinge", "task": "classification", "lam": "0.5"}]
ALPHAS = ["0.01", "0.7", "1", "2.5", "100"]


def assert_inside(value, enclosure):
    assert enclosure.low <= value <= enclosure.high


def assert_nested(inputs, alpha):
    short, long = (problem(**inputs).solve(alpha, digits, prove=True).enclosure for digits in (15, 60))
    assert short.low <= long.low <= long.high <= short.high
    assert_close(long.low, long.high, 58)
    assert_close(problem(**inputs).solve(alpha, 15).error, long.low, 15)


@settings(max_examples=5)
@given(
    st.builds(lambda f, at, more: f.format(at) + more, *map(st.sampled_from, (SHAPES, FIELDS, EXTRAS))),
    st.fixed_dictionaries({key: st.sampled_from(values) for key, values in MODELS.items()}),
    st.sampled_from(LEARNERS),
    st.sampled_from(ALPHAS),
)
def test_a_short_enclosure_holds_a_long_one(activation, model, learner, alpha):
    assert_nested({"activation": activation, "center": True, **model, **learner}, alpha)


def test_the_whole_catalogue():
    for name, k in drn.catalogue("0.7", hermite=3, digits=15, prove=True).entries.items():
        assert list(k.enclosures) == list(k.values), name
        for key, value in k.values.items():
            assert_close(k.enclosures[key].low, value, 13)


@pytest.mark.parametrize(
    ("text", "f", "kinks"),
    [
        ("softsign(x - 1)", lambda mp, z: (z - 1) / (1 + abs(z - 1)), [1]),
        ("max(x, cos(x))", lambda mp, z: max(z, mp.cos(z)), ["0.7390851332151606416553120876738734040134"]),
        (
            "ceil(1/2 - x)*tanh(x)",
            lambda mp, z: mp.ceil(0.5 - z) * mp.tanh(z),
            [k + 0.5 for k in range(-11, 11)],
        ),
        ("exp(x**2/5)*sigmoid(3*x + 1)", lambda mp, z: mp.exp(z * z / 5) * mp.sigmoid(3 * z + 1), [0]),
    ],
)
def test_typed_formulas_against_mpmath(mp, text, f, kinks):
    mp.dps = 30
    found = drn.Activation(text).coefficients(digits=15, prove=True).enclosures["kappa0"]
    assert_inside(normal_mean(mp, lambda z: f(mp, z), 1, kinks), found)


@pytest.mark.parametrize("loss", NAMED_LOSSES)
def test_every_named_loss(loss):
    ours = problem(loss=loss, task=NAMED_LOSSES[loss], lam="0.1").solve(2, 15, prove=True)
    assert ours.proved and {"s"} >= ours.box.keys() - {"q_hat", "m_hat", "V_hat", "c_0"}
    assert_close(ours.enclosure.high, ours.error, 13)


@pytest.mark.parametrize(
    ("inputs", "alpha", "error"),
    [
        ({"task": "classification"}, 2, "0.2795181744757421874639975459239902"),
        (RIDGE | {"student": "tanh", "widths": 1.5, "lam": 0.001}, 1.5, "1.03092512476142889259258920034108"),
        (RIDGE | {"lam": 0}, 3, sp.Rational(EPS) * 3 / 2),
        ({"layers": 0, "noise": 1, "spectrum": "file(z.txt)"}, 1, sp.GoldenRatio),
        ({"layers": 0}, 2, 0),
    ],
)
def test_independent_values_lie_inside(cli, mp, inputs, alpha, error):
    Path("z.txt").write_text("1\n" * 200)
    assert_inside(mp.mpf(sp.N(error, 50)), problem(**inputs).solve(alpha, 25, prove=True).enclosure)


@pytest.mark.parametrize(
    "f",
    [
        x**3 * sp.tanh(x) / (2 + sp.sin(x)),
        sp.log(1 + sp.exp(3 * x)) * sp.cosh(x),
        phi(2 * x) ** 2 / Phi(-2 * x) * sp.exp(-(x**2)),
        sp.exp(-sp.exp(x)) + sp.sqrt(1 + x**2) * sp.floor(x) - x**2,
        x / (1 + sp.exp(-(x**3))),
    ],
    ids=str,
)
def test_the_bound_on_a_tail_is_a_bound(mp, f):
    with balls(80):
        tail = Tail(arb(3), {})
        tail.known[x] = Growth(arb(1), arb(1))
        bound = float(tail.integral(f * phi(x)))
    g = sp.lambdify(
        x,
        (f * phi(x))
        .replace(phi, lambda t: phi(t).plain())
        .replace(Phi, lambda t: sp.erfc(-t / sp.sqrt(2)) / 2),
        "mpmath",
    )
    assert mpmath.quad(lambda at: abs(g(at)), range(3, 14)) <= bound < float("inf")


def system(residual):
    return System((Unknown(m, -sp.oo),), {}, (Equation(0, residual),), {m: m})


def test_a_wrong_solution_is_refused():
    assert_inside(1, prove_point(system(m**3 - 1), {m: mpmath.mpf(1)}, 15).box["m"])
    with pytest.raises(NoProof, match="Krawczyk"):
        prove_point(system(m**3 - 1), {m: mpmath.mpf("1.000001")}, 15)
    with pytest.raises(drn.PrecisionError, match="refutes"):
        prove_point(system(m**3 - 1), {m: mpmath.mpf("1.0000000000001")}, 15)


@pytest.mark.parametrize("residual", [(m - 1) ** 2, (m - 1) ** 2 + sp.Rational(1, 10**400), (m - 1) ** 3])
def test_a_multiple_root_is_refused(residual):
    for guess in (1, 1 + 2**-52):
        with pytest.raises(NoProof):
            prove_point(system(residual), {m: mpmath.mpf(guess)}, 15)


def test_a_pole_and_a_heavy_tail_are_refused():
    with balls(64):
        with pytest.raises(NoProof, match="pole"):
            enclose([Mean(1 / (3 * xi - 1))], {})
        with pytest.raises(NoProof, match="tail"):
            enclose([Mean(sp.exp(xi**2 / 2) * sp.tanh(xi) ** 2)], {})


# Each is harmless within dozens of standard deviations. With its wrapper, it is complex or diverges beyond.
COMPLEX_FAR_OUT = [
    lambda t: sp.sqrt(1 - t),
    lambda t: sp.sqrt(1 - t**6),
    lambda t: (1 + t**3) ** sp.Rational(1, 3),
    lambda t: sp.sqrt((t - 1) ** 2 - sp.Rational(1, 10**6)),
    lambda t: sp.sqrt(2 - sp.cosh(t)),
    lambda t: sp.log(1 + t),
    lambda t: sp.asin(t),
    lambda t: sp.acosh(2 - t * t),
    lambda t: (1 - t) ** t,
    lambda t: sp.sqrt(sp.cos(t)),
]
BOUNDED = [sp.sin, sp.cos, sp.tanh, sp.erf, sp.atan, Phi, Sigmoid, phi, lambda g: 1 / (2 + sp.sin(g) ** 2)]
DIVERGING = [
    lambda t: sp.exp(t**4),
    lambda t: sp.exp(-(t**3)),
    lambda t: sp.exp(sp.exp(t)),
    lambda t: sp.cosh(t**3),
    lambda t: 1 / (1 - t) ** 2,
    lambda t: 1 / sp.cos(t) ** 2,
    lambda t: 1 / Phi(-(t**2)),
    lambda t: 1 / Sigmoid(t**3),
    lambda t: 1 / (1 - sp.tanh(t**3)),
    lambda t: 1 / sp.floor(2 / (1 + t * t)),
]
UNBOUNDED = [
    lambda g: g,
    lambda g: g + xi,
    lambda g: g * (2 + sp.sin(xi)),
    lambda g: sp.Max(g, 0),
    Softplus,
]


@settings(max_examples=80)
@given(
    st.one_of(
        st.tuples(st.sampled_from(COMPLEX_FAR_OUT), st.sampled_from(BOUNDED + UNBOUNDED)),
        st.tuples(st.sampled_from(DIVERGING), st.sampled_from(UNBOUNDED)),
    ),
    st.sampled_from([9, -11, 30, 100, -1000, 10**9]),
)
def test_no_mean_is_proved_that_diverges_or_turns_complex_far_out(parts, distance):
    fault, wrapper = parts
    with balls(48), pytest.raises(NoProof):
        enclose([Mean(wrapper(fault(xi / distance)))], {})


@pytest.mark.parametrize("wrapper", BOUNDED + UNBOUNDED)
def test_the_same_wrappers_are_proved_around_a_real_argument(mp, wrapper):
    f = wrapper(sp.sqrt(2 + sp.sin(xi / 9) + (xi / 9) ** 2))
    with balls(48):
        (mean,) = enclose([Mean(f)], {})
    mp.dps = 15
    assert_close(float(mean), normal_mean(mp, sp.lambdify(xi, plain(f), "mpmath")), 11)


def test_a_root_may_touch_the_end_of_a_piece(mp):
    (point,) = drn.potential("q^2/2 - q*E[sqrt(max(xi - 1/2, 0))]", "q=0:1", digits=10, prove=True).points
    mp.dps = 20
    assert_inside(mp.quad(lambda t: mp.sqrt(t) * mp.npdf(t + 0.5), [0, 1, 12]), point.box["q"])


@pytest.mark.parametrize(("centre", "radius"), [(-3, 0.5), (-9 + 4j, 2), (-100 - 60j, 10)])
def test_the_hazard_on_a_wide_ball(mp, centre, radius):
    with balls(64):
        ball = acb(centre) + acb(arb(0, radius), arb(0, radius))
        hazard = arithmetic(True).Hazard(ball)
    for z in (mp.mpc(centre) + radius * step for step in (0, 1, -1, 1j, 1 + 1j, 1 - 1j)):
        value = mp.exp(-z * z / 2) / mp.sqrt(mp.pi / 2) / mp.erfc(-z / mp.sqrt(2))
        assert hazard.is_finite() and hazard.contains(acb(complex(value)))


def test_gardners_potential_near_capacity(mp):
    potential = "1.95*E[log(Phi(sqrt(q)*xi/sqrt(1-q)))] + q/(2*(1-q)) + log(1-q)/2"
    (point,) = drn.potential(potential, "q=0:1", digits=15, prove=True).points
    assert_inside(mp.mpf("0.986094147631742320175344591878267"), point.box["q"])


def test_a_constant_inside_a_function(mp):
    found = drn.Activation("sigmoid(x + 2) - sigmoid(2)").coefficients(prove=True).enclosures["kappa1"]
    assert_inside(mp.mpf("0.1157579836165841206142229379934514"), found)


def test_a_peak_that_was_missed_is_found():
    mean = Expectation(1 + sp.exp(-(10**16) * (x - sp.Rational(1, 3)) ** 2), sp.S.One)
    with pytest.raises(drn.PrecisionError, match=r"refutes.*1\.0000000066"):
        prove_values(Scope(), [mean], [mpmath.mpf(1)], 15)


def test_a_typed_potential(cli, mp):
    flags = ("--unknown", "q=0:1", "--observable", "mse=1-q", "--prove", "--format", "json")
    (point,) = cli("potential", "(1 - q)^2 + E[log(2*cosh(2*sqrt(q)*xi))]", *flags).json["points"]
    low, high = (mp.mpf(point["box"]["q"][end]) for end in ("low", "high"))
    gaps = [normal_mean(mp, lambda z: mp.tanh(2 * z) ** 2, q) - q for q in (low, high)]
    assert gaps[0] > 0 > gaps[1] and point["proved"] is True
    assert_close(point["enclosures"]["mse"]["low"], 1 - high, 28)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("-a", "silu", "--layers", 2), "correlation"),
        (("-a", "erf", "--spectrum", "density(x, 0, 1)"), "density"),
        (("-a", "erf", "--spectrum", "moments(1, 2)"), "moments"),
        (("-a", "erf", "--loss", "huber"), "--lambda"),
        (("-a", "relu", "--task", "classification"), "--offset"),
        (("--layers", 0, "--prior", "rademacher"), "branches"),
        (("-a", "square", "--degree", 2, "--target-widths", 2, "--readout", "unit"), "Cubed"),
    ],
)
def test_what_has_no_proof_says_so(cli, flags, says):
    run = cli("solve", *flags, "--alpha", "0.5", "--digits", 12, "--prove", "--format", "json")
    assert run.status == 3 and says in run.out + run.err and '"proved"' not in run.out


def test_check_and_a_model_file_and_no_claim_unasked(cli):
    Path("m.toml").write_text('activation = "tanh(2*x)"\nlayers = 2\nprove = true\n')
    assert (
        cli("solve", "--model", "m.toml", "--alpha", "1,2", "--format", "csv", "-o", "ours.csv").status == 0
    )
    report = cli("check", "ours.csv", "--model", "m.toml", "--format", "json").json
    assert report["passed"] and all(row["proved"] for row in report["rows"])
    assert "not compared" not in " ".join(report["notes"])
    assert "proved" not in cli("solve", *DEPTH3_FLAGS, "--alpha", 1, "--format", "json").out


@needs_tex
def test_a_proof_in_latex(cli):
    cli("solve", *DEPTH3_FLAGS, "--alpha", 2, "--prove", "--format", "latex", "--standalone", "-o", "p.tex")
    assert "Neither the replica conjecture" in " ".join(Path("p.tex").read_text("ascii").split())
    assert_compiles("p.tex")
