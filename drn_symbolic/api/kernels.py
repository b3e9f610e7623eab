"""Infinite width: the kernels, and the edge of chaos."""

from collections.abc import Mapping
from functools import partial

import sympy as sp

from ..errors import InputError
from ..models.activations.edge import edge_of_chaos
from ..models.networks.kernels import coefficients, coefficients_of
from ..numerics.certify import bits_for
from ..numerics.digits import certified
from ..numerics.scope import Scope
from ..reports.kernels import Edge, Kernels
from ..results.kernels import KernelPoint, kernel_formulas, kernel_point, t
from ..symbolic.aliases import GivenActivation, Several, Typed
from ..symbolic.lock import exclusive
from ..symbolic.parsing.grids import grid
from ..symbolic.parsing.parameters import several, typed
from ..symbolic.symbols import m_1, typed_name, x
from .activation import Activation
from .described import spec_of
from .network import Network
from .sweeps import Progress, Task, sweep


@exclusive
def kernel(
    network: Network, correlation: Several = None, *, digits: int = 30, progress: Progress | None = None
) -> Kernels:
    """The NNGP kernel Δ_a P_L and the NTK Δ_a (P_L + χ_L Θ_L) of the network at infinite width.

    They are given at each `correlation` t of two inputs; with none, as formulas in t.

    >>> import drn_symbolic as drn
    >>> kernel(drn.Network("square")).ntk
    6*t**2 + 1
    >>> print(kernel(drn.Network("relu", 3, weight_variance=2), 0.5, digits=9).points[0].ntk)
    1.73784468
    """
    if not isinstance(network, Network):
        raise InputError(f'kernel takes a Network, such as Network("relu"), not {type(network).__name__}.')
    spec, bits = spec_of(network), bits_for(digits)
    target, inputs = spec.target, network.inputs | {"correlation": None}
    spec.parameters.check_used(str(v) for key, v in inputs.items() if key not in ("param", "assume"))
    base, notes = coefficients_of(spec.scope, target), (*spec.spectrum.notes, *spec.notes)
    if correlation is None:
        if t.name in map(typed_name, spec.scope.parameters(spec.scope.definitions())):
            raise InputError("t is the correlation of the inputs. Give your parameter another name.")
        return Kernels(inputs, digits, notes, (), *kernel_formulas(base, target, digits))
    places = grid(correlation, "--correlation")
    for outside in (place for place in places if abs(place) > 1):
        raise InputError(f"--correlation must be from -1 to 1, not {outside}.")
    base.values([target.constants[m_1], *(e for e in coefficients(target) if e.is_Symbol)], bits)
    inputs["correlation"] = ",".join(several(correlation))

    def at(place: sp.Expr) -> list[KernelPoint]:
        return [kernel_point(base, target, place, digits)]

    tasks = [Task(partial(at, place)) for place in places]
    return sweep(tasks, lambda points: Kernels(inputs, digits, notes, points), None, progress)


@exclusive
def edge(
    activation: GivenActivation,
    bias_variance: Typed = 0,
    *,
    param: Mapping[str, Typed] | None = None,
    digits: int = 30,
) -> Edge:
    """The weight variance Δ at which the layers have a fixed point r = Δ E σ² + Δ_b with Δ E σ′² = 1.

    >>> print(edge("tanh", "0.05", digits=7).weight_variance, edge("relu", digits=7).gain)
    1.760955 1.414214
    """
    if isinstance(activation, Activation):
        activation, param = activation.inputs["activation"], activation.inputs["param"] | dict(param or {})
    spec = spec_of(Activation(activation, param))
    bias = spec.parameters.positive(bias_variance, "--bias-variance", or_zero=True)
    spec.parameters.check_used([spec.inputs["activation"], typed(bias_variance)])
    Scope().require_values([bias, *spec.sigma.f.free_symbols - {x}])
    *reals, is_stable, note = edge_of_chaos(spec.sigma, bias, bits_for(digits))
    weight, gain, variance = (certified(real and real.value, digits) for real in reals)
    inputs, notes = spec.inputs | {"bias-variance": typed(bias_variance)}, (note, *spec.sigma.notes)
    return Edge(inputs, digits, weight, gain, variance, is_stable, tuple(filter(None, notes)))
