"""What the public input objects share."""

import copy
from typing import Any

from ..errors import InputError
from ..notation.lock import Frozen, exclusive
from ..rendering.document import Block
from ..rendering.latex import notebook


def whole(value: Any, flag: str, least: int, most: int) -> int:
    """A count within its limits."""
    text = str(value).strip()
    if not (text.isascii() and text.isdigit() and len(text) < 30 and least <= int(text) <= most):
        raise InputError(f"{flag} must be a whole number from {least} to {most}, not {value}.")
    return int(text)


def switch(value: Any, flag: str) -> bool:
    """On or off. The text "false" must not count as on."""
    if value not in (True, False):
        raise InputError(f"{flag} must be true or false, not {value!r}.")
    return bool(value)


class Described(Frozen):
    """An immutable object that is known by its inputs."""

    _inputs: dict[str, Any]

    @property
    def inputs(self) -> dict[str, Any]:
        """The inputs as text, under the keys of a model file."""
        return copy.deepcopy(self._inputs)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        shown = {key: value for key, value in self._inputs.items() if value not in (None, False, [], {})}
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in shown.items())})"

    def _typeset(self) -> list[Block]:
        raise NotImplementedError

    @exclusive
    def _repr_latex_(self) -> str:
        return notebook(self._typeset())
