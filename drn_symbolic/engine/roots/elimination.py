"""Where the roots of polynomial equations in one or two unknowns can lie.

The resultant of two equations is a polynomial in one unknown that vanishes at every root. Arb isolates its
zeros, however close or large, so bisection can start from a few tiny cells and not from the whole box.
"""

import itertools

from flint import arb, fmpq_poly

from ...numerics.intervals import Interval, exponent
from ...numerics.namespaces import balls
from .equations import SquareSystem
from .factors import polynomial

MAX_DEGREE = 150  # of a resultant; isolating the zeros of a longer resultant can take longer than bisection


def _resultants(system: SquareSystem) -> list[fmpq_poly] | None:
    """For each unknown a polynomial that is 0 at every root; None if the equations give none."""
    size, equations = len(system.symbols), [polynomial(e, system.symbols) for e in system.residuals]
    polynomials = [equation for equation in equations if equation is not None]
    if size > 2 or len(polynomials) < size:
        return None
    if size == 2:
        first, second = polynomials
        if first.total_degree() * second.total_degree() > MAX_DEGREE:
            return None
        polynomials = [first.resultant(second, 1), first.resultant(second, 0)]
        # The resultant of two constants is 1, so it says nothing if both equations lack an unknown.
        if not all(a > 0 or b > 0 for a, b in zip(first.degrees(), second.degrees(), strict=True)):
            return None
    if any(p.is_zero() for p in polynomials):
        return None
    terms = [{powers[i]: k for powers, k in p.to_dict().items()} for i, p in enumerate(polynomials)]
    return [fmpq_poly([by_power.get(n, 0) for n in range(max(by_power) + 1)]) for by_power in terms]


def _real_zeros(resultant: fmpq_poly, bits: int) -> list[Interval]:
    """Disjoint intervals that each hold one real zero, and have at least `bits` leading bits in common."""
    with balls(bits + 16):
        zeros = [z.real for z, _ in resultant.numer().complex_roots() if z.imag.is_zero()]  # type: ignore[misc, has-type]
        radii = [arb((1, (-bits if z.is_zero() else exponent(z)) - bits)) for z in zeros]
        sides = [Interval(z - radius, z + radius) for z, radius in zip(zeros, radii, strict=True)]
        are_apart = all(a.high < b.low or b.high < a.low for a, b in itertools.combinations(sides, 2))
    return sides if are_apart else _real_zeros(resultant, 2 * bits)


def candidates(system: SquareSystem, bits: int) -> list[tuple[Interval, ...]] | None:
    """Tiny boxes that together hold every real root, and each at most one; None if that cannot be had.

    >>> import sympy as sp
    >>> from drn_symbolic.engine.statement import Unknown
    >>> u, v = sp.symbols("u v")
    >>> circle_and_line = SquareSystem((Unknown(u), Unknown(v)), (u**2 + v**2 - 25, v - 3))
    >>> [[round(float(side.low)) for side in box] for box in candidates(circle_and_line, 64)]
    [[-4, 3], [4, 3]]
    """
    if (resultants := _resultants(system)) is None:
        return None
    return list(itertools.product(*(_real_zeros(resultant, bits) for resultant in resultants)))
