"""Moments, free cumulants and S-transforms, by the arithmetic of truncated power series."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp

from ..notation.functions import Bound

Series = list[Any]  # coefficients from order 0, in a polynomial ring over the rationals


def _times(a: Series, b: Series) -> Series:
    return [sum((a[i] * b[n - i] for i in range(1, n + 1)), a[0] * b[n]) for n in range(len(a))]


def reciprocal(a: Series) -> Series:
    """1/a, for a series that starts with 1."""
    b = [a[0]]
    for n in range(1, len(a)):
        b.append(-sum(a[i] * b[n - i] for i in range(1, n + 1)))
    return b


def _lagrange(a: Series) -> Series:
    """b such that u = w·b(w) solves u = w·a(u)."""
    power, b = a, []
    for n in range(len(a)):
        b.append(power[n] / (n + 1))
        power = _times(power, a)
    return b


def _inverse(a: Series) -> Series:
    """b such that w·b(w) inverts u·a(u)."""
    return _lagrange(reciprocal(a))


def _in_ring(operation: Callable[..., Series], *lists: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Apply `operation` to series 1 + Σ aₙuⁿ, as far as all the aₙ are finite."""
    count = min([*(list(a).index(sp.oo) for a in lists if sp.oo in a), len(lists[0])])
    values = [sp.sympify(e) for a in lists for e in (1, *a[:count])]
    hidden = {node: sp.Dummy(real=True) for e in values for node in e.atoms(Bound)}
    values = [e.xreplace(hidden) for e in values]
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
    return _in_ring(lambda m: reciprocal(_inverse(m)), moments)


def from_cumulants(cumulants: Sequence[sp.Expr]) -> list[sp.Expr]:
    """The moments that have these free cumulants."""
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
