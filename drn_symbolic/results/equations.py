"""A problem's equations as they are shown: the solver's own, with the model's exact constants put in."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from ..notation.aliases import Inputs
from ..notation.functions import A, B, LogDet, Mean
from ..notation.symbols import b_0, error, lam, s, train_error, train_loss, u, xi
from ..solving.model import Model
from ..solving.regimes import Regimes
from ..spectra.transforms import Transforms
from ..systems.system import System
from ..theories.bayes import quadratic_error
from ..theories.theory import Theory, Traits
from .target import Definitions, TargetRecord

Sides = list[tuple[sp.Expr, sp.Expr]]
SHORT = 4  # operations from which a formula reads better under its name


@dataclass(frozen=True)
class Stationarity:
    """A potential, its equations and the errors, with their abbreviations kept."""

    potential: tuple[sp.Expr, sp.Expr]
    where: Sides
    equations: Sides
    errors: Sides
    proximal_points: list[sp.Symbol]
    general: sp.Tuple  # the formulas before the constants are put in, which say what needs explaining
    note: str


@dataclass(frozen=True)
class FixedPointRecord:
    """What a theory says of one model, or of any."""

    stationarity: Stationarity
    limits: list[Stationarity]  # the further cases at λ = 0
    potential: sp.Expr  # this and the next two have their abbreviations written out
    equations: Sides
    error: sp.Expr
    xi: sp.Expr | None  # in terms of the proximal point, if there is just one
    closed_error: sp.Expr | None
    best_lambda: sp.Expr | None


@dataclass(frozen=True)
class EquationsRecord:
    """`model` and `target` are None when the model is left symbolic."""

    inputs: Inputs
    digits: int
    fixed_point: FixedPointRecord
    model: Model | None = None
    target: TargetRecord | None = None
    definitions: Definitions | None = None
    is_determined: bool = True  # False where moments only bound the spectrum
    notes: tuple[str, ...] = ()


def fixed_point(
    theory: Theory, regimes: Regimes | None = None, penalty: sp.Expr | None = None, is_determined: bool = True
) -> FixedPointRecord:
    """The theory's formulas for the model of `regimes`, at λ = `penalty` if that is given."""
    system, model = theory.system(Traits()), regimes.model if regimes else None
    constants = model.constants if model else {}
    # Zeros stay symbols: they may stand under a fraction bar.
    values = {k: v for k, v in constants.items() if v != 0 and k != b_0 and sp.count_ops(v) < SHORT}
    values |= {lam: penalty} if penalty else {}
    forms, root = {}, None
    if model and is_determined and not model.student.layers and _is_short(own := model.student.transforms):
        forms, root = {A: own.a + model.student.floor / s, B: own.b}, quadratic_error(system, own.a)

    def specialised(e: sp.Expr) -> sp.Expr:
        if forms and e.has(A, B):
            e = e.xreplace({node: forms[node.func].diff(s, node.args[0]) for node in e.atoms(A, B)})
            e = e if e.has(LogDet) or e.is_Add else sp.factor(e)
        return e.xreplace(values)

    def whole(e: sp.Expr) -> sp.Expr:
        return specialised(specialised(e).xreplace(system.definitions))

    assert system.potential is not None
    charts = {mean.chart for e in system.equations for mean in e.right.atoms(Mean)} - {None}
    limits = regimes.printed_limits(penalty) if regimes else ()
    return FixedPointRecord(
        _stationarity(system, specialised),
        [_stationarity(limit, specialised) for limit in limits],
        whole(system.potential.right),
        [(e.left, whole(e.right)) for e in system.equations],
        whole(system.observables[error]),
        charts.pop() if len(charts) == 1 else None,
        None if root is None else root.xreplace(constants),
        regimes.best if regimes and penalty is None else None,
    )


def _is_short(transforms: Transforms) -> bool:
    return not transforms.unknowns and not transforms.system.tables and sp.count_ops(transforms.a) < SHORT


def _stationarity(system: System, specialised: Callable[[sp.Expr], sp.Expr]) -> Stationarity:
    assert system.potential is not None
    errors = [
        (k, e) for k in (error, train_loss, train_error) if (e := system.observables.get(k)) is not None
    ]
    lefts, rights = zip(system.potential[:2], *(e[:2] for e in system.equations), *errors, strict=True)
    general, charts = _without_charts(sp.Tuple(*rights))
    potential, *lines = zip(lefts, map(specialised, general), strict=True)
    where = [(name, specialised(e)) for name, e in system.needed(rights).items()]
    where += [(xi, chart) for chart in charts.values()]
    count = len(system.equations)
    return Stationarity(potential, where, lines[:count], lines[count:], list(charts), general, system.note)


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
