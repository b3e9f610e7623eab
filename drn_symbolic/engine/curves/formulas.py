"""The family of a System's equations, and the families on the faces of its box."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from ...numerics.arithmetic import Arithmetic, Array
from ...numerics.certify import height
from ...numerics.normal import means
from ...symbolic.functions import plain, smooth_part
from ...symbolic.integrals import Mean, is_closed
from ...symbolic.lock import LOCK, lazy
from ..roots.domain import require_finite_means
from ..roots.equations import SquareSystem
from ..roots.factors import factored
from ..roots.formulas import remaining, substituted
from ..statement import POTENTIAL, Named, Unknown
from ..stein import linear
from .family import CONDITION, Family, enough_for

SPAN = 8  # the parameter's range is this long in s, so that it weighs about as much as an unknown's t
WIDE = 30  # a positive range whose ends have this ratio is followed in the logarithm


class SystemFamily(Family):
    """The equations of `system`, in which the parameter of `over` runs through its interval.

    On a face of the box, the unknowns in `fixed` rest at an end, and the system holds only the others.
    """

    def __init__(
        self,
        system: SquareSystem,
        over: Unknown,
        observables: Named,
        unknowns: Sequence[sp.Symbol],
        fixed: Named,
    ) -> None:
        self.system, self.over, self.fixed, self.size = system, over, fixed, len(system.unknowns)
        self.parameter, self.unknowns = over.symbol, unknowns
        self.observables = {over.symbol: over.symbol, **observables}
        self.height = system.height + height(over[1:3])
        *t, s = self._coordinates = sp.symbols(f"_t:{self.size + 1}", real=True)
        is_wide = over.low > 0 and over.high >= WIDE * over.low
        share = s / SPAN
        values = {
            over.symbol: over.low * sp.exp(sp.log(over.high / over.low) * share)
            if is_wide
            else over.low + (over.high - over.low) * share
        }
        for unknown, coordinate in zip(system.unknowns, t, strict=True):
            values[unknown.symbol] = unknown.at(coordinate).xreplace(values)  # an end may hold earlier ones
        self._symbols = (*system.symbols, over.symbol)
        self._chart = tuple(values[symbol] for symbol in self._symbols)

    @lazy
    def _linearisation(self) -> tuple[sp.Expr, ...]:
        """The residuals and their derivatives. A repeated factor, which leaves no tangent, stands once."""
        residuals = [e if self.system.has_means else factored(e).simple for e in self.system.residuals]
        return *residuals, *(linear(smooth_part(f.diff(v))) for f in residuals for v in self._symbols)

    @lazy
    def _chart_slopes(self) -> tuple[sp.Expr, ...]:
        return tuple(e.diff(t) for e in self._chart for t in self._coordinates)

    @staticmethod
    def _columns(
        formulas: tuple[sp.Expr, ...], symbols: Sequence[sp.Symbol], rows: Array, ar: Arithmetic
    ) -> Array:
        LOCK.give_way()
        values = means(formulas)(ar, dict(zip(symbols, rows.T, strict=True)))
        return np.column_stack([value + ar.full(len(rows), 0) for value in values])

    def residuals(self, y: Array, ar: Arithmetic) -> Array:
        points = self._columns(self._chart, self._coordinates, y, ar)
        return self._columns(self._linearisation[: self.size], self._symbols, points, ar)

    def linearised(self, y: Array, ar: Arithmetic) -> tuple[Array, Array]:
        n = self.size
        chart = self._columns((*self._chart, *self._chart_slopes), self._coordinates, y, ar)
        values = self._columns(self._linearisation, self._symbols, chart[:, : n + 1], ar)
        return values[:, :n], values[:, n:].reshape(-1, n, n + 1) @ chart[:, n + 1 :].reshape(
            -1, n + 1, n + 1
        )

    def observed(self, names: Sequence[sp.Symbol], y: Array, ar: Arithmetic) -> Array:
        points = self._columns(self._chart, self._coordinates, y, ar)
        return self._columns(tuple(self.observables[name] for name in names), self._symbols, points, ar)

    def require_trusted(self, y: Array, bits: int) -> None:
        residuals = (
            () if POTENTIAL in self.observables else self.system.residuals
        )  # a potential has their features
        formulas = [e for e in (*residuals, *self.observables.values()) if sp.S(e or 0).has(Mean)]
        if formulas:
            with enough_for(y) as ar:
                (point,) = self._columns(self._chart, self._coordinates, ar.array(y[None]), ar)
            box = SquareSystem(tuple(Unknown(symbol, -sp.oo) for symbol in self._symbols), ())
            require_finite_means(box, formulas, point, bits)

    def exact_zeros(self, names: Sequence[sp.Symbol], kind: str) -> set[sp.Symbol]:
        """Unknowns are 0 if as many equations then hold exactly. The parameter needs the event's too."""
        zeros = {name: sp.S.Zero for name in names if name in self._symbols}
        for exact in (zeros, {v: e for v, e in zeros.items() if v != self.parameter}):
            rest = remaining(self.system, exact)
            holds = len(rest.residuals) == len(rest.unknowns)
            if holds and (self.parameter not in exact or self.is_event(exact, kind)):
                return {name for name in names if substituted(self.observables[name], exact) == 0}
        return set()

    def is_event(self, exact: Named, kind: str) -> bool:
        if kind == "where":
            return bool(substituted(self.observables[CONDITION], exact) == 0)
        n = self.size
        slopes = sp.Matrix(n, n + 1, [substituted(e, exact) for e in self._linearisation[n:]])
        return kind != "tie" and n <= 3 and sp.expand(slopes[:, :n].det("berkowitz")) == 0

    def on_face(self, ends: Named) -> "SystemFamily | None":
        """The family with some unknowns at these ends, if the equations hold there in the limit."""
        rest = remaining(self.system, ends)
        if len(rest.residuals) != len(rest.unknowns) or sp.Tuple(*rest.residuals).has(
            sp.nan, sp.zoo, sp.oo, -sp.oo
        ):
            return None
        if any(not e.free_symbols & {*rest.symbols} for e in rest.residuals):
            return None
        unknowns = tuple(Unknown(v.symbol, *sp.Tuple(v.low, v.high).xreplace(ends)) for v in rest.unknowns)
        observables = {name: _at_ends(e, ends) for name, e in self.observables.items()}
        return SystemFamily(replace(rest, unknowns=unknowns), self.over, observables, self.unknowns, ends)

    def ends_at(self, sides: Mapping[int, int]) -> Named:
        """The lower (−1) or upper (1) end of the unknowns with these indices."""
        ends: dict[sp.Symbol, sp.Expr] = dict(self.fixed)
        for j, side in sorted(sides.items()):
            unknown = self.system.unknowns[j]
            ends[unknown.symbol] = sp.S((unknown.high if side > 0 else unknown.low).xreplace(ends))
        return ends

    def faces(self) -> Iterator[Named]:
        """The faces where one or two unknowns rest at a finite end, and the corner of the lower ends."""
        indices = range(self.size)
        picks = [some for count in (1, 2) for some in itertools.combinations(indices, count)]
        choices = [
            dict(zip(some, sides, strict=True))
            for some in picks
            for sides in itertools.product((-1, 1), repeat=len(some))
        ]
        for ends in map(self.ends_at, [*choices, dict.fromkeys(indices, -1)]):
            if not sp.Tuple(*ends.values()).has(sp.oo, -sp.oo):
                yield ends

    def is_mirrored_at_zero(self, signs: Mapping[sp.Symbol, int]) -> bool:
        """Whether the potential is unchanged by these changes of sign, where the parameter is 0."""
        potential = substituted(self.observables[POTENTIAL], {self.parameter: sp.S.Zero})
        mirrored = potential.xreplace({v: sign * v for v, sign in signs.items()})
        reflected = mirrored.replace(
            lambda e: getattr(e, "is_whole", False),
            lambda m: m.func(m.args[0].xreplace({m.variable: -m.variable})),
        )
        return any(sp.expand(sp.signsimp(potential) - sp.signsimp(e)) == 0 for e in (mirrored, reflected))


@functools.lru_cache(maxsize=64)
def _limit(e: sp.Expr, symbol: sp.Symbol, end: sp.Expr) -> sp.Expr:
    try:
        value = sp.limit(plain(e), symbol, end, "+" if symbol.is_positive and end == 0 else "+-")
    except (ValueError, NotImplementedError):
        return sp.nan
    return sp.nan if value.has(sp.Limit, sp.AccumBounds) else value


def _at_ends(e: sp.Expr, ends: Named) -> sp.Expr:
    """A formula on a face. Where a term such as q ln q is undefined, its limit is taken."""
    terms = []
    for term in sp.Add.make_args(e):
        value = substituted(term, ends)
        if value is sp.nan and is_closed(term) and len(moving := term.free_symbols & ends.keys()) == 1:
            value = _limit(term, *moving, ends[min(moving)])
        terms.append(value)
    return sp.Add(*terms)
