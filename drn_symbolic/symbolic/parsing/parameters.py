"""Users' free symbols: their values (--param) and signs (--assume); and numbers that may contain them."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import sympy as sp
from sympy.printing.latex import greek_letters_set

from ...errors import InputError, suggestion
from ..aliases import Inputs, Several, Typed
from ..printing import text as as_text
from ..symbols import parameter, typed_name, x
from . import limits
from .expressions import parse
from .functions import USUAL, Vocabulary, as_value
from .tokens import NAME, NUMBER, spelled

INFINITY = ("inf", "infinity", "oo")
_PREFIXED_INFINITY = re.compile(r"(np|numpy|jnp|math|mp|mpmath|torch)\.inf|(sp|sympy)\.oo")


def typed(value: object) -> str:
    """A Python or sympy value as the text that means it. A float means its shortest decimal form."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, sp.Basic):
        floats = value.atoms(sp.Float)
        exact = {f: limits.literal(repr(float(f)) if f._prec <= 53 else str(f)) for f in floats}
        # Printed bare, sympy's constants would be read as parameters, and its sinc would be ambiguous.
        constants = value.atoms(sp.NumberSymbol, type(sp.I)) - {sp.pi, sp.E}
        formula = value.xreplace(exact | {c: sp.Symbol(f"sympy.{c}") for c in constants})
        return as_text(formula.replace(sp.sinc, sp.Function("sympy.sinc")))
    if hasattr(value, "_mpf_"):
        return str(sp.Float(value, precision=max(53, value._mpf_[3] + 8)))
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise InputError(f"Expected a number or a formula as text, not {type(value).__name__}.")
    return str(value)


def split(text: str, separator: str = ",") -> list[str]:
    """The parts of `text` between separators that are outside brackets and quotes."""
    parts, depth, quote = [""], 0, ""
    for character in text:
        opens_quote = not quote and character in "'\"" and parts[-1].rstrip().endswith(("(", "="))
        if opens_quote or character == quote:
            quote = "" if quote else character
        depth += 0 if quote else (character in "([") - (character in ")]")
        if character == separator and not depth and not quote:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def several(value: Several) -> tuple[str, ...]:
    """One value, a sequence of them, or text with commas, as a tuple of texts."""
    if isinstance(value, str):
        return tuple(split(value))
    return tuple(map(typed, value)) if isinstance(value, Iterable) else (typed(value),)


@dataclass(frozen=True)
class Parameters:
    """The values and assumptions for the free symbols. A value replaces its symbol while text is parsed."""

    given: tuple[tuple[str, str], ...] = ()
    assumed: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, param: Mapping[str, Typed] | None, assume: str | Sequence[str] | None, variable: str = "x"
    ) -> "Parameters":
        """From the keyword arguments of a public call. The `variable` of the formulas can have no value."""
        given = tuple((spelled(str(name)).strip(), typed(value)) for name, value in (param or {}).items())
        self = cls(given, several(assume) if assume else ())
        for name, value in given:
            if not NAME.fullmatch(name) or name in (variable, "e", "pi"):
                raise InputError(f"--param cannot set {name!r}; it takes NAME=VALUE for a free symbol.")
            number(value, f"--param {name}")
        self.facts()  # refuses values and assumptions that contradict each other
        return self

    def inputs(self) -> Inputs:
        """The keyword arguments that give these parameters."""
        return {"param": dict(self.given), "assume": list(self.assumed)}

    def _inequalities(self) -> list[tuple[str, sp.Expr, bool]]:
        """Each assumption's text, a quantity that it makes positive, and whether strictly."""
        inequalities = []
        for text in self.assumed:
            for link in sp.And.make_args(parse(text, parameter)):
                if isinstance(link, sp.Lt | sp.Le | sp.Gt | sp.Ge):
                    inequalities.append((text, link.gts - link.lts, isinstance(link, sp.Lt | sp.Gt)))
                elif link is not sp.true:
                    raise InputError(f"--assume takes an inequality such as 'a > 0', not {text!r}.")
        return inequalities

    def resolve(self, name: str) -> sp.Expr:
        """The value of a parameter; or its symbol, with the sign that a linear assumption on it implies."""
        if name.lower() in (*INFINITY, "nan"):
            raise InputError(f"{name} is not allowed here; give a finite number.")
        if name in dict(self.given):
            return number(dict(self.given)[name], f"--param {name}")
        symbol = parameter(name)
        for _, positive, strict in self._inequalities():
            rest, slope = positive.subs(symbol, 0), positive.diff(symbol)
            if rest.is_number and slope.is_number and slope != 0 and rest <= 0:
                signs = ("positive", "negative") if strict or rest < 0 else ("nonnegative", "nonpositive")
                return parameter(name, **{signs[bool(slope < 0)]: True})
        return symbol

    def facts(self) -> tuple[sp.Expr, ...]:
        """Quantities assumed positive that still have free symbols. A contradiction is refused."""
        facts = []
        for text, positive, strict in self._inequalities():
            value = positive.xreplace({s: self.resolve(typed_name(s)) for s in positive.free_symbols})
            if value.is_negative or (strict and value.is_zero):
                raise InputError(f"--assume {text!r} contradicts a --param value or another assumption.")
            facts += [value] if value.free_symbols and strict else []
        return tuple(facts)

    def check_used(self, texts: Iterable[str]) -> None:
        """Refuse a --param or --assume whose symbol is in none of the inputs."""
        # The names are found twice: with numbers set apart, for the a of 1e3a, and without, for a1b.
        names = {name for text in texts for name in NAME.findall(NUMBER.sub(r"\g<0> ", spelled(text)))}
        names |= {name for text in texts for name in NAME.findall(spelled(text))}
        assumed = [typed_name(s) for _, positive, _ in self._inequalities() for s in positive.free_symbols]
        for flag, name in [("--param", n) for n, _ in self.given] + [("--assume", n) for n in assumed]:
            if name not in names:
                hint = suggestion(name, names)
                raise InputError(f"{flag} names {name}, which is in none of the inputs.{hint}")

    def number(self, value: Typed, flag: str, infinite: bool = False) -> sp.Expr:
        """A constant expression, which may hold parameters."""
        text = typed(value)
        if NUMBER.fullmatch(text):
            return limits.literal(text)
        if infinite and (spelled(text).strip().lower() in INFINITY or _PREFIXED_INFINITY.fullmatch(text)):
            return sp.oo
        try:
            result = parse(text, self.resolve)
        except InputError as failure:
            raise InputError(f"{flag}: {failure}") from None
        if not isinstance(result, sp.Expr):
            raise InputError(f"{flag} must be a number, not the condition {text!r}.")
        return result

    def positive(self, value: Typed, flag: str, or_zero: bool = False, infinite: bool = False) -> sp.Expr:
        """A number that is positive, as far as can be told while symbols are free."""
        result = self.number(value, flag, infinite)
        if result.is_negative or (not or_zero and result.is_nonpositive):
            raise InputError(f"{flag} must be {'0 or more' if or_zero else 'positive'}, not {typed(value)}.")
        return result

    def function(self, text: str, vocabulary: Vocabulary, notes: list[str] | None = None) -> sp.Expr:
        """A formula in x, or in z if there is no x."""
        seen: set[str] = set()

        def read(variable: str) -> sp.Expr:
            def resolve(name: str) -> sp.Expr:
                seen.add(name)
                return x if name == variable else self.resolve(name)

            return as_value(parse(text, resolve, vocabulary, notes))

        expression = read("x")
        variable = "z" if "x" not in seen and "z" in seen else "x"
        self.check_products(seen, [variable], vocabulary)
        return read("z") if variable == "z" else expression

    def check_products(self, names: Iterable[str], variables: Sequence[str], vocabulary: Vocabulary) -> None:
        """Refuse a name without a value that looks like a product, such as ax, or a call, such as sinx."""
        known = {*names, *variables, *dict(self.given), "pi"}
        for name in sorted(known - {*variables, *dict(self.given), *greek_letters_set}):
            for first, second in ((name[:i], name[i:]) for i in range(1, len(name))):
                is_factor = second in variables and (len(first) == 1 or first in greek_letters_set)
                is_product = is_factor or {first, second} <= known
                if is_product or (second in variables and first in {*USUAL, *vocabulary}):
                    meant = f"{first}*{second}" if is_product else f"{first}({second})"
                    raise InputError(
                        f"{name} would be a parameter of its own. Write {meant}, or give it another name."
                    )


def number(value: Typed, flag: str) -> sp.Expr:
    """A constant with no free symbol.

    >>> number("0.1", "--noise"), number(1e-3, "--noise"), number("sqrt(2)", "--noise")
    (1/10, 1/1000, sqrt(2))
    """
    result = Parameters().number(value, flag)
    if result.free_symbols:
        raise InputError(f"{flag} must be a number, not {typed(value)!r}.")
    return result
