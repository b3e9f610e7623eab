"""The coefficients of one activation."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..gaussian.rules import Step
from ..notation.functions import Constant, is_closed, plain
from ..notation.printing import formula
from ..notation.symbols import E_sigma2, indexed, kappa0, kappa1, kappa_star, r, x
from .document import Block, Code, Formula, Formulas, Heading, Paragraph
from .result import Result, digits_of

KAPPAS = (kappa0, kappa1, kappa_star)
SIGMA = sp.Function("sigma")
LONG = 45  # operations beyond which κ_* reads better through E σ²


@dataclass(frozen=True)
class Coefficient:
    """A formula in r, its exact value at the variance, and its digits (None while a symbol is free)."""

    formula: sp.Expr
    exact: sp.Expr | None
    value: Any
    error_estimate: Any

    def record(self, digits: int) -> dict[str, Any]:
        return {
            "formula": formula(self.formula),
            "closed_form": is_closed(self.formula),
            "exact": None if self.exact is None else formula(self.exact),
            "value": digits_of(self.value, digits),
            "error_estimate": digits_of(self.error_estimate, 2),
        }


def formulas_in_r(
    f: sp.Expr, first: sp.Expr, slope: sp.Expr, power: sp.Expr, rest: sp.Expr, name: sp.Expr
) -> list[Block]:
    """σ, κ₀, κ₁ and κ_*, the last through E σ² where it would be long."""
    lines = [Formula(name, f), Formula(kappa0, first), Formula(kappa1, slope)]
    if is_closed(rest) and not rest.has(E_sigma2, kappa0, kappa1) and sp.count_ops(rest) <= LONG:
        lines.append(Formula(kappa_star, rest))
    else:
        known = {symbol: 0 for symbol, value in ((kappa0, first), (kappa1, slope)) if value == 0}
        lines += [
            Formula(E_sigma2, power),
            Formula(kappa_star, sp.sqrt(E_sigma2 - kappa0**2 - r * kappa1**2).subs(known)),
        ]
    constants = sorted(f.atoms(Constant), key=str)
    lines += [Formula(c, None, str(sp.Float(c.value, 40)).rstrip("0")) for c in constants]
    return [Formulas(lines)]


def conditions_of(conditions: list[sp.Basic]) -> list[Block]:
    """Where the formulas hold."""
    parts = [part for condition in conditions for part in (" and ", condition)]
    return [Paragraph("These hold for ", *parts[1:], ".")] if conditions else []


@dataclass(frozen=True, repr=False)
class Coefficients(Result):
    """κ₀, κ₁ and κ_* of an activation: sympy formulas in r, and `values` at one variance."""

    inputs: dict[str, Any]
    digits: int
    conditions: list[sp.Basic]
    _f: sp.Expr
    _variance: sp.Expr | None
    _entries: dict[sp.Symbol, Coefficient]
    _power: sp.Expr
    _obstacles: list[sp.Symbol]
    _steps: dict[str, list[Step]]
    notes: tuple[str, ...] = ()

    @property
    def kappa0(self) -> sp.Expr:
        """E σ(z) for z ~ N(0, r)."""
        return plain(self._entries[kappa0].formula)

    @property
    def kappa1(self) -> sp.Expr:
        """E[z σ(z)]/r."""
        return plain(self._entries[kappa1].formula)

    @property
    def kappa_star(self) -> sp.Expr:
        """√(E σ² − κ₀² − rκ₁²)."""
        return plain(self._entries[kappa_star].formula)

    @property
    def hermite(self) -> list[sp.Expr]:
        """h₀, …, h_N, if they were asked for."""
        return [plain(entry.formula) for entry in list(self._entries.values())[3:]]

    @property
    def values(self) -> dict[str, Any]:
        """mpmath numbers under `kappa0`, `kappa1`, `kappa_star`, `h_0`, …; None while a symbol is free."""
        return {symbol.name: entry.value for symbol, entry in self._entries.items()}

    def _formulas(self) -> list[Block]:
        first, slope, rest, *hermite = (entry.formula for entry in self._entries.values())
        blocks = formulas_in_r(self._f, first, slope, self._power, rest, SIGMA(x))
        blocks += [Formulas([Formula(indexed("h", n), h) for n, h in enumerate(hermite)])] if hermite else []
        return blocks + conditions_of(self.conditions)

    def _blocks(self) -> list[Block]:
        changes = " and ".join(
            word for key, word in (("center", "centred"), ("normalize", "normalised")) if self.inputs[key]
        )
        blocks: list[Block] = [
            Paragraph(
                "Coefficients of ",
                Code(self.inputs["activation"]),
                f", {changes}," * bool(changes),
                " for ",
                x,
                " normal with variance ",
                r,
                ":",
            ),
            *self._formulas(),
            *map(Paragraph, self.notes),
        ]
        if self._obstacles:
            names = [part for symbol in self._obstacles for part in (", ", symbol)]
            blocks.append(
                Paragraph("No closed form found for ", *names[1:], "; values come from quadrature.")
            )
        if self._f.free_symbols - {x} and any(e.formula.has(sp.Piecewise) for e in self._entries.values()):
            blocks.append(
                Paragraph("To keep one case, give the sign of a parameter with ", Code("--assume"), ".")
            )
        lines = [
            Formula(
                symbol,
                e.exact if is_closed(e.exact) and sp.count_ops(e.exact) < 12 else None,
                digits_of(e.value, self.digits),
            )
            for symbol, e in self._entries.items()
            if e.exact is not None and e.value is not None
        ]
        if lines and self._variance is not None:
            blocks += [
                Paragraph("At ", r, " = ", self._variance, f", to {self.digits} digits:"),
                Formulas(lines),
            ]
        for title, steps in self._steps.items():
            blocks.append(Heading(f"Derivation of {title}"))
            for i, step in enumerate(steps, 1):
                blocks += [
                    Paragraph(f"{i}. {step.rule[0].upper()}{step.rule[1:]}:"),
                    Formulas([Formula(step.left, step.right)]),
                ]
        return blocks

    def _record(self) -> dict[str, Any]:
        records = [entry.record(self.digits) for entry in self._entries.values()]
        steps = [
            {"of": title, "rule": step.rule, "lhs": formula(step.left), "rhs": formula(step.right)}
            for title, steps in self._steps.items()
            for step in steps
        ]
        return {
            "inputs": self.inputs,
            "digits": self.digits,
            **{symbol.name: record for symbol, record in zip(KAPPAS, records, strict=False)},
            "hermite": records[3:],
            "conditions": [formula(condition) for condition in self.conditions],
            "notes": list(self.notes),
        } | ({"steps": steps} if self._steps else {})

    def _rows(self) -> list[dict[str, Any]]:
        return [{name: digits_of(value, self.digits) for name, value in self.values.items()}]
