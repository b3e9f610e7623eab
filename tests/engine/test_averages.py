"""The parts that make an average over the offset quick, and the search for its best λ."""

import math
import pickle

import numpy as np
import pytest
from support import RIDGE, assert_close, problem

from drn_symbolic.engine.solving import survey
from drn_symbolic.engine.solving.interpolation import Interpolated
from drn_symbolic.engine.solving.offsets import Offsets, needed
from drn_symbolic.engine.solving.scans import rises
from drn_symbolic.numerics.arithmetic import float64, precision

HINGE = {"task": "classification", "loss": "hinge", "layers": 1}


@pytest.mark.parametrize(("centre", "height"), [(0, 2), (0, 0.4), (1.5, 0.5)])
def test_float64_predicts_the_rule_that_a_pole_needs(centre, height):
    def terms(fineness, ar):
        _, b, weights = Offsets(ar.number(1), ar.number(1), 118, ar).rule(fineness)
        return (weights * sum(1 / ((b - side * centre) ** 2 + height**2) for side in (1, -1)))[None]

    with float64() as ar:
        pilot = terms(240, ar)
        (fineness,) = needed(pilot, pilot.sum(axis=1), 240, 118, ar)
    with precision(300) as ar:
        exact = terms(4 * fineness, ar).sum()
        enough, fewer = (abs(terms(k * fineness, ar).sum() / exact - 1) for k in (1, 0.6))
    assert enough < 2.0**-116 < fewer


def test_the_two_rules_of_a_certificate_differ_at_a_thousand_digits():
    with float64() as ar:
        first, second = (Offsets(1.0, 1.0, 10, ar).rule(f).places[1] for f in (3400, 3408))
    assert second < first


def test_interpolated_transforms_keep_their_digits_at_any_s():
    def exact(s):
        root = np.sqrt(1 + s)
        return np.array([1 / (1 + s) + 3 / (40 + s), 1 / (root * np.sqrt(s))])

    s = np.geomspace(1e-30, 1e60, 777)
    assert Interpolated(exact, {})(s) == pytest.approx(exact(s), rel=2e-14, abs=0)
    with float64():
        assert np.isnan(Interpolated(exact, {})(np.array([np.nan, 0.0, np.inf]))).all()


def test_a_problem_pickles_after_an_average():
    ours = problem(**RIDGE | {"activation": "relu", "task": "classification", "lam": 1})
    error = ours.solve(2, 12).error
    assert_close(pickle.loads(pickle.dumps(ours)).solve(2, 12).error, error, 12)


def test_a_fall_that_ends_in_lost_roots_is_no_rise_from_the_limit():
    """The first errors are those of a logistic loss whose valley is at the next decade."""
    decades = [-7, -8, -10, -11, -12]
    with float64() as ar:
        assert not rises(np.array([23.06, 15.85, 7.796, 5.779, np.inf]), 5.005, decades, ar)
        assert rises(np.array([*(5 + 10 ** (np.array(decades[:-1]) / 2)), np.inf]), 5, decades, ar)


def test_a_sketch_does_not_choose_between_two_valleys_of_nearly_one_depth(monkeypatch):
    with float64() as ar:
        assert survey._has_rivals(np.array([0.5, 0.3, 0.4, 0.30001, 0.6]), ar)
        assert not survey._has_rivals(np.array([0.5, 0.3, 0.4, 0.35, 0.6]), ar)
        assert not survey._has_rivals(np.array([0.30001, 0.30001, 0.3, 0.30001, np.inf]), ar)
    inputs = {"activation": "relu", "task": "classification", "loss": "square", "layers": 1}
    sketched = problem(**inputs).solve(2, 12)
    monkeypatch.setattr(survey, "_has_rivals", lambda *_: True)
    assert_close(problem(**inputs).solve(2, 12).lam, sketched.lam, 12)


@pytest.mark.parametrize(
    ("inputs", "best", "others"),
    [
        ({"activation": "relu", "student": "erf"}, 0, ["0", "0.1", "10"]),
        ({"activation": "sigmoid", "layers": 3, "noise": "0.1"}, math.inf, ["1e4", "4", "0.1"]),
    ],
)
def test_an_averaged_hinge_is_best_on_its_plateau(inputs, best, others):
    found = problem(**HINGE | inputs).solve(6, 12)
    errors = [problem(**HINGE | inputs, lam=lam).curve([6]).error[0] for lam in others]
    assert found.lam == best and errors == sorted(errors)
    assert float(found.error) == pytest.approx(errors[0], rel=1e-12)
