"""Long formulas as LaTeX lines that fit the page. TeX breaks no display, so parts get names."""

import itertools
import re
from decimal import Decimal

import sympy as sp

from .printing import latex, terms
from .symbols import indexed

LINE = 62.0  # in digits of 10 pt, of which the article class has 69 to the line
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_WORDS = r"\sin \cos \tan \sinh \cosh \tanh \ln \max \min \exp \arcsin \arccos \arctan \cot \coth \sec \csc"
_WIDTHS = {"+": 2.5, "-": 2.5, "=": 2.7, "<": 2.7, ">": 2.7, ",": 0.9, "(": 1.4, ")": 1.4, "[": 1.0, "]": 1.0}
_WIDTHS |= {word: len(word) - 0.4 for word in _WORDS.split()} | {r"\sqrt": 2.0, r"\int": 2.6, r"\prod": 2.9}
_WIDTHS |= dict.fromkeys((r"\wedge", r"\vee", r"\leq", r"\geq", r"\neq", r"\cdot", r"\sim", "&"), 2.7)
_WIDTHS |= dict.fromkeys((r"\right", r"\!", r"\mathbb", r"\mathcal", r"\mathrm", r"\hat", r"\bar"), 0.0)
_WIDTHS |= {r"\left": 0.4, r"\operatorname": 0.3, r"\,": 0.4, r"\text": 0.0, r"\limits": 0.0}


def width(code: str) -> float:
    """An estimate, on the high side, of the width of LaTeX mathematics."""
    tokens = iter(_TOKEN.findall(code))

    def item(token: str) -> float:
        if token == "{":
            return group()
        if token == r"\frac":
            return max(item(next(tokens)), item(next(tokens))) + 0.6
        if token in "^_":
            return 0.8 * item(next(tokens))
        if token == r"\begin":
            item(next(tokens))
            return group() + 3
        return _WIDTHS.get(
            token, 1.0 if token.isdigit() else 1.7 if token.isupper() or token in "mw" else 1.2
        )

    def group() -> float:
        rows = [0.0]
        for token in tokens:
            if token == r"\end":
                item(next(tokens))
            if token in ("}", r"\end"):
                break
            if token == "\\\\":
                rows.append(0.0)
            else:
                rows[-1] += item(token)
        return max(rows)

    return group()


def _long_number(number: sp.Rational, room: float) -> list[str]:
    size = int(room) - 4
    above, below = (re.findall(f".{{1,{size}}}", str(Decimal(n))) for n in (number.p, number.q))
    lines = above if number.q == 1 else [*above, r"\big/\," + below[0], *below[1:]]
    return [
        line if i in (len(above) - 1, len(lines) - 1) else line + r"\backslash"
        for i, line in enumerate(lines)
    ]


def _is_long_product(e: sp.Basic) -> bool:
    return e.is_Mul and len(e.args) > 8


class Breaker:
    """Turns equations into the rows of an `align*`. The names U₁, U₂, … run on from one call to the next."""

    def __init__(self) -> None:
        self._names = (indexed("U", i) for i in itertools.count(1))

    def rows(self, lhs: sp.Basic, rhs: sp.Basic, room: float) -> tuple[list[str], list[str]]:
        """The rows of one equation, whose right side has `room`, and those that define its names."""
        named: dict[sp.Basic, sp.Symbol] = {}
        if width(latex(rhs)) <= room:
            lines = [latex(rhs)]
        elif rhs.is_Rational:
            lines = _long_number(rhs, room)
        elif _is_long_product(rhs):
            lines = [""]
            for factor in sorted(rhs.args, key=lambda e: (len(str(e)), str(e))):  # χ₂ before χ₁₀
                code = latex(self._shorten(factor, room - 8, named))
                needs_brackets = factor.is_Add or (lines[-1] and not code.lstrip("\\")[0].isalpha())
                code = rf"\left({code}\right)" if needs_brackets else code
                if width(lines[-1] + code) > room - 5:
                    lines.append(r"\times")
                lines[-1] += " " + code
        else:
            lines = []
            for term in terms(rhs) if rhs.is_Add else [rhs]:
                code = latex(self._shorten(term, room - 5, named))
                code = code if not lines or code.startswith("-") else "+ " + code
                if lines and width(lines[-1] + code) <= room - 2:
                    lines[-1] += " " + code
                else:
                    lines.append(code)
        own = [f"{latex(lhs)} &= {lines[0]}", *(rf"&\quad {line}" for line in lines[1:])]
        return own, [
            row
            for part, name in named.items()
            for rows in self.rows(name, part, min(room, LINE - 8))
            for row in rows
        ]

    def _shorten(self, whole: sp.Basic, room: float, named: dict[sp.Basic, sp.Symbol]) -> sp.Basic:
        """Name the widest parts of a term, sums first, until it fits."""
        while width(latex(whole)) > room:
            if _is_long_product(whole):
                return named.setdefault(whole, next(self._names))
            nodes = [e for e in sp.preorder_traversal(whole) if isinstance(e, sp.Expr) and e is not whole]
            sizes = {e: width(latex(e)) for e in nodes if not e.is_Symbol}
            parts = [e for e in sizes if sizes[e] > 12 and (e.is_Add or e.is_Rational)] or list(sizes)
            if not parts:
                break
            part = max(parts, key=sizes.__getitem__)
            if part not in named:
                named[part] = next(self._names)
            whole = whole.xreplace({part: named[part]})
        return whole
