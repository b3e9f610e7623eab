"""The command: `derive`, failures, and output files."""

import json
import multiprocessing
import os
import runpy
import sys
import threading
from pathlib import Path

import pytest
from support import DEPTH3_FLAGS, RHO, assert_close

import drn_symbolic as drn
from drn_symbolic.cli.workers import workers


def test_derive_writes_four_files_and_replaces_only_those(cli):
    Path("out").mkdir()
    for name in ("notes.txt", "report.tex"):
        Path("out", name).write_text("mine")
    run = cli("derive", "tanh(2*x)", "--layers", 2, "--out", "out/")
    assert run.status == 0 and "0.40909451761" in run.out and len(run.out.splitlines()) < 30
    names = {"notes.txt", "report.tex", "curve.pdf", "equations.py", "reference.json"}
    assert {path.name for path in Path("out").iterdir()} == names
    assert Path("out/notes.txt").read_text() == "mine" and "conjecture" in Path("out/report.tex").read_text()
    reference = json.loads(Path("out/reference.json").read_text())
    assert_close(reference["rho"], RHO)
    assert len(reference["points"]) == 28 and cli("check", "out/reference.json").status == 0
    solve = runpy.run_path("out/equations.py")["solve"]
    assert [solve(2), solve(2, "classification")] == pytest.approx(
        [0.2475225599893623, 0.2795181744757422], 1e-12
    )


def test_derive_averages_over_the_offset_as_solve_does(cli):
    flags = ("--layers", 2, "--alpha", 2, "--digits", 12)
    assert "averaged" in cli("derive", "relu", *flags, "--out", ".").out
    (other,) = json.loads(Path("reference.json").read_text())["other_tasks"]
    solved = cli("solve", "-a", "relu", *flags, "--task", "classification", "--format", "json").json
    assert other["points"] == solved["points"] and other["points"][0]["error"].startswith("0.207")
    exported = runpy.run_path("equations.py")["solve"](2, "classification")
    assert exported == pytest.approx(float(other["points"][0]["error"]), rel=1e-10)


def test_derive_keeps_a_parameter_in_the_formulas(cli):
    cli("derive", "erf(beta*x)", "--param", "beta=3", "--alpha", "1,2", "--out", ".")
    assert r"\beta^{2}" in Path("report.tex").read_text()
    assert_close(
        json.loads(Path("reference.json").read_text())["rho"], "0.6031134685587612723873489980432123"
    )


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("--noise", "-1"), "--noise"),
        (("--weight-variance", "0"), "--weight-variance"),
        (("--alpha", "1:2:0"), "--alpha"),
        (("--alpha", ","), "empty"),
        (("--alpha", "-1"), "--alpha"),
        (("--alpha", "1:2:1000000000"), "100000"),
        (("--task", "clasification"), "classification"),
        (("--format", "jsn"), "json"),
        (("--digits", "1001"), "1000"),
        (("--layers", "1001"), "1000"),
        (("-a", "erf", "--layers", "3"), "3 layers"),
        (("--param", "b=1"), "b"),
        (("--spectrum", "file(missing.csv)"), "missing.csv"),
        (("--plot", "figure.doc"), "pdf"),
        (("-o", "missing/out.txt"), "missing"),
        (("--standalone",), "latex"),
        (("--nosie", "1"), "--noise"),
    ],
)
def test_bad_input_gets_a_few_lines_and_status_2(cli, flags, says):
    run = cli("solve", *DEPTH3_FLAGS, "--alpha", 2, *flags)
    assert (run.status, run.out) == (2, "") and says in run.err and len(run.err.splitlines()) <= 5


def test_an_unwritable_folder_is_refused(cli):
    Path("taken").write_text("a file")
    run = cli("derive", "erf", "--out", "taken/out")
    assert run.status == 2 and "taken" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        ("spectrum", "file(input)"),
        ("solve", "--layers", 0, "--alpha", 1, "--spectrum", "file(input)"),
        (
            "solve",
            "--layers",
            0,
            "--alpha",
            1,
            "--spectrum",
            "file(input)",
            "--noise",
            "n",
            "--param",
            "n=1,2",
        ),
        ("check", "input"),
    ],
)
def test_an_input_is_never_overwritten(cli, arguments):
    Path("input").write_text("1\n2\n")
    run = cli(*arguments, "-o", "./input")
    assert run.status == 2 and "also reads" in run.err and Path("input").read_text() == "1\n2\n"


def test_a_failure_leaves_the_old_output(cli):
    Path("result").write_text("old")
    assert cli("coeffs", "1/x", "-o", "result").status == 2
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("result", "old")]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [("check", "wrong.csv", "--layers", 0), ("--version",)])
def test_a_full_disk_is_not_a_failed_check(cli, monkeypatch, arguments):
    Path("wrong.csv").write_text("alpha,error\n0.5,7\n")
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        run = cli(*arguments)
    assert run.status == 2 and "standard output: No space left" in run.err


@pytest.mark.parametrize(("cores", "tasks", "most"), [(64, 1, 0), (2, 5, 2)])
def test_no_more_processes_than_tasks_or_cores(monkeypatch, cores, tasks, most):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    with workers(256, tasks) as pool:
        futures = [pool.submit(abs, -i) for i in range(tasks)] if pool else []
        assert [future.result() for future in futures] == list(range(tasks if most else 0))
        assert len(multiprocessing.active_children()) <= most and bool(pool) == bool(most)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_while_a_file_is_read(cli, monkeypatch, is_terminal):
    def slowly(path):
        for timer in [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]:
            timer.join()
        seen.append(sys.stderr is not stream)  # a live bar takes over standard error
        return b"1 2 3"

    seen, stream = [], sys.stderr
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(stream, "isatty", lambda: is_terminal)
    monkeypatch.setattr("drn_symbolic.symbolic.parsing.files.content", slowly)
    run = cli("spectrum", "file(z.txt)", "--format", "json")
    assert seen == [is_terminal] and ("working" in run.err) == is_terminal and run.json["moments"][0] == "2"


def test_json_has_the_fixed_fields(cli):
    result = cli("solve", *DEPTH3_FLAGS, "--alpha", 2, "--format", "json").json
    (point,) = result["points"]
    assert result["schema"] == 1 and result["inputs"]["layers"] == 2 and result["offset_variance"] == "0"
    assert point["lambda"] is None and set(point["order_parameters"]) == {"q", "q_hat"}
    assert point["error"] == "0.247522559989362296097432450251" and 0 < float(point["error_estimate"]) < 1e-30


def test_help_has_examples_and_version_is_the_packages(cli):
    assert cli("--version").out.split() == ["drn", drn.__version__]
    for command in ("derive", "coeffs", "spectrum", "equations", "solve", "check", "simulate"):
        assert f"  drn {command}" in cli(command, "--help").out
