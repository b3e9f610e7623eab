"""Kernel ridge regression at n = α dʲ/j!, as a proportional problem with other constants."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from ...errors import InputError
from ...numerics.scope import Scope
from ...symbolic.gaussian.parity import degree as parity_degree
from ...symbolic.symbols import D, K, T, eps_r, rho
from ..activations.sigma import Sigma
from .series import taylor_series
from .student import Student
from .target import Target

ENDLESS = 10**6  # the degree that stands for a series with no end


def _target_series(scope: Scope, target: Target, count: int) -> list[sp.Expr]:
    """b₁, …, b_count: the Taylor coefficients in t of the target's kernel Δ_a P_L."""
    return [target.readout_variance * e for e in taylor_series(scope, target.layers, sp.S.One, count, "")[1:]]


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
    """The constants at n ∝ d², where degree 1 is learnt, degree 2 is the signal, and the rest is noise."""
    b = _target_series(scope, target, 2)
    constants = _constants(scope, target, b, sp.Add(*b))
    return constants | {K: constants[rho], D: sp.S.One}


def at_degree(
    scope: Scope, target: Target, student: Student, j: int, tangent: Student | None = None
) -> tuple[dict[sp.Symbol, sp.Expr], Student]:
    """The constants and the one-layer kernel whose proportional problem has the same error.

    With bᵢ and aᵢ the Taylor coefficients of the target's and the student's kernel, ρ is bⱼ, κ₁² is aⱼ, and
    the tails beyond j are ε_r and κ_*². With its `tangent`, the student's kernel is the NTK.
    """
    if not student.is_plain:
        raise InputError(
            "--degree above 1 has no formula for a student of blocks or gates. Use a plain --student."
        )
    b = _target_series(scope, target, j)
    a = taylor_series(scope, student.network, sp.S.One, j, "student_", tangent is not None)[1:]
    highest = _highest([layer.unit.sigma for layer in student.network])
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
