"""α → ∞ at a fixed λ: the learner minimises the expected loss, and finds all that it can see."""

from dataclasses import replace

import sympy as sp

from ...symbolic.functions import Phi
from ...symbolic.symbols import (
    ZERO,
    ONE,
    B_AT_0,
    ROUNDING,
    T,
    b_0,
    c_0,
    eps_r,
    error,
    intercept,
    m,
    m_1,
    q,
    rho,
    w,
)
from ...engine.stationarity import derived
from ...engine.statement import Equation, Unknown, Statement
from ...engine.system import System
from .channels import flipped
from .envelope import Fitted, unfitted
from .risk import Risk, general
from ...engine.traits import Traits


def population(risk: Risk, traits: Traits) -> System:
    """The features explain a variance ρB(0⁺) of the target. Only an intercept still depends on the loss."""
    seen = rho * (m_1 if traits.is_lossless else B_AT_0)
    unseen = (
        T if traits.is_blind else sp.S((eps_r if traits.is_lossless else T - seen).xreplace(traits.nothing))
    )
    nothing: dict[sp.Symbol, sp.Expr | None] = dict.fromkeys(general(risk).observables)
    free = Unknown(c_0, -sp.oo, start=ZERO)
    if (
        unseen == 0
        and risk.loss.of_margin
        and risk.c != 0
        and (risk.loss.least[1].is_finite or risk.flip != 0)
    ):
        unseen = ROUNDING**2 * T  # no separation is sought here, and the weight of a label is a step
    if not risk.loss.of_margin:
        unknowns, definitions, wrong = [free], {w: unseen}, w + risk.c**2
    else:
        unknowns, wrong = [Unknown(q), free], general(risk).error
        definitions = {m: sp.sqrt(seen * q), w: unseen * q}
    if risk.c != 0 and unseen != 0 and not (traits.is_blind and risk.loss.of_margin):
        expected = unfitted(risk.mean(Fitted), risk.loss).xreplace(definitions)
        system = derived(Statement(Equation(sp.Symbol("G"), expected), unknowns))
        observables = nothing | {error: wrong, intercept: c_0}
        return replace(system, definitions=definitions, observables=observables, potential=None)
    if not risk.loss.of_margin:
        wrong = unseen + (sp.Add(*risk.loss.least) / 2) ** 2
    elif traits.is_blind:
        wrong = risk.prior_error
    elif unseen == 0:
        bias = sp.S.Half - Phi(-abs(b_0) / sp.sqrt(T)) if risk.has_offset and risk.c == 0 else ZERO
        wrong = flipped(bias, risk.flip)
    elif not risk.has_offset:
        wrong = flipped(sp.atan(sp.sqrt(unseen / seen)) / sp.pi, risk.flip)
    shown = System(definitions={q: ONE, **definitions}, observables=nothing | {error: wrong})
    return replace(shown, definitions=shown.needed([wrong]))
