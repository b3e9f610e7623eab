"""The Bayes error at n = αd²/2. It is that of regression, where sA(s) is the error of denoising a matrix."""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.system import System
from ..engine.traits import Traits
from ..errors import InputError, choice
from ..models.networks.degrees import second_degree
from ..models.networks.student import Student
from ..models.networks.target import Target
from ..models.spectra.atoms import IDENTITY
from ..models.spectra.denoising import Quadratic
from ..options import option
from ..symbolic.aliases import Inputs, Several
from ..symbolic.document import Formula, Formulas, Paragraph, sentence, valued
from ..symbolic.integrals import Mean
from ..symbolic.functions import Computed
from ..symbolic.gaussian.parity import degree
from ..symbolic.letters import nu
from ..symbolic.parsing.parameters import several
from ..symbolic.symbols import free_energy, mutual_information, s, xi
from .bayes import REGRESSION, BayesOptimal
from .builtin import FeatureWords, Setup

EXACT = "The activation has no degree above 2, so this is the Bayes error itself."
BOUND = (
    "This is an upper bound on the Bayes error: it takes the degrees above 2 for noise. The Bayes error "
    "drops below it at a larger α, where the units specialise (Barbier, Camilli, Nguyen, Pastore and "
    "Skerk, 2025)."
)


@dataclass(frozen=True)
class Denoising:
    """The potential needs only Λ′ = −A/s, so Λ itself and the free energy are not worked out."""

    def system(self, traits: Traits) -> System:
        return _system(traits)


@dataclass(frozen=True)
class QuadraticSamples(BayesOptimal):
    """The Bayes error at `--degree 2`, of one layer whose width is proportional to d."""

    target_widths: Several = option(
        "The widths of the target's layers over d. Only the Bayes error at --degree 2 depends on them; "
        "simulate takes 1.4 by default.",
        "X",
        scope="the Bayes error at --degree 2, and simulate. No other error depends on it",
        is_numeric=True,
    )
    readout: str | None = option(
        "The last weights, for the Bayes error at --degree 2: gaussian, or unit for all 1. [default: "
        "gaussian]",
        "LAW",
        scope="the Bayes error at --degree 2",
    )

    source = (
        "These formulas are conjectures from the replica method, exact in the limit of large dimension "
        "(Maillard, Troiani, Martin, Krzakala and Zdeborová, NeurIPS 2024)."
    )

    def applies(self) -> bool:
        return self.degree == 2

    @property
    def title(self) -> str:
        return "the Bayes error at --degree 2"

    @property
    def _law(self) -> str:
        return choice("--readout", self.readout or "gaussian", ("gaussian", "unit"))

    def own_inputs(self) -> Inputs:
        return super().own_inputs() | {"readout": self._law}

    def model(self, setup: Setup) -> Model:
        if self.target_widths is None or setup.method.has_labels or setup.method.has_own_channel:
            raise InputError(
                "The Bayes error at --degree 2 covers regression with no --channel, and needs the layer's "
                "width over d, such as --target-widths 0.5. For a kernel, add --method ridge and a --student."
            )
        setup.only_unit("The Bayes error at --degree 2")
        width = setup.parameters.positive(
            ",".join(several(self.target_widths)), "--target-widths", infinite=True
        )
        matrix = Student(IDENTITY if width == sp.oo else Quadratic(width, self._law == "unit"))
        return Model(Denoising(), setup.scope, second_degree(setup.scope, setup.target), matrix)

    def is_upper_bound(self, setup: Setup) -> bool:
        degrees = (degree(setup.target.layers[0].unit.sigma.f, parity) for parity in (0, 1))
        return any(highest is None or highest > 2 for highest in degrees)

    def notes(self, setup: Setup) -> tuple[str, ...]:
        return (BOUND if self.is_upper_bound(setup) else EXACT,)

    def readout_words(self, target: Target) -> Paragraph | None:
        words = sentence("the entries of {a:new} are all {size}", size=sp.sqrt(target.readout_variance))
        return words if self._law == "unit" else None

    def constant_words(self) -> Paragraph:
        return sentence(
            "The part of the target's output of degree 2 has the variance {rho:new}. The label noise and "
            "all the higher degrees add up to {eps_r:new}, and {T:new} is their sum:"
        )

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        return sentence(
            "Let {q:new} be the overlap of the target's matrix of degree 2 with its posterior mean, as a "
            "share of its square, and {q_hat:new} its conjugate."
        )

    def feature_words(self, model: Model) -> FeatureWords:
        """The equation for the Stieltjes transform g of the noisy matrix."""
        if not model.student.transforms.a.has(Computed):
            return FeatureWords("The layer enters")
        g, width = sp.symbols("g gamma")
        term = sp.sqrt(width) * xi / (1 - xi * g / sp.sqrt(width))
        term = term.subs(xi, 1) if self._law == "unit" else Mean(term)
        words = sentence(
            "where {density:new} is the spectrum of the target's matrix of degree 2, with noise of the "
            "variance {s} added. For a layer of the relative width {width:new}, its Stieltjes transform "
            "{g:new} at {nu:new} solves",
            density=sp.Function("mu_s")(nu),
            width=valued(width, ",".join(several(self.target_widths))),
        )
        equation = Formulas([Formula(nu, 1 / g + s * g + term)], are_claims=True)
        return FeatureWords("The layer enters", (words, equation))


@functools.lru_cache(maxsize=16)
def _system(traits: Traits) -> System:
    system = REGRESSION.system(traits)
    kept = {
        name: e for name, e in system.observables.items() if name not in (free_energy, mutual_information)
    }
    return replace(system, observables=kept)
