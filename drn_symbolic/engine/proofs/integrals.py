"""Formulas that hold integrals, enclosed: `acb.integral` on each piece, and a bound on each tail."""

import functools
import itertools
from collections.abc import Sequence

import flint
import sympy as sp
from flint import acb, arb

from ...numerics.balls import Balls, NoProof, arithmetic, function, real, with_steps
from ...numerics.domains import conditions, is_plainly_nonnegative, on_interval, where_negative
from ...numerics.hermite import Hermite
from ...numerics.intervals import INFINITY, Interval
from ...numerics.lambdify import Compiled
from ...numerics.layout import marks
from ...symbolic.functions import STAIRS, Hazard, LogPhi, Phi, Sigmoid, guarded, outermost, phi
from ...symbolic.gaussian.kinks import Piece, floor_argument, split
from ...symbolic.gaussian.signs import NoClosedForm, Undecided
from ...symbolic.integrals import Area, Bound, Correlation, Expectation, InnerMean, Mean
from ...symbolic.printing import text
from ...symbolic.symbols import u, xi
from ...symbolic.symbols import x as field
from .growth import EITHER, Growth, Tail

v = sp.Symbol("_v", real=True)
FURTHEST = 2**40  # widths, beyond which no tail is looked for
MAX_STEPS = 5000
_LACKING = {
    Correlation: "the correlation of a layer with a mean or a bias has no closed form (try --center)",
    InnerMean: "a mean is over two Gaussians",
    Area: "the spectrum is a density",
}


class Stretch(Bound):
    """Stretch(f, low, high, centre, width) is ∫ f dv. The last two say roughly where f has its mass."""

    variable = v

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        f, low, high, *place = self.args
        moving = ((end, side) for end, side in ((low, -1), (high, 1)) if end.has(symbol))
        edges = sp.Add(*(side * f.xreplace({v: end}) * end.diff(symbol) for end, side in moving))
        return edges + (Stretch(slope, low, high, *place) if (slope := f.diff(symbol)) != 0 else 0)


def _pieces(f: sp.Expr) -> Sequence[Piece]:
    """f between its kinks. Where those have no closed form, `acb.integral` closes in on them itself."""
    try:
        return split(f, keep_stairs=True)
    except (NoClosedForm, Undecided):
        return [Piece(-sp.oo, sp.oo, f)]


@functools.lru_cache(maxsize=512)
def _stretches(node: Bound) -> sp.Expr:
    """A Gaussian mean as a sum of plain integrals, with the density written out."""
    if isinstance(node, Expectation):
        scale = sp.sqrt(node.args[1])
        whole = node.args[0].replace(Hermite, sp.hermite_prob)
        parts = ((g.xreplace({field: v}), low, high) for low, high, g in _pieces(whole) if g != 0)
        return sp.Add(*(Stretch(g * phi(v / scale) / scale, *ends, sp.S.Zero, scale) for g, *ends in parts))
    if type(node) is not Mean or any(inner.free_symbols & {xi, u} for inner in node.args[0].atoms(Bound)):
        raise NoProof(_LACKING.get(type(node), _LACKING[InnerMean]))
    f = node.args[0] * phi(xi)
    if node.chart is None:
        return Stretch(f.xreplace({xi: v}), *node.ends, *marks(sp.Tuple(node.args[0]), xi)[0])
    weighted = (f.xreplace({xi: node.chart}) * node.chart.diff(u)).xreplace({u: v})
    return Stretch(weighted, *node.ends, sp.S.Zero, sp.S.One)


def stretched(e: sp.Expr) -> sp.Expr:
    """`e` with each mean as plain integrals over smooth pieces, which can be differentiated."""
    means = (node for node in outermost(e, Bound) if not isinstance(node, Stretch))
    return sp.S(e.xreplace({node: _stretches(node) for node in means}))


def _tame(f: sp.Expr) -> sp.Expr:
    """f with ln(1 + eᵘ), 1/(1 + eᵘ), φ/Φ and ln Φ kept whole. Written out, they blow up on a wide ball."""

    def is_sigmoid(e: sp.Basic) -> bool:
        return bool(e.is_Pow and e.exp.is_Integer and e.exp < 0 and isinstance(e.base - 1, sp.exp))

    def with_hazards(*factors: sp.Expr) -> sp.Expr:
        product = sp.Mul(*factors)
        powers = product.as_powers_dict()
        for base, n in list(powers.items()):
            if isinstance(base, Phi) and n.is_Integer and 0 < -n <= powers.get(phi(*base.args), 0):
                product *= (Hazard(*base.args) * base / phi(*base.args)) ** -n
                powers[phi(*base.args)] += n
        return product

    f = guarded(f).replace(is_sigmoid, lambda e: Sigmoid(-(e.base - 1).args[0]) ** -e.exp)
    f = f.replace(sp.log, lambda inside: LogPhi(*inside.args) if isinstance(inside, Phi) else sp.log(inside))
    return f.replace(sp.Mul, with_hazards) if f.has(Phi) else f


@functools.lru_cache(maxsize=1024)
def _with_named_constants(f: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Symbol]]:
    """f with a name for each part that is constant in v. `Tail` needs a ball for each such part."""
    names: dict[sp.Expr, sp.Symbol] = {}

    def named(e: sp.Expr) -> sp.Expr:
        if v not in e.free_symbols:
            return e if e.is_Integer else names.setdefault(e, sp.Symbol(f"_c{len(names)}", real=True))
        if e.is_Add or e.is_Mul:
            constant, rest = e.as_independent(v, as_Add=e.is_Add)
            return e.func(named(constant), *map(named, e.func.make_args(rest)))
        if e.is_Pow and e.exp.is_Rational:
            return named(e.base) ** e.exp
        return e.func(*map(named, e.args)) if e.args else e

    return named(_tame(with_steps(f))), names


def _reach(f: sp.Expr, constants: Balls, centre: arb, step: arb, start: arb) -> tuple[arb, arb]:
    """A point centre + step·y, with y beyond `start`, and a tiny bound on the integral from there on."""
    y = start.max(1).upper().ceil()
    while y < FURTHEST * start.max(1):
        tail = Tail(y, constants)
        tail.known[v] = tail.add(Growth(step, arb(1)), Growth(centre))
        if (bound := tail.integral(f) * abs(step)) < arb(2) ** -flint.ctx.prec:
            return centre + step * y, bound
        y = (y * 1.25 + 2).upper().ceil()
    raise NoProof("the tail of an integral could not be shown to be real and small", is_final=False)


@functools.lru_cache(maxsize=512)
def _open_conditions(f: sp.Expr, low: sp.Expr, high: sp.Expr) -> list[sp.Expr]:
    """The conditions for f to be real between these ends, less those that sympy sees to hold."""
    varying = dict.fromkeys(g for g in conditions(_tame(f)) if g.has(v))
    return [g for g in varying if not is_plainly_nonnegative(g, v, low, high)]


def _require_real(node: Stretch, values: Balls, low: arb, high: arb) -> None:
    """Show that the integrand is real between two finite ends. Beyond them, the bound on a tail shows it."""
    for condition in _open_conditions(*node.args[:3]):
        g, names = _with_named_constants(condition)
        constants = dict(zip(names.values(), enclose(list(names), values), strict=True))
        if (verdict := where_negative(on_interval(g, v, constants), Interval(low, high))) is not True:
            shown = text(condition.xreplace({v: xi}))
            reason = "is negative" if isinstance(verdict, Interval) else "may be negative"
            raise NoProof(f"an integrand is not shown to be real, since {shown} {reason} in its range")


def _integral(node: Stretch, values: Balls) -> arb:
    """The integral between two finite limits, widened by a bound on the tail at each infinite end."""
    (f, names), ends = _with_named_constants(node.args[0]), node.args[1:3]
    finite = [sp.S.Zero if end.is_infinite else end for end in ends]
    low, high, centre, width, *others = enclose([*finite, *node.args[3:], *names], values)
    constants, centre, width = dict(zip(names.values(), others, strict=True)), centre.mid(), width.mid()
    limits, tails = [low, high], arb(0)
    for i, side in enumerate((-1, 1)):
        if ends[i].is_infinite:
            start = arb(0) if ends[1 - i].is_infinite else (limits[1 - i] - centre) * side / width
            limits[i], bound = _reach(f, constants, centre, side * width, start)
            tails += EITHER * bound
    _require_real(node, values, *limits)
    return _by_steps(f, constants, *limits) + tails


def _by_steps(f: sp.Expr, constants: Balls, low: arb, high: arb) -> arb:
    """∫ f dv, step by step over a staircase of a linear function. Arb would close in on each jump."""
    stair = next((e for e in sp.ordered(f.atoms(*STAIRS)) if e.has(v) and _is_linear(e.args[0])), None)
    if stair is None:
        return _smooth(f, constants, low, high)
    shift, slope = enclose([floor_argument(stair).xreplace({v: sp.S.Zero}), stair.args[0].diff(v)], constants)
    reached = (shift + slope * low).union(shift + slope * high)
    first, last = (int(end.floor().unique_fmpz()) for end in (reached.lower(), reached.upper()))  # type: ignore[arg-type]
    if slope.contains(0) or last - first > MAX_STEPS:
        raise NoProof(f"a staircase has more than {MAX_STEPS} steps within reach")
    level = sp.Symbol(f"_level{len(constants)}", real=True)
    jumps = [((k - shift) / slope).max(low).min(high) for k in range(first, last + 2)]
    on_step, total = f.xreplace({stair: level}), arb(0)
    for k, ends in enumerate(itertools.pairwise(jumps), first):
        total += _by_steps(on_step, constants | {level: arb(k)}, *(ends if slope > 0 else ends[::-1]))
    return total


def _is_linear(e: sp.Expr) -> bool:
    return bool(e.is_polynomial(v)) and not e.diff(v).has(v)


def _smooth(f: sp.Expr, constants: Balls, low: arb, high: arb) -> arb:
    """∫ f dv by `acb.integral`, which asks for f on complex balls."""
    integrand, given = function((v, *constants), (f,)), [acb(value) for value in constants.values()]
    kinds = arithmetic(False), arithmetic(True)
    stopped: list[BaseException] = []
    calls, bits = itertools.count(), flint.ctx.prec
    most = 250 * bits + bits * bits  # ten times what a smooth integrand takes; a kink takes the square

    def call(z: acb, analytic: bool) -> acb:
        try:
            next(calls)
            return acb(0) if stopped else integrand(kinds[analytic], z, *given)[0]
        except BaseException as stop:  # Arb would swallow it, Ctrl-C included, and go on
            stopped.append(stop)
            return acb(0)

    total = acb.integral(call, low, high, eval_limit=most)
    if stopped:
        raise stopped[0]
    if not total.is_finite() or (next(calls) >= most and total.rad() > 2.0**-20):
        # A pole stays at any precision. Only constants that were too wide deserve another attempt.
        is_final = all(ball.rel_accuracy_bits() > bits - 20 or ball.is_zero() for ball in constants.values())
        raise NoProof(
            "an integral could not be enclosed; there may be a pole, or a point like 0/0",
            is_final or bits > 140,
        )
    return total.real


@functools.lru_cache(maxsize=512)
def _planned(expressions: tuple[sp.Expr, ...]) -> tuple[list[Stretch], list[sp.Symbol], Compiled]:
    """The integrals of the expressions, their other symbols, and the expressions as a function of both."""
    whole = sp.Tuple(*map(stretched, expressions))
    nodes = list(dict.fromkeys(outermost(whole, Bound)))
    names = [sp.Symbol(f"_integral{i}", real=True) for i in range(len(nodes))]
    whole = whole.xreplace(dict(zip(nodes, names, strict=True)))
    symbols = sorted(whole.free_symbols - set(names), key=str)
    return nodes, symbols, function((*names, *symbols), whole.args)


def enclose(expressions: Sequence[sp.Expr], values: Balls) -> list[arb]:
    """Real balls that hold the formulas, for every value of their symbols in the given balls.

    Each integrand is shown to be real over its whole range. Outside of integrals, each function is shown to
    be analytic on its ball, and so to be clear of its branch cuts.

    >>> from drn_symbolic.numerics.namespaces import balls
    >>> with balls(64):
    ...     enclose([Mean(sp.cos(xi) * sp.exp(sp.S.Half))], {})[0].str(12, radius=False)
    '1.00000000000'
    """
    nodes, symbols, outer = _planned(tuple(expressions))
    given = [_integral(node, values) for node in nodes] + [values[symbol] for symbol in symbols]
    return list(map(real, outer(arithmetic(True), *map(acb, given))))


def enclose_end(end: sp.Expr, values: Balls) -> arb:
    """An end of an interval, which may be infinite."""
    return enclose([end], values)[0] if end.is_finite else INFINITY * int(sp.sign(end))
