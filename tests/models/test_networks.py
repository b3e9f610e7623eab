"""The layer recursion and the shallow equivalent."""

import numpy as np
import pytest
from scipy.special import erf, expit
from support import DEPTH3, EPS, RHO, assert_close, kappas, problem

import drn_symbolic as drn
from drn_symbolic.numerics.arithmetic import precision
from drn_symbolic.numerics.correlation import Sampled, correlation
from drn_symbolic.numerics.landmarks import Mark
from drn_symbolic.numerics.namespaces import to_mpmath


def recursion(layer, depth, weight, bias):
    """(ρ, ε_r, offset), where `layer(r, c)` gives Q, C and χ."""
    power, shared, rho = 1, 0, 1
    for _ in range(depth):
        power, shared, chi = layer(weight * power + bias, weight * shared + bias)
        rho *= weight * chi
    return rho, power - shared - rho, shared


def test_the_papers_depth_3():
    ours = drn.Network(**DEPTH3).shallow_equivalent()
    assert_close(ours["rho"], RHO)
    assert_close(ours["eps_r"], EPS)
    assert ours["offset_variance"] == 0


def test_per_layer_activations_and_variances(mp):
    _, slope1, rest1 = map(mp.mpf, kappas("erf", "5/4", 40))
    variance = 3 * (slope1**2 * 5 / 4 + rest1**2)
    _, slope2, rest2 = map(mp.mpf, kappas("tanh", mp.nstr(variance, 45), 40))
    net = drn.Network(
        ["erf", "tanh"], weight_variance="0.5,3", readout_variance=2, noise=0.25, spectrum="atoms(1, 4)"
    ).shallow_equivalent()
    assert_close(net["rho"], 3 * slope1**2 * slope2**2)
    assert_close(net["eps_r"], 0.25 + 2 * (3 * slope2**2 * rest1**2 + rest2**2))


@pytest.mark.parametrize(("depth", "weight", "bias"), [(3, 1, 0), (100, 2, 0), (4, 2, 0.25)])
def test_relu_follows_the_arc_cosine_kernel(mp, depth, weight, bias):
    def layer(r, c):
        theta = mp.acos(mp.mpf(c) / r)
        return (
            mp.mpf(r) / 2,
            r * (mp.sin(theta) + (mp.pi - theta) * c / r) / 2 / mp.pi,
            (1 - theta / mp.pi) / 2,
        )

    net = drn.Network("relu", depth, weight_variance=weight, bias_variance=bias)
    for ours, theirs in zip(
        net.shallow_equivalent().values(), recursion(layer, depth, weight, bias), strict=True
    ):
        assert_close(ours, theirs)


def arcsine_layer(mp, r, c):
    angles = [2 / mp.pi * mp.asin(2 * v / (1 + 2 * r)) for v in (r, c)]
    return *angles, 4 / mp.pi / mp.sqrt((1 + 2 * r) ** 2 - 4 * c**2)


@pytest.mark.parametrize(("depth", "bias"), [(2, "0.001"), (1, "30"), (8, "2")])
def test_erf_follows_the_arcsine_law_with_and_without_the_rules(mp, depth, bias):
    """The factor hides erf from the rules. Depth and a large bias take c close to r."""
    expected = recursion(lambda r, c: arcsine_layer(mp, r, c), depth, 1, mp.mpf(bias))
    for text in ("erf", "erf(x)*(tanh(x)**2 + 1/cosh(x)**2)"):
        ours = drn.Network(text, depth, bias_variance=bias).shallow_equivalent(20)
        for value, theirs in zip(ours.values(), expected, strict=True):
            assert_close(value, theirs, 20)


@pytest.mark.parametrize("c", ["0.3", "1.999"])
def test_each_method_for_the_correlation(mp, c):
    """erf by Parseval, to the third derivative; sign, which has a jump, by the other two."""

    def values(f, width, orders):
        with precision(60) as ar:
            sigma = Sampled(f, lambda ar: [Mark(ar.number(0), width)])
            return map(to_mpmath, correlation(sigma, ar.number(2), ar.number(c), orders, ar))

    for k, value in enumerate(values(lambda ar, z: ar.erf(z), 1, [0, 1, 2, 3])):
        assert_close(value, mp.diff(lambda v: arcsine_layer(mp, mp.mpf(2), v)[1], mp.mpf(c), k), 14)
    for k, value in enumerate(values(lambda ar, z: ar.sign(z), 0, [0, 1])):
        assert_close(value, mp.diff(lambda v: 2 / mp.pi * mp.asin(v / 2), mp.mpf(c), k), 11)


@pytest.mark.parametrize(
    ("name", "sigma", "depth", "bias"),
    [
        ("gelu", lambda z: z * (1 + erf(z / 2**0.5)) / 2, 3, 0),
        ("silu", lambda z: z * expit(z), 3, 0),
        ("sigmoid", expit, 3, 0),
        ("tanh", np.tanh, 2, 0.5),
    ],
)
def test_smooth_activations_against_a_product_rule(name, sigma, depth, bias):
    nodes, weights = np.polynomial.hermite_e.hermegauss(200)
    weights /= weights.sum()

    def layer(r, c):
        values = sigma(np.sqrt(c) * nodes[:, None] + np.sqrt(r - c) * nodes)
        means, slopes = values @ weights, values @ (nodes * weights) / np.sqrt(r - c)
        return weights @ values**2 @ weights, weights @ means**2, weights @ slopes**2

    ours = drn.Network(name, depth, bias_variance=bias).shallow_equivalent(15)
    assert list(map(float, ours.values())) == pytest.approx(recursion(layer, depth, 1, bias), rel=1e-9)


def test_a_fixed_shift_centres_only_the_first_layer():
    shifted = "relu(x) - 1/sqrt(2*pi)"
    assert drn.Network(shifted).shallow_equivalent()["offset_variance"] == 0
    assert drn.Network(shifted, 2).shallow_equivalent()["offset_variance"] > 0
    assert drn.Network("relu", 2, center=True).shallow_equivalent()["offset_variance"] == 0


def test_normalised_layers_have_unit_power(mp):
    ours = drn.Network("relu", 2, center=True, normalize=True).shallow_equivalent()
    assert_close(ours["rho"], (1 / (2 - 2 / mp.pi)) ** 2)
    assert_close(mp.mpf(ours["rho"]) + ours["eps_r"], 1)


@pytest.mark.parametrize(
    "inputs",
    [
        {"activation": "relu", "layers": 2},
        {"activation": "tanh(x) + 1e-50"},
        {"activation": "relu", "center": True, "bias_variance": "0.5"},
    ],
)
def test_no_offset_goes_unseen(inputs):
    assert problem(task="classification", **inputs).solve(0).offset_variance > 0
    assert "averaged over" in " ".join(problem(task="classification", **inputs).equations().text().split())


def test_a_condition_is_checked_in_every_layer():
    assert drn.Network("exp(x**2/8)", 1, weight_variance="1.5").shallow_equivalent()["eps_r"] > 0
    with pytest.raises(drn.InputError, match="diverges"):
        drn.Network("exp(x**2/8)", 2, weight_variance="1.5").shallow_equivalent()


def test_a_dead_layer_is_refused():
    with pytest.raises(drn.InputError, match="r = 0"):
        drn.Network(["0*x", "tanh"])
