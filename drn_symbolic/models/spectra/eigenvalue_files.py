"""The numbers in a file of eigenvalues or of a covariance matrix, without their labels."""

import re
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from ...errors import InputError
from ...numerics.arithmetic import Array
from ...symbolic.aliases import Json
from ...symbolic.parsing import files
from ...symbolic.parsing.cells import TableLine
from ...symbolic.parsing.numerals import decimal, has_thousands, is_value
from ...symbolic.parsing.tables import Sheet, counts, json_data, table
from .eigenvalue_headings import chosen, picked, require_no_lost_row
from .eigenvalues import Eigenvalues
from .rank import EPSILON, diagonalised, without_noise

MAX_EIGENVALUES = 2_000_000
_SHAPES = f"Give 1 to {MAX_EIGENVALUES} eigenvalues in one column or one row, or a square matrix."
_SKIP = "file(PATH, skip=N) skips the first N lines."
_COLUMN = "file(PATH, column=NAME) picks a column, by its heading or its number."
_LABEL_AND_COMMA = re.compile(r"[^,]*[^\W\d][^,]*\s[-+]?[0-9.]+,[0-9]+")  # PC1 2,25
_HOLDS_NUMBER = re.compile(r"^[-+.]*\d|\b\d+\.?$|\d\.\d")


def _chosen_array(arrays: list[str], contents: Collection[str], column: str | None, path: str) -> str:
    """Which of the named `arrays` in a JSON or binary file to read. A file's only content needs no name."""
    name = chosen(arrays, column, path)
    if name is None and len(contents) != 1:
        raise InputError(
            f"{path} holds {', '.join(contents)}. Pick the eigenvalues with file(PATH, column=NAME)."
        )
    return arrays[0] if name is None else name


def _json_table(data: dict[str, Json] | list[Json], path: str, column: str | None) -> Sheet:
    """JSON as a table. It may be a list of records, a single record, or a list of numbers under a name."""
    if isinstance(data, dict) and (lists := [name for name, part in data.items() if isinstance(part, list)]):
        name = _chosen_array(lists, data, column, path)
        data = [item if isinstance(item, list | dict) else {name: item} for item in data[name]]
    records = [data] if isinstance(data, dict) else data
    names = list(records[0]) if records and isinstance(records[0], dict) else []
    rows = []
    for number, record in enumerate(records, 1):
        if isinstance(record, dict):
            if record.keys() != set(names):
                raise InputError(f"{path}, record {number}: its names are not those of the first record.")
            record = [record[name] for name in names]
        rows.append(TableLine(number, list(map(str, record if isinstance(record, list) else [record]))))
    return Sheet([TableLine(0, names)], rows)


def _require_whole_numbers(rows: list[TableLine], path: str) -> None:
    """Refuse rows that were cut at a comma or a space which may as well stand inside a number."""
    texts = [row.text.strip() for row in rows]
    # In `1 250`, `2 120`, `3 101` and in `PC 1,5`, `PC 2,3`, `PC 3,2` the first numbers only count the rows.
    is_counted = len(rows) > 2 and counts([row.cells[0].rpartition(" ")[2] for row in rows])
    is_cut_at_comma = rows[0].cells[0] == texts[0].partition(",")[0]
    if all(map(has_thousands, texts)) and ("," in texts[0] or not is_counted):
        doubt = "be one number with a mark between its thousands, or two columns"
    elif all(map(_LABEL_AND_COMMA.fullmatch, texts)) and is_cut_at_comma and not is_counted:
        doubt = "end in one number with a decimal comma, or in two columns"
    else:
        return
    raise InputError(
        f"{path}, line {rows[0].number}: {texts[0]} is ambiguous, since it may {doubt}. "
        "Separate the columns by semicolons, or put a heading above each."
    )


def _with_decimal_commas(sheet: Sheet, path: str, notes: list[str]) -> list[TableLine]:
    """Read 1,5 on each line as one number under one heading, as two under two, and refuse it under none."""
    rows, headings = sheet.rows, len(sheet.titles[-1].cells) if sheet.titles else 0
    pairs = [row for row in rows if len(row.cells) > 1]
    if not pairs or headings > 1:
        return rows
    _require_whole_numbers(pairs, path)
    if len(rows) == 1:
        if re.fullmatch(r"\d+,\d+(, \d+,\d+)*", rows[0].text.strip()):
            notes.append(f"{path}: every comma was read as a separator. If some are decimal, write points.")
        return rows
    if not all(re.fullmatch(r"\s*[-+−]?\d+,\d+([eE][-+]?\d+)?\s*", row.text) for row in pairs):
        return rows
    if len(rows) == len(pairs) == 2 and rows[0].cells[1] == rows[1].cells[0]:  # a symmetric matrix
        return rows
    doubt = f"{path}, line {pairs[0].number}: {pairs[0].text.strip()}"
    if not headings:
        raise InputError(
            f"{doubt} may have a decimal comma, or be two columns, such as an index and a value. "
            "Put a header above: `z` for decimal commas, or `index,z`. As a matrix it lacks symmetry."
        )
    notes.append(f"{doubt} was read with a decimal comma. If it is two columns, head them `index,z`.")
    return [row._replace(cells=[".".join(row.cells)]) for row in rows]


def _without_column_numbers(sheet: Sheet) -> Sheet:
    """Take pandas' 0, 1, 2, … as the header. It shows as one line too many in a matrix, or a short line."""
    first, *rest = sheet.rows
    if not rest:
        return sheet
    second, numbers = rest[0], [cell for cell in first.cells if is_value(cell)]
    is_short = len(first.cells) + 1 == len(second.cells) and "," not in second.text and first.cells[0] == "0"
    is_indexed_list = sheet.titles and len(numbers) == 2 and counts([row.cells[0] for row in sheet.rows])
    is_extra = len(numbers) == len(rest) > 1 and not is_indexed_list
    header = first._replace(cells=["", *first.cells]) if is_short else first
    return Sheet([header], rest) if (is_short or is_extra) and counts(numbers) else sheet


def _require_no_total(sheet: Sheet, path: str, unit: str) -> None:
    """Refuse a last row that sums up the others, as a spreadsheet may have."""
    line, (label, *values) = sheet.rows[-1].number, sheet.rows[-1].cells or [""]
    is_variable = len(values) > 1 and label in sheet.header  # a covariance may have a variable called total
    if values and re.fullmatch(r"(?i)(total|sum|trace|mean|average):?", label) and not is_variable:
        raise InputError(f"{path}, {unit} {line}: {label} is no eigenvalue. Delete that row.")


def _check_rows(sheet: Sheet, path: str, unit: str) -> None:
    """Refuse rows of unequal lengths, and an index whose column of values is empty."""
    first = sheet.rows[0]
    for row in sheet.rows:
        if len(row.cells) != len(first.cells):
            raise InputError(
                f"{path}: {unit} {first.number} has {len(first.cells)} cell(s), but {unit} {row.number} has "
                f"{len(row.cells)}. {_SHAPES} {_SKIP}"
            )
    is_headed_beyond = sheet.titles and len(sheet.titles[-1].cells) > 1 == len(first.cells)
    if is_headed_beyond and first.empty_cells and counts([row.cells[0] for row in sheet.rows]):
        raise InputError(f"{path} has an index, but the column beside it is empty. Save the file again.")


def _without_last_labels(sheet: Sheet) -> Sheet:
    """Drop the remarks or the index that, under a header, may stand to the right of the numbers."""
    width = len(sheet.rows[0].cells)
    while width > 1 and sheet.header:
        column = [row.cells[width - 1] for row in sheet.rows]
        is_words = all(re.match(r"[^\W\d]+(?![-+]\d)", cell) and not is_value(cell) for cell in column)
        if not (is_words or (sheet.is_index(width - 1) and counts(column))):
            break
        width -= 1
        above, rows = (
            [line._replace(cells=line.cells[:width]) for line in part] for part in (sheet.titles, sheet.rows)
        )
        sheet = Sheet(above, rows)
    return sheet


def _label_columns(sheet: Sheet, path: str, notes: list[str]) -> int:
    """How many columns at the left name the rows. A column of numbers counts only on good evidence."""
    height, width = len(sheet.rows), len(sheet.rows[0].cells)

    def is_text(k: int) -> bool:
        return 2 * sum(is_value(row.cells[k]) for row in sheet.rows) < height

    for k in range(width - 1):
        if height == 1 and _HOLDS_NUMBER.search(sheet.rows[0].cells[k]) and is_text(k):
            return k  # in x = 1.5, 2.5 the first cell is no mere label
        if is_text(k):
            continue
        column, remaining = [row.cells[k] for row in sheet.rows], width - k - 1
        is_counter, is_marked = counts(column), sheet.is_index(k)
        is_extra = is_counter and remaining in (1, height) and remaining + 1 != height
        precedes_names = is_text(k + 1) and (is_counter or remaining == height + 1)
        is_label = is_marked or (height > 1 and (is_extra or precedes_names))
        if not is_label:
            return k
        if not (is_marked and is_counter):
            notes.append(f"{path}: the numbers in column {k + 1} were taken for the labels of the rows.")
    return width - 1


def _from_text(
    text: str, path: str, skip: int, column: str | None, notes: list[str]
) -> tuple[Array, list[str]]:
    """The exact numbers as rows, and the line or record in which each row stands, for messages."""
    data = json_data(text.split("\n", skip)[-1], path)
    sheet, unit = (table(text, skip), "line") if data is None else (_json_table(data, path, column), "record")
    if not sheet.rows or not sheet.rows[0].cells:
        raise InputError(f"{path} has no line of numbers. {_SHAPES}")
    _require_no_total(sheet, path, unit)
    # A second title, or one with a number in it, may be a spoilt row, so the user is told of it.
    doubtful = [
        line for i, line in enumerate(sheet.titles) if i or re.search(r"\d\.\d|(?<!\S)\d+(?!\S)", line.text)
    ]
    notes += [f"{path}: line {line.number} was skipped as a title." for line in doubtful[:3]]
    sheet = _without_column_numbers(sheet)
    if data is None:
        require_no_lost_row(sheet, path)
    is_named_list = data is not None and not sheet.titles[-1].cells  # its name has been picked already
    sheet = picked(sheet, None if is_named_list else column, path, unit)
    sheet = sheet._replace(rows=_with_decimal_commas(sheet, path, notes))
    _check_rows(sheet, path, unit)
    sheet = _without_last_labels(sheet)
    first, labels = sheet.rows[0], _label_columns(sheet, path, notes)
    is_printed = first.text not in text.split("\n", first.number)  # it stood in brackets
    is_list = 1 in (len(sheet.rows), len(first.cells) - labels)
    if is_list and first.cells[labels] == "0" and not (sheet.titles or is_printed):
        way_out = f"use file({path}, skip={first.number})" if sheet.rows[1:] else "delete it"
        notes.append(f"{path}: the first 0 was read as an eigenvalue. If it is pandas' label, {way_out}.")

    def number(cell: str, row: TableLine) -> Decimal:
        if (value := decimal(cell)) is None:
            way_out = f"Correct or delete it. {_SKIP}" if row is first else "Correct or delete it."
            raise InputError(f"{path}, {unit} {row.number}: {cell[:40]!r} is not a number. {way_out}")
        return value

    values = [number(cell, row) for row in sheet.rows for cell in row.cells[labels:]]
    rows = np.fromiter(values, object, len(values)).reshape(len(sheet.rows), -1)
    return rows, [f"{unit} {row.number}" for row in sheet.rows]


def _from_arrays(loaded: dict[str, Array], path: str, column: str | None = None) -> tuple[Array, list[str]]:
    if len(loaded) == 1 and (fields := (only := next(iter(loaded.values()))).dtype.names):
        loaded = {name: only[name] for name in fields}
    array = loaded[_chosen_array(list(loaded), loaded, column, path)]
    if array.dtype.kind not in "fiuc" or np.squeeze(array).ndim > 2:
        raise InputError(f"{path} must hold a numeric array: a list of eigenvalues or a square matrix.")
    if np.iscomplexobj(array) and array.imag.any():
        raise InputError(f"{path} holds complex numbers. Use numpy.linalg.eigvalsh, not eigvals.")
    rows = np.atleast_2d(np.squeeze(array.real).T).T
    return rows, [f"row {i + 1}" for i in range(min(len(rows), MAX_EIGENVALUES))]


def read_eigenvalues(
    path: str, skip: int = 0, column: str | None = None, rank: int | None = None
) -> Eigenvalues:
    """The measure in a file, with notes on how it was read.

    `skip` lines are left out. `column` picks a column or an array, and `rank` states the rank.

    >>> path = getfixture("tmp_path") / "printed.txt"
    >>> _ = path.write_text("[1] 1.5 2.5 8.0")
    >>> read_eigenvalues(str(path)).mean
    4
    """
    data = files.content(path)
    notes: list[str] = []
    if (loaded := files.arrays(data, path)) is None:
        rows, places = _from_text(files.decode(data, path), path, skip, column, notes)
    elif skip:
        raise InputError(f"{path} is an array, and has no lines to skip. Leave out skip={skip}.")
    else:
        rows, places = _from_arrays(loaded, path, column)
    return _measure(rows, places, path, notes, rank)


def array_eigenvalues(array: Array) -> Eigenvalues:
    """The measure of an array of eigenvalues, or of a covariance matrix."""
    return _measure(*_from_arrays({"": array}, "The array"), "The array", [])


def _measure(
    rows: Array, places: list[str], path: str, notes: list[str], rank: int | None = None
) -> Eigenvalues:
    """The measure of a square matrix, which is diagonalised, or of a list. Rounding noise is set to 0."""
    height, width = rows.shape
    epsilon = max(EPSILON, float(np.finfo(rows.dtype).eps)) if rows.dtype.kind == "f" else EPSILON
    if height == width > 1:
        values, remarks = diagonalised(rows.astype(float), places, path, epsilon, rank)
    elif 1 in rows.shape and 0 < rows.size <= MAX_EIGENVALUES:
        exact = list(rows.flat) if rows.dtype == object else [Decimal(str(value)) for value in rows.flat]
        values, remarks = without_noise(exact, places * width, path, epsilon, rank)
    else:
        raise InputError(f"{path} holds {height} × {width} numbers. {_SHAPES} {_COLUMN} {_SKIP}")
    return Eigenvalues(tuple(values), (*notes, *remarks))
