"""A document as a list of blocks, so that text and LaTeX say the same things."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import sympy as sp

CONJECTURE = (
    "These formulas are conjectures from the replica method, exact in the limit of large dimension "
    "(Cui, Krzakala and Zdeborová, ICML 2023)."
)
NORMAL_LAW = "Φ and φ are the standard normal distribution function and density. "


class Code(NamedTuple):
    """A user's own text, shown letter for letter."""

    text: str


Part: TypeAlias = "str | Code | sp.Basic"  # prose or a number as text, a user's text, or a formula


def listed(items: Iterable[Part], gap: str = ", ") -> list[Part]:
    """The items with commas between them."""
    return [part for item in items for part in (gap, item)][1:]


class Heading(NamedTuple):
    title: str


class Paragraph:
    """Prose, mixed with `Code` and with short formulas."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts


class Echo(Paragraph):
    """The user's inputs, repeated. A paper does not print them, so in LaTeX they are a comment."""


class Formula(NamedTuple):
    """The line left = right = value, in which `right` and `value` may each be left out."""

    left: sp.Basic
    right: sp.Basic | None
    value: str | None = None


class Formulas(NamedTuple):
    lines: list[Formula]


class Display(NamedTuple):
    """A line about vectors and matrices, which is never computed with. $d stands for the letter d."""

    text: str
    latex: str


class Table(NamedTuple):
    header: list[Part]
    rows: Sequence[Sequence[Part]]


class Figure(NamedTuple):
    file: str
    caption: str


Block: TypeAlias = Heading | Paragraph | Formulas | Display | Table | Figure


def label_display(text: str, tex: str, output: str) -> Display:
    """The line y = output(field), from the field as text and as LaTeX. An empty `output` is the identity."""
    if output:
        name = r"\operatorname{sign}" if output == "sign" else output
        text, tex = f"{output}({text})", rf"{name}\Bigl({tex}\Bigr)"
    return Display(f"$y = {text}", f"$y = {tex}.")
