"""Ridge: one root s(α − A(s)) = λ gives everything, and the limits at the least λ are taken symbolically."""

import functools
from typing import Any

import sympy as sp

from ..notation.symbols import T, alpha, eps_r, m_1, rho, s
from ..numerics.arithmetic import Array
from ..numerics.lambdify import compiled
from ..numerics.roots import Root, newton, start
from ..replica.reduction import A0, A1, B0, B1, FLOOR, TRANSFORMS, eliminated
from ..replica.stationarity import FixedPoint
from .model import Columns, Setting

_penalty = sp.Symbol("_penalty", positive=True)


def _limit(e: sp.Expr, values: dict[sp.Symbol, sp.Expr], endless_floor: bool) -> sp.Expr:
    if endless_floor and e.has(FLOOR):
        above, below = (sp.Poly(part, FLOOR) for part in sp.fraction(sp.cancel(e.xreplace(values))))
        excess, lead = above.degree() - below.degree(), above.LC() / below.LC()
        if excess > 0:
            # The coefficients of the floor's powers are positive, up to their signs.
            return sp.oo * (-1) ** excess
        return sp.factor(lead) if excess == 0 else sp.S.Zero
    e = e.xreplace(values)
    return sp.oo if e.has(sp.zoo) else e if e.has(sp.acos) else sp.factor(e)


@functools.lru_cache(maxsize=64)
def closed_forms(fixed: FixedPoint, zeros: frozenset[sp.Symbol], regime: str = "") -> Columns:
    """The solution in terms of the transforms: in general, or at one of the ends of the range of λ."""
    nothing = dict.fromkeys(zeros, sp.S.Zero)
    values = {
        "": {},
        "interpolating": {A0: alpha},
        "ridgeless kernel": {A0: alpha - FLOOR},
        "overdetermined": {A1: sp.S.Zero, B1: sp.S.Zero},
        "exact": {A1: sp.S.Zero, B1: sp.S.Zero, B0: m_1, T: (rho * m_1 + eps_r).xreplace(nothing)},
        "silent": dict.fromkeys(TRANSFORMS, sp.S.Zero),
    }[regime]
    endless = regime in ("overdetermined", "exact") and FLOOR not in zeros
    formulas = {name: e.xreplace(nothing) for name, e in eliminated(fixed).items()}
    if regime:
        formulas = {name: _limit(e, values, endless) for name, e in formulas.items()}
    return Columns((alpha, *TRANSFORMS), {k: None if e.has(sp.nan) else e for k, e in formulas.items()})


class Ridge:
    """Solves for ln s. Its λ is the excess λ + κ_*² over the least one allowed."""

    size = 1

    def __init__(self, fixed: FixedPoint, zeros: frozenset[sp.Symbol], regime: str = "") -> None:
        self._columns = closed_forms(fixed, zeros, regime)
        (lam,) = fixed.potential.s.free_symbols - set(fixed.potential.conjugate)
        excess = (
            sp.expand(s * (lam / fixed.potential.s).xreplace(eliminated(fixed)).subs(FLOOR, 0)) - _penalty
        )
        sides = [
            sp.Add(*(t for t in excess.args if t.could_extract_minus_sign() == side))
            for side in (False, True)
        ]
        self._residual = compiled((s, alpha, _penalty, A0), (sp.log(-sides[0] / sides[1], evaluate=False),))

    def columns(self, at: Setting, alphas: Array, lams: Array, root: Root) -> dict[sp.Symbol, Any]:
        """The error and the order parameters at a root."""
        return self._columns(at, alphas, *at.transforms(at.ar.exp(root.at[:, 0]), slopes=True))

    def polish(self, at: Setting, alphas: Array, lams: Array, guess: Root, steps: int = 400) -> Root:
        """The root near `guess`."""

        def residuals(logs: Array, rows: Array) -> Array:
            scale = at.ar.exp(logs[:, 0])
            a = at.transforms(scale, slopes=False)[0]
            return (self._residual(at.ar, scale, alphas[rows], lams[rows], a)[0] + 0 * scale)[:, None]

        return newton(residuals, guess, at.ar, steps=steps)

    def search(self, at: Setting, alphas: Array, lams: Array) -> Root:
        """The root from nothing. The equation is monotone, and sA ≤ the power bounds s from above."""
        return self.polish(at, alphas, lams, start(at.ar.log((lams + at.power) / alphas)[:, None], at.ar))
