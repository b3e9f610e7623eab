"""The `drn` command. Nothing heavy is imported until a command runs."""

import atexit
import contextlib
import gc
import importlib
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from .. import __version__
from ..errors import DrnError
from .delivery import printing
from .flags import with_groups
from .progress import progress_bar

# Each command is the function of that name, in the module of that name. The help lists them in this order.
COMMANDS = "derive coeffs spectrum equations solve expand thresholds kernel edge potential check simulate"


def _version(wanted: bool) -> None:
    if wanted:
        print(f"drn {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Coefficients, replica equations and high-precision errors for learning deep random networks.

    \b
    Examples:
      drn derive "tanh(2*x)" --layers 2 --out out/
      drn coeffs gelu
      drn solve -a relu --layers 3 --alpha 0.5,1,2 --digits 50
      drn check mine.csv -a "tanh(2*x)" --layers 2

    Exit status: 0 done; 1 a check failed; 2 bad input; 3 the digits could not be reached.
    """


def _app(words: Sequence[str]) -> typer.Typer:
    """The application. Only the command that is named gets its flags, since reading them off takes time."""
    application = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    name = next((word for word in words if not word.startswith("-")), None)
    for command in (getattr(importlib.import_module(f".{n}", __name__), n) for n in COMMANDS.split()):
        if command.__name__ == name:
            application.command()(progress_bar()(with_groups(command)))
        else:
            application.command(command.__name__, help=command.__doc__)(lambda: None)
    return application


def _protected(arguments: list[str]) -> list[str]:
    """-x**2 is a formula, not a flag. A space in front tells the flag parser so."""
    is_formula = re.compile(r"-([xz]$|[0-9.(|√]|[A-Za-z].*[-+*/^(|²])").match
    return [
        " " + word if is_formula(word) and before not in ("-o", "--output", "--out", "--plot") else word
        for before, word in zip(["", *arguments], arguments, strict=False)
    ]


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn a deliberate failure into a few lines and its exit status."""
    if arguments is None:  # the process is ours, and collecting among sympy's imports takes a fifth of a call
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
        try:
            with printing():
                words = _protected(sys.argv[1:] if arguments is None else arguments)
                _app(words)(words, prog_name="drn")
        except DrnError as failure:
            try:
                print(f"Error: {failure}", file=sys.stderr)
            except OSError:  # on the same full disk; the status must still tell
                with contextlib.suppress(OSError):
                    sys.stderr.close()
            sys.exit(failure.status)
