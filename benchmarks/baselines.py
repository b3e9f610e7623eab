"""What a user would write without drn-symbolic: the theory's formulas in plain mpmath, SciPy and sympy."""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp
from scipy import integrate, optimize, special

LINE = [-mp.inf, 0, mp.inf]
SIGMAS = {"tanh(2*x)": lambda x: mp.tanh(2 * x), "silu": lambda x: x / (1 + mp.exp(-x))}


def kappas(name: str, digits: int) -> list[Any]:
    """κ₀, κ₁ and κ_* at r = 1."""
    sigma = SIGMAS[name]
    with mp.workdps(digits):
        first = mp.quad(lambda x: sigma(x) * mp.npdf(x), LINE)
        slope = mp.quad(lambda x: x * sigma(x) * mp.npdf(x), LINE)
        power = mp.quad(lambda x: sigma(x) ** 2 * mp.npdf(x), LINE)
        return [first, slope, mp.sqrt(power - first**2 - slope**2)]


def bayes(rho: str, eps: str, alpha: int, digits: int) -> Any:
    """The Bayes error in classification, with m = Kq as the unknown."""
    with mp.workdps(digits):
        signal, total = mp.mpf(rho), mp.mpf(rho) + mp.mpf(eps)

        def gap(m: Any) -> Any:
            a = mp.sqrt(m / (total - m))
            j = 2 * mp.quad(lambda x: mp.npdf(x) * mp.npdf(a * x) ** 2 / mp.ncdf(a * x), LINE)
            m_hat = alpha * j / (total - m)
            return m - signal**2 * m_hat / (1 + signal * m_hat)

        return mp.acos(mp.sqrt(mp.findroot(gap, signal / 2) / total)) / mp.pi


def spin_glass(beta: int, field: str, digits: int) -> Any:
    """The overlap q = E tanh²(β(√q ξ + h)) of the Sherrington–Kirkpatrick model."""
    with mp.workdps(digits):

        def gap(q: Any) -> Any:
            return q - mp.quad(
                lambda x: mp.tanh(beta * (mp.sqrt(q) * x + mp.mpf(field))) ** 2 * mp.npdf(x), LINE
            )

        return mp.findroot(gap, 0.5)


def logistic(rho: str, eps: str, alpha: int, lam: str, start: Sequence[float], digits: int) -> Any:
    """The error of logistic regression, from a float64 (q, m, V), integrating over the proximal point."""
    with mp.workdps(digits):
        signal, total, penalty = mp.mpf(rho), mp.mpf(rho) + mp.mpf(eps), mp.mpf(lam)

        def gaps(q: Any, m: Any, v: Any) -> list[Any]:
            a = m / mp.sqrt(q * total - m * m)

            def mean(g: Callable[[Any, Any], Any]) -> Any:
                def integrand(u: Any) -> Any:
                    f = 1 / (1 + mp.exp(u))
                    xi = (u - v * f) / mp.sqrt(q)
                    return g(a * xi, f) * mp.npdf(xi) * (1 + v * f * (1 - f)) / mp.sqrt(q)

                return 2 * alpha * mp.quad(integrand, LINE)

            v_hat = mean(lambda t, f: mp.ncdf(t) * f * (1 - f) / (1 + v * f * (1 - f)))
            m_hat = mean(lambda t, f: mp.npdf(t) * f) / mp.sqrt(total - m * m / q)
            q_hat = mean(lambda t, f: mp.ncdf(t) * f * f)
            new_v = 1 / (penalty + v_hat)
            return [q - (signal * m_hat**2 + q_hat) * new_v**2, m - signal * m_hat * new_v, v - new_v]

        q, m, _ = mp.findroot(gaps, tuple(start))
        return mp.acos(m / mp.sqrt(total * q)) / mp.pi


def hinge(rho: str, eps: str, alpha: int, lam: str, start: Sequence[float], digits: int) -> Any:
    """The same for the hinge, whose proximal point is explicit between its two kinks."""
    with mp.workdps(digits):
        signal, total, penalty = mp.mpf(rho), mp.mpf(rho) + mp.mpf(eps), mp.mpf(lam)

        def gaps(q: Any, m: Any, v: Any) -> list[Any]:
            a, ends = m / mp.sqrt(q * total - m * m), [-mp.inf, (1 - v) / mp.sqrt(q), 1 / mp.sqrt(q)]

            def mean(g: Callable[[Any, Any], Any], edges: Sequence[Any] = ends) -> Any:
                return (
                    2
                    * alpha
                    * mp.quad(lambda xi: g(a * xi, min(1, (1 - mp.sqrt(q) * xi) / v)) * mp.npdf(xi), edges)
                )

            new_v = 1 / (penalty + mean(lambda t, f: mp.ncdf(t), ends[1:]) / v)
            m_hat = mean(lambda t, f: mp.npdf(t) * f) / mp.sqrt(total - m * m / q)
            q_hat = mean(lambda t, f: mp.ncdf(t) * f * f)
            return [q - (signal * m_hat**2 + q_hat) * new_v**2, m - signal * m_hat * new_v, v - new_v]

        q, m, _ = mp.findroot(gaps, tuple(start))
        return mp.acos(m / mp.sqrt(total * q)) / mp.pi


def _normal(x: float) -> float:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def _mean(g: Callable[[float], float], tolerance: float) -> float:
    return integrate.quad(lambda x: _normal(x) * g(x), -10, 10, epsabs=tolerance, epsrel=tolerance)[0]


def bayes_error(rho: float, eps: float, alpha: float) -> float:
    """Damped iteration, to 1e-12."""
    total, m, change = rho + eps, rho / 2, 1.0
    while abs(change) > 1e-12:
        a = np.sqrt(m / (total - m))
        j = 2 * _mean(lambda x, a=a: _normal(a * x) ** 2 / special.ndtr(a * x), 1e-12)
        m_hat = alpha * j / (total - m)
        change = rho**2 * m_hat / (1 + rho * m_hat) - m
        m += change / 2
    return np.arccos(np.sqrt(m / total)) / np.pi


def _logistic_step(state: Any, rho: float, total: float, alpha: float, lam: float) -> Any:
    q, m, v = state
    a = m / np.sqrt(q * total - m * m)

    def f(xi: float) -> float:
        omega = np.sqrt(q) * xi
        return special.expit(
            -optimize.brentq(lambda u: u - v * special.expit(-u) - omega, omega - 1, omega + v + 1)
        )

    def curvature(xi: float) -> float:
        slope = (p := f(xi)) * (1 - p)
        return special.ndtr(a * xi) * slope / (1 + v * slope)

    v_hat = 2 * alpha * _mean(curvature, 1e-10)
    m_hat = 2 * alpha * _mean(lambda xi: _normal(a * xi) * f(xi), 1e-10) / np.sqrt(total - m * m / q)
    q_hat = 2 * alpha * _mean(lambda xi: special.ndtr(a * xi) * f(xi) ** 2, 1e-10)
    new_v = 1 / (lam + v_hat)
    return np.array([(rho * m_hat**2 + q_hat) * new_v**2, rho * m_hat * new_v, new_v])


def logistic_state(rho: float, eps: float, alpha: float, lam: float) -> Any:
    """(q, m, V) by damped iteration, to 1e-10."""
    state, change = np.array([1.0, 0.2, 1.0]), np.ones(3)
    while abs(change).max() > 1e-10:
        change = _logistic_step(state, rho, rho + eps, alpha, lam) - state
        state += change / 2
    return state


def logistic_error(rho: float, eps: float, alpha: float, lam: float) -> float:
    q, m, _ = logistic_state(rho, eps, alpha, lam)
    return np.arccos(m / np.sqrt(q * (rho + eps))) / np.pi


def closed_forms(sigma: sp.Expr, x: sp.Symbol, r: sp.Symbol) -> list[sp.Expr]:
    """E σ, E xσ and E σ² by `sympy.integrate`."""
    density = sp.exp(-(x**2) / (2 * r)) / sp.sqrt(2 * sp.pi * r)
    f = sigma.rewrite(sp.Piecewise) if sigma.has(sp.Max, sp.Min, sp.Abs, sp.sign, sp.Heaviside) else sigma
    return [sp.integrate(sp.piecewise_fold(g * density), (x, -sp.oo, sp.oo)) for g in (f, x * f, f**2)]
