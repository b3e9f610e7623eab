"""The thresholds of a Bayes problem."""

from dataclasses import dataclass, field

from ..engine.solving.model import Setting
from ..engine.solving.regimes import Regimes
from ..errors import PrecisionError
from ..numerics.certify import bits_for, certify_each, height
from ..numerics.digits import certified
from ..symbolic.aliases import Mpf


@dataclass(frozen=True)
class Transition:
    """The thresholds at one value of the swept `params`; None where there is none."""

    alpha_c: Mpf = None  # q = 0 turns unstable
    alpha_spinodal: Mpf = None  # a better branch appears
    alpha_it: Mpf = None  # it takes the lower free energy
    alpha_amp: Mpf = None  # the worse branch ends
    params: dict[str, Mpf] = field(default_factory=dict)
    failure: str = ""


def transition(regimes: Regimes, digits: int) -> Transition:
    """Each threshold, right to `digits` digits."""
    model = regimes.model
    (found,) = certify_each(
        lambda ar, level, _: [regimes.thresholds(Setting(model, ar, level))],
        1, bits_for(digits), height(model.inputs), limit=64,
    )  # fmt: skip
    if isinstance(found, PrecisionError):
        raise found
    return Transition(**{name: certified(real and real.value, digits) for name, real in found.items()})  # type: ignore[arg-type]
