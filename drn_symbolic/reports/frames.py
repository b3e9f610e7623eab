"""Rows of decimal strings as a pandas DataFrame. pandas is optional, and is imported only here."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..symbolic.aliases import Json

if TYPE_CHECKING:
    from pandas import DataFrame

TEXTS = {"formula", "activation", "note", "failure"}  # these columns stay text, even where they read "1/2"
OUTWARDS = {"_low": -np.inf, "_high": np.inf}  # the ends of an interval must still hold it after rounding


def _float(cell: Json) -> float:
    if cell is None or cell == "":
        return np.nan
    return float(Fraction(cell) if "/" in str(cell) else cell)


def _column(name: str, cells: list[Json]) -> list[Json] | np.ndarray:
    if name in TEXTS or any(isinstance(cell, bool | int) for cell in cells):
        return cells
    try:
        values = np.array(list(map(_float, cells)))
    except ValueError:
        return cells
    for ending, side in OUTWARDS.items():
        if name.endswith(ending):
            return np.nextafter(values, side)
    return values


def data_frame(rows: list[dict[str, Json]]) -> "DataFrame":
    """A column for each key of the rows. It is float64 if every cell is a number or is missing."""
    try:
        from pandas import DataFrame
    except ImportError:
        raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from None
    names = dict.fromkeys(name for row in rows for name in row)
    return DataFrame({name: _column(name, [row.get(name) for row in rows]) for name in names})
