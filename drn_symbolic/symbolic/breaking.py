"""Long formulas as LaTeX lines that fit the page. TeX breaks no display, so parts get names."""

import re
from collections.abc import Iterator
from decimal import Decimal

import sympy as sp

from .integrals import Bound
from .printing import latex, terms
from .symbols import indexed

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_WORDS = r"\sin \cos \tan \sinh \cosh \tanh \ln \max \min \exp \arcsin \arccos \arctan \cot \coth \sec \csc"
_WIDTHS = {"+": 2.5, "-": 2.5, "=": 2.7, "<": 2.7, ">": 2.7, ",": 0.9, ";": 0.9, "'": 0.6, ".": 0.6}
_WIDTHS |= {"(": 0.8, ")": 0.8, "[": 0.6, "]": 0.6, "|": 0.6, "m": 1.8, "w": 1.5, "M": 2.4, "W": 2.2}
_WIDTHS |= {word: 0.9 * len(word) - 0.6 for word in _WORDS.split()} | {r"\sqrt": 1.9, r"\int": 2.6}
_WIDTHS |= dict.fromkeys(
    (r"\wedge", r"\vee", r"\leq", r"\geq", r"\neq", r"\cdot", r"\times", r"\sim", "&"), 2.7
)
_WIDTHS |= dict.fromkeys((r"\right", r"\mathbb", r"\mathcal", r"\mathrm", r"\hat", r"\bar", r"\limits"), 0.0)
_WIDTHS |= {r"\left": 0.65, r"\!": -0.3, r"\,": 0.35, r"\operatorname": 0.3, r"\text": 0.0, r"\prod": 2.9}
_WIDTHS |= dict.fromkeys((r"\Phi", r"\Delta", r"\Lambda", r"\Gamma", r"\Sigma", r"\Omega", r"\infty"), 1.7)
_WIDTHS |= dict.fromkeys((r"\alpha", r"\varphi", r"\omega", r"\chi", r"\psi"), 1.35)
TALL, RAISED = 1.5, 0.4  # what a pair of brackets gains around a fraction, and around a power or a root


def width(code: str) -> float:
    """An estimate, on the high side, of the width of LaTeX mathematics, in digits of 10 pt."""
    tokens = iter(_TOKEN.findall(code))
    growths = [0.0]  # of the brackets that are open

    def item(token: str) -> float:
        growths[-1] = max(growths[-1], {r"\frac": TALL, "^": RAISED, r"\sqrt": RAISED}.get(token, 0))
        if token == "{":
            return group()
        if token == r"\frac":
            return max(item(next(tokens)), item(next(tokens))) + 0.5
        if token in "^_":
            return 0.8 * item(next(tokens)) + 0.1
        if token == r"\begin":
            item(next(tokens))
            return group() + 3
        if token == r"\left":
            growths.append(0.0)
        if token == r"\right" and growths[1:]:
            growths[-2] = max(growths[-2:])
            return growths.pop()
        return _WIDTHS.get(token, 1.0 if token.isdigit() else 1.65 if token.isupper() else 1.12)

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


def _addends(e: sp.Basic, room: float) -> list[sp.Basic]:
    """The terms of `e`. A factor on a wide sum of integrals goes inside, so that lines can end there."""
    if e.is_Add:
        return [part for term in terms(e) for part in _addends(term, room)]
    sums = [f for f in sp.Mul.make_args(e) if f.is_Add and f.has(Bound)] if e.is_Mul else []
    if len(sums) != 1 or width(latex(e)) <= room:
        return [e]
    return [part for term in terms(sums[0]) for part in _addends(e / sums[0] * term, room)]


class Breaker:
    """Turns equations into the rows of an `align*`. A name U₁, U₂, … keeps its meaning from call to call."""

    def __init__(self) -> None:
        self._names: dict[sp.Basic, sp.Symbol] = {}
        self._undefined: list[sp.Basic] = []

    def lines(self, e: sp.Basic, room: float) -> list[str]:
        """A formula in lines that are no wider than `room`."""
        if width(latex(e)) <= room:
            return [latex(e)]
        if e.is_Rational:
            return _long_number(e, room)
        lines: list[str] = []
        for term in _addends(e, room - 5):
            first, *rest = self._factors(term, room - (2 if _is_negative(term) else 4.5) * bool(lines))
            first = first if not lines or first.startswith("-") else "+ " + first
            if lines and not rest and width(lines[-1] + first) <= room - 2 * bool(lines[1:]):
                lines[-1] += " " + first
            else:
                lines += [first, *rest]
        return lines

    def short(self, e: sp.Basic, room: float) -> str:
        """A formula on one line."""
        return latex(self._shorten(e, room))

    def definitions(self) -> Iterator[tuple[sp.Symbol, sp.Basic]]:
        """The names that are new, with their parts; also those that are made while these are printed."""
        while self._undefined:
            part = self._undefined.pop(0)
            yield self._names[part], part

    def _factors(self, term: sp.Basic, room: float) -> list[str]:
        """One term. A product of many factors, or of an integral and what stands before it, is cut."""
        tall = [f for f in term.args if isinstance(f, Bound)] if term.is_Mul else []
        if width(latex(term)) <= room or not (_is_long_product(term) or tall):
            return [self.short(term, room)]
        if tall:
            rest = sp.Mul(*(f for f in term.args if f not in tall))
            lines = ["-" if rest == -1 else "" if rest == 1 else self._bracketed(rest, room)]
        else:
            lines = [""]
        for factor in tall or sorted(term.args, key=lambda e: (len(str(e)), str(e))):  # χ₂ before χ₁₀
            code = self._bracketed(factor, room - 4.7, after=lines[-1])
            if width(lines[-1] + code) > room - 2 * bool(lines[1:]) and lines[-1].strip("-"):
                lines.append(r"\times")
            lines[-1] += r"\," * bool(tall) + " " + code
        return lines

    def _bracketed(self, factor: sp.Basic, room: float, after: str = "") -> str:
        code = self.short(factor, room - 4 * factor.is_Add)
        is_apart = not factor.is_Add and (not after or code.lstrip("\\")[0].isalpha())
        return code if is_apart else rf"\left({code}\right)"

    def _name(self, part: sp.Basic) -> sp.Symbol:
        if part not in self._names:
            self._names[part] = indexed("U", len(self._names) + 1)
            self._undefined.append(part)
        return self._names[part]

    def _shorten(self, whole: sp.Basic, room: float) -> sp.Basic:
        """Name parts of a term until it fits: the one that saves most, and a whole argument if it can."""
        while width(latex(whole)) > room:
            if _is_long_product(whole):
                return self._name(whole)
            nodes = [e for e in sp.preorder_traversal(whole) if isinstance(e, sp.Expr) and e is not whole]
            sizes = {e: width(latex(e)) for e in nodes if not e.is_Symbol and not e.is_infinite}
            sizes = {e: size for e, size in sizes.items() if size > 4}
            if not sizes:
                break
            arguments = {a for e in (whole, *nodes) if e.is_Function or isinstance(e, Bound) for a in e.args}
            arguments -= {e.args[0] for e in whole.atoms(Bound)}  # a mean of a bare name would say little
            whole_ones = [e for e in sizes if sizes[e] > 6 and (e.is_Add or e.is_Rational or e in arguments)]
            known = [e for e in whole_ones if e in self._names]
            part = max(known or whole_ones or sizes, key=lambda e: sizes[e] * nodes.count(e))
            whole = whole.xreplace({part: self._name(part)})
        return whole


def _is_negative(term: sp.Basic) -> bool:
    return isinstance(term, sp.Expr) and term.could_extract_minus_sign()
