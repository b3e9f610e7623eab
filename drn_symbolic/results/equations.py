"""A problem's equations as they are shown: the solver's own, with the model's exact constants put in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from ..engine.solving.model import Model
from ..engine.solving.regimes import Regimes
from ..engine.statement import Named
from ..engine.system import System
from ..engine.traits import Derivable, Traits
from ..models.networks.student import Student
from ..models.spectra.transforms import Transforms
from ..numerics.certify import height
from ..symbolic.aliases import Inputs, Mpf
from ..symbolic.functions import A, B, LogDet, Transform
from ..symbolic.gaussian.shortening import summed_over_labels, with_short_odds
from ..symbolic.integrals import Mean
from ..symbolic.letters import nu
from ..symbolic.lock import lazy
from ..symbolic.symbols import (
    FLOOR,
    GAIN,
    ROUNDING,
    D,
    K,
    T,
    b_0,
    c_0,
    eps_r,
    error,
    is_reserved,
    lam,
    rho,
    s,
    tau,
    train_error,
    train_loss,
    typed_name,
)
from ..theories.bayes import quadratic_error
from ..theories.catalogue import further_errors
from ..theories.parts.methods import Method
from .shown import Shown, Sides, shown
from .target import Definitions, TargetRecord

SHORT = 4  # operations from which a formula reads better under its name
INTERCEPT = sp.Symbol("v_0", real=True)  # what print calls c₀, since the c_l are the layers' covariances


@dataclass(frozen=True)
class LearnerRecord:
    """The learner as it is printed. `loss` is None for Bayes, and `penalty` is None at the best λ."""

    has_labels: bool
    loss: sp.Expr | None
    has_intercept: bool
    penalty: sp.Expr | None
    student: Student | None
    channel: sp.Expr | None  # unless it is the sign or the identity
    flip: sp.Expr


@dataclass(frozen=True)
class FixedPoint:
    """A theory's formulas for one `model`, or for any model; at λ = `penalty` if that is given."""

    theory: Derivable
    model: Model | None = None
    penalty: sp.Expr | None = None
    is_determined: bool = True  # False where moments only bound the spectrum
    is_deep: bool = True  # whether ρ, ε_r and T come from layers, and so keep their names in print

    @property
    def system(self) -> System:
        return self.theory.system(Traits())

    @lazy
    def _values(self) -> dict[sp.Symbol, sp.Expr]:
        """The constants that are short. Zeros stay symbols: they may stand under a fraction bar."""
        constants = self.model.constants if self.model else {}
        values = {k: v for k, v in constants.items() if v != 0 and k != b_0 and sp.count_ops(v) < SHORT}
        return values | ({lam: self.penalty} if self.penalty else {})

    @lazy
    def printed_constants(self) -> dict[sp.Symbol, sp.Expr]:
        """What takes the place of a constant in print: a fraction, a user's symbol, or ρ for K = ρ/1."""
        named = {lam, tau, *((rho, eps_r, T, K) if self.is_deep else ())}
        atoms = {
            name: value
            for name, value in self._values.items()
            if (
                (value.is_Rational and not height([value], 13))
                or (value.is_Symbol and not is_reserved(value.name))
            )
            and (name not in named or (value == 1 and name not in (lam, tau)))
        }
        return ({K: rho} if atoms.get(D) == 1 else {}) | atoms | {c_0: INTERCEPT}

    @lazy
    def short_transforms(self) -> dict[type[Transform], sp.Expr]:
        """A, B and Λ, if they are so short that the equations have them written out."""
        if not (self.model and self.is_determined) or self.model.student.layers:
            return {}
        own = self.model.student.transforms
        return {A: own.a, B: own.b, LogDet: own.log_det} if _is_short(own) else {}

    def _with_transforms(self, e: sp.Expr, kinds: tuple[type[Transform], ...], at: sp.Expr = s) -> sp.Expr:
        """`e` with these of the short transforms written out, at s = `at`."""

        def own(term: sp.Expr) -> sp.Expr:
            forms = {f: self.short_transforms[f.func].diff(s, f.args[0]) for f in term.atoms(*kinds)}
            return sp.factor(term.xreplace(forms).xreplace({s: at})) if forms else term.xreplace({s: at})

        return sp.Add(*map(own, sp.Add.make_args(e))) if self.short_transforms else e

    def whole(self, e: sp.Expr) -> sp.Expr:
        """`e` with its abstract functions and its named formulas written out, for JSON and for sympy."""
        system = self.system
        e = self._with_transforms(system.written_out(e), (A, B)).xreplace(self._values)
        for name, formula in reversed(list(system.definitions.items())):
            e = e.xreplace({name: system.written_out(formula)})
        return self._with_transforms(e.xreplace({ROUNDING: sp.S.Zero}), (A, B)).xreplace(self._values)

    def _shown(self, system: System, is_limit: bool = False) -> Shown:
        where = {name: e.xreplace(self.printed_constants) for name, e in system.definitions.items()}
        known = self.printed_constants | {name: e for name, e in where.items() if e.is_Symbol}

        def short(e: sp.Expr) -> sp.Expr:
            e = self._with_transforms(e, (A, B, LogDet), system.definitions.get(s, s))
            return with_short_odds(summed_over_labels(e, (b_0, c_0))).xreplace(known)

        wanted = (error, *(each.symbol for each in further_errors().values()), train_loss, train_error)
        errors = {name: e for name in wanted if (e := system.observables.get(name)) is not None}
        return shown(system, errors, where, short, is_written_out=is_limit)

    @lazy
    def shown(self) -> list[Shown]:
        """The System as it is printed, followed by the further cases at λ = 0."""
        limits = Regimes(self.model).printed_limits(self.penalty) if self.model else ()
        return [self._shown(self.system), *(self._shown(limit, is_limit=True) for limit in limits)]

    @property
    def xi(self) -> sp.Expr | None:
        """ξ in terms of the proximal point, if there is just one."""
        charts = {mean.chart for e in self.system.equations for mean in e.right.atoms(Mean)} - {None}
        return charts.pop() if len(charts) == 1 else None

    @lazy
    def _root(self) -> sp.Expr | None:
        return quadratic_error(self.system, self.short_transforms[A]) if self.short_transforms else None

    @property
    def closed_error(self) -> sp.Expr | None:
        """The error in closed form, where the equations are a quadratic."""
        return None if self._root is None or not self.model else self._root.xreplace(self.model.constants)

    @property
    def best_lambda(self) -> sp.Expr | None:
        """The best λ, if it is asked for and has a closed form."""
        return Regimes(self.model).best if self.model and self.penalty is None else None

    @property
    def closed_forms(self) -> Sides:
        """The closed error and the best λ as they are printed."""
        model, penalty, forms = self.model, self.system.penalty, []
        if self._root is not None and model:
            known: Named = self.printed_constants | model.traits.nothing
            twice = (2 * self._root.args[0] * self._root.args[1]).xreplace(known)
            forms.append((error, sp.Mul(sp.S.Half, twice, evaluate=False)))
        if self.best_lambda is not None and model and penalty:
            known = self.printed_constants | {FLOOR: model.student.floor, GAIN: model.student.gain}
            forms.append((lam, sp.S(penalty.best()).xreplace(known) if self.best_lambda else sp.S.Zero))
        return forms

    @property
    def log_det(self) -> sp.Expr | None:
        """Λ(s), for this spectrum."""
        if not (self.model and self.is_determined):
            return None
        log_det = self.model.student.transforms.log_det + self.model.student.floor / s
        return sp.Integral(A(0, nu) / nu, (nu, s, sp.oo)) if log_det.has(sp.nan) else log_det


@dataclass(frozen=True)
class EquationsRecord:
    """All that is printed of a problem's equations. With a symbolic model, `model` and `target` are None."""

    inputs: Inputs
    digits: int
    fixed_point: FixedPoint
    learner: LearnerRecord
    model: Model | None = None
    target: TargetRecord | None = None
    definitions: Definitions | None = None
    by_name: Definitions | None = None  # the definitions, with their formulas in earlier names
    parameters: Mapping[sp.Symbol, str | None] | None = None  # the user's symbols, and their values if any
    notes: tuple[str, ...] = ()
    constants: Sequence[tuple[sp.Symbol, sp.Expr, Mpf]] = ()  # ρ, ε_r and T as the System has them


def learner_record(method: Method, penalty: sp.Expr | None, student: Student | None = None) -> LearnerRecord:
    """The learner, for print. A penalty that the user calls lambda is our own λ."""
    loss = method.loss.derivative(0) if method.loss else None
    is_own = penalty is not None and penalty.is_Symbol and typed_name(penalty) == lam.name
    channel = method.channel.formula if method.has_own_channel else None
    return LearnerRecord(
        method.has_labels,
        loss,
        method.has_intercept,
        lam if is_own else penalty,
        student if student and student.layers else None,
        channel,
        method.channel.flip,
    )


def _is_short(transforms: Transforms) -> bool:
    return not transforms.unknowns and not transforms.system.tables and sp.count_ops(transforms.a) < SHORT
