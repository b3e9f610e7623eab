"""The helpers that an exported module needs, cut from the files beside this one."""

import ast
import functools
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

BACKENDS = ("numpy", "mpmath")
REQUIREMENTS = {"numpy": "numpy 1.23 and SciPy 1.9", "mpmath": "mpmath 1.2"}


class Helper(NamedTuple):
    """One name that a module may use. It is imported from a `module`, or else has a `source`."""

    name: str
    source: str
    module: str | None = None
    is_alias: bool = False  # one of several names that are assigned in one line


def _helpers_in(file: str) -> Iterator[Helper]:
    text = resources.files(__package__).joinpath(file).read_text("ascii")
    for node in ast.parse(text).body[1:]:
        source = ast.get_source_segment(text, node) or ""
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            module = getattr(node, "module", "")
            yield from (Helper(a.asname or a.name, ast.unparse(a), module) for a in node.names)
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Tuple):
            pairs = zip(target.elts, getattr(node.value, "elts", ()), strict=True)
            yield from (Helper(ast.unparse(name), ast.unparse(e), is_alias=True) for name, e in pairs)
        elif isinstance(node, ast.Assign):
            yield Helper(ast.unparse(node.targets[0]).partition(".")[0], source)
        elif isinstance(node, ast.FunctionDef):
            yield Helper(node.name, source)


@functools.cache
def helpers(backend: str) -> tuple[Helper, ...]:
    """All that a module with this backend may use, in the order in which it is printed."""
    return tuple(
        each for file in (f"with_{backend}.py", "calls.py", "functions.py") for each in _helpers_in(file)
    )


@functools.cache
def provided() -> frozenset[str]:
    """The names that a module may have beside those of its formulas."""
    return frozenset(each.name for backend in BACKENDS for each in helpers(backend))


def _global_names(source: str) -> set[str]:
    """The names that some code reads and does not bind itself."""
    tree = ast.parse(source)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return {node.id for node in names} - (bound if isinstance(tree.body[0], ast.FunctionDef) else set())


def needed(sources: list[str], backend: str) -> tuple[list[str], list[str]]:
    """The lines that open a module with these `sources`, and the helper functions that follow its own."""
    names = set().union(*map(_global_names, sources))
    used: list[Helper] = []
    while new := [each for each in helpers(backend) if each.name in names and each not in used]:
        used += new
        names = names.union(*(_global_names(each.source) for each in new if each.module is None))
    used = [each for each in helpers(backend) if each in used]
    imports = ["from contextlib import suppress", ""] * ("suppress" in names)
    imports += [f"import {each.source}" for each in used if each.module == ""]
    for module in dict.fromkeys(each.module for each in used if each.module not in (None, "", "contextlib")):
        imports.append(
            f"from {module} import {', '.join(sorted(e.source for e in used if e.module == module))}"
        )
    own = [each for each in used if each.module is None and not each.is_alias]
    lines = [each.source for each in own if not each.source.startswith("def ")]
    if aliases := [each for each in used if each.is_alias]:
        for i in range(0, len(aliases), 5):
            lines.append(" = ".join(map(", ".join, list(zip(*aliases[i : i + 5], strict=True))[:2])))
    return [*imports, "", *lines], [each.source for each in own if each.source.startswith("def ")]
