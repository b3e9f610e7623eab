"""The root finder: it reports true roots only, misses none that it can see, and never overclaims."""

from fractions import Fraction

import pytest
import sympy as sp
from flint import arb
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import assert_close, normal_mean

import drn_symbolic as drn
from drn_symbolic.engine.roots.equations import Findings, SquareSystem
from drn_symbolic.engine.roots.scan import scan
from drn_symbolic.engine.system import Unknown
from drn_symbolic.numerics.domains import on_interval
from drn_symbolic.numerics.intervals import Interval
from drn_symbolic.numerics.namespaces import balls
from drn_symbolic.numerics.steps import is_nested

GARDNER = "alpha*E[log(Phi(sqrt(q)*xi/sqrt(1-q)))] + q/(2*(1-q)) + log(1-q)/2"
CAMEL = "(4 - 2.1*u^2 + u^4/3)*u^2 + u*v + (4*v^2 - 4)*v^2"
u, v, t = sp.symbols("u v t", real=True)
TEN = sp.Integer(10)


@st.composite
def axes(draw, largest=3):
    """An interval, a polynomial on it, and its roots strictly inside, each with its order."""
    scale = TEN ** draw(st.sampled_from([0, 0, -9, 7]))
    centre = sp.Rational(draw(st.integers(-9, 9)), 13) * scale
    gap = TEN ** -draw(st.sampled_from([3, 9, 17, 25])) * scale
    kinds = {
        "apart": {centre: 1, centre / 2 + scale / 7: 1},
        "clustered": {centre + k * gap: 1 for k in range(draw(st.integers(2, largest)))},
        "near an end": {scale - gap: 1, -scale - gap: 1, centre: 1},
        "on an end": {scale: 1, centre: 1},
        "small": {gap: 1, -3 * gap: 1},
        "multiple": {centre: draw(st.integers(2, 4)), -scale * sp.Rational(6, 7): 1},
        "none": {},
    }
    roots = kinds[draw(st.sampled_from(sorted(kinds)))]
    # A factor with no real zero comes as near to one as the clusters do.
    almost = (t - centre - scale / 11) ** 2 + gap**2 if not roots or draw(st.booleans()) else 1
    slope = almost * sp.Mul(*((t - root) ** order for root, order in roots.items()))
    return scale, sp.integrate(sp.expand(slope), t), {r: n for r, n in roots.items() if abs(r) < scale}


def assert_exactly(result, known):
    """`known` maps each root to whether it is multiple."""
    found = sorted(((list(p.unknowns.values()), p.multiple) for p in result.points), key=lambda p: p[0])
    assert len(found) == len(known), result.text()
    for root, is_multiple in known.items():
        exact = [Fraction(r.p, r.q) for r in root]
        (match,) = (
            flag
            for values, flag in found
            if all(abs(Fraction(str(x)) - r) <= abs(r) / 10**38 for x, r in zip(values, exact, strict=True))
        )
        assert match == is_multiple


@settings(max_examples=60)
@given(axes(largest=4))
def test_known_roots_in_one_unknown(axis):
    scale, potential, roots = axis
    result = drn.potential(potential.subs(t, u), {u: (-scale, scale)}, digits=40)
    assert_exactly(result, {(root,): order > 1 for root, order in roots.items()})
    assert result.complete


@settings(max_examples=25)
@given(axes(), axes())
def test_known_roots_in_two_unknowns(first, second):
    (a, f, own), (b, g, others) = first, second
    result = drn.potential(f.subs(t, u) + g.subs(t, v), {u: (-a, a), v: (-b, b)}, digits=40)
    assert_exactly(result, {(r, s): m * n > 1 for r, m in own.items() for s, n in others.items()})
    assert result.complete


@settings(max_examples=12)
@given(axes(largest=2), st.sampled_from([sp.Rational(1, 3), -2]))
def test_known_roots_in_coupled_unknowns(axis, shear):
    """The valley of f(u) + (v − shear·u − u²/scale)² bends, and neither equation has a factor."""
    scale, f, roots = axis
    valley = shear * u + u**2 / scale
    box = {u: (-scale, scale), v: (-4 * scale, 4 * scale)}
    result = drn.potential(sp.expand(f.subs(t, u) + (v - valley) ** 2), box, digits=40)
    assert_exactly(result, {(root, valley.subs(u, root)): order > 1 for root, order in roots.items()})
    assert result.complete


@settings(max_examples=12)
@given(axes(), st.booleans())
def test_known_roots_of_potentials_that_are_no_polynomial(axis, is_coupled):
    """Here bisection has no resultant to start from.

    A root of even order in coupled equations has no factor, formula or change of sign to show it, and so it
    is named as a doubt.
    """
    scale, f, roots = axis
    doubts = {root for root, order in roots.items() if is_coupled and root and order % 2 == 0}
    field, end = scale * sp.sinh(u), sp.asinh(1)
    coupling, box = (sp.cosh(v - u), {u: (-end, end), v: (-3, 3)}) if is_coupled else (0, {u: (-end, end)})
    result = drn.potential(f.subs(t, field) + coupling, box, observable={"t": field}, digits=40)
    found = sorted(Fraction(str(point.observables["t"])) for point in result.points)
    exact = sorted(Fraction(root.p, root.q) for root in roots.keys() - doubts)
    assert len(found) == len(exact), result.text()
    assert not doubts or (not result.complete and "very nearly" in result.notes[1])
    assert all(abs(x - r) <= abs(r) / 10**38 for x, r in zip(found, exact, strict=True))


@settings(max_examples=6)
@given(axes())
def test_the_scan_alone_finds_known_roots(axis):
    """The scan serves where there are means. It tells roots apart down to about 1e-17 of their size."""
    scale, potential, roots = axis
    residual, findings = potential.diff(t) * (2 + sp.sin(t / scale)), Findings()
    scan(SquareSystem((Unknown(t, -scale, scale),), (residual,)), findings)
    found = [Fraction(*map(int, root.point[0].as_integer_ratio())) for root in findings.roots]
    exact = [Fraction(root.p, root.q) for root in roots]
    assert len(found) <= len(exact)
    assert all(any(abs(x - r) <= abs(r) * 1e-6 for r in exact) for x in found)
    if all(abs(r - s) > 1e-12 * abs(r) for r in exact for s in exact if r != s):
        assert len(found) == len(exact)


@pytest.mark.parametrize(
    ("expr", "box", "count", "complete"),
    [
        ("(1/y + exp(-y))^2", "y=1:1000", 0, True),
        ("exp(-q)", "q=0:inf", 0, True),
        ("m^4/4 - m^2/2", "m=-1000:1000", 3, True),
        ("m^4/4 - m^2/2", "m=-inf:inf", 3, True),
        ("sin(q)", "q=pi/2:5*pi/2", 1, True),
        ("m^3 + exp(-1000)*m", "m=-1:1", 0, True),
        ("1/q", "q=-1:1", 0, True),
        ("q/10 + exp(-(q - 100.7)^2) + erf(q + 2.1)", "q=-1000:1000", 2, True),
        ("(1+m)*log(1+m) + (1-m)*log(1-m) - 100*m^2", "m=-1:1", 3, True),
        (CAMEL, "u=-100:100 v=-100:100", 15, True),
        (CAMEL, "u=-inf:inf v=-inf:inf", 15, True),
        (CAMEL + " + sin(u*v)/100", "u=-100:100 v=-100:100", 15, True),
        ("abs(q) + q^2", "q=-1:1", 0, False),
        ("q^2 + step(q)", "q=-1:1", 0, False),
        ("log(abs(q - 1/3))", "q=-1:1", 0, False),
        ("max(q, 0)^2 + q^2", "q=-1:1", 1, False),
        (GARDNER.replace("alpha", "2.5"), "q=0:1", 0, False),
        ("(1 - q)^2/4 + E[log(cosh(sqrt(q)*xi))]", "q=0:1", 0, False),
        ("m^2/2 - E[log(cosh(2*m + xi))]/2", "m=-1e6:1e6", 3, False),
        ("(1 - q)^2 - 3*m^2/2 + E[log(cosh(3*m + 2*sqrt(q)*xi))]", "m=-1:1 q=0:1", 3, False),
        ("(1 - q)^2/4 - 15*m^2 + E[log(cosh(30*m + sqrt(q)*xi))]", "m=-1:1 q=0:1", 2, False),
    ],
)
def test_the_number_of_points(expr, box, count, complete):
    result = drn.potential(expr, box.split())
    assert (len(result.points), result.complete) == (count, complete)
    assert ("may not be complete" in result.notes[0]) != complete
    assert not any(point.multiple for point in result.points)


@pytest.mark.parametrize("beta", [20, 100, 1000])
def test_a_root_may_lie_very_near_an_end(mp, beta):
    """m = tanh(βm) gives 1 − m = 2/(1 + exp(2βm))."""
    result = drn.potential(
        f"m^2/2 - log(cosh({beta}*m))/{beta}", "m=-1:1", observable="gap=1-m", prove=beta < 1000
    )
    gap = mp.findroot(lambda t: t - mp.log(2 / (1 + mp.exp(2 * beta * (1 - mp.exp(t))))), -2 * beta)
    assert result.complete and len(result.points) == 3 and result.points[1].unknowns["m"] < 1
    assert_close(result.points[1].observables["gap"], mp.exp(gap))


def test_roots_that_have_just_split(mp):
    beta = mp.mpf("1.000001")
    points = drn.potential("m^2/2 - log(cosh(1.000001*m))/1.000001", "m=-1:1").points
    m = mp.findroot(lambda m: mp.tanh(beta * m) / m - 1, 0.0017)
    assert_close(points[1].unknowns["m"], m)
    assert_close(points[0].potential, m**2 / 2 - mp.log(mp.cosh(beta * m)) / beta)
    assert points[2].unknowns["m"] == 0


def test_gardner_near_capacity(mp):
    def overlap(alpha):
        (point,) = drn.potential(GARDNER, "q=0:1", param={"alpha": alpha}).points
        return point.unknowns["q"]

    assert_close(overlap("1.95"), "0.986094147631742320175344591878267")
    q = mp.mpf(overlap("1.9999"))
    a, mp.dps = mp.sqrt(q / (1 - q)), 35
    cuts = [k / a for k in (-300, -30, -5, 0, 5, 20)]
    hazard = normal_mean(mp, lambda z: (mp.npdf(a * z) / mp.ncdf(a * z)) ** 2, kinks=cuts)
    assert_close(mp.mpf("1.9999") * hazard, a * a, 22)


def test_a_tiny_overlap():
    """For a weak field q = β²h²/(1 − β²), to the order h²."""
    (point,) = drn.potential("(1-q)^2/16 + E[log(cosh((sqrt(q)*xi + 1e-20)/2))]", "q=0:1").points
    assert_close(point.unknowns["q"], TEN**-40 / 3)


def test_a_staircase_outside_a_mean():
    result = drn.potential("q^2 + q*floor(q + 3)/10", "q=-0.9:0.9")
    assert [str(point.unknowns["q"])[:7] for point in result.points] == ["-0.1000"] and result.complete


@pytest.mark.parametrize(
    ("expr", "box", "first"),
    [
        ("m^2/2 - log(cosh(m))", "m=-1:1", 0),
        ("m + sin(m)", "m=0:4", sp.pi),
        ("(cos(m) - m)^3 + 1", "m=0:1", "0.7390851332151606416553120876738734"),
        ("E[(m - 1)^3*(2 + tanh(m*xi))]", "m=0:2", 1),
        ("m^3 - 3*m*v^2", "m=-1:2 v=-1:1", 0),
        ("(m - log(2))^2/2 - log(cosh(m - log(2))) + 1", "m=0:1", sp.log(2)),
    ],
)
def test_a_multiple_root_is_reported_once_and_marked(cli, expr, box, first):
    flags = [word for interval in box.split() for word in ("--unknown", interval)]
    (point,) = cli("potential", expr, *flags, "--format", "json").json["points"]
    assert point["multiple"] is True
    assert_close(point["unknowns"]["m"], first)


def test_a_root_that_cannot_be_shown_is_named_as_a_doubt():
    """The derivative is 1 − cos(m − ln 2), which touches 0 at a point that has no short formula."""
    result = drn.potential("m - sin(m - log(2))", "m=0:1")
    assert not result.points and not result.complete and "m = 0.693147" in result.notes[1]


def test_a_value_with_no_digits_is_null_and_the_rest_stands():
    result = drn.potential("(u^2 + v - 11)^2 + (u + v^2 - 7)^2", {"u": (-5, 5), "v": (-5, 5)})
    assert [point.potential for point in result.points[:4]] == [None, None, 0, None]
    assert len(result.points) == 9 and "cannot be told from 0" in result.notes[-1]


@pytest.mark.parametrize(
    ("expr", "box", "words"),
    [
        ("max(q, 0)^2", "q=-1:1", "whole line"),
        ("(u - v)^2", "u=-1:1 v=-1:1", "whole line"),
        ("sin(1/q)", "q=0:1", "more than 200"),
        ("q^2/2 - q*E[cos(sqrt(1 - (xi/100)^6))]", "q=-40:40", "not real"),
        ("q^2/2 - q*E[sqrt((xi - 50)^2 - 1)]", "q=-40:40", "not real"),
        ("q^2/2 - q*E[E[sqrt(1000 - eta + sin(xi))]]", "q=-40:40", "not real"),
        ("q^2/2 - q*E[1/(xi - 100)^2]", "q=-40:40", "pole at xi = 100"),
        ("q^2/2 - q*E[exp(xi^4/1e9)]", "q=-40:40", "outgrows"),
        ("q^2/2 - q*E[sqrt(1 + exp(80*xi - 1600))]", "q=-40:40", "second peak"),
    ],
)
def test_refusals(expr, box, words):
    with pytest.raises(drn.DrnError, match=words):
        drn.potential(expr, box.split())


FUNCTIONS = [sp.exp, sp.log, sp.sqrt, sp.tanh, sp.cosh, sp.erfc, sp.sin, sp.Abs, sp.floor, sp.acos, sp.atanh]
FUNCTIONS += [sp.tan, lambda e: 1 / e, lambda e: e**3, lambda e: e**-2, sp.cbrt, lambda e: sp.Max(e, t / 2)]
ENDS = [-float("inf"), -7, -1, -0.25, 0, 0.5, 1, 3, float("inf")]


@settings(max_examples=300)
@given(st.sampled_from(FUNCTIONS), st.sampled_from(FUNCTIONS), st.sets(st.sampled_from(ENDS), min_size=2))
def test_an_interval_holds_every_real_value(outer, inner, ends):
    f = outer(inner(t) - sp.S.Half) * (t - 2)
    assume(not is_nested(f))
    low, high = min(ends), max(ends)
    with balls(64):
        values = on_interval(f, t, {})(Interval(arb(low), arb(high)))
    for at in (sp.Rational(k, 7) for k in (-60, -20, -5, -1, 2, 5, 11, 30) if low <= k / 7 <= high):
        if inner(at).is_real and (value := f.subs(t, at).evalf(30)).is_real:
            assert values.holds(arb(float(value), 1e-14 * abs(float(value))))
