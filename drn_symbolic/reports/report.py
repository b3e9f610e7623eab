"""The report that `derive` writes, and its summary for the terminal."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..results.equations import EquationsRecord
from ..symbolic import symbols
from ..symbolic.document import Block, Code, Figure, Formula, Formulas, Heading, Paragraph, Table
from ..symbolic.letters import with_distinct_letters
from ..theories.catalogue import theory_of
from . import latex, text
from .description import describe, learner_name
from .equations import appendix
from .fixed_point import Contents
from .result import digits_of
from .solutions import Sweep, error_table

SUMMARY_DIGITS = 20  # so that two tasks fit side by side
SUMMARY_ROWS = 7  # so that the summary fits a screen


def _errors(sweeps: Sequence[Sweep], digits: int, most: int | None = None) -> list[Block]:
    """One table with at most `most` rows, or one for each task if their α differ."""
    picked = [sweep.points[:: -math.ceil(len(sweep) / (most or len(sweep)))][::-1] for sweep in sweeps]
    if len({tuple(point.alpha for point in points) for points in picked}) > 1:
        return [block for sweep in sweeps for block in _errors([sweep], digits, most)]
    shown = [tuple(replace(point, digits=digits) for point in points) for points in picked]
    tables = [error_table(Sweep(points[0].inputs, digits, points)) for points in shown]
    header, rows = [symbols.alpha], [[row[0]] for row in tables[0][0].rows]
    for sweep, (table, _) in zip(sweeps, tables, strict=True):
        header += [sweep.inputs["task"] if name == symbols.error else name for name in table.header[1:]]
        rows = [[*row, *more[1:]] for row, more in zip(rows, table.rows, strict=True)]
    return [Table(header, rows), *(remark for _, remarks in tables for remark in remarks)]


def _target(sweep: Sweep) -> Paragraph:
    first, *rest = describe(sweep.inputs).parts
    return Paragraph("This is " + str(first).partition(" of ")[2], *rest)


def report(
    equations: Sequence[EquationsRecord],
    sweeps: Sequence[Sweep],
    contents: Contents,
    digits: int,
    page: latex.Page,
) -> str:
    """A LaTeX document in the manner of a paper's appendix, with the test errors to these `digits`."""
    is_plain = not equations[0].target or equations[0].target.is_plain
    signal = "" if is_plain else " The last panel shows how much of the linear signal survives each layer."
    blocks = [
        *appendix(equations, contents),
        Heading("Test errors"),
        Paragraph(
            f"Each value is right to the {digits} digits shown; ",
            Code("reference.json"),
            f" has {sweeps[0].digits}, and the order parameters.",
        ),
        *_errors(sweeps, digits),
        Figure("curve.pdf", "The test error against the sample complexity α." + signal),
    ]
    return latex.render(
        with_distinct_letters(blocks, contents.name), page, True, "Learning a deep random network"
    )


def summary(sweeps: Sequence[Sweep], remarks: Sequence[str], files: Sequence[str]) -> str:
    """A few lines: the shallow equivalent, some errors, and the files."""
    first, digits = sweeps[0].points[0], min(sweeps[0].digits, SUMMARY_DIGITS)
    lines = [
        Formula(symbols.rho, None, digits_of(first.rho, digits)),
        Formula(symbols.eps_r, None, digits_of(first.eps_r, digits)),
    ]
    blocks: list[Block] = [
        _target(sweeps[0]),
        Formulas(lines),
        Paragraph(f"Test errors ({learner_name(sweeps[0].inputs)}):"),
    ]
    blocks += _errors(sweeps, digits, SUMMARY_ROWS)
    return text.render(
        [
            *blocks,
            *map(Paragraph, (*remarks, theory_of(sweeps[0].inputs).source)),
            Paragraph("Wrote ", Code(", ".join(files)), "."),
        ]
    )
