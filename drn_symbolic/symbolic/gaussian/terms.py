"""Writing a smooth function as a sum of terms xⁿ · exp(quadratic) · erf factors."""

from typing import NamedTuple

import sympy as sp

from ..symbols import ONE, ZERO, x
from .signs import NoClosedForm
from .tidy import work

MAX_TERMS = 400  # a longer expansion is left to quadrature
Erfs = tuple[tuple[sp.Expr, sp.Expr], ...]  # the pair (a, b) of each factor erf(ax + b)


class Term(NamedTuple):
    """xᵖᵒʷᵉʳ · exp(square·x² + linear·x) · Π erf(a·x + b) · rest. No rule takes a `rest` other than 1."""

    power: sp.Expr = ZERO
    square: sp.Expr = ZERO
    linear: sp.Expr = ZERO
    erfs: Erfs = ()
    rest: sp.Expr = ONE

    def times(self, other: "Term") -> "Term":
        return Term(
            self.power + other.power,
            self.square + other.square,
            self.linear + other.linear,
            tuple(sorted(self.erfs + other.erfs, key=sp.default_sort_key)),
            self.rest * other.rest,
        )

    def expression(self) -> sp.Expr:
        erfs = (sp.erf(a * x + b) for a, b in self.erfs)
        return sp.Mul(x**self.power, sp.exp(self.square * x**2 + self.linear * x), *erfs, self.rest)


Terms = dict[Term, sp.Expr]


def add(*sums: Terms) -> Terms:
    """The sum, without the terms that cancel."""
    total: Terms = {}
    for terms in sums:
        for shape, coefficient in terms.items():
            total[shape] = total.get(shape, ZERO) + coefficient
    if len(total) > MAX_TERMS:
        raise NoClosedForm(f"the expansion has more than {MAX_TERMS} terms")
    return {shape: coefficient for shape, coefficient in total.items() if coefficient != 0}


def multiply(left: Terms, right: Terms) -> Terms:
    """The product, multiplied out."""
    if len(left) * len(right) > 8 * MAX_TERMS:
        raise NoClosedForm(f"the expansion has more than {MAX_TERMS} terms")
    product = add(*({a.times(b): p * q} for a, p in left.items() for b, q in right.items()))
    work(sp.Tuple(*product.values()))
    return product


def _function(f: sp.Expr) -> Terms | None:
    """The terms of exp, sinh or cosh of ax² + bx + c, or of sin, cos, erf or erfc of bx + c; else None."""
    if not isinstance(f, sp.exp | sp.sin | sp.cos | sp.sinh | sp.cosh | sp.erf | sp.erfc):
        return None
    argument = expand(f.args[0])
    c, b, a = (argument.pop(Term(sp.Integer(n)), ZERO) for n in range(3))
    if argument:
        return None

    def exponential(unit: sp.Expr, weight: sp.Expr) -> Terms:
        return {Term(square=unit * a, linear=unit * b): weight * sp.exp(unit * c)}

    if isinstance(f, sp.exp):
        return exponential(ONE, ONE)
    if isinstance(f, sp.sinh | sp.cosh):
        return add(exponential(ONE, ONE / 2), exponential(-ONE, (ONE if f.func is sp.cosh else -ONE) / 2))
    if a != 0:
        return None
    if isinstance(f, sp.sin | sp.cos):
        weight = ONE / 2 if f.func is sp.cos else -sp.I / 2
        return add(exponential(sp.I, weight), exponential(-sp.I, weight.conjugate()))
    side = -ONE if b.could_extract_minus_sign() else ONE
    shape = Term(erfs=((side * b, side * c),))
    return {shape: side} if f.func is sp.erf else {Term(): ONE, shape: -side}


def expand(f: sp.Expr) -> Terms:
    """f as a dictionary from shapes to coefficients that are free of x."""
    if not f.has(x):
        return add({Term(): f})
    if f.is_Add:
        return add(*map(expand, f.args))
    if f.is_Mul or (f.is_Pow and f.base != x and f.exp.is_Integer and 0 < f.exp <= 120):
        product: Terms = {Term(): ONE}
        for factor in map(expand, f.args) if f.is_Mul else [expand(f.base)] * int(f.exp):
            product = multiply(product, factor)
        return product
    base, exponent = f.as_base_exp()
    if base == x and not exponent.has(x):
        return {Term(exponent): ONE}
    if f.is_Pow and base.is_positive and not base.has(x):
        return expand(sp.exp(exponent * sp.log(base), evaluate=False))
    return _function(f) or {Term(rest=f): ONE}
