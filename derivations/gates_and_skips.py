"""ReLU, GELU and SwiGLU targets of three layers, with and without skips: theory, and real networks."""

from matplotlib.figure import Figure

import drn_symbolic as drn

BLOCKS = {"no skip": "dense(UNIT)", "with skips": "x + dense(UNIT)"}
UNITS = {
    "ReLU": "relu(dense(layer_norm(x)))",
    "GELU": "gelu(dense(layer_norm(x)))",
    "SwiGLU": "swiglu(layer_norm(x))",
}


def comparison() -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for ax, (title, block) in zip(figure.subplots(1, 2, sharey=True), BLOCKS.items(), strict=True):
        for i, (name, unit) in enumerate(UNITS.items()):
            bayes = drn.Problem(drn.Network(block=block.replace("UNIT", unit), layers=3))
            curve, run = bayes.curve("0:6:61"), drn.simulate(bayes, [0.5, 1, 2, 3, 4.5, 6], dim=300, seeds=20)
            variance = curve.error[0]
            ax.plot(
                curve.alpha, curve.error / variance, color=f"C{i}", linestyle=("-", "--", "-.")[i], label=name
            )
            ax.errorbar(
                run.alpha, run.error / variance, run.stderr / variance, fmt="os^"[i], color=f"C{i}", ms=4
            )
        ax.set(title=title, xlabel=r"$\alpha = n/d$", ylim=(0, 1.1))
        ax.grid(True, alpha=0.25)
    figure.axes[0].set_ylabel("Bayes error over the labels' variance")
    figure.axes[0].legend(fontsize="small")
    return figure


OUTPUTS = {"gates_and_skips.png": comparison}
