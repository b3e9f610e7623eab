"""Documents as LaTeX that needs only amsmath and amssymb, and has no overfull box."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from ..notation.breaking import LINE, Breaker, width
from ..notation.printing import escape, latex
from .document import Block, Code, Display, Formula, Formulas, Heading, Paragraph, Part, Table

ROWS_ON_A_PAGE = 36  # a tabular cannot break across pages
ROWS_IN_A_NOTEBOOK = 50  # MathJax is slow on long arrays
_NUMBER = re.compile(r"(-?[0-9.]+)(?:e([-+]?[0-9]+))?")
_SIGNS = {
    "α": r"\alpha", "λ": r"\lambda", "μ": r"\mu", "ξ": r"\xi", "ρ": r"\rho", "σ": r"\sigma", "κ": r"\kappa",
    "χ": r"\chi", "Φ": r"\Phi", "φ": r"\varphi", "Λ": r"\Lambda", "Σ": r"\Sigma", "Δ": r"\Delta",
    "θ": r"\theta", "→": r"\to", "∞": r"\infty", "∝": r"\propto", "×": r"\times", "½": r"\tfrac12",
    "²": "{}^2", "₀": "{}_0", "₁": "{}_1", "⁺": "{}^+", "≥": r"\geq", "±": r"\pm",
}  # fmt: skip


def _prose(text: str) -> str:
    return "".join(f"${_SIGNS[c]}$" if c in _SIGNS else r"\'a" if c == "á" else escape(c) for c in text)


def _number(text: str, room: float) -> list[str]:
    """A decimal number, in as many lines as it needs."""
    if not (match := _NUMBER.fullmatch(text)):
        return [text.replace("inf", r"\infty").replace("nan", r"\mathrm{NaN}")]
    power = rf"\times10^{{{int(match[2])}}}" if match[2] else ""
    if width(match[1] + power) <= room:
        return [match[1] + power]
    lines = re.findall(f".{{1,{max(8, int(room) - 3)}}}", match[1])
    return [line + r"\backslash" for line in lines[:-1]] + lines[-1:] + ([power] if power else [])


def _inline(part: Part) -> str:
    if isinstance(part, Code):
        return r"\texttt{" + r"\allowbreak{}".join(map(escape, part.text)) + "}"
    return _prose(part) if isinstance(part, str) else f"${latex(part)}$"


def _is_number(cell: Part) -> TypeGuard[str]:
    return isinstance(cell, str) and bool(_NUMBER.fullmatch(cell) or cell in ("inf", "-inf", "nan"))


def _size(cell: Part) -> float:
    if _is_number(cell):
        return width(_number(cell, 1e9)[0])
    return (
        1.1 * len(cell if isinstance(cell, str) else cell.text)
        if isinstance(cell, str | Code)
        else width(latex(cell))
    )


def _cell(cell: Part, room: float) -> str:
    if not _is_number(cell):
        return (
            _inline(cell)
            if _size(cell) <= room
            else rf"\parbox[t]{{{room * 5:.0f}pt}}{{\raggedright {_inline(cell)}}}"
        )
    lines = [f"${line}$" for line in _number(cell, room)]
    return r"\begin{tabular}[t]{@{}l@{}}" + r"\\".join(lines) + r"\end{tabular}" if lines[1:] else lines[0]


def _tables(table: Table) -> Iterator[str]:
    """The table in parts that fit: the first column is repeated beside each group of the others."""
    rows = [table.header, *table.rows]
    sizes = [max(map(_size, column)) for column in zip(*rows, strict=True)]
    rooms = [min(sizes[0], 24.0), *(min(size, LINE - 1 - min(sizes[0], 24.0)) for size in sizes[1:])]
    groups = [[0]]
    for j in range(1, len(sizes)):
        if groups[-1][1:] and sum(rooms[k] + 2.4 for k in (*groups[-1], j)) > LINE + 5:
            groups.append([0])
        groups[-1].append(j)
    for group in groups:
        lines = [" & ".join(_cell(row[j], rooms[j]) for j in group) + r" \\" for row in rows]
        step = max(
            1,
            int(
                ROWS_ON_A_PAGE
                / max(sizes[j] // max(rooms[j] - 3, 1) + 2 if sizes[j] > rooms[j] else 1 for j in group)
            ),
        )
        for i in range(1, max(len(lines), 2), step):
            top = [
                r"\begin{center}",
                rf"\begin{{tabular}}{{{'l' * len(group)}}}",
                r"\hline\noalign{\smallskip}",
            ]
            rule = r"\noalign{\smallskip}\hline\noalign{\smallskip}"
            yield "\n".join(
                [*top, lines[0], rule, *lines[i : i + step], r"\hline", r"\end{tabular}", r"\end{center}"]
            )


def _rows(lines: list[Formula], breaker: Breaker) -> Iterator[str]:
    margin = max(width(latex(line.left)) for line in lines)
    room = max(LINE - 3 - margin, 30)
    for left, right, value in lines:
        own, named = breaker.rows(left, right, room) if right is not None else ([], [])
        if value is not None and not (right is not None and right.is_Integer):
            first, *rest = _number(value, room - 2)
            if len(own) == 1 and not rest and width(own[0] + first) - width(latex(left)) < room - 1:
                own = [f"{own[0]} = {first}"]
            else:
                own += [f"{'' if own else latex(left)} &= {first}", *(rf"&\quad {line}" for line in rest)]
        yield from own + named


def _block(block: Block, breaker: Breaker, heading: str) -> str:
    if isinstance(block, Heading):
        return rf"\{heading}{{{_prose(block.title)}}}"
    if isinstance(block, Paragraph):
        text = "".join(map(_inline, block.parts))
        # Typewriter text cannot stretch, so it cannot be justified.
        return (
            rf"{{\raggedright {text}\par}}" if any(isinstance(part, Code) for part in block.parts) else text
        )
    if isinstance(block, Formulas):
        # A wide left side would push every other line of its display to the right.
        narrow = all(width(latex(line.left)) < 16 for line in block.lines)
        parts = [block.lines] if narrow else [[line] for line in block.lines]
        return "\n".join(
            "\\begin{align*}\n" + " \\\\\n".join(_rows(part, breaker)) + "\n\\end{align*}" for part in parts
        )
    if isinstance(block, Display):
        return f"\\[\n{block.latex}\n\\]"
    if isinstance(block, Table):
        return "\n".join(_tables(block))
    picture = rf"\includegraphics[width=0.95\linewidth]{{{block.file}}}"
    return "\n".join(
        [
            r"\begin{figure}[ht]",
            r"\centering",
            picture,
            rf"\caption{{{_prose(block.caption)}}}",
            r"\end{figure}",
        ]
    )


def render(blocks: Iterable[Block], standalone: bool = False, title: str = "") -> str:
    """The document as a fragment to paste into a paper, or as a whole file."""
    breaker, body = Breaker(), ""
    for block in blocks:
        # An empty line before a display would leave a gap.
        body += ("\n" if isinstance(block, Formulas | Display) else "\n\n") + _block(
            block, breaker, "section" if title else "subsection*"
        )
    if not standalone:
        return body.strip()
    packages = "amsmath,amssymb,graphicx" if r"\includegraphics" in body else "amsmath,amssymb"
    head = [
        r"\documentclass{article}",
        rf"\usepackage{{{packages}}}",
        r"\allowdisplaybreaks",
        r"\emergencystretch=4em",
    ]
    head += [r"\parindent=0pt", r"\parskip=3pt"]
    head += [rf"\title{{{_prose(title)}}}", r"\author{}", r"\date{}"] if title else []
    return "\n".join(
        [*head, r"\begin{document}", *([r"\maketitle"] if title else []), body.strip(), r"\end{document}"]
    )


def notebook(blocks: Iterable[Block]) -> str:
    """The formulas and tables of a document, as Jupyter typesets them."""
    breaker, parts = Breaker(), []
    for block in blocks:
        if isinstance(block, Formulas):
            parts.append("\\begin{aligned}" + " \\\\\n".join(_rows(block.lines, breaker)) + "\\end{aligned}")
        elif isinstance(block, Table):
            rows = [
                " & ".join(map(_math_cell, row)) for row in (block.header, *block.rows[:ROWS_IN_A_NOTEBOOK])
            ]
            more = r" \\ \vdots" if len(block.rows) > ROWS_IN_A_NOTEBOOK else ""
            body = rows[0] + r" \\ \hline " + r" \\ ".join(rows[1:]) + more
            parts.append(rf"\begin{{array}}{{{'l' * len(block.header)}}}{body}\end{{array}}")
    return "\n".join(f"$${part}$$" for part in parts)


def _math_cell(cell: Part) -> str:
    if _is_number(cell):
        return _number(cell, 1e9)[0]
    return (
        rf"\text{{{escape(cell if isinstance(cell, str) else cell.text)}}}"
        if isinstance(cell, str | Code)
        else latex(cell)
    )
