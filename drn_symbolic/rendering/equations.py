"""A problem's equations in print."""

import sympy as sp

from ..notation.aliases import Json
from ..notation.functions import A, B, LogDet, Mean, Phi, Sigmoid, Transform
from ..notation.printing import formula
from ..notation.symbols import T, b_0, c_0, error, lam, offset, s, u, xi, z
from ..results.equations import EquationsRecord, Sides, Stationarity
from ..solving.model import Model
from .description import describe
from .document import CONJECTURE, Block, Formula, Formulas, Heading, Paragraph, Part
from .model import general_blocks, target_blocks
from .spectrum import definition_lines, definition_records, transform_blocks, transform_record

_MU = sp.Function("mu")(z)
_MEANINGS = {A: z / (z + s), B: z**2 / (z + s), LogDet: sp.log(1 + z / s)}


def _lines(sides: Sides) -> list[Formula]:
    return [Formula(*pair) for pair in sides]


def _stationary(shown: Stationarity, model: Model | None) -> list[Block]:
    """The potential and its equations, then the errors."""
    log_det = [Formula(LogDet(0, s), _integral(LogDet))] if shown.general.has(LogDet) else []
    all_three = "The test error, the training loss and the training error are"
    return [
        Formulas(_lines([shown.potential])),
        Paragraph("where"),
        Formulas(_lines(shown.where) + log_det),
        *_legend(shown.general, shown.proximal_points, model),
        Paragraph("Setting its derivatives to zero gives"),
        Formulas(_lines(shown.equations)),
        Paragraph(all_three if shown.errors[1:] else "The test error is"),
        Formulas(_lines(shown.errors)),
    ]


def _legend(formulas: sp.Tuple, points: list[sp.Symbol], model: Model | None) -> list[Block]:
    words: list[Part] = []
    if formulas.has(Mean):
        words += ["The expectation is over a standard normal ", xi]
        is_cut = not all(mean.is_whole for mean in formulas.atoms(Mean))
        words += [", and leaves out what breaks the condition after a semicolon. " if is_cut else ". "]
    if formulas.has(Phi):
        words += ["Φ and φ are the standard normal distribution function and density. "]
    for point in points:
        words += ["The equation for ", xi, " in ", point, " defines that proximal point. "]
    if formulas.has(Sigmoid):
        words += [Sigmoid(u), " = ", Sigmoid(u).plain(), ". "]
    if formulas.has(c_0):
        words += [c_0, " is the intercept. "]
    if formulas.has(b_0) and model and b_0 in model.constants:
        words += ["The target's constant is ", b_0, " = ", model.constants[b_0], "."]
    elif formulas.has(b_0):
        words += ["The errors are averaged over the target's constant ", b_0]
        words += [", normal with mean 0 and variance ", offset, "."]
    return [Paragraph(*words)] if words else []


def _features(record: EquationsRecord) -> list[Block]:
    if record.model is None or not record.is_determined:
        bounds = "" if record.is_determined else " The given moments only bound them, and so bound the error."
        lines = [Formula(kind(0, s), _integral(kind)) for kind in (A, B)]
        return [
            Heading("Spectrum"),
            Paragraph(f"The spectrum μ of the inputs enters through two functions.{bounds}"),
            Formulas(lines),
        ]
    student = record.model.student
    named = [d for d in record.definitions or [] if d[0].name.startswith(("student", "input", "taylor"))]
    what = "The student's features enter" if student.layers else "The spectrum μ of the inputs enters"
    blocks: list[Block] = [
        Heading("Features" if student.layers else "Spectrum"),
        Paragraph(f"{what} through two functions:"),
    ]
    blocks += transform_blocks(student.transforms, student.floor)
    if (degree := record.inputs["degree"] or 1) > 1:
        blocks.append(
            Paragraph(
                "Beyond the proportional regime (an extension of the paper), the Taylor coefficients "
                f"of degree {degree} of the two kernels, and their tails, take the place of the "
                "constants above."
            )
        )
        named += [(sp.Symbol("taylor_T"), record.model.constants[T], None)]
    if named:
        blocks += [Paragraph("The constants are"), Formulas(definition_lines(named, record.digits))]
    return blocks


def model_blocks(record: EquationsRecord) -> list[Block]:
    """The target and the features."""
    if record.target is None:
        return general_blocks() + _features(record)
    return target_blocks(record.target, record.definitions or [], record.digits) + _features(record)


def learner_blocks(record: EquationsRecord, title: str = "Fixed-point equations") -> list[Block]:
    """The potential and all that follows from it."""
    point, opening = record.fixed_point, "The order parameters are the stationary point of the potential"
    blocks = [Heading(title), Paragraph(opening), *_stationary(point.stationarity, record.model)]
    if point.closed_error is not None:
        blocks += [Paragraph("For this spectrum the equations are a quadratic, whose root is")]
        blocks += [Formulas([Formula(error, point.closed_error)])]
    if point.best_lambda is not None:
        blocks += [Paragraph("At every α it is least at"), Formulas([Formula(lam, point.best_lambda)])]
    for limit in point.limits:
        blocks += [Paragraph("As λ → 0⁺ there is a second case. ", limit.note, " Its potential is")]
        blocks += _stationary(limit, record.model)
    return blocks


def equations_blocks(record: EquationsRecord) -> list[Block]:
    """The whole document."""
    inputs = record.inputs
    task, method = (
        inputs["task"].capitalize(),
        inputs.get("loss") or inputs["method"].replace("bayes", "Bayes"),
    )
    opening = describe(inputs) if record.model else Paragraph(f"{task} ({method}), for any model.")
    remarks = map(Paragraph, (*record.notes, CONJECTURE))
    return [opening, *model_blocks(record), *learner_blocks(record), *remarks]


def equations_json(record: EquationsRecord) -> dict[str, Json]:
    """The same for JSON."""
    point, student = (
        record.fixed_point,
        record.model.student if record.model and record.is_determined else None,
    )
    optional = {"error_closed_form": point.closed_error, "best_lambda": point.best_lambda, "xi": point.xi}
    return {
        "inputs": record.inputs,
        "digits": record.digits,
        "definitions": definition_records(record.definitions or [], record.digits),
        "potential": formula(point.potential),
        "equations": [{"lhs": str(left), "rhs": formula(right)} for left, right in point.equations],
        "error": formula(point.error),
        **{key: None if e is None else formula(e) for key, e in optional.items()},
        "transforms": student and transform_record(student.transforms, student.floor),
        "notes": [*record.notes, CONJECTURE],
    }


def _integral(kind: type[Transform]) -> sp.Expr:
    return sp.Integral(_MEANINGS[kind] * _MU, (z, 0, sp.oo))
