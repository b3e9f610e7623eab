"""A problem's equations as the appendix of a paper: model, coefficients, shallow equivalent, fixed point."""

from collections.abc import Sequence

import sympy as sp

from ..results.equations import INTERCEPT, EquationsRecord
from ..results.shown import Shown
from ..results.target import GENERAL
from ..symbolic.aliases import Json
from ..symbolic.displays import Over
from ..symbolic.document import (
    Block,
    Formula,
    Formulas,
    Heading,
    Paragraph,
    enumerated,
    formulas_in,
    sentence,
    valued,
)
from ..symbolic.gaussian.shortening import in_standard_normals
from ..symbolic.letters import mapped, with_distinct_letters
from ..symbolic.printing import formula
from ..symbolic.symbols import D, K, T, b_0, eps_r, error, kappa1, lam, m_1, rho, train_error, train_loss
from ..theories.catalogue import further_errors, theory_of
from .definitions import constant_lines, definition_records, transform_record, value_line
from .features import feature_blocks, with_constants
from .fixed_point import Contents, Printer, steps_json
from .layers import coefficient_blocks, shallow_blocks
from .notation import with_notation
from .statement import learner_statement, output_of, parameter_words, target_statement

_CLOSED = {
    error: "For this spectrum the equations are a quadratic, whose root is",
    lam: "At every α the test error is least at",
}
_OBSERVED = {
    train_loss: "the mean loss {name:new}",
    train_error: "the error {name:new} on the training samples",
}
_SEVERAL = (
    "There may be several solutions. The Bayes error belongs to the one with the largest potential, and "
    "message passing reaches the stable one with the least overlap."
)
_EXTENSION = "The terms that come from a mean or a bias of the units extend that paper."


def _errors(shown: Shown, printer: Printer, is_averaged: bool, is_further: bool) -> list[Block]:
    """The errors at a solution, and the average of the test error over the target's constant."""
    words = _OBSERVED | {
        each.symbol: f"that of {each.label}, {{name:new}}," for each in further_errors().values()
    }
    clauses = [sentence(words[name], name=name) for name, _ in shown.observables[1:]]
    opening = Paragraph.of_clauses("", [Paragraph("The test error"), *clauses], " are" if clauses else " is")
    opening = Paragraph("The errors are then") if is_further else opening
    if not is_averaged:
        return printer.display(opening, shown.observables)
    at = {name: sp.Function(name.name)(b_0) for name, _ in shown.observables}
    return [
        *printer.display(opening, [(at[name], e) for name, e in shown.observables]),
        sentence("The equations are solved at each {b_0}, and the errors are averaged over it:"),
        Formulas([Formula(error, Over(at[error], b_0))], are_claims=True),
    ]


def _order_parameters(record: EquationsRecord) -> Paragraph:
    """What the unknowns mean, and the words that lead to the potential."""
    target, point = record.target or GENERAL, record.fixed_point
    scale = sp.sqrt(D.xreplace(point.printed_constants))
    weights = sp.Symbol("a") if target.depth == 0 else scale * sp.Symbol("theta")
    words = theory_of(record.inputs).order_words(weights, target.is_isotropic)
    known = {v.name for v in words.defines} | {"c_0"}
    if others := [v for v in point.system.symbols if v.name not in known]:
        words += sentence("The order parameters are {all:new}.", all=enumerated(others))
    subject = "With {v_0}, they" if point.shown[0].formulas.has(INTERCEPT) else "They"
    return words + sentence(f"{subject} are a stationary point of")


def learner_blocks(record: EquationsRecord, contents: Contents) -> list[Block]:
    """The potential and all that follows from it."""
    point, model = record.fixed_point, record.model
    (shown, *limits), has_errors = point.shown, "error" in contents.parts
    is_averaged, printer = bool(model and model.random), Printer(shown)
    blocks = printer.stationarity(_order_parameters(record), contents)
    blocks += _errors(shown, printer, is_averaged, False) if has_errors else []
    for left, right in point.closed_forms if has_errors else ():
        blocks += [Paragraph(_CLOSED[left]), Formulas([Formula(left, right)], are_claims=True)]
    if model and (branching := model.system.branching) and not branching.is_unique and blocks:
        blocks.append(Paragraph(_SEVERAL))
    for limit in limits if blocks else ():
        further = Printer(limit, printer)
        blocks.append(Paragraph(f"As λ → 0⁺ there is a second case. {limit.note}"))
        blocks += further.stationarity(Paragraph("The potential is then"), contents)
        blocks += _errors(limit, further, is_averaged, True) if has_errors else []
    return blocks


def _own_constants(record: EquationsRecord, words: Paragraph, digits: int) -> list[Block]:
    """The constants of a theory that has no shallow equivalent, after the `words` that define them."""
    names, defined = {name for name, _, _ in record.by_name or ()}, {v.name for v in words.defines}
    lines = [
        value_line(name, None if e.free_symbols & names and value is not None else e, e, value, digits)
        for name, e, value in record.constants
        if name.name in defined
    ]
    return [Heading("Constants"), words, Formulas(lines, are_claims=True)] if lines else []


def _layer_blocks(records: Sequence[EquationsRecord], contents: Contents) -> list[Block]:
    """The sections between the model and the fixed point, which hold only what the fixed points use."""
    first, digits = records[0], contents.digits
    target, definitions, point = first.target or GENERAL, first.by_name or [], first.fixed_point
    formulas = [shown.formulas for record in records for shown in record.fixed_point.shown]
    formulas += [e for record in records for _, e in record.fixed_point.closed_forms]
    formulas += [step.slope for chain in point.shown[0].chains for step in chain.steps] * contents.has_steps
    used = sp.Tuple(*formulas, D.xreplace(point.printed_constants) if target.depth != 0 else 1)
    known = {rho, eps_r, T, K, D, m_1}
    if (words := theory_of(first.inputs).constant_words()) is not None:
        blocks = with_constants(first, _own_constants(first, words, digits), known, digits)
        known |= formulas_in(blocks).free_symbols
    else:
        learner, put, stated = first.learner, point.printed_constants, first.inputs.get("offset")
        output = output_of(learner)
        blocks = coefficient_blocks(target, digits, contents.has_steps)
        known |= {kappa1} if blocks else set()
        blocks += shallow_blocks(target, definitions, digits, used.free_symbols, output, put, stated)
    return blocks + with_constants(first, feature_blocks(first, used), known, digits)


def _model_blocks(records: Sequence[EquationsRecord], contents: Contents) -> list[Block]:
    first, *others = records
    target = first.target or GENERAL
    opening = parameter_words(first.parameters or {}, target.facts)
    blocks = target_statement(target, first.inputs, first.learner, opening)
    if first.target and target.m_1 == m_1:
        lines = constant_lines({m_1}, first.by_name or [], contents.digits)
        blocks += [Paragraph("The spectrum has the mean"), Formulas(lines)]
    if first.model and b_0 in first.model.constants:
        words = "The constant that the target adds to its output is taken to be {value:new}."
        blocks.append(sentence(words, value=valued(b_0, first.inputs["offset"])))
    blocks += learner_statement(first)
    for other in others:
        blocks += [
            Paragraph("In classification the label is the sign of that output."),
            *learner_statement(other),
        ]
    return blocks + list(map(Paragraph, first.notes))


def appendix(records: Sequence[EquationsRecord], contents: Contents) -> list[Block]:
    """The document of one model, with a fixed point for each of its tasks."""
    first, blocks = records[0], []
    if "model" in contents.parts:
        blocks += [Heading("Model"), *_model_blocks(records, contents)]
    blocks += _layer_blocks(records, contents) if "layers" in contents.parts else []
    for record in records:
        if own := learner_blocks(record, contents):
            known = formulas_in(blocks).free_symbols | {rho, eps_r, T, K, D, m_1}
            heading = Heading("Fixed point" + f" in {record.inputs['task']}" * bool(records[1:]))
            blocks += with_constants(record, [heading, *own], known, contents.digits)
    if "model" in contents.parts:
        is_extended = first.target and (first.target.has_mean or first.target.bias != 0)
        theory = theory_of(first.inputs)
        extension = (
            f" {_EXTENSION}" if is_extended and theory.constant_words() is None and not theory.title else ""
        )
        blocks.append(Paragraph(theory.source + extension))
    return with_notation([mapped(block, in_standard_normals) for block in blocks])


def equations_blocks(record: EquationsRecord, contents: Contents) -> list[Block]:
    """The document of a problem's equations. If only one part is printed, its heading is left out."""
    blocks = appendix([record], contents)
    is_single = sum(isinstance(block, Heading) for block in blocks) == 1
    return with_distinct_letters(blocks[1:] if is_single else blocks, contents.name)


def equations_json(record: EquationsRecord, has_steps: bool) -> dict[str, Json]:
    """The definitions, the potential, the equations and the error, for JSON."""
    point, system = record.fixed_point, record.fixed_point.system
    student = record.model.student if record.model and point.is_determined else None
    optional = {"error_closed_form": point.closed_error, "best_lambda": point.best_lambda, "xi": point.xi}
    assert system.potential is not None
    return {
        "definitions": definition_records(record.definitions or [], record.digits),
        "potential": formula(point.whole(system.potential.right)),
        "equations": [{"lhs": str(e.left), "rhs": formula(point.whole(e.right))} for e in system.equations],
        "error": formula(point.whole(system.error)),
        **{key: None if e is None else formula(e) for key, e in optional.items()},
        "transforms": student and transform_record(student.transforms, student.floor),
        "notes": [*record.notes, theory_of(record.inputs).source],
    } | ({"steps": steps_json(system)} if has_steps else {})
