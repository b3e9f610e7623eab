"""Well-known slips in numerical codes, each as the problem that the code then solves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sympy as sp

from ..activations.definitions import define_kappas
from ..networks.target import Target
from ..notation.symbols import D, K, T, eps_r, indexed, m_1, rho
from ..solving.model import Model, Point
from ..theories.bayes import Bayes

ZERO = sp.S.Zero


@dataclass(frozen=True)
class Slip:
    """A slipped model, a change to each point, and what is then left out of the error."""

    hint: str
    model: Callable[[], Model]
    move: Callable[[Point], Point] = lambda point: point
    left_out: sp.Expr = ZERO


def _uncentred(model: Model, target: Target, in_noise: bool) -> Model:
    """The paper's recursion for centred activations, applied with κ₀ left in."""
    scope = model.scope.copy()
    power, gain, added = target.constants[m_1], sp.S.One, ZERO
    for index, layer in enumerate(target.layers, 1):

        def name(stem: str, index: int = index) -> sp.Symbol:
            return indexed(f"slip_{stem}", index)

        r = scope.define(name("r"), layer.weight_variance * power + target.bias_variance)
        kappa0, kappa1, kappa_star = define_kappas(scope, layer.sigma, r, name)
        power, gain = kappa0**2 + r * kappa1**2 + kappa_star**2, scope.define(name("K"), gain * kappa1**2)
        own = kappa_star**2 + (kappa0**2 if in_noise else 0)
        added = scope.define(name("Z"), own + kappa1**2 * layer.weight_variance * added)
    constants = {
        K: gain,
        rho: gain * target.constants[D],
        eps_r: target.noise + target.readout_variance * added,
    }
    constants[T] = constants[rho] * target.constants[m_1] + constants[eps_r]
    return replace(model, scope=scope, constants=model.constants | constants)


def _halved(model: Model, theory: Bayes) -> Model:
    return replace(model, theory=replace(theory, prior=theory.prior / 2, recovers=False))


def slips(model: Model, target: Target, has_labels: bool, rebuilt: Callable[..., Model]) -> Iterator[Slip]:
    """The slips that can apply. `rebuilt(**inputs)` gives the model with some inputs changed."""
    depth, theory = len(target.layers), model.theory
    if target.noise != 0:
        if not has_labels:
            yield Slip(
                "the label noise is left out of the error, which includes it here",
                lambda: model,
                left_out=target.noise,
            )
        yield Slip("the label noise is left out of the model", lambda: rebuilt(noise=0))
    if any(layer.kappas.kappa0 != 0 for layer in target.layers):
        yield Slip("the mean κ₀ is not subtracted from κ*²", lambda: _uncentred(model, target, True))
        yield Slip(
            "the mean κ₀ is not subtracted from each layer's variance r",
            lambda: _uncentred(model, target, False),
        )
        what = "not subtracted from" if target.center else "subtracted, as with --center, from"
        yield Slip(f"the mean is {what} the activation", lambda: rebuilt(center=not target.center))
    for other in (depth - 1, depth + 1) if depth else ():
        hint = f"L is off by one: these are the errors for {other} hidden layers (the paper's depth is L + 1)"
        yield Slip(hint, lambda other=other: rebuilt(layers=other))  # type: ignore[misc]
    if isinstance(theory, Bayes):
        yield Slip(
            "the equation for q has the factor ½ that is misprinted in the talk's slides",
            lambda: _halved(model, theory),
        )
        return
    scalings: dict[str, Callable[[Point], sp.Expr]] = {
        "multiplied by α (the loss is a sum here, not a mean)": lambda p: p.alpha,
        "divided by α": lambda p: 1 / p.alpha if p.alpha else sp.S.One,
        "multiplied by 2 (the penalty is λ|w|²/2 here)": lambda p: sp.Integer(2),
        "divided by 2 (the square loss has a factor ½ here)": lambda p: sp.S.Half,
    }
    for how, factor in scalings.items():
        yield Slip(f"λ is {how}", lambda: model, lambda p, f=factor: p._replace(lam=p.lam and p.lam * f(p)))  # type: ignore[misc]
