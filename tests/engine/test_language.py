"""Laws, named formulas, envelopes and spectra in a theory, against closed forms and mpmath's quadrature."""

import math

import numpy as np
import pytest
from support import assert_close

import drn_symbolic as drn


def value(formula, digits=22, **keys):
    """The number that a formula stands for, as the one solution of v = formula."""
    (point,) = (
        drn.Theory(equation=[f"v = {formula}"], unknown={"v": (-50, 50)}, **keys).solve(digits=digits).points
    )
    return point.unknowns["v"]


@pytest.mark.parametrize(
    ("f", "law", "expected"),
    [
        ("exp(t)", "uniform(-1, 2)", lambda mp: (mp.e**2 - 1 / mp.e) / 3),
        ("abs(t)", "uniform(-1, 2)", lambda mp: mp.mpf(5) / 6),
        ("log(t)", "uniform(0, 1)", lambda mp: -1),
        ("sqrt(t)", "mp(1)", lambda mp: 8 / (3 * mp.pi)),
        ("1 + t^2", "mp(2)", lambda mp: 4),
        ("t^2", "toeplitz(1/2)", lambda mp: mp.mpf(5) / 3),
        ("t^2", "density(exp(-abs(x)), -inf, inf)", lambda mp: 2),
        ("t", "density(x^(-5/2), 1, inf)", lambda mp: 3),
        ("t", "density(1 + abs(x - 1/3), 0, 1)", lambda mp: mp.mpf(110) / 207),
        ("max(t + xi - 1, 0)^2", "2*sparse(1/4) + 1", lambda mp: 1),
        ("sign(t)*t", "sparse(1/2)", lambda mp: mp.npdf(0)),
        ("abs(t + xi)", "gaussian", lambda mp: 2 / mp.sqrt(mp.pi)),
        (
            "t*cos(t + xi)",
            "atoms(-1: 1/4, 2: 3/4)",
            lambda mp: (6 * mp.cos(2) - mp.cos(1)) / 4 / mp.sqrt(mp.e),
        ),
    ],
)
def test_the_mean_over_a_law(mp, f, law, expected):
    assert_close(value(f"E[{f}]", law={"t": law}), expected(mp), 21)


def test_a_narrow_peak_is_not_missed(mp):
    bump, mass = "1 + 1000*exp(-1e6*({} - 3)^2)", mp.sqrt(mp.pi)
    assert_close(
        value("E[t]", law={"t": f"density({bump.format('x')}, 0, 10)"}), (50 + 3 * mass) / (10 + mass), 21
    )
    assert_close(value(f"E[{bump.format('t')}]", law={"t": "uniform(0, 10)"}), 1 + mass / 10, 21)
    under_normal = 1 + 1000 * mp.exp(-mp.mpf(9e6) / 2000001) / mp.sqrt(2000001)
    assert_close(value(f"E[{bump.format('xi')}]"), under_normal, 21)


@pytest.mark.parametrize("bump", ["exp(-1e12*(xi - 0.3)^4)", "1/(1 + 1e40*(xi - 0.3)^2)"])
def test_a_peak_that_quadrature_cannot_see_is_refused(bump):
    with pytest.raises(drn.PrecisionError, match=r"a feature of width .* at xi = 0.3,"):
        value(f"E[1 + {bump}]")


def test_envelopes(mp):
    z = mp.findroot(lambda z: (z - 3) / 2 + 4 * z**3, 1)
    assert_close(value("prox(z^4, 3, 2)"), z, 21)
    assert_close(value("moreau(z^4, 3, 2)"), (z - 3) ** 2 / 4 + z**4, 21)
    hinge = mp.quad(lambda w: mp.npdf(w) * (0.5 - w), [-40, -3, 0]) + mp.quad(
        lambda w: mp.npdf(w) * (1 - w) ** 2 / 2, [0, 1]
    )
    assert_close(value("E[moreau(max(1 - z, 0), xi, 1)]"), hinge, 21)


def test_the_transforms_of_a_spectrum(mp):
    assert_close(value("A(2)", spectrum="uniform(0, 2)"), 1 - mp.log(2), 21)
    assert_close(value("B(2)", spectrum="uniform(0, 2)"), 2 * mp.log(2) - 1, 21)
    assert_close(value("Lambda(2)", spectrum="uniform(0, 2)"), 2 * mp.log(2) - 1, 21)


@pytest.mark.parametrize("rows", [4, 40])
@pytest.mark.parametrize("form", ["z,w\n{}", "Modes\n\nZ;W;label\n{}"])
def test_the_rows_of_a_table_are_a_joint_law(tmp_path, rows, form):
    line = "{},{}.5\n" if "," in form else "{};{},5;a\n"
    path = tmp_path / "rows.csv"
    path.write_text(form.format("".join(line.format(k, k) for k in range(rows))))
    k = np.arange(rows)
    assert float(value("E[z*w]/100", law={"z, w": f"file({path})"})) == pytest.approx(
        np.mean(k * (k + 0.5)) / 100
    )


def test_a_row_that_cannot_be_read_is_not_dropped(tmp_path):
    (path := tmp_path / "rows.csv").write_text("z,w\n1,2\n3,\n5,6\n")
    with pytest.raises(drn.InputError, match="line 3"):
        value("E[z*w]", law={"z, w": f"file({path})"})


def test_an_end_may_hold_an_earlier_unknown():
    theory = drn.Theory(equation=["a^2 = 4", "(b - 1)*(b - 3) = 0"], unknown={"a": "0:inf", "b": "a:inf"})
    assert [[float(v) for v in point.unknowns.values()] for point in theory.solve().points] == [[2, 3]]


def test_best_orders_the_points():
    def first(best):
        return float(drn.Theory("m^3/3 - m", {"m": (-2, 2)}, best=best).solve().points[0].unknowns["m"])

    assert (first("min"), first("max")) == (1, -1)


def test_names_stay_in_the_steps_the_latex_and_the_export():
    theory = drn.Theory(
        "q^2/2 - E[log(cosh(field))]", {"q": (0, 4)}, let={"field": "gain*(1 + q*xi)", "gain": "2*b"}
    )
    equations = theory.equations(steps=True)
    assert "tanh(field)" in equations.text()
    assert r"\textit{field}" in equations.latex()
    assert "gain = 2" in equations.python()


@pytest.mark.parametrize(
    ("formula", "keys", "words"),
    [
        ("a", {"let": {"a": "b", "b": "a"}}, "In let: a is defined in a circle, a → b → a"),
        ("t", {"law": {"t": "gaussian"}}, r"must stand inside E\["),
        ("E[t]", {"law": {"t": "normal(0, 1)"}}, "In the law of t: .* is no law"),
        ("E[t]", {"law": {"t": "atoms(1: 1/2, 2: 1/3)"}}, "In the law of t: .* add up to 5/6"),
        ("E[t]", {"law": {"t": "density(x, -1, 1)"}}, "In the law of t: .* negative"),
        ("E[t]", {"law": {"t": "density(1/x, 1, inf)"}}, "In the law of t: .* not a positive number"),
        ("moreau(sin(z), 1, 1)", {}, "In equation: .* not convex"),
        ("A(1)", {}, "Add one, as in spectrum"),
        ("E[cos(t*s*xi)]", {"law": {"t": "gaussian", "s": "uniform(0, 1)"}}, "more than two continuous"),
        ("a", {"let": {"a": "__import__('os').getcwd()"}}, "In the let of a"),
        ("1", {"start": {"w": 1}}, "In start: w is no unknown"),
    ],
)
def test_a_refusal_names_its_key(formula, keys, words):
    with pytest.raises(drn.InputError, match=words):
        value(formula, **keys)


def test_there_is_an_equation_for_each_unknown():
    with pytest.raises(drn.InputError, match=r"1 equation.* for 2 unknown"):
        drn.Theory(equation=["a = b"], unknown={"a": (0, 1), "b": (0, 1)})


def test_an_unknown_key_is_named(cli):
    with open("mine.toml", "w") as file:
        file.write('potential = "m^2"\nunknown = { m = "-1:1" }\nlaws = { t = "gaussian" }\n')
    status, _, err = cli("solve", "--model", "mine.toml")
    assert status == 2 and "laws" in err and "Did you mean law" in err


def test_a_nested_mean_does_not_take_a_name_of_the_theory():
    inputs = {"unknown": {"θ": "1/2:3"}, "let": {"E_2": "sin(θ)"}, "start": {"θ": "2"}}
    theory = drn.Theory(equation="θ = E_2 + E[cos(xi*E[cos(θ*xi)])]", **inputs)
    found = float(*theory.solve(digits=8).points[0].unknowns.values())
    assert found == pytest.approx(math.sin(found) + math.exp(-math.exp(-(found**2)) / 2), rel=1e-7)
