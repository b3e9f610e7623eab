"""A and B near s = 0 and s = ∞, as series with named coefficients, which are moments of μ where possible."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import sympy as sp

from ...errors import InputError
from ...models.spectra.atoms import IDENTITY
from ...models.spectra.moment_bounds import Moments
from ...numerics.arithmetic import Arithmetic, Number, precision
from ...symbolic.symbols import A0, A1, B0, B1, GAIN, m_1
from ..series import ONE, ZERO, Abbreviations, NoSeries, Series
from .model import Model, Setting


def _symbol(stem: str, k: int) -> sp.Symbol:
    return sp.Symbol(f"{stem}_{k}" if k >= 0 else f"{stem}_neg{-k}", positive=True)


@dataclass
class End:
    """A = Σₙ (−s)ⁿ m₋ₙ at small s, which is large α; and A = −Σₙ (−s)⁻ⁿ mₙ at large s. B = m₁ − sA.

    Behind a layer of finite width, A and B have the same form with coefficients of their own, Aₖ and Bₖ.
    """

    model: Model
    direction: int  # 1 for α → 0, and −1 for α → ∞
    named: dict[sp.Symbol, tuple[sp.Symbol, int]] = field(default_factory=dict)  # A or B, and the order n

    @property
    def _gain(self) -> sp.Expr:
        """What s is divided by, so that the coefficients are those of μ itself."""
        student = self.model.student
        return GAIN if student.is_wide and student.gain != 1 else ONE

    @property
    def mean(self) -> sp.Expr:
        """m₁ as it stands in the coefficients: 1 for the identity, and otherwise a symbol."""
        return ONE if self.model.student.measure == IDENTITY else m_1

    def coefficient(self, transform: sp.Symbol, n: int) -> sp.Expr:
        """The modulus of the nth coefficient of A or B: 0, 1, or a symbol that is then kept in `named`."""
        student, k = self.model.student, n * self.direction
        if (k == 0 and self.direction > 0) or (student.rank == 0 and not student.has_signal):
            return ZERO
        if transform == B0 and not student.has_signal:
            return ZERO
        if transform == B0 and (student.is_wide or (k == 0 and student.is_lossless)):
            transform, k = A0, k + 1
        elif not student.is_wide:
            if (transform, k) == (A0, 0) and student.rank == 1:
                return ONE
            self.named[symbol := _symbol("A" if transform == A0 else "B", k)] = transform, n
            return symbol
        # A spectrum that is known only by its moments has no known rank.
        has_full_rank = student.rank == 1 and not isinstance(student.measure, Moments)
        if student.measure == IDENTITY or (k == 0 and has_full_rank):
            return ONE
        self.named[symbol := m_1 if k == 1 else _symbol("m", k)] = A0, k * self.direction
        return symbol

    def transforms(self, s: Series, names: Abbreviations) -> dict[sp.Symbol, Series]:
        """A, B, sA′ and sB′."""
        small = s.scaled(1 / self._gain).power(sp.Integer(-self.direction), names)
        if small.valuation <= 0:
            raise NoSeries("s does not tend to the end at which A and B are expanded")

        def term(transform: sp.Symbol, is_slope: bool, n: int) -> sp.Expr:
            factor = -self.direction * n if is_slope else 1
            return -self.direction * (-1) ** n * factor * self.coefficient(transform, n)

        parts = {A0: (A0, False), B0: (B0, False), A1: (A0, True), B1: (B0, True)}
        return {name: small.into(functools.partial(term, *part)) for name, part in parts.items()}

    def meaning(self, symbol: sp.Symbol) -> str:
        """A coefficient's definition in words."""
        transform, n = self.named[symbol]
        k = n * self.direction
        if self.model.student.is_wide:
            return f"the moment of μ of order {k}" + ("" if k > 0 else ", over z > 0")
        name = "A" if transform == A0 else "B"
        return f"the size of the coefficient of s^{-k} in the student's {name}(s)"

    def formula(self, symbol: sp.Symbol) -> sp.Expr | None:
        """A coefficient in the model's names; it may be ∞. None where it can only be `measured`."""
        student, (transform, n) = self.model.student, self.named[symbol]
        k = n * self.direction
        if isinstance(student.measure, Moments) and not 0 < k <= len(student.measure.given):
            raise InputError(
                f"This order needs {self.meaning(symbol)}, which moments(...) does not give. "
                "Lower --order, or give more of the spectrum."
            )
        if (transform, k) == (A0, 0):
            return student.rank
        if not student.is_wide:
            return None
        return student.measure.moments(k)[-1] if k > 0 else student.measure.inverse_moment(-k)

    def measured(self, symbols: Sequence[sp.Symbol], ar: Arithmetic) -> list[Number]:
        """Coefficients as divided differences of A and B, with a step as small as the precision.

        The step changes with the precision, so two evaluations agree only on a coefficient that is finite.
        """
        count = max(self.named[symbol][1] for symbol in symbols) + 1
        bits, student = (count + 1) * ar.bits, self.model.student
        with precision(bits, ar.rounding) as fine:
            at = Setting(self.model, fine, bits)
            nodes = [j * fine.tiny(ar.bits) for j in range(1, count + 1)]
            points = fine.array([at.value(self._gain) * node**-self.direction for node in nodes])
            values = at.transforms(points)
            # The exact value at the end itself exposes any mass that is nearer to it than the step.
            end = at.numbers([student.rank if self.direction < 0 else ZERO])[0]
            tables = {A0: ([0, *nodes], [end, *values[A0]]), B0: (nodes, list(values[B0]))}
            sizes = [abs(_difference(*tables[name], n)) for name, n in map(self.named.__getitem__, symbols)]
        return list(map(ar.number, sizes))


def _difference(nodes: Sequence[Number], values: Sequence[Number], n: int) -> Number:
    """The nth divided difference, at the first nodes."""
    for gap in range(1, n + 1):
        values = [(values[i + 1] - values[i]) / (nodes[i + gap] - nodes[i]) for i in range(len(values) - 1)]
    return values[0]
