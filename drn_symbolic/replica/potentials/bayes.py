"""The part of the Bayes potential that both tasks share: F = −½qq̂ + ½∫(q̂Dz − ln(1 + q̂Dz))dμ + αΨ."""

import sympy as sp

from ...notation.functions import A, B, LogDet
from ...notation.symbols import D, K, T, V, alpha, m_1, q, q_hat, s
from ..potential import Potential


def bayes(channel: sp.Expr, error: sp.Expr, recovers: bool = False) -> Potential:
    """The potential with Ψ = `channel`, a function of q and of V = T − Kq."""
    return Potential(
        name=sp.Symbol("F"),
        formula=-q * q_hat / 2 + (q_hat * D * m_1 - LogDet(0, s)) / 2 + alpha * channel,
        order=(q,),
        conjugate=(q_hat,),
        s=1 / (q_hat * D),
        error=error,
        gap=(V, T - K * q),
        identities=((m_1, B(0, s) + A(0, s) / (q_hat * D)),),
        recovers=recovers,
    )
