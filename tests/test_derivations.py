"""The text outputs in derivations/ are those that the scripts give today."""

import ast
import re

import pytest
from support import assert_compiles, needs_tex

import derivations

OUTPUTS = derivations.outputs()


def named(*suffixes):
    paths = [path for path in OUTPUTS if path.suffix in suffixes]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@named(".tex", ".txt")
def test_not_stale(path):
    # An error estimate is rounding noise, which differs between machines.
    new, old = (
        re.sub(r"more than\s\S+e-\d+", "", text) for text in (OUTPUTS[path](), path.read_text("utf-8"))
    )
    assert new == old, "run python -m derivations"


@needs_tex
@named(".tex")
def test_compiles(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_compiles(path)


def test_the_slip_is_named():
    assert "factor ½ that is misprinted" in " ".join(derivations.user_solver.checked().split())


def test_only_the_public_api_is_used():
    trees = [ast.parse(path.read_text("utf-8")) for path in derivations.HERE.glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
    assert {name for name in modules if name.startswith("drn_symbolic")} == {"drn_symbolic.testing"}
    names = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
    assert not [name for name in names if name.startswith("_") and not name.endswith("__")]
