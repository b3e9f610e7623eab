"""Inputs as one dictionary under the keys of a model file: from TOML, from stored JSON, or from flags."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from ..engine.language.options import THEORY_OPTIONS, states_theory
from ..errors import InputError, suggestion
from ..models.networks.options import TARGET_OPTIONS
from ..options import Option
from ..symbolic.aliases import Inputs, Json, Several, Typed
from ..symbolic.parsing import files
from ..symbolic.parsing.parameters import split, typed
from ..theories.catalogue import DEFAULT_METHOD, METHOD_OF_A_LOSS, keys_of, learner_options, method_of

# These say what to do with a model. A command takes its own, and passes over those of the others.
COMMAND_KEYS = (
    "minimize", "ignore", "order", "at", "correlation", "prove", "steps", "only", "name", "labels",
    "line-width", "rename", "rows",
)  # fmt: skip
STATEMENT_KEYS = tuple(each.key for each in THEORY_OPTIONS)
THEORY_KEYS = (
    *STATEMENT_KEYS,
    "find",
    "where",
    "prove",
    "steps",
    "ignore",
    "rename",
    "rows",
    "labels",
    "line-width",
)
_TABLES = [each.key for each in THEORY_OPTIONS if each.metavar.startswith("NAME=")]
T = TypeVar("T")
_SPELLINGS = {
    "lam": "lambda",
    "a": "activation",
    "centre": "center",
    "normalise": "normalize",
    "params": "param",
}


def model_options() -> tuple[Option, ...]:
    """The options of the target, and of all the built-in theories."""
    return (*TARGET_OPTIONS, *learner_options())


def model_keys() -> tuple[str, ...]:
    """The keys that a model file may have."""
    return (*(each.key for each in model_options()), *COMMAND_KEYS)


def whole(value: Typed, flag: str, least: int, most: int) -> int:
    """A count within its limits."""
    text = str(value).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 30 and least <= int(text) <= most):
        raise InputError(f"{flag} must be a whole number from {least} to {most}, not {value}.")
    return int(text)


def switch(value: Typed, flag: str) -> bool:
    """On or off. The text "false" must not count as on."""
    if value not in (True, False):
        raise InputError(f"{flag} must be true or false, not {value!r}.")
    return bool(value)


def per_layer(texts: Sequence[str], count: int, flag: str, convert: Callable[[str], T]) -> list[T]:
    """One value for all layers, or one for each."""
    if len(texts) not in (1, count):
        raise InputError(
            f"{flag} has {len(texts)} values for {count} layers. Give one for all layers, or one per layer."
        )
    values = {text: convert(text) for text in dict.fromkeys(texts)}
    return [values[texts[0]]] * count if len(texts) == 1 else [values[text] for text in texts]


def assignments(items: Several, flag: str = "--param", example: str = "beta=1.7") -> Inputs:
    """NAME=VALUE texts, or a table of them, as a dictionary."""
    if isinstance(items, Mapping):
        return {str(name): value for name, value in items.items()}  # a name may be a sympy symbol
    found: dict[str, Several] = {}
    for item in items if isinstance(items, list | tuple) else [items]:
        name, equals, value = (part.strip() for part in str(item).partition("="))
        if not (name and equals and value) or name in found:
            raise InputError(f"{flag} takes NAME=VALUE, once for each name, such as {example}; not {item!r}.")
        found[name] = value
    return found


def swept(inputs: Mapping[str, Json]) -> tuple[Inputs, Inputs]:
    """The inputs that have one value, and those that have a grid."""
    grids = {k: v for k, v in inputs.items() if isinstance(v, list) or ":" in str(v) or split(str(v))[1:]}
    return {k: v for k, v in inputs.items() if k not in grids}, grids


def interval(ends: Several) -> str:
    """LOW:HIGH, from that text or from a pair."""
    return ":".join(map(typed, ends)) if isinstance(ends, list | tuple) else typed(ends)


def normalised(inputs: Mapping[str, Json], source: str, known: Sequence[str] = ()) -> Inputs:
    """The inputs that are given, under their proper keys. A key that is not `known` is refused.

    By default the keys of a model file are known, or those of a theory's file if there is a potential.
    """
    result, known = {}, known or (THEORY_KEYS if states_theory(inputs) else model_keys())
    for typed_key, value in inputs.items():
        key = typed_key.strip().lower().replace("_", "-").lstrip("-")
        key = _SPELLINGS.get(key, key)
        if key not in known:
            way_out = suggestion(key, known) or f" The keys are {', '.join(known)}."
            raise InputError(f"{source} has the unknown key {typed_key!r}.{way_out}")
        if key in result:
            raise InputError(f"{source} gives {key} twice. Keep one.")
        if value is not None:
            result[key] = assignments(value, f"--{key}") if key in _TABLES else value
    return result


def read_model(path: str | Path, known: Sequence[str] = ()) -> Inputs:
    """The inputs in a TOML file. A float is kept as its text, so 0.1 is exactly 1/10."""
    try:
        data = tomllib.loads(
            files.decode(files.content(path), path), parse_float=lambda text: text.replace("_", "")
        )
    except (ValueError, RecursionError) as reason:
        if isinstance(reason, InputError):
            raise
        raise InputError(
            f'{path} is not valid TOML: {reason}. Write lines such as noise = 0.1 and activation = "relu".'
        ) from None
    inputs = normalised(data, str(path), known)
    return _beside(inputs, Path(path).parent) if states_theory(inputs) else inputs


def _beside(inputs: Inputs, folder: Path) -> Inputs:
    """A theory's inputs, in which file(PATH) names the file beside the theory's own, if there is one."""

    def found(match: re.Match[str]) -> str:
        return f"{match[1]}{(folder / match[2]).as_posix()}" if (folder / match[2]).is_file() else match[0]

    def moved(text: Json) -> Json:
        return (
            re.sub(r"""(?i)(\bfile\s*\(\s*['"]?)([^'",()]+?)(?=\s*['",)])""", found, text)
            if isinstance(text, str)
            else text
        )

    laws = {"law": {name: moved(text) for name, text in inputs["law"].items()}} if "law" in inputs else {}
    return inputs | laws | ({"spectrum": moved(inputs["spectrum"])} if "spectrum" in inputs else {})


def overridden(base: Mapping[str, Json], flags: Mapping[str, Json]) -> Inputs:
    """`base` with `flags` on top. Parameters and named formulas merge by name."""
    result = {**base, **flags, "param": {**base.get("param", {}), **flags.get("param", {})}}
    result |= {
        key: {**base[key], **flags[key]} for key in ("let", "law", "start") if key in base and key in flags
    }
    if "loss" not in flags and str(flags.get("method", METHOD_OF_A_LOSS)).lower() == METHOD_OF_A_LOSS:
        return result
    # Asking for another learner sets aside what belongs to the stored one.
    method = method_of(flags)
    aside = {each.key for each in learner_options()} - keys_of(method) | {"method", "loss"}
    if method == DEFAULT_METHOD != method_of(base):
        aside.add("degree")  # that of a kernel would ask for another theory of the Bayes error
    return {key: value for key, value in result.items() if key in flags or key not in aside}


def from_keywords(options: Sequence[Option], given: Mapping[str, Json], source: str) -> Inputs:
    """Python's keyword arguments under the keys of a model file."""
    return normalised(given, source, [each.key for each in options])
