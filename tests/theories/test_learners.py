"""Ridge, logistic, random features and kernels."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EPS, LOGISTIC, RHO, RIDGE, assert_close, problem

import drn_symbolic as drn

LEARNERS = st.sampled_from([RIDGE, RIDGE | {"task": "classification"}, LOGISTIC])
SPECTRA = st.sampled_from(["identity", "mp(1/2)", "mp(3)", "atoms(1, 4)", "toeplitz(0.7)"])
PENALTIES = st.sampled_from(["0.001", "0.05", "1", "30"])
ALPHAS = [0.1, 0.7, 1, 2.5, 20]


@pytest.mark.parametrize(
    ("inputs", "alpha", "error"),
    [
        (RIDGE | {"lam": "0.1", "spectrum": "mp(1/2)"}, 2, "0.2521046718866535303401715472186819"),
        (RIDGE | {"task": "classification"}, 2, "0.2805597916566637027820208268062231"),
        (RIDGE | {"student": "relu", "lam": "0.05"}, 2, "0.2509503606545723718891887830045724"),
        (RIDGE | {"student": "tanh", "widths": 1.5, "lam": 0.001}, 1.5, "1.03092512476142889259258920034108"),
        (LOGISTIC | {"lam": "0.1"}, "0.5", "0.3743144358059112171591986434624566"),
        (LOGISTIC | {"layers": 0, "lam": 0}, 2, "0.188478610316091615738152131863774"),
        (
            LOGISTIC | {"lam": "0.2", "student": "erf", "widths": "2,0.75", "spectrum": "mp(1/2)"},
            2,
            "0.3417263587935050204322591557442255",
        ),
        (
            RIDGE | {"activation": "relu", "center": True, "student": "relu", "degree": 2, "lam": "0.001"},
            2,
            "0.02025901063198508187654557449569638",
        ),
    ],
)
def test_against_independent_values(inputs, alpha, error):
    assert_close(problem(**inputs).solve(alpha).error, error)


def test_ridgeless_regression_on_both_sides_of_the_peak_and_on_it():
    rho, eps = sp.Rational(RHO), sp.Rational(EPS)
    below, peak, above = problem(lam=0, **RIDGE).sweep(["1/2", 1, 3])
    assert_close(below.error, rho / 2 + 2 * eps)
    assert_close(peak.error, "inf")
    assert_close(above.error, eps * 3 / 2)
    assert problem(layers=0, lam=0, **RIDGE).solve(1).error == 0
    assert problem(layers=0, lam=0, task="classification", **RIDGE).solve(1).error == 0.5


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_kernel_is_smooth_at_no_penalty(task):
    below, at, above = (
        problem(student="relu", lam=lam, task=task, **RIDGE).solve(2) for lam in ("-1e-40", 0, "1e-40")
    )
    assert below.order_parameters["V"] < 0 and at.order_parameters["V_hat"] == 0
    assert_close(at.order_parameters["V"], "inf")
    for near in (below, above):
        assert_close(at.error, near.error)
        assert_close(at.order_parameters["q"], near.order_parameters["q"])


def test_a_matched_kernel_needs_no_penalty():
    target = {"activation": "relu", "center": True}
    best = problem(student="relu", **target, **RIDGE).solve(2)
    assert best.lam == 0
    assert_close(best.error, problem(**target).solve(2).error)


@pytest.mark.parametrize("spectrum", ["identity", "freemul(atoms(1, 4), mp(2))"])
@pytest.mark.parametrize("student", [None, "relu", "sign"])
def test_ridge_and_kernels_reach_the_bayes_error(student, spectrum):
    best = problem(student=student, spectrum=spectrum, **RIDGE).solve(2)
    assert_close(best.error, problem(spectrum=spectrum).solve(2).error)
    assert (best.lam < 0) == (student == "sign") or spectrum != "identity"


def test_the_best_lambda_of_ridge_in_closed_form():
    rho, eps = sp.Rational(RHO), sp.Rational(EPS)
    assert_close(problem(**RIDGE).solve(2).lam, eps / rho)
    assert_close(problem(task="classification", **RIDGE).solve(2).lam, sp.pi * (rho + eps) / (2 * rho) - 1)


@pytest.mark.parametrize("learner", [LOGISTIC, RIDGE | {"student": "tanh", "widths": 3}])
def test_a_searched_lambda_has_all_its_digits(mp, learner):
    """The parabola through its two neighbours has its vertex there."""
    best, h = problem(**learner).solve(2, 20), mp.mpf(10) ** -12
    left, middle, right = (
        mp.mpf(problem(lam=mp.nstr(k * h + best.lam, 50), **learner).solve(2, 45).error) for k in (-1, 0, 1)
    )
    assert left > middle < right
    assert abs(h * (right - left) / (left - 2 * middle + right)) < 1e-20


@pytest.mark.parametrize("learner", [LOGISTIC, RIDGE | {"student": "relu", "widths": 3}])
def test_no_lambda_on_a_grid_is_better_than_the_best(learner):
    alphas = np.geomspace(0.01, 1000, 11)
    errors = [problem(lam=lam, **learner).curve(alphas).error for lam in np.geomspace(1e-3, 100, 16)]
    assert (problem(**learner).curve(alphas).error < np.min(errors, axis=0)).all()


@pytest.mark.parametrize(
    ("inputs", "alpha"),
    [
        ({"loss": "hinge", "noise": "0.1"}, "0.001"),  # a dip beside the plateau of weak penalties
        ({"loss": "hinge", "noise": 10}, "0.3"),  # and beside that of strong ones
        ({"loss": "logistic"}, "1e5"),  # float64 loses the roots before the valley, which is below the limit
    ],
)
def test_a_shallow_or_stiff_valley_has_the_best_lambda(mp, inputs, alpha):
    inputs = inputs | {"layers": 0, "task": "classification"}
    best = problem(**inputs).solve(alpha, 12)
    lams = [mp.nstr(k * mp.mpf(best.lam), 20) for k in (1, 1 - mp.mpf("1e-9"), 1 + mp.mpf("1e-9"), 0.5, 2)]
    least, *others = (mp.mpf(point.error) for point in problem(**inputs).sweep([alpha], 40, lam=lams))
    assert least < min(others)


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_target_with_no_linear_part_is_best_fitted_with_no_weights(loss):
    best = problem(activation="abs", layers=1, center=True, loss=loss).solve("0.5")
    assert best.lam == float("inf")
    assert_close(best.error, 1 - 2 / sp.pi)


def test_a_kernel_hinge_whose_error_only_rises_from_its_plateau_is_best_with_no_penalty():
    inputs = {"activation": "mish", "noise": "0.1", "center": True, "task": "classification"}
    inputs |= {"loss": "hinge", "student": "gelu"}
    best = problem(**inputs).solve(6)
    errors = [point.error for point in problem(**inputs).sweep([6], lam=["0", "0.01", "0.03", "0.1", "10"])]
    assert best.lam == 0
    assert_close(best.error, errors[0])
    assert errors == sorted(errors)


@pytest.mark.parametrize("learner", [LOGISTIC, {"task": "classification", "loss": "hinge"}])
def test_a_curve_has_twelve_digits_of_the_best_lambda(learner):
    """At the least α the error changes by less than 1e-4 of itself over all λ."""
    ours, alphas = problem(**learner), [0.001, 0.3, 7]
    exact = [float(point.lam) for point in ours.sweep(alphas, 14)]
    assert ours.curve(alphas).lam.tolist() == pytest.approx(exact, rel=1e-12, abs=0)


@pytest.mark.parametrize("lam", ["1e-6", "1", "1e6"])
def test_a_noiseless_classifier_solves_the_printed_equations(lam):
    """It is solved with a form of qT − m² that does not cancel."""
    ours = problem(layers=0, spectrum="atoms(1, 4)", student="erf", lam=lam, **LOGISTIC)
    order = ours.solve(3, 30).order_parameters
    residuals = ours.equations().residuals(3, **{name: str(value) for name, value in order.items()})
    assert all(abs(residuals[name]) < 1e-24 * order[name] for name in order)


def test_an_optimum_at_either_end_is_reported_as_such():
    kernel = LOGISTIC | {"layers": 0, "student": "sign"}
    least = problem(**kernel).solve(2, 15)
    assert least.lam == 0 and "least" in least.note
    assert_close(least.error, problem(lam=0, **kernel).solve(2, 15).error, 15)
    blind = problem(student="abs", widths=2, **RIDGE).solve(2)
    assert_close(blind.lam, "inf")
    assert_close(blind.error, sp.Rational(RHO) + sp.Rational(EPS))


@pytest.mark.parametrize(
    ("learner", "growth"), [(LOGISTIC, 10**6), (RIDGE | {"student": "relu", "widths": 3}, 1)]
)
def test_the_best_lambda_is_found_where_the_error_hardly_depends_on_it(learner, growth):
    """At large α it settles, or λ/α does, while what it gains falls below the digits asked."""
    many, more = problem(**learner).sweep(["1e6", "1e12"], 12)
    assert_close(more.lam / growth, many.lam, 2)


def test_a_curve_at_an_extreme_penalty():
    kernel = problem(student="tanh(2*x)", lam="1e-80", **LOGISTIC)
    assert_close(kernel.curve([2]).error[0], kernel.solve(2, 13).error, 12)


def test_logistic_converges_around_the_separability_threshold():
    """Above the threshold a tiny λ is as good as none; below, the max-margin limit is neared slowly."""
    alphas = [0.5, 3, 6, 100, 1e6]
    tiny, small, none = (
        np.array([float(point.error) for point in problem(lam=lam, **LOGISTIC).sweep(alphas, 15)])
        for lam in ("1e-8", "1e-4", 0)
    )
    assert tiny[2:] == pytest.approx(none[2:], abs=1e-7)
    assert (abs(tiny - none)[:2] < abs(small - none)[:2]).all()


@settings(max_examples=30)
@given(LEARNERS, SPECTRA, PENALTIES, st.sampled_from([None, "0.5", "3", "2,1", "inf"]))
def test_no_learner_beats_bayes(learner, spectrum, lam, widths):
    student = {"student": "relu", "widths": widths} if widths else {}
    ours = problem(spectrum=spectrum, lam=lam, **learner, **student).curve(ALPHAS)
    assert (ours.error > problem(spectrum=spectrum, task=learner.get("task")).curve(ALPHAS).error).all()


@settings(max_examples=12)
@given(LEARNERS, SPECTRA, PENALTIES)
def test_a_wide_student_tends_to_the_kernel(learner, spectrum, lam):
    wide, wider, kernel = (
        problem(spectrum=spectrum, lam=lam, student="tanh", widths=width, **learner).curve(ALPHAS).error
        for width in ("1e5", "1e8", "inf")
    )
    assert (abs(wider - kernel) < abs(wide - kernel) / 500).all()


def test_kernels_pass_below_the_plateau_at_degree_2():
    """A centred ReLU has 1/4π of its power at degree 2."""
    curve = problem(activation="relu", center=True, student="relu", degree=2, **RIDGE).curve([0, 1e9])
    assert curve.error.tolist() == pytest.approx([curve.eps_r, curve.eps_r - 1 / (4 * np.pi)], rel=1e-8)


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        ({"lam": "0.1"}, "--method"),
        ({"student": "relu"}, "--method"),
        ({"method": "logistic"}, "classification"),
        (RIDGE | {"widths": 2}, "--student"),
        (RIDGE | {"lam": -1}, "lambda"),
        (RIDGE | {"student": "relu", "lam": "-0.091"}, "lambda"),
        (RIDGE | {"degree": 2}, "kernel"),
        (RIDGE | {"student": "hermite(x, 3)", "degree": 2}, "degree"),
    ],
)
def test_what_does_not_apply_is_refused(inputs, says):
    with pytest.raises(drn.InputError, match=says):
        problem(**inputs).solve(1)
