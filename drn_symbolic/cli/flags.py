"""The flags that several commands share, and the way in which a command gets a whole group of them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from ..errors import InputError
from ..options import Option
from ..symbolic.aliases import Inputs, Json, Several

if TYPE_CHECKING:
    from ..api.problem import Problem
    from ..api.specification import Specification
    from ..api.theory import Theory

Command = Callable[..., None]
Declared = dict[str, tuple[object, object]]  # for each keyword, its type and its `flag`


def flag(names: str, metavar: str, help: str, default: object = None) -> Any:
    """One flag, as the default of a command's argument. A switch has no `metavar`."""
    is_shown = bool(metavar) and default not in (None, ...)
    return typer.Option(default, *names.split(), metavar=metavar or None, help=help, show_default=is_shown)


def argument(metavar: str, help: str, default: object = ...) -> Any:
    """An argument that has no flag. It is required unless it has a `default`."""
    return typer.Argument(default, metavar=metavar, help=help, show_default=False)


GRIDS = (
    "The samples per dimension, n/d: a number, a list such as 0.5,1,2, START:STOP:COUNT or "
    "START:STOP:COUNT:log. inf is the limit of much data."
)
DIGITS = flag("--digits", "N", "Significant digits, at most 1000. [default: 30, and at most 12 in LaTeX]")
STEPS = flag("--steps", "", "Show each step from the potential to the equations.", False)
LABELS = flag("--labels", "PREFIX", "Number the LaTeX formulas, and give them labels that start with this.")
LINE_WIDTH = flag(
    "--line-width", "WIDTH", "Break LaTeX to this width: column, or a length such as 8cm. [default: 345pt]"
)
NAME = flag("--name", "TEXT", "What the document calls the activation, in place of sigma.")
PROVE = flag("--prove", "", "Also give an interval that is proved to hold the answer.", False)
JOBS = flag("--jobs", "N", "The number of processes that share the points of a grid.", 1)
PARAM = flag(
    "--param", "NAME=VALUE", "A value for a symbol in a formula; coeffs also takes a grid. Repeatable."
)
ASSUME = flag("--assume", "TEXT", 'The sign of a free symbol, as in "a > 0". Repeatable.')


class FlagGroup:
    """Several flags that a command takes as one argument of this type."""

    @classmethod
    def declared(cls) -> Declared:
        """The flags, under the keywords with which the group is made."""
        raise NotImplementedError


class ModelFlags(FlagGroup):
    """The flags that state a built-in problem, on top of the model file."""

    takes_theory = False  # whether the model file may state a theory of the user's own

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        """The options that become flags."""
        from ..api.options import model_options

        return model_options()

    @classmethod
    def declared(cls) -> Declared:
        file = flag("--model", "FILE", "A TOML file with these flags as keys; a flag overrides it.")
        return {each.keyword: _declared(each) for each in cls.options()} | {"model_file": (Path | None, file)}

    def __init__(self, model_file: Path | None, **given: Several) -> None:
        from ..api import options
        from ..engine.language.options import states_theory

        self.files = [model_file] if model_file else []
        self.spare: Callable[[tuple[str | Path, ...]], None] = lambda paths: None  # a `Delivery` sets it
        flags = {key: value for key, value in given.items() if value != []}
        self.flags = options.from_keywords(self.options(), flags, "The command")
        stored = options.read_model(model_file) if model_file else {}
        self.inputs = options.overridden(stored, self.flags)
        self.is_theory = states_theory(self.inputs)
        if self.is_theory and not self.takes_theory:
            raise InputError(
                f"{model_file} states a potential. Give it to equations, solve, thresholds or check."
            )
        for key in self.flags if self.is_theory else ():
            if key not in options.THEORY_KEYS:
                raise InputError(
                    f"--{key} is for a built-in problem, but {model_file} states a potential. Use --param."
                )

    def own(self, **flags: Several) -> Inputs:
        """A command's own flags, or else the model file's values for them. What has neither is left out."""
        values = {key: value or self.inputs.get(key) for key, value in flags.items()}
        return {key: value for key, value in values.items() if value is not None}

    def problem(self) -> "Problem":
        """The problem that the flags state."""
        from ..api.described import spec_of
        from ..api.problem import Problem

        problem = Problem.from_inputs(self.inputs)
        self.spare(spec_of(problem).network.spectrum.paths)
        return problem

    def theory(self, **changes: Json) -> "Theory":
        """The user's theory that the flags state."""
        from ..api.theory import Theory

        theory = Theory.from_inputs(self.inputs | changes)
        self.spare(theory.paths)
        return theory

    def at(self, changes: dict[str, Json]) -> "Specification":
        """The problem at one point of the grids, whose values are the `changes`."""
        from ..api.learner import at_depth, specify
        from ..api.options import swept

        spec = specify(at_depth(self.inputs | {"param": swept(self.inputs["param"])[0]}, changes))
        self.spare(spec.network.spectrum.paths)
        return spec


class ModelOrTheoryFlags(ModelFlags):
    """The same flags, for a command whose model file may state a theory of the user's own."""

    takes_theory = True


class TheoryFlags(ModelOrTheoryFlags):
    """The keys of a theory's file as flags, with the potential as an argument."""

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        from ..engine.language.options import THEORY_OPTIONS

        return tuple(THEORY_OPTIONS)

    @classmethod
    def declared(cls) -> Declared:
        about = "The potential. E[...] is the mean over a Gaussian xi, and eta."
        return super().declared() | {"potential": (str | None, argument("EXPR", about, None))}


class NetworkFlags(ModelFlags):
    """The flags of a network that has no labels and no learner."""

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        from ..models.networks.options import TARGET_OPTIONS

        return tuple(each for each in TARGET_OPTIONS if each.key != "noise")


def _declared(option: Option) -> tuple[object, object]:
    """The flag for an option. It is None unless it is given, so that a model file can supply the value."""
    from ..theories.catalogue import DEFAULT_METHOD, methods

    if not option.metavar:
        return bool | None, flag(f"--{option.key}/--no-{option.key}", "", option.help)
    words = [option.help]
    if option.key == "method":
        words.append(f"One of {', '.join(methods())}. [default: {DEFAULT_METHOD}, or erm with a --loss]")
    if option.is_repeatable:
        words.append("Repeatable.")
    if option.default is not None:
        words.append(f"[default: {option.default}]")
    kind = list[str] | None if option.is_repeatable else str | None
    return kind, flag(f"{option.short} --{option.key}", option.metavar, " ".join(words))


def with_groups(command: Command) -> Command:
    """A command in which each argument that is a `FlagGroup` is replaced by the flags of that group.

    The model's flags are read off the theories, which import sympy. So this is done only for the command that
    is run. A group that comes after the model's is made with the model too.
    """
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[type, Declared]] = {}
    for p in inspect.signature(command).parameters.values():
        if p.annotation is not p.empty and FlagGroup in getattr(p.annotation, "__mro__", ()):
            groups[p.name] = p.annotation, (flags := p.annotation.declared())
            parameters += (p.replace(name=key, annotation=a, default=d) for key, (a, d) in flags.items())
        else:
            parameters.append(p)

    @functools.wraps(command)
    def wrapped(**values: object) -> None:
        model: dict[str, object] = {}
        for name, (kind, flags) in groups.items():
            values[name] = kind(**{key: values.pop(key) for key in flags}, **model)
            model = {"model": values[name]}
        command(**values)

    wrapped.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapped
