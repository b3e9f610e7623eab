"""Options, each declared once as a field of a dataclass.

The flags of the commands, the keys of a model file, the keywords of the Python classes and the `inputs` of a
JSON result are all read off those fields.
"""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any


@dataclasses.dataclass(frozen=True)
class Option:
    """One option. With no `metavar` it is a switch."""

    help: str
    metavar: str = ""
    default: object = None
    scope: str = ""  # completes "--flag is for …", where the option is given to a theory that lacks it
    is_numeric: bool = False  # so that a column of this name in a checked file can be compared with it
    is_repeatable: bool = False
    is_echoed: bool = True  # whether the sentence that describes a problem lists it
    short: str = ""  # a flag of one letter
    keyword: str = ""  # the name of the field

    @property
    def key(self) -> str:
        """The key in a model file, which is the flag without its dashes. `lambda` cannot be a keyword."""
        return "lambda" if self.keyword == "lam" else self.keyword.replace("_", "-")


def option(help: str, metavar: str = "", default: object = None, **details: Any) -> Any:
    """The field of a dataclass that is an option.

    >>> @dataclasses.dataclass
    ... class Noisy:
    ...     label_noise: str = option("Its variance.", "X", "0")
    >>> [(each.key, each.default) for each in options_of(Noisy)]
    [('label-noise', '0')]
    """
    return dataclasses.field(default=default, metadata={"option": Option(help, metavar, default, **details)})


def options_of(*classes: type) -> list[Option]:
    """The options of some dataclasses, each once."""
    fields = {field.name: field for each in classes for field in dataclasses.fields(each)}
    return [dataclasses.replace(field.metadata["option"], keyword=name) for name, field in fields.items()]


def keywords(options: Iterable[Option], inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `inputs`, under the keys of a model file, that are given and are among the `options`."""
    return {each.keyword: inputs[each.key] for each in options if inputs.get(each.key) is not None}


def signature(function: Any, options: Iterable[Option]) -> inspect.Signature:
    """The signature of a function, with the `options` that it does not name in place of its `**keywords`."""
    named = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
    rest = (each for each in options if each.keyword not in {p.name for p in named})
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Signature(
        [*named, *(inspect.Parameter(e.keyword, keyword, default=e.default) for e in rest)]
    )
