"""A problem's equations in print."""

from collections.abc import Collection
from dataclasses import dataclass

import sympy as sp

from ..engine.solving.model import Model
from ..results.equations import EquationsRecord, Sides, Stationarity
from ..symbolic.aliases import Json
from ..symbolic.document import NORMAL_LAW, Block, Formula, Formulas, Heading, Paragraph, Part
from ..symbolic.functions import A, B, LogDet, Mass, Phi, Sigmoid, Transform
from ..symbolic.integrals import Crossing, InnerMean, Mean
from ..symbolic.letters import MU, mu, with_distinct_letters
from ..symbolic.printing import formula
from ..symbolic.symbols import T, b_0, c_0, error, eta, lam, offset, s, u, xi, z
from ..theories.builtin import FeatureWords
from ..theories.catalogue import theory_of
from .definitions import definition_lines, definition_records, transform_blocks, transform_record
from .model import general_blocks, layer_blocks
from .statement import learner_statement, target_statement
from .steps import steps_blocks, steps_json

PARTS = ("model", "layers", "potential", "equations", "error")
_MEANINGS = {A: z / (z + s), B: z**2 / (z + s), LogDet: sp.log(1 + z / s)}
_CLOSED = {
    error: "For this spectrum the equations are a quadratic, whose root is",
    lam: "At every α it is least at",
}


_SEVERAL = (
    "There may be several solutions. The Bayes error belongs to the one with the largest potential, and "
    "message passing reaches the stable one with the least overlap."
)


@dataclass(frozen=True)
class Contents:
    """The parts that are printed, whether with the steps, and what the activation is called."""

    parts: Collection[str] = PARTS
    has_steps: bool = False
    name: str | None = None


def _lines(sides: Sides) -> list[Formula]:
    return [Formula(*pair) for pair in sides]


def _stationary(record: EquationsRecord, shown: Stationarity, contents: Contents) -> list[Block]:
    """The potential, its equations and the errors. The abbreviations follow the first that is printed."""
    point, parts = record.fixed_point, contents.parts
    has_steps = contents.has_steps and shown is point.stationarity
    all_three = "The test error, the training loss and the training error are"
    for further in theory_of(record.inputs).further_errors:
        all_three = further.sentence
    displays = {
        "potential": ("The order parameters are the stationary point of the potential", [shown.potential]),
        "equations": (
            "Setting its derivatives to zero gives"
            if "potential" in parts and not has_steps
            else "The fixed-point equations are",
            shown.equations,
        ),
        "error": (all_three if shown.errors[1:] else "The test error is", shown.errors),
    }
    printed = sp.Tuple(*(e for part, (_, sides) in displays.items() if part in parts for _, e in sides))
    used = printed.free_symbols | ({xi} if printed.has(Mean) else set())
    where = _lines(
        [(name, e) for name, e in shown.where if name in used or has_steps or "potential" in parts]
    )
    if printed.has(LogDet) or (has_steps and shown.general.has(LogDet)):
        where.append(Formula(LogDet(0, s), point.log_det or transform_integral(LogDet)))
    legend: list[Block] = [Paragraph("where"), Formulas(where)] if where else []
    for remark, equations in shown.legend:
        legend += [Paragraph(remark), Formulas([Formula(left, right) for left, right, _ in equations])]
    legend += _legend(shown.general if "potential" in parts else printed, shown.proximal_points, record.model)
    blocks: list[Block] = []
    for part, (words, sides) in displays.items():
        if part == "equations" and has_steps:
            blocks += steps_blocks(point.steps)
        if part in parts:
            blocks += [Paragraph(words), Formulas(_lines(sides)), *legend]
            legend = []
    return blocks


def _legend(formulas: sp.Tuple, points: list[sp.Symbol], model: Model | None) -> list[Block]:
    """A sentence on each piece of notation that the formulas use."""
    words: list[Part] = []
    if formulas.has(Mean):
        words += ["The expectation is over a standard normal ", xi]
        is_cut = not all(mean.is_whole for mean in formulas.atoms(Mean))
        words += ["; a condition after a semicolon restricts its range. " if is_cut else ". "]
    if formulas.has(InnerMean):
        words += ["The inner one is over a second standard normal, ", eta, ". "]
    if formulas.has(Crossing):
        words += [
            "A zero is a ",
            xi,
            " at which its argument changes sign. A zero that does not exist equals the previous zero. ",
        ]
    if formulas.has(Phi, Mass):
        words += [NORMAL_LAW]
    for point in points if formulas.has(Mean) else ():
        words += ["The proximal point ", point, " is a function of ", xi, ", defined by the equation above. "]
    if formulas.has(Sigmoid):
        words += ["The sigmoid is ", sp.Eq(Sigmoid(u), Sigmoid(u).plain(), evaluate=False), ". "]
    if formulas.has(c_0):
        words += [c_0, " is the intercept. "]
    if formulas.has(b_0) and model and b_0 in model.constants:
        words += ["The target's constant is ", b_0, " = ", model.constants[b_0], "."]
    elif formulas.has(b_0):
        words += ["The errors are averaged over the target's constant ", b_0]
        words += [", normal with mean 0 and variance ", offset, "."]
    return [Paragraph(*words)] if words else []


def _features(record: EquationsRecord, own: FeatureWords) -> list[Block]:
    if record.model is None or not record.is_determined:
        bounds = "" if record.is_determined else " The given moments only bound them, and so bound the error."
        lines = [Formula(kind(0, s), transform_integral(kind)) for kind in (A, B)]
        return [
            Heading("Spectrum"),
            Paragraph("The spectrum ", mu, f" of the inputs enters through two functions.{bounds}"),
            Formulas(lines),
        ]
    student = record.model.student
    named = [d for d in record.definitions or [] if d[0].name.startswith(("student", "input", "taylor"))]
    what = "The student's features enter" if student.layers else "The spectrum of the inputs enters"
    blocks: list[Block] = [
        Heading("Features" if student.layers else "Spectrum"),
        Paragraph(f"{own.subject or what} through two functions:"),
    ]
    blocks += transform_blocks(student.transforms, student.floor)
    blocks += own.blocks
    if own.redefines_constants:
        named += [(sp.Symbol("taylor_T"), record.model.constants[T], None)]
    if named:
        blocks += [Paragraph("The constants are"), Formulas(definition_lines(named, record.digits))]
    return blocks


def model_blocks(record: EquationsRecord) -> list[Block]:
    """The layers, the shallow equivalent and the features."""
    if record.target is None or record.model is None:
        return general_blocks() + _features(record, FeatureWords())
    theory = theory_of(record.inputs)
    layers = layer_blocks(record.target, record.by_name or [], record.digits, theory.has_shallow_equivalent)
    features = theory.feature_blocks(record.model)
    return layers if features is None else layers + _features(record, features)


def learner_blocks(record: EquationsRecord, contents: Contents) -> list[Block]:
    """The potential and all that follows from it."""
    point = record.fixed_point
    blocks = _stationary(record, point.stationarity, contents)
    for left, right in point.closed_forms if "error" in contents.parts else ():
        blocks += [Paragraph(_CLOSED[left]), Formulas([Formula(left, right)])]
    if record.model and (branching := record.model.system.branching) and not branching.is_unique and blocks:
        blocks.append(Paragraph(_SEVERAL))
    for limit in point.limits if blocks else ():
        blocks += [
            Paragraph("As λ → 0⁺ there is a second case. ", limit.note),
            *_stationary(record, limit, contents),
        ]
    return blocks


def equations_blocks(record: EquationsRecord, contents: Contents) -> list[Block]:
    """The document of a problem's equations. If only one part is printed, its heading is left out."""
    blocks: list[Block] = []
    if "model" in contents.parts:
        blocks += [
            Heading("Model"),
            *(target_statement(record.target, record.inputs, record.learner) if record.target else []),
        ]
        blocks += [
            *learner_statement(record),
            *map(Paragraph, (*record.notes, theory_of(record.inputs).source)),
        ]
    blocks += model_blocks(record) if "layers" in contents.parts else []
    if own := learner_blocks(record, contents):
        blocks += [Heading("Fixed-point equations"), *own]
    is_single = sum(isinstance(block, Heading) for block in blocks) == 1
    return with_distinct_letters(blocks[1:] if is_single else blocks, contents.name)


def equations_json(record: EquationsRecord, has_steps: bool) -> dict[str, Json]:
    """The definitions, the potential, the equations and the error, for JSON."""
    point, student = (
        record.fixed_point,
        record.model.student if record.model and record.is_determined else None,
    )
    optional = {"error_closed_form": point.closed_error, "best_lambda": point.best_lambda, "xi": point.xi}
    return {
        "definitions": definition_records(record.definitions or [], record.digits),
        "potential": formula(point.potential),
        "equations": [{"lhs": str(left), "rhs": formula(right)} for left, right in point.equations],
        "error": formula(point.error),
        **{key: None if e is None else formula(e) for key, e in optional.items()},
        "transforms": student and transform_record(student.transforms, student.floor),
        "notes": [*record.notes, theory_of(record.inputs).source],
    } | ({"steps": steps_json(point.steps)} if has_steps else {})


def transform_integral(kind: type[Transform]) -> sp.Expr:
    """A, B or Λ as an integral over μ."""
    return sp.Integral(_MEANINGS[kind] * MU(z), (z, 0, sp.oo))
