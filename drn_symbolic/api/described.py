"""What the public input objects share."""

import copy
from typing import Generic, TypeVar

from ..reports import notebook
from ..symbolic.aliases import HasInputs, Inputs
from ..symbolic.document import Block
from ..symbolic.letters import with_distinct_letters
from ..symbolic.lock import Frozen, exclusive

S = TypeVar("S", bound=HasInputs)


class Described(Frozen, Generic[S]):
    """An immutable object that is known by its inputs. It is the public face of a specification."""

    _spec: S

    @property
    def inputs(self) -> Inputs:
        """The inputs as text, under the keys of a model file."""
        return copy.deepcopy(self._spec.inputs)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        shown = {k: v for k, v in self._spec.inputs.items() if v is not False and v not in (None, [], {})}
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in shown.items())})"

    def _typeset(self) -> list[Block]:
        raise NotImplementedError

    @exclusive
    def _repr_latex_(self) -> str:
        return notebook.mathjax(with_distinct_letters(self._typeset()))

    @exclusive
    def _repr_markdown_(self) -> str:
        return notebook.markdown(with_distinct_letters(self._typeset()))


def spec_of(described: Described[S]) -> S:
    """The specification behind a public object. As an attribute it would be promised to users."""
    return described._spec
