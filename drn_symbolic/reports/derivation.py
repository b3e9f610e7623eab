"""A user's theory in print: its symbols, its laws, its potential and its equations."""

from collections.abc import Callable, Mapping

import sympy as sp

from ..engine.language.proximal import Moreau, Prox
from ..engine.statement import POTENTIAL, Unknown
from ..engine.system import System
from ..results.potential import free_parameters
from ..results.shown import shown
from ..symbolic.aliases import Inputs, Json
from ..symbolic.displays import InOrder, Minimum
from ..symbolic.document import (
    Block,
    Code,
    Formula,
    Formulas,
    Heading,
    Paragraph,
    enumerated,
    formulas_in,
    sentence,
    valued,
)
from ..symbolic.functions import A, B, LogDet
from ..symbolic.integrals import Bound, LawMean
from ..symbolic.parsing.parameters import split
from ..symbolic.printing import formula
from ..symbolic.symbols import s
from .features import transform_integral
from .fixed_point import Contents, Printer, steps_json
from .notation import with_notation
from .statement import law_words

_z = sp.Symbol("z", real=True)


class _ShownMean(LawMean):
    """A mean over laws that still lists its variables where a name hides them."""

    def __new__(cls, *args: sp.Expr) -> sp.Expr:
        return Bound.__new__(cls, *args)


def _spelt(e: sp.Expr) -> sp.Expr:
    """`e` with the variable of each envelope as a plain z, which is how a named formula holds it."""
    e = e.replace(LawMean, _ShownMean)
    e = e.replace(lambda node: isinstance(node, Moreau | Prox), lambda node: node.plain())
    return e.xreplace({v: sp.Symbol(v.name, real=True) for v in e.atoms(sp.Dummy)})


def _abbreviator(system: System, but: sp.Symbol | None = None) -> Callable[[sp.Expr], sp.Expr]:
    """A function that puts each name of `let` back in place of its formula, whatever sign that has taken."""
    assert system.statement
    named = {v: _spelt(e) for v, e in system.statement.abbreviations.items() if v != but and not e.is_Atom}
    forms = {
        form: sign * name
        for name, e in named.items()
        for sign in (-1, 1)
        for form in (sp.expand(sign * e), sign * e)
    }

    def in_sum(*terms: sp.Expr) -> sp.Expr:  # such as w − prox, in which w is itself a sum
        parts = (form for form in forms if form.is_Add and {*form.args} <= {*terms})
        return sp.Add(*terms) if (form := next(parts, None)) is None else sp.Add(*terms) - form + forms[form]

    return lambda e: _spelt(e).xreplace(forms).replace(sp.Add, in_sum)


def _tidied(e: sp.Expr) -> sp.Expr:
    """`e` with each fraction of its outer sum multiplied out, if that is shorter."""
    terms = (t if t.has(Bound) else min(t, sp.expand(t), key=sp.count_ops) for t in sp.Add.make_args(e))
    return sp.Add(*terms)


def _without_positive_factors(e: sp.Expr) -> sp.Expr:
    """What is left of the right side of 0 = e."""
    return _tidied(sp.Mul(*(f for f in sp.Mul.make_args(e) if not (f.is_Atom and f.is_positive))))


def _range(unknown: Unknown) -> sp.Basic:
    """An unknown with its interval, such as 0 < q < 1."""
    symbol, low, high, _ = unknown
    if low.is_infinite:
        return symbol if high.is_infinite else sp.Lt(symbol, high, evaluate=False)
    return (
        sp.Gt(symbol, low, evaluate=False)
        if high.is_infinite
        else sp.Contains(symbol, sp.Interval.open(low, high), evaluate=False)
    )


def _model(system: System, inputs: Inputs, values: Mapping[str, str]) -> list[Block]:
    """The name, and a sentence each on the unknowns, the parameters, the laws and the spectrum."""
    title = [inputs[key] for key in ("name", "source") if key in inputs]
    words = Paragraph(" (".join(title) + ")" * bool(title[1:]) + ".") if title else Paragraph()
    if names := free_parameters(system):
        symbols = [sp.Symbol(name, real=True) for name in names]
        given = [valued(v, values[v.name]) if v.name in values else v for v in symbols]
        words += sentence(
            f"The parameter{'s are' if names[1:] else ' is'} {{all:new}}.", all=enumerated(given)
        )
    noun = "unknowns are" if system.unknowns[1:] else "unknown is"
    words += sentence(f"The {noun} {{all}}.", all=enumerated(map(_range, system.unknowns)))
    words += Paragraph(defines=system.symbols)
    for names, law in inputs.get("law", {}).items():
        variables = [sp.Symbol(name, real=True) for name in split(names)]
        subject = "The variables {all:new} are" if variables[1:] else "The variable {all:new} is"
        words += sentence(subject + " {law}.", all=enumerated(variables), law=law_words(law))
    return [words]


def _functions(formulas: sp.Tuple, inputs: Inputs) -> list[Block]:
    """The definitions of the language's functions that the formulas call."""
    blocks: list[Block] = []
    if kinds := [kind for kind in (A, B, LogDet) if formulas.has(kind)]:
        blocks.append(sentence("The spectrum {mu:new} is {law}, and", law=Code(inputs["spectrum"])))
        blocks.append(Formulas([Formula(kind(0, s), transform_integral(kind)) for kind in kinds]))
    if called := {type(f).__name__ for f in formulas.atoms(sp.Function)} & {"moreau", "prox", "prox_prime"}:
        taken = {v.name for v in formulas.free_symbols}
        free = (
            next(n for n in (*options, f"{options[0]}_*") if n not in taken)
            for options in ("fgh", "wvt", "VUs")
        )
        f, w, V = map(sp.Symbol, free)
        envelope = Minimum(InOrder((_z - w) ** 2 / (2 * V), f), _z)
        words = "and {prox:new} is the {z} that attains it"
        words += ". Its derivative in {w} is {slope:new}." if "prox_prime" in called else "."
        calls = {name: sp.Function(name)(f, w, V) for name in ("moreau", "prox", "prox_prime")}
        blocks += [
            sentence(
                "For a convex function {f:new} of {z:new} and any {w:new} and {V:new}, the Moreau envelope "
                "is",
                f=f,
                w=w,
                V=V,
            ),
            Formulas([Formula(calls["moreau"], envelope)]),
            sentence(words, prox=calls["prox"], slope=calls["prox_prime"], w=w),
        ]
    return blocks


def derivation_blocks(
    system: System, inputs: Inputs, has_steps: bool = False, values: Mapping[str, str] | None = None
) -> list[Block]:
    """The model, the potential and its equations. `values` are those of parameters that stay symbols."""
    assert system.statement
    abbreviated = _abbreviator(system)
    named = {**system.definitions, **system.statement.abbreviations}
    order = [*inputs.get("let", {}), *(name.name for name in named)]
    where = {v: _abbreviator(system, v)(named[v]) for v in sorted(named, key=lambda v: order.index(v.name))}
    hidden = (*system.symbols, POTENTIAL)
    observed = {name: e for name, e in system.observables.items() if e is not None and name not in hidden}
    printed = shown(system, observed, where, abbreviated, names_fields=False)
    if printed.potential:
        printed.equations[:] = [
            (a, _tidied(b) if a != 0 else _without_positive_factors(b)) for a, b in printed.equations
        ]
    printer = Printer(printed)
    opening = "The unknowns are a stationary point of" if printed.potential else "The equations are"
    opening = opening if system.unknowns[1:] else opening.replace("unknowns are", "unknown is")
    blocks = printer.stationarity(Paragraph(opening), Contents(has_steps=has_steps))
    if observed:
        words = "At a solution, the observable" + ("s are" if len(observed) > 1 else " is")
        blocks += printer.display(Paragraph(words), printed.observables, are_claims=False)
    model = [*_model(system, inputs, values or {}), *_functions(formulas_in(blocks), inputs)]
    return with_notation([Heading("Model"), *model, Heading("Fixed point"), *blocks])


def derivation_json(system: System, has_steps: bool = False) -> dict[str, Json]:
    """The potential, its equations and their steps, for JSON. Only the `definitions` keep their names."""
    record = {
        "potential": system.potential and formula(system.potential.right),
        "equations": [{"lhs": formula(left), "rhs": formula(right)} for left, right, _ in system.equations],
        "definitions": [{"name": name.name, "formula": formula(e)} for name, e in system.definitions.items()],
    }
    return record | ({"steps": steps_json(system)} if has_steps else {})
