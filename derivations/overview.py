"""The picture that opens the README: an activation in, its equations and its learning curve out."""

import re

import numpy as np
import sympy as sp
from matplotlib.figure import Figure

import drn_symbolic as drn

SIGMA = "x + sin(x)^2"


def formulas(latex: str) -> list[str]:
    """The rows of a fragment's displays, in the part of LaTeX that matplotlib knows."""
    rows = [row for row in latex.splitlines() if "&=" in row]
    return ["$" + re.sub(r"&|\\\\|\\!|\\left|\\right", "", row).strip() + "$" for row in rows]


def overview() -> Figure:
    activation, problem = drn.Activation(SIGMA), drn.Problem(drn.Network(SIGMA, layers=2, center=True))
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=(3, 3.2, 4))
    x = np.linspace(-4, 4, 200)
    left.plot(x, sp.lambdify(drn.x, activation.expression)(x), color="C3")
    left.set(title=f"you type   {SIGMA}", xlabel="$x$", ylabel=r"$\sigma(x)$")
    lines = formulas(activation.coefficients(None).latex())[1:]
    lines += formulas(problem.equations(only="equations").latex())[:2]
    middle.set_axis_off()
    middle.set_title("→   exact equations   →")
    for i, line in enumerate(lines):
        middle.text(0.22, 0.9 - 0.2 * i, line, fontsize=14, va="center", math_fontfamily="cm")
    problem.curve("0:5:100").plot(right, label="theory")
    drn.simulate(problem, "0.5:4.5:5").plot(right, color="C0")
    right.set_title(f"at α = 2:  {problem.solve(2, digits=20).error}")
    return figure


OUTPUTS = {"overview.png": overview}
