"""The letters of a document, such as d and y. Each gives way if a user's parameter or `--name` has taken it.

The theory's own symbols are never renamed: `symbols.parameter` marks the user's parameter instead.
"""

import re
from collections.abc import Callable, Sequence

import sympy as sp

from .document import Block, Formula, Formulas, Paragraph, Part, Table, formulas_in

_LETTERS = "d y n l i j sigma mu nu omega zeta Sigma Delta t f h theta k g a c gamma v p psi beta"
# The substitute for each letter. No parameter can have the name of a substitute, or print like one.
SUBSTITUTES = {letter: f"{letter}_*" for letter in _LETTERS.split()}
# The letters are not declared real, as parameters are.
d, y, n, layer, mu, nu, zeta, Sigma = sp.symbols("d y n l mu nu zeta Sigma")
READOUT, LABEL_NOISE, GUESS = sp.symbols("a zeta_0 y_hat")
SIGMA, SIGN_OF = sp.Function("sigma"), sp.Function("sign")


def mapped(block: Block, change: Callable[[sp.Basic], sp.Basic]) -> Block:
    """The block with each of its formulas changed."""

    def part(given: "Part | None") -> Part:
        return change(given) if isinstance(given, sp.Basic) else given

    if isinstance(block, Paragraph):
        return type(block)(*map(part, block.parts), defines=map(change, block.defines))
    if isinstance(block, Formulas):
        return block._replace(lines=[Formula._make(map(part, line)) for line in block.lines])
    if isinstance(block, Table):
        return Table(list(map(part, block.header)), block.rows)
    return block


def with_distinct_letters(blocks: Sequence[Block], name: str | None = None) -> list[Block]:
    """The blocks with no letter that means two things, and with the activation called `name`."""
    symbols = formulas_in(blocks).atoms(sp.Symbol)
    names = {v.name: SUBSTITUTES[v.name] for v in symbols if v.is_real and v.name in SUBSTITUTES}
    names |= {"sigma": name} if name else {}
    renamed = {sp.Symbol(old): sp.Symbol(new) for old, new in names.items()}
    if any(v.name == "lambda" for v in symbols):  # lam prints as λ too
        renamed |= {v: sp.Symbol("lam_*") for v in symbols if v.name == "lam"}
    if "sigma" in names:
        moments = (v for v in symbols if re.fullmatch(r"E_sigma2(_\d+)?", v.name))
        renamed |= {v: sp.Symbol(v.name.replace("E_sigma2", f"<{names['sigma']}^2>")) for v in moments}

    def change(e: sp.Basic) -> sp.Basic:
        for old, new in names.items():
            e = e.replace(sp.Function(old), sp.Function(new))
        if not e.has(*renamed):
            return e
        # The index of a layer's quantity sets it apart from a parameter, so its letter stays.
        return e.xreplace(renamed | {base: base for base in e.atoms(sp.IndexedBase)})

    return [mapped(block, change) for block in blocks] if renamed else list(blocks)
