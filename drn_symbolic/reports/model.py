"""The target in print: its activations, its layers and its shallow equivalent."""

import sympy as sp

from ..models.networks.target import Target
from ..results.target import ActivationRecord, Definitions, TargetRecord
from ..symbolic import symbols
from ..symbolic.aliases import Mpf
from ..symbolic.document import Block, Display, Formula, Formulas, Heading, Paragraph, Part, Table
from ..symbolic.integrals import Expectation, is_closed
from ..symbolic.letters import SIGMA
from ..symbolic.letters import layer as layer_index
from ..symbolic.symbols import indexed, kappa1, kappa_star, r, x
from .coefficients import conditions_of, formulas_in_r
from .definitions import definition_lines
from .result import digits_of

TABLE_DIGITS = 10  # so that six columns fit a page
LISTED_LAYERS = 3  # the definitions of more would fill pages
SHALLOW = (symbols.m_1, symbols.D, symbols.K, symbols.rho, symbols.eps_r, symbols.T, symbols.offset)
_SHALLOW = Display(
    "sqrt(rho/$d) w_*.x + sqrt(eps_r) xi",
    r"\sqrt{\rho}\,\frac{w_*\cdot x}{\sqrt{$d}} + \sqrt{\epsilon_r}\,\xi,",
)
_STEMS = ("r", "c", "kappa0", "kappa1", "kappa_star")
_LEGEND = {
    "Q": "the second moment of a unit",
    "P": "its covariance between two inputs",
    "c": "that of its field",
    "R": "the noise that a layer adds",
    "Z": "the noise added up to that layer",
}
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
    blocks: list[Block] = [Heading("Coefficients")]
    for sigma in activations:
        layers = f"In layer{'s' if sigma.layers[1:] else ''} {', '.join(map(str, sigma.layers))}"
        where = f"{layers}, for " if activations[1:] else "For "
        _, *lines = formulas_in_r(sigma.f, *sigma.kappas, sigma.kappa_star)
        words = where, x, " normal with mean 0 and variance ", r, ", the coefficients of ", SIGMA(x), " are"
        blocks.append(Paragraph(*words))
        blocks += [Formulas(lines), *conditions_of(sigma.conditions)]
        if not all(map(is_closed, sigma.kappas)):
            blocks.append(Paragraph(_BY_QUADRATURE))
        if sigma.correlations:
            pair = (
                "For two such variables with covariance ",
                symbols.c,
                ", the mean product and its slope are",
            )
            names = indexed("C", "l"), indexed("chi", "l")
            blocks += [Paragraph(*pair), Formulas(list(map(Formula, names, sigma.correlations)))]
    return blocks


def _table(target: Target, values: dict[sp.Symbol, Mpf], digits: int) -> Table | None:
    """The coefficients of each layer, but for those that are 0 in all. None while a symbol is free."""
    depths = range(1, len(target.layers) + 1)
    columns = {stem: [values.get(indexed(stem, i), 0) for i in depths] for stem in _STEMS}
    if any(value is None for column in columns.values() for value in column):
        return None
    columns = {stem: column for stem, column in columns.items() if any(column)}
    rows = zip(depths, *columns.values(), strict=True)
    return Table(
        [layer_index, *(indexed(stem, "l") for stem in columns)],
        [[str(i), *(digits_of(v, min(digits, TABLE_DIGITS)) for v in row)] for i, *row in rows],
    )


def _layers(target: Target, definitions: Definitions, digits: int) -> list[Block]:
    is_extended = target.constants[symbols.offset] != 0 or any(layer.c != 0 for layer in target.layers)
    prose = [
        "Layer ",
        layer_index,
        " has its coefficients at the variance ",
        indexed("r", "l"),
        " of its fields. ",
    ]
    prose += [_EXTENSION] if is_extended else []
    table = _table(target, {name: value for name, _, value in definitions}, digits)
    own = [d for d in definitions if d[0] not in SHALLOW and d[1] != 0]
    own = [d for d in own if not d[0].name.startswith(("student", "input", "taylor"))]
    if table and len(target.layers) > LISTED_LAYERS:
        needed = sp.Tuple(*(f for name, f, _ in definitions if name in SHALLOW)).free_symbols
        own = [(name, None, value) for name, _, value in own if name in needed and name.name[0] in "ZP"]
        prose += ["The JSON format defines every layer's quantities. "]
    else:
        table = None
    stems = dict.fromkeys(name.name.partition("_")[0] for name, _, _ in own)
    prose += [
        part for stem in stems if stem in _LEGEND for part in (indexed(stem, "l"), f" is {_LEGEND[stem]}. ")
    ]
    lines = definition_lines(own, digits)
    return [
        Heading("Layers"),
        Paragraph(*prose),
        *([table] if table else []),
        *([Formulas(lines)] if lines else []),
    ]


def layer_blocks(
    record: TargetRecord, definitions: Definitions, digits: int, is_shallow: bool = True
) -> list[Block]:
    """From the activations to ρ and ε_r. The target `is_shallow` if only its linear part is learnt."""
    target = record.target
    blocks = _activations(record.activations) + _layers(target, definitions, digits) if target.layers else []
    shallow = [d for d in definitions if d[0] in SHALLOW and (d[0] != symbols.offset or d[1] != 0)]
    if not is_shallow:
        parts = (
            "The output has the variance ",
            symbols.T,
            ", of which ",
            symbols.rho,
            " is linear in the inputs:",
        )
        return [*blocks, Paragraph(*parts), Formulas(definition_lines(shallow, digits))]
    opening = "The Bayes error is the same if the output of the target is replaced by"
    words: list[Part] = ["with standard normal ", sp.Symbol("w_*"), " and ξ. This has variance ", symbols.T]
    if target.constants[symbols.offset] != 0:
        words += [", beside a constant of variance ", symbols.offset]
    blocks += [Heading("Shallow equivalent"), Paragraph(opening), _SHALLOW, Paragraph(*words, ". Here")]
    return [*blocks, Formulas(definition_lines(shallow, digits))]
