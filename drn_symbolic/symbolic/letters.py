"""Renaming the letters of a report, such as d and y, when a user's parameter or `--name` has taken them.

The theory's own symbols are never renamed: `symbols.parameter` marks the user's parameter instead.
"""

import re
from collections.abc import Callable, Sequence
from string import Template

import sympy as sp

from . import printing
from .document import Block, Display, Formula, Formulas, Paragraph, Part, Table

# The substitute for each letter. No parameter can have the name of a substitute, or print like one.
SUBSTITUTES = {
    "d": "k_0", "y": "y_*", "n": "n_*", "l": "j_*", "sigma": "sigma_*", "mu": "mu_*", "omega": "omega_*",
    "zeta": "zeta_*", "Sigma": "Sigma_*", "Delta": "Delta_*", "t": "t_*",
    "f": "f_*", "h": "h_*", "theta": "theta_*",
    "k": "k_*", "g": "g_*", "a": "a_*", "c": "c_*", "gamma": "gamma_*",
}  # fmt: skip
d, y, n, layer, mu, zeta, Sigma = sp.symbols("d y n l mu zeta Sigma")  # not declared real, as parameters are
READOUT = sp.Symbol("w_out")
SIGMA, MU = sp.Function("sigma"), sp.Function("mu")


def _mapped(block: Block, change: Callable[[Part], Part]) -> Block:
    if isinstance(block, Paragraph):
        return type(block)(*map(change, block.parts))
    if isinstance(block, Formulas):
        return Formulas([Formula(change(left), change(right), value) for left, right, value in block.lines])
    if isinstance(block, Table):
        return Table(list(map(change, block.header)), block.rows)
    return block


def with_distinct_letters(blocks: Sequence[Block], name: str | None = None) -> list[Block]:
    """The blocks with no letter that means two things, and with the activation called `name`."""
    parts: list[Part] = []
    for block in blocks:
        _mapped(block, parts.append)
    symbols = {symbol for part in parts if isinstance(part, sp.Basic) for symbol in part.atoms(sp.Symbol)}
    names = {v.name: SUBSTITUTES[v.name] for v in symbols if v.is_real and v.name in SUBSTITUTES}
    names |= {"sigma": name} if name else {}
    renamed = {sp.Symbol(old): sp.Symbol(new) for old, new in names.items()}
    if "sigma" in names:
        moments = (v for v in symbols if re.fullmatch(r"E_sigma2(_\d+)?", v.name))
        renamed |= {v: sp.Symbol(v.name.replace("E_sigma2", f"<{names['sigma']}^2>")) for v in moments}

    def change(part: Part) -> Part:
        if not (names and isinstance(part, sp.Basic)):
            return part
        for old, new in names.items():
            part = part.replace(sp.Function(old), sp.Function(new))
        return part.xreplace(renamed)

    def filled(template: str, show: Callable[[sp.Basic], str]) -> str:
        letters = {old: show(sp.Symbol(names.get(old, old))) for old in SUBSTITUTES}
        return Template(template).safe_substitute(letters)

    return [
        Display(filled(block.text, printing.text), filled(block.latex, lambda v: f"{{{printing.latex(v)}}}"))
        if isinstance(block, Display)
        else _mapped(block, change)
        for block in blocks
    ]
