"""From a float64 start to certified digits; and float64 curves that know when they are not good enough."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..errors import PrecisionError
from ..notation.symbols import error, lam
from ..numerics.arithmetic import Arithmetic, Array, float64, precision
from ..numerics.certify import GUARD, Real, bits_for, certify_each, height
from .model import Point, Row, Setting
from .regimes import Regimes

CURVE_DIGITS, CURVE_TOLERANCE = 12, 1e-12
JITTER = 2.0**-51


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


def _table(found: Sequence[Row | None], names: Sequence[sp.Symbol]) -> Array:
    missing = [None] * len(names)
    return np.array([[row.values[name] for name in names] if row else missing for row in found], dtype=float)


def curve(regimes: Regimes, points: Sequence[Point]) -> dict[sp.Symbol, Array]:
    """float64 solutions. A point that moves when its inputs move by a few last bits is solved in full."""
    names = [error, *([lam] if regimes.has_penalty else []), *regimes.parameters]
    with float64() as ar:
        found = regimes(Setting(regimes.model, ar, bits_for(CURVE_DIGITS)), points, [None] * len(points))
        kept = [i for i, row in enumerate(found) if row]
        moved = regimes(
            Setting(regimes.model, ar, bits_for(CURVE_DIGITS), JITTER),
            [points[i] for i in kept],
            [found[i] for i in kept],
        )
        table, other = _table(found, names), _table(moved, names).reshape(-1, len(names))
        steady = (abs(other - table[kept]) <= CURVE_TOLERANCE / 4 * abs(other)) | (other == table[kept])
        steady[:, 1:] |= np.isnan(other[:, 1:]) & np.isnan(table[kept, 1:])
    if regimes.has_penalty and regimes.best is None and points[0].lam is None:
        steady[:, 1:] = True  # the error is flat in λ at its minimum, so float64 has half the digits of λ
    doubtful = sorted(set(range(len(points))) - set(np.array(kept)[steady.all(axis=1)].tolist()))
    for i, result in zip(
        doubtful, solve(regimes, [points[i] for i in doubtful], bits_for(14)) if doubtful else [], strict=True
    ):
        if isinstance(result, PrecisionError):
            raise PrecisionError(f"At α = {float(points[i].alpha):g}: {result}")
        table[i] = [float(real.value) if (real := result.values[name]) else np.nan for name in names]
    return dict(zip(names, table.T, strict=True))
