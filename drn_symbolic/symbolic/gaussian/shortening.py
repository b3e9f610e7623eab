"""Formulas as short as a person would write them. These forms are for print, and are never evaluated."""

import functools
from collections.abc import Iterable, Sequence

import sympy as sp

from ..displays import Abstract, OverLabels
from ..functions import Mass, Odds, Phi, Sigmoid, guarded, phi
from ..integrals import Bound, Correlation, Expectation, InnerMean, Mean, is_closed
from ..letters import y
from ..symbols import eta, u, x, xi
from .tidy import collected

MAX_OPERATIONS = 300  # in a formula that is worth shortening; the search is slow in a longer one


def _shortest_polynomial(e: sp.Expr) -> sp.Expr:
    """A polynomial as it is, factored, or collected in one of its symbols: whichever is shortest."""
    expanded, symbols = sp.expand(e), sorted(e.free_symbols, key=str)
    forms = [e, expanded, sp.factor(e), *(sp.collect(expanded, v, sp.factor) for v in symbols)]
    return min(forms, key=sp.count_ops)


@functools.lru_cache(maxsize=256)
def shortened(e: sp.Expr) -> sp.Expr:
    """A closed form with its like terms collected, its polynomials at their shortest, and Φ for 1 + erf.

    >>> r, c = sp.symbols("r c", positive=True)
    >>> shortened(sp.sqrt(r - c + 1) * sp.sqrt(r + c + 1) + sp.asin((r - c) / 2 + (r + c) / 2))
    sqrt(-c**2 + (r + 1)**2) + asin(r)
    """
    if not is_closed(e) or sp.count_ops(e) > MAX_OPERATIONS:
        return e

    def polynomials(f: sp.Basic) -> sp.Basic:
        if f.is_Add and f.free_symbols and f.is_polynomial() is True:
            return _shortest_polynomial(f)
        return f.func(*map(polynomials, f.args)) if f.free_symbols and f.args else f

    short = e if e.has(sp.Piecewise) else min(polynomials(collected(e)), polynomials(e), key=sp.count_ops)
    return min(e, short, guarded(short) if short.has(sp.erf, sp.erfc) else e, key=sp.count_ops)


def with_short_odds(e: sp.Expr) -> sp.Expr:
    """`e` with the argument of each sigmoid collected in ξ, where that is shorter."""

    def short(call: sp.Expr) -> sp.Expr:
        (at,) = call.args
        return call.func(min(at, sp.collect(sp.expand(at), xi, sp.factor), key=sp.count_ops))

    return e.replace(lambda f: isinstance(f, Sigmoid | Odds) and f.has(xi), short)


def in_standard_normals(e: sp.Basic) -> sp.Basic:
    """`e` with each mean over an activation's argument x as a mean over ξ, or over ξ and η.

    C's n-th derivative is E_ξ[E_η[σ(√c ξ + √(r − c) η) Heₙ(η)]²]/(r − c)ⁿ.
    """

    def pair(f: sp.Expr, r: sp.Expr, c: sp.Expr, n: sp.Expr) -> sp.Expr:
        at = sp.sqrt(c) * xi + sp.sqrt(r - c) * eta
        return Mean(InnerMean(f.xreplace({x: at}) * sp.hermite_prob(n, eta)) ** 2) / (r - c) ** n

    return e.replace(Expectation, lambda f, r: Mean(f.xreplace({x: sp.sqrt(r) * xi}))).replace(
        Correlation, pair
    )


def _canonical(mean: Mean) -> tuple[sp.Expr, ...]:
    return tuple(map(sp.expand, mean.args))


def _mirror_images(mean: Mean, constants: Sequence[sp.Symbol]) -> dict[tuple[sp.Expr, ...], int]:
    """The forms of a mean once the constants have changed sign, each with the sign that it has gained."""
    images = [mean.xreplace({v: -v for v in constants})]
    if mean.chart is None:  # ξ has the law of −ξ
        f, low, high = images[0].args
        images.append(Mean(f.xreplace({xi: -xi}), -high, -low))
    return {
        _canonical(Mean(sign * image.args[0], *image.args[1:])): sign for image in images for sign in (-1, 1)
    }


def _oddness(mean: Mean, constant: sp.Symbol) -> tuple[bool, int]:
    """The sort key that picks which of two mirrored means is printed under Σ_y.

    A mean comes first if the constant and ξ have the same sign in its fields. Fewer minus signs break a tie.
    """
    fields = (f.args[0] for f in mean.atoms(Phi, phi) if f.has(constant) and f.has(xi))
    slopes = (field.diff(constant) * field.diff(xi) for field in fields)
    return any(e.xreplace(dict.fromkeys(e.free_symbols, sp.S.One)) < 0 for e in slopes), str(mean).count("-")


def summed_over_labels(e: sp.Expr, constants: Sequence[sp.Symbol]) -> sp.Expr:
    """`e` with Σ_y for each pair of means that differ only in the sign of the `constants`.

    >>> from drn_symbolic.symbolic.printing import text
    >>> b = sp.Symbol("b", real=True)
    >>> text(summed_over_labels(Mean(Phi(b + xi) ** 2) + Mean(Phi(xi - b) ** 2), [b]))
    'sum_y E[Phi(b*y + xi)**2]'
    """
    means = [m for m in sp.ordered(e.atoms(Mean)) if type(m) is Mean and m.has(*constants)]
    if not means or max(map(sp.count_ops, means)) > MAX_OPERATIONS:
        return e
    names = {mean: sp.Dummy() for mean in sorted(means, key=lambda mean: _oddness(mean, constants[0]))}
    outer, forms = e.xreplace(names), {_canonical(mean): mean for mean in names}
    replaced: dict[sp.Expr, sp.Expr] = {}
    for mean, name in names.items():
        for form, sign in _mirror_images(mean, constants).items():
            if (other := forms.get(form, mean)) == mean or {mean, other} & replaced.keys():
                continue
            ratio = sp.cancel(sign * outer.diff(names[other]) / outer.diff(name))
            if ratio in (1, -1) and not outer.diff(name).has(*names.values()):
                f, *rest = mean.xreplace({v: y * v for v in constants}).args
                replaced |= {mean: OverLabels(Mean(f if ratio == 1 else y * f, *rest), y), other: sp.S.Zero}
    return e.xreplace(replaced)


def _numbered(stem: str, fields: Iterable[sp.Expr]) -> dict[sp.Expr, sp.Symbol]:
    own = list(fields)
    return {e: sp.Symbol(f"{stem}_{i}" if own[1:] else stem) for i, e in enumerate(own, 1)}


class Fields:
    """Names for the random arguments that some formulas repeat: ω for a theory's functions, and t for Φ."""

    def __init__(self, formulas: sp.Tuple) -> None:
        calls = [f for f in sp.preorder_traversal(formulas) if isinstance(f, Abstract | Phi | phi | Mass)]
        stems: dict[str, dict[sp.Expr, list[sp.Expr]]] = {}  # under each stem, the places of each field
        for call in sorted(calls, key=lambda call: isinstance(call, phi)):  # φ has dropped the field's sign
            own = call.fields if isinstance(call, Abstract) else ("t",) * len(call.args)
            for stem, field in zip(own, call.args, strict=False):
                if field.has(xi, eta) and not field.has(u, Bound) and not field.is_Symbol:
                    places, form = stems.setdefault(stem, {}), sp.expand(field)
                    places.setdefault(-form if -form in places else form, []).append(field)
        self.formulas: dict[sp.Symbol, sp.Expr] = {}
        self._names: dict[sp.Expr, sp.Expr] = {}
        for stem, places in stems.items():
            repeated = (fields[0] for fields in places.values() if fields[1:] or stem != "t")
            for field, name in _numbered(stem, repeated).items():
                self.formulas[name] = field
                self._names |= {sp.expand(sign * field): sign * name for sign in (1, -1)}

    def __call__(self, e: sp.Expr) -> sp.Expr:
        """`e` with the names put in."""

        def named(call: sp.Expr) -> sp.Expr:
            return call.func(*(self._names.get(sp.expand(a), a) if a.has(xi, eta) else a for a in call.args))

        return e.replace(lambda f: isinstance(f, Abstract | Phi | phi | Mass), named) if self._names else e


def chart_names(formulas: sp.Basic) -> dict[sp.Expr, sp.Symbol]:
    """A name for the proximal point of each chart."""
    charts = list(dict.fromkeys(m.chart for m in sp.ordered(formulas.atoms(Mean)) if m.chart is not None))
    return {chart: sp.Symbol(f"u_{i}") if charts[1:] else u for i, chart in enumerate(charts, 1)}


def without_charts(formulas: sp.Basic, names: dict[sp.Expr, sp.Symbol]) -> sp.Basic:
    """The formulas with every mean over a range of ξ."""
    plain = {
        mean: Mean(
            mean.args[0].subs(u, names[mean.chart]),
            *(mean.chart.subs(u, at) if not at.is_infinite else at for at in mean.ends),
        )
        for mean in formulas.atoms(Mean)
        if mean.chart is not None
    }
    return formulas.xreplace(plain)
