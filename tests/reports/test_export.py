"""Exported modules, run where this package cannot be imported."""

import ast
import json
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import LOGISTIC, NAMED_LOSSES, RIDGE, assert_close, exported, problem

import drn_symbolic as drn
from drn_symbolic.theories.parts.losses import LOSSES

RELU = {"activation": "relu"}
LEARNERS = {
    "bayes": {},
    "bayes classification": {"task": "classification"},
    "noiseless": {"layers": 0},
    "perceptron": {"layers": 0, "task": "classification"},
    "even": {"activation": "x**2 - 1"},
    "ridge": RIDGE | {"lam": "0.1"},
    "ridgeless": RIDGE | {"lam": 0},
    "best ridge classification": RIDGE | {"task": "classification"},
    "best kernel": RIDGE | {"student": "sign"},
    "ridgeless kernel": RIDGE | {"student": "relu", "lam": 0},
    "best features": RIDGE | {"student": "tanh", "widths": 3},
    "ridgeless features": RIDGE | {"student": "relu", "widths": "2,1.5", "lam": 0},
    "degree 2": RIDGE | {"activation": "relu", "student": "relu", "degree": 2, "lam": "0.001"},
    "logistic": LOGISTIC | {"lam": "0.1"},
    "best logistic": LOGISTIC,
    "unpenalised logistic": LOGISTIC | {"lam": 0},
    "shortest fit in a tube": {"loss": "epsilon_insensitive(0.3)", "lam": 0},
    "an offset and an intercept": LOGISTIC | RELU | {"offset": "0.3", "intercept": True, "lam": "0.5"},
    "averaged over the offset": RELU | {"task": "classification"},
    "flips": LOGISTIC | {"flip": "0.1", "lam": 1},
    "a relu channel": {"channel": "relu"},
    "a binary perceptron": {"layers": 0, "task": "classification", "prior": "rademacher"},
    "a noisy door": {"layers": 0, "noise": "0.05", "task": "classification", "channel": "sign(abs(x) - 0.7)"},
    "a sparse prior": {"layers": 0, "noise": "1e-4", "prior": "sparse(0.1)"},
    "logistic features": LOGISTIC
    | {"student": "erf", "widths": "2,inf", "lam": "0.2", "spectrum": "mp(1/2)"},
}
MEASURES = [
    "atoms(0, 1, 4)", "uniform(0, 2)", "mp(2)", "toeplitz(0.9)", "density(exp(-x), 0, inf)", "file(z.npy)",
    "freeadd(uniform(0, 2), 3*mp(2) + 1)", "freemul(toeplitz(1/2), atoms(1, 4))",
    "features(mp(1/2), tanh, 3)", "features(identity, selu, 2)", "atoms(erf(1), asin(1/3))",
]  # fmt: skip
RUNNER = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
from equations import solve
print(json.dumps([{"alpha": alpha, "error": str(solve(alpha))} for alpha in json.loads(sys.argv[1])]))
"""


def assert_export_matches(folder, ours, backend="numpy", alphas=(0, 0.3, 1, 2, 20), rtol="1e-10"):
    (folder / "equations.py").write_text(ours.equations(20).python(backend), "utf-8")
    barred = ["drn_symbolic", "sympy", *(["mpmath"] if backend == "numpy" else ["numpy", "scipy"])]
    command = [sys.executable, "-W", "error", "-c", RUNNER, json.dumps(alphas), *barred]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-400:]
    report = drn.check(json.loads(run.stdout), ours, rtol=rtol, digits=12)
    assert report.passed, report


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner(tmp_path, name):
    is_slow = name in ("best logistic", "averaged over the offset")  # each α takes a hundred solutions
    assert_export_matches(
        tmp_path, problem(**LEARNERS[name]), alphas=(0, 2) if is_slow else (0, 0.3, 1, 2, 20)
    )


@pytest.mark.parametrize("spec", MEASURES)
def test_every_measure(tmp_path, monkeypatch, spec):
    monkeypatch.chdir(tmp_path)
    np.save("z.npy", np.linspace(0, 3, 200))
    for learner in ({}, RIDGE | {"lam": 0}):
        assert_export_matches(tmp_path, problem(activation="erf", spectrum=spec, **learner))


@pytest.mark.parametrize("name", ["bayes", "bayes classification", "best features"])
def test_the_mpmath_backend_has_the_digits_asked(tmp_path, name):
    assert_export_matches(tmp_path, problem(**LEARNERS[name]), "mpmath", [2], "1e-20")


def test_the_mpmath_backend_integrates_along_a_proximal_point():
    ours, module = problem(loss="logcosh", lam="0.1"), {}
    exec(ours.equations(12).python("mpmath"), module)
    assert_close(module["solve"]([2])[0], ours.solve(2).error, 12)


def test_the_table_of_losses_is_whole():
    assert {name.partition("(")[0] for name in NAMED_LOSSES} == set(LOSSES)


@pytest.mark.parametrize("loss", NAMED_LOSSES)
def test_every_named_loss(loss):
    ours, alphas = problem(loss=loss, task=NAMED_LOSSES[loss], lam="0.1"), np.array([[0.5, 3]])
    errors = exported(ours)(alphas)
    assert errors.shape == alphas.shape
    assert errors[0] == pytest.approx([float(p.error) for p in ours.sweep(alphas[0], 12)], rel=1e-10)


def test_free_parameters_are_arguments():
    inputs = {"activation": "erf(beta*x)", "noise": "Delta", "loss": "huber(d)", "lam": "lambda"}
    solve = exported(problem(**inputs, assume="d > 0"))
    ours = problem(**inputs, param={"beta": 2, "Delta": "0.1", "d": "0.4", "lambda": "0.3"})
    assert solve(2, beta=2, Delta=0.1, d=0.4, lambda_=0.3) == pytest.approx(ours.solve(2).error, rel=1e-10)
    with pytest.raises(ValueError, match="need d >"):
        solve(2, beta=2, Delta=0.1, d=-1, lambda_=0.3)


def test_the_source_is_ascii_and_says_where_its_constants_come_from():
    source = problem(activation="tanh(β*x)", param={"β": 2}).equations().python()
    assert source.isascii()
    assert re.search(r'^ +"rho": 0\.\d+,  # the signal', source, re.M) and "activation='tanh(" in source


def test_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = 'a_%\\N"""b.txt' if sys.platform != "win32" else "a_%b.txt"
    (tmp_path / name).write_text("1\n2\n")
    ours = problem(activation="erf(lambda*x)", param={"lambda": 2}, spectrum=f"file({name})")
    assert_export_matches(tmp_path, ours)


@pytest.mark.parametrize(("noise", "alpha"), [(0, 0.05), (1, 0.1), (0.1, 3)])
def test_the_search_finds_the_dip_of_the_hinge(tmp_path, noise, alpha):
    assert_export_matches(tmp_path, problem(task="classification", loss="hinge", noise=noise), alphas=[alpha])


def test_a_module_uses_no_name_that_only_numpy_2_has():
    source = problem(task="classification").equations().python()
    imported = {
        a.name for n in ast.parse(source).body if getattr(n, "module", "") == "numpy" for a in n.names
    }
    assert "arctan" in imported and not imported & {
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atan2",
        "atanh",
    }


@pytest.mark.parametrize(
    ("learner", "most"),
    [
        ({}, 80),
        ({"layers": 30, "activation": "erf"}, 80),
        ({"task": "classification"}, 100),
        (LOGISTIC | {"lam": "0.1", "spectrum": "mp(1/2)"}, 150),
    ],
)
def test_a_module_is_short_and_says_what_it_needs(learner, most):
    source = problem(**learner).equations().python()
    assert len(source.splitlines()) <= most and max(map(len, source.splitlines())) <= 110
    assert "SciPy 1.9" in ast.get_docstring(ast.parse(source)).replace("\n", " ")


def test_a_root_that_scipy_misses_is_an_error():
    module = {}
    exec(problem(task="classification").equations().python(), module)
    module["optimize"] = SimpleNamespace(root=lambda f, start, **_: SimpleNamespace(x=np.array(start)))
    with pytest.raises(ArithmeticError, match="No solution"):
        module["solve"](2)


def test_a_formula_that_has_lost_its_digits_is_an_error():
    """A(s) of the uniform spectrum cancels at a large s, which a small α brings."""
    with pytest.raises(ArithmeticError):
        exported(problem(spectrum="uniform(0, 2)", task="classification"))(1e-6)
