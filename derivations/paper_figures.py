"""The paper's figures: lines from the theory, points from real networks with d = 500 and k = 700."""

from typing import Any

from matplotlib.figure import Figure

import drn_symbolic as drn

TARGETS = {
    "depth 2": drn.Network("relu(x) - 1/sqrt(2*pi)"),
    "depth 3": drn.Network("tanh(2*x)", layers=2),
}
STUDENT = "tanh(2*x)"
LINES = ("--", ":", "-.")


def against_bayes(task: str, learners: dict[str, dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    for ax, (name, target) in zip(figure.subplots(1, 2), TARGETS.items(), strict=True):
        bayes = drn.Problem(target, task).curve("0.02:7:120")
        bayes.plot(ax, color="0.7", linewidth=3.5)
        gap = ax.inset_axes((0.42, 0.42, 0.54, 0.26))
        gap.set_title("excess over Bayes", fontsize="small")
        gap.tick_params(labelsize="x-small")
        for i, (label, learner) in enumerate(learners.items()):
            problem, look = (
                drn.Problem(target, task, **learner),
                {"color": f"C{i}", "ls": LINES[i], "lw": 1.2},
            )
            curve = problem.curve(bayes.alpha)
            curve.plot(ax, label=label, **look)
            gap.plot(curve.alpha, curve.error - bayes.error, **look)
            # Staggered, since the learners' points would hide each other.
            points = drn.simulate(problem, f"{4 + 3 * i}/10:{64 + 3 * i}/10:7", dim=500, seeds=20)
            points.plot(ax, color=f"C{i}", fmt="os^"[i], label=None)
        ax.set_title(f"{name}, each learner at its best λ")
    return figure


def regression() -> Figure:
    ridge = {"method": "ridge"}
    kernel = ridge | {"student": STUDENT}
    learners = {"ridge": ridge, "kernel": kernel, "random features, γ = 3": kernel | {"widths": 3}}
    return against_bayes("regression", learners)


def classification() -> Figure:
    return against_bayes("classification", {name: {"method": name} for name in ("logistic", "ridge")})


def quadratic() -> Figure:
    """The paper's setting for this figure is not published with its code; this one is ours."""
    figure = Figure(figsize=(5.4, 3.8), layout="constrained")
    ax, target = figure.subplots(), TARGETS["depth 2"]
    kernel = drn.Problem(target, method="ridge", student="relu", lam="0.001", degree=2)
    kernel.curve("0.02:3:100").plot(ax, label="ReLU kernel, λ = 0.001")
    for dim, marker in ((24, "s"), (48, "o")):
        drn.simulate(kernel, "0.25,0.5,1,1.5,2,3", dim=dim, seeds=12).plot(ax, fmt=marker)
    ax.axhline(float(target.shallow_equivalent()["eps_r"]), color="0.4", ls=":", label="plateau of n ∝ d")
    ax.set(title="depth 2, n ∝ d²", ylim=0)
    ax.legend(fontsize="small")
    return figure


OUTPUTS = {
    "paper_regression.png": regression,
    "paper_classification.png": classification,
    "paper_quadratic.png": quadratic,
}
