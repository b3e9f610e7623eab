"""Committees, trained students, and the Bayes error at n ∝ d²."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import erfinv
from support import RIDGE, assert_close, assert_compiles, exported, needs_tex, problem

import derivations
import drn_symbolic as drn

SIGNS = {"activation": "sign", "committee": "inf", "task": "classification"}
PAIR = {"activation": "sign", "committee": 2}
GIBBS = {"method": "gibbs", "student": "erf", "widths": "0.5", "temperature": "0.1"}
SQUARE = {"activation": "square", "degree": 2, "target_widths": "0.5"}
REGIMES = {
    "committee": SIGNS,
    "noisy committee": {"activation": "relu", "committee": "inf", "noise": "0.01"},
    "two units": PAIR,
    "trained student": GIBBS,
    "deep linear student": GIBBS | {"student": "identity", "widths": "0.5,2,2", "spectrum": "mp(1/2)"},
    "unit readout": SQUARE | {"readout": "unit", "noise": "0.1"},
    "normal readout": SQUARE | {"activation": "relu"},
    "ntk": RIDGE | {"student": "relu", "kernel": "ntk", "lam": "0.1"},
}


def test_the_committee_of_squares_in_closed_form():
    squares = problem(activation="square", committee="inf")
    for point, error in zip(squares.sweep("0,0.25,0.6,0.9,1.5"), (2, 2, "1.92", "0.72", 0), strict=True):
        assert_close(point.error, error)
    assert_close(drn.thresholds(squares).alpha_c, "0.5")


def test_the_committee_of_signs_stays_on_its_plateau(mp):
    found, (before, after) = drn.thresholds(problem(**SIGNS), 12), problem(**SIGNS).sweep([7.6, 7.7], 20)
    assert (found.alpha_c, found.alpha_amp) == (None, None)
    assert (round(float(found.alpha_spinodal), 5), round(float(found.alpha_it), 5)) == (7.16924, 7.68022)
    for plateau in (before.error, before.error_amp, after.error_amp):
        assert_close(plateau, mp.acos(mp.sqrt(2 / mp.pi)) / mp.pi, 20)
    assert after.error < 0.15


def test_a_committee_with_no_closed_form_is_the_same():
    """The factor hides erf from the rules."""
    known, hidden = (
        problem(activation=f, committee="inf", noise="0.01").solve(3, 12)
        for f in ("erf", "erf(x)*(tanh(x)**2 + 1/cosh(x)**2)")
    )
    assert known.error < known.error_amp
    assert_close(hidden.error, known.error, 12)


def test_two_units_against_independent_values():
    assert_close(drn.thresholds(problem(**PAIR), 8).alpha_c, "2.05238", 5)
    curve = problem(**PAIR).curve([0, 1, 2.05, 2.5])
    assert curve.error[[0, 1, 3]] == pytest.approx([1, 0.69147665, 0.49541042], abs=2e-8)
    assert (curve.order_parameters["q"] > 0).tolist() == [False, False, False, True]
    alike = problem(**PAIR).solve(1)
    assert alike.digits == 12 and "12 digits" in alike.text() and problem(**PAIR).solve(1, 30).digits == 30


def test_q_minimises_the_action_of_a_real_kernel_matrix():
    """The student's NNGP kernel is the arcsine law. The target is linear, with noise."""
    rng, d, found = np.random.default_rng(0), 300, []
    for _ in range(8):
        inputs, w = rng.normal(size=(2 * d, d)), rng.normal(size=d)
        y = 2 * inputs @ w / np.linalg.norm(w) + rng.normal(size=2 * d) * 0.3**0.5
        scales = np.sqrt(1 + 2 * (inputs**2).mean(axis=1))
        values, basis = np.linalg.eigh(
            np.arcsin(2 * inputs @ inputs.T / d / np.outer(scales, scales)) * 2 / np.pi
        )

        def action(q, values=values, power=(y @ basis) ** 2):
            return (q - np.log(q)) / 2 + (np.log(0.1 + q * values) + power / (0.1 + q * values)).sum() / d

        found.append(minimize_scalar(action, bounds=(0.01, 100), method="bounded").x)
    ours = problem(layers=0, readout_variance=4, noise="0.3", **GIBBS).solve(2, 6).order_parameters["Q"]
    assert ours > 3 and np.mean(found) == pytest.approx(float(ours), rel=0.03)


def test_a_trained_student_is_a_kernel_at_a_lower_penalty(mp):
    ours = problem(**GIBBS).solve(2, 40)
    lam = mp.nstr(mp.mpf("0.1") / ours.order_parameters["Q"], 40)
    assert_close(ours.error, problem(student="erf", lam=lam, **RIDGE).solve(2).error)
    wide = problem(**GIBBS | {"widths": "1e20"}).solve(2)
    assert_close(wide.error, problem(student="erf", lam="0.1", **RIDGE).solve(2).error, 18)


def test_a_student_that_is_the_target_is_bayes_optimal(mp):
    target = {"activation": "erf", "noise": "0.1"}
    ours, bayes = problem(**target, **GIBBS).solve(2), mp.mpf(problem(**target).solve(2, 40).error)
    assert_close(ours.order_parameters["Q"], 1)
    assert_close(ours.error, bayes)
    assert_close(ours.error_gibbs, 2 * bayes - mp.mpf("0.1"))


def test_of_two_minima_the_least_counts():
    """A weak student either ignores the data, at Q near 1, or grows large enough to fit them."""

    def action(q, power, alpha=0.5, gain=1e-3):
        lam = 1 / (q * gain)
        s = (1 + lam - alpha + np.sqrt((1 + lam - alpha) ** 2 + 4 * alpha * lam)) / (2 * alpha)
        data = alpha * np.log(q * s) + np.log(1 + 1 / s) + lam / s + power / (1 + s) / (q * gain)
        return 3 * (q ** (1 / 3) - np.log(q) / 3) + data

    grid, found = np.geomspace(0.1, 1e6, 200_000), []
    for power in (60, 160):
        values = action(grid, power)
        assert ((values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])).sum() == 2
        learner = {"student": "x/sqrt(10)", "widths": "1,1,1", "temperature": 1, "method": "gibbs"}
        found.append(
            float(problem(layers=0, readout_variance=power, **learner).solve(0.5, 8).order_parameters["Q"])
        )
        assert found[-1] == pytest.approx(grid[values.argmin()], rel=1e-3)
    assert found[0] < 2 < 100 < found[1]


@pytest.mark.parametrize("readout", ["unit", "gaussian"])
def test_mmse_against_denoising_a_real_matrix(readout):
    """The best estimator that keeps the eigenvectors puts the truth's own diagonal in their basis."""
    point = problem(**SQUARE, readout=readout).curve([0.3])
    rng, d, s, errors = np.random.default_rng(0), 500, 1 / point.order_parameters["q_hat"][0], []
    for _ in range(4):
        w, noise = rng.normal(size=(d // 2, d)), rng.normal(size=(d, d))
        a = np.ones(d // 2) if readout == "unit" else 2**0.5 * erfinv(np.linspace(-1, 1, d + 1)[1::2])
        truth = w.T * a @ w / np.sqrt(d * d / 2)
        basis = np.linalg.eigh(truth + (noise + noise.T) * np.sqrt(s / (2 * d)))[1]
        errors.append(((truth**2).sum() - (((truth @ basis) * basis).sum(axis=0) ** 2).sum()) / d)
    assert np.mean(errors) == pytest.approx(point.error[0] / 2, rel=0.02)


def test_the_published_point_and_exact_recovery(mp):
    unit = problem(**SQUARE, readout="unit")
    assert_close(mp.mpf(unit.solve("0.37894488", 8).error) / 2, "0.425322", 5)
    assert unit.solve("0.75").error == 0 < unit.solve("0.749", 8).error
    assert (
        unit.solve(1).upper_bound is False and problem(**SQUARE | {"activation": "tanh"}).solve(1).upper_bound
    )


@pytest.mark.parametrize("readout", ["unit", "gaussian"])
def test_a_wide_layer_is_learnt_no_better_than_by_its_kernel(readout):
    target = {"activation": "relu", "degree": 2}
    kernel = problem(**target, student="relu", **RIDGE).solve(2, 20).error
    assert_close(problem(**target, target_widths="inf", readout=readout).solve(2, 20).error, kernel, 20)
    assert_close(problem(**target, target_widths="1e10", readout=readout).solve(2, 12).error, kernel, 9)


def test_a_narrow_layer_of_squares_is_a_committee():
    """n = αd²/2 there, and αKd here, for K = γd."""
    narrow = problem(**SQUARE | {"target_widths": "1e-6"}, readout="unit", noise="0.1").solve("1.5e-6", 8)
    assert_close(
        narrow.error, problem(activation="square", committee="inf", noise="0.1").solve("0.75").error, 4
    )


@pytest.mark.parametrize("name", REGIMES)
def test_the_export_the_curve_and_check_agree_with_solve(cli, name):
    ours, alpha = problem(**REGIMES[name]), 10 if name == "committee" else 1
    point = ours.solve(alpha, 12)
    assert exported(ours)(alpha) == pytest.approx(float(point.error), rel=1e-10)
    assert ours.curve([alpha]).error[0] == pytest.approx(float(point.error), rel=1e-11, abs=0)
    Path("ours.json").write_text(point.json(), "utf-8")
    run = cli("check", "ours.json", "--digits", 12)
    assert run.status == 0 and "not compared" not in run.out


@pytest.mark.parametrize(
    "name", ["noisy committee", "trained student", "deep linear student", "unit readout"]
)
def test_the_printed_equations_hold_at_the_solution_and_check_names_a_wrong_one(name):
    ours = problem(**REGIMES[name])
    point, equations = ours.solve(1, 15), ours.equations(12)
    order = {key: point.order_parameters[key] for key in equations.equations}
    assert max(map(abs, equations.residuals(1, **order).values())) < 1e-13
    first = next(iter(order))
    report = drn.check(
        [{"alpha": 1, "error": point.error, **order, first: order[first] * 0.9}], ours, digits=12
    )
    assert not report.passed and first in report.wrong_equations


@needs_tex
def test_every_regime_in_two_columns(cli):
    results = [problem(**inputs).equations(steps=True) for inputs in REGIMES.values()]
    results += [
        drn.kernel(drn.Network("gelu", 2)),
        drn.kernel(drn.Network("erf"), "-1:1:3"),
        drn.edge("gelu"),
    ]
    fragments = {i: result.latex(labels=f"eq:{i}", line_width="column") for i, result in enumerate(results)}
    Path("paper.tex").write_text(derivations.document(fragments, columns=2), "ascii")
    assert_compiles("paper.tex")


@pytest.mark.parametrize(
    ("inputs", "says"),
    [
        (GIBBS | {"widths": "1,1"}, "one non-linear layer"),
        (GIBBS | {"widths": "inf"}, "finite --widths"),
        (GIBBS | {"task": "classification"}, "regression"),
        (GIBBS | {"temperature": None}, "--temperature"),
        (GIBBS | {"lam": 1}, "--lambda"),
        ({"temperature": 1}, "--method gibbs"),
        (PAIR | {"committee": 3}, "2 sign units"),
        (PAIR | {"activation": "relu"}, "-a sign"),
        (SIGNS | {"layers": 2}, "one hidden layer"),
        (SIGNS | {"activation": "2*x"}, "is a linear target"),
        (SIGNS | RIDGE, "Bayes"),
        (SQUARE | {"spectrum": "mp(2)"}, "identity"),
        (SQUARE | {"target_widths": None}, "--target-widths"),
        (SQUARE | {"readout": "binary"}, "gaussian"),
        ({"target_widths": 2}, "--degree 2"),
    ],
)
def test_what_is_not_covered_is_refused(inputs, says):
    with pytest.raises(drn.InputError, match=says):
        problem(**inputs)


def test_commands_that_do_not_cover_a_regime_say_so():
    for work in (drn.expand, lambda ours: drn.simulate(ours, [1]), lambda ours: ours.solve("inf")):
        with pytest.raises(drn.InputError, match=r"not cover|not derived"):
            work(problem(**GIBBS))
