"""Any convex loss, and classification with an offset."""

import mpmath
import numpy as np
import pytest
from scipy.special import ndtr
from support import DEPTH3_FLAGS, EPS, NAMED_LOSSES, RHO, SHAPES, assert_close, envelope, problem

import drn_symbolic as drn
from drn_symbolic.engine.solving import averages, offsets

LABELS = {"task": "classification"}
RELU = LABELS | {"activation": "relu"}
# Model-computed from the theory's formulas with plain mpmath: the inputs, α, and what is expected.
REFERENCE = [
    (LABELS | {"loss": "hinge", "lam": "0.1"}, 2, {"error": "0.296021351662", "train_loss": "0.10064298886"}),
    (LABELS | {"loss": "hinge", "lam": "0.1"}, 2, {"train_error": "0.03908541804789"}),
    (LABELS | {"loss": "max(0, 1 - y*z)^2/2", "lam": "0.1"}, 2, {"error": "0.2914008078268"}),
    (LABELS | {"loss": "exponential", "lam": "0.5"}, 3, {"error": "0.2527162211062"}),
    (LABELS | {"loss": "hinge", "lam": 0}, 20, {"error": "0.1910354340768"}),
    (LABELS | {"loss": "hinge", "lam": "0.5", "student": "erf", "widths": 3}, 2, {"error": "0.31023615302"}),
    ({"loss": "huber(1/2)", "lam": "0.3"}, 2, {"error": "0.2498847981416", "train_error": "0.0939469202585"}),
    ({"loss": "absolute", "lam": 1}, 3, {"error": "0.2367420621813", "train_loss": "0.2403378935187"}),
    ({"loss": "pinball(0.8)", "lam": "0.5"}, 4, {"error": "0.3245629803396", "intercept": "0.3059145143472"}),
    ({"loss": "logcosh", "lam": 0}, 2, {"error": "0.3052974035893"}),
    (RELU | {"offset": "0.3"}, 2, {"error": "0.2380974891682"}),
    (RELU, 2, {"error": "0.2221888023412"}),
    (RELU | {"offset": "0.3", "loss": "logistic", "lam": "0.5"}, 2, {"error": "0.3300471017441"}),
    (
        RELU | {"offset": "0.3", "loss": "logistic", "lam": "0.5", "intercept": True},
        2,
        {"error": "0.2487099168379", "intercept": "0.9905136295433"},
    ),
]


@pytest.mark.parametrize(("inputs", "alpha", "expected"), REFERENCE)
def test_reference_values(inputs, alpha, expected):
    solution = problem(**inputs).solve(alpha, 12)
    for name, value in expected.items():
        assert_close(getattr(solution, name), value, 8)


def potential(loss, alpha, lam, q, m, V, q_hat, m_hat, V_hat, c):
    """G for isotropic inputs, with nothing of the package in it."""
    rho, total = float(RHO), float(RHO) + float(EPS)
    xi = np.linspace(-8, 8, 4001)
    weights = np.exp(-(xi**2) / 2) / np.exp(-(xi**2) / 2).sum()
    if NAMED_LOSSES[loss] == "regression":
        omega = c + np.sqrt(total + q - 2 * m) * xi
    else:
        omega, weights = np.sqrt(q) * xi, 2 * weights * ndtr(m * xi / np.sqrt(q * total - m * m))
    prior = (q * V_hat - q_hat * V) / 2 - m * m_hat + (rho * m_hat**2 + q_hat) / (2 * (lam + V_hat))
    return prior - alpha * weights @ envelope(SHAPES[loss], omega, V)


@pytest.mark.parametrize("loss", NAMED_LOSSES)
def test_the_solution_is_a_stationary_point_of_the_potential(loss):
    solution = problem(loss=loss, task=NAMED_LOSSES[loss], lam="0.5").solve(3, 12)
    at = {name: float(v) for name, v in (solution.order_parameters | {"c": solution.intercept or 0}).items()}

    def slopes(at):
        ends = ([potential(loss, 3, 0.5, **at | {k: at[k] + h}) for h in (1e-4, -1e-4)] for k in at)
        return np.array([(above - below) / 2e-4 for above, below in ends])

    assert abs(slopes(at)).max() < 1e-5
    assert abs(slopes(at | {"m": 1.01 * at["m"]})).max() > 1e-3


def test_a_loss_that_the_package_has_never_seen(cli):
    """The pseudo-Huber loss is printed, solved, exported, checked and simulated."""
    flags = (*DEPTH3_FLAGS, "--loss", "sqrt(1 + 4*(y - z)^2)/4", "--lambda", "0.2")
    assert r"\sqrt{4 u^{2} + 1}" in cli("equations", *flags, "--format", "latex").out
    error = float(cli("solve", *flags, "--alpha", 2, "--format", "json").json["points"][0]["error"])
    module = {}
    exec(cli("equations", *flags, "--format", "python").out, module)
    assert module["solve"](2) == pytest.approx(error, rel=1e-10)
    size = ("--alpha", 2, "--dim", 150, "--seeds", 20)
    assert cli("simulate", *flags, *size, "--format", "json", "-o", "run.json").status == 0
    assert cli("check", "run.json").status == 0
    assert cli("check", "run.json", "--loss", "sqrt(1 + 4*(y - z)^2)/4", "--lambda", 3).status == 1


def test_a_scaled_loss_is_a_scaled_penalty():
    """ln(1 + e⁻²ᵘ) at 4λ is the logistic loss at λ, with half the weights."""
    steep = problem(**LABELS, loss="log(1 + exp(-2*y*z))", lam="0.4")
    assert_close(steep.solve(2).error, "0.2801239918509000058262121873388937")
    assert_close(problem(loss="(y - z)^2", lam="0.6").solve(2).error, "0.2483380886581224696543186673816891")


@pytest.mark.parametrize("loss", ["absolute", "logcosh", "huber"])
def test_without_penalty_a_loss_that_is_least_at_a_point_interpolates(mp, loss):
    signal, noise = mp.mpf(RHO), mp.mpf(EPS)
    assert_close(problem(loss=loss, lam=0).solve("1/2").error, signal / 2 + 2 * noise)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "exponential"])
def test_without_penalty_a_margin_loss_is_the_max_margin_classifier(loss):
    ours, logistic = (problem(**LABELS, loss=name, lam=0).solve(1, 20) for name in (loss, "logistic"))
    assert_close(ours.error, logistic.error, 19)
    assert_close(problem(**LABELS, loss=loss, lam="1e-40").solve(1, 8).error, ours.error, 2)


def test_the_best_penalty_is_a_minimum_above_the_bayes_error():
    best = problem(**LABELS, loss="hinge").solve(2, 15)
    near = [problem(**LABELS, loss="hinge", lam=float(best.lam) * k).solve(2, 15).error for k in (0.99, 1.01)]
    assert problem(**LABELS).solve(2).error < best.error < min(near)
    assert_close(near[0] - best.error, near[1] - best.error, 1)


def test_a_small_offset_changes_little():
    inputs = RELU | {"loss": "hinge", "lam": 1, "intercept": True}
    none, small = (problem(**inputs, offset=b).solve(2, 20) for b in (0, "1e-9"))
    assert none.intercept == 0 < small.intercept
    assert_close(small.error, none.error, 15)


def test_the_average_over_the_offset_is_that_of_stated_offsets():
    inputs = RELU | {"method": "ridge", "lam": 1}
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    errors = [problem(**inputs, offset=f"{node}*sd").curve([2]).error[0] for node in nodes[12:]]
    expected = weights[12:] @ errors / weights[12:].sum()
    assert problem(**inputs).solve(2, 10).error == pytest.approx(expected, rel=1e-6)


def test_an_average_has_a_best_penalty_though_it_has_no_value_without_one():
    """At λ = 0 the data of a far offset are separable. The vertex is that of errors at stated λ."""
    inputs = RELU | {"method": "logistic"}
    best = problem(**inputs).curve([2])
    logs = np.log([0.27, 0.285, 0.3])
    errors = [problem(**inputs, lam=float(lam)).curve([2]).error[0] for lam in np.exp(logs)]
    a, b, _ = np.polyfit(logs, errors, 2)
    assert best.lam[0] == pytest.approx(np.exp(-b / (2 * a)), rel=1e-3)
    assert min(errors) - 1e-7 < best.error[0] <= min(errors)


def test_a_curve_has_the_best_penalty_of_an_average_to_twelve_digits():
    ridge = problem(**RELU, method="ridge")
    assert ridge.curve([2]).lam[0] == pytest.approx(float(ridge.solve(2, 15).lam), rel=1e-12, abs=0)


def test_an_average_whose_far_offsets_make_the_labels_alike():
    """The offset's deviation is 8√T. Beyond 12√T the error is 1/2, and below it Gauss–Legendre serves."""
    inputs = {
        "activation": "softplus",
        "layers": 3,
        "task": "classification",
        "loss": "squared_hinge",
        "lam": 1,
    }
    nodes, weights = np.polynomial.legendre.leggauss(30)
    places = 0.75 * (nodes + 1)
    errors = np.array([problem(**inputs, offset=f"{b}*sd").curve([2]).error[0] for b in places])
    expected = 0.5 + 1.5 * weights @ ((errors - 0.5) * np.exp(-(places**2) / 2)) / np.sqrt(2 * np.pi)
    assert problem(**inputs).curve([2]).error[0] == pytest.approx(expected, rel=1e-8)


def test_an_average_whose_mass_lies_25_deviations_out():
    """The training loss underflows float64. Its terms have one peak, which even steps resolve."""
    inputs = {"activation": "tanh", "layers": 1, "bias_variance": "0.01", "task": "classification"}
    inputs |= {"loss": "hinge", "lam": "0.003"}
    step = mpmath.mpf(1) / 8
    places = [21.5 + step * i for i in range(44)]
    losses = [problem(**inputs, offset=f"{t}*sd").solve("0.5", 12).train_loss for t in places]
    terms = [2 * step * loss * mpmath.npdf(t) for t, loss in zip(places, losses, strict=True)]
    assert max(terms[0], terms[-1]) < max(terms) * 1e-12
    assert abs(problem(**inputs).solve("0.5", 12).train_loss / sum(terms) - 1) < 1e-10


def test_the_two_evaluations_of_an_average_reveal_a_rule_that_is_too_coarse(monkeypatch):
    labels = {"activation": "relu", "task": "classification", "method": "ridge", "lam": 1}
    monkeypatch.setattr(offsets, "STEP", 40)
    monkeypatch.setattr(offsets, "_fineness_for", lambda bits, *_: bits)
    monkeypatch.setattr(averages, "needed", lambda terms, *_: np.zeros(len(terms)))
    with pytest.raises(drn.PrecisionError, match="differs between two evaluations"):
        problem(**labels).solve(2)


def test_an_average_is_the_same_when_its_step_must_be_halved(monkeypatch):
    ours = problem(**RELU, layers=1, loss="hinge", lam=1)
    expected = ours.curve([2]).error[0]
    for fineness in (12, 13, 14, 15):
        monkeypatch.setattr(offsets, "STEP", fineness)
        average = problem(**RELU, layers=1, loss="hinge", lam=1).curve([2]).error[0]
        assert average == pytest.approx(expected, rel=1e-13)


def test_an_average_with_a_cusp_at_the_offset_0():
    """Under a strong penalty the intercept outweighs the weights at all but the least offsets."""
    inputs = RELU | {"layers": 1, "method": "ridge", "intercept": True, "lam": "1e4"}
    logs = np.arange(-20, 2.5, 0.25)
    errors = np.array([problem(**inputs, offset=f"{b}*sd").curve([2]).error[0] for b in np.exp(logs)])
    expected = 0.5 * errors @ np.exp(logs - np.exp(2 * logs) / 2) / np.sqrt(2 * np.pi)
    assert problem(**inputs).curve([2]).error[0] == pytest.approx(expected, rel=1e-7)


def test_an_average_over_a_spectrum_whose_transform_cancels():
    """Far offsets and strong penalties make s large, where A of a uniform spectrum loses its digits."""
    spread = {"task": "classification", "spectrum": "uniform(0,2)"}
    bayes = problem(activation="relu2", layers=3, **spread)
    assert float(bayes.solve(6).error) == pytest.approx(bayes.curve([6]).error[0], rel=1e-12)
    far = problem(activation="softplus", bias_variance="0.1", task="classification", spectrum="toeplitz(0.7)")
    assert float(far.solve("0.5", 37).error) == pytest.approx(far.curve([0.5]).error[0], rel=1e-12)
    inputs = {"activation": "elu", "layers": 1, "weight_variance": 2, "loss": "logistic"} | spread
    best = problem(**inputs).curve([6])
    assert all(problem(**inputs, lam=best.lam[0] * k).curve([6]).error > best.error for k in (0.99, 1.01))


def test_with_no_data_the_offset_alone_is_learnt(mp):
    """ReLU has T = 1/2 − 1/2π, and an offset of variance 1/2π."""
    assert_close(problem(**RELU).solve(0).error, mp.acos(mp.sqrt(1 / mp.pi)) / mp.pi)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        (LABELS | {"loss": "1 - tanh(y*z)"}, "not convex"),
        ({"loss": "min(abs(y - z), 1)"}, "not convex"),
        ({"loss": "abs(y - z)^(1/2)"}, "not convex"),
        ({"loss": "(y - 2*z)^2"}, "not a function of y - z"),
        ({"loss": "(y - z)^2/2 + max(0, z - 30)"}, "not a function of y - z"),
        ({"loss": "hinge"}, "classification"),
        (LABELS | {"loss": "pinball(0.8)"}, "both classes"),
        (LABELS | {"loss": "-y*z"}, "without bound"),
        ({"loss": "hubber"}, "huber"),
        ({"loss": "huber", "method": "ridge"}, "Leave --method out"),
        ({"method": "erm"}, "needs a --loss"),
        ({"offset": 1}, "classification"),
        (LABELS | {"intercept": True}, "Bayes"),
    ],
)
def test_refusals(inputs, words):
    with pytest.raises(drn.InputError, match=words):
        problem(**inputs)


@pytest.mark.parametrize(
    "loss", ["(y - z)^2/2 + exp(-1e6*(y - z - 0.377)^2)/1e4", "sqrt(1 + (y - z)^2) + tanh((y - z - 1e6)/10)"]
)
def test_a_bend_between_or_beyond_the_samples_is_found(loss):
    with pytest.raises(drn.InputError, match="not convex near"):
        problem(loss=loss)
