"""The transitions at one point of a grid."""

from dataclasses import dataclass, field

from ..engine.curves.branching import thresholds_in_alpha
from ..engine.curves.locating import Located, Values
from ..engine.curves.search import transitions
from ..engine.solving.regimes import Regimes
from ..engine.statement import POTENTIAL, Unknown
from ..engine.system import System
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..symbolic.aliases import Mpf
from .solutions import NO_DIGITS, SolutionRecord


@dataclass(frozen=True, kw_only=True)
class Transition(SolutionRecord):
    """The solution at a transition, whose place is in `params`. At a tie the `other` is as good."""

    kind: str  # fold, branch, tie or where
    other: SolutionRecord | None = None


@dataclass(frozen=True)
class ThresholdPoint:
    """The `transitions` at one value of the swept `params`. A built-in problem names those of the first."""

    params: dict[str, Mpf] = field(default_factory=dict)
    transitions: tuple[Transition, ...] = ()
    notes: tuple[str, ...] = ()
    failure: str = ""
    alpha_c: Mpf = None  # q = 0 turns unstable
    alpha_spinodal: Mpf = None  # a better branch appears
    alpha_it: Mpf = None  # it takes the lower free energy
    alpha_amp: Mpf = None  # the worse branch ends


def _transition(found: Located, params: dict[str, Mpf], digits: int) -> Transition:
    def record(reals: Values) -> SolutionRecord:
        values = {name.name: certified(real and real.value, digits) for name, real in reals.items()}
        return SolutionRecord(
            params=params | {(name := found.family.parameter.name): values.pop(name)},
            unknowns={v.name: values.pop(v.name, None) for v in found.family.unknowns},
            quantities={name: values.pop(name) for name in [POTENTIAL.name] if name in values},
            observables=values,
        )

    return Transition(
        **vars(record(found.values)), kind=found.kind, other=(found.other and record(found.other)) or None
    )


def of_problem(regimes: Regimes, params: dict[str, Mpf], digits: int) -> ThresholdPoint:
    """The transitions in α of a built-in problem, each right to `digits` digits."""
    named, found = thresholds_in_alpha(regimes, bits_for(digits))
    values = {name: certified(real and real.value, digits) for name, real in named.items()}
    return ThresholdPoint(
        params, tuple(_transition(each, params, digits) for each in found), (), "", **values
    )


def of_theory(system: System, over: Unknown, params: dict[str, Mpf], digits: int) -> ThresholdPoint:
    """The transitions of a user's theory while one parameter runs through its interval."""
    search = transitions(system, over, bits_for(digits))
    found = tuple(_transition(each, params, digits) for each in search.found)
    lacks_digits = any(value is None for each in found for value in (each.params | each.unknowns).values())
    notes = (*dict.fromkeys(search.notes), *([NO_DIGITS] if lacks_digits else []))
    return ThresholdPoint(params, found, notes, " ".join(dict.fromkeys(search.failures)))
