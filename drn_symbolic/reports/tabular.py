"""Tables as LaTeX, cut to fit the page."""

from collections.abc import Iterator

from ..symbolic.breaking import width
from ..symbolic.document import Code, Part, Table
from ..symbolic.printing import latex
from .inline import inline, is_number, number

ROWS_ON_A_PAGE = 36  # a tabular cannot break across pages
GAP = 2.4  # between columns, in digits


def _size(cell: Part) -> float:
    if is_number(cell):
        return width(number(cell)[0])
    if isinstance(cell, str | Code):
        return 1.1 * len(cell if isinstance(cell, str) else cell.text)
    return width(latex(cell))


def _cell(cell: Part, room: float) -> str:
    if is_number(cell):
        lines = [f"${line}$" for line in number(cell, room)]
        return (
            r"\begin{tabular}[t]{@{}l@{}}" + r"\\".join(lines) + r"\end{tabular}" if lines[1:] else lines[0]
        )
    if _size(cell) <= room:
        return inline(cell)
    return rf"\parbox[t]{{{room * 5:.0f}pt}}{{\raggedright {inline(cell)}}}"


def tabulars(table: Table, line: float) -> Iterator[str]:
    """The table in parts no wider than `line`. The first column is repeated in each part."""
    rows = [table.header, *table.rows]
    sizes = [max(map(_size, column)) for column in zip(*rows, strict=True)]
    first = min(sizes[0], 0.4 * line)
    rooms = [first, *(min(size, line - 1 - first) for size in sizes[1:])]
    groups = [[0]]
    for j in range(1, len(sizes)):
        if groups[-1][1:] and sum(rooms[k] + GAP for k in (*groups[-1], j)) > 1.03 * line:
            groups.append([0])
        groups[-1].append(j)
    for group in groups:
        header, *lines = (" & ".join(_cell(row[j], rooms[j]) for j in group) + r" \\" for row in rows)
        height = max(sizes[j] // max(rooms[j] - 3, 1) + 2 if sizes[j] > rooms[j] else 1 for j in group)
        step = max(1, int(ROWS_ON_A_PAGE / height))
        top = [r"\begin{center}", rf"\begin{{tabular}}{{{'l' * len(group)}}}", r"\hline\noalign{\smallskip}"]
        top += [header, r"\noalign{\smallskip}\hline\noalign{\smallskip}"]
        for i in range(0, max(len(lines), 1), step):
            yield "\n".join([*top, *lines[i : i + step], r"\hline", r"\end{tabular}", r"\end{center}"])
