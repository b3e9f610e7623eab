"""The headings of a table of eigenvalues: which line is the header, and which column holds the values."""

import re
from collections.abc import Sequence

from ...errors import InputError, suggestion
from ...symbolic.parsing.cells import TableLine
from ...symbolic.parsing.numerals import is_value
from ...symbolic.parsing.tables import Sheet, without_unit

# These headings name eigenvalues and nothing else, so such a column is picked from a table by default.
_EIGENVALUES = re.compile(r"eigen(val|wert)\w*|eig(s|vals?)?|evals")
# These headings are likely for eigenvalues, but may also name a variable of a covariance matrix.
_HEADINGS = re.compile(r"z|x|lambdas?|λ|values?|(explained)?variances?|ev|spectrum")


def _key(heading: str) -> str:
    """A heading without its case, its spaces and signs, and a unit in brackets."""
    return re.sub(r"[\W_]", "", without_unit(heading)).lower()


def _is_eigenvalues(heading: str) -> bool:
    return "%" not in heading and bool(_EIGENVALUES.fullmatch(_key(heading))) and len(heading.split()) < 4


def chosen(names: Sequence[str], column: str | None, path: str) -> str | None:
    """The name that `column` asks for; with no `column`, the one name that means eigenvalues, if any.

    >>> chosen(["share", "Eigenvalue"], None, "pca.csv"), chosen(["share", "z"], "Z", "pca.csv")
    ('Eigenvalue', 'z')
    """
    if column is None:
        matches = [name for name in names if _is_eigenvalues(name)]
        return matches[0] if len(matches) == 1 else None
    matches = [name for name in names if name == column]
    matches = matches or [name for name in names if name and _key(name) == _key(column)]
    if len(matches) != 1:
        listed = ", ".join(filter(None, names[:20])) or "no names"
        raise InputError(
            f"{path} has {len(matches) or 'no'} columns called {column}; it has {listed}."
            + (suggestion(column, names) if not matches else " Rename one.")
        )
    return matches[0]


def picked(sheet: Sheet, column: str | None, path: str, unit: str) -> Sheet:
    """The one column that is asked for, or that is headed as eigenvalues; else the whole table."""
    width = len(sheet.rows[0].cells) + sheet.rows[0].empty_cells
    names = (sheet.titles or sheet.above)[-1].cells if sheet.above else []
    if len(names) + 1 == len(sheet.rows[0].cells) and names[1:]:  # R puts no heading over the names of rows
        names = ["", *names]
    if not len(sheet.rows[0].cells) <= len(names) <= width:
        names = []
    if column and column.isdecimal() and column not in names:
        names = names or [""] * len(sheet.rows[0].cells)
        if not 0 <= (k := int(column) - 1) < len(names):
            raise InputError(f"{path} has the columns 1 to {len(names)}, and no column {column}.")
    elif (name := chosen(names, column, path)) is not None:
        k = names.index(name)
    else:
        return sheet
    for row in sheet.rows:
        if not len(row.cells) <= len(names) <= len(row.cells) + row.empty_cells:
            raise InputError(
                f"{path}, {unit} {row.number}: {len(row.cells)} cell(s) for {len(names)} columns. "
                "Correct it. With decimal commas, separate the columns by semicolons."
            )
    rows = [TableLine(row.number, row.cells[k : k + 1] or [""]) for row in sheet.rows]
    return Sheet([TableLine(0, ["eigenvalue"])], rows)


def _is_known_header(line: TableLine) -> bool:
    return any(_is_eigenvalues(cell) or _HEADINGS.fullmatch(_key(cell)) for cell in line.cells)


def _has_label_of(line: TableLine, row: TableLine) -> bool:
    """Whether a line starts with a label like that of the row: PC1 above PC2, or a above b."""
    label, row_label = line.cells[0], row.cells[0]
    if is_value(row_label) or not (label and row.cells[1:]):
        return False
    is_renumbered = label != row_label and re.sub("[0-9]+", "0", label) == re.sub("[0-9]+", "0", row_label)
    return is_renumbered or len(label) == len(row_label) == 1


def require_no_lost_row(sheet: Sheet, path: str) -> None:
    """Refuse a table whose last title may be its first row, with a value that is missing or unreadable.

    A title is suspect if a header stands above it, if it has a label like the next row's, or has no word.
    """
    titles, row = sheet.titles, sheet.rows[0]
    if not titles or (_is_known_header(last := titles[-1]) and not is_value(last.cells[-1])):
        return

    def is_header(line: TableLine) -> bool:
        is_full = len(line.cells) == len(row.cells) and all(line.cells[1:])
        return is_full and (_is_known_header(line) or all(len(cell.split()) <= 1 for cell in line.cells))

    is_under_header = any(map(is_header, titles[:-1]))
    has_no_word = not re.search(r"\w", last.text)
    if is_under_header or has_no_word or (_has_label_of(last, row) and not is_value(last.cells[-1])):
        raise InputError(
            f"{path}, line {last.number}: {last.text.strip()[:40]!r} stands where the first row would, but "
            "has no number for it. Correct or delete it; if it is a heading, write "
            f"file(PATH, skip={last.number})."
        )
