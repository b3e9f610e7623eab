"""A System as a paper shows it: the solver's own formulas, shortened. It serves every theory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from ..engine.statement import Equation, Named, Remark
from ..engine.system import Chain, Step, System
from ..symbolic.gaussian.shortening import Fields, chart_names, without_charts
from ..symbolic.symbols import u, xi

Sides = list[tuple[sp.Expr, sp.Expr]]


@dataclass(frozen=True)
class Shown:
    """The formulas of a System, ready for print."""

    potential: tuple[sp.Expr, sp.Expr] | None
    equations: Sides
    observables: Sides
    where: Named  # the named formulas; a document prints each when it is first used
    proximal_points: Mapping[sp.Symbol, tuple[sp.Expr, sp.Expr]]  # each with the equation that it solves
    chains: tuple[Chain, ...]
    legend: Sequence[Remark]
    glossary: Sequence[Remark]
    note: str

    @property
    def formulas(self) -> sp.Tuple:
        """All but the steps."""
        sides = [*([self.potential] if self.potential else []), *self.equations, *self.observables]
        sides += [equation[:2] for _, equations in self.legend for equation in equations]
        return sp.Tuple(*sides, *self.where.values())


def _without_repeats(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(step for i, step in enumerate(steps) if not i or step.slope != steps[i - 1].slope)


def shown(
    system: System,
    observables: Named,
    where: Named,
    short: Callable[[sp.Expr], sp.Expr],
    names_fields: bool = True,
    is_written_out: bool = False,
) -> Shown:
    """The System with `short` applied to each formula, and if it `names_fields` with t and ω for those.

    The potential is the stated one, with its abstract functions, unless it `is_written_out`.
    """
    statement = system.statement
    assert statement is not None
    potential = system.potential if is_written_out else statement.potential
    rights = (*([potential.right] if potential else []), *(e.right for e in system.equations))
    formulas = sp.Tuple(*map(short, (*rights, *observables.values())))
    charts = chart_names(formulas)
    fields = Fields(without_charts(formulas, charts) if names_fields else sp.Tuple())

    def printed(e: sp.Expr) -> sp.Expr:
        e = short(e)
        return fields(without_charts(e, chart_names(e) | charts))

    def sides(equation: Equation) -> Equation:
        return Equation(short(equation.left), printed(equation.right))

    def remarks(given: Sequence[Remark]) -> list[Remark]:
        return [(words, tuple(map(sides, equations))) for words, equations in given]

    def solved_by(point: sp.Symbol, chart: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """ω = u + Vℓ′(u), if the argument of the envelope has that name."""
        name = next((name for name in fields.formulas if name.name == "omega"), xi)
        return name, sp.expand_mul(fields.formulas.get(name, xi).xreplace({xi: chart.subs(u, point)}))

    chains = (
        Chain(short(v), _without_repeats([Step(rule, printed(e)) for rule, e in steps]), sides(last))
        for v, steps, last in system.chains
    )
    return Shown(
        potential and sides(potential)[:2],
        [sides(equation)[:2] for equation in system.equations],
        [(name, printed(e)) for name, e in observables.items()],
        {name: short(e) for name, e in fields.formulas.items()} | dict(where),
        {point: solved_by(point, chart) for chart, point in charts.items()},
        tuple(chains),
        () if is_written_out else remarks(statement.legend),
        remarks(statement.glossary),
        system.note,
    )
