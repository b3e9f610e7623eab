"""The fixed parts of an exported module: its arithmetic and its small solvers. No equation is written here."""

PRELUDES = {
    "numpy": """
import numpy as np
from numpy import arccos as acos, arctan2 as atan2, exp, inf, log, pi, sqrt
from scipy.special import expit as Sigmoid, ndtr as Phi

number, EPSILON, linear_solve = np.float64, 2e-16, np.linalg.solve
""",
    "mpmath": """
import mpmath

mp = mpmath.mp.clone()
mp.dps = {digits} + 15
acos, atan2, exp, inf, log, pi, sqrt = mp.acos, mp.atan2, mp.exp, mp.inf, mp.log, mp.pi, mp.sqrt
Phi, Sigmoid, EPSILON, linear_solve = mp.ncdf, mp.sigmoid, mp.eps, mp.lu_solve


def number(value):
    return mp.mpf(str(value))
""",
}

INTEGRALS = {
    "numpy": '''
def integrate(f, edges):
    """The integrals of the components of f, by the tanh-sinh rule between each two edges."""
    t = np.arange(-420, 421) / 128
    share = Sigmoid(pi * np.sinh(t))
    weights = share * share[::-1] * pi * np.cosh(t) / 128
    return sum((b - a) * np.array(f(a + (b - a) * share)) @ weights for a, b in zip(edges, edges[1:]))
''',
    "mpmath": '''
def integrate(f, edges):
    """The integrals of the components of f between the edges."""
    f = mp.memoize(lambda at, f=f: mp.matrix(f(at)))
    return [mp.quad(lambda at, i=i: f(at)[i], edges) for i in range(len(f(edges[0])))]
''',
}

NORMAL = """
REACH = sqrt(-2 * log(EPSILON)) + 1  # the normal density is negligible beyond


def phi(t):
    return exp(-t * t / 2) / sqrt(2 * pi)
"""

RAMP = """
def Ramp(t, n):
    return (t > 0) * t**n
"""

AVERAGES = {
    "numpy": """
def Average(j, k, s, index):
    z, weights = map(np.asarray, TABLES[index - 1])
    return weights @ (z**j / (z + s) ** k)
""",
    "mpmath": """
def Average(j, k, s, index):
    return sum(weight * z**j / (z + s) ** k for z, weight in zip(*TABLES[index - 1]))
""",
}

NEWTON = '''
def newton(residuals, start, steps=200):
    """The positive root of `residuals`, by Newton's method on the logarithms of the unknowns."""
    def at(logs):
        return residuals(*map(exp, logs))

    logs, h, small = [log(value) for value in start], sqrt(EPSILON), 0
    for _ in range(steps):
        now = at(logs)
        moved = [at([y + h * (i == j) for j, y in enumerate(logs)]) for i in range(len(logs))]
        try:
            step = list(linear_solve([[(m[i] - r) / h for m in moved] for i, r in enumerate(now)], now))
        except (ValueError, ZeroDivisionError):
            break
        size = sum(map(abs, step))
        if not size < inf:
            break
        damping = min(1, 2 / (size + EPSILON))
        while size > 0.01 and damping > 1e-4:
            if sum(map(abs, at([y - damping * d for y, d in zip(logs, step)]))) < sum(map(abs, now)):
                break
            damping /= 2
        logs = [y - damping * d for y, d in zip(logs, step)]
        small += size < h
        if small == 2:
            return [exp(y) for y in logs]
    raise ArithmeticError("Newton's method did not converge")
'''

SLOPES = '''
def transforms_with_slopes(s):
    """A, B, sA' and sB'. A step along the imaginary axis differentiates without cancellation."""
    A, B = transforms(s * (1 + 1j * EPSILON))
    return A.real, B.real, A.imag / EPSILON, B.imag / EPSILON
'''

RIDGE = """
def error_at{suffix}(alpha, lam):
    if lam + FLOOR == 0 and alpha >= RANK:
        return {peak} if alpha == RANK else error{suffix}(alpha, RANK, B_AT_0, 0, 0)
    (s,) = newton(lambda s: [log(s * alpha / (lam + FLOOR + s * transforms(s)[0]))], [(lam + POWER) / alpha])
    return error{suffix}(alpha, *transforms_with_slopes(s))
"""

FIXED_POINT = '''
def fixed_point(step, alpha, start, steps=200):
    """The conjugates that `step` maps to themselves."""
    return newton(lambda *old: [log(n / o) for n, o in zip(step(alpha, *old)[1], old)], start, steps)
'''

BAYES = """
def error_at{suffix}(alpha):
    return step{suffix}(alpha, *fixed_point(step{suffix}, alpha, [alpha]))[0]
"""

PATH = '''
def path(alpha, lams):
    """Yield (lambda, error, conjugates), each fixed point starting from the one before."""
    hats, last = [alpha] * 3, 100 * POWER * (1 + alpha)
    for lam in lams:
        while last != lam:
            last = max(lam, last / 5)
            hats = fixed_point(lambda *values, last=last: step(*values, last), alpha, hats)
        yield lam, step(alpha, *hats, lam)[0], hats


def error_at(alpha, lam):
    return next(path(alpha, [lam]))[1] if lam else unpenalised_error(alpha)
'''

UNPENALISED = '''
def unpenalised_error(alpha):
    """The limit of a vanishing lambda: a finite minimiser if there is one, else the max-margin classifier."""
    if not ALWAYS_SEPARABLE and alpha > 2 * RANK:
        try:
            hats = fixed_point(lambda *values: step(*values, 0), alpha, next(path(alpha, [POWER / 10**4]))[2], 40)
            return step(alpha, *hats, 0)[0]
        except ArithmeticError:
            pass
    here = min(alpha, 0.01)
    hats = fixed_point(margin_step, here, [here] * 3)
    while here < alpha:
        here = min(alpha, 1.5 * here)
        hats = fixed_point(margin_step, here, hats)
    return margin_step(alpha, *hats)[0]
'''

MINIMUM = '''
def least_error(error, least):
    """The minimum over lambda >= least: a scan by decades, then golden sections."""
    def at(decade):
        return error(least + SCALE * number(10) ** decade)

    decade = 3
    while decade > -10 and at(decade - 1) < at(decade):
        decade -= 1
    if decade == 3:  # Richardson's extrapolation to an infinite lambda
        return min(at(3), (at(3) - 110 * at(4) + 1000 * at(5)) / 891)
    low, high, golden = decade - 1, decade + 1, (sqrt(5) - 1) / 2
    inner, value = (middle := low + golden * (high - low)), at(middle)
    while abs(high - low) > 30 * sqrt(EPSILON):
        other = high - golden * (high - low)
        if (other_value := at(other)) < value:
            high, inner, value = inner, other, other_value
        else:
            low, high = high, other
    return min(value, error(least)) if decade == -10 else value
'''
