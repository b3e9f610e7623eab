"""From a float64 start to certified digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from ..errors import PrecisionError
from ..notation.symbols import error, train_error, train_loss
from ..numerics.arithmetic import Arithmetic, float64, precision
from ..numerics.certify import GUARD, Real, Values, certify_each, height
from .model import Point, Setting
from .regimes import Regimes
from .rows import Names

OPTIONAL = (train_loss, train_error)  # they can be too small for any exponent, and must not cost the rest


@dataclass(frozen=True)
class Solved:
    """The certified values at one point."""

    values: dict[sp.Symbol, Real | None]
    note: str


def solve(
    regimes: Regimes, points: Sequence[Point], bits: int, names: Names | None = None
) -> list[Solved | PrecisionError]:
    """The observables at each point, right to `bits` bits, or the reason why there is no solution."""
    model, wanted = regimes.model, names or list(regimes.system.observables)
    extra = height([*(e for point in points for e in point if e is not None), *model.inputs])
    first = bits + GUARD + extra
    with float64() as ar:
        state = regimes(Setting(model, ar, first), points, [None] * len(points), [error])

    def evaluate(
        ar: Arithmetic, level: int, some: Sequence[int], names: Names = wanted
    ) -> list[Values | None]:
        found = regimes(Setting(model, ar, level), [points[i] for i in some], [state[i] for i in some], names)
        for i, row in zip(some, found, strict=True):
            state[i] = row
        return [row.values if row else None for row in found]

    if model.random and not all(state):  # a search in many digits at every node would take hours
        return [PrecisionError("No best λ was found for the average over the offset. Give --lambda.")] * len(
            points
        )
    # Doubling the precision leaves only the last steps to be paid in full.
    for rung in (size for k in range(5, 0, -1) if (size := first >> k) > 110 and not model.random):
        with precision(rung) as ar:
            evaluate(ar, first, range(len(points)), [error])
    limit = 64 if model.random else 260 if regimes.system.has_means else 8000
    results = certify_each(evaluate, len(points), bits, extra, limit, OPTIONAL)
    return [
        PrecisionError(f"{result} {regimes.caveat(point)}".strip())
        if isinstance(result, PrecisionError)
        else Solved(result, regimes.note(point) or (row.note if row else ""))
        for result, point, row in zip(results, points, state, strict=True)
    ]
