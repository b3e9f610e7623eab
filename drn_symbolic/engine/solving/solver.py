"""From a float64 start to certified digits."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, float64, precision
from ...numerics.certify import GUARD, Evaluation, Real, certify_each, height
from ...numerics.roots import Root
from ...symbolic.symbols import V_hat, error, free_energy, mutual_information, train_error, train_loss
from ..system import System
from .fixed_points import Names
from .model import Point, Setting
from .regimes import Regimes
from .rows import Row

# These observables may underflow or cancel. They are then left out, so that the others are still reported.
OPTIONAL = (train_loss, train_error, V_hat, free_energy, mutual_information)
GUARD_FOR_AVERAGES = 8  # the bits that their second evaluation adds; each bit costs a node
LOWEST_RUNG = 110  # below this many bits, an evaluation costs about the same at any precision
# The most bits that are added against cancellation. The dearer an evaluation is, the sooner the solver gives
# up: an average over the offset takes hundreds of solutions, and a quadrature costs the square of its bits.
SPARE_FOR_AVERAGES, SPARE_FOR_INTEGRALS, SPARE_FOR_FORMULAS = 128, 260, 8000


@dataclass(frozen=True)
class Solved:
    """The certified values at one point."""

    values: dict[sp.Symbol, Real | None]
    note: str
    roots: dict[Hashable, Root]

    @property
    def root(self) -> tuple[System, Root]:
        """The System that was solved and its root, for a solution that is one root of one System."""
        ((system, root),) = self.roots.items()
        assert isinstance(system, System)
        return system, root


def _unsolved(regimes: Regimes, point: Point) -> PrecisionError:
    message = f"No solution was found. {regimes.caveat(point)}".strip()
    if regimes.model.random:
        return PrecisionError(f"{message} Give a value to --lambda or --offset.")
    return PrecisionError(f"{message} Try another --lambda." if regimes.penalty else message)


def solve(
    regimes: Regimes,
    points: Sequence[Point],
    bits: int,
    names: Names | None = None,
    earlier: Sequence[Solved] = (),
) -> list[Solved | PrecisionError]:
    """The observables at each point, right to `bits` bits, or the reason why there is no solution.

    The roots are first found in float64. Each is then refined at doubling precisions, and last evaluated
    twice, with opposite roundings. Only digits on which those two evaluations agree are returned. With
    `earlier` solutions at the same points, only those evaluations are left to do.
    """
    model, wanted = regimes.model, names or list(regimes.system.observables)
    extra = height([*(e for point in points for e in point if e is not None), *model.inputs])
    first = bits + GUARD + extra
    latest: list[Row | None] = [Row({}, each.roots) for each in earlier]
    with float64() as ar:
        latest = latest or regimes(Setting(model, ar, first), points, [None] * len(points), [error])

    def evaluate(
        ar: Arithmetic, level: int, indices: Sequence[int], names: Names = wanted
    ) -> list[Evaluation | None]:
        at = Setting(model, ar, level)
        rows = regimes(at, [points[i] for i in indices], [latest[i] for i in indices], names)
        for i, row in zip(indices, rows, strict=True):
            latest[i] = row
        return [row.values if row else None for row in rows]

    # Where float64 found no root, a search in many digits takes minutes. It is not tried where the System's
    # caveat says that there may be none, nor for an average, which would need a root at every node.
    hopeless = {i for i, row in enumerate(latest) if not row and (model.random or regimes.caveat(points[i]))}
    if hopeless:
        rest = [point for i, point in enumerate(points) if i not in hopeless]
        solved = iter(solve(regimes, rest, bits, names) if rest else [])
        return [_unsolved(regimes, p) if i in hopeless else next(solved) for i, p in enumerate(points)]
    # Doubling the precision leaves only the last steps to be paid in full.
    rungs = [] if model.random or earlier else [first >> k for k in range(5, 0, -1)]
    for rung in (size for size in rungs if size > LOWEST_RUNG):
        with precision(rung) as ar:
            evaluate(ar, first, range(len(points)), [error])
    if model.random:
        limit, guard = SPARE_FOR_AVERAGES, GUARD_FOR_AVERAGES
    else:
        limit, guard = SPARE_FOR_INTEGRALS if regimes.has_integrals else SPARE_FOR_FORMULAS, GUARD
    outcomes: list[Solved | PrecisionError] = []
    for i, result in enumerate(certify_each(evaluate, len(points), bits, extra, limit, OPTIONAL, guard)):
        row = latest[i] or Row({})
        if isinstance(result, PrecisionError):
            outcomes.append(PrecisionError(f"{result} {regimes.caveat(points[i])}".strip()))
        elif row.failure:
            outcomes.append(PrecisionError(row.failure))
        else:
            outcomes.append(Solved(result, regimes.note(points[i]) or row.note, row.roots))
    return outcomes
