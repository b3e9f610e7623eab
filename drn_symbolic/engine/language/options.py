"""The keys of a theory's file, which are also the flags of `drn potential` and the keywords of `Theory`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...options import option, options_of

ByName = Mapping[str, str]


@dataclass(frozen=True)
class TheoryOptions:
    """A theory as text. An option whose metavar starts with NAME= is a table."""

    potential: str = option("The potential.", "EXPR")
    unknown: ByName = option("An unknown and its interval.", "NAME=LOW:HIGH", is_repeatable=True)
    observable: ByName = option("Evaluate this at each solution.", "NAME=EXPR", is_repeatable=True)
    param: ByName = option("A value for a free symbol; a grid sweeps it.", "NAME=VALUE", is_repeatable=True)
    assume: Sequence[str] = option('The sign of a free symbol, as in "a > 0".', "TEXT", is_repeatable=True)
    equation: Sequence[str] = option("In place of a potential.", '"LEFT = RIGHT"', is_repeatable=True)
    let: ByName = option("A named formula.", "NAME=EXPR", is_repeatable=True)
    law: ByName = option("A random variable, such as theta=sparse(0.2).", "NAME=LAW", is_repeatable=True)
    spectrum: str = option("The spectrum of A(s), B(s) and Lambda(s).", "SPEC")
    best: str = option("min or max: which potential counts. [default: min]", "WHICH")
    start: ByName = option("A value from which to search first.", "NAME=VALUE", is_repeatable=True)
    name: str = option("What the theory is called.", "TEXT")
    source: str = option("Where it is published.", "TEXT")


THEORY_OPTIONS = options_of(TheoryOptions)


def states_theory(inputs: Mapping[str, object]) -> bool:
    """Whether some inputs state a theory of the user's own, and not a built-in problem."""
    return any(key.strip().lower() in ("potential", "equation", "unknown") for key in inputs)
