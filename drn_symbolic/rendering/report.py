"""The report that `derive` writes, and its summary for the terminal."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ..notation import symbols
from ..results.equations import EquationsRecord
from . import latex, text
from .description import describe, learner_name
from .document import CONJECTURE, Block, Code, Display, Figure, Formula, Formulas, Heading, Paragraph, Table
from .equations import learner_blocks, model_blocks
from .result import digits_of
from .solutions import Sweep, error_table

REPORT_DIGITS = 20  # so that two tasks fit side by side
SUMMARY_ROWS = 7  # so that the summary fits a screen
_NETWORK = Display(
    "h_0 = x,  h_l = sigma_l(W_l h_(l-1)/sqrt(k_(l-1)) + b_l),  y = f(a.h_L/sqrt(k_L) + sqrt(Delta) xi)",
    r"h_0 = x, \qquad h_l = \sigma_l\Bigl(\frac{W_l h_{l-1}}{\sqrt{k_{l-1}}} + b_l\Bigr), \qquad "
    r"y = f\Bigl(\frac{a\cdot h_L}{\sqrt{k_L}} + \sqrt{\Delta}\,\xi\Bigr).",
)
_LIMIT = (
    "The weights are independent and Gaussian, every width is proportional to the dimension, "
    "and α counts the samples per dimension. "
)


def _errors(sweeps: Sequence[Sweep], digits: int, stride: int = 1) -> list[Block]:
    shown = [tuple(replace(p, digits=digits) for p in sweep.points[::-stride][::-1]) for sweep in sweeps]
    tables = [error_table(Sweep(points[0].inputs, digits, points)) for points in shown]
    header, rows = [symbols.alpha], [[row[0]] for row in tables[0][0].rows]
    for sweep, (table, _) in zip(sweeps, tables, strict=True):
        header += [sweep.inputs["task"] if name == symbols.error else name for name in table.header[1:]]
        rows = [[*row, *more[1:]] for row, more in zip(rows, table.rows, strict=True)]
    return [Table(header, rows), *(remark for _, remarks in tables for remark in remarks)]


def _target(sweep: Sweep) -> Paragraph:
    first, *rest = describe(sweep.inputs).parts
    return Paragraph("This is " + str(first).partition(" of ")[2], *rest)


def report(equations: Sequence[EquationsRecord], sweeps: Sequence[Sweep], remarks: Sequence[str]) -> str:
    """A LaTeX document in the manner of a paper's appendix."""
    digits, name = min(sweeps[0].digits, REPORT_DIGITS), learner_name(sweeps[0].inputs)
    d, f = sp.symbols("d f")
    blocks: list[Block] = [
        Heading("Model"),
        _target(sweeps[0]),
        Paragraph(
            "Gaussian inputs in ", d, " dimensions, whose covariance has the spectrum μ, are labelled by"
        ),
        _NETWORK,
        Paragraph(
            "Here ", f, " is the identity in regression and the sign in classification. ", _LIMIT, CONJECTURE
        ),
        *map(Paragraph, remarks),
    ]
    blocks += model_blocks(equations[0])
    for each in equations:
        blocks += learner_blocks(each, f"{each.inputs['task'].capitalize()}: {name}")
    blocks += [
        Heading("Test errors"),
        Paragraph(
            f"Each value is right to the {digits} digits shown; ",
            Code("reference.json"),
            f" has {sweeps[0].digits}, and the order parameters.",
        ),
        *_errors(sweeps, digits),
        Figure("curve.pdf", f"The test error ({name}) against the sample complexity α."),
    ]
    return latex.render(blocks, standalone=True, title="Learning a deep random network")


def summary(sweeps: Sequence[Sweep], remarks: Sequence[str], files: Sequence[str]) -> str:
    """A few lines: the shallow equivalent, some errors, and the files."""
    first, digits = sweeps[0].points[0], min(sweeps[0].digits, REPORT_DIGITS)
    lines = [
        Formula(symbols.rho, None, digits_of(first.rho, digits)),
        Formula(symbols.eps_r, None, digits_of(first.eps_r, digits)),
    ]
    blocks: list[Block] = [
        _target(sweeps[0]),
        Formulas(lines),
        Paragraph(f"Test errors ({learner_name(sweeps[0].inputs)}):"),
    ]
    blocks += _errors(sweeps, digits, stride=-(-len(sweeps[0]) // SUMMARY_ROWS))
    return text.render(
        [*blocks, *map(Paragraph, (*remarks, CONJECTURE)), Paragraph("Wrote ", Code(", ".join(files)), ".")]
    )
