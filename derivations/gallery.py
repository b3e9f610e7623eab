"""A figure for each file in theories/, but for the one on real data."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import drn_symbolic as drn

FOLDER = Path(__file__).parent / "theories"


def _read(name: str) -> drn.Theory:
    return drn.Theory.from_file(FOLDER / f"{name}.toml")


def _axes(name: str) -> Axes:
    ax = Figure(figsize=(5.2, 3.5), layout="constrained").subplots()
    ax.set_title(_read(name).inputs["name"])
    return ax


def _curves(name: str, **param: str) -> Callable[[], Figure]:
    """Every solution, as `drn solve --plot` draws it."""
    return lambda: _read(name).solve(param=param, digits=6).plot(_axes(name)).figure


def _phases(name: str, find: str, where: str | None = None, **param: str) -> Callable[[], Figure]:
    """The phase diagram, as `drn thresholds --plot` draws it."""
    return lambda: (
        drn.thresholds(_read(name), 6, find=find, where=where, param=param).plot(_axes(name)).figure
    )


def _entropy() -> Figure:
    points = _read("binary_perceptron").solve(param={"alpha": "0.1:1:10"}, digits=6).points
    ax = _axes("binary_perceptron")
    ax.plot([float(p.params["alpha"]) for p in points], [float(p.potential) for p in points], "o-")
    ax.axhline(0, color="grey")
    ax.set(xlabel="α", ylabel="entropy of each weight")
    return ax.figure


OUTPUTS = {
    "theories/sherrington_kirkpatrick.png": _phases(
        "sherrington_kirkpatrick", "h=0.001:3", "replicon = 0", beta="1.05:5:20"
    ),
    "theories/hopfield.png": _curves("hopfield", alpha="0.02:0.1379:40"),
    "theories/binary_perceptron.png": _entropy,
    "theories/sparse_pca.png": _phases("sparse_pca", "strength=0.2:1.2", p="0.01:0.15:15"),
    "theories/lasso.png": _curves("lasso", alpha="0.2:2:19"),
    "theories/robust_regression.png": _curves("robust_regression", alpha="1.5:6:19"),
}
