"""Named quantities and the transforms A and B, which many documents show."""

from collections.abc import Collection, Mapping, Sequence

import sympy as sp

from ..models.spectra.transforms import Transforms
from ..numerics.certify import height
from ..results.target import Definitions
from ..symbolic.aliases import Json, Mpf
from ..symbolic.document import Block, Formula, Formulas, Paragraph, enumerated, sentence
from ..symbolic.functions import A, B, Transform
from ..symbolic.integrals import is_closed
from ..symbolic.printing import formula
from ..symbolic.symbols import s
from .result import digits_of

LONG = 25  # operations from which a constant reads better as its number alone


def transform_blocks(
    transforms: Transforms,
    floor: sp.Expr = sp.S.Zero,
    meanings: Mapping[type[Transform], sp.Expr] | None = None,
    more: Sequence[Formula] = (),
) -> list[Block]:
    """A and B with their `meanings`, any `more` lines, and the equations for their unknowns."""
    forms = {A: transforms.a + floor / s, B: transforms.b}
    first, *others = (Formula(kind(0, s), e, None, (meanings or {}).get(kind)) for kind, e in forms.items())
    others += more
    if floor == 0 and sp.count_ops(transforms.a) > 6:  # a long A is not repeated
        factor, core = transforms.a.as_coeff_Mul()
        others = [line._replace(right=sp.S(line.right).subs(core, first.left / factor)) for line in others]
    blocks: list[Block] = [Formulas([first, *others])]
    if transforms.unknowns:
        words = (
            "where {all:new} " + ("are" if transforms.unknowns[1:] else "is") + " the positive solution of"
        )
        equations = Formulas([Formula(*sides) for sides in transforms.system.equations], are_claims=True)
        blocks += [sentence(words, all=enumerated(transforms.unknowns)), equations]
    if transforms.system.tables:
        blocks.append(Paragraph("The numbered μ are the files and densities of the spectrum, in that order."))
    return blocks


def transform_record(transforms: Transforms, floor: sp.Expr = sp.S.Zero) -> dict[str, Json]:
    """A and B, with the equations for their unknowns, for JSON."""
    return {
        "A": formula(transforms.a + floor / s),
        "B": formula(transforms.b),
        "unknowns": [unknown.name for unknown in transforms.unknowns],
        "equations": [
            {"lhs": formula(left), "rhs": formula(right)} for left, right in transforms.system.equations
        ],
    }


def definition_records(definitions: Definitions, digits: int) -> list[dict[str, Json]]:
    """Named quantities for JSON."""
    return [
        {"name": name.name, "formula": None if f is None else formula(f), "value": digits_of(value, digits)}
        for name, f, value in definitions
    ]


def _is_short_fraction(e: sp.Expr | None) -> bool:
    return e is not None and e.is_Rational and max(abs(e.p), e.q) < 10**4


def definition_lines(definitions: Definitions, digits: int) -> list[Formula]:
    """Named quantities for a display. A value that would only repeat a short fraction is left out."""
    return [
        Formula(name, f, None if _is_short_fraction(f) else digits_of(v, digits))
        for name, f, v in definitions
    ]


def value_line(name: sp.Expr, shown: sp.Expr | None, exact: sp.Expr, value: Mpf, digits: int) -> Formula:
    """name = shown = value. The value is a fraction where the `exact` one is short."""
    if _is_short_fraction(exact):
        return Formula(name, exact, None, None if shown == exact else shown)
    is_long = shown is not None and value is not None and bool(height([shown], 40))
    return Formula(name, None if is_long else shown, digits_of(value, digits))


def constant_lines(used: Collection[sp.Basic], definitions: Definitions, digits: int) -> list[Formula]:
    """Lines for the `used` names. A name with a value has its formula too only if that is short and explicit.

    A name that depends on a free symbol has its formula, and brings the names that this holds.
    """
    needed, names, lines = set(used), {name for name, _, _ in definitions}, []
    is_free: dict[sp.Symbol, bool] = {}
    for name, f, _ in definitions:
        is_free[name] = any(is_free.get(v, True) for v in f.free_symbols)
    for name, f, value in reversed(definitions):
        if name in needed:
            is_short = is_closed(f) and sp.count_ops(f) < LONG and not f.free_symbols & names
            lines.append(value_line(name, f if is_short or is_free[name] else None, f, value, digits))
            needed |= f.free_symbols if is_free[name] else set()
    return lines[::-1]


def cell(exact: sp.Expr, value: Mpf, digits: int) -> str | None:
    """A number for a table, without the trailing zeros of a fraction that it equals."""
    text = digits_of(value, digits)
    is_exact = text and exact.is_Rational and "e" not in text and "." in text and sp.Rational(text) == exact
    return text.rstrip("0").rstrip(".") if text and is_exact else text
