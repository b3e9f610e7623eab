"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..notation.aliases import Several


def option(kind: Any, *names: str, metavar: str | None = None, help: str) -> Any:
    """The annotation of one flag."""
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help, show_default=False)]


Alpha = Annotated[
    str,
    typer.Option(
        "--alpha",
        metavar="GRID",
        help="Samples per dimension: 2, 0.5,1,2, START:STOP:COUNT or START:STOP:COUNT:log.",
    ),
]
Digits = Annotated[int, typer.Option("--digits", metavar="N", help="Significant digits, at most 1000.")]
Format = Annotated[
    str,
    typer.Option(
        "--format", metavar="FORMAT", help="text, json or latex; csv for rows; python for equations."
    ),
]
Backend = Annotated[
    str | None, typer.Option("--backend", metavar="NAME", help="numpy or mpmath, for --format python.")
]
Standalone = Annotated[bool, typer.Option("--standalone", help="Make LaTeX a whole document.")]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw a figure: .pdf, .png or .svg.")
]
Jobs = Annotated[int, typer.Option("--jobs", metavar="N", help="Processes for a sweep.")]
Param = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="NAME=VALUE",
        help="A value for a free symbol; in coeffs and solve, a grid sweeps it. Repeatable.",
    ),
]
Assume = Annotated[
    list[str] | None,
    typer.Option("--assume", metavar="TEXT", help='The sign of a free symbol, as in "a > 0". Repeatable.'),
]

_TEXT, _TEXTS = str | None, list[str] | None
_MODEL = {
    "activation": option(
        _TEXTS, "-a", "--activation", metavar="EXPR", help="Once for all layers, or once per layer."
    ),
    "layers": option(
        _TEXT, "--layers", metavar="L", help="Hidden layers, 0 to 1000. [default: the number of -a]"
    ),
    "weight_variance": option(
        _TEXT, "--weight-variance", metavar="X", help="One value, or one per layer with commas. [default: 1]"
    ),
    "bias_variance": option(
        _TEXT, "--bias-variance", metavar="X", help="Variance of the biases. [default: 0]"
    ),
    "readout_variance": option(
        _TEXT, "--readout-variance", metavar="X", help="Variance of the last weights. [default: 1]"
    ),
    "noise": option(_TEXT, "--noise", metavar="X", help="Variance of the label noise. [default: 0]"),
    "center": option(bool | None, "--center/--no-center", help="Subtract each layer's own mean."),
    "normalize": option(
        bool | None, "--normalize/--no-normalize", help="Scale each layer to a second moment of 1."
    ),
    "spectrum": option(
        _TEXT,
        "--spectrum",
        metavar="SPEC",
        help="The inputs' spectrum; see drn spectrum --help. [default: identity]",
    ),
    "param": Param,
    "assume": Assume,
    "task": option(
        _TEXT, "--task", metavar="TASK", help="regression or classification. [default: regression]"
    ),
    "method": option(
        _TEXT,
        "--method",
        metavar="METHOD",
        help="bayes or erm; ridge and logistic name a loss. [default: bayes]",
    ),
    "loss": option(
        _TEXT,
        "--loss",
        metavar="EXPR",
        help="A convex formula in y and z, or a name such as hinge or huber(1/2).",
    ),
    "intercept": option(
        bool | None, "--intercept/--no-intercept", help="Fit an intercept in classification."
    ),
    "offset": option(
        _TEXT,
        "--offset",
        metavar="X",
        help="The target's constant in classification; sd is its standard deviation. [default: averaged]",
    ),
    "lam": option(_TEXT, "--lambda", metavar="X", help="The penalty, or optimal. [default: optimal]"),
    "student": option(
        _TEXTS,
        "--student",
        metavar="EXPR",
        help="Activation of frozen random layers: once for all, or once per layer.",
    ),
    "widths": option(
        _TEXT,
        "--widths",
        metavar="X",
        help="Their widths over d, with commas; inf is the kernel. [default: inf]",
    ),
    "degree": option(
        _TEXT, "--degree", metavar="J", help="Kernel ridge regression at n = alpha d^J/J!. [default: 1]"
    ),
    "model_file": option(
        Path | None,
        "--model",
        metavar="FILE",
        help="A TOML file with these flags as keys; a flag overrides it.",
    ),
}


class ModelFlags:
    """The model and learner flags that were given, on top of the model file."""

    def __init__(self, given: dict[str, Several]) -> None:
        from ..api import options

        self.files = [path] if (path := given.pop("model_file")) else []
        self.flags = options.normalised(
            {key: value for key, value in given.items() if value != []}, "The command"
        )
        self.inputs = options.overridden(options.read_model(path) if path else {}, self.flags)


def with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the model and learner flags in place of its `model` argument."""
    own = [
        p.replace(kind=p.KEYWORD_ONLY)
        for p in inspect.signature(command).parameters.values()
        if p.name != "model"
    ]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _MODEL.items()
    ]

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        command(ModelFlags({name: values.pop(name) for name in _MODEL}), **values)

    wrapped.__signature__ = inspect.Signature([*shared, *own])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in (*shared, *own)}
    return wrapped
