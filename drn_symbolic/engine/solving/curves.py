"""Curves in float64. Points at which float64 is seen to lose digits are solved again in MPFR."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, float64
from ...numerics.certify import bits_for
from ...symbolic.symbols import error, error_amp, lam
from .fixed_points import Names
from .model import Point, Setting
from .regimes import Regimes
from .rows import Row
from .solver import solve

BITS, TOLERANCE = bits_for(12), 1e-12
JITTER = 2.0**-51  # the relative change of the inputs that tests a point: two units of the last bit


def _by_rows(regimes: Regimes, points: Sequence[Point], names: Names, *settings: Setting) -> Iterator[Array]:
    """A table for each setting, started from the table before. Points with no solution are NaN."""
    solved: dict[int, Row | None] = dict.fromkeys(range(len(points)))
    for at in settings:
        rows = regimes(at, [points[i] for i in solved], list(solved.values()), names)
        solved = {i: row for i, row in zip(solved, rows, strict=True) if row}
        table = np.full((len(points), len(names)), np.nan)
        for i, row in solved.items():
            if row and not row.failure:
                table[i] = [row.values[name] for name in names]
        yield table


def _by_columns(
    regimes: Regimes, points: Sequence[Point], names: Names, *settings: Setting
) -> Iterator[Array]:
    """As `_by_rows` where one System holds at all the points, and quicker, since it makes no Rows."""
    learner, root = regimes.regular, None
    exact = regimes.given(settings[0], points)
    for at in settings:
        given = {name: values * (1 - at.jitter) for name, values in exact.items()}
        root, columns = learner.solve(at, given, names, root)
        columns = given | columns
        table = np.column_stack([np.full(len(points), columns[name], float) for name in names])
        yield np.where(root.found[:, None], table, np.nan)


def curve(regimes: Regimes, points: Sequence[Point]) -> dict[sp.Symbol, Array]:
    """float64 solutions. A point that moves when its inputs move by a few last bits is solved in full."""
    names = [error, *([lam] if regimes.penalty else []), *regimes.system.order_parameters]
    names += [error_amp] if regimes.has_branches else []
    points = regimes.completed(points)
    tables = _by_columns if regimes.are_regular(points) else _by_rows
    with float64() as ar:
        settings = (Setting(regimes.model, ar, BITS, jitter) for jitter in (0, JITTER))
        table, jittered = tables(regimes, points, names, *settings)
        steady = (abs(jittered - table) <= TOLERANCE / 4 * abs(jittered)) | (jittered == table)
        steady[:, 1:] |= np.isnan(jittered[:, 1:]) & np.isnan(table[:, 1:])
    if doubtful := np.flatnonzero(~steady.all(axis=1)).tolist():
        results = solve(regimes, [points[i] for i in doubtful], bits_for(14), names)
        for i, result in zip(doubtful, results, strict=True):
            if isinstance(result, PrecisionError):
                raise PrecisionError(f"At α = {float(points[i].alpha):g}: {result}")
            table[i] = [float(real.value) if (real := result.values[name]) else np.nan for name in names]
    return dict(zip(names, table.T, strict=True))
