"""The edge of chaos: the least r with r − E σ²/E σ′² = Δ_b, and there the weight variance Δ = 1/E σ′²."""

from typing import NamedTuple

import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import Arithmetic, Number, precision
from ...numerics.brackets import bisected
from ...numerics.certify import Evaluation, Real, certify, height
from ...numerics.formulas import formulas
from ...numerics.lambdify import constant
from ...numerics.roots import newton, start
from ...numerics.scope import Scope
from ...numerics.steps import INSIDE, frozen
from ...symbolic.integrals import is_closed
from ...symbolic.symbols import ZERO, r, x
from .sigma import Sigma
from .slopes import steepness

SMALL, LARGE = sp.Rational(1, 2**20), 2**20
JUMP = "There is no edge of chaos: E σ′² is infinite, so nearby inputs part at every weight variance."
EVERY = "At this weight variance every r is a fixed point."
LIMIT = "This is the limit r → 0. The fixed point is marginal there, and its stability is that of a small r."


class Critical(NamedTuple):
    """Δ, √Δ and r, or None where there is none; and whether the fixed point attracts."""

    weight_variance: Real | None = None
    gain: Real | None = None
    variance: Real | None = None
    stable: bool | None = None
    note: str = ""


def _exact(weight: sp.Expr, variance: sp.Expr | None, is_stable: bool, note: str, bits: int) -> Critical:
    delta, gain, fixed = Scope().values([weight, sp.sqrt(weight), variance or ZERO], bits)
    return Critical(delta, gain, None if variance is None else fixed, is_stable, note)


def _at_origin(f: sp.Expr) -> list[sp.Expr]:
    """The limits from both sides of a function that is `frozen` on a piece."""
    pieces = {side: f.xreplace({INSIDE: sign * SMALL**50}) for side, sign in (("+", 1), ("-", -1))}
    return [
        value if (value := piece.xreplace({x: ZERO})).is_finite else sp.limit(piece, x, 0, side)
        for side, piece in pieces.items()
    ]


def _bracket(sigma: Sigma, excess: sp.Expr, low: sp.Expr, high: sp.Expr) -> tuple[Number, Number] | None:
    """Two close values of ln r around the first sign change of `excess`, sought while E σ² is finite."""
    with precision(80 + 2 * int(max(0, -sp.log(low, 2).evalf()))) as ar:

        def sign(t: Number) -> int:
            value = formulas((r,), (excess,))(ar, ar.exp(t))[0]
            return (1 if value > 0 else -1) if abs(value) > ar.tiny(ar.bits - 16) else 0

        t, end = (ar.log(constant(e, ar)) for e in (low, high))
        last, side = t, sign(t)
        while (t := t + 0.25) < end and all(v > 0 for v in formulas((r,), sigma.positive)(ar, ar.exp(t))):
            if (now := sign(t)) * side < 0:
                break
            last, side = (t, now) if now else (last, side)
        else:
            return None
        before = bisected(lambda at: sign(at) == side, last, t, 8)
        return before, before + (t - last) / 2**8


def edge_of_chaos(sigma: Sigma, bias: sp.Expr, bits: int) -> Critical:
    """The critical point of a network with this activation and bias variance."""
    power, steep = sigma.kappas[2], steepness(sigma)
    if steep == sp.oo:
        return Critical(note=JUMP)
    if steep == 0:
        raise InputError("The activation is constant, so it has no edge of chaos.")
    if is_closed(power + steep) and not steep.has(r) and sp.expand(r * steep - power) == 0:
        if bias == 0:  # E σ² = r E σ′² at every r, as for ReLU
            return _exact(1 / steep, None, True, EVERY, bits)
        return Critical(note="There is no edge of chaos: with a bias, r grows for ever at Δ = 1/E σ′².")
    at_zero = _at_origin(frozen(sigma.f))
    if bias == 0 and (at_zero == [0, 0] or sigma.is_gated):  # r = 0 is a fixed point, with Δ = 1/σ′(0)²
        slopes = at_zero if sigma.is_gated else _at_origin(frozen(sigma.f).diff(x))
        slope_squared = sp.Add(*(e**2 for e in slopes)) / 2
        if slope_squared.is_finite and slope_squared != 0:
            with precision(240) as ar:
                growth = formulas((r,), (power / slope_squared / r - 1,))(ar, ar.tiny(40))[0]
                return _exact(1 / slope_squared, ZERO, bool(growth < ar.tiny(200)), LIMIT, bits)
    excess, high = 1 - (power / steep + bias) / r, LARGE * (1 + bias)
    low = bias if bias != 0 else SMALL * sp.Min(1, at_zero[0] ** 2 or 1)
    if not (bracket := _bracket(sigma, excess, low, high)):
        return Critical(note=f"No edge of chaos was found at any fixed point r below {float(high):.0e}.")
    score = (x**2 + r) / (2 * r) if sigma.is_gated else (x**2 - r) / (2 * r**2)
    growth = sigma.mean(score, power=2).formula / steep - 1  # Δ ∂E σ²/∂r − 1
    logs, stable = [sum(bracket) / 2], []

    def evaluate(ar: Arithmetic) -> Evaluation:
        # Newton's method goes on from the last root, and so needs fewer quadratures than a bracketer.
        residual = formulas((r,), (excess,))
        guess = start(ar.array([logs]), ar)
        logs[:] = newton(lambda t, _: ar.array([residual(ar, ar.exp(v)) for (v,) in t]), guess, ar).at[0]
        if not abs(logs[0] - ar.number(bracket[0])) < 0.01:
            raise PrecisionError("The fixed point at the edge of chaos cannot be refined. It may be double.")
        weight, rate = formulas((r,), (1 / steep, growth))(ar, ar.exp(logs[0]))
        stable.append(bool(rate < ar.tiny(ar.bits - 16)))
        return {"weight_variance": weight, "gain": ar.sqrt(weight), "variance": ar.exp(logs[0])}

    return Critical(**certify(evaluate, bits, height([bias, sigma.f]), 500), stable=stable[-1])
