"""What the options come to, once they are checked. The public classes each hold one of these records."""

from dataclasses import dataclass
from pathlib import Path

import sympy as sp

from ..engine.solving.model import Model
from ..engine.solving.regimes import Regimes
from ..engine.system import System
from ..errors import InputError
from ..models.activations.sigma import Sigma, inequality
from ..models.networks.student import Student
from ..models.networks.target import Target
from ..models.spectra.measure import Measure
from ..models.spectra.moment_bounds import UNDETERMINED, Moments
from ..models.spectra.transforms import Transforms
from ..numerics.certify import bits_for
from ..numerics.scope import Scope
from ..results.target import Definitions, TargetRecord, by_name, target_record
from ..symbolic.aliases import Inputs
from ..symbolic.lock import Frozen, lazy
from ..symbolic.parsing.parameters import Parameters
from ..theories.builtin import BuiltIn
from ..theories.parts.methods import Method


def digits_or_usual(digits: int | None, usual: int = System.digits) -> int:
    """The digits that were asked for, or else the `usual` number. A bad number is refused."""
    bits_for(digits := usual if digits is None else digits)
    return digits


@dataclass(frozen=True, eq=False)
class ActivationSpec:
    inputs: Inputs
    parameters: Parameters
    sigma: Sigma


@dataclass(frozen=True, eq=False)
class SpectrumSpec:
    inputs: Inputs
    parameters: Parameters
    scope: Scope
    measure: Measure
    notes: tuple[str, ...]
    paths: tuple[str | Path, ...]
    is_array: bool = False  # given from Python, so that its text cannot be read again

    @property
    def measures(self) -> list[Measure]:
        """The measure, or its two bounds."""
        return list(self.measure.bounds) if isinstance(self.measure, Moments) else [self.measure]

    @lazy
    def transforms(self) -> list[Transforms]:
        """A and B of each of the `measures`."""
        return [Transforms(measure.transforms, measure.mean) for measure in self.measures]


@dataclass(frozen=True, eq=False)
class NetworkSpec:
    inputs: Inputs
    parameters: Parameters
    scope: Scope
    spectrum: SpectrumSpec
    target: Target
    notes: tuple[str, ...] = ()  # how the activations and the blocks were read

    def record(self, digits: int) -> TargetRecord:
        """The target as it is printed."""
        facts = list(map(inequality, self.parameters.facts()))
        return target_record(self.target, self.scope, self.spectrum.measure, digits, facts)

    def by_name(self, values: Definitions) -> Definitions:
        """These definitions as they are printed."""
        return by_name(self.target, self.scope, self.spectrum.scope, self.spectrum.measure.mean, values)


@dataclass(frozen=True, eq=False)
class Specification(Frozen):
    """A whole problem."""

    inputs: Inputs
    network: NetworkSpec
    theory: BuiltIn
    method: Method
    models: list[Model]  # one, or two that bound the error
    student: Student  # as the user stated it; beyond degree 1 the models have an equivalent one
    penalty: sp.Expr | None  # λ, unless it is to be found
    names_lambda: bool  # whether λ was given, if only as "optimal"
    notes: tuple[str, ...]  # how the spectrum and the activations were read
    upper_bound: bool | None = None  # whether the error only bounds the Bayes error, where it may

    _transient = ("regimes",)

    @lazy
    def regimes(self) -> list[Regimes]:
        """The solver of each of the `models`."""
        return [Regimes(model) for model in self.models]

    @property
    def needed(self) -> list[sp.Expr]:
        """The quantities that must have values before anything is solved."""
        return [*self.models[0].inputs, *([] if self.penalty is None else [self.penalty])]

    def digits(self, asked: int | None) -> int:
        """The digits asked for; or else the usual number, which is lower for a slow theory."""
        return digits_or_usual(asked, self.regimes[0].system.digits)

    def require_paper(self, command: str) -> None:
        """Refuse a theory that this command does not cover."""
        if self.theory.title:
            raise InputError(
                f"{command} does not cover {self.theory.title}. solve, curve, equations and check do."
            )

    def determined(self) -> Regimes:
        """The regimes of the one model. Moments that only bound the error are refused."""
        if self.models[1:]:
            raise InputError(UNDETERMINED)
        return self.regimes[0]
