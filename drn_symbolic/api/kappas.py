"""Comparing another program's κ₀, κ₁ and κ_* with those of an activation, with no problem stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from ..checking.compare import Tolerance
from ..checking.diagnosis import exact
from ..checking.headings import Headings, KappaHeadings
from ..checking.records import Record
from ..checking.selection import Selection
from ..errors import InputError
from ..reports.checks import CheckReport
from ..results.checks import CheckedRow
from ..symbolic.aliases import Json
from ..symbolic.symbols import typed_name, x
from .activation import Activation
from .described import spec_of
from .options import COMMAND_KEYS, switch
from .references import Strictness, as_decimal, unread
from .specification import digits_or_usual

KAPPAS = ("kappa1", "kappa_star", "kappa0")  # a row is about the first of these that it has
KEYS = {"activation", "param", "assume", "center", "normalize"}  # any other input states a problem
CLAIM = "Each interval is proved to hold the coefficient."


def _slips(ours: Mapping[str, Decimal], r: Decimal) -> dict[str, dict[str, Decimal]]:
    """What the coefficients would be under each well-known slip, or other convention."""
    kappa1, kappa_star, kappa0 = (ours[name] for name in KAPPAS)
    return {
        "kappa_star is given as its square": {"kappa_star": kappa_star**2},
        "κ₀² is not subtracted in kappa_star": {"kappa_star": (kappa_star**2 + kappa0**2).sqrt()},
        "kappa1 is E[zσ(z)]/√r, where ours is E[zσ(z)]/r": {"kappa1": kappa1 * r.sqrt()},
        "kappa1 is E[zσ(z)], where ours is E[zσ(z)]/r": {"kappa1": kappa1 * r},
    }


def _row(record: Record, ours: Mapping[str, Decimal], tolerance: Tolerance, digits: int) -> CheckedRow:
    size = max(map(abs, ours.values()))  # a coefficient of 0 is measured against the others
    columns = {
        name: tolerance.compare(record.values[name], ours[name], size, record.stderr(name), digits)
        for name in sorted(KAPPAS)
        if name in record.values
    }
    return CheckedRow({}, columns, record.leading, "stderr" in record.values)


@dataclass(frozen=True)
class ActivationReference:
    """An activation. A row may give the `variance` r, which is otherwise 1, and the values of parameters."""

    activation: Activation
    center: bool = False
    normalize: bool = False

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Json]) -> "ActivationReference | None":
        """The reference that some flags state; None unless they state one activation and nothing more."""
        given = {key: value for key, value in inputs.items() if value not in (None, [], {})}
        texts = given.get("activation", [])
        texts = texts if isinstance(texts, list | tuple) else [texts]
        if len(texts) != 1 or given.keys() - {*KEYS, *COMMAND_KEYS}:
            return None
        switches = (switch(given.get(key, False), f"--{key}") for key in ("center", "normalize"))
        return cls(Activation(texts[0], given.get("param"), given.get("assume")), *switches)

    @property
    def _free(self) -> list[str]:
        return sorted(map(typed_name, spec_of(self.activation).sigma.f.free_symbols - {x}))

    @property
    def _inputs(self) -> list[str]:
        """The columns that are inputs."""
        return ["variance", *self._free, *self.activation.inputs["param"]]

    def headings(self, selection: Selection) -> Headings:
        return KappaHeadings(selection, self._free, KAPPAS, [*self._inputs, *KAPPAS])

    def _place(self, record: Record) -> dict[str, Decimal]:
        """The inputs of a row."""
        for name in sorted(record.values.keys() - {*self._inputs, *KAPPAS, "stderr"}):
            raise InputError(
                f"{record.place} has {name}, which belongs to a network and not to an activation. "
                f"State the problem and add the columns alpha and error, or use --ignore {name}."
            )
        place = {name: record.values[name] for name in self._inputs if name in record.values}
        for name in (name for name, value in place.items() if not value.is_finite()):
            raise InputError(f"{record.place}: {name} must be finite, not {place[name]}.")
        return place

    def report(self, records: Sequence[Record], strictness: Strictness) -> CheckReport:
        tolerance, digits = strictness.tolerance(digits_or_usual(strictness.digits))
        inputs, rows, fitting = self.activation.inputs, [], []
        for record in records:
            place = self._place(record)
            r = place.get("variance", Decimal(1))
            param = inputs["param"] | {name: exact(v) for name, v in place.items() if name != "variance"}
            found = Activation(inputs["activation"], param, inputs["assume"]).coefficients(
                exact(r), center=self.center, normalize=self.normalize, digits=digits, prove=strictness.prove
            )
            ours = {name: as_decimal(found.values[name], digits) for name in KAPPAS}
            enclosure = found.enclosures[record.leading] if strictness.prove else None
            rows.append(replace(_row(record, ours, tolerance, digits), params=place, enclosure=enclosure))
            slips = _slips(ours, r).items()
            fitting.append(
                {slip for slip, own in slips if _row(record, ours | own, tolerance, digits).passed}
            )
        shared = [] if all(row.passed for row in rows) else sorted(set.intersection(*fitting))
        hint = f"every row fits if {'; or if '.join(shared)}." if shared else None
        inputs |= {"center": self.center, "normalize": self.normalize}
        inputs["param"] = {name: v for name, v in inputs["param"].items() if name not in rows[0].params}
        notes = [] if "variance" in rows[0].params else ["The variance r is 1, since no column gives it."]
        return CheckReport(inputs, tuple(rows), hint, (*unread(records, set()), *notes), CLAIM)
