"""The arithmetic of an exported module, in float64."""

import functools

import numpy as np
from numpy import arccos as acos, arccosh as acosh, arcsin as asin, arcsinh as asinh, arctan as atan
from numpy import arctan2 as atan2, arctanh as atanh, cos, cosh, exp, floor, inf, log, pi, power, sign
from numpy import sin, sinh, sqrt, tan, tanh
from numpy.linalg import solve as linear_solve
from scipy.special import erf, erfc, erfi, expit as Sigmoid, gamma, ndtr as Phi, wofz as faddeeva

number, largest, EPSILON = np.float64, np.nanmax, 2e-16
roughly = quietly = functools.partial(np.errstate, all="ignore")


def where(condition, yes, no):
    return np.where(condition, yes(), no())[()]


def each(function, alpha):
    """`function` at one alpha, or at each of an array of them."""
    return np.vectorize(function, [float])(np.asarray(alpha, float))[()]


def integrate(f, edges):
    """The integrals of the components of f, by the tanh-sinh rule between each two edges."""
    t = np.arange(-420, 421) / 128
    share, starts, lengths = Sigmoid(pi * np.sinh(t)), np.array(edges[:-1])[:, None], np.diff(edges)[:, None]
    weights = lengths * share * share[::-1] * pi * np.cosh(t) / 128
    terms = np.array([weights * value for value in f(starts + lengths * share)])
    # Far out, a ratio of two Gaussian tails is 0/0.
    return np.where(np.isnan(terms).all(axis=(1, 2)), np.nan, np.nansum(terms, axis=(1, 2)))


def pointwise(f):
    """A function of one number, for `integrate`."""
    return np.vectorize(f, [float])


def dot(f, nodes, weights):
    return np.dot(weights, f(np.array(nodes)))
