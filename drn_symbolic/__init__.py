"""Exact coefficients, replica equations and high-precision errors for learning deep random networks.

>>> import drn_symbolic as drn
>>> problem = drn.Problem(drn.Network("tanh(2*x)", layers=2))
>>> float(problem.solve(alpha=2).error)
0.2475225599893623
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import DrnError, InputError, PrecisionError

if TYPE_CHECKING:
    from .api.activation import Activation, catalogue
    from .api.checking import check
    from .api.deriving import derive
    from .api.equations import Equations, general_equations
    from .api.network import Network
    from .api.potentials import potential
    from .api.problem import Problem
    from .api.simulating import simulate
    from .api.spectrum import Spectrum
    from .notation.symbols import r, x

__version__ = "0.1.0"
__all__ = [
    "Activation",
    "DrnError",
    "Equations",
    "InputError",
    "Network",
    "PrecisionError",
    "Problem",
    "Spectrum",
    "catalogue",
    "check",
    "derive",
    "general_equations",
    "potential",
    "r",
    "simulate",
    "x",
]

# Imported on first use, so that `drn --help` does not wait for sympy.
_HOMES = {
    "api.activation": ("Activation", "catalogue"),
    "api.checking": ("check",),
    "api.deriving": ("derive",),
    "api.equations": ("Equations", "general_equations"),
    "api.network": ("Network",),
    "api.potentials": ("potential",),
    "api.problem": ("Problem",),
    "api.simulating": ("simulate",),
    "api.spectrum": ("Spectrum",),
    "notation.symbols": ("r", "x"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
