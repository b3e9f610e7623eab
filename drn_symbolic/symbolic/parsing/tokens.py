"""Typed text as a list of tokens, with the many spellings of each reduced to one."""

import re
import unicodedata

from ...errors import InputError
from .limits import LENGTH

_SPELLINGS = {"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "≥": ">=", "≤": "<=", "≠": "!="}
_SPELLINGS |= {"∞": " inf ", "∧": "&", "[": "(", "]": ")", "{": "(", "}": ")", "&&": "&"}
_SPELLINGS |= {"‘": "'", "’": "'", "“": '"', "”": '"'}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ", "0123456789-x")
NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
DOTTED = re.compile(rf"{NAME.pattern}(?:\.{NAME.pattern})*")
METHOD = re.compile(rf"\.{NAME.pattern}")
_VARIABLE = re.compile(r"[xz](?=\.[A-Za-z])")  # the x of x.tanh(), which is no library's prefix
QUOTED = re.compile(r"'[\w ./-]*'|\"[\w ./-]*\"")
_OPERATOR = re.compile(r"\*\*|//|[<>=!]=|[-+*/%^(),<>=|&~√]")
_TOKEN = "|".join(kind.pattern for kind in (NUMBER, _VARIABLE, DOTTED, METHOD, QUOTED, _OPERATOR))


def _greek(match: re.Match[str]) -> str:
    words = unicodedata.name(match[1]).replace("LAMDA", "LAMBDA").split()
    name = words[-1].title() if "CAPITAL" in words else words[-1].lower()
    return f" {name}{match[2] or ''} "


def spelled(text: str) -> str:
    """`text` without Greek letters, superscripts or other Unicode signs.

    >>> spelled("np.tanh(βx²)")
    'np.tanh( beta x^(2))'
    """
    if len(text) > LENGTH:
        raise InputError(f"The text has {len(text)} characters; the limit is {LENGTH}.")
    for variant, standard in _SPELLINGS.items():
        text = text.replace(variant, standard)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ˣ]+", lambda m: f"^({m[0].translate(_RAISED)})", text)
    return re.sub("([α-ωΑ-ΡΣ-Ω])(_[A-Za-z0-9]+)?", _greek, text)


def tokenize(text: str) -> list[str]:
    """The numbers, names, methods, quoted words and operators of `text`."""
    matches = re.findall(rf"({_TOKEN})|(\S)", spelled(text))
    if stray := "".join(character for _, character in matches):
        raise InputError(f"{stray[0]!r} has no meaning in a formula. Write one such as x*tanh(2*x).")
    return [token for token, _ in matches]
