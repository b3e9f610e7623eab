"""Any channel and prior: errors, branches and thresholds."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import assert_close, normal_mean, problem

import drn_symbolic as drn

LABELS, LINEAR = {"task": "classification"}, {"layers": 0}
PERCEPTRON = LINEAR | LABELS | {"prior": "rademacher"}
DOOR = LINEAR | LABELS | {"channel": "sign(abs(x) - 0.7)", "noise": "0.05"}
SPARSE = LINEAR | {"prior": "sparse(0.4)"}
# Model-computed from the theory's formulas with plain mpmath: the inputs, α, and what is expected.
REFERENCE = [
    (LABELS, 2, {"free_energy": "1.214762608935", "mutual_information": "0.4712956271437"}),
    (LABELS | {"flip": "0.1"}, 2, {"error": "0.3538012160834"}),
    ({"channel": "relu"}, 2, {"error": "0.1103819987274"}),
    ({"channel": "abs(x)"}, "0.5", {"error": "0.2040745673819"}),
    (LINEAR | {"channel": "abs(x)"}, "1.05", {"error": 0, "error_amp": "0.2574377930802"}),
    (DOOR, 4, {"error": "0.1864332916177", "error_amp": "0.1864332916177"}),
    (PERCEPTRON, 1, {"error": "0.230626086742", "error_amp": "0.230626086742"}),
    (PERCEPTRON, "1.35", {"error": 0, "error_amp": "0.1642807929435"}),
    (
        SPARSE | {"noise": "0.01"},
        "0.5",
        {"error": "0.1634291001336", "mutual_information": "0.8392739353395"},
    ),
]


@pytest.mark.parametrize(("inputs", "alpha", "expected"), REFERENCE)
def test_reference_values(inputs, alpha, expected):
    solution = problem(**inputs).solve(alpha, 12)
    for name, value in expected.items():
        assert_close(getattr(solution, name), value, 8)


@pytest.mark.parametrize("prior", ["gaussian", "sparse(0.3)", "atoms(-1: 1/4, 0: 1/4, 2: 1/2)"])
def test_i_mmse(mp, prior):
    """In the signal-to-noise ratio 1/Δ, the information has the slope α/2 times the error on the samples."""
    snrs = ("4.999999", "5", "5.000001")
    below, at, above = (problem(**LINEAR, prior=prior, noise=f"1/{snr}").solve("0.7", 20) for snr in snrs)
    slope = (mp.mpf(above.mutual_information) - below.mutual_information) * 500_000
    noise = mp.mpf(1) / 5
    assert_close(slope, mp.mpf("0.35") * noise * (1 - noise / at.error), 11)


@pytest.mark.parametrize("channel", ["tanh", "x^3 + x", "leaky_relu(x, 0.3)", "x + sign(x)"])
def test_an_invertible_channel_has_the_overlap_of_the_identity(channel):
    ours, identity = problem(channel=channel).solve(2, 15), problem().solve(2, 15)
    assert_close(ours.order_parameters["q"], identity.order_parameters["q"], 14)
    assert_close(ours.mutual_information, identity.mutual_information, 14)


def test_channels_that_tell_the_same():
    square, absolute = (problem(channel=f, offset=0).solve(4, 12) for f in ("x^2", "abs(x)"))
    assert_close(absolute.error, "0.1432042499044", 8)
    assert_close(square.mutual_information, absolute.mutual_information, 11)
    shifted, offset = (
        problem(**LABELS, channel="sign(0.3 - x)").solve(2),
        problem(**LABELS, offset="0.3").solve(2),
    )
    assert_close(shifted.error, offset.error)
    assert_close(shifted.free_energy, offset.free_energy)


def test_the_error_of_a_door_just_after_its_inside_becomes_the_likelier(mp):
    """The two points at which the likelier label changes are then far nearer than any grid's."""
    noise = (mp.mpf("0.7") / mp.erfinv(0.5)) ** 2 / 2 - mp.mpf("1e-6")
    ours = problem(**DOOR | {"noise": mp.nstr(noise, 40)}).solve("inf", 25)
    spread = mp.sqrt(noise)

    def inside(omega):
        return mp.ncdf(mp.mpf("0.7"), omega, spread) - mp.ncdf(mp.mpf("-0.7"), omega, spread)

    turn = mp.findroot(lambda omega: inside(omega) - 0.5, 1e-3)
    assert_close(
        ours.error, normal_mean(mp, lambda w: min(inside(w), 1 - inside(w)), kinks=(-turn, turn)), 24
    )


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (PERCEPTRON, (None, 0, "1.244684", "1.492632")),
        (SPARSE, (None, "0.4", "0.4", "0.589246")),
        (PERCEPTRON | {"channel": "sign(abs(x) - 0.67449)"}, ("1.360459", 0, 1, "1.566433")),
        (LINEAR | {"channel": "relu"}, (None, None, 2, 2)),
        (LINEAR | LABELS, (None, None, None, None)),
    ],
)
def test_thresholds(inputs, expected):
    found = drn.thresholds(problem(**inputs), 12)
    for value, known in zip(
        (found.alpha_c, found.alpha_spinodal, found.alpha_it, found.alpha_amp), expected, strict=True
    ):
        assert (value is None) == (known is None)
        assert_close(value or 0, known or 0, 6)


def test_each_threshold_is_where_the_solution_changes(mp):
    ours = problem(**LINEAR, prior="sparse(0.1)", noise="1e-4")
    found = drn.thresholds(ours, 20)
    assert found.alpha_spinodal < found.alpha_it < found.alpha_amp
    for name, at in (("error", found.alpha_it), ("error_amp", found.alpha_amp)):
        below, above = ours.sweep([mp.nstr(mp.mpf(at) + k * mp.mpf("1e-19"), 25) for k in (-1, 1)], 12)
        assert getattr(below, name) > 10 * getattr(above, name)
        assert_close(below.free_energy, above.free_energy, 11)


def test_a_tie_is_said():
    with pytest.raises(drn.PrecisionError, match="two solutions tie"):
        problem(**SPARSE).solve("0.4")
    assert problem(**LINEAR, channel="relu").solve(2).error == 0


def test_message_passing_meets_its_error_on_both_sides_of_the_threshold():
    ours = problem(**PERCEPTRON)
    run = drn.simulate(ours, ["1.3", 2], dim=1000, seeds=6)
    curve = ours.curve(run.alpha)
    assert list(curve.error) == [0, 0] and run.error[1] == curve.error_amp[1] == 0
    assert run.error[0] == pytest.approx(curve.error_amp[0], rel=0.1)


@pytest.mark.parametrize("inputs", [{"channel": "relu"}, LINEAR | {"channel": "x^2", "noise": "0.1"}, DOOR])
def test_message_passing_on_other_channels(inputs):
    run = drn.simulate(problem(**inputs), [4], dim=200, seeds=20)
    assert run.error == pytest.approx(problem(**inputs).curve([4]).error_amp, rel=0.1)


def test_flips_and_a_prior_under_a_loss():
    inputs = LINEAR | LABELS | {"loss": "logistic", "lam": "0.3", "prior": "sparse(0.2)", "noise": "0.1"}
    flipped, clean = problem(**inputs, flip="0.15"), problem(**inputs)
    run = drn.simulate(flipped, [2], dim=200, seeds=30)
    assert run.error == pytest.approx(flipped.curve([2]).error, rel=0.03)
    assert_close(
        clean.solve(2).error, problem(**inputs | {"prior": None, "readout_variance": "0.2"}).solve(2).error
    )


def test_plots_shade_the_hard_phase(cli):
    ax = problem(**PERCEPTRON).curve("1:2:40").plot(Figure().subplots())
    (shade,) = (path.vertices[:, 0] for path in ax.collections[0].get_paths())
    assert [shade.min(), shade.max()] == pytest.approx([1.245, 1.493], abs=0.03) and len(ax.lines) == 2
    flags = ("thresholds", "--layers", 0, "--prior", "sparse(p)", "--param", "p=0.2,0.4", "--digits", 6)
    points = cli(*flags, "--plot", "f.png", "--format", "json").json["points"]
    assert [(p["params"]["p"], p["alpha_it"]) for p in points] == [("0.2", "0.200000"), ("0.4", "0.400000")]


def test_a_result_is_checked_with_its_branches(cli):
    flags = ("--layers", 0, "--task", "classification", "--prior", "rademacher")
    cli("solve", *flags, "--alpha", "1,1.35", "--format", "json", "-o", "r.json")
    assert cli("check", "r.json").status == 0
    rows = [{"alpha": 1.35, "error": 0, "error_amp": 0}]
    assert drn.check(rows, problem(**PERCEPTRON)).first_wrong_stage == "error_amp"
    order = problem(**PERCEPTRON).solve(1).order_parameters
    assert np.abs(list(problem(**PERCEPTRON).equations().residuals(1, **order).values())).max() < 1e-28


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"channel": "sin(x)"}, "cannot be found"),
        ({"channel": "x^3 - x"}, "no closed inverse"),
        (LABELS | {"channel": "step"}, "must be 1 and -1"),
        (LABELS | {"flip": "1/2"}, "--flip"),
        (LABELS | {"flip": "-0.1"}, "--flip"),
        ({"flip": "0.1"}, "classification"),
        ({"channel": "relu", "method": "ridge"}, "for the Bayes error"),
        ({"activation": "relu", "channel": "relu"}, "--offset"),
        ({"prior": "rademacher"}, "--layers 0"),
        (LINEAR | {"prior": "rademacher", "spectrum": "mp(2)"}, "identity spectrum"),
        (LINEAR | {"prior": "atoms(1: 1/2, 2: 1/3)"}, "add up to 5/6"),
        (LINEAR | {"prior": "atoms(1: 2, 2: -1)"}, "weight"),
        (LINEAR | {"prior": "sparse(2)"}, "probability"),
        (LINEAR | {"prior": "radamacher"}, "Did you mean rademacher"),
    ],
)
def test_refusals(inputs, words):
    with pytest.raises(drn.InputError, match=words):
        problem(**inputs)
