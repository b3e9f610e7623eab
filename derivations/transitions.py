"""The noiseless thresholds of Barbier, Krzakala, Macris, Miolane and Zdeborová (PNAS 2019), to 20 digits."""

from matplotlib.figure import Figure

import drn_symbolic as drn

LINEAR = drn.Network(layers=0)
PERCEPTRON = drn.Problem(LINEAR, "classification", prior="rademacher")
PROBLEMS = {
    "binary perceptron": PERCEPTRON,
    "phase retrieval": drn.Problem(LINEAR, channel="abs(x)"),
    "symmetric door": drn.Problem(
        LINEAR, "classification", channel="sign(abs(x) - 0.67449)", prior="rademacher"
    ),
    "compressed sensing": drn.Problem(LINEAR, prior="sparse(0.4)"),
}
NAMES = ("alpha_c", "alpha_it", "alpha_amp")


def table() -> str:
    found = {title: drn.thresholds(problem, digits=20) for title, problem in PROBLEMS.items()}
    rows = [
        ("", *NAMES),
        *((title, *(getattr(own, name) or "" for name in NAMES)) for title, own in found.items()),
    ]
    return "".join("".join(f"{cell!s:25}" for cell in row).rstrip() + "\n" for row in rows)


def hard_phase() -> Figure:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    ax = PERCEPTRON.curve("0.005:2:400").plot(figure.subplots())
    drn.simulate(PERCEPTRON, "0.2:1.4:7,1.7,1.9", dim=3000, seeds=6).plot(
        ax, color="C3", label="GAMP, d = 3000"
    )
    ax.set_title("the binary perceptron")
    return figure


OUTPUTS = {"transitions.txt": table, "transitions.png": hard_phase}
