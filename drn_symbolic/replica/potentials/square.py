"""Ridge regression and ridge classification: the loss ½(y − z)², whose envelope is (y − ω)²/2(1 + V)."""

import sympy as sp

from ...notation.symbols import T, V, m, q
from .erm import MISCLASSIFIED, erm

REGRESSION = erm((T + q - 2 * m) / (2 * (1 + V)), error=T + q - 2 * m)
CLASSIFICATION = erm((1 + q - 2 * sp.sqrt(2 / (sp.pi * T)) * m) / (2 * (1 + V)), MISCLASSIFIED)
