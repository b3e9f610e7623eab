"""Grids of any input, the best parameter, Python objects as inputs, and numbers that print their digits."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from support import DEPTH3_FLAGS, RIDGE, assert_close, problem

import drn_symbolic as drn


def test_grids_of_depth_noise_and_penalty(cli):
    grids = ("--layers", "0:2:3", "--noise", "0,0.1", "--lambda", "0.1,1", "--alpha", "1,2")
    run = cli("solve", "-a", "erf", "--method", "ridge", *grids, "--format", "json", "-o", "r.json")
    points = json.loads(Path("r.json").read_text())["points"]
    places = list(itertools.product("012", ("0", "0.1"), ("0.1", "1"), "12"))
    assert run.status == 0 and [(p["layers"], p["noise"], p["lambda"], p["alpha"]) for p in points] == places
    alone = problem(activation="erf", layers=2, noise="0.1", lam=1, **RIDGE).solve(1)
    assert_close(points[-2]["error"], alone.error)
    assert cli("check", "r.json", "--rtol", "1e-25").status == 0


def test_a_penalty_that_is_not_allowed_keeps_its_row():
    first, second = problem(**RIDGE).sweep(2, lam=[-1, 1])
    assert "at least 0" in first.failure and second.error == problem(**RIDGE, lam=1).solve(2).error


def test_the_best_parameter_has_all_its_digits(mp):
    def error(a):
        """The root of the quadratic at α = 2."""
        rho = (mp.exp(-0.5) + 2 * a * mp.exp(-2)) ** 2
        total = (1 - mp.exp(-2)) / 2 + a * a * (1 - mp.exp(-8)) / 2 + a * (mp.exp(-0.5) - mp.exp(-4.5))
        return (total - 2 * rho + mp.sqrt((total - 2 * rho) ** 2 + 8 * rho * (total - rho))) / 2

    ours = problem(activation="sin(x) + a*sin(2*x)")
    (best,) = ours.sweep(2, minimize="a=-1:1")
    assert_close(best.params["a"], mp.findroot(lambda a: mp.diff(error, a), -0.4))
    assert_close(best.error, error(mp.mpf(best.params["a"])))
    (end,) = ours.sweep(2, 12, minimize={"a": ("0.5", 1)})
    assert end.params["a"] == 0.5 and "end of the range" in end.note


def test_a_best_parameter_with_no_error(cli):
    flags = ("-a", "leaky_relu(x, a)", "--minimize", "a=0.2:3", "--alpha", 2, "--format", "json")
    (point,) = cli("solve", *flags).json["points"]
    assert (point["params"], point["error"]) == ({"a": "1"}, "0")


@pytest.mark.parametrize("text", ["a=1", "a=2:1", "b=0:1"])
def test_bad_ranges(cli, text):
    assert cli("solve", "-a", "erf(a*x)", "--minimize", text, "--alpha", 1).status == 2


@pytest.mark.filterwarnings("ignore:The array")
def test_an_array_is_a_spectrum():
    expected = problem(spectrum="atoms(1, 4)").solve(2).error
    for array in (np.array([1, 4]), [1.0, 4.0], np.diag([4.0, 1.0])):
        ours = drn.Problem(drn.Network("tanh(b*x)", 2, spectrum=drn.Spectrum(array)))
        assert_close(pickle.loads(pickle.dumps(ours)).sweep(2, param={"b": [2]})[0].error, expected)
    assert drn.Network("erf", spectrum=np.ones(2)) != drn.Network("erf", spectrum=np.array([1, 2]))
    with pytest.raises(drn.InputError, match="negative"):
        drn.Spectrum(np.array([1, -1]))


def test_a_function_is_an_activation():
    t = sp.Symbol("t")
    for given in (lambda v: sp.tanh(2 * v), sp.Lambda(t, sp.tanh(2 * t)), sp.tanh(2 * t)):
        assert drn.Activation(given) == drn.Activation("tanh(2*x)")
    assert drn.Network(sp.erf) == drn.Network("erf(x)")


def test_a_plot_is_against_what_has_the_most_values():
    for alphas, lams, label in (("1:2:5", [1, 2], r"$\alpha$"), ([1, 2], "1:2:5", r"$\lambda$")):
        ax = problem(**RIDGE).sweep(alphas, 5, lam=lams).plot(Figure().subplots())
        assert ax.get_xlabel() == label and [len(line.get_xdata()) for line in ax.lines] == [5, 5]


def test_a_pdf_has_no_type_3_font(cli):
    cli("solve", *DEPTH3_FLAGS, "--alpha", "1,2,inf", "--plot", "f.pdf")
    assert b"/Font" in (pdf := Path("f.pdf").read_bytes()) and b"/Type3" not in pdf


def test_numbers_print_their_digits():
    error = pickle.loads(pickle.dumps(problem().solve(2, 25).error))
    assert str(error) == f"{error}" == "0.2475225599893622960974325"
    assert f"{error:.5f} {error:10.2e} {error:.1%}" == "0.24752    2.48e-1 24.8%"
    with pytest.raises(drn.PrecisionError, match="25 digits"):
        f"{error:.40f}"


def test_a_curve_prints_like_any_result():
    ours = problem(**RIDGE)
    curve = ours.curve([1, 2])
    assert "0.24752256" in curve.text() and "0.24752256" in curve.latex()
    assert drn.check(json.loads(curve.json())["points"], ours, rtol=1e-9).passed


def test_a_valley_that_is_narrow_beside_the_range():
    """The target is nearly linear only around a = 1.3."""
    ours = problem(activation="x + (1 - exp(-(a - 1.3)^2))*abs(x) + x^2/10")
    (narrow,), (wide,) = (ours.sweep([2], 12, minimize=f"a={ends}") for ends in ("1:2", "-40:100"))
    assert_close(wide.params["a"], "1.3", 11)
    assert_close(wide.error, narrow.error, 11)
