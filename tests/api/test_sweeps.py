"""The same digits in the same order on any executor; failed points; Ctrl-C."""

import csv
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
import sympy as sp
from distributed import Client
from support import DEPTH3_FLAGS, assert_close, problem

import drn_symbolic as drn
from drn_symbolic.cli.workers import workers


def sweep(executor):
    ours = problem(activation="tanh(b*x)", task="classification")
    return ours.sweep("0.5:5:10", 25, executor, param={"b": [1, 2]}).json()


def test_threads_and_processes_give_the_same_text():
    with (
        ThreadPoolExecutor(2) as threads,
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
    ):
        assert sweep(threads) == sweep(pool) == sweep(None)


def test_a_dask_cluster_gives_the_same_text():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        assert sweep(client.get_executor()) == sweep(None)


def test_jobs_give_the_same_text(cli):
    arguments = ("solve", *DEPTH3_FLAGS, "--task", "classification", "--alpha", "0.5:5:20", "--format", "csv")
    assert cli(*arguments, "--jobs", 2) == cli(*arguments)
    assert not multiprocessing.active_children()


def test_a_parameter_sweep_has_alpha_fastest_and_draws_against_the_parameter(cli):
    flags = ("-a", "erf(b*x)", "--param", "b=1,3", "--alpha", "1,2", "--plot", "f.svg", "--format", "json")
    points = cli("solve", *flags).json["points"]
    assert [(p["params"]["b"], p["alpha"]) for p in points] == [
        ("1", "1"),
        ("1", "2"),
        ("3", "1"),
        ("3", "2"),
    ]
    assert_close(points[2]["rho"], 36 / (19 * sp.pi))
    assert "$b$" in Path("f.svg").read_text("utf-8")


def test_a_sweep_of_coefficients(cli):
    run = cli("coeffs", "sin(w*x)", "--param", "w=1:3:3", "--plot", "k.pdf", "--format", "csv")
    for w, row in enumerate(csv.DictReader(run.out.splitlines()), 1):
        assert_close(row["kappa1"], w * sp.exp(-sp.Rational(w * w, 2)))
    assert w == 3 and Path("k.pdf").read_bytes().startswith(b"%PDF")


def test_a_failed_point_keeps_its_row(cli):
    run = cli("solve", "-a", "exp(b*x**2)", "--param", "b=0.1,1,0.2", "--alpha", 1, "--format", "json")
    good, bad, later = run.json["points"]
    assert run.status == 3 and good["error"] and later["error"]
    assert bad["error"] is None and "diverges" in bad["failure"]


def test_an_interrupt_in_python_keeps_what_was_done():
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        drn.Problem(drn.Network("erf")).sweep("1:2:1000", progress=interrupt)
    assert 0 < len(stop.value.partial) < 1000


def test_workers_drop_endless_work_when_their_block_ends():
    with workers(2, 10) as pool:
        futures = [pool.submit(exec, "while True: pass") for _ in range(6)]
        while not futures[0].running():
            time.sleep(0.01)
    assert isinstance(futures[0].exception(), KeyboardInterrupt) and not multiprocessing.active_children()


def test_a_killed_worker_is_a_clear_failure():
    with pytest.raises(drn.PrecisionError, match="--jobs"), workers(2, 10) as pool:
        pool.submit(os._exit, 1).result()


ANNOUNCING = """
import contextlib, sys
import drn_symbolic.cli as cli
cli.delivery.progress_bar = lambda: contextlib.nullcontext(lambda *_: print("some done", flush=True))
cli.main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_delivers_what_was_done_and_leaves_nothing_behind(tmp_path, jobs):
    flags = (
        "--task",
        "classification",
        "--alpha",
        "1:9:20000",
        "--jobs",
        jobs,
        "--format",
        "csv",
        "-o",
        "out.csv",
    )
    with subprocess.Popen(
        [sys.executable, "-c", ANNOUNCING, "solve", "-a", "erf", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and b"Traceback" not in err
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
    assert drn.check(tmp_path / "out.csv", problem(activation="erf", task="classification")).passed


def test_a_note_or_a_proof_stays_with_its_row(cli):
    grid = ("solve", "-a", "erf", "--method", "ridge", "--digits", "6")
    assert "In some rows at α = 1" in cli(*grid, "--lambda", "0,1", "--alpha", "1").out
    lines = cli(*grid, "--lambda", "0.1,1", "--alpha", "2", "--prove").out.splitlines()
    assert [line.split()[0] for line in lines if line.split()[1:2] == ["2"]] == ["0.1", "1"] * 2
    cubic = (
        "-a",
        "x^2+c*x^3",
        "--param",
        "c=0,1",
        "--degree",
        "2",
        "--target-widths",
        "inf",
        "--noise",
        "0.1",
    )
    notes = cli("solve", *cubic, "--alpha", "1", "--format", "json").json["notes"]
    assert any("At some points" in note and "upper bound" in note for note in notes)


def test_a_sweep_of_coefficients_keeps_its_parameter_and_names_its_flags():
    sweep = drn.Activation("erf(gain*x) + 1").sweep({"gain": [1, 2]}, digits=5, center=True)
    assert [line.split(",")[0] for line in sweep.csv().splitlines()] == ["gain_", "1", "2"]
    assert "centred" in sweep.text()
    with pytest.raises(drn.InputError, match="--center"):
        drn.Activation("relu").coefficients(center="false")


@pytest.mark.parametrize("learner", [{}, {"loss": "logistic", "lam": "0.1"}])
def test_observables_that_wait_until_they_are_read_are_those_of_a_sweep(learner):
    ours = drn.Problem(drn.Network("tanh"), "classification", **learner)
    (swept,), waiting = ours.sweep([2]), ours.solve(2)
    assert callable(vars(waiting)["observables"])
    for solution in (pickle.loads(pickle.dumps(waiting)), ours.solve(2)):
        assert solution.csv() == swept.csv() and len(solution.observables) >= 2
