"""The arithmetic of an exported module, in as many digits as `mp.dps` says."""

import contextlib

import mpmath

mp = mpmath.mp.clone()
acos, acosh, asin, asinh, atan, atan2, atanh = (
    mp.acos,
    mp.acosh,
    mp.asin,
    mp.asinh,
    mp.atan,
    mp.atan2,
    mp.atanh,
)
cos, cosh, sin, sinh, tan, tanh = mp.cos, mp.cosh, mp.sin, mp.sinh, mp.tan, mp.tanh
exp, floor, log, power, sign, sqrt = mp.exp, mp.floor, mp.log, mp.power, mp.sign, mp.sqrt
erf, erfc, erfi, gamma, Phi, Sigmoid = mp.erf, mp.erfc, mp.erfi, mp.gamma, mp.ncdf, mp.sigmoid
inf, pi, EPSILON, linear_solve, quietly = mp.inf, mp.pi, mp.eps, mp.lu_solve, contextlib.nullcontext


def number(value):
    return mp.mpf(str(value))


largest = abs


def faddeeva(z):
    return mp.exp(-z * z) * mp.erfc(-1j * z)


def roughly():
    return mp.workdps(15)


def where(condition, yes, no):
    return yes() if condition else no()


def each(function, alpha):
    """`function` at one alpha, or at each of a sequence of them."""
    is_many = hasattr(alpha, "__iter__") and not isinstance(alpha, str)
    return [each(function, one) for one in alpha] if is_many else function(alpha)


def integrate(f, edges):
    """The integrals of the components of f between the edges."""
    f = mp.memoize(lambda at, f=f: mp.matrix(f(at)))
    return [mp.quad(lambda at, i=i: f(at)[i], edges) for i in range(len(f((edges[0] + edges[-1]) / 2)))]


def pointwise(f):
    """A function of one number, for `integrate`."""
    return f


def dot(f, nodes, weights):
    return mp.fdot(weights, map(f, nodes))
