"""What a learner sees, in print: A and B of the spectrum or of a student, and their constants."""

from collections.abc import Collection

import sympy as sp

from ..results.equations import EquationsRecord
from ..symbolic.displays import Integrated
from ..symbolic.document import Block, Formula, Formulas, Heading, Paragraph, formulas_in, goes_on, sentence
from ..symbolic.functions import A, B, LogDet, Transform
from ..symbolic.letters import mu, nu
from ..symbolic.symbols import kappa1, s
from ..theories.catalogue import theory_of
from .definitions import constant_lines, transform_blocks
from .layers import kappa_blocks

_MEANINGS = {A: nu / (nu + s), B: nu**2 / (nu + s), LogDet: sp.log(1 + nu / s)}
_FAMILIES = {
    "student_kappa": (
        "A bar marks a coefficient of the student's layer with that index, at the variance of its fields."
    ),
    "input_kappa": "A check marks a coefficient of the random layer that makes the inputs.",
    "student_gain": (
        "The student's tangent kernel has a term that is linear in the correlation of two inputs, and a "
        "rest at equal inputs. They take the place of the squares of its coefficients."
    ),
    "student_signal": (
        "The signal is the slope of the student's kernel in the correlation of two inputs, and its Z is "
        "the rest of that kernel at equal inputs."
    ),
    "taylor_a": (
        "The student's kernel has a Taylor coefficient of each degree in the correlation of two inputs."
    ),
    "taylor_Theta": (
        "The tangent kernel has a Taylor coefficient of each degree in the correlation of two inputs."
    ),
}


def transform_integral(kind: type[Transform]) -> sp.Expr:
    """A, B or Λ as an integral over μ."""
    return Integrated(_MEANINGS[kind], nu, mu)


def with_constants(
    record: EquationsRecord, section: list[Block], known: Collection[sp.Basic], digits: int
) -> list[Block]:
    """A section, with the values of the scope's names that it holds and that are not `known` already."""
    lines = constant_lines(formulas_in(section).free_symbols - {*known}, record.by_name or [], digits)
    if not (lines := [line for line in lines if line.left not in known]):
        return section
    names = " ".join(line.left.name for line in lines)
    legend = " ".join(words for family, words in _FAMILIES.items() if family in names)
    needs_kappas = kappa1 not in known and any("kappa" in e.left.name and e.right is None for e in lines)
    heading, *body = section
    first = next(i for i, block in enumerate(body) if formulas_in([block]).has(*(e.left for e in lines)))
    end = next((i for i in range(first + 1, len(body)) if not goes_on(body[i])), len(body))
    before = [*(kappa_blocks() if needs_kappas else []), *([Paragraph(legend)] if legend else [])]
    return [heading, *before, *body[:end], Paragraph("with"), Formulas(lines), *body[end:]]


def feature_blocks(record: EquationsRecord, used: sp.Tuple) -> list[Block]:
    """The section on A, B and Λ. It is empty if the formulas that are `used` later do not hold them."""
    kinds = [kind for kind in _MEANINGS if used.has(kind)]
    if not kinds:
        return []
    model, point = record.model, record.fixed_point
    if model is None or not point.is_determined:
        bounds = "" if point.is_determined else "The given moments only bound them, and so bound the error."
        return [
            Heading("Spectrum"),
            sentence("The spectrum {mu} enters through the functions"),
            Formulas([Formula(kind(0, s), transform_integral(kind)) for kind in kinds]),
            *([Paragraph(bounds)] if bounds else []),
        ]
    student, own = model.student, theory_of(record.inputs).feature_words(model)
    is_plain = not (student.layers or own.subject)
    meanings = {kind: transform_integral(kind) for kind in _MEANINGS} if is_plain else {}
    meanings = {} if record.target and record.target.is_isotropic else meanings
    subject = own.subject or ("The spectrum enters" if is_plain else "The student's features enter")
    more = [Formula(LogDet(0, s), point.log_det, None, meanings.get(LogDet))] if LogDet in kinds else []
    return [
        Heading("Spectrum" if is_plain else "Features"),
        Paragraph(f"{subject} through the functions"),
        *transform_blocks(student.transforms, student.floor, meanings, more),
        *own.blocks,
    ]
