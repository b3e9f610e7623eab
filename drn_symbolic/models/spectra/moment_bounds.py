"""What finitely many moments say about A.

The moments fix the first cᵢ of Stieltjes' continued fraction, ∫ dμ/(z + s) = 1/(s + c₁/(1 + c₂/(s + …))).
Cut after an odd number of the cᵢ, the fraction is the Gauss rule, which bounds A from above. Cut after an
even number, it is the Gauss–Radau rule with a node at 0, which bounds A from below.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import sympy as sp

from ...errors import InputError
from .atoms import Atomic
from .measure import Implicit, Measure, State, Value
from .series import reciprocal


@dataclass(frozen=True)
class ContinuedFraction(Atomic):
    """The atomic measure of a finite fraction. Its mean is the m₁ that was given, even where A = 0."""

    coefficients: tuple[sp.Expr, ...]
    first_moment: sp.Expr

    @property
    def mean(self) -> sp.Expr:
        return self.first_moment

    def moments(self, count: int) -> list[sp.Expr]:
        series = [sp.S.One] + [sp.S.Zero] * count
        for c in reversed(self.coefficients):
            series = reciprocal([sp.S.One, *(-c * term for term in series[:-1])])
        return [sp.cancel(m) for m in series[1:]]

    def transforms(self, s: sp.Expr, system: Implicit) -> State:
        # A is made one ratio of polynomials, since in a nested fraction sympy isolates roots at every level.
        t = sp.Dummy()
        top, bottom = sp.Poly(0, t, domain=sp.EXRAW), sp.Poly(1, t, domain=sp.EXRAW)
        for level, c in reversed(list(enumerate(self.coefficients))):
            top, bottom = bottom.mul_ground(c), top + bottom * t ** (level % 2)
        return self.with_b(top.as_expr(s) / (top + bottom * t).as_expr(s), s, sp.nan)  # Λ needs the atoms

    @property
    def rank(self) -> sp.Expr:
        odds = sp.S.Zero
        for top, bottom in reversed(list(zip(self.coefficients[::2], self.coefficients[1::2], strict=False))):
            odds = top * (1 + odds) / bottom
        return sp.S.One if len(self.coefficients) % 2 else odds / (1 + odds)

    def atoms(self, value: Value) -> dict[float, float]:
        # The nodes and weights come from the eigenvalues and eigenvectors of the Jacobi matrix.
        c = np.array([0.0, *map(value, self.coefficients), *[0.0] * (1 - len(self.coefficients) % 2)])
        side = np.sqrt(c[1:-1:2] * c[2::2])
        nodes, vectors = np.linalg.eigh(np.diag(c[::2] + c[1::2]) + np.diag(side, -1))
        return dict(zip(nodes.clip(0).tolist(), (vectors[0] ** 2).tolist(), strict=True))


@dataclass(frozen=True)
class Moments(Measure):
    """Any of the measures that have these moments. It has no A of its own, only `bounds`."""

    given: tuple[sp.Expr, ...]
    bounds: tuple[ContinuedFraction, ContinuedFraction]  # least A, greatest A

    def moments(self, count: int) -> list[sp.Expr]:
        if count > len(self.given):
            raise InputError(
                f"Only {len(self.given)} moments were given; ask for at most that many with --moments."
            )
        return list(self.given[:count])

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(UNDETERMINED)

    transforms = sample = atoms = _refuse


UNDETERMINED = (
    "These moments do not determine the measure. On its own, moments(...) serves `drn solve --method bayes`, "
    "which bounds the error; for anything else give a whole spectrum."
)


def from_moments(given: tuple[sp.Expr, ...], sign: Callable[[sp.Expr], int]) -> Measure:
    """The measure that the moments determine, or its bounds. Impossible moments are refused."""
    if any(m.free_symbols for m in given):
        raise InputError(
            "moments(...) needs numbers, since which measures have them depends on the values; use --param."
        )
    top, bottom = [sp.S.One, *given], [sp.S.One, *[sp.S.Zero] * len(given)]
    coefficients: list[sp.Expr] = []
    for k in range(1, len(given) + 1):
        # M = top/bottom = 1/(1 − c·u·M′), where M′ = rest/(c·top) is the rest of the fraction.
        rest = [sp.cancel(p - q) for p, q in zip(top[1:], bottom[1:], strict=False)]
        if sign(rest[0]) <= 0:
            failing = next((k + i for i, term in enumerate(rest) if sign(term)), None)
            if failing is None and coefficients:
                return ContinuedFraction(tuple(coefficients), given[0])
            if k == 1:
                raise InputError("The first moment m1 must be positive.")
            why = "is too small for" if failing == k else "does not fit the one measure that has"
            raise InputError(
                f"No measure on [0, inf) has these moments: m{failing} {why} the moments before it."
            )
        coefficients.append(rest[0])
        top, bottom = [sp.cancel(term / rest[0]) for term in rest], top
    cuts = sorted((len(given) - 1, len(given)), key=lambda n: n % 2)
    low, high = (ContinuedFraction(tuple(coefficients[:n]), given[0]) for n in cuts)
    return Moments(given, (low, high))
