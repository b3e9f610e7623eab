"""The report that `derive` writes, and its summary for the terminal."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ..notation import symbols
from . import latex, text
from .description import describe, learner_name
from .document import CONJECTURE, Block, Code, Display, Figure, Formula, Formulas, Heading, Paragraph, Table
from .equations import PrintedEquations
from .result import digits_of
from .solutions import Sweep

REPORT_DIGITS = 20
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
    tables = [
        list(
            Sweep(
                s.inputs, digits, tuple(replace(p, digits=digits) for p in s.points[::-stride][::-1])
            )._tables()
        )
        for s in sweeps
    ]
    header, rows = [symbols.alpha], [[row[0]] for row in _table(tables[0]).rows]
    for sweep, blocks in zip(sweeps, tables, strict=True):
        header += [
            sweep.inputs["task"] if name == symbols.error else name for name in _table(blocks).header[1:]
        ]
        rows = [row + more[1:] for row, more in zip(rows, _table(blocks).rows, strict=True)]
    return [Table(header, rows), *(remark for blocks in tables for remark in blocks[1:])]


def _table(blocks: list[Block]) -> Table:
    assert isinstance(blocks[0], Table)
    return blocks[0]


def _target(sweep: Sweep) -> Paragraph:
    first, *rest = describe(sweep.inputs).parts
    return Paragraph("This is " + str(first).partition(" of ")[2], *rest)


def report(equations: Sequence[PrintedEquations], sweeps: Sequence[Sweep], remarks: Sequence[str]) -> str:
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
    blocks += equations[0]._model_blocks()
    for each in equations:
        blocks += each._learner_blocks(f"{each.inputs['task'].capitalize()}: {name}")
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
    blocks += _errors(sweeps, digits, stride=-(-len(sweeps[0]) // 7))
    return text.render(
        [*blocks, *map(Paragraph, (*remarks, CONJECTURE)), Paragraph("Wrote ", Code(", ".join(files)), ".")]
    )
