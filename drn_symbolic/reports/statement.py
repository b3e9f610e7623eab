"""The model and the learner, stated as a paper states them. What is zero is left out."""

import re
from collections.abc import Callable, Mapping, Sequence

import sympy as sp

from ..results.equations import INTERCEPT, EquationsRecord, LearnerRecord
from ..results.target import TargetRecord
from ..symbolic.aliases import Inputs
from ..symbolic.displays import Averaged, InOrder, Mismatch, Scalar, SquaredNorm, Times, Total
from ..symbolic.document import Block, Code, Formula, Formulas, Paragraph, Part, enumerated, sentence, valued
from ..symbolic.gaussian.shortening import shortened
from ..symbolic.letters import GUESS, READOUT, SIGMA, SIGN_OF, d, layer, n, y
from ..symbolic.symbols import alpha, error, lam, u, x, z
from ..theories.builtin import label_line
from ..theories.catalogue import theory_of
from .blocks import activation_names, block_statement

ELL, STUDENT, CHANNEL, FEATURES = map(sp.Function, ("script_l", "student_sigma", "f", "psi"))
OTHER = sp.Symbol("z_2")  # the second field of a gated unit


def in_z(f: sp.Expr) -> sp.Expr:
    """An activation or a channel as a function of z, since x is the input."""
    return shortened(f).xreplace({x: sp.Symbol(z.name, real=True)})


def parameter_words(parameters: Mapping[sp.Symbol, str | None], facts: Sequence[sp.Basic]) -> Paragraph:
    """A sentence that introduces the user's symbols, with what is assumed of them and their values."""
    if not parameters:
        return Paragraph()
    noun = "parameters" if len(parameters) > 1 else "parameter"
    words = sentence(f"The model has the {noun} {{all:new}}", all=enumerated(parameters))
    words = Paragraph(
        *words.parts, *([", with ", *enumerated(facts)] if facts else []), ".", defines=parameters
    )
    values = [valued(v, text) for v, text in parameters.items() if text]
    return words + (sentence("The numbers are for {all}.", all=enumerated(values)) if values else Paragraph())


def _without_folders(text: str) -> Code:
    """A spectrum or a law as it was typed, but with each file under its name alone."""
    return Code(re.sub(r"(?i)(file\(\s*['\"]?)[^(),]*/", r"\1", text))


def law_words(text: str) -> Paragraph:
    """What follows "θ is", for a variable with this law."""
    if sparse := re.fullmatch(r"(?i)\s*sparse\((\d+([./]\d+)?)\)\s*", text):
        return Paragraph(f"standard normal with probability {sparse[1]}, and otherwise 0")
    named = {"rademacher": "±1 with equal probability", "gaussian": "standard normal"}.get(
        text.strip().lower()
    )
    return Paragraph(named) if named else Paragraph("drawn from ", _without_folders(text))


def _inputs(record: TargetRecord, inputs: Inputs) -> Paragraph:
    if record.measure is None:
        return sentence(
            "An input {x:new} is Gaussian in {d:new} dimensions. The spectrum {mu:new} of its covariance "
            "{Sigma:new} has the mean {m_1:new}."
        )
    if record.is_isotropic:
        return sentence("An input {x:new} is standard normal in {d:new} dimensions.")
    return sentence(
        "An input {x:new} is Gaussian in {d:new} dimensions, and the spectrum {mu:new} of its covariance "
        "{Sigma:new} is {law}.",
        law=record.measure.in_words() or _without_folders(inputs["spectrum"]),
    )


def _law(
    names: list[sp.Expr], variance: sp.Expr | list[Part], marked: list[sp.Expr] | None = None
) -> Paragraph:
    """A clause on the entries of some matrices and vectors."""
    law = "are standard normal" if variance == 1 else "are normal with the variance {v}"
    return sentence(f"the entries of {{all:new}} {law}", all=enumerated(names), v=variance) + Paragraph(
        defines=marked or ()
    )


def _laws(record: TargetRecord, inputs: Inputs) -> list[Paragraph]:
    """A clause for each random thing in the target."""
    at, weight, prior = record.at, record.weight(layer), inputs.get("prior")
    readout = record.target and theory_of(inputs).readout_words(record.target)
    if prior and prior.lower() != "gaussian":
        scale = "" if record.readout == 1 else ", times {scale}"
        words = f"the entries of {{a:new}} are independent, and each is {{law}}{scale}"
        readout = sentence(words, law=law_words(prior), scale=sp.sqrt(record.readout))
    if record.depth == 0:
        clauses = [readout or _law([READOUT], record.readout)]
    elif weight == record.readout and not readout:
        clauses = [_law([at("W", layer), READOUT], weight)]
    elif isinstance(weight, sp.Indexed):
        values = [" = ", ", ".join(map(str, record.weights)), " in turn"] if record.weights else []
        clauses = [_law([at("W", layer)], [weight, *values], [weight])]
        clauses.append(readout or _law([READOUT], record.readout, [] if record.target else [record.readout]))
    else:
        clauses = [_law([at("W", layer)], weight), readout or _law([READOUT], record.readout)]
    clauses += [_law([at("beta", layer)], record.bias)] if record.bias != 0 else []
    if record.noise != 0:
        mark = "" if record.target else ":new"
        clauses.append(sentence(f"the noise {{zeta_0:new}} has the variance {{v{mark}}}", v=record.noise))
    return clauses


def _block_network(record: TargetRecord, output: Callable[[sp.Expr], sp.Expr]) -> list[Block]:
    """The label as a function of the input, for a target of blocks."""
    displays, clauses = block_statement(record)
    units, widths = (sp.IndexedBase(stem)[record.depth] for stem in "hk")
    label = label_line(Scalar(READOUT, units) / sp.sqrt(widths), record.noise, output)
    first = sp.Eq(sp.IndexedBase("h")[0], x, evaluate=False)
    words = "{first}, the widths {k[l]:new} are proportional to {d} and equal within a layer"
    clauses = [sentence(words, first=first), _law([READOUT], record.readout), *clauses]
    clauses += [sentence("the noise {zeta_0:new} has the variance {v}", v=record.noise)] * bool(
        record.noise != 0
    )
    lines = [Formula(name(z), in_z(f)) for f, name in activation_names(record).items()]
    clauses += [Paragraph("the activations are" if lines[1:] else "the activation is")] * bool(lines)
    return [
        Formulas([label]),
        *displays,
        _where(clauses, "" if lines else "."),
        *[Formulas(lines)] * bool(lines),
    ]


def _network(record: TargetRecord, inputs: Inputs, output: Callable[[sp.Expr], sp.Expr]) -> list[Block]:
    """The label as a function of the input, and the law of the weights."""
    if not record.is_plain:
        return _block_network(record, output)
    at, depth, clauses = record.at, record.depth, _laws(record, inputs)
    units, width = (at("h", depth), at("k", depth)) if depth != 0 else (x, d)
    lines = [label_line(Scalar(READOUT, units) / sp.sqrt(width), record.noise, output)]
    if depth == 0:
        return [Formulas(lines), _where(clauses, ".")]
    before, fan_in = (x, d) if depth == 1 else (at("h", layer - 1), at("k", layer - 1))
    field = InOrder(
        Times(at("W", layer), before) / sp.sqrt(fan_in), at("beta", layer) if record.bias != 0 else 0
    )
    lines.append(Formula(at("h", layer), SIGMA(field)))
    if depth == 1:
        clauses.append(sentence("the width {k:new} is proportional to {d}"))
    else:
        lines.append(Formula(at("h", 0), x))
        first, count = sp.Eq(at("k", 0), d, evaluate=False), "{L}" if record.target else "{L:new}"
        words = f"the widths {{k[l]:new}} of the {count} layers are proportional to {{first}}"
        clauses.append(sentence(words, first=first, L=depth))
    if not record.activations:
        clauses.append(sentence("the activation {sigma:new} is centred"))
        return [Formulas(lines), _where(clauses, ".")]
    blocks: list[Block] = [Formulas(lines)]
    for i, sigma in enumerate(record.activations):
        place = f" in layer{'s' * bool(sigma.layers[1:])} {', '.join(map(str, sigma.layers))}"
        clause = Paragraph(f"the activation{place * bool(record.activations[1:])} is")
        blocks.append(Paragraph(f"and{place}") if i else _where([*clauses, clause], ""))
        blocks.append(Formulas([Formula(SIGMA(z), in_z(sigma.f))], are_claims=i > 0))
    changes = ["has its mean subtracted"] * record.center
    changes += ["is scaled to a second moment of 1"] * record.normalize
    return blocks + ([Paragraph(f"Each layer {', and then '.join(changes)}.")] if changes else [])


def _where(clauses: list[Paragraph], ending: str) -> Paragraph:
    return Paragraph.of_clauses("where ", clauses, ending)


def output_of(learner: LearnerRecord | None) -> Callable[[sp.Expr], sp.Expr]:
    """The function that makes the label: a channel, the sign, or the identity."""
    if learner and learner.channel is not None:
        return CHANNEL
    return SIGN_OF if learner and learner.has_labels else sp.S


def target_statement(
    record: TargetRecord,
    inputs: Inputs,
    learner: LearnerRecord | None = None,
    opening: Paragraph | None = None,
) -> list[Block]:
    """The inputs, the network, and how a `learner` gets its labels."""
    channel = learner.channel if learner else None
    output = output_of(learner)
    own = record.target and theory_of(inputs).target_blocks(record.target, output)
    if own:
        (sigma,) = record.activations
        own.append(Formulas([Formula(SIGMA(z), in_z(sigma.f))]))
    blocks = [
        (opening or Paragraph()) + _inputs(record, inputs) + Paragraph("It gets the label"),
        *(own or _network(record, inputs, output)),
    ]
    if channel is not None:
        blocks.insert(2, Formulas([Formula(CHANNEL(z), in_z(channel))]))
    if learner and learner.flip != 0:
        blocks.append(sentence("Each label is then flipped with probability {p}.", p=learner.flip))
    return blocks


def _student(learner: LearnerRecord, inputs: Inputs) -> list[Block]:
    """The student's layers."""
    assert learner.student is not None
    if learner.student.has_blocks:
        kernel = "tangent" if inputs.get("kernel") == "ntk" else "NNGP"
        words = (
            f"The learner's {{p:new}} features {{psi:new}} have the {kernel} kernel, less its constant "
            "term, of {depth} infinitely wide layers {blocks} with standard normal weights."
        )
        blocks = enumerated(map(Code, inputs["student-block"]))
        more = (
            [", where sigma is ", *enumerated(map(Code, inputs["student"])), ","] if inputs["student"] else []
        )
        return [
            sentence(words, psi=FEATURES(x), depth=str(len(learner.student.network)), blocks=blocks + more)
        ]
    widths = [each.gamma for each in learner.student.layers]
    sigmas = [
        next(iter(each.units.values())).sigma.f * (1 if each.is_plain else OTHER)
        for each in learner.student.network
    ]
    layers = f"{len(widths)} centred layers" if widths[1:] else "one centred layer"
    words = (
        f"The learner sees {{p:new}} features {{psi:new}}, from {layers} with frozen, standard normal "
        "weights."
    )
    if learner.loss is None:
        words = f"The learner is a network with {layers}."
    elif inputs.get("kernel") == "ntk":
        words = (
            f"The learner sees {{p:new}} features {{psi:new}}: the gradient of a network with {layers}, at "
            "standard normal weights. So it has the neural tangent kernel."
        )
    words += " The widths over {d} are {widths}" if widths[1:] else " The width over {d} is {widths}"
    first, *others = (Formula(STUDENT(z), in_z(f)) for f in (sigmas if len(set(sigmas)) > 1 else sigmas[:1]))
    words += ", and the activation is" + ", in turn," * bool(others)
    words = words if learner.student.is_plain else words + ", with a second field {gate:new},"
    opening = sentence(words, psi=FEATURES(x), widths=enumerated(widths), gate=OTHER)
    return [opening, Formulas([first]), *([Formulas(others, are_claims=True)] if others else [])]


def _minimisation(learner: LearnerRecord, opening: Paragraph) -> list[Block]:
    """The prediction of a learner with a loss, and what it minimises."""
    v, i = sp.symbols("v i")
    samples, labels, fits = map(sp.IndexedBase, "xyu")

    def field(at: sp.Expr) -> sp.Expr:
        seen, size = (FEATURES(at), sp.Symbol("p")) if learner.student else (at, d)
        return InOrder(Scalar(v, seen) / sp.sqrt(size), INTERCEPT if learner.has_intercept else 0)

    fit = (
        Times(labels[i], field(samples[i])) if learner.has_labels else InOrder(field(samples[i]), -labels[i])
    )
    weights = (
        "the weights {v:new} and the intercept {v_0:new}" if learner.has_intercept else "the weights {v:new}"
    )
    lines = [
        Formula(sp.Symbol("R"), InOrder(Total(ELL(fits[i]), i, n), lam / 2 * SquaredNorm(v))),
        Formula(fits[i], fit),
        Formula(ELL(u), shortened(learner.loss)),
    ]
    guess = SIGN_OF(field(x)) if learner.has_labels else field(x)
    penalty = {None: "{lam:new} is the one with the least test error", lam: "{lam:new} is positive"}
    penalty[sp.S.Zero] = "is taken in the limit {lam:new} → 0⁺"
    value = sp.Eq(lam, learner.penalty or 0, evaluate=False)
    return [
        opening
        + sentence(f"{{x[i]:new}} with the labels {{y[i]:new}}, the learner finds {weights} that minimise"),
        Formulas(lines),
        sentence(
            f"where the penalty {penalty.get(learner.penalty, 'is {value:new}')}. It predicts",
            lam=lam,
            value=value,
        ),
        Formulas([Formula(GUESS, guess)]),
    ]


def learner_statement(record: EquationsRecord) -> list[Block]:
    """What is learnt from, the prediction ŷ, and the test error."""
    learner, theory = record.learner, theory_of(record.inputs)
    student = _student(learner, record.inputs) if learner.student else []
    opening = Paragraph(
        "From ", theory.samples, " samples" + "," * (learner.loss is None), defines=[n, alpha]
    )
    measure = Mismatch(GUESS, y) if learner.has_labels else Averaged(InOrder(GUESS, -y) ** 2)
    words = "Its test error is {error:new} on a new sample, as {d} → ∞."
    ending = sentence(words, error=sp.Eq(error, measure, evaluate=False))
    if learner.loss is None:
        return [*student, opening + theory.learner_words(learner.has_labels) + ending]
    return [*student, *_minimisation(learner, opening), ending]
