"""The error at the ends of α: its series, and its limit."""

import pytest
import sympy as sp
from support import EPS, RHO, RIDGE, assert_close, problem

import drn_symbolic as drn

LABELS = {"task": "classification"}
RELU = LABELS | {"activation": "relu", "offset": "0.3"}
CASES = {
    "bayes": {"spectrum": "mp(1/2)"},
    "a spectrum with zeros": {"spectrum": "atoms(0, 1, 4)"},
    "a free product": {"spectrum": "freemul(atoms(1, 4), uniform(1, 2))"},
    "bayes classification": LABELS | {"spectrum": "toeplitz(1/3)"},
    "perceptron": LABELS | {"layers": 0},
    "ridge": RIDGE | {"lam": "0.3", "spectrum": "uniform(1, 3)"},
    "ridgeless": RIDGE | {"lam": 0},
    "best ridge classification": RIDGE | LABELS,
    "kernel": RIDGE | {"student": "relu", "lam": "0.1"},
    "features": RIDGE | {"student": "relu", "widths": 2, "lam": 1},
}


@pytest.mark.parametrize("at", ["inf", 0])
@pytest.mark.parametrize("name", CASES)
def test_the_remainder_is_smaller_than_the_last_term(mp, name, at):
    ours, alpha = problem(**CASES[name]), "1e-10" if at == 0 else "1e10"
    terms = drn.expand(ours, 2, at=at).terms
    assert terms[-1].power == (2 if at == 0 else -2)
    series = mp.fsum(mp.mpf(t.value) * mp.mpf(alpha) ** (mp.mpf(t.power.p) / t.power.q) for t in terms)
    assert abs(ours.solve(alpha).error - series) < 1e-24


def test_the_coefficients_are_exact(mp):
    rho, eps = sp.symbols("rho eps_r", positive=True)
    terms = drn.expand(problem(), 2).terms
    assert [
        sp.simplify(t.formula - c) for t, c in zip(terms, (eps, eps, eps - eps**2 / rho), strict=True)
    ] == [0] * 3
    assert_close(terms[2].value, mp.mpf(EPS) - mp.mpf(EPS) ** 2 / mp.mpf(RHO))
    assert_close(
        drn.expand(problem(**CASES["perceptron"]), 1).terms[1].value, "0.44170004358490828995015469156714"
    )


def test_a_free_penalty_stays_in_the_formulas(cli):
    flags = ("expand", "-a", "erf", "--method", "ridge", "--lambda", "lambda", "--format", "json")
    first, _, last = cli(*flags).json["terms"]
    assert first["value"] and last["value"] is None and "lambda" in last["formula"] and last["power"] == "-2"


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"spectrum": "mp(1)"}, "no power series"),
        ({"spectrum": "uniform(0, 2)"}, "no power series"),
        ({"loss": "huber", "lam": 1}, "No series is derived"),
        (LABELS | {"activation": "relu"}, "--offset"),
    ],
)
def test_refusals(inputs, words):
    with pytest.raises(drn.InputError, match=words):
        drn.expand(problem(**inputs), 2)


@pytest.mark.parametrize(
    "inputs",
    [
        {},
        LABELS,
        RELU,
        RIDGE | {"student": "relu", "widths": 2, "lam": 1},
        {"loss": "pinball(0.8)", "lam": 1},
        LABELS | {"loss": "hinge", "lam": 1, "student": "erf", "widths": "1/2"},
        RELU | {"loss": "logistic", "lam": 1},
        RELU | {"loss": "logistic", "lam": 1, "intercept": True},
        LABELS | {"layers": 0, "offset": "0.3", "method": "ridge", "lam": 1},
        LABELS | {"layers": 0, "offset": "0.3", "method": "ridge", "lam": 1, "intercept": True},
    ],
)
def test_infinitely_many_samples(inputs):
    many, endless = problem(**inputs).sweep(["1e8", "inf"], 12)
    assert_close(endless.error, many.error, 3 if "layers" in inputs else 6)
    assert endless.error < many.error or "loss" in inputs or "method" in inputs


def test_the_limit_is_the_plateau(cli):
    assert_close(problem().solve(float("inf")).error, EPS)
    assert problem().curve([1, float("inf")]).error[1] == pytest.approx(float(EPS))
    assert cli("solve", "-a", "erf", "--alpha", "1,inf", "--format", "json", "-o", "r.json").status == 0
    assert cli("check", "r.json").status == 0
