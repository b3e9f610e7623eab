"""The solution at one point, with the root from which a finer arithmetic can start."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Number
from ...numerics.roots import FEW, Root, start
from ..system import System
from .fixed_points import Columns, Given, Names, solver, take
from .model import Setting

ATTEMPTS = "resume", "direct", "follow"  # from an earlier root; from the starts; by continuation


@dataclass
class Row:
    """The observables at one point in one arithmetic. Each root is filed under what it solves."""

    values: dict[sp.Symbol, Number]
    roots: dict[Hashable, Root] = field(default_factory=dict)
    note: str = ""
    failure: str = ""  # why there is no answer here, in any arithmetic
    optimum: Literal["inside", "least", "infinite", "flat"] | None = None  # where a search found the best λ

    @property
    def is_whole(self) -> bool:
        """Whether no value is NaN."""
        return all(value == value for value in self.values.values())


def rows(columns: Columns, root: Root, key: Hashable, note: str = "") -> list[Row | None]:
    """A Row for each point, with its root filed under `key`; None where there is no root."""
    lists = [c.tolist() if isinstance(c, np.ndarray) else [c] * len(root.at) for c in columns.values()]
    return [
        Row(dict(zip(columns, values, strict=True)), {key: root.take(i)}, note) if is_found else None
        for i, (is_found, *values) in enumerate(zip(root.found.tolist(), *lists, strict=True))
    ]


def resumed(previous: Sequence[Row | None], key: Hashable, size: int, ar: Arithmetic) -> Root:
    """The roots that earlier rows hold under `key`, in this arithmetic; NaN where a row holds none."""
    root = start(ar.full((len(previous), size), "nan"), ar)
    if known := {i: row.roots[key] for i, row in enumerate(previous) if size and row and key in row.roots}:
        root.put(list(known), Root(*(ar.array(np.array(part)) for part in zip(*known.values(), strict=True))))
    return root


def settle(
    systems: Sequence[System],
    at: Setting,
    given: Given,
    previous: Sequence[Row | None],
    names: Names,
    most: float = FEW,
    goal: float = 0,
    attempts: Sequence[str] = ATTEMPTS,
) -> list[Row | None]:
    """At each point, the solution of whichever of the `systems` has a root. Cheap attempts come first.

    `most` is that of `Solver.sharpen`, and `goal` that of `newton` for a root that is resumed.
    """
    results: dict[int, Row | None] = dict.fromkeys(range(len(previous)))
    for attempt, system in itertools.product(attempts, systems):
        unsolved = [i for i, row in results.items() if not row]
        if attempt == "resume":
            unsolved = [i for i in unsolved if (row := previous[i]) and system in row.roots]
        if not unsolved or (attempt == "follow" and not system.homotopy):
            continue
        finder, inputs = solver(system), take(given, unsolved)
        if attempt == "resume":
            guess = resumed([previous[i] for i in unsolved], system, finder.size, at.ar)
            root = finder.polish(at, inputs, guess, goal=goal)
        else:
            root = finder.direct(at, inputs) if attempt == "direct" else finder.followed(at, inputs)
        if root.found.any():
            finder.sharpen(at, inputs, root, most)
            solved = rows(finder.columns(at, inputs, root, names), root, system, system.note)
            results.update(zip(unsolved, solved, strict=True))
    return list(results.values())
