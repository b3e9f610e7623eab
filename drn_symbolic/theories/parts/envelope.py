"""The Moreau envelope M_V(ω) = min_u [(u − ω)²/2V + ℓ(u)]: differentiated for any loss, then made concrete.

A second derivative of the loss would lose its kinks. So each mean is cut into stretches: one for each smooth
piece of the loss, and one for each kink, which is the minimiser for a whole interval of ω.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from ...engine.statement import Equation, Remark
from ...symbolic.displays import Abstract, InOrder, Minimum
from ...symbolic.document import sentence
from ...symbolic.integrals import Mean
from ...symbolic.symbols import V, u, xi
from ...engine.convexity import curvature_of, slope_of
from .losses import Loss, is_parabola
from .pieces import standardised

_omega = sp.Dummy("omega", real=True)


class Proximal(sp.Function):
    """Proximal(ω, V) is the minimiser u, and the prediction on a training sample."""

    is_real = True


class Fitted(sp.Function):
    """Fitted(ω, V) is the loss at the minimiser."""

    is_real = True


class Force(Abstract):
    """Force(ω, V, n) is the n-th derivative in ω of g = (u − ω)/V."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Force(*self.args[:2], self.args[2] + 1)

    def plain(self) -> sp.Expr:
        return sp.Function("g_out" + "'" * self.args[2])(self.args[0])


class Envelope(Abstract):
    """Envelope(ω, V) is the minimum."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Tilt(*self.args, argindex)

    def plain(self) -> sp.Expr:
        return sp.Function("M_V")(self.args[0])


class Tilt(Abstract):
    """Tilt(ω, V, i) is the derivative of the envelope in its i-th argument."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -Force(*self.args[:2], 1)  # ∂²M/∂ω², which is all that Stein's lemma asks for

    def plain(self) -> sp.Expr:
        return sp.Function("M_V'" if self.args[2] == 1 else "dM_V")(self.args[0])


def envelope_rule(e: sp.Expr) -> sp.Expr:
    """Put in ∂M/∂ω = −g and ∂M/∂V = −g²/2: a minimum is differentiated with its minimiser held fixed."""
    return e.replace(Tilt, lambda *at: -Force(*at[:2], 0) if at[2] == 1 else -(Force(*at[:2], 0) ** 2) / 2)


_AT = sp.Symbol("omega"), V
LEGEND: Remark = (
    sentence("the Moreau envelope of the loss, whose minimiser is {u:new}, is"),
    (Equation(Envelope(*_AT), Minimum(InOrder((u - _AT[0]) ** 2 / (2 * V), sp.Function("script_l")(u)))),),
)
GLOSSARY: Remark = (
    sentence(
        "The envelope rule is that a minimum is differentiated with its minimiser {u} held fixed. With "
        "{g:new},",
        g=sp.Eq(Force(*_AT, 0), (u - _AT[0]) / V, evaluate=False),
    ),
    tuple(Equation(Tilt(*_AT, i), envelope_rule(Tilt(*_AT, i))) for i in (1, 2)),
)
_ABSTRACT = Envelope, Force, Proximal, Fitted


class _Stretch(NamedTuple):
    """A range of ω; or, where the minimiser is implicit, a range of u, with ω as its `chart`."""

    low: sp.Expr
    high: sp.Expr
    proximal: sp.Expr
    value: sp.Expr
    force: sp.Expr
    stiffness: sp.Expr  # ∂g/∂ω
    chart: sp.Expr | None = None


@functools.lru_cache(maxsize=128)
def _stretches(loss: Loss) -> tuple[_Stretch, ...]:
    """The stretches that are not empty. On a smooth piece ω = u + Vℓ′, g = −ℓ′ and ∂g/∂ω = −ℓ″/(1 + Vℓ″)."""

    def omega(f: sp.Expr, at: sp.Expr) -> sp.Expr:
        return at if at.is_infinite else at + V * sp.expand(slope_of(f, u).subs(u, at))

    def kink(f: sp.Expr, at: sp.Expr, low: sp.Expr, high: sp.Expr) -> _Stretch:
        return _Stretch(low, high, at, sp.expand(f.subs(u, at)), (at - _omega) / V, -1 / V)

    stretches, reached = [], -sp.oo
    for low, high, f in loss.pieces:
        stretches.append(kink(f, low, reached, omega(f, low)))
        reached, slope = omega(f, high), slope_of(f, u)
        curvature = curvature_of(f, u)
        stiffness = -curvature / (1 + V * curvature)
        if is_parabola(f):
            at = (_omega - V * slope.subs(u, 0)) / (1 + V * curvature)
            value, force = sp.factor(f.subs(u, at)), sp.factor(-slope.subs(u, at))
            stretches.append(_Stretch(omega(f, low), reached, at, value, force, stiffness))
        else:
            stretches.append(_Stretch(low, high, u, f, -slope, stiffness, u + V * slope))
    stretches.append(kink(f, high, reached, sp.oo))
    return tuple(stretch for stretch in stretches if stretch.low != stretch.high)


def _on(stretch: _Stretch, f: sp.Expr, omega: sp.Expr) -> sp.Expr:
    """The mean of f over one stretch."""
    meanings = {
        Envelope: lambda *_: stretch.value + V * stretch.force**2 / 2,
        Force: lambda _, __, n: (stretch.force, stretch.stiffness)[n],
        Proximal: lambda *_: stretch.proximal,
        Fitted: lambda *_: stretch.value,
    }
    for kind, meaning in meanings.items():
        tidied = sp.factor if kind is Envelope and stretch.chart is None else sp.S
        f = f.xreplace({node: tidied(meaning(*node.args)).subs(_omega, omega) for node in f.atoms(kind)})
    shift, scale = omega.subs(xi, 0), omega.diff(xi)
    factor, rest = f.as_independent(xi, u, as_Add=False)
    if stretch.chart is not None:
        return factor * Mean(rest, stretch.low, stretch.high, (stretch.chart - shift) / scale)
    return factor * Mean(rest, *standardised(stretch[:2], shift, scale))


def _put(e: sp.Expr, stretches: Sequence[_Stretch]) -> sp.Expr:
    def put(mean: Mean) -> sp.Expr:
        (omega,) = {node.args[0] for node in mean.atoms(*_ABSTRACT)}
        return sp.Add(*(_on(stretch, mean.args[0], omega) for stretch in stretches))

    return e.xreplace({mean: put(mean) for mean in e.atoms(Mean) if mean.has(*_ABSTRACT)})


def unfitted(e: sp.Expr, loss: Loss) -> sp.Expr:
    """`concrete` at V = 0, where one sample no longer moves its own prediction."""
    pieces = [(low, high, f.subs(u, _omega)) for low, high, f in loss.pieces]
    return _put(e, [_Stretch(a, b, _omega, f, -f.diff(_omega), -f.diff(_omega, 2)) for a, b, f in pieces])


def concrete(e: sp.Expr, loss: Loss) -> sp.Expr:
    """`e` for this loss. Each mean of an abstract envelope becomes one mean for each stretch.

    >>> from drn_symbolic.symbolic.printing import text
    >>> from drn_symbolic.symbolic.parsing.parameters import Parameters
    >>> from drn_symbolic.theories.parts.losses import read_loss
    >>> text(concrete(Mean(Force(xi, V, 0)), read_loss("hinge", True, Parameters())))
    'E[1; xi < 1 - V] + E[1 - xi; 1 - V < xi < 1]/V'
    """
    return _put(e, _stretches(loss))
