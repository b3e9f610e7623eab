"""The Bayes errors, against closed forms, limits and plain mpmath."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EPS, RHO, assert_close, problem

import drn_symbolic as drn

SPECTRA = st.sampled_from(["identity", "mp(2)", "atoms(1, 4)", "toeplitz(0.8)", "uniform(0, 3)"])
TASKS = st.sampled_from(["regression", "classification"])


@pytest.mark.parametrize("alpha", ["1e-8", "0.5", "1", "7", "1e12"])
def test_isotropic_regression_is_the_root_of_a_quadratic(mp, alpha):
    rho, eps, ratio = map(mp.mpf, (RHO, EPS, alpha))
    half = (eps + rho - ratio * rho) / 2
    assert_close(problem().solve(alpha).error, half + mp.sqrt(half**2 + ratio * rho * eps))


@pytest.mark.parametrize(
    ("inputs", "alpha", "error"),
    [
        ({}, "0.5", "0.3740089393334463026267578148802822"),
        ({"spectrum": "mp(2)"}, 2, "0.2282802850516758231416420377854505"),
        ({"layers": 0}, 5, "0.08393516984452636661992219785194959"),
        (
            {"activation": "relu", "center": True, "layers": 3, "weight_variance": 2, "noise": "0.1"},
            2,
            "0.4050720696338616178251286818763193",
        ),
    ],
)
def test_classification_against_independent_values(inputs, alpha, error):
    assert_close(problem(task="classification", **inputs).solve(alpha).error, error)


def test_classification_at_both_ends_of_alpha(mp):
    rho, total = mp.mpf(RHO), mp.mpf(RHO) + mp.mpf(EPS)
    few, many = (point.error for point in problem(task="classification").sweep(["1e-8", "1e12"]))
    assert_close(0.5 - mp.mpf(few), rho / total * mp.sqrt(2e-8 / mp.pi) / mp.pi, 7)
    assert_close(many, mp.acos(mp.sqrt(rho / total)) / mp.pi, 10)


def test_the_perceptron_falls_as_0_442_over_alpha(mp):
    constant = 1 / mp.quad(lambda t: mp.exp(-t * t) / mp.ncdf(t), [-20, -5, 0, 5, 20]) * mp.sqrt(2 * mp.pi)
    assert round(constant, 3) == mp.mpf(0.442)
    assert_close(problem(layers=0, task="classification").solve("1e12").error, constant / 10**12, 10)


@pytest.mark.parametrize("target", [{"layers": 0}, {"activation": "x", "layers": 2}])
def test_a_noiseless_linear_target_has_a_kink(target):
    errors = [point.error for point in problem(**target).sweep([0, "1/4", "1 - 1e-40", 1, 3])]
    for ours, exact in zip(errors, [1, "0.75", "1e-40", 0, 0], strict=True):
        assert_close(ours, exact)


def test_the_kink_is_at_the_rank():
    before, at = problem(layers=0, spectrum="mp(2)").sweep(["0.499", "0.5"])
    assert before.error > 0 and at.error == 0


def test_nothing_is_learnt_from_an_even_activation_or_from_no_samples():
    assert problem(activation="x**2 - 1").solve(3).error == 2
    assert problem(activation="x**2 - 1", task="classification").solve(3).error == 0.5
    assert problem(task="classification").solve(0).error == 0.5
    assert_close(problem().solve(0).error, sp.Rational(RHO) + sp.Rational(EPS))


def test_the_direct_inputs_match_the_deep_target():
    shallow = problem(layers=0, readout_variance=RHO, noise=EPS, task="classification")
    assert_close(shallow.solve(2).error, "0.2795181744757421874639975459239902")


@settings(max_examples=15)
@given(SPECTRA, TASKS, st.sampled_from(["0.01", "0.5", "4"]))
def test_the_error_falls_with_alpha_to_its_plateau(spectrum, task, noise):
    curve = problem(layers=0, noise=noise, spectrum=spectrum, task=task).curve(np.geomspace(1e-3, 1e9, 25))
    assert (np.diff(curve.error) < 0).all()
    if task == "regression":
        assert curve.error[-1] == pytest.approx(float(noise), rel=1e-8)


def test_an_unknown_value_is_asked_for():
    with pytest.raises(drn.InputError, match="--param Delta"):
        problem(noise="Delta").solve(1)
