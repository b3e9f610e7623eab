"""A problem's equations in print. They are the solver's own, with the model's exact constants put in."""

import functools
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..networks.target import Target
from ..notation.functions import A, B, LogDet, Mean, Phi, Sigmoid, Transform
from ..notation.printing import formula
from ..notation.symbols import T, error, lam, s, u, xi, z
from ..replica.reduction import quadratic_error
from ..replica.stationarity import FixedPoint
from ..solving.model import Model
from .description import describe
from .document import CONJECTURE, Block, Formula, Formulas, Heading, Paragraph
from .model import Definitions, general_blocks, target_blocks
from .result import Result
from .spectrum import definition_lines, definition_records, transform_blocks, transform_record

_MU = sp.Function("mu")(z)
_MEANINGS = {A: z / (z + s), B: z**2 / (z + s), LogDet: sp.log(1 + z / s)}


@dataclass(frozen=True, repr=False, eq=False)
class PrintedEquations(Result):
    """`_model` and `_target` are None when the model is left symbolic."""

    inputs: dict[str, Any]
    digits: int
    _fixed: FixedPoint
    _model: Model | None = None
    _target: Target | None = None
    _definitions: Definitions | None = None
    _penalty: sp.Expr | None = None  # λ, if it is given
    _best: sp.Expr | None = None  # the best λ, if it has a closed form
    _margin: FixedPoint | None = None  # what holds at λ → 0⁺ on separable data
    _is_determined: bool = True

    def _specialised(self, e: sp.Expr) -> sp.Expr:
        if self._model is None:
            return e
        # Zeros stay symbols: they may stand under a fraction bar.
        values = {
            name: value
            for name, value in self._model.constants.items()
            if value != 0 and sp.count_ops(value) < 4
        }
        values |= {lam: self._penalty} if self._penalty else {}
        if e.has(A, B) and self._is_simple:
            student = self._model.student
            forms = {A: student.transforms.a + student.floor / s, B: student.transforms.b}
            e = e.xreplace({node: forms[node.func].diff(s, node.args[0]) for node in e.atoms(A, B)})
            e = e if e.has(LogDet) or e.is_Add else sp.factor(e)
        return e.xreplace(values)

    @functools.cached_property
    def _is_simple(self) -> bool:
        if self._model is None or not self._is_determined or self._model.student.layers:
            return False
        transforms = self._model.student.transforms
        return not transforms.unknowns and not transforms.system.tables and sp.count_ops(transforms.a) <= 3

    def _whole(self, e: sp.Expr) -> sp.Expr:
        """`e` specialised, with its abbreviations written out."""
        return self._specialised(self._specialised(e).xreplace(self._fixed.where))

    def _equations(self, fixed: FixedPoint) -> list[Block]:
        lines = [Formula(name, self._specialised(rhs)) for name, rhs in fixed.equations]
        return [Formulas(lines)]

    def _potential(self, fixed: FixedPoint) -> list[Block]:
        where = [Formula(name, self._specialised(e)) for name, e in fixed.where.items()]
        where += [Formula(xi, fixed.xi_of_u)] if fixed.xi_of_u is not None else []
        where += [Formula(LogDet(0, s), _integral(LogDet))] if fixed.formula.has(LogDet) else []
        blocks: list[Block] = [
            Formulas([Formula(fixed.potential.name, self._specialised(fixed.formula))]),
            Paragraph("where"),
            Formulas(where),
        ]
        words: list[Any] = []
        if fixed.formula.has(Mean):
            words += ["The expectation is over a standard normal ", xi]
            words += [
                "; Φ and φ are its distribution function and density. " if fixed.formula.has(Phi) else ". "
            ]
        if fixed.xi_of_u is not None:
            words += [
                "The equation for ",
                xi,
                " defines the proximal point ",
                u,
                ", and ",
                Sigmoid(u),
                " = ",
                Sigmoid(u).plain(),
                ".",
            ]
        return blocks + ([Paragraph(*words)] if words else [])

    def _features(self) -> list[Block]:
        if self._model is None or not self._is_determined:
            bounds = " The given moments only bound them, and so bound the error." * (not self._is_determined)
            lines = [Formula(kind(0, s), _integral(kind)) for kind in (A, B)]
            return [
                Heading("Spectrum"),
                Paragraph(f"The spectrum μ of the inputs enters through two functions.{bounds}"),
                Formulas(lines),
            ]
        student = self._model.student
        named = [d for d in self._definitions or [] if d[0].name.startswith(("student", "input", "taylor"))]
        what = "The student's features enter" if student.layers else "The spectrum μ of the inputs enters"
        blocks: list[Block] = [
            Heading("Features" if student.layers else "Spectrum"),
            Paragraph(f"{what} through two functions:"),
        ]
        blocks += transform_blocks(student.transforms, student.floor)
        if (degree := self.inputs["degree"] or 1) > 1:
            blocks.append(
                Paragraph(
                    "Beyond the proportional regime (an extension of the paper), the Taylor coefficients "
                    f"of degree {degree} of the two kernels, and their tails, take the place of the "
                    "constants above."
                )
            )
            named += [(sp.Symbol("taylor_T"), self._model.constants[T], None)]
        if named:
            blocks += [Paragraph("The constants are"), Formulas(definition_lines(named, self.digits))]
        return blocks

    def _model_blocks(self) -> list[Block]:
        target = (
            target_blocks(self._target, self._definitions or [], self.digits)
            if self._target
            else general_blocks()
        )
        return target + self._features()

    @functools.cached_property
    def _closed_error(self) -> sp.Expr | None:
        if self._model is None or not self._is_simple:
            return None
        root = quadratic_error(self._fixed, self._model.student.transforms.a)
        return None if root is None else root.xreplace(self._model.constants)

    def _learner_blocks(self, title: str = "Fixed-point equations") -> list[Block]:
        blocks: list[Block] = [
            Heading(title),
            Paragraph("The order parameters are the stationary point of the potential"),
        ]
        blocks += [
            *self._potential(self._fixed),
            Paragraph("Setting its derivatives to zero gives"),
            *self._equations(self._fixed),
        ]
        blocks += [
            Paragraph("The test error is"),
            Formulas([Formula(error, self._specialised(self._fixed.potential.error))]),
        ]
        if self._closed_error is not None:
            blocks += [
                Paragraph("For this spectrum the equations are a quadratic, whose root is"),
                Formulas([Formula(error, self._closed_error)]),
            ]
        if self._best is not None:
            blocks += [Paragraph("At every α it is least at"), Formulas([Formula(lam, self._best)])]
        if self._margin is not None:
            blocks += [
                Paragraph("As λ → 0⁺ on separable data, the learner becomes the max-margin classifier, with")
            ]
            blocks += [
                *self._potential(self._margin),
                Paragraph("Its equations are"),
                *self._equations(self._margin),
            ]
        return blocks

    def _blocks(self) -> list[Block]:
        task, method = self.inputs["task"].capitalize(), self.inputs["method"].replace("bayes", "Bayes")
        opening = describe(self.inputs) if self._model else Paragraph(f"{task} ({method}), for any model.")
        return [opening, *self._model_blocks(), *self._learner_blocks(), Paragraph(CONJECTURE)]

    def _record(self) -> dict[str, Any]:
        student, fixed = self._model and self._model.student, self._fixed
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            "definitions": definition_records(self._definitions or [], self.digits),
            "potential": formula(self._whole(fixed.formula)),
            "equations": [
                {"lhs": name.name, "rhs": formula(self._whole(rhs))} for name, rhs in fixed.equations
            ],
            "error": formula(self._whole(fixed.potential.error)),
            "error_closed_form": None if self._closed_error is None else formula(self._closed_error),
            "best_lambda": None if self._best is None else formula(self._best),
            "xi": None if fixed.xi_of_u is None else formula(fixed.xi_of_u),
            "transforms": transform_record(student.transforms, student.floor)
            if student and self._is_determined
            else None,
            "notes": [CONJECTURE],
        }


def _integral(kind: type[Transform]) -> sp.Expr:
    return sp.Integral(_MEANINGS[kind] * _MU, (z, 0, sp.oo))
