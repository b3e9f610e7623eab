"""`--minimize`: the solution at the best value of one parameter."""

from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Point
from ..engine.solving.parameters import least
from ..engine.solving.solver import solve
from ..errors import InputError, PrecisionError
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..numerics.scope import as_numbers
from ..reports.solutions import Solution
from ..symbolic.aliases import Mpf, Several
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import number, split, typed
from ..symbolic.symbols import error
from .learner import changed
from .options import assignments, interval
from .points import solutions
from .specification import Specification

MAX_DIGITS = 300  # the search works with twice as many
AT_END = "The error is least at an end of the range of {}."


@dataclass(frozen=True)
class Range:
    """A parameter, and the ends between which it is looked for."""

    name: str
    low: sp.Expr
    high: sp.Expr
    text: str

    @property
    def start(self) -> dict[str, str]:
        """A value at which the problem is first checked. It is no round number, which may be special."""
        return {self.name: typed((7 * self.low + 10 * self.high) / 17)}


@exclusive
def read_range(given: Several, flag: str = "--minimize") -> Range | None:
    """From NAME=LOW:HIGH, or from a table of one name."""
    if given is None:
        return None
    pairs = [(name, interval(ends)) for name, ends in assignments(given, flag, "a=0:1").items()]
    if len(pairs) != 1 or len(ends := split(pairs[0][1], ":")) != 2:
        raise InputError(f"{flag} takes one NAME=LOW:HIGH, such as a=0:1.")
    low, high = (number(end, flag) for end in ends)
    if not low < high:
        raise InputError(f"{flag} {'='.join(pairs[0])} is empty: LOW must be below HIGH.")
    return Range(pairs[0][0], low, high, "=".join(pairs[0]))


def minimized(spec: Specification, over: Range, alpha: sp.Expr, digits: int) -> Solution:
    """The solution with the least error, with the parameter's value among its `params`."""
    if digits > MAX_DIGITS:
        raise InputError(f"--minimize gives at most {MAX_DIGITS} digits.")

    def at(value: sp.Expr) -> Specification:
        return changed(spec, param={over.name: typed(value)})

    def error_at(value: sp.Expr, bits: int) -> Mpf:
        own = at(value)
        (solved,) = solve(own.determined(), [Point(alpha, own.penalty)], bits, [error])
        if isinstance(solved, PrecisionError):
            raise solved
        return (real := solved.values[error]) and real.value

    best = least(error_at, over.low, over.high, bits_for(max(digits, 17)))
    own = at(best)
    (solution,) = solutions(own, [Point(alpha, own.penalty)], digits)
    note = AT_END.format(over.name) if best in (over.low, over.high) else ""
    params = {over.name: certified(as_numbers([best], digits)[0], digits)}
    return replace(solution, params=params, note=f"{note} {solution.note}".strip())
