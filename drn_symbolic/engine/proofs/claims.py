"""What is proved of named quantities and of a root: intervals, rounded outwards."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import mpmath
import sympy as sp
from flint import arb
from mpmath import libmp

from ...errors import PrecisionError
from ...numerics.balls import Ball, NoProof, Values
from ...numerics.certify import bits_for, height
from ...numerics.digits import certified
from ...numerics.namespaces import balls, to_arb
from ...numerics.scope import Scope
from ...symbolic.aliases import Mpf
from ...symbolic.contexts import decimal_context
from ..system import System
from .integrals import enclose
from .krawczyk import Equalities, krawczyk

ATTEMPTS = ((30, 36), (130, 70), (400, 130), (800, 260))  # further bits of precision, and the bits of the box


@dataclass(frozen=True)
class Enclosure:
    """The value lies from `low` to `high`. Both are rounded outwards to their digits."""

    low: Mpf
    high: Mpf


@dataclass(frozen=True)
class Proof:
    """The equations have exactly one solution in the `box`, where each of `enclosures` holds a value."""

    enclosures: list[Enclosure]
    box: dict[str, Enclosure] = field(default_factory=dict)


def _rounded(end: Ball, digits: int, is_upper: bool) -> Mpf:
    middle, radius, power = end.mid_rad_10exp(digits + 10)
    if end.is_zero():
        return certified(mpmath.mpf(0), digits)
    context = decimal_context(digits, ROUND_CEILING if is_upper else ROUND_FLOOR)
    whole = Decimal(int(middle + radius if is_upper else middle - radius))
    shown = str(whole.scaleb(int(power), context))
    return certified(
        mpmath.mp.make_mpf(
            libmp.from_str(shown, bits_for(min(digits, 1000)) + 400, "c" if is_upper else "f")
        ),
        digits,
    )


def _outwards(ball: Ball, digits: int) -> Enclosure:
    return Enclosure(_rounded(ball.lower(), digits, False), _rounded(ball.upper(), digits, True))


def _verified(found: Sequence[Ball], values: Sequence[Mpf], digits: int) -> list[Enclosure]:
    """The balls as enclosures, once they are narrow and agree with the `values` that are printed."""
    for ball, value in zip(found, map(to_arb, values), strict=True):
        unit = (abs(value) if value != 0 else arb(1)) * arb(10) ** -digits
        if abs(ball - value) > unit:
            raise PrecisionError(
                f"The proof refutes the value {value.str(digits, radius=False)} that was found the usual "
                f"way: the true one lies in {ball.str(digits)}. Please report this input."
            )
        if not (ball.rad() < unit / 100 and abs(ball - value) < unit):
            raise NoProof("the enclosure is too wide for the digits asked", is_final=False)
    return [_outwards(ball, digits) for ball in found]


def attempted(attempt: Callable[[int], Proof], digits: int, extra: int) -> Proof:
    """`attempt(box_bits)`, at a rising precision."""
    for more, box_bits in ATTEMPTS:
        try:
            with balls(bits_for(digits) + more + extra * (1 + more // 100)):
                return attempt(box_bits)
        except NoProof as failure:
            if failure.is_final or more == ATTEMPTS[-1][0]:
                raise
    raise AssertionError


def named_balls(scope: Scope, expressions: Sequence[sp.Expr]) -> tuple[Callable[[], Values], int]:
    """A function for the balls of the names that `expressions` need; and the bits that those may lose."""
    groups = scope.only(expressions).groups

    def values() -> Values:
        known: Values = {}
        for group in groups:
            symbols, arguments = zip(*group.arguments, strict=True) if group.arguments else ((), ())
            given = [known[e] if e in known else enclose([e], known)[0] for e in arguments]
            # An exact 0 is put in first, since a root of it is not analytic.
            zeros = {symbol: e for symbol, e in zip(symbols, arguments, strict=True) if e == 0}
            templates = [sp.S(template.xreplace(zeros)) for template in group.templates]
            found = enclose(templates, dict(zip(symbols, given, strict=True)))
            if group.complaint and not all(ball > 0 for ball in found):
                raise NoProof("E σ² is too near to diverging", is_final=False)
            known |= dict(zip(group.names, found, strict=False))
        return known

    inputs = (e for group in groups for e in group.inputs)
    return values, len(groups) + height([*expressions, *inputs])


def prove_values(scope: Scope, expressions: Sequence[sp.Expr], values: Sequence[Mpf], digits: int) -> Proof:
    """Enclose quantities of a scope, whose digits are `values`."""
    named, extra = named_balls(scope, expressions)
    return attempted(lambda _: Proof(_verified(enclose(expressions, named()), values, digits)), digits, extra)


def proved_root(
    equalities: Equalities, guess: list[Ball], constants: Values, box_bits: int,
    observables: Sequence[tuple[sp.Expr, Mpf]], digits: int,
) -> Proof:  # fmt: skip
    expressions, values = zip(*observables, strict=True)
    box, tight = krawczyk(equalities, guess, constants, box_bits)
    found = equalities.enclosed(expressions, equalities.at(tight, constants))
    enclosures = _verified(found, values, digits)
    shown: dict[str, Enclosure] = {}
    for unknown, outer, inner in zip(equalities.unknowns, box, tight, strict=True):
        # The box that is printed must lie within the one in which the solution is unique.
        for size in range(max(digits, math.ceil(box_bits * 0.302) + 3), digits + 500, 10):
            ends = _outwards(inner, size)
            if outer.contains(to_arb(ends.low)) and outer.contains(to_arb(ends.high)):
                break
        else:
            raise NoProof("the box around the solution is too narrow to print", is_final=False)
        shown |= {} if unknown.symbol.name.startswith("_d") else {unknown.symbol.name.lstrip("_"): ends}
    return Proof(enclosures, shown)


def prove_point(system: System, values: Mapping[sp.Symbol, Mpf], digits: int, lost_bits: int = 0) -> Proof:
    """Enclose the observables of a System with no parameter, at the solution that has these `values`.

    `lost_bits` is what it takes to tell the solution from an end of its box.
    """
    equalities = Equalities(system.unknowns, system.definitions, [e.right - e.left for e in system.equations])
    guess = [to_arb(values[v]) for v in system.symbols]
    pairs = [(system.observables[name], value) for name, value in values.items()]
    extra = height(e for e, _ in pairs) + lost_bits
    return attempted(
        lambda box_bits: proved_root(equalities, guess, {}, box_bits, pairs, digits), digits, extra
    )
