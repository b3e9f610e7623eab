"""A measure's moments, free cumulants and transforms."""

from dataclasses import dataclass

import sympy as sp

from ..models.spectra.measure import Measure
from ..models.spectra.series import cumulants
from ..models.spectra.transforms import Transforms
from ..numerics.arithmetic import Arithmetic, Number
from ..numerics.certify import Real, certify, height
from ..numerics.scope import Scope
from ..symbolic.aliases import Mpf
from ..symbolic.integrals import is_closed
from ..symbolic.symbols import indexed, s
from .target import Definitions, definitions


@dataclass(frozen=True)
class SpectrumRecord:
    """A measure in print. `transforms` is None where moments only bound them. `values` are at s = `at`."""

    definitions: Definitions
    series: Definitions  # the moments, then the cumulants, in the names defined
    written: list[sp.Expr]  # the same with the names written out
    transforms: Transforms | None
    at: sp.Expr | None
    values: dict[str, Mpf]
    exact_a: sp.Expr | None


def _tidy(e: sp.Expr) -> sp.Expr:
    if (
        e.is_Number or not is_closed(e) or sp.count_ops(e) > 3000
    ):  # expanding or factoring more takes too long
        return e
    return sp.expand(e) if e.is_polynomial() else sp.factor(e) if sp.count_ops(e) < 300 else e


def transforms_at(transforms: Transforms, scope: Scope, at: sp.Expr, bits: int) -> dict[str, Real]:
    """A, B and their derivatives at s = `at`."""

    def evaluate(ar: Arithmetic) -> dict[str, Number]:
        point, *constants = (
            ar.number(real.value) for real in scope.values([at, *transforms.constants], ar.bits)
        )
        a, b, sa, sb = (
            v[0]
            for v in transforms(
                ar.full(1, point), ar, dict(zip(transforms.constants, constants, strict=True)), True
            )
        )
        values = {"A": a, "B": b, "A_prime": sa / point, "B_prime": sb / point}
        return values if transforms.a != 0 else dict.fromkeys(values, sp.S.Zero) | {"B": b}

    return certify(evaluate, bits, height([at, transforms.a]), limit=10_000)


def spectrum_record(
    measure: Measure, bounds: list[Transforms], scope: Scope, count: int, at: sp.Expr | None, bits: int
) -> SpectrumRecord:
    """`bounds` are the measure's transforms, or those of its two bounds."""
    series = list(map(_tidy, measure.moments(count)))
    names = [indexed(stem, n) for stem in "mk" for n in range(1, len(series) + 1)]
    series += map(_tidy, cumulants(series))
    series = [sp.S.Zero if not e.is_Number and scope.is_zero(e) else e for e in series]
    reals, first = scope.known(series, bits), bounds[0]
    values, exact = {}, None
    if at is not None:
        if scope.parameters([at, *first.constants]) and not (first.unknowns or first.system.tables):
            exact = first.a.xreplace({s: at})
        elif bounds[1:]:
            low, high = (transforms_at(each, scope, at, bits)["A"].value for each in bounds)
            values = {"A_low": low, "A_high": high}
        else:
            found = transforms_at(first, scope, at, bits)
            values = {name: real.value for name, real in found.items()} | {"error_estimate": found["A"].error}
    named = definitions(scope, bits)
    lines = [(name, e, real and real.value) for name, e, real in zip(names, series, reals, strict=True)]
    written = [e if (whole := scope.inline(e)) is None else whole for e in series]
    return SpectrumRecord(named, lines, written, None if bounds[1:] else first, at, values, exact)
