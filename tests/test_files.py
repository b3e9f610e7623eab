"""Eigenvalue files and model files, and results stored by earlier releases."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from support import EPS, assert_close

import drn_symbolic as drn

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def spectrum(cli, tmp_path):
    def run(content, name="values.csv"):
        (tmp_path / name).write_text(content, "utf-8", newline="")
        return cli("spectrum", f"file({name})", "--at", 1, "--format", "json")

    return run


@pytest.mark.parametrize(
    "content",
    [
        "0.25\n0.5\n1.25\n2\n",
        "\ufeffeigenvalue\r\n2.5e-01\r\n0.5\r\n\r\n1.25\r\n2\r\n",
        "# from MATLAB\n   2.5000000e-01   5.0000000e-01   1.2500000e+00   2.0000000e+00\n",
        "0.25,0.5,1.25,2",
        "0,25;0,5;1,25;2",
        ",z\n0,0.25\n1,0.5\n2,1.25\n3,2\n",
        "4-element Vector{Float64}:\n 0.25\n 0.5\n 1.25\n 2.0\n",
        "2.5D-01\n5.0D-01\n1.25D0\n2.0D0\n",
    ],
)
def test_eigenvalues_as_people_save_them(spectrum, content):
    assert_close(spectrum(content).json["A"], sp.Rational(79, 180))


def test_a_second_title_is_skipped_with_a_warning(spectrum):
    run = spectrum("z\noops\n1\n")
    assert run.status == 0 and "line 2" in run.err


def test_a_matrix_is_diagonalised_and_says_so(spectrum):
    run = spectrum("2,1\n1,2\n")
    assert_close(run.json["A"], "0.625", 14)
    assert "exact" in run.err and "exact" in run.json["notes"][0]


def test_rounding_sized_eigenvalues_do_not_count(cli):
    """With rank 3 of 12 the ridgeless error at α = 1 is ε_r/(1 − 1/4)."""
    data = np.random.default_rng(0).standard_normal((12, 3))
    np.save("low.npy", data @ data.T)
    flags = ("--layers", 0, "--noise", 3, "--method", "ridge", "--lambda", 0, "--spectrum", "file(low.npy)")
    run = cli("solve", *flags, "--alpha", 1, "--format", "json")
    assert_close(run.json["points"][0]["error"], 4)
    assert "rank 3" in run.err


def test_a_rounding_sized_negative_value_is_zero_with_a_warning(spectrum):
    run = spectrum("1\n-1e-17\n")
    assert_close(run.json["A"], "0.25")
    assert "negative" in run.err


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("1\n2\n-0.5\n", "line 3"),
        ("1\nnan\n2\n", "line 2"),
        ("1\n2\noops\n", "line 3"),
        ("2,1\n0,2\n", "symmetry"),
        ("", "no line"),
        ("z,remark\n0.5,checked\n2,checked\n", "line 2"),
        ("z\nn/a\n1\n2\n", "line 2"),
        ("z\n#DIV/0!\n1\n2\n", "line 2"),
        ("0.5x\n1\n2\n", "line 1"),
        ("2,#N/A\n1,2\n", "line 1"),
        ("ans =\n\n   1.0e+03 *\n\n    0.5000\n    1.2500\n", "line 3"),
        ('0.5\n"1,500"\n2.5\n', "ambiguous"),
    ],
)
def test_bad_eigenvalues_are_refused(spectrum, content, says):
    run = spectrum(content)
    assert run.status == 2 and says in run.err


def test_pickles_are_never_loaded(cli):
    np.save("objects.npy", np.array([1.0, 2.0], dtype=object))
    Path("plain.npy").write_bytes(pickle.dumps([1.0, 2.0]))
    for name in ("objects.npy", "plain.npy"):
        assert cli("spectrum", f"file({name})").status == 2


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_model_file_is_exact_and_flags_override_it(cli, start):
    Path("m.toml").write_text(start + 'activation = "tanh(2*x)"\r\nLayers = 2\r\nnoise = 0.1\r\n', "utf-8")
    for flags, noise in (((), "1/10"), (("--noise", 2), "2")):
        run = cli("solve", "--model", "m.toml", *flags, "--alpha", 1, "--format", "json")
        assert_close(run.json["eps_r"], sp.Rational(EPS) + sp.Rational(noise))


def test_an_unknown_key_gets_the_nearest_known_one(cli):
    Path("m.toml").write_text("layers = 0\nnosie = 0.1\n")
    run = cli("solve", "--model", "m.toml", "--alpha", 1)
    assert run.status == 2 and "noise" in run.err


@pytest.mark.parametrize("name", ["solve", "sweep", "simulate"])
def test_results_of_schema_1_open(name):
    path = STORED / "schema_1" / f"{name}.json"
    report = drn.check(path, rtol="1e-25")
    assert report.passed and len(report.rows) == len(json.loads(path.read_text())["points"])


def test_model_files_of_schema_1_open():
    stored = json.loads((STORED / "schema_1" / "solve.json").read_text())
    assert drn.Problem.from_file(STORED / "schema_1" / "model.toml").inputs == stored["inputs"]


def test_a_later_schema_is_refused(tmp_path):
    path = tmp_path / "later.json"
    path.write_text((STORED / "schema_1" / "solve.json").read_text().replace('"schema": 1', '"schema": 99'))
    with pytest.raises(drn.InputError, match="schema"):
        drn.check(path)
