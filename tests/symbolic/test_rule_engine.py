"""Random activations from the rule engine's grammar, against mpmath's quadrature."""

import mpmath
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import drn_symbolic as drn
from drn_symbolic import r, x

halves = st.integers(-4, 4).map(lambda n: sp.Rational(n, 2))
nonzero = halves.filter(bool)
powers = st.integers(0, 2).map(lambda n: x**n)
kinks = st.one_of(
    st.builds(lambda f, at: f(x - at), st.sampled_from([sp.Abs, sp.sign, sp.Heaviside]), halves),
    st.builds(lambda f, at: f(x, at), st.sampled_from([sp.Max, sp.Min]), halves),
    st.builds(lambda at: sp.Min(sp.Abs(x - at), 1), halves),
)
exponentials = st.one_of(
    st.builds(lambda f, k: f(k * x / 2), st.sampled_from([sp.exp, sp.sinh, sp.cosh]), halves),
    st.builds(lambda k, b: sp.exp(-abs(k) * x**2 + b * x), nonzero, halves),
)
waves = st.builds(lambda f, k, b: f(k * x + b), st.sampled_from([sp.sin, sp.cos]), nonzero, halves)
erfs = st.builds(lambda k: sp.erf(k * x), nonzero)


def product(*factors):
    return st.builds(sp.Mul, nonzero, *factors)


activations = st.one_of(
    st.builds(sp.Add, product(powers, kinks, exponentials), product(kinks)),
    st.builds(sp.Add, product(powers, waves, exponentials), product(powers)),
    st.builds(sp.Add, product(powers, erfs), product(erfs), product(powers)),
    st.builds(lambda p, k: sp.Abs(x) ** (abs(p) + sp.Rational(1, 3)) + k * x, halves, halves),
).filter(lambda sigma: sigma.has(x))


@settings(max_examples=10)
@given(activations)
def test_closed_forms_agree_with_quadrature(sigma):
    k = drn.Activation(sigma).coefficients(None)
    formulas = (k.kappa0, r * k.kappa1, k.kappa0**2 + r * k.kappa1**2 + k.kappa_star**2)
    assert not any(formula.has(sp.Integral) for formula in formulas)
    edges = [-60, -20, -8, *(n / 2 for n in range(-6, 7)), 8, 20, 60]
    with mpmath.workdps(48):
        f = mpmath.memoize(sp.lambdify(x, sigma, "mpmath"))
        for variance in (sp.Rational(1, 4), sp.Integer(1), sp.Rational(9, 4)):
            weight = mpmath.memoize(lambda z, scale=float(variance) ** 0.5: mpmath.npdf(z, 0, scale))
            means = [
                mpmath.quad(lambda z, g=g, weight=weight: g(z, f(z)) * weight(z), edges)
                for g in (lambda z, value: value, lambda z, value: z * value, lambda z, value: value**2)
            ]
            for formula, mean in zip(formulas, means, strict=True):
                assert abs(mpmath.mpf(formula.evalf(50, subs={r: variance})) - mean) < 1e-40 * (1 + abs(mean))
