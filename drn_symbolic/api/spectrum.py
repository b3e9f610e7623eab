"""The spectrum μ of the inputs."""

from collections.abc import Mapping, Sequence

import sympy as sp

from ..errors import InputError
from ..models.spectra.drawing import picture
from ..models.spectra.moment_bounds import UNDETERMINED, Moments
from ..models.spectra.spec import MAX_MOMENTS
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..reports import plots
from ..reports.definitions import transform_blocks
from ..reports.spectrum import SpectrumSummary
from ..results.spectrum import spectrum_record, transforms_at
from ..symbolic.aliases import Axes, Mpf, Several, Typed
from ..symbolic.document import Block, Paragraph
from ..symbolic.lock import exclusive
from ..symbolic.parsing.parameters import Parameters, typed
from .described import Described
from .options import whole
from .specification import SpectrumSpec
from .target import read_spectrum


class Spectrum(Described[SpectrumSpec]):
    """A measure μ, from a SPEC such as "freemul(atoms(1, 4), mp(1/2))", or from an array.

    An array holds eigenvalues or a covariance matrix. `paths` are the files that a SPEC names, and `notes`
    say how they were read and what was cut as noise.

    >>> Spectrum("mp(c)").moments(3)
    [1, c + 1, c**2 + 3*c + 1]
    """

    @exclusive
    def __init__(
        self,
        spectrum: Several,
        param: Mapping[str, Typed] | None = None,
        assume: str | Sequence[str] | None = None,
    ) -> None:
        self._spec = read_spectrum(spectrum, Parameters.of(param, assume), stacklevel=4)
        self.notes, self.paths = self._spec.notes, self._spec.paths

    def _typeset(self) -> list[Block]:
        first, *other = self._spec.transforms
        return [Paragraph(UNDETERMINED)] if other else transform_blocks(first)

    @exclusive
    def transforms(self, at: Typed, digits: int = 30) -> dict[str, Mpf]:
        """A(s) = ∫ z/(z + s) dμ, B(s) = ∫ z²/(z + s) dμ and their derivatives at s = `at`, as mpmath numbers.

        >>> {name: float(value) for name, value in Spectrum("identity").transforms(at=3).items()}
        {'A': 0.25, 'B': 0.25, 'A_prime': -0.0625, 'B_prime': -0.0625}
        """
        spec = self._spec
        if spec.measures[1:]:
            raise InputError(UNDETERMINED)
        reals = transforms_at(
            spec.transforms[0], spec.scope, spec.parameters.positive(at, "--at"), bits_for(digits)
        )
        return {name: certified(real.value, digits) for name, real in reals.items()}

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
    def summary(self, moments: int | None = None, at: Typed = None, digits: int = 30) -> SpectrumSummary:
        """What `drn spectrum` prints.

        >>> Spectrum("uniform(0, 2)").summary(moments=2).free_cumulants
        [1, 1/3]
        """
        spec, bits = self._spec, bits_for(digits)
        usual = min(4, len(spec.measure.given)) if isinstance(spec.measure, Moments) else 4
        count = usual if moments is None else whole(moments, "--moments", 1, MAX_MOMENTS)
        point = None if at is None else spec.parameters.positive(at, "--at")
        spec.parameters.check_used([spec.inputs["spectrum"], typed(at or 1)])
        found = spectrum_record(spec.measure, spec.transforms, spec.scope, count, point, bits)
        return SpectrumSummary(self.inputs, digits, self.notes, found)

    @exclusive
    def plot(self, ax: Axes) -> Axes:
        """Draw the density and the atoms on matplotlib axes, which are returned."""
        return plots.density(ax, picture(self._spec.measure, self._spec.scope))
