"""Whole commands, start-up included, beside the time that Python takes to import sympy and numpy."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .timing import command

DEPTH3 = '-a "tanh(2*x)" --layers 2'
LABELS = f"solve {DEPTH3} --task classification"
PERCEPTRON = "--layers 0 --task classification --prior rademacher"
SQUARE = "-a square --degree 2 --target-widths 0.5"
GLASS = '"(1-q)^2 + E[log(2*cosh(2*sqrt(q)*xi))]" --unknown q=0:1'
CURVE = "import drn_symbolic as drn; drn.Problem(drn.Network(layers=0), 'classification', prior='rademacher')"
# What is run, what its size counts, and the usual size. A grid of α takes the place of {points}.
USUAL = {
    "coefficients in closed form": ("coeffs gelu --digits {}", "digits", 30),
    "coefficients by quadrature": ('coeffs "tanh(2*x)" --digits {}', "digits", 100),
    "Bayes regression": (f"solve {DEPTH3} {{points}}", "points", 1),
    "Bayes classification": (f"{LABELS} {{points}}", "points", 1),
    "a sweep of it": (f"{LABELS} {{points}}", "points", 30),
    "the same with `--jobs 2`": (f"{LABELS} {{points}} --jobs 2", "points", 30),
    "a deep `tanh`": ("solve -a tanh --layers {} --alpha 2", "layers", 10),
    "a deep `gelu`, not centred": ("solve -a gelu --layers {} --alpha 2", "layers", 10),
    "pre-norm SwiGLU blocks": (
        'solve --block "x + dense(swiglu(rms_norm(x)))" --layers {} --alpha 2',
        "layers",
        48,
    ),
    "a file of eigenvalues": (f'solve {DEPTH3} --spectrum "file({{}}.txt)" --alpha 2', "values", 10_000),
    "`check`": (f"check {{}}.csv {DEPTH3}", "rows", 1000),
    "`derive`": ('derive "tanh(2*x)" --layers 2 --out out/ {points}', "points", 28),
    "ridge at its best λ": (f"solve {DEPTH3} --method ridge {{points}}", "points", 1),
    "the hinge at λ = 0.1": (f"{LABELS} --loss hinge --lambda 0.1 {{points}}", "points", 1),
    "logistic at its best λ": (f"{LABELS} --method logistic {{points}}", "points", 1),
    "`potential`": (f"potential {GLASS} --digits {{}}", "digits", 30),
    "`equations --steps`": ("equations -a tanh --layers {} --loss huber --steps --format latex", "layers", 2),
    "`expand --order 4`": ("expand -a tanh --layers {} --method ridge --lambda 0.1 --order 4", "layers", 2),
    "the binary perceptron": (f"solve {PERCEPTRON} {{points}}", "points", 1),
    "its `thresholds`": (f"thresholds {PERCEPTRON} --digits {{}}", "digits", 10),
    "its `curve`": (f"python {CURVE}.curve('0.01:2:{{}}')", "points", 200),
    "`kernel` of `tanh`": ("kernel -a tanh --layers {} --correlation 0.5", "layers", 10),
    "`edge` of `tanh`": ("edge tanh --bias-variance 0.05 --digits {}", "digits", 30),
    "a committee of `relu`": ("solve -a relu --committee inf --noise 0.01 {points}", "points", 1),
    "a trained student": (
        f"solve {DEPTH3} --method gibbs --student erf --widths 1 --temperature 0.1 {{points}}",
        "points",
        1,
    ),
    "n ∝ d², unit readout": (f"solve {SQUARE} --noise 0.1 --readout unit {{points}}", "points", 1),
    "`--prove`, coefficients": ('coeffs "tanh(2*x)" --prove --digits {}', "digits", 30),
    "`--prove`, Bayes classification": (f"{LABELS} --prove {{points}}", "points", 1),
    "`--prove`, the hinge": (f"{LABELS} --loss hinge --lambda 0.1 --prove {{points}}", "points", 1),
}
HARD = (
    "solve -a softsign --bias-variance 1 --alpha 2",
    "solve -a tanh --bias-variance 1e6 --alpha 2",
    "solve -a hardsigmoid --layers 10 --alpha 2",
    "solve -a tanh --layers 300 --weight-variance 4 --alpha 2",
    "coeffs tanh --hermite 100",
    "solve -a relu --task classification --alpha 2",
    "derive relu --layers 2 --out out/",
    "solve -a relu --task classification --method logistic --lambda 0.1 --alpha 2",
    "solve -a relu --task classification --method logistic --lambda 0.1 --intercept --alpha 2",
    "solve -a relu --task classification --method logistic --alpha 2",
    "solve -a relu --task classification --loss hinge --alpha 2",
    "solve --layers 0 --task classification --method logistic --lambda 0 --alpha 1e6",
    "solve --layers 0 --task classification --method logistic --alpha 1e6",
    "solve -a tanh --task classification --method logistic --student sign --alpha 2",
    'solve --layers 0 --channel "abs(x)" --alpha 0.8',
    'thresholds --layers 0 --channel "abs(x)" --digits 12',
    "solve -a tanh --committee inf --noise 0.01 --alpha 2",
    "solve -a sign --committee 2 --alpha 3",
    f"solve {SQUARE} --alpha 0.3",
)


EASY = "solve -a erf --alpha 2"
CAMEL = '"(4 - 2.1*u^2 + u^4/3)*u^2 + u*v + (4*v^2 - 4)*v^2{}" --unknown u=-100:100 --unknown v=-100:100'
GARDNER = '"1.95*E[log(Phi(sqrt(q)*xi/sqrt(1-q)))] + q/(2*(1-q)) + log(1-q)/2" --unknown q=0:1'
POTENTIALS = {
    "the six-hump camel: 15 points, complete": CAMEL.format(""),
    "the same with sin(uv)/100 added: 15 points, complete": CAMEL.format(" + sin(u*v)/100"),
    "Sherrington–Kirkpatrick: a mean, one unknown": GLASS,
    "Gardner's potential at α = 1.95": GARDNER,
    "the same with `--prove`": f"{GARDNER} --prove",
    "a mean and two unknowns": (
        '"(1-q)^2 - 3*m^2/2 + E[log(cosh(3*m + 2*sqrt(q)*xi))]" --unknown m=-1:1 --unknown q=0:1'
    ),
}


GALLERY = Path(__file__).parent.parent / "derivations" / "theories"
THEORIES = {
    "a point of Sherrington–Kirkpatrick": "solve sherrington_kirkpatrick --param beta=2 --param h=0.3",
    "of Hopfield": "solve hopfield --param alpha=0.1",
    "of the binary perceptron": "solve binary_perceptron --param alpha=0.8",
    "of sparse PCA": "solve sparse_pca --param p=0.05 --param strength=0.95",
    "of the LASSO": "solve lasso --param alpha=0.6",
    "of robust regression": "solve robust_regression --param alpha=3",
    "of kernel ridge": "solve kernel_ridge --param n=600 --param lam=0.1",
    "the de Almeida–Thouless field": (
        "thresholds sherrington_kirkpatrick --param beta=2 --find h=0.001:3 --where replicon=0"
    ),
    "Hopfield's capacity": "thresholds hopfield --find alpha=0.05:0.3",
    "the perceptron's capacity": "thresholds binary_perceptron --find alpha=0.5:1.1 --where potential=0",
    "the transitions of sparse PCA": "thresholds sparse_pca --param p=0.05 --find strength=0.2:1.2",
    "the de Almeida–Thouless line, 20 values": (
        "thresholds sherrington_kirkpatrick --param beta=1.05:5:20 --find h=0.001:3 --where replicon=0"
    ),
    "the phase diagram of sparse PCA, 20 values": (
        "thresholds sparse_pca --param p=0.01:0.2:20 --find strength=0.2:1.2"
    ),
}


def _run(line: str, runs: int) -> tuple[float, float]:
    words = ["-c", line[7:]] if line.startswith("python ") else ["-m", "drn_symbolic", *shlex.split(line)]
    return command([sys.executable, *words], runs)


def _cell(line: str, runs: int, beside: str = "python import sympy, numpy") -> str:
    """Seconds, their ratio to the baseline measured just before, and the peak memory."""
    baseline, (seconds, peak) = _run(beside, runs)[0], _run(line, runs)
    return f"{seconds:.1f} s, {seconds / baseline:.1f}×, {peak:.0f} MB"


def usual(is_quick: bool) -> Iterator[list[str]]:
    """The header and rows of a table. Its input files are written to the current folder."""
    for size in (10_000, 100_000):
        np.savetxt(Path(f"{size}.txt"), np.random.default_rng(0).exponential(size=size))
    for size in (1000, 10_000):
        _run(f"solve {DEPTH3} --alpha 0.1:7:{size} --digits 12 --format csv -o {size}.csv", 1)
    yield ["work", "usual size", "at that size", *([] if is_quick else ["at ten times that"])]
    for name, (line, unit, size) in USUAL.items():
        sizes = {size: 1} if is_quick else {size: 3, 10 * size: 1}
        lines = {
            line.format(n, points=f"--alpha 1:7:{n}" if n > 1 else "--alpha 1"): runs
            for n, runs in sizes.items()
        }
        yield [name, f"{unit}: {size:,}", *(_cell(*pair) for pair in lines.items())]


def hard(is_quick: bool) -> Iterator[list[str]]:
    """The header and rows of a table, which the quick form leaves out."""
    yield from [] if is_quick else [["`drn`", "one run"]]
    yield from ([f"`{line}`", _cell(line, 1)] for line in HARD if not is_quick)


def potentials(is_quick: bool) -> Iterator[list[str]]:
    """The header and rows of a table, whose ratios are to an easy command."""
    yield ["`drn potential`", f"beside `drn {EASY}`"]
    for name, line in POTENTIALS.items():
        yield [name, _cell(f"potential {line}", 1 if is_quick else 3, EASY)]


def theories(is_quick: bool) -> Iterator[list[str]]:
    """The header and rows of a table, whose ratios are to an easy command."""
    yield ["the gallery", f"beside `drn {EASY}`"]
    for name, line in THEORIES.items():
        verb, file, flags = line.split(" ", 2)
        if not (is_quick and "20 values" in name):
            yield [name, _cell(f"{verb} --model {shlex.quote(str(GALLERY / file))}.toml {flags}", 1, EASY)]
    for size in (10_000, 100_000):
        rows = np.random.default_rng(0).exponential(size=(size, 2)) / size
        np.savetxt("modes.csv", rows, delimiter=",", header="z,w", comments="")
        Path("ridge.toml").write_bytes((GALLERY / "kernel_ridge.toml").read_bytes())
        line = f"solve --model ridge.toml --param N={size} --param n=600 --param lam=0.1"
        yield [f"kernel ridge on {size:,} rows", _cell(line, 1, EASY)]
