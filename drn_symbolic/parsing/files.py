"""Users' files as text and as rows of cells, however they were saved."""

import csv
import io
import re
import sys
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError

MAX_BYTES = 200 * 2**20
_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,4})?|nan|inf|infinity)")
_FORTRAN = re.compile(r"(?<=[0-9.])(?:[dq](?=[-+]?[0-9])|(?=[-+][0-9]{3}$))")
_FAULT = r"#(?:N/A|DIV/0!|(?:VALUE|NUM|REF|NULL)!|NAME\?)"  # a spreadsheet's error value, not a comment
_COMMENT = re.compile(rf"\s*(?!{_FAULT})(#|%|//|!)+\s*")
_REMARK = re.compile(rf"\s(?!{_FAULT})#.*")
_MISSING = re.compile(rf"{_FAULT}|n/?a|null|none|missing|\?", re.I)
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Line(NamedTuple):
    """One line of a table, with its number in the file."""

    number: int
    cells: list[str]
    is_comment: bool = False


def content(path: str | Path) -> bytes:
    """The bytes of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(Path(path).expanduser(), "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as reason:
        raise InputError(
            f"Cannot read {path}: {getattr(reason, 'strerror', reason)}. Check the path."
        ) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    return data


def decode(data: bytes, path: str | Path) -> str:
    """Text in UTF-8, UTF-16 or Windows' code page, with plain line ends."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text or data.startswith((b"MATLAB ", b"\x89HDF", b"\x80")):
        raise InputError(f"{path} is not a text file. Save it as CSV, as plain text or as .npy.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def arrays(data: bytes, path: str | Path) -> dict[str, Any] | None:
    """The arrays of an .npy or .npz file, or None for any other file. Pickles are never loaded."""
    if not data.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        return None
    try:
        if data.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            if not all(member.filename.endswith(".npy") for member in members):
                raise InputError(f"{path} is a workbook or an archive. Save it as CSV.")
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES // 2**20} MB.")
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as reason:
        raise InputError(
            f"{path} is not a plain numeric array (pickles are never loaded): {reason}"
        ) from None


def decimal(cell: str) -> Decimal | None:
    """The number in a cell, exactly, or None.

    >>> decimal("1.0D-03"), decimal("−2"), decimal("abc")
    (Decimal('0.0010'), Decimal('-2'), None)
    """
    text = cell.strip().lower()
    if not _NUMBER.fullmatch(text):
        text = text.lstrip("'").replace("−", "-").replace("∞", "inf")
        text = _FORTRAN.sub("e", re.sub(r"^np\.float[0-9]+\((.*)\)$", r"\1", text))
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> str:
    """The separator under which most of the last lines are rows of numbers. Ties go to the rarer sign."""

    def score(separator: str) -> int:
        rows = [_cells(line, separator) for line in lines[-50:]]
        return sum(
            len(row) > 1 and any(decimal(c.replace(",", ".", 1)) is not None for c in row) for row in rows
        )

    spaced = any(re.search(r"[0-9] +[-+0-9]", line) for line in lines[-3:])
    best = max(";\t| ," if spaced else ";\t|, ", key=score)
    # Tabs that only align columns leave empty cells.
    return (
        " "
        if not score(best) or (best == "\t" and any(re.search(r"\S\t\t+\S", s) for s in lines) and spaced)
        else best
    )


def _with_points(lines: list[Line]) -> list[Line]:
    """Decimal commas as points. Where a file has both marks, 1,500 or 1.500 may as well be in thousands."""

    def is_number(cell: str) -> bool:
        return decimal(cell.replace(",", ".", 1)) is not None

    data = [line for line in lines if not line.is_comment]
    commas = {cell for line in data for cell in line.cells if "," in cell and is_number(cell)}
    if not commas:
        return lines
    cells = [(line.number, cell) for line in data for cell in line.cells]
    has_points = any("." in cell and is_number(cell) for _, cell in cells)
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


def is_missing(cell: str) -> bool:
    """Whether a cell stands where a number should be, so that its line is no title."""
    return bool(_MISSING.fullmatch(cell))


def table(text: str) -> list[Line]:
    """The lines that have content, cut into cells. Commas that do not separate become decimal points."""
    lines = [(i, line) for i, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"\xa0')]
    lines = [(i, line) for i, line in lines if not re.fullmatch(r'"?sep=.?"?|[-=+|:\s]+', line.strip())]
    try:
        data = [_REMARK.sub("", line) for _, line in lines if not _COMMENT.match(line)]
        separator = _separator(data or [""])
        rows = []
        for number, line in lines:
            comment = _COMMENT.match(line)
            line = line[comment.end() :] if comment else _REMARK.sub("", line)
            cells = _cells(line, separator if separator in line or not comment else " ")
            rows.append(Line(number, cells, bool(comment)))
    except csv.Error as reason:
        raise InputError(f"Cannot read the table: {reason}.") from None
    return _with_points(rows)
