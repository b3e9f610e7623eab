"""The part of the potential of empirical risk minimisation that all losses share."""

from dataclasses import replace

import sympy as sp

from ...notation.functions import A, B, Mean, Phi
from ...notation.symbols import T, V, V_hat, alpha, lam, m, m_hat, q, q_hat, rho, s, w, xi
from ..potential import Potential

MISCLASSIFIED = sp.acos(m / sp.sqrt(T * q)) / sp.pi


def erm(mean_envelope: sp.Expr, error: sp.Expr) -> Potential:
    """G, given E M_V(y, √q ξ)."""
    prior = (rho * m_hat**2 * B(0, s) + q_hat * A(0, s)) / (2 * V_hat)
    return Potential(
        name=sp.Symbol("G"),
        formula=(q * V_hat - q_hat * V) / 2 - m * m_hat + prior - alpha * mean_envelope,
        order=(q, m, V),
        conjugate=(q_hat, m_hat, V_hat),
        s=lam / V_hat,
        error=error,
    )


def sign_labels(envelope: sp.Expr) -> Potential:
    """G for classification, given M_V(1, √q ξ)."""
    potential = erm(2 * Mean(Phi(m * xi / sp.sqrt(w)) * envelope), MISCLASSIFIED)
    return replace(potential, gap=(w, q * T - m**2))
