"""The coefficients of one activation."""

import itertools
from dataclasses import dataclass

import sympy as sp

from ..engine.proofs.claims import Enclosure
from ..numerics.digits import certified
from ..results.coefficients import Coefficient, CoefficientsRecord
from ..symbolic.aliases import Inputs, Json, Mpf
from ..symbolic.displays import Averaged, InOrder, Within
from ..symbolic.document import Block, Code, Formula, Formulas, Heading, Paragraph, Part, enumerated, listed
from ..symbolic.functions import Constant, plain
from ..symbolic.integrals import is_closed
from ..symbolic.letters import SIGMA
from ..symbolic.printing import formula
from ..symbolic.symbols import E_sigma2, gain, indexed, kappa0, kappa1, kappa_star, r, x
from .proofs import VALUES, proof_blocks, proof_json, proof_row
from .result import Result, digits_of

KAPPAS = (kappa0, kappa1, kappa_star)
MEANINGS = [
    sp.Eq(kappa0, Averaged(SIGMA(x)), evaluate=False),
    sp.Eq(kappa1, Averaged(x * SIGMA(x)) / r, evaluate=False),
    sp.Eq(kappa_star**2, InOrder(Averaged(SIGMA(x) ** 2), -(kappa0**2), -r * kappa1**2), evaluate=False),
]
OTHER = sp.Symbol("x'", real=True)  # the second field of a gated unit
LONG = 45  # operations beyond which κ_* reads better through E σ²


def adjustments(inputs: Inputs) -> str:
    """What was done to the activation, such as "centred and normalised"."""
    return " and ".join(
        word for key, word in (("center", "centred"), ("normalize", "normalised")) if inputs[key]
    )


def _entry_json(entry: Coefficient, digits: int) -> dict[str, Json]:
    return {
        "formula": formula(entry.formula),
        "closed_form": is_closed(entry.formula),
        "exact": None if entry.exact is None else formula(entry.exact),
        "value": digits_of(entry.value, digits),
        "error_estimate": digits_of(entry.error_estimate, 2),
    } | proof_json(entry.enclosure)


def formulas_in_r(f: sp.Expr, first: sp.Expr, slope: sp.Expr, power: sp.Expr, rest: sp.Expr) -> list[Formula]:
    """σ, κ₀, κ₁ and κ_*, the last through E σ² where it would be long."""
    lines = [Formula(SIGMA(x), f), Formula(kappa0, first), Formula(kappa1, slope)]
    if is_closed(rest) and not rest.has(E_sigma2, kappa0, kappa1) and sp.count_ops(rest) <= LONG:
        lines.append(Formula(kappa_star, rest))
    else:
        known = {symbol: 0 for symbol, value in ((kappa0, first), (kappa1, slope)) if value == 0}
        lines += [
            Formula(E_sigma2, power),
            Formula(kappa_star, sp.sqrt(E_sigma2 - kappa0**2 - r * kappa1**2).subs(known)),
        ]
    constants = sorted(f.atoms(Constant), key=str)
    return lines + [Formula(c, None, str(sp.Float(c.value, 40)).rstrip("0")) for c in constants]


def _derivation(record: CoefficientsRecord) -> list[Block]:
    """Each of the three integrals under its name, with the lemmas that share a rule in one display."""
    blocks: list[Block] = []
    for (title, steps), (weight, power) in zip(record.steps.items(), ((1, 1), (x, 1), (1, 2)), strict=False):
        name, whole = Within(weight * SIGMA(x) ** power, r, -sp.oo, sp.oo), steps[-1].left
        blocks.append(Heading(f"Derivation of {title}"))
        for rule, same in itertools.groupby(steps, lambda step: step.rule):
            lines = [Formula(name if step.left == whole else step.left, step.right) for step in same]
            words = f"{rule[0].upper()}{rule[1:]}:" if rule.startswith(("no ", "adding")) else f"By {rule},"
            blocks += [Paragraph(words), Formulas(list(dict.fromkeys(lines)))]
    if blocks:
        first, slope, power = (Within(f, r, -sp.oo, sp.oo) for f in (SIGMA(x), x * SIGMA(x), SIGMA(x) ** 2))
        lines = [Formula(kappa0, first), Formula(kappa1, slope / r)]
        lines.append(Formula(kappa_star**2, power - kappa0**2 - r * kappa1**2))
        if record.is_gated:
            lines = [Formula(kappa1, first), Formula(kappa_star**2, r * (power - kappa1**2))]
            blocks.insert(0, Paragraph("In this derivation ", SIGMA(x), " is the gate alone."))
        blocks += [Paragraph("The coefficients above follow from these means:"), Formulas(lines)]
    return blocks


def conditions_of(conditions: list[sp.Basic]) -> list[Block]:
    """Where the formulas hold."""
    return [Paragraph("These hold for ", *listed(conditions, " and "), ".")] if conditions else []


@dataclass(frozen=True, repr=False)
class Coefficients(Result):
    """κ₀, κ₁ and κ_* of an activation: sympy formulas in r, and `values` at one variance."""

    inputs: Inputs
    digits: int
    conditions: list[sp.Basic]
    _found: CoefficientsRecord
    notes: tuple[str, ...] = ()

    @property
    def kappa0(self) -> sp.Expr:
        """E σ(z) for z ~ N(0, r)."""
        return plain(self._found.entries[kappa0].formula)

    @property
    def kappa1(self) -> sp.Expr:
        """E[z σ(z)]/r."""
        return plain(self._found.entries[kappa1].formula)

    @property
    def kappa_star(self) -> sp.Expr:
        """√(E σ² − κ₀² − rκ₁²)."""
        return plain(self._found.entries[kappa_star].formula)

    @property
    def hermite(self) -> list[sp.Expr]:
        """h₀, …, h_N, if they were asked for."""
        return [plain(entry.formula) for entry in list(self._found.entries.values())[3:-1]]

    @property
    def gain(self) -> sp.Expr:
        """√(r/E σ²), the factor on σ that keeps a layer's variance."""
        return plain(self._found.entries[gain].formula)

    @property
    def values(self) -> dict[str, Mpf]:
        """mpmath numbers for `kappa0`, `kappa1`, `kappa_star`, `h_0`, …, `gain`; None with a free symbol."""
        return {k.name: certified(entry.value, self.digits) for k, entry in self._found.entries.items()}

    @property
    def enclosures(self) -> dict[str, Enclosure]:
        """If a proof was asked for, the `low` and `high` between which each of the `values` lies."""
        return {k.name: entry.enclosure for k, entry in self._found.entries.items() if entry.enclosure}

    def _meanings(self) -> list[Part]:
        """A sentence that defines the coefficients, and one on the gain."""
        fields, meanings = [x], MEANINGS
        if self._found.is_gated:
            fields = [x, " and ", OTHER, " independent and"]
            meanings = [
                e.xreplace({x * SIGMA(x): OTHER * SIGMA(x, OTHER), SIGMA(x): SIGMA(x, OTHER)})
                for e in meanings
            ]
        words = ["For ", *fields, " normal with mean 0 and variance ", r, ", let ", *enumerated(meanings)]
        return [*words, ". The gain is the factor on σ that keeps the variance ", r, ". "]

    def _blocks(self) -> list[Block]:
        changes = adjustments(self.inputs)
        blocks: list[Block] = [
            Paragraph(
                *self._meanings(),
                f"The {changes} activation has" if changes else "The activation has",
            ),
            *formula_blocks(self),
            *map(Paragraph, self.notes),
        ]
        if obstacles := [k for k, e in self._found.entries.items() if not is_closed(e.formula) and k != gain]:
            blocks.append(
                Paragraph("No closed form found for ", *listed(obstacles), "; values come from quadrature.")
            )
        if self._found.f.free_symbols - {x} and any(
            e.formula.has(sp.Piecewise) for e in self._found.entries.values()
        ):
            blocks.append(
                Paragraph("To keep one case, give the sign of a parameter with ", Code("--assume"), ".")
            )
        lines = [
            Formula(
                symbol,
                e.exact if is_closed(e.exact) and sp.count_ops(e.exact) < 12 else None,
                digits_of(e.value, self.digits),
            )
            for symbol, e in self._found.entries.items()
            if e.exact is not None and e.value is not None
        ]
        if lines and self._found.variance is not None:
            blocks += [
                Paragraph("At ", r, " = ", self._found.variance, f", to {self.digits} digits:"),
                Formulas(lines),
            ]
        return blocks + proof_blocks(self.enclosures, VALUES) + _derivation(self._found)

    def _record(self) -> dict[str, Json]:
        return coefficients_json(self)

    def _rows(self) -> list[dict[str, Json]]:
        return [coefficients_row(self) | enclosures_row(self)]


def formula_blocks(k: Coefficients) -> list[Block]:
    """The formulas in r, and where they hold."""
    first, slope, rest, *hermite, _ = (entry.formula for entry in k._found.entries.values())
    (name, f, *_), *lines = formulas_in_r(k._found.f, first, slope, k._found.power, rest)
    unit = Formula(SIGMA(x, OTHER), f * OTHER) if k._found.is_gated else Formula(name, f)
    blocks: list[Block] = [Formulas([unit, *lines])]
    blocks += [Formulas([Formula(indexed("h", n), h) for n, h in enumerate(hermite)])] if hermite else []
    return blocks + conditions_of(k.conditions)


def coefficients_json(k: Coefficients) -> dict[str, Json]:
    """The coefficients for JSON."""
    records = [_entry_json(entry, k.digits) for entry in k._found.entries.values()]
    steps = [
        {"of": title, "rule": step.rule, "lhs": formula(step.left), "rhs": formula(step.right)}
        for title, steps in k._found.steps.items()
        for step in steps
    ]
    return {
        "inputs": k.inputs,
        "digits": k.digits,
        **{symbol.name: record for symbol, record in zip(KAPPAS, records, strict=False)},
        "gain": records[-1],
        "hermite": records[3:-1],
        "conditions": [formula(condition) for condition in k.conditions],
        "notes": list(k.notes),
    } | ({"steps": steps} if k._found.steps else {})


def coefficients_row(k: Coefficients) -> dict[str, str | None]:
    """The values, as a row of a table."""
    return {name: digits_of(value, k.digits) for name, value in k.values.items()}


def enclosures_row(k: Coefficients) -> dict[str, Json]:
    """The ends of the enclosures, as further columns."""
    return {key: end for name, ends in k.enclosures.items() for key, end in proof_row(ends, name).items()}
