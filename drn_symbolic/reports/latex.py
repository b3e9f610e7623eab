"""Documents as LaTeX that needs only amsmath and amssymb, and has no overfull box."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..errors import InputError
from ..symbolic import printing
from ..symbolic.breaking import Breaker, width
from ..symbolic.document import (
    Block,
    Code,
    Echo,
    Formula,
    Formulas,
    Heading,
    Paragraph,
    Table,
    goes_on,
)
from . import text
from .inline import inline, number, prose
from .tabular import tabulars

ARTICLE = 345.0  # the line of the article class at 10 pt, in points
DIGITS = 12  # of a table of results, unless the user asks for more
_POINTS = {"pt": 1.0, "in": 72.27, "cm": 28.45, "mm": 2.845}
_NARROWEST, _WIDEST = 2.5 * _POINTS["in"], 20 * _POINTS["in"]


@dataclass(frozen=True)
class Page:
    """The width of a line in points, and the prefix of the equations' labels."""

    points: float = ARTICLE
    labels: str | None = None

    @classmethod
    def of(cls, line_width: str | None, labels: str | None) -> "Page":
        """From the flags."""
        length = "3.25in" if (typed := str(line_width or "345pt").strip().lower()) == "column" else typed
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(pt|in|cm|mm)", length)
        if not match or not _NARROWEST <= (points := float(match[1]) * _POINTS[match[2]]) <= _WIDEST:
            raise InputError(
                f"--line-width takes column, or 2.5in to 20in in pt, in, cm or mm; not {typed!r}."
            )
        if labels is not None and not re.fullmatch(r"[A-Za-z0-9:._-]+", str(labels)):
            raise InputError(f"--labels takes letters, digits and : . _ -, such as eq:snake; not {labels!r}.")
        return cls(points, labels)

    @property
    def line(self) -> float:
        """The width in digits of 10 pt, with a little to spare."""
        return 0.96 * self.points / 5


class Typesetter:
    """Sets blocks in turn. It remembers the names and labels that it has given."""

    def __init__(self, page: Page, heading: str = "subsection*") -> None:
        self._page, self._heading, self._breaker = page, heading, Breaker()
        self._line = page.line  # amsmath lowers the number of a formula that has no room for it
        self._labels: Counter[str] = Counter()

    def _formula(self, formula: Formula, margin: float) -> list[str]:
        (left, right, value, meaning), breaker = formula, self._breaker
        is_apart = width(printing.latex(left)) > margin  # the left side then has a row of its own
        room = self._line - 4 - (2 if is_apart else margin)
        each = [breaker.lines(e, room) for e in (meaning, right) if e is not None]
        each += [number(value, room - 2)] if value is not None and not getattr(right, "is_Integer", 0) else []
        sides = each[:1]
        for side in each[1:]:
            if not (sides[-1][1:] or side[1:]) and width(joined := f"{sides[-1][0]} = {side[0]}") < room:
                sides[-1] = [joined]
            else:
                sides.append(side)
        relation = r"&\quad = " if is_apart else "&= "
        rows = [(r"&\quad " if i else relation) + line for side in sides for i, line in enumerate(side)]
        if is_apart:
            return ["&" + breaker.short(left, self._line - 2), *rows]
        return [f"{printing.latex(left)} {rows[0]}", *rows[1:]]

    def rows(self, lines: list[Formula]) -> Iterator[tuple[Formula, list[str]]]:
        """The rows of each formula of one display, and of the names that it needs."""
        widths = [width(printing.latex(line.left)) for line in lines]
        rights = (width(printing.latex(right)) for _, right, *_ in lines if right is not None)
        is_aligned = max(widths) < self._line / 3 or max(widths) + max(rights, default=0) + 3 < self._line
        margin = max(3.5, *widths) if is_aligned and max(widths) < self._line - 16 else 0
        for line in lines:
            yield line, self._formula(line, margin)
            for name, part in self._breaker.definitions():
                yield Formula(name, part), self._formula(Formula(name, part), margin)

    def _label(self, formula: Formula) -> str:
        name = re.sub("[^A-Za-z0-9_]+", "-", printing.text(formula.left))[:24].strip("-")
        self._labels[name] += 1
        return f"{self._page.labels}:{name}" + (f":{self._labels[name]}" if self._labels[name] > 1 else "")

    def _display(self, lines: list[Formula], stop: str) -> str:
        formulas = list(self.rows(lines))
        for i, (_, rows) in enumerate(formulas, 1):
            rows[-1] += "," if i < len(formulas) else stop
        if self._page.labels:
            labelled = (
                " \\nonumber \\\\\n".join(rows) + rf" \label{{{self._label(f)}}}" for f, rows in formulas
            )
            return "\\begin{align}\n" + " \\\\\n".join(labelled) + "\n\\end{align}"
        rows = [row for _, own in formulas for row in own]
        side_by_side = " \\qquad ".join(row.replace("&=", "=", 1) for row in rows)
        if len(rows) == len(formulas) > 1 and width(side_by_side) + 3 * len(rows) < self._line:
            rows = [side_by_side]
        return "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}"

    def block(self, block: Block, stop: str = ".") -> str:
        """One block. A display ends with the punctuation `stop`."""
        if isinstance(block, Heading):
            return rf"\{self._heading}{{{prose(block.title)}}}"
        if isinstance(block, Echo):
            lines = text.render([block]).translate({ord("λ"): "lambda"}).encode("ascii", "replace").decode()
            return "\n".join(f"% {line}" for line in lines.splitlines())
        if isinstance(block, Paragraph):
            words = "".join(map(inline, block.parts)).strip()
            if any(isinstance(part, Code) for part in block.parts):  # typewriter text cannot stretch
                return rf"{{\raggedright {words}\par}}"
            return words
        if isinstance(block, Formulas):
            return self._display(block.lines, stop)
        if isinstance(block, Table):
            return "\n".join(tabulars(block, self._page.line))
        picture = rf"\includegraphics[width=0.95\linewidth]{{{block.file}}}"
        caption = rf"\caption{{{prose(block.caption)}}}"
        return "\n".join([r"\begin{figure}[ht]", r"\centering", picture, caption, r"\end{figure}"])


def render(blocks: Iterable[Block], page: Page, standalone: bool = False, title: str = "") -> str:
    """The document as a fragment to paste into a paper, or as a whole file."""
    typesetter, body = Typesetter(page, "section" if title else "subsection*"), ""
    is_open = False  # whether the paragraph before ends in a display, or in a remark on its notation
    blocks = list(blocks)
    for block, following in itertools.zip_longest(blocks, blocks[1:]):
        # An empty line before a display would leave a gap, and after it would indent the sentence.
        body += "\n" if goes_on(block) or (is_open and type(block) is Paragraph) else "\n\n"
        is_open = isinstance(block, Formulas) or (
            isinstance(block, Paragraph) and block.parts[:1] == ("Here ",)
        )
        body += typesetter.block(block, "," if following and goes_on(following) else ".")
    if not standalone:
        is_narrow = page.points < ARTICLE  # prose then needs looser spaces, and displays may outgrow a column
        group = rf"\begingroup\emergencystretch=4em\allowdisplaybreaks{body}" + "\n\\par\\endgroup"
        return group if is_narrow else body.strip()
    packages = "amsmath,amssymb,graphicx" if r"\includegraphics" in body else "amsmath,amssymb"
    head = [r"\documentclass{article}", rf"\usepackage{{{packages}}}", r"\allowdisplaybreaks"]
    head += [r"\emergencystretch=4em", r"\parindent=0pt", r"\parskip=3pt"]
    head += [rf"\textwidth={page.points:.1f}pt"] if page.points != ARTICLE else []
    head += [rf"\title{{{prose(title)}}}", r"\author{}", r"\date{}"] if title else []
    opening = [r"\begin{document}", r"\maketitle"] if title else [r"\begin{document}"]
    return "\n".join([*head, *opening, body.strip(), r"\end{document}"])
