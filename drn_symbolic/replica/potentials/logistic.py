"""Logistic regression: the loss ln(1 + e⁻ʸᶻ)."""

from dataclasses import replace

import sympy as sp

from ...notation.functions import Softplus
from ...notation.symbols import V, q, u, xi
from ..envelope import Envelope
from .erm import sign_labels

POTENTIAL = replace(sign_labels(Envelope(sp.sqrt(q) * xi, V)), loss=Softplus(-u))
