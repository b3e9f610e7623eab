"""The solution at one point, with the root from which a finer arithmetic can start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Number
from ...numerics.roots import Root, start
from ..system import System
from .model import Point, Setting
from .roots import Columns, Given, solver, take

Names: TypeAlias = Sequence[sp.Symbol]  # the observables that are wanted


@dataclass
class Row:
    """The solution at one point in one arithmetic. Only the branch that made `guess` can read it."""

    values: dict[sp.Symbol, Number]
    guess: Any = None
    note: str = ""
    failure: str = ""  # why there is no answer here, in any arithmetic


Branch: TypeAlias = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]


class Solvable(Protocol):
    """A `Solver`, or an average over many of its solutions."""

    size: int

    def solve(self, at: Setting, given: Given, guess: Root | None = None) -> Root: ...

    def polish(self, at: Setting, given: Given, guess: Root, steps: int = 0, goal: float = 0) -> Root: ...

    def sharpen(self, at: Setting, given: Given, root: Root, most: float = ...) -> None: ...

    def columns(self, at: Setting, given: Given, root: Root, names: Names) -> Columns: ...


def rows(columns: Columns, count: int, root: Root, note: str = "") -> list[Row | None]:
    """Columns as one row for each point; None where there is no root."""
    lists = [c.tolist() if isinstance(c, np.ndarray) else [c] * count for c in columns.values()]
    return [
        Row(dict(zip(columns, values, strict=True)), (root.at[i], root.inverse[i]), note)
        if is_found
        else None
        for i, (is_found, *values) in enumerate(zip(root.found.tolist(), *lists, strict=True))
    ]


def resumed(guesses: Sequence[Any], size: int, ar: Arithmetic) -> Root:
    """Earlier rows' roots in this arithmetic, with NaN where there is none."""
    root = start(ar.full((len(guesses), size), "nan"), ar)
    if known := [i for i, guess in enumerate(guesses) if guess and size]:
        root.put(known, Root(*(ar.array(np.array([guesses[i][part] for i in known])) for part in (0, 1))))
    return root


def settle(
    systems: Sequence[System], at: Setting, given: Given, previous: Sequence[Row | None], names: Names
) -> list[Row | None]:
    """At each point, the solution of whichever of the `systems` has one. Quick attempts come first."""
    results: list[Row | None] = [None] * len(previous)
    ways = [(system, way) for way in ("polish", "direct", "followed") for system in systems]
    for system, way in ways:
        each, guesses = solver(system), {i: row.guess for i, row in enumerate(previous) if row}
        some = [i for i, row in enumerate(results) if not row]
        if way == "polish":
            some = [i for i in some if i in guesses and guesses[i][0] is system]
        if not some or (way == "followed" and not system.homotopy):
            continue
        own = take(given, some)
        if way == "polish":
            root = each.polish(at, own, resumed([guesses[i][1] for i in some], each.size, at.ar))
        else:
            root = each.direct(at, own) if way == "direct" else each.followed(at, own)
        if root.found.any():
            each.sharpen(at, own, root)
            for i, row in zip(some, rows(each.columns(at, own, root, names), len(some), root), strict=True):
                results[i] = row and Row(row.values, (system, row.guess), system.note)
    return results
