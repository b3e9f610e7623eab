"""Matching a typed call to a function: ours, or a library's as `libraries.py` describes it."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import sympy as sp

from ...errors import InputError, suggestion
from ..printing import text
from .functions import Value, as_value
from .libraries import ALIASES, INERT, LAYERS, LIBRARIES, SHARED, Noted, Refused

Reader: TypeAlias = Callable[[str, Mapping[str, Value]], Value]  # a formula, with values for its names
_Parameter = inspect.Parameter


class Call(NamedTuple):
    """A name with its arguments, as typed."""

    name: str
    positional: tuple[Value, ...] = ()
    named: Mapping[str, Value] = {}

    def bound(self, signature: inspect.Signature) -> inspect.BoundArguments:
        try:
            return signature.bind(*self.positional, **self.named)
        except TypeError as reason:
            raise InputError(f"Wrong arguments for {self.name}: {reason}.") from None


class Definition(NamedTuple):
    """One signature of a name in one library; a constant has none."""

    library: str
    signature: str | None
    meaning: str | Noted | Refused


def own(function: Callable[..., Value], call: Call, takes_conditions: bool) -> Value:
    """One of our functions, applied. None and text reach only an argument whose default is None or text."""
    signature = inspect.signature(function)
    bound = call.bound(signature)
    for name, value in () if takes_conditions else bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is _Parameter.VAR_POSITIONAL:
            bound.arguments[name] = tuple(map(as_value, value))
        elif not (isinstance(value, str | None) and isinstance(parameter.default, str | None)):
            bound.arguments[name] = as_value(value)
    return function(*bound.args, **bound.kwargs)


def _libraries(prefix: str) -> tuple[str, ...]:
    start = max((s for s in ALIASES if f"{prefix}.".startswith(f"{s}.")), key=len, default="")
    prefix = ALIASES.get(start, "") + prefix.removeprefix(start)
    return SHARED.get(prefix) or ((prefix,) if prefix in LIBRARIES else ())


@functools.lru_cache(maxsize=64)
def known_names(prefix: str) -> dict[str, list[Definition]]:
    """The names that a prefix has, with what each may mean."""
    known: dict[str, list[Definition]] = {}
    for library in _libraries(prefix):
        for entry, meaning in LIBRARIES[library].items():
            names, bracket, signature = entry.removesuffix(")").partition("(")
            for each in names.split():
                known.setdefault(each, []).append(
                    Definition(library, signature if bracket else None, meaning)
                )
    return known


def definitions(dotted: str) -> list[Definition]:
    """What a dotted name may mean. An unknown one is refused.

    >>> definitions("tf.nn.leaky_relu")[0].signature
    'features, alpha=0.2, name=None'
    """
    prefix, _, name = dotted.rpartition(".")
    known = known_names(prefix)
    if not known:
        raise InputError(
            f"Unknown name {dotted}. A prefix must be of numpy, scipy.special, math, sympy, mpmath, torch, "
            "jax, tf or keras; write a parameter without one."
        )
    if name not in known:
        hint = suggestion(name, known) or " Write it out as a formula."
        raise InputError(f"{dotted} is not among the known names of {prefix}.{hint}")
    if isinstance(meaning := known[name][0].meaning, Refused):
        raise InputError(f"{dotted} {meaning.reason}.")
    return known[name]


def is_layer(name: str) -> bool:
    """Whether this is a class such as nn.ReLU, which takes its input in a second bracket."""
    return "." in name and definitions(name)[0].library in LAYERS


def _signature(listed: str, read: Reader) -> inspect.Signature:
    parts, parameters = listed.split(", ") if listed else [], []
    kind: Any = _Parameter.POSITIONAL_ONLY if "/" in parts else _Parameter.POSITIONAL_OR_KEYWORD
    for part in parts:
        name, _, default = part.partition("=")
        if part in ("/", "*"):
            kind = _Parameter.POSITIONAL_OR_KEYWORD if part == "/" else _Parameter.KEYWORD_ONLY
        elif name.startswith("*"):
            parameters.append(_Parameter(name[1:], _Parameter.VAR_POSITIONAL))
        else:
            parameters.append(
                _Parameter(name, kind, default=read(default, {}) if default else _Parameter.empty)
            )
    return inspect.Signature(parameters)


def _arguments(call: Call, signature: inspect.Signature) -> dict[str, Value]:
    bound = call.bound(signature)
    bound.apply_defaults()
    arguments: dict[str, Value] = {}
    for name, value in bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.default in (sp.true, sp.false) and value not in (sp.true, sp.false):
            raise InputError(f"The argument {name} of {call.name} is True or False.")
        if name == "name" and not isinstance(value, str | None):
            raise InputError(f"Wrong arguments for {call.name}: {value} would be its name.")
        if parameter.kind is _Parameter.VAR_POSITIONAL:
            arguments |= {f"{name}{i}": each for i, each in enumerate(value)}
        else:
            arguments[name] = value
    return arguments


def borrowed(call: Call, read: Reader, notes: list[str], is_reused: Callable[[Value], bool]) -> Value:
    """A library's function or constant. Where several libraries answer to the prefix, they must agree."""
    values: dict[str, Value] = {}
    failures = []
    for library, listed, meaning in definitions(call.name):
        if library in values:
            continue
        try:
            arguments = _arguments(call, _signature(listed or "", read))
        except InputError as failure:
            failures.append(failure)
            continue
        if arguments.get("inplace") is sp.true and is_reused(next(iter(arguments.values()))):
            raise InputError(f"With inplace=True, {call.name} overwrites a variable that is used again.")
        if isinstance(meaning, Noted):
            notes.append(meaning.note)
            meaning = meaning.formula
        same = f"{call.name.rpartition('.')[2]}({', '.join(n for n in arguments if n not in INERT)})"
        values[library] = read(str(meaning) or same, arguments)
    if not values:
        raise failures[-1]
    if len(set(values.values())) > 1:
        readings = " but ".join(f"{text(value)} in {library}" for library, value in values.items())
        raise InputError(f"{call.name} is {readings}. Write the formula that you mean.")
    return next(iter(values.values()))
