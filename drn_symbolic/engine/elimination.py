"""Equations rearranged for solving. Every form here is derived from the printed equations."""

from collections.abc import Sequence

import sympy as sp
from sympy.polys.fields import FracElement
from sympy.polys.rings import PolyElement

from .statement import Equation, Named


def _put(e: FracElement, unknown: PolyElement, value: FracElement) -> FracElement:
    """The rational function `e` at `unknown` = `value`. sympy's own substitution takes only constants."""
    if not e:
        return e
    degree = max(e.numer.degree(unknown), e.denom.degree(unknown))
    powers = [(value.numer**n if n else 1) * value.denom ** (degree - n) for n in range(degree + 1)]
    parts = (sum(p.coeff_wrt(unknown, n) * w for n, w in enumerate(powers)) for p in (e.numer, e.denom))
    return e.new(*parts)


def eliminated(equations: Sequence[Equation], unknowns: Sequence[sp.Symbol]) -> dict[sp.Symbol, sp.Expr]:
    """The solution of rational equations that can be solved one at a time, each as a linear one.

    >>> a, b, k = sp.symbols("a b k")
    >>> eliminated([Equation(a, k / b), Equation(b, 2 / (1 + a))], [a, b])
    {a: -k/(k - 2), b: 2 - k}
    """
    # Sparse polynomials are many times faster here than expressions.
    field, parts = sp.sfield([*unknowns, *(side for e in equations for side in (e.left, e.right))])
    values, sides = parts[: len(unknowns)], parts[len(unknowns) :]
    # As a ratio, an equation does not gain the false root at which both its sides vanish.
    pending = [
        left / right - 1 if left else right for left, right in zip(sides[::2], sides[1::2], strict=True)
    ]
    names = [value.numer for value in values]
    while pending:
        choices = [(e, v) for e in pending for v in names if e.numer.degree(v) == 1]
        equation, unknown = min(choices, key=lambda pair: sum(pair[0].numer.degree(v) > 0 for v in names))
        value = -field(equation.numer.coeff_wrt(unknown, 0)) / equation.numer.coeff_wrt(unknown, 1)
        pending = [_put(e, unknown, value) for e in pending if e != equation]
        values = [_put(e, unknown, value) for e in values]
    return {name: sp.factor(value.as_expr()) for name, value in zip(unknowns, values, strict=True)}


def balanced(e: sp.Expr) -> Equation:
    """e = 0 as an equation between two positive sums, for a polynomial in positive quantities."""
    terms = sp.Add.make_args(sp.expand(e))
    above, below = (sp.Add(*(t for t in terms if t.could_extract_minus_sign() == s)) for s in (False, True))
    return Equation(above, -below, in_logs=True)


def limit(e: sp.Expr, values: Named, growing: sp.Symbol | None = None) -> sp.Expr | None:
    """A rational function at `values`, and as the symbol `growing` grows. None where it has no limit."""
    e = sp.S(e.xreplace(values))
    if growing is not None and e.has(growing):
        above, below = (sp.Poly(part, growing) for part in sp.fraction(sp.cancel(e)))
        excess = above.degree() - below.degree()
        if excess > 0:
            return sp.oo * (-1) ** excess  # its coefficients are positive, but for this sign
        return sp.factor(above.LC() / below.LC()) if excess == 0 else sp.S.Zero
    if e.has(sp.nan):
        return None
    return sp.oo if e.has(sp.zoo) else sp.factor(e)
