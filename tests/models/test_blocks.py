"""Blocks and gated activations, against real networks, closed forms, and the plain layer."""

import gc
import re
import weakref
from pathlib import Path

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erf
from support import assert_close, assert_compiles, exported, needs_tex, normal_mean, problem

import drn_symbolic as drn
from drn_symbolic.models.blocks.drawn import drawn
from drn_symbolic.models.blocks.operations import INPUT, Dense

PRENORM = "x + dense(swiglu(rms_norm(x)))"
WIDTH, DRAWS, CORRELATION, BIAS = 400, 12, 0.6, 0.1


def dense(h, rng, weight=1.0):
    """A new matrix acts on two rows, so only their 2 × 2 covariance needs to be drawn from."""
    covariance = weight * h @ h.T / h.shape[1] + BIAS
    return rng.multivariate_normal(np.zeros(2), covariance, h.shape[1], method="eigh").T


def rms(h):
    return h / np.sqrt((h * h).mean(axis=1, keepdims=True))


# A block is drawn as a pair: its text, and a function of (x, rng) that runs it in numpy.
ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "erf": erf, "square": np.square, "cos": np.cos}
X = ("x", lambda x, rng: x)
UNARY = {
    "rms_norm({})": rms,
    "layer_norm({})": lambda h: rms(h - h.mean(axis=1, keepdims=True)),
    "({})/2": lambda h: h / 2,
    "({} - 1/3)": lambda h: h - 1 / 3,
}


def unary(pair):
    template, (text, run) = pair
    return template.format(text), lambda x, rng: UNARY[template](run(x, rng))


def branch(pair):
    """A part that has x only inside a dense."""
    kind, (text, run) = pair
    if kind == "dense":
        return f"dense({text}, 1/2)", lambda x, rng: dense(run(x, rng), rng, 0.5)
    if kind == "reglu":
        return f"reglu({text})", lambda x, rng: np.maximum(dense(h := run(x, rng), rng), 0) * dense(h, rng)
    if kind == "two fields":
        return f"erf(dense({text}) - dense(x)/2)", lambda x, rng: erf(
            dense(run(x, rng), rng) - dense(x, rng) / 2
        )
    return f"{kind}(dense({text}))", lambda x, rng: ACTIVATIONS[kind](dense(run(x, rng), rng))


def joined(triple):
    sign, (left, first), (right, second) = triple
    return f"({left} {sign} {right})", lambda x, rng: {"+": np.add, "*": np.multiply}[sign](
        first(x, rng), second(x, rng)
    )


def grown(blocks):
    branches = st.tuples(st.sampled_from(["dense", "reglu", "two fields", *ACTIVATIONS]), blocks).map(branch)
    sums = st.tuples(st.sampled_from("+*"), blocks, branches).map(joined)
    return st.one_of(sums, branches, st.tuples(st.sampled_from(list(UNARY)), blocks).map(unary))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(grown(grown(grown(st.just(X)) | st.just(X))))
def test_the_rules_agree_with_finite_networks(block):
    text, run = block
    rng, found = np.random.default_rng(0), []
    for _ in range(DRAWS):
        first, second = rms((z := rng.standard_normal((2, 20 * WIDTH))) - z.mean(axis=1, keepdims=True))
        h = run(np.array([first, CORRELATION * first + (1 - CORRELATION**2) ** 0.5 * second]), rng)
        found.append([(h * h).mean(), (h[0] * h[1]).mean()])
    network = drn.Network(block=text, bias_variance=BIAS)
    ours = [float(point.nngp) for point in drn.kernel(network, [1, CORRELATION], digits=6).points]
    spread = 5 * np.std(found, axis=0, ddof=1) / DRAWS**0.5
    assert (abs(np.mean(found, axis=0) - ours) <= spread + 2e-3 * ours[0]).all(), text
    # The shallow equivalent has rules of its own, and must be the kernel's value, slope and rest at t = 0.
    below, at, above = (mpmath.mpf(p.nngp) for p in drn.kernel(network, "-1e-5,0,1e-5", digits=16).points)
    shallow = {key: float(value) for key, value in network.shallow_equivalent(12).items()}
    slope = float((above - below) / 2e-5)
    expected = {"rho": slope, "eps_r": ours[0] - float(at) - slope, "offset_variance": float(at)}
    assert shallow == pytest.approx(expected, abs=2e-5 * ours[0]), text


@pytest.mark.parametrize(
    ("block", "options", "nngp", "ntk", "ridge"),
    [
        ("swiglu(x)", {"layers": 1}, 0.1290, 0.375, 0.427),
        ("x + dense(relu(dense(rms_norm(x))))", {}, 1.2867, 2.540, 0.402),
        ("layer_norm(x + relu(dense(x)))", {"bias_variance": "0.1"}, 0.5810, 0.942, 0.247),
        ("x + dense(reglu(layer_norm(x)))/2", {}, 0.6987, 0.973, 0.348),
        ("x + relu(dense(x))", {"weight_variance": "1/2"}, 1.1625, 1.424, 0.273),
    ],
)
def test_values_that_were_checked_on_real_networks(block, options, nngp, ntk, ridge):
    network = drn.Network(block=block, **{"layers": 2} | options)
    (point,) = drn.kernel(network, "0.6", digits=8).points
    error = drn.Problem(network, method="ridge", lam="0.5").solve(2, 8).error
    assert [float(v) for v in (point.nngp, point.ntk, error)] == pytest.approx([nngp, ntk, ridge], abs=6e-4)


def test_the_paper_s_layer_is_a_block():
    options = {
        "activation": "gelu",
        "layers": 3,
        "weight_variance": 2,
        "bias_variance": "0.1",
        "normalize": True,
    }
    plain, block = (problem(**options, **more).solve(2) for more in ({}, {"block": "sigma(dense(x))"}))
    assert (plain.error, plain.order_parameters) == (block.error, block.order_parameters)


@pytest.mark.parametrize("block", ["swiglu(x)", "sigma(x)", "sigma(dense(x))", "gated(x*sigmoid(x))(x)"])
def test_a_gated_activation_is_its_block(block):
    activation = {"activation": "swiglu"} if "sigma" in block else {}
    ours, plain = (
        drn.kernel(drn.Network(layers=2, weight_variance=2, **own), "0.3", digits=15).points[0]
        for own in ({"block": block, **activation}, {"activation": "swiglu"})
    )
    assert (ours.nngp, ours.ntk) == (plain.nngp, plain.ntk)


def test_the_coefficients_of_a_gate(mp):
    found = drn.Activation("gated(tanh(x) + 1/2)").coefficients(2, digits=20).values
    variance = normal_mean(mp, lambda z: mp.tanh(z) ** 2, 2)
    assert found["kappa0"] == 0
    assert_close(found["kappa1"], "0.5", 19)
    assert_close(found["kappa_star"], mp.sqrt(2 * variance), 19)
    assert_close(found["gain"], 1 / mp.sqrt(variance + 0.25), 19)
    reglu = drn.Activation("reglu").coefficients()
    assert sp.simplify(reglu.kappa_star**2 - drn.r**2 * (1 - 1 / sp.pi) / 2) == 0


def test_the_gain():
    assert drn.Activation("relu").coefficients().gain == sp.sqrt(2)
    assert float(drn.Activation("gelu").coefficients().values["gain"]) == pytest.approx(1.53353, abs=1e-5)
    assert drn.Activation("gelu").coefficients(4, normalize=True).values["gain"] == 2


def test_the_edge_of_a_gate_is_a_fixed_point_with_a_slope_of_1(mp):
    found = drn.edge("glu", "0.1", digits=15)
    delta, r = mp.mpf(found.weight_variance), mp.mpf(found.variance)
    power, steep = (
        normal_mean(mp, f, r) for f in (lambda z: mp.sigmoid(z) ** 2, lambda z: mp.diff(mp.sigmoid, z) ** 2)
    )
    assert_close(delta * r * power + mp.mpf("0.1"), r, 13)
    assert_close(delta * (power + r * steep), 1, 13)
    assert drn.edge("glu").weight_variance == 4


def test_opposite_inputs():
    """At t = −1 the gate's two fields are opposite, so ReGLU's units never are both non-zero."""
    assert drn.kernel(drn.Network("reglu"), -1).points[0].nngp == 0
    near, at = drn.kernel(
        drn.Network(block="x + erf(dense(x)) + 1", layers=2), "-0.999999999,-1", digits=7
    ).points
    assert float(at.ntk) == pytest.approx(float(near.ntk), rel=1e-6)


def test_simulated_ridge_agrees_with_its_block_and_not_with_another():
    ours = problem(block=PRENORM, layers=2, method="ridge", lam="0.5")
    run = drn.simulate(ours, [0.5, 2], dim=200, seeds=16)
    rows = [
        {"alpha": a, "error": e, "stderr": s}
        for a, e, s in zip(run.alpha, run.error, run.stderr, strict=True)
    ]
    assert drn.check(rows, ours).passed
    other = problem(block="x + dense(relu(dense(rms_norm(x))))", layers=2, method="ridge", lam="0.5")
    assert not drn.check(rows, other).passed


@pytest.mark.parametrize(
    "learner",
    [
        {"student_block": "x + dense(relu(dense(layer_norm(x))))", "widths": "inf,inf"},
        {"student": "reglu", "widths": 2},
        {"student": "relu", "widths": 2, "spectrum": "features(identity, reglu, 1)"},
    ],
    ids=["blocks", "a finite gate", "gated inputs"],
)
def test_simulated_students(learner):
    ours = problem(activation="erf", method="ridge", lam="0.2", **learner)
    run = drn.simulate(ours, [1.5], dim=150, seeds=8)
    assert run.error[0] == pytest.approx(ours.curve([1.5]).error[0], abs=4 * run.stderr[0], rel=0.03)


@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
def test_a_student_of_blocks_has_the_slope_and_the_rest_of_its_kernel(kernel):
    block = {"block": "x + relu(dense(x))", "layers": 2}
    points = drn.kernel(drn.Network(**block), "-1e-6,0,1e-6,1", digits=25).points
    with mpmath.workdps(30):
        below, at, above, whole = (mpmath.mpf(getattr(point, kernel)) for point in points)
        slope = (above - below) * 500_000
        student = f"sqrt({slope})*x + sqrt({whole - at - slope})*hermite(x, 2)"
    ridge = {"activation": "erf", "method": "ridge", "lam": "0.1"}
    ours = problem(**ridge, student_block=block["block"], widths="inf,inf", kernel=kernel)
    assert_close(ours.solve(2, 12).error, problem(**ridge, student=student).solve(2, 12).error, 10)


def test_a_gated_target_at_degree_2():
    """dense(x)·dense(x) has the kernel t², as the normalised Hermite polynomial of degree 2 has."""
    learner = {"method": "ridge", "student": "relu", "degree": 2, "lam": "0.01"}
    gate, square = (
        problem(activation=each, **learner).solve(1, 20) for each in ("gated(x)", "hermite(x, 2)")
    )
    assert gate.error == square.error


def test_every_verb(cli):
    flags = ("--block", PRENORM, "--layers", 2)
    ours = problem(block=PRENORM, layers=2)
    assert exported(ours)(2) == pytest.approx(float(ours.solve(2).error), rel=1e-10)
    (point,) = cli("solve", *flags, "--alpha", 2, "--prove", "--digits", 12, "--format", "json").json[
        "points"
    ]
    assert point["proved"]
    Path("ours.json").write_text(ours.solve(2).json())
    assert cli("check", "ours.json").status == 0
    assert "conjecture" in cli("solve", *flags, "--alpha", 2).out.partition("blocks")[2]
    free = problem(block="x + dense(relu(dense(x)), w)", layers=2, assume="w > 0")
    valued = problem(block="x + dense(relu(dense(x)), 1/2)", layers=2)
    assert exported(free)(2, w=0.5) == pytest.approx(float(valued.solve(2).error), rel=1e-10)


@needs_tex
def test_the_report(cli):
    assert (
        cli("derive", "--block", PRENORM, "--layers", 3, "--steps", "--alpha", "1,2", "--out", ".").status
        == 0
    )
    assert_compiles("report.tex")
    assert (
        re.search("linear signal survives.*", source := Path("report.tex").read_text())
        and "conjecture of" in source
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--block", "relu(x + dense(x))"), "dense(x) + x, which is not a Gaussian field"),
        (("--block", "tanh(dense(x)*dense(x))"), "not a function of one Gaussian field"),
        (("--block", "x*x"), "x twice"),
        (("--block", "dense(x + rms_norm(x))"), "x + rms_norm(x) holds x twice"),
        (("--block", "dense(x, 0)"), "must be positive"),
        (("--block", "sigma(dense(x))"), "-a"),
        (("--block", "dense(x)", "-a", "relu"), "no block has one"),
        (("--block", "x", "--block", "x", "--layers", 3), "2 values for 3 layers"),
        (("-a", "2*swiglu(x)"), "gated("),
        (("-a", "erf", "--channel", "reglu"), "two fields"),
        (("-a", "swiglu", "--committee", "inf"), "no formula for blocks"),
        (("--block", "x + dense(x)", "--degree", 2, "--target-widths", 1), "no formula for blocks"),
        (
            ("-a", "erf", "--method", "ridge", "--student-block", "x + dense(x)", "--widths", 2),
            "infinite width",
        ),
        (("-a", "erf", "--student-block", "x + dense(x)"), "--method ridge"),
    ],
)
def test_refusals(cli, flags, words):
    run = cli("solve", *flags, "--alpha", 1)
    assert run.status == 2 and words in run.err


def test_a_drawn_layer_frees_its_arrays_without_the_garbage_collector():
    """The collector counts objects and not bytes, so arrays in a cycle would pile up over the seeds."""
    samples = np.ones((3, 4))
    reference = weakref.ref(samples)
    gc.disable()
    try:
        drawn(Dense(INPUT, sp.S.One, sp.S.Zero), samples, 4, float, np.random.default_rng(0))
        del samples
        assert reference() is None
    finally:
        gc.enable()
