"""The interface that each built-in theory implements, and the defaults that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import sympy as sp

from ..engine.solving.model import Model
from ..engine.traits import Derivable
from ..errors import InputError, choice
from ..models.networks.student import Student
from ..models.networks.target import Target
from ..models.blocks.moments import Unit
from ..models.spectra.atoms import IDENTITY
from ..numerics.scope import Scope
from ..options import option, options_of
from ..symbolic.aliases import GivenActivations, Inputs, Several, Typed
from ..symbolic.document import CONJECTURE, Block, Formula, Paragraph
from ..symbolic.letters import LABEL_NOISE, d, n, y
from ..symbolic.displays import InOrder
from ..symbolic.parsing.parameters import Parameters, several, typed
from ..symbolic.symbols import alpha, q
from .parts.channels import read_channel, read_flip
from .parts.methods import TASKS, Method
from .parts.priors import read_prior

HIGHER_DEGREE = (
    "--degree above 1 is for kernel ridge regression on isotropic inputs: --method ridge, --task regression, "
    "a --student with --widths inf, and --spectrum identity. At --degree 2 the Bayes error is covered too, "
    "with --target-widths."
)


@dataclass(frozen=True)
class Setup:
    """What every theory is told about a problem. Its exact quantities have names in `scope`."""

    target: Target
    method: Method
    parameters: Parameters
    scope: Scope
    constants: dict[sp.Symbol, sp.Expr]  # ρ, ε_r and the like, and the offset b₀ if it is stated
    student: Student  # the features that the learner sees, which are the inputs if it has no layer
    # The variance of the offset, if it is not stated. The errors are then averaged over it.
    random: dict[sp.Symbol, sp.Expr] = field(default_factory=dict)

    def model(self, potential: Derivable) -> Model:
        """A potential with these constants and features."""
        return Model(potential, self.scope, self.constants, self.student, self.random)

    def knowing(self, *formulas: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
        """The constants, with the names that a theory has put into formulas of its own."""
        return {v: v for v in sorted(sp.Tuple(*formulas).free_symbols - {q}, key=str)} | self.constants

    def only_unit(self, title: str) -> Unit:
        """The target's activation, for a theory that covers one layer with no bias on isotropic inputs."""
        if not self.target.is_plain:
            raise InputError(
                f"{title[0].upper()}{title[1:]} has no formula for blocks or gates. Give a plain -a."
            )
        if len(self.target.layers) != 1 or self.target.bias_variance != 0 or self.student.measure != IDENTITY:
            raise InputError(
                f"{title} covers one hidden layer with no bias, and --spectrum identity (Σ = I)."
            )
        return self.target.layers[0].unit


class FurtherError(NamedTuple):
    """A test error that a theory reports beside `error`. Tables, figures and `check` treat it as one."""

    symbol: sp.Symbol
    label: str  # whose error it is, in a legend or a sentence


@dataclass(frozen=True)
class BuiltIn:
    """A built-in theory. Its fields are its options, and those here are the options of every theory.

    A theory is one file in this folder that holds a subclass; `catalogue.py` finds it. Of the theories that
    apply to a problem, the most derived one is used.
    """

    task: str = option(
        "regression, or classification for labels that are the sign of the output.",
        "TASK",
        "regression",
        is_echoed=False,
    )
    method: str | None = option("How the learner learns.", "METHOD", is_echoed=False)
    degree: int = option(
        "Take n = alpha d^J/J! samples. Above 1 it is for kernel ridge regression, and 2 is for the Bayes "
        "error too.",
        "J",
        1,
        is_numeric=True,
    )
    offset: Typed = option(
        "The constant that the target adds to its output, in classification. sd is its standard deviation "
        "over the targets. [default: average the error over it]",
        "X",
        is_numeric=True,
    )
    channel: str | None = option(
        "For the Bayes error: a formula in x that turns the output into the label.", "EXPR"
    )
    flip: Typed = option("The probability that a label is flipped. [default: 0]", "P", is_numeric=True)
    prior: str | None = option(
        "The law of the weights, for --layers 0: gaussian, rademacher, atoms(...) or sparse(p).", "LAW"
    )

    methods: ClassVar[tuple[str, ...]] = ()  # the values of --method that lead here
    source: ClassVar[str] = CONJECTURE  # whose formulas these are, and how firm
    further_errors: ClassVar[tuple[FurtherError, ...]] = ()
    sees_target_mean: ClassVar[bool] = True  # whether a mean of the units becomes an offset of the labels

    def applies(self) -> bool:
        """Whether the options ask for this theory, given that the method is one of its own."""
        return True

    @property
    def title(self) -> str:
        """What a message calls the theory. It is empty for the paper's, which every command covers."""
        return ""

    def own_inputs(self) -> Inputs:
        """The options that only some theories have, as the text that results store. Bad ones are refused."""
        shared = {each.key for each in options_of(BuiltIn)}
        values = {e.key: getattr(self, e.keyword) for e in options_of(type(self)) if e.key not in shared}
        return {key: v if isinstance(v, bool | None) else ",".join(several(v)) for key, v in values.items()}

    def read_method(self, parameters: Parameters) -> Method:
        """The task, the channel and the prior."""
        has_labels = (task := choice("--task", self.task, TASKS)) == "classification"
        if self.flip is not None and not has_labels:
            raise InputError("--flip is for --task classification. In regression, use --noise.")
        flip = read_flip(None if self.flip is None else typed(self.flip), parameters)
        channel = read_channel(self.channel or ("sign" if has_labels else "x"), has_labels, flip, parameters)
        prior = read_prior("gaussian" if self.prior is None else typed(self.prior), parameters)
        return Method(task, str(self.method), None, False, channel, prior)

    def model(self, setup: Setup) -> Model:
        """The potential for this problem, with its constants. What the theory does not cover is refused."""
        raise NotImplementedError

    def general(self, method: Method) -> Derivable:
        """The potential with the model left symbolic."""
        raise NotImplementedError

    def require_general(self) -> None:
        """Refuse a theory whose equations depend on the model."""
        if self.title or type(self).general is BuiltIn.general:
            raise InputError(
                f"The equations of {self.title or self.method} depend on the model. Leave out --general."
            )

    def notes(self, setup: Setup) -> tuple[str, ...]:
        """What the user is told beside every result."""
        return ()

    def is_upper_bound(self, setup: Setup) -> bool | None:
        """Whether the error only bounds the true one; None for a theory where that cannot happen."""
        return None

    # The rest is how the theory is put into words.

    @property
    def learner_name(self) -> str:
        """A few words for a legend."""
        raise NotImplementedError

    @property
    def samples(self) -> sp.Eq:
        """n in terms of α."""
        return sp.Eq(n, alpha * d**self.degree / sp.factorial(self.degree))

    @property
    def alpha_label(self) -> str:
        """The same for the axis of a figure."""
        return rf"$\alpha = {self.degree}!\,n/d^{self.degree}$" if self.degree > 1 else r"$\alpha = n/d$"

    def learner_words(self, has_labels: bool) -> Paragraph:
        """For a learner with no loss, what follows "From n = αd samples,". It defines the prediction ŷ."""
        raise NotImplementedError

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        """What the order parameters mean. The `weights` are those of the linear teacher."""
        return Paragraph()

    def target_blocks(self, target: Target, output: Callable[[sp.Expr], sp.Expr]) -> list[Block] | None:
        """What follows "It gets the label", if not the paper's network. The activation's formula ends it."""
        return None

    def readout_words(self, target: Target) -> Paragraph | None:
        """A clause on the last weights, if they are not normal."""
        return None

    def constant_words(self) -> Paragraph | None:
        """What defines ρ, ε_r and T, if they are not those of the paper's shallow equivalent."""
        return None

    def feature_words(self, model: Model) -> "FeatureWords":
        """What the functions A and B describe."""
        return FeatureWords()


class FeatureWords(NamedTuple):
    """The words around the functions A and B, where they differ from those for a spectrum or a student."""

    subject: str = ""  # of "… through the functions"
    blocks: tuple[Block, ...] = ()  # that follow them


def label_line(field: sp.Expr, noise: sp.Expr, output: Callable[[sp.Expr], sp.Expr]) -> Formula:
    """The line y = output(field + ζ₀), which has no ζ₀ if the `noise` has no variance."""
    return Formula(y, output(InOrder(field, LABEL_NOISE if noise != 0 else 0)))


@dataclass(frozen=True)
class WithStudent(BuiltIn):
    """The options of a learner that has layers of its own."""

    student: GivenActivations = option(
        "Give the learner random layers with this activation: once for all, or once per layer.",
        "EXPR",
        scope="a learner, and does not apply to the Bayes error. Add --method ridge, or a --loss",
        is_repeatable=True,
    )
    student_block: str | Sequence[str] | None = option(
        "Give the learner infinitely wide layers with this formula, as for --block; sigma in it is "
        "--student.",
        "EXPR",
        scope="a learner, and does not apply to the Bayes error. Add --method ridge, or a --loss",
        is_repeatable=True,
    )
    widths: Several = option(
        "The widths of the student's layers over d, with commas; inf gives a kernel. [default: inf]",
        "X",
        scope="a --student, and does not apply to the Bayes error. Add --method ridge, or a --loss",
        is_numeric=True,
    )
