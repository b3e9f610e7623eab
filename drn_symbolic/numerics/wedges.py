"""The normal probability of a wedge in the plane, on Arb's balls. It keeps its digits however small it is."""

import math

import flint
from flint import arb

FAR = 8  # beyond this h²/2, a series that starts from Φ(−h) loses fewer bits than one from the wedge's angle


def upper(h: arb) -> arb:
    """Q(h) = Φ(−h)."""
    return (h / arb(2).sqrt()).erfc() / 2


def _owen(slope: arb, mean: arb, is_far: bool) -> arb:
    """Σₙ (−1)ⁿ s²ⁿ⁺¹ Pₙ/(2n + 1), for the slope s (Owen, 1956). The terms fall, so the last bounds the rest.

    Pₙ is the probability that a Poisson number of this mean is at most n if `is_far`, and else exceeds n.
    """
    ratio, rough, depth = -slope * slope, float(mean), flint.ctx.prec * math.log(2)
    fall, size, count = -float(ratio), 0.0, 0  # size is the logarithm of a bound on the term
    while size > -depth:
        size += 4 * math.log(fall * (max if is_far else min)(1, rough / (count + 1)) + 1e-300)
        count += 4
    weight = (-mean).exp() * (1 if is_far else -1)
    chance, power, total = weight if is_far else -(-mean).expm1(), slope, arb(0)
    for n in range(1, count + 1):
        total += power * chance / (2 * n - 1)
        weight = weight * mean / n
        chance, power = chance + weight, power * ratio
    return total + arb(0, (power * chance).abs_upper())


def _asymptotic(a: arb, b: arb) -> arb:
    """2πW = ½√(a/b) e⁻ʳ/r ∫ e⁻ᵛ (1 + v/r)⁻¹ (1 + v/b)^−½ dv, for a = h²/2, b = y²/2 and r = a + b.

    The factor of e⁻ᵛ is completely monotone, so each term of Watson's series bounds the rest.
    """
    r, total, root, term, n = a + b, arb(0), arb(1), arb(1), 0
    while n < float(b) - 1 and abs(term.mid()) > arb((1, -flint.ctx.prec)):
        total, n = total + term, n + 1
        root = root * (0.5 - n) / b
        term = root - n * term / r
    return (a / b).sqrt() * (-r).exp() / (2 * r) * (total + arb(0, term.abs_upper()))


def wedge(h: arb, y: arb) -> arb:
    """W(h, y) = P(X > h, Y > yX/h), for independent standard normals and h ≥ 0. It is Q(h)/2 − Owen's T.

    >>> (2 * wedge(arb(30), arb(30)) / upper(arb(30)) ** 2).str(10, radius=False)
    '1.000000000'
    """
    if y.mid() < 0:
        return upper(h) - wedge(h, -y)
    if y.mid() > h.mid():  # two wedges make a quadrant
        return upper(h) * upper(y) - wedge(y, h)
    slope, a, b = y / h, h * h / 2, y * y / 2
    if not (slope.is_finite() and float(a) < math.inf):
        return arb("nan")
    is_far = float(a) > FAR and float(slope) < 0.7
    # Owen's series cancels by e^lost, and Watson's is right to e⁻ᵇ. The better of them is taken.
    lost = float(2 * b if is_far else a + b)
    if lost + float(b) > flint.ctx.prec * math.log(2):
        return _asymptotic(a, b) / (2 * arb.pi())
    series = _owen(slope, a, is_far)
    return upper(h) / 2 - (series if is_far else slope.atan() - series) / (2 * arb.pi())


def skewed_tail(h: arb, a: arb, b: arb) -> arb:
    """E[Φ(a + bξ); ξ > h] for h ≥ 0. The line from the origin through its corner cuts it into two wedges.

    >>> skewed_tail(arb(0), arb(0), arb(1)).str(10, radius=False)
    '0.3750000000'
    """
    if h.is_zero() and a.is_zero():
        return 0.25 + b.atan() / (2 * arb.pi())
    root, side = (1 + b * b).sqrt(), 1 if a.mid() > 0 else -1
    return wedge(h, -a - b * h) - side * wedge(side * a / root, h * root + a * b / root)
