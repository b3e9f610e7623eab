"""Quadrature on Arb's balls, and its way back to MPFR."""

import flint
import numpy as np
import pytest
import sympy as sp
from flint import arb
from support import assert_close, kappas, normal_mean, problem

from drn_symbolic.numerics.arithmetic import float64, precision
from drn_symbolic.numerics.namespaces import balls, to_mpmath
from drn_symbolic.numerics.normal import means
from drn_symbolic.numerics.tails import MANY, normal_cdf
from drn_symbolic.symbolic.functions import Phi
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.symbols import q, xi


@pytest.mark.parametrize("count", [60, MANY + 1])
@pytest.mark.parametrize("bits", [64, 150, 400])
def test_the_normal_distribution_function_in_both_tails(mp, bits, count):
    mp.prec = bits + 40
    with balls(bits):
        places = [arb(at) / 3 for at in np.linspace(-9, 4, count) * bits**0.5] + [arb(-7), arb(7), arb(0)]
        found = normal_cdf(np.array(places))
        for at, ball in [*zip(places, found, strict=True)][:: -(count // 60)]:
            exact = mp.ncdf(mp.mpf(at.mid()))
            assert abs(mp.mpf(ball.mid()) / exact - 1) < mp.mpf(2) ** (16 - bits)


def test_two_roundings_lie_on_both_sides_of_a_mean(mp):
    """E Φ(√q ξ)² is the arcsine law. The caller's precision in Arb is left alone."""
    law, before, found = means((Mean(Phi(sp.sqrt(q) * xi) ** 2),)), flint.ctx.prec, []
    for rounding in ("down", "up"):
        with precision(150, rounding) as ar:
            found.append(mp.mpf(to_mpmath(law(ar, {q: ar.number(4)})[0])))
    assert found[0] < mp.mpf(1) / 4 + mp.asin(mp.mpf(4) / 5) / (2 * mp.pi) < found[1] < found[0] + 1e-43
    assert flint.ctx.prec == before


def test_rows_of_very_different_widths_are_summed_together():
    law, variances = means((Mean(Phi(sp.sqrt(q) * xi) ** 2),)), np.geomspace(1e-20, 1e20, 9)
    expected = 1 / 4 + np.arctan(variances / np.sqrt(1 + 2 * variances)) / (2 * np.pi)
    with float64() as ar:
        assert law(ar, {q: variances})[0] == pytest.approx(expected, rel=1e-14, abs=0)
    with precision(100) as ar:
        assert law(ar, {q: ar.array(variances)})[0].astype(float) == pytest.approx(expected, rel=1e-15, abs=0)


def test_a_piece_of_enormous_length(mp):
    """Nearly every label is the sign of the offset, and the other one turns up at ξ = −1e4346."""
    ours = problem(layers=0, readout_variance="1e-4", task="classification", offset=2)
    assert_close(ours.solve("0.3").error, mp.ncdf(-200))


def test_an_integrand_that_cancels_keeps_its_digits(mp):
    """At this variance its terms agree in 60 digits, which leaves nothing of a ball."""
    mp.dps = 120
    expected = normal_mean(mp, lambda z: mp.cosh(z) * mp.sech(2 * z) - 1, mp.mpf("1e-60"))
    assert_close(kappas("cosh(x)/cosh(2*x) - 1", "1e-60", 20)[0], expected, 20)


def test_coarse_sums_that_agree_by_chance_do_not_end_the_denoising_integral():
    """At this α two float64 sums agree to 33 bits, and the finer of them is wrong in its 11th digit."""
    ours = problem(activation="square", degree=2, target_widths="0.5", readout="gaussian", noise="0.01")
    assert ours.curve([0.7575]).error[0] == pytest.approx(
        float(ours.solve("0.7575", 14).error), rel=1e-12, abs=0
    )
