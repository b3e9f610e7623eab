"""The density of a measure in float64, for pictures: −Im g(−z + i0)/π, with g continued from s > 0."""

from typing import NamedTuple

import numpy as np
import sympy as sp

from ...errors import PrecisionError
from ...numerics.arithmetic import Arithmetic, Array, float64
from ...numerics.scope import Scope
from .eigenvalues import Eigenvalues
from .measure import Measure
from .transforms import Transforms

MAX_STEMS = 12  # a list with more distinct eigenvalues is drawn as a histogram
POINTS = 600


class Picture(NamedTuple):
    """The continuous part on a grid, and the atoms with their weights."""

    z: Array
    density: Array
    atoms: dict[float, float]


def _upper_root(values: Array) -> Array:
    """The square root that continues the positive one into the upper half-plane."""
    root = np.sqrt(values)
    return np.where(np.imag(root) < 0, -root, root)


def _continued(transforms: Transforms, at: Array, top: float, constants: dict[sp.Expr, float]) -> Array:
    """g = (1 − A)/s at complex s, reached from far above so that each root stays on its branch."""
    with float64() as real:
        ar = Arithmetic("complex", real.functions | {"sqrt": _upper_root}, 53)
        path = at.real + 1j * np.geomspace(100 * top, at.imag, 120)
        logs = np.empty((len(at), 0), complex)
        if transforms.unknowns:
            root = transforms.guess(path[0], ar, constants)
            for point in path:
                root = transforms.solve(point, root._replace(inverse=root.inverse * np.nan), ar, constants)
            logs = root.at
        return (1 - transforms.explicit(at, ar, constants, *np.exp(logs).T)[0]) / at


def picture(measure: Measure, scope: Scope) -> Picture:
    """The density, smoothed over a small fraction of its range, and the atoms."""

    def value(e: sp.Expr) -> float:
        return float(scope.values([e], 53)[0].value)

    atoms = measure.atoms(value)
    if len(atoms) > MAX_STEMS and isinstance(measure, Eigenvalues):
        nodes = np.array([z for z in measure.values if z], dtype=float)
        heights, edges = np.histogram(nodes, bins=min(80, int(2 * len(nodes) ** 0.5)), density=True)
        outline = np.r_[0, np.repeat(heights, 2), 0] * value(measure.rank)
        return Picture(np.repeat(edges, 2), outline, {0.0: atoms[0.0]} if 0.0 in atoms else {})
    if sum(atoms.values()) > 1 - 1e-9:
        return Picture(np.array([]), np.array([]), atoms)
    top = 1.15 * max([*atoms, *measure.sample(400, np.random.default_rng(0), value)])
    z = np.linspace(0, top, POINTS + 1)[1:]
    transforms = Transforms(measure.transforms, measure.mean)
    # A sum over nodes looks smooth only at a distance from the axis that is larger than their spacing.
    at = -z + 1j * top * (1e-2 if transforms.system.tables else 1e-6)
    g = _continued(transforms, at, top, {name: value(name) for name in transforms.constants})
    density = -(g - sum(weight / (place + at) for place, weight in atoms.items())).imag / np.pi
    if np.isnan(density).mean() > 0.05:
        raise PrecisionError(
            "The density could not be continued to the real axis; its moments and A are not affected."
        )
    return Picture(z, density.clip(0), atoms)
