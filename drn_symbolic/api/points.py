"""Solving batches of points, here or in another process."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from ..engine.solving import curves
from ..engine.solving.model import Point
from ..errors import InputError
from ..numerics.certify import GUARD, bits_for
from ..numerics.digits import certified
from ..numerics.scope import as_numbers
from ..reports.curves import Curve
from ..reports.solutions import Solution
from ..results.solutions import filled, filled_on_demand, may_wait
from ..results.target import shallow_equivalent
from ..symbolic.aliases import Several
from ..symbolic.lock import exclusive
from ..symbolic.parsing.grids import grid
from ..symbolic.symbols import error, error_amp, lam
from .options import switch
from .specification import Specification

ALPHA_RANGE = sp.Rational(1, 10**100), sp.Integer(10**100)


def sample_ratios(alphas: Several) -> list[sp.Expr]:
    """A grid of α, within its limits."""
    points = grid(alphas, "--alpha", infinite=True)
    for point in points:
        if point.is_Rational and 0 < point.p < 2**64 and point.q < 2**64:
            continue  # surely in range, and sympy is slow to compare
        if point not in (0, sp.oo) and not ALPHA_RANGE[0] <= point <= ALPHA_RANGE[1]:
            raise InputError(f"--alpha must be 0, inf, or from 1e-100 to 1e100; not {sp.N(point, 6)}.")
    return points


def points_at(spec: Specification, alphas: Several) -> list[Point]:
    """A grid of α, at the problem's own λ."""
    return [Point(alpha, spec.penalty) for alpha in sample_ratios(alphas)]


def batch_size(spec: Specification, digits: int) -> int:
    """How many points to solve together: enough to share the overhead, few enough to show progress."""
    regimes = spec.regimes[0]
    is_searched = regimes.penalty and spec.penalty is None and regimes.best is None
    if digits > 100 or is_searched or regimes.model.random:
        return 1
    is_slow = regimes.has_integrals or regimes.model.student.transforms.system.tables
    return 8 if is_slow else 200


@exclusive
def solutions(
    spec: Specification, points: Sequence[Point], digits: int, prove: bool = False, *, is_lazy: bool = False
) -> list[Solution]:
    """One solution for each point, with a `failure` where the digits could not be reached.

    If `is_lazy`, the observables of a single point may be left until they are read.
    """
    inputs, alphas = copy.deepcopy(spec.inputs), as_numbers([p.alpha for p in points], digits)
    # At the solver's own precision the layers are evaluated only once.
    shallow = shallow_equivalent(spec.network.target, spec.models[0].scope, bits_for(digits) + GUARD)
    quantities = {name: certified(value, digits) for name, value in shallow.items()}
    blank = Solution(
        inputs=inputs, digits=digits, quantities=quantities, upper_bound=spec.upper_bound, notes=spec.notes
    )
    blanks = [replace(blank, alpha=alpha) for alpha in alphas]
    prove, (regimes, *bounds) = switch(prove, "--prove"), spec.regimes
    if is_lazy and not (prove or bounds or points[1:]) and may_wait(regimes, points[0]):
        return [filled_on_demand(blanks[0], regimes, points[0], digits)]
    return filled(blanks, spec.regimes, points, digits, prove)


@exclusive
def learning_curve(spec: Specification, alphas: Several) -> Curve:
    """The test errors and the order parameters over a grid of α, in float64."""
    regimes, points = spec.determined(), points_at(spec, alphas)
    columns = curves.curve(regimes, points)
    shallow = shallow_equivalent(spec.network.target, regimes.model.scope, curves.BITS)
    ratios = np.array([p.alpha.p / p.alpha.q if p.alpha.is_Rational else float(p.alpha) for p in points])
    errors, lams, reached = columns.pop(error), columns.pop(lam, None), columns.pop(error_amp, None)
    order, inputs = {name.name: column for name, column in columns.items()}, copy.deepcopy(spec.inputs)
    return Curve(inputs, ratios, errors, lams, order, float(shallow["rho"]), float(shallow["eps_r"]), reached)
