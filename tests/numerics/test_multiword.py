"""Balls that are sums of floats, against Arb's own."""

import numpy as np
import pytest
import sympy as sp
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from drn_symbolic.numerics import nodes
from drn_symbolic.numerics.arithmetic import precision
from drn_symbolic.numerics.multiword.balls import WORD, Multiword
from drn_symbolic.numerics.multiword.functions import OF_MULTIWORDS
from drn_symbolic.numerics.namespaces import balls, to_mpmath
from drn_symbolic.numerics.normal import means
from drn_symbolic.symbolic.functions import Phi
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.symbols import m, q, xi

EXACT = {
    "Phi": lambda v: (-v / arb(2).sqrt()).erfc() / 2,
    "Sigmoid": lambda v: 1 / (1 + (-v).exp()),
}
COUNTS = [2, 3, 4]


def exactly(name, value):
    return EXACT[name](value) if name in EXACT else getattr(value, name)()


@pytest.fixture(autouse=True)
def many_bits():
    with balls(500), np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("name", OF_MULTIWORDS)
def test_a_finite_ball_holds_the_value_of_its_function(name, count):
    sizes = np.geomspace(1e-30, 1e30, 61), np.linspace(0, 40, 97), [690, 709, 711, 750, 1e300]
    places = np.array(
        [arb(sign * size) * arb(2).sqrt() / 1.5 for size in np.concatenate(sizes) for sign in (1, -1)]
    )
    found = OF_MULTIWORDS[name](Multiword.of(places, count)).as_balls()
    pairs = [(ball, exactly(name, at)) for ball, at in zip(found, places, strict=True) if ball.is_finite()]
    assert len(pairs) > 130 and all(ball.overlaps(exact) for ball, exact in pairs)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(
    ("name", "low"), [("exp", -60), ("Phi", -22), ("Sigmoid", -60), ("sqrt", 0.01), ("log", 2)]
)
def test_a_function_keeps_nearly_all_its_bits_far_into_its_tail(name, low, count):
    places = np.array([arb(at) / 3 for at in np.linspace(3 * low, 90, 200)])
    found = OF_MULTIWORDS[name](Multiword.of(places, count)).as_balls()
    assert min(ball.rel_accuracy_bits() for ball in found) > WORD * count - 14


@settings(max_examples=60)
@given(st.sampled_from(COUNTS), st.integers(0, 220), st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=3))
def test_arithmetic_accounts_for_what_cancels(count, lost, values):
    a, b, c = (arb(v) + arb.pi() for v in values)
    formulas = lambda x, y, z: [(x - y) * (y - x) * z, (x * x - y * y) / z, z / (x - y), (x - y) ** 3 + 1]  # noqa: E731
    inputs = a, a + b * arb((1, -lost)), c
    found = formulas(*(Multiword.of(np.array([v]), count) for v in inputs))
    for ours, exact in zip(found, formulas(*inputs), strict=True):
        assert not (ball := ours.sum()).is_finite() or ball.overlaps(exact)


def watched_means(formula, values, mp, monkeypatch):
    """A mean at many points, and for each try on balls whether its nodes were packed."""
    kinds, on_balls = [], nodes.on_balls

    def watched(ar, *spare, is_packed=False):
        kinds.append(is_packed)
        return on_balls(ar, *spare, is_packed=is_packed)

    monkeypatch.setattr(nodes, "on_balls", watched)
    with precision(140, "down") as ar:
        (found,) = means((formula,))(ar, {symbol: ar.array(column) for symbol, column in values.items()})
    return [mp.mpf(to_mpmath(value)) for value in found], kinds


def test_many_means_between_two_ends_against_their_closed_form(mp, monkeypatch):
    """atan has no series of its own, and passes through Arb."""
    ends, formula = np.linspace(0.25, 3, 24), Mean(sp.exp(xi**2 / 2) * (sp.atan(xi) + sp.tanh(q * xi)), 0, m)
    found, kinds = watched_means(formula, {m: ends, q: 1 / ends}, mp, monkeypatch)
    assert kinds == [True]
    for value, end, k in zip(found, map(mp.mpf, ends), map(mp.mpf, 1 / ends), strict=True):
        exact = end * mp.atan(end) - mp.log(1 + end**2) / 2 + mp.log(mp.cosh(k * end)) / k
        assert abs(value * mp.sqrt(2 * mp.pi) / exact - 1) < 1e-38


def test_a_row_that_passes_the_range_of_floats_goes_on_to_arb(mp, monkeypatch):
    """E e^ξ Φ(m + ξ) = √e Φ((m + 1)/√2), which is near 1e-700 in the first row."""
    shifts = np.array([-80.0, *np.linspace(-3, 3, 30)])
    found, kinds = watched_means(
        Mean(sp.exp(xi * q) * Phi(m + xi)), {m: shifts, q: 0 * shifts + 1}, mp, monkeypatch
    )
    assert kinds[:2] == [True, False]
    for value, shift in zip(found, shifts, strict=True):
        assert abs(value / mp.exp(0.5) / mp.ncdf((mp.mpf(shift) + 1) / mp.sqrt(2)) - 1) < 1e-36
