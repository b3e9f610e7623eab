"""Even and odd parts, in a form where sigmoid(x) + sigmoid(−x) is seen to be 1."""

import sympy as sp

from ..symbols import x
from .kinks import floored, split
from .signs import Facts, NoClosedForm, Undecided
from .terms import Term, expand

MAX_OPERATIONS, MAX_EXPONENT = 150, 12  # a formula past either limit is not handed to sympy's `cancel`


def cancelled(f: sp.Expr) -> sp.Expr:
    """f with e⁻ᵘ written as 1/eᵘ, logarithms of products opened, and fractions cancelled."""
    f = floored(f)
    if sp.count_ops(f) > MAX_OPERATIONS:
        return f
    powers: dict[sp.Expr, sp.Dummy] = {}

    def rewrite(e: sp.Basic) -> sp.Basic:
        if not isinstance(e, sp.Function) or isinstance(e, sp.Piecewise) or not e.has(x, *powers.values()):
            return e
        if isinstance(e, sp.log):
            opened = sp.expand_log(sp.log(sp.factor(e.args[0])))
            return opened.xreplace({sp.log(t): u for u, t in powers.items()})
        argument = sp.expand_mul(e.args[0])
        if not isinstance(e, sp.exp):
            return e.func(argument, *e.args[1:])
        side = -1 if argument.could_extract_minus_sign() else 1
        return powers.setdefault(side * argument, sp.Dummy(positive=True)) ** side

    result = sp.bottom_up(f, rewrite)
    is_fraction = any(p.exp.is_negative for p in result.atoms(sp.Pow))
    if any(p.exp.is_Integer and abs(p.exp) > MAX_EXPONENT for p in result.atoms(sp.Pow)):
        return f
    if is_fraction and not result.has(sp.Piecewise):
        result = sp.cancel(result)
    for u, t in reversed(powers.items()):
        result = result.xreplace({t: sp.exp(u)})
    return result


def symmetrised(f: sp.Expr, parity: int = 0) -> sp.Expr:
    """f(x) ± f(−x): twice the even part of f for parity 0, and twice the odd part for parity 1."""
    return f + (-1) ** parity * f.xreplace({x: -x})


def uncancelled(f: sp.Expr, facts: Facts) -> sp.Expr:
    """A function with the same centred mean as f. If f is odd up to some kink, it is 0 up to there.

    Quadrature would otherwise have to find a far tail's share as the difference of two halves.

    >>> uncancelled(sp.tanh(x) * sp.Heaviside(x + 20), ())
    Piecewise((0, x < 20), (tanh(x), True))
    """
    try:
        pieces = [p for p in split(symmetrised(f), facts) if not p.high.is_nonpositive]
    except (NoClosedForm, Undecided):
        return f
    if not pieces[1:] or not pieces[0].high.is_positive or cancelled(pieces[0].f) != 0:
        return f
    return sp.Piecewise((0, x < pieces[0].high), *((p.f, x < p.high) for p in pieces[1:]))


def degree(f: sp.Expr, parity: int) -> int | None:
    """The degree of the even or odd part of f: −1 if that is 0, and None if it is no polynomial.

    >>> degree(sp.Max(x, 0), 1), degree(sp.Max(x, 0), 0), degree(sp.tanh(x), 0)
    (1, None, -1)
    """
    try:
        pieces = split(floored(symmetrised(f, parity)), keep_stairs=True)
        first, *others = (expand(cancelled(piece.f)) for piece in pieces)
    except (NoClosedForm, Undecided):
        return None
    is_polynomial = all(shape == Term(shape.power) and shape.power.is_Integer for shape in first)
    if not is_polynomial or any(terms != first for terms in others):
        return None
    return int(max((shape.power for shape in first), default=-1))
