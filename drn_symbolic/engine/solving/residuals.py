"""The printed equations, evaluated at order parameters that the user gives."""

from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...numerics.arithmetic import Arithmetic
from ...numerics.certify import Evaluation, Real, certify, height
from ...symbolic.symbols import FLOOR, lam, s
from ..system import System
from ..traits import SHARE, flattened
from .fixed_points import Evaluator
from .model import Model, Setting


def right_sides(model: Model, given: dict[sp.Symbol, sp.Expr], bits: int) -> list[Real]:
    """The right side of each equation at the α, λ and unknowns in `given`."""
    system = model.system
    sides = {sp.Integer(i): flattened(system.written_out(e.right)) for i, e in enumerate(system.equations)}
    used = system.needed(sides.values()) | {name: e for name, e in system.definitions.items() if name == s}
    share = {SHARE: FLOOR / s} if s in (*used, *system.symbols) else {}
    flat = System(definitions=used | share, observables=sides).given(model.traits.nothing)
    used = {name: system.written_out(e) for name, e in used.items()}
    flat = replace(flat, definitions={name: system.written_out(e) for name, e in flat.definitions.items()})

    def evaluate(ar: Arithmetic) -> Evaluation:
        at = Setting(model, ar, ar.bits)
        values = {name: at.numbers([value]) for name, value in given.items()}
        for name, (value,) in zip(used, Evaluator(flat, used.values())(at, values), strict=True):
            if not value > 0:
                message = f"At these values {name} = {used[name]} is not positive"
                if used[name].has(lam):
                    message += " (the equations hold for λ > 0; at λ = 0 only their limit does)"
                raise InputError(f"{message}.")
        formulas = [e for e in flat.observables.values() if e is not None]
        columns = Evaluator(flat, formulas)(at, values)
        return {i: e if e.is_Number else c[0] for i, (e, c) in enumerate(zip(formulas, columns, strict=True))}

    return list(certify(evaluate, bits, height(given.values()), limit=500).values())
