"""A target, a task and a learner."""

from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from ..engine.language.options import states_theory
from ..errors import InputError, PrecisionError
from ..options import keywords, signature
from ..reports.curves import Curve
from ..reports.equations import equations_blocks
from ..reports.fixed_point import Contents
from ..reports.solutions import Solution, Sweep
from ..symbolic.aliases import Json, Several, Typed
from ..symbolic.document import Block
from ..symbolic.lock import exclusive
from ..theories.catalogue import learner_options
from .described import Described, spec_of
from .equations import Equations, equations_record, read_contents
from .learner import changed, read_learner
from .minimizing import read_range
from .network import Network, network_from
from .options import from_keywords, normalised, read_model
from .points import learning_curve, points_at, solutions
from .solving import VARIED, Grids, sweep_over
from .specification import Specification, digits_or_usual
from .sweeps import Progress


class Problem(Described[Specification]):
    """Learning `network` from n = αd samples.

    `task` is "regression" or "classification". With no `loss` the learner is Bayes-optimal. With one, a
    name or a convex formula in y and z, it minimises Σ loss + (λ/2)|w|², where `lam` is a number or
    "optimal" (the default); the methods "ridge" and "logistic" are shorthands. `student` puts frozen random
    layers of `widths` γ before it, infinite by default; `degree` j takes kernel ridge regression to
    n = α dʲ/j!. In classification, `offset` states the constant that the target adds, over which errors are
    otherwise averaged, and `intercept` lets the learner fit one. `channel` is the function that makes the
    label, `flip` the probability that it is then flipped, and `prior` the law of a linear target's weights.

    The keywords of the other regimes are the flags that `drn solve --help` describes, with underscores.

    >>> problem = Problem(Network("tanh(2*x)", layers=2), method="ridge", student="relu", lam="0.05")
    >>> float(problem.solve(alpha=2).error)
    0.2509503606545724
    """

    @exclusive
    def __init__(
        self, network: Network, task: str = "regression", method: str | None = None, **options: Any
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(
                f'A Problem takes a Network, such as Network("relu"), not {type(network).__name__}.'
            )
        self.network = network
        given = from_keywords(learner_options(), {"task": task, "method": method, **options}, "Problem")
        self._spec = read_learner(spec_of(network), given)

    __init__.__signature__ = signature(__init__, learner_options())  # type: ignore[attr-defined]

    @classmethod
    def from_inputs(cls, inputs: Mapping[str, Json]) -> "Problem":
        """From a dictionary with the keys of a model file, such as the `inputs` of a JSON result.

        >>> Problem.from_inputs({"activation": "erf", "noise": "0.1"}) == Problem(Network("erf", noise=0.1))
        True
        """
        if states_theory(given := normalised(inputs, "The model")):
            raise InputError("These inputs state a potential, so they make a Theory and not a Problem.")
        return cls(network_from(given), **keywords(learner_options(), given))

    @classmethod
    def from_file(cls, path: str | Path) -> "Problem":
        """From a TOML model file."""
        return cls.from_inputs(read_model(path))

    def _typeset(self) -> list[Block]:
        return equations_blocks(equations_record(self._spec, 15), Contents())

    @exclusive
    def equations(
        self, digits: int | None = None, *, steps: bool = False, only: Several = None, name: str | None = None
    ) -> Equations:
        """The potential and its stationarity equations, specialised to this model.

        In print, `steps` shows the way from one to the other, `name` is what the activation is called, and
        `only` picks among "model", "layers", "potential", "equations" and "error". Without `digits`, a number
        has 6 digits in print, and 30 in JSON and in the mpmath export.

        >>> Problem(Network("relu", center=True)).equations().equations["q_hat"]
        alpha/(4*(T - q/4))
        """
        spec = self._spec
        activations = len(spec.network.target.sigmas)
        contents, digits = read_contents(steps, only, name, activations, digits), digits_or_usual(digits)
        return Equations(self.inputs, digits, equations_record(spec, digits), spec, contents)

    @exclusive
    def solve(self, alpha: Typed, digits: int | None = None, *, prove: bool = False) -> Solution:
        """The fixed point and the test error at one α, with every digit right, or a `PrecisionError`.

        With `prove`, the solution has an `enclosure` that is proved to hold the error. Further
        observables, such as the training loss, may be computed only when one is first read.

        >>> solution = Problem(Network(layers=0), task="classification").solve(alpha=1, digits=50)
        >>> round(float(solution.error), 12), solution.error_estimate < 1e-50
        (0.254372970339, True)
        """
        points = points_at(self._spec, alpha)
        if len(points) > 1:
            raise InputError("solve takes one α. For several, use sweep or curve.")
        (solution,) = solutions(self._spec, points, self._spec.digits(digits), prove, is_lazy=True)
        if solution.failure:
            raise PrecisionError(solution.failure)
        return solution

    @exclusive
    def curve(self, alphas: Several) -> Curve:
        """The learning curve in float64, with errors and the best λ right to about 1e-12.

        >>> Problem(Network(layers=0)).curve([0, 0.25, 3]).error.round(12).tolist()
        [1.0, 0.75, 0.0]
        """
        return learning_curve(self._spec, alphas)

    def sweep(
        self,
        alphas: Several,
        digits: int | None = None,
        executor: Executor | None = None,
        *,
        param: Mapping[str, Several] | None = None,
        layers: Several = None,
        noise: Several = None,
        lam: Several = None,
        minimize: Several = None,
        prove: bool = False,
        progress: Progress | None = None,
    ) -> Sweep:
        """Solutions at each α, and over the grids `param`, `layers`, `noise` and `lam`; α varies fastest.

        `minimize`, such as "a=0:1", gives a free parameter at each point the value with the least error.

        Any `concurrent.futures.Executor` gives the same digits in the same order. A point that fails keeps
        its place, with a `failure`. `progress(done, total)` is called as points finish.

        >>> sweep = Problem(Network("erf(b*x)")).sweep([1, 2], digits=10, param={"b": [1, 3]})
        >>> [round(float(point.error), 6) for point in sweep]
        [0.152139, 0.07431, 0.44573, 0.313993]
        """

        def build(inputs: dict[str, Json]) -> Specification:
            return changed(self._spec, **inputs) if any(inputs.values()) else self._spec

        varied = {
            key: grid for key, grid in zip(VARIED, (layers, noise, lam), strict=True) if grid is not None
        }
        grids = Grids(alphas, param or {}, varied, read_range(minimize), prove)
        return sweep_over(build, grids, digits, executor, progress)


def built_in(problem: Problem, call: str) -> Specification:
    """The specification of a problem, for a call that does not take a user's theory."""
    if not isinstance(problem, Problem):
        raise InputError(f"{call} takes a Problem, not a {type(problem).__name__}.")
    return spec_of(problem)
