"""Which loss comes nearest to the Bayes error, on the paper's depth 3?"""

from matplotlib.figure import Figure

import drn_symbolic as drn

TARGET = drn.Network("tanh(2*x)", layers=2)
LOSSES = {
    "regression": ("absolute", "huber(1/4)", "logcosh", "epsilon_insensitive(1/2)"),
    "classification": ("hinge", "squared_hinge", "logistic", "exponential", "square"),
}
LINES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def excesses() -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for ax, (task, losses) in zip(figure.subplots(1, 2), LOSSES.items(), strict=True):
        bayes = drn.Problem(TARGET, task).curve("0.2:20:40:log")
        for loss, line in zip(losses, LINES, strict=False):
            curve = drn.Problem(TARGET, task, loss=loss).curve(bayes.alpha)
            ax.loglog(curve.alpha, curve.error - bayes.error, linestyle=line, label=loss)
        ax.set(title=task, xlabel=r"$\alpha = n/d$", ylabel="test error less the Bayes error")
        ax.grid(True, alpha=0.25)
        ax.legend(fontsize="small")
    return figure


OUTPUTS = {"losses.png": excesses}
