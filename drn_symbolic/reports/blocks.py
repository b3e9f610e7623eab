"""A target of blocks in print: each block as a formula, the rules of its operations, and their values."""

import sympy as sp

from ..models.blocks.operations import (
    Activated,
    Block,
    Centred,
    Dense,
    Fixed,
    Normalised,
    Product,
    Sum,
    parts,
)
from ..results.target import Numbers, TargetRecord
from ..symbolic import document
from ..symbolic.displays import Elementwise, InOrder, Partial
from ..symbolic.document import Formula, Formulas, Paragraph, Table, enumerated, sentence
from ..symbolic.letters import layer
from .definitions import cell

DENSE, RMS, LAYER_NORM, CENTRE = map(sp.Function, ("dense", "rms_norm", "layer_norm", "centre"))
M, Q, P, SLOPE, SHARE = sp.symbols("M Q P P' S")
COLUMNS = {"M": M, "Q": Q, "P": P, "slope": SLOPE}
UNITS = sp.IndexedBase("h")


def activation_names(record: TargetRecord) -> dict[sp.Expr, sp.FunctionClass]:
    """σ for the formula of the only activation, or σ₁, σ₂, … for several."""
    several = len(record.activations) > 1
    return {
        each.f: sp.Function(f"sigma_{i}" if several else "sigma")
        for i, each in enumerate(record.activations, 1)
    }


def block_formula(block: Block, x: sp.Expr, names: dict[sp.Expr, sp.FunctionClass]) -> sp.Expr:
    """A block of the units x, with its activations under their `names`."""

    def of(part: Block) -> sp.Expr:
        match part:
            case Fixed(value):
                return value
            case Dense(h, weight, bias):
                return DENSE(of(h), *([weight, bias] if bias != 0 else [weight] if weight != 1 else []))
            case Activated(sigma, h):
                return names[sigma.f](of(h))
            case Sum(g, h):
                return InOrder(*(of(g).args if isinstance(g, Sum) else [of(g)]), of(h))
            case Product(g, h):
                return of(g) * of(h) if isinstance(g, Fixed) else Elementwise(of(g), of(h))
            case Normalised(Centred(h)):
                return LAYER_NORM(of(h))
            case Normalised(h):
                return RMS(of(h))
            case Centred(h):
                return CENTRE(of(h))
        return x

    return of(block)


def block_statement(record: TargetRecord) -> tuple[list[document.Block], list[Paragraph]]:
    """The displays of the layers, and a clause on each kind of operation in them."""
    assert record.target is not None
    blocks, names = [each.block for each in record.target.layers], activation_names(record)
    shown: list[document.Block] = []
    formulas = {block: block_formula(block, UNITS[layer - 1], names) for block in blocks}
    for i, (block, formula) in enumerate(formulas.items()):
        places = ", ".join(str(index) for index, own in enumerate(blocks, 1) if own == block)
        lead = ("and, " if i else "with, ") + f"in layer{'s' * (',' in places)} {places},"
        shown += [Paragraph(lead)] * (len(formulas) > 1) + [Formulas([Formula(UNITS[layer], formula)], i > 0)]
    whole = sp.Tuple(*formulas.values())
    meanings = {
        DENSE: (
            "each {f:new} has a new matrix of normal weights, whose variance is its second argument or 1, "
            "over the width, and normal biases, whose variance is its third argument or 0"
        ),
        RMS: "{f:new} divides the units by the root of their mean square",
        LAYER_NORM: "{f:new} subtracts the units' mean and divides them by their deviation",
        CENTRE: "{f:new} subtracts the units' mean",
    }
    clauses = [sentence(words, f=sp.Symbol(f.name)) for f, words in meanings.items() if whole.has(f)]
    return shown, clauses + [Paragraph("a product is taken unit by unit")] * whole.has(Elementwise)


def _rules(record: TargetRecord) -> Table:
    """What each operation that the target uses does to M, Q, P and P′."""
    assert record.target is not None
    g, h, w, b, k = sp.symbols("g h w b k")
    (Mg, Qg, Pg, Sg), (Mh, Qh, Ph, Sh) = (
        [sp.IndexedBase(v)[side] for v in COLUMNS.values()] for side in (g, h)
    )
    C, chi, zero = sp.Function("C"), sp.Function("chi"), sp.S.Zero
    rows: dict[type, list[sp.Expr]] = {
        Fixed: [k, k, k**2, k**2, zero],
        Dense: [DENSE(h, w, b), zero, InOrder(w * Qh, b), InOrder(w * Ph, b), w * Sh],
        Activated: [
            sp.Function("sigma")(h),
            sp.Function("kappa0")(Qh),
            C(Qh, Qh),
            C(Qh, Ph),
            chi(Qh, Ph) * Sh,
        ],
        Sum: [g + h, Mg + Mh, InOrder(Qg, Qh, 2 * Mg * Mh), InOrder(Pg, Ph, 2 * Mg * Mh), Sg + Sh],
        Product: [Elementwise(g, h), Mg * Mh, Qg * Qh, Pg * Ph, Sg * Ph + Pg * Sh],
        Centred: [CENTRE(h), zero, Qh - Mh**2, Ph - Mh**2, Sh],
        Normalised: [RMS(h), Mh / sp.sqrt(Qh), sp.S.One, Ph / Qh, Sh / Qh],
    }
    used = {type(part) for each in record.target.layers for part in parts(each.block)}
    return Table(["operation", *COLUMNS.values()], [row for kind, row in rows.items() if kind in used])


def _values(
    header: list[document.Part], rows: list[tuple[document.Part, Numbers]], digits: int
) -> list[Table]:
    """A table of numbers; none while a symbol is free."""
    cells = [[label, *(cell(*pair, digits) for pair in numbers.values())] for label, numbers in rows]
    return [] if any(text is None for row in cells for text in row) else [Table(header, cells)]


def recursion_blocks(record: TargetRecord, digits: int, has_steps: bool) -> list[document.Block]:
    """The rules, and the values after each layer; with the steps, also after each operation of the first."""
    assert record.target is not None
    start = [
        sp.Eq(v, e, evaluate=False)
        for v, e in zip(COLUMNS.values(), (0, record.m_1, 0, record.m_1), strict=True)
    ]
    slope = sp.Eq(sp.Symbol("chi"), Partial(sp.Symbol("C"), sp.Symbol("c")), evaluate=False)
    words = sentence(
        "Four numbers describe the units of two independent inputs: their mean {M:new}, their second "
        "moment {Q:new}, their overlap {P:new}, and its slope {slope:new} in the correlation of the "
        "inputs. They start at {start}, and each operation has a rule",
        slope=SLOPE,
        start=enumerated(start),
    )
    ending = sentence(", in which {chi:new}.", chi=slope) if record.activations else Paragraph(".")
    indexed = [sp.IndexedBase(v)[layer] for v in (*COLUMNS.values(), SHARE)]
    share = sp.Eq(indexed[-1], indexed[3] / InOrder(indexed[1], -indexed[2]), evaluate=False)
    blocks: list[document.Block] = [
        Paragraph(*words.parts, *ending.parts, defines=words.defines + ending.defines)
    ]
    blocks.append(_rules(record))
    if has_steps:
        x, names = sp.Symbol("x"), activation_names(record)
        rows = [(_abridged(block_formula(part, x, names)), numbers) for part, numbers in record.first_layer]
        steps = _values(["operation", *COLUMNS.values()], rows, digits)
        blocks += (
            [Paragraph("In the first layer they give, operation by operation:"), *steps] if steps else []
        )
    caption = (
        "The index {l} marks the values after that layer, where the share {share:new} of the variance is "
        "linear in the input."
    )
    blocks.append(sentence(caption, share=share) + Paragraph(defines=indexed[:-1]))
    return blocks + _values(
        [layer, *indexed], [(str(i), numbers) for i, numbers in record.numbers.items()], digits
    )


def _abridged(e: sp.Expr) -> sp.Expr:
    """The last operation of a formula, with dots for what it acts on."""
    return (
        e.func(*(sp.Symbol("...") if a.args and a.has(sp.Symbol("x")) else a for a in e.args))
        if e.args
        else e
    )


def block_constants(record: TargetRecord) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """ρ m₁, ε_r without the label noise, and the offset, each for a readout of variance 1."""
    power, overlap, slope = (sp.IndexedBase(v)[record.depth] for v in (Q, P, SLOPE))
    return slope, InOrder(power, -overlap, -slope), overlap
