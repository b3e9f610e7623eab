"""Activations and their coefficients."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import sympy as sp

from ..activations.catalogue import CATALOGUE, MAX_DEGREE
from ..activations.definitions import define_kappas
from ..activations.sigma import Sigma, read
from ..errors import DrnError, InputError
from ..gaussian.rules import Step
from ..notation.functions import Expectation, is_closed, plain
from ..notation.lock import exclusive
from ..notation.symbols import E_sigma2, indexed, kappa0, kappa1, kappa_star, r, x
from ..numerics.certify import bits_for
from ..numerics.scope import Scope
from ..parsing.parameters import Parameters, typed
from ..rendering.coefficient_tables import Catalogue, CoefficientSweep
from ..rendering.coefficients import SIGMA, Coefficient, Coefficients
from ..rendering.document import Block, Formula, Formulas
from ..solving import sweeps
from .described import Described, whole
from .sweeping import parameter_points


def _steps(sigma: Sigma) -> dict[str, list[Step]]:
    titles = {"the mean": sigma.f, "the linear part": x * sigma.f, "the second moment": sigma.f**2}
    return {
        title: result.steps()
        or [Step(f"no closed form found ({result.obstacle})", Expectation(f, r), result.formula)]
        for (title, f), result in zip(titles.items(), sigma.results, strict=True)
    }


class Activation(Described):
    """An activation σ: a catalogue name, a formula in x, or a sympy expression.

    `param` gives values to free symbols, and `assume` their signs, as in "a > 0".

    >>> Activation("leaky_relu(x, a)").coefficients().kappa1
    (a + 1)/2
    """

    @exclusive
    def __init__(
        self,
        activation: Any,
        param: Mapping[str, Any] | None = None,
        assume: str | Sequence[str] | None = None,
    ) -> None:
        self._parameters = Parameters.of(param, assume)
        self._sigma = read(activation, self._parameters)
        self._inputs = {"activation": typed(activation), **self._parameters.inputs()}

    @property
    def expression(self) -> sp.Expr:
        """σ as a sympy expression in x."""
        return plain(self._sigma.f)

    def _typeset(self) -> list[Block]:
        return [Formulas([Formula(SIGMA(x), self._sigma.f)])]

    @exclusive
    def coefficients(
        self,
        variance: Any = 1,
        *,
        center: bool = False,
        normalize: bool = False,
        hermite: int | None = None,
        steps: bool = False,
        digits: int = 30,
    ) -> Coefficients:
        """κ₀ = E σ(z), κ₁ = E[zσ(z)]/r and κ_* = √(E σ² − κ₀² − rκ₁²), for z ~ N(0, r).

        The formulas are in r, and the values at r = `variance`; with None there are formulas only.
        `hermite=N` adds hₙ = E[σ Heₙ(z/√r)]/√n! up to n = N, and `steps` the derivation.

        >>> k = Activation("erf").coefficients(variance="0.5")
        >>> k.kappa1, float(k.values["kappa1"])
        (2/(sqrt(pi)*sqrt(2*r + 1)), 0.7978845608028654)
        """
        sigma, bits, scope = self._sigma, bits_for(digits), Scope()
        count = 0 if hermite is None else whole(hermite, "--hermite", 0, MAX_DEGREE) + 1
        at = None if variance is None else self._parameters.positive(variance, "--variance")
        self._parameters.check_used([self._inputs["activation"], typed(variance or 1)])
        first, slope, power = sigma.kappas
        rest = sp.sqrt(sigma.residual.xreplace({kappa0: first, kappa1: slope, E_sigma2: power}))
        formulas = {kappa0: first, kappa1: slope, kappa_star: rest} | {
            indexed("h", n): sigma.hermite(n) for n in range(count)
        }
        named = (
            {}
            if at is None
            else dict(zip(formulas, define_kappas(scope, sigma, at, sp.Symbol), strict=False))
        )
        if at is not None and count:
            named |= zip(
                list(formulas)[3:], scope.define_all(dict(list(formulas.items())[3:]), {r: at}), strict=True
            )

        def adjusted(values: dict[sp.Symbol, sp.Expr], variance: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
            values = {
                k: sp.S.Zero if center and k in (kappa0, indexed("h", 0)) else e for k, e in values.items()
            }
            if not normalize or not values:
                return values
            size = values[kappa0] ** 2 + variance * values[kappa1] ** 2 + values[kappa_star] ** 2
            if size == 0:
                raise InputError("The activation is identically 0, so --normalize cannot scale it.")
            return {k: e / sp.sqrt(norm if variance is r else size) for k, e in values.items()}

        norm = power - first**2 if center else power
        formulas, named = adjusted(formulas, r), adjusted(named, at)
        reals = dict(zip(named, scope.known(list(named.values()), bits), strict=True))
        entries = {
            k: Coefficient(
                f,
                None if at is None else named[k] if named[k].is_number else f.xreplace({r: at}),
                (v := reals.get(k)) and v.value,
                v and v.error,
            )
            for k, f in formulas.items()
        }
        obstacles = [k for k, f in formulas.items() if not is_closed(f)]
        options = {
            "variance": None if at is None else typed(variance),
            "center": center,
            "normalize": normalize,
        }
        shown = sp.S.One if normalize else norm
        return Coefficients(
            self.inputs | options,
            digits,
            sigma.conditions,
            sigma.f,
            at,
            entries,
            shown,
            obstacles,
            _steps(sigma) if steps else {},
            sigma.notes,
        )

    def sweep(
        self,
        param: Mapping[str, Any],
        *,
        executor: Executor | None = None,
        progress: sweeps.Progress | None = None,
        **options: Any,
    ) -> CoefficientSweep:
        """`coefficients(**options)` over grids of parameter values.

        >>> sweep = Activation("sin(w*x)").sweep({"w": "1:2:2"}, digits=5)
        >>> print(sweep.csv())
        w,kappa0,kappa1,kappa_star
        1,0,0.60653,0.25388
        2,0,0.27067,0.65312
        """
        digits, inputs = options.get("digits", 30), self.inputs
        points = exclusive(parameter_points)(param, bits_for(max(digits, 17)))
        batches = [(inputs, [point], options) for point in points]
        inputs = inputs | {
            "variance": typed(options.get("variance", 1)),
            "param": inputs["param"] | {k: str(v) for k, v in param.items()},
        }
        try:
            done = sweeps.run(_coefficients_at, batches, executor, progress)
        except sweeps.Interrupted as stop:
            raise sweeps.Interrupted(
                CoefficientSweep(inputs, digits, [(p, _text(k)) for ((p, k),) in stop.partial])
            ) from None
        if all(isinstance(k, InputError) for ((_, k),) in done):
            raise done[0][0][1]
        return CoefficientSweep(inputs, digits, [(p, _text(k)) for ((p, k),) in done])


def _text(result: Any) -> Any:
    return str(result) if isinstance(result, DrnError) else result


def _coefficients_at(
    inputs: dict[str, Any], points: Sequence[Any], options: dict[str, Any]
) -> list[tuple[dict[str, Any], Any]]:
    ((texts, values),) = points
    try:
        return [
            (
                values,
                Activation(inputs["activation"], inputs["param"] | texts, inputs["assume"]).coefficients(
                    **options
                ),
            )
        ]
    except DrnError as failure:
        return [(values, failure)]


def catalogue(variance: Any = 1, **options: Any) -> Catalogue:
    """The coefficients of every named activation; `options` are those of `Activation.coefficients`.

    >>> catalogue(variance=None).entries["square"].kappa_star
    sqrt(2)*r
    """
    entries = {name: Activation(name).coefficients(variance, **options) for name in CATALOGUE}
    return Catalogue({"variance": "r" if variance is None else typed(variance)}, entries)
