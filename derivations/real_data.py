"""Kernel ridge regression on the parity of handwritten digits: the theory beside real training.

The images are scikit-learn's copy of the Optical Recognition of Handwritten Digits set, by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, 1998; CC BY 4.0).
"""

import functools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import drn_symbolic as drn

THEORY = Path(__file__).parent / "theories" / "kernel_ridge.toml"


@functools.cache
def gram() -> tuple[np.ndarray, np.ndarray]:
    """The ReLU kernel of the centred images' cosines, and the labels ±1."""
    images, digits = load_digits(return_X_y=True)
    centred = images - images.mean(axis=0)
    units = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    c = np.clip(units @ units.T, -1, 1)
    return (np.sqrt(1 - c**2) + (np.pi - np.arccos(c)) * c) / (2 * np.pi), 1.0 - 2 * (digits % 2)


def modes() -> str:
    """The eigenvalues z of K/N, and the labels' power w = (u·y)²/N in each eigenvector u."""
    kernel, labels = gram()
    z, u = np.linalg.eigh(kernel / len(labels))
    w = (u.T @ labels) ** 2 / len(labels)
    return "z,w\n" + "".join(f"{a:.6e},{b:.6e}\n" for a, b in zip(z[::-1], w[::-1], strict=True))


def trained(n: int, lam: float, runs: int) -> tuple[float, float]:
    """The squared error on all the images after training on n draws, and its standard error over the runs."""
    (kernel, labels), errors = gram(), []
    for rows in np.random.default_rng(n).integers(len(labels), size=(runs, n)):
        weights = np.linalg.solve(kernel[np.ix_(rows, rows)] + lam * np.eye(n), labels[rows])
        errors.append(np.mean((kernel[:, rows] @ weights - labels) ** 2))
    return float(np.mean(errors)), float(np.std(errors, ddof=1) / np.sqrt(runs))


def figure() -> Figure:
    theory, sizes = drn.Theory.from_file(THEORY), [50, 100, 200, 400, 600, 1000, 1600]
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    ax = figure.subplots()
    for colour, lam in enumerate([1, 0.1, 0.001]):
        points = theory.solve(param={"n": "40:2000:16:log", "lam": lam}, digits=6).points
        curve = [(float(point.params["n"]), float(point.observables["error"])) for point in points]
        ax.loglog(*np.transpose(curve), color=f"C{colour}", label=f"λ = {lam}")
        ax.errorbar(
            sizes, *np.transpose([trained(n, lam, 30) for n in sizes]), fmt="o", color=f"C{colour}", ms=4
        )
    ax.set(xlabel="samples n", ylabel="squared error", title="The theory (lines) is too low at a small λ")
    ax.legend()
    return figure


OUTPUTS = {"theories/modes.csv": modes, "theories/kernel_ridge.png": figure}
