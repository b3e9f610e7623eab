"""Deciding the sign of an expression in the parameters, from what is assumed."""

import sympy as sp

Facts = tuple[sp.Expr, ...]  # quantities known to be positive


class NoClosedForm(Exception):
    """No rule applies. The message says what stood in the way."""


class Undecided(Exception):
    """The answer depends on the sign of `quantity`; the caller tries each case."""

    def __init__(self, quantity: sp.Expr) -> None:
        self.quantity = quantity


def _known(e: sp.Expr, facts: Facts) -> int | None:
    """The sign of e, if sympy knows it, or if e is a number times (a fact + a nonnegative rest)."""
    if e.is_zero or e.is_positive or e.is_negative:
        return bool(e.is_positive) - bool(e.is_negative)
    for fact in facts:
        for symbol in sorted(e.free_symbols & fact.free_symbols, key=str):
            ratio = sp.cancel(e.diff(symbol) / fact.diff(symbol))
            if ratio.is_number and ratio != 0:
                rest = sp.expand(e / ratio - fact)
                if rest.is_nonnegative or rest in facts:
                    return 1 if ratio > 0 else -1
    return None


def sign(e: sp.Expr, facts: Facts) -> int:
    """The sign of e: −1, 0 or 1. `Undecided` names the first factor whose sign the facts leave open."""
    if (result := _known(e, facts)) is not None:
        return result
    if e.is_number:
        raise NoClosedForm(f"the sign of {e} is unknown")
    result = 1
    for factor in sp.Mul.make_args(sp.factor(e)):
        base, power = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
        if (known := _known(base, facts)) is None:
            raise Undecided(base)
        result *= known ** abs(int(power))
    return result
