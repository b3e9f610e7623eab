"""Training on real data: a linear solve for a quadratic loss, and SciPy's Newton method for any other."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from ..errors import PrecisionError
from ..numerics.arithmetic import Array, float64
from ..numerics.lambdify import compiled
from ..symbolic.symbols import u
from ..theories.parts.losses import Loss

Shape = Callable[[Array], list[Array]]  # a loss and its first two derivatives
ROUNDINGS = (0.3, 0.1, 0.03, 0.01, 0.003)  # a kink is rounded over these widths in turn
MAX_STEPS = 300
SETTLED = 1e-6  # a gain below this share of the objective is negligible beside a test error's own spread


def _design(train: Array, test: Array, is_kernel: bool) -> tuple[Array, Array]:
    """Training and test features with the same inner products as those given, and of full column rank."""
    is_wide = train.shape[1] > train.shape[0]
    gram = train if is_kernel else (train @ train.T if is_wide else train.T @ train)
    values, basis = np.linalg.eigh(gram)
    keep = values > 1e-12 * values[-1]  # the others are taken for rounding noise
    basis, roots = basis[:, keep], np.sqrt(values[keep])
    if is_kernel:
        return basis * roots, test @ (basis / roots)
    basis = train.T @ (basis / roots) if is_wide else basis
    return train @ basis, test @ basis


def _ridge(train: Array, test: Array, y: Array, lam: float, is_kernel: bool, intercept: bool) -> Array:
    """Minimise Σ ½(y − w·u)² + (λ/2)|w|². With `is_kernel`, `train` and `test` are kernel matrices."""
    if lam == np.inf:
        return np.full(len(test), y.mean()) if intercept else test @ (y if is_kernel else y @ train)
    if not is_kernel:
        mean, centre = (y.mean(), train.mean(axis=0)) if intercept else (0.0, 0.0)
        train, test, y = train - centre, test - centre, y - mean
        if lam < 1e-9 * (train**2).sum():  # the normal equations would be too ill-conditioned
            train, test = _design(train, test, False)
            return test @ (y @ train / ((train**2).sum(axis=0) + lam)) + mean
        n, p = train.shape
        if p > n:
            return test @ (np.linalg.solve(train @ train.T + lam * np.eye(n), y) @ train) + mean
        return test @ np.linalg.solve(train.T @ train + lam * np.eye(p), y @ train) + mean
    regularised = train + (lam or 1e-10) * np.eye(len(y))
    dual, ones = np.linalg.solve(regularised, np.column_stack([y, np.ones(len(y))])).T
    mean = dual.sum() / ones.sum() if intercept else 0.0
    return test @ (dual - mean * ones) + mean


def _minimised(shape: Shape, design: Array, shift: Array, penalties: Array, w: Array) -> Array:
    """The w that minimises Σ ℓ(design·w − shift) + ½ Σ penalty·w², from this start."""
    from scipy.optimize import minimize

    def objective(w: Array) -> tuple[float, Array]:
        value, slope, _ = shape(design @ w - shift)
        return value.sum() + penalties @ w**2 / 2, slope @ design + penalties * w

    def hessian(w: Array) -> Array:
        weights = np.fmin(shape(design @ w - shift)[2], 1e8)  # |u|^p curves without bound at 0
        bent = design[weights > 0]
        return bent.T * weights[weights > 0] @ bent + np.diag(penalties)

    options = {"gtol": 1e-4 * min(1, penalties.max() or 1), "max_trust_radius": 1e12, "maxiter": MAX_STEPS}
    options["initial_trust_radius"] = 1 + np.linalg.norm(w) + np.sqrt(len(w))
    fit = minimize(objective, w, jac=True, hess=hessian, method="trust-exact", options=options)
    # SciPy also reports a failure where only rounding stops it, and then Newton's step has nothing to gain.
    if fit.success or fit.jac @ np.linalg.lstsq(hessian(fit.x), fit.jac)[0] < SETTLED * fit.fun:
        return fit.x
    raise PrecisionError(
        "The training did not converge, so its error would not be the learner's. SciPy says: "
        f"{fit.message} Try a larger --lambda."
    )


class Trainer:
    """Minimises Σ ℓ + (λ/2)|w|². It is made under sympy's lock, and then needs none of it."""

    def __init__(self, loss: Loss, has_intercept: bool) -> None:
        self._of_margin, self._has_intercept = loss.of_margin, has_intercept
        self._is_quadratic = loss.is_quadratic
        self._curvature = float(loss.pieces[0].f.diff(u, 2)) if loss.is_quadratic else 1.0
        self._shape = compiled((u,), tuple(loss.derivative(n) for n in range(3)))
        self._kinks = [(float(kink), float(jump)) for kink, jump in loss.kinks]
        low, high = loss.least
        if low == sp.oo:  # the loss falls for ever, and every margin gives the same classifier
            low, high = 1.0, np.inf
        elif low.is_Symbol:  # the least point has no closed form
            zero = np.zeros(1)
            low = high = _minimised(self._rounded(ROUNDINGS[-1]), np.eye(1), zero, zero, zero)[0]
        self._low, self._high = float(low), float(high)

    def _rounded(self, width: float) -> Shape:
        """The loss with a parabola in place of each kink, which Newton's method needs."""

        def shape(at: Array) -> list[Array]:
            with float64() as ar:
                value, slope, curvature = (part + 0 * at for part in self._shape(ar, at))
            for kink, jump in self._kinks:
                depth = np.maximum(width - abs(at - kink), 0)
                value += jump * depth**2 / (4 * width)
                slope -= jump * np.where(at < kink, -depth, depth) / (2 * width)
                curvature += jump * (depth > 0) / (2 * width)
            return [value, slope, curvature]

        return shape

    def _distance(self, at: Array) -> list[Array]:
        """Half the squared distance from where the loss is least."""
        gap = at - np.clip(at, self._low, self._high)
        return [gap**2 / 2, gap, (gap != 0) * 1.0]

    def scores(self, train: Array, test: Array, y: Array, lam: float, is_kernel: bool) -> Array:
        """The predictions on the test inputs. With `is_kernel`, `train` and `test` are kernel matrices."""
        if self._is_quadratic:
            goal = y * self._low if self._of_margin else y + self._low
            return _ridge(train, test, goal, lam / self._curvature, is_kernel, self._has_intercept)
        train, test = _design(train, test, is_kernel)
        scale, is_penalised = (train**2).sum() / train.shape[1], np.ones(train.shape[1])
        if self._has_intercept:
            train, test = (np.column_stack([part, np.ones(len(part))]) for part in (train, test))
            is_penalised = np.append(is_penalised, 0)
        design, shift = (y[:, None] * train, 0 * y) if self._of_margin else (train, y)
        w = np.zeros(train.shape[1])
        if lam == 0:  # the shortest w that gives every sample the least loss, if there is one
            for share in (1e-2, 1e-4, 1e-6, 1e-8):
                w = _minimised(self._distance, design, shift, share * scale * is_penalised, w)
            if abs(self._distance(design @ w - shift)[1]).max() < 1e-3 * y.std():
                return test @ w
        for width in ROUNDINGS if self._kinks else ROUNDINGS[:1]:
            w = _minimised(self._rounded(width), design, shift, min(lam, 1e6 * scale) * is_penalised, w)
        return test @ w
