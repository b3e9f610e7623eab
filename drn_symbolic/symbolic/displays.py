"""Notation that is printed in a derivation, and never computed with."""

import sympy as sp

from .integrals import Bound, Expectation
from .symbols import u, x


class Partial(sp.Expr):
    """Partial(F, v) is ∂F/∂v."""

    is_commutative = True


class Minimum(Bound):
    """Minimum(f) is the minimum of f over u."""

    variable = u


class Within(Bound):
    """Within(f, r, low, high) is E[f(x); low < x < high] for x ~ N(0, r). The variance r is not printed."""

    def plain(self) -> sp.Expr:
        whole = Expectation(*self.args[:2]).plain()
        return sp.Integral(whole.function, (x, *self.args[2:]))


class Abstract(sp.Function):
    """A function of a theory, which prints as the undefined function that `plain` gives."""

    is_real = True

    def plain(self) -> sp.Expr:
        raise NotImplementedError
