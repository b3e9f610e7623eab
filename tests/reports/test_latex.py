"""LaTeX that compiles, with no overfull box and only amsmath and amssymb."""

import re
from pathlib import Path

import pytest
from support import DEPTH3_FLAGS, METHODS, assert_compiles, needs_tex, problem

import derivations
import drn_symbolic as drn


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
        ("relu", "--layers", 40, "--bias-variance", "0.1", "--normalize", "--task", "regression"),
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


LEARNERS = [
    {},
    {"task": "classification"},
    {"method": "ridge", "student": "relu", "widths": "2"},
    {"method": "ridge", "task": "classification", "offset": 0},
    {"method": "logistic", "task": "classification", "lam": "lambda", "offset": 0},
    {"loss": "hinge", "task": "classification", "lam": 0, "offset": "0.3", "intercept": True},
    {"loss": "huber(1/2)", "lam": "0.1"},
]


@needs_tex
def test_channels_and_priors_in_two_columns(cli):
    door = {"task": "classification", "channel": "sign(abs(x) - 0.7)", "flip": "0.1", "prior": "rademacher"}
    learners = [
        door,
        {"channel": "abs(x)", "prior": "sparse(p)"},
        {"channel": "relu", "prior": "atoms(-1, 0, 2)"},
    ]
    results = [problem(layers=0, **learner).equations(steps=True) for learner in learners]
    results.append(drn.thresholds(problem(layers=0, prior="sparse(p)"), param={"p": [0.2, 0.4]}))
    fragments = {i: result.latex(labels=f"eq:{i}", line_width="column") for i, result in enumerate(results)}
    Path("paper.tex").write_text(derivations.document(fragments, columns=2), "ascii")
    assert_compiles("paper.tex")


@needs_tex
@pytest.mark.parametrize("activation", ["x + sin(a*x)^2/a", "erf", "gelu", "selu", "tanh(2*x)"])
def test_two_columns(cli, activation):
    target = {"activation": activation, "layers": 2, "noise": "0.1", "center": activation == "selu"}
    results = [problem(**target, **learner).equations(steps=True) for learner in LEARNERS]
    results += [drn.Activation(activation).coefficients(steps=True), drn.expand(problem(**target), 4)]
    fragments = [result.latex(labels=f"eq:{i}", line_width="column") for i, result in enumerate(results)]
    assert not re.search(r"allowbreak|\\texttt", "".join(fragments))
    Path("paper.tex").write_text(derivations.document(dict(enumerate(fragments)), columns=2), "ascii")
    assert_compiles("paper.tex")


def test_parts_labels_and_a_name(cli):
    flags = ("equations", "-a", "gelu", "--task", "classification", "--format", "latex")
    part = cli(*flags, "--only", "equations", "--labels", "eq:mine").out
    assert re.findall(r"label\{(.*?)\}", part) == ["eq:mine:q", "eq:mine:q_hat", "eq:mine:t", "eq:mine:V"]
    assert "kappa" not in part and "section" not in part
    named = cli("equations", "-a", "silu", "--center", "--name", "Swish_1%", "--format", "latex").out
    assert r"\text{Swish\_1\%}" in named and "sigma" not in named
    assert r"{\$x\$}" in cli("equations", "-a", "erf", "--name", "$x$", "--format", "latex").out


def test_a_model_file_holds_the_flags_for_a_paper(cli):
    Path("m.toml").write_text('activation = "erf"\nonly = ["error"]\nlabels = "eq"\nline-width = "8cm"\n')
    assert r"\label{eq:error}" in cli("equations", "--model", "m.toml", "--format", "latex").out
    assert cli("solve", "--model", "m.toml", "--alpha", 1).status == 0


@pytest.mark.parametrize(
    "flags", [("--line-width", "1cm"), ("--line-width", "wide"), ("--labels", "a}b"), ("--only", "all")]
)
def test_bad_flags_for_a_paper(cli, flags):
    run = cli("equations", "-a", "erf", "--format", "latex", *flags)
    assert run.status == 2 and flags[0] in run.err


def test_formulas_are_as_a_person_writes_them(cli):
    snake = cli("coeffs", "x + sin(a*x)^2/a", "--assume", "a > 0", "--format", "latex").out
    assert r"\kappa_* &= \frac{1 - e^{- 4 a^{2} r}}{2 \sqrt{2} a}" in snake
    text = cli("equations", "-a", "erf", "--layers", 2).out
    assert "= kappa1_1**2*kappa1_2**2" in text and "kappa0_1" not in text
    assert "log(q_hat + 1)/2" in text and "LogDet" not in text
    assert "0**p" not in (power := cli("coeffs", "relu(x)^p").out) and "hold for p > 0." in power


def test_no_parameter_shares_a_letter_with_us():
    latex = problem(activation="sin(sigma*x)*d", spectrum="mp(mu)", assume="mu > 0").equations().latex()
    assert r"{\sigma_*}\!\left(z\right)" in latex and r"in ${d_*}$ dimensions" in latex
    assert r"spectrum ${\mu_*}$" in latex


def test_the_statement_leaves_out_what_is_zero():
    bare, full = (
        problem(**own).equations(only="model").text() for own in ({}, {"noise": 1, "bias_variance": 1})
    )
    assert all(word in full and word not in bare for word in ("beta_l", "zeta"))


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
        assert "$$" in source and source.count("{") == source.count("}") > 0
        assert not re.search(r"\\(section|begin\{tabular)", source)


def test_a_notebook_shows_the_paragraphs_too():
    result = problem(task="classification").equations()
    for source in (result._repr_markdown_(), result._repr_latex_()):
        assert "are a stationary point of" in source and "conjectures" in source
