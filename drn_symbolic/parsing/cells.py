"""Text as lines of cells, whatever separates them, and cells as exact numbers."""

import csv
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from ..errors import InputError

_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,4})?|nan|inf|infinity)")
# Fortran's 1.5d-3 and 1.5-100, Julia's 1.5f-3, Mathematica's 1.5*^-3
_EXPONENT = re.compile(r"(?<=[0-9.])(?:(?:[dqf]|\*\^)(?=[-+]?[0-9])|(?=[-+][0-9]{3}$))")
_FAULT = r"#(?:N/A|DIV/0!|(?:VALUE|NUM|REF|NULL)!|NAME\?)"  # a spreadsheet's error value, not a comment
_COMMENT = re.compile(rf"\s*(?!{_FAULT})(#|%|//|!)+\s*")
_REMARK = re.compile(rf"\s(?!{_FAULT})#.*")
_MISSING = re.compile(rf"{_FAULT}|n/?a|null|none|missing|\?", re.I)
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
# Empty rows, rules, Excel's hint and pandas' footer. A lone "" is how pandas writes a missing value.
_DECORATION = re.compile(r'(?!""$)[\s,;|"]*|[-=+|:\s]+|```\w*|"?sep=.?"?|(Name: .*, )?dtype: \w+')
# What may stand around a printed array: a name, as in `Out[3]=`; and array(…, dtype=float32) or Float32.
_OPENING = re.compile(r"\s*(?:[\w\[\] ]+[=:]\s*|[A-Za-z ]+ )?(?:[\w.]+\(|Float\d+)?(?=[\[{])")
_CLOSING = re.compile(r"(?<=[\]}])(?:,\s*\w+=[^\[\]]*)?\)?'?;?\s*\Z")
_FIRST_ITEM = re.compile(r'[\[{\s]+(?:[-+−.\d"]|np\.|$)')

Numbered = list[tuple[int, str]]  # lines of text, each with its number in the file


class TableLine(NamedTuple):
    """One line of a table: its number in the file, its cells, and the text that they were cut from."""

    number: int
    cells: list[str]
    text: str = ""
    is_comment: bool = False

    @property
    def empty_cells(self) -> int:
        """How many empty cells follow `cells`."""
        return len(re.findall(r"[,;|\t]", self.text[len(self.text.rstrip(',;|\t "')) :]))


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


def _array_rows(body: str, number: int) -> Iterator[tuple[int, str]]:
    """The rows of an array in brackets. A list that was wrapped over several lines becomes a column."""
    widths = {len(line.split()) for line in body[1:-1].split("\n") if line.strip()}
    if re.search(r"[\[{]", body[1:]):
        ends = ""
    elif ";" not in body and (len(widths) > 1 or re.search(r",\s*\n", body)):
        ends = r"\s,"
    else:
        ends = r"\n"
    for piece in re.split(rf"([\[\]{{}};{ends}])", body):
        if row := " ".join(piece.split()).strip("[]{};, "):
            yield number + piece[: -len(piece.lstrip())].count("\n"), row
        number += piece.count("\n")


def _without_brackets(lines: Numbered) -> Numbered:
    """An array as Python, Julia, MATLAB, Mathematica or R prints it, as plain lines."""
    start = len(lines)
    while start and re.match(r"\s*\[\d+\]\s", lines[start - 1][1]):
        start -= 1
    column: Numbered = []
    for number, line in lines[start:]:
        label, *items = line.split()
        if label != f"[{len(column) + 1}]":  # R starts each line with the place of its first item
            return lines
        column += [(number, item) for item in items]
    if column:
        return lines[:start] + column
    if lines and _CLOSING.search("\n".join(line for _, line in lines[-2:])):
        for i, (first, line) in enumerate(lines):
            if (opening := _OPENING.match(line)) and _FIRST_ITEM.match(line, opening.end()):
                text = dict(lines[i:])
                body = "\n".join(text.get(number, "") for number in range(first, lines[-1][0] + 1))
                return [*lines[:i], *_array_rows(_CLOSING.sub("", body[opening.end() :]), first)]
    return lines


def _cells(line: str, separator: str) -> list[str]:
    """The cells up to the last that is not empty."""
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:  # a cell too long for a number, as when the separator is another
        return [line]
    while cells[1:] and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return decimal(cell.replace(",", ".", 1)) is not None


def _separator(lines: list[str]) -> str:
    """The separator under which most of the last lines are rows of numbers. Ties go to the rarer sign."""

    def score(separator: str) -> int:
        return sum(
            separator in line.strip(" ") and any(map(_is_number, _cells(line, separator)))
            for line in lines[-50:]
        )

    spaced = any(re.search(r"[0-9] +[-+0-9]", line) for line in lines[-3:])
    best = max(";\t| ," if spaced else ";\t|, ", key=score)
    # Tabs that only align columns leave empty cells.
    is_aligned = best == "\t" and spaced and any(re.search(r"\S\t\t+\S", line) for line in lines)
    return best if score(best) and not is_aligned else " "


def _with_points(lines: list[TableLine]) -> list[TableLine]:
    """Decimal commas as points. Where a file has both marks, 1,500 or 1.500 may as well be in thousands."""
    commas = {cell for line in lines for cell in line.cells if "," in cell and _is_number(cell)}
    if not commas:
        return lines
    cells = [(line.number, cell) for line in lines for cell in line.cells]
    has_points = any("." in cell and _is_number(cell) for _, cell in cells)
    if has_points and not all(cell.endswith(",") for cell in commas):
        for number, cell in cells:
            if _GROUPED.fullmatch(cell):
                raise InputError(
                    f"Line {number}: {cell} is ambiguous, since the file has both decimal points and commas. "
                    "Use one mark, and none between thousands."
                )
    return [
        line._replace(cells=[c.replace(",", ".") if c in commas else c for c in line.cells]) for line in lines
    ]


def lines_of(text: str, skip: int = 0) -> list[TableLine]:
    """The lines that have content, cut into cells. Commas that do not separate become decimal points.

    >>> [line.cells for line in lines_of("0,5;2\\n\\n1,5;3")]
    [['0.5', '2'], ['1.5', '3']]
    """
    data: Numbered = []
    comments: Numbered = []
    for number, line in enumerate(text.split("\n")[skip:], skip + 1):
        if comment := _COMMENT.match(line):
            comments.append((number, line[comment.end() :]))
        elif not _DECORATION.fullmatch(line.strip()):
            data.append((number, _REMARK.sub("", line) if "#" in line else line))
    data = _without_brackets(data)
    separator = _separator([line for _, line in data])
    lines = _with_points([TableLine(number, _cells(line, separator), line) for number, line in data])
    lines += [
        TableLine(n, _cells(line, separator if separator in line else " "), line, True)
        for n, line in comments
    ]
    return sorted(lines, key=lambda line: line.number)
