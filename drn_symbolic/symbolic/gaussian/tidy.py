"""Closed forms as a person would write them: each irrational factor once, with a factored coefficient."""

import functools
import itertools
import math

import sympy as sp

from ..functions import ImErfc, ReErfc
from .signs import NoClosedForm

MAX_WORK = 20_000  # nodes that are tidied for one mean, before it is left to quadrature
MAX_PRODUCTS = 4000  # terms of one product, multiplied out
MAX_NEAT = 80  # operations in a formula that `neat` tries to shorten
MAX_DEGREE = 24  # of a polynomial that sympy may factor, or find the roots of to learn its sign


def _degree(e: sp.Expr) -> int:
    """A bound on the degree of the numerator and denominator of e, in its symbols and functions."""
    if e.is_Pow and e.exp.is_Rational:
        return int(abs(e.exp) * _degree(e.base))
    if e.is_Add or e.is_Mul:
        return (max if e.is_Add else sum)(map(_degree, e.args))
    return int(not e.is_number)


def work(e: sp.Expr, spent: int = 0) -> int:
    """`spent` plus the cost of tidying e. Past the limit, the search for a closed form is given up.

    The cost is a count, not a time, so that every machine gives the same formula.
    """
    for node in sp.preorder_traversal(e):
        is_power_of_sum = node.is_Pow and node.base.is_Add and node.exp.is_Rational
        spent += int(4 * abs(node.exp)) + 1 if is_power_of_sum else 1
        if spent > MAX_WORK:
            raise NoClosedForm("the formula is too long")
    return spent


def collected(e: sp.Expr) -> sp.Expr:
    """`e` as a sum over its different functions and roots, each with a factored coefficient.

    Every root must be of a positive quantity, since √a √b becomes √(ab).

    >>> t = sp.Symbol("t")
    >>> collected(t * (sp.asin(t) + 1) + t * sp.asin(t) + sp.sqrt(1 - t) * sp.sqrt(1 + t))
    2*t*asin(t) + t + sqrt(1 - t**2)
    """

    def with_joined_roots(*factors: sp.Expr) -> sp.Expr:
        roots = [f for f in factors if f.is_Pow and f.base.is_Add and f.exp.is_Rational and f.exp.q == 2]
        bases = {n: sp.expand(sp.Mul(*(f.base for f in roots if f.exp == n))) for n in {f.exp for f in roots}}
        return sp.Mul(*(f for f in factors if f not in roots), *(base**n for n, base in bases.items()))

    if sp.count_ops(e) > 400:
        return e
    e = e.replace(sp.Mul, with_joined_roots)
    irrational = (n for n in e.atoms(sp.Function, sp.Pow) if not (n.is_Pow and n.exp.is_Integer))
    hidden = {node: sp.Dummy() for node in irrational if node.free_symbols}
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(e.xreplace(hidden))):
        factor, rest = term.as_independent(*hidden.values(), as_Add=False) if hidden else (term, sp.S.One)
        groups[rest] = groups.get(rest, 0) + factor
    total = sp.Add(*(min(k, sp.factor(k), key=sp.count_ops) * rest for rest, k in groups.items()))
    return min(total.xreplace({name: node for node, name in hidden.items()}), e, key=sp.count_ops)


def is_unwieldy(e: sp.Expr) -> bool:
    """Whether e holds a polynomial that sympy would stall on, as soon as it asks for a sign."""
    return any(_is_rational(part) and _degree(part) > MAX_DEGREE for part in e.atoms(sp.Add))


@functools.lru_cache(maxsize=4096)
def factored(e: sp.Expr) -> sp.Expr:
    """`sympy.factor`, whose time can grow exponentially. At a high degree, only repeated factors come out."""
    if not e.has(sp.Add):
        return e
    if _degree(e) <= MAX_DEGREE:
        return sp.factor(e)
    try:
        return _square_free(e) if _is_rational(e) else e
    except sp.HeuristicGCDFailed:
        return e


def _square_free(e: sp.Expr) -> sp.Expr:
    atoms = sorted((atom for atom in e.atoms() if not atom.is_Rational), key=sp.default_sort_key)
    fraction = sp.QQ.frac_field(*atoms).from_sympy(e)
    above, below = (
        sp.Mul(sp.QQ.to_sympy(content), *(sp.factor_terms(f.as_expr()) ** n for f, n in factors))
        for content, factors in (fraction.numer.sqf_list(), fraction.denom.sqf_list())
    )
    return above / below


def root(e: sp.Expr) -> sp.Expr:
    """The square root of a positive quantity, with each factor under a root of its own."""
    return sp.sqrt(factored(e))


def _real_and_imaginary(e: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    above, below = sp.fraction(sp.together(e))
    real, imaginary = sp.expand(above).as_independent(sp.I, as_Add=True)
    return factored(real / below), factored(sp.expand(imaginary / sp.I) / below)


def erfc(e: sp.Expr) -> sp.Expr:
    """erfc in real functions, with the sign out of its argument so that tails never cancel."""
    u, v = _real_and_imaginary(e) if e.has(sp.I) else (factored(e), sp.S.Zero)
    if u.is_negative or (not u.is_positive and u.could_extract_minus_sign()):
        return 2 - erfc(-e)
    if v == 0:
        return sp.erfc(u)
    if u == 0:
        return 1 - sp.I * sp.erfi(v)
    side = -1 if v.could_extract_minus_sign() else 1
    return ReErfc(u, side * v) + sp.I * side * ImErfc(u, side * v)


def _is_rational(e: sp.Expr) -> bool:
    if e.is_Pow:
        return bool(e.exp.is_Integer) and _is_rational(e.base)
    return all(map(_is_rational, e.args)) if e.is_Add or e.is_Mul else bool(e.is_Atom and e is not sp.I)


def _products(e: sp.Expr) -> list[sp.Expr]:
    """The terms of e, multiplied out. Rational functions and the arguments of functions stay whole."""
    if _is_rational(e):
        return [e]
    if e.is_Add:
        return [term for arg in e.args for term in _products(arg)]
    if e.is_Mul or (e.is_Pow and e.base.is_Add and e.exp.is_Integer and e.exp > 0):
        factors = list(map(_products, e.args)) if e.is_Mul else [_products(e.base)] * int(e.exp)
        if math.prod(map(len, factors)) > MAX_PRODUCTS:
            raise NoClosedForm("the formula is too long")
        return [sp.Mul(*choice) for choice in itertools.product(*factors)]
    if isinstance(e, sp.exp) and e.has(sp.I):
        u, v = _real_and_imaginary(e.args[0])
        return [sp.exp(u) * sp.cos(v), sp.I * sp.exp(u) * sp.sin(v)]
    return [e]


def _separate(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A product as a rational function times an irrational factor. A root √b is written b·(1/√b)."""
    rational, irrational, exponent = [], [], sp.S.Zero
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if base is sp.E:
            exponent += power
        elif _is_rational(factor):
            rational.append(factor)
        elif power.is_Rational and power.q == 2 and _is_rational(base) and not base.is_Rational:
            rational.append(base ** (power + sp.S.Half))
            irrational.append(1 / sp.sqrt(base))
        else:
            irrational.append(factor)
    number, key = sp.Mul(*irrational, sp.exp(factored(exponent))).as_coeff_Mul()
    return sp.Mul(number, *rational), key


@functools.lru_cache(maxsize=4096)
def tidy(e: sp.Expr) -> sp.Expr:
    """Collect like terms. Equal closed forms from these rules come out equal, so a zero shows as 0.

    >>> r = sp.Symbol("r", positive=True)
    >>> tidy(r / sp.sqrt(1 + r) + 1 / sp.sqrt(1 + r))
    sqrt(r + 1)
    """
    work(e)
    groups: dict[sp.Expr, list[sp.Expr]] = {}
    for term in _products(e):
        coefficient, key = _separate(term)
        groups.setdefault(key, []).append(coefficient)
    return sp.Add(*(sp.Mul(factored(sp.Add(*coefficients)), key) for key, coefficients in groups.items()))


def _in_powers(e: sp.Expr) -> tuple[sp.Expr, sp.Dummy, sp.Expr] | None:
    """`e` as a rational function of one exponential t ≤ 1, followed by t and ln t; or None."""
    exponents = [node.args[0] for node in e.atoms(sp.exp)]
    if not exponents or len({a.as_coeff_Mul()[1] for a in exponents}) > 1 or sp.count_ops(e) > MAX_NEAT:
        return None
    unit = sp.gcd_list([a.as_coeff_Mul()[0] for a in exponents]) * -exponents[0].as_coeff_Mul()[1]
    t = sp.Dummy(positive=True)
    if not all((a / unit).is_Integer and abs(a / unit) <= MAX_DEGREE for a in exponents):
        return None
    rational = e.replace(sp.exp, lambda a: t ** (a / unit))
    return (rational, t, unit) if _is_rational(rational) and unit.is_nonpositive else None


@functools.lru_cache(maxsize=1024)
def neat(e: sp.Expr, is_square: bool = False) -> sp.Expr:
    """`e`, or its root if it `is_square`, factored in its exponential unless that is longer.

    >>> r = sp.Symbol("r", positive=True)
    >>> neat(1 / r**2 - 2 * sp.exp(-r) / r**2 + sp.exp(-2 * r) / r**2, is_square=True)
    (1 - exp(-r))/r
    """
    plain = sp.sqrt(e) if is_square else e
    if not (substituted := _in_powers(e)):
        return plain
    rational, t, exponent = substituted
    gap = sp.Dummy(nonnegative=True)  # 1 − t, whose sign a root must know
    product = sp.factor(rational).xreplace({t - 1: -gap})
    shown = sp.sqrt(product) if is_square else product
    return min(shown.xreplace({gap: 1 - t}).xreplace({t: sp.exp(exponent)}), plain, key=sp.count_ops)
