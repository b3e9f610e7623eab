"""The printed equations rearranged for solving. Every form here is derived from them."""

import functools

import sympy as sp
from sympy.polys.fields import FracElement
from sympy.polys.rings import PolyElement

from ..notation.functions import A, B
from ..notation.symbols import D, K, T, alpha, eps_r, error, lam, m_1, rho, s
from .stationarity import FixedPoint, without_t

# A without a kernel's floor; B; sA′; sB′; and the floor's share of A, κ_*²/s.
TRANSFORMS = A0, B0, A1, B1, FLOOR = sp.symbols("_A _B _sA _sB _floor", real=True)
GAIN = sp.Symbol("_gain", positive=True)
FLAT = {A(0, s): A0 + FLOOR, B(0, s): B0, A(1, s): (A1 - FLOOR) / s, B(1, s): B1 / s}


def flattened(e: sp.Expr) -> sp.Expr:
    """`e` with symbols for the transforms. In A + sA′ the floor cancels here, not in rounded numbers."""
    flat = e.xreplace(FLAT)
    return sp.factor(flat) if flat != e else e


def stable_error(fixed: FixedPoint) -> sp.Expr:
    """The test error. arccos loses half the digits of a small angle; the gap gives its sine directly."""

    def angle(cosine: sp.Expr) -> sp.Expr:
        return sp.atan2(
            sp.sqrt(sp.factor((1 - cosine**2).xreplace(without_t(fixed.potential)))), cosine, evaluate=False
        )

    return fixed.potential.error.replace(sp.acos, angle)


@functools.lru_cache(maxsize=64)
def overlaps(fixed: FixedPoint, zeros: frozenset[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    """The overlaps, the gap and the error from the conjugates and the transforms, given what is exactly 0."""
    potential, nothing = fixed.potential, dict.fromkeys(zeros, sp.S.Zero)
    values = {
        name: flattened(rhs).xreplace(nothing) for name, rhs in fixed.equations if name in potential.order
    }
    if potential.gap:
        name, gap = potential.gap
        gap = gap.xreplace(values)
        if gap.has(K):
            # T − Kq cancels at large α. With B = m₁ − sA it is a sum of positive terms.
            gap = sp.expand(gap.xreplace({T: K * D * m_1 + eps_r, B0: m_1 - s * A0})).xreplace(nothing)
        values[name] = gap
    exact = potential.error.xreplace(values)
    values[error] = exact if exact.is_Number else stable_error(fixed).xreplace(values)
    return values


def is_algebraic(fixed: FixedPoint) -> bool:
    """Whether `eliminated` applies: no expectation, and a penalty λ."""
    return fixed.potential.s.has(lam) and not fixed.has_expectations


def _put(e: FracElement, unknown: PolyElement, value: FracElement) -> FracElement:
    """A rational function with another in place of one of its variables."""
    degree = max(e.numer.degree(unknown), e.denom.degree(unknown))
    powers = [value.numer**n * value.denom ** (degree - n) for n in range(degree + 1)]
    return e.new(
        *(sum(p.coeff_wrt(unknown, n) * w for n, w in enumerate(powers)) for p in (e.numer, e.denom))
    )


@functools.lru_cache(maxsize=8)
def eliminated(fixed: FixedPoint) -> dict[sp.Symbol, sp.Expr]:
    """Every order parameter, and the error, in terms of the transforms alone. One root s is then left."""
    # Sparse polynomials are many times faster here than expressions.
    unknowns = [name for name, _ in fixed.equations]
    field, sides = sp.sfield([*unknowns, *(rhs.xreplace(FLAT) for _, rhs in fixed.equations)])
    names, values = [v.numer for v in sides[: len(unknowns)]], sides[: len(unknowns)]
    pending = [v / rhs - 1 for v, rhs in zip(values, sides[len(unknowns) :], strict=True)]
    while pending:
        choices = [(e, v) for e in pending for v in names if e.numer.degree(v) == 1]
        equation, unknown = min(choices, key=lambda pair: sum(pair[0].numer.degree(v) > 0 for v in names))
        value = -field(equation.numer.coeff_wrt(unknown, 0)) / equation.numer.coeff_wrt(unknown, 1)
        pending = [_put(e, unknown, value) for e in pending if e != equation]
        values = [_put(e, unknown, value) for e in values]
    solved = {name: sp.factor(value.as_expr()) for name, value in zip(unknowns, values, strict=True)}
    result = fixed.potential.error.xreplace(solved)
    return solved | {error: result if result.has(sp.acos) else sp.factor(result)}


@functools.lru_cache(maxsize=8)
def best_penalty(fixed: FixedPoint) -> sp.Expr:
    """The λ + κ_*² at which the error is stationary, for features with no finite layer.

    There B = m₁ − sA/κ₁², and one factor of the derivative of the error is free of the spectrum.

    >>> from drn_symbolic.replica.potentials import POTENTIALS
    >>> from drn_symbolic.replica.stationarity import stationarity
    >>> best_penalty(stationarity(POTENTIALS["ridge", "regression"]))
    _gain*eps_r/rho
    """
    solved, penalty = eliminated(fixed), sp.Dummy()
    (objective,) = [angle.args[0] ** 2 for angle in fixed.potential.error.atoms(sp.acos)] or [
        fixed.potential.error
    ]
    b = m_1 - s * A(0, s) / GAIN
    spectrum = {A0: A(0, s), A1: s * A(1, s), B0: b, B1: s * b.diff(s), FLOOR: sp.S.Zero}
    slope = sp.factor(objective.xreplace(solved)).xreplace(spectrum).diff(s)
    slope = slope.xreplace({A(n, s): sp.Dummy() if n else alpha - penalty / s for n in range(3)})
    factors = sp.factor_list(sp.numer(sp.together(slope)))[1]
    (factor,) = (f for f, _ in factors if f.has(penalty) and not f.has(s, alpha))
    best = -factor.subs(penalty, 0) / factor.diff(penalty)
    return min(best, sp.factor(best.subs(T, rho * m_1 + eps_r)), key=sp.count_ops)


def quadratic_error(fixed: FixedPoint, a: sp.Expr) -> sp.Expr | None:
    """The error in closed form, where A(s) = `a` makes the fixed point a quadratic equation for it."""
    potential = fixed.potential
    if len(potential.order) > 1 or not potential.gap or potential.error != potential.gap[0]:
        return None
    gap, conjugate = potential.error, dict(fixed.equations[1:])
    again = overlaps(fixed, frozenset())[gap].xreplace({A0: a}).xreplace({s: potential.s}).xreplace(conjugate)
    polynomial = sp.numer(sp.cancel((gap - again).subs(K, rho / D))).as_poly(gap)
    if polynomial is None or polynomial.degree() != 2:
        return None
    lead, linear, constant = polynomial.all_coeffs()
    total = sp.expand(-linear / lead)
    return sp.Mul(sp.S.Half, total + sp.sqrt(total**2 - 4 * sp.factor(constant / lead)), evaluate=False)
