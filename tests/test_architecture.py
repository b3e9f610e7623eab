"""The layout that docs/architecture.md describes."""

import ast
import collections
import graphlib
import subprocess
import sys

import pytest
from support import ROOT

import drn_symbolic as drn
from drn_symbolic.theories.parts.losses import LOSSES

# From the bottom up: a file imports only from its own row and earlier ones.
ROWS = [
    "errors", "options", "symbolic", "symbolic/parsing", "symbolic/gaussian", "numerics",
    "models", "models/activations", "models/blocks",
    "models/spectra", "models/networks", "engine", "engine/solving", "engine/proofs",
    "engine/roots", "engine/curves", "engine/language", "theories/parts", "theories", "results", "checking",
    "reports/export", "reports", "api", "testing", "cli", "__main__",
]  # fmt: skip
PACKAGE = ROOT / "drn_symbolic"
FILES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


def imported(path):
    """The files of the package that `path` imports, inside functions too."""
    for node in (node for node in nodes(path, ast.ImportFrom) if node.level):
        base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        candidates = [base, *(base / alias.name for alias in node.names)]
        yield from (file for place in candidates if (file := place.with_suffix(".py")).is_file())


def row(path):
    name = path.relative_to(PACKAGE).parent.as_posix().removesuffix("/multiword")  # a part of numerics
    return ROWS.index(path.stem if name == "." else name)


def test_imports_point_only_to_earlier_rows():
    pairs = [(path, other) for path in FILES for other in imported(path)]
    assert len(pairs) > 1000 and {row(path) for path in FILES} == set(range(len(ROWS)))
    assert not [pair for pair in pairs if row(pair[1]) > row(pair[0])]
    absolute = [node.module for path in FILES for node in nodes(path, ast.ImportFrom) if not node.level]
    assert not [name for name in absolute if name.startswith("drn_symbolic")]


def test_imports_make_no_circle():
    graph = {path: set(imported(path)) for path in FILES}
    assert PACKAGE / "api" / "options.py" in graph[PACKAGE / "api" / "problem.py"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_no_module_imports_a_private_name():
    names = [alias.name for path in FILES for node in nodes(path, ast.ImportFrom) for alias in node.names]
    assert not [name for name in names if name.startswith("_") and name != "__version__"]


def test_a_class_name_means_one_thing():
    names = collections.Counter(node.name for path in FILES for node in nodes(path, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1 and not name.startswith("_")]


def test_nothing_after_the_theories_knows_a_loss_by_name():
    groups = ("engine", "results", "checking", "reports")
    later = [path for path in FILES if path.relative_to(PACKAGE).parts[0] in groups]
    texts = {node.value for path in later for node in nodes(path, ast.Constant)}
    assert not texts & {*LOSSES, "ridge", "bayes", "erm"}


def test_few_lines_outside_the_theories_name_one():
    others = [path for path in FILES if "theories" not in path.relative_to(PACKAGE).parts]
    lines = [line for path in others for line in path.read_text("utf-8").lower().splitlines()]
    assert len([line for line in lines if "committee" in line or "gibbs" in line]) <= 8


def test_the_architecture_page_lists_the_rows_in_order():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    names = [name for name in ROWS if name not in ("testing", "__main__")]
    places = [page.index(f"| `{name}/`" if (PACKAGE / name).is_dir() else f"| `{name}.py`") for name in names]
    assert places == sorted(places)


def test_text_is_never_evaluated():
    for path in FILES:
        called = {getattr(node.func, "id", getattr(node.func, "attr", "")) for node in nodes(path, ast.Call)}
        assert not called & {"eval", "exec", "parse_expr"}, path


def test_help_imports_nothing_heavy():
    code = "import sys, drn_symbolic.cli; print({'sympy', 'numpy', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_one_bayes_point_needs_no_scipy():
    solve = "drn.Problem(drn.Network('tanh'), 'classification').solve(2)"
    code = f"import sys, drn_symbolic as drn; {solve}; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", sorted(set(drn.__all__) - {"r", "x"}))
def test_public_names_are_documented(name):
    assert getattr(drn, name).__doc__
