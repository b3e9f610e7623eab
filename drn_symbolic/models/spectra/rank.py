"""Which eigenvalues are rounding noise. They would count towards the rank, and spoil ridgeless errors.

A covariance has no negative eigenvalue, so any negative value measures the noise in its data. An SVD
leaves no negative value, and its noise shows as a few tiny values far below all the others.
"""

import itertools
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from ...errors import InputError
from ...numerics.arithmetic import Array

EPSILON = 2.0**-52  # of float64
MAX_SIDE = 5000
# Noise has either sign alike, so its positive values seldom pass a few times the largest negative one.
_MARGIN = 4
# The most noise, as a share of the largest eigenvalue. float32, or entries with five digits, leave less.
_MOST_NOISE = Decimal("1e-4")
_OVERRIDE = "file(PATH, rank=N) states another rank."
_GAP = 10**6  # a spectrum that only decays has no such step between neighbours


def _below_gap(values: list[Decimal]) -> Decimal:
    """The largest value under d·2⁻⁵²·z_max that a gap sets apart from all larger ones; 0 if there is none."""
    rounding = len(values) * Decimal(EPSILON) * max(values)
    if not (tiny := sorted(value for value in values if 0 < value < rounding)):
        return Decimal(0)
    steps = itertools.pairwise([*tiny, min(value for value in values if value >= rounding)])
    return max((low for low, high in steps if high >= _GAP * low), default=Decimal(0))


def _at_rank(values: list[Decimal], rank: int, path: str) -> tuple[list[Decimal], list[str]]:
    """The `rank` largest values, and 0 for the others."""
    order = sorted(range(len(values)), key=values.__getitem__, reverse=True)
    if not 1 <= rank <= (positive := sum(value > 0 for value in values)):
        raise InputError(f"{path} has {positive} positive eigenvalue(s), so rank=N must be from 1 to that.")
    kept, cut = set(order[:rank]), [values[i] for i in order[rank:] if values[i]]
    largest = max(map(abs, cut), default=0)
    note = f"{path}: for rank={rank}, {len(cut)} eigenvalue(s) of up to {largest:.2g} were set to 0."
    return [value if i in kept else Decimal(0) for i, value in enumerate(values)], [note] if cut else []


def without_noise(
    values: list[Decimal],
    places: Sequence[str],
    path: str,
    epsilon: float,
    rank: int | None = None,
    floor: float = 0,
) -> tuple[list[Decimal], list[str]]:
    """The values, with 0 for those within the noise or `floor`; and notes on what was cut, or is tiny.

    A stated `rank` takes the place of these rules.

    >>> values = [Decimal(text) for text in ("2e-17", "1e-17", "3")]
    >>> without_noise(values, ["line 1", "line 2", "line 3"], "z.txt", EPSILON)[0]
    [Decimal('0'), Decimal('0'), Decimal('3')]
    """
    for value, place in zip(values, places, strict=True):
        if not value.is_finite() or (value and abs(value.adjusted()) > 300):
            raise InputError(f"{path}, {place}: {value} is not a number from 1e-300 to 1e300, or 0.")
    least, most = min(values), max(values)
    if least < 0 and -least > _MOST_NOISE * most:
        raise InputError(
            f"{path}, {places[values.index(least)]}: {least:.6g} is too negative for rounding noise; "
            "a covariance has no such eigenvalue. Correct the file, or save it with more digits."
        )
    if rank is not None:
        return _at_rank(values, rank, path)
    cutoffs = {
        f"{_MARGIN} times the most negative": -_MARGIN * least,
        "the rounding of float64": Decimal(floor),
        "of rounding size, and a million times below the rest": _below_gap(values),
    }
    reason, cutoff = max(cutoffs.items(), key=lambda pair: pair[1])
    kept = [value for value in values if value > cutoff]
    ranks = f"rank {len(kept)} of {len(values)}"
    notes = []
    if cut := sum(map(bool, values)) - len(kept):
        notes.append(
            f"{path}: {cut} eigenvalue(s) within {cutoff:.2g} of 0 ({reason}) were set to 0, which leaves "
            f"{ranks}. The smallest one kept is {min(kept):.2g}. {_OVERRIDE}"
        )
    rounding = len(values) * Decimal(epsilon) * most
    if tiny := sum(value <= rounding for value in kept):
        notes.append(
            f"{path}: {tiny} positive eigenvalue(s) of rounding size are kept, for {ranks}. {_OVERRIDE}"
        )
    return [value if value > cutoff else Decimal(0) for value in values], notes


def diagonalised(
    matrix: Array, places: Sequence[str], path: str, epsilon: float, rank: int | None = None
) -> tuple[list[Decimal], list[str]]:
    """`without_noise` for the eigenvalues of a matrix, whose entries have the relative precision `epsilon`.

    >>> diagonalised(np.ones((2, 2)), ["line 1", "line 2"], "c.txt", EPSILON)[0]
    [Decimal('0'), Decimal('2.0')]
    """
    d = len(matrix)
    if d > MAX_SIDE:
        raise InputError(f"{path} has {d} rows; the limit is {MAX_SIDE}. Give its eigenvalues instead.")
    for i, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(f"{path}, {places[i]}, column {j + 1}: {matrix[i, j]} is not finite.")
    for i, j in np.argwhere(abs(matrix - matrix.T) > d * epsilon * abs(matrix).max())[:1]:
        raise InputError(
            f"{path}, {places[i]}, column {j + 1}: {matrix[i, j]} breaks the symmetry; "
            "give (C + Cᵀ)/2 if that is meant."
        )
    computed = np.linalg.eigvalsh(matrix / 2 + matrix.T / 2).tolist()
    # Diagonalising adds noise of its own, unless there was nothing to do.
    is_diagonal = np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal())
    floor = 0 if is_diagonal else d * EPSILON * computed[-1]
    decimals = [Decimal(repr(z)) for z in computed]
    values, notes = without_noise(decimals, ["diagonalised"] * d, path, epsilon, rank, floor)
    kept = list(filter(None, values))
    note = (
        f"{path}: a {d} × {d} matrix of rank {len(kept)}, diagonalised in float64; its eigenvalues, from "
        f"{min(kept, default=0):.2g} to {values[-1]:.2g}, are then taken as exact."
    )
    return values, [note, *notes]
