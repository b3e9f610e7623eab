"""Cells as exact numbers, whichever marks they have for decimals and for thousands."""

import re
from collections.abc import Iterable
from decimal import Decimal

from ...errors import InputError

FAULT = r"#(?:N/A|DIV/0!|(?:VALUE|NUM|REF|NULL)!|NAME\?)"  # a spreadsheet's error value
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,12})?|nan|inf|infinity)")
# Fortran's 1.5d-3 and 1.5-100, Julia's 1.5f-3, Mathematica's 1.5*^-3
_EXPONENT = re.compile(r"(?<=[0-9.])(?:(?:[dqf]|\*\^)(?=[-+]?[0-9])|(?=[-+][0-9]{3}$))")
_MISSING = re.compile(rf"{FAULT}|n/?a|<na>|null|none|missing|\?|--?|[–—]", re.I)
# Digits in groups of three, and then perhaps decimals behind another mark.
_THOUSANDS = re.compile(
    r"(?P<whole>[-+−]?[1-9][0-9]{0,2}(?P<mark>[.,'’ ])[0-9]{3}(?:(?P=mark)[0-9]{3})*)"
    r"(?P<decimals>(?!(?P=mark))[.,][0-9]+)?"
)
_EITHER_WAY = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # 1,250 may be 1250 or 1.25


def decimal(cell: str) -> Decimal | None:
    """The number in a cell, exactly, or None.

    >>> decimal("1.0D-03"), decimal("−2"), decimal("1.5`20.*^3"), decimal("abc")
    (Decimal('0.0010'), Decimal('-2'), Decimal('1.5E+3'), None)
    """
    text = cell.strip().lower()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    text = re.sub(r"`+[0-9.]*", "", text.lstrip("'").replace("−", "-").replace("∞", "inf"))
    text = _EXPONENT.sub("e", re.sub(r"^np\.float[0-9]+\((.*)\)$", r"\1", text))
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or stands where one is missing.

    >>> is_value("1.5"), is_value("#N/A"), is_value("error")
    (True, True, False)
    """
    return decimal(cell) is not None or bool(_MISSING.fullmatch(cell))


def has_thousands(cell: str) -> bool:
    """Whether a cell can be read as one number with marks between its thousands."""
    return bool(_THOUSANDS.fullmatch(cell))


def is_numeral(cell: str) -> bool:
    """Whether a cell is a number in the notation of some country."""
    return decimal(cell.replace(",", ".", 1)) is not None or has_thousands(cell)


def _reading(cell: str) -> tuple[str, str]:
    """A numeral with a decimal point and no other mark; and the decimal mark that it implies, or ""."""
    if not (grouped := _THOUSANDS.fullmatch(cell)):
        # A comma at the end only separates, and says nothing of the decimals.
        mark = "," if "," in cell[:-1] else "."
        return cell.replace(",", "."), mark if mark in cell else ""
    decimals = grouped["decimals"] or ""
    mark = decimals[:1] or {".": ",", ",": "."}.get(grouped["mark"], "")
    return grouped["whole"].replace(grouped["mark"], "") + decimals.replace(",", "."), mark


def plain_numerals(cells: Iterable[tuple[int, str]]) -> dict[str, str]:
    """The plain spelling of those cells of a file that need one. Each cell comes with its line's number.

    1,250 and 1.250 can be read in two ways, and the file's other numbers must decide. Where they show no
    decimal mark, 1.250 is read as 1.25, and 1,250 is refused.

    >>> plain_numerals([(1, "1.250,5"), (2, "2,25"), (3, "1.250")])
    {'1.250,5': '1250.5', '2,25': '2.25', '1.250': '1250'}
    """
    numerals = {cell: line for line, cell in reversed(list(cells)) if is_numeral(cell)}
    ambiguous = {cell: match[1] for cell in numerals if (match := _EITHER_WAY.fullmatch(cell))}
    readings = {cell: _reading(cell) for cell in reversed(numerals) if cell not in ambiguous}
    decimal_marks = {mark for _, mark in readings.values()} - {""}
    thousands_marks = {match["mark"] for cell in readings if (match := _THOUSANDS.fullmatch(cell))}
    plain = {cell: text for cell, (text, _) in readings.items()}
    for cell, mark in reversed(ambiguous.items()):
        if decimal_marks == {mark} or (mark == "." and not decimal_marks):
            plain[cell] = cell.replace(",", ".")
        elif mark in thousands_marks and mark not in decimal_marks:
            plain[cell] = cell.replace(mark, "")
        else:
            raise InputError(
                f"Line {numerals[cell]}: {cell} is ambiguous, since {mark!r} may mark decimals or thousands. "
                "Save the file with decimal points, and no mark between thousands."
            )
    return {cell: text for cell, text in plain.items() if text != cell}
