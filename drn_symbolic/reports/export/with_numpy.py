"""What an exported module takes from numpy and SciPy. `library.py` copies only the names that it uses."""

import numpy as np
from numpy import arccos as acos, arccosh as acosh, arcsin as asin, arcsinh as asinh, arctan as atan
from numpy import arctan2 as atan2, arctanh as atanh, cos, cosh, exp, floor, inf, log, pi, sign, sin, sinh
from numpy import float64 as number, sqrt, tan, tanh
from numpy.linalg import solve as linear_solve
from scipy import integrate, optimize
from scipy.integrate import trapezoid
from scipy.special import erf, erfc, erfi, expit as Sigmoid, gamma, ndtr as Phi, owens_t, wofz as faddeeva

EPSILON, TOLERANCE, REACH = 2e-16, 5e-11, 9


def Excess(a, b, c):
    """P(u < a, v < b) - Phi(a) Phi(b) for standard normals of correlation c (Owen, 1956)."""
    a, b, spread = a or 1e-200, b or 1e-200, sqrt(1 - c * c)
    both = (Phi(a) + Phi(b)) / 2 - ((a < 0) != (b < 0)) / 2
    both -= owens_t(a, (b / a - c) / spread) + owens_t(b, (a / b - c) / spread)
    return both - Phi(a) * Phi(b)


def numbers(text):
    return np.array(text.split(), float)


def average(f, nodes, weights):
    return weights @ f(nodes)


def integral(f, cuts):
    options = {"epsabs": 0, "epsrel": 1e-12, "limit": 200, "full_output": True}
    value, error, *_ = integrate.quad(f, min(cuts), max(cuts), points=cuts, **options)
    if not error < TOLERANCE * max(abs(value), 1e-3):
        raise ArithmeticError("An integral did not converge")
    return value


def root(f, start):
    return optimize.root(f, start, tol=1e-14, options={"factor": 1}).x


def root_between(f, low, high):
    return optimize.brentq(f, low, high, xtol=1e-300, maxiter=2000)


def least_between(f, low, inner, high):
    return optimize.minimize_scalar(f, (low, inner, high), tol=1e-8).fun
