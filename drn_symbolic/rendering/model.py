"""The target in print: its activations, its layers and its shallow equivalent."""

import sympy as sp

from ..networks.target import Target
from ..notation import symbols
from ..notation.functions import Expectation, is_closed
from ..notation.symbols import indexed, kappa1, kappa_star, r, x
from ..results.target import ActivationRecord, Definitions, TargetRecord
from .coefficients import SIGMA, conditions_of, formulas_in_r
from .document import Block, Display, Formula, Formulas, Heading, Paragraph, Table
from .result import digits_of
from .spectrum import definition_lines

TABLE_DIGITS = 10  # so that six columns fit a page
LISTED_LAYERS = 3  # the definitions of more would fill pages
SHALLOW = (symbols.m_1, symbols.D, symbols.K, symbols.rho, symbols.eps_r, symbols.T, symbols.offset)
_SHALLOW = Display(
    "y = f(sqrt(rho/d) theta.x + sqrt(eps_r) xi)",
    r"y = f\Bigl(\sqrt{\rho}\,\frac{\theta\cdot x}{\sqrt d} + \sqrt{\epsilon_r}\,\xi\Bigr)",
)
_EXTENSION = "Layers with a mean or a bias follow an extension of the paper's recursion. "
_BY_QUADRATURE = (
    "No closed form was found for the expectations that are left; their values come from quadrature."
)


def general_blocks() -> list[Block]:
    """The paper's recursion, with the model left symbolic."""
    layer, later, depth = sp.symbols("l j L", integer=True)
    k1, ks, at, weight = (sp.IndexedBase(name) for name in ("kappa1", "kappa_star", "r", "Delta"))
    noise, readout = sp.symbols("Delta Delta_a")
    gains = sp.Product(k1[later] ** 2 * weight[later], (later, layer + 1, depth))
    lines = [
        Formula(kappa1, Expectation(x * SIGMA(x), r) / r),
        Formula(kappa_star, sp.sqrt(Expectation(SIGMA(x) ** 2, r) - r * kappa1**2)),
        Formula(at[1], weight[1] * symbols.m_1),
        Formula(at[layer + 1], weight[layer + 1] * (at[layer] * k1[layer] ** 2 + ks[layer] ** 2)),
        Formula(symbols.D, readout * sp.Product(weight[layer], (layer, 1, depth))),
        Formula(symbols.K, sp.Product(k1[layer] ** 2, (layer, 1, depth))),
        Formula(symbols.rho, symbols.K * symbols.D),
        Formula(symbols.eps_r, noise + readout * sp.Sum(ks[layer] ** 2 * gains, (layer, 1, depth))),
        Formula(symbols.T, symbols.rho * symbols.m_1 + symbols.eps_r),
    ]
    return [Heading("Shallow equivalent"), Paragraph("For centred activations and no bias:"), Formulas(lines)]


def _activations(activations: list[ActivationRecord]) -> list[Block]:
    blocks: list[Block] = [Heading("Activations" if activations[1:] else "Activation")]
    for sigma in activations:
        layers = f"In layer{'s' if sigma.layers[1:] else ''} {', '.join(map(str, sigma.layers))}"
        where = f"{layers}, for " if activations[1:] else "For "
        blocks += [Paragraph(where, x, " normal with mean 0 and variance ", r, ":")]
        blocks += formulas_in_r(sigma.f, *sigma.kappas, sigma.kappa_star) + conditions_of(sigma.conditions)
        if not all(map(is_closed, sigma.kappas)):
            blocks.append(Paragraph(_BY_QUADRATURE))
        if sigma.correlations:
            words = (
                "For two such variables with covariance ",
                symbols.c,
                ", the mean product and its slope are",
            )
            names = indexed("C", "l"), indexed("chi", "l")
            blocks += [Paragraph(*words), Formulas(list(map(Formula, names, sigma.correlations)))]
    return blocks


def _layers(target: Target, definitions: Definitions, digits: int) -> list[Block]:
    values = {name: value for name, _, value in definitions}
    is_correlated = any(layer.c != 0 for layer in target.layers)
    stems = ["r", *(["c"] if is_correlated else []), "kappa0", "kappa1", "kappa_star"]
    prose = ["Layer ", sp.Symbol("l"), " has its coefficients at the variance ", indexed("r", "l")]
    prose += [" of its fields. "]
    prose += ["Each layer's mean is subtracted. "] if target.center else []
    prose += ["Each layer is scaled to a second moment of 1. "] if target.normalize else []
    prose += [_EXTENSION] if is_correlated or target.constants[symbols.offset] != 0 else []
    blocks: list[Block] = [Heading("Layers"), Paragraph(*prose)]
    table = [[values.get(indexed(stem, i), 0) for stem in stems] for i in range(1, len(target.layers) + 1)]
    is_numeric = all(value is not None for row in table for value in row)
    if is_numeric:
        rows = [
            [str(i), *(digits_of(v, min(digits, TABLE_DIGITS)) for v in row)]
            for i, row in enumerate(table, 1)
        ]
        blocks.append(Table([sp.Symbol("l"), *(indexed(stem, "l") for stem in stems)], rows))
    own = [
        d
        for d in definitions
        if d[0] not in SHALLOW and not d[0].name.startswith(("student", "input", "taylor"))
    ]
    legend = (
        indexed("Q", "l"),
        " is a unit's second moment and ",
        indexed("Z", "l"),
        " the noise added up to its layer",
    )
    if len(target.layers) > LISTED_LAYERS and is_numeric:
        last = [
            d
            for d in own
            if d[0] in sp.Tuple(*(f for name, f, _ in definitions if name in SHALLOW)).free_symbols
            and d[0].name[0] in "ZP"
        ]
        lines = [Formula(name, None, digits_of(value, digits)) for name, _, value in last]
        return [
            *blocks,
            Paragraph("The JSON format defines every layer's quantities; ", *legend[2:], "."),
            *([Formulas(lines)] if lines else []),
        ]
    return [*blocks, Paragraph("In full, where ", *legend, ":"), Formulas(definition_lines(own, digits))]


def target_blocks(record: TargetRecord, definitions: Definitions, digits: int) -> list[Block]:
    """Everything up to ρ and ε_r."""
    target = record.target
    blocks = _activations(record.activations) + _layers(target, definitions, digits) if target.layers else []
    shallow = [d for d in definitions if d[0] in SHALLOW and (d[0] != symbols.offset or d[1] != 0)]
    blocks += [Heading("Shallow equivalent"), Paragraph("The target has the same Bayes error as"), _SHALLOW]
    prose = Paragraph("with standard normal θ and ξ. Its field has variance ", symbols.T, ", and")
    return [*blocks, prose, Formulas(definition_lines(shallow, digits))]
