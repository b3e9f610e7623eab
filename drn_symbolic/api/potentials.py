"""The one-line form of a theory: its equations and their solutions together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from ..reports.potential import StationaryPoints
from ..reports.result import Result
from ..results.potential import StationaryPoint
from ..symbolic.aliases import Json, Typed
from ..symbolic.document import Block, Paragraph
from .theory import ByName, Theory, TheoryEquations


@dataclass(frozen=True, repr=False, eq=False)
class Potential(Result):
    """A potential's `equations` and stationary `points`, lowest potential first. `potential` makes one."""

    _derivation: TheoryEquations
    _solved: StationaryPoints | None
    notes: tuple[str, ...]

    @property
    def inputs(self) -> dict[str, Json]:
        """The inputs as text, under the keys of a theory's file."""
        return self._derivation.inputs

    @property
    def digits(self) -> int:
        """How many digits are certified."""
        return self._derivation.digits

    @property
    def equations(self) -> list[sp.Eq]:
        """The stationarity equations, in plain sympy."""
        return self._derivation.equations

    @property
    def points(self) -> tuple[StationaryPoint, ...] | None:
        """The stationary points; None while a parameter has no value."""
        return self._solved.points if self._solved else None

    @property
    def complete(self) -> bool:
        """Whether it is proved that no point is missing."""
        return bool(self._solved and self._solved.complete)

    @property
    def failed(self) -> bool:
        """Whether the search failed at some point of a grid."""
        return bool(self._solved and self._solved.failed)

    def python(self, backend: str = "numpy") -> str:
        """The source of a standalone module, for "numpy" or "mpmath", whose `solve()` returns the points."""
        is_single = self._solved and not self._solved._swept
        return self._derivation._module(backend, len(self.points or ()) if is_single else None)

    def _blocks(self) -> list[Block]:
        _, *points = self._solved._blocks() if self._solved else (None, *map(Paragraph, self.notes))
        return [*self._derivation._blocks(), *points]

    def _record(self) -> dict[str, Json]:
        unsolved = {"points": None, "complete": False, "notes": self.notes}
        return self._derivation._record() | (self._solved._record() if self._solved else unsolved)

    def _rows(self) -> list[dict[str, Json]]:
        return self._solved._rows() if self._solved else []


def potential(
    expr: Typed,
    unknown: ByName,
    *,
    observable: ByName = (),
    param: Mapping[str, Typed] | None = None,
    assume: str | Sequence[str] | None = None,
    digits: int = 30,
    prove: bool = False,
) -> Potential:
    """The equations of a `Theory`, and its stationary points if every parameter has a value.

    >>> glass = potential("(1 - q)^2 + E[log(2*cosh(2*sqrt(q)*xi))]", {"q": (0, 1)})
    >>> [round(float(point.unknowns["q"]), 10) for point in glass.points]
    [0.5303683921]
    """
    theory = Theory(expr, unknown, observable=observable, param=param, assume=assume)
    derivation = theory.equations(digits)
    if theory.free and not prove:
        note = f"For the solutions, give {', '.join(theory.free)} a value with --param."
        return Potential(derivation, None, (note,))
    solved = theory.solve(digits=digits, prove=prove)
    return Potential(derivation, solved, solved.notes)
