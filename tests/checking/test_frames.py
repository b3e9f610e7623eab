"""DataFrames out and in; the κ of an activation alone; and the choice of rows and columns."""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drn_symbolic as drn
from drn_symbolic.testing import assert_matches

LINEAR = drn.Problem(drn.Network(layers=0, noise="1/2"))
MAGNET = drn.Theory("m^2/2 - log(cosh(beta*m))/beta", {"m": (-1, 1)})


def error(alpha):
    """The positive root of e = 1/2 + e/(α + e)."""
    return (1.5 - alpha + math.sqrt((1.5 - alpha) ** 2 + 2 * alpha)) / 2


def relu(r):
    return {
        "kappa0": math.sqrt(r / 2 / math.pi),
        "kappa1": 0.5,
        "kappa_star": math.sqrt(r / 4 - r / 2 / math.pi),
    }


@pytest.mark.parametrize("result", [lambda: LINEAR.sweep([1, 2]), lambda: LINEAR.curve([1, 2])])
def test_a_frame_has_whole_floats_and_passes_its_check(result):
    frame = result().to_pandas()
    assert frame["error"].dtype == frame["alpha"].dtype == np.float64
    np.testing.assert_allclose(frame["error"], [error(1), error(2)], rtol=1e-13)
    assert drn.check(frame, LINEAR, rtol=1e-12).passed and drn.check(frame.set_index("alpha"), LINEAR).passed
    assert not drn.check(frame.assign(error=frame["error"] * 1.001), LINEAR).passed


@pytest.mark.parametrize(
    ("result", "column", "value"),
    [
        (lambda: drn.Activation("relu").coefficients(), "kappa1", 0.5),
        (lambda: drn.Activation("a*x").sweep({"a": [3, 4]}), "kappa1", 3),
        (lambda: drn.Spectrum("mp(2)").summary(), "moment", 1),
        (lambda: drn.kernel(drn.Network("relu"), [1]), "nngp", 0.5),
        (lambda: drn.edge("relu"), "weight_variance", 2),
        (lambda: drn.expand(LINEAR), "value", 0.5),
        (lambda: MAGNET.solve({"beta": "1/2"}), "m", 0),
        (lambda: drn.thresholds(MAGNET, find="beta=0.5:2"), "beta", 1),
        (lambda: drn.simulate(LINEAR, [2], dim=20, seeds=2), "alpha", 2),
        (lambda: drn.check([{"alpha": 1, "error": 1.5}], LINEAR), "reference", 1),
    ],
)
def test_every_result_with_rows_has_a_frame(result, column, value):
    frame = result().to_pandas()
    assert frame[column].dtype == np.float64 and frame[column][0] == value


def test_a_proved_interval_still_holds_its_value_in_float64():
    (row,) = LINEAR.solve(2, prove=True).to_pandas().itertuples()
    assert row.enclosure_low < row.error < row.enclosure_high


def test_without_pandas_the_message_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(drn.InputError, match="pip install pandas"):
        LINEAR.solve(2).to_pandas()


def test_the_kappas_of_an_activation_alone(cli):
    frame = pd.DataFrame([{"variance": r, **relu(r)} for r in (1, 2.5)])
    assert drn.check(frame, drn.Activation("relu"), rtol=1e-13, prove=True).passed
    assert_matches(relu, drn.Activation("relu"), [0.5, 3], rtol=1e-13)
    frame.rename(columns={"variance": "r", "kappa_star": "κ*"}).to_csv("kappas.csv", index=False)
    assert cli("check", "kappas.csv", "-a", "relu").status == 0
    assert cli("check", "kappas.csv", "-a", "gelu").status == 1
    assert cli("check", "kappas.csv", "-a", "relu", "--layers", "2").status == 2
    squared = drn.check(frame.assign(kappa_star=frame["kappa_star"] ** 2), drn.Activation("relu"))
    assert squared.first_wrong_stage == "kappa_star" and "its square" in squared.hint


def test_a_parameter_of_an_activation_is_a_column():
    leaky = drn.Activation("leaky_relu(x, a)")
    assert drn.check([{"a": 0.2, "kappa1": 0.6}, {"a": 0.5, "kappa1": 0.75}], leaky).passed
    with pytest.raises(drn.InputError, match="belongs to a network"):
        drn.check([{"a": 0.2, "kappa1": 0.6, "rho": 0.36}], leaky)


@pytest.mark.parametrize("name", ["runs.csv", "runs.json"])
def test_rows_are_chosen_and_columns_renamed(cli, name):
    rows = [("Bayes", 1, 9, error(1)), ("sgd", 1, 9, "diverged"), ("bayes", 2, 9, error(2))]
    frame = pd.DataFrame(rows, columns=["method", "ratio", "error", "final loss"])
    Path(name).write_text(frame.to_csv(index=False) if "csv" in name else frame.to_json(orient="records"))
    model, names = (
        ("--layers", "0", "--noise", "0.5"),
        ("--rename", "ratio=alpha", "--rename", "final loss=error"),
    )
    assert "all 2 rows match" in cli("check", name, *model, *names, "--rows", "method=bayes").out
    assert "all 1 rows" in cli("check", name, *model, *names, "--rows", "ratio=2.0").out
    assert "'diverged'" in cli("check", name, *model, *names).err
    assert "which no row" in cli("check", name, *model, *names, "--rows", "method=bayes,ridge").err
    assert "Did you mean method" in cli("check", name, *model, *names, "--rows", "methd=bayes").err
    Path("model.toml").write_text(
        'layers = 0\nnoise = 0.5\nrows = { method = "bayes" }\n'
        'rename = { ratio = "alpha", "final loss" = "error" }'
    )
    assert cli("check", name, "--model", "model.toml").status == 0
