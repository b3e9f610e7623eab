"""The Bayes error at n = αd²/2. It is that of regression, with the error of denoising a matrix for sA(s)."""

import functools
from dataclasses import dataclass, replace

from ..symbolic.symbols import free_energy, mutual_information
from ..engine.system import System
from .bayes import REGRESSION
from ..engine.traits import Traits


@dataclass(frozen=True)
class Denoising:
    """The potential needs only Λ′ = −A/s, so Λ itself and the free energy are not worked out."""

    def system(self, traits: Traits) -> System:
        return _system(traits)


@functools.lru_cache(maxsize=16)
def _system(traits: Traits) -> System:
    system = REGRESSION.system(traits)
    kept = {
        name: e for name, e in system.observables.items() if name not in (free_energy, mutual_information)
    }
    return replace(system, observables=kept)
