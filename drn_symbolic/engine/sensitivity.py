"""The slope of a System's error in ln λ, as an observable of a larger System.

Along the curve of solutions every residual stays 0. So each unknown's rate of change is one more unknown, and
the derivative of each equation is one more equation. λ counts from the least λ allowed.
"""

import functools
from dataclasses import replace

import numpy as np
import sympy as sp

from ..numerics.arithmetic import Arithmetic, Array
from ..numerics.roots import Root
from ..symbolic.integrals import merged
from ..symbolic.rates import along
from ..symbolic.symbols import A0, A1, A2, A3, B0, B1, B2, B3, EXCESS, ZERO, lam, s
from .statement import Equation, Unknown
from .system import System

SLOPE = sp.Symbol("_error_slope", real=True)
_IN_LOG_S = {A0: A1, B0: B1, A1: A3 - A1, B1: B3 - B1, A2: A3, B2: B3}  # the transforms' slopes in ln s


def _rate(symbol: sp.Symbol) -> sp.Symbol:
    return sp.Symbol(f"_rate_{symbol.name}", real=True)


@functools.lru_cache(maxsize=32)
def with_slope(system: System) -> System:
    """The System with the rates of its unknowns after them, and with the observable `SLOPE`.

    >>> from drn_symbolic.symbolic.symbols import error, q
    >>> root = System((Unknown(q),), equations=(Equation(q**2, lam),), observables={error: 1 / q})
    >>> with_slope(root).equations[1].right, with_slope(root).observables[SLOPE]
    (_excess - 2*_rate_q*q**2, -_rate_q/q)
    """
    # An unknown's rate is that of its coordinate, which is of order 1 whatever its size.
    rates = {v.symbol: _rate(v.symbol) * v.stretch for v in system.unknowns}
    rates |= {lam: EXCESS, EXCESS: EXCESS} | {name: _rate(name) for name in system.definitions}
    rate = along(rates | {name: slope * rates.get(s, 0) / s for name, slope in _IN_LOG_S.items()})
    return replace(
        system,
        unknowns=(*system.unknowns, *(Unknown(_rate(v), -sp.oo, start=ZERO) for v in system.symbols)),
        definitions={
            **system.definitions,
            **{_rate(name): rate(e) for name, e in system.definitions.items()},
        },
        equations=(*system.equations, *(Equation(ZERO, rate(merged(e.residual))) for e in system.equations)),
        observables={**system.observables, SLOPE: rate(system.error)},
    )


def jacobians(slopes: Array, rates: Array) -> Array:
    """Whole Jacobians, from the `slopes` in the first unknowns and the coordinates of any `rates`.

    The rates obey J·rate = −∂F/∂ln λ, so their own columns are those of J again, times the slope of sinh.
    """
    size = rates.shape[1]
    own = np.zeros((*slopes.shape[:2], size))
    own[:, slopes.shape[2] :] = slopes[:, :size, :size] * np.cosh(rates)[:, None]
    return np.concatenate([slopes, own], axis=2)


def with_rates(root: Root, rates: Array) -> Root:
    """A guess for a System `with_slope`, from roots of the System itself and guesses of their `rates`."""
    at = np.concatenate([root.at, rates], axis=-1)
    return Root(at, np.full((*at.shape, at.shape[-1]), np.nan, at.dtype))


def carried(coordinates: Array, changes: Array, ar: Arithmetic) -> Array:
    """The `coordinates` of roots with rates, after the first unknowns have followed these changes of ln λ."""
    own, rates = np.split(coordinates, 2, axis=1)
    return np.concatenate([own + ar.sinh(rates) * changes, rates], axis=1)
