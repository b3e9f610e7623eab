"""float64 curves that know when they are not good enough."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Array, float64
from ...numerics.certify import bits_for
from ...symbolic.symbols import error, error_amp, lam
from .model import Point, Setting
from .regimes import Regimes
from .rows import Names, Row
from .solver import solve

BITS, TOLERANCE = bits_for(12), 1e-12
JITTER = 2.0**-51


def _by_rows(regimes: Regimes, points: Sequence[Point], names: Names, *settings: Setting) -> Iterator[Array]:
    """A table for each setting, started from the one before. Points with no solution are NaN."""
    some = list(range(len(points)))
    found: list[Row | None] = [None] * len(points)
    for at in settings:
        table = np.full((len(points), len(names)), np.nan)
        for i, row in zip(
            some, regimes(at, [points[i] for i in some], [found[i] for i in some], names), strict=True
        ):
            found[i], table[i] = (
                row,
                [row.values[name] for name in names] if row and not row.failure else np.nan,
            )
        some = [i for i in some if found[i]]
        yield table


def _by_columns(
    regimes: Regimes, points: Sequence[Point], names: Names, *settings: Setting
) -> Iterator[Array]:
    """The same with no work point by point, where one system holds at all of them."""
    learner, root = regimes.regular, None
    exact = regimes.given(settings[0], points)
    for at in settings:
        given = {name: values * (1 - at.jitter) for name, values in exact.items()}
        root = learner.solve(at, given) if root is None else learner.polish(at, given, root)
        columns = {**given, **learner.columns(at, given, root, names)}
        table = np.column_stack([np.full(len(points), columns[name], float) for name in names])
        yield np.where(root.found[:, None], table, np.nan)


def curve(regimes: Regimes, points: Sequence[Point]) -> dict[sp.Symbol, Array]:
    """float64 solutions. A point that moves when its inputs move by a few last bits is solved in full."""
    names = [error, *([lam] if regimes.penalty else []), *regimes.system.order_parameters]
    names += [error_amp] if regimes.has_branches else []
    is_searched = regimes.penalty and (points := regimes.completed(points))[0].lam is None
    tables = _by_columns if regimes.are_regular(points) else _by_rows
    with float64() as ar:
        settings = (Setting(regimes.model, ar, BITS, jitter) for jitter in (0, JITTER))
        table, other = tables(regimes, points, names, *settings)
        steady = (abs(other - table) <= TOLERANCE / 4 * abs(other)) | (other == table)
        steady[:, 1:] |= np.isnan(other[:, 1:]) & np.isnan(table[:, 1:])
    if is_searched and regimes.model.random:
        steady[:, 1:] = True  # the best λ of an average has fewer digits, since the rest would take minutes
    if doubtful := np.flatnonzero(~steady.all(axis=1)).tolist():
        for i, result in zip(
            doubtful, solve(regimes, [points[i] for i in doubtful], bits_for(14), names), strict=True
        ):
            if isinstance(result, PrecisionError):
                raise PrecisionError(f"At α = {float(points[i].alpha):g}: {result}")
            table[i] = [float(real.value) if (real := result.values[name]) else np.nan for name in names]
    return dict(zip(names, table.T, strict=True))
