"""What every exported module holds beside its own formulas: Gaussian means, and roots. No equation is here.

It is plain ASCII and has no annotations, since it is pasted into users' code as it stands.
"""

import contextlib
import functools
import itertools
from types import SimpleNamespace

from .with_numpy import EPSILON, Phi, Sigmoid, exp, floor, inf, integrate, linear_solve, log, number, pi
from .with_numpy import pointwise, roughly, sign, sinh, sqrt, where


Odds = exp


def phi(t):
    return exp(-t * t / 2) / sqrt(2 * pi)


def Softplus(t):
    return (t + abs(t)) / 2 + log(1 + exp(-abs(t)))


def LogCosh(t):
    return abs(t) + log((1 + exp(-2 * abs(t))) / 2)


def sech(t):
    return 2 * exp(-abs(t)) / (1 + exp(-2 * abs(t)))


def Heaviside(t, at_zero):
    return (abs(sign(t)) + sign(t)) / 2 + (1 - abs(sign(t))) * at_zero


def ceiling(t):
    return -floor(-t)


def Round(t):
    return ceiling((2 * t - 1) / 4) + floor((2 * t + 1) / 4)


def Max(*values):
    return functools.reduce(lambda a, b: where(a > b, lambda: a, lambda: b), values)


def Min(*values):
    return -Max(*(-value for value in values))


def crossing(f, low, high, tolerance=0):
    """Where f changes sign between two finite ends."""
    is_rising = f(low) < f(high)
    while low < (middle := (low + high) / 2) < high and high - low > EPSILON**2:
        if abs(value := f(middle)) < tolerance:
            return middle
        low, high = (middle, high) if (value < 0) == is_rising else (low, middle)
    return low


def mean(f, low=-inf, high=inf, marks=(), chart=None):
    """E[f(xi); low < xi < high] for a standard normal xi. f gives a list, and bends at each (centre, width).

    With a chart, which gives xi and its slope from u, it is f(xi, u), and the ends are values of u.
    """
    reach = sqrt(-2 * log(EPSILON)) + 2  # the normal density is negligible beyond
    cuts = [0, *(centre for centre, _ in marks if abs(centre) < 3 * reach)]
    cuts += [c + side * reach * width for c, width in marks if width < 0.1 and c in cuts for side in (1, -1)]

    def inside(at):
        return min(max(at, low), high)

    def point(xi):  # the chart rises, so a bracket is found by doubling
        left, right = inside(number(-1)), inside(number(1))
        while left > low and chart(left)[0] > xi:
            left = inside(left - abs(left) - 1)
        while right < high and chart(right)[0] < xi:
            right = inside(right + abs(right) + 1)
        if not chart(left)[0] < xi < chart(right)[0]:
            return left if chart(left)[0] >= xi else right
        return crossing(lambda u: chart(u)[0] - xi, left, right, min([1, *(w for _, w in marks)]) / 100)

    def weighted(at):
        xi, slope = chart(at) if chart else (at, 1)
        weight = phi(xi) * slope
        return [weight * value for value in (f(xi, at) if chart else f(xi))]

    cuts = cuts if chart else list(map(inside, cuts))
    cuts = [min(cuts) - reach, *cuts, max(cuts) + reach]
    if chart:
        with roughly():
            cuts = list(map(point, cuts))
        cuts += [0] if cuts[0] < 0 < cuts[-1] else []
    edges = sorted({number(inside(cut)) for cut in cuts})
    return integrate(weighted, edges if edges[1:] else edges * 2)


def kinks(switches, variance):
    """Where each of the `switches` of an activation changes sign, among the inputs that matter."""
    grid = [sqrt(variance) * (number(i) + 0.37) / 40 for i in range(-600, 600)]
    return [
        crossing(f, a, b) for f in switches for a, b in itertools.pairwise(grid) if (f(a) < 0) != (f(b) < 0)
    ]


def expectation(f, variance, switches=()):
    """E f(x) for a centred normal x."""
    scale = sqrt(variance)
    return mean(lambda xi: [f(scale * xi)], marks=[(k / scale, 1) for k in kinks(switches, variance)])[0]


def correlation(f, variance, covariance, order, switches=()):
    """E f(x)f(x') for two such variables, or its derivative of this order in their covariance."""
    shared, own, bends = sqrt(covariance), sqrt(variance - covariance), kinks(switches, variance)

    def hermite(xi, n):
        return xi * hermite(xi, n - 1) - (n - 1) * hermite(xi, n - 2) if n > 0 else n + 1

    def given(eta):
        marks = [((k - shared * eta) / own, 1) for k in bends]
        return mean(lambda xi: [f(shared * eta + own * xi) * hermite(xi, order)], marks=marks)[0] / own**order

    return mean(lambda eta: [pointwise(given)(eta) ** 2], marks=[(k / shared, 1) for k in bends])[0]


def with_slopes(transforms, p, s):
    """A, B, sA' and sB'. A step along the imaginary axis differentiates without cancellation."""
    A, B = transforms(p, s * (1 + 1j * EPSILON))
    return A.real, B.real, A.imag / EPSILON, B.imag / EPSILON


def with_sums(transforms, p, s):
    """A, B, A + sA' and B + sB'. The sums cancel at large s, so there they are continued linearly in 1/s."""

    def scaled(s):
        A, B, sA, sB = with_slopes(transforms, p, s)
        return s * A, s * B, s * s * (A + sA), s * s * (B + sB)

    far = p.POWER * EPSILON**-0.3
    values = scaled(min(s, far))
    if s > far:
        values = [a + (a - b) * (1 - far / s) for a, b in zip(values, scaled(far / 2), strict=True)]
    return [value / s**n for value, n in zip(values, (1, 1, 2, 2), strict=True)]


def newton(residuals, at, steps=200):
    """A root of `residuals`, whose arguments are such that a step of 1 is large."""
    h, small = sqrt(EPSILON), 0
    for _ in range(steps if at else 0):
        now = residuals(*at)
        moved = [residuals(*(t + h * (i == j) for j, t in enumerate(at))) for i in range(len(at))]
        jacobian = [[(m[i] - r) / h for m in moved] for i, r in enumerate(now)]
        try:
            step = list(linear_solve(jacobian, now))
        except (ValueError, TypeError, ZeroDivisionError):
            break
        if not (size := sum(map(abs, step))) < inf:
            break
        for halvings in range(12):
            trial = [
                t - d * min(1, 2 / (size + EPSILON)) / 2**halvings for t, d in zip(at, step, strict=True)
            ]
            if size < 0.01 or sum(map(abs, linear_solve(jacobian, residuals(*trial)))) < size:
                break
        at, small = trial, small + (size < h)
        if small == 2:
            return at
    if at:
        raise ArithmeticError("Newton's method did not converge")
    return at


def between(t, low, high):
    """A point of an open interval, from a coordinate that runs over the whole line."""
    if low == -inf:
        return sinh(t) if high == inf else high - exp(-t)
    return low + (exp(t) if high == inf else (high - low) * Sigmoid(t))


def changed(p, **values):
    return SimpleNamespace(**vars(p) | values)


class System:
    """`equations(p, *unknowns)` gives the residuals, and a function for what is reported."""

    def __init__(self, equations, intervals=(), start=lambda p: [], homotopy=None, starts=None):
        self.equations, self.intervals, self.start = equations, intervals, start
        self.homotopy, self.starts = homotopy, starts

    def at(self, p, root):
        return self.equations(p, *(between(t, *ends) for t, ends in zip(root, self.intervals, strict=True)))

    def polish(self, p, guess, steps=40):
        return newton(lambda *root: self.at(p, root)[0], guess, steps)

    def direct(self, p, steps=25):
        with roughly():
            if self.starts:
                return self.least(p)
            return self.polish(p, self.start(p), steps if self.homotopy else 400)

    def least(self, p):
        """Of the roots from all the starts, the one with the least action."""
        roots = {}
        for guess in self.starts(p):
            with contextlib.suppress(ArithmeticError):
                root = self.polish(p, guess)
                roots.setdefault(tuple(round(float(t), 3) for t in root), root)
        if not roots:
            raise ArithmeticError("No start leads to a root")
        return min(roots.values(), key=lambda root: self.at(p, root)[1]()["_action"])

    def followed(self, p):
        """The root, by continuation from parameters at which it is easy to find."""
        factors = self.homotopy(p) if self.homotopy else {}

        def moved(left):
            return changed(p, **{name: getattr(p, name) * factor**left for name, factor in factors.items()})

        root, left, step = self.direct(moved(1), 80), 1, 1 / 8
        while left > 0:
            try:
                with roughly():
                    root = self.polish(moved(max(left - step, 0)), root, 12)
                left, step = left - step, 1.5 * step
            except ArithmeticError:
                if (step := step / 4) < 1e-4:
                    raise
        return root


def settle(systems, p, memory):
    """The error of whichever of the `systems` has a solution. `memory` keeps the last roots, as starts."""
    for way in (lambda s: memory[s], lambda s: s.direct(p), lambda s: s.followed(p)):
        for system in systems:
            try:
                memory[system] = system.polish(p, way(system))
            except (KeyError, ArithmeticError):
                continue
            if (reported := system.at(p, memory[system])[1]()).get("_stability", 0) >= 0:
                memory["last"] = system
                return reported["error"]
    raise ArithmeticError(f"No solution was found at alpha = {p.alpha}")


def averaged(systems, p, memory):
    """The same, averaged over the offset b_0, on whose sign it does not depend: the trapezoid rule."""
    step = 7 / -log(EPSILON) / sqrt(1 / p.DEVIATION**2 + 1 / p.T)
    total, used = 0, set()
    for k in itertools.count():
        own = memory.setdefault(k, dict(memory.get(k - 1, {})))
        term = settle(systems, changed(p, b_0=k * step), own) * phi(k * step / p.DEVIATION) * min(k + 1, 2)
        total, used = total + term, used | {own["last"]}
        if len(used) > 1:
            raise ArithmeticError("The average over the offset has a kink, where the data become separable")
        if term < total * EPSILON * 100:
            return total * step / p.DEVIATION


def least_error(error, p):
    """The minimum of error(p) over lambda: a scan by decades, then golden sections."""

    def at(decade):
        excess = p.SCALE * (1 + p.alpha) * number(10) ** decade
        try:
            return error(changed(p, EXCESS=excess, lam=p.LEAST + excess))
        except ArithmeticError:
            return inf

    with roughly():
        scan = {decade: at(decade) for decade in range(3, -13, -1)}
        decade = min(scan, key=scan.get)
        if any(scan.get(decade + side) == inf for side in (1, -1)) and decade > -7:
            raise ArithmeticError(f"No solution was found beside the best lambda at alpha = {p.alpha}")
        low, inner, high = dip(at, scan) or (decade - 1, decade, decade + 1)
    if inner == 3:  # Richardson's extrapolation to an infinite lambda
        return min(at(3), (at(3) - 110 * at(4) + 1000 * at(5)) / 891)
    value, share = at(inner), (3 - sqrt(5)) / 2
    while abs(high - low) > 30 * sqrt(EPSILON):
        low, high = (low, high) if abs(high - inner) > abs(inner - low) else (high, low)
        other = inner + share * (high - inner)
        if (other_value := at(other)) < value:
            low, inner, value = inner, other, other_value
        else:
            high = other
    return min(value, error(changed(p, EXCESS=0, lam=p.LEAST))) if inner < -6 else value


def dip(error, scan):
    """A bracket of a valley just where the error leaves the plateau that is the lowest part of a scan.

    A loss with a kink has such plateaus: no weak penalty changes a perfect fit, and under a strong one no
    sample reaches the kink.
    """
    least = min(scan.values())
    level = sorted(decade for decade, value in scan.items() if value < least * (1 + 1e-12))
    if len(level) < 2:
        return None
    flat, beyond = (level[0], level[0] - 1) if level[-1] == max(scan) else (level[-1], level[-1] + 1)
    for _ in range(14 if beyond in scan else 0):
        if (value := error(middle := (flat + beyond) / 2)) < least * (1 - 1e-12):
            return flat, middle, beyond
        flat, beyond = (middle, beyond) if value < least * (1 + 1e-12) else (flat, middle)
    return None


def is_simple_root(system, p, root):
    """Whether Newton's method comes back to a point from both sides. A small residual alone shows nothing."""
    try:
        returns = [system.polish(p, [t + side * 1e-6 for t in root]) for side in (1, -1)]
    except ArithmeticError:
        return False
    return all(abs(a - b) < 1e-8 for other in returns for a, b in zip(root, other, strict=True))


def stationary_points(system, p):
    """What is reported at each simple root that some starts lead to."""
    roots = []
    for i in range(1, 1 + min(60 * len(system.intervals), 200)):
        shares = [
            (i * sqrt(prime)) % 1
            for prime in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)[: len(system.intervals)]
        ]
        # Wide spreads reach the ends, and narrow ones the roots that are small beside the box.
        spread = (2, 6, 0.3, 0.02, 0.001)[i % 5]
        with roughly(), contextlib.suppress(ArithmeticError):
            root = system.polish(p, [spread * log(share / (1 - share)) for share in shares])
            gaps = (sum(abs(a - b) for a, b in zip(root, known, strict=True)) for known in roots)
            if (
                all(gap > 1e-7 for gap in gaps)
                and max(map(abs, root)) < 25
                and is_simple_root(system, p, root)
            ):
                roots.append(root)
    return [system.at(p, system.polish(p, root))[1]() for root in roots]


def Mass(a, b):
    return Phi(Min(b, -a)) - Phi(Min(a, -b))


def sign_change(h, index, marks):
    """The zero of h with this index, or its last. h is a sum of steps, each at a (centre, width)."""
    with roughly():
        grid = sorted(centre + width * (i + 0.37) / 64 for centre, width in marks for i in range(-384, 384))
        cells = [pair for pair in itertools.pairwise(grid) if (h(pair[0]) < 0) != (h(pair[1]) < 0)]
        return crossing(h, *cells[min(index, len(cells) - 1)]) if cells else 0


def log_det(transforms, p, s):
    """The mean of log(1 + z/s), as the integral of A(t)/t from s on."""
    return integrate(lambda t: [pointwise(lambda t: transforms(p, s / t)[0] / t)(t)], [number(0), number(1)])[
        0
    ]


def least_free_energy(curve, ends, p, scale):
    """The error of the best of several solutions. Those of `curve` are found by tracing alpha along it.

    `ends` are the closed forms: the one that holds below the start of the curve, and exact recovery.
    """

    def excess(t):
        with roughly():
            return -curve.at(p, [t])[0][0]

    uninformative, recovered = ends
    t, step = log(scale) - 16, 2
    found = [uninformative.at(p, [])[1]()] if (before := excess(t)) > 0 and uninformative else []
    found += [curve.at(p, curve.polish(p, [t - before]))[1]()] if before > 0 and not uninformative else []
    while (t < log(scale) + 8 or (before < 0 and not recovered)) and (after := excess(t + step)) == after:
        if before <= 0 < after:
            found.append(curve.at(p, curve.polish(p, [t + step * before / (before - after)]))[1]())
        t, before, step = t + step, after, 0.25 if abs(t + step - log(scale)) < 5 else 1
    found += [recovered.at(p, [])[1]()] if recovered else []
    if not found:
        raise ArithmeticError(f"No solution was found at alpha = {p.alpha}")
    return min(found, key=lambda point: point["free_energy"])["error"]
