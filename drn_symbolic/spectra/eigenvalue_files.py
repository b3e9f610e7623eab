"""Reading a list of eigenvalues or a covariance matrix, as numpy, MATLAB, Julia or a spreadsheet saves it."""

import re
from decimal import Decimal

import numpy as np

from ..errors import InputError
from ..numerics.arithmetic import Array
from ..parsing import files
from .eigenvalues import Eigenvalues

MAX_EIGENVALUES = 2_000_000
MAX_SIDE = 5000
_SHAPES = (
    f"Give 1 to {MAX_EIGENVALUES} eigenvalues in one column or one row, or a square matrix. "
    "If commas are decimal marks, write points or put a title above the column."
)

Rows = list[tuple[str, list[Decimal]]]  # where each row stands in the file, and its numbers


def _is_spoilt(cells: list[str]) -> bool:
    """Whether a line above the numbers is one of them, gone wrong; or a factor, as in MATLAB's 1.0e+03 *."""
    has_word = re.search(r"[^\W\d]{3}", " ".join(cells))
    return any(map(files.is_missing, cells)) or bool(re.match(r"[-+.]*\d", cells[0]) and not has_word)


def _text_rows(text: str, path: str, notes: list[str]) -> Rows:
    # Julia, MATLAB and Python print brackets and closing semicolons around their arrays.
    lines = [line for line in files.table(text.replace("[", " ").replace("]", " ")) if not line.is_comment]
    rows: Rows = []
    header: list[str] = []
    has_labels = False
    for number, cells, _ in lines:
        while cells[1:] and not cells[-1]:
            cells.pop()
        numbers = [files.decimal(cell) for cell in cells]
        if not rows:
            is_title = None in numbers[1:] or numbers == [None] or (cells[1:] and not cells[0] and not header)
            if is_title and not _is_spoilt(cells):
                if (header or re.search(r"\d\.\d", " ".join(cells))) and len(notes) < 3:
                    notes.append(f"{path}: line {number} is not all numbers, and was skipped as a title.")
                header = cells
                continue
            has_labels = numbers[0] is None and not _is_spoilt(cells)
        if None in (numbers := numbers[has_labels:]):
            cell = cells[has_labels + numbers.index(None)]
            raise InputError(f"{path}, line {number}: {cell!r} is not a number. Correct or delete it.")
        rows.append((f"line {number}", [n for n in numbers if n is not None]))
    if not rows:
        raise InputError(f"{path} has no line that holds only numbers. {_SHAPES}")
    if (
        len(header) == 1
        and {len(row) for _, row in rows} <= {1, 2}
        and _has_decimal_commas(lines[-len(rows) :], rows)
    ):
        return [
            (where, [Decimal(".".join(line.cells))])
            for (where, _), line in zip(rows, lines[-len(rows) :], strict=True)
        ]
    return _without_counters(rows, header)


def _has_decimal_commas(lines: list[files.Line], rows: Rows) -> bool:
    """Whether 0,25 on each line is one number. Two by two whole numbers could as well be a matrix."""
    cells = [cell for line in lines for cell in line.cells]
    return (
        len(rows) != 2 and len(rows) > 1 and not any("." in cell for cell in cells) and len(cells) > len(rows)
    )


def _without_counters(rows: Rows, header: list[str]) -> Rows:
    """Drop a row of column numbers and a column of row numbers, as pandas and spreadsheets write them."""

    def counts(numbers: list[Decimal]) -> bool:
        return numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))

    if len(rows) > 2 and len(rows) == len(rows[0][1]) + 1 and counts(rows[0][1]) and not header:
        return rows[1:]
    widths = {len(row) for _, row in rows}
    is_square = widths == {len(rows)} and not (header and not header[0])
    if (
        widths in ({2}, {len(rows) + 1})
        and len(rows) > 1
        and not is_square
        and counts([row[0] for _, row in rows])
    ):
        return [(where, row[1:]) for where, row in rows]
    return rows


def _array(loaded: dict[str, Array], path: str) -> Array:
    (array, *others) = loaded.values() or [None]
    if others or array is None or array.dtype.kind not in "fiuc" or np.squeeze(array).ndim > 2:
        raise InputError(f"{path} must hold one numeric array: a list of eigenvalues or a square matrix.")
    if np.iscomplexobj(array) and array.imag.any():
        raise InputError(f"{path} holds complex numbers. Use numpy.linalg.eigvalsh, not eigvals.")
    return np.atleast_1d(np.squeeze(array.real))


def _diagonalised(
    matrix: Array, places: list[str], path: str, unit: float
) -> tuple[list[Decimal], list[str]]:
    d = len(matrix)
    if d > MAX_SIDE:
        raise InputError(f"{path} has {d} rows; the limit is {MAX_SIDE}. Give its eigenvalues instead.")
    for faults, fault in (
        (~np.isfinite(matrix), "is not finite"),
        (
            abs(matrix - matrix.T) > d * unit * abs(matrix).max(),
            "breaks the symmetry; give (C + Cᵀ)/2 if that is meant",
        ),
    ):
        for i, j in np.argwhere(faults)[:1]:
            raise InputError(f"{path}, {places[i]}, column {j + 1}: {matrix[i, j]} {fault}.")
    values = np.linalg.eigvalsh((matrix + matrix.T) / 2)
    values[abs(values) <= d * unit * values[-1]] = 0
    if values[0] < 0:
        raise InputError(
            f"{path} has the eigenvalue {values[0]:.6g}, so it is no covariance. "
            "Was it saved with few digits?"
        )
    note = (
        f"{path}: a {d} × {d} matrix of rank {np.count_nonzero(values)}, diagonalised in float64; "
        "its eigenvalues are then taken as exact."
    )
    return [Decimal(repr(value)) for value in values.tolist()], [note]


def _cleaned(
    values: list[Decimal], places: list[str], path: str, unit: float
) -> tuple[list[Decimal], list[str]]:
    for value, place in zip(values, places, strict=True):
        if not value.is_finite() or (value and abs(value.adjusted()) > 300):
            raise InputError(f"{path}, {place}: {value} is not a number from 1e-300 to 1e300, or 0.")
    noise = len(values) * Decimal(unit) * max(values)
    negative = [i for i, value in enumerate(values) if value < 0]
    for i in negative:
        if values[i] < -noise:
            raise InputError(
                f"{path}, {places[i]}: {values[i]} is negative; a covariance has no such eigenvalue."
            )
        values[i] = Decimal(0)
    notes = [f"{path}: {len(negative)} negative eigenvalue(s) of rounding size were set to 0."] * bool(
        negative
    )
    if tiny := sum(0 < value <= noise for value in values):
        notes.append(
            f"{path}: {tiny} positive eigenvalue(s) of rounding size are kept. If they stand for 0, write 0."
        )
    return values, notes


def read_eigenvalues(path: str) -> tuple[Eigenvalues, list[str]]:
    """The measure in a file, and what the user should know about how it was read."""
    data, unit = files.content(path), 2.0**-52
    skipped: list[str] = []
    if (loaded := files.arrays(data, path)) is not None:
        array = _array(loaded, path)
        unit = max(unit, float(np.finfo(array.dtype).eps)) if array.dtype.kind == "f" else unit
        places, shape = [f"row {i + 1}" for i in range(len(array))], array.shape
        values = [Decimal(str(value)) for value in array] if array.ndim == 1 else []
    else:
        rows = _text_rows(files.decode(data, path), path, skipped)
        widths = {len(row) for _, row in rows}
        if len(widths) > 1:
            where = next(where for where, row in rows if len(row) != len(rows[0][1]))
            raise InputError(f"{path}, {where}: the rows differ in length. {_SHAPES}")
        values = [value for _, row in rows for value in row]
        shape = (len(values),) if len(rows) <= 1 or widths == {1} else (len(rows), *widths)
        places = [where for where, row in rows for _ in (row if len(shape) == 1 else [0])]
        array = np.array(values, dtype=float).reshape(shape) if shape[1:] else None
    if not 0 < shape[0] <= MAX_EIGENVALUES or shape[0] != shape[-1]:
        raise InputError(f"{path} holds {' × '.join(map(str, shape))} numbers. {_SHAPES}")
    values, notes = (
        _diagonalised(array.astype(float), places, path, unit)
        if shape[1:]
        else _cleaned(values, places, path, unit)
    )
    return Eigenvalues(tuple(values)), skipped + notes
