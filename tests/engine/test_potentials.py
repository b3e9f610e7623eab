"""Potentials that the user types."""

import pytest
import sympy as sp
from support import assert_close, normal_mean

import drn_symbolic as drn

GLASS = "beta^2*(1-q)^2/4 + E[log(2*cosh(beta*(sqrt(q)*xi + h)))]"
MAGNET = "m^2/2 - log(2*cosh(2*(m + 0.1)))/2"


def glass(**options):
    return drn.potential(GLASS, "q=0:1", param={"beta": 2, "h": "0.3"}, **options)


def test_stein_makes_the_glass_short(cli):
    run = cli("potential", GLASS, "--unknown", "q=0:1")
    assert "q = E[tanh(beta*(h + sqrt(q)*xi))**2]" in run.out and "give beta, h a value" in run.out


def test_the_glass_and_an_observable(mp):
    (point,) = glass(observable={"m": "E[tanh(beta*(sqrt(q)*xi + h))]"}).points
    assert_close(point.unknowns["q"], "0.5693916925209126237025292350315195")
    assert_close(point.potential, "1.667307146521909139272537966323734")
    root = mp.sqrt(point.unknowns["q"])
    assert_close(point.observables["m"], normal_mean(mp, lambda z: mp.tanh(2 * (root * z + mp.mpf("0.3")))))


def test_every_stationary_point_is_found_lowest_first(mp):
    points = drn.potential(MAGNET, {"m": (-1, 1)}, digits=50).points
    for point, start in zip(points, (1, -1, -0.2), strict=True):
        root = mp.findroot(lambda m: m - mp.tanh(2 * m + mp.mpf(1) / 5), start)
        assert_close(point.unknowns["m"], root, 49)


def test_a_kink_inside_a_mean(mp):
    """The expectile: E (ξ − t)₊² + t² is least where t = φ(t) − tΦ(−t)."""
    (point,) = drn.potential("E[max(xi - t, 0)^2] + t^2", "t=-inf:inf").points
    assert_close(point.unknowns["t"], mp.findroot(lambda t: mp.npdf(t) - t * mp.ncdf(-t) - t, 0.3))


def test_two_gaussians(mp):
    """ln E_η exp(aη + aξ) = a²/2 + aξ."""
    (point,) = drn.potential("E[log(E[exp(a*eta + a*xi)])] - log(a)", "a=0:5", digits=12).points
    assert_close(point.unknowns["a"], 1, 11)


def test_two_unknowns_with_infinite_ends():
    """Bayes regression with noise 1 at α = 1, whose overlap is the golden section."""
    (point,) = drn.potential("(p - log(1 + p) - q*p - log(2 - q))/2", ["q=0:1", "p=0:inf"]).points
    assert_close(point.unknowns["q"], "0.3819660112501051517954131656343619")


@pytest.mark.parametrize("backend", ["numpy", "mpmath"])
def test_the_exported_module_keeps_free_parameters(backend):
    module = {}
    exec(drn.potential("m^2/2 - log(2*cosh(b*(m + 0.1)))/b", "m=-1:1", digits=15).python(backend), module)
    expected = [point.unknowns["m"] for point in drn.potential(MAGNET, "m=-1:1").points]
    assert [point["m"] for point in module["solve"](2)] == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_exported_glass():
    module = {}
    exec(glass().python(), module)
    assert [point["q"] for point in module["solve"]()] == pytest.approx(
        [0.5693916925209126], rel=1e-12, abs=0
    )


def test_no_stationary_point_is_said(cli):
    run = cli("potential", "exp(q)", "--unknown", "q=0:1", "--format", "json")
    assert run.json["points"] == [] and "no stationary point" in run.json["notes"][0]


@pytest.mark.parametrize(
    ("expr", "unknown", "words"),
    [
        ("q^2 + sqrt(q)*xi", "q=0:1", "inside E"),
        ("q^2 + log(q)", "q=-1:1", "not real"),
        ("q^2", "q=1:0", "empty"),
        ("q^2", "p=0:1", "does not depend"),
        ("q^2", "q=0", "LOW:HIGH"),
        ("a", [f"{name}=0:1" for name in "abcdfghjklmno"], "1 to 12"),
    ],
)
def test_refusals(expr, unknown, words):
    with pytest.raises(drn.InputError, match=words):
        drn.potential(expr, unknown)


def exported(expr, box):
    module = {}
    exec(drn.potential(expr, box).python(), module)
    return module["solve"]


def test_the_exported_search_gives_true_roots_and_all_of_them_or_an_error():
    assert exported("(1/y + exp(-y))^2", "y=1:1000")() == []
    assert len(exported("m^4/4 - m^2/2", "m=-1000:1000")()) == 3
    with pytest.raises(ArithmeticError, match="all 3"):
        exported("m^2/2 - log(cosh(20*m))/20", "m=-1:1")()


def test_sympy_symbols_as_names():
    m, b = sp.symbols("m b")
    (point,) = drn.potential(
        (m - b) ** 2, {m: (0, 2)}, param={b: 1}, observable={sp.Symbol("n"): 3 * m}
    ).points
    assert (point.unknowns, point.observables) == ({"m": 1}, {"n": 3})
