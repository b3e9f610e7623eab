"""Errors as float64 arrays: the theory's curves, and simulated points."""

from dataclasses import dataclass, field

from ..numerics.arithmetic import Array
from ..symbolic.aliases import Inputs, Json


@dataclass(frozen=True, eq=False)
class CurveRecord:
    """A learning curve."""

    inputs: Inputs = field(repr=False)
    alpha: Array
    error: Array
    lam: Array | None
    order_parameters: dict[str, Array] = field(repr=False)
    rho: float
    eps_r: float
    error_amp: Array | None = None


@dataclass(frozen=True, repr=False, eq=False)
class SimulationRecord:
    """Mean test errors of real networks."""

    inputs: Inputs
    settings: dict[str, Json]
    alpha: Array
    error: Array
    stderr: Array
    notes: tuple[str, ...] = ()
