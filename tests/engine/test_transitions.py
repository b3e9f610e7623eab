"""Folds, branch points, ties and stated conditions, against their closed forms."""

import pickle
from pathlib import Path

import pytest
from support import assert_close

import drn_symbolic as drn

MAGNET = "m^2/2 - log(2*cosh(beta*(m + h)))/beta"


def assert_found(result, expected):
    assert not result.failed, result.notes
    assert [each.kind for each in result.transitions] == [kind for kind, _ in expected]
    name = result.inputs["find"].partition("=")[0]
    for each, (_, value) in zip(result.transitions, expected, strict=True):
        assert_close(each.params[name], value, result.digits - 1)


@pytest.mark.parametrize("beta", [2, 50])
def test_the_spinodals_of_a_magnet_and_its_tie(mp, beta):
    m = mp.sqrt(1 - mp.mpf(1) / beta)
    h = m - mp.atanh(m) / beta
    found = drn.thresholds(drn.Theory(MAGNET, {"m": (-1, 1)}, param={"beta": beta}), find="h=-2:2")
    assert_found(found, [("fold", -h), ("tie", 0), ("fold", h)])


@pytest.mark.parametrize("box", [(-1, 1), (0, 1)])
def test_a_branch_point_inside_the_box_or_at_its_end(box):
    found = drn.thresholds(drn.Theory(MAGNET, {"m": box}, param={"h": 0}), find="beta=0.1:100")
    assert_found(found, [("branch", 1)])


def test_a_first_order_transition_has_all_three_kinds(mp):
    landau = drn.Theory("m^6/6 - m^4/4 + a*m^2/2", {"m": ("-inf", "inf")})
    assert_found(drn.thresholds(landau, find="a=-1:1"), [("branch", 0), ("tie", 3 / 16), ("fold", 1 / 4)])
    potts = drn.Theory("-s^2/3 + T*((1 + 2*s)*log(1 + 2*s) + 2*(1 - s)*log(1 - s))/3", {"s": (0, 1)})
    branch, tie, _ = drn.thresholds(potts, find="T=0.2:0.5").transitions
    assert_close(branch.params["T"], mp.mpf(1) / 3)
    assert_close(tie.params["T"], 1 / (4 * mp.log(2)))


def test_two_unknowns(mp):
    theory = drn.Theory("u^4/4 + v^4/4 + u^2*v^2 - a*u^2/2 - (2*a - 1)*v^2/2", {"u": (-3, 3), "v": (-3, 3)})
    assert_found(
        drn.thresholds(theory, find="a=0.1:2"), [("branch", 0.5), ("branch", mp.mpf(2) / 3), ("tie", 1)]
    )


def test_a_small_closed_curve_and_two_close_folds(mp):
    loop = drn.Theory(equation=["(v - 1)^2 + (a - 0.3)^2 = 1e-6"], unknown={"v": (-5, 5)})
    assert_found(drn.thresholds(loop, find="a=-2:2"), [("fold", "0.299"), ("fold", "0.301")])
    cusp, gap = (
        drn.Theory(equation=["v^3 - v/10000 = a - 1"], unknown={"v": (-5, 5)}),
        2 / mp.sqrt(27) / 10**6,
    )
    assert_found(drn.thresholds(cusp, find="a=0:3"), [("fold", 1 - gap), ("fold", 1 + gap)])


def test_a_condition_does_not_hold_at_its_pole():
    line = drn.Theory(equation=["v = a"], unknown={"v": (-5, 5)})
    assert_found(drn.thresholds(line, find="a=0:3", where="1/(v - 1.234) = 1"), [("where", "2.234")])


def test_a_lost_curve_is_reported(cli):
    Path("kink.toml").write_text('equation = ["abs(v) = a - 1"]\nunknown = { v = "-5:5" }\n')
    status, out, _ = cli("thresholds", "--model", "kink.toml", "--find", "a=0:3")
    assert status == 3 and "lost near a = 1" in out


def test_a_phase_diagram_of_the_random_field_magnet(cli, mp):
    """Aharony (1978): m = 0 turns unstable where cosh²(h/T) = 1/T, and below T = 2/3 there is a jump."""
    Path("field.toml").write_text(
        'potential = "m^2/2 - T*E[log(2*cosh((m + h*s)/T))]"\n'
        'law = { s = "rademacher" }\nunknown = { m = "-1:1" }\n'
    )
    flags = "--find h=0:1 --param T=0.65,0.7 --plot phases.png --jobs 2 --format json"
    found = cli("thresholds", "--model", "field.toml", *flags.split()).json["transitions"]
    assert [each["kind"] for each in found] == ["branch", "tie", "fold", "branch"]
    for each in found[::3]:
        temperature = mp.mpf(each["params"]["T"])
        assert_close(each["params"]["h"], temperature * mp.acosh(1 / mp.sqrt(temperature)))
    assert Path("phases.png").stat().st_size > 5000


def test_the_result_pickles():
    found = drn.thresholds(drn.Theory(MAGNET, {"m": (-1, 1)}, param={"h": 0.1}), 10, find="beta=0.5:5")
    assert pickle.loads(pickle.dumps(found)).json() == found.json()


def test_a_built_in_problem_gives_every_transition():
    """A prior on two scales is learnt in two jumps."""
    problem = drn.Problem(drn.Network(layers=0, noise="0.001"), prior="atoms(-10, -9, 9, 10)")
    found = drn.thresholds(problem, 8).transitions
    assert [each.kind for each in found] == ["fold", "fold", "tie", "tie", "fold", "fold"]
    ties = [each.params["alpha"] for each in found[2:4]]
    for alpha in ties:
        before, after = (problem.solve(float(alpha) * factor, 6).error for factor in (0.9999, 1.0001))
        assert before > 5 * after


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({}, "--find beta=0.5:5"),
        ({"find": "b=0:1"}, "no parameter"),
        ({"find": "beta=0.5:2"}, "give h a value"),
        ({"find": "beta=0.5:2", "param": {"h": 0}, "where": "m"}, "LEFT = RIGHT"),
    ],
)
def test_refusals(flags, words):
    with pytest.raises(drn.InputError, match=words):
        drn.thresholds(drn.Theory(MAGNET, {"m": (-1, 1)}), **flags)
