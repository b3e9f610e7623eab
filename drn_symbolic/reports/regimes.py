"""The regimes around the paper's, in words: whose formulas they are, and what they assume."""

import sympy as sp

from ..models.networks.target import Target
from ..symbolic.aliases import Inputs
from ..symbolic.document import CONJECTURE, Block, Code, Display, Formula, Formulas, Paragraph, Part
from ..symbolic.letters import d, n
from ..symbolic.symbols import alpha, s, tau, z

_SOURCES = {
    "committee": (
        "These formulas are conjectures from the replica method, for the committee machine (Schwarze, "
        "1993; Aubin, Maillard, Barbier, Krzakala, Macris and Zdeborová, NeurIPS 2018)."
    ),
    "temperature": (
        "These formulas are those of kernel renormalisation, in the limit of large dimension (Li and "
        "Sompolinsky, PRX 2021; for a non-linear layer, Ariosto et al., 2023)."
    ),
    "target-widths": (
        "These formulas are conjectures from the replica method, exact in the limit of large dimension "
        "(Maillard, Troiani, Martin, Krzakala and Zdeborová, NeurIPS 2024)."
    ),
}
_K, _G, _WIDTH = sp.symbols("k g gamma")


def source(inputs: Inputs) -> str:
    """Whose formulas a problem has, and how firm they are."""
    return next((text for key, text in _SOURCES.items() if inputs.get(key)), CONJECTURE)


def samples(inputs: Inputs) -> sp.Basic:
    """n in terms of α."""
    degree = inputs.get("degree") or 1
    return sp.Eq(
        n, alpha * (_K if inputs.get("committee") == "inf" else 1) * d**degree / sp.factorial(degree)
    )


def label_display(text: str, tex: str, output: str) -> Display:
    """y as a field, which may pass through the function `output`."""
    if output:
        name = r"\operatorname{sign}" if output == "sign" else output
        text, tex = f"{output}({text})", rf"{name}\Bigl({tex}\Bigr)"
    return Display(f"$y = {text}", f"$y = {tex}.")


def committee_statement(target: Target, size: str, output: str) -> list[Block]:
    """The target, whose readout the learner knows."""
    words: list[Part] = [
        "Their labels come from a committee of ",
        sp.Eq(_K, 2) if size == "2" else _K,
        " centred units",
    ]
    words += [":"] if size == "2" else [", which are many, but far fewer than ", d, ":"]
    noise = " + $zeta" if target.noise != 0 else ""
    text = f"sum_j $sigma(w_j.x/sqrt($d))/sqrt(k){noise}"
    tex = r"\frac{1}{\sqrt{k}}\sum_{j=1}^k $sigma\Bigl(\frac{w_j\cdot x}{\sqrt{$d}}\Bigr)" + noise
    rest: list[Part] = [
        "The weights are independent and normal, with variance ",
        target.layers[0].weight_variance,
        ". ",
    ]
    if target.readout_variance != 1:
        rest += ["The sum is multiplied by ", sp.sqrt(target.readout_variance), ". "]
    if target.noise != 0:
        rest += ["The noise is normal with variance ", target.noise, ". "]
    return [Paragraph(*words), label_display(text, tex, output), Paragraph(*rest)]


def posterior_statement(inputs: Inputs) -> list[Part]:
    """The learner of `--method gibbs`."""
    return [
        "draws all the weights of a network from their posterior. Their prior is standard normal, and the "
        "label noise is taken to have the variance ",
        tau,
        " = ",
        Code(inputs["temperature"]),
        ". ",
    ]


def denoising_blocks(inputs: Inputs) -> list[Block]:
    """What μ_s is."""
    a, root = sp.Symbol("a"), sp.sqrt(_WIDTH)
    own = root * a / (1 - a * _G / root)
    is_unit = inputs["readout"] == "unit"
    words: list[Part] = [
        "The layer has the width ",
        _WIDTH * d,
        " for ",
        _WIDTH,
        " = ",
        Code(inputs["target-widths"]),
    ]
    words += (
        [", and readout weights that are all 1. "] if is_unit else [", and normal readout weights ", a, ". "]
    )
    words += [
        "Its degree 2 is a matrix, and ",
        s * sp.Function("A")(s),
        " is the least error in denoising it at the ",
    ]
    words += ["noise variance ", s, ". The noisy matrix has the density ", sp.Function("mu_s")(z)]
    line = Formula(z, 1 / _G + s * _G + (own.subs(a, 1) if is_unit else sp.Function("E_a")(own)))
    return [Paragraph(*words, ", whose Stieltjes transform ", _G, " solves"), Formulas([line])]
