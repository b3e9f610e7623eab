"""The slope of the error in λ, and the search for its zero."""

import pytest
import sympy as sp
from support import LOGISTIC, RIDGE, assert_close, problem

import drn_symbolic as drn
from drn_symbolic.numerics.arithmetic import precision
from drn_symbolic.numerics.namespaces import to_mpmath
from drn_symbolic.numerics.normal import means
from drn_symbolic.symbolic.functions import Phi, Sigmoid
from drn_symbolic.symbolic.integrals import Mean, merged
from drn_symbolic.symbolic.rates import along
from drn_symbolic.symbolic.symbols import V, m, q, u, xi

HINGE = {"task": "classification", "loss": "hinge"}
CHART = (u - V * Sigmoid(-u)) / sp.sqrt(q)


def value(e, mp, shift=0):
    """`e` on the path V = 2 + t, q = 3 − 2t, m = 1 + 3t, at t = `shift`."""
    with precision(200) as ar:
        point = {V: 2 + shift, q: 3 - 2 * shift, m: 1 + 3 * shift}
        return mp.mpf(to_mpmath(means((e,))(ar, {k: ar.number(sp.S(v)) for k, v in point.items()})[0]))


@pytest.mark.parametrize(
    "e",
    [
        sp.log(Mean(xi**2 * Phi(m + sp.sqrt(q) * xi), 1 - V, q) + q**V),
        Mean(Sigmoid(u) * Phi(m * xi + q) / (1 + V * Sigmoid(u)), chart=CHART),
        Mean(u * Phi(m * xi), -V, m, CHART),
    ],
)
def test_a_derivative_along_a_path_against_a_difference(mp, e):
    h = sp.Rational(1, 10**15)
    rate = along({V: sp.S(1), q: sp.S(-2), m: sp.S(3)})(e)
    assert_close(value(rate, mp), (value(e, mp, h) - value(e, mp, -h)) * 10**15 / 2, 27)


def test_means_with_one_chart_and_one_factor_become_one(mp):
    up, down = (Mean(Sigmoid(u) * Phi(xi + side * m), chart=CHART) for side in (1, -1))
    whole = merged(q * up + q * down + V * up)
    assert len(whole.atoms(Mean)) == 2
    assert_close(value(whole, mp), 5 * value(up, mp) + 3 * value(down, mp), 50)


@pytest.mark.parametrize(
    "inputs",
    [
        RIDGE | {"student": "erf", "widths": "2,0.75", "spectrum": "freeadd(mp(2), atoms(1, 3))"},
        RIDGE | {"student": "relu", "widths": 3, "spectrum": "density(x*(2 - x), 0, 2)"},
        LOGISTIC | {"activation": "relu", "offset": "0.4", "intercept": True, "spectrum": "toeplitz(0.7)"},
        LOGISTIC | {"activation": "relu"},
        HINGE | {"activation": "relu", "noise": "0.1"},
    ],
)
def test_the_error_is_the_same_on_both_sides_of_the_best_lambda(mp, inputs):
    """A λ that is off by δ would tilt the two errors by 4δ/h of their rise."""
    best, h = problem(**inputs).solve(2, 22), mp.mpf(10) ** -7
    sides = problem(**inputs).sweep([2], 28, lam=[mp.nstr(best.lam * mp.exp(k * h), 40) for k in (-1, 1)])
    left, right = (mp.mpf(point.error) for point in sides)
    rise = (left + right) / 2 - best.error
    assert rise > 0 and abs(right - left) < 10 * h * rise


def test_the_floor_of_a_shallow_dip_beside_a_plateau(mp):
    """The dip is lopsided, so the tilt is taken to fourth order. A λ that is off by δ would make it 24δ/h."""
    ours, h = problem(**HINGE, activation="relu", layers=3, noise="0.1"), mp.mpf(10) ** -5
    best = ours.solve(2, 26)
    sides = ours.sweep([2], 26, lam=[mp.nstr(best.lam * mp.exp(k * h), 40) for k in (-2, -1, 1, 2)])
    far_left, left, right, far_right = (mp.mpf(point.error) - best.error for point in sides)
    assert left > 0 and abs(8 * (right - left) - (far_right - far_left)) < 1e-8 * left


def test_a_hinge_with_next_to_no_signal_has_the_error_of_hebbs_rule(mp):
    """Under a strong penalty no margin reaches the kink, so the weights sum the labelled inputs."""
    best = drn.Problem(drn.Network(layers=0, noise=10**4), **HINGE).solve(1)
    overlap = 2 / mp.pi / 10001
    assert best.lam == float("inf") and "Every large λ" in best.note and best.train_loss is None
    assert_close(best.error, mp.acos(mp.sqrt(overlap / (1 + overlap) / 10001)) / mp.pi)
