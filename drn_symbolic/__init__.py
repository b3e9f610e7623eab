"""Exact coefficients, replica equations and high-precision errors for learning deep random networks.

>>> import drn_symbolic as drn
>>> problem = drn.Problem(drn.Network("tanh(2*x)", layers=2))
>>> float(problem.solve(alpha=2).error)
0.2475225599893623
"""

import lazy_loader

__version__ = "0.1.0"

# The names of __init__.pyi are imported on first use, so that `drn --help` does not wait for sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
