"""An activation on arrays, for simulations. It shares no integral with the theory that they test."""

import numpy as np

from ...numerics.arithmetic import Array, float64
from ...numerics.lambdify import compiled
from ...symbolic.lock import exclusive
from ...symbolic.symbols import x
from .sigma import Sigma

TERMS = 40  # of Mehler's series, at most
BLOCK = 32  # rows of a kernel matrix that stay in the cache together
_NODES = (np.arange(-2000, 2000) + 0.5) / 200
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def apply(sigma: Sigma, values: Array) -> Array:
    """σ of each entry."""
    with float64() as ar:
        return exclusive(compiled)((x,), (sigma.f,))(ar, values)[0] + np.zeros_like(values)


def expansion(sigma: Sigma, variances: Array) -> tuple[Array, Array]:
    """The Hermite coefficients hₙ of σ, and E σ², interpolated to each variance."""
    basis = [np.ones_like(_NODES), _NODES]
    for n in range(1, TERMS - 1):
        basis.append((_NODES * basis[n] - np.sqrt(n) * basis[n - 1]) / np.sqrt(n + 1))
    grid = np.linspace(variances.min(), variances.max(), 100)
    values = apply(sigma, np.sqrt(grid)[:, None] * _NODES)
    table = np.column_stack([(values * _WEIGHTS) @ np.array(basis).T, values**2 @ _WEIGHTS])
    columns = np.array([np.interp(variances, grid, column) for column in table.T])
    return columns[:-1], columns[-1]


def kernel(sigma: Sigma, covariance: Array, variances: Array) -> tuple[Array, Array, Array]:
    """E[σ(gᵢ) σ(gⱼ)] for Gaussians g; its diagonal; and each E σ(gᵢ).

    By Mehler's formula it is Σₙ hₙ(rᵢ)hₙ(rⱼ)tᵢⱼⁿ, where t is their correlation. `covariance` may hold only
    the first columns, and as many are returned.
    """
    coefficients, powers = expansion(sigma, variances)
    shares, scale = (coefficients**2).max(axis=1) / powers.max(), variances**-0.5
    result, count = np.zeros_like(covariance), covariance.shape[1]
    for first in range(0, len(covariance), BLOCK):
        rows = slice(first, first + BLOCK)
        correlation, block = covariance[rows] * np.outer(scale[rows], scale[:count]), result[rows]
        np.fill_diagonal(correlation[:, rows], 0)
        sizes = shares * abs(correlation).max() ** np.arange(TERMS)
        for h in coefficients[: 1 + np.flatnonzero(sizes > 1e-7).max(initial=1)][::-1]:
            block *= correlation
            block += np.outer(h[rows], h[:count])
    result[:count] = (result[:count] + result[:count].T) / 2  # blocks may stop at different terms
    np.fill_diagonal(result, powers[:count])
    return result, powers, coefficients[0]
