"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..symbolic.aliases import Several

Command = Callable[..., None]


def option(kind: Any, *names: str, metavar: str | None = None, help: str) -> Any:
    """The annotation of one flag."""
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help, show_default=False)]


Alpha = Annotated[
    str,
    typer.Option(
        "--alpha",
        metavar="GRID",
        help="Samples per dimension: 2, 0.5,1,2, START:STOP:COUNT or START:STOP:COUNT:log; inf is the limit.",
    ),
]
Digits = Annotated[int, typer.Option("--digits", metavar="N", help="Significant digits, at most 1000.")]
UsualDigits = option(
    int | None,
    "--digits",
    metavar="N",
    help="Significant digits, at most 1000. [default: 30; 12 for --committee 2]",
)
Format = Annotated[
    str,
    typer.Option(
        "--format", metavar="FORMAT", help="text, json or latex; csv for rows; python for equations."
    ),
]
Backend = Annotated[
    str | None, typer.Option("--backend", metavar="NAME", help="numpy or mpmath, for --format python.")
]
Name = Annotated[str | None, typer.Option("--name", metavar="TEXT", help="What to call the activation.")]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
]
Plot = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw a figure: .pdf, .png or .svg.")
]
Prove = Annotated[
    bool, typer.Option("--prove", help="Also give an interval that is proved to hold the answer.")
]
Jobs = Annotated[int, typer.Option("--jobs", metavar="N", help="Processes for a sweep.")]
Param = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="NAME=VALUE",
        help="A value for a free symbol; a grid sweeps it, where a command can. Repeatable.",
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
        help="bayes, erm or gibbs; ridge and logistic name a loss. [default: bayes]",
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
    "channel": option(
        _TEXT, "--channel", metavar="EXPR", help="The function of x that makes the label, for Bayes."
    ),
    "flip": option(
        _TEXT, "--flip", metavar="P", help="The probability that a label is flipped. [default: 0]"
    ),
    "prior": option(
        _TEXT, "--prior", metavar="LAW", help="gaussian, rademacher, atoms(...) or sparse(p), for --layers 0."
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
        _TEXT, "--degree", metavar="J", help="n = alpha d^J/J!: kernel ridge, or Bayes at 2. [default: 1]"
    ),
    "kernel": option(
        _TEXT, "--kernel", metavar="KIND", help="nngp or ntk, for --widths inf. [default: nngp]"
    ),
    "temperature": option(_TEXT, "--temperature", metavar="X", help="That of --method gibbs."),
    "committee": option(
        _TEXT, "--committee", metavar="K", help="The target has 2 or inf units, far fewer than d."
    ),
    "target_widths": option(
        _TEXT,
        "--target-widths",
        metavar="X",
        help="The target's widths over d: for Bayes at --degree 2, and for simulate, which defaults to 1.4.",
    ),
    "readout": option(
        _TEXT,
        "--readout",
        metavar="LAW",
        help="gaussian or unit, for Bayes at --degree 2. [default: gaussian]",
    ),
    "model_file": option(
        Path | None,
        "--model",
        metavar="FILE",
        help="A TOML file with these flags as keys; a flag overrides it.",
    ),
}


_PAPER = {
    "standalone": option(bool | None, "--standalone", help="Make LaTeX a whole document."),
    "labels": option(_TEXT, "--labels", metavar="PREFIX", help="Number the formulas, and label them."),
    "line_width": option(
        _TEXT, "--line-width", metavar="WIDTH", help="column, or a length such as 8cm. [default: 345pt]"
    ),
}


def or_usual(digits: int | None) -> int:
    """The value of `UsualDigits`."""
    from ..api.specification import USUAL

    return USUAL if digits is None else digits


class ModelFlags:
    """The model and learner flags that were given, on top of the model file."""

    def __init__(self, **given: Several) -> None:
        from ..api import options

        self.files = [path] if (path := given.pop("model_file")) else []
        self.flags = options.normalised(
            {key: value for key, value in given.items() if value != []}, "The command"
        )
        self.inputs = options.overridden(options.read_model(path) if path else {}, self.flags)

    def own(self, **flags: Several) -> dict[str, Several]:
        """A command's own flags, or else the model file's values for them. What has neither is left out."""
        values = {key: flag or self.inputs.get(key) for key, flag in flags.items()}
        return {key: value for key, value in values.items() if value is not None}


@dataclass(frozen=True)
class Paper:
    """The flags for LaTeX, and what a model file says of them."""

    standalone: bool | None
    labels: str | None
    line_width: str | None
    stored: Mapping[str, Several] = field(default_factory=dict)

    def over(self, stored: Mapping[str, Several]) -> "Paper":
        return replace(self, stored=stored)

    @property
    def page(self) -> dict[str, Several]:
        """The keywords of `.latex()`."""
        return {
            "labels": self.stored.get("labels") if self.labels is None else self.labels,
            "line_width": self.line_width or self.stored.get("line-width"),
        }


def _with_flags(
    name: str, flags: dict[str, Any], gather: Callable[..., object]
) -> Callable[[Command], Command]:
    """Give a command these flags in place of its argument `name`, which gets them gathered."""

    def decorate(command: Command) -> Command:
        parameters: list[inspect.Parameter] = []
        for p in inspect.signature(command).parameters.values():
            shared = (
                inspect.Parameter(key, p.KEYWORD_ONLY, default=None, annotation=a) for key, a in flags.items()
            )
            parameters += shared if p.name == name else [p.replace(kind=p.KEYWORD_ONLY)]

        @functools.wraps(command)
        def wrapped(**values: Any) -> None:
            gathered = gather(**{key: values.pop(key) for key in flags})
            command(**{name: gathered}, **values)

        wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapped

    return decorate


_HIDDEN = (
    "activation",
    "layers",
    "weight_variance",
    "bias_variance",
    "readout_variance",
    "center",
    "normalize",
)
_NETWORK = {key: _MODEL[key] for key in (*_HIDDEN, "spectrum", "param", "assume", "model_file")}
with_network = _with_flags("model", _NETWORK, ModelFlags)
with_model, with_paper = _with_flags("model", _MODEL, ModelFlags), _with_flags("paper", _PAPER, Paper)
