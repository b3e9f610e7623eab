"""Each theory in derivations/theories/, against its published or simulated value."""

import io

import numpy as np
import pytest
from sklearn.linear_model import Lasso
from support import ROOT, assert_close

import drn_symbolic as drn
from derivations import real_data

FOLDER = ROOT / "derivations" / "theories"


def theory(name):
    return drn.Theory.from_file(FOLDER / f"{name}.toml")


def test_each_theory_has_a_source_and_a_figure():
    files = list(FOLDER.glob("*.toml"))
    assert len(files) == 7
    assert all(theory(file.stem).inputs["source"] and file.with_suffix(".png").exists() for file in files)


@pytest.mark.parametrize(
    ("name", "keys", "kind", "expected"),
    [
        (
            "sherrington_kirkpatrick",
            {"find": "h=0.1:2", "where": "replicon = 0", "param": {"beta": 2}},
            "where",
            0.569934,
        ),
        ("hopfield", {"find": "alpha=0.05:0.3"}, "fold", 0.137906),
        ("binary_perceptron", {"find": "alpha=0.5:1.1", "where": "potential = 0"}, "where", 0.833079),
    ],
)
def test_a_published_threshold(name, keys, kind, expected):
    (found,) = drn.thresholds(theory(name), 8, **keys).transitions
    assert found.kind == kind
    assert float(found.params[keys["find"].partition("=")[0]]) == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize(("p", "kinds"), [(0.05, ["fold", "tie", "branch", "fold"]), (0.17, ["branch"])])
def test_sparse_pca_jumps_before_its_branch_point_only_if_it_is_sparse(p, kinds):
    found = drn.thresholds(theory("sparse_pca"), 8, find="strength=0.2:1.2", param={"p": p})
    assert not found.failed and [each.kind for each in found.transitions] == kinds
    assert_close(found.transitions[kinds.index("branch")].params["strength"], 1, 8)


def test_the_lasso_against_scikit_learn():
    (point,) = theory("lasso").solve(param={"alpha": 0.6}, digits=8).points
    rng, d, n, errors = np.random.default_rng(0), 1500, 900, []
    for _ in range(16):
        theta, inputs = rng.normal(size=d) * (rng.random(d) < 0.2), rng.normal(size=(n, d)) / np.sqrt(n)
        labels = inputs @ theta + np.sqrt(0.05) * rng.normal(size=n)
        errors.append(np.mean((Lasso(0.3 / n, fit_intercept=False).fit(inputs, labels).coef_ - theta) ** 2))
    assert float(point.observables["mse"]) == pytest.approx(np.mean(errors), abs=3 * np.std(errors) / 4)


def test_robust_regression_is_the_built_in_loss(mp):
    (point,) = theory("robust_regression").solve(param={"alpha": 3}, digits=22).points
    ours = drn.Problem(drn.Network(layers=0, noise=1), loss="logcosh", lam=0).solve(3, 25)
    assert_close(point.unknowns["e"], mp.mpf(ours.error) - 1, 21)


def test_kernel_ridge_predicts_training_but_for_a_small_penalty():
    stored, fresh = (
        np.loadtxt(source, delimiter=",", skiprows=1)
        for source in (FOLDER / "modes.csv", io.StringIO(real_data.modes()))
    )
    np.testing.assert_allclose(stored, fresh, rtol=1e-5, atol=1e-9)
    points = theory("kernel_ridge").solve(param={"n": 600, "lam": [1, 0.001]}, digits=6).points
    strong, weak = (float(point.observables["error"]) for point in points)
    assert strong == pytest.approx(real_data.trained(600, 1, 20)[0], rel=0.02)
    assert weak < 0.8 * real_data.trained(600, 0.001, 20)[0]
