"""Any fixed point, solved for its hatted parameters: overlaps from conjugates, and back again."""

import functools
from typing import Any

import numpy as np
import sympy as sp

from ..notation.functions import Mean
from ..notation.symbols import alpha, error, lam, s
from ..numerics.arithmetic import Array
from ..numerics.lambdify import compiled
from ..numerics.normal import Means
from ..numerics.roots import Root, follow, newton, start
from ..replica.reduction import A1, B1, TRANSFORMS, overlaps
from ..replica.stationarity import FixedPoint
from .model import CONSTANTS, Columns, Setting


class Channel:
    """The right-hand sides of the conjugates' equations, from the overlaps and the gap."""

    def __init__(self, fixed: FixedPoint) -> None:
        potential = fixed.potential
        self.inputs = (*potential.order, *(potential.gap[:1] if potential.gap else ()))
        arguments = (*CONSTANTS, alpha, *self.inputs)
        sides = sp.Tuple(*(rhs for name, rhs in fixed.equations if name in potential.conjugate))
        names = {mean: sp.Symbol(f"_mean{i}") for i, mean in enumerate(sp.ordered(sides.atoms(Mean)))}
        self._means = Means(arguments, [mean.args[0] for mean in names], fixed.xi_of_u) if names else None
        self._outer = compiled((*arguments, *names.values()), tuple(sides.xreplace(names)))

    def __call__(self, at: Setting, alphas: Array, values: dict[sp.Symbol, Any]) -> Array:
        inputs = (at.ar.number(v) if isinstance(v := values[name], sp.Basic) else v for name in self.inputs)
        arguments = (*at.constants, alphas, *inputs)
        means = self._means(at.ar, len(alphas), *arguments) if self._means else []
        return np.column_stack([side + 0 * alphas for side in self._outer(at.ar, *arguments, *means)])


channel = functools.lru_cache(maxsize=32)(Channel)


class Conjugates:
    """Newton's method on the logarithms of the conjugates. With `unpenalised`, s is held at 0⁺."""

    def __init__(self, fixed: FixedPoint, zeros: frozenset[sp.Symbol], unpenalised: bool = False) -> None:
        potential = fixed.potential
        self.size, self._potential, self._unpenalised = len(potential.conjugate), potential, unpenalised
        formulas = overlaps(fixed, zeros)
        self._slopes = any(e.has(A1, B1) for e in formulas.values())
        self._scale = compiled((*CONSTANTS, lam, *potential.conjugate), (potential.s,))
        self._overlaps = Columns((s, *potential.conjugate, *TRANSFORMS), dict(formulas))
        self._channel = channel(fixed)

    def _forward(self, at: Setting, lams: Array, logs: Array) -> dict[sp.Symbol, Any]:
        hats = at.ar.exp(logs).T
        (scale,) = self._scale(at.ar, *at.constants, lams, *hats)
        transforms = at.bottom if self._unpenalised else at.transforms(scale + 0 * lams, self._slopes)
        return self._overlaps(at, scale, *hats, *transforms) | dict(
            zip(self._potential.conjugate, hats, strict=True)
        )

    def columns(self, at: Setting, alphas: Array, lams: Array, root: Root) -> dict[sp.Symbol, Any]:
        """The error and the order parameters at a root."""
        values = self._forward(at, lams, root.at)
        return {name: values[name] for name in (error, *self._potential.order, *self._potential.conjugate)}

    def polish(self, at: Setting, alphas: Array, lams: Array, guess: Root, steps: int = 150) -> Root:
        """The root near `guess`."""

        def residuals(logs: Array, rows: Array) -> Array:
            return at.ar.log(self._channel(at, alphas[rows], self._forward(at, lams[rows], logs))) - logs

        return newton(residuals, guess, at.ar, steps=steps)

    def _first(self, at: Setting, alphas: Array) -> Root:
        return start(np.column_stack([at.ar.log(alphas)] * self.size), at.ar)

    def search(self, at: Setting, alphas: Array, lams: Array) -> Root:
        """The root from nothing: directly, or else along a path from a strong penalty or from few samples."""
        ar = at.ar
        root = self.polish(at, alphas, lams, self._first(at, alphas), steps=150 if self.size == 1 else 25)
        if self.size > 1 and (rows := np.flatnonzero(~root.found)).size:
            end = alphas[rows], lams[rows]
            has_penalty = self._potential.s.has(lam)
            begin = (
                (end[0], end[1] + 100 * at.power * (1 + end[0]))
                if has_penalty
                else (end[0] / (100 + 100 * end[0]), end[1])
            )

            def step(tau: Array, guess: Root, some: Array) -> Root:
                ratios, penalties = (
                    b[some] * ar.exp(ar.log(e[some] / b[some]) * tau) for b, e in zip(begin, end, strict=True)
                )
                return self.polish(at, ratios, penalties, guess, steps=15)

            root.put(rows, self.polish(at, *end, follow(step, self._first(at, begin[0]), ar)))
        return root
