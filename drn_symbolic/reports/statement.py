"""The model and the learner, stated as a paper states them. What is zero is left out."""

import sympy as sp

from ..models.networks.target import Target
from ..results.equations import EquationsRecord, LearnerRecord
from ..results.target import TargetRecord
from ..symbolic.aliases import Inputs
from ..symbolic.document import (
    Block,
    Code,
    Display,
    Formula,
    Formulas,
    Paragraph,
    Part,
    label_display,
    listed,
)
from ..symbolic.letters import READOUT, SIGMA, Sigma, d, layer, mu, y, zeta
from ..symbolic.symbols import c_0, lam, u, x
from ..theories.catalogue import theory_of

ELL, STUDENT = sp.Function("script_l"), sp.Function("student_sigma")


def _network(target: Target, output: str) -> list[Block]:
    bias, blocks = " + b_$l" if target.bias_variance != 0 else "", []
    text, tex = "w_out.x/sqrt($d)", r"\frac{w_{\mathrm{out}}\cdot x}{\sqrt{$d}}"
    if target.layers:
        text, tex = "w_out.h_L/sqrt(k_L)", r"\frac{w_{\mathrm{out}}\cdot h_L}{\sqrt{k_L}}"
        field = r"\frac{W_$l h_{$l-1}}{\sqrt{k_{$l-1}}}" + bias
        blocks.append(
            Display(
                f"h_0 = x,  h_$l = $sigma(W_$l h_($l-1)/sqrt(k_($l-1)){bias})",
                rf"h_0 = x, \quad h_$l = $sigma\Bigl({field}\Bigr),",
            )
        )
    text, tex = (field + (" + $zeta" if target.noise != 0 else "") for field in (text, tex))
    return [*blocks, label_display(text, tex, output)]


def _variances(target: Target, inputs: Inputs) -> list[Part]:
    weights, prior = [each.weight_variance for each in target.layers], inputs.get("prior")
    words: list[Part] = ["The weights are independent and normal, with mean 0 and variance "]
    if prior and prior.lower() != "gaussian":
        words = ["The weights are independent draws from ", Code(prior)]
        words += (
            [". "] if target.readout_variance == 1 else [", times ", sp.sqrt(target.readout_variance), ". "]
        )
    elif own := theory_of(inputs).weight_words(target):
        words += own
    elif set(weights) <= {target.readout_variance}:
        words += [target.readout_variance, ". "]
    else:
        words += [*listed(weights if len(set(weights)) > 1 else weights[:1]), " in the hidden layers, and "]
        words += [target.readout_variance, " in ", READOUT, ". "]
    words += ["The biases have variance ", target.bias_variance, ". "] if target.bias_variance != 0 else []
    words += (
        ["The noise ", zeta, " is normal with variance ", target.noise, ". "] if target.noise != 0 else []
    )
    words += ["Each layer's mean is subtracted. "] if target.center else []
    return words + (["Each layer is scaled to a second moment of 1. "] if target.normalize else [])


def target_statement(
    record: TargetRecord, inputs: Inputs, learner: LearnerRecord | None = None
) -> list[Block]:
    """The inputs, the network, its activations, and how a `learner` gets its labels."""
    spectrum, channel = inputs["spectrum"], learner and learner.channel
    output = "$f" if channel is not None else "sign" if learner and learner.has_labels else ""
    target, count = record.target, len(record.target.layers)
    words: list[Part] = ["The inputs ", x, " are Gaussian in ", d, " dimensions, with "]
    labels: list[Part] = []
    if spectrum.lower() == "identity":
        words += ["covariance ", sp.Eq(Sigma, sp.Symbol("I"), evaluate=False), ". "]
    else:
        words += ["a covariance ", Sigma, " whose spectrum ", mu, " is ", Code(spectrum), ". "]
    if count:
        labels += ["Their labels ", y, " come from a random network with ", sp.Eq(sp.Symbol("L"), count)]
        labels += [" hidden layers, whose widths are" if count > 1 else " hidden layer, whose width is"]
        labels += [" proportional to ", d, ":"]
    else:
        labels += ["Their labels ", y, " come from a random linear function:"]
    blocks = [
        Paragraph(*words, *labels),
        *_network(target, output),
        Paragraph(*_variances(target, inputs)),
    ]
    if own := theory_of(inputs).target_blocks(target, output):
        blocks = [Paragraph(*words), *own]
    for sigma in record.activations:
        where = [" at ", layer, " = ", ", ".join(map(str, sigma.layers))] if record.activations[1:] else []
        blocks += [Paragraph("The activation", *where, " is"), Formulas([Formula(SIGMA(x), sigma.f)])]
    if channel is not None:
        blocks += [Paragraph("The channel is"), Formulas([Formula(sp.Function("f")(x), channel)])]
    if learner and learner.flip != 0:
        blocks.append(Paragraph("Each label is then flipped with probability ", learner.flip, "."))
    return blocks


def _student(learner: LearnerRecord, inputs: Inputs) -> list[Block]:
    if not learner.layers:
        return []
    words: list[Part] = ["In place of ", x, " it sees the output of frozen, centred random layers. "]
    if inputs.get("kernel") == "ntk":
        words = [
            "It is linear in the weights of centred layers, about random ones: its kernel is their NTK. "
        ]
    elif learner.loss is None:
        words = ["Its hidden layers are centred. "]
    words += ["Their widths over ", d, " are ", *listed([width for _, width in learner.layers])]
    sigmas = [f for f, _ in learner.layers]
    lines = [Formula(STUDENT(x), f) for f in (sigmas if len(set(sigmas)) > 1 else sigmas[:1])]
    return [Paragraph(*words, ", and their activation is" + ", in turn," * bool(lines[1:])), Formulas(lines)]


def learner_statement(record: EquationsRecord) -> list[Block]:
    """What is learnt from, how, and what the error measures."""
    learner, theory = record.learner, theory_of(record.inputs)
    words: list[Part] = ["The learner has ", theory.samples, " samples, and "]
    measure = "the probability of a wrong label" if learner.has_labels else "the mean squared error"
    ending = f"The test error is {measure} on a new sample, in the limit of large "
    if learner.loss is None:
        return [Paragraph(*words, *theory.learner_words(), ending, d, "."), *_student(learner, record.inputs)]
    guess = sp.Symbol("y_hat")
    meaning = ["margin ", sp.Eq(u, y * guess)] if learner.has_labels else ["residual ", sp.Eq(u, guess - y)]
    about: list[Part] = ["over the weights of a linear prediction ", guess]
    about += [" with an intercept ", c_0] if learner.has_intercept else []
    about += [". The loss is a function of the ", *meaning, ":"]
    penalty: list[Part] = ["The penalty ", lam, " is the one with the least test error. "]
    if learner.penalty is not None:
        penalty = [] if learner.penalty == lam else ["The penalty is ", sp.Eq(lam, learner.penalty), ". "]
    return [
        Paragraph(*words, "minimises"),
        Display(
            "sum_i l(u_i) + lambda |w|^2/2", r"\sum_{i=1}^$n \ell(u_i) + \frac{\lambda}{2}\lVert w\rVert^2"
        ),
        Paragraph(*about),
        Formulas([Formula(ELL(u), learner.loss)]),
        *_student(learner, record.inputs),
        Paragraph(*penalty, ending, d, "."),
    ]
