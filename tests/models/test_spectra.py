"""Measures: moments by series algebra, transforms by their equations, and real random matrices."""

import json

import matplotlib.figure
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.stats import ortho_group
from support import assert_close, problem

import drn_symbolic as drn

KINDS = [
    "identity", "atoms(0: 1/5, 1: 1/5, 4: 3/5)", "uniform(1/2, 3)", "mp(1/3)", "mp(2)", "toeplitz(0.9)",
    "density(x*(2 - x), 0, 2)", "density(exp(-x), 0, inf)", "density(1/cosh(x), 0, 3)", "3*mp(1/2) + 0.1",
    "freeadd(uniform(0, 2), mp(2))", "freemul(toeplitz(1/2), atoms(1, 4))", "freemul(atoms(0, 1), mp(3))",
    "features(mp(1/2), relu, 3)", "features(atoms(1, 4), tanh, 1/2)", "features(identity, abs, 2)",
    "freemul(freeadd(mp(2), 2*atoms(0, 1)), features(toeplitz(1/3), erf, 2) + 1)",
]  # fmt: skip


def moment_values(measure, count, digits):
    return json.loads(measure.summary(count, digits=digits).json())["moment_values"]


@pytest.mark.parametrize("spec", KINDS)
def test_the_expansion_of_a_gives_the_moments(mp, spec):
    """A = m₁/s − m₂/s² + …: at s = 10¹⁵ each moment shows in its own fifteen digits."""
    mp.dps, s, measure = 120, 10**15, drn.Spectrum(spec)
    rest = mp.mpf(measure.transforms(s, 90)["A"])
    for n, moment in enumerate(moment_values(measure, 5, 90), 1):
        term = (-1) ** (n - 1) * mp.mpf(moment) / s**n
        assert_close(rest, term, 12)
        rest -= term


@pytest.mark.parametrize("spec", KINDS)
def test_b_and_the_derivatives_follow_from_a(mp, spec):
    measure, h = drn.Spectrum(spec), mp.mpf(10) ** -15
    left, here, right = (measure.transforms(f"0.7 + {k}e-15", 45) for k in (-1, 0, 1))
    assert_close(here["B"], mp.mpf(moment_values(measure, 1, 45)[0]) - mp.mpf("0.7") * here["A"], 40)
    for name in "AB":
        assert_close(here[f"{name}_prime"], (mp.mpf(right[name]) - left[name]) / (2 * h), 27)


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("density(exp(-x), 0, inf)", "0.4731253859792890036573968135838345"),
        ("freeadd(uniform(0, 2), mp(2))", "0.6577233923046991385160333792672979"),
        ("freemul(toeplitz(1/2), atoms(1, 4))", "0.6460927280980160416028912474128143"),
        ("features(mp(1/2), relu, 3)", "0.2321016347958088558532150670985495"),
    ],
)
def test_a_against_independent_values(spec, value):
    assert_close(drn.Spectrum(spec).transforms("0.7")["A"], value)


def test_the_atom_at_zero_of_mp():
    assert_close(drn.Spectrum("mp(2)").transforms("1e-40")["A"], "0.5")


def test_products_of_mp_have_the_fuss_catalan_moments(mp):
    spec = "mp(1)"
    for _ in range(6):
        spec = f"freemul({spec}, mp(1))"
    measure = drn.Spectrum(spec)
    assert measure.moments(30) == [sp.binomial(8 * n, n) / (7 * n + 1) for n in range(1, 31)]
    a = mp.mpf(measure.transforms(2, 50)["A"])
    assert_close((1 - a) ** 8, 2 * a, 48)


def test_symbolic_moments_are_polynomials():
    _, second, third = drn.Spectrum("freemul(mp(a), mp(b))").moments(3)
    a, b = sorted(second.free_symbols, key=str)
    assert (second, third) == (1 + a + b, 1 + 3 * a + 3 * b + a**2 + 3 * a * b + b**2)


def test_infinite_moments(cli):
    heavy = cli("spectrum", "density(1/(1 + x)**4, 0, inf)", "--format", "json").json
    assert heavy["moments"][2:] == ["inf", "inf"]
    assert cli("spectrum", "density(1/(1 + x)**2, 0, inf)").status == 2


D = 600


def wishart(rng, c):
    data = rng.standard_normal((D, round(D / c)))
    return data @ data.T / data.shape[1]


def rotated(rng):
    basis = ortho_group.rvs(D, random_state=rng)
    return basis * np.tile([1, 4], D // 2) @ basis.T


def relu_features(rng):
    """The arc-cosine kernel gives the exact covariance of a layer, given its weights."""
    weights = rng.standard_normal((2 * D, D))
    inner = weights @ wishart(rng, 1 / 2) @ weights.T / D
    sizes = np.sqrt(np.outer(inner.diagonal(), inner.diagonal()))
    angle = np.arccos(np.clip(inner / sizes, -1, 1))
    return sizes * (np.sin(angle) + (np.pi - angle) * np.cos(angle) - 1) / (2 * np.pi)


MATRICES = {
    "mp(2)": lambda rng: wishart(rng, 2),
    "toeplitz(0.7)": lambda rng: toeplitz(0.7 ** np.arange(D)),
    "freeadd(atoms(1, 4), mp(2))": lambda rng: rotated(rng) + wishart(rng, 2),
    "freemul(atoms(1, 4), toeplitz(0.7))": lambda rng: rotated(rng) @ toeplitz(0.7 ** np.arange(D)),
    "features(mp(1/2), relu, 2)": relu_features,
}


@pytest.mark.parametrize("spec", MATRICES)
def test_against_random_matrices(spec):
    eigenvalues, measure = (
        np.linalg.eigvals(MATRICES[spec](np.random.default_rng(1))).real,
        drn.Spectrum(spec),
    )
    assert float(measure.transforms(0.7)["A"]) == pytest.approx(
        np.mean(eigenvalues / (eigenvalues + 0.7)), rel=0.01
    )
    assert list(map(float, measure.moments(3))) == pytest.approx(
        [np.mean(eigenvalues**n) for n in (1, 2, 3)], rel=0.03
    )


def test_the_plot_is_the_marchenko_pastur_density():
    ax = drn.Spectrum("freemul(identity, mp(2))").plot(matplotlib.figure.Figure().subplots())
    z, density = max((line.get_xydata() for line in ax.lines), key=len).T
    inside = (z > 0.4) & (z < 5.5)
    exact = np.sqrt(np.clip(6 * z - z * z - 1, 0, None))[inside] / (4 * np.pi * z[inside])
    assert inside.sum() > 50 and density[inside] == pytest.approx(exact, abs=2e-3)


atoms = st.lists(
    st.tuples(st.integers(1, 40), st.integers(1, 5)), min_size=4, max_size=6, unique_by=lambda p: p[0]
)


@settings(max_examples=10)
@given(atoms, st.sampled_from(["regression", "classification"]))
def test_moment_bounds_contain_the_error_and_tighten(pairs, task):
    total = sum(weight for _, weight in pairs)
    spec = f"atoms({', '.join(f'{z}/8: {weight}/{total}' for z, weight in pairs)})"
    model, moments = {"layers": 0, "noise": "0.3", "task": task}, drn.Spectrum(spec).moments(6)
    true = problem(spectrum=spec, **model).solve(2).error
    low, high = 0, 1000
    for k in range(1, 7):
        bounds = problem(spectrum=f"moments({', '.join(map(str, moments[:k]))})", **model).solve(2)
        assert low <= bounds.error_low < true < bounds.error_high <= high
        assert (low, high) != (bounds.error_low, bounds.error_high) and bounds.error is None
        low, high = bounds.error_low, bounds.error_high


def test_moments_that_determine_the_measure_give_the_error():
    assert_close(problem(spectrum="moments(1, 1)").solve(2).error, problem().solve(2).error)


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("moments(1, 1/2)", "m2"),
        ("moments(1, 1, 2)", "m3"),
        ("mp(-1)", "positive"),
        ("uniform(-1, 1)", "0 or more"),
        ("toeplitz(1)", "toeplitz"),
        ("atoms(0)", "has the mean 0"),
        ("atoms(-1, 2)", "0 or more"),
        ("atoms(1: 1/2, 2)", "every atom or to none"),
        ("atoms(1: 1/2, 2: 1/3)", "add up to 5/6"),
        ("freeadd(moments(1, 2), identity)", "do not determine"),
        ("2*moments(1, 2)", "do not determine"),
        ("pm(2)", "mp"),
        ("density(x - 1, 0, 3)", "negative"),
    ],
)
def test_impossible_measures_are_refused(spec, says):
    with pytest.raises(drn.InputError, match=says):
        drn.Spectrum(spec).summary()


def test_too_many_atoms_are_refused_with_the_limit():
    with pytest.raises(drn.InputError, match="limit is 500"):
        drn.Spectrum(f"atoms({','.join(['1'] * 501)})")


def test_sixty_cumulants_of_long_fractions():
    """Two equal atoms at c ± h have k₂ₙ = (−1)ⁿ⁻¹ Catalan(n − 1) h²ⁿ, and no odd cumulant but c."""
    half = (3 - sp.Rational(1, 7) - sp.Rational(1, 10**90)) / 2
    found = drn.Spectrum("atoms(1e-90 + 1/7, 3)").free_cumulants(60)
    assert found[1::2] == [(-1) ** n * sp.catalan(n) * half ** (2 * n + 2) for n in range(30)]
    assert not any(found[2::2])


def test_formulas_that_outgrow_all_use_end_with_the_cause(cli, monkeypatch):
    monkeypatch.setattr("drn_symbolic.models.spectra.series._MAX_PRODUCTS", 1000)
    run = cli("spectrum", "atoms(a, b, c)", "--moments", 12)
    assert run.status == 3 and "fewer --moments" in run.err


def test_many_moments_bound_the_transform_closely(cli, mp):
    """The uniform measure on [0, 1] has mₙ = 1/(n + 1) and A(1) = 1 − log 2."""
    moments = ", ".join(f"1/{n + 1}" for n in range(1, 13))
    result = cli("spectrum", f"moments({moments})", "--at", 1, "--format", "json").json
    low, high = (mp.mpf(result[key]) for key in ("A_low", "A_high"))
    assert low < 1 - mp.log(2) < high < low + 1e-8


@pytest.mark.parametrize(
    "spec",
    [
        "2*uniform(1, 3) + 1",
        "freeadd(mp(2), toeplitz(1/3))",
        "freemul(atoms(0, 1, 4), density(x, 0, 2))",
        "features(mp(1/2), relu, 3)",
    ],
)
def test_the_mutual_information_of_every_measure_obeys_i_mmse(mp, spec):
    """dI/dα = ½ ln(error/Δ), which tests Λ against A."""
    ours = drn.Problem(drn.Network(layers=0, noise=1, spectrum=spec))
    below, at, above = ours.sweep(["1.999999", 2, "2.000001"], 20)
    assert_close(
        (mp.mpf(above.mutual_information) - below.mutual_information) * 500_000, mp.log(at.error) / 2, 11
    )
    assert ours.solve("1e-9", 12).mutual_information < 1e-8
