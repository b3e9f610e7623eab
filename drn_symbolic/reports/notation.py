"""A sentence on each piece of standard notation, placed where a document first uses it."""

from collections.abc import Callable, Iterator, Sequence

import sympy as sp

from ..symbolic.document import Block, Paragraph, formulas_in, goes_on, sentence
from ..symbolic.functions import Mass, Phi, Sigmoid, phi
from ..symbolic.integrals import Crossing, InnerMean, Mean
from ..symbolic.symbols import eta, u, xi

_SIGMOID = sp.Eq(Sigmoid(u), Sigmoid(u).plain(), evaluate=False)
_ZEROS = "the zeros are the sign changes in {xi}, counted from 0, of which the last stands for any later one"
# Each clause comes with the test for its notation. Those of one group are said together.
_NOTATION: list[list[tuple[Callable[[sp.Tuple], bool], Paragraph]]] = [
    [
        (lambda e: e.has(xi) or Mean in map(type, e.atoms(Mean)), sentence("{xi:new} is standard normal")),
        (lambda e: e.has(InnerMean, eta), sentence("{eta:new} is a second standard normal variable")),
        (
            lambda e: not all(mean.is_whole for mean in e.atoms(Mean)),
            Paragraph("a condition after a semicolon restricts the range of a mean"),
        ),
    ],
    [
        (lambda e: e.has(Phi, Mass), sentence("{Phi:new} is the standard normal distribution function")),
        (lambda e: e.has(phi), sentence("{varphi:new} is the standard normal density")),
    ],
    [(lambda e: e.has(Sigmoid), sentence("{line:new}", line=_SIGMOID))],
    [(lambda e: e.has(Crossing), sentence(_ZEROS))],
]


def _sentences(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """The blocks in runs that are read together: prose, its display, and what goes on from that."""
    run: list[Block] = []
    for block in blocks:
        if run and not goes_on(block):
            yield run
            run = []
        run.append(block)
    yield run


def with_notation(blocks: Sequence[Block]) -> list[Block]:
    """The blocks, with "Here Φ is …" and the like after the first sentence that needs it."""
    whole, pending, explained = formulas_in(blocks), _NOTATION, []
    for run in _sentences(blocks):
        due = [group for group in pending if any(is_in(formulas_in(run)) for is_in, _ in group)]
        pending = [group for group in pending if group not in due]
        clauses = [clause for group in due for is_in, clause in group if is_in(whole)]
        explained += [*run, Paragraph.of_clauses("Here ", clauses, ".")] if clauses else run
    return explained
