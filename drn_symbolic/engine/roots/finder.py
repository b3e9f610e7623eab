"""The entry to this folder: every root of a System inside its box, and the observables at a root."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array
from ...numerics.balls import NoProof
from ...numerics.certify import Evaluation, Real, certify, height
from ...symbolic.functions import Computed
from ...symbolic.integrals import Mean
from ..statement import Named
from .bisection import Bisection
from .degenerate import record, root_near
from .equations import TWO_GAUSSIANS, Findings, IsolatedRoot, SquareSystem
from .formulas import substituted
from .proved import examine_cell, keep_root, middle
from .scan import scan
from .starts import from_starts

MORE_BITS = 2600  # a value may lose this many bits to cancellation, or a tenth as many if it takes a mean
MAX_SUSPECTS = 60  # so many of the cells that bisection leaves are examined; more are likely to be adjacent


class RootList(NamedTuple):
    """The `roots` strictly inside a box. If the list `is_complete`, it is proved that there is no other.

    Each of the `doubts` describes a place where the equations nearly hold, but no root could be shown.
    """

    roots: list[IsolatedRoot]
    is_complete: bool
    doubts: list[str]
    is_from_start: bool = False  # the rest of the box was not searched


def _bisection(system: SquareSystem) -> Bisection | None:
    """None if the equations hold a mean, or a function that has no enclosure."""
    try:
        return None if system.has_means else Bisection(system)
    except NoProof:
        return None


def find_roots(system: SquareSystem, starts: Sequence[Array] = ()) -> RootList:
    """Bisect the box in Arb, and search by other means wherever that does not decide, `starts` first.

    >>> from drn_symbolic.engine.statement import Unknown
    >>> m = sp.Symbol("m", real=True)
    >>> found = find_roots(SquareSystem((Unknown(m, sp.S(-1), sp.S(1)),), (sp.tanh(20 * m) - m,)))
    >>> [f"{float(1 - root.point[0]):.1e}" for root in found.roots if root.point[0] > 0], found.is_complete
    (['8.5e-18'], True)
    """
    findings, is_complete, needs_search, hints = Findings(), False, True, []
    if bisection := _bisection(system):
        bisection.run()
        are_decided = [keep_root(system, bisection, box, findings) for box in bisection.boxes]
        findings.proved, finest, waiting = len(findings.roots), bisection.finest, bisection.waiting
        are_decided += [examine_cell(system, cell, findings) for cell in finest[:MAX_SUSPECTS]]
        is_unfinished = bool(waiting or finest[MAX_SUSPECTS:])
        is_complete = all(are_decided) and not is_unfinished
        needs_search = is_unfinished or (len(system.unknowns) > 1 and not is_complete)
        hints = [at for at in map(middle, waiting[:: 1 + len(waiting) // MAX_SUSPECTS]) if at is not None]
    for point in starts if needs_search else ():
        record(findings, system, root_near(system, point))
    if starts and findings.roots and system.effort is TWO_GAUSSIANS and system.unknowns[1:]:
        return RootList(findings.roots, False, [], is_from_start=True)  # many starts would take minutes
    if needs_search and len(system.unknowns) == 1:
        scan(system, findings)
    elif needs_search:
        from_starts(system, findings, hints)
    return RootList(findings.roots, is_complete, list(map(system.describe, findings.doubts)))


def values_at(
    root: IsolatedRoot, system: SquareSystem, observables: Named, bits: int
) -> Mapping[sp.Symbol, Real | None]:
    """Formulas in the unknowns at a root, each right to `bits` bits.

    An observable is None if it has no digits: if it is undefined, or cannot be told from 0.
    """
    formulas = {name: substituted(e, root.exact) for name, e in observables.items()}
    computed = {name: e for name, e in formulas.items() if not e.is_Rational}

    def evaluate(ar: Arithmetic) -> Evaluation:
        if not computed:
            return formulas
        (row,) = system.evaluate(tuple(computed.values()), root.refined(ar)[None], ar)
        return formulas | dict(zip(computed, row, strict=True))

    extra = height(formulas.values()) + max(0, system.lost_bits(root.point) - 8)
    most = (
        MORE_BITS
        if not sp.Tuple(*system.residuals, *computed.values()).has(Mean, Computed)
        else MORE_BITS // 10
    )
    try:
        return certify(evaluate, bits, extra, most)
    except PrecisionError:
        return certify(evaluate, bits, extra + most, 1, set(formulas) - set(system.symbols))
