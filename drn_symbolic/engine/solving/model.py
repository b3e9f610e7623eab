"""A Model, which is a potential with exact constants; and a Setting, which has those constants as numbers."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sympy as sp

from ...models.networks.student import Student
from ...numerics.arithmetic import Arithmetic, Array, Number, finite, float64, precision
from ...numerics.lambdify import constant
from ...numerics.normal import means
from ...numerics.scope import Scope
from ...symbolic.lock import lazy
from ...symbolic.symbols import (
    B0,
    B1,
    B2,
    B_AT_0,
    FLOOR,
    GAIN,
    POWER,
    RANK,
    ROUNDING,
    TRANSFORMS,
    D,
    K,
    T,
    eps_r,
    m_1,
    rho,
    tau,
)
from ..system import System
from ..traits import Derivable, Traits
from .interpolation import Interpolated, Series
from .offsets import Plan

CONSTANTS = (rho, eps_r, T, K, D, m_1)
MIRRORED = 400  # the bits of the least number whose square float64 still holds with room to spare
FAR = 2**12  # where s exceeds this multiple of the features' variance, A and B need more bits
# In place of FAR where A holds a logarithm or an angle, whose leading terms cancel; and for an average, whose
# Jacobians need all their bits.
SOON = 2**3


@dataclass(frozen=True)
class Model:
    """A theory, with the exact constants and the features that specialise it.

    The errors are averaged over each parameter in `random`, which is normal with that variance.
    """

    theory: Derivable
    scope: Scope
    constants: dict[sp.Symbol, sp.Expr]
    student: Student
    random: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)

    @lazy
    def parameters(self) -> dict[sp.Symbol, sp.Expr]:
        """What each constant of the System stands for."""
        student = self.student
        features = {FLOOR: student.floor, GAIN: student.gain, POWER: student.power, RANK: student.rank}
        return self.constants | features

    @lazy
    def traits(self) -> Traits:
        zeros = {name for name in (*CONSTANTS, FLOOR, RANK, tau) if self.parameters.get(name) == 0}
        zeros |= set() if self.student.has_signal else {B0, B1, B2}
        return Traits(frozenset(zeros), self.student.is_lossless, self.student.is_wide)

    @lazy
    def series(self) -> dict[int, Series]:
        """What interpolates the transforms of an average, under the order of their derivatives."""
        return {}

    @property
    def system(self) -> System:
        return self.theory.system(self.traits)

    @lazy
    def inputs(self) -> tuple[sp.Expr, ...]:
        """Every quantity whose value the solver needs."""
        quantities = *self.parameters.values(), *self.random.values(), *self.student.transforms.constants
        return tuple(dict.fromkeys(quantities))

    def exact(self, e: sp.Expr) -> sp.Expr:
        """A formula in the System's constants, rewritten in the names of the scope."""
        return sp.S(e.xreplace(self.parameters))


class Point(NamedTuple):
    """Where to solve. λ is None where it is to be found, or does not apply."""

    alpha: sp.Expr
    lam: sp.Expr | None


class Setting:
    """A model's constants in one arithmetic. They are right to `level` bits.

    The second evaluation of a certificate has `guard` more bits than that.
    `jitter` moves every input by about that fraction, to see how far float64 can be trusted.
    With a `sketch`, every average over the offset takes that one coarse rule.
    """

    def __init__(
        self, model: Model, ar: Arithmetic, level: int, jitter: float = 0.0, sketch: Plan | None = None
    ) -> None:
        self.model, self.ar, self.level, self.jitter, self.sketch = model, ar, level, jitter, sketch
        self.guard = max(0, ar.bits - level) if not ar.is_float else 0
        reals = model.scope.values(model.inputs, level)
        self._known = {e: ar.number(real.value) for e, real in zip(model.inputs, reals, strict=True)}
        self.constants = {name: self._known[e] for name, e in model.parameters.items()}
        for i, name in enumerate(CONSTANTS if jitter else ()):
            self.constants[name] *= 1 + jitter * (-1) ** i * (1 + i / 3)

    @property
    def is_coarse(self) -> bool:
        """Whether the arithmetic lies between float64 and the `level`, and serves only for a first step."""
        return not self.ar.is_float and self.ar.bits < self.level

    @contextmanager
    def wider(self, bits: int, level: int | None = None) -> Iterator["Setting"]:
        """This Setting with `bits` bits. The constants stay as they are unless a higher `level` is asked."""
        with self.ar.wider(bits) as ar:
            other = (
                copy.copy(self) if level is None else Setting(self.model, ar, level, self.jitter, self.sketch)
            )
            other.ar, other.guard = ar, self.guard
            yield other

    @contextmanager
    def in_float64(self) -> Iterator["Setting"]:
        """This Setting in float64."""
        with float64() as ar:
            yield self if self.ar.is_float else Setting(self.model, ar, self.level, self.jitter, self.sketch)

    @contextmanager
    def mirrored(self) -> Iterator["Setting"]:
        """This Setting in float64, but with its own `ROUNDING`, so that the two have the same equations."""
        with self.in_float64() as quick:
            quick.constants[ROUNDING] = quick.ar.tiny(min(self.ar.bits, MIRRORED))
            yield quick

    def sketched(self) -> "Setting":
        """This Setting with a new sketch, if its model has an average.

        A sketch has only about five digits. But its nodes stay where they are, so the difference between its
        errors at two λ has several digits of its own, however small it is.
        """
        other = copy.copy(self)
        other.sketch = Plan(reach=20, fineness=30) if self.model.random else None
        return other

    def numbers(self, expressions: Sequence[sp.Expr]) -> Array:
        """Exact numbers, or formulas in the model's names, as an array."""
        ar, scope = self.ar, self.model.scope
        values = [
            constant(e, ar)
            if e.is_Rational or not e.free_symbols
            else ar.number(scope.values([e], self.level)[0].value)
            for e in expressions
        ]
        array = np.array(values, dtype=float if ar.is_float else object)
        return array * (1 - self.jitter if self.jitter else 1)

    def constant(self, symbol: sp.Symbol) -> Number:
        """The value of one of the System's constants."""
        if symbol == ROUNDING and symbol not in self.constants:
            return self.ar.tiny(self.ar.bits)
        if symbol == B_AT_0 and symbol not in self.constants:
            # B nears B(0⁺) at least as fast as √s, so s = 2^(−2·bits) gives all the bits of the limit.
            with precision(5 * self.ar.bits, self.ar.rounding) as ar:
                known = {name: ar.number(value) for name, value in self._known.items()}
                small = ar.full(1, ar.number(self.constants[POWER]) * ar.tiny(2 * self.ar.bits))
                b = self.model.student.transforms(small, ar, known)[1][0]
            self.constants[symbol] = self.ar.number(b)
        return self.constants[symbol]

    def value(self, e: sp.Expr) -> Number:
        """The value of a formula in the System's constants."""
        return means((e,))(self.ar, self.constants)[0]

    def transforms(self, s: Array, order: int = 0) -> Mapping[sp.Symbol, Array]:
        """Those of the `TRANSFORMS` at s that hold derivatives of A and B up to this `order`."""
        # A jittered Setting does not interpolate, and so shows the error of one that does.
        if self.jitter or not (self.ar.is_float and self.model.random):
            return dict(zip(TRANSFORMS, self._widened(order, s), strict=False))
        power, series = self.constants[POWER], self.model.series.setdefault(order, {})
        values = Interpolated(lambda ratio: self._widened(order, ratio * power), series)(s / power)
        return dict(zip(TRANSFORMS, values, strict=False))

    def _widened(self, order: int, s: Array) -> Array:
        """The transforms, a row for each. They get more bits where their formulas cancel."""
        power, model = self.constants[POWER], self.model
        # B alone loses only the bits of s, and may lose half of its own.
        limit = FAR if order else 1 / self.ar.tiny(self.ar.bits // 2)
        limit = SOON if model.random or model.student.transforms.a.has(sp.log, sp.atan) else limit
        values, is_far = self.ar.full(((2, 6, 8)[order], len(s)), 0), (s > limit * power) & finite(s)
        if not is_far.all():
            for row, near in zip(values, self._transforms(s[~is_far], order), strict=True):
                row[~is_far] = near
        if is_far.any():
            lost = int(self.ar.log(max(s[is_far]) / power) / self.ar.log(2))
            # A formula for A may lose the bits of s twice, B = m₁ − sA once more, and B + sB′ again.
            with precision(self.ar.bits + 5 * min(lost, 4 * self.ar.bits), self.ar.rounding) as ar:
                wide = Setting(model, ar, self.level)._transforms(ar.array(s[is_far]), order)
            values[:, is_far] = self.ar.array(wide)
        return values

    def implicit(self, s: Number) -> list[Number]:
        """The unknowns of the transforms, at one s."""
        columns = self.model.student.transforms.implicit(self.ar.full(1, s), self.ar, self._known)
        return [column[0] for column in columns]

    def log_det(self, s: Array) -> Array:
        """Λ at s."""
        return self.model.student.transforms.log_dets(s, self.ar, self._known)

    def _transforms(self, s: Array, order: int) -> list[Array]:
        values = self.model.student.transforms(s, self.ar, self._known, order)
        return [*values[:4], *(f + slope for f, slope in zip(values, values[2:], strict=False))]
