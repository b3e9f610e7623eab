"""Krawczyk's test that a box holds exactly one solution.

With m the middle of the box X and Y any matrix, let K = m − Y F(m) + (I − Y F′(X))(X − m). If K lies inside
X, then F has exactly one zero in X, and it lies in K (Krawczyk, 1969; Moore, 1977).
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import flint
import sympy as sp
from flint import arb, arb_mat

from ...numerics.balls import Balls, NoProof, with_steps
from ...numerics.namespaces import balls
from ...numerics.steps import JUMPS
from ...symbolic.functions import Average, smooth_part
from ...symbolic.integrals import Bound
from ..statement import Named, Unknown
from .integrals import enclose, stretched


@functools.lru_cache(maxsize=256)
def _slopes(e: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> tuple[sp.Expr, ...]:
    """The derivatives of e. A jump gets the slope 0, since `enclose` refuses a box that meets it."""
    smooth = with_steps(stretched(e))
    # A jump under an integral has a slope that must not be lost, so it stays, and is refused.
    slopes = [smooth.diff(symbol) for symbol in symbols]
    integrals = {node: sp.Dummy(real=True) for slope in slopes for node in slope.atoms(Bound)}
    back = {name: node for node, name in integrals.items()}
    return tuple(smooth_part(slope.xreplace(integrals)).xreplace(back) for slope in slopes)


@dataclass(frozen=True)
class Equalities:
    """`residuals` = 0, in the unknowns and the `definitions`. An `Average` sums over one of the `tables`."""

    unknowns: Sequence[Unknown]
    definitions: Named
    residuals: Sequence[sp.Expr]
    tables: Mapping[int, Sequence[str]] = field(default_factory=dict)

    def enclosed(self, expressions: Sequence[sp.Expr], values: Balls) -> list[arb]:
        """`enclose`, with the sums over eigenvalues."""
        averages = sp.ordered(sp.Tuple(*expressions).atoms(Average))
        sums = {node: sp.Symbol(f"_sum{i}") for i, node in enumerate(averages)}
        values = dict(values)
        for node, name in sums.items():
            j, k, (at,) = int(node.args[0]), int(node.args[1]), self.enclosed([node.args[2]], values)
            table = self.tables[int(node.args[3])]
            values[name] = sum((z**j / (z + at) ** k for z in map(arb, table)), arb(0)) / len(table)
        return enclose([sp.S(e.xreplace(sums)) for e in expressions], values)

    def at(self, point: Sequence[arb], constants: Balls) -> Balls:
        """A ball for each constant, unknown and definition, when the unknowns lie in the balls `point`."""
        values = constants | dict(zip((unknown.symbol for unknown in self.unknowns), point, strict=True))
        for name, formula in self.definitions.items():
            (values[name],) = self.enclosed([formula], values)
        return values

    def jacobian(self, box: Sequence[arb], constants: Balls) -> arb_mat:
        """F′ on the box: symbolic derivatives, joined by the chain rule."""
        values, size = self.at(box, constants), len(box)
        rows = {unknown.symbol: [arb(i == j) for j in range(size)] for i, unknown in enumerate(self.unknowns)}

        def gradient(e: sp.Expr) -> list[arb]:
            used = tuple(symbol for symbol in rows if symbol in e.free_symbols)
            slopes = dict(zip(used, self.enclosed(_slopes(e, used), values), strict=True))
            if e.has(*JUMPS):
                self.enclosed([e], values)  # this refuses a box that meets a jump
            return [sum((slope * rows[v][j] for v, slope in slopes.items()), arb(0)) for j in range(size)]

        for name, formula in self.definitions.items():
            rows[name] = gradient(formula)
        return arb_mat([gradient(e) for e in self.residuals])


class KrawczykOperator:
    """K on a `box`, from the residuals F at its middle and an enclosure of the Jacobian F′ all over it."""

    def __init__(self, box: Sequence[arb], residuals: Sequence[arb], jacobian: arb_mat) -> None:
        self.box, self.middle, self._jacobian = box, [ball.mid() for ball in box], jacobian
        self._residuals, size = arb_mat([[ball] for ball in residuals]), len(box)
        identity = arb_mat(size, size, 1)
        inverse = jacobian.mid().solve(identity, nonstop=True).mid()  # Y
        self.is_regular = all(entry.is_finite() for entry in inverse.entries())
        self.step = inverse * self._residuals  # Y F(m), which is Newton's step
        self._scaled = inverse * jacobian
        self._rest = identity - self._scaled

    def _offsets(self, part: Sequence[arb]) -> arb_mat:
        return arb_mat([[ball - m] for ball, m in zip(part, self.middle, strict=True)])

    def image(self, part: Sequence[arb]) -> list[arb]:
        """K of a part of the box. It holds every zero that the part holds."""
        moves = (self._rest * self._offsets(part) - self.step).entries()
        return [m + move for m, move in zip(self.middle, moves, strict=True)]

    def excludes(self) -> bool:
        """Whether the mean value theorem, for F or for YF, shows that the box holds no zero."""
        offsets = self._offsets(self.box)
        forms = self._residuals + self._jacobian * offsets, self.step + self._scaled * offsets
        return any(ball > 0 or ball < 0 for form in forms for ball in form.entries())

    def may_contract(self) -> bool:
        """Whether the diagonal of I − YF′ is below 1, without which no box lies around its own image."""
        return self.is_regular and all(abs(self._rest[i, i]) < 1 for i in range(len(self.box)))

    def shares(self) -> list[float]:
        """How much each side of the box adds to the width of F, summed over the equations."""
        widths = [
            [entry.abs_upper() * ball.rad() for entry, ball in zip(row, self.box, strict=True)]
            for row in self._jacobian.tolist()
        ]
        rows = [[float(width / total) for width in row] for row in widths if (total := sum(row)) > 0]
        return [sum(row[j] for row in rows) for j in range(len(self.box))]


def _size(unknown: Unknown, middle: arb, constants: Balls) -> arb:
    """The scale of an unknown, which is no more than its distance from the ends of its interval."""
    size = abs(middle).max(1)
    for end, side in ((unknown.low, 1), (unknown.high, -1)):
        if end.is_finite:
            size = size.min((middle - enclose([end], constants)[0]) * side)
    if not size > 0:
        raise NoProof(f"{unknown.symbol} is not inside its interval", is_final=False)
    return size.lower()


def krawczyk(
    equalities: Equalities, guess: list[arb], constants: Balls, box_bits: int
) -> tuple[list[arb], list[arb]]:
    """A box of relative radius 2^−box_bits with exactly one solution, and tight balls around that.

    `guess` gains a Newton step, so that a smaller box can be tried next.
    """
    if not guess:
        return [], []
    middle = [ball.mid() for ball in guess]
    sizes = (_size(unknown, m, constants) for unknown, m in zip(equalities.unknowns, middle, strict=True))
    radii = [size * arb(2) ** -box_bits for size in sizes]
    box = [arb(m, radius) for m, radius in zip(middle, radii, strict=True)]
    residuals = equalities.enclosed(equalities.residuals, equalities.at(middle, constants))
    with balls(min(flint.ctx.prec, 3 * box_bits - 44)):
        jacobian = equalities.jacobian(box, constants)
    operator = KrawczykOperator(box, residuals, jacobian)
    if not operator.is_regular:
        raise NoProof("the Jacobian is singular, so the solution may be a multiple one", is_final=False)
    steps, tight = operator.step.entries(), operator.image(box)
    if all(abs(step) < radius * arb(2) ** (box_bits - 30) for step, radius in zip(steps, radii, strict=True)):
        guess[:] = [m if step.contains(0) else m - step for m, step in zip(middle, steps, strict=True)]
    if not all(outer.contains_interior(inner) for outer, inner in zip(box, tight, strict=True)):
        raise NoProof(
            "the Krawczyk test fails, so a box around this solution may hold none, or several", is_final=False
        )
    # The solution lies in every such image, and F′ is still enclosed on each.
    for _ in range(flint.ctx.prec // 4):
        tight = [a.intersection(b) for a, b in zip(tight, operator.image(tight), strict=True)]
    return box, tight
