"""An activation that is in no table: x + sin²(ax)/a, from its coefficients to its learning curves."""

from matplotlib.figure import Figure

import drn_symbolic as drn

SIGMA = "x + sin(a*x)^2/a"


def problem(a: int) -> drn.Problem:
    return drn.Problem(drn.Network(SIGMA, layers=2, center=True, param={"a": a}))


def curves() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    drn.Activation(SIGMA).sweep({"a": "0.05:4:80"}, digits=6).plot(left).set_title("at r = 1")
    for i, a in enumerate((1, 3)):
        problem(a).curve("0.02:4:100").plot(right, label=f"Bayes, a = {a}", color=f"C{i}")
        drn.simulate(problem(a), "0.5:4:8").plot(
            right, color=f"C{i}", label=f"ridge, d = 400, a = {a}", fmt="os"[i]
        )
    right.set(title="two centred layers", yscale="log")
    return figure


OUTPUTS = {"new_activation.png": curves}
