"""A recursive-descent parser from typed formulas to sympy. Nothing is ever passed to `eval`."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

import sympy as sp

from ...errors import DrnError, Explained, InputError, suggestion
from . import limits
from .calls import Call, call_function, call_library, definitions, is_layer
from .functions import AUXILIARY, LOGICAL, USUAL, Value, Vocabulary, as_condition, as_value, key
from .tokens import METHOD, NAME, NUMBER, QUOTED, tokenize

Parsed = TypeVar("Parsed")
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_CONSTANTS = {"pi": sp.pi, "e": sp.E, "True": sp.true, "False": sp.false, "None": None, "inf": sp.oo}
_INFINITE = (sp.oo, -sp.oo)  # allowed only as an argument, such as an end of clip
_SIGNS = {"+": 1, "-": -1}
_DIVISIONS = {"/": lambda a, b: a / b, "//": lambda a, b: sp.floor(a / b), "%": USUAL["mod"]}
_KEYWORDS = ("if", "else", "and", "or", "not", "for", "in", "is")
_ALSO_PARAMETERS = ("gamma", "phi")  # names of functions that mean a parameter when no bracket follows


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(
        self, tokens: list[str], resolve: Callable[[str], sp.Expr], vocabulary: Vocabulary, notes: list[str]
    ) -> None:
        self.tokens, self.resolve = ["", *reversed(tokens)], resolve  # a stack, with "" for the end
        self.functions = {**LOGICAL, **USUAL, **{key(name): f for name, f in vocabulary.items()}}
        self.names = [*vocabulary, *USUAL]
        self.known: Mapping[str, Value] = _CONSTANTS
        self.notes, self.uses = notes, Counter(tokens)
        self.variables: Collection[str] = ()
        self.depth = 0
        self.in_bars = False  # inside |…|, a bar closes the absolute value and does not mean `or`

    @property
    def next(self) -> str:
        return self.tokens[-1]

    def accept(self, *options: str) -> str:
        return self.tokens.pop() if self.next in options else ""

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.missing(repr(token))

    def missing(self, expected: str) -> InputError:
        return InputError(f"Expected {expected} but found {repr(self.next) if self.next else 'the end'}.")

    def nested(self, rule: Callable[[], Parsed], in_bars: bool = False) -> Parsed:
        """Apply a rule one level deeper, and check its value against the limits."""
        self.depth += 1
        if self.depth > limits.NESTING:
            raise InputError(f"Brackets and powers are nested deeper than the limit of {limits.NESTING}.")
        outside, self.in_bars = self.in_bars, in_bars
        value = rule()
        self.depth, self.in_bars = self.depth - 1, outside
        return limits.checked(value) if isinstance(value, sp.Basic) and value not in _INFINITE else value

    def conditional(self) -> Value:
        value = self.disjunction()
        if not self.accept("if"):
            return value
        condition = self.disjunction()
        self.expect("else")
        return LOGICAL["where"](condition, value, self.nested(self.conditional, self.in_bars))

    def disjunction(self) -> Value:
        value = self.conjunction()
        while self.accept("or") or (not self.in_bars and self.accept("|")):
            value = sp.Or(as_condition(value), as_condition(self.conjunction()))
        return value

    def conjunction(self) -> Value:
        value = self.comparison()
        while self.accept("and", "&"):
            value = sp.And(as_condition(value), as_condition(self.comparison()))
        return value

    def comparison(self) -> Value:
        if self.accept("not", "~"):
            return sp.Not(as_condition(self.nested(self.comparison, self.in_bars)))
        left, links = self.sum(), []
        if self.accept("is"):
            self.expect("None")
            return sp.true if left is None else sp.false
        while operator := self.accept(*_COMPARISONS):
            right = self.sum()
            links.append(_COMPARISONS[operator](as_value(left), as_value(right)))
            left = right
        return sp.And(*links) if links else left

    def sum(self) -> Value:
        terms = [self.product()]
        while sign := self.accept(*_SIGNS):
            terms.append(as_value(self.product()) * _SIGNS[sign])
        return sp.Add(*map(as_value, terms)) if terms[1:] else terms[0]

    def starts_operand(self, left: Value) -> bool:
        """Whether the next token begins a factor that follows `left` without a *, as in 2x."""
        if self.next == "|":
            return not self.in_bars and isinstance(left, sp.Expr)
        return self.next in ("(", "√") or (bool(NAME.match(self.next)) and self.next not in _KEYWORDS)

    def product(self) -> Value:
        value, operator = self.signed(), ""
        while True:
            previous, operator = operator, self.accept("*", *_DIVISIONS)
            if not operator and not self.starts_operand(value):
                return value
            if not operator and previous in _DIVISIONS:
                readings = f"(1{previous}2)*x or 1{previous}(2*x)"
                raise InputError(f"A product after {previous} is ambiguous: write {readings}.")
            value = limits.checked(_DIVISIONS.get(operator, sp.Mul)(as_value(value), as_value(self.signed())))

    def signed(self) -> Value:
        if sign := self.accept(*_SIGNS):
            return as_value(self.nested(self.signed, self.in_bars)) * _SIGNS[sign]
        if self.accept("√"):
            return sp.sqrt(self.operand_of("√"))
        base = self.with_methods(self.atom())
        if operator := self.accept("**", "^"):
            return limits.checked(limits.power(as_value(base), self.operand_of(operator)))
        return base

    def with_methods(self, value: Value) -> Value:
        """x.clamp(min=0).sqrt(): each method is PyTorch's function of that name."""
        while METHOD.match(self.next):
            call = self.nested(lambda: self.arguments("torch" + self.tokens.pop()))
            call = call._replace(positional=(value, *call.positional))
            value = limits.checked(call_library(call, self.definition, self.notes, lambda _: False))
        return value

    def operand_of(self, operator: str) -> sp.Expr:
        """An exponent or a radicand. e^2x and √2x are refused, since readers disagree on where they end."""
        bracketed = self.next == "("
        value = as_value(self.nested(self.signed, self.in_bars))
        if not bracketed and self.starts_operand(value) and (operator == "√" or self.tokens[-2] != "("):
            raise InputError(f"A product after {operator} is ambiguous: add brackets, or a *.")
        return value

    def atom(self) -> Value:
        if self.accept("("):
            return self.nested(self.bracket)
        if self.accept("|"):
            value = self.nested(self.sum, in_bars=True)
            self.expect("|")
            return sp.Abs(as_value(value))
        if NUMBER.match(self.next):
            return limits.literal(self.tokens.pop())
        if QUOTED.match(self.next):
            return self.tokens.pop()[1:-1]
        if not NAME.match(self.next) or self.next in _KEYWORDS:
            raise self.missing("a number or a name")
        name = self.tokens.pop()
        if name in self.variables and self.next != "(":
            return self.resolve(name)
        if name in self.variables and name not in self.names:
            raise InputError(f"{name} is no function. For a product, write {name}*(...).")
        if name in _CONSTANTS or (name in self.known and self.next != "("):
            return self.known[name]
        is_library = "." in name
        is_constant = is_library and definitions(name)[0].signature is None
        if is_constant or (self.next == "(" and name not in ("x", "z")):
            return self.nested(lambda: self.call(name))
        if not is_library and (key(name) not in self.functions or key(name) in _ALSO_PARAMETERS):
            return self.resolve(name)
        if self.accept("^", "**"):
            return self.nested(lambda: self.powered_call(name))
        raise InputError(f"{name} is a function: write {name}(x).")

    def bracket(self) -> Value:
        items = [self.conditional()]
        while self.accept(","):
            items.append(self.conditional())
        self.expect(")")
        return tuple(items) if items[1:] else items[0]

    def arguments(self, name: str) -> Call:
        self.expect("(")
        positional, named = [], {}
        while self.next not in (")", ""):
            if self.tokens[-2] == "=":
                keyword, _ = self.tokens.pop(), self.tokens.pop()
                if keyword in named:
                    raise InputError(f"{name} is given {keyword} twice.")
                named[keyword] = self.conditional()
            else:
                positional.append(self.conditional())
            if not self.accept(","):
                break
        self.expect(")")
        return Call(name, tuple(positional), named)

    def call(self, name: str) -> Value:
        if "." in name:
            return self.library(name)
        if key(name) not in self.functions or name == "phi":
            hint = suggestion(name, self.names) if len(name) > 1 and name != "phi" else ""
            raise InputError(f"Unknown function {name}.{hint or f' For a product, write {name}*(...).'}")
        return call_function(self.functions[key(name)], self.arguments(name), key(name) in LOGICAL)

    def powered_call(self, name: str) -> Value:
        """sin^2(x), which is sin(x)^2. The power −1 is refused, since it could mean the inverse."""
        exponent = self.nested(self.bracket) if self.accept("(") else None
        if exponent is None and NUMBER.match(self.next):
            exponent = limits.literal(self.tokens.pop())
        if not (isinstance(exponent, sp.Integer) and exponent > 0 and self.next == "("):
            raise InputError(f"This power of {name} is ambiguous: write {name}(x)^n, or name the inverse.")
        return limits.power(as_value(self.call(name)), exponent)

    def library(self, name: str) -> Value:
        call = Call(name) if definitions(name)[0].signature is None else self.arguments(name)
        if is_layer(name) and self.accept("("):
            call = call._replace(positional=(self.nested(self.bracket), *call.positional))
        elif is_layer(name) and not (call.positional and as_value(call.positional[0]).free_symbols):
            raise InputError(f"{name} is a class: write {name}(...)(x).")
        return call_library(call, self.definition, self.notes, lambda value: self.uses[str(value)] > 1)

    def definition(self, formula: str, arguments: Mapping[str, Value]) -> Value:
        """A library's formula. The usual functions keep their meaning in it, whatever the vocabulary."""
        inner = _Parser(tokenize(formula), self.resolve, {}, self.notes)
        inner.functions, inner.known = {**self.functions, **USUAL, **AUXILIARY}, {**_CONSTANTS, **arguments}
        return inner.conditional()


def parse(
    text: str,
    resolve: Callable[[str], sp.Expr],
    vocabulary: Vocabulary | None = None,
    notes: list[str] | None = None,
    variables: Collection[str] = (),
) -> sp.Basic:
    """A formula or a condition. `resolve` gives the meaning of each name that is no function or constant.

    A prefix says whose definition is meant. What the user should know of that choice is added to `notes`.
    The names in `variables` go to `resolve` even if a function or a constant has them.

    >>> parse("2x − |x|²/√2", sp.Symbol)
    2*x - sqrt(2)*Abs(x)**2/2
    >>> parse("np.fmod(-7, 4)", sp.Symbol), parse("mpmath.fmod(-7, 4)", sp.Symbol)
    (-3, 1)
    """
    shown = text if len(text) <= 60 else text[:57] + "..."
    try:
        parser = _Parser(tokenize(text), resolve, vocabulary or {}, [] if notes is None else notes)
        parser.variables = variables
        value = parser.nested(parser.conditional)
        if parser.next:
            raise InputError(f"Unexpected {parser.next!r}; is an operator or a bracket missing?")
        if value in _INFINITE:
            raise InputError("inf is not allowed here; give a finite number.")
        return value if isinstance(value, sp.Basic) else as_value(value)
    except Explained:
        raise
    except DrnError as failure:
        raise InputError(f"Cannot read {shown!r}. {failure}") from None
    except (TypeError, ValueError, ArithmeticError, NotImplementedError, RecursionError) as reason:
        # sympy's own refusals, such as comparing a number that is not real.
        raise InputError(f"Cannot read {shown!r}: {str(reason).strip()[:200]}") from None
