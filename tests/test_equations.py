"""The generated equations against those of the theory, written out here by hand."""

from dataclasses import replace

import pytest
import sympy as sp
from drn_symbolic.replica.potentials import POTENTIALS
from drn_symbolic.replica.potentials.bayes import bayes
from drn_symbolic.replica.stationarity import stationarity
from support import assert_close, normal_mean, problem

import drn_symbolic as drn
from drn_symbolic.notation import symbols
from drn_symbolic.notation.functions import A, B, Mean, Phi, phi, plain
from drn_symbolic.notation.symbols import D, K, T, V, V_hat, alpha, m, m_hat, q, q_hat, rho, s, u, w, xi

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


@pytest.mark.parametrize("learner", THEORY, ids="-".join)
def test_generated_equations_are_those_of_the_theory(learner):
    generated = dict(stationarity(POTENTIALS[learner]).equations)
    assert generated.keys() == THEORY[learner].keys()
    for name, side in generated.items():
        assert sp.simplify(side - THEORY[learner][name]) == 0, name


def test_generated_logistic_equations_are_those_of_the_theory():
    fixed = stationarity(POTENTIALS["logistic", "classification"])
    f, t = 1 / (1 + sp.exp(u)), m * xi / sp.sqrt(w)
    integrands = {
        V_hat: 2 * alpha * Phi(t) * f * (1 - f) / (1 + V * f * (1 - f)),
        m_hat: 2 * alpha * phi(t) * f / sp.sqrt(w / q),
        q_hat: 2 * alpha * Phi(t) * f**2,
    }
    at = dict(zip((u, xi, m, w, q, V, alpha), (sp.Rational(n, 7) for n in range(2, 9)), strict=True))
    for name, side in fixed.equations:
        if name in OVERLAPS:
            assert sp.simplify(side - OVERLAPS[name]) == 0
        else:
            assert_close(
                plain(side.replace(Mean, lambda e: e)).subs(at), plain(integrands[name]).subs(at), 50
            )
    assert_close(plain(fixed.xi_of_u).subs(at), ((u - V * f) / sp.sqrt(q)).subs(at), 50)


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
    stronger = bayes(-3 * sp.log(V) / 2, error=V)
    monkeypatch.setitem(POTENTIALS, ("bayes", "regression"), stronger)
    after = problem()
    assert sp.cancel(after.equations().equations["q_hat"] / before.equations().equations["q_hat"]) == 3
    assert after.equations().latex() != before.equations().latex()
    assert_close(after.solve(1).error, before.solve(3).error)


def test_a_new_loss_needs_only_its_potential(monkeypatch, cli):
    """ln(1 + e⁻²ᵘ) at 4λ is the logistic loss at λ, with half the weights."""
    logistic = POTENTIALS["logistic", "classification"]
    steep = replace(logistic, loss=logistic.loss.subs(symbols.u, 2 * symbols.u))
    monkeypatch.setitem(POTENTIALS, ("steep", "classification"), steep)
    ours = problem(task="classification", method="steep", lam="0.4")
    assert_close(ours.solve(2).error, "0.2801239918509000058262121873388937")
    assert "hat" in ours.equations().latex()
    assert drn.check([{"alpha": 2, "error": 0.280123992}], ours).passed


@pytest.mark.parametrize(("method", "task"), POTENTIALS)
def test_solutions_satisfy_the_printed_equations(method, task):
    learner = {} if method == "bayes" else {"lam": "0.3", "student": "erf", "widths": 3}
    ours = problem(method=method, task=task, spectrum="mp(1/2)", **learner)
    order, equations = ours.solve(2).order_parameters, ours.equations()
    assert max(map(abs, equations.residuals(alpha=2, **order).values())) < 1e-28
    off = equations.residuals(alpha=2, **order | {"q_hat": 2 * float(order["q_hat"])})
    assert {name for name, value in off.items() if abs(value) > 1e-20} == {"q", "q_hat"}


@pytest.mark.parametrize(("method", "task"), POTENTIALS)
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
