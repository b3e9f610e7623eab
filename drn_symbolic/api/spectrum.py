"""The spectrum μ of the inputs."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from ..errors import InputError
from ..notation.functions import is_closed
from ..notation.lock import exclusive
from ..notation.symbols import indexed, s
from ..numerics.arithmetic import Arithmetic
from ..numerics.certify import Real, bits_for, certify, height
from ..numerics.scope import Scope
from ..parsing.parameters import Parameters, typed
from ..rendering import plots
from ..rendering.document import Block, Paragraph
from ..rendering.spectrum import SpectrumSummary, transform_blocks
from ..spectra.drawing import picture
from ..spectra.measure import Measure
from ..spectra.moment_bounds import UNDETERMINED, Moments
from ..spectra.series import cumulants
from ..spectra.spec import MAX_MOMENTS, Reader
from ..spectra.transforms import Transforms
from .described import Described, whole


def definitions(scope: Scope, bits: int) -> list[tuple[sp.Symbol, sp.Expr, Any]]:
    """Each name of a scope with its formula, and with its value unless a symbol is free."""
    formulas = scope.definitions()
    reals = scope.known([f if f.is_Number else name for name, f in formulas.items()], bits)
    return [(name, f, real and real.value) for (name, f), real in zip(formulas.items(), reals, strict=True)]


def _tidy(e: sp.Expr) -> sp.Expr:
    if e.is_Number or not is_closed(e) or sp.count_ops(e) > 3000:
        return e
    return sp.expand(e) if e.is_polynomial() else sp.factor(e) if sp.count_ops(e) < 300 else e


class Spectrum(Described):
    """A measure μ, from a SPEC such as "freemul(atoms(1, 4), mp(1/2))".

    `paths` are the files that it names, and `notes` say how they were read and what was cut as noise.

    >>> Spectrum("mp(c)").moments(3)
    [1, c + 1, c**2 + 3*c + 1]
    """

    @exclusive
    def __init__(
        self, spectrum: str, param: Mapping[str, Any] | None = None, assume: str | Sequence[str] | None = None
    ) -> None:
        self._parameters, self._scope = Parameters.of(param, assume), Scope()
        reader = Reader(self._parameters, self._scope)
        self._measure: Measure = reader.read(typed(spectrum))
        if self._measure.mean.is_nonpositive:
            raise InputError(f"The spectrum {spectrum} has mean 0, and m1 must be positive.")
        self.notes = tuple(reader.notes)
        self.paths = tuple(reader.paths)
        self._inputs = {"spectrum": typed(spectrum), **self._parameters.inputs()}
        for note in self.notes:
            warnings.warn(note, stacklevel=3)

    @functools.cached_property
    def _bounds(self) -> list[Transforms]:
        """The measure's transforms, or those of its two bounds."""
        measures = self._measure.bounds if isinstance(self._measure, Moments) else [self._measure]
        return [Transforms(measure.transforms, measure.mean) for measure in measures]

    def _typeset(self) -> list[Block]:
        return transform_blocks(self._bounds[0]) if len(self._bounds) == 1 else [Paragraph(UNDETERMINED)]

    def _values(self, transforms: Transforms, at: sp.Expr, bits: int) -> dict[str, Real]:
        def evaluate(ar: Arithmetic) -> dict[str, Any]:
            point, *constants = (
                ar.number(real.value) for real in self._scope.values([at, *transforms.constants], ar.bits)
            )
            a, b, sa, sb = (
                v[0]
                for v in transforms(
                    ar.full(1, point), ar, dict(zip(transforms.constants, constants, strict=True)), True
                )
            )
            values = {"A": a, "B": b, "A_prime": sa / point, "B_prime": sb / point}
            return values if transforms.a != 0 else dict.fromkeys(values, sp.S.Zero) | {"B": b}

        return certify(evaluate, bits, height([at, transforms.a]), limit=10_000)

    @exclusive
    def transforms(self, at: Any, digits: int = 30) -> dict[str, Any]:
        """A(s) = ∫ z/(z + s) dμ, B(s) = ∫ z²/(z + s) dμ and their derivatives at s = `at`, as mpmath numbers.

        >>> {name: float(value) for name, value in Spectrum("identity").transforms(at=3).items()}
        {'A': 0.25, 'B': 0.25, 'A_prime': -0.0625, 'B_prime': -0.0625}
        """
        if len(self._bounds) > 1:
            raise InputError(UNDETERMINED)
        reals = self._values(self._bounds[0], self._parameters.positive(at, "--at"), bits_for(digits))
        return {name: real.value for name, real in reals.items()}

    def moments(self, count: int = 4) -> list[sp.Expr]:
        """m₁, …, m_count, where mₙ = ∫ zⁿ dμ, exactly.

        >>> Spectrum("freemul(mp(1), mp(1))").moments(5)
        [1, 3, 12, 55, 273]
        """
        return self.summary(count).moments

    def free_cumulants(self, count: int = 4) -> list[sp.Expr]:
        """k₁, …, k_count, which add under free sums.

        >>> Spectrum("freeadd(mp(a), mp(b))").free_cumulants(3)
        [2, a + b, a**2 + b**2]
        """
        return self.summary(count).free_cumulants

    @exclusive
    def summary(self, moments: int | None = None, at: Any = None, digits: int = 30) -> SpectrumSummary:
        """What `drn spectrum` prints.

        >>> Spectrum("uniform(0, 2)").summary(moments=2).free_cumulants
        [1, 1/3]
        """
        measure, scope, bits = self._measure, self._scope, bits_for(digits)
        usual = min(4, len(measure.given)) if isinstance(measure, Moments) else 4
        series = list(
            map(
                _tidy,
                measure.moments(usual if moments is None else whole(moments, "--moments", 1, MAX_MOMENTS)),
            )
        )
        names = [indexed(stem, n) for stem in "mk" for n in range(1, len(series) + 1)]
        series += map(_tidy, cumulants(series))
        series = [sp.S.Zero if not e.is_Number and scope.is_zero(e) else e for e in series]
        reals = scope.known(series, bits)
        point = None if at is None else self._parameters.positive(at, "--at")
        self._parameters.check_used([self._inputs["spectrum"], typed(at or 1)])
        values: dict[str, Any] = {}
        exact = None
        if point is not None:
            first = self._bounds[0]
            if scope.parameters([point, *first.constants]) and not (first.unknowns or first.system.tables):
                exact = first.a.xreplace({s: point})
            elif len(self._bounds) > 1:
                values = {
                    f"A_{side}": self._values(t, point, bits)["A"].value
                    for side, t in zip(("low", "high"), self._bounds, strict=True)
                }
            else:
                found = self._values(first, point, bits)
                values = {name: real.value for name, real in found.items()} | {
                    "error_estimate": found["A"].error
                }
        return SpectrumSummary(
            self.inputs,
            digits,
            self.notes,
            definitions(scope, bits),
            [(name, e, real and real.value) for name, e, real in zip(names, series, reals, strict=True)],
            [e if (written := scope.inline(e)) is None else written for e in series],
            self._bounds[0] if len(self._bounds) == 1 else None,
            point,
            values,
            exact,
        )

    @exclusive
    def plot(self, ax: Any) -> Any:
        """Draw the density and the atoms on matplotlib axes, which are returned."""
        return plots.density(ax, picture(self._measure, self._scope))
