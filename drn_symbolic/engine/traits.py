"""The exact facts about a model that its System depends on, and helpers for making that System."""

from dataclasses import dataclass
from typing import Protocol

import sympy as sp

from ..symbolic.functions import A, B
from ..symbolic.symbols import A0, A1, A2, B0, B1, B2, FLOOR, rho, s
from .system import System

SHARE = sp.Symbol("_share", positive=True)  # a kernel's floor adds FLOOR/s to A
FLAT = {A(0, s): A0 + SHARE, B(0, s): B0, A(1, s): (A1 - SHARE) / s, B(1, s): B1 / s}


@dataclass(frozen=True)
class Traits:
    """The exact facts about a model that decide which limits its System has."""

    zeros: frozenset[sp.Symbol] = frozenset()  # the constants and transforms that vanish
    is_lossless: bool = True  # the features span every direction of the inputs
    is_wide: bool = True  # they have no finite layer

    @property
    def nothing(self) -> dict[sp.Symbol, sp.Expr]:
        """0 for each symbol that vanishes."""
        return dict.fromkeys(self.zeros | ({SHARE} if FLOOR in self.zeros else set()), sp.S.Zero)

    @property
    def is_blind(self) -> bool:
        """Whether the features carry no signal."""
        return bool(self.zeros & {rho, B0})


class Derivable(Protocol):
    """A potential, with what it takes to make a System of it. It is hashable, and pickles."""

    def system(self, traits: Traits) -> System: ...


def flattened(e: sp.Expr) -> sp.Expr:
    """`e` with symbols for the transforms. In A + sA′ the floor cancels here, not in rounded numbers."""
    flat = e.xreplace(FLAT).xreplace({A1: A2 - A0, B1: B2 - B0})
    return sp.factor(flat) if flat != e else e


def angle(cosine: sp.Expr, identities: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """arccos, which loses half the digits of a small angle, through a sine that `identities` make exact."""
    return sp.atan2(sp.sqrt(sp.factor((1 - cosine**2).xreplace(identities))), cosine, evaluate=False)
