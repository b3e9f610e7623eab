"""round, floor, ceil, % and // as activations, against Poisson's formula and sums over the steps."""

import pytest
import sympy as sp
from support import assert_close, kappas

import drn_symbolic as drn
from drn_symbolic.numerics.scope import Scope
from drn_symbolic.symbolic.functions import Round
from drn_symbolic.symbolic.integrals import Correlation
from drn_symbolic.symbolic.symbols import x


def by_steps(mp, level, edges):
    """κ₀, κ₁ and κ_* at r = 1 of a function that is level(i) between edges i and i + 1."""
    steps = [(level(i), edges[i], edges[i + 1]) for i in range(len(edges) - 1)]
    first, power = (mp.fsum(v**n * (mp.ncdf(b) - mp.ncdf(a)) for v, a, b in steps) for n in (1, 2))
    slope = mp.fsum(v * (mp.npdf(a) - mp.npdf(b)) for v, a, b in steps)
    return [mp.chop(first, 1e-45), slope, mp.sqrt(power - first**2 - slope**2)]


@pytest.mark.parametrize(
    ("text", "level", "shift"),
    [
        ("floor(x)", lambda k: k, 0),
        ("x // 1", lambda k: k, 0),
        ("ceil(x)", lambda k: k + 1, 0),
        ("np.round(x)", lambda k: k, -0.5),
        ("floor(x + 1/2)", lambda k: k, -0.5),
        ("clip(round(x), -11, 11)", lambda k: max(-11, min(k, 11)), -0.5),
        ("np.round(np.clip(x, -1.5, 2.5))", lambda k: max(-2, min(k, 2)), -0.5),
        ("floor(x) % 3", lambda k: k % 3, 0),
        ("floor(x) % 2 - 1/2", lambda k: k % 2 - 0.5, 0),
        ("sign(x % 2 - 1)", lambda k: 2 * (k % 2) - 1, 0),
        ("floor(x)*(floor(x)/7 >= 2/7)", lambda k: k * (k >= 2), 0),
        ("floor(log2(abs(floor(x)) + 1))", lambda k: (abs(k) + 1).bit_length() - 1, 0),
        ("np.heaviside(floor(x) % 3, 1/4)", lambda k: 1 if k % 3 else 0.25, 0),
    ],
)
def test_a_staircase_is_the_sum_of_its_steps(mp, text, level, shift):
    expected = by_steps(mp, lambda i: level(i - 20), [mp.mpf(k) + shift for k in range(-20, 21)])
    for ours, theirs in zip(kappas(text), expected, strict=True):
        assert_close(ours, theirs)


def test_an_eight_bit_quantiser_of_a_curve(mp):
    edges = [-mp.inf, *(mp.atanh((k + mp.mpf(0.5)) / 127) for k in range(-127, 127)), mp.inf]
    for ours, theirs in zip(
        kappas("round(127*tanh(x))"), by_steps(mp, lambda i: i - 127, edges), strict=True
    ):
        assert_close(ours, theirs)


@pytest.mark.parametrize("variance", [1, 4])
def test_the_sawtooth_follows_poissons_formula(mp, variance):
    first, slope, _ = kappas("x % 1", variance)
    assert first == 0.5
    assert_close(slope, -2 * mp.fsum(mp.exp(-2 * (mp.pi * n) ** 2 * variance) for n in range(1, 9)))


def test_steps_far_out_are_reached(mp):
    assert_close(kappas("relu(floor(x) - 20)")[0], mp.fsum(mp.ncdf(-k) for k in range(21, 30)))
    assert_close(kappas("round(x/100)")[1], 2 * mp.npdf(50))


def test_a_staircase_times_a_curve(mp):
    steps = (k * mp.quad(lambda z: mp.tanh(z) * mp.npdf(z), [k, k + 1]) for k in range(-11, 11))
    assert_close(kappas("floor(x)*tanh(x)", digits=20)[0], mp.fsum(steps), 19)


@pytest.mark.parametrize("covariance", ["1/4", "99/100"])
def test_the_sawtooths_correlation_follows_its_fourier_series(mp, covariance):
    def series(c):  # x % 1 = 1/2 − Σ sin(2πnx)/(πn)
        def wave(n, m):
            return mp.exp(-2 * mp.pi**2 * (n * n + m * m)) * mp.sinh(4 * mp.pi**2 * n * m * c) / (n * m)

        pairs = [(n, m) for n in range(1, 16) for m in range(max(1, n - 2), n + 3)]
        return 0.25 + mp.fsum(wave(*pair) for pair in pairs) / mp.pi**2

    c = sp.Rational(covariance)
    values = Scope().values([Correlation(x - sp.floor(x), sp.S.One, c, sp.Integer(n)) for n in (0, 1)], 70)
    for n, real in enumerate(values):
        assert_close(real.value, mp.diff(series, mp.mpf(c.p) / c.q, n), 20)


def test_a_staircase_in_a_network(cli, mp):
    # floor′ is a comb of deltas, so χ sums the joint density over the lattice.
    first, slope, rest = by_steps(mp, lambda i: i - 20, range(-20, 21))
    r, c = first**2 + slope**2 + rest**2, first**2
    lattice = [(j, k) for j in range(-16, 17) for k in range(-16, 17)]
    chi = mp.fsum(
        mp.npdf(j, 0, mp.sqrt(r)) * mp.npdf(k, c / r * j, mp.sqrt(r - c * c / r)) for j, k in lattice
    )
    solved = cli("solve", "-a", "floor(x)", "--layers", 2, "--alpha", 2, "--format", "json").json
    assert_close(solved["rho"], slope**2 * chi)


def test_halves_go_to_the_even_neighbour():
    halves = [sp.Rational(n, 2) for n in range(-7, 8)]
    assert [Round(half) for half in halves] == [round(float(half)) for half in halves]


@pytest.mark.parametrize("text", ["round(x, 6)", "floor(1/x)*x"])
def test_too_many_steps_are_a_failure_with_its_cause(text):
    with pytest.raises(drn.PrecisionError, match="steps"):
        kappas(text)


@pytest.mark.parametrize(
    ("text", "says"), [("1/(floor(x) - 20)", "pole"), ("sqrt(20 - floor(x))", "not real")]
)
def test_a_step_with_no_value_is_refused(text, says):
    with pytest.raises(drn.InputError, match=says):
        kappas(text)
