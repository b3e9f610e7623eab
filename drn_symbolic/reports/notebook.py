"""Documents for Jupyter: prose with mathematics between dollars, which MathJax sets."""

import re
from collections.abc import Callable, Iterable

from ..symbolic.document import Block, Code, Formulas, Heading, Paragraph, Part, Table
from ..symbolic.printing import escape, latex
from .inline import is_number, number
from .latex import Page, Typesetter

MAX_ROWS = 200  # MathJax is slow on long arrays


def _cell(cell: Part) -> str:
    if is_number(cell):
        return number(cell)[0]
    if isinstance(cell, str | Code):
        return rf"\text{{{escape(cell if isinstance(cell, str) else cell.text)}}}"
    return latex(cell)


def _table(table: Table) -> str:
    header, *rows = (" & ".join(map(_cell, row)) for row in (table.header, *table.rows[:MAX_ROWS]))
    body = header + r" \\ \hline " + r" \\ ".join(rows)
    more = f"\n\nThese are the first {MAX_ROWS} of {len(table.rows)} rows; print shows them all."
    array = rf"$$\begin{{array}}{{{'l' * len(table.header)}}}{body}\end{{array}}$$"
    return array + more if table.rows[MAX_ROWS:] else array


def _render(blocks: Iterable[Block], words: Callable[[str], str], heading: str) -> str:
    typesetter, parts = Typesetter(Page(500)), []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(heading.format(block.title))
        elif isinstance(block, Paragraph):
            texts = (part.text if isinstance(part, Code) else part for part in block.parts)
            parts.append("".join(words(t) if isinstance(t, str) else f"${latex(t)}$" for t in texts))
        elif isinstance(block, Formulas):
            rows = (row for _, own in typesetter.rows(block.lines) for row in own)
            parts.append("$$\\begin{aligned}" + " \\\\\n".join(rows) + "\\end{aligned}$$")
        elif isinstance(block, Table):
            parts.append(_table(block))
    return "\n\n".join(parts)


def markdown(blocks: Iterable[Block]) -> str:
    """What a notebook shows."""
    return _render(blocks, lambda text: re.sub(r"([\\`*_\[\]<>$#|~&])", r"\\\1", text), "#### {}")


def mathjax(blocks: Iterable[Block]) -> str:
    """The same for a front end that takes only LaTeX."""
    return _render(blocks, lambda text: re.sub(r"[\\$]", lambda m: escape(m[0]), text), r"$$\textbf{{{}}}$$")
