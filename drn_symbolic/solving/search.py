"""All the solutions of a System that many starts lead to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from ..errors import InputError, PrecisionError
from ..notation.integrals import InnerMean, Mean
from ..numerics.arithmetic import Arithmetic, Array, Number, finite, float64, floats, precision
from ..numerics.certify import Real, Values, certify, height
from ..numerics.roots import Root, start
from ..systems.stein import stein
from ..systems.system import System
from .roots import solver

MAX_POINTS = 50
EDGE = 30  # beyond this coordinate, float64 cannot tell a point from the end of a finite interval
RETRIES = 8  # starts that are tried in slow arithmetic, where float64 fails
SIEVE_BITS = 100  # enough for a multiple root to come within 1e-10


@dataclass(frozen=True)
class _Bare:
    """The surroundings of a System that has no parameters."""

    ar: Arithmetic

    def constant(self, symbol: sp.Symbol) -> Number:
        raise InputError(f"There is no value for {symbol}: give --param {symbol}=VALUE.")

    def transforms(self, s: Array, slopes: bool) -> Mapping[sp.Symbol, Array]:
        raise NotImplementedError

    def log_det(self, s: Array) -> Array:
        raise NotImplementedError


class Search(NamedTuple):
    """The observables at each solution, and the number of starts that were tried."""

    points: list[dict[sp.Symbol, Real]]
    starts: int


def _starts(system: System) -> Array:
    """Coordinates spread evenly over the box, and as many that crowd towards its edges."""
    size = len(system.unknowns)
    count = (20 if any(e.right.has(InnerMean) for e in system.equations) else 100) * size
    shares = np.arange(1, count + 1)[:, None] * np.sqrt([2, 3, 5, 7, 11, 13][:size]) % 1
    even = np.log(shares / (1 - shares))
    return np.vstack([even, 3 * even[: count // 2], even[: count // 2] / 3])


def _place(system: System, t: Array, ar: Arithmetic) -> str:
    values = solver(system).columns(_Bare(ar), {}, start(ar.array(t[None]), ar), system.symbols)
    return ", ".join(f"{name} = {float(value[0]):.6g}" for name, value in values.items())  # type: ignore[index]


def _check_real(system: System, potential: sp.Symbol, starts: Array) -> None:
    # An integral may be out of reach at the very edge of the box, and still be real.
    trials = starts[(abs(starts) < 4).all(axis=1)] if system.has_means else starts
    with float64() as ar:
        values = solver(system).columns(_Bare(ar), {}, start(trials, ar), [potential])[potential]
    with precision(64) as ar:  # float64 may only have overflowed
        for t in sorted(trials[~finite(values)], key=lambda t: abs(t).sum())[:3]:
            (value,) = solver(system).columns(_Bare(ar), {}, start(ar.array(t[None]), ar), [potential])[
                potential
            ]  # type: ignore[misc]
            if value != value:
                raise InputError(
                    "The potential is not real, or a mean in it has no finite value, at "
                    f"{_place(system, t, ar)}. Narrow the box with --unknown."
                )


def _distinct(at: Array, gap: float) -> list[int]:
    kept: list[int] = []
    for i in np.flatnonzero(finite(at).all(axis=1)):
        if all(abs(at[i] - at[j]).max() > gap for j in kept):
            kept.append(int(i))
    return kept


def _shortened(e: sp.Expr) -> sp.Expr:
    """`e` without the means of odd functions, and as 0 if it then plainly is."""

    def is_odd(node: sp.Basic) -> bool:
        if not (isinstance(node, Mean) and node.ends[0] == -node.ends[1]):
            return False
        return sp.expand(node.args[0] + node.args[0].subs(node.variable, -node.variable)) == 0

    e = stein(e).replace(is_odd, lambda _: sp.S.Zero)
    return sp.S.Zero if sp.count_ops(e) < 200 and sp.expand(e) == 0 else e


def _pinned(system: System, values: Sequence[Number]) -> System:
    """The System with those unknowns put in that are exactly a short fraction, as symmetry makes some 0.

    Only so can a value be printed as 0. Their equations must then vanish identically.
    """
    near = {
        v: Fraction(float(value)).limit_denominator(1000)
        for v, value in zip(system.symbols, values, strict=True)
    }
    exact = {
        v: sp.Rational(f)
        for (v, f), value in zip(near.items(), values, strict=True)
        if abs(value - float(f)) < 1e-10
    }
    for pins in (exact, {v: value for v, value in exact.items() if value == 0}):
        is_inside = all(low < pins[v] < high for v, low, high, _ in system.unknowns if v in pins)
        given = system.given(pins)
        left = tuple(e for e in given.equations if _shortened(e.residual) != 0)
        if pins and is_inside and len(left) == len(system.unknowns) - len(pins):
            unknowns = tuple(unknown for unknown in system.unknowns if unknown.symbol not in pins)
            observables = {name: e and _shortened(e) for name, e in given.observables.items()}
            return replace(given, unknowns=unknowns, equations=left, observables=observables)
    return system


def _certified(system: System, root: Root, bits: int) -> dict[sp.Symbol, Real]:
    state = [root]

    def evaluate(ar: Arithmetic) -> Values:
        found = solver(system).polish(_Bare(ar), {}, Root(*map(ar.array, state[-1])))
        state.extend([found] if found.found.all() else [])
        columns = solver(system).columns(
            _Bare(ar), {sp.Dummy(): ar.full(1, 0)}, found, list(system.observables)
        )
        return {name: c[0] if isinstance(c, np.ndarray) else c for name, c in columns.items()}

    extra = height(e for e in system.observables.values() if e is not None)
    return certify(evaluate, bits, extra, 260 if system.has_means else 2500)


def search(system: System, potential: sp.Symbol, bits: int) -> Search:
    """The solutions strictly inside the box, each right to `bits` bits. `potential` names an observable."""
    each, starts = solver(system), _starts(system)
    _check_real(system, potential, starts)
    with float64() as ar:
        rough = each.polish(_Bare(ar), {}, start(starts, ar), steps=80)
        blind = np.flatnonzero(
            ~finite(each.residuals(_Bare(ar), {}, starts)).all(axis=1) & (abs(starts) < 4).all(axis=1)
        )
    if blind.size:  # a ratio of two Gaussian tails is 0/0 in float64, but not with wider exponents
        some = blind[:: -(-blind.size // RETRIES)]
        with precision(64) as ar:
            if not finite(each.residuals(_Bare(ar), {}, ar.array(starts[some]))).all(axis=1).any():
                raise PrecisionError(
                    f"The equations overflow at {_place(system, starts[some[0]], ar)}. Narrow the box."
                )
            rough.put(
                some,
                Root(*map(floats, each.polish(_Bare(ar), {}, start(ar.array(starts[some]), ar), steps=30))),
            )
    is_bounded = np.array([low.is_finite and high.is_finite for _, low, high, _ in system.unknowns], bool)
    rough.at[(abs(rough.at[:, is_bounded]) > EDGE).any(axis=1)] = np.nan
    rough = rough.take(_distinct(rough.at, 1e-5))
    if len(rough.at) > MAX_POINTS:
        raise InputError(
            f"The potential has more than {MAX_POINTS} stationary points in this box, or a whole line of "
            "them. Narrow the box, or fix an unknown with --param."
        )
    with precision(SIEVE_BITS) as ar:
        fine = each.polish(_Bare(ar), {}, Root(*map(ar.array, rough)), steps=200)
        # A start that only slid towards the edge is no solution. Any other must not be dropped in silence.
        for t in rough.at[~fine.found & (abs(rough.at) < EDGE / 3).all(axis=1)]:
            raise PrecisionError(
                f"Newton's method stalls near {_place(system, t, ar)}: the stationary point there may not be "
                "isolated. Change the box or a parameter a little."
            )
        fine = fine.take(_distinct(floats(fine.at), 1e-9))
        columns = each.columns(_Bare(ar), {}, fine, system.symbols) if len(fine.at) else {}
    points = []
    for i, values in enumerate(zip(*columns.values(), strict=True)):
        pinned = _pinned(system, values)
        kept = [j for j, symbol in enumerate(system.symbols) if symbol in pinned.symbols]
        with precision(SIEVE_BITS) as ar:
            root = fine.take([i]) if pinned is system else start(fine.at[[i]][:, kept], ar)
        points.append(_certified(pinned, root, bits))
    return Search(points, len(starts) - blind.size + min(blind.size, RETRIES))
