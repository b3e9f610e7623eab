"""What the solver is given, and the same in numbers."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ..networks.student import Student
from ..notation.symbols import D, K, T, eps_r, m_1, rho
from ..numerics.arithmetic import Arithmetic, Array, Number, precision
from ..numerics.lambdify import compiled, constant
from ..numerics.roots import Root, start
from ..numerics.scope import Scope
from ..replica.reduction import B0, B1, FLOOR
from ..replica.stationarity import FixedPoint

CONSTANTS = (rho, eps_r, T, K, D, m_1)


@dataclass(frozen=True)
class Model:
    """Fixed-point equations, with the exact constants and the features that specialise them."""

    fixed: FixedPoint
    scope: Scope
    constants: dict[sp.Symbol, sp.Expr]
    student: Student

    @functools.cached_property
    def zeros(self) -> frozenset[sp.Symbol]:
        """The symbols of the equations that vanish exactly."""
        zeros = {name for name in CONSTANTS if self.constants[name] == 0}
        zeros |= set() if self.student.has_signal else {B0, B1}
        return frozenset(zeros | ({FLOOR} if self.student.floor == 0 else set()))

    @functools.cached_property
    def inputs(self) -> tuple[sp.Expr, ...]:
        """Every quantity whose value the solver needs."""
        own = self.student.floor, self.student.power, self.student.rank, *self.student.transforms.constants
        return tuple(dict.fromkeys((*(self.constants[name] for name in CONSTANTS), *own)))


class Point(NamedTuple):
    """Where to solve. λ is None where it is to be found, or does not apply."""

    alpha: sp.Expr
    lam: sp.Expr | None


@dataclass
class Row:
    """The solution at one point in one arithmetic, and what lets a finer one start from it."""

    values: dict[sp.Symbol, Any]
    guess: Any = None
    note: str = ""


class Setting:
    """A model's constants in one arithmetic. They are right to `level` bits."""

    def __init__(self, model: Model, ar: Arithmetic, level: int, jitter: float = 0.0) -> None:
        self.model, self.ar, self.level = model, ar, level
        reals = model.scope.values(model.inputs, level)
        self.known = {e: ar.number(real.value) for e, real in zip(model.inputs, reals, strict=True)}
        self.constants = [self.known[model.constants[name]] for name in CONSTANTS]
        if jitter:
            self.constants = [
                value * (1 + jitter * (-1) ** i * (1 + i / 3)) for i, value in enumerate(self.constants)
            ]
        self.floor, self.power = self.known[model.student.floor], self.known[model.student.power]
        self.jitter = jitter

    @contextmanager
    def wider(self, bits: int, level: int | None = None) -> Iterator["Setting"]:
        """The same with more bits. The constants stay as they are unless a higher `level` is asked."""
        with self.ar.wider(bits) as ar:
            other = Setting(self.model, ar, level or self.level, self.jitter)
            if level is None:
                vars(other).update(vars(self) | {"ar": ar})
            yield other

    def numbers(self, expressions: Sequence[sp.Expr]) -> Array:
        """Exact numbers, or formulas in the model's names, as an array."""
        ar, scope = self.ar, self.model.scope
        values = [
            constant(e, ar)
            if e.is_Rational or not e.free_symbols
            else ar.number(scope.values([e], self.level)[0].value)
            for e in expressions
        ]
        return np.array(values, dtype=float if ar.is_float else object) * (
            1 - self.jitter if self.jitter else 1
        )

    def transforms(self, s: Array, slopes: bool) -> tuple[Number, ...]:
        """The values of `TRANSFORMS` at s."""
        a, b, *rest = self.model.student.transforms(s, self.ar, self.known, slopes)
        return (a, b, *(rest or (0, 0)), self.floor / s)

    @functools.cached_property
    def bottom(self) -> tuple[Number, ...]:
        """The values of `TRANSFORMS` at s → 0⁺, the floor aside."""
        student, bits = self.model.student, self.ar.bits
        b = self.constants[CONSTANTS.index(m_1)]
        if not student.is_lossless:
            # B nears its limit at least as fast as √s.
            with precision(5 * bits, self.ar.rounding) as ar:
                known = {name: ar.number(value) for name, value in self.known.items()}
                b = student.transforms(ar.full(1, ar.number(self.power) * ar.tiny(2 * bits)), ar, known)[1][0]
        return self.known[student.rank], self.ar.number(b), 0, 0, 0


Branch = Callable[[Setting, Sequence[Point], Sequence[Row | None]], list[Row | None]]


@dataclass(frozen=True)
class Columns:
    """Named formulas in the constants and `arguments`. Those that are exact numbers stay exact."""

    arguments: tuple[sp.Symbol, ...]
    formulas: dict[sp.Symbol, sp.Expr | None] = field(default_factory=dict)

    @functools.cached_property
    def _computed(self) -> dict[sp.Symbol, sp.Expr]:
        return {name: e for name, e in self.formulas.items() if e is not None and not e.is_Number}

    def __call__(self, at: Setting, *values: Number) -> dict[sp.Symbol, Any]:
        function = compiled((*CONSTANTS, *self.arguments), tuple(self._computed.values()))
        return self.formulas | dict(zip(self._computed, function(at.ar, *at.constants, *values), strict=True))


def rows(
    columns: dict[sp.Symbol, Any], count: int, root: Root | None = None, note: str = ""
) -> list[Row | None]:
    """Columns as one row for each point; None where there is no root."""
    lists = [c.tolist() if isinstance(c, np.ndarray) else [c] * count for c in columns.values()]
    found = [True] * count if root is None else root.found.tolist()
    return [
        Row(dict(zip(columns, values, strict=True)), root and (root.at[i], root.inverse[i]), note)
        if found[i]
        else None
        for i, values in enumerate(zip(*lists, strict=True))
    ]


def resumed(guesses: Sequence[Any], size: int, ar: Arithmetic) -> Root:
    """Earlier rows' roots in this arithmetic, with NaN where there is none."""
    root = start(ar.full((len(guesses), size), "nan"), ar)
    if known := [i for i, guess in enumerate(guesses) if guess]:
        root.put(known, Root(*(ar.array(np.array([guesses[i][part] for i in known])) for part in (0, 1))))
    return root
