"""The regimes around the paper's: which flags ask for each, what it covers, and its model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from ..engine.solving.model import Model
from ..errors import InputError, choice
from ..models.activations.definitions import correlation
from ..models.activations.slopes import roughness
from ..models.networks.degrees import second_degree
from ..models.networks.student import Student
from ..models.networks.target import Layer, Target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.denoising import Quadratic
from ..symbolic.aliases import Inputs, Several
from ..symbolic.gaussian.parity import degree
from ..symbolic.gaussian.tidy import collected
from ..symbolic.integrals import Correlation, Expectation, is_closed
from ..symbolic.parsing.parameters import INFINITY, several, typed
from ..symbolic.symbols import c, q, r, tau, x
from ..theories.bayes import bayes
from ..theories.committee import Committee, Units
from ..theories.gibbs import Gibbs, Q
from ..theories.pair import TwoUnits
from ..theories.parts.methods import Method
from ..theories.quadratic import Denoising

MAX_WIDTHS = 12  # different ones, in a trained student: each is an unknown
FEWER = "A committee of two has a triple integral, so 12 digits are given unless --digits asks for more."
EXACT = "The activation has no degree above 2, so this is the Bayes error itself."
BOUND = (
    "This is an upper bound on the Bayes error: it takes the degrees above 2 for noise. The Bayes error "
    "drops below it at a larger α, where the units specialise (Barbier, Camilli, Nguyen, Pastore and "
    "Skerk, 2025)."
)
LINEAR = "For a linear student this is exact."
HEURISTIC = "For a non-linear student this is a heuristic."


class Regime(NamedTuple):
    """A model, the flags that asked for it, and what the user is told."""

    model: Model
    flags: str = ""
    notes: tuple[str, ...] = ()
    upper_bound: bool | None = None


def read_regime(given: Mapping[str, Several], method: Method, order: int) -> Inputs:
    """The flags of these regimes as text, once it is clear that each applies."""
    keys = ("kernel", "temperature", "committee", "target-widths", "readout")
    own = {key: None if given.get(key) is None else ",".join(several(given[key])) for key in keys}
    is_quadratic, is_gibbs = method.name == "bayes" and order == 2, method.name == "gibbs"
    applies = {
        "kernel": (
            method.loss and given.get("student") is not None,
            "a --student and a loss, such as --method ridge",
        ),
        "temperature": (is_gibbs, "--method gibbs"),
        "committee": (method.name == "bayes" and order == 1, "the Bayes error, with no --method or --degree"),
        "target-widths": (
            is_quadratic,
            "the Bayes error at --degree 2, and simulate. No other error depends on it",
        ),
        "readout": (is_quadratic, "the Bayes error at --degree 2"),
    }
    for key, (holds, what) in applies.items():
        if own[key] is not None and not holds:
            raise InputError(f"--{key} is for {what}.")
    if is_gibbs and (not own["temperature"] or given.get("lambda") is not None or order > 1):
        raise InputError("--method gibbs needs a --temperature, and takes no --lambda or --degree.")
    if is_quadratic and (not own["target-widths"] or method.has_labels or method.has_own_channel):
        raise InputError(
            "The Bayes error at --degree 2 covers regression with no --channel, and needs the layer's "
            "width over d, such as --target-widths 0.5. For a kernel, add --method ridge and a --student."
        )
    if own["kernel"] is not None:
        own["kernel"] = choice("--kernel", own["kernel"], ("nngp", "ntk"))
        if {size.lower() for size in several(given.get("widths") or "inf")} - set(INFINITY):
            raise InputError("--kernel needs a --student whose --widths are all inf.")
    if is_quadratic:
        own["readout"] = choice("--readout", own["readout"] or "gaussian", ("gaussian", "unit"))
    if (size := own["committee"]) is not None:
        own["committee"] = "inf" if size.lower() in INFINITY else size
        if own["committee"] not in ("2", "inf"):
            raise InputError(f"--committee covers 2 sign units, or inf units of any activation; not {size}.")
        if given.get("offset") is not None:
            raise InputError("A committee's units are centred, so it has no --offset.")
    return own


def _one_layer(model: Model, target: Target, flags: str) -> Layer:
    if len(target.layers) != 1 or target.bias_variance != 0 or model.student.measure != IDENTITY:
        raise InputError(f"{flags} covers one hidden layer with no bias, and --spectrum identity (Σ = I).")
    return target.layers[0]


def _knowing(model: Model, *formulas: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
    """The model's constants, with the names that a theory has in its own formulas."""
    return {v: v for v in sorted(sp.Tuple(*formulas).free_symbols - {q}, key=str)} | model.constants


def _units(model: Model, target: Target, layer: Layer) -> Units:
    sigma, at, (kappa0, kappa1, _) = layer.sigma, {r: layer.r, c: layer.r * q}, layer.kappas
    whole, slope = (correlation(sigma, order) for order in (0, 1))
    if is_closed(whole + slope):
        mean, linear, power = sigma.kappas
        whole, slope, power = (
            whole - mean**2 - linear**2 * c,
            slope - linear**2,
            power - mean**2 - linear**2 * r,
        )
    else:  # without its linear part σ has the same higher degrees, even if κ is rounded
        rest = sigma.f - kappa0 - kappa1 * x
        whole, slope = (Correlation(rest, r, c, sp.Integer(order)) for order in (0, 1))
        power = Expectation(rest**2, r)
    learnt, steep, left = (
        target.readout_variance * e.xreplace(at) for e in (whole, r * slope, power - whole)
    )
    learnt, steep, left = (collected(e) if is_closed(e) else e for e in (learnt, steep, left))
    has_square = not model.scope.is_zero(sigma.hermite(2).xreplace(at))
    exponent = sp.Min(1, sp.Rational(roughness(sigma)).limit_denominator(100) + sp.S.Half)
    return Units(learnt, steep, left, target.noise, has_square, exponent)


def committee(model: Model, target: Target, method: Method, size: str) -> Regime:
    """A target whose one layer has 2 units, or many but far fewer than d."""
    flags = f"--committee {size}"
    layer = _one_layer(model, target, flags)
    if size == "2":
        is_plain = (layer.sigma.f, target.noise, target.readout_variance) == (sp.sign(x), 0, 1)
        if not is_plain or method.has_labels or method.has_own_channel:
            raise InputError(
                "--committee 2 covers -a sign in regression, with no noise, no --channel and a readout "
                "variance of 1. --committee inf takes any of these."
            )
        return Regime(replace(model, theory=TwoUnits()), flags, (FEWER,))
    if layer.kappas.kappa_star == 0:
        raise InputError("Linear units cannot specialise: their sum is the target of --layers 0.")
    if target.normalize:
        raise InputError(f"{flags} does not cover --normalize. Scale the output with --readout-variance.")
    if 0 < roughness(layer.sigma) <= 1 / 2 and target.noise == 0 and not method.has_labels:
        raise InputError(f"{flags} does not cover a sharp cusp with no noise. Add --noise.")
    units = _units(model, target, layer)
    theory = Committee(bayes(method.channel, method.has_labels, False, None), units)
    return Regime(replace(model, theory=theory, constants=_knowing(model, units.left, units.noise)), flags)


def posterior(model: Model, temperature: sp.Expr) -> Regime:
    """A student that is trained whole, by drawing it from the posterior."""
    layers = model.student.layers
    widths, is_linear = tuple(layer.gamma for layer in layers), all(layer.floor == 0 for layer in layers)
    if not layers or sp.oo in widths:
        raise InputError(
            "--method gibbs needs a --student with finite --widths. At infinite width its mean is "
            "--method ridge, with --lambda the temperature."
        )
    if layers[1:] and not is_linear:
        raise InputError("--method gibbs covers one non-linear layer, or any number of linear ones.")
    if len(set(widths)) > MAX_WIDTHS:
        raise InputError(f"--method gibbs takes at most {MAX_WIDTHS} different --widths.")
    wide = Student(model.student.measure, tuple(replace(layer, gamma=sp.oo) for layer in layers))
    model = replace(
        model, theory=Gibbs(widths), student=wide, constants=_knowing(model, *widths) | {tau: temperature}
    )
    if Q.name in map(typed, model.scope.parameters(model.inputs)):
        raise InputError("Q is the order parameter of --method gibbs. Give your parameter another name.")
    return Regime(model, "--method gibbs", (LINEAR if is_linear else HEURISTIC,))


def quadratic(model: Model, target: Target, width: sp.Expr, is_unit: bool) -> Regime:
    """The Bayes error at n = αd²/2."""
    flags = "the Bayes error at --degree 2"
    f = _one_layer(model, target, flags.capitalize()).sigma.f
    is_bound = any((n := degree(f, parity)) is None or n > 2 for parity in (0, 1))
    student = Student(IDENTITY if width == sp.oo else Quadratic(width, is_unit))
    model = Model(Denoising(), model.scope, second_degree(model.scope, target), student)
    return Regime(model, flags, (BOUND if is_bound else EXACT,), is_bound)
