"""One activation in every regime: the noisy ReLU layer, learnt from n ∝ d, n ∝ Kd and n ∝ d² samples."""

from matplotlib.figure import Figure

import drn_symbolic as drn

TARGET = drn.Network("relu", noise="0.01")
KERNEL = {"method": "ridge", "student": "relu"}
PANELS = {
    "wide layers, $n \\propto d$": (
        "0.05:6:60",
        {
            "Bayes": {},
            "NTK, λ = 0.01": KERNEL | {"kernel": "ntk", "lam": "0.01"},
            "NNGP, λ = 0.5": KERNEL | {"lam": "0.5"},
            "trained, γ = 0.2, τ = 0.5": {
                "method": "gibbs",
                "student": "relu",
                "widths": "0.2",
                "temperature": "0.5",
            },
        },
    ),
    "$k \\ll d$ units, $n \\propto kd$": ("0.05:3:120", {"Bayes": {"committee": "inf"}}),
    "$n \\propto d^2$": (
        "0.02:3:50",
        {
            "the best kernel": KERNEL | {"degree": 2},
            "Bayes at most, γ = 1": {"degree": 2, "target_widths": 1, "readout": "unit"},
            "Bayes at most, γ = 0.2": {"degree": 2, "target_widths": "0.2", "readout": "unit"},
        },
    ),
}


def every_regime() -> Figure:
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for ax, (title, (alphas, learners)) in zip(
        figure.subplots(1, 3, sharey=True), PANELS.items(), strict=True
    ):
        for label, learner in learners.items():
            curve = drn.Problem(TARGET, **learner).curve(alphas)
            curve.plot(ax, label=label)
        ax.axhline(curve.eps_r, color="0.6", linewidth=0.8, label=r"plateau $\epsilon_r$")
        ax.set(title=title, yscale="log")
        ax.legend(fontsize="small")
    return figure


OUTPUTS = {"regimes.png": every_regime}
