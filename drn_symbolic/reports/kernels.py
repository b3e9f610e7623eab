"""The kernels and the edge of chaos in print."""

from dataclasses import dataclass

import sympy as sp

from ..models.networks.kernels import NNGP, NTK
from ..results.kernels import KernelPoint, t
from ..results.target import Definitions
from ..symbolic.aliases import Axes, Inputs, Json, Mpf
from ..symbolic.document import Block, Code, Echo, Formula, Formulas, Paragraph, Table
from ..symbolic.functions import plain
from ..symbolic.integrals import Bound
from ..symbolic.lock import exclusive
from ..symbolic.printing import formula
from ..symbolic.symbols import r
from . import plots
from .definitions import definition_lines, definition_records
from .description import describe_network
from .result import Result, digits_of, input_digits

WIDE = (
    "These are theorems in the limit of infinite width (Neal, 1996; Lee et al., 2018; Jacot, Gabriel and "
    "Hongler, 2018). Every layer is trained, and the readout has no bias."
)
MEAN_FIELD = "This is the mean-field theory of infinite width (Poole et al., 2016; Schoenholz et al., 2017)."
UNDEFINED = "At t = −1 a jump makes the NTK infinite or undefined, so it is left out."
UNSTABLE = "The fixed point is unstable: a variance near it moves away from it, layer by layer."
NAMES = NNGP, NTK


@dataclass(frozen=True, repr=False, eq=False)
class Kernels(Result):
    """`points` with a `correlation`, `nngp` and `ntk` each; or with no grid, `nngp` and `ntk` in t."""

    inputs: Inputs
    digits: int
    notes: tuple[str, ...]
    points: tuple[KernelPoint, ...] = ()
    _formulas: tuple[sp.Expr, ...] = ()
    _definitions: Definitions | None = None

    @property
    @exclusive
    def nngp(self) -> sp.Expr | None:
        """The NNGP kernel as a formula in t, in plain sympy."""
        return plain(self._formulas[0]) if self._formulas else None

    @property
    @exclusive
    def ntk(self) -> sp.Expr | None:
        """The neural tangent kernel as a formula in t, in plain sympy."""
        return plain(self._formulas[1]) if self._formulas else None

    @property
    def _remarks(self) -> list[str]:
        return [*([UNDEFINED] if any(p.ntk is None for p in self.points) else []), *self.notes, WIDE]

    def _rows(self) -> list[dict[str, Json]]:
        return [
            {"correlation": input_digits(point.correlation, self.digits)}
            | {name: digits_of(getattr(point, name), self.digits) for name in ("nngp", "ntk")}
            for point in self.points
        ] or super()._rows()

    def _record(self) -> dict[str, Json]:
        own: dict[str, Json] = {"points": self._rows() if self.points else []}
        if not self.points:
            own |= dict(zip(("nngp", "ntk"), map(formula, self._formulas), strict=True))
            own["definitions"] = definition_records(self._definitions or [], self.digits)
        return {**own, "notes": self._remarks}

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [Echo("The kernels of a network", *describe_network(self.inputs), ".")]
        if self.points:
            blocks.append(Table([t, *NAMES], [[cell or "" for cell in row.values()] for row in self._rows()]))
        else:
            whole = sp.Tuple(*self._formulas)
            is_short = sp.count_ops(whole) < 90 and not whole.has(Bound)
            own = [d for d in self._definitions or [] if d[1] != 0]
            lines = list(map(Formula, NAMES, whole)) if is_short else definition_lines(own, self.digits)
            blocks += [Paragraph("For two inputs of correlation ", t, ", between −1 and 1,"), Formulas(lines)]
            if whole.has(Bound):
                blocks.append(Paragraph("No closed form was found for the means that are left."))
        return [*blocks, *map(Paragraph, self._remarks)]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw both kernels against the correlation."""
        curves = [
            ({t: point.correlation}, name, getattr(point, key))
            for name, key in zip(NAMES, ("nngp", "ntk"), strict=True)
            for point in self.points
        ]
        return plots.against_longest(ax, curves, "kernel")


@dataclass(frozen=True, repr=False, eq=False)
class Edge(Result):
    """The critical `weight_variance`, its root `gain`, and the fixed point `variance`, or None."""

    inputs: Inputs
    digits: int
    weight_variance: Mpf
    gain: Mpf
    variance: Mpf
    stable: bool | None
    notes: tuple[str, ...]

    def _rows(self) -> list[dict[str, Json]]:
        names = ("weight_variance", "variance", "gain")
        return [
            {name: digits_of(getattr(self, name), self.digits) for name in names} | {"stable": self.stable}
        ]

    def _record(self) -> dict[str, Json]:
        return {
            **self._rows()[0],
            "notes": [*self.notes, MEAN_FIELD],
        }

    def _blocks(self) -> list[Block]:
        (row,), inputs = self._rows(), self.inputs
        names = {"weight_variance": sp.Symbol("Delta"), "gain": sp.Symbol("gain"), "variance": r}
        lines = [Formula(name, None, row[key]) for key, name in names.items() if row[key] is not None]
        words = Code(inputs["activation"]), ", with bias variance ", Code(inputs["bias-variance"]), "."
        blocks: list[Block] = [Echo("The edge of chaos of ", *words)]
        if lines:
            meaning = ", the weight variance times the fan-in; its root, the gain to initialise with"
            rest = ["; and ", r, ", the variance of the fields in a deep layer"] if lines[2:] else []
            blocks += [
                Formulas(lines),
                Paragraph("These are ", names["weight_variance"], meaning, *rest, "."),
            ]
        remarks = (*([UNSTABLE] if self.stable is False else []), *self.notes, MEAN_FIELD)
        return [*blocks, *map(Paragraph, remarks)]
