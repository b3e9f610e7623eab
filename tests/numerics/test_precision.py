"""Every printed digit is right: at any precision, in threads and forks, and whatever the caller has set."""

import decimal
import json
import multiprocessing
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import gmpy2
import mpmath
import numpy as np
import pytest
from support import LOGISTIC, assert_close, problem

import drn_symbolic as drn
from drn_symbolic.symbolic.lock import LOCK

KINDS = {
    "bayes regression": {},
    "bayes classification": {"task": "classification"},
    "perceptron": {"layers": 0, "task": "classification"},
    "offset": {"activation": "silu", "layers": 2, "bias_variance": "0.1"},
    "nested spectrum": {"spectrum": "freeadd(uniform(0, 2), freemul(mp(2), toeplitz(1/2)))"},
    "density": {"activation": "erf", "spectrum": "density(exp(-x), 0, inf)"},
    "ridge": {"method": "ridge", "lam": "0.1"},
    "ridgeless": {"method": "ridge", "lam": 0, "task": "classification"},
    "features at the best lambda": {"method": "ridge", "student": "relu", "widths": 3},
    "degree 2": {"method": "ridge", "student": "relu", "degree": 2, "lam": "0.001"},
    "logistic": LOGISTIC | {"lam": "0.1"},
    "max margin": LOGISTIC | {"lam": 0},
    "logistic at the best lambda": LOGISTIC,
}


def printed(solution):
    result = json.loads(solution.json())
    (point,) = result["points"]
    best = [point["lambda"]] * (result["inputs"]["lambda"] == "optimal")
    values = [result["rho"], result["eps_r"], point["error"], *best, *point["order_parameters"].values()]
    return [Decimal(value) for value in values if value not in (None, "0", "inf")]


@pytest.mark.parametrize("kind", KINDS)
def test_shorter_results_agree_with_longer_ones(kind):
    longest = problem(**KINDS[kind]).solve(2, 100)
    assert 0 < longest.error_estimate < mpmath.mpf("1e-100")
    for digits in (15, 30):
        for short, long in zip(
            printed(problem(**KINDS[kind]).solve(2, digits)), printed(longest), strict=True
        ):
            assert (len(short.as_tuple().digits), len(long.as_tuple().digits)) == (digits, 100)
            assert abs(short - long) <= Decimal(1).scaleb(short.as_tuple().exponent)


@pytest.mark.parametrize("kind", KINDS)
def test_curves_have_twelve_digits(kind):
    ours = problem(**KINDS[kind])
    alphas = [0, 1e-6, 0.3, 1.01, 40, 1e5]
    exact = [float(point.error) for point in ours.sweep(alphas, 15)]
    assert ours.curve(alphas).error.tolist() == pytest.approx(exact, rel=1e-12, abs=0)
    # Without the special case α = 0, the points are solved as whole columns.
    assert ours.curve(alphas[1:4]).error.tolist() == pytest.approx(exact[1:4], rel=1e-12, abs=0)


def test_a_thousand_digits(mp):
    mp.dps = 1020
    error = problem(layers=0, noise=1).solve(1, 1000).error
    assert abs(mp.mpf(error) - mp.phi) < mp.mpf(10) ** -1000


def test_threads_keep_their_own_digits():
    def solve(digits):
        return [problem(task="classification").solve(alpha, digits).json() for alpha in (1, 2)]

    before = mpmath.mp.prec
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(solve, (200, 20, 20, 20)))
    assert mpmath.mp.prec == before
    assert together == [solve(200), *[solve(20)] * 3]
    assert_close(json.loads(together[0][1])["points"][0]["error"], "0.2795181744757421874639975459239902", 33)


def test_the_callers_precision_does_not_matter():
    with mpmath.workdps(5):
        error = problem(noise="1/7", task="classification").solve(2).json()
        assert mpmath.mp.dps == 5
    assert error == problem(noise="1/7", task="classification").solve(2).json()


def everything(folder):
    ours = problem(task="classification", spectrum=f"file({folder / 'z.txt'})")
    solution = ours.solve(2, 20, prove=True)
    report = drn.check([{"alpha": 2, "error": "0.2512345678901234567"}], ours)
    magnet = drn.potential("m^2/2 - log(cosh(20*m))/20", "m=-1:1")
    return solution.json(), f"{solution.error:.7f}", report.text(), magnet.json(), ours.curve([1]).json()


def test_the_callers_decimal_gmpy2_and_numpy_settings_do_not_matter(tmp_path):
    (tmp_path / "z.txt").write_text("1.23456789\n2.34567891\n-1.23456e-17\n")
    hostile = decimal.Context(2, decimal.ROUND_UP, -3, 3, traps=list(decimal.getcontext().traps))
    narrow = gmpy2.context(precision=4, emax=9, round=gmpy2.RoundUp, trap_inexact=True, trap_erange=True)
    with pytest.warns(UserWarning, match="rank 2"):
        with decimal.localcontext(hostile), narrow, np.errstate(all="raise"):
            theirs = everything(tmp_path)
            assert (decimal.getcontext().prec, gmpy2.get_context().precision) == (2, 4)
        assert theirs == everything(tmp_path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_can_solve_though_another_thread_held_the_lock_at_the_fork(monkeypatch):
    monkeypatch.setattr("drn_symbolic.symbolic.lock.FORK_PATIENCE", 0.01)
    held, forked = threading.Event(), threading.Event()

    def hold():
        with LOCK:
            held.set()
            forked.wait()

    with ThreadPoolExecutor(1) as threads:
        threads.submit(hold)
        held.wait()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked.set()
            solution = pool.apply_async(problem(layers=0).solve, ("1/4",)).get(timeout=60)
    assert_close(solution.error, "0.75")


def test_what_cannot_be_certified_is_not_printed(cli):
    """κ_* is 0 here, but no rule shows it."""
    run = cli("coeffs", "x*(tanh(x)**2 + 1/cosh(x)**2)", "--digits", 12)
    assert (run.status, run.out) == (3, "") and "kappa_star" in run.err


def test_objects_pickle_and_do_not_change():
    ours = problem(method="ridge", student="relu", spectrum="mp(1/2)")
    solution = ours.solve(2, 50)
    for thing in (ours, ours.network, ours.equations(), solution, drn.Activation("selu").coefficients()):
        assert repr(pickle.loads(pickle.dumps(thing))) == repr(thing)
    assert pickle.loads(pickle.dumps(ours)).solve(2, 50).error == solution.error
    with pytest.raises(AttributeError):
        ours.network = None
    with pytest.raises(AttributeError):
        solution.error = 0


def test_a_short_call_gets_its_turn_within_a_long_sweep():
    done, seen, started = [], [], threading.Event()

    def progress(count, total):
        done.append(count)
        started.set()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(problem(task="classification").sweep, "1:2:160", 12, progress=progress)
        started.wait()
        with LOCK:
            seen.append(done[-1])
    assert seen[0] <= 32 and done[-1] == 160


def test_a_short_call_gets_its_turn_within_one_long_point(monkeypatch):
    monkeypatch.setattr("drn_symbolic.symbolic.lock.TURN", (0, 0))
    perceptron = {"activation": None, "layers": 0, "task": "classification", "prior": "rademacher"}
    ours, started = problem(**perceptron), threading.Event()

    def long_call():
        with LOCK:
            started.set()
            return ours.solve("1.3", 60), len(short)

    short = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(long_call)
        started.wait()
        with LOCK:
            short.append(None)
        meanwhile = ours.solve("1.3", 12)  # on the same problem, whose curve is being traced
    solution, turns = running.result()
    assert turns == 1
    assert solution.json() == problem(**perceptron).solve("1.3", 60).json()
    assert_close(meanwhile.error_amp, solution.error_amp, 12)
