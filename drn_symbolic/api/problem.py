"""A target, a task and a learner."""

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp

from ..errors import InputError, PrecisionError
from ..notation.lock import exclusive
from ..notation.symbols import error, lam
from ..numerics.certify import bits_for
from ..rendering.curves import Curve
from ..rendering.document import Block
from ..rendering.solutions import Solution, Sweep
from ..solving import curves, sweeps
from ..solving.model import Point
from ..solving.regimes import Regimes
from ..spectra.moment_bounds import UNDETERMINED
from . import options
from .described import Described
from .equations import Equations
from .learner import build_learner
from .network import Network
from .points import sample_ratios, solutions
from .spectrum import definitions
from .sweeping import sweep_over


class Problem(Described):
    """Learning `network` from n = αd samples.

    `task` is "regression" or "classification". With no `loss` the learner is Bayes-optimal. With one, a name
    or a convex formula in y and z, it minimises Σ loss + (λ/2)|w|², where `lam` is a number or "optimal" (the
    default); the methods "ridge" and "logistic" are shorthands. `student` puts frozen random layers of `widths`
    γ before it, infinite by default; `degree` j takes kernel ridge regression to n = α dʲ/j!. In
    classification, `offset` states the constant that the target adds, over which errors are otherwise
    averaged, and `intercept` lets the learner fit one.

    >>> problem = Problem(Network("tanh(2*x)", layers=2), method="ridge", student="relu", lam="0.05")
    >>> float(problem.solve(alpha=2).error)
    0.2509503606545724
    """

    _transient = ("_regimes",)

    @exclusive
    def __init__(
        self,
        network: Network,
        task: str = "regression",
        method: str | None = None,
        *,
        lam: Any = None,
        student: Any = None,
        widths: Any = None,
        degree: int = 1,
        loss: Any = None,
        intercept: bool = False,
        offset: Any = None,
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(
                f'A Problem takes a Network, such as Network("relu"), not {type(network).__name__}.'
            )
        self.network = network
        self._learner = build_learner(
            network, task, method, lam=lam, student=student, widths=widths, degree=degree, loss=loss,
            intercept=intercept, offset=offset,
        )  # fmt: skip
        self._inputs = network.inputs | self._learner.inputs
        self._names_lambda = lam is not None
        penalty, model = self._learner.penalty, self._learner.models[0]
        if (
            penalty is not None
            and not penalty.is_nonnegative
            and not model.scope.parameters([penalty, model.student.floor])
        ):
            self._regimes[0].check(penalty)

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Any]) -> "Problem":
        """From a dictionary with the keys of a model file, such as the `inputs` of a JSON result.

        >>> Problem.from_inputs({"activation": "erf", "noise": "0.1"}) == Problem(Network("erf", noise=0.1))
        True
        """
        given = options.normalised(inputs, "The model")
        return cls(
            Network(**options.keywords(given, options.NETWORK_KEYS)),
            **options.keywords(given, options.LEARNER_KEYS),
        )

    @classmethod
    def from_file(cls, path: str | Path) -> "Problem":
        """From a TOML model file."""
        return cls.from_inputs(options.read_model(path))

    def _changed(self, **inputs: Any) -> "Problem":
        base = (
            self.inputs
            | {"spectrum": self.network._spectrum}
            | ({} if self._names_lambda else {"lambda": None})
        )
        if "param" in inputs:
            base["spectrum"] = self._inputs["spectrum"]
        if inputs.get("layers") == 0:
            base |= {"activation": None, "weight-variance": None, "center": False, "normalize": False}
        return Problem.from_inputs(options.overridden(base, inputs))

    @functools.cached_property
    def _regimes(self) -> list[Regimes]:
        return [Regimes(model) for model in self._learner.models]

    @property
    def _needed(self) -> list[sp.Expr]:
        """The quantities that must have values before anything is solved."""
        penalty = self._learner.penalty
        return [*self._learner.models[0].inputs, *([] if penalty is None else [penalty])]

    def _points(self, alphas: Any) -> list[Point]:
        return [Point(alpha, self._learner.penalty) for alpha in sample_ratios(alphas)]

    def _batch_size(self, digits: int) -> int:
        """How many points to solve together: enough to share the overhead, few enough to show progress."""
        regimes = self._regimes[0]
        is_searched = regimes.penalty and self._learner.penalty is None and regimes.best is None
        if digits > 100 or is_searched or regimes.model.random:
            return 1
        is_slow = regimes.system.has_means or regimes.model.student.transforms.system.tables
        return 8 if is_slow else 200

    def _typeset(self) -> list[Block]:
        return self.equations(digits=15)._blocks()

    @exclusive
    def equations(self, digits: int = 30) -> Equations:
        """The potential and its stationarity equations, specialised to this model.

        >>> Problem(Network("relu", center=True)).equations().equations["q_hat"]
        alpha/(4*(T - q/4))
        """
        regimes, penalty = self._regimes[0], self._learner.penalty
        model = regimes.model
        named = definitions(model.scope, bits_for(digits))
        best = regimes.best if penalty is None else None
        return Equations(
            self.inputs,
            digits,
            model.theory,
            model,
            self.network._target,
            named,
            penalty,
            best,
            len(self._regimes) == 1,
        )

    @exclusive
    def solve(self, alpha: Any, digits: int = 30) -> Solution:
        """The fixed point and the test error at one α, with every digit right, or a `PrecisionError`.

        >>> solution = Problem(Network(layers=0), task="classification").solve(alpha=1, digits=50)
        >>> round(float(solution.error), 12), solution.error_estimate < 1e-50
        (0.254372970339, True)
        """
        points = self._points(alpha)
        if len(points) > 1:
            raise InputError("solve takes one α. For several, use sweep or curve.")
        (solution,) = solutions(self, points, digits)
        if solution.failure:
            raise PrecisionError(solution.failure)
        return solution

    @exclusive
    def curve(self, alphas: Any) -> Curve:
        """The learning curve in float64, with errors right to about 1e-12.

        >>> Problem(Network(layers=0)).curve([0, 0.25, 3]).error.round(12).tolist()
        [1.0, 0.75, 0.0]
        """
        if len(self._regimes) > 1:
            raise InputError(UNDETERMINED)
        points = self._points(alphas)
        columns = curves.curve(self._regimes[0], points)
        constants = {
            name: float(value)
            for name, value in self.network._shallow(self._regimes[0].model.scope, curves.BITS).items()
        }
        ratios = np.array([p.alpha.p / p.alpha.q if p.alpha.is_Rational else float(p.alpha) for p in points])
        errors, lams = columns.pop(error), columns.pop(lam, None)
        return Curve(
            self.inputs,
            ratios,
            errors,
            lams,
            {k.name: v for k, v in columns.items()},
            constants["rho"],
            constants["eps_r"],
        )

    def sweep(
        self,
        alphas: Any,
        digits: int = 30,
        executor: Executor | None = None,
        *,
        param: Mapping[str, Any] | None = None,
        progress: sweeps.Progress | None = None,
    ) -> Sweep:
        """Solutions at each α, and at each value of the grids in `param`; α varies fastest.

        Any `concurrent.futures.Executor` gives the same digits in the same order. A point that fails keeps
        its place, with a `failure`. `progress(done, total)` is called as points finish.

        >>> sweep = Problem(Network("erf(b*x)")).sweep([1, 2], digits=10, param={"b": [1, 3]})
        >>> [round(float(point.error), 6) for point in sweep]
        [0.152139, 0.07431, 0.44573, 0.313993]
        """
        return sweep_over(
            lambda values: self._changed(param=values) if values else self,
            alphas,
            digits,
            executor,
            param or {},
            progress,
        )
