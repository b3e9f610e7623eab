"""What channels and losses share: each is cut into smooth pieces, and its means are taken piece by piece."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sympy as sp

from ...errors import InputError
from ...symbolic.gaussian.signs import NoClosedForm, Undecided
from ...symbolic.printing import text


@contextmanager
def finding_pieces(kind: str, subject: str) -> Iterator[None]:
    """Explain to the user why the pieces of a `subject`, such as "the loss 'hinge'", cannot be found."""
    try:
        yield
    except NoClosedForm as obstacle:
        raise InputError(f"The {kind} pieces of {subject} cannot be found: {obstacle}.") from None
    except Undecided as open_case:
        raise InputError(
            f"The shape of {subject} depends on {text(open_case.quantity)}. "
            "Give its value with --param, or its sign with --assume."
        ) from None


def standardised(ends: Iterable[sp.Expr], mean: sp.Expr, deviation: sp.Expr) -> list[sp.Expr]:
    """(end − mean)/deviation for each finite end of a piece: its range in a standard normal variable."""
    return [end if end.is_infinite else (end - mean) / deviation for end in ends]
