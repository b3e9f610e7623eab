"""Empirical risk minimisation: G = ½(qV̂ − q̂V) − m m̂ + (ρm̂²B + q̂A)/2V̂ − α E M_V(y, ω), for any convex loss."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy as sp

from ...symbolic.functions import A, B, Phi
from ...symbolic.integrals import Mean
from ...symbolic.symbols import T, V, V_hat, alpha, b_0, c_0, lam, m, m_hat, q, q_hat, rho, s, w, xi

from ...symbolic.symbols import error, intercept, train_error, train_loss
from ...engine.stationarity import derived
from ...engine.statement import Equation, Unknown, Statement
from ...engine.stein import gathered, stein
from ...engine.system import System
from .channels import flipped
from .envelope import GLOSSARY, LEGEND, Envelope, Fitted, Proximal, concrete, envelope_rule
from .losses import Loss

ORDER, CONJUGATES = (q, m, V), (q_hat, m_hat, V_hat)
PRIOR = (q * V_hat - q_hat * V) / 2 - m * m_hat + (rho * m_hat**2 * B(0, s) + q_hat * A(0, s)) / (2 * V_hat)


@dataclass(frozen=True)
class Risk:
    """A loss, with a constant b in the target or none, and with an unpenalised intercept c or none."""

    loss: Loss
    has_offset: bool = False
    has_intercept: bool = True
    flip: sp.Expr = sp.S.Zero  # the probability that a label is flipped

    @property
    def c(self) -> sp.Expr:
        """The intercept, which symmetry makes 0 unless the offset or the loss breaks it."""
        is_lopsided = self.has_offset if self.loss.of_margin else not self.loss.is_even
        return c_0 if self.has_intercept and is_lopsided else sp.S.Zero

    @property
    def gap(self) -> sp.Expr:
        """w: what the overlaps leave of the target's variance, times q in classification."""
        return q * T - m**2 if self.loss.of_margin else T + q - 2 * m

    @property
    def prior_error(self) -> sp.Expr:
        """The error in classification with no weights. An intercept takes the sign of the offset."""
        return flipped(Phi(-abs(b_0) / sp.sqrt(T)), self.flip) if self.c != 0 else sp.S.Half

    def mean(self, f: Callable[[sp.Expr, sp.Expr], sp.Expr], below: sp.Expr = sp.oo) -> sp.Expr:
        """E[f(ω, V); ω < below] over a new sample, whose residual or margin is ω."""
        if not self.loss.of_margin:
            return Mean(f(self.c + sp.sqrt(w) * xi, V))
        b = b_0 if self.has_offset else 0
        return sp.Add(*(
            Mean(
                flipped(Phi((y * b * sp.sqrt(q) + m * xi) / sp.sqrt(w)), self.flip)
                * f(y * self.c + sp.sqrt(q) * xi, V),
                high=(below - y * self.c) / sp.sqrt(q),
            )
            for y in (1, -1)
        ))  # fmt: skip

    def expected(self, f: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> sp.Expr:
        """`mean` with the loss put in. For a quadratic loss it has a closed form."""
        e = concrete(self.mean(f), self.loss)
        if not self.loss.is_quadratic:
            return e
        scale, rest = sp.factor_terms(e).as_independent(Mean, as_Add=False)
        closed = sp.expand(stein(rest)).xreplace({w: self.gap})
        # The share of the rarer label keeps its digits; that of the other is 1 to a float.
        closed = closed.xreplace({Phi(b_0 / sp.sqrt(T)): 1 - Phi(-b_0 / sp.sqrt(T))})
        return scale.xreplace({w: self.gap}) * sp.expand(closed)


def _errors(risk: Risk) -> dict[sp.Symbol, sp.Expr]:
    if not risk.loss.of_margin:
        return {error: risk.gap + risk.c**2, train_error: risk.expected(lambda *at: Proximal(*at) ** 2)}
    wrong = (
        risk.mean(lambda *_: 1, sp.S.Zero)
        if risk.has_offset
        else flipped(sp.acos(m / sp.sqrt(T * q)) / sp.pi, risk.flip)
    )
    (start, _, _), *_ = risk.loss.pieces
    is_barred = start.is_finite  # no margin lies below it
    misfit = sp.S.Zero if is_barred else risk.mean(lambda *_: 1, V * risk.loss.slope_above(sp.S.Zero))
    return {error: wrong, train_error: misfit}


@functools.lru_cache(maxsize=64)
def general(risk: Risk, penalty: sp.Expr = lam) -> System:
    """The System as it is printed, for any model."""
    loss, is_closed = risk.loss, risk.loss.is_quadratic
    potential = PRIOR - alpha * (risk.expected if is_closed else risk.mean)(Envelope)
    unknowns = [Unknown(q), Unknown(m, -sp.oo), Unknown(V), *(Unknown(v, start=alpha) for v in CONJUGATES)]
    errors = _errors(risk)
    observables = {error: errors[error], **{v: v for v in ORDER + CONJUGATES}}
    observables |= {train_loss: gathered(risk.expected(Fitted), sp.factor), train_error: errors[train_error]}
    statement = Statement(
        Equation(sp.Symbol("G"), potential),
        unknowns + ([Unknown(c_0, -sp.oo, start=sp.S.Zero)] if risk.c != 0 else []),
        definitions={s: penalty / V_hat} | ({} if is_closed else {w: risk.gap}),
        observables=observables | ({intercept: risk.c} if risk.has_intercept else {}),
        box={m: (-sp.sqrt(q * T), sp.sqrt(q * T))},
        rules=[("putting in the loss and its proximal point", lambda e: concrete(e, loss))],
        early_rules=[("the envelope rule", envelope_rule)],
        identities={T: (w + m**2) / q} if loss.of_margin and not is_closed else {},
        legend=() if is_closed else [LEGEND],
        glossary=() if is_closed else [GLOSSARY],
    )
    # A quadratic loss has w written out in its potential, but its errors still use the name.
    return replace(derived(statement), definitions={**statement.definitions, w: risk.gap})
