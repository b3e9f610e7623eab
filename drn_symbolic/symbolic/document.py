"""A document as a list of blocks, so that text and LaTeX say the same things.

Each symbol is defined once, before its use or in the "where" that follows it. A line of `Formulas` defines
its left side, and a `Paragraph` lists the symbols that it `defines` in words.
"""

import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import sympy as sp

from .displays import Numeral

CONJECTURE = (
    "These formulas are conjectures from the replica method, exact in the limit of large dimension "
    "(Cui, Krzakala and Zdeborová, ICML 2023)."
)


class Code(NamedTuple):
    """A user's own text, shown letter for letter."""

    text: str


Part: TypeAlias = "str | Code | sp.Basic"  # prose or a number as text, a user's text, or a formula


def listed(items: Iterable[Part], gap: str = ", ") -> list[Part]:
    """The items with commas between them."""
    return [part for item in items for part in (gap, item)][1:]


def enumerated(items: Iterable["Part | list[Part]"]) -> list[Part]:
    """The items as in "a, b and c". An item may have several parts."""
    each = [item if isinstance(item, list) else [item] for item in items]
    gaps = ["", *[", "] * (len(each) - 2), " and "]
    return [part for gap, parts in zip(gaps, each, strict=False) for part in (gap, *parts)][1:]


def valued(symbol: sp.Basic, text: str) -> list[Part]:
    """A symbol with the value that the user typed for it."""
    if re.fullmatch(r"-?\d+([./]\d+)?", text):
        return [sp.Eq(symbol, Numeral(text), evaluate=False)]
    return [symbol, " = ", Code(text)]


class Heading(NamedTuple):
    title: str


class Paragraph:
    """Prose, mixed with `Code` and with short formulas. A sum of paragraphs runs on as one."""

    def __init__(self, *parts: Part, defines: Iterable[sp.Basic] = ()) -> None:
        self.parts, self.defines = tuple(part for part in parts if part != ""), tuple(defines)

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __add__(self, other: "Paragraph") -> "Paragraph":
        gap = [" "] if self and other else []
        return Paragraph(*self.parts, *gap, *other.parts, defines=self.defines + other.defines)

    @classmethod
    def of_clauses(cls, opening: str, clauses: Sequence["Paragraph"], ending: str) -> "Paragraph":
        """A sentence that lists the clauses, with "and" before the last."""
        is_long = clauses[2:] or any(isinstance(part, str) and ", " in part for part in clauses[0].parts)
        gaps = [opening, *[", "] * (len(clauses) - 2), ", and " if is_long else " and "]
        parts = (part for gap, own in zip(gaps, clauses, strict=False) for part in (gap, *own.parts))
        return cls(*parts, ending, defines=[v for own in clauses for v in own.defines])


class Echo(Paragraph):
    """The user's inputs, repeated. A paper does not print them, so in LaTeX they are a comment."""


def sentence(template: str, **values: "Part | Paragraph | list[Part]") -> Paragraph:
    """Prose in which {name} is one of the `values`, or else a symbol. {name:new} also defines it.

    >>> words = sentence("The weights {W[l]:new} have the variance {Delta}.", Delta=sp.S.Half)
    >>> words.parts, words.defines
    (('The weights ', W[l], ' have the variance ', 1/2, '.'), (W[l],))
    """
    parts: list[Part] = []
    defines: list[sp.Basic] = []
    for prose, name, mark, _ in string.Formatter().parse(template):
        parts.append(prose)
        if not name:
            continue
        stem, _, index = name.rstrip("]").partition("[")
        value = values.get(name, sp.IndexedBase(stem)[sp.Symbol(index)] if index else sp.Symbol(name))
        if isinstance(value, Paragraph):
            defines += value.defines
            value = list(value.parts)
        parts += (own := value if isinstance(value, list) else [value])
        defines += [part for part in own if mark == "new" and isinstance(part, sp.Basic)]
    return Paragraph(*parts, defines=defines)


class Formula(NamedTuple):
    """The line left = meaning = right = value, of which all but `left` may be left out."""

    left: sp.Basic
    right: sp.Basic | None
    value: str | None = None
    meaning: sp.Basic | None = None


class Formulas(NamedTuple):
    """A display. Its lines define their left sides, unless they `are_claims` about known symbols."""

    lines: list[Formula]
    are_claims: bool = False


class Table(NamedTuple):
    header: list[Part]
    rows: Sequence[Sequence[Part]]


class Figure(NamedTuple):
    file: str
    caption: str


Block: TypeAlias = Heading | Paragraph | Formulas | Table | Figure


def formulas_in(blocks: Iterable[Block]) -> sp.Tuple:
    """Every formula that the blocks show."""
    parts: list[Part | None] = []
    for block in blocks:
        if isinstance(block, Formulas):
            parts += [side for line in block.lines for side in line]
        elif isinstance(block, Paragraph | Table):
            parts += block.header if isinstance(block, Table) else block.parts
    return sp.Tuple(*(part for part in parts if isinstance(part, sp.Basic)), sympify=False)


def goes_on(block: Block) -> bool:
    """Whether a block continues a sentence: it is a display, or prose that starts in lower case."""
    first = block.parts[0] if isinstance(block, Paragraph) and block else None
    return isinstance(block, Formulas) or (isinstance(first, str) and first[:1].islower())
