"""Moments, free cumulants and S-transforms, by the arithmetic of truncated power series."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import sympy as sp
from sympy.polys.rings import PolyElement

from ...errors import PrecisionError
from ...symbolic.integrals import Bound

Series = list[PolyElement]  # the coefficients from order 0: rational numbers, or polynomials over them

# The most products of monomials in one coefficient. A series needs about 1,000 coefficients: a minute's work.
_MAX_PRODUCTS = 200_000


def _coefficient(a: Series, b: Series, n: int) -> PolyElement:
    """The coefficient of uⁿ in a·b. The series b may be shorter than a."""
    pairs = list(zip(b, a[n::-1], strict=False))
    if isinstance(a[0], PolyElement) and sum(len(p) * len(q) for p, q in pairs) > _MAX_PRODUCTS:
        raise PrecisionError(
            f"The exact formulas of order {n} are too long to work out. "
            "Ask for fewer --moments, or put rational numbers into the spectrum."
        )
    return sum(p * q for p, q in pairs)


def _times(a: Series, b: Series) -> Series:
    return [_coefficient(a, b, n) for n in range(len(a))]


def reciprocal(a: Series) -> Series:
    """1/a, for a series that starts with 1."""
    b = [a[0]]
    for n in range(1, len(a)):
        b.append(-_coefficient(a, b, n))
    return b


def _without_fractions(operation: Callable[[Series], Series]) -> Callable[[Series], Series]:
    """Rescale u → cu to clear denominators, which saves the gcds. The operation must commute with that."""

    @functools.wraps(operation)
    def scaled(a: Series) -> Series:
        c = 1
        for n, term in enumerate(a):
            rest = term * c**n
            c *= int(rest.clear_denoms()[0] if isinstance(rest, PolyElement) else rest.denominator)
        return [term / c**n for n, term in enumerate(operation([t * c**n for n, t in enumerate(a)]))]

    return scaled


@_without_fractions
def _lagrange(a: Series) -> Series:
    """The series b for which u = w·b(w) solves u = w·a(u). By Lagrange's formula, (n + 1)bₙ = [uⁿ] aⁿ⁺¹."""
    # Only one coefficient of each power is needed, so 2√n products suffice: a¹ … aˢ, then aˢ, a²ˢ, ….
    step = math.isqrt(len(a))
    small = list(accumulate([a] * step, _times))
    large = [a[:1], *accumulate([small[-1]] * ((len(a) - 1) // step), _times)]
    return [_coefficient(small[n % step], large[n // step], n) / (n + 1) for n in range(len(a))]


@_without_fractions
def _inverse(a: Series) -> Series:
    """The series b for which w·b(w) is the inverse function of u·a(u)."""
    return _lagrange(reciprocal(a))


def _in_ring(operation: Callable[..., Series], *lists: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Apply `operation` to series 1 + Σ aₙuⁿ, as far as all the aₙ are finite."""
    count = min([*(list(a).index(sp.oo) for a in lists if sp.oo in a), len(lists[0])])
    values = [sp.sympify(e) for a in lists for e in (1, *a[:count])]
    hidden = {node: sp.Dummy(real=True) for e in values for node in e.atoms(Bound)}
    # Expanded, each power of a denominator would become a variable of its own.
    powers = {p for e in values for p in e.atoms(sp.Pow) if p.base.is_Add and p.exp.is_Integer and p.exp < 0}
    hidden |= {1 / p.base: sp.Dummy(real=True) for p in powers}
    names = hidden | {p: hidden[1 / p.base] ** -p.exp for p in powers}
    values = [e.xreplace(names) for e in values]
    if all(e.is_Rational for e in values):
        elements, back = [sp.QQ.from_sympy(e) for e in values], sp.QQ.to_sympy
    else:
        elements, back = sp.sring(values, domain=sp.QQ)[1], lambda p: p.as_expr()
    series = [elements[i : i + count + 1] for i in range(0, len(elements), count + 1)]
    shown = {name: node for node, name in hidden.items()}
    return [back(e).xreplace(shown) for e in operation(*series)[1:]] + [sp.oo] * (len(lists[0]) - count)


def cumulants(moments: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The free cumulants: with K(w) = 1 + Σ kₙwⁿ, M(u) = K(uM(u)).

    >>> cumulants([1, 2, 5, 14])
    [1, 1, 1, 1]
    """
    return _in_ring(_without_fractions(lambda m: reciprocal(_inverse(m))), moments)


def from_cumulants(cumulants: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The moments M(u) = 1 + Σ mₙuⁿ that solve M(u) = K(uM(u)), from the free cumulants in K."""
    return _in_ring(_lagrange, cumulants)


def free_product(left: Sequence[sp.Expr], right: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The moments of μ₁ ⊠ μ₂, whose S-transform is S₁S₂."""

    def product(a: Series, b: Series) -> Series:
        # At mean 1, (M − 1)/u is the series given, and its inverse is S(w)/(1 + w).
        both = _times(_inverse(a), _inverse(b))
        return _inverse([both[0], *(p + q for p, q in zip(both[1:], both, strict=False))])

    units = [[m / side[0] ** n for n, m in enumerate(side, 1)][1:] for side in (left, right)]
    scale = left[0] * right[0]
    return [scale, *(m if m == sp.oo else m * scale**n for n, m in enumerate(_in_ring(product, *units), 2))]
