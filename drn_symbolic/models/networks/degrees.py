"""Kernel ridge regression at n = α dʲ/j!, as a proportional problem with other constants."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.gaussian.parity import degree as parity_degree
from ...symbolic.symbols import D, K, T, c, eps_r, r, rho
from ..activations.definitions import correlation
from ..activations.sigma import Sigma
from .student import Student
from .target import Target

ENDLESS = 10**6  # the degree that stands for a series with no end


def _composed(slopes: list[sp.Expr], inner: list[sp.Expr]) -> list[sp.Expr]:
    """The coefficients of t, t², … in Σₙ slopes[n − 1]·(Σᵢ inner[i − 1] tⁱ)ⁿ."""
    count = len(inner)
    power, total = inner, [sp.S.Zero] * count
    for slope in slopes:
        total = [old + slope * new for old, new in zip(total, power, strict=True)]
        power = [sp.Add(*(power[k] * inner[i - k - 1] for k in range(i))) for i in range(count)]
    return total


def _named(scope: Scope, family: str, index: int, series: list[sp.Expr]) -> list[sp.Expr]:
    names = (sp.Symbol(f"taylor_{family}_{i + 1}_{index}", real=True) for i in range(len(series)))
    return list(map(scope.define, names, series))


def _slopes(
    scope: Scope, name: str, sigma: Sigma, variance: sp.Expr, covariance: sp.Expr, count: int
) -> list[sp.Expr]:
    """The Taylor coefficients ∂ⁿC/∂cⁿ/n! at c = `covariance`, from n = 1. At c = 0 they are hₙ²/rⁿ."""
    orders = range(1, count + 1)
    formulas = [
        sigma.hermite(n) ** 2 / r**n if covariance == 0 else correlation(sigma, n) / sp.factorial(n)
        for n in orders
    ]
    names = [sp.Symbol(name.format(n), real=True) for n in orders]
    return scope.define_all(dict(zip(names, formulas, strict=True)), {r: variance, c: covariance})


def _target_series(scope: Scope, target: Target, count: int) -> list[sp.Expr]:
    """b₁, …, b_count: the Taylor coefficients in t of the target's kernel Δ_a P_L."""
    series = [sp.S.One] + [sp.S.Zero] * (count - 1)
    for index, layer in enumerate(target.layers, 1):
        slopes = _slopes(scope, f"taylor_C_{{}}_{index}", layer.sigma, layer.r, layer.c, count)
        if target.normalize:
            slopes = [e / layer.kappas.power(layer.r, target.center) for e in slopes]
        series = _named(scope, "b", index, _composed(slopes, [layer.weight_variance * e for e in series]))
    return [target.readout_variance * e for e in series]


def _highest(sigmas: Sequence[Sigma]) -> tuple[int, int]:
    """The highest even and odd degree in the kernel of these centred layers; 0 where there is none."""

    def through(inner: tuple[int, int], sigma: Sigma) -> tuple[int, int]:
        highest = [0, 0]
        for parity in (0, 1):
            n = parity_degree(sigma.f, parity)
            n = ENDLESS + parity if n is None else n
            for odd in {0, 1, n - 1, n} if n > 0 else ():  # how many of the n factors have odd degree
                if (inner[1] or not odd) and (inner[0] or odd == n):
                    highest[odd % 2] = max(highest[odd % 2], odd * inner[1] + (n - odd) * inner[0])
        return highest[0], highest[1]

    return functools.reduce(through, sigmas, (0, 1))


def _constants(
    scope: Scope, target: Target, b: Sequence[sp.Expr], learnt: sp.Expr
) -> dict[sp.Symbol, sp.Expr]:
    """The target's constants, with the last of the `b` for ρ, and T − `learnt` for ε_r."""
    rest = target.constants[T] - learnt
    signal = scope.define(sp.Symbol("taylor_rho", real=True), b[-1])
    noise = scope.define(sp.Symbol("taylor_eps_r", real=True), sp.S.Zero if scope.is_zero(rest) else rest)
    return target.constants | {rho: signal, eps_r: noise, T: signal + noise}


def second_degree(scope: Scope, target: Target) -> dict[sp.Symbol, sp.Expr]:
    """The constants of a learner that has all of degree 1, and takes the degrees above 2 for noise."""
    b = _target_series(scope, target, 2)
    constants = _constants(scope, target, b, sp.Add(*b))
    return constants | {K: constants[rho], D: sp.S.One}


def _student_series(scope: Scope, student: Student, j: int, is_tangent: bool) -> list[sp.Expr]:
    """The Taylor coefficients of the NNGP kernel P, or of the NTK: Θ ← P + χΘ, where χ is C′."""
    a = theta = [sp.S.One] + [sp.S.Zero] * (j - 1)
    for index, layer in enumerate(student.layers, 1):
        slopes = _slopes(scope, f"student_taylor_C_{{}}_{index}", layer.sigma, layer.r, sp.S.Zero, j)
        chi = [slopes[0], *_composed([n * e for n, e in enumerate(slopes[1:], 2)], a)]
        a = _named(scope, "a", index, _composed(slopes, a))
        if is_tangent:
            sums = [a[i] + sp.Add(*(chi[k] * theta[i - k] for k in range(i + 1))) for i in range(j)]
            theta = _named(scope, "Theta", index, sums)
    return theta if is_tangent else a


def at_degree(
    scope: Scope, target: Target, student: Student, j: int, tangent: Student | None = None
) -> tuple[dict[sp.Symbol, sp.Expr], Student]:
    """The constants and the one-layer kernel whose proportional problem has the same error.

    With bᵢ and aᵢ the Taylor coefficients of the target's and the student's kernel, ρ is bⱼ, κ₁² is aⱼ, and
    the tails beyond j are ε_r and κ_*². With its `tangent`, the student's kernel is the NTK.
    """
    b, a = _target_series(scope, target, j), _student_series(scope, student, j, tangent is not None)
    highest = _highest([layer.sigma for layer in student.layers])
    for i, coefficient in enumerate(a, 1):
        if coefficient == 0 and highest[i % 2] > i:
            raise InputError(
                f"The student's kernel has no term of degree {i} but a later one of that parity, which leaks "
                f"into degree {i}. The theory of --degree does not cover this; choose another --student."
            )
    learnt = sp.Add(*(b_i for i, (a_i, b_i) in enumerate(zip(a, b, strict=True), 1) if a_i != 0 or i == j))
    floor = (tangent or student).power - sp.Add(*a) if max(highest) > j else sp.S.Zero
    if a[-1] == 0 and floor == 0:
        raise InputError(f"The student's kernel has no term of degree {j} or above. Lower --degree.")
    layer = replace(student.layers[0], r=sp.S.One, gain=a[-1], floor=floor)
    return _constants(scope, target, b, learnt), Student(student.measure, (layer,))
