"""Certified solutions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..engine.proofs.claims import Enclosure
from ..engine.proofs.solutions import prove_solution, require_provable
from ..engine.solving.model import Point
from ..engine.solving.regimes import Regimes
from ..engine.solving.solver import solve
from ..errors import PrecisionError
from ..numerics.balls import NoProof
from ..numerics.certify import bits_for, decimal
from ..numerics.digits import certified
from ..symbolic.aliases import Inputs, Mpf
from ..symbolic.symbols import error, lam
from ..theories.catalogue import further_errors


@dataclass(frozen=True, repr=False)
class SolutionRecord:
    """The fixed point at one α."""

    inputs: Inputs
    digits: int
    alpha: Mpf
    error: Mpf = None
    error_estimate: Mpf = None
    lam: Mpf = None
    order_parameters: dict[str, Mpf] = field(default_factory=dict)
    rho: Mpf = None
    eps_r: Mpf = None
    offset_variance: Mpf = None
    error_low: Mpf = None
    error_high: Mpf = None
    params: dict[str, Mpf] = field(default_factory=dict)
    note: str = ""
    failure: str = ""
    observables: dict[str, Mpf] = field(default_factory=dict)  # whatever else the theory reports
    varied: dict[str, Mpf] = field(default_factory=dict)  # the layers, noise and λ that a sweep gave it
    upper_bound: bool | None = None  # at n ∝ d²: whether `error` only bounds the Bayes error
    enclosure: Enclosure | None = None  # of the error, if a proof was asked for
    box: dict[str, Enclosure] | None = None  # which holds exactly one solution

    @property
    def proved(self) -> bool:
        """Whether the error is proved to lie in `enclosure`."""
        return self.enclosure is not None

    def __getattr__(self, name: str) -> Mpf:
        """A further error that some theory reports; None if this problem's theory does not."""
        if name not in further_errors():
            raise AttributeError(f"{type(self).__name__} has no attribute {name}.")
        return self.observables.get(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *further_errors()]

    @property
    def train_loss(self) -> Mpf:
        """The mean loss on the training samples, without the penalty."""
        return self.observables.get("train_loss")

    @property
    def train_error(self) -> Mpf:
        """The test error's counterpart on the training samples."""
        return self.observables.get("train_error")

    @property
    def intercept(self) -> Mpf:
        """The fitted intercept; in regression, less the target's own constant."""
        return self.observables.get("intercept")

    @property
    def error_amp(self) -> Mpf:
        """The error that message passing reaches, for a channel or a prior of your own."""
        return self.observables.get("error_amp")

    @property
    def free_energy(self) -> Mpf:
        """−F, per dimension."""
        return self.observables.get("free_energy")

    @property
    def mutual_information(self) -> Mpf:
        """Between the labels and the weights of the shallow equivalent, in nats per dimension."""
        return self.observables.get("mutual_information")


S = TypeVar("S", bound=SolutionRecord)


def filled(blanks: Sequence[S], regimes: Sequence[Regimes], points: Sequence[Point], prove: bool) -> list[S]:
    """Each record with the solution at its point, or with a `failure`. Two `regimes` bound the error."""
    digits, results = blanks[0].digits, []
    if prove and regimes[1:]:
        raise NoProof("moments(...) only bound the spectrum")
    for point in points if prove else ():
        require_provable(regimes[0], point)
    for blank, point, *solved in zip(
        blanks, points, *(solve(each, points, bits_for(digits)) for each in regimes), strict=True
    ):
        if failure := next((s for s in solved if isinstance(s, PrecisionError)), None):
            results.append(replace(blank, failure=str(failure)))
            continue
        values = {name: real and certified(real.value, digits) for name, real in solved[0].values.items()}
        fields = {"error": values.pop(error), "lam": values.pop(lam, None), "note": solved[0].note}
        order = {name.name: values.pop(name) for name in regimes[0].system.order_parameters}
        fields["observables"] = {name.name: value for name, value in values.items()}
        if solved[1:]:
            low, high = (certified(s.values[error].value, digits) for s in solved)
            agree = decimal(low, digits) == decimal(high, digits)
            fields = {"error": high if agree else None, "error_low": low, "error_high": high}
            order = dict.fromkeys(order)
        if prove:
            try:
                proof = prove_solution(regimes[0], point, solved[0], digits)
            except NoProof as lacking:
                results.append(replace(blank, failure=str(lacking)))
                continue
            fields |= {"enclosure": proof.enclosures[0], "box": proof.box}
        estimate = max(s.values[error].error for s in solved)
        results.append(replace(blank, error_estimate=estimate, order_parameters=order, **fields))
    return results
