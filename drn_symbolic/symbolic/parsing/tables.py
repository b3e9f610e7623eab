"""Where the rows of a table start, and what stands above them. Eigenvalues and results are read alike."""

import json
import re
from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple

from ...errors import InputError
from ..aliases import Json
from .cells import TableLine, lines_of
from .numerals import decimal, is_value

MAX_TITLES = 100  # a line of units is looked for among this many first lines
_ROW_NAME = re.compile(r'\s*"[^",.]*"[\s,;]+[^"\s,;]')  # R quotes the names of rows, and no number
# A unit in brackets, or a word for having none. A bracket that starts with a number is a factor, not a unit.
_UNIT = re.compile(
    r"[(\[]\s*(1|1/[^\W\d].*|(?![x×*]? ?[-+]?\.?\d).*)[)\]]"
    r"|a\.?\s?u\.?|arb\.? ?units?|units?|unitless|dimensionless|%",
    re.I,
)
_INDEX_HEADINGS = ("", "index", "id", "unnamed: 0")


class Sheet(NamedTuple):
    """The titles, headers and comments `above` the first row, and the `rows`."""

    above: list[TableLine]
    rows: list[TableLine]
    units: TableLine | None = None  # the line of units under the header

    @property
    def titles(self) -> list[TableLine]:
        """The lines above the rows that are not comments."""
        return [line for line in self.above if not line.is_comment]

    @property
    def header(self) -> list[str]:
        """The last title, if it has a cell for each column."""
        cells = self.titles[-1].cells if self.titles else []
        return cells if len(cells) == len(self.rows[0].cells) else []

    def is_index(self, k: int) -> bool:
        """Whether the file itself marks column k as the names of the rows, by its heading or by quotes."""
        if self.header and self.header[k].lower() in _INDEX_HEADINGS:
            is_square = len(self.header) - k == len(self.rows)  # a covariance may have a variable called id
            return not (is_square and self.header[k]) or counts([row.cells[k] for row in self.rows])
        return k == 0 and all(_ROW_NAME.match(row.text) for row in self.rows)


def counts(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or from 1, as the numbers of rows and columns do.

    >>> counts(["1", "2", "3"]), counts(["1", "3"])
    (True, False)
    """
    return any(all(decimal(cell) == i for i, cell in enumerate(cells, start)) for start in (0, 1))


def without_unit(heading: str) -> str:
    """A heading without a last part in brackets. A percent sign there stays, since it changes the numbers."""
    return re.sub(r"\s*[(\[][^%]*[)\]]\s*$", "", heading)


def is_units(line: TableLine) -> bool:
    """Whether a line gives the units of the columns, as it may right under a header.

    >>> is_units(TableLine(2, ["-", "[a.u.]"])), is_units(TableLine(2, ["[1e-3]"]))
    (True, False)
    """
    units = [cell for cell in line.cells if cell not in ("", "-")]
    return all(map(_UNIT.fullmatch, units)) and (bool(units) or line.cells.count("-") > 1)


def _value_pattern(line: TableLine) -> tuple[bool, ...]:
    return tuple(map(is_value, line.cells))


def _has_word(line: TableLine) -> bool:
    return bool(re.search(r"[^\W\d]{3}", line.text))  # a number has at most two letters in a row


def _is_row(line: TableLine) -> bool:
    """Whether a line is surely data. So is MATLAB's common factor, 1.0e+03 *, which must not be skipped."""
    values = [is_value(cell) for cell in line.cells if cell]
    return 2 * sum(values) > len(values) or (any(values[:1]) and not _has_word(line))


def _belongs_with(line: TableLine, row: TableLine) -> bool:
    """Whether a line belongs with the row below it, though it has more labels or a cell that is spoilt."""
    pattern, expected = _value_pattern(line), _value_pattern(row)
    if len(pattern) != len(expected):
        return any(pattern) and pattern == expected[: len(pattern)]
    cells = [cell for cell, is_due in zip(line.cells, expected, strict=True) if is_due]
    if all(map(is_value, cells)):
        return True
    values = [decimal(cell) is not None for cell in cells]  # beside words, `missing` may well be a heading
    is_garbled = bool(re.match(r"[-+−.(\[{]*\d", line.cells[0])) and not _has_word(line)
    return values[0] or 2 * sum(values) >= len(values) or is_garbled


def _is_numbered_header(line: TableLine, row: TableLine) -> bool:
    """Whether a line is a header such as pandas' `,0,1,2`: an empty corner, then whole numbers."""
    corner = [below for cell, below in zip(line.cells, row.cells, strict=False) if not cell]
    return any(corner) and not line.cells[0] and bool(re.fullmatch(r",+\d+(,\d+)*", ",".join(line.cells)))


def _first_row(lines: list[TableLine]) -> int:
    first = next((i for i, line in enumerate(lines) if _is_row(line)), None)
    if first is None:  # at least half of every row is labels, so the commonest pattern decides
        patterns = list(map(_value_pattern, lines))
        if not any(map(any, patterns)):
            return len(lines)
        first = patterns.index(mode(filter(any, reversed(patterns))))
    if lines[first + 1 :] and _is_numbered_header(lines[first], lines[first + 1]):
        return first + 1
    row = lines[first]
    while first and _belongs_with(lines[first - 1], row):
        first -= 1
    return first


def table(text: str, skip: int = 0) -> Sheet:
    """The table in `text`, less its first `skip` lines. From the first row on, only comments are left out.

    >>> above, rows, _ = table("Run 3\\nalpha,error\\n1,0.5")
    >>> above[-1].cells, rows[0].cells
    (['alpha', 'error'], ['1', '0.5'])
    """
    lines = lines_of(text, skip)
    data = [line for line in lines if not line.is_comment]
    units = next((line for line in data[1:MAX_TITLES] if is_units(line)), None)
    if units and not any(map(_is_row, data[: data.index(units)])):
        lines, data = ([line for line in part if line is not units] for part in (lines, data))
    else:
        units = None
    rows = data[_first_row(data) :]
    return Sheet(lines[: lines.index(rows[0])] if rows else lines, rows, units)


def json_data(text: str, source: str) -> dict[str, Json] | list[Json] | None:
    """JSON that has names, with numbers as text; None for other text. A pandas frame becomes its records.

    >>> json_data('{"z": {"0": 1.5, "1": 2}}', "frame.json")
    [{'z': '1.5'}, {'z': '2'}]
    """
    if not re.match(r"\s*(\[\s*)?\{(?!\s*[-+.\d{])", text):  # Mathematica's lists have braces too
        return None
    decode = json.JSONDecoder(parse_float=str, parse_int=str).decode
    is_json_lines = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    try:
        data = list(map(decode, filter(str.strip, text.split("\n")))) if is_json_lines else decode(text)
    except (json.JSONDecodeError, RecursionError) as reason:
        raise InputError(f"{source} is not valid JSON: {reason}.") from None
    match data:  # pandas' orient="table", and its orient="split" of a series and of a frame
        case list():
            return data
        case {"schema": {"fields": _}, "data": list(rows)} | {"name": _, "index": _, "data": list(rows)}:
            return rows
        case {"columns": list(names), "data": list(rows)}:
            if all(isinstance(row, list) and len(row) == len(names) for row in rows):
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    parts = list(data.values())
    if not parts or not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return data
    if all(map(str.isdigit, data)) and not all(map(str.isdigit, parts[0])):  # orient="index"
        return parts
    return [{name: column[key] for name, column in data.items()} for key in parts[0]]  # orient="columns"
