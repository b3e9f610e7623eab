"""Long formulas as LaTeX lines that fit the page. TeX cannot break a display, so wide parts get names."""

import re
from collections.abc import Iterator
from decimal import Decimal

import sympy as sp

from .displays import InOrder
from .integrals import Bound
from .printing import latex, terms
from .symbols import indexed

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_WORDS = r"\sin \cos \tan \sinh \cosh \tanh \ln \max \min \exp \arcsin \arccos \arctan \cot \coth \sec \csc"
_OPERATORS = r"= < > & \wedge \vee \leq \geq \neq \cdot \times \sim \odot"
# The width of each token, in digits of 10 pt.
_WIDTHS = {"+": 2.5, "-": 2.5, ",": 0.9, ";": 0.9, "'": 0.6, ".": 0.6}
_WIDTHS |= {"(": 0.8, ")": 0.8, "[": 0.6, "]": 0.6, "|": 0.6, "m": 1.8, "w": 1.5, "M": 2.4, "W": 2.2}
_WIDTHS |= {word: 0.9 * len(word) - 0.6 for word in _WORDS.split()} | {r"\sqrt": 1.9, r"\int": 2.6}
_WIDTHS |= dict.fromkeys(_OPERATORS.split(), 2.7)
_WIDTHS |= dict.fromkeys((r"\right", r"\mathbb", r"\mathcal", r"\mathrm", r"\hat", r"\bar", r"\limits"), 0.0)
_WIDTHS |= {r"\left": 0.65, r"\!": -0.3, r"\,": 0.35, r"\operatorname": 0.3, r"\text": 0.0, r"\prod": 2.9}
_WIDTHS |= {r"\sum": 1.0}  # its limits stand below it, and count as a subscript
_WIDTHS |= dict.fromkeys((r"\Phi", r"\Delta", r"\Lambda", r"\Gamma", r"\Sigma", r"\Omega", r"\infty"), 1.7)
_WIDTHS |= dict.fromkeys((r"\alpha", r"\varphi", r"\omega", r"\chi", r"\psi"), 1.35)
TALL, RAISED = 1.5, 0.4  # what a pair of brackets gains around a fraction, and around a power or a root
INDENT = 2  # the \quad before each line of a formula but the first


def width(code: str) -> float:
    """An estimate, on the high side, of the width of LaTeX mathematics, in digits of 10 pt."""
    tokens = iter(_TOKEN.findall(code))
    growths = [0.0]  # for each bracket that is open, the width that it gains from its tallest content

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
    """A rational in lines of digits. A backslash ends a line whose integer goes on in the next."""
    size = int(room) - 4
    above, below = (re.findall(f".{{1,{size}}}", str(Decimal(n))) for n in (number.p, number.q))
    above, below = ([line + r"\backslash" for line in lines[:-1]] + lines[-1:] for lines in (above, below))
    return above if number.q == 1 else [*above, r"\big/\," + below[0], *below[1:]]


def _is_long_product(e: sp.Basic) -> bool:
    return e.is_Mul and len(e.args) > 8


def _addends(e: sp.Basic, room: float) -> list[sp.Basic]:
    """The terms of `e`. A factor on a wide sum of integrals goes inside, so that lines can end there."""
    if e.is_Add or isinstance(e, InOrder):
        return [part for term in (terms(e) if e.is_Add else e.args) for part in _addends(term, room)]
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
            has_minus = isinstance(term, sp.Expr) and term.could_extract_minus_sign()
            margin = INDENT if has_minus else INDENT + _WIDTHS["+"]
            first, *rest = self._factors(term, room - margin if lines else room)
            first = first if not lines or first.startswith("-") else "+ " + first
            if lines and not rest and width(lines[-1] + first) <= room - INDENT * bool(lines[1:]):
                lines[-1] += " " + first
            else:
                lines += [first, *rest]
        return lines

    def short(self, e: sp.Basic, room: float) -> str:
        """A formula on one line."""
        return latex(self._shorten(e, room))

    def definitions(self) -> Iterator[tuple[sp.Symbol, sp.Basic]]:
        """Each name not yet defined, with its part. Printing a part may add names, which then follow."""
        while self._undefined:
            part = self._undefined.pop(0)
            yield self._names[part], part

    def _factors(self, term: sp.Basic, room: float) -> list[str]:
        """The lines of one term. Only a long product, or a product with an integral, is cut."""
        integrals = [f for f in term.args if isinstance(f, Bound)] if term.is_Mul else []
        if width(latex(term)) <= room or not (_is_long_product(term) or integrals):
            return [self.short(term, room)]
        rest = sp.Mul(*(f for f in term.args if f not in integrals)) if integrals else sp.S.One
        lines = ["-" if rest == -1 else ""]
        if rest not in (1, -1):
            lines = [self._bracketed(rest, room)]
        for factor in integrals or sorted(term.args, key=lambda e: (len(str(e)), str(e))):  # χ₂ before χ₁₀
            code = self._bracketed(factor, room - (INDENT + _WIDTHS[r"\times"]), after=lines[-1])
            if width(lines[-1] + code) > room - INDENT * bool(lines[1:]) and lines[-1].strip("-"):
                lines.append(r"\times")
            lines[-1] += r"\," * bool(integrals) + " " + code
        return lines

    def _bracketed(self, factor: sp.Basic, room: float, after: str = "") -> str:
        """A factor, in brackets if it is a sum, or if it could run into the code that it comes `after`."""
        code = self.short(factor, room - 4 * factor.is_Add)
        is_apart = not factor.is_Add and (not after or code.lstrip("\\")[0].isalpha())
        return code if is_apart else rf"\left({code}\right)"

    def _name(self, part: sp.Basic) -> sp.Symbol:
        if part not in self._names:
            self._names[part] = indexed("U", len(self._names) + 1)
            self._undefined.append(part)
        return self._names[part]

    def _shorten(self, whole: sp.Basic, room: float) -> sp.Basic:
        """Name the part that saves most width, by preference a sum or a whole argument, until all fits."""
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
            natural = [e for e in sizes if sizes[e] > 6 and (e.is_Add or e.is_Rational or e in arguments)]
            named = [e for e in natural if e in self._names]
            part = max(named or natural or sizes, key=lambda e: sizes[e] * nodes.count(e))
            whole = whole.xreplace({part: self._name(part)})
        return whole
