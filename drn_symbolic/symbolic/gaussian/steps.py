"""A Gaussian mean worked as a person would: expand it, drop what is odd, and quote the basic integrals."""

from collections.abc import Iterator, Sequence

import sympy as sp

from ..symbols import x
from .rules import Normal, Rewrite, Rules
from .terms import ONE, Terms
from .tidy import tidy

Basic = tuple[sp.Expr, sp.Expr, sp.Expr, str]  # a coefficient, an integrand, its integral, and the rule


def _real(terms: Terms, law: Normal, rules: Rules) -> Iterator[Basic]:
    """The terms, with each pair of complex exponentials as a cosine and a sine."""
    left = dict(terms)
    while left:
        shape = next(iter(left))
        coefficient, value = left.pop(shape), rules.integrate(shape, law)
        growth, wave = sp.expand(shape.linear).as_independent(sp.I, as_Add=True)
        twins = (other for other in left if other._replace(linear=shape.linear) == shape)
        twin = next((other for other in twins if sp.expand(other.linear - growth + wave) == 0), None)
        if twin is None or wave == 0:
            yield coefficient, shape.expression(), value, rules.used[shape, law]
            continue
        other, mirrored = left.pop(twin), rules.integrate(twin, law)
        envelope, rule = (
            shape._replace(linear=growth).expression(),
            "Euler's formula and completing the square",
        )
        yield coefficient + other, envelope * sp.cos(wave * x / sp.I), (value + mirrored) / 2, rule
        yield (
            sp.I * (coefficient - other),
            envelope * sp.sin(wave * x / sp.I),
            (value - mirrored) / (2 * sp.I),
            rule,
        )


def worked(parts: Sequence[tuple[Terms, Normal]], whole: sp.Expr, total: sp.Expr) -> list[Rewrite]:
    """The integral `whole` over the `parts` as a sum of basic integrals, then those, then the total."""
    rules, lemmas, addends, is_odd = Rules(), [], [], False
    for terms, law in parts:
        for coefficient, f, value, rule in _real(terms, law, rules):
            factor, f = f.as_independent(x, as_Add=False)
            coefficient, value = tidy(coefficient * factor), tidy(value / factor)
            if coefficient != 0 and law.low == -law.high and f.subs(x, -x) == -f:
                is_odd = True
            elif f == ONE and value == ONE:
                addends.append(coefficient)
            elif coefficient != 0:
                addends.append(coefficient * law.integral(f))
                lemmas.append(Rewrite(rule, law.integral(f), value, is_lemma=True))
    how = "expanding, and dropping the odd terms" if is_odd else "expanding"
    expansion = Rewrite(how, whole, sp.Add(*addends))
    return [expansion, *lemmas, Rewrite("adding up", whole, total)] if lemmas else [expansion]
