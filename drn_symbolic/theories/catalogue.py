"""The built-in theories, found in this folder; and which of them a problem asks for."""

import functools
import importlib
import pkgutil
from collections.abc import Iterator, Mapping

from .. import theories as folder
from ..errors import InputError, choice
from ..options import Option, keywords, options_of
from ..symbolic.aliases import Json
from .builtin import BuiltIn, FurtherError

DEFAULT_METHOD, METHOD_OF_A_LOSS = "bayes", "erm"


def _derived(base: type[BuiltIn]) -> Iterator[type[BuiltIn]]:
    for kind in base.__subclasses__():
        yield from (*_derived(kind), kind)


@functools.cache
def theories() -> tuple[type[BuiltIn], ...]:
    """Every built-in theory, each before the theory that it is derived from."""
    for module in pkgutil.iter_modules(folder.__path__, f"{folder.__name__}."):
        importlib.import_module(module.name)
    found = (kind for kind in _derived(BuiltIn) if kind.methods)
    return tuple(sorted(found, key=lambda kind: (-len(kind.__mro__), kind.__module__)))


def _in_reading_order() -> list[type[BuiltIn]]:
    """The theories that others are derived from come first, and so do their options."""
    return sorted(theories(), key=lambda kind: (len(kind.__mro__), kind.__module__))


@functools.cache
def learner_options() -> tuple[Option, ...]:
    """The options of all the theories."""
    return tuple(options_of(*_in_reading_order()))


def methods() -> list[str]:
    """The values of --method."""
    return list(dict.fromkeys(name for kind in _in_reading_order() for name in kind.methods))


def further_errors() -> dict[str, FurtherError]:
    """The errors that some theory reports beside `error`, by name."""
    return {each.symbol.name: each for kind in theories() for each in kind.further_errors}


def method_of(inputs: Mapping[str, Json]) -> str:
    """The method that some inputs name, or imply."""
    implied = DEFAULT_METHOD if inputs.get("loss") is None else METHOD_OF_A_LOSS
    return choice("--method", inputs.get("method") or implied, methods())


def keys_of(method: str) -> set[str]:
    """The options that some theory of this method has."""
    return {each.key for each in options_of(*(kind for kind in theories() if method in kind.methods))}


def theory_of(inputs: Mapping[str, Json]) -> BuiltIn:
    """The theory that the inputs ask for, with its options. Any other theory's option is refused.

    >>> theory_of({"loss": "hinge", "lambda": "0.1"}).learner_name
    'hinge, λ = 0.1'
    """
    inputs = {**inputs, "method": method_of(inputs)}
    kinds = (kind for kind in theories() if inputs["method"] in kind.methods)
    theory = next(t for kind in kinds if (t := kind(**keywords(options_of(kind), inputs))).applies())
    for other in learner_options():
        if (
            not hasattr(theory, other.keyword)
            and (value := inputs.get(other.key)) is not None
            and value is not False
        ):
            raise InputError(f"--{other.key} is for {other.scope or 'another theory'}.")
    return theory
