"""Simplifying Gaussian means, by Stein's lemma E[ξ g(ξ)] = E[g′(ξ)] and a few closed forms."""

import itertools
from collections.abc import Callable

import sympy as sp

from ..symbolic.functions import Phi, phi
from ..symbolic.integrals import InnerMean, LawMean, Mean


def terms(e: sp.Expr, variables: set[sp.Symbol]) -> list[sp.Expr]:
    """`e` multiplied out over the sums that hold a variable. Arguments and denominators stay whole."""
    if not variables & e.free_symbols:
        return [e]
    if e.is_Add:
        return [term for arg in e.args for term in terms(arg, variables)]
    if e.is_Pow and e.exp == 2 and e.base.is_Add and e.base.is_polynomial(*variables):
        factors = (e.base, e.base)
    elif e.is_Mul:
        factors = e.args
    else:
        return [e]
    return [sp.Mul(*choice) for choice in itertools.product(*(terms(f, variables) for f in factors))]


def _affine(at: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """a and b, if `at` is a + bξ."""
    slope = at.diff(variable)
    return None if variable in slope.free_symbols else (at.subs(variable, 0), slope)


def _closed(mean: Mean) -> sp.Expr:
    """The closed form of E 1, of E Φ(a + bξ) = Φ(a/c) or of E φ(a + bξ) = φ(a/c)/c, where c = √(1 + b²).

    Any other mean is returned as it is.
    """
    f = mean.args[0]
    if f == 1:
        return Phi(-mean.ends[0]) if mean.ends[1] == sp.oo else Phi(mean.ends[1]) - Phi(mean.ends[0])
    if not (mean.is_whole and isinstance(f, Phi | phi) and (line := _affine(f.args[0], mean.variable))):
        return mean
    spread = sp.sqrt(sp.factor(1 + line[1] ** 2))
    at = line[0] / spread
    if isinstance(f, phi):
        return phi(at) / spread
    return 1 - Phi(-at) if at.could_extract_minus_sign() else Phi(at)


def _degree(f: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    return sp.S(f.as_powers_dict().get(variable, 0))


def _lowered(mean: Mean) -> list[sp.Expr]:
    """The terms of a mean of one product, without those factors of ξ that Stein's lemma can remove.

    For w = Π φ(aᵢ + bᵢξ), (1 + Σ bᵢ²) E[ξ w g] = E[w g′] − Σ aᵢbᵢ E[w g], less φwg at the ends. With the
    densities left in g the lemma would not terminate.
    """
    f, variable = mean.args[0], mean.variable
    degree = _degree(f, variable)
    if not (degree.is_Integer and degree > 0):
        return [_closed(mean)]
    densities = [
        (base**n, n, *line)
        for base, n in f.as_powers_dict().items()
        if isinstance(base, phi) and (line := _affine(base.args[0], variable))
    ]
    weight = sp.Mul(*(factor for factor, *_ in densities))
    precision = 1 + sp.Add(*(n * b**2 for _, n, _, b in densities))
    g = f / weight / variable
    slope = g.diff(variable) - sp.Add(*(n * a * b for _, n, a, b in densities)) * g
    edges = mean.edges(f / variable)
    keeps_degree = any(_degree(term, variable) >= degree for term in terms(slope, {variable}))
    if keeps_degree or edges.has(sp.zoo, sp.nan, sp.oo, -sp.oo):
        return [mean]
    return [term / precision for term in (*_expanded(mean.func(weight * slope, *mean.ends)), -edges)]


def _parts(mean: sp.Expr) -> list[tuple[sp.Expr, Mean]]:
    """A mean as constant factors on the means of single products."""
    addends = [] if mean == 0 else terms(mean.args[0], {mean.variable})
    pairs = (term.as_independent(mean.variable, as_Add=False) for term in addends)
    return [(k, mean.func(rest, *mean.ends)) for k, rest in pairs if k != 0]


def _expanded(mean: sp.Expr) -> list[sp.Expr]:
    return [k * term for k, part in _parts(mean) for term in _lowered(part)]


def _has_no_chart(node: sp.Basic) -> bool:
    """Whether a node is a mean over ξ or η itself. One that is taken over another variable is left whole."""
    return isinstance(node, Mean) and node.chart is None


def _law_terms(f: sp.Expr, *variables: sp.Symbol) -> sp.Expr:
    pairs = (term.as_independent(*variables, as_Add=False) for term in terms(f, {*variables}))
    return sp.Add(*(k * LawMean(rest, *variables) for k, rest in pairs))


def linear(e: sp.Expr) -> sp.Expr:
    """`e` with the sums and constant factors taken out of its means."""
    e = e.replace(_has_no_chart, lambda mean: sp.Add(*(k * m for k, m in _parts(mean))))
    return e.replace(LawMean, _law_terms)


def stein(e: sp.Expr, rounds: int = 2) -> sp.Expr:
    """`e` with Stein's lemma applied to each of its means, innermost first.

    >>> from drn_symbolic.symbolic.printing import text
    >>> from drn_symbolic.symbolic.symbols import m, xi
    >>> text(stein(Mean(xi * sp.sin(m * xi))))
    'm*E[cos(m*xi)]'
    """
    e = e.replace(_has_no_chart, lambda mean: sp.Add(*_expanded(mean)))
    e = e.replace(LawMean, _law_terms)
    # Lowering ξ differentiates the means over η, which then need tidying in turn.
    return stein(e, rounds - 1) if rounds and e.has(InnerMean) else e


def gathered(e: sp.Expr, tidy: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """`e` as a sum over its different means, with `tidy` applied to what multiplies each."""

    def pairs(part: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
        if not part.has(Mean, LawMean):
            return [(part, sp.S.One)]
        if part.is_Add:
            return [pair for arg in part.args for pair in pairs(arg)]
        if part.is_Mul:
            choices = (zip(*choice, strict=True) for choice in itertools.product(*map(pairs, part.args)))
            return [(sp.Mul(*factors), sp.Mul(*means)) for factors, means in choices]
        return [(sp.S.One, part)]

    groups: dict[sp.Expr, list[sp.Expr]] = {}
    for factor, means in pairs(e):
        groups.setdefault(means, []).append(factor)
    return sp.Add(*(tidy(sp.Add(*factors)) * means for means, factors in groups.items()))
