"""The two sides of the printed equations at someone else's order parameters."""

from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Arithmetic
from ...numerics.certify import Real, Values, certify, height
from ...symbolic.symbols import FLOOR, alpha, lam, s
from ..system import System
from ..traits import SHARE, flattened
from .model import Model, Setting
from .roots import Evaluator


def right_sides(model: Model, given: dict[sp.Symbol, sp.Expr], bits: int) -> list[Real]:
    """What each equation gives, at the α, λ and unknowns in `given`."""
    system = model.system
    sides = {sp.Integer(i): flattened(system.written_out(e.right)) for i, e in enumerate(system.equations)}
    used = system.needed(sides.values()) | {name: e for name, e in system.definitions.items() if name == s}
    share = {SHARE: FLOOR / s} if s in (*used, *system.symbols) else {}
    flat = System(definitions=used | share, observables=sides).given(model.traits.nothing)
    used = {name: system.written_out(e) for name, e in used.items()}
    flat = replace(flat, definitions={name: system.written_out(e) for name, e in flat.definitions.items()})

    def evaluate(ar: Arithmetic) -> Values:
        at = Setting(model, ar, ar.bits)
        values = {name: at.numbers([value]) for name, value in ({alpha: given[alpha]} | given).items()}
        for (name, formula), value in zip(
            used.items(), Evaluator(flat, used.values())(at, values), strict=True
        ):
            if not value[0] > 0:
                hint = (
                    " (the equations hold for λ > 0; at λ = 0 only their limit does)"
                    if formula.has(lam)
                    else ""
                )
                raise InputError(f"At these values {name} = {formula} is not positive{hint}.")
        formulas = [e for e in flat.observables.values() if e is not None]
        columns = Evaluator(flat, formulas)(at, values)
        return {i: e if e.is_Number else c[0] for i, (e, c) in enumerate(zip(formulas, columns, strict=True))}

    return list(certify(evaluate, bits, height(given.values()), limit=500).values())
