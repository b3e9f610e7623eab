"""LaTeX that compiles, with no overfull box and only amsmath and amssymb."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import DEPTH3_FLAGS, METHODS, problem

import drn_symbolic as drn

needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="pdflatex is not installed (on Debian: texlive-latex-recommended)"
)


def assert_compiles(name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout[-1500:]
    assert not re.findall(r"Overfull.*", log.stdout)


def assert_report_compiles(cli, *flags):
    assert cli("derive", *flags, "--out", ".").status == 0
    assert_compiles("report.tex")


@needs_tex
@pytest.mark.parametrize(("method", "task"), METHODS)
def test_the_report_of_every_learner(cli, method, task):
    learner = ("--method", method, "--task", task, *("--lambda", 0) * (method == "logistic"))
    assert_report_compiles(cli, *DEPTH3_FLAGS, *learner, "--alpha", "1,2")


@needs_tex
@pytest.mark.parametrize(
    "flags",
    [
        ("hardswish", "--layers", 2),
        ("selu", "--layers", 2, "--center"),
        ("gelu", "--layers", 3),
        ("relu", "--layers", 40, "--bias-variance", "0.1", "--weight-variance", 2, "--normalize"),
        ("x*sigmoid(my_beta*x)", "--param", "my_beta=1.702", "--center", "--digits", 200),
        ("erf", "--method", "ridge", "--student", "selu", "--widths", "2,inf", "--lambda", "0.1"),
        ("relu", "--method", "ridge", "--student", "gelu", "--degree", 2),
        ("erf", "--spectrum", "freeadd(freemul(toeplitz(1/2), uniform(0, 2)), features(mp(2), relu, 3))"),
    ],
    ids=lambda flags: " ".join(map(str, flags[:3])),
)
def test_reports_with_long_formulas(cli, flags):
    assert_report_compiles(cli, *flags, "--alpha", "0.5,2")


@needs_tex
@pytest.mark.parametrize(
    "arguments",
    [
        ("coeffs",),
        ("coeffs", "hardswish", "--steps", "--hermite", 3),
        ("coeffs", "elu(x, a)", "--steps", "--normalize"),
        ("coeffs", "gelu_tanh", "--digits", 300),
        ("coeffs", "erf(b*x)", "--param", "b=1:2:70"),
        ("spectrum", "freemul(mp(a), mp(b))", "--moments", 8),
        ("spectrum", "file(a_%\\b#.txt)", "--at", 1),
        ("equations", "--general", "--method", "logistic", "--task", "classification"),
        ("equations", "--general", "--method", "ridge"),
        ("equations", "-a", "leaky_relu(x, a)", "--layers", 2, "--noise", "Delta"),
        ("solve", *DEPTH3_FLAGS, "--alpha", "0.1:9:90", "--method", "ridge"),
        ("solve", *DEPTH3_FLAGS, "--alpha", 2, "--spectrum", "moments(1, 2, 5)"),
        ("simulate", *DEPTH3_FLAGS, "--alpha", 2, "--dim", 10),
        ("check", "mine.csv", *DEPTH3_FLAGS),
    ],
    ids=lambda arguments: " ".join(map(str, arguments[:3])),
)
def test_every_command_as_a_fragment_in_a_plain_article(cli, arguments):
    Path("a_%\\b#.txt").write_text("1\n2\n")
    Path("mine.csv").write_text("alpha,error,50%_done\n1,0.3,\n")
    run = cli(*arguments, "--format", "latex")
    assert run.status == (arguments[0] == "check")
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    Path("paper.tex").write_text(f"{preamble}\n{run.out}\n\\end{{document}}\n", "ascii")
    assert_compiles("paper.tex")


@needs_tex
def test_a_standalone_document(cli):
    cli(
        "equations",
        *DEPTH3_FLAGS,
        "--task",
        "classification",
        "--format",
        "latex",
        "--standalone",
        "-o",
        "e.tex",
    )
    assert_compiles("e.tex")


def test_objects_typeset_themselves():
    ours = problem(spectrum="mp(1/2)")
    activation, spectrum = drn.Activation("gelu"), drn.Spectrum("mp(c)")
    things = [activation, activation.coefficients(), spectrum, spectrum.summary(), ours.network, ours]
    things += [ours.equations(), ours.solve(1), ours.sweep([1, 2]), ours.curve([1, 2])]
    for thing in things:
        source = thing._repr_latex_()
        assert source.startswith("$") and source.count("{") == source.count("}") > 0
        assert not re.search(r"\\(section|begin\{tabular)", source)
