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
from ...numerics.balls import Balls, NoProof
from ...numerics.certify import MAX_DIGITS, bits_for, height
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


def _rounded(end: arb, digits: int, is_upper: bool) -> Mpf:
    """An end of a ball, rounded outwards twice: to `digits` decimal digits, and then to binary."""
    if end.is_zero():
        return certified(mpmath.mpf(0), digits)
    middle, radius, power = end.mid_rad_10exp(digits + 10)
    context = decimal_context(digits, ROUND_CEILING if is_upper else ROUND_FLOOR)
    shown = Decimal(int(middle + radius if is_upper else middle - radius)).scaleb(int(power), context)
    binary = libmp.from_str(str(shown), bits_for(min(digits, MAX_DIGITS)) + 400, "c" if is_upper else "f")
    return certified(mpmath.mp.make_mpf(binary), digits)


def _outwards(ball: arb, digits: int) -> Enclosure:
    return Enclosure(_rounded(ball.lower(), digits, False), _rounded(ball.upper(), digits, True))


def _verified(enclosed: Sequence[arb], values: Sequence[Mpf], digits: int) -> list[Enclosure]:
    """The balls as enclosures, once they are narrow and agree with the `values` that are printed."""
    for ball, value in zip(enclosed, map(to_arb, values), strict=True):
        unit = (abs(value) if value != 0 else arb(1)) * arb(10) ** -digits
        if abs(ball - value) > unit:
            raise PrecisionError(
                f"The proof refutes the value {value.str(digits, radius=False)} that was found the usual "
                f"way: the true one lies in {ball.str(digits)}. Please report this input."
            )
        if not (ball.rad() < unit / 100 and abs(ball - value) < unit):
            raise NoProof("the enclosure is too wide for the digits asked", is_final=False)
    return [_outwards(ball, digits) for ball in enclosed]


def attempted(attempt: Callable[[int], Proof], digits: int, extra: int) -> Proof:
    """The proof from `attempt(box_bits)`, at a precision that rises until it succeeds or fails for good."""
    for more, box_bits in ATTEMPTS:
        try:
            with balls(bits_for(digits) + more + extra * (1 + more // 100)):
                return attempt(box_bits)
        except NoProof as failure:
            if failure.is_final or more == ATTEMPTS[-1][0]:
                raise
    raise AssertionError


def named_balls(scope: Scope, expressions: Sequence[sp.Expr]) -> tuple[Callable[[], Balls], int]:
    """A function for the balls of the names that `expressions` need; and the bits that those may lose."""
    groups = scope.only(expressions).groups

    def values() -> Balls:
        known: Balls = {}
        for group in groups:
            given = {s: known[e] if e in known else enclose([e], known)[0] for s, e in group.arguments}
            # An exact 0 is put in first, since a root of it is not analytic.
            zeros = {s: e for s, e in group.arguments if e == 0}
            results = enclose([sp.S(template.xreplace(zeros)) for template in group.templates], given)
            if group.complaint and not all(ball > 0 for ball in results):
                raise NoProof("E σ² is too near to diverging", is_final=False)
            known |= dict(zip(group.names, results, strict=False))
        return known

    inputs = (e for group in groups for e in group.inputs)
    return values, len(groups) + height([*expressions, *inputs])


def prove_values(scope: Scope, expressions: Sequence[sp.Expr], values: Sequence[Mpf], digits: int) -> Proof:
    """Enclose quantities of a scope, whose digits are `values`."""
    named, extra = named_balls(scope, expressions)
    return attempted(lambda _: Proof(_verified(enclose(expressions, named()), values, digits)), digits, extra)


def proved_root(
    equalities: Equalities, guess: list[arb], constants: Balls, box_bits: int,
    observables: Sequence[tuple[sp.Expr, Mpf]], digits: int,
) -> Proof:  # fmt: skip
    """A box near `guess` that holds exactly one solution, and enclosures of the observables at it."""
    expressions, values = zip(*observables, strict=True)
    box, tight = krawczyk(equalities, guess, constants, box_bits)
    enclosures = _verified(equalities.enclosed(expressions, equalities.at(tight, constants)), values, digits)
    shown: dict[str, Enclosure] = {}
    for unknown, outer, inner in zip(equalities.unknowns, box, tight, strict=True):
        # The box that is printed must lie within the one in which the solution is unique.
        for size in range(max(digits, math.ceil(box_bits * 0.302) + 3), digits + 500, 10):
            ends = _outwards(inner, size)
            if outer.contains(to_arb(ends.low)) and outer.contains(to_arb(ends.high)):
                break
        else:
            raise NoProof("the box around the solution is too narrow to print", is_final=False)
        if not unknown.symbol.name.startswith("_d"):  # the slopes of a spectrum's unknowns are not shown
            shown[unknown.symbol.name.lstrip("_")] = ends
    return Proof(enclosures, shown)


def prove_point(system: System, values: Mapping[sp.Symbol, Mpf], digits: int, lost_bits: int = 0) -> Proof:
    """Enclose the observables of a System with no parameter, at the solution that has these `values`.

    `lost_bits` is what it takes to tell the solution from an end of its box.
    """
    equalities = Equalities(system.unknowns, system.definitions, [e.right - e.left for e in system.equations])
    guess = [to_arb(values[v]) for v in system.symbols]
    pairs = [(system.observables[name], value) for name, value in values.items()]
    extra = height(e for e, _ in pairs) + lost_bits
    return attempted(lambda bits: proved_root(equalities, guess, {}, bits, pairs, digits), digits, extra)
