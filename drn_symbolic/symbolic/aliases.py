"""Names for the types that users pass in, and that results hold."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol, SupportsFloat, TypeAlias

if TYPE_CHECKING:
    import mpmath
    from matplotlib.axes import Axes as Axes
else:
    Axes = object  # matplotlib is slow to import, and is needed only once a figure is drawn


class HasInputs(Protocol):
    """An object that is known by its inputs, such as an Activation or a Spectrum."""

    @property
    def inputs(self) -> "Inputs": ...


# A number or a formula as a user gives it: text, or a Python, mpmath or sympy value. None leaves it out.
Typed: TypeAlias = str | SupportsFloat | None
Several: TypeAlias = Typed | Iterable[Typed]  # text may hold several too, as "1,2" and "0:1:11" do
GivenActivation: TypeAlias = Typed | Callable[..., object] | HasInputs
GivenActivations: TypeAlias = GivenActivation | Iterable[GivenActivation]
GivenSpectrum: TypeAlias = Several | HasInputs  # a SPEC, an array of eigenvalues, or a Spectrum
Mpf: TypeAlias = "mpmath.mpf | None"  # a number of a result, which is None where there is no value
Json: TypeAlias = Any  # text, a number, a truth value or None; or a list or a dictionary of them
Inputs: TypeAlias = dict[str, Json]  # what was asked for, under the keys of a model file
