"""Finite-size simulations of a problem."""

import functools
from typing import Any

import numpy as np
import sympy as sp

from ..errors import InputError
from ..notation.lock import exclusive
from ..notation.symbols import b_0
from ..parsing.parameters import number, several
from ..rendering.curves import Simulation
from ..solving.sweeps import Interrupted, Progress
from ..validation.simulation import Experiment
from ..validation.training import Trainer
from .described import whole
from .network import per_layer
from .points import sample_ratios
from .problem import Problem

DIMENSIONS = {1: 400, 2: 40, 3: 16}  # by degree, so that n stays in the thousands
BY_RIDGE = "The Bayes error is simulated by ridge regression at its best λ, which attains it."


@exclusive
def simulate(
    problem: Problem,
    alphas: Any,
    *,
    dim: int | None = None,
    seeds: int = 10,
    seed: int = 0,
    target_widths: Any = "1.4",
    progress: Progress | None = None,
) -> Simulation:
    """Draw `seeds` real networks in `dim` dimensions, train the learner on each, and average the test errors.

    Only the best λ is taken from the theory.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network("tanh(2*x)", layers=2), method="ridge", lam=1)
    >>> run = simulate(problem, [2], dim=200)
    >>> bool(abs(run.error[0] - problem.curve([2]).error[0]) < 4 * run.stderr[0])
    True
    """
    inputs, ratios = problem.inputs, sample_ratios(alphas)
    method = problem._learner.method
    if method.has_labels and not method.loss:
        raise InputError("No quick learner attains the Bayes error in classification. Simulate a --loss.")
    learner = problem if method.loss else problem._changed(method="ridge")
    method, model = learner._learner.method, learner._learner.models[0]
    assert method.loss is not None
    model.scope.require_values(learner._needed)
    scope, target = learner._learner.models[0].scope, problem.network._target
    dim = whole(DIMENSIONS.get(inputs["degree"], 10) if dim is None else dim, "--dim", 2, 10**6)
    seeds, seed = whole(seeds, "--seeds", 2, 10**5), whole(seed, "--seed", 0, 2**63)

    @functools.cache
    def value(e: sp.Expr) -> float:
        return float(scope.values([e], 53)[0].value)

    texts = several(target_widths)
    widths = per_layer(
        texts, len(target.layers), "--target-widths", lambda text: float(number(text, "--target-widths"))
    )
    if min(widths, default=1) <= 0:
        raise InputError("--target-widths must be positive.")
    sizes = list(map(float, ratios))
    experiment = Experiment(
        target,
        learner._learner.student,
        Trainer(method.loss, method.has_intercept),
        not method.has_labels,
        inputs["degree"],
        dim,
        tuple(widths),
        value,
        None if inputs["offset"] is None else value(model.constants.get(b_0, sp.S.Zero)),
    )
    experiment.check_size(max(sizes))
    if experiment.samples(min(sizes)) < 2:
        raise InputError(f"At α = {min(sizes):g} there are fewer than 2 samples. Raise --alpha or --dim.")
    penalty = learner._learner.penalty
    given = learner.curve(ratios).lam if penalty is None else [value(penalty)] * len(sizes)
    lams = np.nan_to_num(
        np.array(given), nan=1.0, posinf=np.inf
    )  # where nothing can be learnt, any λ is best
    errors: list[list[float]] = []

    def result() -> Simulation:
        settings = {"dim": dim, "seeds": len(errors), "seed": seed, "target-widths": list(texts)}
        spread = np.std(errors, axis=0, ddof=1) / np.sqrt(len(errors))
        return Simulation(
            inputs,
            settings,
            np.array(sizes),
            np.mean(errors, axis=0),
            spread,
            (BY_RIDGE,) * (learner is not problem),
        )

    try:
        for stream in np.random.SeedSequence(seed).spawn(seeds):
            errors.append(experiment.errors(sizes, list(lams), np.random.default_rng(stream)))
            if progress:
                progress(len(errors), seeds)
    except KeyboardInterrupt:
        raise Interrupted(result() if errors[1:] else None) from None
    return result()
