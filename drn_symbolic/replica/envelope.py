"""The Moreau envelope M_V(ω) = min_u [(u − ω)²/2V + ℓ(u)] of an abstract loss, and its derivatives."""

import sympy as sp

from ..notation.symbols import u


class Loss(sp.Function):
    """Loss(n, u) is the n-th derivative of ℓ."""

    is_real = True

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        return Loss(self.args[0] + 1, self.args[1])


class Proximal(sp.Function):
    """Proximal(ω, V) is the minimiser u, which solves u + Vℓ′(u) = ω."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        slope = 1 / (1 + self.args[1] * Loss(2, self))
        return slope if argindex == 1 else -Loss(1, self) * slope


class Envelope(sp.Function):
    """Envelope(ω, V) is the minimum."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        slope = Loss(1, Proximal(*self.args))
        return slope if argindex == 1 else -(slope**2) / 2


def concrete(e: sp.Expr, loss: sp.Expr) -> sp.Expr:
    """`e` for this loss, in terms of the minimiser u."""
    e = e.replace(Envelope, lambda omega, v: (u - omega) ** 2 / (2 * v) + loss)
    return e.replace(Proximal, lambda *_: u).replace(Loss, lambda n, _: loss.diff(u, n))
