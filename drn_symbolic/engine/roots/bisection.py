"""Bisection of a box in Arb, for equations with no means.

A part of the box is dropped if some equation excludes 0 on it, and settled if the Krawczyk test shows that
one known root is all it can hold. Any other part is halved. If none is left over, no root is missing.
"""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import flint
import sympy as sp
from flint import acb, arb, arb_mat

from ...errors import InputError
from ...numerics.balls import arithmetic, function
from ...numerics.intervals import Interval, exponent, on_intervals
from ...numerics.lambdify import Compiled
from ...numerics.namespaces import balls
from ...symbolic.integrals import is_closed
from ...symbolic.lock import LOCK
from ..proofs.integrals import enclose_end
from ..proofs.krawczyk import KrawczykOperator
from .elimination import candidates
from .equations import MAX_ROOTS, TOO_MANY, SquareSystem
from .factors import factored

MAX_PARTS = 12_000  # a few seconds; a multiple root in several unknowns can make parts without end
MAX_OPERATIONS = 600_000  # in all parts together, so that long formulas take no longer than short ones
INFLATIONS = 4  # boxes that are tried for one part, each a little larger than the image of the last box


class Cell(NamedTuple):
    """A part of the box, and how often it was halved in each unknown."""

    sides: tuple[Interval, ...]
    cuts: tuple[int, ...]
    is_candidate: bool = False  # it is known to hold at most one root, so halving it is of no use

    @property
    def depth(self) -> int:
        return max(map(_depth, self.sides))


def _depth(side: Interval) -> int:
    """The leading bits that the two ends of an interval have in common."""
    if not side.is_finite:
        return 0
    return max(0, exponent(max(-side.low, side.high)) - exponent(side.high - side.low))


def _on_balls(formulas: Compiled, box: Sequence[arb]) -> list[arb] | None:
    """The formulas on a box, or None unless they are real and analytic all over it."""
    values = list(map(acb, formulas(arithmetic(True), *map(acb, box))))
    return [v.real for v in values] if all(v.is_finite() and v.imag.contains(0) for v in values) else None


class Bisection:
    """The search of one system. Making it raises `NoProof` if a formula has no enclosure.

    After `run`, each of the `boxes` holds exactly one root, which may lie just outside the system's box and
    may be held by others too. Every other root lies in a cell that could not be halved further
    (`finest`), or that was still `waiting` when the work ran out.
    """

    def __init__(self, system: SquareSystem) -> None:
        self._system, self._size = system, len(system.unknowns)
        factors = [factored(residual) for residual in system.residuals]
        simple = SquareSystem(system.unknowns, tuple(equation.simple for equation in factors))
        self._finest = system.effort.resolutions[-1] + 2 * system.height  # bits that a cell's ends may share
        self._candidates = candidates(simple, self._finest)

        def compiled(*expressions: sp.Expr) -> Compiled:
            return function(system.symbols, expressions)

        self._forms = compiled(*(form for equation in factors for form in equation.forms))
        operations = sum(sp.count_ops(form) for each in factors for form in each.forms)
        self._parts = min(MAX_PARTS, MAX_OPERATIONS // max(operations, 1))
        self._simple = compiled(*simple.residuals)
        self._linearised = compiled(*simple.residuals, *simple.jacobian)
        self._repeated = compiled(*(factor for equation in factors for factor in equation.repeated))
        # The potential may hold means even where Stein's lemma has left none in the equations.
        self._original = compiled(*system.residuals, *filter(is_closed, sp.Add.make_args(system.potential)))
        self.boxes: list[list[arb]] = []
        self.finest: list[Cell] = []
        self.waiting: list[Cell] = []

    def run(self) -> None:
        """Search the whole box, wide parts first, so that one hard spot cannot use up all the work."""
        system = self._system
        with balls(system.effort.depth + 64):
            self._whole = tuple(
                Interval(enclose_end(v.low, {}), enclose_end(v.high, {})) for v in system.unknowns
            )
        uncut = (0,) * self._size
        queue = collections.deque(
            [Cell(self._whole, uncut)]
            if self._candidates is None
            else [Cell(sides, uncut, is_candidate=True) for sides in self._candidates]
        )
        for _ in range(self._parts):
            if not queue:
                break
            LOCK.give_way()
            cell = queue.popleft()
            with balls(64 + system.height + 2 * cell.depth):
                queue += self._examined(cell)
        self.waiting += queue

    def _examined(self, cell: Cell) -> list[Cell]:
        """The halves of a cell; none if it is dropped, settled or given up."""
        pairs = zip(cell.sides, self._whole, strict=True)
        if any(side.high < whole.low or side.low > whole.high for side, whole in pairs):
            return []  # it came from rounding an end outwards
        values = self._forms(on_intervals(), *cell.sides)
        if not all(value.holds(0) for value in values):
            return []
        if all(value.low.is_zero() and value.high.is_zero() for value in values):
            raise InputError(TOO_MANY)
        is_finite = all(side.is_finite for side in cell.sides)
        operator = self._operator([_inflated(side.ball) for side in cell.sides]) if is_finite else None
        if self._settles(operator):
            return []
        open_sides = [j for j, side in enumerate(cell.sides) if not self._is_finest(side, self._whole[j])]
        if cell.is_candidate or not open_sides:
            self.finest.append(cell)
            return []
        shares = operator.shares() if operator else [0.0] * self._size
        j = max(open_sides, key=lambda j: (round(shares[j], 1), -cell.cuts[j]))
        cuts, halves = tuple(n + (i == j) for i, n in enumerate(cell.cuts)), cell.sides[j].halves()
        return [Cell((*cell.sides[:j], half, *cell.sides[j + 1 :]), cuts) for half in halves]

    def _is_finest(self, side: Interval, whole: Interval) -> bool:
        """Whether halving has reached its limit, which lies further at an end of the box and at 0."""
        effort = self._system.effort
        ends = [end for end in (side.low, side.high) if end.is_finite() and not end.is_zero()]
        if any(abs(exponent(end)) > effort.depth for end in ends):
            return True
        at_an_end = side.low <= whole.low or side.high >= whole.high
        return _depth(side) >= (effort.depth if at_an_end else self._finest)

    def _operator(self, box: Sequence[arb]) -> KrawczykOperator | None:
        """None where the equations are not analytic."""
        on_box = _on_balls(self._linearised, box)
        at_middle = on_box and _on_balls(self._simple, [ball.mid() for ball in box])
        if not (on_box and at_middle):
            return None
        return KrawczykOperator(box, at_middle, arb_mat(self._size, self._size, on_box[self._size :]))

    def _settles(self, operator: KrawczykOperator | None) -> bool:
        """Whether the box is shown to hold no root, or exactly one root, which is then kept.

        Every root of a box lies in its image. So the next box to try is the image, whose sides have the
        proportions that the test needs.
        """
        for _ in range(INFLATIONS):
            if operator is None or operator.excludes():
                return operator is not None
            if not operator.may_contract():
                return False
            image = operator.image(operator.box)
            if all(outer.contains_interior(inner) for outer, inner in zip(operator.box, image, strict=True)):
                self.boxes.append(list(operator.box))
                if len(self.boxes) > 4 * MAX_ROOTS:
                    raise InputError(TOO_MANY)
                return True
            floors = [ball.rad() * 2.0**-20 for ball in operator.box]  # a linear equation leaves no width
            operator = self._operator([_inflated(b + arb(0, r)) for b, r in zip(image, floors, strict=True)])
        return False

    def narrowed(self, box: Sequence[arb]) -> list[arb]:
        """The root of one of the `boxes`, as tightly as Arb's present precision allows."""
        bits, tight = flint.ctx.prec, list(box)
        # A root at 0 has no last bit, and its ball would shrink for ever.
        floors = [ball.rad() * arb((1, -bits - self._system.effort.depth)) for ball in box]
        while (operator := self._operator(tight)) and operator.is_regular:
            image = [a.intersection(b) for a, b in zip(tight, operator.image(tight), strict=True)]
            gains = (new.rad() < old.rad() * 0.99 and old.rad() > floor
                     for new, old, floor in zip(image, tight, floors, strict=True))  # fmt: skip
            if not any(gains):
                break
            tight = image
        return tight

    def is_smooth(self, tight: Sequence[arb]) -> bool:
        """Whether the equations themselves, with all their factors, and the potential are analytic there."""
        return _on_balls(self._original, tight) is not None

    def is_multiple(self, tight: Sequence[arb]) -> bool:
        """Whether the factor that vanishes at a root is repeated."""
        return any(value.contains(0) for value in _on_balls(self._repeated, tight) or ())


def _inflated(ball: arb) -> arb:
    """A slightly larger ball, so that a root on the border between two parts is inside it."""
    return arb(ball.mid(), ball.rad() * 1.125)
