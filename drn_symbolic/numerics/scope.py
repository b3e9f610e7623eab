"""Named quantities, each defined from earlier ones. Naming keeps a deep network's formulas short."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import mpmath
import sympy as sp

from ..errors import InputError, PrecisionError
from ..symbolic.integrals import Bound, is_closed
from ..symbolic.lock import LOCK
from ..symbolic.symbols import typed_name
from .arithmetic import Arithmetic, Number, precision
from .certify import GUARD, Real, bits_for, certify, height
from .formulas import formulas

SHORT = 12  # operations in an exact value that is written out in place of its name
Arguments = tuple[tuple[sp.Symbol, sp.Expr], ...]  # each symbol of a template, with what it stands for


@dataclass(frozen=True)
class Group:
    """Definitions that share their arguments. A template is compiled once, however many layers use it."""

    names: tuple[sp.Symbol, ...]
    templates: tuple[sp.Expr, ...]
    arguments: Arguments
    complaint: str = ""  # if set, the group is a requirement that its templates be positive

    @property
    def inputs(self) -> tuple[sp.Expr, ...]:
        """The templates and the values of their arguments."""
        return (*self.templates, *dict(self.arguments).values())

    def formulas(self) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        for name, template in zip(self.names, self.templates, strict=False):
            yield name, _specialised(template, self.arguments)


@functools.lru_cache(maxsize=4096)
def _specialised(template: sp.Expr, arguments: Arguments) -> sp.Expr:
    value = template.xreplace(dict(arguments))
    if value.is_number and is_closed(value) and sp.count_ops(value) < 60:
        return min(value, sp.expand(value), key=sp.count_ops)
    return value


@functools.lru_cache(maxsize=4096)
def _is_short(value: sp.Expr) -> bool:
    return is_closed(value) and sp.count_ops(value) <= SHORT and not height([value])


def _bound(templates: Iterable[sp.Expr], arguments: Mapping[sp.Symbol, sp.Expr] | None) -> Arguments:
    """Each symbol of the templates with its argument, which is by default the symbol itself."""
    free = sorted(sp.Tuple(*templates).free_symbols, key=lambda s: s.name)
    return tuple((s, sp.sympify((arguments or {}).get(s, s))) for s in free)


class Scope:
    """An ordered list of definitions, with their values to any precision."""

    def __init__(self) -> None:
        self.groups: list[Group] = []
        self._named: set[sp.Symbol] = set()
        self._fractions: dict[sp.Symbol, sp.Expr] | None = None
        self._evaluated: dict[tuple[int, str], tuple[int, dict[sp.Symbol, Number]]] = {}
        self._certified: dict[tuple[tuple[sp.Expr, ...], int], list[Real]] = {}

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_evaluated": {}, "_certified": {}}

    def copy(self) -> "Scope":
        """A scope that starts with these definitions."""
        other = Scope()
        other.groups, other._named = list(self.groups), set(self._named)
        other._evaluated = {key: (done, dict(values)) for key, (done, values) in self._evaluated.items()}
        return other

    def only(self, expressions: Iterable[sp.Expr]) -> "Scope":
        """A scope with all the requirements, and only the definitions that they or `expressions` need."""
        other, needed = Scope(), set().union(*(e.free_symbols for e in expressions))
        for group in reversed(self.groups):
            if group.complaint or needed & set(group.names):
                other.groups.insert(0, group)
                other._named.update(group.names)
                needed.update(*(value.free_symbols for _, value in group.arguments))
        return other

    def naming(self, exact: "Scope") -> "Scope":
        """A copy for print, where a new definition stays a name unless it is a fraction in `exact`."""
        other = self.copy()
        other._fractions = {name: e for name, e in exact.definitions().items() if e.is_Rational}
        return other

    def define_all(
        self, templates: Mapping[sp.Symbol, sp.Expr], arguments: Mapping[sp.Symbol, sp.Expr] | None = None
    ) -> list[sp.Expr]:
        """Define each name as its template at `arguments`. Returns the name, or its value if short."""
        pairs = _bound(templates.values(), arguments)
        group = Group(tuple(templates), tuple(map(sp.sympify, templates.values())), pairs)
        self.groups.append(group)
        self._named.update(templates)
        if self._fractions is not None:
            return [self._fractions.get(name, name) for name in group.names]
        results = []
        for name, template in zip(group.names, group.templates, strict=True):
            used = tuple(pair for pair in pairs if pair[0] in template.free_symbols)
            opaque = [value for _, value in used if value.free_symbols & self._named]
            # A formula in other names stays a name, unless an argument that is 0 may remove them.
            if not opaque or any(value == 0 for _, value in used):
                value = _specialised(template, used)
                name = value if _is_short(value) and not value.free_symbols & self._named else name
            results.append(name)
        return results

    def define(
        self, name: sp.Symbol, template: sp.Expr, arguments: Mapping[sp.Symbol, sp.Expr] | None = None
    ) -> sp.Expr:
        """`define_all` for one name."""
        return self.define_all({name: template}, arguments)[0]

    def name(self, name: sp.Symbol, e: sp.Expr) -> sp.Expr:
        """`define` for a formula in earlier names. All the layers then share one template."""
        known = sorted(sp.S(e).free_symbols & self._named, key=lambda v: v.name)
        places = {v: sp.Symbol(f"_name{i}", real=True) for i, v in enumerate(known)}
        return self.define(name, sp.S(e).xreplace(places), {place: v for v, place in places.items()})

    def require(
        self, positive: Sequence[sp.Expr], arguments: Mapping[sp.Symbol, sp.Expr], complaint: str
    ) -> None:
        """Refuse to evaluate, with `complaint`, unless these templates are positive at `arguments`."""
        if positive:
            pairs = _bound(positive, arguments)
            if any(_specialised(template, pairs).is_positive is False for template in positive):
                raise InputError(complaint)
            self.groups.append(Group((), tuple(positive), pairs, complaint))

    def definitions(self) -> dict[sp.Symbol, sp.Expr]:
        """Every name with its formula, in order."""
        return dict(pair for group in self.groups for pair in group.formulas())

    def requirements(self) -> list[sp.Expr]:
        """What must be positive for the definitions to hold."""
        groups = (group for group in self.groups if group.complaint)
        return [_specialised(template, group.arguments) for group in groups for template in group.templates]

    def inline(self, expression: sp.Expr) -> sp.Expr | None:
        """`expression` with every name written out, or None if that would be unreasonably long."""
        for group in reversed(self.groups):
            if expression.free_symbols & set(group.names):
                expression = expression.xreplace(dict(group.formulas()))
                if sum(1 for _ in sp.preorder_traversal(expression)) > 20_000:
                    return None
        return expression

    def parameters(self, expressions: Iterable[sp.Expr]) -> set[sp.Symbol]:
        """The users' symbols that `expressions` depend on."""
        needed = set().union(*(e.free_symbols for e in expressions))
        for group in reversed(self.groups):
            if needed & set(group.names):
                used = [t for name, t in zip(group.names, group.templates, strict=True) if name in needed]
                free = set().union(*(t.free_symbols for t in used))
                needed.update(*(value.free_symbols for key, value in group.arguments if key in free))
        return needed - self._named

    def require_values(self, expressions: Iterable[sp.Expr]) -> None:
        """Refuse expressions that depend on a free symbol."""
        if free := sorted(map(typed_name, self.parameters(expressions))):
            raise InputError(f"There is no value for {', '.join(free)}: give --param {free[0]}=VALUE.")

    def _at(self, expression: sp.Expr, values: dict[sp.Symbol, Number], ar: Arithmetic) -> Number:
        if expression.is_Rational:
            return ar.number(expression)
        if expression.is_Symbol:
            return values.get(expression, ar.number("nan"))
        free = tuple(sorted(expression.free_symbols, key=lambda s: s.name))
        return formulas(free, (expression,))(ar, *(self._at(s, values, ar) for s in free))[0]

    def _evaluate(self, ar: Arithmetic) -> dict[sp.Symbol, Number]:
        """The value of every name. Groups that were evaluated before in this arithmetic are skipped."""
        done, values = self._evaluated.get((ar.bits, ar.rounding), (0, {}))
        for group in self.groups[done:]:
            LOCK.give_way()
            arguments = [self._at(value, values, ar) for _, value in group.arguments]
            if all(template.is_Rational for template in group.templates):
                results = list(map(ar.number, group.templates))
            else:
                results = formulas(tuple(key for key, _ in group.arguments), group.templates)(ar, *arguments)
            if group.complaint and any(value <= 0 for value in results):
                raise InputError(group.complaint)
            values.update(zip(group.names, results, strict=False))
        self._evaluated[ar.bits, ar.rounding] = len(self.groups), values
        return values

    def values(self, expressions: Sequence[sp.Expr], bits: int) -> list[Real]:
        """The values of `expressions`, each right to `bits` bits."""
        key = tuple(expressions), bits
        if key not in self._certified:
            self.require_values(expressions)

            def evaluate(ar: Arithmetic) -> dict[sp.Expr, Number]:
                values = self._evaluate(ar)
                return {e: e if e.is_Number else self._at(e, values, ar) for e in expressions}

            inputs = {*expressions, *(e for group in self.groups for e in group.inputs)}
            # Extra bits are cheap where there is no integral, so a closed form may cancel much further.
            limit = 2500 if any(e.has(Bound) for e in inputs) else 40_000
            result = certify(evaluate, bits, height(inputs), limit)
            self._certified[key] = [result[e] for e in expressions]
        return self._certified[key]

    def known(self, expressions: Sequence[sp.Expr], bits: int) -> list[Real | None]:
        """`values`, with None for each expression that depends on a free symbol."""
        has_free = bool(self.parameters(expressions))
        closed = [e for e in expressions if not (has_free and self.parameters([e]))]
        values = dict(zip(closed, self.values(closed, bits), strict=True))
        return [values.get(e) for e in expressions]

    def is_zero(self, expression: sp.Expr) -> bool:
        """Whether `expression` is proved to vanish. The proof is tried only where the numbers suggest it."""
        if expression.is_Rational or self.parameters([expression]):
            return bool(expression == 0)
        estimates = []
        for bits, rounding in ((80, "down"), (80 + GUARD, "up")):
            with precision(bits, rounding) as ar:
                estimates.append(self._at(expression, self._evaluate(ar), ar))
        if abs(estimates[0] - estimates[1]) < abs(estimates[1]) / 1000:
            return False
        if (written := self.inline(expression)) is None:
            return False
        hidden = {node: sp.Dummy() for node in written.atoms(Bound)}
        return bool(sp.expand(sp.numer(sp.together(written.xreplace(hidden)))) == 0)

    def sign(self, expression: sp.Expr) -> int:
        """−1, 0 or 1. Zero is proved, never judged by a threshold."""
        if expression.is_Number:
            return int(sp.sign(expression))
        if self.is_zero(expression):
            return 0
        try:
            return 1 if self.values([expression], 40)[0].value > 0 else -1
        except PrecisionError as failure:
            raise PrecisionError(f"The sign of {expression} could not be decided. {failure}") from None


def as_numbers(exact: Sequence[sp.Expr], digits: int) -> list[mpmath.mpf]:
    """Inputs such as α, with at least the 17 digits that tell floats apart."""
    return [real.value for real in Scope().values(exact, bits_for(max(digits, 17)))]
