"""Each document defines every symbol once, before its use; says what is solved; and fits two columns."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from scipy.special import expit, ndtr
from support import assert_compiles, needs_tex, problem
from sympy.core.function import AppliedUndef

import derivations
import drn_symbolic as drn
from drn_symbolic.symbolic.displays import Abstract, Averaged, InOrder, Numeral, OverLabels
from drn_symbolic.symbolic.document import Formula, Formulas, Heading, Paragraph, Table, goes_on, sentence
from drn_symbolic.symbolic.functions import Mass, Phi, Sigmoid, Transform, phi
from drn_symbolic.symbolic.integrals import Mean
from drn_symbolic.symbolic.printing import latex
from drn_symbolic.symbolic.symbols import xi

LABELS = {"task": "classification"}
PROBLEMS = {
    "regression": {"activation": "gelu", "layers": 2, "noise": "0.1"},
    "classification": LABELS
    | {"activation": "erf", "layers": 5, "spectrum": "mp(1/2)", "weight_variance": 2},
    "offset": LABELS | {"activation": "elu"},
    "two activations": {
        "activation": ["erf", "relu"],
        "weight_variance": "1,2",
        "bias_variance": 1,
        "normalize": True,
    },
    "free symbols": {
        "activation": "leaky_relu(x, a)",
        "noise": "Delta",
        "spectrum": "mp(c)",
        "loss": "square",
    },
    "blocks": {
        "block": ["x + dense(swiglu(rms_norm(x)))", "layer_norm(x + relu(dense(x, 2))/2)"],
        "layers": 2,
        "noise": 1,
    },
    "a gate": LABELS | {"activation": "geglu", "layers": 2, "spectrum": "mp(2)"},
    "a student of blocks": {"activation": "erf", "method": "ridge", "student_block": "x + tanh(dense(x))"},
    "a gated student": {"activation": "erf", "method": "ridge", "student": "glu", "widths": 2},
    "random inputs": {"layers": 0, "spectrum": "features(identity, tanh, 3)", "noise": 1},
    "channel": LABELS | {"layers": 0, "channel": "sign(abs(x) - 0.7)", "flip": "0.1", "prior": "rademacher"},
    "prior": {"layers": 0, "prior": "sparse(0.3)", "noise": "0.1"},
    "ridge": {"activation": "gelu", "method": "ridge"},
    "logistic": LABELS
    | {"activation": "relu", "loss": "logistic", "lam": "0.1", "offset": "0.3", "intercept": True},
    "hinge": LABELS | {"activation": "relu", "loss": "hinge", "lam": 0},
    "huber": {"activation": "erf", "loss": "huber(1/2)", "lam": "0.1"},
    "student": {"activation": "erf", "method": "ridge", "student": "tanh", "widths": "2,3", "lam": "0.1"},
    "ntk": {"activation": "erf", "method": "ridge", "student": "erf", "kernel": "ntk"},
    "gibbs": {"activation": "erf", "method": "gibbs", "student": "x", "widths": "1/2,2", "temperature": 1},
    "committee": LABELS | {"activation": "sign", "committee": "inf"},
    "two units": {"activation": "sign", "committee": 2},
    "kernel of degree 2": {"activation": "relu", "method": "ridge", "student": "relu", "degree": 2},
    "degree 2": {"activation": "relu", "degree": 2, "target_widths": "0.5"},
}
GALLERY = {path.stem: path for path in sorted(Path(derivations.__file__).parent.glob("theories/*.toml"))}
NAMES = [*PROBLEMS, *GALLERY, "general"]
GREEK = {
    "α": "alpha",
    "λ": "lambda",
    "μ": "mu",
    "ξ": "xi",
    "ρ": "rho",
    "σ": "sigma",
    "Φ": "Phi",
    "φ": "varphi",
}


@functools.cache
def equations(name, steps):
    if name == "general":
        return drn.general_equations("classification", "logistic", steps=steps)
    stated = problem(**PROBLEMS[name]) if name in PROBLEMS else drn.Theory.from_file(GALLERY[name])
    return stated.equations(steps=steps)


def name_of(e):
    """The name of a symbol, of a family such as r_l, or of a function. A derivative's prime is dropped."""
    if isinstance(e, sp.Eq) or e.is_Pow:
        return name_of(e.args[0])
    if isinstance(e, sp.Indexed):
        return f"{e.base.label.name}[]"
    name = e.name if e.is_Symbol else type(e.plain() if isinstance(e, Abstract) else e).__name__
    return {"phi": "varphi", "dM_V": "M_V"}.get(name, name if name in ("z'", "P'") else name.rstrip("'"))


def names_in(part):
    """The symbols and the functions in prose or in a formula. The variable of a Gaussian mean counts."""
    if isinstance(part, str):
        return {name for letter, name in GREEK.items() if letter in part}
    if not isinstance(part, sp.Basic):
        return set()
    part = part.replace(lambda e: isinstance(e, Abstract), lambda e: e.plain())
    families = {each: sp.Symbol(name_of(each)) for each in part.atoms(sp.Indexed)}
    calls = part.atoms(AppliedUndef, Transform, Phi, phi, Sigmoid) | {
        Phi(m.args[0]) for m in part.atoms(Mass)
    }
    symbols = part.xreplace(families).free_symbols | {mean.variable for mean in part.atoms(Mean)}
    dummies = {v for call in calls if isinstance(part, sp.Eq) and call == part.lhs for v in call.args}
    return {name_of(e) for e in calls | symbols - dummies if not isinstance(e, Numeral)} - {"sign", "l"}


def read(block):
    """The symbols that a block uses, those that it introduces in words, and those that it gives a formula."""
    if isinstance(block, Paragraph):
        return set().union(*map(names_in, block.parts)), list(map(name_of, block.defines)), []
    if isinstance(block, Table):
        return set().union(*map(names_in, block.header)), [], []
    used, given = set(), []
    for line in block.lines if isinstance(block, Formulas) else ():
        left = line.left
        used |= set().union(*map(names_in, (left, line.right, line.meaning)))
        is_new = "'" not in latex(left).partition("(")[0] and getattr(left, "indices", ()) != (0,)
        given += [name_of(left)] if is_new and not block.are_claims else []
    return used, [], given


def faults(blocks):
    """The symbols that are used before they are defined, or are defined twice.

    Prose, its display, and the "where" or "Here" that follows it are read as one.
    """
    runs = []
    for block in blocks:
        is_gloss = isinstance(block, Paragraph) and block.parts[0] == "Here "
        runs += [] if runs and (goes_on(block) or is_gloss) else [[]]
        runs[-1].append(block)
    known, found = set(), []
    for run in runs:
        used, worded, given = (
            [name for own in each for name in own] for each in zip(*map(read, run), strict=True)
        )
        twice = {name for own in (worded, given) for name in own if name in known or own.count(name) > 1}
        found += [f"{name} is defined twice" for name in sorted(twice)]
        known |= {*worded, *given}
        lefts = [line.left for block in run if isinstance(block, Formulas) for line in block.lines]
        dummies = {name_of(a) for left in lefts if left.is_Function for a in left.args if a.is_Symbol}
        missing = set(used) - known - dummies  # such as the s of A(s) = …
        found += [f"{name} is used before it is defined" for name in sorted(missing)]
        known |= missing
    return found


@pytest.mark.parametrize("steps", [False, True], ids=["plain", "steps"])
@pytest.mark.parametrize("name", NAMES)
def test_every_symbol_is_defined_once_before_its_use(name, steps):
    assert "; ".join(faults(equations(name, steps)._document())) == ""


def test_the_walk_finds_each_kind_of_fault():
    q, w = sp.symbols("q w")
    overlap, gap = sentence("Let {q:new} be the overlap."), Formulas([Formula(w, 1 - q)])
    claim = Formulas([Formula(q, w**2)], are_claims=True)
    assert faults([overlap, claim, Paragraph("where"), gap]) == []
    assert faults([overlap, claim, Paragraph("Later,"), gap])[0] == "w is used before it is defined"
    assert faults([sentence("The weights are {w:new}."), overlap, gap]) == ["w is defined twice"]
    assert faults([overlap, Heading("Again"), overlap]) == ["q is defined twice"]
    for bad in (Paragraph("At every α."), Table([sp.Symbol("alpha")], [])):
        assert faults([bad]) == ["alpha is used before it is defined"]
    assert faults([overlap, Formulas([Formula(w, Phi(q))])]) == ["Phi is used before it is defined"]


@needs_tex
def test_every_document_fits_two_columns(cli):
    fragments = {i: equations(name, True).latex(line_width="column") for i, name in enumerate(NAMES)}
    Path("paper.tex").write_text(derivations.document(fragments, columns=2), "ascii")
    assert_compiles("paper.tex")


@pytest.mark.parametrize("name", NAMES)
def test_no_number_is_long_and_no_line_is_idle(name):
    source = equations(name, False).latex()
    assert not re.search(r"[0-9.]{14}|(m_\{1\}|\bD) &?= 1\b", source)
    assert "Bayes" not in source or "loss" not in PROBLEMS.get(name, {})


def lines_of(name, heading):
    blocks = equations(name, False)._document()
    rest = blocks[blocks.index(Heading(heading)) + 1 :]
    section = rest[: next((i for i, block in enumerate(rest) if isinstance(block, Heading)), None)]
    return [
        (line, block.are_claims) for block in section if isinstance(block, Formulas) for line in block.lines
    ]


@pytest.mark.parametrize("name", ["regression", "classification", "two activations"])
def test_the_printed_recursion_gives_the_printed_constants(name):
    """A reader who follows the formulas, with a quadrature of their own, gets the numbers beside them."""
    sigmas = [line.right for line, _ in lines_of(name, "Model") if str(line.left) == "sigma(z)"]
    nodes = np.linspace(-9, 9, 3601)
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    starts, steps = ({}, {})
    for line, _ in lines_of(name, "Coefficients"):
        if isinstance(line.left, sp.Indexed):
            (starts if line.left.indices == (1,) else steps)[line.left.base] = line.right
    known, depth = {base[1]: e for base, e in starts.items()}, PROBLEMS[name].get("layers", 2)
    known |= {sp.IndexedBase("Delta")[2]: 2}
    r, c, chi, kappa1, rest = map(sp.IndexedBase, ("r", "c", "chi", "kappa1", "kappa_star"))
    for i in range(1, depth + 1):
        f = sigmas[min(i, len(sigmas)) - 1]
        sigma = sp.lambdify(list(f.free_symbols), f, [{"Phi": ndtr}, "scipy"])
        variance, covariance = float(known[r[i]]), float(known.get(c[i], 0))
        values = sigma(variance**0.5 * nodes)
        spread = sigma(np.add.outer(covariance**0.5 * nodes, (variance - covariance) ** 0.5 * nodes))
        known[kappa1[i]] = weights @ (nodes * values) / variance**0.5
        known[rest[i]] = (weights @ values**2 - variance * known[kappa1[i]] ** 2) ** 0.5
        known[chi[i]] = weights @ (spread @ (weights * nodes)) ** 2 / (variance - covariance)
        known[sp.Function("C")(r[i], r[i])] = weights @ values**2
        known[sp.Function("C")(r[i], c[i])] = weights @ (spread @ weights) ** 2
        known |= {base[i + 1]: sp.S(e.subs(sp.Symbol("l"), i).xreplace(known)) for base, e in steps.items()}
    for line, is_claim in lines_of(name, "Shallow equivalent"):
        if not is_claim:
            known[line.left] = float(sp.S(line.right.replace(InOrder, sp.Add).doit().xreplace(known)))
            assert known[line.left] == pytest.approx(float(line.value), rel=2e-5), line.left


def test_the_constants_of_degree_2_are_those_of_that_degree():
    lines = {line.left.name: float(line.value) for line, _ in lines_of("kernel of degree 2", "Constants")}
    assert lines["rho"] == pytest.approx(1 / (4 * np.pi), rel=1e-5)  # h₂² of ReLU
    assert lines["T"] == pytest.approx(1 / 2 - 1 / (2 * np.pi) - 1 / 4, rel=1e-5)


def test_the_printed_equations_hold_at_the_solution():
    """The sums over the labels and the named fields are print's own, so they are undone here in numpy."""
    solution = problem(**PROBLEMS["logistic"]).solve(2, 15)
    known = {name: float(value) for name, value in solution.values.items() if value is not None}
    known |= {"alpha": 2, "lambda": 0.1, "b_0": 0.3, "v_0": known["intercept"]}
    known |= {"rho": 0.25, "T": 0.5 - 1 / (2 * np.pi)}
    lines = lines_of("logistic", "Fixed point")
    named = {line.left: line.right for line, is_claim in lines if not is_claim and line.left.is_Symbol}
    functions = [
        {"Phi": ndtr, "phi": lambda t: np.exp(-t * t / 2) / (2 * np.pi) ** 0.5, "Sigmoid": expit},
        "numpy",
    ]

    def value(e, **more):
        e = sp.S(e).xreplace(named).xreplace(named)
        symbols = list(e.free_symbols)
        return sp.lambdify(symbols, e, functions)(*((known | more)[v.name] for v in symbols))

    def over_labels(mean, y):
        total = 0
        for label in (1, -1):
            nodes = np.linspace(*(np.clip(value(end, y=label), -9, 9) for end in mean.ends), 4001)
            omega = point = value(sp.Symbol("omega"), y=label, xi=nodes)
            for _ in range(60):  # ω = u − V sig(−u), by Newton's method
                point = point - (point - known["V"] * expit(-point) - omega) / (1 + known["V"] / 4)
            terms = value(mean.args[0] * phi(xi), y=label, xi=nodes, u=point)
            total += np.trapezoid(terms, nodes)
        return total

    claims = [line for line, is_claim in lines if is_claim and str(line.left) not in ("omega", "train_loss")]
    assert len(claims) == 9 and not sp.Tuple(*(line.right for line in claims)).has(Averaged)
    for left, right, *_ in claims:
        assert value(right.replace(OverLabels, over_labels)) == pytest.approx(value(left), abs=1e-5), left


def test_closed_forms_are_short():
    source = equations("regression", False).latex()
    assert r"c^{2} \left(1 - r\right) + r^{2} \left(r + 1\right)" in source
    assert r"\mathbb{E}_{\theta,\xi}\!\left[\text{moreau}" in equations("lasso", False).latex()
    assert r"\sinh" not in problem(loss="logcosh", lam=1).equations().latex()
    assert r"\sinh" not in equations("sherrington_kirkpatrick", True).latex()


def test_derive_takes_the_flags_for_a_paper(cli):
    flags = ("derive", "erf", "--task", "classification", "--alpha", 2, "--out", ".")
    assert cli(*flags, "--steps", "--labels", "eq", "--line-width", "8cm").status == 0
    source = Path("report.tex").read_text()
    assert "Stein's lemma" in source and r"\label{eq:q_hat}" in source and r"\textwidth=227.6pt" in source
    assert not re.search(r"[0-9]{13}", source)
    assert cli(*flags, "--digits", 20).status == 0 and re.search(r"[0-9]{20}", Path("report.tex").read_text())
