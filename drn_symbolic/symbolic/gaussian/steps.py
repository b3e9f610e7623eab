"""A Gaussian mean worked as a person would: expand it, drop what is odd, and quote the basic integrals."""

from collections.abc import Iterator, Sequence

import sympy as sp

from ..symbols import ONE, x
from .rules import Normal, Rewrite, Rules
from .terms import Terms
from .tidy import tidy

_Integrated = tuple[sp.Expr, sp.Expr, sp.Expr, str]  # a coefficient, an integrand, its integral, and the rule


def _real_terms(terms: Terms, law: Normal, rules: Rules) -> Iterator[_Integrated]:
    """The terms with their integrals, and each conjugate pair of exponentials as a cosine and a sine."""
    remaining = dict(terms)
    while remaining:
        shape = next(iter(remaining))
        coefficient, value = remaining.pop(shape), rules.integrate(shape, law)
        growth, wave = sp.expand(shape.linear).as_independent(sp.I, as_Add=True)
        alike = (other for other in remaining if other._replace(linear=shape.linear) == shape)
        conjugate = next((other for other in alike if sp.expand(other.linear - growth + wave) == 0), None)
        if conjugate is None or wave == 0:
            yield coefficient, shape.expression(), value, rules.used[shape, law]
            continue
        partner, mirrored = remaining.pop(conjugate), rules.integrate(conjugate, law)
        envelope, phase = shape._replace(linear=growth).expression(), wave * x / sp.I
        rule = "Euler's formula and completing the square"
        yield coefficient + partner, envelope * sp.cos(phase), (value + mirrored) / 2, rule
        yield sp.I * (coefficient - partner), envelope * sp.sin(phase), (value - mirrored) / (2 * sp.I), rule


def worked(parts: Sequence[tuple[Terms, Normal]], whole: sp.Expr, total: sp.Expr) -> list[Rewrite]:
    """The steps from `whole` to `total`: the expansion into basic integrals, their values, and the sum."""
    rules, lemmas, addends, has_odd_terms = Rules(), [], [], False
    for terms, law in parts:
        for coefficient, f, value, rule in _real_terms(terms, law, rules):
            factor, f = f.as_independent(x, as_Add=False)
            coefficient, value = tidy(coefficient * factor), tidy(value / factor)
            if coefficient != 0 and law.low == -law.high and f.subs(x, -x) == -f:
                has_odd_terms = True
            elif f == ONE and value == ONE:
                addends.append(coefficient)
            elif coefficient != 0:
                addends.append(coefficient * law.integral(f))
                lemmas.append(Rewrite(rule, law.integral(f), value, is_lemma=True))
    how = "expanding, and dropping the odd terms" if has_odd_terms else "expanding"
    expansion = Rewrite(how, whole, sp.Add(*addends))
    return [expansion, *lemmas, Rewrite("adding up", whole, total)] if lemmas else [expansion]
