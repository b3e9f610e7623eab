"""From a float64 start to certified digits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, float64, precision
from ...numerics.certify import GUARD, Real, Values, certify_each, height
from ...symbolic.symbols import V_hat, error, free_energy, mutual_information, train_error, train_loss
from .model import Point, Setting
from .regimes import Regimes
from .rows import Names, Row

# These can be too small for any exponent, or cancel, and must not then cost the other digits.
OPTIONAL = (train_loss, train_error, V_hat, free_energy, mutual_information)
# Below this many bits an evaluation costs about the same at any precision, so a lower rung would save
# nothing.
LOWEST_RUNG = 110
# The most bits that are added against cancellation. The dearer an evaluation is, the sooner the solver gives
# up: an average over the offset takes hundreds of solutions, and a quadrature costs the square of its bits.
SPARE_FOR_AVERAGES, SPARE_FOR_INTEGRALS, SPARE_FOR_FORMULAS = 64, 260, 8000


@dataclass(frozen=True)
class Solved:
    """The certified values at one point."""

    values: dict[sp.Symbol, Real | None]
    note: str
    guess: Any  # for a single root: its System, and its coordinates with the inverse Jacobian


def _unsolved(regimes: Regimes, point: Point) -> PrecisionError:
    advice = "Give a value to --lambda or --offset." if regimes.model.random else "Try another --lambda."
    words = (
        "No solution was found.",
        regimes.caveat(point),
        advice if regimes.penalty or regimes.model.random else "",
    )
    return PrecisionError(" ".join(filter(None, words)))


def solve(
    regimes: Regimes, points: Sequence[Point], bits: int, names: Names | None = None
) -> list[Solved | PrecisionError]:
    """The observables at each point, right to `bits` bits, or the reason why there is no solution.

    The roots are first found in float64. Each is then refined at doubling precisions, and last evaluated
    twice, with opposite roundings. Only digits on which those two evaluations agree are returned.
    """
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

    # Where float64 found no root, a search in many digits takes minutes. It is not tried where the System's
    # caveat says that there may be none, nor for an average, which would need one at every node.
    hopeless = {i for i, row in enumerate(state) if not row and (model.random or regimes.caveat(points[i]))}
    if hopeless:
        rest = [point for i, point in enumerate(points) if i not in hopeless]
        solved = iter(solve(regimes, rest, bits, names) if rest else [])
        return [_unsolved(regimes, p) if i in hopeless else next(solved) for i, p in enumerate(points)]
    # Doubling the precision leaves only the last steps to be paid in full.
    for rung in (size for k in range(5, 0, -1) if (size := first >> k) > LOWEST_RUNG and not model.random):
        with precision(rung) as ar:
            evaluate(ar, first, range(len(points)), [error])
    if model.random:
        limit = SPARE_FOR_AVERAGES
    else:
        limit = SPARE_FOR_INTEGRALS if regimes.has_integrals else SPARE_FOR_FORMULAS
    results = certify_each(evaluate, len(points), bits, extra, limit, OPTIONAL)

    def outcome(
        result: dict[sp.Symbol, Real | None] | PrecisionError, point: Point, row: Row | None
    ) -> Solved | PrecisionError:
        if isinstance(result, PrecisionError):
            return PrecisionError(f"{result} {regimes.caveat(point)}".strip())
        if row and row.failure:
            return PrecisionError(row.failure)
        return Solved(result, regimes.note(point) or (row.note if row else ""), row and row.guess)

    return list(map(outcome, results, points, state))
