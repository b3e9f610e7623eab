"""Activations and their coefficients."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import sympy as sp

from ..errors import DrnError
from ..models.activations.callables import formula_of
from ..models.activations.catalogue import CATALOGUE, GATES, MAX_DEGREE
from ..models.activations.sigma import read
from ..numerics.certify import bits_for
from ..reports.coefficient_tables import Catalogue, CoefficientSweep, SweptCoefficients
from ..reports.coefficients import OTHER, Coefficients
from ..results.coefficients import coefficients_record
from ..symbolic.aliases import GivenActivation, Inputs, Several, Typed
from ..symbolic.document import Block, Formula, Formulas
from ..symbolic.functions import plain
from ..symbolic.letters import SIGMA
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import Parameters, typed
from ..symbolic.symbols import x
from .described import Described
from .options import switch, whole
from .specification import ActivationSpec
from .sweeps import Place, Progress, Task, as_text, places, sweep


class Activation(Described[ActivationSpec]):
    """An activation σ: a catalogue name, a formula in x, a sympy expression, or a callable.

    The gated units swiglu, geglu, reglu, glu and gated(EXPR) are activations too.

    A callable may use numpy, scipy.special, PyTorch or sympy. Its formula is traced, and then checked against
    it. `param` gives values to free symbols, and `assume` their signs, as in "a > 0".

    >>> Activation("leaky_relu(x, a)").coefficients().kappa1
    (a + 1)/2
    """

    @exclusive
    def __init__(
        self,
        activation: GivenActivation,
        param: Mapping[str, Typed] | None = None,
        assume: str | Sequence[str] | None = None,
    ) -> None:
        parameters = Parameters.of(param, assume)
        activation = formula_of(activation)
        sigma = read(activation, parameters, may_be_gated=True)
        self._spec = ActivationSpec({"activation": activation, **parameters.inputs()}, parameters, sigma)

    @property
    def expression(self) -> sp.Expr:
        """σ as a sympy expression in x. A gated unit has the factor x′, its second field."""
        return plain(self._spec.sigma.f) * (OTHER if self._spec.sigma.is_gated else 1)

    def _typeset(self) -> list[Block]:
        return [Formulas([Formula(SIGMA(x, *[OTHER] * self._spec.sigma.is_gated), self.expression)])]

    @exclusive
    def coefficients(
        self,
        variance: Typed = 1,
        *,
        center: bool = False,
        normalize: bool = False,
        hermite: int | None = None,
        steps: bool = False,
        digits: int = 30,
        prove: bool = False,
    ) -> Coefficients:
        """κ₀ = E σ(z), κ₁ = E[zσ(z)]/r and κ_* = √(E σ² − κ₀² − rκ₁²), for z ~ N(0, r).

        The formulas are in r, and the values at r = `variance`; with None there are formulas only.
        `hermite=N` adds hₙ = E[σ Heₙ(z/√r)]/√n! up to n = N, `steps` the derivation, and `prove` the
        `enclosures`.

        >>> k = Activation("erf").coefficients(variance="0.5")
        >>> k.kappa1, float(k.values["kappa1"])
        (2/(sqrt(pi)*sqrt(2*r + 1)), 0.7978845608028654)
        """
        sigma, parameters = self._spec.sigma, self._spec.parameters
        bits_for(digits)
        center, normalize = switch(center, "--center"), switch(normalize, "--normalize")
        count = 0 if hermite is None else whole(hermite, "--hermite", 0, MAX_DEGREE) + 1
        at = None if variance is None else parameters.positive(variance, "--variance")
        parameters.check_used([self._spec.inputs["activation"], typed(variance or 1)])
        found = coefficients_record(
            sigma, at, count, digits, center=center, normalize=normalize, steps=steps, prove=prove
        )
        options = {
            "variance": None if at is None else typed(variance),
            "center": center,
            "normalize": normalize,
        }
        return Coefficients(self.inputs | options, digits, sigma.conditions, found, sigma.notes)

    def sweep(
        self,
        param: Mapping[str, Several],
        *,
        executor: Executor | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> CoefficientSweep:
        """`coefficients(**options)` over grids of parameter values.

        >>> sweep = Activation("sin(w*x)").sweep({"w": "1:2:2"}, digits=5)
        >>> print(sweep.csv())
        w,kappa0,kappa1,kappa_star,gain
        1,0,0.60653,0.25388,1.5209
        2,0,0.27067,0.65312,1.4145
        """
        digits, inputs = options.get("digits", 30), self.inputs
        tasks = [
            Task(partial(_coefficients_at, inputs, place, options), partial(_failed, place))
            for place in places(param, digits)
        ]
        shown = inputs | {
            "variance": typed(options.get("variance", 1)),
            **{key: switch(options.get(key, False), f"--{key}") for key in ("center", "normalize")},
            "param": inputs["param"] | as_text(param),
        }
        return sweep(tasks, lambda points: CoefficientSweep(shown, digits, list(points)), executor, progress)


def _coefficients_at(inputs: Inputs, place: Place, options: Inputs) -> list[SweptCoefficients]:
    activation = Activation(inputs["activation"], inputs["param"] | place.texts, inputs["assume"])
    return [(place.numbers, activation.coefficients(**options))]


def _failed(place: Place, failure: DrnError) -> list[SweptCoefficients]:
    return [(place.numbers, str(failure))]


def catalogue(variance: Typed = 1, **options: Any) -> Catalogue:
    """The coefficients of every named activation; `options` are those of `Activation.coefficients`.

    >>> catalogue(variance=None).entries["square"].kappa_star
    sqrt(2)*r
    """
    names = [*CATALOGUE, *(GATES if options.get("hermite") is None else ())]
    entries = {name: Activation(name).coefficients(variance, **options) for name in names}
    return Catalogue({"variance": "r" if variance is None else typed(variance)}, entries)
