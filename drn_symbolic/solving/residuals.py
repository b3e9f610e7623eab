"""The right-hand sides of the printed equations at someone else's order parameters."""

import sympy as sp

from ..errors import InputError
from ..notation.symbols import alpha, lam, s
from ..numerics.arithmetic import Arithmetic
from ..numerics.certify import Real, certify, height
from ..replica.reduction import FLAT, TRANSFORMS
from .conjugates import channel
from .model import Columns, Model, Setting


def right_sides(model: Model, given: dict[sp.Symbol, sp.Expr], bits: int) -> dict[sp.Symbol, Real]:
    """What each equation gives, at the α, λ and order parameters in `given`."""
    fixed, potential = model.fixed, model.fixed.potential
    zeros = dict.fromkeys(model.zeros, sp.S.Zero)
    overlaps = {
        name: rhs.xreplace(FLAT).xreplace(zeros) for name, rhs in fixed.equations if name in potential.order
    }
    names = tuple(name for name in given if name != alpha)

    def evaluate(ar: Arithmetic) -> dict[sp.Symbol, object]:
        at = Setting(model, ar, ar.bits)
        values = {name: at.numbers([value]) for name, value in given.items()}
        values |= Columns(names, dict(fixed.where))(at, *(values[name] for name in names))
        for name, definition in fixed.where.items():
            if not values[name][0] > 0:
                hint = " (the equations hold for λ > 0; at λ = 0 only their limit does)" * definition.has(lam)
                raise InputError(f"At these values {name} = {definition} is not positive{hint}.")
        arguments = (*(values[name] for name in (*names, s)), *at.transforms(values[s], slopes=True))
        sides = Columns((*names, s, *TRANSFORMS), overlaps)(at, *arguments)
        sides |= dict(zip(potential.conjugate, channel(fixed)(at, values[alpha], values).T, strict=True))
        return {name: side if isinstance(side, sp.Basic) else side[0] for name, side in sides.items()}

    return certify(evaluate, bits, height(given.values()), limit=500)
