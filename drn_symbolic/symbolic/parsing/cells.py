"""Text as lines of cells, whatever separates them."""

import contextlib
import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from .numerals import FAULT, has_thousands, is_numeral, plain_numerals

_COMMENT = re.compile(rf"\s*(?!{FAULT})(#|%|//|!)+\s*")
_REMARK = re.compile(rf'("[^"]*")|\s(?!{FAULT})#.*')  # the first group is a quoted cell, which stays
_FIXED_SPACE = re.compile("(?<=[0-9])[\u00a0\u202f\u2009](?=[0-9]{3}(?![0-9]))")  # between thousands
# Empty rows, rules, Excel's hint and pandas' footer. A lone "" or dash is how a missing value is written.
_DECORATION = re.compile(r'(?!(""|--?)$)([\s,;|"]*|[-=+|:\s]+)|```\w*|"?sep=.?"?|(Name: .*, )?dtype: \w+')
_MAYBE_MARKED = re.compile("[0-9][,'’ ][0-9]|,|\\.[0-9]{3}\\.")  # a cell that may not be a plain numeral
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


def _array_rows(body: str, number: int) -> Iterator[tuple[int, str]]:
    """The rows of an array in brackets. A list that was wrapped over several lines becomes a column."""
    widths = {len(line.split()) for line in body[1:-1].split("\n") if line.strip()}
    if re.search(r"[\[{]", body[1:]):
        row_ends = ""  # the inner brackets end the rows
    elif ";" not in body and (len(widths) > 1 or re.search(r",\s*\n", body)):
        row_ends = r"\s,"
    else:
        row_ends = r"\n"
    for piece in re.split(rf"([\[\]{{}};{row_ends}])", body):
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
        cells = list(map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    except csv.Error:  # the wrong separator can leave a cell longer than csv allows
        return [line]
    while cells[1:] and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: list[str]) -> str:
    """The separator under which most of the last lines are rows of numbers.

    A comma or a space may also stand inside a number, so rows under any other separator weigh more.
    """

    def score(separator: str) -> float:
        candidates = (line for line in lines[-50:] if separator in line.strip(" "))
        rows = sum(any(map(is_numeral, _cells(line, separator))) for line in candidates)
        return rows if separator in ", " else 2.5 * rows

    spaced = any(re.search(r"[0-9] +[-+0-9]", line) for line in lines[-3:])
    best = max(";\t| ," if spaced else ";\t|, ", key=score)  # in a tie, the earlier separator wins
    # Tabs that only align columns leave empty cells.
    is_aligned = best == "\t" and spaced and any(re.search(r"\S\t\t+\S", line) for line in lines)
    return best if score(best) and not is_aligned else " "


def _is_one_column(lines: list[str]) -> bool:
    """Whether lines such as 1 250,5 are single numbers, since cutting them would leave unequal rows."""
    numerals = [line.strip() for line in lines if re.match(r"\s*[-+−.]?[0-9]", line)]
    grouped = [line for line in numerals if has_thousands(line) and re.search("[ ,]", line)]
    if not grouped or not all(map(is_numeral, numerals)):
        return False
    return len({len(re.findall("[ ,]", line)) for line in numerals}) > 1


def _records(text: str, skip: int) -> Numbered:
    """The lines of a text. A line that ends inside a quoted cell is joined with the rest of its row."""
    lines = list(enumerate(text.split("\n")[skip:], skip + 1))
    if '"' not in text or not any(line.count('"') % 2 for _, line in lines):
        return lines
    separator, records, i = _separator([line for _, line in lines if line.strip()]), [], 0
    while i < len(lines):
        (number, line), count = lines[i], 1
        if line.count('"') % 2 and not _COMMENT.match(line):
            rest = (lines[j][1] for j in range(i, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            with contextlib.suppress(csv.Error):  # a quote that is never closed is only a character
                next(reader)
                count = reader.line_num
        records.append((number, " ".join(line for _, line in lines[i : i + count])))
        i += count
    return records


def lines_of(text: str, skip: int = 0) -> list[TableLine]:
    """The lines that have content, cut into cells. Numbers get a decimal point, and lose any other mark.

    >>> [line.cells for line in lines_of("0,5;2\\n\\n1.001,5;3")]
    [['0.5', '2'], ['1001.5', '3']]
    """
    data: Numbered = []
    comments: Numbered = []
    for number, line in _records(_FIXED_SPACE.sub("", text), skip):
        if comment := _COMMENT.match(line):
            comments.append((number, line[comment.end() :]))
        elif not _DECORATION.fullmatch(line.strip()):
            data.append((number, _REMARK.sub(r"\1", line) if "#" in line else line))
    data = _without_brackets(data)
    texts = [line for _, line in data]
    separator = ";" if _is_one_column(texts) else _separator(texts)
    lines = [TableLine(number, _cells(line, separator), line) for number, line in data]
    if any(_MAYBE_MARKED.search(cell) for line in lines for cell in line.cells):
        plain = plain_numerals((line.number, cell) for line in lines for cell in line.cells)
        lines = [line._replace(cells=[plain.get(cell, cell) for cell in line.cells]) for line in lines]
    for number, line in comments:
        lines.append(TableLine(number, _cells(line, separator if separator in line else " "), line, True))
    return sorted(lines, key=lambda line: line.number)
