"""From a potential to each of its equations, as an appendix would go."""

from ..engine.stationarity import DIFFERENTIATION, STEIN
from ..results.equations import StepsRecord
from ..symbolic.aliases import Json
from ..symbolic.displays import Partial
from ..symbolic.document import Block, Formula, Formulas, Paragraph, Part
from ..symbolic.functions import A, B, LogDet
from ..symbolic.printing import formula
from ..symbolic.symbols import m_1, s, xi


def _tools(record: StepsRecord) -> list[Block]:
    """The facts that the steps rest on."""
    blocks: list[Block] = []
    if record.where:
        blocks += [Paragraph("To be brief, write"), Formulas([Formula(*pair) for pair in record.where])]
    if record.glossary:
        blocks += [Paragraph("In general the potential is"), Formulas([Formula(*record.potential)])]
    for remark, equations in record.glossary:
        blocks += [Paragraph(remark), Formulas([Formula(left, right) for left, right, _ in equations])]
    if record.potential[1].has(LogDet(0, s)):
        lines = [Formula(LogDet(1, s), LogDet(0, s).diff(s)), Formula(m_1, B(0, s) + s * A(0, s))]
        blocks += [Paragraph("From the definitions of the transforms,"), Formulas(lines)]
    if any(step.rule == STEIN for chain in record.chains for step in chain.steps):
        words: list[Part] = ["Stein's lemma is integration by parts: a factor ", xi]
        blocks.append(Paragraph(*words, " under the mean acts as a derivative on the rest."))
    return blocks


def steps_blocks(record: StepsRecord) -> list[Block]:
    """Each derivative of the potential, line by line, and the equation that it gives."""
    blocks = _tools(record)
    for variable, steps, (left, right, _) in record.chains:
        for rule, slope in steps:
            words: list[Part] = (
                ["The derivative in ", variable, " is"] if rule == DIFFERENTIATION else [f"By {rule},"]
            )
            blocks += [Paragraph(*words), Formulas([Formula(Partial(record.potential[0], variable), slope)])]
        blocks += [Paragraph("This vanishes where"), Formulas([Formula(left, right)])]
    return blocks


def steps_json(record: StepsRecord) -> list[dict[str, Json]]:
    """Each derivative of the potential after each rule, for JSON."""
    return [
        {"of": chain.variable.name, "rule": rule, "derivative": formula(slope.xreplace(dict(record.where)))}
        for chain in record.chains
        for rule, slope in chain.steps
    ]
