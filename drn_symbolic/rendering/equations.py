"""A problem's equations in print. They are the solver's own, with the model's exact constants put in."""

import functools
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..networks.target import Target
from ..notation.functions import A, B, LogDet, Mean, Phi, Sigmoid, Transform
from ..notation.printing import formula
from ..notation.symbols import T, b_0, c_0, error, lam, offset, s, train_error, train_loss, u, xi, z
from ..solving.model import Model
from ..solving.regimes import Regimes
from ..systems.system import System
from ..theories.bayes import quadratic_error
from ..theories.theory import Theory, Traits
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
    _theory: Theory
    _model: Model | None = None
    _target: Target | None = None
    _definitions: Definitions | None = None
    _penalty: sp.Expr | None = None  # λ, if it is given
    _best: sp.Expr | None = None  # the best λ, if it has a closed form
    _is_determined: bool = True

    @property
    def _system(self) -> System:
        return self._theory.system(Traits())

    def _specialised(self, e: sp.Expr) -> sp.Expr:
        if self._model is None:
            return e
        # Zeros stay symbols: they may stand under a fraction bar.
        values = {
            name: value
            for name, value in self._model.constants.items()
            if value != 0 and name != b_0 and sp.count_ops(value) < 4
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
        return self._specialised(self._specialised(e).xreplace(self._system.definitions))

    def _stationary(self, system: System) -> list[Block]:
        """The potential and its equations, then the errors."""
        assert system.potential is not None
        reported = {
            name: e
            for name in (error, train_loss, train_error)
            if (e := system.observables.get(name)) is not None
        }
        formulas = [system.potential.right, *(e.right for e in system.equations), *reported.values()]
        shown, charts = _without_charts(sp.Tuple(*formulas))
        potential, *sides = map(self._specialised, shown)
        where = [Formula(name, self._specialised(e)) for name, e in system.needed(formulas).items()]
        where += [Formula(xi, chart) for chart in charts.values()]
        where += [Formula(LogDet(0, s), _integral(LogDet))] if shown.has(LogDet) else []
        lefts = [*(e.left for e in system.equations), *reported]
        lines = [Formula(left, side) for left, side in zip(lefts, sides, strict=True)]
        return [
            Formulas([Formula(system.potential.left, potential)]),
            Paragraph("where"),
            Formulas(where),
            *self._legend(shown, list(charts)),
            Paragraph("Setting its derivatives to zero gives"),
            Formulas(lines[: len(system.equations)]),
            Paragraph(
                "The test error, the training loss and the training error are"
                if len(reported) > 1
                else "The test error is"
            ),
            Formulas(lines[len(system.equations) :]),
        ]

    def _legend(self, formulas: sp.Tuple, points: list[sp.Symbol]) -> list[Block]:
        words: list[Any] = []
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
        if formulas.has(b_0) and self._model and b_0 in self._model.constants:
            words += ["The target's constant is ", b_0, " = ", self._model.constants[b_0], "."]
        elif formulas.has(b_0):
            words += [
                "The errors are averaged over the target's constant ",
                b_0,
                ", normal with mean 0 and variance ",
                offset,
                ".",
            ]
        return [Paragraph(*words)] if words else []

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
        root = quadratic_error(self._system, self._model.student.transforms.a)
        return None if root is None else root.xreplace(self._model.constants)

    def _learner_blocks(self, title: str = "Fixed-point equations") -> list[Block]:
        blocks: list[Block] = [
            Heading(title),
            Paragraph("The order parameters are the stationary point of the potential"),
        ]
        blocks += self._stationary(self._system)
        if self._closed_error is not None:
            blocks += [
                Paragraph("For this spectrum the equations are a quadratic, whose root is"),
                Formulas([Formula(error, self._closed_error)]),
            ]
        if self._best is not None:
            blocks += [Paragraph("At every α it is least at"), Formulas([Formula(lam, self._best)])]
        for limit in Regimes(self._model).printed_limits(self._penalty) if self._model else ():
            blocks += [Paragraph("As λ → 0⁺ there is a second case. ", limit.note, " Its potential is")]
            blocks += self._stationary(limit)
        return blocks

    def _blocks(self) -> list[Block]:
        task, method = (
            self.inputs["task"].capitalize(),
            self.inputs.get("loss") or self.inputs["method"].replace("bayes", "Bayes"),
        )
        opening = describe(self.inputs) if self._model else Paragraph(f"{task} ({method}), for any model.")
        return [opening, *self._model_blocks(), *self._learner_blocks(), Paragraph(CONJECTURE)]

    def _record(self) -> dict[str, Any]:
        student, system = self._model and self._model.student, self._system
        assert system.potential is not None
        charts = {mean.chart for e in system.equations for mean in e.right.atoms(Mean)} - {None}
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            "definitions": definition_records(self._definitions or [], self.digits),
            "potential": formula(self._whole(system.potential.right)),
            "equations": [
                {"lhs": str(left), "rhs": formula(self._whole(right))} for left, right, _ in system.equations
            ],
            "error": formula(self._whole(system.observables[error])),
            "error_closed_form": None if self._closed_error is None else formula(self._closed_error),
            "best_lambda": None if self._best is None else formula(self._best),
            "xi": formula(charts.pop()) if len(charts) == 1 else None,
            "transforms": transform_record(student.transforms, student.floor)
            if student and self._is_determined
            else None,
            "notes": [CONJECTURE],
        }


def _without_charts(formulas: sp.Tuple) -> tuple[sp.Tuple, dict[sp.Symbol, sp.Expr]]:
    """The formulas with a name for each proximal point, and ξ in terms of each."""
    charted = [mean for mean in sp.ordered(formulas.atoms(Mean)) if mean.chart is not None]
    charts = list(dict.fromkeys(mean.chart for mean in charted))
    names = {chart: sp.Symbol(f"u_{i}") if charts[1:] else u for i, chart in enumerate(charts, 1)}
    plain = {
        mean: Mean(
            mean.args[0].subs(u, names[mean.chart]),
            *(mean.chart.subs(u, at) if not at.is_infinite else at for at in mean.ends),
        )
        for mean in charted
    }
    return formulas.xreplace(plain), {name: chart.subs(u, name) for chart, name in names.items()}


def _integral(kind: type[Transform]) -> sp.Expr:
    return sp.Integral(_MEANINGS[kind] * _MU, (z, 0, sp.oo))
