"""The committee of two sign units, y = (sign u₁ + sign u₂)/√2, at n = αd.

The overlap has the eigenvalue q₊ along (1, 1) and q across it. Each brings a Gaussian prior's part of F, and
Ψ = E Σ_y Z ln Z, where Z is a sum of orthant probabilities.
"""

import functools
from dataclasses import dataclass, replace

import sympy as sp

from ..engine.solving.model import Model
from ..engine.stationarity import derived
from ..engine.statement import Equation, Unknown, Statement
from ..engine.system import Limit, Sign, System
from ..engine.traits import Traits
from ..errors import InputError
from ..numerics.orthants import Excess
from ..symbolic.displays import Abstract, Partial
from ..symbolic.document import Paragraph, sentence
from ..symbolic.functions import Phi
from ..symbolic.integrals import EvenMean, InnerMean, Mean
from ..symbolic.symbols import ZERO, ONE, ROUNDING, SCARCITY, STABILITY, V, alpha, error, eta, q, q_hat, x, xi
from .builtin import BuiltIn, Setup
from .committee import COUNT, PRIOR, CommitteeMachine

q_plus, q_hat_plus, V_plus = sp.symbols("q_plus q_hat_plus V_plus", positive=True)
h_1, h_2, c = sp.symbols("h_1 h_2 c")  # the units' means over their deviation, and their correlation
ALONG, ACROSS = sp.symbols("omega_1 omega_2")
SPREAD = sp.sqrt(V_plus + V)
FIELDS = {h_1: (ALONG + ACROSS) / SPREAD, h_2: (ALONG - ACROSS) / SPREAD, c: (V_plus - V) / SPREAD**2}
_BOTH, _NEITHER = (p(h_1) * p(h_2) + Excess(h_1, h_2, c) for p in (Phi, lambda h: 1 - Phi(h)))
LAW = {"Z_plus": _BOTH, "Z_minus": _NEITHER, "Z_0": 1 - _BOTH - _NEITHER}
AT = {ALONG: sp.sqrt(q_plus) * xi, ACROSS: sp.sqrt(q) * eta}
ERROR = 1 - 2 / sp.pi * (sp.asin((q_plus + q) / 2) + sp.asin((q_plus - q) / 2))
ALIKE = "The units have not specialised: both of the learner's are the same."
LEGEND = sentence(
    "the law of the label is {Z:new}, given the means of the fields along (1, 1) and across it, and "
    "{Z_1:new} and {Z_2:new} are its derivatives in those. A mean of it includes the sum over the three "
    "labels, which have",
    **{name: sp.Function(name)(ALONG, ACROSS) for name in ("Z", "Z_1", "Z_2")},
)
HEAT = sentence(
    "With its second derivatives {Z_11:new} and {Z_22:new}, the law of the label solves two heat equations:",
    **{name: sp.Function(name)(ALONG, ACROSS) for name in ("Z_11", "Z_22")},
)


class Orthants(Abstract):
    """Orthants(ω₁, ω₂, V₊, V, i, j) is a derivative of Z. It solves a heat equation in each direction."""

    fields = ("omega_1", "omega_2")

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        i, j = {1: (1, 0), 2: (0, 1), 3: (2, 0), 4: (0, 2)}[argindex]
        return Orthants(*self.args[:4], self.args[4] + i, self.args[5] + j) / (i + j)

    def plain(self) -> sp.Expr:
        index = "1" * self.args[4] + "2" * self.args[5]
        return sp.Function(f"Z_{index}" if index else "Z")(*self.args[:2])


@dataclass(frozen=True)
class TwoUnits:
    """The potential of two units, which has no constants."""

    def system(self, traits: Traits) -> System:
        return _system()


@dataclass(frozen=True)
class CommitteeOfTwo(CommitteeMachine):
    """`--committee 2`."""

    def applies(self) -> bool:
        return super().applies() and self.size == "2"

    def model(self, setup: Setup) -> Model:
        layer, target, method = setup.only_unit(self.title), setup.target, setup.method
        is_plain = (layer.sigma.f, target.noise, target.readout_variance) == (sp.sign(x), 0, 1)
        if not is_plain or method.has_labels or method.has_own_channel:
            raise InputError(
                "--committee 2 covers -a sign in regression, with no noise, no --channel and a readout "
                "variance of 1. --committee inf takes any of these."
            )
        return setup.model(TwoUnits())

    def notes(self, setup: Setup) -> tuple[str, ...]:
        return (
            "A committee of two has a triple integral, so 12 digits are given unless --digits asks for more.",
        )

    # With so few units, α is n/d as in the paper.
    samples, alpha_label = BuiltIn.samples, BuiltIn.alpha_label

    def count_words(self) -> Paragraph:
        return sentence("there are {count:new} units", count=sp.Eq(COUNT, 2))

    def order_words(self, weights: sp.Expr, is_isotropic: bool) -> Paragraph:
        return sentence(
            "The overlaps of the two units' weights with their posterior means form a matrix. Let "
            "{q_plus:new} be its eigenvalue along (1, 1) and {q:new} that across, and {q_hat_plus:new} and "
            "{q_hat:new} their conjugates."
        )

    def constant_words(self) -> Paragraph:
        return Paragraph()  # the equations have none


def _derivative(z: sp.Expr, *directions: sp.Symbol) -> sp.Expr:
    """The derivative of a function of h₁ and h₂ in the fields ω₁ or ω₂, by the chain rule."""
    for direction in directions:
        z = sp.expand(
            sp.Add(*(z.diff(h) * sp.sign(FIELDS[h].diff(direction)) for h in (h_1, h_2))), deep=False
        )
    return z / SPREAD ** len(directions)


def _information(*directions: sp.Symbol) -> sp.Expr:
    """Σ_y (∂Z)²/Z. Far out Z is rounding noise, which must not stand under a fraction bar."""
    terms = (_derivative(z, *directions) ** 2 / (abs(z) + ROUNDING) for z in LAW.values())
    return sp.Add(*terms).xreplace(FIELDS)


def _put_in(e: sp.Expr) -> sp.Expr:
    """`e` with the law of the label. An inner mean gains a floor, since all of it can be noise."""
    z = Orthants(*AT.values(), V_plus, V, 0, 0)
    entropy = sp.Add(*(abs(p) * sp.log(abs(p) + ROUNDING) for p in LAW.values())).xreplace(FIELDS)
    sums = {
        z * sp.log(z): (entropy, ONE),
        z.fdiff(1) ** 2 / z: (_information(ALONG), ONE),
        z.fdiff(2) ** 2 / z: (_information(ACROSS), q),
    }
    return e.xreplace(
        {InnerMean(k): InnerMean(f.xreplace(AT) + size) - size for k, (f, size) in sums.items()}
    )


def _folded(e: sp.Expr) -> sp.Expr:
    """Changing the sign of both fields only changes the sign of the label, so a sum over labels is even."""
    return e.xreplace({mean: EvenMean(*mean.args) for mean in e.atoms(Mean) if mean.variable == xi})


@functools.cache
def _system() -> System:
    z, prior = Orthants(*AT.values(), V_plus, V, 0, 0), PRIOR + PRIOR.xreplace({q: q_plus, q_hat: q_hat_plus})
    reported = {error: ERROR, **{v: v for v in (q_plus, q, q_hat_plus, q_hat)}}
    law = (
        {sp.Symbol(name): e for name, e in LAW.items()}
        | FIELDS
        | {Excess(h_1, h_2, c): Excess(h_1, h_2, c).plain()}
    )
    statement = Statement(
        Equation(sp.Symbol("F"), prior + alpha * Mean(InnerMean(z * sp.log(z)))),
        [Unknown(q_plus), Unknown(q), Unknown(q_hat_plus, start=alpha), Unknown(q_hat, start=alpha / 4)],
        definitions={V_plus: 1 - q_plus, V: 1 - q},
        observables=reported,
        legend=[(LEGEND, tuple(Equation(*sides) for sides in law.items()))],
        glossary=[(HEAT, tuple(Equation(Partial(z, v), z.diff(v)) for v in (V_plus, V)))],
        written_out=_put_in,
    )
    printed = derived(statement)
    overlaps, conjugates = dict(e[:2] for e in printed.equations[:2]), printed.equations[2:]
    known = overlaps | {name: sp.factor(e.xreplace(overlaps)) for name, e in printed.definitions.items()}
    specialised = System(
        printed.unknowns[2:],
        known,
        tuple(Equation(e.left, _folded(_put_in(e.right)), True) for e in conjugates),
        reported,
    )
    # At small q the derivative across is √q η times the second one, so q̂ = α q E Σ Z₂₂²/Z.
    along, across = (Mean(_information(*d).xreplace(AT | {ACROSS: ZERO})) for d in ([ALONG], [ACROSS] * 2))
    alike = System(
        printed.unknowns[2:3],
        known,
        (Equation(q_hat_plus, alpha * along, True),),
        reported | {STABILITY: 1 - alpha * across},
        note=ALIKE,
    ).given({q_hat: ZERO})
    onset = replace(
        alike,
        unknowns=(Unknown(q_hat_plus), Unknown(alpha)),
        equations=(*alike.equations, Equation(ONE, alpha * across.xreplace({q: ZERO, V: ONE}), True)),
        observables={alpha: alpha, **{v: alike.observables[v] for v in printed.symbols}},
    )
    ends = [
        System(observables=dict(zip(reported, (1 - end, end, end, hat, hat), strict=True)))
        for end, hat in ((ZERO, ZERO), (ONE, sp.oo))
    ]
    return replace(
        printed,
        reduced=specialised,
        limits=(
            Limit((Sign(alpha),), lambda: (ends[0],)),
            Limit((Sign(SCARCITY),), lambda: (ends[1],)),
            Limit((), lambda: (alike, specialised)),
        ),
        onset=onset,
        digits=12,
    )
