"""A Gaussian-smoothed weight Z, differentiated for any channel or prior; and sums of exponentials."""

from collections.abc import Callable, Sequence

import sympy as sp

from ...symbolic.displays import Abstract
from ...symbolic.functions import Mass, Odds, Phi, Sigmoid, Softplus
from ...symbolic.integrals import Mean
from ...symbolic.symbols import ROUNDING


class Smoothed(Abstract):
    """Smoothed(h, t, n) is the n-th derivative in h of a function that solves a heat equation in t."""

    letter, diffusion = "Z", sp.S.Half

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        h, t, n = self.args
        return self.func(h, t, n + 1) if argindex == 1 else self.diffusion * self.func(h, t, n + 2)

    def plain(self) -> sp.Expr:
        return sp.Function(self.letter + "'" * self.args[2])(self.args[0])


def entropic(z: Smoothed) -> Mean:
    """E Z ln Z."""
    return Mean(z * sp.log(z))


def put_in(
    e: sp.Expr, kind: type[Smoothed], entropy: Callable[[], sp.Expr], fisher: Callable[[], sp.Expr]
) -> sp.Expr:
    """`e` with formulas for E Z ln Z and E Z′²/Z, which are all that Stein's lemma leaves."""

    def formula(mean: Mean) -> sp.Expr:
        z = kind(*next(iter(mean.atoms(kind))).args[:2], 0)
        return {entropic(z): entropy, Mean(z.fdiff() ** 2 / z): fisher}[mean]()

    return e.xreplace({mean: formula(mean) for mean in e.atoms(Mean) if mean.has(kind)})


def with_floored_weights(e: sp.Expr) -> sp.Expr:
    """`e` with a tiny floor on each weight Z in 1/Z and ln Z, since far out Z may underflow to 0."""
    weights = (node.args[0] for node in e.atoms(sp.log, sp.Pow) if isinstance(node, sp.log) or node.exp == -1)
    masses = [z for z in weights if z.has(Phi, Mass) and not z.has(Mean)]
    return e.xreplace({f(z): f(z + ROUNDING**8) for z in masses for f in (sp.log, lambda z: 1 / z)})


def with_absolute_accuracy(e: sp.Expr) -> sp.Expr:
    """`e` with each mean E f of a `log_total` as E[f + 1] − 1: E f may be too tiny for relative accuracy."""
    tiny = (mean for mean in e.atoms(Mean) if mean.is_whole and not mean.args[0].has(Mean))
    return e.xreplace({mean: mean.func(mean.args[0] + 1) - 1 for mean in tiny if mean.has(Softplus, Odds)})


def log_total(logs: Sequence[sp.Expr]) -> sp.Expr:
    """ln(1 + Σ exp(logs))."""
    return Softplus(*logs) if len(logs) == 1 else sp.log(1 + sp.Add(*map(Odds, logs)))


def shares(logs: Sequence[sp.Expr]) -> list[sp.Expr]:
    """exp(logs) over their sum, in forms that cannot overflow into NaN."""
    gaps = [[sp.expand(other - log) for k, other in enumerate(logs) if k != j] for j, log in enumerate(logs)]
    return [Sigmoid(-row[0]) if len(row) == 1 else 1 / (1 + sp.Add(*map(Odds, row))) for row in gaps]
