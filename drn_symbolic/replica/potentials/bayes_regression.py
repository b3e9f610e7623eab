"""Bayes-optimal regression."""

import sympy as sp

from ...notation.symbols import V
from .bayes import bayes

POTENTIAL = bayes(-sp.log(2 * sp.pi * sp.E * V) / 2, error=V, recovers=True)
