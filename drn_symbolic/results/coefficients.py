"""The coefficients of one activation."""

from dataclasses import dataclass

import sympy as sp

from ..engine.proofs.claims import Enclosure, prove_values
from ..errors import InputError
from ..models.activations.definitions import KAPPAS, Kappas, define_kappas
from ..models.activations.sigma import Sigma
from ..numerics.certify import bits_for
from ..numerics.scope import Scope
from ..symbolic.aliases import Mpf
from ..symbolic.displays import Within
from ..symbolic.gaussian.rules import Rewrite
from ..symbolic.integrals import is_closed
from ..symbolic.symbols import E_sigma2, gain, indexed, kappa0, kappa1, kappa_star, r, x


@dataclass(frozen=True)
class Coefficient:
    """A formula in r, its exact value at the variance, and its digits (None while a symbol is free)."""

    formula: sp.Expr
    exact: sp.Expr | None
    value: Mpf
    error_estimate: Mpf
    enclosure: Enclosure | None = None


@dataclass(frozen=True)
class CoefficientsRecord:
    """κ₀, κ₁, κ_*, the hₙ and last the gain of the activation `f`, whose second moment is `power`."""

    f: sp.Expr
    variance: sp.Expr | None
    entries: dict[sp.Symbol, Coefficient]
    power: sp.Expr
    steps: dict[str, list[Rewrite]]
    is_gated: bool = False  # whether `f` is the gate of a unit f(x)·x′


def _steps(sigma: Sigma) -> dict[str, list[Rewrite]]:
    """The steps of E σ, E xσ and E σ². A lemma is listed only where it is first needed."""
    integrands = {"the mean": sigma.f, "the linear part": x * sigma.f, "the second moment": sigma.f**2}
    quoted: set[Rewrite] = set()
    found = {}
    for (title, f), result in zip(integrands.items(), sigma.results, strict=True):
        steps = [step for step in result.steps() if not (step.is_lemma and step in quoted)]
        left = Within(f, r, -sp.oo, sp.oo)
        found[title] = steps or [Rewrite(f"no closed form found ({result.obstacle})", left, result.formula)]
        quoted.update(steps)
    return found


def _gain(variance: sp.Expr, power: sp.Expr) -> sp.Expr:
    """√(r/E σ²), the factor on σ that keeps a layer's variance (He et al., 2015)."""
    if not (is_closed(power) and power.is_number):  # sympy is slow over the root of a quotient
        return sp.sqrt(variance) / sp.sqrt(power)
    power = min(power, sp.expand_mul(power), key=sp.count_ops)
    return sp.oo if power == 0 else sp.sqrt(variance / power)


def coefficients_record(
    sigma: Sigma, at: sp.Expr | None, count: int, digits: int, *,
    center: bool, normalize: bool, steps: bool, prove: bool,
) -> CoefficientsRecord:  # fmt: skip
    """The κ and `count` Hermite coefficients, with values if there is a variance `at`."""
    if sigma.is_gated and count:
        raise InputError(
            "--hermite is for a function of one field. Ask for the Hermite coefficients of the gate."
        )
    scope = Scope()
    first, slope, power = sigma.kappas
    rest = sigma.kappa_star.xreplace({kappa0: first, kappa1: slope, E_sigma2: power})
    formulas = {kappa0: first, kappa1: slope, kappa_star: rest} | {
        indexed("h", n): sigma.hermite(n) for n in range(count)
    }
    named: dict[sp.Symbol, sp.Expr] = {}
    if at is not None:
        hermite = {indexed("h", n): sigma.hermite_by_recurrence(n) for n in range(count)}
        names = [
            *define_kappas(scope, sigma, at, sp.Symbol),
            *(scope.define_all(hermite, {r: at}) if count else ()),
        ]
        named = dict(zip(formulas, names, strict=True))

    def adjusted(values: dict[sp.Symbol, sp.Expr], variance: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
        values = {k: sp.S.Zero if center and k in (kappa0, indexed("h", 0)) else e for k, e in values.items()}
        if not normalize or not values:
            return values
        size = values[kappa0] ** 2 + variance * values[kappa1] ** 2 + values[kappa_star] ** 2
        if size == 0:
            raise InputError("The activation is identically 0, so --normalize cannot scale it.")
        return {k: e / sp.sqrt(norm if variance is r else size) for k, e in values.items()}

    norm = power - first**2 if center else power
    formulas, named = adjusted(formulas, r), adjusted(named, at)
    shown = sp.S.One if normalize else norm
    formulas[gain] = _gain(r, shown)
    if at is not None:
        size = Kappas(*(named[k] for k in KAPPAS)).power(at)
        named[gain] = _gain(at, sp.S.One if normalize else size)
    reals = dict(zip(named, scope.known(list(named.values()), bits_for(digits)), strict=True))
    enclosures = {}
    if prove:
        if at is None:
            raise InputError("A proof is of numbers, so it needs a variance.")
        scope.require_values(named.values())
        finite = {k: real and real.value for k, real in reals.items() if named[k] != sp.oo}
        proof = prove_values(scope, [named[k] for k in finite], list(finite.values()), digits)
        enclosures = dict(zip(finite, proof.enclosures, strict=True))
    entries = {
        k: Coefficient(
            f,
            None if at is None else named[k] if named[k].is_number else f.xreplace({r: at}),
            (v := reals.get(k)) and v.value,
            v and v.error,
            enclosures.get(k),
        )
        for k, f in formulas.items()
    }
    return CoefficientsRecord(sigma.f, at, entries, shown, _steps(sigma) if steps else {}, sigma.is_gated)
