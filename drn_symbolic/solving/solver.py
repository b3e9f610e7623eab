"""From a float64 start to certified digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from ..errors import PrecisionError
from ..numerics.arithmetic import Arithmetic, float64, precision
from ..numerics.certify import GUARD, Real, certify_each, height
from .model import Point, Setting
from .regimes import Regimes


@dataclass(frozen=True)
class Solved:
    """The certified values at one point."""

    values: dict[sp.Symbol, Real | None]
    note: str


def solve(regimes: Regimes, points: Sequence[Point], bits: int) -> list[Solved | PrecisionError]:
    """The solution at each point, right to `bits` bits, or the reason why there is none."""
    model = regimes.model
    extra = height([*(e for point in points for e in point if e is not None), *model.inputs])
    first = bits + GUARD + extra
    with float64() as ar:
        state = regimes(Setting(model, ar, first), points, [None] * len(points))

    def evaluate(ar: Arithmetic, level: int, some: Sequence[int]) -> list[dict[sp.Symbol, object] | None]:
        found = regimes(Setting(model, ar, level), [points[i] for i in some], [state[i] for i in some])
        for i, row in zip(some, found, strict=True):
            state[i] = row
        return [row.values if row else None for row in found]

    # Doubling the precision leaves only the last steps to be paid in full.
    for rung in (size for k in range(5, 0, -1) if (size := first >> k) > 110):
        with precision(rung) as ar:
            evaluate(ar, first, range(len(points)))
    results = certify_each(
        evaluate, len(points), bits, extra, limit=260 if model.fixed.has_expectations else 8000
    )
    return [
        result
        if isinstance(result, PrecisionError)
        else Solved(result, regimes.note(point) or (row.note if row else ""))
        for result, point, row in zip(results, points, state, strict=True)
    ]
