"""The one step from a potential to its equations."""

from collections.abc import Sequence

import sympy as sp

from ..symbolic.functions import factorised, smooth_part
from ..symbolic.integrals import LawMean, Mean
from .statement import Equation, Named, Rule, Statement
from .stein import gathered, linear, stein, terms
from .system import Chain, Step, System

DIFFERENTIATION, STEIN = "differentiation", "Stein's lemma"


def derivative(e: sp.Expr, variable: sp.Symbol, definitions: Named) -> sp.Expr:
    """The total derivative, through the `definitions`, which keep their names."""
    slopes = {variable: sp.S.One}

    def total(f: sp.Expr) -> sp.Expr:
        return sp.Add(*(f.diff(name) * slope for name, slope in slopes.items() if slope != 0))

    for name, formula in definitions.items():
        # The slope of a monomial is shortest in terms of its own name: s′ = −s/q̂ for s = 1/(q̂D).
        is_monomial = all(
            f.as_base_exp()[0].is_Atom and f.as_base_exp()[1].is_Integer for f in sp.Mul.make_args(formula)
        )
        slopes[name] = name * sp.cancel(total(formula) / formula) if is_monomial else total(formula)
    return total(e)


def _coupled(slope: sp.Expr, free: Sequence[sp.Symbol], varying: set[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """One of the `free` unknowns that stands alone in a term of `slope`, and its constant factor there."""
    parts = [term.as_independent(*varying, as_Add=False) for term in terms(slope, varying)]
    factors = {v: k for v in free if (k := sp.Add(*(k for k, rest in parts if rest == v))) != 0}
    # A factor such as α − 1 may vanish, and the equation must not be divided by it.
    factors = {
        v: k for v, k in factors.items() if k.is_nonzero or not factorised(k).as_numer_denom()[0].has(sp.Add)
    }
    # One that stands nowhere else is the best: its equation is then explicit.
    return min(factors.items(), key=lambda pair: slope.count(pair[0]), default=(sp.S.Zero, sp.S.Zero))


def derived(statement: Statement) -> System:
    """Set each derivative of the potential to zero, and solve it for the unknown that it is coupled to.

    >>> from drn_symbolic.engine.statement import Unknown
    >>> from drn_symbolic.symbolic.functions import LogCosh
    >>> from drn_symbolic.symbolic.printing import text
    >>> from drn_symbolic.symbolic.symbols import q, xi
    >>> glass = Equation(sp.Symbol("F"), (1 - q) ** 2 + Mean(LogCosh(2 * sp.sqrt(q) * xi)))
    >>> [f"{left} = {text(right)}" for left, right, _ in derived(Statement(glass, [Unknown(q)])).equations]
    ['q = E[tanh(2*sqrt(q)*xi)**2]']
    """
    symbols = [unknown.symbol for unknown in statement.unknowns]
    if statement.potential is None:
        stated = statement.definitions, statement.equations, statement.observables
        return System(tuple(statement.unknowns), *stated, statement=statement)
    chains: list[Chain] = []
    for variable in symbols:
        taken = [chain.equation.left for chain in chains]
        chains.append(
            _chain(statement, statement.potential.right, variable, [v for v in symbols if v not in taken])
        )
    return System(
        tuple(statement.unknowns),
        statement.definitions,
        tuple(sorted((chain.equation for chain in chains), key=lambda e: [*symbols, 0].index(e.left))),
        statement.observables,
        statement.potential._replace(right=applied(statement.rules, statement.potential.right)),
        statement,
        tuple(chains),
    )


def _chain(statement: Statement, potential: sp.Expr, variable: sp.Symbol, free: Sequence[sp.Symbol]) -> Chain:
    """The steps from ∂F/∂variable to an equation, whose left side is a `free` unknown, or else 0."""
    varying = {unknown.symbol for unknown in statement.unknowns}
    for name, formula in statement.definitions.items():
        varying |= {name} if formula.free_symbols & varying else set()

    def tidy(e: sp.Expr) -> sp.Expr:
        return gathered(e, lambda factor: factorised(sp.S(factor.xreplace(statement.identities))))

    raw = smooth_part(derivative(potential, variable, statement.definitions))
    left, factor = _coupled(raw, free, varying)
    steps = [Step(DIFFERENTIATION, slope := gathered(linear(raw), lambda k: k))]
    early = statement.early_rules
    for name, rule in (*early, (STEIN, stein), *early, *statement.rules):
        if (after := rule(slope)) == slope:
            continue
        after = linear(after) if (name, rule) in early else after
        slope = gathered(after, lambda k: k) if left == 0 else factor * left + tidy(after - factor * left)
        steps.append(Step(name, slope))
    right = _essential(tidy(slope), varying) if left == 0 else tidy(left - slope / factor)
    return Chain(variable, tuple(steps), Equation(left, right))


def applied(rules: Sequence[Rule], e: sp.Expr) -> sp.Expr:
    """`e` after each of the rules in turn."""
    for _, rule in rules:
        e = rule(e)
    return e


def _essential(e: sp.Expr, varying: set[sp.Symbol]) -> sp.Expr:
    """`e` without the constant factors that its terms share, which do not move its zeros."""
    hidden = {mean: sp.Dummy() for mean in e.atoms(Mean, LawMean)}
    rest = sp.factor_terms(e.xreplace(hidden)).as_independent(*varying, *hidden.values(), as_Add=False)[1]
    return rest.xreplace({name: mean for mean, name in hidden.items()}) if e != 0 else e
