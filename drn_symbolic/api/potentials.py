"""The one-line form of a theory: its equations and their solutions together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..reports.potential import StationaryPoints
from ..results.solutions import SolutionRecord
from ..symbolic.aliases import Json, Typed
from ..symbolic.document import Block, Paragraph
from .theory import ByName, Theory, TheoryEquations


@dataclass(frozen=True, repr=False, eq=False)
class Potential(TheoryEquations):
    """A potential's `equations` and stationary `points`, lowest potential first. `potential` makes one."""

    _solved: StationaryPoints | None = None
    notes: tuple[str, ...] = ()
    points: tuple[SolutionRecord, ...] | None = None  # None while a parameter has no value
    complete: bool = False  # whether it is proved that no point is missing
    failed: bool = False  # whether the search failed at some point of a grid

    def _blocks(self) -> list[Block]:
        points = self._solved._blocks()[1:] if self._solved else map(Paragraph, self.notes)
        return [*super()._blocks(), *points]

    def _record(self) -> dict[str, Json]:
        unsolved = {"points": None, "complete": False, "notes": self.notes}
        return super()._record() | (self._solved._record() if self._solved else unsolved)

    def _rows(self) -> list[dict[str, Json]]:
        return self._solved._rows() if self._solved else []


def solved(theory: Theory, digits: int, prove: bool) -> Potential:
    """A theory's equations, with its stationary points if every parameter has a value."""
    derivation = vars(theory.equations(digits))
    if theory.free and not prove:
        note = f"For the solutions, give {', '.join(theory.free)} a value with --param."
        return Potential(**derivation, notes=(note,))
    found = theory.solve(digits=digits, prove=prove)
    results = {name: getattr(found, name) for name in ("notes", "points", "complete", "failed")}
    return Potential(**derivation, _solved=found, **results)


def potential(
    expr: Typed = None,
    unknown: ByName = (),
    *,
    observable: ByName = (),
    param: Mapping[str, Typed] | None = None,
    assume: str | Sequence[str] | None = None,
    digits: int = 30,
    prove: bool = False,
    **keys: Json,
) -> Potential:
    """The equations of a `Theory`, whose keywords it takes, and its solutions if every parameter has a value.

    >>> glass = potential("(1 - q)^2 + E[log(2*cosh(2*sqrt(q)*xi))]", {"q": (0, 1)})
    >>> [round(float(point.unknowns["q"]), 10) for point in glass.points]
    [0.5303683921]
    """
    return solved(
        Theory(expr, unknown, observable=observable, param=param, assume=assume, **keys), digits, prove
    )
