"""The generated equations against those of the theory, written out here by hand."""

import pytest
import sympy as sp
from support import METHODS, assert_close, normal_mean, problem

from drn_symbolic.engine.traits import Traits
from drn_symbolic.symbolic.functions import A, B, Phi, phi, plain
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.parsing.parameters import Parameters
from drn_symbolic.symbolic.symbols import D, K, T, V, V_hat, alpha, m, m_hat, q, q_hat, rho, s, u, w, xi
from drn_symbolic.theories import bayes
from drn_symbolic.theories.catalogue import theory_of

OVERLAPS = {
    V: A(0, s) / V_hat,
    m: rho * m_hat * B(0, s) / V_hat,
    q: (rho * m_hat**2 * (B(0, s) + s * B(1, s)) + q_hat * (A(0, s) + s * A(1, s))) / V_hat**2,
}
G = sp.sqrt(2 / (sp.pi * T))
SLOPE = sp.sqrt(K * q / V)
THEORY = {
    ("bayes", "regression"): {q: D * B(0, s), q_hat: alpha * K / V},
    ("bayes", "classification"): {
        q: D * B(0, s),
        q_hat: alpha * K / V * 2 * Mean(phi(SLOPE * xi) ** 2 / Phi(SLOPE * xi)),
    },
    ("ridge", "regression"): OVERLAPS
    | {V_hat: alpha / (1 + V), m_hat: alpha / (1 + V), q_hat: alpha * (T + q - 2 * m) / (1 + V) ** 2},
    ("ridge", "classification"): OVERLAPS
    | {V_hat: alpha / (1 + V), m_hat: alpha * G / (1 + V), q_hat: alpha * (1 + q - 2 * G * m) / (1 + V) ** 2},
}


def generated(method, task):
    theory = theory_of({"task": task, "method": method})
    system = theory.general(theory.read_method(Parameters())).system(Traits())
    return {left: right for left, right, _ in system.equations}


@pytest.mark.parametrize("learner", THEORY, ids="-".join)
def test_generated_equations_are_those_of_the_theory(learner):
    equations = generated(*learner)
    assert equations.keys() == THEORY[learner].keys()
    for name, side in equations.items():
        assert sp.simplify(side - THEORY[learner][name]) == 0, name


def test_generated_logistic_equations_are_those_of_the_theory():
    f, t = 1 / (1 + sp.exp(u)), m * xi / sp.sqrt(w)
    integrands = {
        V_hat: 2 * alpha * Phi(t) * f * (1 - f) / (1 + V * f * (1 - f)),
        m_hat: 2 * alpha * phi(t) * f / sp.sqrt(w / q),
        q_hat: 2 * alpha * Phi(t) * f**2,
    }
    at = dict(zip((u, xi, m, w, q, V, alpha), (sp.Rational(n, 7) for n in range(2, 9)), strict=True))
    for name, side in generated("logistic", "classification").items():
        if name in OVERLAPS:
            assert sp.simplify(side - OVERLAPS[name]) == 0
        else:
            integrand = side.replace(Mean, lambda e, *_: e)
            assert_close(plain(integrand).subs(at), plain(integrands[name]).subs(at), 50)
            (chart,) = {mean.chart for mean in side.atoms(Mean)}
            assert_close(plain(chart).subs(at), ((u - V * f) / sp.sqrt(q)).subs(at), 50)


def test_the_symmetric_form_of_j(mp):
    solution = problem(task="classification").solve(2)
    signal, total = mp.mpf(solution.rho), mp.mpf(solution.rho) + solution.eps_r
    overlap = signal * solution.order_parameters["q"]
    a = mp.sqrt(overlap / (total - overlap))
    j = normal_mean(mp, lambda z: mp.npdf(a * z) ** 2 / (mp.ncdf(a * z) * mp.ncdf(-a * z)))
    assert_close(solution.order_parameters["q_hat"], 2 * signal * j / (total - overlap))


def test_a_changed_potential_changes_the_print_and_the_numbers(monkeypatch):
    """A channel three times as strong is the same as three times the samples."""
    before = problem()
    monkeypatch.setattr(bayes, "REGRESSION", bayes.Bayes(-3 * sp.log(V) / 2, error=V, prior_error=T))
    after = problem()
    assert sp.cancel(after.equations().equations["q_hat"] / before.equations().equations["q_hat"]) == 3
    assert after.equations().latex() != before.equations().latex()
    assert_close(after.solve(1).error, before.solve(3).error)


@pytest.mark.parametrize(("method", "task"), METHODS)
def test_residuals_vanish_at_the_solution_and_name_what_is_off(method, task):
    learner = {} if method == "bayes" else {"lam": "0.3", "student": "erf", "widths": 3}
    ours = problem(method=method, task=task, spectrum="mp(1/2)", **learner)
    order, equations = ours.solve(2).order_parameters, ours.equations()
    assert max(map(abs, equations.residuals(alpha=2, **order).values())) < 1e-28
    off = equations.residuals(alpha=2, **order | {"q_hat": 2 * float(order["q_hat"])})
    assert {name for name, value in off.items() if abs(value) > 1e-20} == {"q", "q_hat"}


@pytest.mark.parametrize(("method", "task"), METHODS)
def test_json_formulas_read_back(cli, method, task):
    flags = ("-a", "erf(beta*x)", "--noise", "Delta", "--method", method, "--task", task)
    result = cli("equations", *flags, "--format", "json").json
    formulas = [d["formula"] for d in result["definitions"]] + [e["rhs"] for e in result["equations"]]
    parsed = sp.Tuple(*map(sp.sympify, [*formulas, result["potential"], result["error"]]))
    assert {"beta", "Delta", "alpha"} <= {symbol.name for symbol in parsed.free_symbols}
    assert not parsed.has(sp.Float)


def test_isotropic_regression_prints_its_root(cli):
    result = cli("equations", "--layers", 0, "--noise", "1/4", "--format", "json").json
    root = sp.sympify(result["error_closed_form"])
    assert_close(root.subs("alpha", 2), "0.4253905296791060858110272093277267")
