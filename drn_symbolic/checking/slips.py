"""Well-known slips in numerical codes, each as the problem that the code then solves and what it reports."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import sympy as sp

from ..engine.solving.model import Model
from ..models.activations.definitions import define_kappas, layer_symbols
from ..models.networks.target import Target
from ..symbolic.parsing.parameters import typed
from ..symbolic.symbols import ONE, ZERO, D, K, T, alpha, eps_r, error, error_amp, lam, m_1, m_hat, q, rho
from ..theories.bayes import Bayes


@dataclass(frozen=True)
class Slip:
    """A slipped model, the α and λ that it is solved at, and the columns reported as something else."""

    hint: str
    model: Callable[[], Model]
    penalty: sp.Expr = lam
    reported: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    ratio: sp.Expr = alpha


def _paper(model: Model, target: Target, mean_is_noise: bool = False, at: sp.Expr | None = None) -> Model:
    """The paper's recursion, which leaves κ₀² in r. It may also count κ₀² as noise, or take r = `at`."""
    scope = model.scope.copy()
    power, gain, added = target.constants[m_1], ONE, ZERO
    for index, layer in enumerate(target.layers, 1):
        name = layer_symbols("slip_", index)
        r = scope.define(name("r"), at or layer.dense.weight * power + target.bias_variance)
        kappa0, kappa1, kappa_star = kappas = define_kappas(scope, layer.unit.sigma, r, name)
        power, gain = kappas.power(r), scope.define(name("K"), gain * kappa1**2)
        residual = kappa_star**2 + (kappa0**2 if mean_is_noise else 0)
        added = scope.define(name("Z"), residual + kappa1**2 * layer.dense.weight * added)
    signal, noise = gain * target.constants[D], target.noise + target.readout_variance * added
    constants = {K: gain, rho: signal, eps_r: noise, T: signal * target.constants[m_1] + noise}
    return replace(model, scope=scope, constants=model.constants | constants)


def _halved(model: Model, theory: Bayes) -> Model:
    return replace(model, theory=replace(theory, prior=theory.prior / 2, continuous=ZERO))


def _conventions(target: Target, has_labels: bool) -> Iterator[tuple[str, sp.Symbol, sp.Expr]]:
    """For each slip in one column: its hint, the column, and what the code reports under that name."""
    if has_labels:
        yield "the accuracy is given in place of the error", error, 1 - error
    else:
        yield "half the error is given (the mean squared error has no factor ½ here)", error, error / 2
        yield "the root of the error is given (it is the mean squared error here)", error, sp.sqrt(error)
    if target.noise != 0 and not has_labels:
        yield "the label noise is left out of the error, which includes it here", error, error - target.noise
    overlap = "(in the Bayes equations here, the overlap with the target is Kq)"
    yield f"q is multiplied by K {overlap}", q, q * K
    yield f"q is divided by K {overlap}", q, q / K
    for name, factor in (("√α", sp.sqrt(alpha)), ("ρ", rho), ("√ρ", sp.sqrt(rho))):
        yield f"m_hat is multiplied by {name}", m_hat, m_hat * factor
        yield f"m_hat is divided by {name}", m_hat, m_hat / factor
    gcm = "as in GCMProject (use --ignore rho)"
    yield f"rho is the variance of the whole field, which is T here, {gcm}", rho, T


def conventions(model: Model, target: Target, has_labels: bool, degree: int) -> Iterator[Slip]:
    """The right model, with columns that mean something else."""
    for words, column, formula in _conventions(target, has_labels):
        yield Slip(words, lambda: model, reported={column: formula})
    if model.system.branching:
        words = (
            "the code follows the branch that message passing (AMP) reaches, and not the one with the "
            "least free energy (name the column error_amp if that is meant)"
        )
        yield Slip(words, lambda: model, reported={error: error_amp})
    if degree == 2:
        count = "α is n/d², which is half of the α here"
        yield Slip(count, lambda: model, ratio=2 * alpha)
        words = (
            f"both α and the error are halved, as in Maillard et al.: {count}, and the error has a factor ½"
        )
        yield Slip(words, lambda: model, reported={error: error / 2}, ratio=2 * alpha)


def slips(model: Model, target: Target, rebuilt: Callable[..., Model]) -> Iterator[Slip]:
    """The slips in the model and its equations. `rebuilt(**inputs)` is the model with other inputs."""
    depth, noise, paper = len(target.layers), typed(target.noise), partial(_paper, model, target)
    if target.noise != 0:
        yield Slip("the label noise is left out of the model", partial(rebuilt, noise=0))
        words = "the noise is taken as a standard deviation (--noise is a variance)"
        yield Slip(words, partial(rebuilt, noise=f"({noise})^2"))
        words = "the noise's standard deviation stands for its variance"
        yield Slip(words, partial(rebuilt, noise=f"sqrt({noise})"))
    units = [layer.unit for layer in target.layers] if target.is_plain else []
    if any(unit.kappas.kappa0 != 0 for unit in units):
        yield Slip("the mean κ₀ is not subtracted from κ*²", partial(paper, mean_is_noise=True))
        yield Slip("the mean κ₀ is not subtracted from each layer's variance r", paper)
        what = "not subtracted from" if target.center else "subtracted, as with --center, from"
        yield Slip(f"the mean is {what} the activation", partial(rebuilt, center=not target.center))
    if any(unit.r != 1 for unit in units):
        words = "the κ are taken at r = 1 in every layer, and not at the layer's own variance"
        yield Slip(words, partial(paper, at=ONE))
    for L in (depth - 1, depth + 1) if depth else ():
        words = f"L is off by one: these are the errors for {L} hidden layers (the paper's depth is L + 1)"
        yield Slip(words, partial(rebuilt, layers=L))
    if isinstance(model.theory, Bayes) and not model.theory.weights:
        words = "the equation for q has the factor ½ that is misprinted in the slides of the paper's talk"
        yield Slip(words, partial(_halved, model, model.theory))
    scalings = {
        "multiplied by α (the loss is a sum here, not a mean)": lam * alpha,
        "divided by α": lam / alpha,
        "multiplied by 2 (the penalty is λ|w|²/2 here)": 2 * lam,
        "divided by 2 (the square loss has a factor ½ here)": lam / 2,
    }
    for how, penalty in scalings.items() if model.system.penalty else ():
        yield Slip(f"λ is {how}", lambda: model, penalty)
