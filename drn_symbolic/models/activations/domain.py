"""Refusing activations that are not real, or whose square has no Gaussian mean."""

import functools
import itertools

import sympy as sp

from ...errors import InputError, PrecisionError
from ...numerics.arithmetic import finite, precision
from ...numerics.lambdify import compiled
from ...numerics.landmarks import landmarks, parts
from ...numerics.quadrature import distinct
from ...symbolic.symbols import r, x

_PARTIAL = (
    sp.log, sp.tan, sp.cot, sp.sec, sp.csc, sp.coth, sp.csch, sp.asin, sp.acos, sp.atanh, sp.acosh, sp.gamma,
)  # fmt: skip


def _may_fail(node: sp.Basic) -> bool:
    """Whether this operation may be undefined, complex or infinite at some real x."""
    if isinstance(node, sp.Piecewise):
        return node.args[-1].cond is not sp.true
    if node.is_Pow:
        return not (node.base.is_positive or (node.exp.is_Integer and node.exp > 0))
    return isinstance(node, _PARTIAL) and not (isinstance(node, sp.log) and node.args[0].is_positive)


def _check_points(f: sp.Expr) -> None:
    """Refuse an f that is not real between two of its singular points, or whose square has a pole at one."""
    function = compiled((x,), (f,))
    with precision(600) as ar:
        try:
            marks = landmarks((f,)).find(ar.number(1), (), ar, reach=ar.number(30))
        except PrecisionError:
            return  # too many steps; whether they matter depends on the variance
        points = distinct([mark.at for mark in marks if mark.width < ar.tiny(200)], ar)
        ends = [ar.number("-inf"), *(points or [ar.number(0)]), ar.number("inf")]
        for low, high in itertools.pairwise(ends):
            # The odd fractions avoid round numbers, at which f may be special.
            step = (high - low) * 0.382 if finite(high - low) else 0.7
            value = function(ar, low + step if finite(low) else high - step)[0]
            if value != value:
                where = f"{float(low):.6g} < x" if finite(low) else "x"
                where += f" < {float(high):.6g}" if finite(high) else ""
                raise InputError(
                    f"The activation {f} is not real for {where}. Define it there, or use abs(x)."
                )
        for at, side in itertools.product(sorted(points, key=abs)[:100], (1, -1)):
            # σ² is integrable at a point only if δ·σ(at ± δ)² falls with δ.
            far, near = (function(ar, at + side * d)[0] ** 2 * d for d in (ar.tiny(60), ar.tiny(120)))
            if near and not near < far * 0.99:
                raise InputError(f"E σ² diverges: the activation {f} has a pole at x = {float(at):.6g}.")


def _growth(f: sp.Expr, decades: int) -> float:
    """The c for which σ grows like exp(cx²), read off as ln|σ|/x² at x = ±10^decades. It is at least 0."""
    with precision(400, unbounded=True) as ar:
        far = ar.number(10) ** decades
        sizes = [ar.log(abs(compiled((x,), (f,))(ar, side * far)[0])) / far**2 for side in (1, -1)]
        return max([0.0, *(float(size) for size in sizes if size == size)])


@functools.lru_cache(maxsize=512)
def tail_conditions(f: sp.Expr) -> tuple[sp.Expr, ...]:
    """(1 − 4cr,) if f grows like exp(cx²), since E σ² needs that positive. Refuse f if no r will do."""
    if any(map(_may_fail, parts(f))):
        _check_points(f)
    exponents = [e.args[0] for e in f.atoms(sp.exp, sp.sinh, sp.cosh)] + [p.exp for p in f.atoms(sp.Pow)]
    if not f.has(sp.erfi, sp.gamma) and not any(e.diff(x).has(x) for e in exponents):
        return ()
    growth = _growth(f, 40)
    # Growth like exp(cx²) gives the same c at 10³⁰ and at 10⁴⁰. Any faster growth gives a larger one.
    if growth > 1e15 or growth > 1.2 * _growth(f, 30) + 1e-25:
        raise InputError(f"E σ² diverges: the activation {f} grows faster than any exp(c*x**2).")
    return (1 - 4 * sp.Rational(f"{growth:.15g}") * r,) if growth > 1e-25 else ()
