"""Short scripts on the public API. Each has `OUTPUTS`: the functions that make the files beside it."""

import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent


def outputs() -> dict[Path, Callable[[], str | Figure]]:
    """Every output file, and the function that makes it."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "__main__"]
    scripts = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return {HERE / name: make for script in scripts for name, make in script.OUTPUTS.items()}


def document(sections: dict[str, str], columns: int = 1) -> str:
    """LaTeX fragments, by title, as one article. Two columns are 3.25 in wide, as at ICML."""
    body = "".join(f"\\section*{{{title}}}\n\n{text.strip()}\n\n" for title, text in sections.items())
    layout = [r"\documentclass{article}"]
    if columns == 2:
        layout = [r"\documentclass[twocolumn]{article}", r"\textwidth=6.75in \columnsep=0.25in \raggedbottom"]
    return "\n".join(
        [*layout, r"\usepackage{amsmath,amssymb}", r"\begin{document}", "", body + r"\end{document}", ""]
    )
