"""A recursive-descent parser from typed formulas to sympy. Nothing is ever passed to `eval`."""

import inspect
from collections.abc import Callable
from typing import Any

import sympy as sp

from ..errors import DrnError, InputError, suggestion
from . import limits
from .functions import LOGICAL, USUAL, Vocabulary, as_condition, as_value, key
from .tokens import NAME, NUMBER, tokenize

_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_CONSTANTS = {"pi": sp.pi, "e": sp.E, "True": sp.true, "False": sp.false}
_KEYWORDS = ("if", "else", "and", "or", "not", "for", "in", "is")
_ALSO_PARAMETERS = ("gamma", "phi")


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, tokens: list[str], resolve: Callable[[str], sp.Expr], vocabulary: Vocabulary) -> None:
        self.tokens, self.resolve = ["", *reversed(tokens)], resolve
        self.functions = {**LOGICAL, **USUAL, **{key(name): f for name, f in vocabulary.items()}}
        self.names = [*vocabulary, *USUAL]
        self.depth = 0
        self.in_bars = False

    @property
    def next(self) -> str:
        return self.tokens[-1]

    def accept(self, *options: str) -> str:
        return self.tokens.pop() if self.next in options else ""

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise InputError(f"Expected {token!r} but found {repr(self.next) if self.next else 'the end'}.")

    def nested(self, rule: Callable[[], Any], in_bars: bool = False) -> Any:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise InputError(f"Brackets and powers are nested deeper than the limit of {limits.NESTING}.")
        outside, self.in_bars = self.in_bars, in_bars
        value = rule()
        self.depth, self.in_bars = self.depth - 1, outside
        return value if isinstance(value, tuple) else limits.checked(value)

    def conditional(self) -> Any:
        value = self.either()
        if not self.accept("if"):
            return value
        condition = self.either()
        self.expect("else")
        return LOGICAL["where"](condition, value, self.nested(self.conditional, self.in_bars))

    def either(self) -> Any:
        value = self.both()
        while self.accept("or") or (not self.in_bars and self.accept("|")):
            value = sp.Or(as_condition(value), as_condition(self.both()))
        return value

    def both(self) -> Any:
        value = self.comparison()
        while self.accept("and", "&"):
            value = sp.And(as_condition(value), as_condition(self.comparison()))
        return value

    def comparison(self) -> Any:
        if self.accept("not", "~"):
            return sp.Not(as_condition(self.nested(self.comparison, self.in_bars)))
        left, links = self.sum(), []
        while operator := self.accept(*_COMPARISONS):
            right = self.sum()
            links.append(_COMPARISONS[operator](as_value(left), as_value(right)))
            left = right
        return sp.And(*links) if links else left

    def sum(self) -> Any:
        terms = [self.product()]
        while sign := self.accept("+", "-"):
            terms.append(as_value(self.product()) * (1 if sign == "+" else -1))
        return sp.Add(*map(as_value, terms)) if terms[1:] else terms[0]

    def starts_operand(self, left: Any) -> bool:
        if self.next == "|":
            return not self.in_bars and isinstance(left, sp.Expr)
        return self.next in ("(", "√") or (bool(NAME.match(self.next)) and self.next not in _KEYWORDS)

    def product(self) -> Any:
        value, operator = self.signed(), ""
        while True:
            if self.next not in ("*", "/") and not self.starts_operand(value):
                return value
            if operator == "/" and self.next not in ("*", "/"):
                raise InputError("A product after / is ambiguous: write (1/2)*x or 1/(2*x).")
            operator = self.accept("*", "/")
            factor = as_value(self.signed())
            value = limits.checked(as_value(value) * (1 / factor if operator == "/" else factor))

    def signed(self) -> Any:
        if sign := self.accept("+", "-"):
            return as_value(self.nested(self.signed, self.in_bars)) * (1 if sign == "+" else -1)
        if self.accept("√"):
            return sp.sqrt(self.tight("√"))
        base = self.atom()
        if operator := self.accept("**", "^"):
            return limits.checked(limits.power(as_value(base), self.tight(operator)))
        return base

    def tight(self, operator: str) -> sp.Expr:
        """An exponent or a radicand. Readers disagree on where e^2x and √2x end."""
        bracketed = self.next == "("
        value = as_value(self.nested(self.signed, self.in_bars))
        if not bracketed and self.starts_operand(value) and (operator == "√" or self.tokens[-2] != "("):
            raise InputError(f"A product after {operator} is ambiguous: add brackets, or a *.")
        return value

    def atom(self) -> Any:
        if self.accept("("):
            return self.nested(self.bracket)
        if self.accept("|"):
            value = self.nested(self.sum, in_bars=True)
            self.expect("|")
            return sp.Abs(as_value(value))
        if NUMBER.match(self.next):
            return limits.literal(self.tokens.pop())
        if not NAME.match(self.next) or self.next in _KEYWORDS:
            raise InputError(
                f"Expected a number or a name but found {repr(self.next) if self.next else 'the end'}."
            )
        name = self.tokens.pop()
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if self.next == "(" and name not in ("x", "z"):
            return self.nested(lambda: self.call(name))
        if key(name) in self.functions and key(name) not in _ALSO_PARAMETERS:
            raise InputError(f"{name} is a function: write {name}(x).")
        return self.resolve(name)

    def bracket(self) -> Any:
        items = [self.conditional()]
        while self.accept(","):
            items.append(self.conditional())
        self.expect(")")
        return tuple(items) if items[1:] else items[0]

    def call(self, name: str) -> Any:
        if key(name) not in self.functions or name == "phi":
            hint = suggestion(name, self.names) if len(name) > 1 and name != "phi" else ""
            raise InputError(f"Unknown function {name}.{hint or f' For a product, write {name}*(...).'}")
        function = self.functions[key(name)]
        convert = (lambda value: value) if key(name) in LOGICAL else as_value
        self.expect("(")
        positional, named = [], {}
        while self.next not in (")", ""):
            if self.tokens[-2] == "=":
                keyword, _ = self.tokens.pop(), self.tokens.pop()
                named[keyword] = convert(self.conditional())
            else:
                positional.append(convert(self.conditional()))
            if not self.accept(","):
                break
        self.expect(")")
        try:
            inspect.signature(function).bind(*positional, **named)
        except TypeError as reason:
            raise InputError(f"Wrong arguments for {name}: {reason}.") from None
        return function(*positional, **named)


def parse(text: str, resolve: Callable[[str], sp.Expr], vocabulary: Vocabulary | None = None) -> Any:
    """A formula or a condition. `resolve` gives the meaning of each name that is no function or constant.

    >>> parse("2x − |x|²/√2", sp.Symbol)
    2*x - sqrt(2)*Abs(x)**2/2
    """
    shown = text if len(text) <= 60 else text[:57] + "..."
    try:
        parser = _Parser(tokenize(text), resolve, vocabulary or {})
        value = parser.nested(parser.conditional)
        if parser.next:
            raise InputError(f"Unexpected {parser.next!r}; is an operator or a bracket missing?")
        return as_value(value) if isinstance(value, tuple) else value
    except DrnError as failure:
        raise InputError(f"Cannot read {shown!r}. {failure}") from None
    except (TypeError, ValueError, ArithmeticError, NotImplementedError, RecursionError) as reason:
        # sympy's own refusals, such as comparing a number that is not real.
        raise InputError(f"Cannot read {shown!r}: {str(reason).strip()[:200]}") from None
