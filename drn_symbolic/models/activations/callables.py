"""An activation that is given from Python: a sympy formula, or a callable whose formula is traced.

A trace can go wrong in silence, if the callable treats a stand-in differently from numbers. So the formula is
held against the callable itself, on an array of many points, before it is trusted.
"""

import sys
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Array, floats, precision
from ...numerics.lambdify import compiled
from ...symbolic.aliases import GivenActivation
from ...symbolic.parsing.expressions import parse
from ...symbolic.parsing.floats import without_floats
from ...symbolic.parsing.functions import as_value
from ...symbolic.parsing.parameters import typed
from ...symbolic.parsing.tracing import traced
from ...symbolic.symbols import x
from .catalogue import VOCABULARY

# Further out or nearer to 0, ordinary float64 formulas lose too many digits for a comparison. No point is a
# round number, at which a function may jump, and every point is exact in float32.
POINTS = np.concatenate(
    [np.linspace(-5, 5.1, 180), np.geomspace(0.003, 0.3, 10), -np.geomspace(0.004, 0.4, 10)]
)
POINTS = (POINTS * 1.00371).astype(np.float32).astype(float)
TOLERANCE = 1e-7  # float32 constants inside a callable are this far from the numbers that they stand for
PARAMETER = sp.Rational(3, 7)  # the value that every free symbol gets


def _as_floats(output: object) -> Array:
    """The output of a callable in float64, with NaN for what is not real."""
    values = np.asarray(output.detach().numpy() if hasattr(output, "detach") else output)
    if values.dtype == object:
        exact = (sp.S(v) for v in values.flat)
        numbers = (v.subs(dict.fromkeys(v.free_symbols, PARAMETER)).evalf() for v in exact)
        values = np.reshape([float(v) if v.is_real else np.nan for v in numbers], values.shape)
    return values.astype(float)


def _outputs(function: Callable[[object], object]) -> tuple[Array | None, float]:
    """The callable at all the points, given as the first kind of input that it takes; and a tolerance."""
    calls: list[tuple[Callable[[], object], float]] = [(lambda: function(POINTS.copy()), TOLERANCE)]
    if torch := sys.modules.get("torch"):
        calls.append((lambda: function(torch.tensor(POINTS)), TOLERANCE))
        calls.append((lambda: function(torch.tensor(POINTS).float()), 1e-4))
    calls.append((lambda: np.array([function(sp.Float(point)) for point in POINTS], object), TOLERANCE))
    for call, tolerance in calls:
        # Each library refuses the arrays of the others with an exception of its own.
        with suppress(Exception), np.errstate(all="ignore"):
            return _as_floats(call()), tolerance
    return None, 0


def _require_agreement(function: Callable[[object], object], text: str) -> None:
    """Refuse a callable whose values at the `POINTS` are not those of its traced formula."""
    f = as_value(parse(text, lambda name: x if name == "x" else PARAMETER, VOCABULARY))
    with precision(100) as ar:
        formula = compiled((x,), (f,))
        expected = floats([formula(ar, ar.number(point))[0] for point in POINTS.tolist()])
    actual, tolerance = _outputs(function)
    if actual is None or actual.shape != POINTS.shape:
        raise InputError(
            f"The activation was traced as {text}, but it does not give one number for each entry of an "
            "array, so the trace cannot be checked. Give the formula as text if it is right."
        )
    with np.errstate(all="ignore"):
        is_off = abs(actual - expected) > tolerance * (abs(expected) + 1e-2 * np.nanmedian(abs(expected)))
    # A callable may overflow where its formula has a value, but not everywhere.
    is_off |= np.isfinite(expected) & (not np.isfinite(actual).any())
    for i in np.flatnonzero(is_off)[:1]:
        raise InputError(
            f"The activation was traced as {text}, which is {expected[i]:.9g} at x = {POINTS[i]:.6g}; but on "
            f"an array the callable gives {actual[i]:.9g} there. It must be a fixed function of one unit. If "
            "it is, give its formula as text."
        )


def formula_of(activation: GivenActivation) -> str:
    """The text of an activation that may be a callable, or a sympy formula in one symbol.

    >>> formula_of(np.tanh), formula_of(lambda t: t * sp.tanh(t)), formula_of(sp.erf(sp.Symbol("t")))
    ('np.tanh(x)', 'x*tanh(x)', 'erf(x)')
    """
    if isinstance(activation, sp.Expr) and not isinstance(activation, sp.Lambda):
        symbols = activation.free_symbols
        is_renamed = len(symbols) == 1 and not {str(*symbols)} & {"x", "z"}
        return typed(without_floats(activation.subs(*symbols, x) if is_renamed else activation))
    if not callable(activation):
        return typed(activation)
    _require_agreement(activation, text := traced(activation))
    return text
