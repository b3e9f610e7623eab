"""Figures. matplotlib is imported only when one is drawn, and needs no display."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from ..errors import InputError
from ..models.spectra.drawing import Picture
from ..numerics.arithmetic import Array
from ..symbolic.aliases import Axes, Inputs, Mpf
from ..symbolic.printing import latex
from ..theories.catalogue import theory_of

FORMATS = ("pdf", "png", "svg")
Column = Sequence[Mpf] | Array
_LINES = ("-", "--", "-.", ":")


def file_format(path: str | Path) -> str:
    """The format that a file name asks for."""
    if (suffix := Path(path).suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError(
            f"--plot writes {', '.join('.' + f for f in FORMATS)} files; {path} is none of them."
        )
    return suffix


def figure(draw: Sequence[Callable[[Axes], Axes]], suffix: str) -> bytes:
    """A figure with one panel for each function in `draw`, as the bytes of a file."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    page = Figure(
        figsize=(5.0 if len(draw) == 1 else 3.6 * len(draw), 3.4 if len(draw) == 1 else 3.0),
        layout="constrained",
    )
    for panel, ax in zip(draw, page.subplots(1, len(draw), squeeze=False)[0], strict=True):
        panel(ax)
    out = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # conferences reject Type 3 fonts
        page.savefig(
            out, format=suffix, dpi=160, metadata={"CreationDate": None} if suffix == "pdf" else None
        )
    return out.getvalue()


def _floats(values: Column) -> Array:
    return np.array([np.nan if value is None else float(value) for value in values])


def is_wide(values: Array) -> bool:
    """Whether the values call for a logarithmic axis."""
    values = values[np.isfinite(values)]
    return len(values) > 2 and values.min() > 0 and np.median(values) < values.max() / 8


def error_label(inputs: Inputs) -> str:
    """What the vertical axis measures."""
    return "mean squared error" if inputs["task"] == "regression" else "misclassification rate"


def or_current(ax: Axes | None) -> Axes:
    """The axes that are given, or else pyplot's current ones."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.gca()
    return ax


def labelled(ax: Axes | None, inputs: Inputs, alphas: Array) -> Axes:
    """The axes of a learning curve: those given, or pyplot's current ones."""
    ax = or_current(ax)
    ax.set_xlabel(theory_of(inputs).alpha_label)
    ax.set_ylabel(error_label(inputs))
    ax.grid(True, alpha=0.25)
    if is_wide(alphas):
        ax.set_xscale("log")
    return ax


def with_legend(ax: Axes) -> Axes:
    """The axes, with a legend if anything on them has a label."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small")
    return ax


def learning_curve(
    ax: Axes | None, inputs: Inputs, alphas: Column, errors: Column, style: dict[str, Any]
) -> Axes:
    """One more curve, in a line style of its own so that it can be told apart in print."""
    x, y = _floats(alphas), _floats(errors)
    ax, order = labelled(ax, inputs, x), np.argsort(x)
    drawn = sum(not str(line.get_label()).startswith("_") for line in ax.lines)
    look: dict[str, Any] = {"marker": "o" if len(x) < 12 else None} | (
        {} if "ls" in style else {"linestyle": _LINES[drawn % 4]}
    )
    ax.plot(x[order], np.where(np.isfinite(y), y, np.nan)[order], **look | style)
    return with_legend(ax)


def hard_phase(ax: Axes, places: Column, low: Column, high: Column) -> Axes:
    """Shade where what can be learnt and what message passing learns differ."""
    x, below, above = (_floats(column)[np.argsort(_floats(places))] for column in (places, low, high))
    if (is_hard := above > below * (1 + 1e-9)).any():
        ax.fill_between(x, below, above, where=is_hard, color="C3", alpha=0.15, lw=0, label="hard phase")
    return with_legend(ax)


def both_branches(ax: Axes, inputs: Inputs, alphas: Column, errors: Column, reached: Column) -> Axes:
    """Add the error of message passing to a curve of the Bayes error, if they differ."""
    if not (_floats(reached) > _floats(errors) * (1 + 1e-9)).any():
        return ax
    learning_curve(ax, inputs, alphas, reached, {"label": "message passing", "color": "C3"})
    return hard_phase(ax, alphas, errors, reached)


def _name(symbol: sp.Basic) -> str:
    code = latex(symbol)
    return str(symbol) if "textit" in code else f"${code}$"


def with_axes(ax: Axes, along: sp.Symbol, places: Array, up: sp.Symbol, heights: Array) -> Axes:
    """The axes with their labels, a grid and a legend. An axis is logarithmic if its values call for that."""
    scales = ["log" if is_wide(values) else "linear" for values in (places, heights)]
    ax.set(xlabel=_name(along), ylabel=_name(up), xscale=scales[0], yscale=scales[1])
    ax.grid(True, alpha=0.25)
    return with_legend(ax)


def against_longest(
    ax: Axes | None, points: Sequence[tuple[dict[sp.Symbol, mpmath.mpf], sp.Basic | None, Mpf]], quantity: str
) -> Axes:
    """Draw points against the coordinate that takes the most values, with a curve for each of the others.

    A point is its coordinates, the name of what is measured there, and the value.
    """
    if not (points and points[0][0]):
        raise InputError("A figure needs a grid of values, and this result has none.")
    ax = or_current(ax)
    counts = {name: len({place[name] for place, _, _ in points}) for name in points[0][0]}
    along = max(reversed(counts), key=counts.__getitem__)
    curves: dict[str, list[tuple[mpmath.mpf, Mpf]]] = {}
    for place, measured, value in points:
        labels = [] if measured is None else [_name(measured)]
        labels += [f"{_name(name)} = {float(v):g}" for name, v in place.items() if name != along]
        curves.setdefault(", ".join(labels), []).append((place[along], value))
    for i, (label, pairs) in enumerate(curves.items()):
        x, y = (_floats(column) for column in zip(*sorted(pairs, key=lambda pair: pair[0]), strict=True))
        if len(set(x)) < len(x):  # a line would jump between the branches
            ax.plot(x, y, label=label, linestyle="none", marker="osv^"[i % 4], markersize=3)
        else:
            ax.plot(x, y, label=label, linestyle=_LINES[i % 4], marker="o" if len(x) < 12 else None)
    ax.set(xlabel=_name(along), ylabel=quantity, xscale="log" if is_wide(x) else "linear")
    ax.grid(True, alpha=0.25)
    return with_legend(ax)


def density(ax: Axes, picture: Picture) -> Axes:
    """The continuous part as a filled curve, and the atoms as stems on an axis of their own."""
    ax.set_xlabel("eigenvalue $z$")
    handles: list[Any] = []
    if len(picture.z):
        handles += ax.plot(picture.z, picture.density, label="density")
        ax.fill_between(picture.z, picture.density, alpha=0.2)
        # A pole at an edge must not flatten the rest.
        bulk = np.nanquantile(picture.density[picture.density > 1e-3 * np.nanmean(picture.density)], 0.95)
        ax.set(ylabel="density", ylim=(0, 1.1 * min(np.nanmax(picture.density), 3 * bulk)))
    if picture.atoms:
        side = ax.twinx() if handles else ax
        handles.append(
            side.stem(
                list(picture.atoms),
                list(picture.atoms.values()),
                "C3-",
                markerfmt="C3o",
                basefmt=" ",
                label="atoms",
            )
        )
        side.set(ylabel="weight of an atom", ylim=(0, 1.05))
    ax.legend(handles=handles, fontsize="small")
    return ax


def signal_by_layer(ax: Axes, shares: Column) -> Axes:
    """The linear share of the variance, from the input to the last layer."""
    values = _floats(shares)
    ax.plot(values, "o-", markersize=3)
    ax.set(xlabel="layer", ylabel="linear share of the variance")
    ax.set(**({"yscale": "log"} if 0 < values.min() < 0.02 else {"ylim": (0, 1.05)}))
    ax.locator_params("x", integer=True)
    ax.grid(True, alpha=0.25)
    return ax
