"""Where an integrand is real: the conditions that its functions set, decided on intervals.

The value of an integral cannot show that its integrand is real, since an imaginary part may lie where the
weight is negligible, or cancel.
"""

import collections
from collections.abc import Callable, Iterator, Mapping

import sympy as sp
from flint import arb

from .balls import function
from .intervals import Interval, interval, on_intervals

MAX_HALVINGS = 400  # a few milliseconds; an argument that only touches 0 would take them without end


def conditions(f: sp.Expr) -> Iterator[sp.Expr]:
    """The quantities that must not be negative for f to be real, innermost first.

    >>> t = sp.Symbol("t")
    >>> list(conditions(sp.asin(sp.sqrt(t - 1) / 2)))
    [t - 1, 5/4 - t/4]
    """
    for node in sp.postorder_traversal(f):
        if (node.is_Pow and not node.exp.is_integer) or isinstance(node, sp.log):
            yield node.args[0]
        elif isinstance(node, sp.asin | sp.acos | sp.atanh):
            yield 1 - node.args[0] ** 2
        elif isinstance(node, sp.acosh):
            yield node.args[0] - 1


def on_interval(
    f: sp.Expr, variable: sp.Symbol, values: Mapping[sp.Symbol, arb]
) -> Callable[[Interval], Interval]:
    """f as a function of an interval of `variable`, with its other symbols in the balls `values`."""
    formula, constants = function((variable, *values), (f,)), list(map(interval, values.values()))
    return lambda part: interval(formula(on_intervals(), part, *constants)[0])


def search_interval(whole: Interval, verdict: Callable[[Interval], bool | None]) -> bool | Interval:
    """Halve an interval wherever the `verdict` is None.

    The result is the first part whose verdict is False; or else whether every part got the verdict True.
    """
    queue = collections.deque([whole])
    for _ in range(MAX_HALVINGS):
        if not queue:
            break
        part = queue.popleft()
        if (holds := verdict(part)) is False:
            return part
        if not holds:
            queue += part.halves()
    return not queue


def where_negative(g: Callable[[Interval], Interval], whole: Interval) -> bool | Interval:
    """A part on which g is negative; or else whether g is proved to be negative nowhere."""

    def is_nonnegative(part: Interval) -> bool | None:
        values = g(part)
        return None if values.low < 0 <= values.high else values.low >= 0

    return search_interval(whole, is_nonnegative)


def is_plainly_nonnegative(g: sp.Expr, variable: sp.Symbol, low: sp.Expr, high: sp.Expr) -> bool:
    """Whether sympy sees that g is not negative between these ends, at one of which it may well be 0."""
    p = sp.Dummy(positive=True)
    if low.is_infinite and high.is_infinite:
        return bool(g.is_nonnegative)
    if low.is_infinite or high.is_infinite:
        inside = high - p if low.is_infinite else low + p
    else:
        inside = (low + p * high) / (1 + p)
    moved = g.xreplace({variable: inside})
    return bool(moved.is_nonnegative or (sp.count_ops(g) < 20 and sp.factor(moved).is_nonnegative))
