"""The target's layers in print: the coefficients, one recursion, its table, and the shallow equivalent."""

from collections.abc import Callable, Collection

import sympy as sp

from ..results.target import ActivationRecord, Definitions, TargetRecord
from ..symbolic.displays import Averaged, InOrder, Partial, Scalar
from ..symbolic.document import Block, Formula, Formulas, Heading, Paragraph, Table, enumerated, sentence
from ..symbolic.gaussian.shortening import shortened
from ..symbolic.integrals import is_closed
from ..symbolic.letters import SIGMA, d, layer, y, zeta
from ..symbolic.printing import terms
from ..symbolic.symbols import (
    D,
    K,
    T,
    b_0,
    c,
    eps_r,
    kappa0,
    kappa1,
    kappa_star,
    offset,
    r,
    rho,
    x,
    z,
)
from .blocks import activation_names, block_constants, recursion_blocks
from .coefficients import LONG, MEANINGS, conditions_of
from .definitions import cell, value_line

C, COVARIANCE, OTHER = sp.Function("C"), sp.Symbol("c"), sp.Symbol("z'")
WRITTEN_OUT = 3  # layers in a product; one over more has the sign Π


def kappa_lines(sigma: ActivationRecord | None = None, has_meanings: bool = True) -> list[Formula]:
    """κ₀, κ₁, κ_*² and C as Gaussian means, each with its closed form for `sigma` if that is short."""
    square = Averaged(SIGMA(z) ** 2)
    meanings = {line.lhs: line.rhs.xreplace({x: z}) for line in MEANINGS}
    forms = {}
    if sigma:
        forms = {kappa0: sigma.kappas[0], kappa1: sigma.kappas[1], kappa_star**2: sigma.kappa_star**2}
        forms = {name: shortened(e) for name, e in forms.items() if is_closed(e)}
        rest = forms[kappa_star**2]
        if sp.count_ops(rest) > LONG or rest.free_symbols - {r, *sigma.f.free_symbols}:
            del forms[kappa_star**2]
            is_given = sigma.correlation is not None and is_closed(sigma.correlation)  # as C(r, r)
            forms |= (
                {square: shortened(sigma.kappas[2])} if is_closed(sigma.kappas[2]) and not is_given else {}
            )
    if sigma and sigma.correlation is not None:
        meanings[C(r, COVARIANCE)] = Averaged(SIGMA(z) * SIGMA(OTHER))
        if is_closed(sigma.correlation):
            forms[C(r, COVARIANCE)] = shortened(sigma.correlation).xreplace({c: COVARIANCE})
    names = {**meanings, **forms} if has_meanings else forms
    return [
        Formula(name, forms.get(name), None, meanings.get(name) if has_meanings else None) for name in names
    ]


def kappa_blocks(record: TargetRecord | None = None) -> list[Block]:
    """The definitions of the coefficients, and their closed forms for each activation of a target."""
    activations, is_correlated = (record.activations, record.is_correlated) if record else ([], False)
    opening = "For {z:new} normal with mean 0 and variance {r:new}, let"
    if record is None:
        opening = "For an activation {sigma:new}, and {z:new} normal with mean 0 and variance {r:new}, let"
    if is_correlated:
        opening = (
            "For {z:new} and {other:new} normal with mean 0, variance {r:new} and covariance {c:new}, let"
        )
    if record and not record.is_plain and activations[1:]:
        opening = opening.replace("For ", "For any activation {sigma:new}, and ")
    lines = kappa_lines(activations[0] if len(activations) == 1 else None)
    if is_correlated and C(r, COVARIANCE) not in (line.left for line in lines):
        lines.append(Formula(C(r, COVARIANCE), Averaged(SIGMA(z) * SIGMA(OTHER))))
    blocks: list[Block] = [sentence(opening, other=OTHER), Formulas(lines)]
    for sigma in activations:
        if activations[1:] and (lines := kappa_lines(sigma, has_meanings=False)):
            place = f"In layer{'s' * bool(sigma.layers[1:])} {', '.join(map(str, sigma.layers))},"
            name = (
                sp.Symbol(activation_names(record)[sigma.f].name) if record and not record.is_plain else None
            )
            blocks += [
                Paragraph("For ", name, ",") if name else Paragraph(place),
                Formulas(lines, are_claims=True),
            ]
        blocks += conditions_of(sigma.conditions)
    if not all(is_closed(e) for sigma in activations for e in (*sigma.kappas, sigma.correlation or r)):
        blocks.append(Paragraph("The means that have no closed form are computed by quadrature."))
    return blocks


def _moments(record: TargetRecord, index: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """A unit's second moment, its overlap between two inputs, and the slope of that in their covariance."""
    variance, covariance, mean, slope, rest, chi = (
        record.at(stem, index) for stem in ("r", "c", "kappa0", "kappa1", "kappa_star", "chi")
    )
    if record.is_correlated:
        centring = mean**2 if record.center and record.has_mean else 0
        power, overlap = C(variance, variance) - centring, C(variance, covariance) - centring
    else:
        overlap, chi = mean**2 if record.has_mean and not record.center else sp.S.Zero, slope**2
        power = overlap + variance * slope**2 + rest**2
    return (sp.S.One, overlap / power, chi / power) if record.normalize else (power, overlap, chi)


def _recursion(record: TargetRecord) -> list[Block]:
    """r and c in the first layer, and from each layer to the next."""
    at, first = record.at, sp.S.One
    starts = [Formula(at("r", first), record.weight(first) * record.m_1 + record.bias)]
    starts += [Formula(at("c", first), record.bias)] if record.is_correlated else []
    marks = [at(stem, layer) for stem in ("kappa0", "kappa1", "kappa_star")]
    chi = sp.Eq(at("chi", layer), Partial(sp.Symbol("C"), COVARIANCE), evaluate=False)
    if record.depth == 1:
        values = [sp.Eq(*line[:2], evaluate=False) for line in starts]
        slope = ", and {chi:new}" * record.is_correlated
        return [sentence(f"The layer's fields have {{values}}{slope}", values=enumerated(values), chi=chi)]
    steps = [
        Formula(at(stem, layer + 1), record.weight(layer + 1) * moment + record.bias)
        for stem, moment in zip("rc", _moments(record, layer)[: len(starts)], strict=False)
    ]
    words = "The fields of layer {l} have the variance {r[l]:new}"
    words += ", and the covariance {c[l]:new} between two inputs:" if record.is_correlated else ":"
    taken = "where the index {l} marks a coefficient at that layer's {r}"
    taken += " and {c}, and {chi:new}." if record.is_correlated else "."
    return [
        sentence(words),
        Formulas([*steps, *starts], are_claims=True),
        sentence(taken, chi=chi) + Paragraph(defines=marks),
    ]


def _table(record: TargetRecord, digits: int) -> list[Block]:
    """Each layer's numbers, but for those that the formulas show. There are none while a symbol is free."""
    shown = {"r": record.depth != 1, "c": record.is_correlated and record.depth != 1}
    for i, stem in enumerate(("kappa0", "kappa1", "kappa_star")):
        forms = [(*sigma.kappas[:2], sigma.kappa_star)[i] for sigma in record.activations]
        shown[stem] = not all(e.is_Rational for e in forms)
    stems = [stem for stem, is_shown in (shown | {"chi": record.is_correlated}).items() if is_shown]
    rows = [[str(i), *(cell(*own[stem], digits) for stem in stems)] for i, own in record.numbers.items()]
    if not (stems and rows) or any(text is None for row in rows for text in row):
        return []
    if record.depth == 1:
        lines = [
            Formula(record.at(stem, 1), None, text) for stem, text in zip(stems, rows[0][1:], strict=True)
        ]
        return [Formulas(lines, are_claims=True)]
    return [Table([layer, *(record.at(stem, layer) for stem in stems)], rows)]


def coefficient_blocks(record: TargetRecord, digits: int, has_steps: bool = False) -> list[Block]:
    """The section on the coefficients: their definitions, the recursion, and its values."""
    if record.depth == 0:
        return []
    if not record.is_plain:
        kappas = kappa_blocks(record) if record.activations else []
        return [Heading("Coefficients"), *kappas, *recursion_blocks(record, digits, has_steps)]
    *recursion, last = _recursion(record)
    table = _table(record, digits)
    if record.depth == 1 and isinstance(last, Paragraph):
        last = Paragraph(*last.parts, ", which gives" if table else ".", defines=last.defines)
    return [Heading("Coefficients"), *kappa_blocks(record), *recursion, last, *table]


def _over_layers(record: TargetRecord, factor: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    if record.target and record.depth <= WRITTEN_OUT:
        return sp.Mul(*(factor(sp.Integer(i + 1)) for i in range(record.depth)))
    own = factor(layer)
    return (
        sp.Product(own, (layer, 1, record.depth))
        if own.has(layer)
        else sp.Pow(own, record.depth, evaluate=False)
    )


def _constants(record: TargetRecord) -> dict[sp.Symbol, sp.Expr]:
    """The constants of the shallow equivalent, in terms of the layers' quantities."""
    if record.depth == 0:
        assert record.target is not None
        signal, total = record.readout * record.target.power, rho * record.m_1 + eps_r
        return {
            rho: signal,
            eps_r: record.noise,
            T: total if record.noise != 0 else total - eps_r,
            D: record.readout,
        }
    if not record.is_plain:
        slope, rest, overlap = (record.readout * e for e in block_constants(record))
        shared = {T: rho * record.m_1 + eps_r, D: record.readout, K: rho / D}
        return {rho: slope / record.m_1, eps_r: InOrder(record.noise, rest), offset: overlap} | shared
    power, overlap, _ = _moments(record, record.depth)
    rest = InOrder(*terms(record.readout * (power - overlap)), -rho * record.m_1)
    if record.depth == 1 and not (record.is_correlated or record.normalize):
        rest = record.readout * kappa_star**2
    return {
        rho: record.readout * _over_layers(record, lambda i: record.weight(i) * _moments(record, i)[2]),
        eps_r: InOrder(record.noise, rest),
        T: rho * record.m_1 + eps_r,
        D: record.readout * _over_layers(record, record.weight),
        K: rho / D,
        offset: record.readout * overlap,
    }


def shallow_blocks(
    record: TargetRecord,
    definitions: Definitions,
    digits: int,
    used: Collection[sp.Basic] = (),
    output: Callable[[sp.Expr], sp.Expr] = sp.S,
    put: dict[sp.Symbol, sp.Expr] | None = None,
    stated: str | None = None,
) -> list[Block]:
    """The linear teacher with the same test error, and those of its constants that are `used` later.

    The constants in `put` are printed as their values, and have no line. The constant b₀ may be
    `stated`, as the user typed it.
    """
    known, put = {name: (f, value) for name, f, value in definitions}, put or {}
    formulas = _constants(record)
    has_offset = b_0 in used or (record.target is not None and record.target.constants[offset] != 0)

    def lines(*names: sp.Symbol) -> list[Formula]:
        shown = ((name, formulas[name].xreplace(put)) for name in names if name not in put)
        return [value_line(name, e, *known.get(name, (e, None)), digits) for name, e in shown]

    if record.depth == 0:
        meanings = {rho: "signal", eps_r: "noise", T: "output", D: "weights"}
        names = [name for name in meanings if name in used and name not in put]
        nouns = enumerated(f"its {meanings[name]}" for name in names) if names else []
        words = "the variances of {nouns} are" if names[1:] else "the variance of {nouns} is"
        opening = sentence(f"The target is already linear, and {words}", nouns=nouns)
        return [Heading("Shallow equivalent"), opening, Formulas(lines(*names))] if names else []
    signal = sp.sqrt(rho.xreplace(put)) * Scalar(sp.Symbol("theta"), x) / sp.sqrt(d)
    teacher = InOrder(b_0 if has_offset else 0, signal, sp.sqrt(eps_r.xreplace(put)) * zeta)
    words = "with standard normal weights {theta:new} and noise {zeta:new}"
    if has_offset and stated is None:
        words += ", and a constant {b_0:new} that is normal over the targets with the variance {offset}"
    has_variance = has_offset and (stated is None or "sd" in stated)
    needed = {*used, *([D] if K in used else [])}
    constants = lines(rho, eps_r, *[offset] * has_variance, *(name for name in (T, D, K) if name in needed))
    return [
        Heading("Shallow equivalent"),
        Paragraph("The test error is the same as for the linear teacher"),
        Formulas([Formula(y, output(teacher))], are_claims=True),
        sentence(words + (", where" if constants else ".")),
        *([Formulas(constants)] if constants else []),
    ]
