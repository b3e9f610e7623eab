"""Finite-size simulations of a problem."""

import functools

import numpy as np
import sympy as sp

from ..checking.message_passing import GAUSSIAN, MessagePassing
from ..checking.simulation import Experiment
from ..checking.training import Trainer
from ..errors import InputError
from ..reports.curves import Simulation
from ..symbolic.aliases import Several
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import number, several
from ..symbolic.symbols import b_0, eps_r, rho
from ..theories.parts.likelihood import Labels
from .learner import changed
from .options import per_layer, whole
from .points import learning_curve, sample_ratios
from .problem import Problem, built_in
from .specification import Specification
from .sweeps import Progress, Task, sweep

TARGET_WIDTHS = "1.4"
DIMENSIONS = {1: 400, 2: 40, 3: 16}  # by degree, so that n stays in the thousands
BY_RIDGE = "The Bayes error is simulated by ridge regression at its best λ, which attains it."
BY_MESSAGES = "The learner is message passing (GAMP). It attains the Bayes error, except in a hard phase."


def _is_by_ridge(spec: Specification) -> bool:
    method = spec.method
    return not (method.loss or method.has_labels or method.has_own_channel or method.prior)


@exclusive
def _prepared(
    spec: Specification, alphas: Several, dim: int | None, texts: tuple[str, ...]
) -> tuple[Experiment, list[float], list[float]]:
    """The experiment, its α and their λ. This needs sympy, and so the lock; drawing and training do not."""
    inputs, ratios = spec.inputs, sample_ratios(alphas)
    spec.require_paper("simulate")
    if inputs["kernel"] == "ntk":
        raise InputError(
            "simulate does not cover --kernel ntk. It draws frozen layers, whose kernel is the NNGP."
        )
    if sp.oo in ratios:
        raise InputError("α = ∞ cannot be simulated. Give a finite --alpha.")
    learner = changed(spec, method="ridge") if _is_by_ridge(spec) else spec
    method, model = learner.method, learner.models[0]
    model.scope.require_values(learner.needed)
    scope, target = model.scope, spec.network.target
    dim = whole(DIMENSIONS.get(inputs["degree"], 10) if dim is None else dim, "--dim", 2, 10**6)

    @functools.cache
    @exclusive
    def value(e: sp.Expr) -> float:
        return float(scope.values([e], 53)[0].value)

    widths = per_layer(
        texts, len(target.layers), "--target-widths", lambda text: float(number(text, "--target-widths"))
    )
    if min(widths, default=1) <= 0:
        raise InputError("--target-widths must be positive.")
    sizes = list(map(float, ratios))
    prior, b = method.prior or GAUSSIAN, value(model.constants.get(b_0, sp.S.Zero))
    trainer: Trainer | MessagePassing
    if method.loss:
        trainer = Trainer(method.loss, method.has_intercept)
    elif model.random:
        raise InputError(
            "Simulating this Bayes error needs the constant that the target adds. Give it with --offset."
        )
    else:
        scale, noise = value(model.constants[rho] / prior.power), value(model.constants[eps_r])
        trainer = MessagePassing(Labels(method.channel, sp.Float(b)), prior, method.has_labels, scale, noise)
    experiment = Experiment(
        target,
        learner.student,
        trainer,
        method.channel,
        prior,
        not method.has_labels,
        inputs["degree"],
        dim,
        tuple(widths),
        value,
        None if inputs["offset"] is None else b,
    )
    experiment.check_size(max(sizes))
    if experiment.samples(min(sizes)) < 2:
        raise InputError(f"At α = {min(sizes):g} there are fewer than 2 samples. Raise --alpha or --dim.")
    penalty = learner.penalty if method.loss else sp.S.Zero
    given = learning_curve(learner, ratios).lam if penalty is None else [value(penalty)] * len(sizes)
    # Where nothing can be learnt, any λ is best.
    return experiment, sizes, list(np.nan_to_num(np.array(given), nan=1.0, posinf=np.inf))


def simulate(
    problem: Problem,
    alphas: Several,
    *,
    dim: int | None = None,
    seeds: int = 10,
    seed: int = 0,
    target_widths: Several = TARGET_WIDTHS,
    progress: Progress | None = None,
) -> Simulation:
    """Draw `seeds` real networks in `dim` dimensions, train the learner on each, and average the test errors.

    Only the best λ is taken from the theory; or, for message passing, ρ and ε_r.

    >>> import drn_symbolic as drn
    >>> problem = drn.Problem(drn.Network("tanh(2*x)", layers=2), method="ridge", lam=1)
    >>> run = simulate(problem, [2], dim=200)
    >>> bool(abs(run.error[0] - problem.curve([2]).error[0]) < 4 * run.stderr[0])
    True
    """
    seeds, seed = whole(seeds, "--seeds", 2, 10**5), whole(seed, "--seed", 0, 2**63)
    spec, texts = built_in(problem, "simulate"), exclusive(several)(target_widths)
    experiment, sizes, lams = _prepared(spec, alphas, dim, texts)
    notes = spec.notes if spec.method.loss else (BY_RIDGE if _is_by_ridge(spec) else BY_MESSAGES, *spec.notes)

    def averaged(errors: tuple[list[float], ...]) -> Simulation | None:
        if len(errors) < 2:  # Ctrl-C came before there was a standard error
            return None
        settings = {"dim": experiment.dim, "seeds": len(errors), "seed": seed, "target-widths": list(texts)}
        spread = np.std(errors, axis=0, ddof=1) / np.sqrt(len(errors))
        return Simulation(problem.inputs, settings, np.array(sizes), np.mean(errors, axis=0), spread, notes)

    def trained(stream: np.random.SeedSequence) -> list[list[float]]:
        return [experiment.errors(sizes, lams, np.random.default_rng(stream))]

    tasks = [Task(functools.partial(trained, stream)) for stream in np.random.SeedSequence(seed).spawn(seeds)]
    result = sweep(tasks, averaged, None, progress)
    assert result is not None
    return result
