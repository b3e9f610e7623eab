"""Notation that is printed in a derivation, and never computed with. `printing.py` says how each looks."""

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from .integrals import Bound, Expectation
from .symbols import u, x


class Numeral(sp.Symbol):
    """A number that prints as it was typed, such as 0.05."""


class Notation(sp.Expr):
    """A piece of notation around some formulas."""

    is_commutative = True


class Partial(Notation):
    """Partial(F, v) is ∂F/∂v."""


class Scalar(Notation):
    """Scalar(a, b) is the scalar product of two vectors."""


class Times(Notation):
    """Times(W, h) is a matrix times a vector."""


class Elementwise(Notation):
    """Elementwise(g, h) is the product of two vectors, unit by unit."""

    precedence = PRECEDENCE["Mul"]


class SquaredNorm(Notation):
    """SquaredNorm(v) is ‖v‖²."""


class Mismatch(Notation):
    """Mismatch(a, b) is the probability that a ≠ b."""


class Averaged(Notation):
    """Averaged(f) is the mean of f over random variables that the text has named."""


class InOrder(Notation):
    """A sum whose terms are printed in the order in which they are given."""

    precedence = PRECEDENCE["Add"]

    def __new__(cls, *terms: sp.Expr) -> sp.Expr:
        kept = [sp.S(term) for term in terms if term != 0]
        return super().__new__(cls, *kept) if kept[1:] else sp.Add(*kept)


class Summation(Bound):
    """A sum or a mean of its first argument over its second."""

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(arg.free_symbols for arg in self.args)) - {self.args[1]}


class Total(Summation):
    """Total(f, i, n) is the sum of f over i = 1, …, n."""


class OverLabels(Summation):
    """OverLabels(f, y) is the sum of f over y = ±1."""


class Over(Summation):
    """Over(f, b) is the mean of f over the random variable b."""


class Integrated(Summation):
    """Integrated(f, ν, μ) is ∫ f dμ(ν)."""


class Minimum(Summation):
    """Minimum(f, u) is the minimum of f over u."""

    def __new__(cls, f: sp.Expr, variable: sp.Symbol = u) -> "Minimum":
        return super().__new__(cls, f, variable)


class Within(Bound):
    """Within(f, r, low, high) is E[f(x); low < x < high] for x ~ N(0, r). The variance r is not printed."""

    def plain(self) -> sp.Expr:
        whole = Expectation(*self.args[:2]).plain()
        return sp.Integral(whole.function, (x, *self.args[2:]))


class Abstract(sp.Function):
    """A function of a theory, which prints as the undefined function that `plain` gives."""

    is_real = True
    fields: tuple[str, ...] = ("omega",)  # what a document calls its first arguments, if they are random

    def plain(self) -> sp.Expr:
        raise NotImplementedError

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """It sorts before a logarithm, as in Z ln Z."""
        return 4, 5, cls.__name__
