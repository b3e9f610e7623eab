"""What an exported module takes from mpmath. `library.py` copies only the names that it uses."""

import mpmath

mp = mpmath.mp.clone()
mp.dps = 40
EPSILON, TOLERANCE, REACH = mp.eps, 1e10 * mp.eps, 2.2 * mp.sqrt(mp.dps)
acos, acosh, asin, asinh = mp.acos, mp.acosh, mp.asin, mp.asinh
atan, atan2, atanh, cos, cosh, sin, sinh = mp.atan, mp.atan2, mp.atanh, mp.cos, mp.cosh, mp.sin, mp.sinh
exp, floor, log, sign, sqrt, tan, tanh = mp.exp, mp.floor, mp.log, mp.sign, mp.sqrt, mp.tan, mp.tanh
erf, erfc, erfi, gamma, Phi, Sigmoid = mp.erf, mp.erfc, mp.erfi, mp.gamma, mp.ncdf, mp.sigmoid
inf, pi, linear_solve = mp.inf, mp.pi, mp.lu_solve


def number(value):
    return mp.mpf(str(value))


def faddeeva(z):
    return mp.exp(-z * z) * mp.erfc(-1j * z)


def Excess(a, b, c):
    """P(u < a, v < b) - Phi(a) Phi(b) for standard normals of correlation c."""

    def density(t):
        return exp((2 * a * b * t - a * a - b * b) / (2 - 2 * t * t)) / sqrt(1 - t * t)

    return sign(c) * integral(density, [0, c]) / (2 * pi)


def numbers(text):
    return list(map(number, text.split()))


def average(f, nodes, weights):
    return mp.fdot(weights, map(f, nodes))


def trapezoid(values, dx):
    return (mp.fsum(values) - (values[0] + values[-1]) / 2) * dx


def integral(f, cuts):
    for method in ("gauss-legendre", "tanh-sinh"):  # the second allows singular ends
        value, error = mp.quad(f, sorted(cuts), method=method, error=True)
        if error < 1e4 * mp.eps * max(abs(value), 1):
            return value
    raise ArithmeticError("An integral did not converge")


def root(f, start):
    return mp.findroot(lambda *at: f(at), list(start), "mdnewton", verify=False)


def root_between(f, low, high):
    return mp.findroot(f, (low, high), solver="bisect", verify=False, maxsteps=4 * mp.prec)


def least_between(f, low, inner, high):
    h = mp.cbrt(mp.eps)
    at = mp.findroot(lambda t: f(t + h) - f(t - h), (inner, inner + 0.01), tol=h * h, verify=False)
    if not (min(low, high) < at < max(low, high) and f(at) <= min(f(at + h**1.2), f(at - h**1.2))):
        raise ArithmeticError("The best lambda was not found")
    return f(at)
