"""Infinite width: the NNGP kernel, the NTK and the edge of chaos."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import erf
from support import RIDGE, assert_close, normal_mean, problem

import drn_symbolic as drn

t = sp.Symbol("t")


def wide_network(sigma, slope, depth, weight, bias, correlation, rng, width=1500):
    """Both kernels of one real network. The NTK is the product of its gradients, by backpropagation."""
    inputs, layers = np.sqrt(2) * np.array([[1, 0], [correlation, np.sqrt(1 - correlation**2)]]), []
    for _ in range(depth):
        matrix = rng.normal(size=(inputs.shape[1], width)) * np.sqrt(weight / inputs.shape[1])
        fields = inputs @ matrix + np.sqrt(bias) * rng.normal(size=width)
        layers.append((weight * inputs[0] @ inputs[1] / inputs.shape[1] + bias, matrix, slope(fields)))
        inputs = sigma(fields)
    nngp = ntk = inputs[0] @ inputs[1] / width
    gradient = rng.normal(size=width) / np.sqrt(width)
    for product, matrix, slopes in reversed(layers):
        gradient = gradient * slopes
        ntk, gradient = ntk + product * gradient[0] @ gradient[1], gradient @ matrix.T
    return nngp, ntk


@pytest.mark.parametrize(
    ("name", "sigma", "slope", "correlation"),
    [
        ("relu", lambda z: z.clip(0), lambda z: z > 0, -0.6),
        ("tanh", np.tanh, lambda z: np.cosh(z) ** -2, -0.8),
        (
            "erf(x) + cos(x)/2",
            lambda z: erf(z) + np.cos(z) / 2,
            lambda z: 1.128379 * np.exp(-z * z) - np.sin(z) / 2,
            -0.9,
        ),
    ],
)
def test_against_wide_random_networks(name, sigma, slope, correlation):
    rng, network = np.random.default_rng(0), drn.Network(name, 2, weight_variance=2, bias_variance="0.1")
    drawn = np.array([wide_network(sigma, slope, 2, 2, 0.1, correlation, rng, 600) for _ in range(100)])
    (ours,) = drn.kernel(network, correlation, digits=6).points
    spread = drawn.std(axis=0) / 10
    assert (abs(drawn.mean(axis=0) - [float(ours.nngp), float(ours.ntk)]) < 4 * spread).all()
    assert (spread < 0.06 * abs(drawn.mean(axis=0))).all()


@pytest.mark.parametrize(
    "name", ["relu", "leaky_relu", "abs", "sign", "erf", "gelu", "sin", "exp", "x**3 + x**2"]
)
def test_the_formulas_hold_on_both_sides_of_0(name):
    network = drn.Network(name, 2, bias_variance="0.1")
    formulas = drn.kernel(network)
    assert not (formulas.nngp + formulas.ntk).has(sp.Integral)
    for point in drn.kernel(network, "-0.75,0.5").points:
        at = {t: sp.Rational(float(point.correlation))}
        assert_close(point.nngp, formulas.nngp.evalf(40, subs=at))
        assert_close(point.ntk, formulas.ntk.evalf(40, subs=at))


def test_the_arc_cosine_kernel_and_independent_values():
    angle = sp.pi - sp.acos(t)
    relu = drn.kernel(drn.Network("relu"))
    for ours, theirs in (
        (relu.nngp, sp.sqrt(1 - t**2) + t * angle),
        (relu.ntk, sp.sqrt(1 - t**2) + 2 * t * angle),
    ):
        assert sp.expand((ours - theirs / (2 * sp.pi)).rewrite(sp.asin)) == 0
    (point,) = drn.kernel(drn.Network("tanh(2*x)"), "0.4").points
    assert_close(point.nngp, "0.2171003442597233975761", 20)
    assert_close(point.ntk, "0.4431744549566997930069", 20)


def test_a_kink_with_no_closed_form_at_a_negative_correlation():
    nodes = (np.arange(-1500, 1500) + 0.5) / 200
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()

    def elu(z):
        return np.where(z > 0, z, np.expm1(z))

    mean = (weights * elu(nodes)) @ elu(-0.6 * nodes[:, None] + 0.8 * nodes) @ weights
    assert float(drn.kernel(drn.Network("elu"), -0.6, digits=8).points[0].nngp) == pytest.approx(
        mean, rel=1e-6
    )


@pytest.mark.parametrize("name", ["relu", "erf", "cos", "gelu"])
def test_the_ends_are_the_limits(name):
    network = drn.Network(name, 3, center=True, normalize=True)
    first, near_first, near_last, last = drn.kernel(network, "-1,-1+1e-40,1-1e-40,1").points
    for end, near in ((first, near_first), (last, near_last)):
        assert_close(end.nngp, near.nngp, 15)
        assert_close(end.ntk, near.ntk, 15)


def test_a_jump_makes_the_ntk_infinite_but_a_triangle_wave_does_not(cli):
    run = cli("kernel", "-a", "sign", "--correlation", "-1,0,1", "--format", "json", "--plot", "k.svg")
    assert [point["ntk"] for point in run.json["points"]] == [None, "0", "inf"]
    for student in ("sign", "floor(x)", "sqrt(abs(x))"):
        with pytest.raises(drn.InputError, match="infinite"):
            problem(student=student, kernel="ntk", **RIDGE)
    (point,) = drn.kernel(drn.Network("abs(x - round(x))"), 1, digits=12).points
    assert float(point.ntk - point.nngp) == pytest.approx(1)


@pytest.mark.parametrize("degree", [1, 2])
def test_an_ntk_student_is_the_nngp_student_with_the_same_series(degree):
    """The NTK of one layer has (n + 1) hₙ² at degree n."""
    series = " + ".join(f"{{}}*hermite(x, {n})" for n in (1, 2, 3))
    learner = RIDGE | {"activation": "relu", "lam": "0.1", "degree": degree}
    ours = problem(student=series.format(1, 1, 1), kernel="ntk", **learner).solve(2)
    assert_close(
        ours.error, problem(student=series.format("sqrt(2)", "sqrt(3)", 2), **learner).solve(2).error
    )


def test_a_deep_ntk_student_has_the_slope_and_the_end_of_its_kernel(mp):
    small, end = (mp.mpf(p.ntk) for p in drn.kernel(drn.Network("erf", 3), "1e-30,1", digits=40).points)
    gain, floor = small * 10**30, end - small * 10**30
    ours = problem(student="erf", widths="inf,inf,inf", kernel="ntk", lam="0.1", **RIDGE).solve(2)
    assert_close(ours.error, problem(lam=mp.nstr((floor + mp.mpf("0.1")) / gain, 40), **RIDGE).solve(2).error)


def test_the_edge_of_tanh_solves_both_equations(mp):
    ours = drn.edge("tanh", "0.05")
    weight, variance = mp.mpf(ours.weight_variance), mp.mpf(ours.variance)
    assert_close(weight * normal_mean(mp, lambda z: mp.sech(z) ** 4, variance), 1)
    assert_close(weight * normal_mean(mp, lambda z: mp.tanh(z) ** 2, variance) + mp.mpf("0.05"), variance)
    assert_close(mp.mpf(ours.gain) ** 2, weight)
    assert ours.stable is True


@pytest.mark.parametrize(
    ("name", "bias", "expected"),
    [
        ("relu", 0, (2, None, True)),
        ("leaky_relu(x, 1/2)", 0, (1.6, None, True)),
        ("relu", "0.1", (None, None, None)),
        ("sign", 0, (None, None, None)),
        ("tanh", 0, (1, 0, True)),
        ("gelu", 0, (4, 0, False)),
        ("square", 1, (1 / 16, 4, False)),
    ],
)
def test_edges_in_closed_form(name, bias, expected):
    ours = drn.edge(name, bias)
    assert (
        *(v if v is None else float(v) for v in (ours.weight_variance, ours.variance)),
        ours.stable,
    ) == expected


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("kernel -a relu --correlation 2", "from -1 to 1"),
        ("kernel -a sin(t*x)", "another name"),
        ("kernel -a sin(a*x) --correlation 0.5", "--param a"),
        ("edge 0*x+1", "constant"),
        ("solve -a erf --kernel ntk --alpha 1", "--student"),
        ("solve -a erf --loss square --student erf --widths 2 --kernel ntk --alpha 1", "inf"),
    ],
)
def test_refusals(cli, arguments, says):
    run = cli(*arguments.split())
    assert run.status == 2 and says in run.err
