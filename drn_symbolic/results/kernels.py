"""The kernels of an infinitely wide network."""

from dataclasses import dataclass

import sympy as sp

from ..models.networks.kernels import NNGP, NTK, define_kernels
from ..models.networks.target import Target
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..numerics.scope import Scope, as_numbers
from ..symbolic.aliases import Mpf
from ..symbolic.gaussian.tidy import collected
from ..symbolic.integrals import is_closed
from .target import Definitions, definitions

t = sp.Symbol("t")


@dataclass(frozen=True)
class KernelPoint:
    """Both kernels at one correlation. `ntk` may be infinite, or None where it is undefined."""

    correlation: Mpf
    nngp: Mpf
    ntk: Mpf


def kernel_point(base: Scope, target: Target, correlation: sp.Expr, digits: int) -> KernelPoint:
    """Both kernels at one correlation, right to `digits` digits. `base` has the coefficients."""
    scope = base.copy()
    nngp, ntk = define_kernels(scope, target, correlation)
    reals = scope.values([nngp] if ntk == sp.nan else [nngp, ntk], bits_for(digits))
    values = [*(certified(real.value, digits) for real in reals), None]
    return KernelPoint(as_numbers([correlation], digits)[0], *values[:2])


def kernel_formulas(base: Scope, target: Target, digits: int) -> tuple[tuple[sp.Expr, ...], Definitions]:
    """Both kernels, written out in t unless that is unreasonably long; and their recursion."""
    scope = base.copy()
    names = define_kernels(scope, target, t)
    whole = tuple(name if (formula := scope.inline(name)) is None else formula for name in names)
    whole = tuple(collected(e) if is_closed(e) and not target.layers[1:] else e for e in whole)
    return whole, definitions(scope.only([NNGP, NTK]), bits_for(digits))
