"""The normal probability of a wedge in the plane, on Arb's balls. It keeps its digits however small it is."""

import math

import flint
import numpy as np
from flint import arb

from ..symbolic.lock import lazy
from .arithmetic import Array, floats
from .tails import normal_cdf

FAR = 8  # beyond this h²/2, a series that starts from Φ(−h) loses fewer bits than one from the wedge's angle


class Abscissa:
    """A ball x for each row, with what the normal law gives there. Each function is worked out once."""

    def __init__(self, x: Array) -> None:
        self.x, self.sign = x, np.where(floats(x) > 0, 1, -1).astype(object)

    @lazy
    def size(self) -> Array:
        """|x|."""
        return self.sign * self.x

    @lazy
    def tail(self) -> Array:
        """Q(|x|), which is Φ(−|x|)."""
        return normal_cdf(-self.size)

    @lazy
    def chance(self) -> Array:
        """Φ(x)."""
        return np.where(self.sign > 0, 1 - self.tail, self.tail)

    @lazy
    def density(self) -> Array:
        """φ(x)."""
        return np.exp(self.x * self.x / -2) / (2 * arb.pi()).sqrt()


def _scaled(ball: arb, bits: int) -> int:
    """The middle of a ball in units of 2^−bits, rounded down."""
    mantissa, exponent = map(int, ball.mid().man_exp())
    return mantissa << (exponent + bits) if exponent + bits >= 0 else mantissa >> -(exponent + bits)


def _owen(ratio: arb, mean: arb, is_far: bool) -> arb:
    """Σₙ (−r)ⁿ Pₙ/(2n + 1), for a ratio r ≤ 1 (Owen, 1956). The terms fall, so the last bounds the rest.

    Pₙ is the probability that a Poisson number of this mean is at most n if `is_far`, and else exceeds n. The
    sum runs on whole numbers, which are three times as quick as balls.
    """
    # The term dₙ = (−r)ⁿPₙe^mean is −r dₙ₋₁ ± gⁿ/n!, where g = −r·mean.
    bits, decay, growth = flint.ctx.prec + 16, (-mean).exp(), ratio * mean
    first = arb(1) if is_far else 1 / decay - 1
    term, r, g = _scaled(first, bits), -_scaled(ratio, bits), -_scaled(growth, bits)
    weight, total, n = (1 if is_far else -1) << bits, 0, 0
    while weight or (is_far and abs(term) >> 16):
        n += 1
        total += term // (2 * n - 1)
        weight = (weight * g >> bits) // n
        term = (term * r >> bits) + weight
    largest = growth.exp() if is_far else first + 1  # of the terms; a small error grows by no more than this
    slack = n * (first.rad() + (ratio.rad() + growth.rad() + arb((n, -bits))) * largest)
    return arb((total, -bits), slack + arb((abs(term), -bits))) * decay


def _watson(a: arb, b: arb) -> arb:
    """2πW·y/h = ½e⁻ʳ/r ∫ e⁻ᵛ (1 + v/r)⁻¹ (1 + v/b)^−½ dv, for a = h²/2, b = y²/2 and r = a + b.

    The factor of e⁻ᵛ is completely monotone, so each term of Watson's series bounds the rest.
    """
    r, bits, last = a + b, flint.ctx.prec + 16, float(b) - 1
    by_r, by_b = _scaled(1 / r, bits), _scaled(1 / b, bits)
    total, n = 0, 0
    root = term = 1 << bits
    while n < last and abs(term) >> 16:
        total, n = total + term, n + 1
        root = root * by_b * (1 - 2 * n) >> bits + 1
        term = root - (term * by_r * n >> bits)
    slack = arb((abs(term), -bits)) + n * n * (b.rad() / b + r.rad() / r) / b + arb((4 * n * n, -bits))
    return (-r).exp() / (2 * r) * arb((total, -bits), slack)


def _wedge(h: arb, y: arb, tail_h: arb, tail_y: arb) -> arb:
    """W(h, y), given Q(h) and Q(|y|). With its mirror image W(y, h) it makes a quadrant."""
    if y.mid() < 0:
        return tail_h - _wedge(h, -y, tail_h, tail_y)
    is_steep = y.mid() > h.mid()
    is_narrow, found = _either(y, h, tail_y) if is_steep else _either(h, y, tail_h)
    return found if is_narrow == is_steep else tail_h * tail_y - found


def _either(h: arb, y: arb, tail_h: arb) -> tuple[bool, arb]:
    """For 0 ≤ y ≤ h: False and the wide wedge W(h, y), or True and the narrow one W(y, h)."""
    slope, a, b = y / h, h * h / 2, y * y / 2
    if not (slope.is_finite() and float(a) < math.inf):
        return False, arb("nan")
    is_far = float(a) > FAR and float(slope) < 0.7
    # Owen's series cancels by e^lost, and Watson's is right to e⁻ᵃ. The better of them is taken.
    lost = float(2 * b if is_far else a + b)
    if lost + float(a) > flint.ctx.prec * math.log(2) + 4:
        return True, slope * _watson(b, a) / (2 * arb.pi())
    series = slope * _owen(slope * slope, a, is_far)
    return False, tail_h / 2 - (series if is_far else slope.atan() - series) / (2 * arb.pi())


def wedges(h: Abscissa, y: Abscissa, sign: Array | int = 1) -> Array:
    """W(|h|, sign·y), where W(h, y) = P(X > h, Y > yX/h) for independent standard normals.

    It is Q(h)/2 less Owen's T.

    >>> far = Abscissa(np.array([arb(30)]))
    >>> (2 * wedges(far, far)[0] / far.tail[0] ** 2).str(10, radius=False)
    '1.000000000'
    """
    return np.frompyfunc(_wedge, 4, 1)(h.size, sign * y.x, h.tail, y.tail)
