"""Bayes-optimal classification."""

import sympy as sp

from ...notation.functions import Mean, Phi
from ...notation.symbols import K, T, V, q, xi
from .bayes import bayes

_label = Phi(sp.sqrt(K * q / V) * xi)
POTENTIAL = bayes(2 * Mean(_label * sp.log(_label)), error=sp.acos(sp.sqrt(K * q / T)) / sp.pi)
