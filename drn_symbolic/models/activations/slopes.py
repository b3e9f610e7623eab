"""σ′, and its power E σ′², which a jump or a sharp cusp makes infinite."""

import functools

import sympy as sp

from ...numerics.arithmetic import precision
from ...numerics.lambdify import compiled
from ...numerics.landmarks import landmarks
from ...numerics.steps import INSIDE, frozen
from ...symbolic.gaussian.expectation import expectation
from ...symbolic.symbols import r, x
from .sigma import Sigma

NEAREST = 60  # how many kinks are examined, from 0 outwards; beyond those a staircase only repeats


@functools.lru_cache(maxsize=256)
def roughness(sigma: Sigma) -> float:
    """The least p for which σ varies as |x − a|ᵖ at some a, up to 1. It is 0 at a jump.

    >>> [roughness(Sigma(f)) for f in (sp.sign(x), sp.sqrt(abs(x)), abs(x - sp.floor(x + sp.S.Half)))]
    [0.0, 0.5, 1.0]
    """
    free = sorted(sigma.f.free_symbols - {x}, key=str)
    trial = {v: sp.Rational(3 * i + 5, 7) * (-1 if v.is_negative else 1) for i, v in enumerate(free)}
    f = sigma.f.xreplace(trial)
    least, function = 1.0, compiled((x,), (f,))
    with precision(400) as ar:
        kinks = [mark.at for mark in landmarks((f,)).find(ar.number(1), (), ar) if not mark.width]
        for at in sorted(kinks, key=abs)[:NEAREST]:
            samples = ([function(ar, at + k * ar.tiny(n))[0] for k in (-2, -1, 1, 2)] for n in (60, 120))
            wide, narrow = (max(values) - min(values) for values in samples)
            if narrow > ar.tiny(300):
                least = min(least, round(abs(float(ar.log(wide / narrow) / ar.log(2))) / 60, 4))
    return least


@functools.lru_cache(maxsize=256)
def steepness(sigma: Sigma, side: int = 1) -> sp.Expr:
    """E σ′(x)σ′(side·x) at the variance r. It is ∞ at a `roughness` up to ½, where E σ′² diverges.

    >>> steepness(Sigma(sp.Max(x, 0))), steepness(Sigma(sp.sign(x)))
    (1/2, oo)
    """
    if roughness(sigma) <= 1 / 2:
        return sp.oo
    f = frozen(sigma.f).diff(x).xreplace({INSIDE: x})  # σ′ away from the kinks
    if side > 0:
        steep = expectation(f, r, power=2, facts=sigma.facts).formula
        return r * steep + sigma.mean(power=2).formula if sigma.is_gated else steep  # a gate adds a field
    return expectation(f * f.xreplace({x: -x}), r, facts=sigma.facts).formula
