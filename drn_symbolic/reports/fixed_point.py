"""Any theory's potential, the steps from it to its equations, and what is observed at a solution."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from ..engine.stationarity import DIFFERENTIATION, STEIN
from ..engine.system import System
from ..results.shown import Shown, Sides
from ..symbolic.aliases import Json
from ..symbolic.displays import Abstract, Partial
from ..symbolic.document import Block, Formula, Formulas, Paragraph, sentence
from ..symbolic.functions import A, B, LogDet
from ..symbolic.gaussian.shortening import chart_names, without_charts
from ..symbolic.printing import formula
from ..symbolic.symbols import m_1, s, u

PARTS = ("model", "layers", "potential", "equations", "error")


@dataclass(frozen=True)
class Contents:
    """Which parts are printed and whether with the steps; the activation's name; the numbers' digits."""

    parts: Collection[str] = PARTS
    has_steps: bool = False
    name: str | None = None
    digits: int = 6


def _where(clauses: Sequence[tuple[Paragraph, Formulas]]) -> Iterator[Block]:
    """One sentence, "where …, and …", in which each clause may end in a display."""
    words = Paragraph("where")
    for i, (clause, formulas) in enumerate(clauses, 1):
        words += clause
        if formulas.lines:
            yield from (words, formulas)
            words = Paragraph("and")
        else:
            words = Paragraph(*words.parts, ", and" if i < len(clauses) else ".", defines=words.defines)
    if clauses and not clauses[-1][1].lines:
        yield words


class Printer:
    """Prints the displays of one System. Each named formula follows the first display that needs it."""

    def __init__(self, shown: Shown, known: "Printer | None" = None) -> None:
        """A System that is a further case of one already printed is `known`, and defines nothing again."""
        self._shown, self._is_further = shown, known is not None
        self._where = {k: e for k, e in shown.where.items() if not known or known._shown.where.get(k) != e}
        self._legend, self._points = list(shown.legend), dict(shown.proximal_points)

    def display(self, opening: Paragraph, sides: Sides, are_claims: bool = True) -> list[Block]:
        """The opening words, the formulas, and what is needed to read them."""
        blocks: list[Block] = [opening, Formulas([Formula(*pair) for pair in sides], are_claims)]
        used, legend = sp.Tuple(*sides), []
        points = {point: self._points.pop(point) for point in list(self._points) if used.has(point)}
        used = sp.Tuple(used, *points.values())
        needed = self._needed(used)
        if sp.Tuple(used, *needed.values()).has(Abstract) or not are_claims:
            legend, self._legend = self._legend, []
            needed |= self._needed(sp.Tuple(*(e[:2] for _, own in legend for e in own)))
        lines = [Formula(*pair) for pair in needed.items()]
        clauses = [(Paragraph(), Formulas(lines, self._is_further))] if lines else []
        for point, solved in points.items():
            words = "the minimiser {u} solves" if point == u else "a minimiser {u:new} solves"
            clauses.append((sentence(words, u=point), Formulas([Formula(*solved)], are_claims=True)))
        clauses += [
            (words, Formulas([Formula(left, right) for left, right, _ in own])) for words, own in legend
        ]
        return blocks + list(_where(clauses))

    def _needed(self, used: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
        """The named formulas that `used` rests on, and which are not yet printed."""
        needed: dict[sp.Symbol, sp.Expr] = {}
        while new := {name: e for name, e in self._where.items() if used.has(name) and name not in needed}:
            needed, used = needed | new, sp.Tuple(*new.values())
        self._where = {name: e for name, e in self._where.items() if name not in needed}
        return needed

    def steps(self) -> list[Block]:
        """Each derivative of the potential, line by line, and the equation that it gives."""
        shown = self._shown
        assert shown.potential is not None
        name, potential = shown.potential
        blocks: list[Block] = []
        for words, facts in shown.glossary:
            blocks += [words, Formulas([Formula(left, right) for left, right, _ in facts], are_claims=True)]
        if potential.has(LogDet(0, s)) and potential.has(s):
            lines = [Formula(LogDet(1, s), LogDet(0, s).diff(s))]
            lines += [Formula(m_1, B(0, s) + s * A(0, s))] if potential.has(m_1) else []
            blocks += [Paragraph("The definitions of the transforms give"), Formulas(lines, are_claims=True)]
        if any(step.rule == STEIN for chain in shown.chains for step in chain.steps):
            lemma = (
                "Stein's lemma is integration by parts: under a mean, a factor {xi} differentiates the rest."
            )
            blocks.append(sentence(lemma))
        for variable, steps, (left, right, _) in shown.chains:
            for rule, slope in steps:
                lead = "The derivative in {v} is" if rule == DIFFERENTIATION else f"By {rule},"
                blocks += self.display(sentence(lead, v=variable), [(Partial(name, variable), slope)])
            blocks += self.display(Paragraph("This vanishes where"), [(left, right)])
        return blocks

    def stationarity(self, opening: Paragraph, contents: Contents) -> list[Block]:
        """The potential, which follows the words `opening`; the steps; and the equations."""
        shown, blocks, words = self._shown, [], "The equations are"
        if shown.potential and "potential" in contents.parts:
            blocks, words = (
                self.display(opening, [shown.potential], self._is_further),
                "The derivatives of {F} vanish where",
            )
        if shown.potential and contents.has_steps and not self._is_further:
            blocks, words = blocks + self.steps(), "Together, the equations are"
            if not shown.equations[1:]:
                return blocks
        if "equations" in contents.parts:
            blocks += self.display(
                sentence(words, F=shown.potential[0]) if shown.potential else opening, shown.equations
            )
        return blocks


def steps_json(system: System) -> list[dict[str, Json]]:
    """Each derivative of the potential after each rule, for JSON."""
    names = chart_names(system.potential.right) if system.potential else {}
    return [
        {"of": chain.variable.name, "rule": rule, "derivative": formula(without_charts(slope, names))}
        for chain in system.chains
        for rule, slope in chain.steps
    ]
