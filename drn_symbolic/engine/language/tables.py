"""A table as the joint law of some of its columns. Every row is read, or the file is refused."""

import functools
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from ...errors import InputError
from ...numerics.staged import Rows
from ...symbolic.parsing import files
from ...symbolic.parsing.numerals import decimal
from ...symbolic.parsing.tables import json_data, table, without_unit
from ...symbolic.parsing.tokens import spelled

MAX_ROWS = 200_000
Cells = Sequence[tuple[str, object]]  # each cell of a column, with its place for a message


def _column_named(name: str, headings: Sequence[str], path: str) -> int:
    """The column whose heading is spelled most like the name."""
    for form in (str.strip, lambda heading: spelled(without_unit(heading)).strip().lower()):
        alike = [i for i, heading in enumerate(headings) if form(heading) == form(name)]
        if alike[1:]:
            raise InputError(f"{path} has several columns called {name}. Rename one.")
        if alike:
            return alike[0]
    raise InputError(
        f"{path} has no column {name}; it has {', '.join(map(repr, headings[:12]))}. "
        "Name the variables as the columns are named."
    )


def _from_text(text: str, names: Sequence[str], path: str) -> list[Cells]:
    above, rows, _ = sheet = table(text)
    wanted = {name.lower() for name in names}
    headers = [
        line for line in above if wanted & {spelled(without_unit(c)).strip().lower() for c in line.cells}
    ]
    if headers:  # a line below the header is a row, unless it repeats the header
        below = [line for line in sheet.titles if line.number > headers[-1].number]
        headings, rows = headers[-1].cells, [row for row in (*below, *rows) if row.cells != headers[-1].cells]
    elif len(names) == 1 and all(len(row.cells) == 1 for row in rows):
        headings = list(names)
    elif above:
        headings = above[-1].cells
    else:
        raise InputError(
            f"{path} has no header. Add a first line that names its columns, such as {','.join(names)}."
        )
    for row in (row for row in rows if not 0 <= len(headings) - len(row.cells) <= row.empty_cells):
        raise InputError(
            f"{path}, line {row.number}: {len(row.cells)} cell(s) for {len(headings)} columns. Correct the "
            "line, or mark it as a comment with #. With decimal commas, separate the columns by semicolons."
        )
    columns = (_column_named(name, headings, path) for name in names)
    return [[(f"line {row.number}", "".join(row.cells[j : j + 1])) for row in rows] for j in columns]


def _from_named(columns: Mapping[str, Sequence[object]], names: Sequence[str], path: str) -> list[Cells]:
    keys = list(columns)
    picked = (
        keys if len(keys) == len(names) == 1 else [keys[_column_named(name, keys, path)] for name in names]
    )
    return [
        [(f"row {i}", cell) for i, cell in enumerate(np.ravel(np.array(columns[key], object)), 1)]
        for key in picked
    ]


def _number(place: str, cell: object, name: str, path: str) -> Decimal:
    if (number := decimal(str(cell))) is None or not number.is_finite() or abs(number.adjusted()) > 1000:
        raise InputError(
            f"{path}, {place}: {str(cell)!r} is no value for {name}. Correct it or delete the row."
        )
    return number


def read_rows(argument: str, names: Sequence[str]) -> tuple[str, Rows]:
    """The path in `file(PATH)` or `file(PATH, column=NAME)`, and the columns that have these names."""
    path, *column = (part.strip().strip("'\"") for part in re.split(r",\s*column\s*=", argument))
    if column and names[1:]:
        raise InputError("column= is for one variable. Name several variables as the columns are named.")
    return path, _rows(files.content(path), tuple(column or names), path)


@functools.lru_cache(maxsize=4)
def _rows(data: bytes, names: tuple[str, ...], path: str) -> Rows:
    if (arrays := files.arrays(data, path)) is not None:
        if len(arrays) == 1 and (array := next(iter(arrays.values()))).dtype.names:
            arrays = {name: array[name] for name in array.dtype.names}
        if any(np.squeeze(array).ndim > 1 for array in arrays.values()):
            raise InputError(
                f"{path} holds a matrix. Save each column as an array under its variable's name."
            )
        columns = _from_named({name: array.tolist() for name, array in arrays.items()}, names, path)
    elif (named := json_data(text := files.decode(data, path), path)) is None:
        columns = _from_text(text, names, path)
    elif isinstance(named, dict):
        columns = _from_named(named, names, path)
    elif not named:
        raise InputError(f"{path} has no rows.")
    else:
        records = [record if isinstance(record, dict) else {} for record in named]
        columns = _from_named({key: [r.get(key) for r in records] for key in records[0]}, names, path)
    if len({len(cells) for cells in columns}) > 1:
        raise InputError(f"{path}: the columns differ in length.")
    if not 0 < len(columns[0]) <= MAX_ROWS:
        raise InputError(f"{path} has {len(columns[0])} rows, and a law takes 1 to {MAX_ROWS}.")
    pairs = zip(names, columns, strict=True)
    return Rows(tuple(tuple(_number(*cell, name, path) for cell in cells) for name, cells in pairs))
