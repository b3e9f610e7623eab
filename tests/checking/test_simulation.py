"""The theory against real networks of finite size."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from support import DEPTH3_FLAGS, LOGISTIC, RIDGE, problem

import drn_symbolic as drn
from drn_symbolic.checking.training import Trainer
from drn_symbolic.symbolic.parsing.parameters import Parameters
from drn_symbolic.theories.parts.losses import read_loss

CASES = {
    "bayes": {},
    "ridgeless": RIDGE | {"lam": 0, "noise": "0.2"},
    "ridge classification": RIDGE | {"task": "classification"},
    "logistic": LOGISTIC | {"lam": "0.05"},
    "max margin": LOGISTIC | {"layers": 0, "lam": 0},
    "random features": RIDGE | {"student": "relu", "widths": 1, "lam": "0.01"},
    "deep features, logistic": LOGISTIC | {"student": "erf", "widths": "2,0.75", "lam": "0.2"},
    "kernel": RIDGE | {"student": "erf", "lam": "0.01"},
    "kernel logistic": LOGISTIC | {"student": "erf", "lam": "0.1"},
    "spectrum": RIDGE | {"spectrum": "freemul(atoms(1, 4), mp(1/2))", "lam": "0.1"},
    "deep relu with its mean": RIDGE | {"activation": "relu", "layers": 3},
    "biases": RIDGE | {"activation": "erf", "layers": 2, "bias_variance": "0.5"},
}


def assert_sharp(theory, error, stderr):
    """The simulation is within 4.5 % of the theory, so it is not within 4.5 % of a theory 10 % off."""
    assert error == pytest.approx(theory, rel=0.045)
    assert (stderr < 0.025 * theory).all()


@pytest.mark.parametrize("name", CASES)
def test_simulations_agree_with_the_theory(name):
    ours = problem(**CASES[name])
    seeds = 120 if name == "deep relu with its mean" else 30
    run = drn.simulate(ours, [2], dim=200, seeds=seeds)
    assert_sharp(ours.curve([2]).error, run.error, run.stderr)


LOSSES = {
    "hinge": {"task": "classification", "loss": "hinge", "lam": "2"},
    "huber": {"loss": "huber(1/2)", "lam": "0.3"},
    "an offset with an intercept": LOGISTIC
    | {"activation": "relu", "offset": "0.3", "intercept": True, "lam": "2"},
}


@pytest.mark.parametrize("name", LOSSES)
def test_any_loss_agrees_with_the_theory_at_its_own_penalty_only(name):
    ours, wrong = problem(**LOSSES[name]), problem(**LOSSES[name] | {"lam": "0.01"})
    run = drn.simulate(ours, [2], dim=100, seeds=60)
    assert_sharp(ours.curve([2]).error, run.error, run.stderr)
    assert run.error != pytest.approx(wrong.curve([2]).error, rel=0.045)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [("logistic", LogisticRegression(C=2, tol=1e-10)), ("hinge", SVC(C=2, kernel="linear", tol=1e-8))],
    ids=["logistic", "hinge"],
)
def test_the_trainer_finds_what_scikit_learn_finds(loss, peer):
    rng = np.random.default_rng(0)
    train, test = rng.normal(size=(2, 80, 20)) / 20**0.5
    y = np.sign(train.sum(axis=1) + 0.3 + rng.normal(size=80) / 2)
    scores = Trainer(read_loss(loss, True, Parameters()), True).scores(train, test, y, 0.5, False)
    assert scores == pytest.approx(peer.fit(train, y).decision_function(test), abs=0.02)


def test_a_kernel_at_degree_2():
    """Here the finite-size bias is of order 1/d and large, so two sizes are extrapolated."""
    ours = problem(activation="x**2 + x", noise="0.5", student="x**2 + x", degree=2, lam="1", **RIDGE)
    small, large = (drn.simulate(ours, [1.5], dim=dim, seeds=100, target_widths=10) for dim in (16, 32))
    assert_sharp(
        ours.curve([1.5]).error, 2 * large.error - small.error, np.hypot(2 * large.stderr, small.stderr)
    )


def test_a_seed_fixes_the_result():
    first, again, other = (drn.simulate(problem(), [1], dim=30, seeds=3, seed=seed) for seed in (5, 5, 6))
    assert np.array_equal(first.error, again.error) and not np.array_equal(first.error, other.error)


@pytest.mark.parametrize("form", ["json", "csv"])
def test_its_output_is_input_for_check(cli, tmp_path, form):
    size = ("--alpha", "1,2", "--dim", 100, "--format", form)
    assert cli("simulate", *DEPTH3_FLAGS, *size, "-o", "run", "--plot", "run.png").status == 0
    assert cli("check", "run", *DEPTH3_FLAGS * (form == "csv")).status == 0
    wrong = cli("check", "run", *DEPTH3_FLAGS, "--noise", 1)
    assert wrong.status == 1 and "finite-size" in wrong.out
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_bayes_is_simulated_by_ridge_or_by_message_passing(cli):
    assert "ridge" in cli("simulate", *DEPTH3_FLAGS, "--alpha", 1, "--dim", 20).out
    assert "GAMP" in cli("simulate", *DEPTH3_FLAGS, "--alpha", 1, "--dim", 20, "--task", "classification").out


def test_a_size_beyond_memory_is_refused():
    with pytest.raises(drn.InputError, match="memory"):
        drn.simulate(problem(), [1000], dim=100_000)


def test_training_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr("drn_symbolic.checking.training.MAX_STEPS", 1)
    with pytest.raises(drn.PrecisionError, match="did not converge"):
        drn.simulate(problem(task="classification", method="logistic", lam="0.01"), [2], dim=30, seeds=2)
