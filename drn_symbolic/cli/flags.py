"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..options import Option
from ..symbolic.aliases import Inputs, Json, Several

Command = Callable[..., None]


def option(kind: Any, *names: str, metavar: str | None = None, help: str) -> Any:
    """The annotation of one flag."""
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help, show_default=False)]


_GRIDS = "Samples per dimension: 2, 0.5,1,2, START:STOP:COUNT or START:STOP:COUNT:log; inf is the limit."
Alpha = Annotated[str, typer.Option("--alpha", metavar="GRID", help=_GRIDS)]
OptionalAlpha = option(str | None, "--alpha", metavar="GRID", help=_GRIDS)
Digits = Annotated[int, typer.Option("--digits", metavar="N", help="Significant digits, at most 1000.")]
UsualDigits = option(
    int | None,
    "--digits",
    metavar="N",
    help="Significant digits, at most 1000. [default: 30, or fewer for a slow theory]",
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

_TEXT = str | None
ModelFile = option(
    Path | None, "--model", metavar="FILE", help="A TOML file with these flags as keys; a flag overrides it."
)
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

    def __init__(self, **given: Any) -> None:
        from ..api import options

        self.files = [path] if (path := given.pop("model_file")) else []
        self.flags = options.normalised(
            {key: value for key, value in given.items() if value != []}, "The command"
        )
        stored = options.read_model(path) if path else {}
        self.is_theory = bool({"potential", "unknown"} & stored.keys())
        if self.is_theory and not isinstance(self, ModelOrTheoryFlags):
            raise InputError(f"{path} states a potential. Give it to equations, solve, check or potential.")
        for key in (key for key in self.flags if self.is_theory and key not in options.THEORY_KEYS):
            raise InputError(
                f"--{key} is for a built-in problem, but {path} states a potential. Use --param."
            )
        self.inputs = options.overridden(stored, self.flags)

    def own(self, **flags: Several) -> Inputs:
        """A command's own flags, or else the model file's values for them. What has neither is left out."""
        values = {key: flag or self.inputs.get(key) for key, flag in flags.items()}
        return {key: value for key, value in values.items() if value is not None}


class ModelOrTheoryFlags(ModelFlags):
    """The same, for a command whose model file may be a user's theory."""


class NetworkFlags(ModelFlags):
    """The same, for a command that takes a network with no labels and no learner."""


@dataclass(frozen=True)
class Paper:
    """The flags for LaTeX, and what a model file says of them."""

    standalone: bool | None
    labels: str | None
    line_width: str | None
    stored: Mapping[str, Json] = field(default_factory=dict)

    def over(self, stored: Mapping[str, Json]) -> "Paper":
        return replace(self, stored=stored)

    @property
    def page(self) -> Inputs:
        """The keywords of `.latex()`."""
        return {
            "labels": self.stored.get("labels") if self.labels is None else self.labels,
            "line_width": self.line_width or self.stored.get("line-width"),
        }


def _flag(declared: Option, choices: str = "") -> Any:
    """The annotation of the flag for a declared option."""
    flag = f"--{declared.key}"
    if not declared.metavar:
        return option(bool | None, f"{flag}/--no-{declared.key}", help=declared.help)
    words = [declared.help, choices, "Repeatable." if declared.is_repeatable else ""]
    words += [] if declared.default is None else [f"[default: {declared.default}]"]
    kind = list[str] | None if declared.is_repeatable else _TEXT
    names = filter(None, (declared.short, flag))
    return option(kind, *names, metavar=declared.metavar, help=" ".join(filter(None, words)))


def _model_flags() -> dict[str, Any]:
    from ..api.options import model_options
    from ..theories.catalogue import DEFAULT_METHOD, methods

    choices = {"method": f"One of {', '.join(methods())}. [default: {DEFAULT_METHOD}, or erm with a --loss]"}
    flags = {each.keyword: _flag(each, choices.get(each.key, "")) for each in model_options()}
    return flags | {"model_file": ModelFile}


def _network_flags() -> dict[str, Any]:
    from ..models.networks.options import TARGET_OPTIONS

    flags = {each.keyword: _flag(each) for each in TARGET_OPTIONS if each.key != "noise"}
    return flags | {"model_file": ModelFile}


# A command's argument of one of these types stands for several flags, and gets them gathered.
_SHARED: dict[type, Callable[[], dict[str, Any]]] = {
    ModelFlags: _model_flags,
    ModelOrTheoryFlags: _model_flags,
    NetworkFlags: _network_flags,
    Paper: lambda: _PAPER,
}


def with_shared_flags(command: Command) -> Command:
    """A command with the flags that its arguments of the shared types stand for.

    The model's flags are read off the theories, which import sympy. So this is only done for the command that
    is run.
    """
    parameters: list[inspect.Parameter] = []
    gathered = {}
    for p in inspect.signature(command).parameters.values():
        if shared := next((flags() for kind, flags in _SHARED.items() if p.annotation is kind), None):
            gathered[p.name] = p.annotation, shared
            parameters += (p.replace(name=key, default=None, annotation=a) for key, a in shared.items())
        else:
            parameters.append(p)

    @functools.wraps(command)
    def wrapped(**values: Any) -> None:
        for name, (kind, flags) in gathered.items():
            values[name] = kind(**{key: values.pop(key) for key in flags})
        command(**values)

    wrapped.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapped
