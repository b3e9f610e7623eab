"""A problem's equations as they are shown: the solver's own, with the model's exact constants put in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from ..engine.solving.model import Model
from ..engine.solving.regimes import Regimes
from ..engine.statement import Named, Remark
from ..engine.system import Chain, Step, System
from ..engine.traits import Derivable, Traits
from ..models.networks.student import Student
from ..models.spectra.transforms import Transforms
from ..symbolic.aliases import Inputs
from ..symbolic.displays import Abstract
from ..symbolic.functions import A, B, Phi, phi
from ..symbolic.integrals import Mean
from ..symbolic.symbols import (
    FLOOR,
    GAIN,
    ROUNDING,
    b_0,
    error,
    is_reserved,
    lam,
    s,
    train_error,
    train_loss,
    typed_name,
    u,
    xi,
    z,
)
from ..theories.bayes import quadratic_error
from ..theories.catalogue import further_errors
from ..theories.parts.methods import Method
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
    legend: Sequence[Remark]


@dataclass(frozen=True)
class StepsRecord:
    """The potential as it was differentiated, remarks on its functions, and the way to each equation."""

    potential: tuple[sp.Expr, sp.Expr]
    glossary: Sequence[Remark]
    chains: tuple[Chain, ...]
    where: Sides  # the abbreviations that the chains use


@dataclass(frozen=True)
class LearnerRecord:
    """The learner as it is printed. `loss` is None for Bayes, and `penalty` is None at the best λ."""

    has_labels: bool
    loss: sp.Expr | None
    has_intercept: bool
    penalty: sp.Expr | None
    layers: tuple[tuple[sp.Expr, sp.Expr], ...]  # the student's activations and widths
    channel: sp.Expr | None  # unless it is the sign or the identity
    flip: sp.Expr


@dataclass(frozen=True)
class FixedPointRecord:
    """A theory's formulas, for one model or with the model left symbolic."""

    stationarity: Stationarity
    limits: list[Stationarity]  # the further cases at λ = 0
    potential: sp.Expr  # this and the next two have their abbreviations written out
    equations: Sides
    error: sp.Expr
    xi: sp.Expr | None  # in terms of the proximal point, if there is just one
    closed_error: sp.Expr | None
    best_lambda: sp.Expr | None
    closed_forms: Sides  # the closed error and the best λ as they are printed
    log_det: sp.Expr | None  # Λ(s), for this spectrum
    steps: StepsRecord


@dataclass(frozen=True)
class EquationsRecord:
    """All that is printed of a problem's equations. With a symbolic model, `model` and `target` are None."""

    inputs: Inputs
    digits: int
    fixed_point: FixedPointRecord
    learner: LearnerRecord
    model: Model | None = None
    target: TargetRecord | None = None
    definitions: Definitions | None = None
    by_name: Definitions | None = None  # the definitions as they are printed
    is_determined: bool = True  # False where moments only bound the spectrum
    notes: tuple[str, ...] = ()


def fixed_point(
    theory: Derivable,
    regimes: Regimes | None = None,
    penalty: sp.Expr | None = None,
    is_determined: bool = True,
) -> FixedPointRecord:
    """The theory's formulas for the model of `regimes`, at λ = `penalty` if that is given."""
    system, model = theory.system(Traits()), regimes.model if regimes else None
    constants = model.constants if model else {}
    # Zeros stay symbols: they may stand under a fraction bar.
    values = {k: v for k, v in constants.items() if v != 0 and k != b_0 and sp.count_ops(v) < SHORT}
    values |= {lam: penalty} if penalty else {}
    # In print only a fraction or the user's symbol takes the place of a name.
    atoms = {k: v for k, v in values.items() if v.is_Rational or (v.is_Symbol and not is_reserved(v.name))}
    atoms = {k: v for k, v in atoms.items() if k != lam}
    forms, root, log_det = {}, None, None
    if model and is_determined:
        log_det = model.student.transforms.log_det + model.student.floor / s
        log_det = sp.Integral(A(0, z) / z, (z, s, sp.oo)) if log_det.has(sp.nan) else log_det
        if not model.student.layers and _is_short(own := model.student.transforms):
            forms, root = {A: own.a + model.student.floor / s, B: own.b}, quadratic_error(system, own.a)

    def specialised(e: sp.Expr, known: Named = atoms) -> sp.Expr:
        def own(term: sp.Expr) -> sp.Expr:
            put = term.xreplace({node: forms[node.func].diff(s, node.args[0]) for node in term.atoms(A, B)})
            return sp.factor(put) if put != term else term

        return (sp.Add(*map(own, sp.Add.make_args(e))) if forms else e).xreplace(known)

    def whole(e: sp.Expr) -> sp.Expr:
        e = specialised(system.written_out(e), values)
        for name, formula in reversed(list(system.definitions.items())):
            e = e.xreplace({name: system.written_out(formula)})
        return specialised(e.xreplace({ROUNDING: sp.S.Zero}), values)

    assert system.potential is not None
    charts = {mean.chart for e in system.equations for mean in e.right.atoms(Mean)} - {None}
    limits = regimes.printed_limits(penalty) if regimes else ()
    best = regimes.best if regimes and penalty is None else None
    closed = []
    if root is not None and model:
        twice = (2 * root.args[0] * root.args[1]).xreplace(atoms | model.traits.nothing)
        closed.append((error, sp.Mul(sp.S.Half, twice, evaluate=False)))
    if best is not None and model and system.penalty:
        kernel = {FLOOR: model.student.floor, GAIN: model.student.gain}
        closed.append((lam, sp.S(system.penalty.best()).xreplace(atoms | kernel) if best != 0 else best))
    return FixedPointRecord(
        _stationarity(system, specialised),
        [_stationarity(limit, specialised) for limit in limits],
        whole(system.potential.right),
        [(e.left, whole(e.right)) for e in system.equations],
        whole(system.observables[error]),
        charts.pop() if len(charts) == 1 else None,
        None if root is None else root.xreplace(constants),
        best,
        closed,
        log_det,
        steps_record(system),
    )


def steps_record(system: System) -> StepsRecord:
    """The System's own steps, with each mean over ξ as in its printed equations."""
    assert system.potential and system.statement and system.statement.potential
    names = _chart_names(sp.Tuple(system.potential.right))

    calls = sp.Tuple(system.statement.potential.right).atoms(Abstract, Phi)
    fields = [
        [f.args[0] for f in sp.ordered(calls) if isinstance(f, kind) and f.args[0].has(xi)]
        for kind in (Abstract, Phi)
    ]
    short = {
        e: sp.Symbol(f"{stem}_{i}" if own[1:] else stem)
        for stem, own in zip(("omega", "t"), fields, strict=True)
        for i, e in enumerate(own, 1)
    }

    def abbreviated(f: sp.Expr) -> sp.Expr:
        sign = 1 if f.args[0] in short or not isinstance(f, phi) else -1  # φ drops the sign of its argument
        return f.func(short.get(sign * f.args[0], f.args[0]), *f.args[1:])

    def shown(e: sp.Expr) -> sp.Expr:
        return _without_charts(e, names).replace(lambda f: isinstance(f, Abstract | Phi | phi), abbreviated)

    chains = (
        Chain(v, tuple(Step(rule, shown(e)) for rule, e in steps), last._replace(right=shown(last.right)))
        for v, steps, last in system.chains
    )
    where = [(name, e) for e, name in short.items()]
    name, potential, _ = system.statement.potential
    return StepsRecord((name, shown(potential)), system.statement.glossary, tuple(chains), where)


def learner_record(method: Method, penalty: sp.Expr | None, student: Student | None = None) -> LearnerRecord:
    """The learner, for print. A penalty that the user calls lambda is our own λ."""
    layers = tuple((layer.sigma.f, layer.gamma) for layer in student.layers) if student else ()
    loss = method.loss.derivative(0) if method.loss else None
    is_own = penalty is not None and penalty.is_Symbol and typed_name(penalty) == lam.name
    channel = method.channel.formula if method.has_own_channel else None
    return LearnerRecord(
        method.has_labels,
        loss,
        method.has_intercept,
        lam if is_own else penalty,
        layers,
        channel,
        method.channel.flip,
    )


def _is_short(transforms: Transforms) -> bool:
    return not transforms.unknowns and not transforms.system.tables and sp.count_ops(transforms.a) < SHORT


def _stationarity(system: System, specialised: Callable[[sp.Expr], sp.Expr]) -> Stationarity:
    assert system.potential and system.statement
    further = (each.symbol for each in further_errors().values())
    errors = [
        (k, e)
        for k in (error, *further, train_loss, train_error)
        if (e := system.observables.get(k)) is not None
    ]
    lefts, rights = zip(system.potential[:2], *(e[:2] for e in system.equations), *errors, strict=True)
    names = _chart_names(sp.Tuple(*rights))
    general, charts = _without_charts(sp.Tuple(*rights), names), {v: c.subs(u, v) for c, v in names.items()}
    potential, *lines = zip(lefts, map(specialised, general), strict=True)
    where = [(name, specialised(e)) for name, e in system.needed(rights).items()]
    where += [(xi, chart) for chart in charts.values()]
    count = len(system.equations)
    return Stationarity(
        potential,
        where,
        lines[:count],
        lines[count:],
        list(charts),
        general,
        system.note,
        system.statement.legend,
    )


def _chart_names(formulas: sp.Tuple) -> dict[sp.Expr, sp.Symbol]:
    """A name for the proximal point of each chart."""
    charts = list(dict.fromkeys(m.chart for m in sp.ordered(formulas.atoms(Mean)) if m.chart is not None))
    return {chart: sp.Symbol(f"u_{i}") if charts[1:] else u for i, chart in enumerate(charts, 1)}


def _without_charts(formulas: sp.Basic, names: dict[sp.Expr, sp.Symbol]) -> sp.Basic:
    """The formulas with every mean over a range of ξ."""
    plain = {
        mean: Mean(
            mean.args[0].subs(u, names[mean.chart]),
            *(mean.chart.subs(u, at) if not at.is_infinite else at for at in mean.ends),
        )
        for mean in formulas.atoms(Mean)
        if mean.chart is not None
    }
    return formulas.xreplace(plain)
