"""The closed forms and the table of `numerics`, against mpmath's quadrature."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from drn_symbolic.numerics import trapezoid
from drn_symbolic.numerics.arithmetic import float64, precision
from drn_symbolic.numerics.namespaces import balls, to_mpmath
from drn_symbolic.numerics.normal import means
from drn_symbolic.numerics.skewed import Skewed
from drn_symbolic.numerics.wedges import Abscissa, wedges
from drn_symbolic.symbolic.functions import Phi, phi
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.symbols import xi

a, b, low, high = SYMBOLS = sp.symbols("a b low high", real=True)
PLACES = st.sampled_from([0, 0.001, 0.4, 1, 2.5, 7, 13, 30]).flatmap(lambda v: st.sampled_from([v, -v]))


def scaled_quad(mp, f, start, stop):
    """∫ f, cut finely around the largest value, which is scaled to 1 since mpmath's tolerance is absolute."""
    peak = max(map(mp.mpf, np.linspace(start, stop, 121)), key=lambda t: abs(f(t)))
    cuts = {min(max(peak + side * 3**k, start), stop) for side in (1, -1) for k in range(-3, 5)}
    return mp.quad(lambda t: f(t) / f(peak), sorted(cuts), method="gauss-legendre") * f(peak)


@settings(max_examples=25)
@given(PLACES, st.sampled_from([0, 1e-9, -0.3, 1, -2, 3]), PLACES, st.sampled_from([-1, 0, 1]))
def test_closed_forms_keep_their_digits_far_into_the_tails(shift, slope, end, side):

    mp = mpmath.mp.clone()
    mp.dps = 30
    ends = {-1: (-sp.oo, high), 0: (low, high), 1: (low, sp.oo)}[side]
    values = {a: shift, b: slope, low: end, high: end + 2 * (not side)}
    integrand = (xi**2 + 1) * Phi(a + b * xi) + (xi - 40) ** 2 * phi(a + b * xi)
    with precision(90) as ar:
        (found,) = Skewed([[Mean(integrand, *ends)]])(
            ar, {k: ar.number(v) for k, v in values.items()}, 1
        ).values()

    def f(t):
        return mp.npdf(t) * (
            (t * t + 1) * mp.ncdf(shift + slope * t) + (t - 40) ** 2 * mp.npdf(shift + slope * t)
        )

    exact = scaled_quad(mp, f, -45 if side < 0 else end, 45 if side > 0 else values[high])
    assert abs(mp.mpf(to_mpmath(found[0])) / exact - 1) < 1e-24


def test_ends_in_the_wrong_order_have_no_mean():
    with precision(100) as ar:
        (found,) = means((Mean(Phi(xi + 1), low, high),))(ar, {low: ar.number(1), high: ar.number(0)})
    assert found != found


@pytest.mark.parametrize(("shift", "slope"), [(0, 1), (0.7, -0.4), (3, 0.01), (-9, 2)])
def test_a_table_serves_a_mean_of_one_field(mp, monkeypatch, shift, slope):
    monkeypatch.setattr(trapezoid, "parts", None)  # so that no other rule can answer
    field = a + b * xi
    law = means((Mean(a * sp.tanh(field) ** 2 + xi**2 * sp.log(sp.cosh(2 * a + 2 * b * xi))),))
    with precision(130) as ar:
        (found,) = law(ar, {a: ar.number(shift), b: ar.number(slope)})
    mp.dps = 42

    def f(t):
        return mp.npdf(t) * (
            shift * mp.tanh(shift + slope * t) ** 2 + t * t * mp.log(mp.cosh(2 * (shift + slope * t)))
        )

    exact = mp.quad(f, mp.linspace(-16, 16, 33), method="gauss-legendre")
    assert abs(mp.mpf(to_mpmath(found)) / exact - 1) < 1e-36


@pytest.mark.parametrize("slope", [0, 1e-40, 1e4])
def test_a_field_that_no_grid_suits_goes_to_the_general_rule(mp, slope):
    """E Φ(bξ)² is the arcsine law."""
    with precision(130) as ar:
        (found,) = means((Mean(Phi(b * xi) ** 2),))(ar, {b: ar.number(slope)})
    square = mp.mpf(slope) ** 2
    assert abs(mp.mpf(to_mpmath(found)) - 0.25 - mp.asin(square / (1 + square)) / (2 * mp.pi)) < 1e-36


@pytest.mark.parametrize(
    ("h", "y"), [(0.3, 30), (2, -12), (12, 12.5), (16, 0.01), (20, 12), (40, 40), (9, 1)]
)
def test_a_wedge_holds_its_integral_to_many_bits(mp, h, y):
    with balls(178):
        (found,) = wedges(*(Abscissa(np.array([arb(v)])) for v in (h, y)))
    mp.dps = 45
    h, y = mp.mpf(h), mp.mpf(y)
    peak = max(y, 0)
    cuts = [y, *(peak + k / (1 + peak) for k in (0.1, 0.3, 1, 3, 10, 30, 100, 200))]
    cuts = sorted({*cuts, *range(int(y) + 1, 1)})
    exact = mp.quad(lambda t: mp.exp((peak**2 - t * t) / 2) * h / (h * h + t * t), cuts)
    exact *= mp.exp(-(h * h + peak**2) / 2) / (2 * mp.pi)
    assert found.rel_accuracy_bits() > 95
    assert abs(mp.mpf(found.mid()) - exact) <= mp.mpf(found.rad().mid()) + exact * 1e-40


def test_erfc_of_a_large_array_is_right_to_the_last_bits(mp):
    x = np.random.default_rng(0).uniform(-7, 26.5, 500)
    with float64() as ar:
        found, ends = ar.erfc(x), ar.erfc(np.repeat([-np.inf, np.inf, np.nan], 100))[::100]
    assert found == pytest.approx([float(mp.erfc(v)) for v in x], rel=1e-15, abs=0)
    assert np.array_equal(ends, [2, 0, np.nan], equal_nan=True)
