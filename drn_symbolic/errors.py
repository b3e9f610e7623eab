"""Every deliberate failure."""

import difflib
from collections.abc import Iterable


class DrnError(Exception):
    """A failure whose message names the cause and the way out."""

    status = 2


class InputError(DrnError, ValueError):
    """Bad input, a limit passed, or a case outside the theory (exit status 2)."""


class Explained(InputError):
    """Bad input whose message already says where it stands, so that no caller adds to it."""


class PrecisionError(DrnError, ArithmeticError):
    """The digits asked for could not be reached (exit status 3)."""

    status = 3


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    known = list(known)
    swapped = [name for name in known if sorted(name) == sorted(word.lower())]
    return next(iter(swapped + difflib.get_close_matches(word.lower(), known, 1, cutoff)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown word, or nothing."""
    match = nearest(word, known)
    return f" Did you mean {match}?" if match else ""


def choice(flag: str, word: str, known: Iterable[str]) -> str:
    """`word` in lower case, if it is one of the known values of a flag."""
    known = list(known)
    if str(word).lower() not in known:
        raise InputError(f"{flag} is one of {', '.join(known)}; not {word!r}.{suggestion(str(word), known)}")
    return word.lower()
