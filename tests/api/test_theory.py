"""A theory written outside the package, taken through every verb."""

import csv
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from support import assert_close, assert_compiles, needs_tex, normal_mean

import drn_symbolic as drn
from drn_symbolic.testing import assert_matches

q, beta, h, xi = sp.symbols("q beta h xi")
E = sp.Function("E")
FIELD = beta * (sp.sqrt(q) * xi + h)
MAGNET = (
    'potential = "m^2/2 - log(2*cosh(beta*(m + h)))/beta"\nunknown = { m = [-1, 1] }\nparam = { h = 0.1 }\n'
)


@pytest.fixture(scope="module")
def glass():
    """The Sherrington–Kirkpatrick model in a field."""
    return drn.Theory(
        beta**2 * (1 - q) ** 2 / 4 + E(sp.log(2 * sp.cosh(FIELD))),
        unknown={q: (0, 1)},
        observable={"replicon": 1 - beta**2 * E(sp.cosh(FIELD) ** -4)},
        param={beta: 2},
    )


@pytest.fixture
def magnet(cli):
    Path("magnet.toml").write_text(MAGNET)
    return lambda *words: cli(*words, "--model", "magnet.toml")


def overlap(field):
    """q by plain iteration, with the trapezoid rule in float64."""
    nodes = np.linspace(-10, 10, 401)
    weights = np.exp(-(nodes**2) / 2)
    value = 0.5
    for _ in range(300):
        value = weights @ np.tanh(2 * (value**0.5 * nodes + field)) ** 2 / weights.sum()
    return value


def test_equations_and_steps(glass):
    derivation = glass.equations(steps=True)
    assert "q = E[tanh(beta*(h + sqrt(q)*xi))**2]" in derivation.text()
    assert [step["rule"] for step in json.loads(derivation.json())["steps"]] == [
        "differentiation",
        "Stein's lemma",
    ]
    assert "Stein" not in glass.equations().text() and r"\tanh" in glass._repr_latex_()


def test_a_grid_solves_the_equation_by_another_quadrature(glass, mp):
    mp.dps = 30
    result = glass.solve(param={h: "0.1:0.5:3"}, digits=20)
    assert [float(point.params["h"]) for point in result.points] == [0.1, 0.3, 0.5]
    for point in result.points:
        own, field = mp.mpf(point.unknowns["q"]), mp.mpf(point.params["h"])
        assert_close(own, normal_mean(mp, lambda z, c=field: mp.tanh(2 * (z + c)) ** 2, own), 19)
        fourth = normal_mean(mp, lambda z, c=field: mp.cosh(2 * (z + c)) ** -4, own)
        assert_close(point.observables["replicon"], 1 - 4 * fourth, 18)
    rows, points = list(csv.DictReader(io.StringIO(result.csv()))), json.loads(result.json())["points"]
    assert [(row["h"], row["q"]) for row in rows] == [(p["params"]["h"], p["unknowns"]["q"]) for p in points]
    lines = result.plot(Figure().subplots()).lines
    assert len(lines) == 2 and lines[0].get_ydata() == pytest.approx([overlap(c) for c in (0.1, 0.3, 0.5)])


def test_a_proof_encloses_the_point(glass):
    (point,) = glass.solve({"h": "0.3"}, 8, prove=True).points
    low, high = point.box["q"].low, point.box["q"].high
    assert float(low) <= overlap(0.3) <= float(high) < float(low) + 1e-7


def test_the_export_takes_the_free_parameter(glass):
    module = {}
    exec(glass.equations(15).python(), module)
    assert float(module["solve"](0.3)[0]["q"]) == pytest.approx(overlap(0.3), rel=1e-10)


def test_check_and_assert_matches(glass):
    assert_matches(lambda field: {"q": overlap(field)}, glass, [0.1, 0.4], rtol=1e-9)
    with pytest.raises(AssertionError, match="FAILED: 1 of 2"):
        assert_matches(lambda field: {"q": overlap(0.1)}, glass, {h: [0.1, 0.4]})
    report = drn.check([{"h": 0.2, "q": overlap(0.2), "replicon": -0.31, "time": 3}], glass)
    assert not report and report.first_wrong_stage == "replicon"
    assert "Columns not compared: time." in report.notes


def test_pickles_and_executors(glass):
    copy = pickle.loads(pickle.dumps(glass))
    assert copy == glass and hash(copy) == hash(glass)
    with ThreadPoolExecutor(2) as pool:
        result = copy.solve({"h": [0.1, 0.2]}, 10, pool)
    assert pickle.loads(pickle.dumps(result)).json() == glass.solve({"h": [0.1, 0.2]}, 10).json()


def test_text_sympy_and_a_file_are_one_theory(magnet):
    m = sp.Symbol("m")
    typed = drn.Theory(m**2 / 2 - sp.log(2 * sp.cosh(beta * (m + h))) / beta, {m: (-1, 1)}, param={h: 0.1})
    points = magnet("solve", "--param", "beta=2", "--format", "json").json["points"]
    assert len(points) == 3
    for theory in (typed, drn.Theory.from_file("magnet.toml")):
        assert json.loads(theory.solve({"beta": 2}).json())["points"] == points
    assert magnet("potential", "--param", "beta=2", "--format", "json").json["points"] == points


def test_a_failure_on_a_grid_keeps_the_other_points(magnet):
    run = magnet("solve", "--param", "beta=0:1:5", "--format", "json", "--jobs", 2)
    assert run.status == 3 and len(run.json["points"]) == 4 and not run.json["complete"]
    assert [note.partition(":")[0] for note in run.json["notes"]] == [
        "At beta = 0",
        "At the grid points from beta = 0.25 to beta = 1",
    ]


def test_branches_are_not_joined():
    theory = drn.Theory("m^4/4 - a*m^2/2", {"m": (-2, 2)})
    (line,) = theory.solve({"a": [-1, 1]}, 10).plot(Figure().subplots()).lines
    assert line.get_linestyle() == "None" and sorted(line.get_ydata()) == [-1, 0, 0, 1]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("beta,m\n2,0.97301569\n2,-0.93029720\n2,-0.20285321\n", 0),
        ("Run 3\n\nβ;M\n2;0,97301569\n", 0),
        ("beta,h,m\n2,0,0.95750402\n", 0),  # a column takes the place of the file's value
        ("beta,m\n2,0.95750402\n", 1),
        ("beta,m,potential\n2,0.97301569,-0.41530736\n", 1),  # each value is that of another point
        ("beta,m\n2,nan\n", 1),
        ("beta,m,stderr\n2,0.97,0.001\n", 0),
        ("beta,m,stderr\n2,0.97,0.0001\n", 1),
        ("beta,h,m\n2,,0.97301569\n", 2),
        ("beta,m\nnan,0.97301569\n", 2),
        ("m\n0.97301569\n", 2),
        ("beta,magnetisation\n2,0.97301569\n", 2),
        ("beta,m (%)\n2,97.301569\n", 2),
    ],
)
def test_check_compares_with_the_nearest_point(magnet, content, status):
    Path("mine.csv").write_text(content, "utf-8")
    assert magnet("check", "mine.csv").status == status


def test_a_row_fails_where_there_is_no_point():
    report = drn.check([{"a": -1, "m": 0.5}], drn.Theory("m^4/4 - a*m^2/2", {"m": (0, 2)}))
    assert not report and "no stationary point" in report.text()


def test_names_that_differ_in_case_alone():
    theory = drn.Theory("(q - 1)^2 + (Q - 2)^2", {"q": (0, 3), "Q": (0, 3)})
    assert drn.check([{"q": 1, "Q": 2}], theory) and not drn.check([{"q": 2, "Q": 1}], theory)
    assert not drn.check([{"q": 0, "Q": 0}], theory, ignore="Q")


def test_a_stored_result_brings_its_theory(magnet, cli):
    magnet("solve", "--param", "beta=1,2", "--format", "json", "-o", "ours.json")
    assert cli("check", "ours.json", "--rtol", "1e-28").status == 0
    Path("ours.json").write_text(Path("ours.json").read_text().replace("0.9730156", "0.9730157"))
    assert cli("check", "ours.json", "--rtol", "1e-28").status == 1


@needs_tex
def test_latex_compiles(magnet):
    Path("mine.csv").write_text("beta,m\n2,0.973\n")
    for words in (
        ["equations", "--steps"],
        ["solve", "--param", "beta=1,2", "--digits", 8],
        ["check", "mine.csv"],
    ):
        magnet(*words, "--format", "latex", "--standalone", "-o", f"{words[0]}.tex")
        assert_compiles(f"{words[0]}.tex")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solve", "give beta a value"),
        ("solve --param beta=2 --plot f.pdf", "needs a grid"),
        ("solve --param beta=2 --param bta=1,2", "bta, which is in none"),
        ("solve --param beta=2 -a relu", "--activation is for a built-in problem"),
        ("solve --param beta=2 -o magnet.toml", "also reads"),
        ("equations --general", "for a built-in problem"),
        ("simulate --alpha 1", "states a potential"),
    ],
)
def test_refusals(magnet, words, message):
    run = magnet(*words.split())
    assert run.status == 2 and message in run.err


@pytest.mark.parametrize("name", ["e", "pi", "a+b"])
def test_a_symbol_that_would_be_read_as_something_else_is_refused(name):
    with pytest.raises(drn.InputError, match="cannot be called"):
        drn.Theory((q - sp.Symbol(name)) ** 2, {q: (0, 9)})


def test_a_parameter_may_be_called_x():
    theory = drn.Theory("E[max(xi - q, 0)] + x*q", {"q": (-9, 9)})
    assert_close(theory.solve({"x": "erfc(1/sqrt(2))/2"}).points[0].unknowns["q"], 1)


def test_a_column_that_overrides_a_value_is_named():
    theory = drn.Theory("m^2/2 - a*m", {"m": (-9, 9)}, param={"a": "1/3"})
    assert not drn.check([{"a": 1 / 3, "m": 1 / 3}], theory).notes
    assert "place of the model's value, 1/3" in drn.check([{"a": 2, "m": 2}], theory).notes[0]


def test_calls_for_built_in_problems_refuse_a_theory(glass):
    with pytest.raises(drn.InputError, match="takes a Problem, not a Theory"):
        drn.expand(glass)
