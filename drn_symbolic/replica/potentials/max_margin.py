"""The max-margin classifier, which logistic regression becomes at λ → 0⁺ on separable data."""

from dataclasses import replace

import sympy as sp

from ...notation.functions import Ramp
from ...notation.symbols import V, V_hat, q, xi
from .erm import sign_labels

POTENTIAL = replace(sign_labels(Ramp(1 - sp.sqrt(q) * xi, 2) / (2 * V)), s=1 / V_hat)
