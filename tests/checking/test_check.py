"""`drn check` and `assert_matches`: never passing by accident, and naming known slips."""

import io
import json
import math

import numpy as np
import pytest
from scipy.io import savemat
from support import DEPTH3_FLAGS, EPS, RHO, problem

import drn_symbolic as drn
from drn_symbolic.testing import assert_matches

ALPHAS = (0.5, 1, 2)
ROWS = "0.5,0.42965710843165333\n1,0.3374119128888115\n2,0.2475225599893623\n"
CLEAN = "alpha,error\n" + ROWS
COMMAS = ROWS.replace(",", ";").replace(".", ",")


def iterated(alpha, rho=float(RHO), eps=float(EPS), factor=1, steps=500):
    """A user's own solver for Bayes regression."""
    overlap = 0
    for _ in range(steps):
        snr = rho * alpha / (rho + eps - overlap)
        overlap = factor * rho * snr / (1 + snr)
    return rho + eps - overlap


@pytest.fixture
def check(cli, tmp_path):
    def run(content, *flags, name="mine.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("check", name, *(flags or DEPTH3_FLAGS), "--format", "json")

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "Run of 3 May\n\nAlpha;Test_Error\n" + COMMAS,
        "# α  eg\n" + ROWS.replace(",", "   "),
        "alpha\tMSE\n\n" + ROWS.replace(",", "\t").replace("\n", "\n\t\n"),
        ",alpha,error\n" + "".join(f"{i},{row}\n" for i, row in enumerate(ROWS.split())),
        "alpha error\n5.0D-01 4.2965710843165333D-01\n1.0d0 0.3374119128888115D0\n2D0 .2475225599893623\n",
        '"alpha","error"\n' + "".join('"{}","{}"\n'.format(*row.split(",")) for row in ROWS.split()),
        json.dumps([{"alpha": alpha, "error": iterated(alpha)} for alpha in ALPHAS]),
    ],
)
def test_files_as_people_save_them(check, content):
    run = check(content)
    assert run.status == 0 and [row["digits"] >= 14 for row in run.json["rows"]] == [True] * 3


def test_numpy_files_and_standard_input(cli, monkeypatch):
    errors = list(map(iterated, ALPHAS))
    np.save("mine.npy", np.c_[ALPHAS, errors])
    np.savez("mine.npz", alpha=ALPHAS, error=errors)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    for source in (("mine.npy", "--columns", "alpha,error"), ("mine.npz",), ("-",)):
        assert "all 3 rows" in cli("check", *source, *DEPTH3_FLAGS).out


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("", 2),
        ("alpha,error\n", 2),
        ("[]", 2),
        (ROWS, 2),
        ("alpha,time\n" + ROWS, 2),
        ("alpha,error,mse\n1,0.3374119128888115,7\n", 2),
        (CLEAN + "3,\n", 2),
        (CLEAN + "3\n", 2),
        (CLEAN + "3,oops\n", 2),
        (CLEAN + "-3,0.2\n", 2),
        (CLEAN + "3,nan\n", 1),
        (CLEAN + "3,inf\n", 1),
        (CLEAN.replace("0.33741191", "0.33741291"), 1),
        ("alpha,error,stderr\n1,5,inf\n", 2),
    ],
)
def test_it_never_passes_by_accident(check, content, status):
    assert check(content).status == status


def test_tolerances():
    def passes(error, stderr=0, **tolerance):
        rows = [{"alpha": 1, "error": error, "stderr": stderr}]
        return drn.check(rows, problem(layers=0, noise="1/2"), **tolerance).passed

    assert passes(1 + 9e-7) and not passes(1 + 11e-7)
    assert passes(1.009, atol=0.01) and not passes(1.011, atol=0.01)
    assert passes(1.039, 0.01) and not passes(1.041, 0.01) and not passes(1.039, 0.01, sigmas=3)
    assert passes("1." + "0" * 50 + "1", rtol="1e-50") and not passes("1." + "0" * 48 + "1", rtol="1e-50")


def test_zero_and_infinity():
    noiseless, peak = problem(layers=0), problem(method="ridge", lam=0)
    assert drn.check([{"alpha": 2, "error": 1e-7}], noiseless).passed
    assert not drn.check([{"alpha": 2, "error": 1e-5}], noiseless).passed
    assert drn.check([{"alpha": 1, "error": math.inf}], peak).passed
    assert not drn.check([{"alpha": 1, "error": 1e300}], peak).passed


def test_a_stored_model_is_used_unless_flags_override_it(cli):
    flags = ("-a", "erf(b*x)", "--param", "b=1,3", "--method", "ridge", "--spectrum", "mp(1/2)")
    cli("solve", *flags, "--alpha", "1,2", "--format", "json", "-o", "stored.json")
    assert cli("check", "stored.json", "--rtol", "1e-28").status == 0
    assert cli("check", "stored.json", "--noise", "0.001").status == 1


def test_rows_may_differ_in_lambda():
    ridge = problem(method="ridge")
    rows = [{"alpha": 3, "lambda": 0, "error": 1.5 * float(EPS)}]
    rows += [{"alpha": 2, "lambda": float(EPS) / float(RHO), "error": iterated(2)}]
    assert drn.check(rows, ridge).passed
    assert not drn.check([row | {"lambda": 1} for row in rows], ridge).passed


def test_the_first_wrong_stage_is_named(check):
    run = check(f"alpha,error,rho,eps_r\n1,0.3,{RHO},0.15\n")
    assert (run.status, run.json["first_wrong_stage"]) == (1, "eps_r")


def solved(**inputs):
    return lambda alpha: problem(**inputs).curve([alpha]).error[0]


RIDGE = {"method": "ridge", "lam": "0.1"}


@pytest.mark.parametrize(
    ("inputs", "solver", "hint"),
    [
        (
            {"noise": "0.1"},
            lambda alpha: iterated(alpha, eps=float(EPS) + 0.1) - 0.1,
            "left out of the error",
        ),
        ({"noise": "0.1"}, iterated, "left out of the model"),
        ({"activation": "relu"}, lambda alpha: iterated(alpha, 0.25, 0.25), "not subtracted"),
        ({"activation": "tanh(2*x)", "layers": 3}, iterated, "L is off by one"),
        ({}, lambda alpha: iterated(alpha, factor=0.5), "factor ½"),
        (RIDGE, lambda alpha: solved(method="ridge", lam=0.1 * alpha)(alpha), "λ is multiplied by α"),
        (RIDGE, solved(method="ridge", lam="0.05"), "λ is divided by 2"),
        ({}, lambda a: {"error": iterated(a), "q": float(RHO) + float(EPS) - iterated(a)}, "multiplied by K"),
    ],
)
def test_known_slips_are_named(inputs, solver, hint):
    with pytest.raises(AssertionError, match=f"Hint: .*{hint}".replace(" ", r"\s+")):
        assert_matches(solver, problem(**inputs), ALPHAS)


def test_a_hint_must_fit_every_row():
    rows = [
        {"alpha": alpha, "error": iterated(alpha, factor=0.5 if alpha > 0.5 else 0.6)} for alpha in ALPHAS
    ]
    report = drn.check(rows, problem())
    assert not report.passed and report.hint is None


def test_the_helper_passes_a_right_solver_and_shows_a_table_for_a_wrong_one():
    assert_matches(iterated, problem(), ALPHAS, rtol=1e-12)
    with pytest.raises(AssertionError, match=r"(?s)digits.*0\.24752255998936"):
        assert_matches(lambda alpha: iterated(alpha) * (1 + 1e-9), problem(), ALPHAS, rtol=1e-12)
    with pytest.raises(drn.InputError, match="empty"):
        assert_matches(iterated, problem(), [])


@pytest.mark.parametrize(
    ("content", "flags", "says"),
    [
        ("alpha,error\n#DIV/0!,0.5\n0.25,0.75\n", (), "line 2"),
        ("alpha error\n0.5 #N/A\n0.25 0.75\n", (), "line 2"),
        ("n/a,n/a\nx,0.5\n0.25,0.75\n", ("--columns", "alpha,error"), "line 1"),
        ('alpha,error\n0.25,0.75\n"1,500",0\n', (), "ambiguous"),
        ("alpha;error\n0,25;0,75\n1.500;0\n", (), "ambiguous"),
        ("alpha,error\n", (), "no rows"),
    ],
)
def test_a_spoilt_row_is_no_comment_and_no_title(cli, tmp_path, content, flags, says):
    (tmp_path / "rows.csv").write_text(content)
    run = cli("check", "rows.csv", "--layers", 0, *flags)
    assert run.status == 2 and says in run.err


def rows_of(ours, **changes):
    """Our own rows at three α, with each of `changes` applied to its column."""
    points = ours.sweep([0.5, 1, 2], 15)
    rows = [{"alpha": p.alpha, "error": p.error, "rho": p.rho, **p.order_parameters} for p in points]
    rows = [{name: float(value) for name, value in row.items()} for row in rows]
    return [row | {name: change(row) for name, change in changes.items()} for row in rows]


HUBER = {"loss": "huber", "lam": 1}


@pytest.mark.parametrize(
    ("inputs", "changes", "words"),
    [
        ({}, {"error": lambda row: row["error"] / 2}, "half"),
        ({}, {"error": lambda row: row["error"] ** 0.5}, "root"),
        ({"task": "classification"}, {"error": lambda row: 1 - row["error"]}, "accuracy"),
        (HUBER, {"m_hat": lambda row: row["m_hat"] / row["alpha"] ** 0.5}, "m_hat is divided by √α"),
        (HUBER, {"m_hat": lambda row: row["m_hat"] * row["rho"]}, "m_hat is multiplied by ρ"),
        ({}, {"rho": lambda row: 0.5616006371936294}, "GCMProject"),
    ],
)
def test_a_column_that_means_something_else(inputs, changes, words):
    ours = problem(**inputs)
    report = drn.check(rows_of(ours, **changes), ours)
    assert words in report.hint and "; or" not in report.hint
    assert "error" in changes or drn.check(rows_of(ours, **changes), ours, ignore=list(changes)).passed


def test_noise_as_a_standard_deviation_and_kappas_at_one():
    assert "standard deviation" in drn.check(rows_of(problem(noise="0.01")), problem(noise="0.1")).hint
    _, slope, rest, _ = map(float, drn.Activation("tanh(2*x)").coefficients().values.values())
    theirs = problem(layers=0, readout_variance=slope**4, noise=rest**2 * (1 + slope**2))
    rows = [{"alpha": alpha, "error": float(theirs.solve(alpha).error)} for alpha in (1, 2)]
    assert "r = 1 in every layer" in drn.check(rows, problem()).hint


def test_no_hint_is_given_that_some_column_contradicts():
    rows = rows_of(problem(), error=lambda row: row["error"] / 2, q=lambda row: 0.9 * row["q"])
    assert drn.check(rows, problem()).hint is None


@pytest.mark.parametrize("wrong", ["q", "q_hat"])
def test_the_wrong_equation_is_named(wrong):
    rows = []
    for alpha in (0.5, 1, 2):
        q = 0.5
        for _ in range(300):
            q_hat = alpha / (1.5 - q) * (2 if wrong == "q_hat" else 1)
            q = q_hat / ((1.1 if wrong == "q" else 1) + q_hat)
        rows.append({"alpha": alpha, "error": 1.5 - q, "q": q, "q_hat": q_hat})
    report = drn.check(rows, problem(layers=0, noise="0.5"))
    assert report.wrong_equations == (wrong,) and report.first_wrong_stage == wrong
    assert f"the equation for {wrong} does not hold" in report.text()


def test_columns_of_kappa_are_compared():
    ours = problem(activation="relu")
    row = {"alpha": 1, "error": float(ours.solve(1).error), "κ₁": 0.5, "kappa*": 0.301405137494543}
    assert list(drn.check([row], ours).rows[0].columns) == ["kappa1", "kappa_star", "error"]
    assert drn.check([row], ours).passed
    assert drn.check([row | {"kappa*": 0.5}], ours).first_wrong_stage == "kappa_star"
    with pytest.raises(drn.InputError, match="kappa1_2"):
        drn.check([row], problem(activation="relu", layers=2))


@pytest.mark.parametrize(
    "name",
    [
        *(
            "kappa1",
            "kappa1_1",
            "κ0 2",
            "kappa_star_3",
            "rho",
            "eps_r",
            "offset_variance",
            "lambda",
            "q",
            "m",
        ),
        *("q_hat", "q_plus", "V", "intercept", "train_loss", "train_error", "train error (%)", "error_amp"),
        *(
            "error_gibbs",
            "error_low",
            "free_energy",
            "mutual_information",
            "noise",
            "Layers",
            "weight variance",
        ),
        *("flip", "offset", "widths", "temperature", "b"),
    ],
)
def test_no_column_with_one_of_our_names_is_passed_over(check, name):
    content = f"alpha,error,{name}\n" + ROWS.replace("\n", ",99\n")
    flags = ("-a", "tanh(b*x)", "--layers", "2", "--param", "b=2")
    assert check(content, *flags).status in (1, 2)
    assert check(content, *flags, "--ignore", name).status == 0


def test_columns_that_repeat_the_model_pass(check):
    run = check("alpha,error,noise,layers,train_loss,seed\n" + ROWS.replace("\n", ",0.0,2,NaN,7\n"))
    assert run.status == 0 and run.json["notes"] == ["Columns not compared: seed."]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("alpha,error\n[-],[a.u.]\n" + ROWS, 0),
        ("alpha,error\n-,-\n" + ROWS, 0),
        ("alpha,error\n,%\n" + ROWS, 2),
        ("alpha,error\n[-],[1e-3]\n" + ROWS, 2),
        ("alpha,error\n3,-\n" + ROWS, 2),
        ('alpha,error,"my\nremark"\n' + ROWS.replace("\n", ',"first\n\n# 1,2\nlast"\n'), 0),
    ],
)
def test_units_and_line_breaks(check, content, status):
    run = check(content)
    assert run.status == status and (status or len(run.json["rows"]) == 3)


def test_a_mat_file(cli):
    savemat("mine.mat", {"alpha": ALPHAS, "error": list(map(iterated, ALPHAS)), "about": "run 3"})
    assert "all 3 rows" in cli("check", "mine.mat", *DEPTH3_FLAGS).out


def test_a_value_far_below_float64_is_read(check):
    run = check("alpha,error\n2,3.5e-36775\n", "--layers", 0)
    assert run.status == 0 and run.json["rows"][0]["given"] == "3.5e-36775"


def test_the_branch_of_message_passing(check):
    flags = ("--layers", 0, "--prior", "rademacher", "--task", "classification")
    rows = "\n1.34,0.1665994953\n1.42,0.1458748303\n"
    assert "AMP" in check("alpha,error" + rows, *flags).json["hint"]
    assert check("alpha,error_amp" + rows, *flags).status == 0
    assert check("alpha,error_amp" + rows.replace("66", "67"), *flags).status == 1


def test_alpha_and_the_error_both_halved():
    """Maillard et al. saved error/b₂ = 0.425322 at this α, and b₂ = 2 for the square."""
    ours = problem(activation="square", degree=2, target_widths="0.5", readout="unit")
    assert "Maillard" in drn.check([{"alpha": 0.18947244, "error": 0.425322}], ours, rtol=1e-5).hint


@pytest.mark.parametrize("steps", [2, 3, 5, 8])
def test_an_iteration_that_stopped_early(steps):
    rows = [{"alpha": alpha, "error": iterated(alpha, steps=steps)} for alpha in ALPHAS]
    assert "stopped early" in drn.check(rows, problem()).hint


@pytest.mark.parametrize(
    "solver",
    [
        lambda alpha: iterated(alpha) * 1.01,
        lambda alpha: iterated(alpha) + 0.002,
        lambda alpha: iterated(alpha, rho=0.41),
        lambda alpha: iterated(alpha, eps=0.155),
        lambda alpha: math.ceil(iterated(alpha) * 1000) / 1000,
        lambda alpha: iterated(alpha) + 0.001 * (alpha - 0.9),
    ],
)
def test_other_small_gaps_are_not_blamed_on_the_iteration(solver):
    assert drn.check([{"alpha": alpha, "error": solver(alpha)} for alpha in ALPHAS], problem()).hint is None


def test_the_first_line_of_a_failure_is_the_verdict():
    with pytest.raises(AssertionError, match=r"^FAILED: 3 of 3 rows"):
        assert_matches(lambda alpha: 1.0, problem(), ALPHAS)
