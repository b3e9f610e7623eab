"""Our incidental letters give way to the user's: to a parameter of the same name, and to `--name`.

The theory's own symbols do not. A parameter that is named like one of those is marked instead.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from string import Template

import sympy as sp

from . import printing
from .document import Block, Display, Formula, Formulas, Paragraph, Part, Table

# No parameter can have one of these names on the right, or print like it.
OTHERS = {
    "d": "k_0", "y": "y_*", "n": "n_*", "l": "j_*", "sigma": "sigma_*", "mu": "mu_*", "omega": "omega_*",
    "zeta": "zeta_*", "Sigma": "Sigma_*", "Delta": "Delta_*", "t": "t_*",
    "f": "f_*", "h": "h_*", "theta": "theta_*",
    "k": "k_*", "g": "g_*", "a": "a_*", "c": "c_*", "gamma": "gamma_*",
}  # fmt: skip
d, y, n, layer, mu, omega, zeta, Sigma = sp.symbols("d y n l mu omega zeta Sigma")  # users' symbols are real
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


def _formulas(blocks: Sequence[Block]) -> Iterator[sp.Basic]:
    for block in blocks:
        parts = (
            block.parts if isinstance(block, Paragraph) else block.header if isinstance(block, Table) else ()
        )
        sides = (side for line in block.lines for side in line) if isinstance(block, Formulas) else parts
        yield from (side for side in sides if isinstance(side, sp.Basic))


def apart(blocks: Sequence[Block], name: str | None = None) -> list[Block]:
    """The blocks with no letter that means two things, and with the activation called `name`."""
    symbols = {symbol for e in _formulas(blocks) for symbol in e.atoms(sp.Symbol)}
    names = {v.name: OTHERS[v.name] for v in symbols if v.is_real and v.name in OTHERS}
    names |= {"sigma": name} if name else {}
    own = {sp.Symbol(old): sp.Symbol(new) for old, new in names.items()}
    if "sigma" in names:
        moments = (v for v in symbols if re.fullmatch(r"E_sigma2(_\d+)?", v.name))
        own |= {v: sp.Symbol(v.name.replace("E_sigma2", f"<{names['sigma']}^2>")) for v in moments}

    def change(part: Part) -> Part:
        if not (names and isinstance(part, sp.Basic)):
            return part
        for old, new in names.items():
            part = part.replace(sp.Function(old), sp.Function(new))
        return part.xreplace(own)

    def filled(template: str, show: Callable[[sp.Basic], str]) -> str:
        return Template(template).safe_substitute(
            {old: show(sp.Symbol(names.get(old, old))) for old in OTHERS}
        )

    return [
        Display(filled(block.text, printing.text), filled(block.latex, lambda v: f"{{{printing.latex(v)}}}"))
        if isinstance(block, Display)
        else _mapped(block, change)
        for block in blocks
    ]
