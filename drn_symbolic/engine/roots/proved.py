"""From the boxes and cells that bisection ends with, to the roots strictly inside the system's own box."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp
from flint import arb

from ...numerics import nodes
from ...numerics.arithmetic import Arithmetic, Array, from_arb, precision
from ...numerics.namespaces import balls, to_arb
from ..proofs.integrals import enclose
from .bisection import Bisection, Cell
from .degenerate import examined, record
from .equations import END_BITS, Findings, IsolatedRoot, SquareSystem
from .formulas import exact_values


def _numbers(values: Sequence[arb]) -> Array:
    """The middles of balls, with all their bits."""
    with precision(64 + max(value.bits() for value in values)) as ar:
        return np.array([from_arb(value, ar) for value in values], object)


def _margins(system: SquareSystem, tight: Sequence[arb]) -> list[arb]:
    """The distances from each finite end of the box, which are positive inside it."""
    return [
        (ball - enclose([end], {})[0]) * side
        for unknown, ball in zip(system.unknowns, tight, strict=True)
        for end, side in ((unknown.low, 1), (unknown.high, -1))
        if end.is_finite
    ]


def _is_on_an_end(system: SquareSystem, exact: Mapping[sp.Symbol, sp.Expr]) -> bool:
    return any(exact.get(v.symbol) in (v.low, v.high) for v in system.unknowns)


def keep_root(system: SquareSystem, bisection: Bisection, box: Sequence[arb], findings: Findings) -> bool:
    """Keep the root of one box if it is new and inside. Say whether that could be decided."""
    # The most leading bits that the numbers of one side of the box have in common.
    depth = max([0, *(ball.rel_accuracy_bits() for ball in box if ball.is_finite() and not ball.is_exact())])
    bits = 192 + system.height + 4 * depth
    with balls(bits), precision(bits) as ar:
        tight = bisection.narrowed(box)
        point = _numbers(tight)
        if any(root.is_at(point) for root in findings.roots):
            return True
        pairs = zip(box, tight, strict=True)
        radius = _numbers([(outer.rad() - abs(inner - outer.mid())).lower() for outer, inner in pairs])
        tolerance = _numbers([ball.rad() for ball in tight]) + radius * ar.tiny(160)
        exact = exact_values(system, point, tolerance)
        if _is_on_an_end(system, exact):
            return True
        is_smooth, is_multiple = bisection.is_smooth(tight), bisection.is_multiple(tight)
    while True:  # the precision grows until the root is seen to lie on one side of each end
        with balls(bits):
            margins = _margins(system, tight := bisection.narrowed(tight))
        if any(margin < 0 for margin in margins):
            return True
        if all(margin.rel_accuracy_bits() > 16 for margin in margins):
            break
        if (bits := 4 * bits) > 2 * END_BITS:
            findings.doubts.append(point)
            return False
    point = _numbers(tight)

    def refined(ar: Arithmetic) -> Array:
        with balls(ar.bits + 16 + 4 * depth):
            return nodes.ends(np.array(bisection.narrowed(tight), object), ar)

    if is_smooth:
        findings.add(IsolatedRoot(point, radius, refined, is_multiple, exact))
        return True
    # A factor that was left out may have a pole here, or the potential may jump.
    outcome = examined(system, point, 128)
    if isinstance(outcome, IsolatedRoot):
        findings.add(IsolatedRoot(point, radius, refined, outcome.is_multiple, exact))
    elif outcome is not None:
        findings.doubts.append(point)
    return isinstance(outcome, IsolatedRoot)


def middle(cell: Cell) -> Array | None:
    """The middle of a cell that is finite."""
    if not all(side.is_finite for side in cell.sides):
        return None
    with balls(64 + max(side.low.bits() + side.high.bits() for side in cell.sides)):
        return _numbers([((side.low + side.high) / 2).mid() for side in cell.sides])


def examine_cell(system: SquareSystem, cell: Cell, findings: Findings) -> bool:
    """Look for a root that is not simple in a cell of the finest size. Say whether that decides the cell."""
    # The cells around a multiple root reach further from it than their own width.
    resolution = system.effort.resolutions[-1] // 2 + system.height
    if (point := middle(cell)) is None:
        return False
    with precision(64) as ar, balls(64 + 2 * cell.depth):
        if not all(margin > 0 for margin in _margins(system, [side.ball for side in cell.sides])):
            exact = exact_values(system, point, _numbers([side.high - side.low for side in cell.sides]))
            return cell.is_candidate and _is_on_an_end(system, exact) and len(exact) == len(point)
        if not cell.is_candidate and findings.is_near(point, system.room(point) * ar.tiny(resolution)):
            return False
    record(findings, system, outcome := examined(system, point, resolution))
    if not (cell.is_candidate and isinstance(outcome, IsolatedRoot)):
        return False
    return all(side.holds(to_arb(value)) for side, value in zip(cell.sides, outcome.point, strict=True))
