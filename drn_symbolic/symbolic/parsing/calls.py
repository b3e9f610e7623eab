"""Applying a typed call: to a function of the package, or to a library's, as `libraries.py` defines it."""

import functools
from collections.abc import Callable, Mapping
from inspect import BoundArguments, Parameter, Signature
from typing import NamedTuple, TypeAlias

import sympy as sp

from ...errors import InputError, suggestion
from ..printing import text
from .functions import Value, as_value
from .libraries import ALIASES, INERT, LAYERS, LIBRARIES, SAME, SHARED, Noted, Refused

Reader: TypeAlias = Callable[[str, Mapping[str, Value]], Value]  # parses a formula, given its names' values


class Call(NamedTuple):
    """A name with its arguments, as typed."""

    name: str
    positional: tuple[Value, ...] = ()
    named: Mapping[str, Value] = {}

    def bound(self, signature: Signature) -> BoundArguments:
        try:
            return signature.bind(*self.positional, **self.named)
        except TypeError as reason:
            raise InputError(f"Wrong arguments for {self.name}: {reason}.") from None


class Definition(NamedTuple):
    """What a name means in one library, under one signature. The signature of a constant is None."""

    library: str
    signature: str | None
    meaning: str | Noted | Refused


def call_function(function: Callable[..., sp.Basic], call: Call, takes_conditions: bool) -> sp.Basic:
    """Apply a function of a vocabulary. Only an argument whose default is None or text can take either."""
    signature = Signature.from_callable(function)
    bound = call.bound(signature)
    for name, value in () if takes_conditions else bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            bound.arguments[name] = tuple(map(as_value, value))
        elif not (isinstance(value, str | None) and isinstance(parameter.default, str | None)):
            bound.arguments[name] = as_value(value)
    return function(*bound.args, **bound.kwargs)


def _libraries(prefix: str) -> tuple[str, ...]:
    """The libraries that answer to a prefix, once its longest alias is written out."""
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
            definition = Definition(library, signature if bracket else None, meaning)
            for name in names.split():
                known.setdefault(name, []).append(definition)
    return known


def definitions(dotted: str) -> list[Definition]:
    """What a dotted name may mean. An unknown name is refused.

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


def _signature(listed: str, read: Reader) -> Signature:
    """A signature such as `x, /, alpha=0.2`, with exact numbers for its defaults."""
    parts, parameters = listed.split(", ") if listed else [], []
    for i, part in enumerate(parts):
        name, _, default = part.partition("=")
        if name.isidentifier():
            by_name = Parameter.KEYWORD_ONLY if "*" in parts[:i] else Parameter.POSITIONAL_OR_KEYWORD
            kind = Parameter.POSITIONAL_ONLY if "/" in parts[i:] else by_name
            value = read(default, {}) if default else Parameter.empty
            parameters.append(Parameter(name, kind, default=value))
        elif name not in ("/", "*"):
            parameters.append(Parameter(name.removeprefix("*"), Parameter.VAR_POSITIONAL))
    return Signature(parameters)


def _arguments(call: Call, signature: Signature) -> dict[str, Value]:
    bound = call.bound(signature)
    bound.apply_defaults()
    arguments: dict[str, Value] = {}
    for name, value in bound.arguments.items():
        parameter = signature.parameters[name]
        if parameter.default in (sp.true, sp.false) and value not in (sp.true, sp.false):
            raise InputError(f"The argument {name} of {call.name} is True or False.")
        if name == "name" and not isinstance(value, str | None):
            raise InputError(f"Wrong arguments for {call.name}: {value} would be its name.")
        if parameter.kind is Parameter.VAR_POSITIONAL:
            arguments |= {f"{name}{i}": item for i, item in enumerate(value)}
        else:
            arguments[name] = value
    return arguments


def call_library(call: Call, read: Reader, notes: list[str], is_reused: Callable[[Value], bool]) -> Value:
    """Apply a library's function or constant. All libraries that answer to the prefix must agree."""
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
        namesake = f"{call.name.rpartition('.')[2]}({', '.join(n for n in arguments if n not in INERT)})"
        values[library] = read(namesake if meaning == SAME else str(meaning), arguments)
    if not values:
        raise failures[-1]
    if len(set(values.values())) > 1:
        readings = " but ".join(f"{text(value)} in {library}" for library, value in values.items())
        raise InputError(f"{call.name} is {readings}. Write the formula that you mean.")
    return next(iter(values.values()))
