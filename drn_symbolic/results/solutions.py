"""The one record of a solution, and how a built-in problem fills it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from ..engine.proofs.claims import Enclosure
from ..engine.proofs.solutions import prove_solution, require_provable
from ..engine.solving.model import Point
from ..engine.solving.regimes import Regimes
from ..engine.solving.solver import Solved, solve
from ..errors import PrecisionError
from ..numerics.balls import NoProof
from ..numerics.certify import bits_for, decimal
from ..numerics.digits import certified
from ..symbolic.aliases import Mpf
from ..symbolic.lock import exclusive
from ..symbolic.symbols import error, lam
from ..theories.catalogue import further_errors

NO_DIGITS = "A value that is left out is undefined there, or cannot be told from 0."
# What a built-in problem's solution has as attributes, which are None where its theory does not report them.
ATTRIBUTES = (
    "error", "lam", "rho", "eps_r", "offset_variance", "error_low", "error_high", "error_amp", "train_loss",
    "train_error", "intercept", "free_energy", "mutual_information", "potential", *further_errors(),
)  # fmt: skip


class _OnFirstUse:
    """The field `observables`. It may be given as a function, which is called when it is first read."""

    def __get__(self, record: object, _: type) -> dict[str, Mpf]:
        if record is None:  # a dataclass asks its class for the default
            return cast(dict[str, Mpf], dict)
        if callable(compute := vars(record)["observables"]):
            vars(record)["observables"] = compute()
        return vars(record)["observables"]

    def __set__(self, record: object, values: dict[str, Mpf] | Callable[[], dict[str, Mpf]]) -> None:
        vars(record)["observables"] = values


_ON_FIRST_USE = cast(dict[str, Mpf], _OnFirstUse())


@dataclass(frozen=True, kw_only=True)
class SolutionRecord:
    """One solution of any theory. Its numbers are mpmath's, or None where no digit could be certified.

    The `quantities` and the built-in `observables` are also attributes, as `error` and `potential` are.
    """

    params: dict[str, Mpf] = field(default_factory=dict)  # the values of the user's symbols
    unknowns: dict[str, Mpf] = field(default_factory=dict)
    quantities: dict[str, Mpf] = field(default_factory=dict)  # the potential; or the error, λ, ρ and ε_r
    observables: dict[str, Mpf] = _ON_FIRST_USE  # whatever else the theory reports
    error_estimate: Mpf = None
    multiple: bool = False  # whether the Jacobian of the equations is singular here
    enclosures: dict[str, Enclosure] = field(default_factory=dict)  # if a proof was asked for
    box: dict[str, Enclosure] | None = None  # which is proved to hold exactly one solution
    note: str = ""
    failure: str = ""

    @property
    def values(self) -> dict[str, Mpf]:
        """The unknowns, the quantities and the observables, by name."""
        return self.unknowns | self.quantities | self.observables

    @property
    def order_parameters(self) -> dict[str, Mpf]:
        """The unknowns, as the paper calls them."""
        return self.unknowns

    @property
    def enclosure(self) -> Enclosure | None:
        """The interval that is proved to hold the error, or the potential."""
        return next(iter(self.enclosures.values()), None)

    @property
    def proved(self) -> bool:
        """Whether the solution has a `box` and an `enclosure`."""
        return self.box is not None

    def __getattr__(self, name: str) -> Mpf:
        if name not in ATTRIBUTES:
            raise AttributeError(f"{type(self).__name__} has no attribute {name}.")
        key = "lambda" if name == "lam" else name
        return self.quantities[key] if key in self.quantities else self.observables.get(key)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"observables": self.observables}

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *ATTRIBUTES]


S = TypeVar("S", bound=SolutionRecord)


def _numbers(solved: Solved, digits: int) -> dict[str, Mpf]:
    return {name.name: real and certified(real.value, digits) for name, real in solved.values.items()}


def _record(blank: S, regimes: Regimes, point: Point, solved: Solved, digits: int, prove: bool) -> S:
    values = _numbers(solved, digits)
    unknowns = {name.name: values.pop(name.name) for name in regimes.system.order_parameters}
    quantities = blank.quantities | {name.name: values.pop(name.name, None) for name in (error, lam)}
    estimate = (real := solved.values[error]) and real.error
    record = replace(
        blank,
        unknowns=unknowns,
        quantities=quantities,
        observables=values,
        error_estimate=estimate,
        note=solved.note,
    )
    if not prove:
        return record
    try:
        proof = prove_solution(regimes, point, solved, digits)
    except NoProof as lacking:
        return replace(blank, failure=str(lacking))
    return replace(record, enclosures={error.name: proof.enclosures[0]}, box=proof.box)


def _bounded(blank: S, low: S, high: S, digits: int) -> S:
    """The solution for a spectrum that lies between two measures. It has an `error` if the bounds agree."""
    agree = decimal(low.error, digits) == decimal(high.error, digits)
    errors = {"error": high.error if agree else None, "error_low": low.error, "error_high": high.error}
    estimate = max(low.error_estimate or 0, high.error_estimate or 0)
    quantities = blank.quantities | errors
    return replace(
        blank, unknowns=dict.fromkeys(low.unknowns), quantities=quantities, error_estimate=estimate
    )


def filled(
    blanks: Sequence[S], regimes: Sequence[Regimes], points: Sequence[Point], digits: int, prove: bool
) -> list[S]:
    """Each record with the solution at its point, or with a `failure`. Two `regimes` bound the error."""
    if prove and regimes[1:]:
        raise NoProof("moments(...) only bound the spectrum")
    for point in points if prove else ():
        require_provable(regimes[0], point)
    results = []
    for blank, point, *outcomes in zip(
        blanks, points, *(solve(each, points, bits_for(digits)) for each in regimes), strict=True
    ):
        if failure := next((each for each in outcomes if isinstance(each, PrecisionError)), None):
            results.append(replace(blank, failure=str(failure)))
            continue
        first, *second = (_record(blank, regimes[0], point, each, digits, prove) for each in outcomes)
        results.append(_bounded(blank, first, second[0], digits) if second else first)
    return results


def may_wait(regimes: Regimes, point: Point) -> bool:
    """Whether the observables cost quadratures of their own, at a single root that can be kept for them."""
    return (
        regimes.has_integrals and not regimes.model.random and regimes.are_regular(regimes.completed([point]))
    )


def filled_on_demand(blank: S, regimes: Regimes, point: Point, digits: int) -> S:
    """As `filled`, for a point that `may_wait`. Its `observables` are computed when one is first read."""
    system, bits = regimes.system, bits_for(digits)
    first = [error, *system.order_parameters]
    (solved,) = solve(regimes, [point], bits, first)
    if isinstance(solved, PrecisionError):
        return replace(blank, failure=str(solved))

    @exclusive
    def observables() -> dict[str, Mpf]:
        (rest,) = solve(
            regimes, [point], bits, [name for name in system.observables if name not in first], [solved]
        )
        if isinstance(rest, PrecisionError):
            raise rest
        return {name: value for name, value in _numbers(rest, digits).items() if name != lam.name}

    return replace(
        _record(blank, regimes, point, solved, digits, False), observables=cast(dict[str, Mpf], observables)
    )
