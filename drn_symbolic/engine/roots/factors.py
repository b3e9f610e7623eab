"""An equation without the factors that hide its roots from ball arithmetic.

A repeated factor makes a root multiple, and no box around a multiple root passes the Krawczyk test. A factor
such as 1/q or exp(−q) has no zero, but it is singular or tends to 0 at an end of the box.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

MAX_DEGREE, MAX_TERMS = 100, 3000  # of a polynomial that is multiplied out; more would take seconds


class Factored(NamedTuple):
    """Where the equation is defined, it holds exactly where `simple` is 0. Each form has the same zeros."""

    simple: sp.Expr  # the product of the distinct factors that can vanish
    repeated: tuple[sp.Expr, ...]  # the factors of `simple` that the equation holds more than once
    forms: tuple[sp.Expr, ...]  # other ways to write it, any of which may have the narrowest interval


def _hidden(e: sp.Expr, names: dict[sp.Expr, sp.Dummy]) -> sp.Expr:
    """`e` as a rational function, with a name for each part that is no sum, product or whole power."""
    if e.is_Add or e.is_Mul:
        return e.func(*(_hidden(arg, names) for arg in e.args))
    if e.is_Pow and e.exp.is_Integer:
        return _hidden(e.base, names) ** e.exp
    if e.is_Pow and e.exp.is_Rational and e.exp.p != 1:
        return _hidden(sp.Pow(e.base, sp.Rational(1, e.exp.q)), names) ** e.exp.p
    return e if e.is_Rational else names.setdefault(e, sp.Dummy())


def _degree(e: sp.Expr) -> int:
    """A bound on the total degree of a polynomial that is not multiplied out."""
    if e.is_Pow:
        return _degree(e.base) * int(e.exp)
    if e.is_Add:
        return max(map(_degree, e.args))
    return sum(map(_degree, e.args)) if e.is_Mul else int(e.is_Symbol)


def polynomial(e: sp.Expr, variables: Sequence[sp.Symbol]) -> fmpq_mpoly | None:
    """`e` as FLINT's polynomial over the rationals; None if it is no polynomial, or is too long."""
    names: dict[sp.Expr, sp.Dummy] = {}
    if not (_hidden(e, names).is_polynomial() and names.keys() <= set(variables)):
        return None
    degree = _degree(e)
    if degree > MAX_DEGREE or math.comb(degree + len(variables), degree) > MAX_TERMS:
        return None
    terms = {powers: fmpq(int(k.p), int(k.q)) for powers, k in sp.Poly(e, *variables).terms() if k}
    return fmpq_mpoly_ctx.get(("x", len(variables))).from_dict(terms)


def _irreducible(e: sp.Expr) -> list[tuple[sp.Expr, int]]:
    """The factors of a polynomial that are not constant, with their powers; or itself, if it is too long."""
    variables = list(sp.ordered(e.free_symbols))
    whole = polynomial(e, variables) if variables else None
    if whole is None or whole.is_zero():
        return [(e, 1)] if variables or e == 0 else []
    factors = ((f.to_dict().items(), int(n)) for f, n in whole.factor()[1])
    return [
        (sp.Poly({tuple(map(int, powers)): int(k.p) for powers, k in terms}, *variables).as_expr(), n)
        for terms, n in factors
    ]


def factored(residual: sp.Expr) -> Factored:
    """The factors of a residual's numerator.

    >>> q = sp.Symbol("q", positive=True)
    >>> factored(sp.exp(-q) * (q - 2 + 1 / q))[:2]
    (q - 1, (q - 1,))
    """
    names: dict[sp.Expr, sp.Dummy] = {}
    numerator, denominator = sp.together(_hidden(residual, names)).as_numer_denom()
    back = {name: e for e, name in names.items()}
    powers: dict[sp.Expr, int] = {}
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(numerator)):
        for factor, n in _irreducible(base):
            powers[factor] = powers.get(factor, 0) + n * int(power)
    is_unchanged = list(powers.values()) == [1] and denominator.is_number
    kept = {f: n for f, n in powers.items() if not f.xreplace(back).is_nonzero}
    simple = sp.Mul(*kept).xreplace(back)
    # At an infinite end q³ − q is ∞ − ∞, but Horner's form (q² − 1)q has a sign.
    nested = sp.Mul(*(sp.horner(f) if f.free_symbols and _degree(f) < 40 else f for f in kept))
    return Factored(
        residual if is_unchanged and kept else simple,
        tuple(f.xreplace(back) for f, n in kept.items() if n > 1),
        tuple(dict.fromkeys((residual, nested.xreplace(back)))),
    )
