"""The law of a random variable: atoms, normal parts and densities; or the rows of a table.

A continuous part is written as a function of a standard normal ν, so that its mean is a Gaussian one.
"""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp

from ...errors import InputError, suggestion
from ...models.activations.catalogue import VOCABULARY
from ...models.spectra.atoms import read_atoms
from ...numerics.arithmetic import finite, precision
from ...numerics.landmarks import narrow_features
from ...numerics.normal import means
from ...numerics.staged import Rows
from ...symbolic.functions import Phi
from ...symbolic.gaussian import kinks
from ...symbolic.integrals import Mean
from ...symbolic.parsing.parameters import Parameters, split
from ...symbolic.parsing.tokens import NAME
from ...symbolic.symbols import ONE, ZERO, x, xi
from .tables import read_rows

MAX_ATOMS = 64  # each is one more term in every mean
FEW_ROWS = 16  # a table this short is written out as atoms, which can be proved and exported
KINDS = {
    "gaussian": "gaussian", "rademacher": "rademacher", "sparse": "sparse(p)", "identity": "identity",
    "atoms": "atoms(-1: 1/4, 2: 3/4)", "uniform": "uniform(a, b)", "mp": "mp(c)", "toeplitz": "toeplitz(a)",
    "density": "density(EXPR, a, b)", "file": "file(PATH)",
}  # fmt: skip


class Atom(NamedTuple):
    """A value for each of the law's variables, and its probability."""

    weight: sp.Expr
    values: tuple[sp.Expr, ...]


class NormalPart(NamedTuple):
    """A standard normal part of a mixture."""

    weight: sp.Expr


class Continuous(NamedTuple):
    """A part with the density `pdf`, a formula in x, between two ends of which at most one is infinite."""

    pdf: sp.Expr
    low: sp.Expr
    high: sp.Expr

    def between(self, low: sp.Expr, high: sp.Expr, f: sp.Expr = ONE) -> list["Continuous"]:
        """The part between these ends, cut at each narrow feature of the density and of f.

        The nodes of a quadrature gather at the ends of a piece, so they cannot miss a feature there.
        """
        pdf, (low, high) = self.pdf, (sp.Min(sp.Max(end, self.low), self.high) for end in (low, high))
        if low == high:
            return []
        if not (low.is_number and high.is_number):
            return [Continuous(pdf, low, high)]
        ends, length = [low], float(high - low) if (high - low).is_finite else None
        for at, width in narrow_features(sp.Tuple(pdf, f), x, {}, length / 50 if length else math.inf):
            # The nodes on a half-line thin out in proportion to the distance from its end.
            scale = length or max(1, min(abs(at - float(end)) for end in (low, high)))
            if width < scale / 20 and float(ends[-1]) + 4 * width < at < float(high) - 4 * width:
                ends.append(sp.Rational(at).limit_denominator(math.ceil(100 / width)))
        return [Continuous(pdf, a, b) for a, b in itertools.pairwise([*ends, high])]

    def charted(self, nu: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """x(ν) and the weight w(ν) with ∫ f(x) pdf(x) dx = E[f(x(ν)) w(ν)].

        On a finite interval x = low + (high − low)Φ(ν). On a half-line the distance from its end is
        Φ(ν)/Φ(−ν), which turns a power-law tail into a Gaussian one.
        """
        pdf, low, high = self
        if low.is_infinite or high.is_infinite:
            odds = Phi(nu) / Phi(-nu)
            at = high - odds if low.is_infinite else low + odds
            return at, pdf.xreplace({x: at}) / Phi(-nu) ** 2
        below, above = (high - low) * Phi(nu), (high - low) * Phi(-nu)

        def factored(base: sp.Expr) -> sp.Expr:
            """A polynomial with its zeros at the ends taken out, since x − high would cancel there."""
            for end, distance in ((low, below), (high, -above)):
                if base.is_polynomial(x) and base.has(x) and sp.expand(base.subs(x, end)) == 0:
                    return distance * factored(sp.quo(sp.expand(base), x - end, x))
            return base

        pdf = pdf.replace(sp.Pow, lambda base, power: factored(base) ** power)
        return low + below, pdf.xreplace({x: low + below}) * (high - low)


@dataclass(frozen=True)
class Law:
    """The joint law of some `variables`. Each is `scale` times a draw from the mixture, plus `shift`."""

    variables: tuple[sp.Symbol, ...]
    parts: tuple[Atom | NormalPart | Continuous, ...] = ()
    rows: Rows | None = None  # in place of the parts
    scale: sp.Expr = ONE
    shift: sp.Expr = ZERO
    paths: tuple[str, ...] = ()

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters that have no value."""
        return sp.Tuple(self.scale, self.shift, *map(tuple, self.parts)).free_symbols - {x}


def _continuous(pdf: sp.Expr, low: sp.Expr, high: sp.Expr) -> Iterator[Continuous]:
    if (high - low).is_extended_nonpositive or low == high:
        raise InputError(f"Its lower end, {low}, must be below its upper end, {high}.")
    is_line = low.is_infinite and high.is_infinite
    for ends in [(low, ZERO), (ZERO, high)] if is_line else [(low, high)]:
        yield Continuous(pdf, *ends)


def _density(formula: str, a: str, b: str, parameters: Parameters) -> list[Continuous]:
    """The density that is proportional to a formula."""
    f = parameters.function(formula, VOCABULARY)
    parts = list(_continuous(f, *(read_end(end, parameters.number) for end in (a, b))))
    for part in parts if not sp.Tuple(*map(tuple, parts)).free_symbols - {x} else ():
        at = part.charted(xi)[0]
        for point in (at.subs(xi, sp.Rational(k, 8) + sp.Rational(1, 97)).evalf() for k in range(-32, 32)):
            if not f.subs(x, point).evalf().is_extended_nonnegative:
                raise InputError(f"The density is negative or not real near x = {float(point):.3g}.")
    smooth = kinks.split(f, tuple(parameters.facts()))
    parts = [
        each
        for part in parts
        for low, high, g in smooth
        for each in part._replace(pdf=g).between(low, high)
        if g != 0
    ]
    mass = sp.Add(*(Mean(part.charted(xi)[1]) for part in parts))
    if not mass.free_symbols:
        with precision(64) as ar:
            if not (finite(value := means((mass,))(ar, {})[0]) and value > 0):
                raise InputError(f"The integral of {formula} from {a} to {b} is not a positive number.")
    return [part._replace(pdf=part.pdf / mass) for part in parts]


def read_end(text: str, number: Callable[[str, str], sp.Expr]) -> sp.Expr:
    """An end of an interval, which may be inf or -inf."""
    if infinite := re.fullmatch(r"([-+−]?)\s*(inf|infinity|oo|∞|\w+\.(inf|oo))", text.strip(), re.IGNORECASE):
        return sp.oo if infinite[1] in "+" else -sp.oo
    return number(text, "An end")


def _parts(kind: str, items: list[str], parameters: Parameters) -> Sequence[Atom | NormalPart | Continuous]:
    number = functools.partial(parameters.number, flag=kind)
    if "x" not in dict(parameters.given) and "x" in NAME.findall(",".join(items[kind == "density" :])):
        raise InputError("x is the variable of a density. Give the parameter another name.")
    match kind, items:
        case "gaussian", []:
            return [NormalPart(ONE)]
        case "identity", []:
            return [Atom(ONE, (ONE,))]
        case "rademacher", []:
            return [Atom(sp.S.Half, (sign * ONE,)) for sign in (1, -1)]
        case "sparse", [text]:
            if (1 - (p := parameters.positive(text, "The p of sparse(p)"))).is_negative:
                raise InputError(f"In sparse(p), p is a probability; not {text}.")
            return [NormalPart(p), Atom(1 - p, (ZERO,))]
        case "atoms", [_, *_] if len(items) <= MAX_ATOMS:
            return [Atom(weight, (at,)) for at, weight in read_atoms(items, parameters, number)]
        case "uniform", [a, b]:
            return list(_continuous(1 / (number(b) - number(a)), number(a), number(b)))
        case "mp", [text]:
            c = parameters.positive(text, "The c of mp(c)")
            low, high = (1 - sp.sqrt(c)) ** 2, (1 + sp.sqrt(c)) ** 2
            bulk = Continuous(sp.sqrt(x - low) * sp.sqrt(high - x) / (2 * sp.pi * c * x), low, high)
            return [bulk, Atom(sp.Max(0, 1 - 1 / c), (ZERO,))]
        case "toeplitz", [text] if not ((a := abs(number(text))) * (1 - a)).is_nonpositive:
            low, high = (1 - a) / (1 + a), (1 + a) / (1 - a)
            return [Continuous(1 / (sp.pi * x * sp.sqrt(x - low) * sp.sqrt(high - x)), low, high)]
        case "density", [formula, a, b]:
            return _density(formula, a, b, parameters)
    limit = {"atoms": f", with at most {MAX_ATOMS} atoms", "toeplitz": ", with 0 < |a| < 1"}.get(kind, "")
    raise InputError(f"Write {KINDS[kind]}{limit}.")


def read_law(variables: tuple[sp.Symbol, ...], text: str, parameters: Parameters) -> Law:
    """A prior or a SPEC, which may be scaled and shifted by numbers of any sign.

    >>> law = read_law((sp.Symbol("h"),), "2*sparse(0.2) - 1", Parameters())
    >>> law.parts, law.scale, law.shift
    ((NormalPart(weight=1/5), Atom(weight=4/5, values=(0,))), 2, -1)
    """
    if re.search(r"(?i)\b(freeadd|freemul|features|moments)\s*\(", text.partition("file(")[0]):
        raise InputError("It has no formula for its density. Give it as the spectrum, for A, B and Lambda.")
    if not (match := re.search(rf"(?i)(?<![A-Za-z_])({'|'.join(KINDS)})\b\s*", text)):
        hint = suggestion(text.partition("(")[0].strip(), KINDS)
        raise InputError(f"{text!r} is no law.{hint} The laws are {', '.join(KINDS.values())}.")
    kind, before, inside, after = match[1].lower(), text[: match.start()], "", text[match.end() :]
    if after.startswith("("):
        inside, *rest = split(after, ")")
        if not rest:
            raise InputError(f"A bracket is not closed; write {KINDS[kind]}.")
        inside, after = inside[1:].strip(), ")".join(rest)
    if kind == "file":
        path, rows = read_rows(inside, [variable.name for variable in variables])
        atoms = tuple(Atom(ONE / len(rows), row) for row in rows.exact()) if len(rows) <= FEW_ROWS else ()
        law = Law(variables, atoms, None if atoms else rows, paths=(path,))
    elif variables[1:]:
        raise InputError(
            "Several variables have a joint law only as the columns of a table: write file(PATH)."
        )
    else:
        parts = _parts(kind, split(inside) if inside else [], parameters)
        law = Law(variables, tuple(part for part in parts if part[0] != 0))
    draw, form = parameters.resolve("LAW"), parameters.number(f"{before} LAW {after}", "The law")
    if form.diff(draw).has(draw) or re.search(rf"(?i)\b({'|'.join(KINDS)})\b", after):
        raise InputError("A law can only be scaled and shifted, as in 2*gaussian + 1. For more, use let.")
    return replace(law, scale=form.diff(draw), shift=form.subs(draw, 0))
