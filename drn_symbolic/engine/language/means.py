"""E[...] in the form that is computed: sums over atoms and rows, and Gaussian means of smooth pieces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy as sp

from ...errors import InputError
from ...numerics.staged import staged
from ...symbolic.functions import Phi, Transform, guarded, outermost
from ...symbolic.gaussian.kinks import KINKS, split
from ...symbolic.gaussian.signs import Facts
from ...symbolic.integrals import InnerMean, LawMean, Mean
from ...symbolic.symbols import eta, x, xi
from ..stein import stein
from . import proximal
from .laws import Atom, Continuous, Law, NormalPart
from .spectra import TheorySpectrum

MAX_TERMS = 256  # combinations of the atoms and parts of several laws, in one mean
MAX_ROWS_WITH_GAUSSIAN = 2000  # each row then has a quadrature of its own
TOO_MANY = (
    "A mean is over more than two continuous variables, which is beyond the limit. Replace one by atoms, or "
    "combine normal variables into one."
)


def has_kinks(f: sp.Expr, variables: set[sp.Symbol]) -> bool:
    """Whether f has a kink or a jump in one of the variables."""
    return any(variables & node.free_symbols for node in f.atoms(*KINKS))


def _pieces(f: sp.Expr, variable: sp.Symbol, facts: Facts) -> list[sp.Tuple]:
    """The ends and the formula of each smooth piece. A root in f is positive, or f would not be real."""
    powers = [
        p for p in sp.ordered(f.atoms(sp.Pow)) if p.exp.is_Rational and p.exp.q == 2 and not p.is_positive
    ]
    roots = {p.base: sp.Dummy(positive=True) for p in powers if variable not in p.free_symbols}
    renamed = {p: roots[p.base] ** p.exp.p for p in powers if p.base in roots}
    renamed |= {x: (aside := sp.Dummy(real=True)), variable: x}  # a parameter may be called x
    back = {root: sp.sqrt(base) for base, root in roots.items()} | {aside: x, x: variable}
    for probability in (e for e in sp.ordered(f.atoms(Phi)) if variable not in e.free_symbols):
        renamed[probability] = stand_in = sp.Dummy(positive=True)
        back[stand_in] = probability
    pieces = split(f.xreplace(renamed), tuple(fact.xreplace(renamed) for fact in facts))
    return [sp.Tuple(*piece).xreplace(back) for piece in pieces]


def gaussian_mean(f: sp.Expr, kind: type[Mean], facts: Facts) -> sp.Expr:
    """The mean over ξ or η. Each smooth piece is a mean of its own, so that no derivative loses a jump."""
    if kind.variable not in f.free_symbols:
        return f
    if not has_kinks(f, {kind.variable}):
        return kind(f)
    return sp.Add(*(kind(g, low, high) for low, high, g in _pieces(f, kind.variable, facts)))


def _gradient(e: sp.Basic, normals: Sequence[sp.Symbol]) -> list[sp.Expr] | None:
    """The slopes of a formula that is affine in two normal variables, and holds one of them."""
    if not (isinstance(e, sp.Expr) and e.free_symbols & {*normals} and e.is_polynomial(*normals)):
        return None
    slopes = [e.diff(v) for v in normals]
    return None if sp.Tuple(*slopes).free_symbols & {*normals} else slopes


def _merged(f: sp.Expr, a: sp.Symbol, b: sp.Symbol) -> sp.Expr | None:
    """f with the same mean and without the normal b, if it is a polynomial but for one field c₁a + c₂b.

    A rotation makes that field √(c₁² + c₂²) a, and the polynomial in b is then averaged exactly.
    """
    arguments = (
        arg for node in sp.ordered(f.atoms(sp.Function, sp.Max, sp.Min, sp.Rel)) for arg in node.args
    )
    field = next((g for arg in arguments if (g := _gradient(arg, (a, b))) and g[1] != 0), None)
    c1, c2 = field or (sp.S.One, sp.S.Zero)
    size = sp.sqrt(c1**2 + c2**2)

    def rotated(e: sp.Basic) -> sp.Basic:
        if slopes := _gradient(e, (a, b)):
            k1, k2 = slopes
            across = sp.factor(k2 * c1 - k1 * c2)
            along = sp.factor(k2 / c2) * size if across == 0 and c2 != 0 else (k1 * c1 + k2 * c2) / size
            return e.xreplace({a: sp.S.Zero, b: sp.S.Zero}) + along * a + across / size * b
        return e.func(*map(rotated, e.args)) if e.free_symbols & {a, b} else e

    if not (g := rotated(f)).is_polynomial(b):
        return None
    total, n = sp.S.Zero, 0
    while g != 0:  # E g(b) = Σ g⁽²ⁿ⁾(0)/(2ⁿ n!)
        total, g, n = total + g.xreplace({b: sp.S.Zero}) / (2**n * math.factorial(n)), g.diff(b, 2), n + 1
    return total


@dataclass(frozen=True)
class Writer:
    """Writes out the laws, envelopes and transforms of one theory. The `facts` are positive."""

    laws: Sequence[Law]
    spectrum: TheorySpectrum | None
    facts: Facts

    def __call__(self, e: sp.Expr) -> sp.Expr:
        if self.spectrum:
            e = e.replace(lambda node: isinstance(node, Transform), self.spectrum.written_out)
        means = outermost(e, (Mean, LawMean))
        abstract = [mean for mean in means if mean.has(LawMean, proximal.Moreau, proximal.Prox)]
        return proximal.written_out(e.xreplace({mean: self._written(mean) for mean in abstract}), self.facts)

    def _written(self, mean: Mean | LawMean) -> sp.Expr:
        if isinstance(mean, Mean) and not mean.is_whole:
            return mean.func(self(mean.args[0]), *mean.ends)
        factors = sp.Mul.make_args(mean.args[0] if isinstance(mean, LawMean) else mean)
        return self.mean(sp.Mul(*(f.args[0] if type(f) is Mean and f.is_whole else f for f in factors)))

    def mean(self, f: sp.Expr) -> sp.Expr:
        """The mean over ξ and over every variable of a law that f holds."""
        laws = [law for law in self.laws if f.free_symbols & {*law.variables}]
        if math.prod(len(law.parts) or 1 for law in laws) > MAX_TERMS:
            raise InputError(f"The laws in one mean have more than {MAX_TERMS} combinations of their atoms.")
        f = f.xreplace({v: law.scale * v + law.shift for law in laws for v in law.variables})
        total = self._over([law for law in laws if law.parts], f, (), ())
        for law in (law for law in laws if law.rows):
            if total.has(Mean) and len(law.rows or ()) > MAX_ROWS_WITH_GAUSSIAN:
                raise InputError(
                    f"A table that shares a mean with xi has at most {MAX_ROWS_WITH_GAUSSIAN} rows."
                )
            total = staged(total, law.rows, law.variables)
        return total

    def _over(
        self, laws: Sequence[Law], f: sp.Expr, normals: tuple[sp.Symbol, ...], charts: tuple[sp.Symbol, ...]
    ) -> sp.Expr:
        """The mean over these laws, then over the normal variables that their parts bring, and ξ."""
        if not laws:
            return self._gaussian(f, normals, charts)
        (law, *others), nu, terms = laws, sp.Dummy("nu", real=True), []
        for part in law.parts:
            if isinstance(part, Atom):
                g = f.xreplace(dict(zip(law.variables, part.values, strict=True)))
                terms.append(part.weight * self._over(others, sp.S(g), normals, charts))
            elif isinstance(part, NormalPart):
                terms.append(
                    part.weight
                    * self._over(others, f.xreplace({law.variables[0]: nu}), (*normals, nu), charts)
                )
            else:
                for piece, g in self._smooth(part, f, law.variables[0]):
                    at, weight = piece.charted(nu)
                    factor, weight = weight.as_independent(nu, as_Add=False)
                    g = g.xreplace({law.variables[0]: at}) * weight
                    terms.append(factor * self._over(others, g, normals, (*charts, nu)))
        return sp.Add(*terms)

    def _smooth(
        self, part: Continuous, f: sp.Expr, variable: sp.Symbol
    ) -> Iterator[tuple[Continuous, sp.Expr]]:
        """A density in pieces, cut at those features of f that no normal variable smooths."""
        is_smoothed = (
            has_kinks(f, {xi, eta}) or f.has(Mean) or (xi in f.free_symbols and not has_kinks(f, {variable}))
        )
        f = f if is_smoothed else proximal.written_out(f, self.facts)
        is_cut = not is_smoothed and has_kinks(f, {variable})
        for low, high, g in _pieces(f, variable, self.facts) if is_cut else [(part.low, part.high, f)]:
            for piece in part.between(low, high, g.xreplace({variable: x})):
                yield piece, g

    def _gaussian(self, f: sp.Expr, normals: Sequence[sp.Symbol], charts: Sequence[sp.Symbol]) -> sp.Expr:
        """The mean over at most two normal variables. Those that carry a density go outside, as ξ."""
        left = [v for v in (xi, *normals) if v in f.free_symbols]
        for b in left[:0:-1]:
            if (merged := _merged(f, left[0], b)) is not None:
                f, left = merged, [v for v in left if v != b]
        left = [*charts, *left]
        if len(left) > (1 if f.has(InnerMean) else 2):
            raise InputError(TOO_MANY)
        f = f.xreplace(dict(zip(left, (xi, eta), strict=False)))
        f = f.xreplace({mean: self._inner(mean.args[0]) for mean in f.atoms(InnerMean) if mean.is_whole})
        f = self._inner(f) if left[1:] else guarded(proximal.written_out(f, self.facts))
        total = self._closed(gaussian_mean(f, Mean, self.facts))
        return total.xreplace({mean: proximal.charted(mean) for mean in outermost(total, Mean)})

    def _inner(self, f: sp.Expr) -> sp.Expr:
        return self._closed(
            gaussian_mean(guarded(proximal.written_out(f, self.facts)), InnerMean, self.facts)
        )

    @staticmethod
    def _closed(e: sp.Expr) -> sp.Expr:
        """`e` with Φ and φ for its means of polynomials."""
        closed = (mean for mean in outermost(e, Mean) if mean.args[0].is_polynomial(mean.variable))
        return e.xreplace({mean: stein(mean.func(sp.expand(mean.args[0]), *mean.ends)) for mean in closed})
